"""95% intervals from a seeded bootstrap over whole clips, since neighbouring frames are not independent.

The plain percentile interval is too narrow for a dozen clips; docs/protocols.md has the measured coverage of both.
"""

import math

import numpy as np

LEVEL = 0.95
SEED = 0
# More clips than this are resampled in as many groups, which bounds the matrix of pair wins.
MAX_GROUPS = 1_000


def resampled_aucs(scores: list[np.ndarray], labels: list[np.ndarray], draws: int) -> np.ndarray:
    """The pooled AUC of each draw that holds both classes. The same labels always get the same draws."""
    groups = min(len(labels), MAX_GROUPS)
    group = np.repeat(np.arange(len(labels)) % groups, [len(flags) for flags in labels])
    values, abnormal = np.concatenate(scores), np.concatenate(labels)
    wins = _pair_wins(values, abnormal, group, groups)
    times_drawn = np.random.default_rng(SEED).multinomial(groups, np.full(groups, 1 / groups), draws).astype(float)
    positives, negatives = (np.bincount(group[flags], minlength=groups) for flags in (abnormal, ~abnormal))
    pairs = (times_drawn @ positives) * (times_drawn @ negatives)
    return np.sum(times_drawn @ wins * times_drawn, axis=1)[pairs > 0] / pairs[pairs > 0]


def auc_interval(auc: float, resampled: np.ndarray, clips: int) -> tuple[float, float]:
    """The widened percentile interval, joined with one that is symmetric in log-odds, as an AUC near 1 needs."""
    ends = _percentile_ends(resampled, clips)
    if 0 < auc < 1:
        reach = _critical_value(clips) * resampled.std() / (auc * (1 - auc))
        log_odds = math.log(auc / (1 - auc))
        ends += [(1 + math.tanh((log_odds + side) / 2)) / 2 for side in (-reach, reach)]
    return min(auc, *ends), max(auc, *ends)


def _percentile_ends(resampled: np.ndarray, clips: int) -> list[float]:
    tail = math.erfc(_critical_value(clips) / math.sqrt(2)) / 2
    return np.quantile(resampled, [tail, 1 - tail]).tolist()


def _critical_value(clips: int) -> float:
    """What replaces 1.96 with few clips: Student's t, times the factor by which a bootstrap understates the spread."""
    from scipy.special import stdtrit  # Late, and not scipy.stats, which takes four times as long to import.

    groups = min(clips, MAX_GROUPS)
    return float(stdtrit(groups - 1, (1 + LEVEL) / 2)) * math.sqrt(groups / (groups - 1))


def _pair_wins(values: np.ndarray, abnormal: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    """[i, j]: in how many pairs an abnormal frame of group i outranks a normal frame of group j; a tie counts half."""
    order = np.argsort(values[abnormal])
    positives, positive_group = values[abnormal][order], group[abnormal][order]
    negatives, negative_group = values[~abnormal], group[~abnormal]
    below, not_above = (np.searchsorted(positives, negatives, side) for side in ("left", "right"))
    wins = np.zeros((groups, groups))
    for index in np.unique(positive_group):
        from_here_up = np.append(np.cumsum((positive_group == index)[::-1])[::-1], 0)
        wins[index] = np.bincount(negative_group, from_here_up[below] + from_here_up[not_above], groups) / 2
    return wins
