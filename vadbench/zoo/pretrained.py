"""Outside weights are either loaded or the run stops; nothing goes on with random ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import torch
from pydantic import Field

from vadbench.errors import UserError

# No prefix such as `hf-hub:`, which would let a recipe choose where code and weights come from.
TimmName = Annotated[str, Field(pattern=r"^\w+(\.\w+)?$")]
# What networks from ImageNet subtract from RGB in [0, 1], and divide it by.
IMAGENET_MEAN, IMAGENET_SPREAD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]


@contextmanager
def pretrained_weights(name: str) -> Iterator[None]:
    try:
        yield
    # The hub's clients raise errors of many unrelated classes.
    except Exception as error:
        raise UserError(
            f"The pretrained weights '{name}' are not cached and could not be downloaded: {error}"
        ) from error
