"""CSV with a line for each cell, in percent at the precision that the tables print."""

import csv
import io
from collections.abc import Sequence

from vadbench.data.spreadsheet import as_text_cell
from vadbench.reports.formats.style import printable
from vadbench.reports.tables.table import Cell, ResultTable


def render(tables: Sequence[ResultTable]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for table in tables:
        for fact, (_, _, cell) in zip(table.facts(), table.cells(), strict=True):
            if not text.tell():
                writer.writerow(fact)
            writer.writerow(_field(value, cell) for value in fact.values())
    return text.getvalue()


def _field(value: object, cell: Cell) -> object:
    if isinstance(value, float):
        return cell.percent(value)
    return as_text_cell(printable(value)) if isinstance(value, str) else value
