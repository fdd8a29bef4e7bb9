"""A program that calls vadbench keeps its own process-wide settings."""

import subprocess
import sys

PROGRAM = """
import ctypes, logging, os, sys, warnings
import av.logging, cv2, numpy, torch

load = ctypes.CDLL
ctypes.CDLL = lambda name, *more, **options: load(name or sys.exit("libc was opened"), *more, **options)

def state():
    random = torch.get_rng_state().tolist(), numpy.random.get_state()[1].tolist()
    logs = cv2.utils.logging.getLogLevel(), av.logging.get_level(), logging.root.level, logging.root.handlers[:]
    ours = {name: value for name, value in os.environ.items() if name.startswith(("OPENCV", "VADBENCH"))}
    return random, logs, ours, torch.get_num_threads(), cv2.getNumThreads(), torch.is_grad_enabled()

before = state()
import vadbench
(result,) = vadbench.run("mnad_pred", sys.argv[1], profile="smoke", settings={"train.steps": 2, "train.holdout": 0.34})
vadbench.load(result.run_dir)(numpy.zeros((32, 48), numpy.uint8))
vadbench.detect(f"{sys.argv[1]}/testing", run=result.run_dir, heatmap=True)
vadbench.evaluate(result.scores, sys.argv[1])
vadbench.compare("runs")
assert state() == before
"""


def test_the_python_api_changes_nothing_process_wide(tiny_dataset, tmp_path):
    subprocess.run([sys.executable, "-c", PROGRAM, tiny_dataset], cwd=tmp_path, check=True)
