"""Pins: a recipe's first losses and scores in a short, fixed fp32 run. They show a change that no AUC would."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import PositiveFloat
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook

from vadbench.benchmarks.regression.cases import DEFAULT_FILE, read_rows, write_rows
from vadbench.benchmarks.runs.experiment import Experiment, prepare
from vadbench.benchmarks.runs.request import Request
from vadbench.benchmarks.runs.scoring import score_clips
from vadbench.data.scorefile import SCORE
from vadbench.engine.training.trainer import train
from vadbench.engine.tuned import tuned_engine
from vadbench.registry.method import Method
from vadbench.registry.recipes import settings_text
from vadbench.registry.schema import Profile, Recipe, Settings

PINS_FILE = DEFAULT_FILE.with_name("pins.yaml")
# Under the usual epsilon, Adam would blow rounding errors, which differ between processors, up to whole steps.
SHORT_RUN = {"steps": 3, "precision": "fp32", "eps": 1e-2, "warmup": 0, "max_frames": 80, "holdout": 0.0}
SCORED_FRAMES = slice(11, 32, 4)  # Of the first test clip.
DIGITS = 7
# Shares of each loss, and of the largest score. Only the scores come after training, which spreads rounding errors.
LOSS_TOLERANCE, SCORE_TOLERANCE = 3e-5, 1e-3


class Pin(Settings):
    method: str
    dataset: str = "synthetic"
    profile: Profile = "smoke"
    settings: dict[str, Any] = {}
    slack: PositiveFloat = 1.0  # Multiplies both tolerances.
    losses: dict[str, float] = {}  # Of the first step.
    scores: list[float] = []

    @property
    def name(self) -> str:
        words = [self.method, *(f"{key}={value}" for key, value in self.settings.items())]
        return f"{' '.join(words)} on {self.dataset} ({self.profile}, pin)"

    def experiment(self, data_root: Path | None = None) -> Experiment:
        with tempfile.TemporaryDirectory() as out:
            options: dict[str, Any] = {"settings": settings_text(self.settings), "data_root": data_root}
            return prepare(
                Request(self.method, self.dataset, profile=self.profile, device="cpu", out=Path(out), **options)
            )

    def measured(self, experiment: Experiment) -> "Pin":
        """This pin with the values that today's code gives."""
        recipe, clips, device = _shortened(experiment.recipe), experiment.source.train, experiment.device
        losses: dict[str, float] = {}

        def note_losses(module: nn.Module, arguments: object, terms: dict[str, Tensor]) -> None:
            if isinstance(module, Method) and not losses:
                losses.update({name: _rounded(term.item()) for name, term in terms.items()})

        with register_module_forward_hook(note_losses):
            trained = train(recipe, clips, 0, device, rate=experiment.rate)
        shot = experiment.test_sets[0].paced_clips[0].part(0, SCORED_FRAMES.stop)
        (columns,) = score_clips(tuned_engine(trained.method, recipe, device, clips), [shot]).values()
        return self.model_copy(update={"losses": losses, "scores": list(map(_rounded, columns[SCORE][SCORED_FRAMES]))})

    def largest_change(self, other: "Pin") -> tuple[float, str]:
        """How far the other's values lie from these, in tolerances, and in which of them."""
        changes = [(_change(self.scores, other.scores) / SCORE_TOLERANCE / self.slack, "the scores")]
        for name in {**self.losses, **other.losses}:
            old, new = ([pin.losses[name]] if name in pin.losses else [] for pin in (self, other))
            changes.append((_change(old, new) / LOSS_TOLERANCE / self.slack, f"the loss '{name}'"))
        return max(changes)


def _change(old: Sequence[float], new: Sequence[float]) -> float:
    """As a share of the largest value. What only one side has, or is not finite, has changed wholly."""
    if len(old) != len(new) or not all(map(math.isfinite, new)):
        return 1.0
    return max(abs(a - b) for a, b in zip(old, new, strict=True)) / (max(map(abs, [*old, *new])) or 1)


def _shortened(recipe: Recipe) -> Recipe:
    """A method without gradient steps is quick as it is, and may need all its footage."""
    if not (recipe.train.steps or recipe.train.epochs):
        return recipe
    return recipe.model_copy(update={"train": recipe.train.model_copy(update=SHORT_RUN)})


def _rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")


def read_pins(path: Path) -> list[Pin]:
    return read_rows(path, "pin", Pin, "method, losses, scores")


def write_pins(path: Path, pins: Sequence[Pin]) -> None:
    write_rows(path, "pin", [pin.model_dump(exclude_defaults=True) for pin in pins])
