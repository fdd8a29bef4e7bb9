"""CSV tables as people and spreadsheets save them. Score files and `labels.csv` are both read here."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from vadbench.benchmarks.records import MAX_FRAME_NUMBER
from vadbench.errors import UserError

MAX_TABLE_BYTES = 128 << 20
MAX_ROWS_ABOVE_HEADER = 50
SEPARATORS = ",;\t| "
CLIP_HEADINGS = ("clip", "clip name", "clip id", "video", "video name", "video id")

# Put after the last row, where an open quote would swallow it.
_END = "\uffff"
_FORMULA = r"['=+\-@\t\r]"
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}(\1[0-9]{3})*")
_GROUP_SPACE = re.compile(r"(?<=[0-9])[ '\u2019\u00a0\u202f](?=[0-9]{3}(?![0-9]))")


def as_text_cell(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return "'" + text if re.match(_FORMULA, text) else text


def from_text_cell(cell: str) -> str:
    return cell[1:] if re.match("'" + _FORMULA, cell) else cell


def read_text(path: Path) -> str:
    """The text of a table, unpacked if its name ends in .gz."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(MAX_TABLE_BYTES + 1)
        if len(data) > MAX_TABLE_BYTES:
            raise UserError(f"{path} is larger than {MAX_TABLE_BYTES >> 20} MB, the limit for a table.")
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. In a spreadsheet, save it as 'CSV UTF-8'.") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{path} is damaged: {error}.") from None


@dataclass(frozen=True)
class Table:
    path: Path
    separator: str
    lines: list[int]
    columns: dict[str, list[str]]

    def where(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def names(self, column: str) -> list[str]:
        cells = self.columns[column]
        if "" in cells:
            raise UserError(f"{self.where(cells.index(''))}: the {column} is empty. Name it on every row.")
        names = {cell: from_text_cell(cell) for cell in set(cells)}
        return [names[cell] for cell in cells]

    def frame_numbers(self, column: str) -> np.ndarray:
        known: dict[str, int] = {}
        for row, cell in enumerate(self.columns[column]):
            if cell not in known:
                known[cell] = self.frame_number(column, row)
        return np.array([known[cell] for cell in self.columns[column]], np.int64)

    def frame_number(self, column: str, row: int) -> int:
        cell = self.columns[column][row]
        digits = _GROUP_SPACE.sub("", cell)
        if _GROUPED.fullmatch(digits):
            # 1.000 is one or a thousand. Only where commas separate the cells is the point surely a decimal point.
            if self.separator != ",":
                raise self._refusal(column, row, "is ambiguous. Write frame numbers as plain digits")
            digits = digits.replace(",", "")
        number = _number(digits.replace(",", "."))
        if number is None or not 0 <= number <= MAX_FRAME_NUMBER or number % 1:
            raise self._refusal(column, row, f"is not a frame number: a whole number from 0 to {MAX_FRAME_NUMBER:,}")
        return int(number)

    def numbers(self, column: str) -> np.ndarray:
        """Floats with a decimal point or a decimal comma. An empty cell is NaN."""
        cells = self.columns[column]
        joined = "".join(cells)
        if "_" not in joined:  # Python reads 1_0 as ten.
            try:
                return np.array(cells, np.float64)
            except ValueError:
                pass
        decimal = self._decimal_mark(column) if "," in joined else "."
        group = "," if decimal == "." else "."
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            whole, mark, fraction = _GROUP_SPACE.sub("", cell).replace("\u2212", "-").partition(decimal)
            if _GROUPED.fullmatch(whole):
                whole = whole.replace(group, "")
            number = None if group in whole else _number(whole + mark.replace(",", ".") + fraction or "nan")
            if number is None:
                raise self._refusal(column, row, f"is not a number with '{decimal}' as its decimal mark")
            values[row] = number
        return values

    def _decimal_mark(self, column: str) -> str:
        """The mark of the first cell in which it cannot be a thousands separator."""
        cells = self.columns[column]
        for cell in cells:
            last = max(cell.rfind("."), cell.rfind(","))
            if last >= 0 and not _GROUPED.fullmatch(cell):
                return cell[last]
        if self.separator == ";" and not any("." in cell for cell in cells):
            return ","
        row = next(row for row, cell in enumerate(cells) if "," in cell)
        raise self._refusal(column, row, "is ambiguous. Write it with a decimal point and no thousands separator")

    def _refusal(self, column: str, row: int, cause: str) -> UserError:
        return UserError(f"{self.where(row)}: the {column} '{self.columns[column][row]:.40}' {cause}.")


def read_table(path: Path, headings: Mapping[str, Sequence[str]]) -> Table:
    """The wanted columns, each found under the first of its headings that the file has. Others are ignored."""
    text = read_text(path)
    try:
        for separator in SEPARATORS:
            for line, header in islice(_rows(text[: 1 << 16], separator), MAX_ROWS_ABOVE_HEADER + 1):
                if (positions := _positions(path, header, headings)) is not None:
                    return _body(path, text, separator, line, header, positions)
    except csv.Error as error:
        raise UserError(f"{path} is not a CSV table: {error}.") from None
    start = f"It starts with '{text.strip().splitlines()[0]:.60}'" if text.strip() else "It is empty"
    raise UserError(f"{path} needs a header row with the columns {','.join(headings)}. {start}.")


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = list(map(str.strip, row))
        if any(cells):
            yield reader.line_num, cells


def _positions(path: Path, header: list[str], headings: Mapping[str, Sequence[str]]) -> dict[str, int] | None:
    titles = [re.sub(r"[\W_]+", " ", cell.casefold()).strip() for cell in header]
    chosen = {column: next((name for name in names if name in titles), "") for column, names in headings.items()}
    if not all(chosen.values()):
        return None
    for title in chosen.values():
        if titles.count(title) > 1:
            raise UserError(f"{path} has {titles.count(title)} columns named '{title}'. Keep one.")
    return {column: titles.index(title) for column, title in chosen.items()}


def _body(path: Path, text: str, separator: str, first: int, header: list[str], positions: dict[str, int]) -> Table:
    table = Table(path, separator, [], {column: [] for column in positions})
    wanted = [(table.columns[column].append, position) for column, position in positions.items()]
    width = len(header)
    for line, cells in _rows(f"{text}\n{_END}", separator):
        if cells[-1].endswith(_END):
            if cells != [_END]:
                opened = table.lines[-1] if table.lines else first
                raise UserError(f"{path}: a quote opens after line {opened} and is never closed.")
            break
        if line <= first or cells == header:  # Files joined end to end repeat the header.
            continue
        if len(cells) != width:
            if any(cells[width:]):
                raise UserError(
                    f"{path}, line {line} has {len(cells)} cells, and the header has {width}. "
                    f"Put quotes around a value that holds {separator!r}, such as one with a decimal comma."
                )
            if cells[0].startswith(("#", "```")) and len(cells) == 1:
                continue
            cells += [""] * (width - len(cells))
        table.lines.append(line)
        for append, position in wanted:
            append(cells[position])
    return table


def _number(text: str) -> float | None:
    try:
        return None if "_" in text else float(text)
    except ValueError:
        return None
