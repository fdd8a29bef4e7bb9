from vadbench.registry.catalog import register
from vadbench.registry.parts import Motion


@register("none")
class NoMotion(Motion):
    """No motion source; the motion encoder and the motion losses are left out."""

    channels = 0
