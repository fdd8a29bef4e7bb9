from typing import Annotated

import typer

from vadbench.cli import options


def add_to(app: typer.Typer) -> None:
    app.command("list")(list_entries)


def list_entries(
    kind: Annotated[str | None, typer.Argument(help="recipe, or a kind of component such as memory.")] = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """List the recipes and the components that they are composed from."""
    from vadbench.registry.catalog import list_components, load_plugins
    from vadbench.registry.recipes import list_recipes

    load_plugins(plugins or [])
    kind = kind and kind.lower().replace("-", "_")
    entries = list_recipes() if kind in (None, "recipe") else []
    entries += list_components(kind) if kind != "recipe" else []
    width = max((len(entry.name) for entry in entries), default=0)
    for index, entry in enumerate(entries):
        if as_json:
            options.print_json({"kind": entry.kind, "name": entry.name, "summary": entry.summary})
            continue
        if index == 0 or entry.kind != entries[index - 1].kind:
            print(entry.kind)
        print(f"  {entry.name:<{width}}  {entry.summary}")
