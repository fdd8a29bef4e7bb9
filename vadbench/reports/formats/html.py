"""One self-contained page: no script, and nothing to fetch."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape
from PIL.Image import Image

from vadbench.reports.figures.figure import COLOURS, HEAT, HEAT_LABEL, HEAT_TICKS, SHADE, Curve, Plot, ReportFigure
from vadbench.reports.formats.style import PLAIN, CellStyle, printable
from vadbench.reports.tables.table import ResultTable

STYLE = CellStyle(lambda text: str(escape(text)), "<b>%s</b>", "<u>%s</u>", "<small>%s</small>", " <sup>%s</sup>")
PLOT_WIDTH = 360
# In characters: what a window of 1280 pixels holds in a wide font, and the most that a row's label takes.
PAGE_WIDTH, LABEL_WIDTH, PADDING = 150, 40, 3


@dataclass(frozen=True)
class PlotArea:
    """Where a plot's values land in its SVG."""

    plot: Plot
    height: float
    left: int = 44
    right: int = PLOT_WIDTH - 14
    top: int = 8

    @property
    def bottom(self) -> float:
        return round(self.height - (46 if self.plot.categories else 32))

    def x(self, values: float | Sequence[float]) -> np.ndarray:
        return np.round(np.interp(values, self.plot.x_range, (self.left, self.right)), 1)

    def y(self, values: float | Sequence[float]) -> np.ndarray:
        return np.round(np.interp(values, self.plot.y_range, (self.bottom, self.top)), 1)

    def points(self, curve: Curve) -> str:
        return " ".join(map("{},{}".format, self.x(curve.x).tolist(), self.y(curve.y).tolist()))


def _data_uri(image: Image) -> str:
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=75)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()


def _parts(table: ResultTable) -> list[ResultTable]:
    def width(part: ResultTable, index: int) -> int:
        return PADDING + max(len(part.columns[index].name), *(len(PLAIN.cell(row.cells[index])) for row in part.rows))

    label = min(LABEL_WIDTH, max((len(row.label) for row in table.rows), default=0))
    recipe = min(LABEL_WIDTH, max((len(row.recipe) for row in table.rows), default=0))
    return table.split(PAGE_WIDTH - label - recipe, width) if table.rows else [table]


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("vadbench.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(cell=lambda cell: Markup(STYLE.cell(cell)), data_uri=_data_uri, parts=_parts)
    environment.globals.update(
        PlotArea=PlotArea,
        COLOURS=COLOURS,
        SHADE=SHADE,
        HEAT=HEAT,
        HEAT_LABEL=HEAT_LABEL,
        HEAT_TICKS=HEAT_TICKS,
        PLOT_WIDTH=PLOT_WIDTH,
    )
    return environment.get_template("page.html")


def render(title: str, tables: Sequence[ResultTable], figures: Sequence[ReportFigure], facts: Mapping[str, str]) -> str:
    return _template().render(title=title, tables=tables, figures=figures, facts=facts)
