"""Methods on objects, from a dataset's folder to the report."""

import json
import shutil

import cv2
import numpy as np
import pytest

import vadbench
from tests.support.plaza import CLIPS, LENGTH, RUNNER, RUNNING, alphapose_text, filmed, mot_text, write_plaza
from vadbench.data.region_files import read_plain_boxes
from vadbench.data.scorefile import read_own_scores
from vadbench.errors import UserError
from vadbench.zoo.objects.pixel_features import BoxFlow
from vadbench.zoo.objects.sources import MotionBoxes

NO_EMBEDDING = {"object_features.embedding": "none"}


@pytest.fixture(scope="module")
def plazas(tmp_path_factory):
    root = tmp_path_factory.mktemp("plazas")
    kinds = {"tracks": {}, "video": {"text": None, "video": True}, "both": {"video": True}}
    return {name: write_plaza(root / name, **written) for name, written in kinds.items()}


@pytest.fixture
def run(tmp_path):
    def run(method, dataset, settings=None, **options):
        return vadbench.run(method, dataset, settings=settings, profile="smoke", out=tmp_path / "runs", **options)[0]

    return run


def scores_of(result):
    return {clip: columns["score"] for clip, columns in read_own_scores(result.scores).items()}


def test_tracks_alone_give_aucs_regions_and_a_report(plazas, cli, tmp_path):
    folder = shutil.copytree(plazas["tracks"], tmp_path / "plaza")
    (folder / "regions").mkdir()
    for name, rows in CLIPS["testing"].items():
        own = rows[rows[:, 1] == RUNNER].round()
        regions = np.c_[own[:, 1], own[:, 0], own[:, 2:4], own[:, 2:4] + own[:, 4:] - 1]
        np.savetxt(folder / "regions" / f"{name}.txt", regions, "%d", ",")
    ran = cli("run", "--method", "track_bank", "--dataset", folder, "--out", tmp_path / "runs", "--json")
    line = json.loads(ran.out)
    assert line["validation"]["aucs"]["sped_up"] > 0.5
    assert line["auc"]["native"] > 0.85 and min(line["rbdc"], line["tbdc"]) > 0.95
    assert (line["train_objects"], line["test_objects"]) == ("given", "given")
    (result,) = (tmp_path / "runs").glob("*/tests/*")
    flagged = read_plain_boxes(result / "regions.csv.gz")["a"]
    assert flagged.tracks[flagged.scores.argmax()] == RUNNER
    # The runner's lane is the middle one.
    blue, _, red = cv2.split(cv2.imread(str(result / "pictures/0-objects.jpg")).astype(int))
    assert 0.4 < np.nonzero(red - blue > 100)[0].mean() / len(red) < 0.6
    assert "flagged object and its track" in (result.parents[1] / "report.html").read_text()
    assert "on the dataset's own tracks" in cli("compare", tmp_path / "runs", "--format", "md").out


def test_given_tracks_need_no_decoding_and_found_ones_are_found_once(plazas, run, monkeypatch, tmp_path):
    monkeypatch.setenv("VADBENCH_CACHE", str(tmp_path / "cache"))
    calls, find = [], MotionBoxes.find
    monkeypatch.setattr(MotionBoxes, "find", lambda *given: calls.append(1) or find(*given))
    assert run("track_bank", plazas["both"]).record.test_objects == "given"
    assert not calls and not list((tmp_path / "cache").glob("decoded*"))
    found = run("track_bank", plazas["both"], {"objects": "motion_boxes"})
    assert found.record.test_objects == "motion_boxes" and abs(scores_of(found)["a"].argmax() - RUNNING.stop) < 5
    calls.clear()
    run("track_bank", plazas["both"], {"objects": "motion_boxes"}, seeds=1)
    assert len(calls) <= 4  # For the rows' shape, once for each use of them.


def test_features_of_pixels_are_cached_across_densities(plazas, run, monkeypatch):
    result = run("ai_vad", plazas["both"], NO_EMBEDDING)
    assert result.auc["online"] > 0.95 and result.record.validation.aucs["sped_up"] > 0.5
    monkeypatch.setattr(BoxFlow, "describe", None)
    assert run("mulde", plazas["both"], NO_EMBEDDING).auc["online"] > 0.95


def test_boxes_without_ids_are_joined_into_the_same_tracks(plazas, run, tmp_path):
    loose = write_plaza(tmp_path / "loose", text=lambda rows: mot_text(rows * [1, 0, 1, 1, 1, 1] - [0, 1, 0, 0, 0, 0]))
    settings = {"densities.mixture.components": 1, "method.low": 0.5}
    joined, given = (scores_of(run("track_bank", each, settings)) for each in (loose, plazas["tracks"]))
    np.testing.assert_allclose(joined["a"], given["a"], atol=1e-4)


def test_a_strange_pose_is_found_without_video(run, tmp_path):
    def text(rows):
        return alphapose_text(rows, lambda frame, person: person == RUNNER)

    folder = write_plaza(tmp_path / "poses", text=text, suffix=".json")
    assert run("ai_vad", folder, {"object_features": ["pose"], "densities": ["neighbours"]}).auc["online"] == 1


def test_the_control_counts_the_boxes(plazas, run):
    counts = scores_of(run("box_count", plazas["tracks"]))["a"]
    assert counts.tolist() == [2 + (frame in RUNNING) for frame in range(LENGTH)]


@pytest.mark.parametrize(
    ("method", "settings"),
    [("ai_vad", {}), ("flow_bank", {}), ("vec", {"objects": "auto"}), ("track_bank", {"objects": "motion_boxes"})],
)
def test_what_needs_pixels_is_refused_on_tracks_alone(method, settings, plazas, run):
    with pytest.raises(UserError, match=r"has training tracks and no video\. This needs pixels"):
        run(method, plazas["tracks"], settings)


def test_faults_in_track_files_stop_a_run_and_are_all_named_by_data_check(plazas, run, cli, tmp_path):
    folder = shutil.copytree(plazas["both"], tmp_path / "plaza")
    assert "280 boxes" in cli("data", "check", folder).out
    (folder / "tracks/training/t1.txt").write_text("1,1,5,5,9,9\n2,1,5,5,x,9\n")
    (folder / "tracks/testing/b.txt").unlink()
    with pytest.raises(UserError, match=r"t1\.txt, line 2"):
        run("track_bank", folder)
    checked = cli("data", "check", folder)
    assert checked.status == 2 and "t1.txt, line 2" in checked.err and "none for b" in checked.err


def test_a_changed_track_file_is_another_run(plazas, run, tmp_path):
    folder = shutil.copytree(plazas["both"], tmp_path / "plaza")
    first = run("box_count", folder)
    assert run("box_count", folder).reused
    (folder / "tracks/testing/b.txt").write_text("")
    second = run("box_count", folder)
    assert not second.reused and not scores_of(second)["b"].any() and scores_of(first)["b"].all()


def test_mixed_origins_are_said(plazas, cli, tmp_path):
    ran = cli(
        "run", "--method", "track_bank", "--dataset", plazas["tracks"], "--test-on", plazas["video"], "--out", tmp_path
    )
    assert "has given tracks, and testing on video has objects that are found in the video" in ran.err
    assert "Objects: found by motion_boxes; in training, the dataset's own tracks." in ran.out


def test_a_live_detector_takes_a_model_of_found_objects_only(plazas, run):
    with pytest.raises(UserError, match="objects=motion_boxes"):
        vadbench.load(run("track_bank", plazas["both"]).run_dir)
    detector = vadbench.load(run("track_bank", plazas["video"]).run_dir)
    alarms = [
        frame for frame, pixels in enumerate(filmed(CLIPS["testing"]["a"])) if detector(pixels) and detector.alarm
    ]
    assert alarms and RUNNING.start < alarms[0] < RUNNING.stop


def test_vec_takes_the_given_boxes_everywhere(plazas, run, monkeypatch):
    monkeypatch.setenv("VADBENCH_CACHE_GB", "0")
    monkeypatch.setattr(MotionBoxes, "find", None)
    result = run("vec", plazas["both"], {"objects": "auto", "train.steps": 2})
    assert result.record.validation
    assert result.record.test_objects == "given" and np.ptp(scores_of(result)["a"]) > 0
    with pytest.raises(UserError, match="--shots"):
        run("vec", plazas["both"], {"objects": "auto", "train.steps": 2}, shots=1)


def test_track_bank_on_the_whole_of_shanghaitech(data_root, tmp_path):
    (result,) = vadbench.run("track_bank", "sht", data_root=data_root, out=tmp_path)
    assert not result.record.partial and result.record.frames == 40_791
    regions = result.record.regions
    measured = result.auc["native"], result.auc["online"], regions.rbdc, regions.tbdc
    assert measured == pytest.approx((0.835, 0.812, 0.592, 0.859), abs=0.005)
