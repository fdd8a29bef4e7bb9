"""ROC curves, score curves and sweeps."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from vadbench.benchmarks.evaluation.metrics import roc_curve
from vadbench.registry.schema import Protocol
from vadbench.reports.figures.figure import Chart, Curve, Plot
from vadbench.reports.scores import StoredScores
from vadbench.reports.tables.table import BELOW_CONTROLS, ResultTable

MAX_POINTS = 240
POINTS_PER_SWEEP_PLOT = 7

# What the legend calls it, the scores of each seed, and the protocol to show them under.
Trace = tuple[str, Sequence[StoredScores], Protocol]


def roc_chart(where: str, caption: str, traces: Sequence[Trace]) -> Chart:
    curves, legend = [], []
    for label, seeds, protocol in traces:
        curves.append(_mean_roc([roc_curve(*scores.under(protocol)) for scores in seeds]))
        legend.append(f"{label}: {100 * fmean(scores.record.auc[protocol] for scores in seeds):.1f}")
    plots = [Plot("", curves)]
    return Chart(f"roc {where}", f"ROC: {where}", caption, "False positive rate", "True positive rate", legend, plots)


def _mean_roc(seeds: Sequence[tuple[np.ndarray, np.ndarray]]) -> Curve:
    """Averaged along the diagonals on which both rates add up alike, which keeps corners and the mean area."""
    along = np.linspace(0, 2, 2 * MAX_POINTS)
    false_rate = np.mean([np.interp(along, false + true, false) for false, true in seeds], axis=0)
    return Curve(false_rate.tolist(), (along - false_rate).tolist())


def _scaled(scores: StoredScores, first: StoredScores, protocol: Protocol) -> dict[str, np.ndarray]:
    """To 0-1 over the test set, under the first one's names of clips."""
    values = scores.under(protocol)[0]
    everything = np.concatenate(list(values.values()))
    low, span = everything.min(), np.ptp(everything) or 1
    return {name: (values[twin] - low) / span for name, twin in first.twins(scores).items()}


def score_chart(where: str, traces: Sequence[Trace], max_clips: int) -> Chart:
    """A plot for each clip. The traces share their clips and protocol."""
    first = traces[0][1][0]
    clips = first.record.clips
    shown = [clips[index] for index in np.unique(np.linspace(0, len(clips) - 1, max_clips).round().astype(int))]
    curves: dict[str, list[Curve]] = {clip.name: [] for clip in shown}
    for _, seeds, protocol in traces:
        scaled = [_scaled(scores, first, protocol) for scores in seeds]
        frames, twins = seeds[0].frames(protocol), first.twins(seeds[0])
        for name, drawn in curves.items():
            drawn.append(thinned(frames[twins[name]], np.mean([values[name] for values in scaled], axis=0)))
    plots = [
        Plot(clip.name, curves[clip.name], (0, clip.frames), shaded=[(start, end + 1) for start, end in clip.abnormal])
        for clip in shown
    ]
    caption = "Scaled to 0-1 over the whole test set. Abnormal frames are shaded."
    if len(shown) < len(clips):
        caption += f" {len(shown)} of {len(clips)} clips are shown."
    legend = [label for label, _, _ in traces]
    title = f"Scores by clip: {where}, {traces[0][2]}"
    return Chart(f"scores {where}", title, caption, "Frame", "Score", legend, plots, height=0.42)


def thinned(x: np.ndarray, y: np.ndarray) -> Curve:
    """A bounded number of points that keeps every peak and dip."""
    if len(x) <= MAX_POINTS:
        return Curve(x.tolist(), y.tolist())
    size = math.ceil(2 * len(y) / MAX_POINTS)
    bins = np.pad(y, (0, -len(y) % size), mode="edge").reshape(-1, size)
    kept = np.unique(np.stack([bins.argmin(1), bins.argmax(1)]) + size * np.arange(len(bins)))
    return Curve(x[kept].tolist(), y[kept].tolist())


def sweep_charts(table: ResultTable) -> Iterator[Chart]:
    """Under the protocol that the table shows first."""
    protocol = table.columns[0].protocol
    for group, rows in table.row_groups():
        for index, column in enumerate(table.columns):
            points = [(row.label, cell) for row in rows if (cell := row.cells[index])]
            if column.protocol != protocol or len(points) < 2:
                continue
            labels, values = [label for label, _ in points], [100 * cell.value for _, cell in points]
            intervals = [cell.interval or (cell.value, cell.value) for _, cell in points]
            bars = [(100 * low, 100 * high) for low, high in intervals]
            ends = [*values, *(end for bar in bars for end in bar)]
            y_range = 2 * math.ceil(min(ends) / 2) - 2, 2 * math.ceil(max(ends) / 2)
            plots = []
            for start in range(0, len(points), POINTS_PER_SWEEP_PLOT):
                part = slice(start, start + POINTS_PER_SWEEP_PLOT)
                count = len(values[part])
                curve = Curve(range(count), values[part], bars[part])
                plots.append(Plot("", [curve], (-0.5, count - 0.5), y_range, categories=labels[part]))
            caveats = [each for each in points[-1][1].caveats if each != BELOW_CONTROLS]
            legend = [group + (f" ({', '.join(caveats)})" if caveats else "")]
            where = f"{group}, {column.group}"
            caption = "Bars are 95% intervals over clips."
            yield Chart(f"sweep {where}", f"Sweep of {where}", caption, "", f"AUC (%), {protocol}", legend, plots)
