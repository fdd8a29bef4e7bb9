"""AUC regression: train and score cases afresh, and compare with what is expected."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from vadbench.benchmarks.regression.cases import DEFAULT_FILE, Case, read_cases, write_cases
from vadbench.benchmarks.runs.experiment import prepare
from vadbench.benchmarks.runs.runner import run_experiment
from vadbench.data.datasets.locate import DatasetMissing
from vadbench.errors import UserError
from vadbench.files import temporary_cache


@dataclass(frozen=True)
class Verdict:
    case: Case
    auc: float | None  # None if the case was skipped for lack of its dataset.

    @property
    def drifted(self) -> bool:
        return self.auc is not None and abs(self.auc - self.case.auc) > self.case.tolerance


def verdicts(
    expected: Path | None = None,
    *,
    full: bool = False,
    update: bool = False,
    only: str | None = None,
    data_root: Path | None = None,
    device: str | None = None,
) -> Iterator[Verdict]:
    """A verdict for each case as it ends. `only` keeps the cases of one dataset or method."""
    if expected is None and not DEFAULT_FILE.is_file():
        raise UserError("The built-in cases come with the source checkout. Name a file: vadbench check EXPECTED.yaml.")
    path = expected or DEFAULT_FILE
    cases = read_cases(path)
    chosen = [
        n for n, case in enumerate(cases) if (full or not case.full) and only in (None, case.dataset, case.method)
    ]
    if not chosen:
        raise UserError(f"No case of {path} is left to check. Add --full, or change --only.")
    # Whoever names cases or data means them to be used.
    data_is_optional = not (expected or only or full or data_root or os.environ.get("VADBENCH_DATA"))
    # Neither a finished run nor a cached frame may stand in for the code under test.
    with tempfile.TemporaryDirectory(prefix="vadbench-check-") as out, temporary_cache():
        for number in chosen:
            case = cases[number]
            try:
                (result,) = run_experiment(prepare(case.request(data_root, device, Path(out))))
            except UserError as error:
                if not (isinstance(error, DatasetMissing) and data_is_optional):
                    raise UserError(f"{case.name}: {error}") from None
                yield Verdict(case, None)
                continue
            auc = result.auc[case.protocol]
            if update:
                cases[number] = case.model_copy(update={"auc": round(auc, 4)})
                write_cases(path, cases)
            yield Verdict(case, auc)
