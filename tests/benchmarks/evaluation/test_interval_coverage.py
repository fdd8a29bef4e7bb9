"""How often the 95% intervals hold the true value. With `--slow -s` this prints the table in docs/protocols.md."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import norm

from vadbench.benchmarks.evaluation.bootstrap import resampled_aucs
from vadbench.benchmarks.evaluation.metrics import DRAWS, measure, paired_difference

# Standard deviations of a clip's offset, of its event's strength, and of a frame's noise.
SPREADS = {"alike": (0.5, 0.5, 1.0), "uneven": (1.0, 1.0, 0.5)}
CORRELATION = 0.8


def simulate(random, clips, kind, auc):
    """Labels, and two methods' scores whose AUC over endless clips is `auc`. They share half of their variance."""
    offset, strength, noise = SPREADS[kind]
    shift = norm.ppf(auc) * np.sqrt(2 * offset**2 + strength**2 + 2 * noise**2)
    labels, first, second = {}, {}, {}
    for clip in map(str, range(clips)):
        length = random.integers(40, 120) if kind == "alike" else 20 + int(random.lognormal(3.7, 0.8))
        flags = labels[clip] = np.arange(length) < length * random.uniform(0.1, 0.8)
        # Frames are correlated with their neighbours; the first 30 let the filter settle.
        jitter = lfilter([(1 - CORRELATION**2) ** 0.5], [1, -CORRELATION], random.normal(size=(3, 30 + length)))[:, 30:]
        parts = noise * jitter + random.normal(0, offset, (3, 1)) + flags * random.normal(0, strength, (3, 1))
        first[clip], second[clip] = shift * flags + (parts[0] + parts[1:]) / np.sqrt(2)
    return labels, first, second


def coverage(clips, kind, auc, trials):
    """Of the plain percentile interval, of ours, and of ours for a paired difference."""
    random, held = np.random.default_rng(0), []
    for _ in range(trials):
        labels, first, second = simulate(random, clips, kind, auc)
        plain = np.quantile(resampled_aucs(list(first.values()), list(labels.values()), DRAWS), [0.025, 0.975])
        intervals = (plain, auc), (measure(first, labels).ci95, auc), (paired_difference(first, second, labels)[1:], 0)
        held.append([low <= truth <= high for (low, high), truth in intervals])
    return np.mean(held, axis=0)


def test_a_dozen_clips_are_covered_better_than_by_plain_percentiles():
    plain, ours, paired = coverage(12, "uneven", 0.95, trials=100)
    assert plain + 0.05 < ours
    assert min(ours, paired) > 0.83


@pytest.mark.slow
@pytest.mark.parametrize("auc", [0.75, 0.95])
@pytest.mark.parametrize("kind", SPREADS)
@pytest.mark.parametrize(("clips", "trials"), [(12, 1000), (100, 400)])
def test_measured_coverage(clips, trials, kind, auc):
    shares = coverage(clips, kind, auc, trials)
    print(f"\n| {clips} | {kind} | {auc} |", " | ".join(f"{share:.1%}" for share in shares), "|")
    assert all(0.87 < share < 0.995 for share in shares[1:])
