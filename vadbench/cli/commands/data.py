"""`vadbench data`: check and download datasets."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from vadbench.cli import options
from vadbench.errors import UserError

if TYPE_CHECKING:
    from vadbench.data.datasets.check import Findings


def add_to(app: typer.Typer) -> None:
    data = typer.Typer(help="Check or download a dataset.", no_args_is_help=True)
    data.command()(check)
    data.command()(download)
    app.add_typer(data, name="data")


def check(
    name: Annotated[str, typer.Argument(help="ped1, ped2, avenue, sht, synthetic, or your own folder.")],
    data_root: options.DataRoot = None,
    as_json: options.Json = False,
) -> None:
    """Decode a whole dataset, and say what is there and what is wrong."""
    from vadbench.data.datasets.check import check_dataset

    findings = check_dataset(name, data_root)
    if as_json:
        options.print_json(asdict(findings))
    else:
        print(_describe(findings))
    if findings.problems:
        raise UserError("\n- ".join([f"{findings.name} is not ready for a run:", *findings.problems]))


def download(
    name: Annotated[str, typer.Argument(help="ped1, ped2, avenue, sht (gives the steps) or synthetic.")],
    data_root: options.DataRoot = None,
    as_json: options.Json = False,
) -> None:
    """Put a dataset under the data root. `synthetic` is an example of the layout for your own."""
    from vadbench.data.datasets.download import download as fetch

    outcome = fetch(name, data_root)
    if as_json:
        options.print_json(asdict(outcome))
    else:
        print(outcome.manual_steps or f"{name} is in {outcome.folder}")


def _describe(findings: "Findings") -> str:
    lines = [f"{findings.name} in {findings.folder}"]
    for split, found in findings.splits.items():
        sizes = f", {' and '.join(found.sizes[:3])}{' and others' * (len(found.sizes) > 3)}" if found.sizes else ""
        lines.append(f"{split:<9} {found.clips} clips, {found.frames:,} frames{sizes}")
    if findings.label_source:
        counts = f"{findings.abnormal_frames:,} of {findings.labelled_frames:,} frames abnormal"
        lines.append(f"labels    {counts}, from {findings.label_source}")
    if findings.normal_clips:
        lines.append(f"normal    throughout: {', '.join(findings.normal_clips)}")
    lines.append(f"masks     for {findings.clips_with_masks} test clips")
    verdict = "Frames were lost, but labels stay on their frames." if findings.lost_frames else "No problems found."
    return "\n".join([*lines, *findings.notes, *([] if findings.problems else [verdict])])
