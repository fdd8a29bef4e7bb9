"""Two CPU processes under torchrun."""

import json
import os
import subprocess
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file

from tests.support.tiny import TINY, as_options
from vadbench.data.scorefile import read_own_scores

# Runs the command, and leaves each rank's weights, steps and scored windows in a folder.
WATCHER = """
import os, sys
from pathlib import Path
from vadbench.benchmarks.runs import training as model
from vadbench.engine.streams import Engine
from vadbench.engine.training import loop
from vadbench.engine.weights import save_weights
from vadbench.cli.main import main

notes, rank = Path(sys.argv[1]), os.environ["RANK"]
loop.STEPS_PER_LOG_ROW, loop.SECONDS_BETWEEN_CHECKPOINTS, loop.LARGEST_SHARE_SPENT_SAVING = 4, 0, 1e9
train, seed_step, collect = model._train, loop.seed_step, Engine.collect

def note(name, value):
    with (notes / f"{name}{rank}").open("a") as file:
        print(value, file=file)

def train_and_save(*arguments, **options):
    trained = train(*arguments, **options)
    save_weights(trained.method, notes / f"weights{rank}")
    return trained

def step_or_die(seed, own_rank, step):
    if str(step) == sys.argv[2]:
        os._exit(9)
    note("steps", step)
    seed_step(seed, own_rank, step)

def count_windows(engine, batches, clip):
    frames, columns = collect(engine, batches, clip)
    if not clip.startswith("t"):  # Not the held-out training clips.
        note("windows", len(frames))
    return frames, columns

model._train, loop.seed_step, Engine.collect = train_and_save, step_or_die, count_windows
main(sys.argv[3:])
"""


def test_two_processes_train_one_run_and_resume_it(tiny_dataset, tmp_path):
    (tmp_path / "watcher.py").write_text(WATCHER)

    def torchrun(out, notes, die_at=None):
        (tmp_path / notes).mkdir()
        launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2, "--rdzv-backend", "c10d"]
        launcher += ["--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1", "--"]
        command = ["run", "--method", "mnad_pred", "--dataset", tiny_dataset, "--profile", "smoke", "--device", "cpu"]
        command += ["--out", tmp_path / out, "--json", *as_options({**TINY, "train.steps": 10, "motion": "foreground"})]
        words = [*launcher, tmp_path / "watcher.py", tmp_path / notes, die_at, *command]
        loopback = {**os.environ, "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
        return subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=300, env=loopback)

    def numbers(path):
        return [int(line) for line in (tmp_path / path).read_text().split()]

    whole = torchrun("whole", "first")
    assert whole.returncode == 0, whole.stderr
    (result,) = map(json.loads, whole.stdout.splitlines())
    assert len(list((tmp_path / "whole").iterdir())) == 1 and result["settings"]["processes"] == "2"
    leader, other = (load_file(tmp_path / "first" / f"weights{rank}") for rank in range(2))
    assert any(name.endswith("memory.items") for name in leader)
    assert all(torch.equal(leader[name], other[name]) for name in leader if ".mix." not in f".{name}")
    assert sum(numbers("first/windows0")) == 2 * 26 and not (tmp_path / "first" / "windows1").exists()
    assert [len(columns["score"]) for columns in read_own_scores(Path(result["scores"])).values()] == [30, 30]

    assert torchrun("broken", "second", die_at=6).returncode != 0
    resumed = torchrun("broken", "third")
    assert numbers("third/steps0") == numbers("third/steps1") == list(range(4, 10))
    assert Path(json.loads(resumed.stdout)["scores"]).read_bytes() == Path(result["scores"]).read_bytes()
