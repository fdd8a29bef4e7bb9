#!/usr/bin/env bash
# Use the package as a stranger gets it: from a wheel and from a git URL, in a clean environment outside the checkout.
set -euo pipefail
checkout="$(cd "$(dirname "$0")/.." && pwd)"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset VADBENCH_DATA PYTHONPATH
export VADBENCH_CACHE="$scratch/cache"

python3 -m venv env
vadbench="$scratch/env/bin/vadbench"

use_it() (
    mkdir "$1" && cd "$1"
    "$vadbench" run --method blur_memory --dataset synthetic --profile smoke
    "$vadbench" export runs/* --out model.onnx 2>export.txt || true
    grep -q "'onnx' extra" export.txt
    "$vadbench" compare --table 2 >table.txt
    grep -q "Blur-memory" table.txt
    "$vadbench" compare --format html --out report.html
    grep -q "synthetic" report.html
    "$vadbench" data download synthetic --data-root data
    "$vadbench" detect data/synthetic/testing/01 --normal data/synthetic/training --json >found.json
    grep -q start_frame found.json
    "$vadbench" sweep blur --profile smoke --datasets synthetic --set train.steps=1 >/dev/null 2>&1
)

env/bin/pip wheel --quiet --no-deps --wheel-dir dist "$checkout"
env/bin/pip install --quiet dist/*.whl
use_it from_wheel
env/bin/pip uninstall --quiet --yes vadbench
env/bin/pip install --quiet "git+file://$checkout"
# pip builds the same wheel from git, so it is enough to see that its recipes and results came along.
"$vadbench" run --method mid_clip --dataset synthetic --profile smoke
"$vadbench" compare --table 2 >table.txt
grep -q "Blur-memory" table.txt
echo "The installed package works."
