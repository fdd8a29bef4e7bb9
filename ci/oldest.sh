#!/usr/bin/env bash
# Run the tests with every direct dependency at its lower bound. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT

python3 -m venv "$scratch/env"
"$scratch/env/bin/python" - >"$scratch/oldest.txt" <<'PYTHON'
import tomllib

project = tomllib.load(open("pyproject.toml", "rb"))["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["onnx"] + extras["slurm"] + extras["tensorboard"]:
    print(requirement.split(",")[0].replace(">=", "=="))
PYTHON
"$scratch/env/bin/pip" install --quiet --requirement "$scratch/oldest.txt" --editable ".[dev]"
"$scratch/env/bin/python" -m pytest --quiet --numprocesses auto --maxprocesses 4 --dist worksteal "$@"
