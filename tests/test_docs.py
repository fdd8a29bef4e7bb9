"""The manual's examples run, and its commands, links and lists are true."""

import importlib
import inspect
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import typer

import vadbench
from tests.support.tiny import TINY, write_dataset
from vadbench import parts
from vadbench.cli.main import app
from vadbench.registry import catalog
from vadbench.reports.published import quotes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RELEASE = "bba9b94"  # 0.1.0, and its pages that have examples
RELEASED_PAGES = [
    "README.md",
    *(f"docs/{name}.md" for name in ("contributing", "datasets", "detect", "export", "extending", "protocols")),
    *(f"docs/{name}.md" for name in ("recipes", "reports", "results", "running", "speed")),
    *(f"docs/methods/{name}.md" for name in ("blur_memory", "flow_bank", "grid_inpaint")),
]
FILE_NAME = r"# (\S+\.(py|yaml))\n"
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(manual):
    return re.findall(r"^```(\w+)\n(.*?)^```", manual, re.DOTALL | re.MULTILINE)


def commands(text):
    return [shlex.split(line, comments=True) for line in text.replace("\\\n", " ").splitlines() if line.strip()]


def check_commands(manual):
    """For those that are not run: the scripts import, and the commands have the options shown."""
    for script in re.findall(r"python -m (ci\.\w+)", manual):
        importlib.import_module(script)
    shown = [line for language, text in blocks(manual) if language == "console" for line in text.splitlines()]
    for words in commands("\n".join(line[2:] for line in shown if line.startswith("$ vadbench "))):
        command, rest = typer.main.get_command(app), words[1:]
        while hasattr(command, "commands"):
            command, rest = command.commands[rest[0]], rest[1:]
        known = {name for option in command.params for name in option.opts + option.secondary_opts}
        assert {word for word in rest if word.startswith("--")} <= known


@pytest.fixture
def run_examples(cli, tmp_path, monkeypatch, forget_plugins):
    """Run a page's `sh` and `python` blocks in an empty folder, first saving those that start with a file name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VADBENCH_DATA", raising=False)

    def run(manual):
        for language, text in blocks(manual):
            if name := re.match(FILE_NAME, text):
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

    return run


@pytest.mark.parametrize(
    "page", [page for page in PAGES if {"sh", "python"} & dict(blocks(read(page))).keys()], ids=lambda page: page.stem
)
def test_examples_run(page, run_examples):
    run_examples(read(page))


@pytest.mark.slow
@pytest.mark.parametrize("name", RELEASED_PAGES)
def test_examples_of_the_released_manual_still_run(name, run_examples):
    git = ["git", "-C", str(ROOT)]
    if not shutil.which("git") or subprocess.run([*git, "cat-file", "-e", RELEASE], capture_output=True).returncode:
        pytest.skip(f"needs commit {RELEASE}, which a shallow clone or an archive lacks")
    manual = subprocess.check_output([*git, "show", f"{RELEASE}:{name}"], encoding="utf-8")
    check_commands(manual)
    run_examples(manual)


def test_the_first_command_does_not_take_the_paper_profile_on_a_gpu():
    assert re.search(r"vadbench run .*", read(ROOT / "README.md"))[0].endswith("--profile cpu")


def test_the_example_generator_is_under_20_lines():
    examples = blocks(read(ROOT / "docs" / "extending.md"))
    (example,) = [text for _, text in examples if text.startswith("# my_flicker.py")]
    assert len(example.splitlines()) < 20


def test_the_tutorials_models_are_under_25_lines():
    examples = [text for language, text in blocks(read(ROOT / "docs" / "tutorial.md")) if language == "python"]
    models = [text.removeprefix("# my_convlstm.py\n") for text in examples if "nn.Module" in text]
    assert [len(text.splitlines()) < 25 for text in models] == [True, True]


def test_the_tutorial_leads_from_a_model_to_a_table_in_under_60_lines(tmp_path, monkeypatch, forget_plugins):
    texts = [text for _, text in blocks(read(ROOT / "docs" / "tutorial.md"))]
    files = {name[1]: text for text in texts if (name := re.match(FILE_NAME, text))}
    assert sum(len(text.splitlines()) for text in files.values()) < 60
    files["widths.yaml"] += f"settings: {json.dumps(TINY)}\n"
    monkeypatch.chdir(tmp_path)
    for name, text in files.items():
        Path(name).write_text(text, encoding="utf-8")
    write_dataset(tmp_path / "street")
    write_dataset(tmp_path / "yard", seed=20)
    monkeypatch.setattr("sys.argv", ["experiment.py", "street", "yard", "smoke"])
    exec(files["experiment.py"], {})
    assert [len(list(Path("runs").glob(f"convlstm-*/{each}"))) for each in ("run.json", "tests/yard")] == [6, 3]
    table = read(Path("table.tex"))
    assert table.count(r"\begin{table") == 1 and "convlstm" in table.lower() and "FLOP" in table
    assert re.search("within noise|gain|loss", table) and "compression" in read(Path("compression.tex")).lower()


@every_page
def test_commands_that_need_real_data_use_options_that_exist(page):
    check_commands(read(page))


@every_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(path), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def api_sections():
    _, *pieces = re.split(r"^## (.*)\n", read(ROOT / "docs" / "api.md"), flags=re.MULTILINE)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def test_the_api_reference_has_every_public_name():
    sections = api_sections()
    assert set(sections) == {*vadbench.__all__, "vadbench.parts"}
    assert [name for name in parts.__all__ if f"`{name}`" not in sections["vadbench.parts"]] == []


@pytest.mark.parametrize("name", [name for name in vadbench.__all__ if name.islower()])
def test_the_api_reference_has_every_argument_and_default(name):
    section = api_sections()[name]
    plain = [
        each.replace(annotation=each.empty, default=... if inspect.isfunction(each.default) else each.default)
        for each in inspect.signature(getattr(vadbench, name)).parameters.values()
    ]
    shown = " ".join(dict(blocks(section))["text"].split())
    assert shown == f"{name}{inspect.Signature(plain)}".replace("Ellipsis", "...")
    assert "Returns " in section


def test_every_part_and_published_row_is_in_the_manual():
    manual = "".join(read(page) for page in PAGES)
    ours = [entry.name for entry in catalog.list_components() if entry.module.startswith("vadbench.zoo.")]
    assert [name for name in ours if f"`{name}`" not in manual] == []
    rows = read(ROOT / "docs" / "methods.md")
    assert [
        figure.label
        for figure in quotes("1", "2", "3", "4", "field")
        if figure.label not in rows and "w/o" not in figure.label
    ] == []
