"""An experiment's metrics as cells."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, stdev

from vadbench.registry.schema import Protocol
from vadbench.reports.choice import REGION_METRICS
from vadbench.reports.entries import BenchmarkEntry, Condition, grouped
from vadbench.reports.tables.table import DERIVED_REGIONS, Cell, Column


def measured_column(condition: Condition, group: str, name: str, protocol: str, metric: str = "auc") -> Column:
    return Column(
        group, name, "measured", condition.train, condition.test, condition.profile, condition.partial, protocol, metric
    )


def seed_cell(values: Sequence[float]) -> Cell:
    return Cell(fmean(values), spread=stdev(values) if len(values) > 1 else None, seeds=len(values))


def auc_cell(entry: BenchmarkEntry, protocol: Protocol) -> Cell | None:
    if not (metrics := entry.metrics(protocol)):
        return None
    intervals = [each.ci95 for each in metrics if each.ci95]
    interval = (fmean(low for low, _ in intervals), fmean(high for _, high in intervals)) if intervals else None
    return replace(seed_cell([each.auc for each in metrics]), interval=interval, caveats=tuple(entry.caveats))


def metric_cell(entry: BenchmarkEntry, protocol: Protocol, metric: str) -> Cell | None:
    """Its pool is that of the cells which were measured on the same truth."""
    if metric == "auc":
        return auc_cell(entry, protocol)
    if metric not in REGION_METRICS:
        values = [value for each in entry.metrics(protocol) if (value := getattr(each, metric)) is not None]
        return replace(seed_cell(values), lowest_is_best=metric == "eer") if values else None
    measured = (result.record.regions for result in entry.results if result.record.regions)
    if not (alike := max(grouped(measured, lambda each: each.truth_hash).values(), key=len, default=[])):
        return None
    cell = seed_cell([getattr(each, metric) for each in alike])
    return replace(cell, caveats=(DERIVED_REGIONS,) * alike[0].derived, pool=alike[0].truth_hash)
