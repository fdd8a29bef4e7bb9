from pathlib import Path
from typing import Annotated

import typer

from vadbench.cli import options
from vadbench.progress import stderr


def check(
    expected: Annotated[
        Path | None, typer.Argument(help="The cases. Default: the checkout's ci/expected.yaml.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Also the recorded results; takes hours.")] = False,
    update: Annotated[bool, typer.Option("--update", help="Rewrite the expected AUCs with the measured.")] = False,
    only: Annotated[str | None, typer.Option(help="Only the cases of this dataset or method.")] = None,
    device: options.Device = None,
    data_root: options.DataRoot = None,
    as_json: options.Json = False,
) -> None:
    """Train and score known cases afresh; exit with status 1 if an AUC has drifted."""
    from vadbench.benchmarks.regression.check import verdicts

    drifted, measured = [], 0
    for verdict in verdicts(expected, full=full, update=update, only=only, data_root=data_root, device=device):
        case, auc = verdict.case, verdict.auc
        status = "skipped" if auc is None else "updated" if update else "DRIFT" if verdict.drifted else "ok"
        measured += auc is not None
        drifted += [case.name] if status == "DRIFT" else []
        if as_json:
            options.print_json({**case.model_dump(), "expected": case.auc, "auc": auc, "status": status.lower()})
        elif auc is None:
            print(f"{status:<8}{case.name}: its dataset is not there; set VADBENCH_DATA", flush=True)
        else:
            figures = f"{auc:.4f}, expected {case.auc:.4f} within {case.tolerance:g} ({auc - case.auc:+.4f})"
            print(f"{status:<8}{case.name}: {figures}", flush=True)
    stderr.print("\n  ".join([f"{len(drifted)} of {measured} cases drifted.", *drifted]))
    if drifted:
        raise typer.Exit(1)
