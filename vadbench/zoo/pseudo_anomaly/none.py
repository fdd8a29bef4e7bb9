from vadbench.registry.catalog import register
from vadbench.registry.parts import InputCorruption


@register("none")
class Clean(InputCorruption):
    """Leaves the input as it is."""
