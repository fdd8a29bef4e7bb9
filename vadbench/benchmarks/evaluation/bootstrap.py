"""95% intervals from a seeded bootstrap over whole clips, since neighbouring frames are not independent."""

import numpy as np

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
    low, high = np.quantile(resampled, [0.025, 0.975])
    return float(low), float(high)


def difference_interval(difference: float, resampled: np.ndarray, clips: int) -> tuple[float, float]:
    return auc_interval(difference, resampled, clips)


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
