"""Arrays that are costly to make, kept as memory-mapped files outside the datasets. Any of them may be deleted."""

import math
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from filelock import FileLock

from vadbench.errors import UserError
from vadbench.files import PARTIAL_PREFIX, atomic, cache_folder, digest
from vadbench.progress import log, progress
from vadbench.threads import in_parallel

GIGABYTE = 10**9
SPARE_DISK = 2 * GIGABYTE  # Left for run folders and everyone else.
ABANDONED_AFTER_SECONDS = 3600
LIMIT_VARIABLE = "VADBENCH_CACHE_GB"


@dataclass(frozen=True)
class CachedArray:
    """An array that is read from its file when there is one, and made again when there is not."""

    group: str  # The cache's sub-folder.
    key: str  # A hash of all that the values depend on.
    shape: tuple[int, ...]
    dtype: type[np.generic]
    make_rows: Callable[[], Iterable[np.ndarray]]
    # Asked after the rows were made; False keeps them out of the cache.
    worth_keeping: Callable[[], bool] = lambda: True

    @property
    def path(self) -> Path:
        return cache_folder() / self.group / f"{self.key}.bin"

    @property
    def size(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    def is_stored(self) -> bool:
        try:
            return self.path.stat().st_size == self.size
        except OSError:
            return False

    def load(self) -> np.ndarray:
        if not self.size:
            return np.empty(self.shape, self.dtype)
        if self.is_stored():
            return np.memmap(self.path, self.dtype, "c", shape=self.shape)
        return np.fromiter(self.make_rows(), np.dtype((self.dtype, self.shape[1:])), self.shape[0])

    def rows(self, start: int = 0) -> Iterator[np.ndarray]:
        """Row by row, so that memory use does not grow with the array."""
        if not self.is_stored():
            yield from islice(self.make_rows(), start, None)
            return
        row_size = self.size // self.shape[0]
        with self.path.open("rb") as file:
            file.seek(start * row_size)
            while data := file.read(row_size):
                yield np.frombuffer(data, self.dtype).reshape(self.shape[1:])

    def store(self, advance: Callable[[int], None]) -> None:
        if self.is_stored():
            return
        # Written, not mapped: on a full disk a write raises an error, where a mapping kills the process.
        with atomic(self.path) as scratch, scratch.open("wb") as file:
            for row in self.make_rows():
                file.write(np.ascontiguousarray(row, self.dtype).data)
                advance(1)
        if not self.worth_keeping():
            self.path.unlink(missing_ok=True)


def fill(arrays: Sequence[CachedArray], task: str, *, parallel: bool = True) -> None:
    """Store the arrays that are missing, if all of them fit."""
    missing = list({array.key: array for array in arrays if array.size and not array.is_stored()}.values())
    if not missing:
        return
    needed = sum(array.size for array in missing)
    try:
        if needed > (room := _room()):
            sizes = needed / GIGABYTE, max(room, 0) / GIGABYTE
            log.info("%s as they are needed: %.1f GB do not fit the cache's %.1f GB.", task, *sizes)
            return
        # Processes that need the same arrays wait for the first, and find them stored.
        lock = cache_folder() / f".{digest([array.key for array in arrays])}.lock"
        with FileLock(lock), progress(task, sum(array.shape[0] for array in missing)) as advance:
            list((in_parallel if parallel else map)(lambda array: array.store(advance), missing))
        lock.unlink(missing_ok=True)
    except OSError as error:
        log.warning("%s as they are needed, since the cache cannot be written: %s", task, error)


def usage() -> dict[str, tuple[int, int]]:
    """The number of files and of bytes in each part of the cache."""
    parts = sorted(path for path in cache_folder().glob("*") if path.name.startswith(_GROUPS) and path.is_dir())
    sizes = {part.name: [file.stat().st_size for file in part.rglob("*") if file.is_file()] for part in parts}
    return {name: (len(files), sum(files)) for name, files in sizes.items()}


def clear() -> None:
    for name in usage():
        shutil.rmtree(cache_folder() / name)


# Only these are listed and cleared, in case VADBENCH_CACHE names a folder that holds other things too.
_GROUPS = ("decoded-frames-", "extracted-", "motion-images-")  # Release 0.1.0 wrote the last.


def _room() -> float:
    folder = cache_folder()
    folder.mkdir(parents=True, exist_ok=True)
    for partial in folder.glob(f"*/{PARTIAL_PREFIX}*.bin"):
        with suppress(FileNotFoundError):
            if time.time() - partial.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                partial.unlink()
    free = shutil.disk_usage(folder).free - SPARE_DISK
    if not (limit := os.environ.get(LIMIT_VARIABLE)):
        return free
    try:
        return min(free, float(limit) * GIGABYTE - sum(size for _, size in usage().values()))
    except ValueError:
        raise UserError(f"{LIMIT_VARIABLE} must be a number of gigabytes; got '{limit}'.") from None
