"""What the user chose to see: rows, datasets, metrics and a baseline."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from vadbench.benchmarks.records import Record
from vadbench.errors import UserError, unknown
from vadbench.reports.entries import BenchmarkEntry
from vadbench.reports.published import Quote, quotes
from vadbench.reports.sources import StoredResult

Names = str | Iterable[str] | None
PUBLISHED, CONTROLS = "published", "controls"
# By the name that users type, the heading.
FRAME_METRICS = {"auc": "AUC", "macro_auc": "macro AUC", "ap": "AP", "eer": "EER"}
REGION_METRICS = {"rbdc": "RBDC", "tbdc": "TBDC"}
COSTS = {"parameters": "Params (M)", "flops": "GFLOPs", "fps": "Frames/s"}
METRICS = FRAME_METRICS | REGION_METRICS | COSTS


def listed_names(names: Names) -> tuple[str, ...]:
    texts = [names] if isinstance(names, str) else names or ()
    return tuple(dict.fromkeys(name.strip() for text in texts for name in text.split(",") if name.strip()))


def dataset_key(train: str, test: str) -> str:
    return f"{train}_to_{test}" if train and train != test else test


def names_record(name: str, record: Record) -> bool:
    """A name is a recipe or a pattern of recipes, and then any settings: `convlstm:width=32`."""
    recipe, *settings = name.split(":")
    stated = {f"{tail}={value}" for key, value in record.settings.items() for tail in (key, key.partition(".")[2])}
    return name == record.method or (fnmatchcase(record.method, recipe) and stated.issuperset(settings))


@dataclass(frozen=True)
class Choice:
    rows: Sequence[str] = ()  # Empty for all, and so are the datasets.
    datasets: Sequence[str] = ()
    metrics: Sequence[str] = ("auc",)
    baseline: str = ""
    baselines: Sequence[BenchmarkEntry] = ()  # The experiments of that name.

    def check(self, results: Sequence[StoredResult]) -> None:
        """Every name must mean something."""
        records = [result.record for result in results]
        datasets = {dataset_key(each.train, each.test) for each in records}
        datasets |= {dataset_key(each.train, each.test) for each in quotes()}
        for kind, names, known in (("metric", self.metrics, METRICS), ("dataset", self.datasets, datasets)):
            for name in (name for name in names if name not in known):
                raise unknown(kind, name, known)
        measured = {each.method for each in records} | {
            ":".join([each.method, *map("=".join, each.settings.items())]) for each in records
        }
        for name in self.rows:
            quoted = any(fnmatchcase(quote.method, name) for quote in quotes())
            if not (name in (PUBLISHED, CONTROLS) or quoted or any(names_record(name, each) for each in records)):
                raise unknown("row", name, {PUBLISHED, CONTROLS, *measured, *(quote.method for quote in quotes())})
        if self.baseline and not any(names_record(self.baseline, each) for each in records):
            if any(quote.method == self.baseline for quote in quotes()):
                raise UserError(f"The baseline {self.baseline} has no measured result, and a verdict needs its scores.")
            raise unknown("baseline", self.baseline, measured)

    def asks_for(self, result: StoredResult) -> bool:
        """Whether it is named. A shipped run with settings is named only with them."""
        names = [name for name in [*self.rows, self.baseline] if name and names_record(name, result.record)]
        return any(":" in name or not (result.shipped and result.record.settings) for name in names)

    def keeps(self, result: StoredResult) -> bool:
        record = result.record
        is_row = (
            not self.rows or self.asks_for(result) or (CONTROLS in self.rows and record.about.fidelity == "control")
        )
        return is_row and self._has_dataset(record.train, record.test)

    def keeps_control(self, control: BenchmarkEntry) -> bool:
        return not self.rows or CONTROLS in self.rows or self.asks_for(control.results[0])

    def keeps_quote(self, quote: Quote) -> bool:
        is_row = not self.rows or PUBLISHED in self.rows or any(fnmatchcase(quote.method, name) for name in self.rows)
        return is_row and self._has_dataset(quote.train, quote.test)

    def place(self, entry: BenchmarkEntry) -> int:
        """Rows come in the order in which they were named."""
        return next((index for index, name in enumerate(self.rows) if names_record(name, entry.record)), -1)

    def _has_dataset(self, train: str, test: str) -> bool:
        return not self.datasets or dataset_key(train, test) in self.datasets
