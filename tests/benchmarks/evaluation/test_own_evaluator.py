"""A metric from a plugin file."""

import json
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest

import vadbench
from tests.support.tiny import TINY, as_options, write_clip
from vadbench.benchmarks.runs import training
from vadbench.data.scorefile import read_own_scores
from vadbench.errors import UserError

pytestmark = pytest.mark.usefixtures("forget_plugins")

PLUGIN = """
import vadbench
from vadbench.parts import Evaluator

@vadbench.register("{name}")
class Mine(Evaluator):
    def reset(self):
        self.scores, self.frames = [], []

    def process(self, clip):
        scores, labels = clip.under("standard")
        self.scores += list(scores[labels])
        {more}

    def evaluate(self):
        return {result}
"""
SCORES = {"a": np.arange(30.0), "b": np.arange(30.0)}


@pytest.fixture
def plugin(tmp_path):
    def write(result='{"abnormal_mean": sum(self.scores) / len(self.scores)}', name="mine", more="", file="mine.py"):
        (tmp_path / file).write_text(PLUGIN.format(name=name, result=result, more=more))
        return tmp_path / file

    return write


def test_it_shows_in_run_in_the_record_and_in_eval(cli, plugin, tiny_dataset, tmp_path):
    shared = "--dataset", tiny_dataset, "--plugin", plugin(), "--out", tmp_path / "runs"
    run = "run", "--method", "blur_memory", "--profile", "smoke", *as_options(TINY), *shared
    line = json.loads(cli(*run, "--json").out)
    raw = [columns["score"] for columns in read_own_scores(next(tmp_path.rglob("scores.csv"))).values()]
    expected = {"abnormal_mean": pytest.approx(np.mean([((x - x.min()) / np.ptp(x))[16:22] for x in raw]))}
    shown = f"{line['other_metrics']['abnormal_mean']:.6g}"[:-1]
    assert line["other_metrics"] == expected
    assert f"abnormal_mean {shown}" in cli(*run).out
    assert json.loads(cli("eval", line["scores"], *shared, "--json").out)["other_metrics"] == expected
    assert f"abnormal_mean      {shown}" in cli("eval", line["scores"], *shared, "--name", "theirs").out
    assert [json.loads(file.read_text())["other_metrics"] for file in tmp_path.rglob("record.json")] == [expected] * 2


def test_adding_or_editing_it_measures_again_without_training(run_tiny, plugin, monkeypatch):
    first = run_tiny()
    monkeypatch.delattr(training, "train")
    edits = [('{"x": 1}', "mine"), ('{"x": 1}', "mine"), ('{"x": 2}', "mine"), ('{"y": 3, "z": None}', "renamed")]
    results = [run_tiny(plugins=[plugin(*edit)]) for edit in edits]
    assert [each.record.other_metrics for each in results] == [{"x": 1}, {"x": 1}, {"x": 2}, {"y": 3}]
    assert [each.reused for each in results] == [False, True, False, False]
    assert all((each.run_dir, each.record.metrics) == (first.run_dir, first.record.metrics) for each in results)


def test_another_process_reuses_the_figure_only_with_the_plugin(run_tiny, plugin, tmp_path):
    words = shlex.split(run_tiny(plugins=[plugin('{"x": 1}')]).record.command)
    for given, expected in ((words, (True, {"x": 1})), (words[:-2], (False, {}))):
        command = [sys.executable, "-m", *given, "--device", "cpu", "--out", tmp_path / "runs", "--json"]
        line = json.loads(subprocess.check_output(command))
        assert (line["reused"], line["other_metrics"]) == expected


def test_it_gets_error_maps_and_cannot_change_what_the_others_see(run_tiny, plugin, tiny_dataset, tmp_path):
    dataset, masks = shutil.copytree(tiny_dataset, tmp_path / "street"), np.zeros((30, 32, 48), np.uint8)
    masks[16:22, :8] = 255
    write_clip(dataset / "testing" / "a_gt", masks)
    more = """clip.labels[:] = clip.raw["score"][:] = 0

    def process_maps(self, clip, frames, maps):
        assert maps.shape == (len(frames), 32, 32) and not maps.flags.writeable
        self.frames += frames"""
    plain = run_tiny(dataset=dataset).record
    record = run_tiny(dataset=dataset, plugins=[plugin('{"sum": sum(self.frames)}', "first", more)]).record
    assert record.other_metrics == {"sum": 2 * sum(range(4, 30))} and record.pixel.clips == 1
    kept = {"metrics", "pixel", "clips", "scores_hash"}
    assert record.model_dump(include=kept) == plain.model_dump(include=kept)


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ("0.5", "must give a dict"),
        ('{"x": float("nan")}', "gives x = nan"),
        ('{"x": [1]}', r"gives x = \[1\]"),
        ('{"taken": 1}', "gives 'taken', and so does another"),
        ("{}\n    del evaluate", "needs a method `evaluate`"),
    ],
)
def test_mistakes_name_the_evaluator(result, cause, plugin, tiny_dataset):
    plugins = [plugin('{"taken": 1}', "earlier", file="earlier.py"), plugin(result)]
    with pytest.raises(UserError, match=f"'mine' {cause}"):
        vadbench.evaluate(SCORES, tiny_dataset, plugins=plugins)
