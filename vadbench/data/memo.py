"""Small facts about files that are slow to learn, kept in the cache folder."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from vadbench.files import cache_folder, digest, write_text
from vadbench.registry.package import hash_package

# What was read from files is kept across upgrades that leave the reading alone.
READING_CODE = hash_package(Path(__file__).parent)


def remembered(topic: str, key: str, learn: Callable[[], object]) -> Any:
    """The JSON value that `learn` gives. `key` must change whenever that could."""
    path = cache_folder() / "facts" / f"{topic}-{digest(READING_CODE, key)}.json"
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    value = learn()
    with suppress(OSError):  # A full or read-only cache only costs time.
        write_text(path, json.dumps(value))
    return value
