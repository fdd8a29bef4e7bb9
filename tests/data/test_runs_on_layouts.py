"""`vadbench run` from end to end on generated clips in each benchmark's official layout, with the real labels."""

import json
import shutil
from pathlib import Path

import pytest

import vadbench
from tests.support import layouts
from tests.support.tiny import write_dataset
from vadbench.benchmarks.records import RECORD_FILE, Record
from vadbench.data.datasets.dataset import open_dataset
from vadbench.data.stored import read_stored

TEST_FRAMES = {"ped1": 7200, "ped2": 2010, "avenue": 15324, "sht": 40791}


def run(cli, name, root):
    options = "--method", "blur_memory", "--profile", "smoke", "--json"
    outcome = cli("run", *options, "--dataset", name, "--data-root", root, "--out", root / "runs")
    assert outcome.status == 0, outcome.err
    result = json.loads(outcome.out)
    assert (result["frames"], result["partial"]) == (TEST_FRAMES[name], False)
    return result, read_stored(Record, Path(result["scores"]).with_name(RECORD_FILE)), outcome.err


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ped1", "avenue", "sht"])
def test_the_larger_benchmarks_run(cli, tmp_path, data_root, name):
    layouts.official(tmp_path, name, data_root)
    result, _, _ = run(cli, name, tmp_path)
    assert result["auc"]["online"] > 0.9  # Scores and labels line up.


def test_ped2_runs_with_a_damaged_tiff_and_eval_agrees(cli, tmp_path, data_root):
    layouts.cut_in_half(layouts.official(tmp_path, "ped2", data_root) / "Test/Test005/142.tif")
    result, record, log = run(cli, "ped2", tmp_path)
    assert record.repaired_frames == ["Test005/142.tif"]
    assert "Test005/142.tif" in log
    assert result["auc"]["online"] > 0.9
    again = vadbench.evaluate(result["scores"], "ped2", data_root=data_root, name="again", out=tmp_path)
    theirs = read_stored(Record, again.result_dir / RECORD_FILE)
    assert again.auc == pytest.approx(result["auc"]["standard"], abs=1e-6)
    assert (theirs.labels_hash, theirs.clips_hash) == (record.labels_hash, record.clips_hash)


def test_controls_that_read_no_pixels_run_on_labels_alone(data_root, tmp_path):
    options = {"data_root": data_root, "profile": "smoke", "out": tmp_path}
    (middle,) = vadbench.run("mid_clip", "sht", **options)
    assert (middle.auc["standard"], middle.record.partial) == (pytest.approx(0.7659, abs=1e-4), False)
    (chance,) = vadbench.run("random", "avenue", **options)
    assert chance.auc["online"] == pytest.approx(0.5, abs=0.02) and chance.record.frames == 15_324
    with pytest.raises(vadbench.UserError, match="has training tracks and no video"):
        vadbench.run("copy_last", "sht", **options)


def test_a_training_clip_that_is_under_test_is_left_out(tmp_path):
    folder = write_dataset(tmp_path / "data")
    options = {"profile": "smoke", "out": tmp_path / "runs"}
    (clean,) = vadbench.run("flow_bank", folder, **options)
    shutil.copytree(folder / "testing" / "a", folder / "training" / "copy")
    (leaky,) = vadbench.run("flow_bank", folder, **options)
    assert (leaky.run_dir, leaky.reused) == (clean.run_dir, True)


def test_masks_and_converted_copies_are_no_further_clips(tmp_path):
    folder = layouts.own(tmp_path / "data", style="videos")
    layouts.write_images(folder / "testing/videos/01_annotations", [layouts.picture(0)] * 30, "01_{:04}_gt.png")
    shutil.copytree(folder / "training/videos", folder / "training/converted_videos")
    dataset = open_dataset(folder)
    assert [clip.name for clip in [*dataset.train, *dataset.test]] == ["a", "b", "01", "02"]
