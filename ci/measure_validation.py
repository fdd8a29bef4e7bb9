"""Measure how well the validation score ranks short, varied runs as their test AUC does.

python -m ci.measure_validation DATASET [--runs N] [--out runs]
"""

import argparse
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.stats import spearmanr

import vadbench
from vadbench.registry.schema import PROTOCOLS

FRAMES = {"frames.height": 96, "frames.width": 144}
# A recipe, its steps and its network's width. The cheapest come first, for --runs.
RUNS = [
    ("copy_last", None, None),
    ("box_count", None, None),
    ("track_bank", None, None),
    ("flow_bank", None, None),
    ("flow_bank_no_speed", None, None),
    ("flow_bank_speed_only", None, None),
    ("mnad_pred", 30, None),
    ("mnad_pred", 200, None),
    ("mnad_recon", 30, 4),
    ("mnad_recon", 200, None),
    ("blur_memory_no_blur", 200, 4),
    ("mpn", 100, None),
    ("zxvad", 100, None),
    ("blur_memory", 10, None),
    ("blur_memory", 60, None),
    ("blur_memory", 300, None),
    ("blur_memory_no_motion", 200, None),
    ("dlan_ac", 100, None),
    ("frame_pred", 100, None),
    ("blur_memory_no_memory", 200, 16),
    ("ammc_net", 100, None),
    ("pseudobound", 60, None),
    ("memae", 60, None),
]


class Point(NamedTuple):
    recipe: str
    validation: float
    test: dict[str, float]


def report(points: Sequence[Point]) -> None:
    for protocol in PROTOCOLS:
        scores, aucs = np.array([(each.validation, each.test[protocol]) for each in points]).T
        twins = [(a, b) for a, b in combinations(points, 2) if a.recipe == b.recipe]
        agreed = sum((a.validation - b.validation) * (a.test[protocol] - b.test[protocol]) > 0 for a, b in twins)
        print(
            f"{protocol}: Spearman {_with_interval(scores, aucs)}; "
            f"above chance, {_with_interval(scores[aucs > 0.5], aucs[aucs > 0.5])}; "
            f"the best by validation has {100 * aucs[scores.argmax()]:.1f} and the best of all {100 * aucs.max():.1f}; "
            f"{agreed} of {len(twins)} pairs of one recipe are in the right order"
        )


def _with_interval(scores: np.ndarray, aucs: np.ndarray) -> str:
    """The 95% interval comes from resampling the runs."""
    draws = np.random.default_rng(0).integers(len(aucs), size=(1000, len(aucs)))
    low, high = np.nanpercentile([spearmanr(scores[each], aucs[each]).statistic for each in draws], [2.5, 97.5])
    return f"{spearmanr(scores, aucs).statistic:.2f} ({low:.2f} to {high:.2f}) over {len(aucs)} runs"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--runs", type=int, default=len(RUNS))
    parser.add_argument("--out", default="runs")
    options, points = parser.parse_args(), []
    for recipe, steps, width in RUNS[: options.runs]:
        own = {key: value for key, value in {"train.steps": steps, "network.width": width}.items() if value}
        (result,) = vadbench.run(recipe, options.dataset, profile="cpu", settings=FRAMES | own, out=options.out)
        points.append(Point(recipe, result.record.validation.score, result.auc))
        aucs = " ".join(f"{100 * auc:.1f}" for auc in result.auc.values())
        print(f"{recipe} {own}: test {aucs}; validation {result.record.validation}", flush=True)
    report(points)


if __name__ == "__main__":
    main()
