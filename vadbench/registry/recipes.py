"""From a recipe's YAML to one `Recipe`.

Layers apply in this order, each over the last: for every file from the oldest parent down, its plain values, its
values for the dataset, its profile's preset, its profile's values, and the last two's values for the dataset; then
the `--set` values.
"""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from vadbench.errors import UserError, unknown
from vadbench.registry.catalog import ZOO, CatalogEntry, groups, list_components, slots
from vadbench.registry.schema import PROFILES, About, FrameShape, Native, Recipe, Scoring, Settings, Training, validate
from vadbench.registry.yaml_text import lower_keys, parse_yaml, read_yaml

RECIPES = ZOO / "recipes"
PRESETS = ZOO / "presets.yaml"
MAX_PARENTS = 16
SECTIONS: dict[str, type[Settings]] = {
    "about": About,
    "frames": FrameShape,
    "train": Training,
    "scoring": Scoring,
    "native": Native,
}
_FILE_KEYS = ("extends", "resolved_for", "datasets", "profiles")
_PROFILE_KEYS = ("preset", "datasets")

Values = dict[str, Any]


def list_recipes() -> list[CatalogEntry]:
    paths = sorted(RECIPES.glob("*.yaml"))
    return [CatalogEntry("recipe", path.stem, read_yaml(path)["about"]["summary"]) for path in paths]


def list_entries(kind: str | None = None) -> list[CatalogEntry]:
    """The entries of one kind, such as `recipe` or `memory`, or of all."""
    if kind is None:
        return list_recipes() + list_components()
    kind = kind.lower().replace("-", "_")
    if entries := list_recipes() if kind == "recipe" else list_components(kind):
        return entries
    raise unknown("kind", kind, {"recipe", *(entry.kind for entry in list_components())})


def load_recipe(
    method: str | Path, dataset: str = "", profile: str = "paper", settings: Mapping[str, object] | None = None
) -> Recipe:
    """Resolve a built-in recipe or a YAML file. Parts are not looked up yet: `build.complete` does that."""
    if profile not in PROFILES:
        raise unknown("profile", profile, PROFILES)
    path = _locate(str(method), Path())
    if (fixed := resolved_profile(method)) not in (None, profile):
        raise UserError(
            f"{path} holds the sizes of the profile '{fixed}' and cannot run as '{profile}'. "
            "For a recipe with all profiles, start a file with 'extends:' and state only what differs."
        )
    values: Values = {}
    for file, document in reversed(_lineage(path)):
        for not_inherited in ("label", "summary", "tables", "figures"):
            values.get("about", {}).pop(not_inherited, None)
        for layer, where in _layers(document, file, dataset.lower(), profile):
            _apply(values, layer, where)
    # Parts before their settings, so that the order of --set options does not matter.
    for key, value in sorted((settings or {}).items(), key=lambda setting: setting[0].count(".")):
        _apply(values, {key: parse_yaml(value, f"--set {key}") if isinstance(value, str) else value}, f"--set {key}")
    return _to_recipe(path.stem, values)


def resolved_profile(method: str | Path) -> str | None:
    """The one profile of a recipe that `show` or a run wrote out, or that extends such a file."""
    fixed = (document.get("resolved_for") for _, document in _lineage(_locate(str(method), Path())))
    return next((str(profile).lower() for profile in fixed if profile), None)


def settings_text(settings: Mapping[str, object]) -> dict[str, str]:
    """Settings given through the API, as they would be typed after `--set`."""
    return {
        key.lower(): str(value) if isinstance(value, str | Path) else json.dumps(value, default=str)
        for key, value in settings.items()
    }


def recipe_yaml(recipe: Recipe, profile: str) -> str:
    """The recipe as a file that `--method` takes."""
    values = recipe.model_dump(mode="json")
    parts = {slot: {"type": part["type"], **part["settings"]} for slot, part in values["parts"].items()}
    document = {
        "resolved_for": profile,
        **parts,
        **values["groups"],
        **{section: values[section] for section in SECTIONS},
    }
    return yaml.safe_dump(document, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)


def _locate(name: str, folder: Path) -> Path:
    built_in = {path.stem: path for path in RECIPES.glob("*.yaml")}
    if name.lower() in built_in:
        return built_in[name.lower()]
    if Path(name).suffix.lower() in (".yaml", ".yml") or (folder / name).is_file():
        return folder / name
    raise unknown("recipe", name, built_in)


def _lineage(path: Path) -> list[tuple[Path, Values]]:
    """The file and its parents, child first."""
    lineage = [(path, read_yaml(path))]
    while (parent := lineage[-1][1].get("extends")) is not None:
        if not isinstance(parent, str):
            raise UserError(f"{path}: 'extends' takes one recipe's name or file.")
        path = _locate(parent, path.parent)
        if any(path.resolve() == earlier.resolve() for earlier, _ in lineage):
            ring = " -> ".join(file.name for file in [*(earlier for earlier, _ in lineage), path])
            raise UserError(f"These recipes extend each other in a ring: {ring}.")
        if len(lineage) > MAX_PARENTS:
            raise UserError(f"{lineage[0][0]} has more than {MAX_PARENTS} parents.")
        lineage.append((path, read_yaml(path)))
    return lineage


def _layers(document: Values, file: Path, dataset: str, profile: str) -> Iterator[tuple[Values, str]]:
    profiles = _variants(document, "profiles", str(file), _PROFILE_KEYS)
    for name in profiles.keys() - set(PROFILES):
        raise unknown(f"profile in {file}:", name, PROFILES)
    own = profiles.get(profile, {})
    in_profile = [(own, _PROFILE_KEYS, f"{file}, profile {profile}")]
    if preset := own.get("preset"):
        presets = read_yaml(PRESETS)
        if str(preset) not in presets:
            raise unknown(f"preset in {file}:", preset, presets)
        in_profile.insert(0, (presets[preset], _PROFILE_KEYS, f"preset {preset}"))
    for group in ([(document, _FILE_KEYS, str(file))], in_profile):
        for values, special, where in group:
            yield {key: value for key, value in values.items() if key not in special}, where
        for values, _, where in group:
            yield _variants(values, "datasets", where, ()).get(dataset, {}), f"{where}, dataset {dataset}"


def _variants(document: Values, section: str, where: str, special: tuple[str, ...]) -> dict[str, Values]:
    """A misspelt key is an error also in a variant that this run does not use."""
    variants = _mapping(document.get(section), f"{where}: {section}")
    variants = {name: _mapping(layer, f"{where}: {section}.{name}") for name, layer in variants.items()}
    for name, layer in variants.items():
        for key in layer.keys() - set(special):
            _check_key(key.partition(".")[0], f"{where}, {section}.{name}")
    return variants


def _check_key(key: str, where: str) -> None:
    if key not in (known := (*SECTIONS, *slots(), *groups())):
        raise unknown(f"key in {where}:", key, (*known, *_FILE_KEYS))


def _mapping(value: object, where: str) -> Values:
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise UserError(f"{where} should hold 'key: value' entries; got {value!r:.80}.")
    return lower_keys(value, where)


def _apply(values: Values, layer: Values, where: str) -> None:
    for dotted, value in layer.items():
        key, *inner = dotted.lower().split(".")
        for name in reversed(inner):
            value = {name: value}
        _check_key(key, where)
        if key in slots():
            values[key] = _merge_part(values.get(key, {}), value, f"{where}: {key}")
        elif key in groups():
            values[key] = _merge_group(values.get(key, {}), value, f"{where}: {key}")
        else:
            given = _mapping(value, f"{where}: {key}")
            # Steps count instead of epochs, so earlier ones would silence a later choice of epochs.
            cleared = {"steps": None} if key == "train" and "epochs" in given else {}
            values[key] = {**values.get(key, {}), **cleared, **given}


def _merge_part(old: Values, value: object, where: str) -> Values:
    new = _mapping(value, where) if isinstance(value, dict) else {"type": "none" if value is None else value}
    if "type" in new:
        new["type"] = str(new["type"]).lower()
        if new["type"] != old.get("type"):
            return new  # The old part's settings mean nothing to the new one.
    return {**old, **new}


def _merge_group(old: Values, value: object, where: str) -> Values:
    """A list of names replaces the group. In a mapping, a number is a weight and `none` removes the entry."""
    if isinstance(value, list):
        return {name: old.get(name, {}) for name in (str(each).lower() for each in value)}
    merged = dict(old)
    for name, entry in _mapping(value, where).items():
        if entry is None or str(entry).lower() == "none":
            if merged.pop(name, None) is None:
                raise unknown(f"entry to remove in {where}:", name, old)
        else:
            given = _mapping(entry, f"{where}.{name}") if isinstance(entry, dict) else {"weight": entry}
            merged[name] = {**old.get(name, {}), **given}
    return merged


def _to_recipe(name: str, values: Values) -> Recipe:
    if "type" not in values.get("method", {}):
        raise UserError(f"The recipe '{name}' names no method. Add 'extends: blur_memory' or 'method: prediction'.")
    parts = {key: {"type": values[key].pop("type", ""), "settings": values[key]} for key in values if key in slots()}
    sections = {section: validate(model, values.get(section, {}), section) for section, model in SECTIONS.items()}
    grouped = {group: values[group] for group in values if group in groups()}
    return Recipe.model_validate({"name": name, "parts": parts, "groups": grouped, **sections})
