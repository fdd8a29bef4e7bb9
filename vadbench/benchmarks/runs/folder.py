"""A run folder: one trained model and its results.

run.json                written once training is complete; the rest of the folder is trusted only then
recipe.yaml             the resolved recipe, which --method takes
model.safetensors       the last weights
training.csv            the losses
normal.csv              scores of held-out normal footage
checkpoint.safetensors  while training is unfinished
started.json            likewise: what the run began with
tests/NAME/             record.json (written last), scores.csv, pictures/
"""

import csv
import io
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from vadbench.benchmarks.evaluation.scorefile import ClipScores, read_own_scores
from vadbench.benchmarks.records import FORMAT, RECORD_FILE, SCORES_FILE, Record, Stored, read_stored
from vadbench.errors import UserError
from vadbench.files import file_hash, write_text
from vadbench.registry.schema import Model, Recipe

if TYPE_CHECKING:
    import torch

    from vadbench.registry.method import Method


class Start(Stored):
    """What training began with. Format 1 kept none of it."""

    format: int = FORMAT
    code_hash: str = ""
    footage_hash: str = ""
    continued_from: str = ""  # The folder in which other code began the run.


class RunInfo(Start):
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
    # The normal rate (in format 1, every rate) and each (height, width). Folders of frames have no rate.
    frame_rates: list[float]
    frame_sizes: list[tuple[int, int]]
    levels: tuple[int, int] | None = None  # The 16-bit counts that are read as black and white.
    repaired_frames: list[str]
    weights_hash: str = ""
    normal_scores_hash: str = ""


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
    def start_file(self) -> Path:
        return self.path / "started.json"

    @property
    def log_file(self) -> Path:
        return self.path / "training.csv"

    @property
    def normal_scores_file(self) -> Path:
        return self.path / "normal.csv"

    def result_folder(self, name: str) -> Path:
        return self.path / "tests" / name

    def model_hashes(self) -> dict[str, str]:
        return {"weights_hash": file_hash(self.weights_file), "normal_scores_hash": file_hash(self.normal_scores_file)}

    def whole_model(self) -> RunInfo | None:
        """The model's description, if its files are all as training left them."""
        info = _readable(RunInfo, self.info_file)
        return info if info and self.model_hashes().items() <= dict(info).items() else None

    def whole_result(self, name: str) -> Record | None:
        """The record, if the scores and the model are those that it was made with."""
        record = self.record(name)
        if record is None or record.scores_hash != file_hash(self.result_folder(name) / SCORES_FILE):
            return None
        info = self.whole_model()
        return record if info and info.weights_hash == record.weights_hash else None

    def start(self) -> Start:
        return _readable(Start, self.start_file) or _readable(Start, self.info_file) or Start()

    def info(self) -> RunInfo:
        if not self.info_file.is_file():
            if self.recipe_file.is_file():
                raise UserError(f"The run in {self.path} is unfinished. Give its `vadbench run` command again.")
            raise UserError(f"{self.path} is not a run folder: it has no run.json. `vadbench run` prints the folder.")
        return read_stored(RunInfo, self.info_file)

    def record(self, name: str) -> Record | None:
        """None if it is missing or damaged."""
        return _readable(Record, self.result_folder(name) / RECORD_FILE)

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


def _readable(model: type[Model], path: Path) -> Model | None:
    with suppress(UserError, FileNotFoundError):
        return read_stored(model, path)
    return None
