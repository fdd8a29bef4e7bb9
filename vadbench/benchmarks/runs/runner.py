"""Carries an experiment out, doing only what its folders do not hold yet."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from vadbench.benchmarks.records import RECORD_FILE, SCORES_FILE, Record
from vadbench.benchmarks.runs.claims import claim, folder_for
from vadbench.benchmarks.runs.continuing import continuing
from vadbench.benchmarks.runs.experiment import Experiment, Target
from vadbench.benchmarks.runs.folder import RunFolder
from vadbench.benchmarks.runs.testing import score_target
from vadbench.benchmarks.runs.training import help_leader, store_model
from vadbench.data import cache
from vadbench.data.video.cached import decoded
from vadbench.engine.devices import within_memory
from vadbench.progress import log


@dataclass(frozen=True)
class Result:
    """One seed on one test set."""

    record: Record
    run_dir: Path
    scores: Path
    reused: bool

    @property
    def auc(self) -> dict[str, float]:
        return {protocol: metrics.auc for protocol, metrics in self.record.metrics.items()}

    def summary(self) -> dict[str, object]:
        """What `--json` prints."""
        shown = {"method", "settings", "train", "test", "profile", "seed", "shots", "partial", "metrics", "pixel"}
        shown |= {"adaptation_frames", "parameters", "repaired_frames", "seconds", "code_hash", "continued_from"}
        shown |= {"retimed_clips"}
        values = self.record.model_dump(mode="json", include=shown)
        places = {"run_dir": str(self.run_dir), "scores": str(self.scores)}
        return {**values, **places, "frames": self.record.frames, "auc": self.auc, "reused": self.reused}


def carry_out(experiment: Experiment) -> Iterator[Result]:
    """Results as they finish. Of a team, all processes train, and the leader alone scores and yields."""
    experiment = continuing(experiment)
    for seed, target in product(experiment.seeds, experiment.targets):
        if not experiment.team.is_main:
            help_leader(experiment, seed)
            continue
        with claim(experiment, target, seed) as folder, within_memory():
            result = _stored(folder, target, reused=True)
            if result:
                log.info("Reusing the finished run in %s", folder.path)
            else:
                if (folder.result_folder(target.folder_name) / RECORD_FILE).exists():
                    log.info("The run in %s is not whole, or its masks changed; making it again.", folder.path)
                # Before training, so that a test clip which does not decode costs no more than this.
                frames = [decoded(clip, experiment.recipe.frames) for clip in target.shots]
                cache.fill(frames, "Decoding test frames")
                for clip in target.dataset.test:
                    clip.require_aligned()
            store_model(experiment, folder, seed, needed=not result and not folder.whole_model())
            if not result:
                score_target(experiment, target, folder)
                result = _stored(folder, target, reused=False)
            assert result is not None
            yield result


def is_finished(experiment: Experiment) -> bool:
    pairs = product(experiment.seeds, experiment.targets)
    return all(_stored(folder_for(experiment, target, seed), target, reused=True) for seed, target in pairs)


def _stored(folder: RunFolder, target: Target, *, reused: bool) -> Result | None:
    record, scores = folder.whole_result(target.folder_name), folder.result_folder(target.folder_name) / SCORES_FILE
    # New or changed masks call for scoring again, for the pixel-level figures.
    if record is None or target.masks_hash not in ("", record.masks_hash):
        return None
    return Result(record, folder.path.resolve(), scores.resolve(), reused)
