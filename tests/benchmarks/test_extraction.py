import numpy as np
import pytest

from tests.support.tiny import FRAMES, street
from tests.support.videos import encode, paused
from vadbench.data import cache
from vadbench.data.scorefile import read_own_scores
from vadbench.zoo.motion.dis_flow import DenseInverseSearch
from vadbench.zoo.objects.sources import MotionBoxes

SETTINGS = {"train.steps": 30, "train.batch": 8, "train.holdout": 0, "method.frames": 2}


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VADBENCH_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize(("owner", "function"), [(MotionBoxes, "find"), (DenseInverseSearch, "estimate")])
def test_vec_finds_objects_and_flow_once_for_each_frame(owner, function, run_tiny, monkeypatch):
    counts, original = [], getattr(owner, function)
    frames = len if function == "estimate" else lambda window: 1
    monkeypatch.setattr(owner, function, lambda *given: counts.append(frames(given[1])) or original(*given))
    monkeypatch.setattr("vadbench.benchmarks.runs.recording.choose_frames", lambda *given: [])
    monkeypatch.setattr("vadbench.zoo.restoration.methods.cue_mix.CueMix.calibrate", lambda *given: None)
    run_tiny("vec", settings=SETTINGS)
    assert 5 * (FRAMES - 2) <= sum(counts) <= 5 * FRAMES
    counts.clear()
    run_tiny("vec", settings=SETTINGS, seeds=1)
    assert counts == [1, 1]  # For the rows' shape, in training and in scoring.


@pytest.fixture
def with_a_pause(tmp_path):
    encode(tmp_path / "yard/training/t.mkv", street(0, 60, colour=False))
    encode(tmp_path / "yard/testing/a.mkv", street(1, fast=range(16, 22), colour=False), paused(FRAMES, 12, 5))
    (tmp_path / "yard/labels.csv").write_text("clip,start,end\na,16,21\n")
    return tmp_path / "yard"


@pytest.mark.parametrize("settings", [{}, {"train.crop": 16}, {"scoring.batch": 1}], ids=str)
def test_vec_scores_alike_with_the_cache_and_without(settings, with_a_pause, run_tiny, tmp_path, monkeypatch):
    cached = run_tiny("vec", with_a_pause, settings)
    assert "extracted-MotionBoxes" in cache.usage()
    cache.clear()
    monkeypatch.setenv("VADBENCH_CACHE_GB", "0")
    computed = run_tiny("vec", with_a_pause, settings, out=tmp_path / "other")
    assert not cache.usage()
    for clip, columns in read_own_scores(cached.scores).items():
        np.testing.assert_array_equal(read_own_scores(computed.scores)[clip]["score"], columns["score"])


@pytest.mark.parametrize(
    ("name", "files"), [("grid_inpaint", 0), ("frame_pred", 0), ("ammc_net", 3 + 2), ("maam_net", 3 + 2)]
)
def test_flow_is_cached_for_the_clips_where_something_reads_it(name, files, run_tiny):
    run_tiny(name, settings={"train.holdout": 0})
    assert cache.usage().get("extracted-FlowNetLite", [0])[0] == files
