"""A run belongs to the code that made it."""

import importlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import EntryPoint

import cv2
import numpy as np
import pytest

import vadbench
from tests.support.tiny import built
from vadbench.benchmarks.runs import runner
from vadbench.engine.training import loop
from vadbench.errors import UserError
from vadbench.registry import package, plugins

PART = """
import vadbench
from vadbench.parts import Scorer
{head}

@vadbench.register("signed")
class Signed({base}):
    def forward(self, error_map):
        {inside}
        return {sign} * error_map.flatten(1).mean(1)
"""
HELPER = """
from vadbench.parts import Scorer
SIGN = {0}
def sign(): return {0}
class Base(Scorer): factor = {0}
"""
STEPS = {"train.steps": 8}


def part(head="", sign="sign()", inside="", base="Scorer"):
    return PART.format(head=head, sign=sign, inside=inside, base=base)


@pytest.fixture(autouse=True)
def fresh_imports(tmp_path, monkeypatch, forget_plugins):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] in ("helper", "middle", "kit")]:
        del sys.modules[name]


@pytest.fixture
def write(tmp_path):
    """Every file has one date, so an edit that keeps its size also fools Python's bytecode cache."""

    def write(name, text):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
        os.utime(path, (1e9, 1e9))
        importlib.invalidate_caches()
        return path

    return write


@pytest.fixture
def signed(run_tiny):
    return lambda **options: run_tiny("copy_last", settings={"scorer": "signed", "train.steps": 0}, **options)


def assert_follows_edits(edit, run):
    results = [edit(sign) or run() for sign in ("+1", "-1", "+1")]
    first, second, _ = (result.auc["standard"] for result in results)
    assert first > 0.9 and second == pytest.approx(1 - first)
    assert [result.reused for result in results] == [False, False, True]


@pytest.mark.parametrize(
    "text",
    [
        part("from helper import sign"),
        part("from helper import SIGN", "SIGN"),
        part("import middle", "middle.SIGN"),
        part(inside="from middle import SIGN", sign="SIGN"),
        part("from helper import Base", "self.factor", base="Base"),
        part(inside="import kit.outer", sign="kit.outer.inner.SIGN"),
        part("import importlib", "importlib.import_module('helper').SIGN"),
    ],
    ids=["function", "constant", "through another", "inside a function", "base class", "package", "by name"],
)
def test_an_edit_to_what_a_plugin_imports_gives_the_new_result(text, write, signed):
    plugin = write("plugin.py", text)
    write("middle.py", "from helper import SIGN")
    write("kit/outer.py", "from . import inner")
    write("kit/inner.py", "from helper import *")
    assert_follows_edits(
        lambda sign: write("helper.py", HELPER.format(sign)) and None, lambda: signed(plugins=[plugin])
    )


def test_an_edit_to_an_editable_package_gives_the_new_result(write, signed, tmp_path, monkeypatch):
    write("kit/__init__.py", part("from .inner import sign"))
    sys.path.append(str(tmp_path))
    monkeypatch.setattr(plugins, "entry_points", lambda group: [EntryPoint("kit", "kit", group)])
    assert_follows_edits(lambda sign: write("kit/inner.py", HELPER.format(sign)) and None, signed)


@pytest.mark.parametrize(
    "cell",
    [
        "def inner(): return {}\ndef sign(): return inner()",
        "import numpy as np\n_SET = dict(signs=np.array([{}]))\ndef sign(): return int(_SET['signs'][0])",
        "import functools\nsign = functools.cache(functools.partial(lambda value: value, {}))",
        "class Tool:\n    @staticmethod\n    def sign(value={}): return value\nsign = Tool().sign",
    ],
    ids=["function", "value", "wrapped", "class"],
)
def test_an_edit_to_a_notebooks_helper_gives_the_new_result(cell, signed):
    notebook = {"__name__": "notebook"}
    exec(part(), notebook)
    assert_follows_edits(lambda sign: exec(cell.format(sign), notebook), signed)


def test_a_notebook_is_told_to_reload_an_edited_module(write, signed, tmp_path):
    write("helper.py", HELPER.format("1"))
    sys.path.append(str(tmp_path))
    exec(part("import helper", "helper.sign()"), {"__name__": "notebook"})
    first = signed()
    write("helper.py", HELPER.format("-1"))
    with pytest.raises(UserError, match=r"helper\.py was edited after it was imported"):
        signed()
    importlib.reload(sys.modules["helper"])
    assert signed().auc["standard"] == pytest.approx(1 - first.auc["standard"])


def test_a_plugin_that_is_not_named_again_does_not_run_its_old_helper(write, signed):
    write("helper.py", HELPER.format("+1"))
    signed(plugins=[write("plugin.py", part("from helper import SIGN", "SIGN"))])
    assert signed().reused
    write("helper.py", HELPER.format("-1"))
    with pytest.raises(UserError, match="Name its plugin again"):
        signed()


def test_another_process_knows_unchanged_code(write, signed, tmp_path):
    write("helper.py", HELPER.format("+1") + "import logging\nlog = logging.getLogger('x')\nKINDS = {'a', 'b', 'c'}")
    plugin = write("plugin.py", part("import helper", "helper.sign()", inside="helper.log.debug(helper.KINDS)"))
    first = signed(plugins=[plugin])
    words = [*shlex.split(first.record.command), "--device", "cpu", "--out", tmp_path / "runs", "--json"]
    assert json.loads(subprocess.check_output([sys.executable, "-m", *words]))["reused"]


def test_a_module_that_was_stale_from_the_start_does_not_pass_for_its_file(write, signed, tmp_path):
    write("helper.py", HELPER.format("1"))
    sys.path.append(str(tmp_path))
    helper = importlib.import_module("helper")
    write("helper.py", HELPER.format("-1"))
    exec(part("import helper", "helper.SIGN"), {"__name__": "notebook"})
    stale = signed()
    importlib.reload(helper)
    assert signed().auc["standard"] == pytest.approx(1 - stale.auc["standard"])


def test_each_plugin_gets_the_helper_beside_it(write, signed):
    first, second = write("a/plugin.py", part("from helper import sign")), write("b/plugin.py", "import helper")
    write("a/helper.py", HELPER.format("+1"))
    write("b/helper.py", HELPER.format("-1"))
    plugins.load_plugins([second])
    assert signed(plugins=[first]).auc["standard"] > 0.9
    with pytest.raises(UserError, match="not the module beside it"):
        signed(plugins=[second, first])


def test_the_package_is_known_by_its_code_wherever_that_lies(tmp_path):
    root = shutil.copytree(package.PACKAGE, tmp_path / "copy", ignore=shutil.ignore_patterns("results", "*.pyc"))
    (root / "zoo").rename(root / "moved")
    (root / "files.py").write_bytes((root / "files.py").read_bytes().replace(b"\n", b"\r\n"))
    (root / "reports" / "new.py").write_text("x = 1")
    assert package.hash_package(root) == package.hash_package()
    (root / "moved" / "__init__.py").write_text("x = 1")
    assert package.hash_package(root) != package.hash_package()


@pytest.fixture
def upgrade(monkeypatch):
    def upgrade():
        monkeypatch.setattr(package, "__version__", "99.0")
        for name in ("_at_import", "_running"):
            monkeypatch.setattr(package, name, package.hash_package())

    return upgrade


@pytest.fixture
def steps(monkeypatch):
    """The training steps taken. The one at `stop_at` is interrupted."""

    class Steps(list):
        stop_at = None

    def counting(seed, rank, step):
        if step == taken.stop_at:
            taken.stop_at = None
            raise KeyboardInterrupt
        taken.append(step)
        seed_step(seed, rank, step)

    taken, seed_step = Steps(), loop.seed_step
    monkeypatch.setattr(loop, "seed_step", counting)
    monkeypatch.setattr(loop, "STEPS_PER_LOG_ROW", 4)
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    return taken


def rows(out):
    facts = vadbench.compare(out, table=2, protocol="online", shipped=False).facts()
    return sorted(
        (fact["seeds"], "continued" in fact["caveats"]) for fact in facts if fact["table"] == "2" and fact["seeds"]
    )


def test_another_vadbench_shares_no_result_weights_motion_images_or_row(run_tiny, upgrade, steps, tmp_path):
    old, identities = run_tiny(), {each.identity for each in built("grid_inpaint").components()}
    upgrade()
    new = run_tiny()
    run_tiny(seeds=1)
    assert not new.reused and new.run_dir != old.run_dir and steps == [0, 1, 2] * 3
    assert not identities & {each.identity for each in built("grid_inpaint").components()}
    assert rows(tmp_path / "runs") == [(1, False), (2, False)]
    vadbench.load(old.run_dir)


def test_an_edit_under_a_running_process_passes_for_neither_code(run_tiny, upgrade, monkeypatch):
    monkeypatch.setattr(package, "_running", package.package_hash())
    before = run_tiny()
    monkeypatch.setattr(package, "__version__", "99.0")
    during = run_tiny()
    upgrade()
    assert len({each.record.code_hash for each in (before, during, run_tiny())}) == 3


@pytest.fixture
def unfinished(run_tiny, steps, tmp_path):
    steps.stop_at = 6
    with pytest.raises(KeyboardInterrupt):
        run_tiny(settings=STEPS)
    steps.clear()
    (folder,) = (tmp_path / "runs").iterdir()
    return folder


@pytest.mark.parametrize("format", [1, 2])
def test_a_named_run_is_continued_after_an_upgrade_and_says_so(format, unfinished, run_tiny, upgrade, steps, tmp_path):
    if format == 1:
        (unfinished / "started.json").unlink()
    checkpoint = (unfinished / "checkpoint.safetensors").read_bytes()
    upgrade()
    continued = run_tiny(settings=STEPS, resume=unfinished)
    assert steps == [4, 5, 6, 7] and continued.record.continued_from == unfinished.name
    assert (unfinished / "checkpoint.safetensors").read_bytes() == checkpoint
    assert run_tiny(settings=STEPS, resume=unfinished).reused
    pure = run_tiny(settings=STEPS)
    assert steps[4:] == list(range(8)) and pure.record.continued_from == ""
    assert pure.scores.read_bytes() == continued.scores.read_bytes()
    assert rows(tmp_path / "runs") == [(1, False), (1, True)]


def test_a_run_that_stopped_while_scoring_is_continued_without_training(run_tiny, upgrade, steps, tmp_path):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(runner, "score_and_record", lambda *arguments: sys.exit())
        run_tiny()
    (folder,) = (tmp_path / "runs").iterdir()
    upgrade()
    assert run_tiny(resume=folder).record.continued_from == folder.name and steps == [0, 1, 2]


def test_a_run_that_this_code_began_stays_pure(unfinished, run_tiny):
    result = run_tiny(settings=STEPS, resume=unfinished)
    assert (result.run_dir, result.record.continued_from) == (unfinished, "")


def test_another_experiment_is_not_continued(unfinished, run_tiny, tiny_dataset, tmp_path):
    changed = shutil.copytree(tiny_dataset, tmp_path / "street")
    cv2.imwrite(str(changed / "training/t1/3.png"), np.zeros((32, 48, 3), np.uint8))
    for options, cause in [
        ({"settings": {**STEPS, "train.lr": 0.5}}, "other settings"),
        ({"seeds": 1}, "seed"),
        ({"dataset": changed}, "other training footage"),
        ({"resume": tmp_path}, "no run to continue"),
        ({"repeat": True}, "no --repeat"),
    ]:
        with pytest.raises(UserError, match=cause):
            run_tiny(**{"settings": STEPS, "resume": unfinished, **options})
