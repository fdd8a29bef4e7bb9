"""The JSON files that vadbench writes, and their format version."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from vadbench.errors import UserError
from vadbench.files import write_text
from vadbench.registry.schema import Model, validate

FORMAT = 2
MAX_FRAME_NUMBER = 100_000_000


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class ClipLabels(Stored):
    name: str
    frames: int = Field(ge=1, le=MAX_FRAME_NUMBER)
    abnormal: list[tuple[int, int]]  # From 0, inclusive.
    scene: str = ""
    types: dict[str, list[tuple[int, int]]] = {}  # The abnormal ranges of each named type.


def read_stored(model: type[Model], path: Path) -> Model:
    """Read one of our JSON files, refusing a format newer than this release knows."""
    try:
        values: Any = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is damaged: {error}.") from None
    version = values.get("format") if isinstance(values, dict) else None
    if not isinstance(version, int):
        raise UserError(f"{path} is not a vadbench file: it has no format version.")
    if version > FORMAT:
        raise UserError(f"{path} has format {version}, and this vadbench reads up to {FORMAT}. Upgrade vadbench.")
    return validate(model, values, str(path))


def read_if_whole(model: type[Model], path: Path) -> Model | None:
    with suppress(UserError, FileNotFoundError):
        return read_stored(model, path)
    return None


def write_stored(stored: BaseModel, path: Path) -> None:
    write_text(path, stored.model_dump_json(indent=1) + "\n")
