"""Carries an experiment out: finds each result's folder, and does what is not yet in it."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from vadbench.benchmarks import cache
from vadbench.benchmarks.devices import describe, training_precision
from vadbench.benchmarks.evaluation.scorefile import write_scores
from vadbench.benchmarks.frames import decoded
from vadbench.benchmarks.records import SCORES_FILE, Record, write_stored
from vadbench.benchmarks.runs.experiment import Experiment, Target
from vadbench.benchmarks.runs.folder import RunFolder, RunInfo
from vadbench.benchmarks.runs.testing import score_target
from vadbench.benchmarks.training.trainer import train
from vadbench.benchmarks.training.weights import save_weights
from vadbench.files import PARTIAL_PREFIX, atomic, digest, slug, write_text
from vadbench.progress import log
from vadbench.registry.recipes import recipe_yaml

KEY_LENGTH = 8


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
        values = self.record.model_dump(mode="json", include=shown | {"parameters", "repaired_frames", "seconds"})
        places = {"run_dir": str(self.run_dir), "scores": str(self.scores)}
        return {**values, **places, "frames": self.record.frames, "auc": self.auc, "reused": self.reused}


def carry_out(experiment: Experiment) -> Iterator[Result]:
    """Results as they finish. Of a team, all processes train and the leader alone scores."""
    team = experiment.team
    for seed in dict.fromkeys(experiment.request.seeds):
        model_key = digest(experiment.training_hash, seed)
        for target in experiment.targets:
            with ExitStack() as held:
                folder = held.enter_context(_claim(experiment, target, seed, model_key)) if team.leads else None
                record = folder.record(target.folder_name) if folder else None
                scores = folder.result_folder(target.folder_name) / SCORES_FILE if folder else Path()
                reused = record is not None and scores.is_file() and target.masks_hash in ("", record.masks_hash)
                if folder and not reused:
                    # Before training, so that a test clip which does not decode costs no more than this.
                    frames = [decoded(clip, experiment.recipe.frames) for clip in target.dataset.test]
                    cache.fill(frames, "Decoding test frames")
                _ensure_model(experiment, folder if not reused else None, seed, model_key)
                if folder:
                    if reused:
                        log.info("Reusing the finished run in %s", folder.path)
                    record = record if record and reused else score_target(experiment, target, folder)
                    yield Result(record, folder.path.resolve(), scores.resolve(), reused)


@contextmanager
def _claim(experiment: Experiment, target: Target, seed: int, model_key: str) -> Iterator[RunFolder]:
    """Lock the first folder of this run that holds no result on other test data of the same name."""
    recipe, request = experiment.recipe, experiment.request
    rest = digest(experiment.recipe_hash, recipe.name, recipe.about.model_dump(), dict(request.settings))
    name = f"{slug(recipe.name)}-{slug(experiment.source.name)}-{experiment.profile}-seed{seed}"
    name += f"-{model_key[:KEY_LENGTH]}-{rest[:KEY_LENGTH]}"
    for number in count(1):
        folder = RunFolder(request.out / (name if number == 1 else f"{name}-{number}"))
        folder.path.mkdir(parents=True, exist_ok=True)
        with _locked(folder.path):
            record = folder.record(target.folder_name)
            if record is None or target.is_that_of(record):
                for partial in folder.path.rglob(f"{PARTIAL_PREFIX}*"):
                    partial.unlink(missing_ok=True)
                yield folder
                return


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    lock = FileLock(path / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("Another process is working in %s; waiting for it.", path)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _ensure_model(experiment: Experiment, folder: RunFolder | None, seed: int, model_key: str) -> None:
    """`folder` is None where nothing is needed, and in the processes that follow the leader."""
    recipe, team = experiment.recipe, experiment.team
    needed = folder is not None and not (folder.is_trained() and folder.weights_file.is_file())
    twin = _trained_twin(folder, model_key) if folder and needed else None
    checkpoint = team.from_leader(str(folder.checkpoint_file) if folder and needed and not twin else "")
    if not checkpoint and not twin:
        return
    if folder:
        write_text(folder.recipe_file, recipe_yaml(recipe))
        log.info("%s %s", f"Taking the weights of {twin.path} for" if twin else "Training into", folder.path)
    sources = {"weights": twin.weights_file} if twin else {"checkpoint": Path(checkpoint)}
    trained = train(recipe, experiment.source.train, seed, experiment.device, team=team, **sources)
    if not folder:
        return

    save_weights(trained.method, folder.weights_file)
    if trained.normal_scores:
        write_scores(folder.normal_scores_file, trained.normal_scores)
    clips = experiment.source.train
    if twin:
        with atomic(folder.log_file) as scratch:
            shutil.copyfile(twin.log_file, scratch)
        info = twin.info().model_copy(
            update={"recipe": recipe, "profile": experiment.profile, "train": experiment.source.name}
        )
    else:
        folder.write_log(trained.state.log)
        info = RunInfo(
            recipe=recipe,
            profile=experiment.profile,
            seed=seed,
            train=experiment.source.name,
            model_key=model_key,
            parameters=sum(weight.numel() for weight in trained.method.parameters() if weight.requires_grad),
            steps=trained.state.step,
            processes=team.size,
            training_frames=trained.footage.frames,
            training_seconds=trained.state.seconds,
            device=describe(experiment.device),
            precision=training_precision(recipe.train.precision, experiment.device),
            frame_rates=sorted({clip.fps for clip in clips if clip.fps}),
            frame_sizes=sorted({clip.size for clip in clips}),
            repaired_frames=[frame for clip in clips for frame in clip.repaired],
        )
    write_stored(info, folder.info_file)
    folder.checkpoint_file.unlink(missing_ok=True)


def _trained_twin(folder: RunFolder, model_key: str) -> RunFolder | None:
    """A finished run with the same weights, which differs in test-time settings or test data."""
    for path in sorted(folder.path.parent.glob(f"*-{model_key[:KEY_LENGTH]}-*")):
        twin = RunFolder(path)
        whole = twin.is_trained() and twin.weights_file.is_file() and twin.log_file.is_file()
        if whole and twin.info().model_key == model_key:
            return twin
    return None
