"""Runs get a validation score, which changes nothing else and knows no test clip."""

import json
import random
import shutil

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import vadbench
from tests.support.tiny import TINY, built, street, write_clip
from vadbench.benchmarks.runs.request import Request
from vadbench.benchmarks.sweeps.selection import rank
from vadbench.benchmarks.validation import scoring, watcher
from vadbench.data.validation import Validation
from vadbench.data.video.clips import AbsentClip
from vadbench.engine.training import loop

HELD_OUT = {"train.holdout": 0.34}
UNTRAINED = {"train.steps": 0}


class Restless(torch.nn.Module):
    """Scoring and calibrating touch all that they can: weights, statistics, attributes and random streams."""

    window = 2

    def __init__(self, channels):
        super().__init__()
        self.norm, self.layer = torch.nn.BatchNorm2d(channels), torch.nn.Conv2d(channels, channels, 1)
        self.normalise = lambda frames: self.norm(frames)  # A copy still calls the original's.
        self.register_buffer("offset", torch.zeros(()))
        self.gains = [1.0]

    def score(self, clips):
        torch.rand(3), np.random.rand(), random.random()
        return (self.layer(self.norm(clips[:, 0])) * self.gains[0] + self.offset - clips[:, 1]).square()

    def loss(self, clips):
        return self.score(clips + torch.randn_like(clips) * np.random.rand() * random.random()).mean()

    def calibrate(self, batches):
        self.offset += self.normalise(next(iter(batches))[:, 0]).mean()
        self.layer.weight *= 0.9
        self.gains[0] *= 1.1


@pytest.fixture
def every_step(monkeypatch):
    monkeypatch.setattr(loop, "STEPS_PER_LOG_ROW", 1)
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", -1)
    monkeypatch.setattr(loop, "LARGEST_SHARE_SPENT_SAVING", -1)
    monkeypatch.setattr(watcher, "SHARE_OF_TRAINING", 1000)


def stored(result):
    files = ("model.safetensors", "training.csv", "normal.csv")
    return [*((result.run_dir / name).read_bytes() for name in files), result.scores.read_bytes()]


def logged_steps(result):
    return [int(line.split(",")[0]) for line in (result.run_dir / "validation.csv").read_text().splitlines()[1:]]


@pytest.mark.parametrize("method", ["mnad_pred", Restless])
def test_validating_moves_no_bit_of_a_run_even_a_resumed_one(
    method, run_tiny, tmp_path, monkeypatch, every_step, forget_plugins
):
    settings = {**HELD_OUT, "train.steps": 4}
    watched = run_tiny(method, settings=settings)
    assert logged_steps(watched) == [1, 2, 3, 4]

    def stop_before_checkpoint(journal, step, measured, add=watcher.Journal.add_validation):
        add(journal, step, measured)
        if step == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(watcher.Journal, "add_validation", stop_before_checkpoint)
        run_tiny(method, settings=settings, out=tmp_path / "resumed")
    assert list(tmp_path.glob("resumed/*/checkpoint.safetensors"))
    resumed = run_tiny(method, settings=settings, out=tmp_path / "resumed")
    assert (resumed.run_dir / "validation.csv").read_text() == (watched.run_dir / "validation.csv").read_text()

    monkeypatch.setattr(watcher.Watcher, "_check", lambda *_: None)
    unwatched = run_tiny(method, settings=settings, out=tmp_path / "unwatched")
    assert unwatched.record.validation is None
    assert stored(watched) == stored(unwatched) == stored(resumed)


def test_other_test_clips_and_labels_give_the_same_score(run_tiny, tiny_dataset, tmp_path):
    other = shutil.copytree(tiny_dataset, tmp_path / "other")
    write_clip(other / "testing" / "a", street(40, fast=range(3, 9)))
    (other / "labels.csv").write_text("clip,start,end\na,3,8\nb,0,9\n")
    first, second = (
        run_tiny("mnad_pred", each, HELD_OUT, out=tmp_path / each.name / "r") for each in (tiny_dataset, other)
    )
    assert first.auc != second.auc and first.record.validation == second.record.validation is not None


def test_a_method_that_sees_speed_scores_it_and_one_that_sees_single_frames_cannot(run_tiny, forget_plugins):
    class Brightness(torch.nn.Module):
        def score(self, clips):
            return clips.flatten(1).mean(1)

    settings = {**HELD_OUT, **UNTRAINED}
    assert run_tiny("copy_last", settings=settings).record.validation.aucs["sped_up"] == 1
    aucs = run_tiny(Brightness, settings=settings).record.validation.aucs
    assert (aucs["sped_up"], aucs["reversed"]) == (0.5, 0.5) and aucs["pasted"] > 0.5


@pytest.mark.parametrize("method", ["flow_bank", "box_count"])
def test_methods_without_gradient_steps_get_a_score(method, run_tiny):
    assert list(run_tiny(method, settings=UNTRAINED).record.validation.aucs) == ["sped_up", "reversed", "pasted"]


def test_no_score_without_held_out_footage_or_for_a_method_that_reads_nothing(run_tiny):
    for result in (
        run_tiny("copy_last", settings={**UNTRAINED, "train.holdout": 0}),
        run_tiny("random", settings=UNTRAINED),
    ):
        assert result.summary()["validation"] is None and not list(result.run_dir.glob("validation*"))


@pytest.mark.parametrize(
    ("generator", "left_out"),
    [("skip_frames", "sped_up"), ("patch", "pasted"), ("object_paste", "pasted"), ("fusion", "pasted"), ("noise", "")],
)
def test_what_a_method_trained_on_is_left_out(generator, left_out):
    kinds = scoring.unseen_kinds(built("mnad_pred", {"pseudo_anomaly": generator}))
    assert set(kinds) == {"sped_up", "reversed", "pasted"} - {left_out}


def test_a_plain_model_says_what_it_imitates(run_tiny, forget_plugins):
    class Backwards(Restless):
        imitates = "reversed"

    class Misspelt(Restless):
        imitates = ["spedup"]

    assert list(run_tiny(Backwards).record.validation.aucs) == ["sped_up", "pasted"]
    with pytest.raises(vadbench.UserError, match=r"imitates.*spedup"):
        run_tiny(Misspelt)


def test_a_failure_on_made_footage_costs_the_score_and_not_the_run(run_tiny, monkeypatch):
    monkeypatch.setattr(scoring, "_score", lambda *_: (float("nan"), None))
    monkeypatch.setattr(watcher.log, "warning", lambda text, *values: warnings.append(text % values))
    warnings = []
    assert run_tiny("copy_last", settings=UNTRAINED).record.validation is None
    assert "NaN" in warnings[0]


@pytest.mark.parametrize(("count", "length"), [(1, 5), (3, 256), (19, 256), (700, 7)])
def test_excerpts_are_bounded(count, length):
    planned = scoring.plan_excerpts(built("mnad_pred"), [AbsentClip(str(each), length) for each in range(count)])
    assert 1 <= len(planned) <= 16 and sum(each for _, each in planned) <= min(96, max(count, count * length / 8))


def test_tensorboard_and_the_report_show_losses_scores_and_pictures(run_tiny, every_step):
    result = run_tiny("mnad_pred", settings=HELD_OUT, tensorboard=True)
    events = EventAccumulator(str(result.run_dir / "tensorboard")).Reload()
    scores = events.Scalars("validation/score")
    assert [each.step for each in scores] == [each.step for each in events.Scalars("training/loss")] == [1, 2, 3]
    assert scores[-1].value == pytest.approx(result.record.validation.score)
    assert len(events.Tags()["images"]) == 4
    page = (result.run_dir / "report.html").read_text(encoding="utf-8")
    assert str(result.record.validation) in page and "Made anomalies against" in page and "held-out excerpt<" in page


@pytest.fixture
def grid(tiny_dataset, tmp_path, forget_plugins):
    (tmp_path / "signed.py").write_text(
        "import torch, vadbench\n"
        "@vadbench.register('signed')\n"
        "class Signed(torch.nn.Module):\n"
        "    window = 2\n"
        "    def __init__(self, sign=1.0):\n"
        "        super().__init__()\n"
        "        self.sign = sign\n"
        "    def score(self, clips):\n"
        "        return self.sign * clips.diff(dim=1).square().flatten(1).mean(1)\n"
    )
    settings = {**TINY, **HELD_OUT, **UNTRAINED, "method.sign": [-1, 1]}
    cells = {"methods": ["signed"], "datasets": [str(tiny_dataset)], "seeds": [0, 1], "settings": settings}
    (tmp_path / "grid.yaml").write_text(json.dumps({**cells, "profile": "smoke"}))
    return "sweep", tmp_path / "grid.yaml", "--plugin", tmp_path / "signed.py", "--out", tmp_path / "runs"


def test_a_sweep_tests_only_what_it_selects(cli, grid, tmp_path):
    outcome = cli(*grid, "--select", "--json")
    results = [json.loads(line) for line in outcome.out.splitlines()]
    assert [(each["settings"]["method.sign"], each["seed"]) for each in results] == [("1", 0), ("1", 1)]
    assert outcome.status == 0 and "method.sign=1  (selected)" in outcome.err and "method.sign=-1\n" in outcome.err
    assert (len(list(tmp_path.glob("runs/*/run.json"))), len(list(tmp_path.glob("runs/*/tests")))) == (4, 2)
    assert cli("compare", tmp_path / "runs").status == 0
    everything = cli(*grid).out
    assert (
        everything.count("Validation, without") == 4 and "by validation" in everything and "selected" not in everything
    )


def test_selecting_without_held_out_footage_is_refused_before_training(cli, grid, tmp_path):
    outcome = cli(*grid, "--select", "--set", "train.holdout=0")
    assert outcome.status == 1 and "train.holdout=0.1" in outcome.err and not list(tmp_path.glob("runs/*/run.json"))


def test_rivals_are_ranked_on_the_kinds_that_none_trained_on_and_by_the_mean_of_their_seeds():
    def cell(name, seed, **aucs):
        return Request("m", "d", seeds=[seed], settings={"k": name}), Validation(aucs=aucs, excerpts=9)

    cells = [cell("a", 0, pasted=0.9, sped_up=1), cell("a", 1, pasted=0.5, sped_up=1)]
    (ranking,) = rank([*cells, cell("b", 0, pasted=0.8), cell("b", 1, pasted=0.7)])
    assert [(each.cells[0].settings["k"], each.score) for each in ranking] == [("b", 0.75), ("a", 0.7)]
