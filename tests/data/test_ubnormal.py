"""UBnormal's layout, on generated clips; and labels that lie apart from their videos."""

import json
import shutil

import numpy as np
import pytest

import vadbench
from tests.support.tiny import street, write_clip, write_dataset
from tests.support.videos import encode
from vadbench.data.datasets.dataset import open_dataset
from vadbench.data.labels import spans
from vadbench.errors import UserError

LISTS = {
    "normal_training": ["normal_scene_10_scenario_4", "normal_scene_1_scenario1_9", "normal_scene_2_scenario_4_fog"],
    "abnormal_training": ["abnormal_scene_1_scenario_2"],
    "normal_validation": ["normal_scene_2_scenario_8"],
    "abnormal_validation": ["abnormal_scene_2_scenario_3"],
    "normal_test": ["normal_scene_2_scenario_4"],
    "abnormal_test": ["abnormal_scene_10_scenario_1", "abnormal_scene_1_scenario_1"],
}
LABELS = {
    "abnormal_scene_1_scenario_1": [(16, 21)],
    "abnormal_scene_10_scenario_1": [(0, 4), (25, 29)],
    "normal_scene_2_scenario_4": [],
}
EVENTS = "Scene1/abnormal_scene_1_scenario_1_annotations/abnormal_scene_1_scenario_1_tracks.txt"


@pytest.fixture(scope="module")
def official(tmp_path_factory):
    folder = tmp_path_factory.mktemp("official") / "UBnormal"
    for seed, name in enumerate(name for names in LISTS.values() for name in names):
        scene, is_abnormal = folder / f"Scene{name.split('_')[2]}", name.startswith("abnormal")
        encode(scene / f"{name}.mp4", street(seed, fast=range(16, 22 * is_abnormal), colour=False), fps=30)
        # The maps hold the id of every object, also in normal videos.
        write_clip(annotations := scene / f"{name}_annotations", np.ones((1, 32, 48), np.uint8))
        (annotations / "0.png").rename(annotations / f"{name}_0000_gt.png")
        if is_abnormal:
            events = [[3, 0, 3], [1, 2, 4], [3, 25, 30]] if "scene_10" in name else [[2, 16, 21]]
            np.savetxt(annotations / f"{name}_tracks.txt", events, delimiter=",")
    (folder / "scripts").mkdir()
    for name, names in LISTS.items():
        (folder / "scripts" / f"{name}_video_names.txt").write_text("\n".join(names))
    return folder


@pytest.fixture
def folder(official, tmp_path):
    return shutil.copytree(official, tmp_path / "data" / "UBnormal")


def labels_of(dataset):
    return {name: spans(flags) for name, flags in dataset.labels.frames.items()}


def test_only_the_normal_training_videos_train_and_the_test_lists_are_tested(folder):
    dataset = open_dataset("ubnormal", folder.parent)
    assert {clip.name: clip.scene for clip in dataset.train} == dict(
        zip(LISTS["normal_training"], ["10", "1", "2"], strict=True)
    )
    assert labels_of(dataset) == LABELS
    assert (dataset.partial_train, dataset.partial_test) == (True, True)
    assert open_dataset(folder.rename(folder.with_name("download"))).name == "ubnormal"


def test_it_is_checked_run_and_measured(official, cli, run_tiny):
    assert json.loads(cli("data", "check", official, "--json").out)["abnormal_frames"] == 16
    result = run_tiny("copy_last", "ubnormal", {"train.steps": 0}, data_root=official.parent)
    assert (result.record.frames, result.record.partial, result.record.pixel) == (90, True, None)
    assert vadbench.evaluate(result.scores, official).auc == pytest.approx(result.auc["standard"])
    assert "UBnormal (partial)" in vadbench.compare(result.run_dir, table=2).render("md")
    assert "scripts" in cli("data", "download", "ubnormal", "--data-root", result.run_dir).out


def test_regions_of_the_authors_script_give_rbdc(folder, run_tiny):
    (folder / "regions").mkdir()
    rows = [[0, frame, 0, 0, 48, 32] for frame in range(16, 22)]  # Its boxes end one pixel outside their object.
    np.savetxt(folder / "regions" / "abnormal_scene_1_scenario_1.txt", rows, delimiter=",", fmt="%d")
    assert run_tiny("copy_last", folder, {"train.steps": 0}).record.regions.regions == 6


def test_files_as_people_save_them(folder):
    text = "\ufeffabnormal_scene_10_scenario_1.mp4 \r\n\r\nabnormal_scene_1_scenario_1\r\n"
    (folder / "scripts" / "abnormal_test_video_names.txt").write_bytes(text.encode())
    (folder / EVENTS).write_bytes(b"2;16;21\r\n")
    assert labels_of(open_dataset(folder)) == LABELS


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("scripts/abnormal_test_video_names.txt", None, "lacks abnormal_test_video_names.txt. Copy the folder scripts"),
        ("scripts/normal_training_video_names.txt", "abnormal_scene_1_scenario_2", "not the name of a normal video"),
        (EVENTS, None, "'abnormal_scene_1_scenario_1' has no labels"),
        (EVENTS, "", "a row object,start,end"),
        (EVENTS, "2,16,0,0,9,9", "a row object,start,end"),
        (EVENTS, "2,21,16", "before the start"),
        (EVENTS, "2,30,40", "after the last of the video's 30 frames"),
    ],
)
def test_faults_are_named(file, text, cause, folder):
    (folder / file).unlink() if text is None else (folder / file).write_text(text)
    with pytest.raises(UserError, match=cause):
        open_dataset(folder)


def test_its_annotations_may_lie_in_another_folder(folder, tmp_path):
    apart = folder.parent / "ground_truth"
    for path in [*folder.glob("*/*_annotations"), folder / "scripts"]:
        shutil.move(path, apart / path.relative_to(folder))
    assert labels_of(open_dataset("ubnormal", folder.parent)) == LABELS
    apart = apart.rename(tmp_path / "elsewhere")
    with pytest.raises(UserError, match="lacks normal_training"):
        open_dataset("ubnormal", folder.parent)
    assert labels_of(open_dataset("ubnormal", folder.parent, labels=apart)) == LABELS


def test_a_benchmark_takes_the_labels_of_a_folder_that_holds_no_test_clips(tmp_path):
    write_clip(tmp_path / "big" / "shanghaitech" / "testing" / "01_0014", street(0))
    (masks := tmp_path / "small" / "shanghaitech" / "testing" / "test_frame_mask").mkdir(parents=True)
    np.save(masks / "01_0014.npy", np.arange(30) > 19)
    assert labels_of(open_dataset("sht", tmp_path, train=False)) == {"01_0014": [(20, 29)]}
    assert labels_of(open_dataset(tmp_path / "big", train=False, labels=masks)) == {"01_0014": [(20, 29)]}


def test_labels_name_a_file_in_place_of_the_folders_own(cli, run_tiny, tmp_path):
    data, labels = write_dataset(tmp_path / "street"), tmp_path / "second opinion.csv"
    labels.write_text("clip,start,end\nb,3,4\n")
    first = run_tiny("mid_clip", data, {"train.steps": 0}, labels=labels)
    assert [clip.abnormal for clip in first.record.clips] == [[], [(3, 4)]]
    assert vadbench.test(first.run_dir, data, labels=labels)[0].reused
    (data / "labels.csv").unlink()
    assert json.loads(cli("data", "check", data, "--labels", labels, "--json").out)["abnormal_frames"] == 2
    assert "holds no labels of street" in cli("data", "check", data, "--labels", tmp_path / "typo.csv").err
