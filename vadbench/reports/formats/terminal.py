"""Aligned text for a terminal of a given width."""

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from vadbench.reports.formats.style import PLAIN, CellStyle, printable
from vadbench.reports.tables.table import ResultTable

GAP = 2
LABEL_WIDTH = 36
BOLD = "\x1b[1m%s\x1b[0m"
COLOURED = CellStyle(best=BOLD, second="\x1b[4m%s\x1b[0m", aside="\x1b[2m%s\x1b[0m", marks=" \x1b[33m%s\x1b[0m")


def render(tables: Sequence[ResultTable], width: int = 120, colour: bool = False) -> str:
    lines = []
    explained = set()
    for table in tables:
        lines += [BOLD % line if colour else line for line in textwrap.wrap(printable(table.title), width)]
        for part in table.split(width - _label_width(table), _column_width):
            lines += ["", *_lay_out(part, width, COLOURED if colour else PLAIN)]
        lines.append("")
        for note in table.notes:
            if note not in explained and (colour or not note.startswith("Bold")):
                lines += textwrap.wrap(printable(note), width, subsequent_indent="  ")
            explained.add(note)
        lines += [""] * bool(lines[-1])
    return "\n".join(lines)


def _label_width(table: ResultTable) -> int:
    return min(LABEL_WIDTH, max(cell_len(text) for text in [table.corner, *(f"  {row.label}" for row in table.rows)]))


def _column_width(table: ResultTable, index: int) -> int:
    column = table.columns[index]
    span = sum(other.group == column.group for other in table.columns)
    texts = [column.name, *(PLAIN.cell(row.cells[index]) for row in table.rows)]
    return GAP + max(-(-cell_len(column.group) // span), *map(cell_len, texts))


def _pad(text: str, width: int, shown: str | None = None) -> str:
    return (shown or text) + " " * (width - cell_len(text))


def _lay_out(table: ResultTable, room: int, style: CellStyle) -> list[str]:
    label_width = _label_width(table)
    widths = [_column_width(table, index) for index in range(len(table.columns))]
    total = label_width + sum(widths)
    # Recipe names are what users type, so they are shown where there is room.
    longest = max(cell_len(row.recipe) for row in table.rows)
    recipe_width = GAP + max(longest, len("Recipe"))
    if not longest or total + recipe_width > room:
        recipe_width = 0

    def start(label: str, recipe: str) -> str:
        return _pad(label, label_width + GAP) + (_pad(printable(recipe), recipe_width) if recipe_width else "")

    spans, first = start("", ""), 0
    for group, count in table.column_groups():
        spans += _pad(printable(group), sum(widths[first : first + count]))
        first += count
    names = (_pad(printable(column.name), width) for column, width in zip(table.columns, widths, strict=True))
    lines = [spans] * bool(spans.strip())
    lines += [start(table.corner, "Recipe") + "".join(names), "-" * (total + recipe_width)]
    for group, rows in table.row_groups():
        lines += textwrap.wrap(printable(group), room)
        for row in rows:
            label, *more = textwrap.wrap(
                printable(row.label), label_width, initial_indent="  ", subsequent_indent="    "
            ) or [""]
            cells = zip(row.cells, widths, strict=True)
            lines.append(
                start(label, row.recipe)
                + "".join(_pad(PLAIN.cell(cell), width, style.cell(cell)) for cell, width in cells)
            )
            lines += more
    return [line.rstrip() for line in lines]
