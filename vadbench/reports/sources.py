"""Finds result folders and reads what lies in them."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from vadbench.benchmarks.records import RECORD_FILE, SCORES_FILE, Record
from vadbench.data.stored import read_stored
from vadbench.errors import UserError
from vadbench.files import PARTIAL_PREFIX

SHIPPED = Path(__file__).with_name("results")
PACKED_SCORES_FILE = f"{SCORES_FILE}.gz"
EXTERNAL = "external"
# Format 1 left to a recipe's name what `about` now states. The first group of each pattern is its `variant_of`.
FORMAT_1_ABOUT = json.loads(Path(__file__).with_name("format1.json").read_bytes())


@dataclass(frozen=True, eq=False)
class StoredResult:
    """A record, and the folder that holds it with its scores and pictures."""

    record: Record
    folder: Path
    shipped: bool

    @property
    def scores_path(self) -> Path:
        path = file_inside(self.folder, SCORES_FILE) or file_inside(self.folder, PACKED_SCORES_FILE)
        if path is None:
            raise UserError(f"{self.folder} has no {SCORES_FILE}. Copy the whole result folder.")
        return path


def file_inside(folder: Path, *names: str) -> Path | None:
    """The file of that name, unless it is missing or the name or a link leads out of the folder."""
    try:
        path = folder.joinpath(*names).resolve()
        return path if path.is_relative_to(folder.resolve()) and path.is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None


def _read_record(folder: Path) -> Record:
    path = file_inside(folder, RECORD_FILE)
    if path is None:
        raise UserError(f"{folder / RECORD_FILE} is not a file of its own folder. Copy the file there.")
    record = read_stored(Record, path)
    for pattern, about in FORMAT_1_ABOUT.items():
        if record.format == 1 and (name := re.fullmatch(pattern, record.method)):
            return record.model_copy(update={"about": record.about.model_copy(update={"variant_of": name[1], **about})})
    return record


def results_under(root: Path, unread: list[str] | None = None) -> Iterator[StoredResult]:
    """A record that cannot be read is an error, or with `unread`, a message added to that list."""
    seen = set()
    # Users gather runs by linking to them, so links are followed, each folder once.
    for name, children, files in os.walk(root, followlinks=True):
        folder, real = Path(name), os.path.realpath(name)
        if real in seen:
            children.clear()
        elif RECORD_FILE in files:
            children.clear()
            try:
                yield StoredResult(_read_record(folder), folder, shipped=root == SHIPPED)
            except (UserError, OSError) as error:
                if unread is None:
                    raise
                unread.append(str(error))
        else:
            children[:] = sorted(child for child in children if not child.startswith(PARTIAL_PREFIX))
        seen.add(real)


def shipped_results() -> list[StoredResult]:
    return list(results_under(SHIPPED))


def named_results(paths: Iterable[str | Path], unread: list[str] | None = None) -> list[StoredResult]:
    """The results at or below each path. A path with none is a mistake."""
    results = []
    for path in map(Path, paths):
        if not path.exists():
            raise UserError(f"{path} does not exist. Give a run folder, or a folder that holds run folders.")
        if path.is_file() and not path.with_name(RECORD_FILE).exists():
            raise UserError(
                f"{path} is not a run folder. To compare a score file, first make it a result: "
                "vadbench eval FILE --dataset DATASET --name NAME"
            )
        before = len(unread or ())
        found = list(results_under(path.parent if path.is_file() else path, unread))
        if not found and len(unread or ()) == before:
            raise UserError(f"{path} holds no finished result ({RECORD_FILE}). Make one with `vadbench run`.")
        results += found
    return results
