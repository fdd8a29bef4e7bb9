"""`vadbench test`: stored weights on other test sets, clean and corrupted."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import vadbench
from tests.support.tiny import FRAMES, TINY, street, write_clip, write_dataset
from vadbench import api
from vadbench.data.scorefile import read_own_scores
from vadbench.files import file_hash

FIXTURES = Path(__file__).parents[2] / "fixtures"
NO_STEPS = {"train.steps": 0}


@pytest.fixture(autouse=True)
def no_reports(monkeypatch, request):
    """Drawing one takes longer than all the rest."""
    if "report" not in request.node.name:
        monkeypatch.setattr(api, "write_run_report", lambda run_dir: None)


@pytest.fixture
def other(tmp_path):
    """Test clips alone."""
    folder = write_dataset(tmp_path / "other", seed=5, size=(40, 64), colour=False)
    shutil.rmtree(folder / "training")
    return folder


def scores_of(result, clip="a"):
    return read_own_scores(result.scores)[clip]["score"].tolist()


def contents(folder):
    return {path: file_hash(path) for path in folder.rglob("*") if path.is_file()}


def test_it_gives_the_line_and_the_row_of_run_without_the_training_clips(cli, run_tiny, other, tmp_path):
    source = write_dataset(tmp_path / "source")
    trained = run_tiny("mnad_pred", source, seeds=0)
    zero_shot = [run_tiny("mnad_pred", source, test_on=other, seeds=seed, out=tmp_path / "direct") for seed in (0, 1)]
    shutil.rmtree(source)
    line = json.loads(cli("test", trained.run_dir, "--dataset", other, "--json").out)
    differing = {key for key, value in zero_shot[0].summary().items() if line[key] != value}
    assert differing == {"run_dir", "scores", "seconds"}
    assert Path(line["scores"]).read_bytes() == zero_shot[0].scores.read_bytes()
    compared = vadbench.compare([trained.run_dir, zero_shot[1].run_dir], table=3, shipped=False)
    assert {fact["seeds"] for fact in compared.facts() if fact["table"] == "3" and fact["recipe"]} == {2}
    assert vadbench.test(trained.run_dir, other)[0].reused


@pytest.mark.parametrize("path", sorted((FIXTURES / "runs").iterdir()), ids=lambda path: path.name)
def test_a_stored_run_scores_as_it_did_and_keeps_its_files(path, tmp_path):
    run, data = shutil.copytree(path, tmp_path / "run"), tmp_path / "street"
    write_clip(data / "testing" / "a", np.split(cv2.imread(str(FIXTURES / "clip_a.png")), FRAMES))
    (data / "labels.csv").write_text("clip,start,end\na,16,21\n")
    before = contents(run)
    (result,) = vadbench.test(run, data, device="cpu")
    stored = read_own_scores(path / "tests" / "street" / "scores.csv")["a"]["score"]
    np.testing.assert_allclose(scores_of(result), stored, atol=2e-3)
    assert contents(run).items() > before.items()
    assert result.record.code_changed
    assert result.record.settings == json.loads((path / "tests/street/record.json").read_text())["settings"]


def test_other_data_of_the_same_name_and_out_leave_a_result_alone(run_tiny, tmp_path):
    first = run_tiny("copy_last", settings=NO_STEPS)
    before, twin = contents(first.run_dir), write_dataset(tmp_path / "street", seed=4)
    (elsewhere,) = vadbench.test(first.run_dir, twin, out=tmp_path / "results")
    assert contents(first.run_dir) == before
    (beside,) = vadbench.test(first.run_dir, twin)
    assert scores_of(beside) == scores_of(elsewhere) != scores_of(first)
    assert contents(first.run_dir).items() > before.items()


def test_corruptions_touch_no_clean_result_cache_or_table_and_are_in_the_report(run_tiny, tiny_dataset, cli):
    settings = {"motion": "dis_flow", "motion.finest_scale": 0}  # Its flow is cached for test clips.
    first = run_tiny("maam_net", settings=settings)
    tables, before = vadbench.compare(first.run_dir).facts(), contents(first.scores.parent)
    clean, *spoilt = vadbench.test(first.run_dir, tiny_dataset, corrupt=["noise=20,blur=2", "dropped=50"])
    assert (clean.reused, clean.scores, contents(first.scores.parent)) == (True, first.scores, before)
    assert [result.summary()["corruption"] for result in spoilt] == ["noise=20", "blur=2", "dropped=50"]
    motion = {tuple(read_own_scores(each.scores)["a"]["motion"]) for each in [clean, *spoilt]}
    assert len(motion) == 4
    (again,) = vadbench.test(first.run_dir, tiny_dataset, out=first.run_dir.parent.parent / "again")
    assert scores_of(again) == scores_of(first)

    facts = vadbench.compare(first.run_dir).facts()
    assert [fact for fact in facts if fact["table"] != "robustness"] == tables
    shown = {each["corruption"]: each["value"] for each in facts[len(tables) :] if each["protocol"] == "online"}
    assert shown == {each.record.corruption: each.auc["online"] for each in [clean, *spoilt]}
    assert "Robustness on street" in (first.run_dir / "report.html").read_text()
    assert "its clean result is not given" in cli("compare", spoilt[0].scores.parent).err


def test_corrupted_scores_depend_on_no_batch_size_and_no_other_clip(run_tiny, tiny_dataset, tmp_path):
    alone = tmp_path / "alone"
    shutil.copytree(tiny_dataset / "testing" / "b", alone / "testing" / "renamed")
    (alone / "labels.csv").write_text("clip,start,end\nrenamed,16,21\n")
    runs = [run_tiny("copy_last", settings={**NO_STEPS, "scoring.batch": batch}).run_dir for batch in (1, 7)]
    corrupt = "noise=9,compression=10,blur=1,darkness=50,dropped=30"
    both, one = vadbench.test(runs[0], tiny_dataset, corrupt=corrupt), vadbench.test(runs[1], alone, corrupt=corrupt)
    np.testing.assert_allclose([scores_of(e, "b") for e in both], [scores_of(e, "renamed") for e in one], rtol=1e-5)
    assert len({tuple(scores_of(each)) for each in both}) == 6


def test_given_tracks_take_dropped_frames_and_no_pixel_corruption(tmp_path):
    for split, name in (("training", "t"), ("testing", "a")):
        steps = np.random.default_rng(0).normal(2, 0.2, 90) + 9 * (split == "testing") * (np.arange(90) >= 60)
        path = tmp_path / "data" / "tracks" / split / f"{name}.txt"
        path.parent.mkdir(parents=True)
        path.write_text("".join(f"{n},1,{20 + x:.2f},20,10,30,1,-1,-1,-1\n" for n, x in enumerate(steps.cumsum(), 1)))
    (tmp_path / "data" / "labels.csv").write_text("clip,start,end\na,60,89\n")
    (first,) = vadbench.run("track_bank", tmp_path / "data", profile="smoke", out=tmp_path / "runs")
    clean, dropped = vadbench.test(first.run_dir, tmp_path / "data", corrupt="dropped=25", out=tmp_path / "again")
    assert scores_of(first) == scores_of(clean) != scores_of(dropped)
    with pytest.raises(vadbench.UserError, match="no pixel, so noise would change nothing"):
        vadbench.test(first.run_dir, tmp_path / "data", corrupt="all")


def test_objects_that_are_found_are_found_in_the_corrupted_frames(run_tiny, tiny_dataset):
    first = run_tiny("box_count", settings=NO_STEPS)
    clean, dark = vadbench.test(first.run_dir, tiny_dataset, corrupt="darkness=99")
    assert (max(scores_of(clean)) > 0, max(scores_of(dark))) == (True, 0)


def test_mistakes_are_named_before_anything_is_scored(run_tiny, tiny_dataset, other, cli, tmp_path):
    run, blind = (run_tiny(name, settings=NO_STEPS).run_dir for name in ("copy_last", "mid_clip"))
    before = contents(run.parent)

    def error(folder, *options):
        outcome = cli("test", folder, "--dataset", other, *options)
        assert outcome.status == 2
        return " ".join(outcome.err.split())

    assert "Did you mean 'noise'" in error(run, "--corrupt", "nois")
    assert "a whole number from 1 to 100" in error(run, "--corrupt", "compression=0.5")
    assert "sees no footage" in error(blind, "--corrupt", "dropped")
    assert "training clips" in error(run, "--precision", "int8")
    assert "not a run folder" in error(tmp_path)
    write_clip(other / "testing" / "leak", street(1))
    assert "trained on copies of these test clips: leak" in error(run)
    assert contents(run.parent) == before
    (run / "model.safetensors").write_bytes((blind / "model.safetensors").read_bytes() + b" ")
    assert "not what training left" in error(run)


def test_edited_code_is_marked_and_stands_beside_the_first_result(tiny_dataset, tmp_path, forget_plugins):
    plugin = tmp_path / "mine.py"
    text = "import torch, vadbench\n@vadbench.register('mine')\nclass Mine(torch.nn.Module):\n"
    plugin.write_text(text + "    def score(self, clips):\n        return clips.abs()")
    options = {"profile": "smoke", "settings": TINY | NO_STEPS, "plugins": [plugin], "out": tmp_path}
    (first,) = vadbench.run("mine", tiny_dataset, **options)
    plugin.write_text(text + "    def score(self, clips):\n        return clips.exp()")
    (edited,) = vadbench.test(first.run_dir, tiny_dataset, plugins=[plugin])
    assert edited.record.code_changed
    assert scores_of(edited) != scores_of(first)
    assert len([each for each in vadbench.compare(first.run_dir).entries if each.record.method == "mine"]) == 2
