"""Does with a pseudo-anomaly generator what it declares, so that any generator fits any method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from vadbench.zoo.restoration.interfaces import PseudoAnomaly
from vadbench.zoo.restoration.methods.autoencoder import NetworkOutput
from vadbench.zoo.restoration.methods.windows import Layout, Windows

Restore = Callable[[Tensor, Windows], NetworkOutput]


@dataclass(frozen=True)
class Corruption:
    generator: PseudoAnomaly
    layout: Layout

    def training_pair(self, frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Inputs, targets, and the sign of each sample's error."""
        generator, layout = self.generator, self.layout
        inputs, target, sign = frames[:, layout.inputs], frames[:, layout.targets], frames.new_ones(len(frames))
        if generator.always:
            return generator.corrupt(inputs), target, sign
        chosen = torch.rand(len(frames)) < generator.probability  # On the CPU, so that `any` waits for no GPU.
        if not chosen.any():
            return inputs, target, sign
        chosen = chosen.to(frames.device, non_blocking=frames.is_cuda)
        mixed = torch.where(chosen.view(-1, 1, 1, 1, 1), self._corrupted(frames), frames[:, : layout.window])
        if generator.form == "repel":
            return mixed[:, layout.inputs], mixed[:, layout.targets], torch.where(chosen, -sign, sign)
        return mixed[:, layout.inputs], target, sign

    def test_inputs(self, frames: Tensor) -> Tensor:
        inputs = frames[:, self.layout.inputs]
        return self.generator.corrupt(inputs) if self.generator.always else inputs

    def pseudo_target(self, frames: Tensor) -> Tensor:
        return self.hidden(self._corrupted(frames)[:, self.layout.targets])

    def hidden(self, images: Tensor) -> Tensor:
        """As the first pass would see them."""
        group = self.masks(images)[0]
        return images if group is None else images * (1 - group[0, :, None])

    def _corrupted(self, frames: Tensor) -> Tensor:
        return self.generator.corrupt(frames[:, : self.layout.window * self.generator.stretch])

    def masks(self, images: Tensor) -> Sequence[Tensor | None]:
        """Each group of masks (passes, T, H, W), or one None where nothing is hidden. T may be 1."""
        acts = self.generator.always or self.generator.training
        masks = self.generator.masks(*images.shape[-2:]) if acts else None
        if masks is None:
            return [None]
        masks = masks.to(images.device, non_blocking=images.is_cuda)
        shifts = range(images.shape[1] if self.generator.staggered else 1)
        return torch.stack([masks.roll(-shift, 1) for shift in shifts], 2).unbind()


def restore_masked(restore: Restore, inputs: Tensor, clean: Windows, masks: Tensor | None) -> NetworkOutput:
    """Restore once for each mask (passes, T, H, W), and take each pixel from the pass that hid it."""
    if masks is None:
        return restore(inputs, clean)
    passes, hidden = len(masks), masks[:, None, :, None]
    restored = restore((inputs * (1 - hidden)).flatten(0, 1), clean.map(lambda each: each.repeat(passes, 1, 1, 1, 1)))

    def joined(images: Tensor) -> Tensor:
        # Where frames are predicted, there are fewer outputs than inputs.
        return (images.unflatten(0, (passes, -1)) * hidden[:, :, -images.shape[1] :]).sum(0)

    motion = None if restored.motion is None else joined(restored.motion)
    return replace(restored, output=joined(restored.output), motion=motion)
