"""`vadbench run` from end to end on generated clips in each benchmark's official layout, with the real labels."""

import json
from pathlib import Path

import pytest

import vadbench
from tests.support import layouts
from vadbench.benchmarks.records import RECORD_FILE, Record, read_stored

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
