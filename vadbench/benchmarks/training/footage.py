"""The training frames, served to a method as stretches, random samples and the batches of the main loop."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count, islice

import numpy as np
import torch
from torch import Tensor

from vadbench.benchmarks import cache
from vadbench.benchmarks.cache import CachedArray
from vadbench.benchmarks.threads import in_parallel, one_ahead
from vadbench.benchmarks.training.batching import Loaded, Sample, gather, view_of
from vadbench.benchmarks.training.pieces import Piece, spread
from vadbench.files import digest
from vadbench.registry.method import Batch, Method, Stretch

# Frames are shuffled within chunks of this size. Two chunks are in memory at most, with a cache or without.
CHUNK_BYTES = 2**29
DERIVE_BATCH = 16


class TrainingFootage:
    """Implements `Footage`. `arrays` hold each piece's frames, overlap included."""

    def __init__(
        self,
        pieces: Sequence[Piece],
        arrays: Sequence[CachedArray],
        device: torch.device,
        crop: int | None = None,
        paces: Sequence[np.ndarray] = (),
    ) -> None:
        self.pieces, self.device, self.crop = list(pieces), device, crop
        self._paces = paces
        self.scenes = 1 + max((piece.scene for piece in pieces), default=0)
        self.frames = sum(map(len, pieces))
        self._undecoded = dict(zip(pieces, arrays, strict=True))
        self._derived: dict[Piece, CachedArray] = {}
        self._chunk_frames = CHUNK_BYTES * arrays[0].shape[0] // arrays[0].size if arrays else 1

    @cached_property
    def _arrays(self) -> dict[Piece, CachedArray]:
        cache.fill(list(self._undecoded.values()), "Decoding training frames")
        return self._undecoded

    def stretches(self, max_frames: int | None = None) -> Iterator[Stretch]:
        arrays = self._arrays
        for piece, frames in one_ahead((piece, arrays[piece].load()) for piece in spread(self.pieces, max_frames)):
            paces = self._paces[piece.clip][piece.start : piece.stop].tolist()
            yield Stretch(torch.from_numpy(frames[: len(piece)]), piece.clip, piece.scene, paces)

    @cached_property
    def _pool(self) -> list[Loaded]:
        return self._load(spread(self.pieces, self._chunk_frames), derived=False)

    def sample(self, count: int, span: int) -> Batch:
        weights = torch.tensor([float(max(1, each.piece.samples(span))) for each in self._pool])
        chosen = weights.multinomial(count, replacement=True).tolist()
        samples = [(self._pool[index], int(torch.randint(int(weights[index]), ()))) for index in chosen]
        return gather(samples, span, 0, self.crop)

    def derive(self, method: Method) -> None:
        """Have batches carry the images of the method's costly source, computed once for each frame."""
        self.__dict__.pop("_pool", None)
        source = method.costly_source()
        if source is None:
            return
        state = hashlib.sha256()
        for tensor in source.state_dict().values():
            state.update(tensor.cpu().contiguous().numpy().tobytes())
        image_shape = next(self._derived_rows(method, self.pieces[0])).shape
        for piece, frames in self._arrays.items():
            self._derived[piece] = CachedArray(
                group=f"motion-images-{type(source).__name__}",
                key=digest(frames.key, piece.scene, source.identity, state.hexdigest(), self.device.type),
                shape=(frames.shape[0], *image_shape),
                dtype=np.float16,
                make_rows=lambda piece=piece: self._derived_rows(method, piece),  # type: ignore[misc]
            )
        cache.fill(list(self._derived.values()), "Computing motion images", parallel=False)

    def _derived_rows(self, method: Method, piece: Piece) -> Iterator[np.ndarray]:
        frames, view = torch.from_numpy(self._arrays[piece].load()), view_of([piece], self.device)
        for start in range(0, len(frames), DERIVE_BATCH):
            before = min(start, 1)
            images = method.derive(frames[None, start - before : start + DERIVE_BATCH].to(self.device), view)
            yield from images[0, before:].half().cpu().numpy()

    def samples_per_epoch(self, span: int) -> int:
        return sum(piece.samples(span) for piece in self.pieces)

    def batches(self, method: Method, size: int, seed: int, first: int, share: slice) -> Iterator[Batch]:
        """Shuffled batches without end, from number `first` on. `share` is this process's part of each."""
        samples = self._shuffled(method.span, seed, first * size)
        while True:
            yield gather(list(islice(samples, size))[share], method.span, method.extra, self.crop)

    def _shuffled(self, span: int, seed: int, skip: int) -> Iterator[Sample]:
        orders = self._orders(span, seed, skip)
        if self.frames <= self._chunk_frames:
            resident = self._load(self.pieces, derived=True)
            chunks = ((resident, order) for _, order in orders)
        else:
            chunks = one_ahead((self._load(pieces, derived=True), order) for pieces, order in orders)  # type: ignore[assignment]
        for loaded, order in chunks:
            yield from ((loaded[piece], start) for piece, start in order)

    def _orders(self, span: int, seed: int, skip: int) -> Iterator[tuple[list[Piece], list[list[int]]]]:
        """Each chunk's pieces and the order of its samples. Nothing is loaded for the samples that are skipped."""
        chunks = min(-(-self.frames // self._chunk_frames), len(self.pieces))
        first_epoch, skip = divmod(skip, self.samples_per_epoch(span))
        for epoch in count(first_epoch):
            random = np.random.default_rng([seed, epoch])
            for members in np.array_split(random.permutation(len(self.pieces)), chunks):
                pieces = [self.pieces[member] for member in sorted(members)]
                starts = [(index, start) for index, piece in enumerate(pieces) for start in range(piece.samples(span))]
                order = random.permutation(starts)[skip:]
                skip = max(0, skip - len(starts))
                if len(order):
                    yield pieces, order.tolist()

    def _load(self, pieces: Sequence[Piece], *, derived: bool) -> list[Loaded]:
        def on_device(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(self.device)

        frames = in_parallel(CachedArray.load, [self._arrays[piece] for piece in pieces])
        return [
            Loaded(piece, on_device(own), on_device(self._derived[piece].load()) if derived and self._derived else None)
            for piece, own in zip(pieces, frames, strict=True)
        ]
