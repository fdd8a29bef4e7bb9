"""Features of each object, each against a density of normal ones."""

from collections.abc import Sequence
from dataclasses import replace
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
from vadbench.zoo.objects.evidence import FrameMaximum, along_tracks
from vadbench.zoo.objects.interfaces import Density, ObjectFeatures, PixelFeatures
from vadbench.zoo.objects.sample import Sample

FEWEST_SAMPLES = 10
Frames = Annotated[int, Field(ge=0, le=1000)]


class Cue(Component):
    """One kind of features, with what is normal for it."""

    scale: Tensor  # The scores that count as 0 and as 1, and the width of a row. Empty if training gave no rows.

    def __init__(self, name: str, features: ObjectFeatures, density: Density) -> None:
        super().__init__()
        self.name, self.features, self.density = name, features, density
        density.has_context = features.has_context
        self.register_fitted("scale")

    def learn(self, sample: Sample, quantiles: tuple[float, float]) -> None:
        rows, clips = (torch.from_numpy(each).to(self.scale.device) for each in sample.drawn())
        low, high = np.quantile(self.density.learn(rows, clips).cpu().numpy(), quantiles)
        self.scale = self.scale.new_tensor([low, high if high > low else low + 1, rows.shape[1]])

    def forward(self, tracks: Tracks) -> np.ndarray:
        """Each box's score: 0 if it is as usual as can be, about 1 at the edge of normal, NaN if it has no features."""
        scores = np.full(len(tracks), np.nan, np.float32)
        if len(self.scale) and (known := np.isfinite(rows := self.features(tracks)).all(1)).any():
            low, high, width = self.scale.tolist()
            if rows.shape[1] != width:
                raise UserError(f"An object's {self.name} has {rows.shape[1]} numbers, and {width:.0f} in training.")
            raw = self.density(torch.from_numpy(rows[known]).to(self.scale))
            if not raw.isfinite().all():
                raise UserError(f"The density of {self.name} gave a score that is NaN or infinite.")
            scores[known] = ((raw - low) / (high - low)).clamp(min=0).cpu().numpy()
        return scores


@register("object_density")
class ObjectDensity(ObjectMethod):
    """Features of each object, each against a density of normal ones; a frame has its worst objects' scores."""

    slots = {**ObjectMethod.slots, "motion": "none"}
    groups = ("object_features", "densities")
    frame_size: Tensor  # Of the training clips. It stands in where a test clip is known by its tracks alone.

    def __init__(
        self,
        parts: Parts,
        *,
        samples: Annotated[int, Field(ge=FEWEST_SAMPLES, le=10_000_000)] = 20_000,
        low: Fraction = 0.0,
        high: Fraction = 0.99,
        compress: bool = True,
        worst: Literal["object", "per_cue"] = "object",
        evidence: Annotated[Sequence[Frames], Field(max_length=8)] = (),
        hold: Frames = 0,
    ) -> None:
        """A density learns from `samples` rows at most, and their `low` and `high` quantiles score 0 and 1.

        `compress` takes log(1 + x) of that. A frame has the score of its `worst` object, or of each cue's worst.
        A box's score is a mean along its track over each span of `evidence`, and lasts `hold` frames if it is lost.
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
        self.evidence, self.hold = evidence, hold
        self.history = max(each.history for each in features.values()) + max(evidence, default=0) + hold
        self.lookahead = max(each.lookahead for each in features.values())
        means = f"means along each track over {' and '.join(map(str, evidence))} frames" if evidence else ""
        self.temporal_filter = "; ".join(filter(None, [means, f"lost tracks fade over {hold} frames" if hold else ""]))
        self.register_fitted("frame_size")

    def object_extractors(self) -> dict[str, ObjectExtractor]:
        return {cue.name: cue.features for cue in self._cues if isinstance(cue.features, ObjectExtractor)}

    def fit(self, footage: Footage) -> None:
        self.eval()
        seed = int(torch.randint(2**31, ()))
        samples = [Sample(self.samples, seed) for _ in self._cues]
        for clip, tracks in footage.tracks(self):
            self.frame_size = self.frame_size.new_tensor(tracks.size)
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
        tracks = replace(tracks, size=tracks.size or tuple(self.frame_size.int().tolist()))
        boxes = np.stack([cue(tracks) for cue in self._cues])
        boxes = along_tracks(np.log1p(boxes) if self.compress else boxes, tracks, self.evidence)
        weights = np.array([cue.features.weight for cue in self._cues], np.float32)
        largest = FrameMaximum(tracks, self.hold)
        objects, cues = weights @ boxes, [largest(each) for each in boxes]
        frames = largest(objects) if self.worst == "object" else weights @ np.stack(cues)
        return ObjectScores(frames, objects, dict(zip(self.cues, cues, strict=True)))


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
