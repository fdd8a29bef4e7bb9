"""What a figure holds. The page draws it as SVG, and files for a paper are drawn by matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL.Image import Image

Range = tuple[float, float]

# Okabe and Ito's colours, which readers with colour blindness can tell apart, and two greys for the controls.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#888888")
SHADE = "#f9d9d6"


@dataclass(frozen=True)
class Curve:
    x: Sequence[float]
    y: Sequence[float]
    bars: Sequence[Range] = ()  # With bars, each point is a measurement and gets a dot.


@dataclass(frozen=True)
class Plot:
    title: str
    curves: Sequence[Curve]
    x_range: Range = (0, 1)
    y_range: Range = (0, 1)
    shaded: Sequence[Range] = ()
    categories: Sequence[str] = ()  # Names of x = 0, 1, ...


@dataclass(frozen=True)
class Chart:
    """Plots that share their axis labels and a legend, which names each plot's curves in order."""

    name: str
    title: str
    caption: str
    x_label: str
    y_label: str
    legend: Sequence[str]
    plots: Sequence[Plot]
    height: float = 0.75  # Of a plot, as a share of its width.


@dataclass(frozen=True)
class Strip:
    label: str
    panels: Sequence[tuple[str, Image]]


@dataclass(frozen=True)
class Gallery:
    name: str
    title: str
    caption: str
    strips: Sequence[Strip]


ReportFigure = Chart | Gallery
