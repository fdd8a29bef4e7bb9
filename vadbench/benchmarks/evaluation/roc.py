"""The ROC curve and the figures that are read off it. Abnormal is the positive class, and ties count half."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Roc:
    """How many abnormal and normal items reach each distinct score, from the highest down, after a leading 0."""

    hits: np.ndarray
    false_alarms: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, abnormal: np.ndarray) -> "Roc":
        levels, level = np.unique(scores, return_inverse=True)
        return cls.of_counts(*(np.bincount(level[flags], minlength=len(levels)) for flags in (abnormal, ~abnormal)))

    @classmethod
    def of_counts(cls, abnormal: np.ndarray, normal: np.ndarray) -> "Roc":
        """From the number of items at each score level, lowest first."""
        return cls(np.append(0.0, np.cumsum(abnormal[::-1])), np.append(0.0, np.cumsum(normal[::-1])))

    @property
    def has_both_classes(self) -> bool:
        return bool(self.hits[-1] and self.false_alarms[-1])

    @property
    def rates(self) -> tuple[np.ndarray, np.ndarray]:
        """False-positive and true-positive rates."""
        return self.false_alarms / self.false_alarms[-1], self.hits / self.hits[-1]

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.hits, self.false_alarms) / (self.hits[-1] * self.false_alarms[-1]))

    @property
    def average_precision(self) -> float:
        precision = self.hits[1:] / (self.hits[1:] + self.false_alarms[1:])
        return float(np.sum(np.diff(self.hits) * precision) / self.hits[-1])

    @property
    def equal_error_rate(self) -> float:
        false_rate, true_rate = self.rates
        return float(np.interp(1.0, false_rate + true_rate, false_rate))
