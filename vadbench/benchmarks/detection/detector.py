"""A trained method that takes frames one at a time, as a live camera gives them."""

from collections import deque
from pathlib import Path

import numpy as np

from vadbench.benchmarks.data.clips import convert_frame
from vadbench.benchmarks.detection.baseline import SUSTAINED_FRAMES
from vadbench.benchmarks.detection.camera import check_rate
from vadbench.benchmarks.detection.model import Model, model_from_run
from vadbench.benchmarks.devices import choose_device


class Detector:
    """Call it with each frame in turn. The attributes describe the latest frame."""

    cues: dict[str, float]
    error_map: np.ndarray | None

    def __init__(self, model: Model, fps: float | None = None) -> None:
        self._model, self._timing = model, model.timing(fps, "The stream")
        self.threshold = model.baseline.score.threshold if model.baseline else None
        self.reset()

    def reset(self) -> None:
        """Forget the frames so far. Call it between clips."""
        self._model.start_clip(None, self._timing)
        self._window: deque[np.ndarray] = deque(maxlen=self._model.engine.method.window)
        self._seen = self._frames_above = 0
        self._score: float | None = None
        self.cues, self.error_map = {}, None

    def score(self, frame: np.ndarray) -> float | None:
        """The `online` score at a uint8 RGB or grey frame, or None until the method has seen enough frames."""
        converted = convert_frame(frame, self._model.engine.method.shape)
        self._seen += 1
        if (self._seen - 1) % self._timing.step:
            return self._score
        self._window.append(converted)
        if len(self._window) == self._window.maxlen:
            (reading,) = self._model.readings(self._model.engine.score(np.stack(self._window)))
            self._score, self.cues, self.error_map = reading.score, reading.cues, reading.error_map
            above = self.threshold is not None and reading.score > self.threshold
            self._frames_above = self._frames_above + 1 if above else 0
        return self._score

    __call__ = score

    @property
    def alarm(self) -> bool:
        """Whether the score has stayed above the threshold for long enough to be an event."""
        self._model.require_baseline()
        return self._frames_above >= SUSTAINED_FRAMES


def load(run: str | Path, *, fps: float | None = None, device: str | None = None) -> Detector:
    """The detector of a run folder. Give the stream's `fps` if it may differ from that of the training videos."""
    check_rate(fps)
    return Detector(model_from_run(run, choose_device(device)), fps)
