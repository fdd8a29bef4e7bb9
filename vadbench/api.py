"""The verbs that join the harness and the reports."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from vadbench.benchmarks.runs.experiment import prepare
from vadbench.benchmarks.runs.request import Request
from vadbench.benchmarks.runs.runner import Result, carry_out
from vadbench.registry.recipes import settings_text
from vadbench.reports.run_report import write_run_report


def run(
    method: str | Path,
    dataset: str | Path,
    *,
    test_on: str | Path | Sequence[str | Path] = (),
    shots: int = 0,
    profile: str | None = None,
    seeds: int | Sequence[int] = 0,
    settings: Mapping[str, object] | None = None,
    device: str | None = None,
    data_root: str | Path | None = None,
    masks: str | Path | None = None,
    plugins: Sequence[str | Path] = (),
    out: str | Path = "runs",
) -> list[Result]:
    """Train a recipe and score it, as `vadbench run` does: a result for each seed and test set.

    `settings` are the `--set` values, such as `{"memory": "mnad", "memory.items": 100}`.
    """
    request = Request(
        method=str(method),
        dataset=str(dataset),
        test_on=[str(each) for each in ([test_on] if isinstance(test_on, str | Path) else test_on)],
        shots=shots,
        profile=profile,
        seeds=[seeds] if isinstance(seeds, int) else list(seeds),
        settings=settings_text(settings or {}),
        device=device,
        data_root=None if data_root is None else Path(data_root),
        masks=None if masks is None else Path(masks),
        plugins=[Path(plugin) for plugin in plugins],
        out=Path(out),
    )
    return list(results_of(request))


def results_of(request: Request) -> Iterator[Result]:
    """Results as they finish, each with its run's report brought up to date."""
    for result in carry_out(prepare(request)):
        if not result.reused or not (result.run_dir / "report.html").is_file():
            write_run_report(result.run_dir)
        yield result
