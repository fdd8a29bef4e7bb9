"""Files that appear whole or not at all, and names that are safe to give them."""

import errno
import hashlib
import json
import os
import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from vadbench.errors import UserError

CACHE_VARIABLE = "VADBENCH_CACHE"
PARTIAL_PREFIX = ".partial-"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix; it becomes `path` only if the block completes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{PARTIAL_PREFIX}{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        # A failed write names no file, or the scratch one. The block's errors about other files stay as they are.
        if str(error.filename) == str(scratch) or (error.filename is None and error.errno in NO_ROOM):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


def require_writable(folder: Path) -> None:
    """Stop before the long work if files cannot be written in this folder. It need not exist, and is not made."""
    try:
        nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
        with tempfile.TemporaryFile(prefix=PARTIAL_PREFIX, dir=nearest) as probe:
            probe.write(bytes(1 << 16))
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}. Mend that, or name another folder.") from None


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Path, data: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(data)


def slug(text: str) -> str:
    """A user's text as one harmless path component."""
    return re.sub(r"[^\w-]+", "_", text).strip("_-")[:48] or "unnamed"


def digest(*values: object) -> str:
    """A stable short hash of JSON-like values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def file_hash(path: Path) -> str:
    """Of the contents; empty if there is no such file."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cache_folder() -> Path:
    """Where derived data goes. All of it can be made again."""
    return Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("vadbench"))


@contextmanager
def temporary_cache() -> Iterator[None]:
    """An empty cache for the length of the block."""
    before = os.environ.get(CACHE_VARIABLE, "")
    with tempfile.TemporaryDirectory(prefix="vadbench-cache-") as os.environ[CACHE_VARIABLE]:
        try:
            yield
        finally:
            os.environ[CACHE_VARIABLE] = before
