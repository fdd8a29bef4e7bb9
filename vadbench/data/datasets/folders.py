"""Folders that appear whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from vadbench.files import PARTIAL_PREFIX, cache_folder, digest


@contextmanager
def building(target: Path) -> Iterator[Path]:
    """Yield an empty scratch folder beside `target`, one process at a time. The caller renames what it finishes.

    Whatever is left in it is removed, now or, after a kill, by the next call.
    """
    locks = cache_folder() / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    # Someone with another cache folder does not share the lock, and so must not share the scratch folder.
    scratch = target.with_name(f"{PARTIAL_PREFIX}{digest(target.name, str(locks.resolve()))}")
    with FileLock(locks / f"{digest(str(target.resolve()))}.lock"):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
