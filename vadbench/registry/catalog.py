"""Which components exist. The zoo is found through a light index; a component is imported only to be built."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from vadbench.errors import UserError, unknown

if TYPE_CHECKING:
    from vadbench.registry.method import Component

ZOO = Path(__file__).parent.parent / "zoo"
INDEX = ZOO / "index.json"
ENTRY_POINT = "vadbench.components"

SLOTS = ("method", "pseudo_anomaly", "motion", "network", "memory", "skip", "fusion", "bank", "scorer")
# Slots that hold several parts, and the kind of those parts.
GROUPS = {"losses": "loss", "features": "features"}
KINDS = (*SLOTS, *GROUPS.values())

Registered = TypeVar("Registered", bound="type[Component]")


@dataclass(frozen=True, order=True)
class CatalogEntry:
    kind: str
    name: str
    summary: str
    module: str


def register(name: str) -> Callable[[Registered], Registered]:
    """Class decorator: offer a component under `name`. Its base class gives the kind, its docstring the summary."""
    if not isinstance(name, str) or not name.isidentifier() or name != name.lower():
        raise UserError(f'A component needs a lower-case name, as in @register("my_part"); got {name!r}.')

    def add(component: Registered) -> Registered:
        kind = getattr(component, "kind", None)
        if kind not in KINDS:
            raise UserError(f"'{name}' must subclass one of the interfaces in vadbench.parts, such as Memory.")
        # The same module again is a notebook cell or a plugin being run a second time.
        owner = _entries(kind).get(name)
        if owner is not None and owner.module != component.__module__:
            raise UserError(f"There is a {kind} named '{name}' already, in {owner.module}. Choose another name.")
        _registry(kind).register_module(name, force=True, module=component)
        summary = (inspect.getdoc(component) or "").partition("\n")[0]
        _entries(kind)[name] = CatalogEntry(kind, name, summary, component.__module__)
        return component

    return add


def find(kind: str, name: str) -> type[Component]:
    _load_entry_points()
    entry = _entries(kind).get(name)
    if entry is None:
        raise UserError(f"{unknown(kind, name, _entries(kind))} A component of your own needs --plugin FILE.py.")
    # Not Registry.get or build: they import any dotted name that they are given.
    if name not in _registry(kind).module_dict:
        import_module(entry.module)
    return _registry(kind).module_dict[name]


def list_components(kind: str | None = None) -> list[CatalogEntry]:
    """The components of one kind, or of all."""
    _load_entry_points()
    return [entry for each in ([kind] if kind else KINDS) for entry in sorted(_entries(each).values())]


@cache
def _entries(kind: str) -> dict[str, CatalogEntry]:
    rows = json.loads(INDEX.read_bytes())
    return {row["name"]: CatalogEntry(**row) for row in rows if row["kind"] == kind}


@cache
def _registry(kind: str) -> Any:
    from mmengine.registry import Registry

    return Registry(kind, scope="vadbench")


@cache
def _load_entry_points() -> None:
    for point in entry_points(group=ENTRY_POINT):
        point.load()
