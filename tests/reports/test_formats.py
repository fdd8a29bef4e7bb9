import csv
import io
import re
import shutil
import subprocess
from html import unescape

import pytest
from hypothesis import given, strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from tests.support.records import make_clips, make_control, make_result
from vadbench import compare
from vadbench.reports.formats import markdown

NAMES = ["<b>x</b>", "=1+1", "a_b & c", "a|b", r"[1]*$\input{x}%#~^", "\x1b[2J\nnew", "Zoë 中"]


@pytest.fixture
def odd(runs):
    for index, name in enumerate(NAMES):
        about = {"family": name}
        make_result(
            runs / str(index), name, test=name, about=about, settings={name: name}, clips=make_clips(prefix=name)
        )
    return compare(runs)


@pytest.fixture
def crowded(runs):
    for test in ("ped2", "ped1", "avenue"):
        make_control(runs / test, test=test)
        for seed in range(2):
            make_result(runs / f"{test}{seed}", test=test, seed=seed, about={"developed_on": [test]})
    for items in range(40):
        make_result(runs / str(items), settings={"memory.items": str(items), "pseudo_anomaly.sigma": "10"})
    return compare()


def test_names_stay_text_in_html(odd):
    page = odd.render("html")
    assert "<b>x</b>" not in page
    assert all(name in unescape(page) for name in NAMES[:5])


def test_names_stay_text_in_csv(odd):
    fields = {field for row in csv.reader(io.StringIO(odd.render("csv"))) for field in row}
    assert "'=1+1" in fields
    assert not [field for field in fields if field.startswith(("=", "@", "+"))]


def test_names_cannot_steer_the_terminal(odd):
    assert "\x1b" not in odd.render()
    assert "<b>x</b>" in odd.render()


def test_names_are_no_markup_and_wide_letters_keep_the_columns_in_line(runs):
    names = ["[bold]a[/] :smile:", "b[/red]\\", "中文名字"]
    for index, name in enumerate(names):
        make_result(runs / str(index), name, test=names[0], about={"family": name}, auc=0.5)
    text = compare(runs, protocol="online").render().partition("Paired")[0]
    assert all(text.count(name) >= 2 for name in names[1:]) and f"{names[0]}, cpu" in text
    assert len({cell_len(line.partition("50.0")[0]) for line in text.splitlines() if "50.0" in line}) == 1


@given(st.text("ab _*`|\\<>&[]()~!#$;", min_size=1).filter(str.strip))
def test_names_stay_text_in_markdown(name):
    page = MarkdownIt().enable(["table", "strikethrough"]).render(f"| a | b |\n|-|-|\n| {markdown.escape(name)} | 1 |")
    cells = re.findall("<td>([^<]*)</td>", page)
    assert [unescape(cell) for cell in cells] == [name.strip(), "1"]


@pytest.mark.parametrize("width", [60, 80, 100, 120])
def test_the_terminal_fits_its_width_and_loses_no_cell(crowded, width):
    text = crowded.render(width=width)
    assert max(map(len, text.splitlines())) <= width
    assert len(re.findall(r"\[\d", text)) == sum(fact["low"] is not None for fact in crowded.facts())


def test_best_is_bold_and_second_underlined(shipped):
    compared = compare(table=2)
    assert re.search(r"\*\*99.0\*\* .* <ins>74.9</ins>", compared.render("md"))
    assert r"\textbf{99.0} & 85.6 & \underline{74.9}" in compared.render("latex")
    assert "\x1b[1m99.0" in compared.render(colour=True)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(("content", "packages"), [("odd", "booktabs"), ("crowded", "booktabs,graphicx")])
def test_latex_compiles_and_fits_the_page(request, tmp_path, content, packages):
    tables = request.getfixturevalue(content).render("latex")
    paper = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}{tables}\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    if "graphicx" in packages:
        assert not re.findall("Overfull.*|Float too large.*", done.stdout)
