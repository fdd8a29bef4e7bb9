from typing import Annotated

import typer

from vadbench.cli import options


def print_entries(
    kind: Annotated[str | None, typer.Argument(help="recipe, or a kind of component such as memory.")] = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """List the recipes and the components that they are composed from."""
    from vadbench.registry.plugins import load_plugins
    from vadbench.registry.recipes import list_entries

    load_plugins(plugins or [])
    entries = list_entries(kind)
    width = max((len(entry.name) for entry in entries), default=0)
    for index, entry in enumerate(entries):
        if as_json:
            options.print_json({"kind": entry.kind, "name": entry.name, "summary": entry.summary})
            continue
        if index == 0 or entry.kind != entries[index - 1].kind:
            print(entry.kind)
        print(f"  {entry.name:<{width}}  {entry.summary}")
