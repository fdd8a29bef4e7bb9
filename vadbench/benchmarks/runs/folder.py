"""A run folder: a model folder with test results inside.

tests/NAME/             record.json (written last), scores.csv, regions.csv.gz, pictures/
validation.csv          the validation score by step; validation/ has its last pictures
tensorboard/            event files, if they were asked for
checkpoint.safetensors  while training is unfinished
started.json            likewise: what the run began with
"""

from pathlib import Path

from vadbench.benchmarks.records import RECORD_FILE, REGIONS_FILE, SCORES_FILE, Record
from vadbench.data.stored import read_if_whole
from vadbench.engine.model_folder import ModelFolder, Origin
from vadbench.files import file_hash


class RunFolder(ModelFolder):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.checkpoint_file, self.start_file = self.path / "checkpoint.safetensors", self.path / "started.json"

    def result_folder(self, name: str) -> Path:
        return self.path / "tests" / name

    def record(self, name: str) -> Record | None:
        """None if it is missing or damaged."""
        return read_if_whole(Record, self.result_folder(name) / RECORD_FILE)

    def intact_record(self, name: str) -> Record | None:
        """The record, if the files beside it are those that it was made with."""
        record = self.record(name)
        saved = [file_hash(self.result_folder(name) / file) for file in (SCORES_FILE, REGIONS_FILE)]
        if record is None or [record.scores_hash, record.regions_hash] != saved:
            return None
        return record

    def whole_result(self, name: str) -> Record | None:
        """The same, if the model is too."""
        record = self.intact_record(name)
        info = self.whole_model() if record else None
        return record if record and info and info.weights_hash == record.weights_hash else None

    def start(self) -> Origin:
        return read_if_whole(Origin, self.start_file) or read_if_whole(Origin, self.info_file) or Origin()
