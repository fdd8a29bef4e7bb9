"""A run folder: one trained model and its results.

run.json                written once training is complete; the rest of the folder is trusted only then
recipe.yaml             the resolved recipe, which --method takes
model.safetensors       the last weights
training.csv            the losses
normal.csv              scores of held-out normal footage
checkpoint.safetensors  while training is unfinished
tests/NAME/             record.json (written last), scores.csv, pictures/
"""

import csv
import io
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from vadbench.benchmarks.evaluation.scorefile import ClipScores, read_own_scores
from vadbench.benchmarks.records import FORMAT, RECORD_FILE, Record, Stored, read_stored
from vadbench.errors import UserError
from vadbench.files import write_text
from vadbench.registry.schema import Recipe

if TYPE_CHECKING:
    import torch

    from vadbench.registry.method import Method


class RunInfo(Stored):
    format: int = FORMAT
    recipe: Recipe
    profile: str
    seed: int
    train: str
    model_key: str  # Equal for runs whose weights are equal.
    parameters: int
    steps: int
    processes: int
    training_frames: int
    seconds: dict[str, float]
    device: str
    precision: str
    # The distinct frame rates and (height, width) of the training clips; folders of frames have no rate.
    frame_rates: list[float]
    frame_sizes: list[tuple[int, int]]
    repaired_frames: list[str]


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def info_file(self) -> Path:
        return self.path / "run.json"

    @property
    def recipe_file(self) -> Path:
        return self.path / "recipe.yaml"

    @property
    def weights_file(self) -> Path:
        return self.path / "model.safetensors"

    @property
    def checkpoint_file(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def log_file(self) -> Path:
        return self.path / "training.csv"

    @property
    def normal_scores_file(self) -> Path:
        return self.path / "normal.csv"

    def result_folder(self, name: str) -> Path:
        return self.path / "tests" / name

    def has_model(self) -> bool:
        return self.info_file.is_file() and self.weights_file.is_file()

    def info(self) -> RunInfo:
        if not self.info_file.is_file():
            if self.recipe_file.is_file():
                raise UserError(f"The run in {self.path} is unfinished. Give its `vadbench run` command again.")
            raise UserError(f"{self.path} is not a run folder: it has no run.json. `vadbench run` prints the folder.")
        return read_stored(RunInfo, self.info_file)

    def record(self, name: str) -> Record | None:
        path = self.result_folder(name) / RECORD_FILE
        return read_stored(Record, path) if path.is_file() else None

    def normal_scores(self) -> ClipScores:
        """Empty if no footage was held out."""
        return read_own_scores(self.normal_scores_file) if self.normal_scores_file.is_file() else {}

    def load_method(self, device: "torch.device") -> "Method":
        from vadbench.benchmarks.devices import place
        from vadbench.benchmarks.training.weights import load_weights
        from vadbench.registry.build import build_method, complete

        info = self.info()
        method = build_method(complete(info.recipe, info.profile))
        place(method, device)
        load_weights(method, self.weights_file)
        return method.eval()

    def write_log(self, rows: list[dict[str, float]]) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]) if rows else ["step", "lr", "loss"], lineterminator="\n")
        writer.writeheader()
        writer.writerows({name: f"{value:.8g}" for name, value in row.items()} for row in rows)
        write_text(self.log_file, text.getvalue())
