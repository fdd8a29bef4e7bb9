"""Tables in GitHub's Markdown."""

import re
from collections.abc import Iterator, Sequence

from tabulate import tabulate

from vadbench.reports.formats.style import CellStyle, printable
from vadbench.reports.tables.table import ResultTable

# Wider tables scroll sideways in a README.
MAX_COLUMNS = 6


def escape(text: str) -> str:
    # An underscore inside a word starts no emphasis, so recipe names stay readable in the source.
    escaped = re.sub(r"[\\`*\[\]|~$&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text).strip())
    return escaped.replace("<", "&lt;").replace(">", "&gt;")


STYLE = CellStyle(escape, best="**%s**", second="<ins>%s</ins>", marks=" <sup>%s</sup>")


def render(tables: Sequence[ResultTable]) -> str:
    blocks = []
    for table in tables:
        blocks.append(f"**{escape(table.title)}**")
        blocks += [tabulate(grid, "firstrow", "github", disable_numparse=True) for grid in grids(table)]
        blocks.append("\n".join(f"- {escape(note)}" for note in table.notes))
    return "\n\n".join(filter(None, blocks)) + "\n"


def grids(table: ResultTable) -> Iterator[list[list[str]]]:
    """The texts of each part that fits a page, row by row from the header."""
    for part in table.split(MAX_COLUMNS, lambda _table, _index: 1):
        recipes = any(row.recipe for row in part.rows)
        names = ["<br>".join(map(escape, filter(None, [column.group, column.name]))) for column in part.columns]
        grid = [[part.corner, *["Recipe"] * recipes, *names]]
        for group, rows in part.row_groups():
            if group:
                grid.append([f"*{escape(group)}*", *[""] * (len(grid[0]) - 1)])
            grid += [[escape(row.label), *[escape(row.recipe)] * recipes, *map(STYLE.cell, row.cells)] for row in rows]
        yield grid
