from typing import Annotated, Any

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from vadbench.errors import UserError
from vadbench.registry.build import Parts
from vadbench.registry.capabilities import LearnsNormalErrors
from vadbench.registry.catalog import register
from vadbench.registry.method import Batch, Extractor
from vadbench.registry.objects import ObjectSource
from vadbench.zoo.objects.detectors import FasterRcnn
from vadbench.zoo.objects.patches import cut_out
from vadbench.zoo.restoration.interfaces import Images
from vadbench.zoo.restoration.methods.autoencoder import Autoencoder, NetworkOutput
from vadbench.zoo.restoration.methods.restorer import Restorer
from vadbench.zoo.restoration.methods.windows import Layout, Windows

FEWEST_OBJECTS = 2  # Batch normalisation needs them.


@register("object_cloze")
class ObjectCloze(Restorer):
    """Cuts out each object's patches over time, and predicts each patch and its motion from the others (VEC)."""

    slots = {**Restorer.slots, "objects": "motion_boxes"}
    predicts_motion = True

    def __init__(
        self,
        parts: Parts,
        *,
        frames: Annotated[int, Field(ge=2, le=16)] = 5,
        patch: Annotated[int, Field(ge=8, le=256)] = 32,
        objects_per_step: PositiveInt = 128,
        detector: bool = False,
        **settings: Any,
    ) -> None:
        # The window's first frame is there for the real motion alone.
        patches = slice(1, frames + 1)
        super().__init__(parts, Layout(frames + 1, patches, patches, frames, score_all_targets=True), **settings)
        if patch % self.multiple:
            raise UserError(f"method.patch must be a multiple of {self.multiple} for this network; got {patch}.")
        if detector and parts.name(ObjectSource) != self.slots["objects"]:
            raise UserError("method.detector=true takes its boxes from faster_rcnn. Leave out either it or 'objects'.")
        self.patch, self.objects_per_step = patch, objects_per_step
        self.finder = FasterRcnn(moving=True) if detector else parts.make(ObjectSource)
        if self.finder.takes_given and parts.crop is not None:
            raise UserError("A dataset's own boxes lie on whole frames: --set train.crop=null.")
        others = Images(frames - 1, self.shape.channels)
        self.streams = nn.ModuleList(
            Autoencoder(parts, others, Images(1, channels), "bottleneck")
            for channels in (self.shape.channels, self.motion.channels)
            for _ in range(frames)
        )
        self.exportable, self._cropped = False, parts.crop is not None
        self.add_losses(parts, whole_frames=False)
        if isinstance(self.scorer, LearnsNormalErrors):
            raise UserError("Objects are scored as patches, which have no place in the frame. Use --set scorer=mse.")
        if any(memory.adapts for memory in self.memories):
            raise UserError("Objects are scored together, so the memory must stay fixed: --set memory.update_below=0.")

    def extractors(self, *, training: bool) -> dict[str, Extractor]:
        # A crop has objects of its own: it cuts some, and lowers the smallest size that counts.
        return super().extractors(training=training) | ({} if training and self._cropped else {"boxes": self.finder})

    def restore(self, inputs: Tensor, clean: Windows) -> NetworkOutput:
        count = self.inputs.frames
        others = [torch.cat([inputs[:, :gap], inputs[:, gap + 1 :]], 1) for gap in range(count)]
        answers = [stream(others[index % count]) for index, stream in enumerate(self.streams)]
        patches, motion = (torch.cat([each.output for each in half], 1) for half in (answers[:count], answers[count:]))
        return NetworkOutput(patches, [readout for each in answers for readout in each.readouts], motion)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        samples = self.samples(batch)
        boxes, owners = self._objects(samples)
        if len(boxes) < FEWEST_OBJECTS:
            corners = boxes.new_tensor([[0, 0, 1, 1], [1, 1, 2, 2]]) * self.patch
            boxes, owners = torch.cat([boxes, corners]), torch.cat([owners, owners.new_zeros(len(corners))])
        chosen = torch.randperm(len(boxes))[: max(self.objects_per_step, FEWEST_OBJECTS)]
        return self.loss_terms(self._cubes(samples, boxes[chosen], owners[chosen]), None)

    def errors(self, clean: Windows) -> tuple[dict[str, Tensor], Tensor]:
        """A frame's cues are those of its worst object, or those of a perfect one where it has none."""
        count, device = len(clean.frames), clean.frames.device
        perfect = self.scorer(torch.zeros(1, self.patch, self.patch, device=device))
        cues = {name: (perfect * (name != "memory")).repeat(count) for name in self.cues}
        error_map = torch.zeros(count, self.shape.height, self.shape.width, device=device)
        boxes, owners = self._objects(clean)
        if len(boxes):
            object_cues, object_maps = super().errors(self._cubes(clean, boxes, owners))
            for name, values in object_cues.items():
                cues[name].scatter_reduce_(0, owners, values, "amax")
            for owner, box, error in zip(owners.tolist(), boxes.int().tolist(), object_maps.mean((1, 2)), strict=True):
                left, top, right, bottom = box
                error_map[owner, top:bottom, left:right].clamp_(min=error)
        return cues, error_map

    def _objects(self, windows: Windows) -> tuple[Tensor, Tensor]:
        """The boxes (N, 4) in the scored frames, and each one's window (N,)."""
        if (rows := windows.extracted.get("boxes")) is None:
            rows = self.finder.extract(windows.frames[:, : self.span][:, -1 - self.finder.lookback :], None)
        found = rows[:, -1].any(-1)
        return rows[:, -1][found][:, :4], found.nonzero()[:, 0]

    def _cubes(self, windows: Windows, boxes: Tensor, owners: Tensor) -> Windows:
        return windows.map(lambda images: cut_out(images, boxes, owners, self.patch))

    def explain(self, frames: Tensor) -> dict[str, Tensor]:
        return {}
