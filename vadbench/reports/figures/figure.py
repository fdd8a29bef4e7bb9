"""What a figure holds. The page draws it as SVG, and files for a paper are drawn by matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL.Image import Image

Range = tuple[float, float]

# Okabe and Ito's colours, which readers with colour blindness can tell apart, and two greys for the controls.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#888888")
SHADE = "#f9d9d6"
# Runs colour the square root of an error with the map "inferno". These lie evenly along it, and so do the ticks.
HEAT = ("#000004", "#210c4a", "#57106e", "#8a226a", "#bc3754", "#e45a31", "#f98e09", "#f9cb35", "#fcffa4")
HEAT_TICKS = ("0", "0.25", "1")
HEAT_LABEL = "Error, as a share of the method's largest"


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
    shows_errors: bool = False  # It then needs a colour bar.


ReportFigure = Chart | Gallery
