"""How a trained method uses its memories, on a few windows of the test clips. No label is read."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from vadbench.benchmarks.records import MemoryUse
from vadbench.data.video.cached import decoded
from vadbench.data.video.pacing import Shot
from vadbench.engine.streams import Engine
from vadbench.registry.capabilities import MemoryRead, Remembers

MOST_CLIPS = 12
# An item is in use if it suits this much of its even share of the places best.
LEAST_SHARE = 0.1


def memory_use(engine: Engine, shots: Sequence[Shot]) -> list[MemoryUse]:
    """From the middle window of evenly spread clips."""
    method, tallies = engine.method, defaultdict(list)
    for shot in shots[:: -(-len(shots) // MOST_CLIPS)]:
        if not isinstance(stream := method.open_stream(shot.length), Remembers):
            break
        rows = decoded(shot, method.shape).rows((shot.length - method.window) // 2)
        frames = torch.from_numpy(np.stack(list(islice(rows, method.window)))).to(engine.device)
        with torch.no_grad():
            for name, read in stream.memory_reads(frames):
                tallies[name].append(_tally(read))
    return [_summary(name, each) for name, each in tallies.items()]


def _tally(each: MemoryRead) -> tuple[Tensor, Tensor, Tensor]:
    """The places that each item suits best; the read's summed squares about its map's mean, and about zero."""
    places = torch.bincount(each.affinity.argmax(-1).flatten(), minlength=each.affinity.shape[-1])
    read = each.read.cpu().double()
    return places.cpu(), (read - read.mean((2, 3), keepdim=True)).square().sum(), read.square().sum()


def _summary(name: str, tallies: Sequence[tuple[Tensor, Tensor, Tensor]]) -> MemoryUse:
    places, spread, size = (torch.stack(column).sum(0) for column in zip(*tallies, strict=True))
    in_use = int((places >= LEAST_SHARE * places.double().mean()).sum())
    return MemoryUse(name=name, items=len(places), in_use=in_use, variation=float(spread / size) ** 0.5 if size else 0)
