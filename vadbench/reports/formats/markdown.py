"""Tables in GitHub's Markdown."""

import re
from collections.abc import Sequence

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
        blocks += [_grid(part) for part in table.split(MAX_COLUMNS, lambda _table, _index: 1)]
        blocks.append("\n".join(f"- {escape(note)}" for note in table.notes))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _grid(table: ResultTable) -> str:
    recipes = any(row.recipe for row in table.rows)
    names = ["<br>".join(map(escape, filter(None, [column.group, column.name]))) for column in table.columns]
    headers = [table.corner, *["Recipe"] * recipes, *names]
    body = []
    for group, rows in table.row_groups():
        if group:
            body.append([f"*{escape(group)}*", *[""] * (len(headers) - 1)])
        body += [[escape(row.label), *[escape(row.recipe)] * recipes, *map(STYLE.cell, row.cells)] for row in rows]
    return tabulate(body, headers, tablefmt="github", disable_numparse=True)
