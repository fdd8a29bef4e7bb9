import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional as F

from vadbench.registry.catalog import register
from vadbench.registry.method import full_precision
from vadbench.zoo.restoration.interfaces import Memory, Readout
from vadbench.zoo.restoration.memories.positions import Items, to_map, to_queries


@register("mnad")
class PrototypeMemory(Memory):
    """Unit prototypes that move towards their nearest queries, also on test frames that look normal (MNAD)."""

    scoring_settings = ("update_below",)
    items: Tensor

    def __init__(
        self,
        channels: int,
        *,
        items: Items = 10,
        separateness: NonNegativeFloat = 0.1,
        update_below: NonNegativeFloat = 0.01,
    ) -> None:
        super().__init__(channels)
        self.register_buffer("items", F.normalize(torch.rand(items, channels), dim=1))
        self.separateness, self.update_below = separateness, update_below
        self.adapts = update_below > 0
        self._in_clip: Tensor | None = None

    def prepare(self, features: Tensor) -> Tensor:
        return F.normalize(features.float(), dim=1)

    def start_clip(self, length: int | None) -> None:
        self._in_clip = None

    def forward(self, features: Tensor) -> Readout:
        # A copy in training, since the update below must not touch what the backward pass needs.
        items = self.items.clone() if self.training else self._test_items()
        queries = to_queries(features)
        with full_precision(features):
            similarity = queries.detach() @ items.T
            read = similarity.softmax(-1) @ items
        nearest, second = items[similarity.topk(2).indices].unbind(-2)
        terms = {}
        if self.training:
            anchor, positive, negative = (each.flatten(0, 1) for each in (queries, nearest, second))
            terms["separateness"] = self.separateness * F.triplet_margin_loss(anchor, positive, negative)
            self.items.copy_(self._updated(items, queries))
        return Readout(to_map(read, features), queries, nearest, terms)

    def observe(self, readout: Readout, squared_error: Tensor) -> None:
        if readout.query is not None:
            weights = 1 - torch.exp(-squared_error)
            looks_normal = (squared_error * weights).sum() <= self.update_below * weights.sum()
            items = self._test_items()
            self._in_clip = torch.where(looks_normal, self._updated(items, readout.query), items)

    def _test_items(self) -> Tensor:
        return self.items if self._in_clip is None else self._in_clip

    @staticmethod
    def _updated(items: Tensor, queries: Tensor) -> Tensor:
        queries = queries.detach().flatten(0, 1)
        with full_precision(queries):
            similarity = queries @ items.T
            # The softmax over queries, divided by its largest value.
            pull = (similarity - similarity.amax(0)).exp() * F.one_hot(similarity.argmax(1), len(items))
            return F.normalize(items + pull.T @ queries, dim=1)
