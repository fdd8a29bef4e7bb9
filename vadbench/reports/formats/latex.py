"""Tables to paste into a paper. They need booktabs; with graphicx, a wide one shrinks to the line."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from string import Template

from vadbench.reports.formats.style import PLAIN, CellStyle, printable
from vadbench.reports.tables.table import ResultTable

# What a page holds at the size used: characters across, and rows down below the caption and headings.
PAGE_WIDTH = 116
PAGE_ROWS = 58
LABEL_WIDTH = 40
NOTE_WIDTH = 90
# LaTeX has room for a limited number of waiting floats.
FLOATS_BEFORE_FLUSH = 16

HEADER = r"""% Needs \usepackage{booktabs}. With \usepackage{graphicx}, wide tables shrink to the line.
\providecommand{\resizebox}[3]{#3}
"""
FLOAT = Template(r"""\begin{table}[htbp]
\centering
\caption{$caption}
\scriptsize\setlength{\tabcolsep}{3pt}\smallskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
\begin{tabular}{$columns}
\toprule
$body
\bottomrule
\end{tabular}}
\par\smallskip\parbox{\linewidth}{$notes}
\end{table}
""")
SPECIAL = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\`{}",
    '"': "''",
    "±": r"$\pm$",
}
TYPESETTABLE = re.compile(r"[ -~ßæøÆØ]|[A-Za-z][\u0300-\u0303\u0308\u030a\u030c\u0327]")


def _letter(letter: str) -> str:
    if letter in SPECIAL:
        return SPECIAL[letter]
    # pdflatex stops at a character that its fonts lack.
    known = ord(letter) < 0x180 and TYPESETTABLE.fullmatch(unicodedata.normalize("NFD", letter))
    return letter if known else f"(U+{ord(letter):04X})"


def escape(text: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(map(_letter, printable(text))))


STYLE = CellStyle(
    escape, r"\textbf{%s}", r"\underline{%s}", r"{\tiny %s}", r"\textsuperscript{%s}", r"$\pm$", "$-$", "--"
)


def render(tables: Sequence[ResultTable]) -> str:
    floats = []
    for table in tables:
        room = PAGE_WIDTH - min(LABEL_WIDTH, max(len(row.label) for row in table.rows))
        pages = [page for part in table.split(room, _column_width) for page in _pages(part)]
        floats += [_float(page, continued=bool(index)) for index, page in enumerate(pages)]
    for index in range(FLOATS_BEFORE_FLUSH, len(floats), FLOATS_BEFORE_FLUSH):
        floats[index] = "\\clearpage\n" + floats[index]
    return "\n".join([HEADER, *floats])


def _column_width(table: ResultTable, index: int) -> int:
    longest = max(len(PLAIN.cell(row.cells[index])) for row in table.rows)
    # Most of a long cell is its interval, in a smaller size.
    return 2 + max(len(table.columns[index].name), round(0.85 * longest))


def _pages(table: ResultTable) -> list[ResultTable]:
    pages, used, group = [replace(table, rows=[])], 0.0, None
    room = PAGE_ROWS - sum(map(len, table.notes)) / NOTE_WIDTH
    for row in table.rows:
        height = len(textwrap.wrap(row.label, LABEL_WIDTH)) + 1.5 * (row.group != group)
        if used + height > room:
            pages.append(replace(table, rows=[]))
            used = 0
        pages[-1] = replace(table, rows=[*pages[-1].rows, row])
        used, group = used + height, row.group
    return pages


def _label(text: str) -> str:
    lines = textwrap.wrap(text, LABEL_WIDTH)
    stacked = r" \\ \quad ".join(map(escape, lines))
    return rf"\begin{{tabular}}[t]{{@{{}}l@{{}}}}{stacked}\end{{tabular}}" if len(lines) > 1 else stacked


def _float(table: ResultTable, continued: bool) -> str:
    spans, rules, first = [""], [], 2
    for group, count in table.column_groups():
        spans.append(rf"\multicolumn{{{count}}}{{l}}{{{escape(group)}}}")
        rules.append(rf"\cmidrule(lr){{{first}-{first + count - 1}}}")
        first += count
    body = [" & ".join(spans) + r" \\", "".join(rules)] if any(column.group for column in table.columns) else []
    body.append(" & ".join([table.corner, *(escape(column.name) for column in table.columns)]) + r" \\")
    for group, rows in table.row_groups():
        body.append(r"\midrule")
        if group:
            body.append(rf"\multicolumn{{{len(table.columns) + 1}}}{{l}}{{\textit{{{escape(group)}}}}} \\")
        body += [" & ".join([_label(row.label), *map(STYLE.cell, row.cells)]) + r" \\" for row in rows]
    # LaTeX numbers the tables of the user's paper itself.
    caption = escape(re.sub(r"^Table \d\. ", "", table.title)) + (", continued" if continued else "")
    notes = " ".join(map(escape, table.notes))
    return FLOAT.substitute(caption=caption, columns="l" * (len(table.columns) + 1), body="\n".join(body), notes=notes)
