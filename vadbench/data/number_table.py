"""Tables of numbers that programs write without a header, also after a spreadsheet has saved them."""

import io
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from vadbench.data.spreadsheet import Sheet, read_table, read_text
from vadbench.data.stored import MAX_FRAME_NUMBER


class NumberTable:
    """Has a column for each of the `headings`, which are in the order of a file without a header."""

    def __init__(self, path: Path, headings: Mapping[str, Sequence[str]], others: str = "") -> None:
        """`others` are the headings of further columns to read. Without a header they are "column 7" and so on."""
        self.path, self._headings, self._others = path, headings, others
        self.columns = self._plain() or self._as_saved()
        for name in headings:
            self.refuse(~np.isfinite(self.columns[name]), name, "is not a number")

    def whole_numbers(self, name: str, lowest: int = 0) -> np.ndarray:
        values = self.columns[name]
        wrong = (values % 1 != 0) | (values < lowest) | (values > MAX_FRAME_NUMBER)
        self.refuse(wrong, name, f"is not a whole number from {lowest} to {MAX_FRAME_NUMBER:,}")
        return values.astype(np.int64)

    def refuse(self, wrong: np.ndarray, name: str, cause: str) -> None:
        """Name the file, the line and the cell of the first wrong row, if there is one."""
        if wrong.any():
            raise self._sheet.refusal(self._sheet.titles.get(name, name), int(wrong.argmax()), cause)

    @cached_property
    def _sheet(self) -> Sheet:
        return read_table(self.path, self._headings, f"{self._others}|column [0-9]+", headless=True)

    def _plain(self) -> dict[str, np.ndarray]:
        """Most files are as a program wrote them, and NumPy reads those ten times as fast."""
        if not (text := read_text(self.path)).strip():
            return dict.fromkeys(self._headings, np.zeros(0))
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            values = np.loadtxt(io.StringIO(text), delimiter="," if "," in text else None, comments=None, ndmin=2).T
            if len(values) >= len(self._headings):
                further = (f"column {number + 1}" for number in range(len(self._headings), len(values)))
                return dict(zip([*self._headings, *further], values, strict=True))
        return {}

    def _as_saved(self) -> dict[str, np.ndarray]:
        names = {title: name for name, title in self._sheet.titles.items()}
        return {names.get(title, title): self._sheet.numbers(title) for title in self._sheet.columns}


def is_repeat(frames: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Whether an earlier row has the same frame and id. Ids may be -1."""
    repeated = np.ones(len(frames), bool)
    repeated[np.unique(frames * 2 * MAX_FRAME_NUMBER + ids, return_index=True)[1]] = False
    return repeated
