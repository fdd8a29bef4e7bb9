"""The ways in which test footage can be spoilt, and their strengths. Tables read this, so it needs no NumPy."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from vadbench.errors import UserError, unknown


class Kind(NamedTuple):
    unit: str
    usual: tuple[float, ...]  # From mild to strong.
    limits: tuple[float, float]


KINDS = {
    "noise": Kind("standard deviation in grey levels", (5, 10, 20), (0.5, 255)),
    "compression": Kind("JPEG quality", (40, 20, 10), (1, 100)),
    "blur": Kind("Gaussian sigma in pixels", (1, 2, 4), (0.3, 50)),
    "darkness": Kind("% of brightness lost", (50, 75, 90), (1, 99)),
    "dropped": Kind("% of frames replaced by the one before", (5, 10, 25), (1, 90)),
}


@dataclass(frozen=True)
class Corruption:
    kind: str
    strength: float

    def __str__(self) -> str:
        return f"{self.kind}={self.strength:g}"

    @property
    def order(self) -> tuple[int, float]:
        """By kind, from mild to strong."""
        mild, *_, strong = KINDS[self.kind].usual
        return list(KINDS).index(self.kind), self.strength if mild < strong else -self.strength


def parse_corruptions(texts: Iterable[str]) -> list[Corruption]:
    """From `all`, kinds such as `noise` for their usual strengths, and `noise=12`. Commas separate several."""
    corruptions = []
    for text in filter(None, (each.strip().lower() for several in texts for each in several.split(","))):
        kind, equals, strength = (part.strip() for part in text.partition("="))
        if kind not in KINDS and text != "all":
            raise unknown("corruption", text, ["all", *KINDS])
        for each in KINDS if text == "all" else [kind]:
            strengths = [_strength(each, strength)] if equals else KINDS[each].usual
            corruptions += [Corruption(each, value) for value in strengths]
    return list(dict.fromkeys(corruptions))


def _strength(kind: str, text: str) -> float:
    (low, high), is_whole = KINDS[kind].limits, kind == "compression"
    try:
        value = int(text) if is_whole else float(f"{float(text):g}")  # As its name will show it.
        if low <= value <= high:
            return value
    except ValueError:
        pass
    number = "a whole number" if is_whole else "a number"
    raise UserError(f"--corrupt {kind} takes {number} from {low:g} to {high:g} ({KINDS[kind].unit}); got '{text}'.")
