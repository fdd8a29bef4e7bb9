"""The three protocols: what is done to raw scores before they are measured, and which frames count."""

import numpy as np

from vadbench.data.scorefile import SCORE, ClipScores, require_finite
from vadbench.errors import UserError, unknown
from vadbench.registry.schema import PROTOCOLS, Native, Protocol

PerClip = dict[str, np.ndarray]
NORMALIZE = {"standard": "clip", "online": "none"}


def apply_protocol(
    protocol: Protocol,
    scores: ClipScores,
    labels: PerClip,
    native: Native,
    lookahead: int = 0,
    adaptation_frames: int = 0,
) -> tuple[PerClip, PerClip]:
    """The processed scores and the labels of the frames that count, for each labelled clip."""
    if protocol not in PROTOCOLS:
        raise unknown("protocol", protocol, PROTOCOLS)
    steps = native if protocol == "native" else Native.model_validate({"normalize": NORMALIZE[protocol]})
    processed, kept_labels = {}, {}
    for clip, flags in labels.items():
        columns = _columns(clip, scores, len(flags), steps)
        start, stop = max(adaptation_frames, steps.skip_first), len(flags) - steps.skip_last
        if start >= stop:
            raise UserError(
                f"Clip '{clip}' has {len(flags)} frames, and the {protocol} protocol leaves out the first {start} "
                f"and the last {steps.skip_last}. It needs at least {start + steps.skip_last + 1}."
            )
        values = _post_process({name: column[start:stop] for name, column in columns.items()}, steps)
        processed[clip] = delay(values, lookahead) if protocol == "online" else values
        kept_labels[clip] = flags[start:stop]
    return processed, kept_labels


def min_max(values: np.ndarray) -> np.ndarray:
    """Scaled to [0, 1]; all 0 if the values are equal."""
    halves = values / 2  # Their range cannot overflow.
    low, high = halves.min(), halves.max()
    return (halves - low) / (high - low) if high > low else np.zeros(len(values))


def delay(values: np.ndarray, frames: int) -> np.ndarray:
    return values[np.maximum(np.arange(len(values)) - frames, 0)]


def _columns(clip: str, scores: ClipScores, length: int, steps: Native) -> PerClip:
    if clip not in scores:
        raise UserError(f"Clip '{clip}' has labels but no scores.")
    columns = {}
    for name in steps.mix or [SCORE]:
        if name not in scores[clip]:
            raise unknown("cue in native.mix:", name, scores[clip])
        columns[name] = np.asarray(scores[clip][name], np.float64)
        if len(columns[name]) != length:
            raise UserError(f"Clip '{clip}' has {len(columns[name])} scores and {length} labelled frames.")
        require_finite(clip, columns[name], f"Column '{name}'")
    return columns


def _post_process(columns: PerClip, steps: Native) -> np.ndarray:
    if steps.normalize == "clip":
        columns = {name: min_max(column) for name, column in columns.items()}
    values = np.sum([steps.mix.get(name, 1.0) * column for name, column in columns.items()], axis=0)
    if steps.carry:
        values = (1 - steps.carry) * values + steps.carry * delay(values, 1)
    if steps.truncate * steps.smooth < 0.5:  # The kernel has one tap.
        return values
    from scipy.ndimage import gaussian_filter1d  # Late, since `compare` seldom needs it.

    return gaussian_filter1d(values, steps.smooth, mode=steps.border, truncate=steps.truncate)
