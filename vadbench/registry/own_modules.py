"""The user's own modules that some code imports, and whether Python still runs what their files hold."""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from vadbench.files import file_hash

# By module name: the file and its hash when last it was known to be what runs, and that import's spec.
_seen: dict[str, tuple[Path, str, ModuleSpec | None]] = {}


def is_own(name: str, file: str | Path | None) -> bool:
    """Not vadbench, Python or an installed library. An editable install is the user's own."""
    top = name.partition(".")[0]
    installed = {"site-packages", "dist-packages"} & set(Path(file or "").parts)
    return not (installed or top == "vadbench" or top in sys.stdlib_module_names)


def module_file(name: str) -> Path | None:
    """Where an import of this name leads. Nothing is imported."""
    if name in sys.modules:
        file = getattr(sys.modules[name], "__file__", None)
        return Path(file) if file else None
    top, *inner = name.split(".")
    if not top.isidentifier():
        return None
    spec = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)
    for part in inner:
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


def own_files(names: Iterable[str]) -> dict[str, Path]:
    return {name: file for name in names if (file := module_file(name)) and is_own(name, file)}


def with_imports(roots: dict[str, Path]) -> dict[str, Path]:
    """These modules and all of the user's that they import, at any depth. A root's package counts even if installed."""
    found, waiting = dict(roots), list(roots.items())
    packages = {name.partition(".")[0] for name in roots}
    while waiting:
        name, file = waiting.pop()
        package = name if file.stem == "__init__" else name.rpartition(".")[0]
        source = file.read_bytes() if file.suffix == ".py" and file.is_file() else b""
        for imported in {each for full in [name, *_imports(source, package)] for each in _with_parents(full)}:
            path = None if imported in found else module_file(imported)
            if path and (is_own(imported, path) or imported.partition(".")[0] in packages):
                found[imported] = path
                waiting.append((imported, path))
    return found


def running_hash(name: str, file: Path) -> str:
    """The file's hash; of a module that stays imported, the one that it had when we first looked."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    seen_file, contents, seen_spec = _seen.get(name, (None, "", None))
    # Each import or reload has a spec of its own.
    if name not in sys.modules or seen_file != file or not (seen_spec is None or seen_spec is spec):
        contents = file_hash(file)
    _seen[name] = file, contents, spec
    return contents


def is_outdated(name: str, file: Path) -> bool:
    return running_hash(name, file) != file_hash(file)


@cache
def _imports(source: bytes, package: str) -> list[str]:
    """Also those inside functions. `from a import b` may mean the module a.b."""
    names: list[str] = []
    with suppress(SyntaxError, ValueError):  # Python reports it, if the module is ever imported.
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Import():
                    names += [alias.name for alias in node.names]
                case ast.ImportFrom() if package or not node.level:
                    with suppress(ImportError):
                        module = resolve_name("." * node.level + (node.module or ""), package)
                        names += [f"{module}.{alias.name}" for alias in node.names]
                case ast.Call(args=[ast.Constant(value=str(name)), *_]) if "import" in ast.unparse(node.func):
                    names.append(name)
    return names


def _with_parents(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition(".")[0]
