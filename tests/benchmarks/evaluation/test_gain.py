"""How often a verdict is wrong, and how often it finds a gain. With `--slow -s` this prints docs/reports.md's table."""

import numpy as np
import pytest

from tests.support.simulated import shift_for, simulate_clip
from vadbench.benchmarks.evaluation.gain import gain

# The shares of the scores' variance that all methods have in common, that a method adds, and that a seed adds.
SHARES = np.sqrt([0.8, 0.15, 0.05])
BASELINE_AUC = 0.85


def simulate(random, clips, kind, seeds, seed_spread, true_gain=0.0):
    """Labels, and each method's scores by seed. The last is the baseline. A seed also moves the whole AUC."""
    aucs = [BASELINE_AUC + true_gain] * (len(seeds) - 1) + [BASELINE_AUC]
    shifts = [
        shift_for(np.clip(random.normal(auc, seed_spread, count), 0.01, 0.999), kind)
        for auc, count in zip(aucs, seeds, strict=True)
    ]
    labels, methods = {}, [[{} for _ in range(count)] for count in seeds]
    for clip in map(str, range(clips)):
        labels[clip], parts = simulate_clip(random, kind, 1 + len(seeds) + sum(seeds))
        common, *others = parts
        for method, own_shifts in zip(methods, shifts, strict=True):
            own = others.pop()
            for scores, shift in zip(method, own_shifts, strict=True):
                scores[clip] = shift * labels[clip] + SHARES @ [common, own, others.pop()]
    return labels, methods


def share_found(trials, *design):
    """Of the trials in which any arm is said to differ from the baseline."""
    random, found = np.random.default_rng(0), 0
    for _ in range(trials):
        labels, (*arms, baseline) = simulate(random, *design)
        found += any(gain(arm, baseline, labels, len(arms)).is_clear for arm in arms)
    return found / trials


def test_equal_methods_are_seldom_told_apart_though_their_seeds_differ():
    assert share_found(100, 12, "uneven", (3, 3), 0.05) <= 0.08
    assert share_found(60, 12, "alike", (1, 1), 0.05) > 0.15  # What ignoring the seeds would give.


def test_a_true_gain_is_found():
    assert share_found(30, 12, "alike", (3, 3), 0.01, 0.1) > 0.8


def test_more_comparisons_and_fewer_seeds_widen_the_interval():
    labels, (arm, baseline) = simulate(np.random.default_rng(0), 12, "alike", (3, 3), 0.05)
    designs = (baseline, 1), (baseline, 5), (baseline[:1], 1)
    plain, corrected, borrowed = (np.ptp(gain(arm, side, labels, count).interval) for side, count in designs)
    assert corrected > 1.3 * plain and borrowed > plain
    assert gain(arm, baseline, labels).value == pytest.approx(-gain(baseline, arm, labels).value)


def test_equal_scores_and_a_single_clip_show_nothing():
    labels, (arm, baseline) = simulate(np.random.default_rng(0), 4, "alike", (1, 1), 0)
    assert gain(arm, arm, labels).interval == (0, 0) and not gain(arm, arm, labels).is_clear
    assert gain(arm, baseline, {"0": labels["0"]}).interval is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("clips", "kind", "seeds", "seed_spread"),
    [
        (5, "uneven", (3, 3), 0.01),
        (12, "uneven", (3, 3), 0.01),
        (12, "uneven", (3, 3), 0.03),
        (12, "uneven", (3, 3, 3, 3, 3), 0.01),
        (12, "uneven", (3, 1), 0.03),
        (12, "alike", (2, 2), 0.03),
        (36, "uneven", (3, 3), 0.01),
        (36, "alike", (3, 3), 0.03),
        (36, "alike", (3, 1), 0.03),
        (12, "alike", (1, 1), 0.03),
    ],
)
def test_measured_error_rates(clips, kind, seeds, seed_spread):
    design = clips, kind, seeds, seed_spread
    shares = [share_found(1000, *design), *(share_found(200, *design, each) for each in (0.05, 0.1))]
    print(f"\n| {clips}, {kind} | {seeds} | {100 * seed_spread:g} |", " | ".join(f"{each:.1%}" for each in shares), "|")
    assert shares[0] < 0.1 or max(seeds) == 1
    assert shares[0] <= shares[1] < shares[2]
