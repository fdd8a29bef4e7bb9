"""Outside weights are either loaded or the run stops; nothing goes on with random ones."""

from collections.abc import Iterator
from contextlib import contextmanager

from vadbench.errors import UserError


@contextmanager
def pretrained_weights(name: str) -> Iterator[None]:
    try:
        yield
    # The hub's clients raise errors of many unrelated classes.
    except Exception as error:
        raise UserError(
            f"The pretrained weights '{name}' are not cached and could not be downloaded: {error}"
        ) from error
