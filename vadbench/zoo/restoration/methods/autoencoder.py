"""One network from images to images: encoder, skips, memories and decoders."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from torch import Tensor, nn

from vadbench.errors import UserError
from vadbench.registry.build import Parts
from vadbench.zoo.restoration.interfaces import Fusion, Images, Memory, Network, Readout, Skip

MemorySite = Literal["bottleneck", "skips", "head"]


@dataclass(frozen=True)
class NetworkOutput:
    output: Tensor
    readouts: Sequence[Readout]
    motion: Tensor | None = None  # Predicted motion images of the target frames, in [-1, 1].
    appearance: Tensor | None = None
    guide: Tensor | None = None


class MemoryBlock(nn.Module):
    """A memory and the fusion of its read."""

    def __init__(self, parts: Parts, channels: int) -> None:
        super().__init__()
        self.memory, self.fusion = parts.make(Memory, channels), parts.make(Fusion, channels)

    def forward(self, features: Tensor, guide: Tensor | None = None) -> tuple[Tensor, Readout]:
        features = self.memory.prepare(features)
        readout = self.memory(features if guide is None else self.memory.prepare(guide))
        return self.fusion(features, readout.read), readout


class Autoencoder(nn.Module):
    def __init__(
        self, parts: Parts, inputs: Images, outputs: Images, site: MemorySite, motion_outputs: Images | None = None
    ) -> None:
        super().__init__()
        network = parts.make(Network)
        self.encoder = network.encoder(inputs)
        *shallow, deepest = self.encoder.channels
        skips = [parts.make(Skip, channels, len(shallow) - 1 - level) for level, channels in enumerate(shallow)]
        self.skips = nn.ModuleList(skips)
        incoming = [*(skip.out_channels for skip in skips), deepest]
        if site == "skips" and not all(incoming):
            raise UserError("This method keeps its memories on the skips, so they cannot be cut. Use skip=identity.")

        self.recalls = nn.ModuleDict()
        for level in {"bottleneck": [len(shallow)], "skips": range(len(shallow)), "head": []}[site]:
            self.recalls[str(level)] = recall = MemoryBlock(parts, incoming[level])
            incoming[level] = recall.fusion.out_channels
        self.bottleneck_channels = incoming[-1]
        self.decoder = network.decoder(self.encoder, incoming, outputs)
        self.motion_decoder = network.decoder(self.encoder, incoming, motion_outputs) if motion_outputs else None
        self.head_recall = MemoryBlock(parts, self.decoder.channels) if site == "head" else None
        if self.head_recall and self.head_recall.fusion.out_channels != self.decoder.channels:
            raise UserError("A memory before the head needs a fusion that keeps the channels, such as fusion=add.")

    def forward(self, images: Tensor, guides: Sequence[Tensor] | None = None) -> NetworkOutput:
        """`guides`, a motion encoder's levels, query the memories in place of the encoder's own features."""
        levels = self.encoder(images)
        recalled, readouts = self.read_memories(levels, guides)
        output, motion, last_readouts = self.decode(recalled)
        return NetworkOutput(output, readouts + last_readouts, motion, levels[-1], guides[-1] if guides else None)

    def read_memories(
        self, levels: Sequence[Tensor], guides: Sequence[Tensor] | None = None
    ) -> tuple[list[Tensor], list[Readout]]:
        recalled = [*(skip(level) for skip, level in zip(self.skips, levels, strict=False)), levels[-1]]
        readouts = []
        for name, recall in self.recalls.items():
            level = int(name)
            fits = guides is not None and guides[level].shape == recalled[level].shape
            recalled[level], readout = recall(recalled[level], guides[level] if guides and fits else None)
            readouts.append(readout)
        return recalled, readouts

    def decode(self, levels: Sequence[Tensor]) -> tuple[Tensor, Tensor | None, list[Readout]]:
        features, readouts = self.decoder(levels), []
        if self.head_recall:
            features, readout = self.head_recall(features)
            readouts.append(readout)
        motion = self.motion_decoder.head(self.motion_decoder(levels)) if self.motion_decoder else None
        return self.decoder.head(features), motion, readouts
