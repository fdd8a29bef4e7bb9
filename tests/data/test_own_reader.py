"""A dataset with a layout and a label format of its own, read by one file of the user's."""

import json
import subprocess
import sys

import pytest

import vadbench
from tests.support import layouts
from vadbench.data.datasets.dataset import open_dataset
from vadbench.data.datasets.public import Ped2
from vadbench.registry.plugins import load_plugins

READER = '''
import json

import vadbench
from vadbench.parts import DatasetReader


@vadbench.register("hall_way")
class Hallway(DatasetReader):
    """The camera in our hallway."""

    label_paths = ("events.json",)

    def clips(self, split):
        return sorted(self.folder.glob("calm_*.avi" if split == "training" else "busy_*.avi"))

    def read_labels(self, path, clips):
        events = json.loads(path.read_text())
        return {clip.name: [frame in events[clip.name] for frame in range(clip.length)] for clip in clips}
'''

pytestmark = pytest.mark.usefixtures("forget_plugins")


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    folder, events = tmp_path / "data/Hallway", {"busy_1": list(range(10, 20)), "busy_2": []}
    for name, length in {"calm_1": 32, "calm_2": 40, "busy_1": 30, "busy_2": 24}.items():
        layouts.Writer().video(folder / f"{name}.avi", [frame in events.get(name, ()) for frame in range(length)])
    (folder / "events.json").write_text(json.dumps(events))
    monkeypatch.setenv("VADBENCH_DATA", str(folder.parent))
    (tmp_path / "hallway.py").write_text(READER)
    return tmp_path / "hallway.py"


def test_it_is_listed_checked_run_and_evaluated(cli, plugin, tmp_path):
    assert "Or give your own dataset's folder, or --plugin" in cli("data", "check", "hall_way").err
    found = json.loads(cli("data", "check", "hall_way", "--plugin", plugin, "--json").out)
    assert (found["abnormal_frames"], found["splits"]["training"]["frames"], found["problems"]) == (10, 72, [])
    assert "The camera in our hallway." in cli("list", "dataset", "--plugin", plugin).out
    options = "--method", "copy_last", "--profile", "smoke", "--out", tmp_path / "runs", "--json"
    result = json.loads(cli("run", "--dataset", "hall_way", "--plugin", plugin, *options).out)
    assert (result["test"], result["frames"], result["auc"]["online"] > 0.9) == ("hall_way", 54, True)
    assert vadbench.evaluate(result["scores"], "hall_way").auc == pytest.approx(result["auc"]["standard"])
    assert "Put a copy in" in cli("data", "download", "hall_way", "--plugin", plugin, "--data-root", "none").out


@pytest.mark.parametrize(
    "edit",
    [
        ("frame in events", "frame + 1 in events"),
        ("calm_*", "calm_1*"),
        ("busy_*", "busy_1*"),
        ("    label_paths", "    whole_clips = {'training': 3}\n    label_paths"),
        ("    label_paths", "    category = 'own'\n    label_paths"),
    ],
)
def test_an_edited_reader_does_not_get_the_old_run(plugin, tmp_path, edit):
    def reused(text):
        plugin.write_text(text)
        return vadbench.run("copy_last", "hall_way", profile="smoke", plugins=[plugin], out=tmp_path / "runs")[0].reused

    assert [reused(READER), reused(READER.replace(*edit)), reused(READER + "# A note.\n")] == [False, False, True]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("range(clip.length)", "range(clip.length - 1)"), "'busy_1' of hall_way has 30 frames.* are for 29"),
        (("frame in events[clip.name]", "frame"), "clip 'busy_1' must hold a 0 or a 1"),
        (("in clips}", "in clips[:1]}"), "'busy_2' has no labels"),
        (("events.json", "other.json"), "has no labels. Expected in it: other.json"),
    ],
)
def test_its_labels_are_checked_against_the_clips(plugin, edit, message):
    plugin.write_text(READER.replace(*edit))
    load_plugins([plugin])
    with pytest.raises(vadbench.UserError, match=message):
        open_dataset("hall_way")


def test_a_variant_of_a_benchmark_shares_its_folder(tmp_path):
    vadbench.register("my_ped2")(type("Mine", (Ped2,), {"__module__": __name__}))
    folder = layouts.own(tmp_path / "any name")
    (folder / "labels.csv").unlink()
    layouts.save_cells(folder / "ped2.mat", "gt", [[[11], [20]], []])
    opened = [open_dataset(folder), open_dataset("ped2", tmp_path), open_dataset("my_ped2", tmp_path)]
    assert [(each.name, each.reader.label) for each in opened] == [*[("ped2", "Ped2")] * 2, ("my_ped2", "Mine")]


def test_readers_load_without_the_heavy_libraries():
    code = """
import sys
from vadbench.registry.catalog import every_class
print([each.label for each in every_class("dataset").values()], {"torch", "cv2", "av", "numpy"} & set(sys.modules))
"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed == "['Avenue', 'Ped1', 'Ped2', 'SHT', 'synthetic', 'UBnormal'] set()\n"
