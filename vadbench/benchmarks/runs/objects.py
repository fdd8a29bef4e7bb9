"""Where the objects of a run come from: the dataset's track files, or the video."""

from collections.abc import Sequence

from vadbench.data.datasets.dataset import Dataset
from vadbench.data.datasets.layout import Split
from vadbench.data.datasets.reader import TRACKS_ALONE
from vadbench.data.datasets.tracks import give_tracks
from vadbench.data.video.clips import AbsentClip, Clip
from vadbench.engine.model_folder import Provenance
from vadbench.engine.objects import needs_pixels, source_of, takes_given
from vadbench.errors import UserError
from vadbench.progress import log
from vadbench.registry.catalog import find, list_components
from vadbench.registry.method import Method
from vadbench.registry.schema import GIVEN, MOTION_BOXES


def supply_objects(method: Method, dataset: Dataset, split: Split) -> None:
    """Give the clips their tracks, if the method takes them. Refuse a split that lacks the video which it needs."""
    clips = dataset.train if split == "training" else dataset.test
    if takes_given(method):
        give_tracks(dataset.reader, split, clips)
    absent = [clip for clip in clips if isinstance(clip, AbsentClip) and method.reads != "nothing"]
    if absent and (not takes_given(method) or needs_pixels(method, absent[0])):
        raise UserError(f"{dataset.folder} has {split} tracks and no video. {TRACKS_ALONE}")


def origin_of_objects(method: Method, clips: Sequence[Clip]) -> str:
    """Empty for a method that has no use for objects."""
    if (source := source_of(method)) is None:
        return ""
    if any(clip.tracks is not None for clip in clips):
        return GIVEN
    name = next(each.name for each in list_components(source.kind) if find(source.kind, each.name) is type(source))
    return MOTION_BOXES if name == "auto" else name


def described_objects(clips: Sequence[Clip]) -> str:
    tables = [clip.tracks for clip in clips if clip.tracks is not None]
    poses = " with keypoints" if any("keypoints" in each.columns for each in tables) else ""
    return f"given tracks{poses}" if tables else "objects that are found in the video"


def warn_of_unlike_objects(source: Provenance, target: Dataset) -> None:
    if source.objects != (tested := described_objects(target.test)):
        log.warning(
            "Training on %s has %s, and testing on %s has %s.", source.dataset, source.objects, target.name, tested
        )
