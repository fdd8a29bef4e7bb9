"""The interfaces of the parts that `object_density` is composed from. Sources and trackers are in the registry."""

from collections.abc import Sequence

import numpy as np
from pydantic import PositiveFloat
from torch import Tensor

from vadbench.registry.build import Parts
from vadbench.registry.method import Component
from vadbench.registry.objects import ObjectExtractor
from vadbench.registry.tracks import Tracks


class ObjectFeatures(Component):
    """One cue: a row of numbers for each box."""

    kind = group_key = "object_features"
    history = 0  # The earlier frames whose boxes a row depends on.
    lookahead = 0  # And the later ones.
    has_context = False  # Whether a row's last number mostly tells what to expect of the others.

    def __init__(self, parts: Parts, *, weight: PositiveFloat = 1.0) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, tracks: Tracks) -> np.ndarray:
        """(len(tracks), any). A box that has a NaN in its row gets no score from this cue."""
        raise NotImplementedError


class PixelFeatures(ObjectFeatures, ObjectExtractor):
    """Features that are cut from the frames. Write `describe`; its rows are cached."""

    column = ""  # Its name in the recipe, under which the tracks carry its rows.

    def forward(self, tracks: Tracks) -> np.ndarray:
        return tracks.columns[self.column]


class Density(Component):
    """Learns one cue's normal rows, in a size that does not grow with the footage."""

    kind, group_key = "density", "densities"
    has_context = False  # That of its cue's features.

    def __init__(self, *, features: Sequence[str] = ()) -> None:
        """`features` are the cues that get a density of this kind. With none, all get one that no other names."""
        super().__init__()
        self.features = list(features)

    def learn(self, samples: Tensor, clips: Tensor) -> Tensor:
        """Fit to normal rows (n, d), in random order, each from a numbered clip. Returns their scores as if unseen."""
        raise NotImplementedError

    def forward(self, rows: Tensor) -> Tensor:
        """(n, d) to (n,), each on its own. Higher is less likely."""
        raise NotImplementedError
