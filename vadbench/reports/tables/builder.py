"""Lays entries and quotations out as rows and columns. The rules of a fair table live here."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, stdev

from vadbench.registry.schema import Protocol
from vadbench.reports.entries import BenchmarkEntry, Condition, Controls, condition_names, dataset_name, grouped
from vadbench.reports.published import Quote
from vadbench.reports.sources import EXTERNAL
from vadbench.reports.tables.table import BELOW_CONTROLS, Cell, Column, ResultTable, Row, ranked


@dataclass(eq=False)
class MethodRow:
    """A method's quotations and entries, before a table turns them into cells."""

    method: str
    label: str
    family: str
    variant_of: str
    settings: str = ""
    shots: int = 0
    external: bool = False
    quotes: list[Quote] = field(default_factory=list)
    entries: dict[Condition, BenchmarkEntry] = field(default_factory=dict)
    group: str = ""
    base: "MethodRow | None" = None  # Cells show their change from this row.


Cells = dict[MethodRow, Cell]  # The filled cells of one column.


def _natural(text: str) -> list[str | float]:
    """A sort key that puts items=50 before items=100."""
    return [float(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+(?:\.[0-9]+)?)", text))]


def make_rows(entries: Iterable[BenchmarkEntry], quotes: Iterable[Quote] = ()) -> list[MethodRow]:
    """Quoted rows in their printed order, then the others by name. Each entry gets a cell of its own."""
    rows: dict[tuple[str, str, int, bool, str], MethodRow] = {}
    for quote in quotes:
        shots = int(quote.shots or 0)
        label = f"{quote.label}, {shots}-shot" if shots else quote.label
        quoted = MethodRow(quote.method, label, quote.family, quote.variant_of, shots=shots)
        rows.setdefault((quote.method, "", shots, False, ""), quoted).quotes.append(quote)

    def order(entry: BenchmarkEntry) -> tuple[object, ...]:
        return _natural(entry.record.method), _natural(entry.settings), entry.record.shots, entry.shipped

    # Of experiments with one name, the newest keeps it.
    newest_first = sorted(entries, key=lambda entry: (entry.record.created, entry.variant), reverse=True)
    for entry in sorted(newest_first, key=order):
        record, about, condition = entry.record, entry.record.about, entry.condition
        key = record.method, entry.settings, record.shots, record.profile == EXTERNAL
        fresh = MethodRow(record.method, entry.label, about.family, about.variant_of, *key[1:])
        row = rows.setdefault((*key, ""), fresh)
        if condition in row.entries:
            tag = "shipped" if entry.shipped else "variant"
            code = "" if entry.shipped or entry.code == row.entries[condition].code else f", {entry.code}"
            fresh.label += f" ({tag} {entry.variant[:6]}{code})"
            row = rows.setdefault((*key, entry.variant), fresh)
        row.entries[condition] = entry

    # Two recipes may have one label.
    uses = Counter(row.label for row in rows.values())
    for row in rows.values():
        if uses[row.label] > 1 and not row.quotes and not row.label.startswith(row.method):
            row.label += f" ({row.method})"
    return list(rows.values())


def seed_cell(values: Sequence[float]) -> Cell:
    return Cell(fmean(values), spread=stdev(values) if len(values) > 1 else None, seeds=len(values))


def auc_cell(entry: BenchmarkEntry, protocol: Protocol, best_control: float | None) -> Cell | None:
    if not (metrics := entry.metrics(protocol)):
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
    """Rows, from which tables with different columns are made."""

    name: str
    rows: list[MethodRow]
    controls: Controls
    protocols: Sequence[Protocol]
    remarks: Sequence[str] = ()
    rank_within_groups: bool = False

    @property
    def conditions(self) -> dict[Condition, str]:
        return condition_names(condition for row in self.rows for condition in row.entries)

    def tables(self, title: str) -> list[ResultTable]:
        """Only `native` stands beside published figures; the other protocols get a table of their own."""
        if "native" not in self.protocols or not any(row.quotes for row in self.rows):
            return self._by_protocol(title, self.protocols)
        others: list[Protocol] = [protocol for protocol in self.protocols if protocol != "native"]
        return [*self._beside_published(title), *self._by_protocol(f"{title}, other protocols", others)]

    def _by_protocol(self, title: str, protocols: Sequence[Protocol]) -> list[ResultTable]:
        columns = {
            measured_column(condition, name, protocol, protocol): self._measured(condition, protocol)
            for condition, name in self.conditions.items()
            # On a user's own footage, what works on a live camera comes first.
            for protocol in (protocols[::-1] if condition.own_dataset else protocols)
        }
        return self.assemble(f"{title}: measured frame-level AUC (%)", columns, self._control_remarks())

    def _beside_published(self, title: str) -> list[ResultTable]:
        columns: dict[Column, Cells] = {}
        for train, test in dict.fromkeys((quote.train, quote.test) for row in self.rows for quote in row.quotes):
            column = Column("Published", dataset_name(train, test), "published", train, test, protocol="native")
            columns[column] = {row: _quoted_cell(each) for row in self.rows for each in row.quotes if each.test == test}
        for condition, name in self.conditions.items():
            column = measured_column(condition, "Measured, native", name, "native")
            columns[column] = self._measured(condition, "native")
        missing = [] if self.conditions else ["None of these rows has been measured."]
        return self.assemble(f"{title}: frame-level AUC (%)", columns, [*missing, *self._control_remarks()])

    def _measured(self, condition: Condition, protocol: Protocol) -> Cells:
        best_control = self.controls.best(condition, protocol)
        cells = {}
        for row in self.rows:
            if (entry := row.entries.get(condition)) and (cell := auc_cell(entry, protocol, best_control)):
                # Adaptation frames are not scored, so few-shot rows count other frames than the rest.
                group = row.group if self.rank_within_groups else ""
                cells[row] = replace(cell, pool=f"{group} {row.shots} {entry.record.adaptation_frames}")
        return cells

    def _control_remarks(self) -> list[str]:
        lacking = dict.fromkeys(each.test for each in self.conditions if not self.controls.on(each))
        advice = "Run mid_clip and random, which need only the labels, and copy_last."
        return [f"No control to compare with on {', '.join(lacking)}. {advice}"] if lacking else []

    def assemble(self, title: str, columns: dict[Column, Cells], remarks: Sequence[str] = ()) -> list[ResultTable]:
        """The table of these columns, or none if they are empty."""
        filled = {column: _compared(cells) for column, cells in columns.items() if cells}
        rows = [
            Row(row.group, row.label, cells, row.method if row.entries else "")
            for group in grouped(self.rows, lambda row: row.group).values()
            for row in group
            if any(cells := [each.get(row) for each in filled.values()])
        ]
        return [ResultTable(self.name, title, list(filled), rows, [*self.remarks, *remarks])] if filled else []


def _compared(cells: Cells) -> Cells:
    """With each cell's rank, and its change from its base."""
    for row, cell in cells.items():
        if row.base and (base := cells.get(row.base)):
            cells[row] = cell.changed_from(base)
    return dict(zip(cells, ranked(list(cells.values())), strict=True))


def _quoted_cell(quote: Quote) -> Cell:
    # Each source's table is ranked apart, and in the cross-dataset table few-shot apart from zero-shot.
    pool = quote.family if quote.table == "3" else quote.table.replace("4", "2")
    digits = len(quote.auc.partition(".")[2])
    return Cell(round(float(quote.auc) / 100, 6), digits, remark=quote.note, source=quote.source, pool=pool)
