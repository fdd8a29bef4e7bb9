"""Memories of normal features. They treat each position of a feature map as one query."""

from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from vadbench.errors import UserError
from vadbench.registry.catalog import register
from vadbench.registry.method import full_precision
from vadbench.registry.schema import Fraction
from vadbench.zoo.restoration.interfaces import Memory, Readout

Items = Annotated[int, Field(ge=2, le=100_000)]
TINY = 1e-12


def _to_queries(features: Tensor) -> Tensor:
    """(B, C, h, w) to (B, h * w, C)."""
    return features.flatten(2).transpose(1, 2)


def _to_map(queries: Tensor, like: Tensor) -> Tensor:
    return queries.transpose(1, 2).unflatten(2, like.shape[2:])


def centre(features: Tensor) -> Tensor:
    """What sets each place apart from the rest of its map."""
    return features.float() - features.float().mean((2, 3), keepdim=True)


def _uniform_items(items: int, channels: int) -> nn.Parameter:
    return nn.Parameter((torch.rand(items, channels) * 2 - 1) / channels**0.5)


@register("none")
class NoMemory(Memory):
    """No memory: the read is the query."""

    def forward(self, features: Tensor) -> Readout:
        return Readout(features)


@register("motion_guided")
class MotionGuided(Memory):
    """Learned items, read by cosine similarity; queried by motion in training, by appearance at test (Lyu et al.)."""

    def __init__(self, channels: int, *, items: Items = 10, centred: bool = False) -> None:
        """`centred` takes the map's mean from each query and gives all unit length, so no constant can suit them."""
        super().__init__(channels)
        self.items, self.centred = _uniform_items(items, channels), centred

    def forward(self, features: Tensor) -> Readout:
        queries = _to_queries(centre(features) if self.centred else features)
        unit_queries, unit_items = F.normalize(queries, dim=-1), F.normalize(self.items, dim=-1)
        cosines = unit_queries @ unit_items.T
        queries, items = (unit_queries, unit_items) if self.centred else (queries, self.items)
        read = cosines.softmax(-1) @ items
        return Readout(_to_map(read, features), queries, read, affinity=cosines)


@register("memae")
class SparseMemory(Memory):
    """Many learned items, of which hard shrinkage leaves a few in each read (MemAE)."""

    # With few channels no weight would start above the paper's threshold, and nothing would be read or learned.
    profiles = {"cpu": {"items": 200, "shrink": 0.005}, "smoke": {"items": 20, "shrink": 0.05}}

    def __init__(
        self, channels: int, *, items: Items = 2000, shrink: Fraction = 0.0025, entropy: NonNegativeFloat = 2e-4
    ) -> None:
        super().__init__(channels)
        self.items = _uniform_items(items, channels)
        self.shrink, self.entropy = shrink, entropy

    def forward(self, features: Tensor) -> Readout:
        queries = _to_queries(features)
        similarity = (queries @ self.items.T).float()
        weights = similarity.softmax(-1)
        # The paper's ReLU(w - t) * w / |w - t| is this step, without its huge gradients beside the threshold.
        weights = F.normalize(weights * (weights > self.shrink), p=1, dim=-1, eps=TINY)
        read = weights @ self.items
        terms = {"entropy": -self.entropy * (weights * torch.log(weights + TINY)).sum(-1).mean()}
        return Readout(_to_map(read, features), queries, read, terms, similarity)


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
        queries = _to_queries(features)
        with full_precision(features):
            similarity = queries.detach() @ items.T
            read = similarity.softmax(-1) @ items
        nearest, second = items[similarity.topk(2).indices].unbind(-2)
        terms = {}
        if self.training:
            anchor, positive, negative = (each.flatten(0, 1) for each in (queries, nearest, second))
            terms["separateness"] = self.separateness * F.triplet_margin_loss(anchor, positive, negative)
            self.items.copy_(self._updated(items, queries))
        return Readout(_to_map(read, features), queries, nearest, terms, similarity)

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


@register("ammc")
class Codebook(Memory):
    """The nearest few codes of a moving-average codebook, in a narrower space (AMMC-Net)."""

    profiles = {"cpu": {"items": 64, "code_size": 16}, "smoke": {"items": 16, "code_size": 4}}
    codes: Tensor
    sums: Tensor
    counts: Tensor

    def __init__(
        self,
        channels: int,
        *,
        items: Items = 256,
        code_size: PositiveInt = 64,
        nearest: PositiveInt = 2,
        decay: Annotated[float, Field(gt=0, lt=1)] = 0.99,
    ) -> None:
        super().__init__(channels)
        if nearest > items:
            raise UserError(f"memory.nearest ({nearest}) cannot exceed memory.items ({items}).")
        self.nearest, self.decay = nearest, decay
        self.narrow = nn.Conv2d(channels, code_size, 1)
        self.widen = nn.Conv2d(nearest * code_size, channels, 1)
        self.register_buffer("codes", torch.randn(items, code_size))
        self.register_buffer("sums", self.codes.clone())
        self.register_buffer("counts", torch.ones(items))

    def forward(self, features: Tensor) -> Readout:
        queries = _to_queries(self.narrow(features)).float()
        with full_precision(features), torch.no_grad():
            nearness = 2 * queries @ self.codes.T - self.codes.square().sum(1)
            chosen = nearness.topk(self.nearest).indices
            codes = self.codes[chosen]
            if self.training:
                self._follow(queries.flatten(0, 1), chosen[..., 0].flatten())
        read = self.widen(_to_map(codes.flatten(-2), features))
        return Readout(read, queries, codes[..., 0, :], affinity=nearness)

    def _follow(self, queries: Tensor, owners: Tensor) -> None:
        ones = torch.ones_like(owners, dtype=queries.dtype)
        self.counts.mul_(self.decay).index_add_(0, owners, ones, alpha=1 - self.decay)
        self.sums.mul_(self.decay).index_add_(0, owners, queries, alpha=1 - self.decay)
        self.codes.copy_(self.sums / self.counts.clamp(min=1e-5)[:, None])


@register("mpn")
class PooledPrototypes(Memory):
    """Prototypes pooled from the input's own positions by learned attention (MPN)."""

    def __init__(self, channels: int, *, items: Items = 10, diversity: NonNegativeFloat = 1e-4) -> None:
        super().__init__(channels)
        self.attention = nn.Linear(channels, items, bias=False)
        self.diversity = diversity

    def prepare(self, features: Tensor) -> Tensor:
        return F.normalize(features.float(), dim=1)

    def pool(self, queries: Tensor) -> Tensor:
        """(B, positions, C) to (B, items, C)."""
        return self.attention(queries).transpose(1, 2).softmax(-1) @ queries

    def forward(self, features: Tensor) -> Readout:
        queries = _to_queries(features)
        with full_precision(features):
            prototypes = F.normalize(self.pool(queries), dim=-1)
            similarity = queries @ prototypes.transpose(1, 2)
            read = F.normalize(similarity.softmax(-1) @ prototypes, dim=-1)
            nearest = prototypes.gather(1, similarity.argmax(-1, keepdim=True).expand_as(queries))
            terms = {"diversity": self.diversity * self._crowding(prototypes)} if self.training else {}
        return Readout(_to_map(read, features), queries, nearest, terms, similarity)

    @staticmethod
    def _crowding(prototypes: Tensor) -> Tensor:
        """The mean over pairs of max(0, 1 - squared distance)."""
        first, second = torch.triu_indices(prototypes.shape[1], prototypes.shape[1], 1, device=prototypes.device)
        return F.relu(1 - (prototypes[:, first] - prototypes[:, second]).square().sum(-1)).mean()


@register("dlan")
class ResidualPrototypes(PooledPrototypes):
    """Prototypes summed from the input's residuals to learned centres, as in NetVLAD (after DLAN-AC)."""

    def __init__(self, channels: int, *, items: Items = 10, diversity: NonNegativeFloat = 0.01) -> None:
        super().__init__(channels, items=items, diversity=diversity)
        self.centres = nn.Parameter(F.normalize(torch.randn(items, channels), dim=1))

    def pool(self, queries: Tensor) -> Tensor:
        shares = self.attention(queries).softmax(-1).transpose(1, 2)
        return shares @ queries - shares.sum(-1, keepdim=True) * self.centres
