"""Aligned text for a terminal of a given width."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from rich.box import Box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from vadbench.reports.formats.style import PLAIN, CellStyle, printable
from vadbench.reports.tables.table import ResultTable

GAP = 2  # One blank of padding, and one of the box.
LABEL_WIDTH = 36
LEAST_LABEL_WIDTH = 28
RULE_BELOW_HEADER = Box("    \n" * 2 + "----\n" + "    \n" * 5, ascii=True)
# Rich reads a string as markup, so users' text goes in as `Text`.
MARKUP = CellStyle(best="[bold]%s[/]", second="[underline]%s[/]", aside="[dim]%s[/]", marks=" [yellow]%s[/]")


def render(tables: Sequence[ResultTable], width: int = 120, colour: bool = False) -> str:
    console = Console(width=width, height=1, color_system="standard" if colour else None, legacy_windows=False)
    explained: set[str] = set()
    with console.capture() as captured:
        for table in tables:
            console.print(Text(printable(table.title)), style="bold", end="\n\n")
            room = width - min(_label_width(table), LEAST_LABEL_WIDTH)
            # A table stays whole if it can, with each interval below its number.
            gap = "\n" if table.whole and len(table.split(room, _column_width)) > 1 else " "
            for part in table.split(room, partial(_column_width, gap=gap)):
                console.print(_lay_out(part, width, gap), "", emoji=False, highlight=False)
            notes = [note for note in table.notes if note not in explained and (colour or not note.startswith("Bold"))]
            explained.update(notes)
            if notes:
                console.print(*(_wrapped(note, width) for note in notes), sep="\n", end="\n\n")
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def _wrapped(text: str, width: int, indent: str = "") -> Text:
    return Text(textwrap.fill(printable(text), width, initial_indent=indent, subsequent_indent=f"{indent}  "))


def _label_width(table: ResultTable) -> int:
    texts = [table.corner, *(text for row in table.rows for text in (row.heading or row.group, f"  {row.label}"))]
    return min(LABEL_WIDTH, max(map(cell_len, texts)))


def _column_width(table: ResultTable, index: int, gap: str = " ") -> int:
    style = replace(PLAIN, before_aside=gap)
    lines = [line for row in table.rows for line in style.cell(row.cells[index]).splitlines()]
    return GAP + max(map(cell_len, [*_header(table, index), *lines]))


def _header(table: ResultTable, index: int) -> list[str]:
    """No cell of rich's spans columns, so a shared heading stands above the first of them."""
    column = table.columns[index]
    shared = index > 0 and column.group == table.columns[index - 1].group
    return [printable(text) for text in (None if shared else column.group, column.name) if text]


def _lay_out(table: ResultTable, room: int, gap: str) -> Table:
    style = replace(MARKUP, before_aside=gap)
    widths = [_column_width(table, index, gap) for index in range(len(table.columns))]
    label_width = min(_label_width(table), max(room - sum(widths), room // 3))
    laid_out = Table(box=RULE_BELOW_HEADER, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False, header_style="")
    laid_out.add_column(table.corner, width=label_width, overflow="fold")
    # Recipe names are what users type, so they are shown where there is room.
    recipe_width = max(cell_len(text) for text in ["Recipe", *(row.recipe for row in table.rows)])
    if recipes := any(row.recipe for row in table.rows) and label_width + GAP + recipe_width + sum(widths) <= room:
        laid_out.add_column("Recipe")
    for index, width in enumerate(widths):
        laid_out.add_column(Text("\n".join(_header(table, index))), width=width - GAP, overflow="fold")
    for group, rows in table.row_groups():
        if group:
            laid_out.add_row(_wrapped(group, label_width))
        for row in rows:
            recipe = [Text(printable(row.recipe))] * recipes
            laid_out.add_row(_wrapped(row.label, label_width, "  "), *recipe, *map(style.cell, row.cells))
    return laid_out
