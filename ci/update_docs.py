"""Rewrite the tables of the README and docs/results.md from the shipped results: python -m ci.update_docs"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vadbench.errors import unknown
from vadbench.files import write_text
from vadbench.registry.schema import PROTOCOLS
from vadbench.reports.entries import BenchmarkEntry, Controls, gather
from vadbench.reports.formats import markdown
from vadbench.reports.sources import StoredResult, shipped_results
from vadbench.reports.tables.builder import TableBuilder, control_lines, in_place, make_lines
from vadbench.reports.tables.named import BUILDERS, NamedTables
from vadbench.reports.tables.table import ResultTable

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", ROOT / "docs" / "results.md", ROOT / "docs" / "methods" / "flow_bank.md")
BLOCK = re.compile(r"(<!-- results:(\w+) -->).*?(<!-- /results -->)", re.DOTALL)
HEADLINE_METHODS = ("flow_bank", "blur_memory", "grid_inpaint", "frame_pred", "mnad_pred", "memae")


def _headline(entries: Sequence[BenchmarkEntry], controls: Controls) -> list[ResultTable]:
    """The main methods, without the intervals and seeds that docs/results.md gives."""
    chosen = [
        entry
        for entry in entries
        if entry.record.method in HEADLINE_METHODS
        and entry.record.test in ("ped2", "ped1")
        and entry.record.profile == "cpu"
        and not (entry.settings or entry.is_transfer)
    ]
    lines = sorted(make_lines(in_place(chosen)), key=lambda line: HEADLINE_METHODS.index(line.method))
    lines += control_lines((entry.condition for entry in chosen), controls)
    tables = TableBuilder("headline", lines, controls).by_protocol("Main methods", PROTOCOLS)
    return [
        replace(
            table,
            remarks=[*table.remarks, "Where several seeds were run, the figure is their mean."],
            rows=[
                replace(row, cells=[cell and replace(cell, interval=None, spread=None) for cell in row.cells])
                for row in table.rows
            ],
        )
        for table in tables
    ]


def updated(text: str, results: Sequence[StoredResult]) -> str:
    """The page with every block filled afresh."""
    entries = gather(results)
    catalog = NamedTables(entries, Controls(entries), PROTOCOLS)
    builders = {f"table{name}" if name.isdigit() else name: build for name, build in BUILDERS.items()}
    builders["headline"] = lambda catalog: _headline(catalog.entries, catalog.controls)

    def fill(block: re.Match[str]) -> str:
        start, name, end = block.groups()
        if name not in builders:
            raise unknown("results block", name, builders)
        tables = builders[name](catalog)
        body = markdown.render(tables) if tables else "Not measured.\n"
        return f"{start}\n\n{body}\n{end}"

    return BLOCK.sub(fill, text)


def main() -> None:
    results = shipped_results()
    for page in PAGES:
        write_text(page, updated(page.read_text(encoding="utf-8"), results))


if __name__ == "__main__":
    main()
