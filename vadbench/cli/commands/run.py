from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vadbench.cli import options
from vadbench.errors import UserError

if TYPE_CHECKING:
    from vadbench.benchmarks.runs.runner import Result


def add_to(app: typer.Typer) -> None:
    app.command()(run)


def run(
    method: options.Method,
    dataset: options.Dataset,
    test_on: Annotated[str, typer.Option(help="Score these datasets instead, zero-shot: ped2,avenue.")] = "",
    shots: Annotated[int, typer.Option(help="Adapt to this many first windows of each test clip.")] = 0,
    profile: options.Profile = None,
    seeds: options.Seeds = "0",
    settings: options.Set = None,
    precision: options.Precision = None,
    device: options.Device = None,
    data_root: options.DataRoot = None,
    masks: Annotated[Path | None, typer.Option(help="Pixel masks, if they lie apart from the dataset.")] = None,
    plugins: options.Plugins = None,
    out: options.Out = Path("runs"),
    as_json: options.Json = False,
) -> None:
    """Train a method on normal footage, score the test clips, and report all three protocols."""
    from vadbench.benchmarks.runs.request import Request
    from vadbench.registry.recipes import parse_settings

    request = Request(
        method=method,
        dataset=dataset,
        test_on=[name.strip() for name in test_on.split(",") if name.strip()],
        shots=shots,
        profile=profile,
        seeds=parse_seeds(seeds),
        settings=parse_settings([*(settings or []), *([f"scoring.precision={precision}"] if precision else [])]),
        device=device,
        data_root=data_root,
        masks=masks,
        plugins=plugins or [],
        out=out,
    )
    from vadbench.api import results_of

    for result in results_of(request):
        print_result(result, as_json)


def parse_seeds(text: str) -> list[int]:
    try:
        return [int(seed) for seed in text.replace(",", " ").split()]
    except ValueError:
        raise UserError(f"--seeds takes whole numbers, as in 0,1,2; got '{text}'.") from None


def print_result(result: "Result", as_json: bool) -> None:
    if as_json:
        options.print_json(result.summary())
        return
    record = result.record
    changes = "".join(f" {key}={value}" for key, value in record.settings.items())
    print(f"{record.method}{changes}: {record.train} -> {record.test}, profile {record.profile}, seed {record.seed}")
    for protocol, metrics in record.metrics.items():
        interval = (
            "  95% interval {:.1f} to {:.1f}".format(*(100 * end for end in metrics.ci95)) if metrics.ci95 else ""
        )
        headline = "  (headline)" if protocol == record.headline else ""
        print(f"  {protocol:<9} AUC {100 * metrics.auc:5.1f}{interval}{headline}")
    notes = {
        "A partial copy of the dataset: not comparable with published figures.": record.partial,
        "An approximate port of the published method.": record.about.fidelity == "approximate",
        f"This recipe's defaults were developed on {record.test}'s test set.": record.test in record.about.developed_on,
        f"The first {record.adaptation_frames} frames of each clip adapted the model and are not counted.": record.shots,
        "The smoke profile tests the pipeline; its figures say little about the method.": record.profile == "smoke",
    }
    for note in (note for note, applies in notes.items() if applies):
        print(f"  {note}")
    print(f"  Run folder: {result.run_dir}", flush=True)
