"""Objects from detectors that were trained on COCO."""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from vadbench.errors import require_extra
from vadbench.registry.catalog import register
from vadbench.registry.objects import ObjectSource
from vadbench.registry.schema import Fraction
from vadbench.zoo.objects.sources import MotionBoxes, moving_boxes
from vadbench.zoo.pretrained import IMAGENET_MEAN, IMAGENET_SPREAD, pretrained_weights

COCO_CLASSES = 91
DUPLICATE_OVERLAP = 0.7


class PretrainedDetector(ObjectSource):
    def __init__(self, *, confidence: Fraction = 0.5, moving: bool = False) -> None:
        """`moving` adds motion boxes around whatever the detector has no class for."""
        super().__init__()
        self.confidence, self.moving = confidence, moving
        self.lookback = MotionBoxes.lookback if moving else 0
        self.detector = self.network(pretrained=False).requires_grad_(False)

    def network(self, *, pretrained: bool) -> nn.Module:
        raise NotImplementedError

    def detect(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """RGB (3, H, W) in [0, 1] to boxes in pixels and their confidences."""
        raise NotImplementedError

    def load_pretrained(self) -> None:
        with pretrained_weights(self.frozen_weights):
            self.detector.load_state_dict(self.network(pretrained=True).state_dict())

    def find(self, frames: Tensor) -> Tensor:
        self.detector.eval()
        boxes, confidences = self.detect((frames[-1].expand(3, -1, -1) + 1) / 2)
        found = torch.column_stack([boxes, confidences])[confidences > self.confidence].float().cpu()
        return torch.cat([found, moving_boxes(frames, found)]) if self.moving else found


@register("faster_rcnn")
class FasterRcnn(PretrainedDetector):
    """torchvision's Faster R-CNN on a ResNet-50; downloaded on first use."""

    frozen_weights = "fasterrcnn_resnet50_fpn_v2"

    def network(self, *, pretrained: bool) -> nn.Module:
        from torchvision.models.detection import fasterrcnn_resnet50_fpn_v2

        return fasterrcnn_resnet50_fpn_v2(weights="COCO_V1" if pretrained else None)

    def detect(self, image: Tensor) -> tuple[Tensor, Tensor]:
        (result,) = self.detector([image])
        return result["boxes"], result["scores"]


@register("detr")
class Detr(PretrainedDetector):
    """DETR on a ResNet-50; needs the `detr` extra, and is downloaded on first use."""

    frozen_weights = "facebook/detr-resnet-50"

    def __init__(self, *, side: Annotated[int, Field(ge=64, le=1333)] = 480, **settings: Any) -> None:
        """Frames are brought to a shorter `side` of this length. DETR was trained on 480 to 800."""
        require_extra("detr", "transformers")
        super().__init__(**settings)
        self.side = side

    def network(self, *, pretrained: bool) -> nn.Module:
        from transformers import DetrConfig, DetrForObjectDetection

        if pretrained:
            return DetrForObjectDetection.from_pretrained(self.frozen_weights, use_safetensors=True)
        return DetrForObjectDetection(DetrConfig(num_labels=COCO_CLASSES))

    def detect(self, image: Tensor) -> tuple[Tensor, Tensor]:
        from torchvision.ops import box_convert, nms

        height, width = image.shape[1:]
        resized = F.interpolate(image[None], scale_factor=self.side / min(height, width), mode="bilinear")
        answer = self.detector((resized - IMAGENET_MEAN.to(image)) / IMAGENET_SPREAD.to(image))
        # The last class is "no object".
        confidences = answer.logits[0].softmax(1)[:, :-1].amax(1)
        boxes = box_convert(answer.pred_boxes[0], "cxcywh", "xyxy").clamp(0, 1) * image.new_tensor([width, height] * 2)
        # Small people often get two boxes, which would be two tracks.
        kept = nms(boxes, confidences, DUPLICATE_OVERLAP)
        return boxes[kept], confidences[kept]
