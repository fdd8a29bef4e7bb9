"""A benchmark harness and method zoo for one-class video anomaly detection."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vadbench.errors import UserError

if TYPE_CHECKING:
    from vadbench.api import run, sweep
    from vadbench.benchmarks.evaluation.evaluate import evaluate
    from vadbench.engine.export import export
    from vadbench.monitor.detect import detect
    from vadbench.monitor.detector import load
    from vadbench.registry.catalog import register
    from vadbench.registry.recipes import list_entries
    from vadbench.reports.comparison import compare

__version__ = "0.1.0"
__all__ = [
    "UserError",
    "compare",
    "detect",
    "evaluate",
    "export",
    "list_entries",
    "load",
    "register",
    "run",
    "sweep",
]

# Imported on first use, so that commands which need no torch start quickly.
_HOMES = {
    "compare": "vadbench.reports.comparison",
    "detect": "vadbench.monitor.detect",
    "evaluate": "vadbench.benchmarks.evaluation.evaluate",
    "export": "vadbench.engine.export",
    "list_entries": "vadbench.registry.recipes",
    "load": "vadbench.monitor.detector",
    "register": "vadbench.registry.catalog",
    "run": "vadbench.api",
    "sweep": "vadbench.api",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'vadbench' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
