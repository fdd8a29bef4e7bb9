"""From chosen samples to a batch."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from vadbench.engine.training.segments import UNKNOWN_SCENE, Segment
from vadbench.registry.method import Batch, View

# Most of a fixed camera's picture is still and soon learned. Of this many random crops, the one that changes most wins.
CROP_CANDIDATES = 8


@dataclass(frozen=True)
class LoadedSegment:
    segment: Segment
    frames: Tensor  # (T, H, W, C)
    extracted: Mapping[str, Tensor] = field(default_factory=dict)  # Each (T, ...)


Sample = tuple[LoadedSegment, int]  # The second is the first frame.


def gather(samples: Sequence[Sample], span: int, extra: int, crop: int | None) -> Batch:
    frames, windows, extracted = [], [], defaultdict(list)
    for loaded, start in samples:
        rows, columns = _busy_crop(loaded.frames, start + span - 1, crop) if crop else (slice(None), slice(None))
        windows.append((rows, columns))
        frames.append(_run(loaded.frames[:, rows, columns], start, span + extra))
        for name, each in loaded.extracted.items():
            is_image = each.shape[2:] == loaded.frames.shape[1:3]
            extracted[name].append(_run(each[..., rows, columns] if is_image else each, start, span))
    scenes = [loaded.segment.scene for loaded, _ in samples]
    axes = zip(*windows, strict=True) if crop else ()
    covered = [torch.stack([torch.arange(each.start, each.stop) for each in axis]) for axis in axes]
    device = frames[0].device
    view = View(*(each.to(device, non_blocking=device.type == "cuda") for each in (torch.tensor(scenes), *covered)))
    stacked = {name: torch.stack(runs) for name, runs in extracted.items()}
    return Batch(torch.stack(frames), None if UNKNOWN_SCENE in scenes else view, stacked)


def _busy_crop(frames: Tensor, last: int, side: int) -> tuple[slice, slice]:
    first = max(0, min(last, len(frames) - 1) - 1)
    pair = frames[first : first + 2]

    def along(size: int) -> list[slice]:
        # Drawn past the edges and pushed back, or a crop would hardly ever show the frame's border.
        starts = torch.randint(-side // 4, max(0, size - side) + side // 4, (CROP_CANDIDATES,))
        return [slice(start, min(size, start + side)) for start in starts.clamp(0, max(0, size - side)).tolist()]

    candidates = list(zip(along(frames.shape[1]), along(frames.shape[2]), strict=True))
    crops = torch.stack([pair[:, rows, columns] for rows, columns in candidates]).float()
    return candidates[int((crops[:, -1] - crops[:, 0]).square().sum((1, 2, 3)).argmax())]


def _run(frames: Tensor, start: int, length: int) -> Tensor:
    """`length` frames from `start`; past the end they turn round and play backwards."""
    if start + length <= len(frames):
        return frames[start : start + length]
    last = max(1, len(frames) - 1)
    return frames[(last - (torch.arange(start, start + length) % (2 * last) - last).abs()).clamp(max=len(frames) - 1)]
