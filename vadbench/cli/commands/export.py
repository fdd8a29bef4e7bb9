from pathlib import Path
from typing import Annotated

import typer

from vadbench.cli import options


def export(
    run_dir: Annotated[Path, typer.Argument(help="A folder that `vadbench run` made.")],
    out: Annotated[Path, typer.Option(help="The .onnx file to write.")],
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Write a trained network as ONNX, from uint8 frames to score and error map."""
    from vadbench.engine.export import export

    path = export(run_dir, out, plugins=plugins or [])
    if as_json:
        options.print_json({"onnx": path})
    else:
        print(path)
