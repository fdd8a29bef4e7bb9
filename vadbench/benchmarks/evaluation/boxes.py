"""Another tool's scored boxes, put on a dataset's clips and frames."""

from dataclasses import dataclass, replace

import numpy as np

from vadbench.benchmarks.evaluation.protocols import PerClip
from vadbench.data.datasets.dataset import labelled_tracks, read_all_labels, read_labels
from vadbench.data.datasets.reader import DatasetReader
from vadbench.data.labels import Labels
from vadbench.data.names import ClipNames, listed
from vadbench.data.problems import each_of, refuse
from vadbench.data.regions import Regions
from vadbench.data.video.clips import AbsentClip, Clip, open_clips
from vadbench.errors import UserError
from vadbench.progress import log

# How far a frame with no box lies below the lowest box, as a share of the scores' size.
STEP_BELOW = 1e-6


@dataclass(frozen=True)
class ExternalBoxes:
    where: str
    clips: dict[str, Regions]  # Named as typed.


def clips_for(boxes: ExternalBoxes, reader: DatasetReader) -> tuple[list[Clip], Labels]:
    """The clips that a run would test on, or every labelled one if the boxes reach beyond a partial copy."""
    whole, clips = read_all_labels(reader), open_clips(reader.clips("testing"))
    if not clips and whole:
        tracked = ClipNames(reader.track_paths("testing"))
        clips = [AbsentClip(name, len(flags)) for name, flags in whole.frames.items() if tracked.has(name)]
    elif not clips and reader.track_paths("testing"):
        return labelled_tracks(reader)
    elif not clips:
        raise UserError(
            f"{boxes.where} holds boxes, and without the test clips nothing says how many frames have none. "
            "Put the clips beside the labels."
        )
    if whole and not all(map(ClipNames(clip.name for clip in clips).has, boxes.clips)):
        return [AbsentClip(name, len(flags)) for name, flags in whole.frames.items()], whole
    return clips, read_labels(reader, clips)


def align_boxes(boxes: ExternalBoxes, labels: Labels, sign: float) -> dict[str, Regions]:
    """The boxes of every clip, with their scores times `sign`."""
    where, names, faults = boxes.where, ClipNames(labels.frames), []
    parts: dict[str, list[Regions]] = {clip: [] for clip in labels.frames}
    for typed, clip in each_of({typed: typed for typed in boxes.clips}, lambda t: names.match(t, where)).items():
        own, length = boxes.clips[typed], len(labels.frames[clip])
        own = replace(own, scores=sign * own.scores, until=None if own.until is None else sign * own.until)
        if (last := own.frames.max()) >= length:
            faults.append(f"{where}: clip '{clip}' has {length} frames, which count from 0, and a box on frame {last}.")
        if own.until is not None and len(wrong := own.frames[own.until >= own.scores]):
            faults.append(
                f"{where}: on frame {wrong[0]} of clip '{clip}', `until` is no less anomalous than the score."
            )
        parts[clip].append(own)
    refuse(faults)
    if empty := [clip for clip in parts if not parts[clip]]:
        log.warning("%s has no box in %s. That counts as nothing found there.", where, listed(empty))
    return {clip: Regions.joined(own) if own else Regions.none() for clip, own in parts.items()}


def frame_scores(regions: dict[str, Regions], labels: Labels) -> PerClip:
    """A frame's score is its highest box's. Frames with no box rank below all others."""
    scores = np.concatenate([each.scores for each in regions.values()])
    lowest = scores.min() - STEP_BELOW * (np.abs(scores).max() or 1)
    frames = {clip: np.full(len(flags), lowest) for clip, flags in labels.frames.items()}
    for clip, own in regions.items():
        np.maximum.at(frames[clip], own.frames, own.scores)
    return frames
