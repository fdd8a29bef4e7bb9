"""What is timed, and what comes back from the process that timed it."""

import re
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import numpy as np
import torch

from vadbench.data.video.clips import Clip
from vadbench.registry.schema import Recipe

WARM_UP_STEPS = 3


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    device: torch.device
    weights: Path
    clips: list[Clip]  # Those of the case: training clips or test clips.
    training_clips: list[Clip]
    seconds: float
    plugins: list[Path]
    count: int = 0  # The steps or windows that the baseline managed.


@dataclass(frozen=True)
class Measurement:
    windows: int
    seconds: float
    peak_megabytes: float | None
    setup_seconds: float = 0.0
    scores: np.ndarray | None = None

    @property
    def fps(self) -> float:
        return self.windows / self.seconds


def now(device: torch.device) -> float:
    if device.type != "cpu":
        torch.accelerator.synchronize(device)
    return perf_counter()


def peak_megabytes(device: torch.device) -> float | None:
    """Of the GPU, or of this process where Linux tells it."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device) / 1e6
    status = Path("/proc/self/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(found[1]) * 1024 / 1e6 if found else None
