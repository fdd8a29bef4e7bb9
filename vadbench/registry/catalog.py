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
from vadbench.registry.schema import Recipe

if TYPE_CHECKING:
    from vadbench.registry.method import Component

ZOO = Path(__file__).parent.parent / "zoo"
INDEX = ZOO / "index.json"
ENTRY_POINT = "vadbench.components"

# What a recipe's keys and `list` mean by these words already.
RESERVED = (*Recipe.model_fields, "extends", "resolved_for", "datasets", "profiles", "preset", "recipe")

# Kinds that the harness asks for, and that are no slot of a recipe. They need no torch.
HARNESS_KINDS = ("dataset", "evaluator")

Registered = TypeVar("Registered", bound=type)
_harness_classes: dict[tuple[str, str], type] = {}


@dataclass(frozen=True)
class CatalogEntry:
    kind: str
    name: str
    summary: str
    module: str = ""
    group: str = ""  # The recipe's key for several parts of this kind; empty if a recipe takes one.


def register(name: str) -> Callable[[Registered], Registered]:
    """Class decorator: offer a component under `name`. Its base class gives the kind, its docstring the summary."""
    if not _is_name(name):
        raise UserError(f'A component needs a lower-case name, as in @register("my_part"); got {name!r}.')

    def add(given: Registered) -> Registered:
        component: Any = given
        if not hasattr(given, "kind"):
            from vadbench.registry.plain import as_method  # It needs torch.

            component = as_method(given)
        kind, group = component.kind, getattr(component, "group_key", "")
        if not kind:
            raise UserError(f"'{name}' must subclass an interface that sets `kind`, such as vadbench.parts.Memory.")
        slot = group or kind
        clash = any((each.kind == kind) != (slot == (each.group or each.kind)) for each in _entries().values())
        if clash or not all(_is_name(word) and word not in RESERVED for word in (kind, slot)):
            raise UserError(f"'{name}' needs a `kind` and `group_key` in lower case that mean nothing else yet.")
        # The same module again is a notebook cell or a plugin being run a second time.
        owner = _entries().get((kind, name))
        if owner is not None and owner.module != component.__module__:
            raise UserError(f"There is a {kind} named '{name}' already, in {owner.module}. Choose another name.")
        if kind in HARNESS_KINDS:  # Importing mmengine would take half as long as a whole `eval`.
            _harness_classes[kind, name] = component
        else:
            _registry(kind).register_module(name, force=True, module=component)
        summary = (inspect.getdoc(component) or "").partition("\n")[0]
        _entries()[kind, name] = CatalogEntry(kind, name, summary, component.__module__, group)
        return given

    return add


def method_name(model: object) -> str:
    """The name of a class that is passed in a recipe's place. One without a name is registered by its own."""
    if not isinstance(model, type):
        raise UserError(
            f"Give a recipe's name, a YAML file or a model's class; got a {type(model).__name__} object. Each seed "
            'builds its own model. To score trained weights, give the class and settings={"train.weights": FILE}.'
        )
    for entry in list_components("method"):
        known = _registry("method").module_dict.get(entry.name)
        if model in (known, getattr(known, "model_class", None)):
            return entry.name
    register(name := model.__name__.lower())(model)
    return name


def forget(module: str) -> None:
    """Before a module is run again, since it may no longer define all that it did."""
    for key in [key for key, entry in _entries().items() if entry.module == module]:
        del _entries()[key]


def find(kind: str, name: str) -> type[Component]:
    entries = {entry.name: entry for entry in list_components(kind)}
    if name not in entries:
        raise UserError(f"{unknown(kind, name, entries)} A component of your own needs --plugin FILE.py.")
    # Not Registry.get or build: they import any dotted name that they are given.
    if name not in _registry(kind).module_dict:
        import_module(entries[name].module)
    return _registry(kind).module_dict[name]


def every_class(kind: str) -> dict[str, Any]:
    """All of one of the `HARNESS_KINDS`, by name."""
    for entry in (entries := list_components(kind)):
        if (kind, entry.name) not in _harness_classes:
            import_module(entry.module)
    return {entry.name: _harness_classes[kind, entry.name] for entry in entries}


def list_components(kind: str | None = None) -> list[CatalogEntry]:
    """The components of one kind, or of all."""
    _load_entry_points()
    chosen = (entry for entry in _entries().values() if kind in (None, entry.kind))
    return sorted(chosen, key=lambda entry: (entry.kind != "method", entry.kind, entry.name))


def slots() -> set[str]:
    """The recipe keys that take one part. Each is the name of a kind, and a kind exists once it has an entry."""
    return {entry.kind for entry in list_components() if not entry.group} - set(HARNESS_KINDS)


def groups() -> dict[str, str]:
    """Each recipe key that takes several parts, such as `losses`, and their kind."""
    return {entry.group: entry.kind for entry in list_components() if entry.group}


def _is_name(word: object) -> bool:
    return isinstance(word, str) and word.isidentifier() and word == word.lower()


@cache
def _entries() -> dict[tuple[str, str], CatalogEntry]:
    return {(row["kind"], row["name"]): CatalogEntry(**row) for row in json.loads(INDEX.read_bytes())}


@cache
def _registry(kind: str) -> Any:
    from mmengine.registry import Registry

    return Registry(kind, scope="vadbench")


@cache
def _load_entry_points() -> None:
    for point in entry_points(group=ENTRY_POINT):
        point.load()
