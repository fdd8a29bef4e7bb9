"""Figures quoted from papers. None of them was measured here."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# Recipes whose published row has another name.
QUOTED_AS = {"zxvad": "zxvad_sht"}


@dataclass(frozen=True)
class Quote:
    method: str
    label: str
    family: str
    train: str
    test: str
    shots: str
    auc: str  # In percent, as printed: the digits are part of the quotation.
    source: str
    table: str
    note: str


@cache
def _all_quotes() -> list[Quote]:
    with Path(__file__).with_name("published.csv").open(encoding="utf-8", newline="") as file:
        return [Quote(**row) for row in csv.DictReader(file)]


def quotes(*tables: str) -> list[Quote]:
    return [quote for quote in _all_quotes() if quote.table in tables]
