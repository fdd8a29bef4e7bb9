"""CSV tables as people and spreadsheets save them. Score files and `labels.csv` are both read here."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from vadbench.data.stored import MAX_FRAME_NUMBER
from vadbench.errors import UserError

MAX_TABLE_BYTES = 128 << 20
MAX_ROWS_ABOVE_HEADER = 50
SEPARATORS = ",;\t| "
CLIP_HEADINGS = ("clip", "clip name", "clip id", "video", "video name", "video id", "(video )?(file ?(name)?|path)")
# Among all code pages, a short table in Windows-1252 is taken for Big5 or Windows-1250.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]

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


def words_of(text: str) -> str:
    """`startFrame2` and `Start_frame (2)` are both `start frame 2`."""
    apart = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Za-z])(?=[0-9])", " ", text)
    return re.sub(r"[\W_]+", " ", apart.casefold()).strip()


def read_start(path: Path, count: int) -> bytes:
    """The first bytes of a table, unpacked if its name ends in .gz."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return file.read(count)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{path} is damaged: {error}.") from None


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    limit = limit or MAX_TABLE_BYTES
    if len(data := read_start(path, limit + 1)) > limit:
        raise UserError(f"{path} is larger than {limit >> 20} MB, the limit for a table.")
    return data


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes  # Slow to import, and arrays do not need it.

    data = read_bytes(path)
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise UserError(f"{path} is a workbook or an archive, not text. Save the table in it as CSV.")
    # A table is no prose: judged as such, valid UTF-8 loses to Windows-1252, and accented names are refused as noise.
    text = from_bytes(data, cp_isolation=ENCODINGS, steps=1, chunk_size=8, threshold=np.inf).best()
    if text is None:
        raise UserError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as 'CSV UTF-8'.")
    return str(text)


@dataclass(frozen=True)
class Sheet:
    path: Path
    separator: str
    lines: list[int]
    columns: dict[str, list[str]]  # By the words of their headings.
    titles: dict[str, str] = field(default_factory=dict)  # The heading under which each needed column was found.
    _decimal_marks: dict[str, str] = field(default_factory=dict, init=False)  # Finding one reads its whole column.

    def where(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def others(self, heading: str = ".*") -> list[str]:
        """The columns with such a heading, besides the needed ones."""
        return [name for name in self.columns if name not in self.titles.values() and re.fullmatch(heading, name)]

    def name(self, column: str, row: int) -> str:
        if not self.columns[column][row]:
            raise UserError(f"{self.where(row)}: the {column} is empty. Name it on every row.")
        return from_text_cell(self.columns[column][row])

    def frame_numbers(self, column: str) -> np.ndarray:
        known: dict[str, int] = {}
        for row, cell in enumerate(self.columns[column]):
            if cell not in known:
                known[cell] = self.frame_number(column, row)
        return np.array([known[cell] for cell in self.columns[column]], np.int64)

    def frame_number(self, column: str, row: int, hint: str = "") -> int:
        cell = self.columns[column][row]
        digits = _GROUP_SPACE.sub("", cell)
        if _GROUPED.fullmatch(digits):
            # 1.000 is one or a thousand. Only where commas separate the cells is the point surely a decimal point.
            if self.separator != ",":
                raise self.refusal(column, row, "is ambiguous. Write frame numbers as plain digits")
            digits = digits.replace(",", "")
        number = _number(digits.replace(",", "."))
        if number is None or not 0 <= number <= MAX_FRAME_NUMBER or number % 1:
            cause = f"is not a frame number: a whole number from 0 to {MAX_FRAME_NUMBER:,}{hint}"
            raise self.refusal(column, row, cause)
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
        return np.array([self.number(column, row) for row in range(len(cells))])

    def number(self, column: str, row: int) -> float:
        if column not in self._decimal_marks:
            self._decimal_marks[column] = self._decimal_mark(column)
        decimal = self._decimal_marks[column]
        group = "," if decimal == "." else "."
        cell = _GROUP_SPACE.sub("", self.columns[column][row]).replace("\u2212", "-")
        whole, mark, fraction = cell.partition(decimal)
        if _GROUPED.fullmatch(whole):
            whole = whole.replace(group, "")
        number = None if group in whole else _number(whole + mark.replace(",", ".") + fraction or "nan")
        if number is None:
            raise self.refusal(column, row, f"is not a number with '{decimal}' as its decimal mark")
        return number

    def _decimal_mark(self, column: str) -> str:
        """The mark of the first cell in which it cannot be a thousands separator."""
        cells = self.columns[column]
        if "," not in "".join(cells):
            return "."
        for cell in cells:
            last = max(cell.rfind("."), cell.rfind(","))
            if last >= 0 and not _GROUPED.fullmatch(cell):
                return cell[last]
        if self.separator == ";" and not any("." in cell for cell in cells):
            return ","
        row = next(row for row, cell in enumerate(cells) if "," in cell)
        raise self.refusal(column, row, "is ambiguous. Write it with a decimal point and no thousands separator")

    def refusal(self, column: str, row: int, cause: str) -> UserError:
        return UserError(f"{self.where(row)}: the {column} '{self.columns[column][row]:.40}' {cause}.")


def read_table(
    path: Path, headings: Mapping[str, Sequence[str]], others: str = ".*", *, headless: bool = False
) -> Sheet:
    """The needed columns, each under the first of its headings that the file has, and `others`. All are patterns.

    A `headless` table may lack the header: its rows are then numbers, and the needed columns come first.
    """
    text = read_text(path)
    try:
        for separator in SEPARATORS:
            for line, header in islice(_rows(text[: 1 << 16], separator), MAX_ROWS_ABOVE_HEADER + 1):
                titles = list(map(words_of, header))
                if needed := _needed(path, titles, headings):
                    positions: dict[str, int] = {}
                    for position, title in enumerate(titles):
                        if title in needed.values() or re.fullmatch(others, title):
                            positions[f"{title} {position + 1}".strip() if title in positions else title] = position
                    table = Sheet(path, separator, [], {column: [] for column in positions}, needed)
                    return _filled(table, text, line, header, positions)
        if headless:
            return _without_header(path, text, list(headings))
    except csv.Error as error:
        raise UserError(f"{path} is not a CSV table: {error}.") from None
    start = f"It starts with '{text.strip().splitlines()[0]:.60}'" if text.strip() else "It is empty"
    raise UserError(f"{path} needs a header row with the columns {','.join(headings)}. {start}.")


def _without_header(path: Path, text: str, needed: list[str]) -> Sheet:
    lines = enumerate(text[: 1 << 16].splitlines(), 1)
    line, first = next(((number, each) for number, each in lines if not _is_title(each)), (1, text.strip()))
    separator = next((each for each in ";\t|," if each in first), " ")
    width = len(first.rstrip(SEPARATORS).split(separator.strip() or None))
    if width < len(needed) or not re.search(r"\b[0-9]", first):
        raise UserError(f"{path}, line {line}: '{first:.60}' is no row of {','.join(needed)}.")
    header = [*needed, *(f"column {number + 1}" for number in range(len(needed), width))]
    table = Sheet(path, separator, [], {column: [] for column in header}, {column: column for column in needed})
    _filled(table, text, line - 1, header, {column: position for position, column in enumerate(header)})
    if "" in (last := table.columns[header[-1]]):
        raise UserError(f"{table.where(last.index(''))} ends early: line {line} has {width} cells.")
    return table


def _is_title(line: str) -> bool:
    """Empty, or a few words. A row with a slip in it is none, nor is a header whose columns may be other ones."""
    cells = [cell for cell in re.split(r"[,;\t|]", line) if cell.strip()]
    numbers = sum(_number(word) is not None for word in re.split(r"[,;|\s]", line))
    return not cells or (len(cells) < 4 and numbers < 4 and any(map(str.isalpha, line)))


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = list(map(str.strip, row))
        if any(cells):
            yield reader.line_num, cells


def _needed(path: Path, titles: list[str], headings: Mapping[str, Sequence[str]]) -> dict[str, str] | None:
    chosen = {
        column: next((title for name in names for title in titles if re.fullmatch(name, title)), "")
        for column, names in headings.items()
    }
    if not all(chosen.values()) or len(set(chosen.values())) < len(chosen):
        return None
    for title in chosen.values():
        if titles.count(title) > 1:
            raise UserError(f"{path} has {titles.count(title)} columns named '{title}'. Give each its own name.")
    return chosen


def _filled(table: Sheet, text: str, first: int, header: list[str], positions: dict[str, int]) -> Sheet:
    path, separator = table.path, table.separator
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
                    f"{path}, line {line} has {len(cells)} cells, and the table has {width} columns. "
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
