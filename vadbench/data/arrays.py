"""NumPy and MATLAB files from strangers: never unpickled, bounded in size, and refused by name when damaged."""

import math
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from vadbench.data.memo import remembered
from vadbench.errors import UserError

MAX_ARCHIVE_BYTES = 1 << 30
MAX_MAT_BYTES = 512 << 20  # The largest of Avenue's masks unpacks to 316 MB.
MAX_MAT_CELLS = 100_000
_MAT_HEADER, _MAT_COMPRESSED = 128, 15
_MAT_FILE = "a MATLAB file (version 7.2 or lower) with the cell array '{}'"


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    # On damaged bytes these parsers raise a dozen unrelated exception types.
    try:
        yield
    except (UserError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:
        raise UserError(f"{path} is damaged, or is not {kind}: {str(error).split('. ')[0]:.120}.") from None


def read_npy(path: Path) -> np.ndarray:
    """Memory-mapped, so a header that claims more than the file holds costs nothing."""
    with _reading(path, "a .npy file of plain numbers"):
        return _numeric(np.lib.format.open_memmap(path, mode="r"))


def read_npz(path: Path) -> dict[str, np.ndarray]:
    with _reading(path, "a .npz file of plain numbers"):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_ARCHIVE_BYTES:
                raise UserError(f"{path} unpacks to more than {MAX_ARCHIVE_BYTES >> 30} GB, which is the limit.")
        with np.load(path, allow_pickle=False) as arrays:
            return {name: _numeric(arrays[name]) for name in arrays.files}


def count_cells(path: Path, key: str, limit: int = MAX_MAT_BYTES) -> int:
    """The length of a MATLAB cell array, from the headers alone. Refuses a file that would unpack past the limits."""

    def variables() -> object:
        from scipy.io import whosmat  # Slow to import, and only some label files need it.

        return {name: facts for name, *facts in whosmat(path)}

    with _reading(path, _MAT_FILE.format(key)):
        # SciPy unpacks a whole block to read a header, and a block of empty masks is a hundred megabytes.
        shape, kind = remembered("mat-variables", [path], variables)[key]
        count = math.prod(shape) if kind == "cell" else shape[0]
        if count > MAX_MAT_CELLS or _unpacked_size(path) > limit:
            raise UserError(
                f"{path} unpacks to more than {limit >> 20} MB or {MAX_MAT_CELLS:,} cells, which is the limit."
            )
        return count


def _unpacked_size(path: Path) -> int:
    """Each variable of a .mat file states its size in its first eight bytes, also where it is compressed."""
    with path.open("rb") as file:
        order = {b"IM": "<II", b"MI": ">II"}.get(file.read(_MAT_HEADER)[-2:])
        total = 0
        while order and len(tag := file.read(8)) == 8:
            (kind, size), start = struct.unpack(order, tag), file.tell()
            if kind == _MAT_COMPRESSED:
                total += struct.unpack(order, zlib.decompressobj().decompress(file.read(1024), 8))[1]
            file.seek(start + size)
    return max(total, path.stat().st_size)


def read_cells(path: Path, key: str, limit: int = MAX_MAT_BYTES) -> list[np.ndarray]:
    """The matrices of a MATLAB cell array."""
    from scipy.io import loadmat

    count_cells(path, key, limit)
    with _reading(path, _MAT_FILE.format(key)):
        cells = loadmat(path, variable_names=[key])[key]
        # Matrices of one shape are often saved as a single array.
        return [_numeric(cell) for cell in (cells.ravel() if cells.dtype == object else cells)]


def _numeric(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind not in "biuf":
        raise ValueError(f"it holds {array.dtype}")
    return array
