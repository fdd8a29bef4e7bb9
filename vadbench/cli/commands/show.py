from typing import Annotated

import typer

from vadbench.cli import options


def show(
    method: Annotated[str, typer.Argument(help="A recipe's name or a YAML file.")],
    dataset: Annotated[str, typer.Option(help="Take this dataset's values.")] = "",
    profile: Annotated[str, typer.Option(help="paper, cpu or smoke.")] = "paper",
    settings: options.Set = None,
    plugins: options.Plugins = None,
) -> None:
    """Print a recipe with every setting that --set can change."""
    from vadbench.registry.build import complete
    from vadbench.registry.plugins import load_plugins
    from vadbench.registry.recipes import load_recipe, recipe_yaml

    load_plugins(plugins or [])
    recipe = load_recipe(method, dataset, profile.lower(), options.parse_settings(settings))
    print(recipe_yaml(complete(recipe, profile.lower()), profile.lower()), end="")
