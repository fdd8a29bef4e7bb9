"""What scoring a frame costs, measured on the first frames of a test clip. It never fails a run."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

from vadbench.benchmarks.records import Speed
from vadbench.data.video.cached import decoded
from vadbench.data.video.pacing import Shot
from vadbench.engine.devices import describe
from vadbench.engine.streams import Engine
from vadbench.progress import log
from vadbench.registry.method import Method

TIMED_BATCHES = 4
ENOUGH_SECONDS = 0.5
# Pixels leave torch through the first two, for OpenCV or scikit-learn. The counter has no formula for the others.
UNCOUNTED = ("numpy", "__array__", "lstm", "gru", "rnn_", "cdist", "fft_")


class _UncountedWork(TorchFunctionMode):
    found = False

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        self.found |= name.startswith(UNCOUNTED) and not name.endswith("_cell")
        return func(*args, **kwargs or {})


@contextmanager
def _aside(what: str, device: torch.device) -> Iterator[None]:
    """Neither a failure nor a random draw in here reaches the run."""
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            yield
    except Exception as error:
        log.info("%s were not measured: %s", what, error)


def _first_frames(shot: Shot, method: Method, windows: int) -> np.ndarray:
    return np.stack(list(islice(decoded(shot, method.shape).rows(), method.window - 1 + windows)))


def count_flops(method: Method, shot: Shot, device: torch.device) -> int | None:
    """Of one more frame in a batch, so work that windows share counts once. None if the count would be a mere part."""
    if next(method.parameters(), None) is None:  # No network, and the counter takes seconds to import.
        return None
    from torch.utils.flop_counter import FlopCounterMode

    with _aside("FLOPs", device):
        frames, counts = torch.from_numpy(_first_frames(shot, method, 2)).to(device), []
        for batch in (frames[: method.window], frames):
            stream, counter = method.open_stream(shot.length).eval(), FlopCounterMode(display=False)
            with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), counter, _UncountedWork() as uncounted:
                stream.score(batch)
            if uncounted.found:
                return None
            counts.append(counter.get_total_flops())
        return counts[1] - counts[0] or None
    return None


def measure_speed(engine: Engine, shot: Shot) -> Speed | None:
    """From frames in memory and with nothing cached, so that motion and features are paid for and decoding is not."""
    method, rates = engine.method, list[float]()
    with _aside("Frames a second", engine.device):
        frames = _first_frames(shot, method, engine.batch * (1 + TIMED_BATCHES))
        stream, spent = method.open_stream(shot.length), 0.0
        windows = len(frames) - method.window + 1
        size = min(engine.batch, max(1, windows // 2))
        for start in range(0, windows - size + 1, size)[: 1 + TIMED_BATCHES]:
            began = time.perf_counter()
            engine.score(stream, frames[start : start + size + method.window - 1]).score.cpu()
            if start:  # The first batch warms up.
                spent += (seconds := time.perf_counter() - began)
                rates.append(size / seconds)
            if spent > ENOUGH_SECONDS:
                break
        chip = [torch.cpu.get_capabilities().get("cpu_name")] if engine.device.type == "cpu" else []
        device = ", ".join(filter(None, [*chip, describe(engine.device), engine.precision]))
        return Speed(frames_per_second=float(np.median(rates)), device=device) if rates else None
    return None
