"""The manual's examples run, and its commands, links and lists are true."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
import typer

from vadbench.cli.main import app
from vadbench.registry import catalog
from vadbench.reports.published import quotes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(text):
    return [shlex.split(line, comments=True) for line in text.replace("\\\n", " ").splitlines() if line.strip()]


@pytest.mark.parametrize("page", [page for page in PAGES if "sh" in dict(blocks(page))], ids=lambda page: page.stem)
def test_examples_run(page, cli, tmp_path, monkeypatch, forget_plugins):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VADBENCH_DATA", raising=False)
    for language, text in blocks(page):
        if name := re.match(r"# (\S+\.(py|yaml))\n", text):
            Path(name[1]).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(text, {})
        elif language == "sh":
            for words in commands(text):
                if words[0] == "vadbench":
                    outcome = cli(*words[1:])
                    assert outcome.status == 0, f"{shlex.join(words)}\n{outcome.err}"
                else:
                    subprocess.run(words, check=True)


def test_the_example_generator_is_under_20_lines():
    (example,) = [text for _, text in blocks(ROOT / "docs" / "extending.md") if text.startswith("# my_flicker.py")]
    assert len(example.splitlines()) < 20


@every_page
def test_commands_that_need_real_data_use_options_that_exist(page):
    shown = [line for language, text in blocks(page) if language == "console" for line in text.splitlines()]
    for words in commands("\n".join(line[2:] for line in shown if line.startswith("$ vadbench "))):
        command, rest = typer.main.get_command(app), words[1:]
        while hasattr(command, "commands"):
            command, rest = command.commands[rest[0]], rest[1:]
        known = {name for option in command.params for name in option.opts + option.secondary_opts}
        assert {word for word in rest if word.startswith("--")} <= known


@every_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_part_and_published_row_is_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    ours = [entry.name for entry in catalog.list_components() if entry.module.startswith("vadbench.zoo.")]
    assert [name for name in ours if f"`{name}`" not in manual] == []
    rows = (ROOT / "docs" / "methods.md").read_text(encoding="utf-8")
    assert [
        figure.label
        for figure in quotes("1", "2", "3", "4", "field")
        if figure.label not in rows and "w/o" not in figure.label
    ] == []
