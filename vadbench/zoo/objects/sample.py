"""An even random sample of rows that arrive in parts."""

import numpy as np

# With one clip, stretches of this many frames stand in for clips.
STRETCH = 100


class Sample:
    """Holds twice its size at most, however many rows it is given."""

    def __init__(self, size: int, seed: int) -> None:
        self._size, self._random = size, np.random.default_rng(seed)
        self._parts: list[tuple[np.ndarray, ...]] = []  # Lots, rows, clips, frames.
        self._count, self._highest_lot = 0, 1.0

    def __len__(self) -> int:
        return min(self._count, self._size)

    def add(self, rows: np.ndarray, clip: int, frames: np.ndarray) -> None:
        """Rows with a NaN are left out."""
        lots = self._random.random(len(rows))
        if (kept := (lots <= self._highest_lot) & np.isfinite(rows).all(1)).any():
            self._parts.append((lots[kept], rows[kept].astype(np.float32), np.full(kept.sum(), clip), frames[kept]))
            self._count += int(kept.sum())
        if self._count > 2 * self._size:
            self._thin()

    def drawn(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows in random order, and each one's clip."""
        _, rows, clips, frames = self._thin()
        return rows, clips if np.ptp(clips) else frames // min(STRETCH, frames.max() // 2 + 1)

    def _thin(self) -> tuple[np.ndarray, ...]:
        columns = [np.concatenate(column) for column in zip(*self._parts, strict=True)]
        lowest = columns[0].argsort()[: self._size]
        self._parts, self._count = [tuple(column[lowest] for column in columns)], len(lowest)
        self._highest_lot = self._parts[0][0][-1] if len(lowest) == self._size else 1.0
        return self._parts[0]
