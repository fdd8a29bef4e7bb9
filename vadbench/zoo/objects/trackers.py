"""Joining boxes into tracks."""

import numpy as np

from vadbench.registry.catalog import register
from vadbench.registry.objects import Tracker
from vadbench.registry.tracks import Tracks


@register("bytetrack")
class ByteTrack(Tracker):
    """ByteTrack."""

    def link(self, tracks: Tracks) -> np.ndarray:
        raise NotImplementedError
