from pathlib import Path
from typing import Annotated

import typer

from vadbench.cli import options
from vadbench.cli.results import print_result


def run(
    method: options.Method,
    dataset: options.Dataset,
    test_on: Annotated[str, typer.Option(help="Score these datasets instead, zero-shot: ped2,avenue.")] = "",
    shots: options.Shots = 0,
    profile: options.Profile = None,
    seeds: options.Seeds = "0",
    settings: options.Set = None,
    precision: options.Precision = None,
    device: options.Device = None,
    data_root: options.DataRoot = None,
    labels: options.Labels = None,
    masks: options.Masks = None,
    plugins: options.Plugins = None,
    out: options.Out = Path("runs"),
    repeat: options.Repeat = False,
    resume: Annotated[Path | None, typer.Option(help="Continue this unfinished run, which other code began.")] = None,
    tensorboard: options.TensorBoard = False,
    as_json: options.Json = False,
) -> None:
    """Train a method on normal footage, score the test clips, and report all three protocols."""
    from vadbench.benchmarks.runs.request import Request

    request = Request(
        method=method,
        dataset=dataset,
        test_on=options.parse_names(test_on),
        shots=shots,
        profile=profile,
        seeds=options.parse_seeds(seeds),
        settings=options.parse_settings(settings, precision),
        device=device,
        data_root=data_root,
        labels=labels,
        masks=masks,
        plugins=plugins or [],
        out=out,
        repeat=repeat,
        resume=resume,
        tensorboard=tensorboard,
    )
    from vadbench.api import results_of

    for result in results_of(request):
        print_result(result, as_json)
