"""Two runs on the same clips: their difference, and whether it is more than noise."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from vadbench.errors import UserError
from vadbench.progress import log
from vadbench.registry.schema import Protocol
from vadbench.reports.entries import BenchmarkEntry, dataset_name, grouped
from vadbench.reports.sources import EXTERNAL
from vadbench.reports.tables.builder import auc_cell, measured_column
from vadbench.reports.tables.table import Cell, ResultTable, Row

MAX_PAIRS = 5
NOISE_REMARK = (
    "Both runs are resampled on the same clips. A difference is more than noise when its interval leaves out zero. "
    "That covers the choice of test clips; another training seed can differ by more."
)


def paired_tables(entries: Sequence[BenchmarkEntry], protocols: Sequence[Protocol]) -> list[ResultTable]:
    """A table for each test set on which there are just two experiments, or two seeds of one."""
    tables = []
    for rivals in grouped(entries, lambda entry: entry.condition.test).values():
        try:
            tables += [_table(a, b, protocols) for a, b in list(_pairs(rivals))[:MAX_PAIRS]]
        except UserError as error:
            log.warning("No paired difference on %r. %s", rivals[0].condition.test, error)
    return tables


def _pairs(rivals: Sequence[BenchmarkEntry]) -> Iterator[tuple[BenchmarkEntry, BenchmarkEntry]]:
    """Entries of one result each; two experiments meet seed by seed."""
    singles = [{result.record.seed: BenchmarkEntry([result]) for result in entry.results} for entry in rivals]
    if len(rivals) == 1 and len(singles[0]) == 2:
        a, b = singles[0].values()
        yield a, b
    elif len(rivals) == 2:
        first, second = singles
        shared = [(first[seed], second[seed]) for seed in first if seed in second]
        yield from shared or [(first[min(first)], second[min(second)])]


def _check_comparable(a: BenchmarkEntry, b: BenchmarkEntry) -> None:
    if a.condition.test_set != b.condition.test_set:
        raise UserError("The two runs differ in their labels or clips.")
    if a.record.adaptation_frames != b.record.adaptation_frames:
        raise UserError("The two runs score different frames: adaptation frames are left out.")
    profiles = {entry.record.profile for entry in (a, b) if not entry.is_control} - {EXTERNAL}
    if len(profiles) > 1:
        raise UserError(f"The two runs differ in profile: {' and '.join(map(repr, sorted(profiles)))}.")


def _table(a: BenchmarkEntry, b: BenchmarkEntry, protocols: Sequence[Protocol]) -> ResultTable:
    from vadbench.benchmarks.evaluation.metrics import paired_difference
    from vadbench.reports.scores import StoredScores

    _check_comparable(a, b)
    first, second = StoredScores(a.results[0]), StoredScores(b.results[0])
    rows, remarks = [], [NOISE_REMARK]
    for protocol in protocols:
        scores, others, labels = first.paired(second, protocol)
        difference = _difference(*paired_difference(scores, others, labels), clips=len(labels))
        rows.append(Row("", protocol, [auc_cell(a, protocol, None), auc_cell(b, protocol, None), difference]))
    left_out = {(each.record.native.skip_first, each.record.native.skip_last) for each in (a, b)}
    if "native" in protocols and len(left_out) > 1:
        remarks.append("Under native the two leave out different frames; the difference is over those that both count.")
    columns = [measured_column(entry.condition, "", name, "") for name, entry in (("A", a), ("B", b))]
    columns.append(replace(columns[0], name="A minus B", metric="auc_difference"))
    who = [f"{each.label} ({each.condition.name}, seed {each.record.seed})" for each in (a, b)]
    title = f"Paired difference in AUC (%) on {dataset_name(a.record.test)}. A: {who[0]}. B: {who[1]}"
    return ResultTable("paired", title, columns, rows, remarks, corner="Protocol")


def _difference(value: float, low: float, high: float, clips: int) -> Cell:
    if clips < 2:
        return Cell(value, signed=True, remark="too few clips to tell")
    verdict = "more than noise" if low > 0 or high < 0 else "within noise"
    return Cell(value, interval=(low, high), signed=True, remark=verdict)
