"""Whether one experiment's AUC differs from another's, when both the seeds and the test clips are chance.

The variance of the difference is that over clips, from a paired bootstrap, plus that of each side's mean over seeds.
What a seed does to a single clip is in both, which errs on the safe side. docs/reports.md has the measured error rates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vadbench.benchmarks.evaluation.bootstrap import LEVEL, MAX_GROUPS, resampled_aucs
from vadbench.benchmarks.evaluation.metrics import DRAWS, pooled_auc
from vadbench.benchmarks.evaluation.protocols import PerClip


@dataclass(frozen=True)
class Gain:
    value: float
    interval: tuple[float, float] | None  # None with a single clip.

    @property
    def is_clear(self) -> bool:
        return self.interval is not None and (self.interval[0] > 0 or self.interval[1] < 0)


def gain(arm: Sequence[PerClip], baseline: Sequence[PerClip], labels: PerClip, comparisons: int = 1) -> Gain:
    """The difference of the mean AUCs, from the scores of each seed. The intervals of all comparisons hold together.

    A side with one seed is taken to vary as much as the other. With one seed each, the interval covers clips alone.
    """
    from scipy.special import stdtrit

    aucs = [np.array([pooled_auc(scores, labels) for scores in side]) for side in (arm, baseline)]
    value, clips = float(aucs[0].mean() - aucs[1].mean()), min(len(labels), MAX_GROUPS)
    resampled = _resampled_mean(arm, labels) - _resampled_mean(baseline, labels)
    if clips < 2 or len(resampled) < 2:
        return Gain(value, None)
    # Each source of chance, as its variance and degrees of freedom.
    sources = [(resampled.var() * clips / (clips - 1), clips - 1)]
    unrepeated = sum(len(side) == 1 for side in aucs)
    sources += [(side.var(ddof=1) * (1 / len(side) + unrepeated), len(side) - 1) for side in aucs if len(side) > 1]
    variances, freedoms = np.array(sources).T
    if not (total := variances.sum()):
        return Gain(value, (value, value))
    # Welch's degrees of freedom prove too many for a borrowed spread. Each source then keeps its own, as by Banerjee.
    freedom = freedoms if unrepeated else 1 / np.sum((variances / total) ** 2 / freedoms)
    critical = stdtrit(freedom, 1 - (1 - LEVEL) / (2 * comparisons))  # Bonferroni
    reach = math.sqrt(np.sum(critical**2 * variances))
    return Gain(value, (max(-1.0, value - reach), min(1.0, value + reach)))


def _resampled_mean(seeds: Sequence[PerClip], labels: PerClip) -> np.ndarray:
    flags = list(labels.values())
    return np.mean([resampled_aucs([scores[clip] for clip in labels], flags, DRAWS) for scores in seeds], axis=0)
