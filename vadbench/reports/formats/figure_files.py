"""Saves figures as PDF and PNG, for a paper. They have no title, since the paper gives them a caption."""

import math
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure as Canvas

from vadbench.files import atomic, digest, slug
from vadbench.reports.figures.figure import (
    COLOURS,
    HEAT,
    HEAT_LABEL,
    HEAT_TICKS,
    SHADE,
    Chart,
    Gallery,
    Plot,
    ReportFigure,
)
from vadbench.reports.formats.style import printable

PLOTS_ACROSS = 3
STRIPS_PER_FILE = 8
# Users' names are never mathematics, and publishers refuse Type 3 fonts.
SETTINGS: dict[Any, object] = {
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,
    "font.size": 8,
    "axes.titlesize": 8,
}


def save_figures(figures: Sequence[ReportFigure], folder: Path) -> list[Path]:
    paths: list[Path] = []
    with matplotlib.rc_context(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for figure in figures:
            canvases = [_draw_chart(figure)] if isinstance(figure, Chart) else _draw_gallery(figure)
            for number, canvas in enumerate(canvases, start=1):
                name = slug(figure.name).lower() + (f"_{number}" if len(canvases) > 1 else "")
                if folder / f"{name}.pdf" in paths:
                    name += f"_{digest(figure.name)[:6]}"
                for suffix, metadata in (("pdf", {"CreationDate": None}), ("png", None)):
                    paths.append(folder / f"{name}.{suffix}")
                    with atomic(paths[-1]) as scratch:
                        canvas.savefig(scratch, dpi=200, metadata=metadata)
                    # The layout is the slow part, and the second format needs no other.
                    canvas.set_layout_engine("none")
    return paths


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(printable(text), width, max_lines=3)


def _draw_chart(chart: Chart) -> Canvas:
    across = min(PLOTS_ACROSS, len(chart.plots))
    down = math.ceil(len(chart.plots) / across)
    width = 4.2 if across == 1 else 2.8
    size = width * across, (width * chart.height + 0.2) * down + 0.17 * len(chart.legend) + 0.3
    canvas = Canvas(size, layout="constrained")
    for index, plot in enumerate(chart.plots):
        axes = canvas.add_subplot(down, across, index + 1)
        _draw_plot(axes, plot)
        axes.set_xlabel(chart.x_label if index >= len(chart.plots) - across else "")
        axes.set_ylabel(chart.y_label if index % across == 0 else "")
    if chart.legend:
        labels = [_wrapped(label, int(15 * size[0])) for label in chart.legend]
        canvas.legend(canvas.axes[0].lines, labels, loc="outside lower center", frameon=False)
    return canvas


def _draw_plot(axes: Axes, plot: Plot) -> None:
    for start, end in plot.shaded:
        axes.axvspan(start, end, color=SHADE, linewidth=0)
    for curve, colour in zip(plot.curves, COLOURS, strict=False):
        line = "none" if plot.categories else "solid"
        axes.plot(
            curve.x, curve.y, color=colour, linestyle=line, linewidth=1, marker="o" if curve.bars else "", clip_on=False
        )
        if curve.bars:
            axes.vlines(curve.x, [low for low, _ in curve.bars], [high for _, high in curve.bars], color=colour)
    if plot.categories:
        names = [_wrapped(name, 11) for name in plot.categories]
        axes.set_xticks(range(len(names)), names, fontsize=7)
    axes.set(title=_wrapped(plot.title, 40), xlim=plot.x_range, ylim=plot.y_range)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_colour_bar(axes: Axes) -> None:
    axes.imshow([range(256)], cmap=LinearSegmentedColormap.from_list("heat", HEAT), aspect="auto", extent=(0, 1, 0, 1))
    axes.set_xticks([0, 0.5, 1], HEAT_TICKS)
    axes.set(yticks=[], xlabel=HEAT_LABEL)


def _draw_gallery(gallery: Gallery) -> list[Canvas]:
    canvases = []
    for start in range(0, len(gallery.strips), STRIPS_PER_FILE):
        strips = gallery.strips[start : start + STRIPS_PER_FILE]
        across = max(len(strip.panels) for strip in strips)
        # In inches: a panel's width, the tallest panel, and a strip with its label and captions.
        side = 1.6
        tallest = side * min(1.5, max(image.height / image.width for strip in strips for _, image in strip.panels))
        pitch = tallest + 0.62
        width, height = max(3, across) * (side + 0.06) + 0.06, len(strips) * pitch + 0.5 * gallery.shows_errors
        canvas = Canvas((width, height))
        if gallery.shows_errors:
            _draw_colour_bar(canvas.add_axes((0.15 / width, 0.4 / height, 2.4 / width, 0.1 / height)))
        for row, strip in enumerate(strips):
            top = height - row * pitch
            canvas.text(0.06 / width, (top - 0.14) / height, printable(strip.label), weight="bold")
            for column, (caption, image) in enumerate(strip.panels):
                left, bottom = 0.06 + column * (side + 0.06), top - 0.2 - tallest
                axes = canvas.add_axes((left / width, bottom / height, side / width, tallest / height))
                axes.imshow(image, interpolation="none")
                axes.set_axis_off()
                axes.text(0.5, -0.03, _wrapped(caption, 28), transform=axes.transAxes, ha="center", va="top", size=7)
        canvases.append(canvas)
    return canvases
