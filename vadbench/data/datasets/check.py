"""Checking a dataset from end to end: what is there, and everything that is wrong with it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from vadbench.data.datasets.dataset import read_all_labels, read_labels
from vadbench.data.datasets.locate import SPLIT_FOLDERS, Location, Split, locate_any
from vadbench.data.datasets.masks import masks_of
from vadbench.data.faults import noting
from vadbench.data.names import listed
from vadbench.data.video.clips import Clip, clip_names, open_clip
from vadbench.data.video.search import MOST_NAMED
from vadbench.errors import UserError
from vadbench.progress import progress
from vadbench.registry.schema import FrameShape
from vadbench.threads import in_parallel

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
    normal_clips: list[str] = field(default_factory=list)
    clips_with_masks: int = 0
    lost_frames: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def check_dataset(name_or_dir: str | Path, data_root: str | Path | None = None) -> Findings:
    """Decode every frame and read every label. A fault in one clip does not hide those in others."""
    location, lacking = locate_any(name_or_dir, data_root)
    findings = Findings(location.name, location.folder, problems=lacking)
    opened = {split: _check_split(location, split, findings) for split in SPLIT_FOLDERS}
    _note_shared_clips(opened["training"], opened["testing"], findings)
    if location.label_path:
        with noting(findings.problems):
            _check_labels(location, opened["testing"], findings)
    for masks in masks_of(location, opened["testing"]).values():
        with noting(findings.problems):
            read_mask = masks.open()
            for frame in range(masks.length):
                read_mask(frame)
            findings.clips_with_masks += 1
    return findings


def _check_split(location: Location, split: Split, findings: Findings) -> list[Clip]:
    paths = location.clips(split)
    with progress(f"Decoding {split} clips", len(paths)) as advance:
        outcomes = in_parallel(
            lambda named: _decode(*named, split, advance), zip(paths, clip_names(paths), strict=True)
        )
    clips = [outcome for outcome in outcomes if isinstance(outcome, Clip)]
    findings.problems += [outcome for outcome in outcomes if isinstance(outcome, str)]
    lost = [name for clip in clips for name in clip.repaired]
    findings.lost_frames += lost
    findings.notes += [f"Lost from the {split} clips: {name}" for name in lost]
    if passed_over := [path.relative_to(location.folder) for path in location.passed_over(split)]:
        findings.notes.append(f"No video, and passed over: {listed(passed_over, MOST_NAMED)}.")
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


def _decode(path: Path, name: str, split: Split, advance: Callable[[int], None]) -> Clip | str:
    try:
        clip = open_clip(path)
        clip.name = name
        for _frame in clip.read(_THUMBNAIL):
            pass
        if split == "testing":
            clip.require_aligned()
    except (UserError, OSError) as error:
        return str(error)
    finally:
        advance(1)
    return clip


def _note_shared_clips(training: list[Clip], testing: list[Clip], findings: Findings) -> None:
    lengths = {clip.length for clip in training} & {clip.length for clip in testing}
    seen = {clip.fingerprint: clip for clip in training if clip.length in lengths}
    findings.notes += [
        f"Test clip '{clip.name}' is a copy of training clip '{seen[clip.fingerprint].name}', which a run leaves out."
        for clip in testing
        if clip.length in lengths and clip.fingerprint in seen
    ]


def _check_labels(location: Location, clips: list[Clip], findings: Findings) -> None:
    names, read = clip_names(location.clips("testing")), {clip.name for clip in clips}
    unread = dict.fromkeys(name for name in names if name not in read)
    labels = read_labels(location, clips, unread) if names else read_all_labels(location)
    if labels and not unread:
        findings.label_source = labels.source
        findings.labelled_frames = sum(map(len, labels.frames.values()))
        findings.abnormal_frames = sum(int(flags.sum()) for flags in labels.frames.values())
        findings.normal_clips = [name for name, flags in labels.frames.items() if not flags.any()]
        labels.require_both_classes()
