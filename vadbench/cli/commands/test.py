from pathlib import Path
from typing import Annotated

import typer

from vadbench.cli import options
from vadbench.cli.results import print_result


def test_command(
    run_dirs: Annotated[list[Path], typer.Argument(help="Folders that `vadbench run` made.", metavar="RUN_DIR...")],
    dataset: options.Dataset,
    corrupt: Annotated[
        list[str] | None,
        typer.Option(help="Also under noise, compression, blur, darkness, dropped or all; one strength: noise=12."),
    ] = None,
    shots: options.Shots = 0,
    precision: Annotated[str | None, typer.Option(help="Of scoring: fp32 or bf16. Default: the run's.")] = None,
    device: options.Device = None,
    data_root: options.DataRoot = None,
    labels: options.Labels = None,
    masks: options.Masks = None,
    plugins: options.Plugins = None,
    out: Annotated[Path | None, typer.Option(help="Put the results here, and leave the run folders alone.")] = None,
    as_json: options.Json = False,
) -> None:
    """Score stored weights on any test set, with no training clips at hand."""
    from vadbench.data.corruptions import parse_corruptions

    corruptions = parse_corruptions(corrupt or [])
    from vadbench.api import Retest, results_of_retest

    request = Retest(
        run_dirs, dataset, corruptions, shots, precision, device, data_root, labels, masks, plugins or [], out
    )
    for result in results_of_retest(request):
        print_result(result, as_json)
