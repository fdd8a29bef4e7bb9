import numpy as np

from vadbench.registry.catalog import register
from vadbench.registry.objects import ObjectMethod, ObjectScores
from vadbench.registry.tracks import Tracks


@register("box_count")
class BoxCount(ObjectMethod):
    """Counts the objects in a frame."""

    def score_tracks(self, tracks: Tracks) -> ObjectScores:
        counts = np.bincount(tracks.frames, minlength=tracks.length).astype(np.float32)
        return ObjectScores(counts, counts[tracks.frames])
