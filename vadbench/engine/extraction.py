"""The output of a method's extractors, computed once for each frame of a clip."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from vadbench.data import cache
from vadbench.data.cache import CachedArray
from vadbench.files import digest
from vadbench.registry.capabilities import UsesExtractors
from vadbench.registry.method import Component, Extractor, Method, View, to_signed
from vadbench.registry.modules import state_hash
from vadbench.registry.plugins import source_hash

BATCH = 16


def extract(
    method: Method, clips: Sequence[CachedArray], device: torch.device, scenes: Sequence[int | None] | None = None
) -> list[dict[str, CachedArray]]:
    """For each clip's frames, each extractor's rows. `scenes` are given for training clips, and only for them."""
    outputs: list[dict[str, CachedArray]] = [{} for _ in clips]
    training = scenes is not None
    for name, extractor in (method.extractors(training=training) if isinstance(method, UsesExtractors) else {}).items():
        for own, rows in zip(outputs, cached_rows(name, extractor, clips, device, scenes), strict=True):
            own[name] = rows
    return outputs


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
        rows, key = (
            partial(_rows, extractor, frames, scene, device, BATCH),
            digest(frames.key, scene, identity, dtype.__name__),
        )
        # Kept rows may spare the decoding, and with it the naming of a damaged frame. Training decodes anyway.
        worth_keeping = frames.worth_keeping if scenes is None else lambda: True
        arrays.append(CachedArray(group, key, (frames.shape[0], *row_shape), dtype, rows, worth_keeping))
    cache.fill(arrays, f"Computing {name}", parallel=False)
    return arrays


def identity_of(extractor: Component, device: torch.device) -> str:
    """A hash of all that an extractor's rows depend on, their input aside."""
    parts = [part.identity for part in extractor.modules() if isinstance(part, Component)]
    code = type(extractor).__name__, source_hash(type(extractor))
    return digest(parts, code, state_hash(extractor.state_dict()), device.type)


def serve(outputs: dict[str, CachedArray], stream: Method, start: int = 0) -> None:
    """Let the next `score` calls, which go on without a gap from row `start`, read what the cache holds."""

    def cached_rows(frames: Tensor) -> dict[str, Tensor]:
        nonlocal start
        rows, start = slice(start, start + len(frames)), start + len(frames) - stream.window + 1
        held = {name: each for name, each in outputs.items() if each.is_stored()}
        return {name: torch.tensor(each.load()[rows], device=frames.device) for name, each in held.items()}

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
