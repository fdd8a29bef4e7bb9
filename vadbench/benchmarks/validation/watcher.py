"""Follows one training: validates now and then and at the end, and writes that down."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from vadbench.benchmarks.validation.journal import Journal
from vadbench.benchmarks.validation.scoring import Measured, plan_excerpts, unseen_kinds, validate
from vadbench.data.validation import Validation
from vadbench.engine.devices import restoring_torch_state
from vadbench.engine.stopwatch import Stopwatch
from vadbench.engine.streams import Engine
from vadbench.engine.training.footage import TrainingFootage
from vadbench.engine.training.trainer import Trained, calibrate
from vadbench.progress import log
from vadbench.registry.method import Method, Stretch
from vadbench.registry.modules import copy_sharing
from vadbench.registry.schema import Recipe

MOST_CHECKS = 9
# Unless someone watches in TensorBoard, checks take about this share of the training time.
SHARE_OF_TRAINING = 0.04
# A training sample costs about as much as scoring so many windows of its size.
SAMPLE_COST = 6
FIXED_COST = 40  # Of a check, in windows: reading the frames, and copying and calibrating the method.
GLIMPSED_FRAMES, GLIMPSED_WINDOWS = 1000, 8


class Watcher:
    def __init__(self, recipe: Recipe, folder: Path, *, tensorboard: bool) -> None:
        self.recipe, self.journal, self.is_watched = recipe, Journal(folder, tensorboard=tensorboard), tensorboard
        self._has_failed = False

    def on_log_row(self, so_far: Trained, steps: int) -> bool:
        """Whether it validated. That depends on the step alone, so a resumed run does as an unbroken one."""
        rows = so_far.state.log
        self.journal.add_losses(rows[-1])
        before, now, parts = (
            rows[-2]["step"] if len(rows) > 1 else 0,
            so_far.state.step,
            1 + self._checks(so_far, steps),
        )
        is_due = now < steps and before * parts // steps < now * parts // steps and not self._has_failed
        if is_due:
            self._check(now, partial(self._validate_copy, so_far))
        return is_due

    def finish(self, trained: Trained, step: int) -> Validation | None:
        stopwatch = Stopwatch()
        if validation := self._check(step, partial(self._validate, trained.method, trained)):
            stopwatch.add_lap(trained.state.seconds, "validate")
        return validation

    def close(self) -> None:
        self.journal.close()

    def _checks(self, so_far: Trained, steps: int) -> int:
        method, schedule, shape = so_far.method, self.recipe.train, self.recipe.frames
        kinds, excerpts = unseen_kinds(method), sum(count for _, count in plan_excerpts(method, so_far.held_out))
        if not kinds or not excerpts:
            return 0
        area = min(1, schedule.crop**2 / (shape.height * shape.width)) if schedule.crop else 1
        windows = SHARE_OF_TRAINING * SAMPLE_COST * steps * schedule.batch * area
        affordable = int(windows / (excerpts * (1 + len(kinds)) + FIXED_COST))
        return MOST_CHECKS if self.is_watched else min(MOST_CHECKS, affordable)

    def _check(self, step: int, measure: Callable[[], Measured | None]) -> Validation | None:
        try:
            measured = measure()
        except Exception as error:  # A user's code may fail in any way on made footage, and the run is still good.
            self._has_failed = True
            log.warning("No validation score at step %d: %s: %s", step, type(error).__name__, error)
            return None
        if measured:
            self.journal.add_validation(step, measured)
        return measured.validation if measured else None

    def _validate(self, method: Method, trained: Trained) -> Measured | None:
        return validate(Engine(method, self.recipe.scoring, trained.footage.device), trained.held_out)

    def _validate_copy(self, so_far: Trained) -> Measured | None:
        """Calibrating changes a method, so the one in training lends its values and nothing else."""
        with restoring_torch_state(), _in_evaluation_mode(so_far.method):
            copy = copy_sharing(so_far.method, [])
            calibrate(copy, _Glimpse(so_far.footage, copy.window + GLIMPSED_WINDOWS - 1), self.recipe)
            return self._validate(copy, so_far)


@contextmanager
def _in_evaluation_mode(method: Method) -> Iterator[None]:
    """A copy may still call the original's layers, through a lambda, and they must learn no statistics then."""
    training = [module for module in method.modules() if module.training]
    try:
        for module in training:
            module.training = False
        yield
    finally:
        for module in training:
            module.training = True


class _Glimpse:
    """The start of a few training stretches: enough `Footage` to calibrate a passing copy."""

    def __init__(self, whole: TrainingFootage, length: int) -> None:
        self.scenes, self.frames, self.sample, self.tracks = whole.scenes, whole.frames, whole.sample, whole.tracks
        self._whole, self._length = whole, length

    def stretches(self, max_frames: int | None = None) -> Iterator[Stretch]:
        for each in self._whole.stretches(GLIMPSED_FRAMES):
            yield replace(each, frames=each.frames[: self._length], paces=each.paces[: self._length])
