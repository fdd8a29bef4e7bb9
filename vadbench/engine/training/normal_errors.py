"""Shows the parts that ask for it the errors that a trained method makes on normal footage."""

from collections.abc import Iterator

from torch import Tensor

from vadbench.engine.streams import Engine
from vadbench.errors import UserError
from vadbench.registry.capabilities import LearnsNormalErrors
from vadbench.registry.method import Footage

WINDOWS = 600
FRAMES_TO_CHOOSE_FROM = 8000


def teach_normal_errors(engine: Engine, footage: Footage) -> None:
    for part in engine.method.components():
        if isinstance(part, LearnsNormalErrors):
            part.learn_normal_errors(_error_maps(engine, footage))


def _error_maps(engine: Engine, footage: Footage) -> Iterator[Tensor]:
    """Of evenly spaced windows, so that whatever passes in the footage is seen at least once."""
    window, step = engine.method.window, -(-min(footage.frames, FRAMES_TO_CHOOSE_FROM) // WINDOWS)
    for stretch in footage.stretches(FRAMES_TO_CHOOSE_FROM):
        frames, stream = stretch.frames.numpy(), engine.method.open_stream(len(stretch.frames))
        for stop in range(window, len(frames) + 1, step):
            error_map = engine.score(stream, frames[stop - window : stop], stretch.paces[stop - 1]).error_map
            if error_map is None:
                raise UserError("A part learns the usual error at each place, and this method gives no error map.")
            yield error_map
