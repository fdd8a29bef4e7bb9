import json
import subprocess
import sys

import pytest

import vadbench
from vadbench.errors import UserError
from vadbench.parts import Memory
from vadbench.registry import catalog

RESTORATION = ("pseudo_anomaly", "network", "memory", "skip", "fusion", "loss")
PLUGIN = '''
import vadbench
from vadbench.parts import InputCorruption

@vadbench.register("{name}")
class Dim(InputCorruption):
    """Dims the input."""

    def corrupt(self, frames):
        return frames * {factor}
'''


pytestmark = pytest.mark.usefixtures("forget_plugins")


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, **options).stdout


def test_the_index_is_complete():
    code = "from ci.update_index import index_text; print(index_text(), end='')"
    assert python(code) == catalog.INDEX.read_text(), "run: python -m ci.update_index"


@pytest.mark.parametrize("command", [["--help"], ["list"], ["compare"], ["cache", "list"]])
def test_light_commands_import_no_torch(command, tmp_path):
    code = f"""
import sys
from vadbench.cli.main import main
try:
    main({command})
except SystemExit as stop:
    print(stop.code or 0, sorted({{"torch", "timm"}} & set(sys.modules)))
"""
    assert python(code, cwd=tmp_path).endswith("0 []\n")


def test_list_prints_every_kind_as_json(cli):
    rows = [json.loads(line) for line in cli("list", "--json").out.splitlines()]
    kinds = {"recipe", "method", "motion", "scorer", *RESTORATION, "bank", "features", "evaluator", "dataset"}
    assert {row["kind"] for row in rows} == kinds | {"objects", "tracker", "object_features", "density"}
    assert all(set(row) == {"kind", "name", "summary"} and row["summary"] for row in rows)
    assert "Did you mean 'memory'" in cli("list", "memories").err


def test_a_taken_name_is_refused():
    with pytest.raises(UserError, match="already"):
        vadbench.register("mnad")(type("Mine", (Memory,), {}))


def test_an_edited_plugin_does_not_get_the_old_run(run_tiny, tmp_path):
    plugin, scores = tmp_path / "dim.py", []
    for factor in (0.5, 0.1, 0.5):
        plugin.write_text(PLUGIN.format(name="dim", factor=factor))
        result = run_tiny(settings={"pseudo_anomaly": "dim"}, plugins=[plugin])
        scores.append((result.scores.read_text(), result.reused))
    assert scores[0][0] != scores[1][0]
    assert scores[2] == (scores[0][0], True)


def test_a_broken_plugin_is_named(cli, tmp_path):
    (tmp_path / "broken.py").write_text("import no_such_module")
    outcome = cli("list", "--plugin", tmp_path / "broken.py")
    assert outcome.status == 2
    assert "broken.py" in outcome.err and "no_such_module" in outcome.err


def test_an_installed_package_adds_components_through_its_entry_point(tmp_path):
    (tmp_path / "my_parts.py").write_text(PLUGIN.format(name="installed_dim", factor=0.5))
    info = tmp_path / "my_parts-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: my_parts\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[vadbench.components]\nparts = my_parts\n")
    assert "installed_dim" in python("import vadbench; print(vadbench.list_entries())", cwd=tmp_path)
