from pathlib import Path
from typing import Annotated

import typer

from vadbench.cli import options
from vadbench.progress import stderr


def check(
    expected: Annotated[
        Path | None, typer.Argument(help="The cases. Default: the checkout's ci/expected.yaml and pins.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Also the recorded results; takes hours.")] = False,
    update: Annotated[bool, typer.Option("--update", help="Rewrite the expected values with the measured.")] = False,
    only: Annotated[str | None, typer.Option(help="Only the cases of this dataset or method.")] = None,
    device: options.Device = None,
    data_root: options.DataRoot = None,
    as_json: options.Json = False,
) -> None:
    """Train and score known cases afresh; exit with status 1 if an AUC or a pin has drifted."""
    from vadbench.benchmarks.regression.check import verdicts

    drifted, measured = [], 0
    for verdict in verdicts(expected, full=full, update=update, only=only, data_root=data_root, device=device):
        status = "skipped" if not verdict.figures else "updated" if update else "DRIFT" if verdict.drifted else "ok"
        measured += bool(verdict.figures)
        drifted += [verdict.name] if status == "DRIFT" else []
        if as_json:
            options.print_json({**verdict.values, "status": status.lower()})
        else:
            figures = verdict.figures or "its dataset is not there; set VADBENCH_DATA"
            print(f"{status:<8}{verdict.name}: {figures}", flush=True)
    stderr.print("\n  ".join([f"{len(drifted)} of {measured} cases drifted.", *drifted]))
    if drifted:
        raise typer.Exit(1)
