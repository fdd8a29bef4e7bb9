"""The output of a method's extractors, computed once for each frame of a clip."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from vadbench.data import cache
from vadbench.data.cache import CachedArray
from vadbench.data.video.pacing import Shot
from vadbench.engine.attributes import attributes_hash
from vadbench.files import digest
from vadbench.registry.capabilities import UsesExtractors
from vadbench.registry.method import Component, Extractor, Method, View, to_signed
from vadbench.registry.modules import state_hash
from vadbench.registry.objects import MOST_BOXES, ObjectSource
from vadbench.registry.plugins import source_hash
from vadbench.registry.tracks import Tracks

BATCH = 16


def extract(
    method: Method,
    clips: Sequence[CachedArray],
    device: torch.device,
    scenes: Sequence[int | None] | None = None,
    shots: Sequence[Shot] = (),
) -> list[dict[str, CachedArray]]:
    """For each clip's frames, each extractor's rows. `scenes` are given for training clips, and only for them.

    `shots` are the same frames, whose given tracks take the place of a source of objects.
    """
    outputs = [_given_rows(method, shot.tracks) for shot in shots] or [{} for _ in clips]
    for name, extractor in _extractors(method, training=scenes is not None).items():
        if outputs and name not in outputs[0]:
            for own, rows in zip(outputs, cached_rows(name, extractor, clips, device, scenes), strict=True):
                own[name] = rows
    return outputs


class _GivenRows(CachedArray):
    """As quick to make as to read, and nothing else may take their place."""

    def is_stored(self) -> bool:
        return True

    def load(self) -> np.ndarray:
        return np.asarray(self.make_rows())


def _given_rows(method: Method, tracks: Tracks | None) -> dict[str, CachedArray]:
    """The dataset's own boxes, in the form of those that a method on frames would find."""
    if tracks is None:
        return {}
    size, shape = (method.shape.height, method.shape.width), (tracks.length, MOST_BOXES, 5)
    return {
        name: _GivenRows("", "", shape, np.float32, partial(source.rows, tracks.resized(size)))
        for name, source in _extractors(method, training=False).items()
        if isinstance(source, ObjectSource)
    }


def _extractors(method: Method, *, training: bool) -> Mapping[str, Extractor]:
    return method.extractors(training=training) if isinstance(method, UsesExtractors) else {}


def cached_rows(
    name: str,
    extractor: Extractor,
    clips: Sequence[CachedArray],
    device: torch.device,
    scenes: Sequence[int | None] | None = None,
) -> list[CachedArray]:
    row_shape = next(_rows(extractor, clips[0], None, device, 1)).shape
    dtype = np.float16 if scenes is not None and row_shape[1:] == clips[0].shape[1:3] else np.float32
    group, identity, arrays = f"extracted-{type(extractor).__name__}", identity_of(extractor, device), []
    for frames, scene in zip(clips, scenes or [None] * len(clips), strict=True):
        rows = partial(_rows, extractor, frames, scene, device, BATCH)
        key = digest(frames.key, scene, identity, dtype.__name__)
        # Kept rows may spare the decoding, and with it the naming of a damaged frame. Training decodes anyway.
        worth_keeping = frames.worth_keeping if scenes is None else lambda: True
        arrays.append(CachedArray(group, key, (frames.shape[0], *row_shape), dtype, rows, worth_keeping))
    cache.fill(arrays, f"Computing {name}", parallel=False)
    return arrays


def identity_of(extractor: Component, device: torch.device) -> str:
    """A hash of all that an extractor's rows depend on, their input aside."""
    parts = [part.identity for part in extractor.modules() if isinstance(part, Component)]
    code = type(extractor).__name__, source_hash(type(extractor))
    return digest(parts, code, state_hash(extractor.state_dict()), attributes_hash(extractor, device), device.type)


def serve_given(shot: Shot, stream: Method, start: int = 0) -> None:
    serve_tracks(shot.tracks, stream, start)


def serve_tracks(tracks: Tracks | None, stream: Method, start: int = 0) -> None:
    serve(_given_rows(stream, tracks), stream, start)


def serve(outputs: dict[str, CachedArray], stream: Method, start: int = 0) -> None:
    """Let the next `score` calls, which go on without a gap from row `start`, read what the cache holds."""
    held = {name: each.load() for name, each in outputs.items() if each.is_stored()}

    def cached_rows(frames: Tensor) -> dict[str, Tensor]:
        nonlocal start
        rows, start = slice(start, start + len(frames)), start + len(frames) - stream.window + 1
        return {name: torch.tensor(each[rows], device=frames.device) for name, each in held.items()}

    if isinstance(stream, UsesExtractors):
        stream.cached_rows = cached_rows


def _rows(
    extractor: Extractor, clip: CachedArray, scene: int | None, device: torch.device, batch: int
) -> Iterator[np.ndarray]:
    view = None if scene is None else View(torch.tensor([scene], device=device))
    source, before = clip.rows(), list[np.ndarray]()
    while new := list(islice(source, max(batch, extractor.lookback + 1))):
        frames = before + new
        with torch.no_grad():
            rows = extractor.extract(to_signed(torch.from_numpy(np.stack(frames)).to(device))[None], view)
        yield from rows[0, len(before) :].float().cpu().numpy()
        before = frames[len(frames) - extractor.lookback :]
