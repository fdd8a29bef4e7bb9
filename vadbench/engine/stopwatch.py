"""Time on the clock and on the processor. The second stays comparable on a busy machine."""

from time import monotonic, process_time


class Stopwatch:
    def __init__(self) -> None:
        self._wall, self._cpu = monotonic(), process_time()

    def add_lap(self, seconds: dict[str, float], task: str) -> None:
        """Add the time since the last lap to `task` and `task_cpu`."""
        wall, cpu = monotonic(), process_time()
        for name, lap in ((task, wall - self._wall), (f"{task}_cpu", cpu - self._cpu)):
            seconds[name] = round(seconds.get(name, 0.0) + lap, 3)
        self._wall, self._cpu = wall, cpu
