"""The layout of a paper's table: measured rows below the published ones, in the same dataset columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from vadbench.reports.sources import EXTERNAL
from vadbench.reports.tables.table import Cell, Column, ResultTable, Row


def stacked(table: ResultTable, shared: Mapping[Column, Column], order: Sequence[int], families: bool) -> ResultTable:
    """Fold each column into the one that `shared` gives it. A row falls into a part for each profile and the quoted.

    Cells keep their ranks, so each part is ranked apart. Measured rows are sorted by `order`, which has a number for
    each row. Without `families`, measured methods share one heading.
    """
    columns = list(dict.fromkeys(shared[column] for column in shared if column in table.columns))
    parts: dict[tuple[str, str], dict[int, dict[Column, Cell]]] = {}
    for place, column in enumerate(table.columns):
        for index, row in enumerate(table.rows):
            if cell := row.cells[place]:
                cells = parts.setdefault((column.kind, column.profile), {}).setdefault(index, {})
                cells[shared[column]] = replace(cell, origin=column)
    rows: list[Row] = []
    for (kind, profile), members in parts.items():
        part = "Published" if kind == "published" else "Measured" + f", {profile} profile" * (profile != EXTERNAL)
        for index, cells in sorted(members.items(), key=lambda each: (order[each[0]] * (kind == "measured"), each[0])):
            row = table.rows[index]
            named = row.group and (families or kind == "published" or row.group in ("Controls", "Other tools"))
            heading, recipe = f"{part}: {row.group}" if named else part, row.recipe * (kind == "measured")
            rows.append(replace(row, cells=[cells.get(each) for each in columns], heading=heading, recipe=recipe))
    return replace(table, columns=columns, rows=rows, whole=True)
