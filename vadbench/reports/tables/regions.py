"""The table of RBDC and TBDC."""

from dataclasses import replace

from vadbench.benchmarks.records import RegionMetrics
from vadbench.reports.entries import BenchmarkEntry, grouped
from vadbench.reports.tables.builder import TableBuilder
from vadbench.reports.tables.cells import measured_column, seed_cell
from vadbench.reports.tables.rows import Cells
from vadbench.reports.tables.table import DERIVED_REGIONS, Column, ResultTable


def region_metrics(entry: BenchmarkEntry) -> list[RegionMetrics]:
    return [result.record.regions for result in entry.results if result.record.regions]


def region_tables(builder: TableBuilder) -> list[ResultTable]:
    """Figures on other true regions get other columns."""
    columns: dict[Column, Cells] = {}
    counts = []
    for condition, name in builder.conditions.items():
        entries = {row: row.entries[condition] for row in builder.rows if condition in row.entries}
        measured = [(row, each) for row, entry in entries.items() for each in region_metrics(entry)]
        truths = grouped(measured, lambda pair: pair[1].truth_hash)
        for truth_hash, alike in sorted(truths.items()):
            row, truth = alike[0]
            group = f"{name}, regions {truth_hash[:6]}" if len(truths) > 1 else name
            clips = len(entries[row].record.clips)
            counts.append(f"{group}: {truth.regions:,} in {truth.tracks} tracks, on {truth.clips} of {clips} clips")
            for metric in ("rbdc", "tbdc"):
                column = measured_column(condition, group, metric.upper(), "", metric)
                columns[replace(column, partial=condition.partial or truth.clips < clips)] = {
                    row: replace(
                        seed_cell([getattr(each, metric) for _, each in seeds]),
                        caveats=(*entries[row].caveats, *[DERIVED_REGIONS] * truth.derived),
                        pool="",
                    )
                    for row, seeds in grouped(alike, lambda pair: pair[0]).items()
                }
    return builder.assemble("Regions and tracks, measured (%)", columns, [f"True regions. {'; '.join(counts)}."])
