import timm
from torch import Tensor, nn

from vadbench.errors import UserError
from vadbench.registry.catalog import register
from vadbench.registry.method import Component
from vadbench.zoo.pretrained import TimmName, pretrained_weights
from vadbench.zoo.restoration.interfaces import Encoder, Images
from vadbench.zoo.restoration.networks.unet import UNet, Width, stack_frames

REDUCTIONS = [2, 4, 8]


class _TimmEncoder(Encoder, Component):
    def __init__(self, images: Images, name: str, pretrained: bool) -> None:
        super().__init__()
        self.images, self.name, self.pretrained = images, name, pretrained
        self.backbone = self._create(pretrained=False)
        self.channels = [images.frames * images.channels, *self.backbone.feature_info.channels()]  # type: ignore[operator, union-attr]

    def _create(self, pretrained: bool) -> nn.Module:
        def create(indices: list[int] | None) -> nn.Module:
            planes = self.images.frames * self.images.channels
            chosen = {} if indices is None else {"out_indices": indices}
            return timm.create_model(
                self.name, pretrained and bool(chosen), features_only=True, in_chans=planes, **chosen
            )

        try:
            reductions = create(None).feature_info.reduction()  # type: ignore[operator, union-attr]
            indices = [reductions.index(reduction) for reduction in REDUCTIONS]
        except (RuntimeError, ValueError):
            raise UserError(
                f"network.name: '{self.name}' is not a timm model with feature maps at 1/2, 1/4 and 1/8 of the frame. "
                "ResNets, EfficientNets, MobileNets and RegNets are."
            ) from None
        return create(indices)

    def load_pretrained(self) -> None:
        if self.pretrained:
            with pretrained_weights(self.name):
                self.backbone.load_state_dict(self._create(pretrained=True).state_dict())

    def forward(self, images: Tensor) -> list[Tensor]:
        stacked = stack_frames(images)
        return [stacked, *self.backbone(stacked)]


@register("timm")
class TimmUNet(UNet):
    """A U-Net whose encoder is a timm model, pretrained unless you say otherwise."""

    def __init__(
        self,
        *,
        name: TimmName = "resnet18.a1_in1k",
        pretrained: bool = True,
        width: Width = 32,
    ) -> None:
        super().__init__(width=width, levels=len(REDUCTIONS) + 1)
        self.name, self.pretrained = name, pretrained

    def encoder(self, images: Images) -> Encoder:
        return _TimmEncoder(images, self.name, self.pretrained)
