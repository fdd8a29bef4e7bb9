#!/usr/bin/env bash
# Install into .venv and run the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

[ -x .venv/bin/python ] || python3 -m venv .venv
.venv/bin/python -m pip install --quiet --editable ".[dev]"
exec .venv/bin/python -m pytest --quiet --numprocesses auto --maxprocesses 4 --dist worksteal "$@"
