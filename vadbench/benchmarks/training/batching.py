"""From chosen samples to a batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from vadbench.benchmarks.training.segments import UNKNOWN_SCENE, Segment
from vadbench.registry.method import Batch, View

# Most of a fixed camera's picture is still and soon learned. Of this many random crops, the one that changes most wins.
CROP_CANDIDATES = 8


@dataclass(frozen=True)
class LoadedSegment:
    segment: Segment
    frames: Tensor  # (T, H, W, C)
    derived: Tensor | None  # (T, c, H, W)


Sample = tuple[LoadedSegment, int]  # The second is the first frame.


def gather(samples: Sequence[Sample], span: int, extra: int, crop: int | None) -> Batch:
    frames, derived, windows = [], [], []
    for loaded, start in samples:
        rows, columns = _busy_crop(loaded.frames, start + span - 1, crop) if crop else (slice(None), slice(None))
        windows.append((rows, columns))
        frames.append(_run(loaded.frames[:, rows, columns], start, span + extra))
        if loaded.derived is not None:
            derived.append(_run(loaded.derived[..., rows, columns], start, span))
    view = view_of([loaded.segment for loaded, _ in samples], frames[0].device)
    if view and crop:
        covered = (
            torch.stack([torch.arange(each.start, each.stop) for each in axis]) for axis in zip(*windows, strict=True)
        )
        view = View(view.scene, *(indices.to(view.scene.device) for indices in covered))
    return Batch(torch.stack(frames), view, torch.stack(derived) if derived else None)


def view_of(segments: Sequence[Segment], device: torch.device) -> View | None:
    scenes = [segment.scene for segment in segments]
    return None if UNKNOWN_SCENE in scenes else View(torch.tensor(scenes).to(device, non_blocking=True))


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
