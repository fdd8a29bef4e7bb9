"""Runs an experiment, doing only what its folders do not hold yet."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from vadbench.benchmarks.records import RECORD_FILE, SCORES_FILE, Record, region_summary
from vadbench.benchmarks.runs.experiment import Experiment
from vadbench.benchmarks.runs.folder import RunFolder
from vadbench.benchmarks.runs.placement import folder_for, locked_folder
from vadbench.benchmarks.runs.recording import score_and_record
from vadbench.benchmarks.runs.resuming import apply_resume
from vadbench.benchmarks.runs.testset import TestSet
from vadbench.benchmarks.runs.training import join_training, store_model
from vadbench.data import cache
from vadbench.data.video.cached import decoded
from vadbench.engine.devices import within_memory
from vadbench.progress import log
from vadbench.registry.schema import Protocol


@dataclass(frozen=True)
class RunResult:
    """One seed on one test set."""

    record: Record
    run_dir: Path
    scores: Path
    reused: bool

    @property
    def auc(self) -> dict[Protocol, float]:
        return self.record.auc

    def summary(self) -> dict[str, object]:
        """What `--json` prints."""
        shown = {"method", "settings", "train", "test", "profile", "seed", "shots", "partial", "metrics", "pixel"}
        shown |= {"adaptation_frames", "parameters", "repaired_frames", "seconds", "code_hash", "continued_from"}
        shown |= {"retimed_clips", "other_metrics", "train_objects", "test_objects"}
        values = self.record.model_dump(mode="json", include=shown)
        values |= region_summary(self.record.regions)
        places = {"run_dir": str(self.run_dir), "scores": str(self.scores)}
        return {**values, **places, "frames": self.record.frames, "auc": self.auc, "reused": self.reused}


def run_experiment(experiment: Experiment) -> Iterator[RunResult]:
    """Results as they finish. Under torchrun all processes train, and rank 0 alone scores and yields."""
    experiment = apply_resume(experiment)
    for seed, test_set in product(experiment.seeds, experiment.test_sets):
        if not experiment.world.is_main:
            join_training(experiment, seed)
            continue
        with locked_folder(experiment, test_set, seed) as folder, within_memory():
            place, stored = folder.result_folder(test_set.folder_name), _current_record(experiment, test_set, folder)
            if stored:
                log.info("Reusing the finished run in %s", folder.path)
            else:
                if (place / RECORD_FILE).exists():
                    log.info(
                        "%s is not whole, or its masks, regions or evaluators changed; scoring again.", folder.path
                    )
                # Before training, so that a test clip which does not decode costs no more than this.
                frames = [decoded(clip, experiment.recipe.frames) for clip in test_set.paced_clips]
                cache.fill(frames if test_set.decodes else [], "Decoding test frames")
                for clip in test_set.dataset.test:
                    clip.require_aligned()
            store_model(experiment, folder, seed, needed=not stored and not folder.whole_model())
            record = stored or score_and_record(experiment, test_set, folder)
            yield RunResult(record, folder.path.resolve(), (place / SCORES_FILE).resolve(), reused=bool(stored))


def is_finished(experiment: Experiment) -> bool:
    pairs = product(experiment.seeds, experiment.test_sets)
    return all(_current_record(experiment, each, folder_for(experiment, each, seed)) for seed, each in pairs)


def _current_record(experiment: Experiment, test_set: TestSet, folder: RunFolder) -> Record | None:
    """None also if masks, true regions or evaluators have changed: maps are not stored, so it is scored again."""
    record = folder.whole_result(test_set.folder_name)
    if not record or record.region_files_hash != test_set.region_files_hash:
        return None
    return (
        record
        if test_set.masks_hash in ("", record.masks_hash) and record.evaluators_hash == experiment.evaluators.hash
        else None
    )
