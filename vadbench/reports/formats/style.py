"""How a cell reads. A format supplies only its escaping and emphasis."""

from collections.abc import Callable
from dataclasses import dataclass

from vadbench.reports.tables.table import Cell


def printable(text: str) -> str:
    """Users' text on one line, without characters that steer a terminal or reverse the reading order."""
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)


@dataclass(frozen=True)
class CellStyle:
    """Templates hold %s where the text goes."""

    escape: Callable[[str], str] = printable
    best: str = "%s"
    second: str = "%s"
    aside: str = "%s"
    marks: str = " %s"
    plus_minus: str = "±"
    minus: str = "-"
    missing: str = "-"
    before_aside: str = " "

    def cell(self, cell: Cell | None) -> str:
        if cell is None:
            return self.missing
        text = {1: self.best, 2: self.second}.get(cell.rank or 0, "%s") % cell.number.replace("-", self.minus)
        if cell.spread is not None:
            text += self.plus_minus + cell.percent(cell.spread)
        asides = []
        if cell.interval:
            asides.append("[{}, {}]".format(*(cell.percent(end, signed=cell.signed) for end in cell.interval)))
        if cell.change is not None:
            asides.append(f"({cell.percent(cell.change, signed=True)})")
        if asides:
            text += self.before_aside + self.aside % " ".join(asides).replace("-", self.minus)
        if cell.marks:
            text += self.marks % cell.marks
        if cell.remark and not cell.source:
            text += self.before_aside + self.escape(cell.remark)
        return text


PLAIN = CellStyle()
