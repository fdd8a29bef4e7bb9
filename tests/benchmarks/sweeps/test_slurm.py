"""On the one-node cluster that ci/slurm.sh starts."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from safetensors import safe_open

import vadbench
from tests.support.tiny import TINY

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("VADBENCH_TEST_SLURM" not in os.environ, reason="run it through ci/slurm.sh"),
]


def has_made_progress(out):
    for checkpoint in out.glob("*/checkpoint.safetensors"):
        with safe_open(checkpoint, "pt") as file:
            return not file.metadata()["training"].startswith("[0,")
    return False


def test_a_pre_empted_job_resumes_to_the_same_result(tiny_dataset, tmp_path):
    grid, out = tmp_path / "grid.yaml", tmp_path / "runs"
    grid.write_text(f"methods: [blur_memory, nonsense]\ndatasets: {tiny_dataset}\nprofile: smoke")
    options = {"settings": {**TINY, "train.steps": 2500}, "slurm": {"gpus_per_node": 0, "cpus_per_task": 1}}

    def sweep(**more):
        return {cell.method: outcome for cell, outcome in vadbench.sweep(grid, **options, **more)}

    with ThreadPoolExecutor(1) as thread:
        sweeping = thread.submit(sweep, executor="slurm", out=out)
        while not has_made_progress(out) and not sweeping.done():
            time.sleep(0.2)
        subprocess.run(["sbatch", "--partition=urgent", "--output=/dev/null", "--wrap=true"], check=True)
        outcomes = sweeping.result(timeout=600)
    assert "Unknown recipe" in outcomes["nonsense"].error
    assert "Resuming from step" in "".join(log.read_text() for log in out.glob("slurm/*/*.err"))
    (resumed,), (unbroken,) = outcomes["blur_memory"].results, sweep(out=tmp_path / "local")["blur_memory"].results
    assert resumed.scores.read_bytes() == unbroken.scores.read_bytes()

    assert sweep(executor="slurm", out=out)["blur_memory"].results[0].reused
    assert len(list(out.glob("slurm/*"))) == 1
