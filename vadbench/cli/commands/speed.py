from dataclasses import asdict
from typing import Annotated

import typer

from vadbench.cli import options


def speed(
    method: options.Method,
    dataset: options.Dataset,
    profile: options.Profile = None,
    precision: options.Precision = None,
    case: Annotated[str, typer.Option(help="train, score, or both.")] = "train,score",
    seconds: Annotated[float, typer.Option(help="How long the baseline runs in each case.")] = 10,
    settings: options.Set = None,
    device: options.Device = None,
    data_root: options.DataRoot = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Time training and scoring beside the same network in the loop that papers' scripts use."""
    from vadbench.benchmarks.runs.request import Request
    from vadbench.benchmarks.speed.measure import measure_speed

    request = Request(
        method,
        dataset,
        profile=profile,
        settings=options.parse_settings(settings, precision),
        device=device,
        data_root=data_root,
        plugins=plugins or [],
    )
    for index, each in enumerate(measure_speed(request, seconds, options.parse_names(case))):
        if as_json:
            options.print_json(asdict(each))
            continue
        if index == 0:
            print(f"{each.method} on {each.dataset}, profile {each.profile}, {each.device}")
            print(f"{each.parameters:,} parameters, {each.flops / 1e9:.2f} GFLOPs for a scored frame")
        memory = f"; peak {each.peak_mb:.0f} MB against {each.baseline_peak_mb:.0f}" if each.peak_mb else ""
        figures = f"{each.fps:.1f} frames/s against the baseline's {each.baseline_fps:.1f}: {each.ratio:.2f}x"
        print(f"  {each.case} ({each.precision}): {figures}{memory}; set-up {each.setup_seconds:.1f} s", flush=True)
