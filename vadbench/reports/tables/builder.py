"""Lays entries and quotations out as rows and columns. The rules of a fair table live here."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import fmean, stdev

from vadbench.registry.schema import Protocol
from vadbench.reports.entries import (
    BenchmarkEntry,
    Condition,
    Controls,
    condition_names,
    dataset_name,
    grouped,
    natural,
    with_details,
)
from vadbench.reports.published import QUOTED_AS, Quote
from vadbench.reports.sources import EXTERNAL
from vadbench.reports.tables.table import BELOW_CONTROLS, Cell, Column, ResultTable, Row, ranked

CONTROLS_GROUP = "Controls"

Cells = list[Cell | None]


@dataclass(eq=False)
class MethodRow:
    """What one row shows."""

    method: str
    label: str
    family: str
    settings: str = ""
    shots: int = 0
    external: bool = False
    quotes: list[Quote] = field(default_factory=list)
    entries: dict[Condition, BenchmarkEntry] = field(default_factory=dict)
    group: str = ""
    base: "MethodRow | None" = None  # Cells show their change from this line.


def _line_of(entry: BenchmarkEntry) -> MethodRow:
    record = entry.record
    return MethodRow(
        record.method, entry.label, record.about.family, entry.settings, record.shots, record.profile == EXTERNAL
    )


def make_lines(placed: Iterable[tuple[Condition, BenchmarkEntry]], quotes: Iterable[Quote] = ()) -> list[MethodRow]:
    """Quoted lines in their printed order, then the others by name. Each entry gets a cell of its own."""
    lines: dict[tuple[str, str, int, bool, str], MethodRow] = {}
    for quote in quotes:
        shots = int(quote.shots or 0)
        quoted = MethodRow(quote.method, with_details(quote.label, "", shots), quote.family, shots=shots)
        lines.setdefault((quote.method, "", shots, False, ""), quoted).quotes.append(quote)

    def order(pair: tuple[Condition, BenchmarkEntry]) -> tuple[object, ...]:
        entry = pair[1]
        return natural(entry.record.method), natural(entry.settings), entry.record.shots, entry.shipped

    # Of experiments with one name, the newest keeps it.
    newest_first = sorted(placed, key=lambda pair: (pair[1].record.created, pair[1].variant), reverse=True)
    for condition, entry in sorted(newest_first, key=order):
        fresh = _line_of(entry)
        key = QUOTED_AS.get(fresh.method, fresh.method), fresh.settings, fresh.shots, fresh.external
        line = lines.setdefault((*key, ""), fresh)
        if condition in line.entries:
            tag = "shipped" if entry.shipped else "variant"
            code = "" if entry.shipped or entry.code == line.entries[condition].code else f", {entry.code}"
            fresh.label += f" ({tag} {entry.variant[:6]}{code})"
            line = lines.setdefault((*key, entry.variant), fresh)
        line.entries[condition] = entry

    # A recipe inherits its parent's label unless it sets one.
    uses = Counter(line.label for line in lines.values())
    for line in lines.values():
        if uses[line.label] > 1 and not line.quotes and not line.label.startswith(line.method):
            line.label += f" ({line.method})"
    return list(lines.values())


def in_place(entries: Iterable[BenchmarkEntry]) -> list[tuple[Condition, BenchmarkEntry]]:
    return [(entry.condition, entry) for entry in entries]


def control_lines(conditions: Iterable[Condition], controls: Controls) -> list[MethodRow]:
    lines = make_lines((condition, entry) for condition in set(conditions) for entry in controls.on(condition))
    return [replace(line, group=CONTROLS_GROUP) for line in lines]


def seed_cell(values: Sequence[float]) -> Cell:
    return Cell(fmean(values), spread=stdev(values) if len(values) > 1 else None, seeds=len(values))


def auc_cell(entry: BenchmarkEntry, protocol: Protocol, best_control: float | None) -> Cell | None:
    metrics = [result.record.metrics[protocol] for result in entry.results if protocol in result.record.metrics]
    if not metrics:
        return None
    cell = seed_cell([each.auc for each in metrics])
    intervals = [each.ci95 for each in metrics if each.ci95]
    interval = (fmean(low for low, _ in intervals), fmean(high for _, high in intervals)) if intervals else None
    beaten = best_control is not None and not entry.is_control and cell.value <= best_control
    return replace(cell, interval=interval, caveats=(*entry.caveats, *[BELOW_CONTROLS] * beaten))


def measured_column(condition: Condition, group: str, name: str, protocol: str, metric: str = "auc") -> Column:
    return Column(
        group, name, "measured", condition.train, condition.test, condition.profile, condition.partial, protocol, metric
    )


@dataclass
class TableBuilder:
    """Lines, from which tables with different columns are made."""

    name: str
    lines: list[MethodRow]
    controls: Controls
    remarks: Sequence[str] = ()
    rank_within_groups: bool = False

    @property
    def conditions(self) -> dict[Condition, str]:
        return condition_names(condition for line in self.lines for condition in line.entries)

    def tables(self, title: str, protocols: Sequence[Protocol]) -> list[ResultTable]:
        """Only `native` stands beside published figures; the other protocols get a table of their own."""
        if "native" not in protocols or not any(line.quotes for line in self.lines):
            return self.by_protocol(title, protocols)
        others: list[Protocol] = [protocol for protocol in protocols if protocol != "native"]
        return [*self._beside_published(title), *self.by_protocol(f"{title}, other protocols", others)]

    def by_protocol(self, title: str, protocols: Sequence[Protocol]) -> list[ResultTable]:
        columns = {
            measured_column(condition, name, protocol, protocol): self._measured(condition, protocol)
            for condition, name in self.conditions.items()
            # On a user's own footage, what works on a live camera comes first.
            for protocol in (protocols[::-1] if condition.own_dataset else protocols)
        }
        return self.assemble(f"{title}: measured frame-level AUC (%)", columns, self._control_remarks())

    def _beside_published(self, title: str) -> list[ResultTable]:
        columns: dict[Column, Cells] = {}
        for train, test in dict.fromkeys((quote.train, quote.test) for line in self.lines for quote in line.quotes):
            column = Column("Published", dataset_name(train, test), "published", train, test, protocol="native")
            columns[column] = self._cells(partial(_quoted_cell, test=test))
        for condition, name in self.conditions.items():
            column = measured_column(condition, "Measured, native", name, "native")
            columns[column] = self._measured(condition, "native")
        missing = [] if self.conditions else ["None of these rows has been measured."]
        return self.assemble(f"{title}: frame-level AUC (%)", columns, [*missing, *self._control_remarks()])

    def _measured(self, condition: Condition, protocol: Protocol) -> Cells:
        best_control = self.controls.best(condition, protocol)

        def cell_of(line: MethodRow) -> Cell | None:
            entry = line.entries.get(condition)
            cell = entry and auc_cell(entry, protocol, best_control)
            if not entry or not cell:
                return None
            # Adaptation frames are not scored, so few-shot rows count other frames than the rest.
            group = line.group if self.rank_within_groups else ""
            return replace(cell, pool=f"{group} {line.shots} {entry.record.adaptation_frames}")

        return self._cells(cell_of)

    def _cells(self, cell_of: Callable[[MethodRow], Cell | None]) -> Cells:
        cells = {line: cell_of(line) for line in self.lines}
        for line, cell in cells.items():
            if cell and line.base and (base := cells[line.base]):
                # From the printed numbers, so that a reader's subtraction agrees.
                cells[line] = replace(cell, change=round((float(cell.number) - float(base.number)) / 100, 6))
        return ranked(list(cells.values()))

    def _control_remarks(self) -> list[str]:
        lacking = dict.fromkeys(each.test for each in self.conditions if not self.controls.on(each))
        advice = "Run mid_clip and random, which need only the labels, and copy_last."
        return [f"No control to compare with on {', '.join(lacking)}. {advice}"] if lacking else []

    def assemble(self, title: str, columns: dict[Column, Cells], remarks: Sequence[str] = ()) -> list[ResultTable]:
        """The table of these columns, or none if they are empty."""
        rows = [
            Row(line.group, line.label, cells, next((each.record.method for each in line.entries.values()), ""))
            for line, *cells in zip(self.lines, *columns.values(), strict=True)
        ]
        rows = [row for group in grouped(rows, lambda row: row.group).values() for row in group]
        table = ResultTable(self.name, title, list(columns), rows, [*self.remarks, *remarks])
        filled = [index for index, cells in enumerate(columns.values()) if any(cells)]
        return [table.with_columns(filled)] if filled else []


def _quoted_cell(line: MethodRow, test: str) -> Cell | None:
    quote = next((quote for quote in line.quotes if quote.test == test), None)
    if quote is None:
        return None
    # Each source's table is ranked apart, and in the cross-dataset table few-shot apart from zero-shot.
    pool = quote.family if quote.table == "3" else quote.table.replace("4", "2")
    digits = len(quote.auc.partition(".")[2])
    return Cell(round(float(quote.auc) / 100, 6), digits, remark=quote.note, source=quote.source, pool=pool)
