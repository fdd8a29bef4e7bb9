"""From a `Recipe` to a `Method`: look its parts up, check their settings, construct them."""

import inspect
from collections.abc import Hashable
from functools import cache
from pathlib import Path
from types import GenericAlias
from typing import Any, NamedTuple, TypeVar, cast, get_type_hints

import torch
from pydantic import create_model

from vadbench.errors import UserError, unknown
from vadbench.files import digest, file_hash
from vadbench.registry.capabilities import Trainable
from vadbench.registry.catalog import find, groups, list_components
from vadbench.registry.method import Component, Method
from vadbench.registry.plain import PlainMethod, is_setting
from vadbench.registry.plugins import source_hash
from vadbench.registry.recipes import Values
from vadbench.registry.schema import PartSpec, Recipe, Settings, validate

Part = TypeVar("Part", bound=Component)


class Parts:
    """Hands a method the parts that its recipe names. Each call constructs a new one."""

    def __init__(self, recipe: Recipe, for_training: bool) -> None:
        self._recipe, self._for_training = recipe, for_training
        self.shape, self.crop = recipe.frames, recipe.train.crop

    def name(self, interface: type[Component]) -> str:
        return self._recipe.parts[interface.kind].type

    def make(self, interface: type[Part], *arguments: object) -> Part:
        part = self._recipe.parts[interface.kind]
        return self._construct(interface, part.type, part.settings, arguments)

    def make_all(self, interface: type[Part], *arguments: object) -> dict[str, Part]:
        """The parts of a slot that holds several, by name."""
        group = self._recipe.groups.get(interface.group_key, {})
        return {name: self._construct(interface, name, settings, arguments) for name, settings in group.items()}

    def _construct(self, interface: type[Part], name: str, settings: Values, arguments: tuple[object, ...]) -> Part:
        component, checked = find(interface.kind, name), dict(_check(interface.kind, name, settings))
        # Training still draws the random weights, since what a seed gives the later parts depends on it.
        if component.all_pretrained and not self._for_training:
            with torch.device("meta"):
                part = component(*arguments, **checked).to_empty(device="cpu")
        else:
            part = component(*arguments, **checked)
        # Its weight in a group changes nothing that a part computes, so its cached output outlives that.
        own = {key: value for key, value in settings.items() if not (interface.group_key and key == "weight")}
        part.identity = digest(interface.kind, name, own, source_hash(component))
        return cast(Part, part)


def complete(recipe: Recipe, profile: str) -> Recipe:
    """Fill in every slot and setting, with its declared type, so that the recipe no longer leans on defaults."""
    method_name = recipe.parts.get("method", PartSpec(type="")).type
    method = cast(type[Method], find("method", method_name))
    offered = ["method", *method.slots, *method.groups]
    for slot in [*recipe.parts, *recipe.groups]:
        empty = recipe.parts[slot].type == "none" if slot in recipe.parts else not recipe.groups[slot]
        if slot not in offered and not empty:
            others = ", ".join(offered[1:]) or "there are none"
            raise UserError(f"The method '{method_name}' has no slot '{slot}'. Its slots: {others}.")

    has_schedule = recipe.train.steps is not None or recipe.train.epochs or recipe.train.weights
    if issubclass(method, Trainable) and not has_schedule:
        raise UserError(
            f"The recipe '{recipe.name}' has no schedule for the profile '{profile}'. Set train.epochs or train.steps."
        )

    def filled(kind: str, name: str, given: Values) -> Values:
        defaults = find(kind, name).profiles.get(profile, {})
        return _check(kind, name, {**defaults, **given}).model_dump(mode="json")

    parts = {}
    for slot, default in {"method": method_name, **method.slots}.items():
        part = recipe.parts.get(slot, PartSpec(type=default))
        name = part.type or default
        parts[slot] = PartSpec(type=name, settings=filled(slot, name, _with_inherited(slot, part, default)))
    grouped = {
        group: {name: filled(groups()[group], name, given) for name, given in recipe.groups.get(group, {}).items()}
        for group in method.groups
    }
    return recipe.model_copy(update={"parts": parts, "groups": grouped})


def _with_inherited(kind: str, part: PartSpec, default: str) -> Values:
    """A part keeps those settings of the parts that it replaced which both have from one base class."""
    settings, old, known = part.settings, part, {entry.name for entry in list_components(kind)}
    while old.replaced:
        old = old.replaced
        if old.settings and (old.type or default) in known:
            before, now = (_declared(cast(Hashable, find(kind, each.type or default))) for each in (old, part))
            shared = {key for key in before.keys() & now.keys() if before[key].owner is now[key].owner}
            settings = {key: value for key, value in old.settings.items() if key in shared} | settings
    return settings


def build_method(recipe: Recipe, *, for_training: bool = False) -> Method:
    """Construct a completed recipe's method, with fresh weights."""
    parts = Parts(recipe, for_training)
    method = parts.make(Method, parts)  # type: ignore[type-abstract, unused-ignore]
    for cue in recipe.native.mix:
        if cue not in method.cues:
            raise unknown("cue in native.mix:", cue, method.cues)
    method.built_from = recipe
    method.note_frozen_layers()
    return method


def training_identity(recipe: Recipe) -> str:
    """A hash of all that trained weights depend on, the user's own code and weight files included."""
    unread = find("method", recipe.parts["method"].type).scoring_settings
    described = [_describe(*part, for_training=True) for part in _all_parts(recipe) if part[0] not in unread]
    return digest(described, recipe.frames.model_dump(), _describe_training(recipe))


def identity(recipe: Recipe) -> str:
    """A hash of all that scores depend on."""
    described = [_describe(*part, for_training=False) for part in _all_parts(recipe)]
    return digest(described, recipe.model_dump(include={"frames", "scoring", "native"}), _describe_training(recipe))


def _describe_training(recipe: Recipe) -> Values:
    weights = recipe.train.weights
    return recipe.train.model_dump() | {"weights": weights and file_hash(Path(weights))}


def _all_parts(recipe: Recipe) -> list[tuple[str, str, Values]]:
    single = [(slot, part.type, part.settings) for slot, part in recipe.parts.items()]
    return single + [(groups()[group], *part) for group, parts in recipe.groups.items() for part in parts.items()]


def _describe(kind: str, name: str, settings: Values, *, for_training: bool) -> list[object]:
    component = find(kind, name)
    files = {key: file_hash(value) for key, value in _check(kind, name, settings) if isinstance(value, Path)}
    ignored = component.scoring_settings if for_training else ()
    values = {key: files.get(key, value) for key, value in settings.items() if key not in ignored}
    return [kind, name, values, source_hash(component)]


def _check(kind: str, name: str, settings: Values) -> Settings:
    return validate(_settings_model(cast(Hashable, find(kind, name))), settings, f"{kind} {name}")


class _Setting(NamedTuple):
    owner: type  # The class whose `__init__` names it.
    hint: Any
    default: Any


@cache
def _settings_model(component: type) -> type[Settings]:
    fields: dict[str, Any] = {name: (each.hint, each.default) for name, each in _declared(component).items()}
    return create_model(component.__name__, __base__=Settings, **fields)


@cache
def _declared(component: type) -> dict[str, _Setting]:
    """The keyword-only arguments of `__init__`, and of the base classes that it passes `**settings` on to."""
    plain = component.model_class if issubclass(component, PlainMethod) else None
    declared: dict[str, _Setting] = {}
    for base in (base for base in (plain or component).__mro__ if "__init__" in vars(base)):
        initialiser = vars(base)["__init__"]
        _, *parameters = inspect.signature(initialiser).parameters.values()
        for parameter in filter(is_setting if plain else lambda each: each.kind is each.KEYWORD_ONLY, parameters):
            default = ... if parameter.default is parameter.empty else parameter.default
            hint = get_type_hints(initialiser, include_extras=True).get(parameter.name, _type_like(default))
            declared.setdefault(parameter.name, _Setting(base, hint, default))
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            break
    return declared


def _type_like(default: Any) -> Any:
    """For a setting without an annotation."""
    if isinstance(default, tuple | list) and len(kinds := set(map(type, default))) == 1:
        return GenericAlias(tuple, (*kinds, ...)) if isinstance(default, tuple) else GenericAlias(list, (*kinds,))
    return str if default is ... else type(default)
