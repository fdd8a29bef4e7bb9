"""Tables to paste into a paper. They need booktabs; with graphicx, a wide one shrinks to the line."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from string import Template

from vadbench.reports.citations import SOURCE_KEYS
from vadbench.reports.formats.style import PLAIN, CellStyle, printable
from vadbench.reports.tables.table import ResultTable, Row

# What a page holds at the size used: characters across, and rows down below the caption and headings.
PAGE_WIDTH = 116
PAGE_ROWS = 58
SMALLEST_SCALE = 0.5  # To which a table shrinks that should stay whole.
LABEL_WIDTH = 40
NOTE_WIDTH = 120  # The characters of notes that take the height of a row.
# LaTeX has room for a limited number of waiting floats.
FLOATS_BEFORE_FLUSH = 16

HEADER = r"""% Needs \usepackage{booktabs}. With \usepackage{graphicx}, large tables shrink to the page.
% The \cite keys are in vadbench.bib, which --out writes beside this file.
\providecommand{\resizebox}[3]{#3}
"""
FLOAT = Template(r"""\begin{table}[htbp]
\centering
\caption{$caption}
\label{tab:$label}
\scriptsize\setlength{\tabcolsep}{3pt}\smallskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
\resizebox{!}{\ifdim\height>$height\textheight$height\textheight\else\height\fi}{%
\begin{tabular}[b]{$columns}
\toprule
$body
\bottomrule
\end{tabular}}}
\par\smallskip\parbox{\linewidth}{\tiny $notes}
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


def render(tables: Sequence[ResultTable], label: str) -> str:
    """The first float is `tab:LABEL`, the second `tab:LABEL-2`."""
    floats: list[str] = []
    for table in tables:
        scale = SMALLEST_SCALE if table.whole else 1
        room = round(PAGE_WIDTH / scale) - min(LABEL_WIDTH, max(len(row.label) for row in table.rows))
        pages = [page for part in table.split(room, _column_width) for page in _pages(part, scale)]
        for index, page in enumerate(pages):
            number = f"-{len(floats) + 1}" if floats else ""
            floats.append(_float(page, re.sub(r"[^A-Za-z0-9_-]", "-", label) + number, continued=bool(index)))
    for index in range(FLOATS_BEFORE_FLUSH, len(floats), FLOATS_BEFORE_FLUSH):
        floats[index] = "\\clearpage\n" + floats[index]
    return "\n".join([HEADER, *floats])


def _column_width(table: ResultTable, index: int) -> int:
    longest = max(len(PLAIN.cell(row.cells[index])) for row in table.rows)
    # Most of a long cell is its interval, in a smaller size.
    return 2 + max(len(table.columns[index].name), round(0.85 * longest))


def _room(table: ResultTable) -> float:
    """The rows that a page holds above the notes."""
    return max(PAGE_ROWS / 4, PAGE_ROWS - sum(map(len, table.notes)) / NOTE_WIDTH)


def _pages(table: ResultTable, scale: float) -> list[ResultTable]:
    pages, used, group = [replace(table, rows=[])], 0.0, None
    room = _room(table) / scale
    for row in table.rows:
        height = len(textwrap.wrap(row.label, LABEL_WIDTH)) + 1.5 * (row.group != group)
        if used + height > room:
            pages.append(replace(table, rows=[]))
            used = 0
        pages[-1] = replace(table, rows=[*pages[-1].rows, row])
        used, group = used + height, row.group
    return pages


def _cited(key: str) -> str:
    return rf"~\cite{{{key}}}" if key else ""


def _label(row: Row) -> str:
    lines = textwrap.wrap(row.label, LABEL_WIDTH)
    stacked = r" \\ \quad ".join(map(escape, lines)) + _cited(row.citation)
    return rf"\begin{{tabular}}[t]{{@{{}}l@{{}}}}{stacked}\end{{tabular}}" if len(lines) > 1 else stacked


def _float(table: ResultTable, label: str, continued: bool) -> str:
    spans, rules, first = [""], [], 2
    for group, count in table.column_groups():
        spans.append(rf"\multicolumn{{{count}}}{{l}}{{{escape(group)}}}")
        rules.append(rf"\cmidrule(lr){{{first}-{first + count - 1}}}")
        first += count
    body = [" & ".join(spans) + r" \\", "".join(rules)] if any(column.group for column in table.columns) else []
    body.append(" & ".join([table.corner, *(escape(column.name) for column in table.columns)]) + r" \\")
    below_published = False
    for group, rows in table.row_groups():
        body.append(r"\midrule" * (2 if below_published and not rows[0].is_published else 1))
        below_published = rows[0].is_published
        if group:
            body.append(rf"\multicolumn{{{len(table.columns) + 1}}}{{l}}{{\textit{{{escape(group)}}}}} \\")
        body += [" & ".join([_label(row), *map(STYLE.cell, row.cells)]) + r" \\" for row in rows]
    # LaTeX numbers the tables of the user's paper itself.
    caption = escape(re.sub(r"^Table \d\. ", "", table.title)) + (", continued" if continued else "")
    notes = " ".join(map(escape, table.notes))
    for source, key in SOURCE_KEYS.items():
        notes = notes.replace(source, source + _cited(key), 1)
    height = f"{0.92 * _room(table) / PAGE_ROWS:.2f}"
    return FLOAT.substitute(
        caption=caption,
        label=label,
        height=height,
        columns="l" * (len(table.columns) + 1),
        body="\n".join(body),
        notes=notes,
    )
