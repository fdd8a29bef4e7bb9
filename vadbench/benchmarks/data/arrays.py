"""NumPy and MATLAB files from strangers: never unpickled, bounded in size, and refused by name when damaged."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from vadbench.errors import UserError

MAX_ARCHIVE_BYTES = 1 << 30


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


def read_cells(path: Path, key: str) -> list[np.ndarray]:
    """The matrices of a MATLAB cell array."""
    from scipy.io import loadmat  # Slow to import, and only some label files need it.

    with _reading(path, f"a MATLAB file (version 7.2 or lower) with the cell array '{key}'"):
        cells = loadmat(path, variable_names=[key])[key]
        # Matrices of one shape are often saved as a single array.
        return [_numeric(cell) for cell in (cells.ravel() if cells.dtype == object else cells)]


def _numeric(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind not in "biuf":
        raise ValueError(f"it holds {array.dtype}")
    return array
