"""The cases of the AUC regression check, as their file holds them."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import NonNegativeInt

from vadbench.benchmarks.runs.request import Request
from vadbench.errors import UserError
from vadbench.files import write_text
from vadbench.registry.recipes import settings_text
from vadbench.registry.schema import Fraction, Model, Profile, Protocol, Settings, validate
from vadbench.registry.yaml_text import lower_keys, read_yaml

DEFAULT_FILE = Path(__file__).parents[3] / "ci" / "expected.yaml"


class Case(Settings):
    method: str
    dataset: str
    test_on: str | None = None
    shots: NonNegativeInt = 0
    settings: dict[str, Any] = {}
    profile: Profile
    seed: NonNegativeInt = 0
    protocol: Protocol = "native"
    auc: Fraction
    tolerance: Fraction
    full: bool = False  # Runs only with --full.

    @property
    def name(self) -> str:
        words = [self.method, *(f"{key}={value}" for key, value in self.settings.items())]
        words += [f"on {self.dataset}", *([f"-> {self.test_on}"] if self.test_on else [])]
        words += [f"{self.shots}-shot"] if self.shots else []
        return f"{' '.join(words)} ({self.profile}, seed {self.seed}, {self.protocol})"

    def request(self, data_root: Path | None, device: str | None, out: Path) -> Request:
        return Request(
            method=self.method,
            dataset=self.dataset,
            test_on=[self.test_on] if self.test_on else [],
            shots=self.shots,
            profile=self.profile,
            seeds=[self.seed],
            settings=settings_text(self.settings),
            device=device,
            data_root=data_root,
            out=out,
        )


def read_cases(path: Path) -> list[Case]:
    return read_rows(path, "case", Case, "method, dataset, profile, protocol, auc, tolerance")


def write_cases(path: Path, cases: list[Case]) -> None:
    write_rows(path, "case", [{**case.model_dump(exclude_defaults=True), "protocol": case.protocol} for case in cases])


def read_rows(path: Path, noun: str, model: type[Model], fields: str) -> list[Model]:
    document = read_yaml(path)
    rows = document.pop(f"{noun}s", None)
    if document or not isinstance(rows, list) or not rows or not all(isinstance(row, dict) for row in rows):
        raise UserError(f"{path} should hold only '{noun}s:' and a list of {{{fields}}}.")
    return [validate(model, lower_keys(row, str(path)), f"{path}, {noun} {n}") for n, row in enumerate(rows, 1)]


def write_rows(path: Path, noun: str, rows: list[dict[str, Any]]) -> None:
    """A row to a line, below the file's comments."""
    old = path.read_text(encoding="utf-8-sig", errors="replace").splitlines() if path.exists() else []
    lines = [yaml.safe_dump(row, default_flow_style=True, sort_keys=False, width=1000).strip() for row in rows]
    comments = [line.strip() for line in old if line.lstrip().startswith("#")]
    write_text(path, "\n".join([*comments, f"{noun}s:", *(f"  - {line}" for line in lines), ""]))
