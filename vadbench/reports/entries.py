"""Decides which results are seeds of one experiment, and which may stand in one column."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import NamedTuple, TypeVar

from vadbench.benchmarks.records import Metrics, Record
from vadbench.files import digest
from vadbench.registry.catalog import every_class
from vadbench.registry.schema import GIVEN, MOTION_BOXES, PROFILES, Protocol
from vadbench.reports.published import quotes
from vadbench.reports.sources import EXTERNAL, StoredResult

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


def dataset_name(*names: str) -> str:
    """Of one dataset, or of a training and a test set."""
    readers = every_class("dataset")
    return " to ".join(readers[name].label if name in readers else name for name in dict.fromkeys(names))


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
        reader = every_class("dataset").get(self.test)
        return reader is not None and reader.category == "benchmark" and not self.own_dataset

    @property
    def name(self) -> str:
        dataset = dataset_name(self.train, self.test) + " (partial)" * self.partial
        return f"{dataset}, {self.profile}" if self.profile else dataset

    @property
    def order(self) -> tuple[object, ...]:
        published = position(self.test, (quote.test for quote in quotes()))
        return published, not self.is_benchmark, self.test, self.train, position(self.profile, PROFILES), self


def condition_names(conditions: Iterable[Condition]) -> dict[Condition, str]:
    """Conditions in display order, named so that two label sets of one dataset can be told apart."""
    names = {}
    for name, alike in grouped(sorted(set(conditions), key=lambda each: each.order), lambda each: each.name).items():
        for condition in alike:
            suffix = f", labels and clips {digest(condition.test_set)[:6]}" if len(alike) > 1 else ""
            names[condition] = name + suffix
    return names


@dataclass(frozen=True, eq=False)
class BenchmarkEntry:
    """One experiment: its results, one for each seed, lowest seed first."""

    results: list[StoredResult]
    counted_for: Condition | None = None  # A control also stands in columns other than its own.

    @property
    def record(self) -> Record:
        return self.results[0].record

    @cached_property
    def condition(self) -> Condition:
        stated = Condition(*(getattr(self.record, field) for field in Condition._fields))
        return self.counted_for or stated._replace(train=stated.train or stated.test)

    @cached_property
    def variant(self) -> str:
        """Tells apart experiments of one name: another recipe, code or footage, or another tool's other scores."""
        record = self.record
        scores = record.auc if record.profile == EXTERNAL else None
        footage = record.train_clips_hash, record.pixels_hash, record.adaptation_frames
        return digest(record.recipe_hash, self.code, record.continued_from, footage, scores)

    @property
    def code(self) -> str:
        return f"vadbench {self.record.versions.get('vadbench', '')} {self.record.code_hash[:8]}".strip()

    @cached_property
    def settings(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in sorted(self.record.settings.items()))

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
        shots = f"{self.record.shots}-shot" if self.record.shots else ""
        return ", ".join(filter(None, [self.record.about.label or self.record.method, self.settings, shots]))

    @property
    def caption(self) -> str:
        """The label with its caveats in words, for places that have no footnotes."""
        return f"{self.label} ({', '.join(self.caveats)})" if self.caveats else self.label

    @property
    def caveats(self) -> list[str]:
        record = self.record
        objects = {record.train_objects, record.test_objects} - {""}
        applies = {
            "approximate": record.about.fidelity == "approximate",
            "departs from its paper": record.about.fidelity == "departs",
            "developed on this test set": record.test in record.about.developed_on and not record.own_dataset,
            "temporal filter": bool(record.temporal_filter),
            "given objects": GIVEN in objects,
            "motion boxes": MOTION_BOXES in objects,
            "detected objects": bool(objects - {GIVEN, MOTION_BOXES}),
            "few-shot": record.shots > 0,
            "continued": bool(record.continued_from) or record.code_changed,
        }
        return [caveat for caveat, holds in applies.items() if holds]

    def metrics(self, protocol: Protocol) -> list[Metrics]:
        return [result.record.metrics[protocol] for result in self.results if protocol in result.record.metrics]

    def auc(self, protocol: Protocol) -> float | None:
        return fmean(each.auc for each in metrics) if (metrics := self.metrics(protocol)) else None


def experiment_of(result: StoredResult) -> Hashable:
    """Equal for the seeds of one row."""
    entry = BenchmarkEntry([result])
    return result.record.method, entry.settings, result.record.shots, entry.variant, entry.condition


def gather(results: Iterable[StoredResult]) -> list[BenchmarkEntry]:
    """Group the seeds of the results on clean footage. One that is found twice counts as the copy that came first."""
    clean = (result for result in results if not result.record.corruption)
    seeds = (grouped(alike, lambda result: result.record.seed) for alike in grouped(clean, experiment_of).values())
    return [BenchmarkEntry([by_seed[seed][0] for seed in sorted(by_seed)]) for by_seed in seeds]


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
        return [replace(entry, counted_for=condition) for entry in chosen]

    def are_unbeaten(self, entry: BenchmarkEntry, protocol: Protocol) -> bool:
        """Whether one does as well as the entry. Where `native` would process the two unalike, `standard` decides."""
        for control in self.on(entry.condition):
            alike = protocol != "native" or control.record.native == entry.record.native
            own, theirs = (each.auc(protocol if alike else "standard") for each in (entry, control))
            if own is not None and theirs is not None and own <= theirs:
                return True
        return False
