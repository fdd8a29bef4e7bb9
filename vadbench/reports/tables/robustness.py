"""What corrupted test footage costs each model, against the same weights on the clean footage."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from vadbench.data.corruptions import KINDS, Corruption, parse_corruptions
from vadbench.registry.schema import GIVEN, Protocol
from vadbench.reports.entries import BenchmarkEntry, Condition, condition_names, experiment_of, gather, grouped
from vadbench.reports.sources import StoredResult
from vadbench.reports.tables.cells import measured_column, seed_cell
from vadbench.reports.tables.rows import MethodRow, make_rows
from vadbench.reports.tables.table import Cell, ResultTable, Row, ranked

NAME = "robustness"


def robustness_tables(results: Sequence[StoredResult], protocols: Sequence[Protocol]) -> list[ResultTable]:
    """One for each test set and protocol."""
    by_experiment = grouped((each for each in results if each.record.corruption), experiment_of)
    clean = [entry for entry in gather(results) if experiment_of(entry.results[0]) in by_experiment]
    tables = []
    for condition, name in condition_names(entry.condition for entry in clean).items():
        rows = make_rows(entry for entry in clean if entry.condition == condition)
        spoilt = [by_experiment[experiment_of(row.entries[condition].results[0])] for row in rows]
        tables += [_table(condition, name, dict(zip(rows, spoilt, strict=True)), each) for each in protocols]
    return tables


def _table(
    condition: Condition, name: str, rows: dict[MethodRow, list[StoredResult]], protocol: Protocol
) -> ResultTable:
    named = parse_corruptions(result.record.corruption for results in rows.values() for result in results)
    corruptions = sorted(named, key=lambda each: each.order)
    columns = [measured_column(condition, "", "clean", protocol)]
    columns += [replace(columns[0], group=c.kind, name=f"{c.strength:g}", corruption=str(c)) for c in corruptions]
    by_row = [list(_cells(row.entries[condition], results, corruptions, protocol)) for row, results in rows.items()]
    by_row = list(map(list, zip(*map(_ranked, zip(*by_row, strict=True)), strict=True)))
    units = dict.fromkeys(f"{each.kind}, {KINDS[each.kind].unit}" for each in corruptions)
    remarks = [f"Strengths: {'; '.join(units)}."]
    if given := [row.label for row in rows if row.entries[condition].record.test_objects == GIVEN]:
        remarks.append(f"The boxes of {', '.join(given)} came with the dataset, and were found on clean frames.")
    title = f"Robustness on {name}, {protocol}: measured frame-level AUC (%)"
    filled = [Row("", row.label, cells, row.method) for row, cells in zip(rows, by_row, strict=True)]
    return ResultTable(NAME, title, columns, filled, remarks, change_from="the clean footage, with the same seeds")


def _cells(
    clean: BenchmarkEntry, spoilt: Iterable[StoredResult], corruptions: Sequence[Corruption], protocol: Protocol
) -> Iterator[Cell | None]:
    """A seed counts only where it has a clean result too."""

    def cell_of(aucs: Iterable[float]) -> Cell:
        # Few-shot rows count other frames than the rest.
        return replace(seed_cell(list(aucs)), caveats=tuple(clean.caveats), pool=str(clean.record.adaptation_frames))

    before = {result.record.seed: result.record.auc[protocol] for result in clean.results}
    by_corruption = grouped((each.record for each in spoilt if each.record.seed in before), lambda r: r.corruption)
    yield cell_of(before.values())
    for corruption in corruptions:
        after = {record.seed: record.auc[protocol] for record in reversed(by_corruption.get(str(corruption), []))}
        yield cell_of(after.values()).changed_from(cell_of(before[seed] for seed in after)) if after else None


def _ranked(column: Sequence[Cell | None]) -> list[Cell | None]:
    filled = iter(ranked([cell for cell in column if cell]))
    return [cell and next(filled) for cell in column]
