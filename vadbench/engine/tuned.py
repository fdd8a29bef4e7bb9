"""The engine that scores test sets."""

from collections.abc import Sequence

import torch

from vadbench.data.cache import CachedArray
from vadbench.data.video.clips import Clip
from vadbench.engine.extraction import extract
from vadbench.engine.int8 import int8_scorer, require_quantisable
from vadbench.engine.rewriting import fold_batch_norm, use_winograd
from vadbench.engine.streams import Engine
from vadbench.registry.method import Method
from vadbench.registry.schema import Recipe


def tuned_engine(method: Method, recipe: Recipe, device: torch.device, training_clips: Sequence[Clip]) -> Engine:
    """Changes the method so that it can only score. The training clips calibrate int8."""
    # A user's own code may count on its layers being what it made.
    is_ours = all(type(part).__module__.startswith("vadbench.") for part in method.components())
    if is_ours:
        fold_batch_norm(method)
    engine = Engine(method, recipe.scoring, device)
    if engine.precision == "int8":
        require_quantisable(method, recipe.name, device)
        engine.graph = int8_scorer(method, recipe.name, training_clips)
    elif is_ours and engine.precision == "fp32" and device.type == "cpu":
        use_winograd(method)
    return engine


def extracted_for(engine: Engine, clips: Sequence[CachedArray]) -> list[dict[str, CachedArray]]:
    """What to `serve` for each test clip. An int8 graph holds its own motion source."""
    return [{} for _ in clips] if engine.precision == "int8" else extract(engine.method, clips, engine.device)
