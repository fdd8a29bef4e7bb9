"""A user's own code: running it, and telling when it has changed."""

import hashlib
import importlib.util
import inspect
import marshal
import sys
from collections.abc import Iterable
from pathlib import Path

from vadbench.errors import UserError
from vadbench.files import digest


def load_plugins(paths: Iterable[str | Path]) -> None:
    """Run Python files that the user named. Nothing in a recipe or a run folder leads here."""
    for path in map(Path, paths):
        name = f"vadbench_plugin_{digest(str(path.resolve()))}"
        spec = importlib.util.spec_from_file_location(name, path)
        if spec is None or not path.is_file():
            raise UserError(f"The plugin {path} is not a Python file.")
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        try:
            # From the source, since cached bytecode misses an edit within the same second.
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except UserError:
            raise
        except Exception as error:
            raise UserError(f"The plugin {path} failed: {type(error).__name__}: {error}") from error


def file_hash(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_hash(component: type) -> str:
    """Editing a plugin must not bring back the old plugin's finished run."""
    if component.__module__.startswith("vadbench.zoo."):
        return ""
    if file := getattr(sys.modules.get(component.__module__), "__file__", None):
        return file_hash(Path(file))
    # Defined in a notebook or at the prompt.
    members = {name: value for name, value in vars(component).items() if not name.startswith("_") or callable(value)}
    return digest({name: _code_text(value) for name, value in members.items()})


def _code_text(member: object) -> str:
    return marshal.dumps(member.__code__).hex() if inspect.isfunction(member) else repr(member)
