"""A sweep file, and the cells that it stands for."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, NonNegativeInt

from vadbench.benchmarks.runs.request import Request
from vadbench.errors import UserError, unknown
from vadbench.registry.recipes import settings_text
from vadbench.registry.schema import Settings, validate
from vadbench.registry.yaml_text import lower_keys, read_yaml

BUILT_IN = Path(__file__).parent / "built_in"
MAX_CELLS = 10_000
# As the options of `run` spell them.
_SPELLINGS = {"method": "methods", "dataset": "datasets", "seed": "seeds", "set": "settings", "test-on": "test_on"}

Value = TypeVar("Value")


def _listed(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _dotted(settings: object) -> object:
    """`memory: {items: [10, 50]}` is the axis `memory.items`."""
    if not isinstance(settings, dict):
        return settings
    flat: dict[str, object] = {}
    for key, value in settings.items():
        inner = _dotted(value)
        flat |= (
            {f"{key}.{name}": each for name, each in inner.items()} if isinstance(inner, dict) else {str(key): value}
        )
    return flat


Several = Annotated[list[Value], BeforeValidator(_listed)]


class SweepGrid(Settings):
    """Every combination of these is a cell. `test_on` is not an axis: a cell scores all of them."""

    methods: Several[str] = Field(min_length=1)
    datasets: Several[str] = Field(min_length=1)
    test_on: Several[str] = []
    shots: Several[NonNegativeInt] = Field([0], min_length=1)
    seeds: Several[NonNegativeInt] = Field([0], min_length=1)
    profile: str | None = None
    settings: Annotated[dict[str, Any], BeforeValidator(_dotted)] = {}

    def axes(self) -> list[list[Any]]:
        values = [each if isinstance(each, list) else [each] for each in self.settings.values()]
        return [self.methods, self.datasets, self.shots, self.seeds, *values]


def load_cells(sweep: str | Path, template: Request, overrides: Mapping[str, object]) -> list[Request]:
    """`template` gives what is the same in all cells; `overrides` replace keys of the file."""
    path = _locate(str(sweep))
    shared = _respelt(read_yaml(path), path)
    parts = shared.pop("grids", None) or [{}]
    if not isinstance(parts, list) or not all(isinstance(part, dict) for part in parts):
        raise UserError(f"{path}: 'grids' takes a list of grids, each with its own methods, datasets and so on.")
    grids = [validate(SweepGrid, {**_merged(shared, _respelt(part, path)), **overrides}, str(path)) for part in parts]
    methods = {method for grid in grids for method in grid.methods}
    for scope in {key.rpartition(":")[0] for key in template.settings} - {"", *methods}:
        raise unknown("method before the colon in --set:", scope, methods)
    sizes = [math.prod(map(len, grid.axes())) for grid in grids]
    if not all(sizes):
        raise UserError(f"{path}: a setting has an empty list of values, so its grid has no cells.")
    if sum(sizes) > MAX_CELLS:
        raise UserError(f"{path} has {sum(sizes):,} cells, and the limit is {MAX_CELLS:,}. Split it.")

    def beside_file(name: str) -> str:
        is_path = Path(name).suffix or len(Path(name).parts) > 1 or (path.parent / name / "labels.csv").exists()
        return str(path.parent / name) if is_path and (path.parent / name).exists() else name

    cells = [
        replace(
            template,
            method=beside_file(method),
            dataset=beside_file(dataset),
            test_on=[beside_file(name) for name in grid.test_on],
            shots=shots,
            seeds=[seed],
            profile=grid.profile,
            settings={
                **settings_text(dict(zip(grid.settings, values, strict=True))),
                **_scoped(template.settings, method),
            },
        )
        for grid in grids
        for method, dataset, shots, seed, *values in product(*grid.axes())
    ]
    return list({repr(cell): cell for cell in cells}.values())


def _merged(shared: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    first, second = (_dotted(each.get("settings", {})) for each in (shared, own))
    both = {"settings": first | second} if isinstance(first, dict) and isinstance(second, dict) else {}
    return {**shared, **own, **both}


def _scoped(settings: Mapping[str, str], method: str) -> dict[str, str]:
    """`blur_memory_flow:motion` is for that recipe's cells alone."""
    split = ((*key.rpartition(":")[::2], value) for key, value in settings.items())
    return {key: value for scope, key, value in split if scope in ("", method)}


def _locate(name: str) -> Path:
    built_in = {path.stem: path for path in BUILT_IN.glob("*.yaml")}
    if name.lower() in built_in:
        return built_in[name.lower()]
    if Path(name).suffix or Path(name).is_file():
        return Path(name)
    raise unknown("sweep", name, built_in)


def _respelt(values: dict[str, Any], path: Path) -> dict[str, Any]:
    given = {key: value for key, value in lower_keys(values, str(path)).items() if value is not None}
    respelt = {_SPELLINGS.get(key, key): value for key, value in given.items()}
    if len(respelt) < len(given):
        raise UserError(f"{path} gives one key in two spellings, such as 'method' and 'methods'. Keep one.")
    return respelt
