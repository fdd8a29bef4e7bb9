"""Sets a sweep's cells side by side by their validation scores. It is given no test result."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from vadbench.benchmarks.runs.request import Request
from vadbench.data.validation import MADE_ANOMALIES, MadeAnomaly, Validation


@dataclass(frozen=True)
class Candidate:
    """One method with one choice of settings on one dataset."""

    cells: list[Request]  # One for each seed, and for each way to test it.
    by_seed: dict[int, float]
    kinds: list[MadeAnomaly]  # Those that none of its rivals trained on.

    @property
    def score(self) -> float:
        return fmean(self.by_seed.values())


def rank(validated: Iterable[tuple[Request, Validation | None]]) -> list[list[Candidate]]:
    """For each method, dataset and profile, its settings from best to worst. Cells without a score are left out."""
    contests: dict[object, dict[object, list[tuple[Request, Validation]]]] = defaultdict(lambda: defaultdict(list))
    for cell, validation in validated:
        if validation:
            contests[cell.method, cell.dataset, cell.profile][frozenset(cell.settings.items())].append(
                (cell, validation)
            )
    rankings = []
    for rivals in contests.values():
        kinds = [
            kind for kind in MADE_ANOMALIES if all(kind in each.aucs for own in rivals.values() for _, each in own)
        ]
        candidates = [
            Candidate([cell for cell, _ in own], {cell.seeds[0]: each.mean_of(kinds) for cell, each in own}, kinds)
            for own in rivals.values()
            if kinds
        ]
        rankings.append(sorted(candidates, key=lambda each: (-each.score, sorted(each.cells[0].settings.items()))))
    return [each for each in rankings if each]
