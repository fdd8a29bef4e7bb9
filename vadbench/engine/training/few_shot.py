"""Adapting a trained method to the first frames of a test clip, which are taken to be normal."""

from dataclasses import replace
from itertools import islice

import numpy as np
import torch

from vadbench.data.cache import CachedArray
from vadbench.engine.training.footage import TrainingFootage
from vadbench.engine.training.loop import optimise
from vadbench.engine.training.segments import UNKNOWN_SCENE, Segment
from vadbench.engine.weights import TrainingState
from vadbench.errors import UserError
from vadbench.registry.capabilities import FewShot, Trainable
from vadbench.registry.method import Method
from vadbench.registry.schema import Recipe, Training

FINE_TUNING_STEPS = 10
LEARNING_RATE_SHARE = 0.01
LARGEST_BATCH = 4


def adaptation_frames(method: Method, recipe: Recipe, shots: int) -> int:
    """The frames that hold `shots` windows."""
    if shots and not isinstance(method, Trainable | FewShot):
        raise UserError(f"--shots fine-tunes a network, and {recipe.name} has none. Leave --shots out.")
    if shots and recipe.scoring.precision == "int8":
        raise UserError("--shots changes the weights for each clip, which int8 scoring cannot follow. Drop one.")
    return shots + method.window - 1 if shots else 0


class Adapter:
    def __init__(self, method: Method, recipe: Recipe, shots: int, seed: int, device: torch.device) -> None:
        self.seed, self.device = seed, device
        self.frames = adaptation_frames(method, recipe, shots)
        self.trained = {name: tensor.clone() for name, tensor in method.state_dict().items()}
        self.schedule = Training(
            steps=FINE_TUNING_STEPS,
            batch=min(shots, LARGEST_BATCH),
            lr=recipe.train.lr * LEARNING_RATE_SHARE,
            freeze_norm_at=0,  # A few frames give poor statistics.
            precision=recipe.train.precision,
        )

    def adapt(self, stream: Method, clip: CachedArray) -> None:
        """Adapt a new stream, from the trained weights again. They change for the method's other streams too."""
        stream.load_state_dict(self.trained)
        first = np.stack(list(islice(clip.rows(), self.frames)))
        if isinstance(stream, FewShot) and stream.adapt(torch.from_numpy(first).to(self.device)):
            return
        # A training sample may be longer than a window.
        first = np.pad(first, [(0, max(0, stream.span - len(first))), (0, 0), (0, 0), (0, 0)], "symmetric")
        array = replace(
            clip, key=f"{clip.key}-first{self.frames}of{len(first)}", shape=first.shape, make_rows=lambda: first
        )
        footage = TrainingFootage([Segment(0, UNKNOWN_SCENE, 0, len(first))], [array], self.device)
        optimise(stream, footage, self.schedule, self.seed, TrainingState())
        stream.eval()
