"""Columns of parameters, FLOPs and frames a second. They are never ranked."""

import math
from collections.abc import Iterable, Sequence
from statistics import median

from vadbench.reports.choice import COSTS
from vadbench.reports.entries import BenchmarkEntry, Condition, grouped
from vadbench.reports.tables.rows import Cells, MethodRow
from vadbench.reports.tables.table import Cell, Column

COST_SCALES = {"parameters": 1e-6, "flops": 1e-9, "fps": 1.0}
COST_REMARKS = {
    "parameters": "Params: trained weights, without frozen parts.",
    "flops": "GFLOPs: convolutions and matrix products for each frame, a multiply-add being two; none where they are "
    "not the whole work.",
    "fps": "Frames/s: a short timing without decoding, comparable on one device only",
}


def cost_columns(
    rows: Sequence[MethodRow], conditions: Iterable[Condition], metrics: Sequence[str]
) -> tuple[dict[Column, Cells], list[str]]:
    """With their remarks. A row's costs are those on its first dataset that has any. Each device gets a column."""
    standing = [(row, row.entries[condition]) for condition in conditions for row in rows if condition in row.entries]
    columns: dict[Column, Cells] = {}
    remarks = []
    for cost in (each for each in metrics if each in COSTS):
        known: dict[tuple[MethodRow, str], dict[str, Cell]] = {}
        for row, entry in standing:
            if cells := _cells(entry, cost):
                known.setdefault((row, entry.condition.profile), cells)
        devices = list(dict.fromkeys(device for cells in known.values() for device in cells))
        numbers = {each: f" ({index})" * (len(devices) > 1) for index, each in enumerate(devices, start=1)}
        for (row, profile), cells in known.items():
            for device, cell in cells.items():
                column = Column(f"Cost, {profile}", COSTS[cost] + numbers[device], profile=profile, metric=cost)
                columns.setdefault(column, {})[row] = cell
        if known:
            named = "; ".join(f"{numbers[device]} {device}".strip() for device in devices)
            remarks.append(COST_REMARKS[cost] + f": {named}." * bool(named))
    return columns, remarks


def _cells(entry: BenchmarkEntry, cost: str) -> dict[str, Cell]:
    """The median over seeds, by the device that it depends on, if any."""
    records = [result.record for result in entry.results]
    if cost == "fps":
        known = [(each.speed.device, each.speed.frames_per_second) for each in records if each.speed]
    else:
        known = [("", float(value)) for each in records if (value := getattr(each, cost))]
    cells = {}
    for device, alike in grouped(known, lambda pair: pair[0]).items():
        value, scale = median(value for _, value in alike), COST_SCALES[cost]
        figures = 2 if cost == "fps" else 3
        cells[device] = Cell(value, max(0, figures - 1 - math.floor(math.log10(value * scale))), scale=scale)
    return cells
