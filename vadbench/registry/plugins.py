"""A user's own code: running it, and telling when it has changed."""

import importlib.util
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.metadata import entry_points
from pathlib import Path
from weakref import WeakKeyDictionary

from vadbench.errors import UserError
from vadbench.files import digest, file_hash
from vadbench.registry.catalog import ENTRY_POINT, forget
from vadbench.registry.live_code import LiveCode
from vadbench.registry.own_modules import is_outdated, module_file, own_files, running_hash, with_imports
from vadbench.registry.package import package_hash

PLUGIN_PREFIX = "vadbench_plugin_"

_folders: list[str] = []  # What we added to sys.path.
_helpers: dict[str, Path] = {}  # The user's modules that plugins and entry points have led to.
_first_used: WeakKeyDictionary[type, dict[tuple[str, Path], str]] = WeakKeyDictionary()


def load_plugins(paths: Iterable[str | Path]) -> None:
    """Run Python files that the user named, as they and their imports are now. No recipe or run folder leads here."""
    plugins = {PLUGIN_PREFIX + digest(str(path.resolve())): path.resolve() for path in map(Path, paths)}
    for path in plugins.values():
        if path.suffix != ".py" or not path.is_file():
            raise UserError(f"The plugin {path} is not a Python file.")
    _add_to_path([str(path.parent) for path in plugins.values()])
    packages = own_files(point.module for point in entry_points(group=ENTRY_POINT))
    _note_helpers(plugins | packages)
    if any(is_outdated(*each) for each in _helpers.items()) or any(_clash(*each) for each in plugins.items()):
        # All of them, since one may hold what it imported from another.
        tops = {name.partition(".")[0] for name in _helpers}
        for name in [name for name in sys.modules if name.partition(".")[0] in tops]:
            del sys.modules[name]
            forget(name)
        _helpers.clear()
        _note_helpers(plugins | packages)
    for name, path in (packages | plugins).items():
        try:
            if name in plugins:
                _run(name, path)
            else:
                importlib.import_module(name)
        except UserError:
            raise
        except Exception as error:
            raise UserError(f"The plugin {path} failed: {type(error).__name__}: {error}") from error
        if name in plugins and (clash := _clash(name, path)):
            raise UserError(f"The plugin {path} would import {clash}, not the module beside it. Rename one of them.")
    _note_helpers(plugins | packages)  # A plugin may have changed sys.path.


def source_hash(component: type) -> str:
    """Of all the code that a component runs, libraries aside: vadbench's, and the user's files and notebook cells."""
    if component.__module__.startswith("vadbench."):
        return package_hash()
    live, files = _code_of(component)
    return digest(package_hash(), live, sorted((file.name, running_hash(name, file)) for name, file in files.items()))


def require_current(components: Iterable[type]) -> None:
    """What a script or notebook imported itself, or a plugin that is not named again, we cannot bring up to date."""
    for component in {each for each in components if not each.__module__.startswith("vadbench.")}:
        live, files = _code_of(component)
        before = _first_used.setdefault(component, {})
        for name, file in files.items():
            # The second test finds a class that still holds what it took from a module before that was reloaded.
            now = file_hash(file)
            if name != "__main__" and (is_outdated(name, file) or before.setdefault((live, file), now) != now):
                raise UserError(
                    f"{file} was edited after it was imported, so {component.__name__} would run the old code. Name "
                    "its plugin again; or reload the module and define the class again; or restart Python."
                )


def _code_of(component: type) -> tuple[str, dict[str, Path]]:
    live, home = LiveCode(component), component.__module__
    file = module_file(home) if home in sys.modules else None
    return live.hash, with_imports(own_files(live.modules) | ({home: file} if file else {}))


def _run(name: str, path: Path) -> None:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    forget(name)
    running_hash(name, path)
    # From the source, since cached bytecode misses an edit within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))


def _add_to_path(folders: list[str]) -> None:
    """Last, so that no file beside a plugin hides a library; but before the folders of earlier plugins."""
    if folders:
        others = [entry for entry in sys.path if entry not in _folders]
        _folders[:] = [folder for folder in dict.fromkeys([*folders, *_folders]) if folder not in others]
        sys.path[:] = others + _folders
    importlib.invalidate_caches()


def _note_helpers(roots: dict[str, Path]) -> None:
    for name, file in with_imports(roots).items():
        if name != "__main__" and not name.startswith(PLUGIN_PREFIX):
            _helpers[name] = file
            running_hash(name, file)
            # Python trusts bytecode whose source has kept its size and its date, to the second.
            with suppress(OSError):
                bytecode = Path(importlib.util.cache_from_source(str(file)))
                if file.stat().st_ctime_ns >= bytecode.stat().st_mtime_ns:
                    bytecode.unlink()


def _clash(name: str, plugin: Path) -> Path | None:
    """A module from elsewhere that the plugin would get in place of its neighbour of that name."""
    for helper, file in with_imports({name: plugin}).items():
        beside = None if "." in helper else PathFinder.find_spec(helper, [str(plugin.parent)])
        if beside and beside.origin and Path(beside.origin).resolve() != file.resolve():
            return file
    return None
