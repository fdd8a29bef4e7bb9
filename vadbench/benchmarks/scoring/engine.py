"""Feeds a clip's frames to a method, in batches and in level memory."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from vadbench.benchmarks.devices import autocast, scoring_precision
from vadbench.errors import UserError
from vadbench.registry.method import Method, Scores
from vadbench.registry.schema import Scoring

# Batches of 256x256 frames. On a CPU, small ones stay in its caches; on a GPU, each frame gets a gigabyte.
CPU_BATCH, LARGEST_GPU_BATCH = 2, 64

Columns = dict[str, np.ndarray]


class Engine:
    def __init__(self, method: Method, scoring: Scoring, device: torch.device) -> None:
        self.method, self.device = method.eval(), device
        self.precision = scoring_precision(scoring.precision, device)
        batch = CPU_BATCH
        if device.type == "cuda":
            batch = min(LARGEST_GPU_BATCH, torch.cuda.get_device_properties(device).total_memory // 2**30)
        self.batch = scoring.batch or min(256, max(1, batch * 256 * 256 // (method.shape.height * method.shape.width)))
        self.run: Callable[[Tensor], Scores] = method.score
        self.first_scored = method.window - 1 - method.lookahead
        self._parts = method.components()

    def start_clip(self, length: int | None) -> None:
        for part in self._parts:
            part.start_clip(length)

    def score(self, frames: np.ndarray) -> Scores:
        """The clip's next windows, from uint8 (n + window - 1, H, W, C)."""
        with torch.no_grad(), autocast(self.device, self.precision):
            return self.run(torch.from_numpy(frames).to(self.device, non_blocking=True))

    def stream(self, frames: Iterable[np.ndarray]) -> Iterator[tuple[int, Scores]]:
        """Each batch's first scored frame and its scores. Call `start_clip` first."""
        source, position = iter(frames), self.first_scored
        held = list(islice(source, self.method.window - 1))
        while new := list(islice(source, self.batch)):
            held += new
            yield position, self.score(np.stack(held))
            held, position = held[len(new) :], position + len(new)

    def score_windows(self, frames: Iterable[np.ndarray], length: int, name: str) -> Columns:
        """The score and the cues of each window of a clip."""
        self.start_clip(length)
        return self.collect(self.stream(frames), length, name)

    def collect(self, batches: Iterable[tuple[int, Scores]], length: int, name: str) -> Columns:
        names = ["score", *self.method.cues]
        # Filled on the device and read once, so that no batch waits for the host.
        table = torch.full((len(names), length - self.method.window + 1), torch.nan, device=self.device)
        for frame, scores in batches:
            start = frame - self.first_scored
            values = [scores.score, *(scores.cues[cue] for cue in self.method.cues)]
            table[:, start : start + len(scores.score)] = torch.stack([column.float() for column in values])
        columns = table.cpu().numpy()
        if not (finite := np.isfinite(columns).all(0)).all():
            frame = self.first_scored + int(finite.argmin())
            raise UserError(f"The method gave a score that is NaN or infinite: clip '{name}', frame {frame}.")
        return dict(zip(names, columns, strict=True))

    def every_frame(self, columns: Columns) -> Columns:
        """Frames that no window scores take the nearest score."""
        edges = self.first_scored, self.method.lookahead
        return {name: np.pad(values, edges, mode="edge") for name, values in columns.items()}
