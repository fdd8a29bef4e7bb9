"""All that can be named in a command: recipes and components."""

from vadbench.errors import unknown
from vadbench.registry.catalog import CatalogEntry, list_components
from vadbench.registry.recipes import list_recipes


def list_entries(kind: str | None = None) -> list[CatalogEntry]:
    """The entries of one kind, such as `recipe` or `memory`, or of all."""
    if kind is None:
        return list_recipes() + list_components()
    kind = kind.lower().replace("-", "_")
    if entries := list_recipes() if kind == "recipe" else list_components(kind):
        return entries
    raise unknown("kind", kind, {"recipe", *(entry.kind for entry in list_components())})
