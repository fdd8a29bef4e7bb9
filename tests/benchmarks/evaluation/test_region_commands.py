"""True regions and scored boxes, through `run`, `eval`, `data check` and `compare`."""

import json
import shutil

import numpy as np
import pytest

import vadbench
from ci.record_results import record_results
from tests.support.records import make_result
from tests.support.tiny import street, write_clip
from vadbench.benchmarks.records import RegionMetrics
from vadbench.data.datasets.mask_regions import regions_of_masks
from vadbench.data.datasets.masks import MaskSource
from vadbench.data.region_files import read_plain_boxes
from vadbench.errors import UserError

HEADER = "clip,frame,x1,y1,x2,y2,score\n"
ABNORMAL = range(16, 22)
# Finds a's region on three frames, after one false box.
BOXES = HEADER + "b,0,30,20,40,30,9\n" + "".join(f"a,{frame},0,0,9,9,{frame - 15}\n" for frame in (16, 17, 18))


@pytest.fixture
def dataset(tiny_dataset, tmp_path):
    folder = shutil.copytree(tiny_dataset, tmp_path / "street")
    (folder / "regions").mkdir()
    for clip in "ab":
        (folder / "regions" / f"{clip}.txt").write_text("".join(f"0,{frame},0,0,9,9\n" for frame in ABNORMAL))
    return folder


@pytest.fixture
def measure(dataset, tmp_path):
    def evaluate(text=BOXES, encoding="utf-8", **options):
        (tmp_path / "boxes.csv").write_text(text, encoding)
        return vadbench.evaluate(tmp_path / "boxes.csv", dataset, **options)

    return evaluate


@pytest.fixture
def run(dataset, tmp_path):
    return lambda **options: vadbench.run("copy_last", dataset, profile="smoke", out=tmp_path / "runs", **options)[0]


def test_the_known_figures_of_shanghaitech(cli, data_root):
    line = json.loads(cli("eval", data_root / "scores" / "regions_sht.csv.gz", "--dataset", "sht", "--json").out)
    assert (line["rbdc"], line["tbdc"]) == pytest.approx((0.483439, 0.851661), abs=1e-6)
    assert [line["regions"][key] for key in ("clips", "regions", "tracks", "derived")] == [107, 18_937, 158, False]


def test_boxes_give_frame_and_region_figures(measure):
    result = measure(normalize="none")
    assert (result.rbdc, result.tbdc) == pytest.approx((3 / 12 * 59 / 60, 1 / 2 * 59 / 60))
    assert result.auc == pytest.approx((3 * 47 + 9 * 47 / 2) / (12 * 48))
    negated = HEADER + "".join("{0},-{2}\n".format(*row.rpartition(",")) for row in BOXES.splitlines()[1:])
    turned = measure(negated, normalize="none", higher="normal")
    assert (turned.auc, turned.regions) == (result.auc, result.regions)
    assert measure(smooth=2).regions == result.regions


def test_skipped_frames_count_for_nothing(measure):
    assert measure(skip_first=17).rbdc == pytest.approx(2 / 10)
    assert measure(skip_last=12).rbdc == pytest.approx(2 / 4 * 35 / 36)


def test_boxes_and_regions_as_a_spreadsheet_saves_them(measure, dataset):
    clean = measure()
    rows = [row.split(",") for row in BOXES.splitlines()[1:]]
    saved = "Score;Class;Video;Frame;xmin;ymin;xmax;ymax\r\n" + "".join(
        f"{score},0;person;{clip.upper()}.mp4;{';'.join(rest)}\r\n" for clip, *rest, score in reversed(rows)
    )
    truth = dataset / "regions" / "a.txt"
    truth.write_text("Track;Frame;X1;Y1;X2;Y2\n" + truth.read_text().replace(",", ";"), "utf-16")
    assert measure(saved, "utf-16") == clean


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,3,5,0,4,9,1", "line 6: the x 2 '4' is less than x1"),
        ("a,3,0,0,9,9,nan", "line 6: the score 'nan' is not a number"),
        ("a,3,0,,9,9,1", "line 6: the y 1 '' is not a number"),
        ("a,-1,0,0,9,9,1", "line 6: the frame '-1'"),
        ("a,2.5,0,0,9,9,1", "line 6: the frame '2.5'"),
        (",3,0,0,9,9,1", "line 6: the clip is empty"),
        ("a,30,0,0,9,9,1", "'a' has 30 frames, which count from 0, and a box on frame 30"),
        ("c,3,0,0,9,9,1", "no test clip 'c'"),
    ],
)
def test_a_wrong_box_is_refused(measure, row, cause):
    with pytest.raises(UserError, match=f"boxes.csv.*{cause}"):
        measure(BOXES + row)


def test_boxes_as_shares_of_the_frame_are_refused(measure):
    with pytest.raises(UserError, match="share of the frame"):
        measure(HEADER + "a,3,0.1,0.1,0.4,0.5,1")


@pytest.mark.parametrize(
    ("name", "row", "cause"),
    [
        ("a.txt", "0,30,0,0,9,9", "a.txt, line 2: the frame '30' lies past the end"),
        ("a.txt", "0,1,0,0,9,9", "a.txt, line 2: the track '0' has another box"),
        ("a.txt", "0,2,0,0,9", "a.txt, line 2"),
        ("a.txt", "0,2,0,5,9,4", "a.txt, line 2: the y2 '4' is less than y1"),
        ("a.txt", "0,2,0,0,900,9", "a.txt, line 2: the x2 '900' lies far outside frames of 48x32"),
        ("c.txt", "", "c.txt: there is no test clip 'c'"),
        ("a.csv", "", "both hold the regions of clip 'a'"),
    ],
)
def test_a_wrong_true_region_stops_a_run_and_data_check(cli, run, dataset, name, row, cause):
    (dataset / "regions" / name).write_text(f"0,1,0,0,9,9\n{row}\n")
    with pytest.raises(UserError, match=cause):
        run()
    assert cause in json.loads(cli("data", "check", dataset, "--json").out)["problems"][0]


def test_a_clip_without_a_file_counts_only_if_it_is_normal(cli, measure, dataset):
    (dataset / "regions" / "b.txt").write_text("")
    with pytest.raises(UserError, match="holds no region, and its clip has abnormal frames"):
        measure()
    (dataset / "regions" / "b.txt").unlink()
    assert (measure().regions.clips, measure().rbdc) == (1, 0.5)
    assert "left out of RBDC and TBDC: b." in cli("data", "check", dataset).out
    (dataset / "labels.csv").write_text("clip,start,end\na,16,22\n")
    assert (measure().regions.clips, measure().rbdc) == (2, pytest.approx(0.5 * 59 / 60))
    assert "differ on 1 frames" in cli("data", "check", dataset).out


def test_masks_become_regions_and_tracks(tmp_path):
    masks = np.zeros((5, 20, 40), np.uint8)
    for frame in (0, 1, 2, 4):
        masks[frame, 2:6, 2 * frame : 2 * frame + 4] = 1
    masks[1:3, 10:15, 30:] = 255
    np.save(tmp_path / "a.npy", masks)
    regions = regions_of_masks(MaskSource(tmp_path / "a.npy", 5), (40, 80))
    assert sorted(regions.frames[regions.tracks == track].tolist() for track in range(3)) == [[0, 1, 2], [1, 2], [4]]
    assert regions.boxes[regions.tracks == 1].tolist() == [[60, 20, 79, 29]] * 2


def test_a_map_finds_the_runner_on_derived_regions_and_eval_agrees(cli, run, dataset, tmp_path):
    shutil.rmtree(dataset / "regions")
    assert "rbdc" not in (plain := run()).summary()
    assert not plain.scores.with_name("regions.csv.gz").exists()
    masks = np.uint8(street(10, fast=ABNORMAL)[..., 0] == 240) * np.isin(range(30), ABNORMAL)[:, None, None]
    write_clip(tmp_path / "masks" / "a_gt", masks)
    result = run(masks=tmp_path / "masks")
    regions = result.record.regions
    assert regions.derived and regions.clips == 1 and result.summary()["rbdc"] == regions.rbdc > 0.5
    saved = "eval", result.scores.with_name("regions.csv.gz"), "--dataset", dataset, "--masks", tmp_path / "masks"
    assert json.loads(cli(*saved, "--json").out)["regions"] == regions.model_dump()
    assert "derived from masks, on 1 of 2 clips" in cli(*saved).out
    assert "derived from pixel masks" in (result.run_dir / "report.html").read_text()


def test_a_run_is_made_again_if_its_regions_are_cut_or_the_truth_changes(run, dataset, tmp_path):
    first = run()
    saved = first.scores.with_name("regions.csv.gz")
    whole = saved.read_bytes()
    assert run().reused
    for damage in (saved.unlink, lambda: saved.write_bytes(whole[:-20])):
        damage()
        assert not run().reused and saved.read_bytes() == whole
    (shipped,) = record_results([first.run_dir], tmp_path / "shipped")
    assert sorted(path.name for path in shipped.iterdir()) == ["record.json", "scores.csv.gz"]
    (dataset / "regions" / "a.txt").write_text("0,16,0,0,9,9\n")
    assert run().record.regions.regions == 7
    shutil.rmtree(dataset / "regions")
    assert run().record.regions is None and not saved.exists()


def test_a_method_on_tracks_alone_saves_its_boxes_with_or_without_truth(dataset, tmp_path):
    for split, clips in (("training", "t"), ("testing", "ab")):
        shutil.rmtree(dataset / split)
        (dataset / "tracks" / split).mkdir(parents=True)
        for clip in clips:
            rows = (
                f"{frame},{id},{20 * id + frame / 10},{ord(clip) % 5},10,10\n"
                for frame in range(1, 31)
                for id in (0, 1)
            )
            (dataset / "tracks" / split / f"{clip}.txt").write_text("".join(rows))
    (result,) = vadbench.run("box_count", dataset, out=tmp_path / "runs")
    saved = result.scores.with_name("regions.csv.gz")
    assert vadbench.evaluate(saved, dataset).regions == result.record.regions and result.record.regions.rbdc > 0
    shutil.rmtree(dataset / "regions")
    (result,) = vadbench.run("box_count", dataset, out=tmp_path / "runs")
    assert result.record.regions is None and set(read_plain_boxes(saved)["b"].tracks) == {0, 1}


def test_tables_merge_seeds_on_the_same_truth_and_mark_derived_regions(tmp_path):
    for seed, rbdc, truth in ((0, 0.4, "masks"), (1, 0.6, "masks"), (2, 0.9, "files")):
        counts = {"clips": 6, "regions": 50, "tracks": 3, "truth_hash": truth}
        regions = RegionMetrics(rbdc=rbdc, tbdc=0.8, derived=truth == "masks", **counts)
        make_result(tmp_path / str(seed), seed=seed, regions=regions)
    compared = vadbench.compare(tmp_path, table="regions", shipped=False)
    facts = [(each["value"], each["seeds"], each["caveats"]) for each in compared.facts() if each["metric"] == "rbdc"]
    assert facts == [(0.9, 1, ""), (0.5, 2, "derived regions")]
    assert "50.0±14.1 r" in compared.render()
    assert all("14.1" in compared.render(format) for format in ("md", "latex", "csv", "html"))


def test_named_boxes_join_the_table(measure, tmp_path):
    result = measure(name="theirs", out=tmp_path / "runs")
    facts = vadbench.compare(tmp_path / "runs", table="regions").facts()
    assert {each["metric"]: each["value"] for each in facts} == {"rbdc": result.rbdc, "tbdc": result.tbdc}
