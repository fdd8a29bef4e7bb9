"""How often the 95% intervals hold the true value. With `--slow -s` this prints the table in docs/protocols.md."""

import numpy as np
import pytest

from tests.support.simulated import SPREADS, shift_for, simulate_clip
from vadbench.benchmarks.evaluation.bootstrap import resampled_aucs
from vadbench.benchmarks.evaluation.metrics import DRAWS, measure


def simulate(random, clips, kind, auc):
    """Labels, and scores whose AUC over endless clips is `auc`."""
    labels, scores, shift = {}, {}, shift_for(auc, kind)
    for clip in map(str, range(clips)):
        labels[clip], parts = simulate_clip(random, kind, 3)  # As many as when the manual's table was measured.
        scores[clip] = shift * labels[clip] + (parts[0] + parts[1]) / np.sqrt(2)
    return labels, scores


def coverage(clips, kind, auc, trials):
    """Of the plain percentile interval, and of ours."""
    random, held = np.random.default_rng(0), []
    for _ in range(trials):
        labels, scores = simulate(random, clips, kind, auc)
        plain = np.quantile(resampled_aucs(list(scores.values()), list(labels.values()), DRAWS), [0.025, 0.975])
        held.append([low <= auc <= high for low, high in (plain, measure(scores, labels).ci95)])
    return np.mean(held, axis=0)


def test_a_dozen_clips_are_covered_better_than_by_plain_percentiles():
    plain, ours = coverage(12, "uneven", 0.95, trials=100)
    assert plain + 0.05 < ours
    assert ours > 0.83


@pytest.mark.slow
@pytest.mark.parametrize("auc", [0.75, 0.95])
@pytest.mark.parametrize("kind", SPREADS)
@pytest.mark.parametrize(("clips", "trials"), [(12, 1000), (100, 400)])
def test_measured_coverage(clips, trials, kind, auc):
    shares = coverage(clips, kind, auc, trials)
    print(f"\n| {clips} | {kind} | {auc} |", " | ".join(f"{share:.1%}" for share in shares), "|")
    assert 0.87 < shares[1] < 0.995
