"""A class as it is in memory: its code, and the functions and values that this names.

A notebook has no file to hash, and a file may no longer be what Python loaded from it.
"""

import dis
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

from vadbench.files import digest
from vadbench.registry.own_modules import is_own

# Where decorators, properties and methods keep their function.
_WRAPPED = ("__wrapped__", "__func__", "fget", "func")


class LiveCode:
    def __init__(self, component: type) -> None:
        self._home = component.__module__
        self.modules: set[str] = set()  # Names of the modules that the class may lead to.
        self._has_file = bool(_file(component.__module__))
        self._met: dict[int, tuple[int, object]] = {}
        self.hash = digest(self._describe(component))

    def _describe(self, value: Any) -> object:
        if value is None or isinstance(value, int | float | str | bytes):
            return repr(value)
        if isinstance(value, tuple):
            return [self._describe(each) for each in value]
        if isinstance(value, set | frozenset):
            return sorted(digest(self._describe(each)) for each in value)
        if isinstance(value, CodeType):  # Without file and line, which a notebook changes with each run of a cell.
            return [value.co_code.hex(), value.co_names, self._describe(value.co_consts)]
        if id(value) in self._met:
            return self._met[id(value)][0]
        self._met[id(value)] = len(self._met), value
        if isinstance(value, list | dict):
            return self._describe(tuple(value.items() if isinstance(value, dict) else value))
        if isinstance(value, ModuleType):
            return self._follows(value.__name__) or value.__name__
        if isinstance(value, FunctionType) and self._follows(value.__globals__.get("__name__", "")):
            return self._function(value)
        if isinstance(value, type):
            own = self._follows(value.__module__)
            return [self._describe(value.__bases__), self._members(vars(value))] if own else value.__qualname__
        if self._follows(type(value).__module__) and hasattr(value, "__dict__"):
            return [self._describe(type(value)), self._members(vars(value))]
        if isinstance(value, partial):
            return self._describe((value.func, value.args, value.keywords))
        if hasattr(value, "tolist"):  # The text of an array leaves values out.
            return digest(repr(value.tolist()))
        inner = tuple(getattr(value, name) for name in _WRAPPED if hasattr(value, name))
        text = getattr(value, "__name__", None) or re.sub(r"<.*>", "", repr(value))  # Without addresses.
        return [type(value).__qualname__, str(text), self._describe(inner)]

    def _follows(self, module: str) -> bool:
        own = module == self._home or is_own(module, _file(module) or _file(module.partition(".")[0]))
        if own:
            self.modules.add(module)
        return own

    def _function(self, function: FunctionType) -> object:
        codes = list(_nested(function.__code__))
        names = sorted({name for code in codes for name in code.co_names})
        steps = [step for code in codes for step in dis.get_instructions(code)]
        imported = [step.argval for step in steps if step.opname == "IMPORT_NAME" and step.argval]
        if "__file__" not in function.__globals__:  # A file's imports are read from the file.
            self.modules |= {each for module in imported for each in (module, *(f"{module}.{n}" for n in names))}
        read = sorted({step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")})
        used = {name: function.__globals__[name] for name in read if name in function.__globals__}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # An empty cell.
                used[name] = cell.cell_contents
        # `helper.FACTOR` is one name in the globals, and one in that module.
        modules = [value for value in used.values() if isinstance(value, ModuleType)]
        for number, module in enumerate(modules):
            inside = {name: vars(module)[name] for name in names if name in vars(module)}
            if self._follows(module.__name__):
                used |= {f"{name} in {number}": value for name, value in inside.items()}
                modules += [each for each in inside.values() if isinstance(each, ModuleType) and each not in modules]
        defaults = function.__code__, function.__defaults__, function.__kwdefaults__
        return [self._describe(defaults), self._members(used)]

    def _members(self, members: Mapping[str, object]) -> object:
        def counts(name: str, value: object) -> bool:
            # A private container is likely a cache, which fills as the code runs. Its file says how it began.
            cache = self._has_file and name.startswith("_") and isinstance(value, dict | list | set)
            return callable(value) or not (cache or name.startswith("__"))

        return {name: self._describe(value) for name, value in members.items() if counts(name, value)}


def _file(module: str) -> str | None:
    return getattr(sys.modules.get(module), "__file__", None)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
