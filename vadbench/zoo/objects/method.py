"""Features of each object, each against a density of normal ones."""

from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from vadbench.errors import UserError, unknown
from vadbench.progress import log
from vadbench.registry.build import Parts
from vadbench.registry.catalog import register
from vadbench.registry.method import Component, Footage
from vadbench.registry.objects import ObjectExtractor, ObjectMethod, ObjectScores
from vadbench.registry.schema import Fraction
from vadbench.registry.tracks import Tracks
from vadbench.zoo.objects.interfaces import Density, ObjectFeatures, PixelFeatures
from vadbench.zoo.objects.sample import Sample

FEWEST_SAMPLES = 10


class Cue(Component):
    """One kind of features, with what is normal for it."""

    scale: Tensor  # The scores that count as 0 and as 1, and the width of a row. Empty if training gave no rows.

    def __init__(self, name: str, features: ObjectFeatures, density: Density) -> None:
        super().__init__()
        self.name, self.features, self.density = name, features, density
        self.register_fitted("scale")

    def learn(self, sample: Sample, quantiles: tuple[float, float]) -> None:
        rows, clips = (torch.from_numpy(each).to(self.scale.device) for each in sample.drawn())
        low, high = np.quantile(self.density.learn(rows, clips).cpu().numpy(), quantiles)
        self.scale = self.scale.new_tensor([low, high if high > low else low + 1, rows.shape[1]])

    def forward(self, tracks: Tracks) -> np.ndarray:
        """Each box's score: 0 if it is as usual as can be, or has no features; about 1 at the edge of normal."""
        scores = np.zeros(len(tracks), np.float32)
        if len(self.scale) and (known := np.isfinite(rows := self.features(tracks)).all(1)).any():
            low, high, width = self.scale.tolist()
            if rows.shape[1] != width:
                raise UserError(f"An object's {self.name} has {rows.shape[1]} numbers, and {width:.0f} in training.")
            raw = self.density(torch.from_numpy(rows[known]).to(self.scale))
            scores[known] = ((raw - low) / (high - low)).clamp(min=0).cpu().numpy()
        return scores


@register("object_density")
class ObjectDensity(ObjectMethod):
    """Features of each object, each against a density of normal ones; a frame has its worst objects' scores."""

    slots = {**ObjectMethod.slots, "motion": "none"}
    groups = ("object_features", "densities")

    def __init__(
        self,
        parts: Parts,
        *,
        samples: Annotated[int, Field(ge=FEWEST_SAMPLES, le=10_000_000)] = 20_000,
        low: Fraction = 0.5,
        high: Fraction = 0.99,
        compress: bool = True,
        worst: Literal["object", "per_cue"] = "object",
    ) -> None:
        """A density learns from `samples` rows at most, and their `low` and `high` quantiles score 0 and 1.

        `compress` takes log(1 + x) of that. A frame has the score of its `worst` object, or of each cue's worst.
        """
        super().__init__(parts)
        if low >= high:
            raise UserError(f"method.low must be below method.high; got {low:g} and {high:g}.")
        self.samples, self.quantiles, self.compress, self.worst = samples, (low, high), compress, worst
        # Sorted, so that a checkpoint's keys do not depend on the order in the recipe.
        features = dict(sorted(parts.make_all(ObjectFeatures, parts).items()))
        if not features:
            raise UserError("'object_features' needs at least one entry. See `vadbench list object_features`.")
        self.cues = list(features)
        self._cues = [Cue(name, each, _density_for(name, self.cues, parts)) for name, each in features.items()]
        self.cue_parts = nn.ModuleList(self._cues)
        for name, each in features.items():
            if isinstance(each, PixelFeatures):
                each.column = name
        self.history = max(each.history for each in features.values())
        self.lookahead = max(each.lookahead for each in features.values())
        self.follows_tracks = any(each.follows_tracks for each in features.values())

    def object_extractors(self) -> dict[str, ObjectExtractor]:
        return {cue.name: cue.features for cue in self._cues if isinstance(cue.features, ObjectExtractor)}

    def fit(self, footage: Footage) -> None:
        self.eval()
        seed = int(torch.randint(2**31, ()))
        samples = [Sample(self.samples, seed) for _ in self._cues]
        for clip, tracks in footage.tracks(self):
            for cue, sample in zip(self._cues, samples, strict=True):
                sample.add(cue.features(tracks), clip, tracks.frames)
        if not any(len(sample) >= FEWEST_SAMPLES for sample in samples):
            raise UserError(
                f"Fewer than {FEWEST_SAMPLES} objects of the normal footage have {' or '.join(self.cues)} features. "
                "Give more footage, or other objects: see `vadbench list objects`."
            )
        for cue, sample in zip(self._cues, samples, strict=True):
            if len(sample) >= FEWEST_SAMPLES:
                cue.learn(sample, self.quantiles)
            else:
                log.info("The normal footage's objects have no %s, so that cue is left out.", cue.name)

    def score_tracks(self, tracks: Tracks) -> ObjectScores:
        boxes = np.stack([cue(tracks) for cue in self._cues])
        boxes = np.log1p(boxes) if self.compress else boxes
        weights = np.array([cue.features.weight for cue in self._cues], np.float32)
        objects, cues = weights @ boxes, [_largest(each, tracks) for each in boxes]
        frames = _largest(objects, tracks) if self.worst == "object" else weights @ np.stack(cues)
        return ObjectScores(frames, objects, dict(zip(self.cues, cues, strict=True)))


def _largest(scores: np.ndarray, tracks: Tracks) -> np.ndarray:
    largest = np.zeros(tracks.length, np.float32)
    np.maximum.at(largest, tracks.frames, scores)
    return largest


def _density_for(name: str, cues: list[str], parts: Parts) -> Density:
    densities = parts.make_all(Density)
    for key, density in densities.items():
        for stray in set(density.features) - set(cues):
            raise unknown(f"entry of object_features in densities.{key}.features:", stray, cues)
    named = [each for each in densities.values() if name in each.features]
    fitting = named or [each for each in densities.values() if not each.features]
    if len(fitting) != 1:
        raise UserError(
            f"The cue '{name}' has {len(fitting)} densities and needs one. Give each entry of 'densities' its "
            "features, as in: densities: {mixture: {features: [flow]}, neighbours: {}}"
        )
    return fitting[0]
