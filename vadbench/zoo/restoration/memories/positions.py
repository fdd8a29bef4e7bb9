"""Memories treat each position of a feature map as one query."""

from typing import Annotated

from pydantic import Field
from torch import Tensor

Items = Annotated[int, Field(ge=2, le=100_000)]


def to_queries(features: Tensor) -> Tensor:
    """(B, C, h, w) to (B, h * w, C)."""
    return features.flatten(2).transpose(1, 2)


def to_map(queries: Tensor, like: Tensor) -> Tensor:
    return queries.transpose(1, 2).unflatten(2, like.shape[2:])
