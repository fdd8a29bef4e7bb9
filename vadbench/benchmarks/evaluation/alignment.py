"""Putting other tools' scores on a dataset's frames. Where that would take a guess, they are refused."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from vadbench.benchmarks.evaluation.external import ALL_CLIPS, ExternalScores
from vadbench.benchmarks.evaluation.protocols import PerClip
from vadbench.data.names import ClipNames, listed
from vadbench.data.problems import each_of, noting, refuse
from vadbench.data.scorefile import require_finite
from vadbench.data.stored import MAX_FRAME_NUMBER
from vadbench.errors import UserError
from vadbench.registry.schema import Native

# Predictors lack a clip's first frames, and methods that score the middle of a window lack some at both ends.
SKIP_HINT = (
    "If the tool leaves frames unscored, say how many at each end of a clip with --skip-first and --skip-last. "
    "Only its code or its paper can tell."
)


def own_lengths(scores: ExternalScores, steps: Native) -> dict[str, int | None]:
    """The clips' lengths by the scores alone."""
    if scores.is_flat:
        raise UserError(
            f"{scores.where} is one array, and without the test clips nothing says where each clip ends. "
            "Give a CSV with clip,frame,score, or a .npz with an array for each clip."
        )
    lowest = min(int(frames.min()) for frames in scores.frames.values()) if scores.frames else None
    if steps.skip_last or (steps.skip_first and (lowest is None or lowest == 1 == steps.skip_first)):
        raise UserError(
            f"Without the test clips nothing says whether {scores.where} holds the frames to be skipped. "
            "Put the clips beside the labels."
        )
    if scores.frames is None:
        return {clip: len(values) for clip, values in scores.values.items()}
    first = lowest in (1, steps.skip_first + 1)
    lengths = {clip: int(frames.max()) + 1 - first for clip, frames in scores.frames.items()}
    if sum(lengths.values()) > MAX_FRAME_NUMBER:
        raise UserError(f"{scores.where} numbers more than {MAX_FRAME_NUMBER:,} frames, which is the limit.")
    return dict(lengths)


def flat_sizes(scores: ExternalScores, labels: PerClip, steps: Native) -> list[int] | None:
    """How many of one array's scores each clip has: all, or all but the skipped. None if neither fits."""
    for unscored in (0, steps.skip_first + steps.skip_last):
        sizes = [len(flags) - unscored for flags in labels.values()]
        if sum(sizes) == scores.count and min(sizes) > 0:
            return sizes
    return None


def align(scores: ExternalScores, labels: PerClip, steps: Native) -> PerClip:
    """A score for every frame of the clips that have any. Only frames to be skipped may come without one."""
    where, lengths = scores.where, {clip: len(flags) for clip, flags in labels.items()}
    if scores.is_flat:
        if not (sizes := flat_sizes(scores, labels, steps)):
            total = sum(lengths.values())
            raise UserError(
                f"{where} holds {scores.count} scores, and the {len(lengths)} test clips have {total} frames. "
                f"{SKIP_HINT * (scores.count < total)}"
            )
        parts = np.split(scores.values[ALL_CLIPS], np.cumsum(sizes)[:-1])
        scores = replace(scores, values=dict(zip(labels, parts, strict=True)))
    names = ClipNames(lengths)
    spellings: dict[str, list[str]] = {}
    for typed, clip in each_of({typed: typed for typed in scores.values}, lambda t: names.match(t, where)).items():
        if clip in spellings and scores.frames is None:
            raise UserError(f"{where}: {listed([*spellings[clip], typed])} are all clip '{clip}'. Keep one.")
        spellings.setdefault(clip, []).append(typed)

    def gathered(column: PerClip) -> PerClip:
        return {clip: np.concatenate([column[t] for t in spellings[clip]]) for clip in lengths if clip in spellings}

    values, frames = gathered(scores.values), gathered(scores.frames) if scores.frames else {}
    first = _first_frame_number(where, frames, lengths, steps) if frames else 0
    placed = {}
    faults: list[str] = []
    for clip, own in values.items():
        with noting(faults):
            counts = f"{where}: clip '{clip}' has {len(own)} scores and {lengths[clip]} frames"
            if not scores.frames:
                frames[clip] = _array_frames(counts, len(own), lengths[clip], steps)
            _check_frames(counts, frames[clip], lengths[clip], first, steps)
            placed[clip] = _place(where, clip, frames[clip] - first, own, lengths[clip], first, steps)
    if faults and any(len(own) < lengths[clip] for clip, own in values.items()):
        faults[-1] += f"\n{SKIP_HINT}"
    refuse(faults)
    for column, classes in scores.classes.items():
        for clip, said in gathered(classes).items():
            if len(wrong := frames[clip][said == ~labels[clip][frames[clip] - first]]):
                raise UserError(
                    f"{where}: the column '{column}' differs from the dataset's labels at frame {wrong.min()} of clip "
                    f"'{clip}'. Check the frame numbers, or remove the column if it does not hold these labels."
                )
    return placed


def _first_frame_number(where: str, frames: PerClip, lengths: Mapping[str, int], steps: Native) -> int:
    """0 or 1, whichever keeps the rows inside their clips and covers the frames that count."""
    lowest = min(numbers.min() for numbers in frames.values())
    if lowest == 0 or any(numbers.max() >= lengths[clip] for clip, numbers in frames.items()):
        return int(lowest > 0)
    fits = [
        all(
            numbers.min() - first <= steps.skip_first and lengths[clip] - 1 - (numbers.max() - first) <= steps.skip_last
            for clip, numbers in frames.items()
        )
        for first in (0, 1)
    ]
    if all(fits):
        raise UserError(
            f"{where} lacks frames at both ends of each clip, so its frames could count from 0 or from 1. "
            "Skip exactly the frames that it lacks, or add rows with an empty score for them."
        )
    return int(fits[1])


def _array_frames(counts: str, count: int, length: int, steps: Native) -> np.ndarray:
    if count not in (length, length - steps.skip_first - steps.skip_last):
        raise UserError(f"{counts}.")
    return np.arange(count) + (steps.skip_first if count < length else 0)


def _check_frames(counts: str, frames: np.ndarray, length: int, first: int, steps: Native) -> None:
    if frames.max() - first >= length:
        raise UserError(f"{counts}; frame {frames.max()} is past its end, as the file counts from {first}.")
    rows = np.bincount(frames - first, minlength=length)
    if rows.max() > 1:
        raise UserError(f"{counts}; frame {rows.argmax() + first} is there twice. Keep one row for each frame.")
    if len(missing := np.flatnonzero(rows[steps.skip_first : max(length - steps.skip_last, 0)] == 0)):
        raise UserError(f"{counts}; frame {missing[0] + steps.skip_first + first} has none.")


def _place(
    where: str, clip: str, frames: np.ndarray, values: np.ndarray, length: int, first: int, steps: Native
) -> np.ndarray:
    scores = np.full(length, np.nan)
    scores[frames] = values
    require_finite(clip, scores[steps.skip_first : max(length - steps.skip_last, 0)], where, first + steps.skip_first)
    # A skipped frame without a score takes the nearest one, as in a run.
    known = np.flatnonzero(np.isfinite(scores))
    if len(known) == 0:
        raise UserError(f"{where}: clip '{clip}' has no finite score.")
    return scores[known[np.minimum(np.searchsorted(known, np.arange(length)), len(known) - 1)]]
