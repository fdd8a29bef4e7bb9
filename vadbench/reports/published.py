"""Figures quoted from papers. None of them was measured here."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Quote:
    method: str  # The name of the recipe whose results share its row.
    label: str
    family: str
    train: str
    test: str
    shots: str
    auc: str  # In percent, as printed: the digits are part of the quotation.
    source: str
    table: str
    note: str
    variant_of: str


@cache
def quotes(*tables: str) -> list[Quote]:
    """Those of the named tables, or all, in printed order."""
    with Path(__file__).with_name("published.csv").open(encoding="utf-8", newline="") as file:
        return [Quote(**row) for row in csv.DictReader(file) if not tables or row["table"] in tables]
