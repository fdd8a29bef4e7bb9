"""`vadbench data`: check and download datasets."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from vadbench.cli import options
from vadbench.errors import UserError

if TYPE_CHECKING:
    from vadbench.data.datasets.check import DatasetSummary


commands = typer.Typer(help="Check or download a dataset.", no_args_is_help=True)


@commands.command()
def check(
    name: Annotated[str, typer.Argument(help="ped1, ped2, avenue, sht, ubnormal, synthetic, or your own folder.")],
    data_root: options.DataRoot = None,
    labels: options.Labels = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Decode a whole dataset, and say what is there and what is wrong."""
    from vadbench.data.datasets.check import check_dataset
    from vadbench.registry.plugins import load_plugins

    load_plugins(plugins or [])
    summary = check_dataset(name, data_root, labels)
    if as_json:
        options.print_json(asdict(summary))
    else:
        print(_describe(summary))
    if summary.problems:
        raise UserError("\n- ".join([f"{summary.name} is not ready for a run:", *summary.problems]))


@commands.command()
def download(
    name: Annotated[str, typer.Argument(help="ped1, ped2, avenue, synthetic; for sht and ubnormal, the steps.")],
    data_root: options.DataRoot = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Put a dataset under the data root. `synthetic` is an example of the layout for your own."""
    from vadbench.data.datasets.download import download as fetch
    from vadbench.registry.plugins import load_plugins

    load_plugins(plugins or [])
    outcome = fetch(name, data_root)
    if as_json:
        options.print_json(asdict(outcome))
    else:
        print(outcome.manual_steps or f"{name} is in {outcome.folder}")


def _describe(summary: "DatasetSummary") -> str:
    lines = [f"{summary.name} in {summary.folder}"]
    for split, found in summary.splits.items():
        sizes = f", {' and '.join(found.sizes[:3])}{' and others' * (len(found.sizes) > 3)}" if found.sizes else ""
        boxes = f", {summary.boxes[split]:,} boxes in track files" if split in summary.boxes else ""
        lines.append(f"{split:<9} {found.clips} clips, {found.frames:,} frames{sizes}{boxes}")
    if summary.label_source:
        counts = f"{summary.abnormal_frames:,} of {summary.labelled_frames:,} frames abnormal"
        lines.append(f"labels    {counts}, from {summary.label_source}")
    if summary.normal_clips:
        lines.append(f"normal    throughout: {', '.join(summary.normal_clips)}")
    lines.append(f"masks     for {summary.clips_with_masks} test clips")
    if summary.true_regions:
        lines.append(f"regions   {summary.true_regions:,} in {summary.true_tracks} tracks")
    verdict = "Frames were lost, but labels stay on their frames." if summary.lost_frames else "No problems found."
    return "\n".join([*lines, *summary.notes, *([] if summary.problems else [verdict])])
