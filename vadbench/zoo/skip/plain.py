from vadbench.registry.catalog import register
from vadbench.registry.parts import Skip


@register("identity")
class Identity(Skip):
    """The plain U-Net skip."""


@register("none")
class Cut(Skip):
    """No skip: all must pass the bottleneck."""

    def __init__(self, channels: int, depth: int) -> None:
        super().__init__(channels, depth)
        self.out_channels = 0
