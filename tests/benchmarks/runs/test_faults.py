"""Kills, full disks, races and hostile files."""

import errno
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest
import torch

import vadbench
from tests.support.tiny import CPU, TINY, as_options, recipe
from vadbench.benchmarks.runs.folder import RunFolder
from vadbench.engine.training import loop
from vadbench.engine.weights import load_weights
from vadbench.errors import UserError
from vadbench.registry.build import build_method

LONGER = {"train.steps": 12, "train.crop": 16, "train.freeze_norm_at": 0.6}


@pytest.fixture
def checkpoint_often(monkeypatch):
    monkeypatch.setattr(loop, "STEPS_PER_LOG_ROW", 4)
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(loop, "LARGEST_SHARE_SPENT_SAVING", 1e9)


def same(first, second):
    names = "model.safetensors", "training.csv", "normal.csv", "tests/street/scores.csv"
    return all((first / name).read_bytes() == (second / name).read_bytes() for name in names)


@pytest.mark.parametrize("name", ["blur_memory", "mnad_pred", "ammc_net", "lntra_patch", "grid_inpaint", "mpn"])
def test_an_interrupted_run_resumes_to_the_same_result(name, run_tiny, tmp_path, monkeypatch, checkpoint_often):
    whole = run_tiny(name, settings=LONGER, out=tmp_path / "whole")
    steps, seed_step = [], loop.seed_step

    def interrupt_once(seed, rank, step):
        steps.append(step)
        if len(steps) == 7:
            raise KeyboardInterrupt
        seed_step(seed, rank, step)

    monkeypatch.setattr(loop, "seed_step", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        run_tiny(name, settings=LONGER)
    assert same(run_tiny(name, settings=LONGER).run_dir, whole.run_dir)
    assert steps == [*range(7), *range(4, 12)]


def test_a_disk_that_fills_at_any_write_loses_nothing(run_tiny, tmp_path, monkeypatch):
    writes, fsync, room = [], os.fsync, [10**6]

    def filling(descriptor):
        writes.append(descriptor)
        if len(writes) > room[0]:
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", filling)
    monkeypatch.setenv("VADBENCH_CACHE", str(tmp_path / "cache"))
    whole = run_tiny(out=tmp_path / "whole")
    total = len(writes)
    for allowed in sorted({*range(14), *range(total - 3, total)}):
        out = tmp_path / str(allowed)
        monkeypatch.setenv("VADBENCH_CACHE", str(out / "cache"))
        writes.clear()
        room[0] = allowed
        with pytest.raises(OSError, match="No space") as failure:
            run_tiny(out=out)
        assert Path(failure.value.filename).is_relative_to(out) and "partial" not in failure.value.filename
        room[0] = 10**6
        resumed = run_tiny(out=out)
        assert same(resumed.run_dir, whole.run_dir) and (resumed.run_dir / "report.html").is_file()


@pytest.mark.parametrize(
    "words",
    [
        ("run", "--method", "blur_memory", "--dataset", "not opened", "--out"),
        ("sweep", "memory", "--out"),
        ("export", "not opened", "--out"),
        ("compare", "not opened", "--format", "md", "--out"),
        ("compare", "not opened", "--figures"),
    ],
)
def test_a_place_that_cannot_be_written_is_named_first(words, cli, tmp_path):
    (tmp_path / "file").touch()
    outcome = cli(*words, tmp_path / "file" / "below" / "a.onnx")
    assert outcome.status == 2 and f"Cannot write to {tmp_path / 'file' / 'below'}" in outcome.err


@pytest.mark.parametrize("damage", ["missing", "cut"])
@pytest.mark.parametrize(
    "name", ["model.safetensors", "run.json", "normal.csv", "tests/street/scores.csv", "tests/street/record.json"]
)
def test_a_damaged_run_is_made_again(name, damage, run_tiny, tmp_path):
    first = run_tiny()
    whole, file = shutil.copytree(first.run_dir, tmp_path / "whole"), first.run_dir / name
    file.unlink() if damage == "missing" else file.write_bytes(file.read_bytes()[:-3])
    again = run_tiny()
    assert not again.reused and again.run_dir == first.run_dir and same(again.run_dir, whole)
    assert run_tiny().reused


def test_damage_costs_neither_a_twin_nor_another_test_set(run_tiny):
    first = run_tiny()
    first.scores.write_text("clip,frame")
    assert "scores.csv is damaged" in (run_tiny(shots=1).run_dir / "report.html").read_text()
    weights = first.run_dir / "model.safetensors"
    whole = weights.read_bytes()
    weights.write_bytes(whole[:-3])
    assert (run_tiny(settings={"fusion.at_test": "add"}).run_dir / weights.name).read_bytes() == whole


def test_a_loss_that_turns_nan_stops_training_and_keeps_the_last_good_state(
    run_tiny, tmp_path, monkeypatch, checkpoint_often
):
    monkeypatch.setattr(loop, "learning_rate", lambda schedule, step, *rest: float("nan") if step == 6 else 1e-3)
    with pytest.raises(UserError, match="NaN or infinite between steps 4 and 8"):
        run_tiny(settings=LONGER)
    (checkpoint,) = tmp_path.glob("runs/*/checkpoint.safetensors")
    method = build_method(recipe("blur_memory", TINY))
    assert load_weights(method, checkpoint).step == 4
    assert all(weight.isfinite().all() for weight in method.parameters())


@pytest.mark.parametrize("damage", ["cut", "pickle"])
def test_damaged_weights_are_refused(damage, run_tiny):
    folder = RunFolder(run_tiny().run_dir)
    if damage == "cut":
        folder.weights_file.write_bytes(folder.weights_file.read_bytes()[:-100])
    else:
        torch.save({"anything": Path("x")}, folder.weights_file)
    with pytest.raises(UserError, match=r"model\.safetensors is damaged"):
        folder.load_method(CPU)


def test_a_newer_format_and_a_foreign_component_are_refused(run_tiny):
    folder = RunFolder(run_tiny().run_dir)
    info = json.loads(folder.info_file.read_text())
    folder.info_file.write_text(json.dumps({**info, "format": 99}))
    with pytest.raises(UserError, match=r"format 99.*Upgrade"):
        vadbench.load(folder.path)
    info["recipe"]["parts"]["memory"]["type"] = "os.system"
    folder.info_file.write_text(json.dumps(info))
    with pytest.raises(UserError, match="Unknown memory"):
        vadbench.load(folder.path)


def test_a_link_in_a_run_folder_leads_no_write_out_of_it(run_tiny, tmp_path):
    result, outside = run_tiny(), tmp_path / "outside"
    (result.run_dir / "tests").rename(tmp_path / "old")
    outside.mkdir()
    (result.run_dir / "tests").symlink_to(outside)
    with pytest.raises(UserError, match="is a link"):
        run_tiny()
    assert not any(outside.iterdir())


def start(dataset, out, steps, verb=("run", "--method", "blur_memory")):
    options = [*verb, "--dataset", dataset, "--profile", "smoke", "--out", out, "--json"]
    command = [sys.executable, "-m", "vadbench", *map(str, options), *as_options({**TINY, "train.steps": steps})]
    environment = {**os.environ, "VADBENCH_CACHE": f"{out}-cache", "OMP_NUM_THREADS": "1"}
    # A shell starts background jobs deaf to Ctrl-C, and their children would inherit that.
    hearing = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, **pipes, env=environment, preexec_fn=hearing)


def finish(process):
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err
    return [json.loads(line) for line in out.splitlines()]


def test_two_runs_started_at_once_train_once(tiny_dataset, tmp_path):
    (first,), (second,) = map(finish, [start(tiny_dataset, tmp_path / "runs", 60) for _ in range(2)])
    assert (first["run_dir"], first["auc"]) == (second["run_dir"], second["auc"])
    assert {first["reused"], second["reused"]} == {True, False}


def test_ctrl_c_leaves_a_checkpoint_and_no_traceback(tiny_dataset, tmp_path):
    process = start(tiny_dataset, tmp_path / "runs", 10_000)
    # The second checkpoint shows that training is under way, and torch's lazy imports are over.
    written = set()
    while len(written) < 2 and process.poll() is None:
        written |= {path.stat().st_mtime_ns for path in tmp_path.glob("runs/*/checkpoint.safetensors")}
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    _, err = process.communicate(timeout=60)
    # Python may end by the signal itself; a shell shows both as 130.
    assert process.returncode in (130, -signal.SIGINT) and "Traceback" not in err
    assert any(tmp_path.glob("runs/*/checkpoint.safetensors"))


@pytest.mark.slow
@pytest.mark.parametrize("verb", ["run", "sweep"])
def test_kills_at_random_moments_change_no_result(verb, tiny_dataset, tmp_path):
    (tmp_path / "grid.yaml").write_text("methods: [blur_memory, grid_inpaint]")
    words = ("run", "--method", "blur_memory") if verb == "run" else ("sweep", tmp_path / "grid.yaml")
    whole, chance = finish(start(tiny_dataset, tmp_path / "whole", 40, words)), random.Random(0)
    for number in range(8):
        out = tmp_path / str(number)
        process = start(tiny_dataset, out, 40, words)
        # Counted from the first folder, since nothing can be harmed while Python starts.
        while not out.exists() and process.poll() is None:
            time.sleep(0.002)
        time.sleep(chance.choice([0.02, 1.0, 3.0]) * chance.random())
        process.kill()
        process.communicate()
        for resumed, unbroken in zip(finish(start(tiny_dataset, out, 40, words)), whole, strict=True):
            assert same(Path(resumed["run_dir"]), Path(unbroken["run_dir"]))
