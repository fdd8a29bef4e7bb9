"""Where the objects of a run come from: the dataset's track files, or the video."""

from collections.abc import Sequence

from vadbench.data.datasets.dataset import Dataset
from vadbench.data.datasets.layout import Split
from vadbench.data.datasets.reader import TRACKS_ALONE
from vadbench.data.datasets.tracks import give_tracks
from vadbench.data.video.clips import AbsentClip, Clip
from vadbench.engine.objects import needs_pixels, takes_given
from vadbench.errors import UserError
from vadbench.registry.method import Method
from vadbench.registry.objects import GIVEN, ObjectSource
from vadbench.registry.schema import Recipe


def supply_objects(method: Method, recipe: Recipe, dataset: Dataset, split: Split) -> None:
    """Give the clips their tracks, if the method takes them. Refuse a split that lacks the video which it needs."""
    clips = dataset.train if split == "training" else dataset.test
    if takes_given(method):
        give_tracks(dataset.reader, split, clips)
    absent = [clip for clip in clips if isinstance(clip, AbsentClip) and method.reads != "nothing"]
    if absent and (not takes_given(method) or needs_pixels(method, absent[0])):
        raise UserError(f"{dataset.folder} has {split} tracks and no video. {TRACKS_ALONE}")


def origin_of_objects(recipe: Recipe, clips: Sequence[Clip]) -> str:
    """Empty for a method that has no use for objects."""
    if (source := recipe.parts.get(ObjectSource.kind)) is None:
        return ""
    if any(clip.tracks is not None for clip in clips):
        return GIVEN
    return "motion_boxes" if source.type == "auto" else source.type
