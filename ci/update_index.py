"""Rewrite the light index after adding a component: python -m ci.update_index"""

import json
import pkgutil
from importlib import import_module

import vadbench
from vadbench.files import write_text
from vadbench.registry import catalog


def index_text() -> str:
    for module in pkgutil.walk_packages(vadbench.__path__, "vadbench."):
        import_module(module.name)
    entries = [entry for entry in catalog.list_components() if entry.module.startswith("vadbench.")]
    for entry in entries:
        catalog.every_class(entry.kind) if entry.kind in catalog.HARNESS_KINDS else catalog.find(entry.kind, entry.name)
    return "[\n" + ",\n".join(json.dumps(vars(entry)) for entry in entries) + "\n]\n"


if __name__ == "__main__":
    # Start from nothing, so that components which were moved or deleted drop out.
    catalog._entries().clear()
    write_text(catalog.INDEX, index_text())
