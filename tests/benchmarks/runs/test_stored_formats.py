"""Run folders that earlier releases wrote must open whole and score alike. Never rewrite these fixtures."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import vadbench
from tests.support.tiny import recipe
from vadbench.benchmarks.runs.folder import RunFolder
from vadbench.data.scorefile import read_own_scores
from vadbench.data.stored import FORMAT

FIXTURES = Path(__file__).parents[2] / "fixtures"
RUNS = sorted((FIXTURES / "runs").iterdir())
every_run = pytest.mark.parametrize("path", RUNS, ids=lambda path: path.name)


def test_every_format_has_a_fixture():
    assert {RunFolder(path).info().format for path in RUNS} == set(range(1, FORMAT + 1))


@every_run
def test_the_stored_model_gives_the_stored_scores(path):
    strip = cv2.imread(str(FIXTURES / "clip_a.png"))[..., ::-1]
    detector = vadbench.load(path, device="cpu")
    scores = [score for score in map(detector, np.split(strip, 30)) if score is not None]
    stored = read_own_scores(path / "tests" / "street" / "scores.csv")["a"]["score"]
    assert len(scores) > 20
    np.testing.assert_allclose(scores, stored[-len(scores) :], atol=min(2e-3, 0.01 * np.ptp(stored)))


@every_run
def test_the_stored_recipe_and_record_still_read(path, tmp_path):
    info = RunFolder(path).info()
    assert recipe(path / "recipe.yaml").parts.keys() >= info.recipe.parts.keys()
    page = vadbench.compare([shutil.copytree(path, tmp_path / "run")], shipped=False).render("html")
    assert f"{100 * RunFolder(path).record('street').auc['online']:.1f}" in page
