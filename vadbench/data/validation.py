"""The validation score, as it is stored and printed."""

from collections.abc import Collection
from statistics import fmean
from typing import Literal, get_args

from pydantic import Field

from vadbench.data.stored import Stored
from vadbench.registry.schema import Fraction

MadeAnomaly = Literal["sped_up", "reversed", "pasted"]
MADE_ANOMALIES: tuple[MadeAnomaly, ...] = get_args(MadeAnomaly)
NORMAL = "normal"
VALIDATION_LOG, VALIDATION_PICTURES = "validation.csv", "validation"


class Validation(Stored):
    # The AUC of each kind of made anomaly against normal excerpts. Kinds that the method trained on are missing.
    aucs: dict[MadeAnomaly, Fraction] = Field(min_length=1)
    excerpts: int

    @property
    def score(self) -> float:
        return self.mean_of(self.aucs)

    def mean_of(self, kinds: Collection[MadeAnomaly]) -> float:
        return fmean(self.aucs[kind] for kind in kinds)

    def __str__(self) -> str:
        kinds = ", ".join(f"{in_words(kind)} {100 * auc:.1f}" for kind, auc in self.aucs.items())
        return f"{100 * self.score:.1f} ({kinds}; {self.excerpts} held-out excerpt{'s' * (self.excerpts > 1)})"


def in_words(kind: str) -> str:
    return kind.replace("_", " ")
