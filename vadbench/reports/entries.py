"""Decides which results are seeds of one experiment, and which may stand in one column."""

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from vadbench.benchmarks.records import Record
from vadbench.files import digest
from vadbench.registry.schema import PROFILES, Protocol
from vadbench.reports.sources import EXTERNAL, StoredResult

DATASET_NAMES = {"ped2": "Ped2", "ped1": "Ped1", "avenue": "Avenue", "sht": "SHT"}

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def position(item: object, order: Iterable[object]) -> int:
    """Where an item sorts; one that the order lacks comes last."""
    known = list(order)
    return known.index(item) if item in known else len(known)


def natural(text: str) -> list[str | float]:
    """A sort key that puts items=50 before items=100."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", text)
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


def dataset_name(train: str, test: str) -> str:
    return " to ".join(DATASET_NAMES.get(name, name) for name in dict.fromkeys([train or test, test]))


class Condition(NamedTuple):
    """All that must be equal before two results are ranked against each other."""

    train: str
    test: str
    profile: str
    partial: bool
    own_dataset: bool
    labels_hash: str
    clips_hash: str

    @property
    def test_set(self) -> tuple[str, str, str]:
        return self.test, self.labels_hash, self.clips_hash

    @property
    def is_benchmark(self) -> bool:
        return self.test in DATASET_NAMES and not self.own_dataset

    @property
    def name(self) -> str:
        return f"{dataset_name(self.train, self.test)}{' (partial)' if self.partial else ''}, {self.profile}"

    @property
    def order(self) -> tuple[object, ...]:
        return position(self.test, DATASET_NAMES), self.test, self.train, position(self.profile, PROFILES), self


def condition_names(conditions: Iterable[Condition]) -> dict[Condition, str]:
    """Conditions in display order, named so that two label sets of one dataset can be told apart."""
    names = {}
    for name, alike in grouped(sorted(set(conditions), key=lambda each: each.order), lambda each: each.name).items():
        for condition in alike:
            suffix = f", labels and clips {digest(condition.test_set)[:6]}" if len(alike) > 1 else ""
            names[condition] = name + suffix
    return names


def _condition(record: Record) -> Condition:
    return Condition(
        record.train or record.test,
        record.test,
        record.profile,
        record.partial,
        record.own_dataset,
        record.labels_hash,
        record.clips_hash,
    )


def _variant(record: Record) -> str:
    """Tells apart experiments of one name: another recipe, code or footage, or another tool's other scores."""
    scores = record.auc if record.profile == EXTERNAL else None
    footage = record.train_clips_hash, record.pixels_hash, record.adaptation_frames
    return digest(record.recipe_hash, _code(record), record.continued_from, footage, scores)


def _code(record: Record) -> str:
    return f"vadbench {record.versions.get('vadbench', '')} {record.code_hash[:8]}".strip()


@dataclass(frozen=True, eq=False)
class BenchmarkEntry:
    """One experiment: its results, one for each seed, lowest seed first."""

    results: list[StoredResult]

    @property
    def record(self) -> Record:
        return self.results[0].record

    @cached_property
    def condition(self) -> Condition:
        return _condition(self.record)

    @cached_property
    def variant(self) -> str:
        return _variant(self.record)

    @property
    def code(self) -> str:
        return _code(self.record)

    @cached_property
    def settings(self) -> str:
        return _settings(self.record)

    @property
    def shipped(self) -> bool:
        return all(result.shipped for result in self.results)

    @property
    def is_control(self) -> bool:
        return self.record.about.fidelity == "control"

    @property
    def is_transfer(self) -> bool:
        return self.condition.train != self.condition.test or self.record.shots > 0

    @property
    def label(self) -> str:
        return with_details(self.record.about.label or self.record.method, self.settings, self.record.shots)

    @property
    def caption(self) -> str:
        """The label with its caveats in words, for places that have no footnotes."""
        return f"{self.label} ({', '.join(self.caveats)})" if self.caveats else self.label

    @property
    def caveats(self) -> list[str]:
        record = self.record
        applies = {
            "approximate": record.about.fidelity == "approximate",
            "developed on this test set": record.test in record.about.developed_on and not record.own_dataset,
            "temporal filter": bool(record.temporal_filter),
            "few-shot": record.shots > 0,
            "continued": bool(record.continued_from),
        }
        return [caveat for caveat, holds in applies.items() if holds]

    def auc(self, protocol: Protocol) -> float | None:
        values = [result.record.metrics[protocol].auc for result in self.results if protocol in result.record.metrics]
        return sum(values) / len(values) if values else None


def _settings(record: Record) -> str:
    return ", ".join(f"{key}={value}" for key, value in sorted(record.settings.items()))


def with_details(label: str, settings: str, shots: int) -> str:
    return ", ".join(filter(None, [label, settings, f"{shots}-shot" if shots else ""]))


def experiment_of(result: StoredResult) -> Hashable:
    """Equal for the seeds of one row."""
    record = result.record
    return record.method, _settings(record), record.shots, _variant(record), _condition(record)


def gather(results: Iterable[StoredResult]) -> list[BenchmarkEntry]:
    """Group seeds. A result that is found twice counts once, as the copy that came first."""
    entries = []
    for alike in grouped(results, experiment_of).values():
        by_seed = grouped(alike, lambda result: result.record.seed)
        entries.append(BenchmarkEntry([by_seed[seed][0] for seed in sorted(by_seed)]))
    return entries


class Controls:
    """The controls at hand. They learn nothing, so one counts for every profile on the same labels and clips."""

    def __init__(self, entries: Iterable[BenchmarkEntry], spare: Iterable[BenchmarkEntry] = ()) -> None:
        """A spare control is used where the entries have none of its name."""

        def name(entry: BenchmarkEntry) -> Hashable:
            return entry.record.method, entry.condition.test_set

        controls = [entry for entry in entries if entry.is_control]
        taken = set(map(name, controls))
        controls += [entry for entry in spare if entry.is_control and name(entry) not in taken]
        self._by_test_set = grouped(controls, lambda entry: entry.condition.test_set)

    def on(self, condition: Condition) -> list[BenchmarkEntry]:
        def distance(entry: BenchmarkEntry) -> tuple[bool, bool, int]:
            profile = entry.condition.profile
            return profile != condition.profile, entry.is_transfer, position(profile, PROFILES)

        candidates = [entry for entry in self._by_test_set.get(condition.test_set, []) if not entry.record.shots]
        chosen = []
        for alike in grouped(candidates, lambda entry: (entry.record.method, entry.settings)).values():
            chosen += [entry for entry in alike if entry.condition == condition] or [min(alike, key=distance)]
        return chosen

    def best(self, condition: Condition, protocol: Protocol) -> float | None:
        return max((auc for entry in self.on(condition) if (auc := entry.auc(protocol)) is not None), default=None)
