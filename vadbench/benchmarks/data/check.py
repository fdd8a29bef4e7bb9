"""Checking a dataset from end to end: what is there, and everything that is wrong with it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from vadbench.benchmarks.data.clips import Clip, open_clip
from vadbench.benchmarks.data.datasets import read_all_labels, read_labels
from vadbench.benchmarks.data.locate import SPLIT_FOLDERS, Location, Split, locate_any
from vadbench.benchmarks.data.masks import masks_of
from vadbench.benchmarks.threads import in_parallel
from vadbench.errors import UserError
from vadbench.progress import progress
from vadbench.registry.schema import FrameShape

_THUMBNAIL = FrameShape(height=8, width=8, colour=False)


@dataclass(frozen=True)
class SplitSummary:
    clips: int
    frames: int
    sizes: list[str]
    partial: bool


@dataclass
class Findings:
    """`problems` stop a run; `notes` do not."""

    name: str
    folder: Path
    splits: dict[Split, SplitSummary] = field(default_factory=dict)
    label_source: str = ""
    labelled_frames: int = 0
    abnormal_frames: int = 0
    clips_with_masks: int = 0
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def check_dataset(name_or_dir: str | Path, data_root: str | Path | None = None) -> Findings:
    """Decode every frame and read every label. A fault in one clip does not hide those in others."""
    location, lacking = locate_any(name_or_dir, data_root)
    findings = Findings(location.name, location.folder, problems=lacking)
    opened = {split: _check_split(location, split, findings) for split in SPLIT_FOLDERS}
    _note_shared_clips(opened["training"], opened["testing"], findings)
    # With a test clip unread, its labels would only be reported as a second fault.
    if location.label_path and len(opened["testing"]) == len(location.clips("testing")):
        try:
            _check_labels(location, opened["testing"], findings)
        except UserError as error:
            findings.problems.append(str(error))
    findings.clips_with_masks = len(masks_of(location, opened["testing"]))
    return findings


def _check_split(location: Location, split: Split, findings: Findings) -> list[Clip]:
    paths = location.clips(split)
    with progress(f"Decoding {split} clips", len(paths)) as advance:
        outcomes = in_parallel(lambda path: _decode(path, advance), paths)
    clips = [outcome for outcome in outcomes if isinstance(outcome, Clip)]
    findings.problems += [outcome for outcome in outcomes if isinstance(outcome, str)]
    findings.notes += [
        f"The {split} frame {name} cannot be decoded and takes its neighbour's pixels."
        for clip in clips
        for name in clip.repaired
    ]
    lengths, whole = [clip.length for clip in clips], location.benchmark
    partial = whole is not None and (whole.lacks_training if split == "training" else whole.lacks_testing)(lengths)
    if whole and partial and clips:
        expected = (
            f"{whole.train_clips} with {whole.train_frames:,} frames" if split == "training" else whole.test_clips
        )
        findings.notes.append(f"A partial copy: {len(clips)} {split} clips of {expected}. Results will be marked.")
    sizes = sorted({f"{clip.size[1]}x{clip.size[0]}" for clip in clips})
    findings.splits[split] = SplitSummary(len(clips), sum(lengths), sizes, partial)
    return clips


def _decode(path: Path, advance: Callable[[int], None]) -> Clip | str:
    try:
        clip = open_clip(path)
        for _frame in clip.read(_THUMBNAIL):
            pass
    except (UserError, OSError) as error:
        return str(error)
    finally:
        advance(1)
    return clip


def _note_shared_clips(training: list[Clip], testing: list[Clip], findings: Findings) -> None:
    lengths = {clip.length for clip in training} & {clip.length for clip in testing}
    seen = {clip.fingerprint: clip for clip in training if clip.length in lengths}
    findings.notes += [
        f"Test clip '{clip.name}' is a copy of training clip '{seen[clip.fingerprint].name}', which flatters results."
        for clip in testing
        if clip.length in lengths and clip.fingerprint in seen
    ]


def _check_labels(location: Location, clips: list[Clip], findings: Findings) -> None:
    labels = read_labels(location, {clip.name: clip.length for clip in clips}) if clips else read_all_labels(location)
    if labels:
        findings.label_source = labels.source
        findings.labelled_frames = sum(map(len, labels.frames.values()))
        findings.abnormal_frames = sum(int(flags.sum()) for flags in labels.frames.values())
        labels.require_both_classes()
