"""Which frames a method trains on, and which are held out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from vadbench.benchmarks.data.clips import Clip

LONGEST_PIECE = 256
# A piece reaches this far into the next, so that windows across the cut are trained on too.
OVERLAP = 16
FEWEST_SAMPLED_PIECES = 16
MOST_HELD_OUT_FRAMES = 5000
UNKNOWN_SCENE = -1


@dataclass(frozen=True)
class Piece:
    clip: int
    scene: int
    start: int
    stop: int
    overlap: int = 0

    def __len__(self) -> int:
        return self.stop - self.start

    def samples(self, span: int) -> int:
        return max(0, min(len(self), len(self) + self.overlap - span + 1))


def plan(clips: Sequence[Clip], span: int, max_frames: int | None, holdout: float) -> tuple[list[Piece], list[Piece]]:
    """The pieces to train on and those to hold out. Every scene is trained on."""
    scenes = sorted({clip.scene for clip in clips})
    longest = LONGEST_PIECE
    if max_frames and sum(clip.length for clip in clips) > max_frames:
        longest = min(longest, max_frames // max(FEWEST_SAMPLED_PIECES, 2 * len(scenes)))
    longest = max(longest, 4 * span)
    pieces = []
    for index, clip in enumerate(clips):
        count = -(-clip.length // longest)
        cuts = [clip.length * part // count for part in range(count + 1)]
        pieces += [Piece(index, scenes.index(clip.scene), start, stop) for start, stop in pairwise(cuts)]
    kept, held_out = _hold_out(spread(pieces, max_frames), holdout, span)
    following = {(piece.clip, piece.start): len(piece) for piece in kept}
    return [replace(each, overlap=min(OVERLAP, following.get((each.clip, each.stop), 0))) for each in kept], held_out


def spread(pieces: Sequence[Piece], max_frames: int | None) -> list[Piece]:
    """An evenly spaced choice of about `max_frames` frames, with a piece of every scene."""
    total = sum(map(len, pieces))
    if not max_frames or total <= max_frames:
        return list(pieces)
    chosen: list[Piece] = []
    seen = 0
    for scene in sorted({piece.scene for piece in pieces}):
        own = [piece for piece in pieces if piece.scene == scene]
        seen += len(own)
        # Rounded over all scenes so far, so that their rounding errors do not add up.
        chosen += _evenly(own, min(len(own), max(1, round(seen * max_frames / total) - len(chosen))))
    return chosen


def _evenly(pieces: Sequence[Piece], count: int) -> list[Piece]:
    return [pieces[(2 * index + 1) * len(pieces) // (2 * count)] for index in range(count)]


def _hold_out(pieces: list[Piece], share: float, span: int) -> tuple[list[Piece], list[Piece]]:
    if not share:
        return pieces, []
    total = sum(map(len, pieces))
    frames = min(share * total, MOST_HELD_OUT_FRAMES)
    left = Counter(piece.scene for piece in pieces)
    held_out = []
    for piece in _evenly(pieces, round(len(pieces) * frames / total)):
        if left[piece.scene] > 1:
            left[piece.scene] -= 1
            held_out.append(piece)
    if held_out:
        return [piece for piece in pieces if piece not in held_out], held_out
    # Too few pieces to spare a whole one: take the end of the longest.
    longest = max(pieces, key=len)
    cut = longest.stop - max(span, min(round(frames), len(longest) // 2))
    if cut - longest.start < span:
        return pieces, []
    return [replace(piece, stop=cut) if piece is longest else piece for piece in pieces], [replace(longest, start=cut)]
