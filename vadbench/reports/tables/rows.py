"""Decides which entries and quotations share a row, and what the row is called."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from vadbench.reports.citations import KEYS
from vadbench.reports.entries import (
    BenchmarkEntry,
    Condition,
)
from vadbench.reports.published import Quote
from vadbench.reports.sources import EXTERNAL
from vadbench.reports.tables.table import Cell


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

    @property
    def citation(self) -> str:
        return "" if self.external or self.settings else KEYS.get(self.method, "")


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
