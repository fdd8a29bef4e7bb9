"""Ped2 as recorders write it. At 10 frames a second, `today` has one event from 7.4 s to its end, and `calm` none."""

import json
import shutil
from fractions import Fraction

import cv2
import numpy as np
import pytest

import vadbench
from tests.support.layouts import write_images
from tests.support.videos import encode, paused, wipe
from vadbench.data.video.clips import open_clip


@pytest.fixture(scope="module")
def films(data_root):
    def grey(split, *numbers):
        folders = [data_root / "UCSDped2" / split / "frames" / f"{number:02}" for number in numbers]
        return [np.ascontiguousarray(frame[..., 0]) for folder in folders for frame in open_clip(folder).read(None)]

    return {"normal": grey("training", 1, 2, 3, 4), "calm": grey("training", 6), "today": grey("testing", 1)}


def write(path, frames, times=None, **options):
    return encode(path, frames, times, bf="0", crf="18", **options)


def starts(found):
    return [event["start_seconds"] for event in found["events"]]


def near(*seconds):
    return pytest.approx(list(seconds), abs=0.35)


def test_every_kind_of_recording_has_its_event_at_the_time_that_a_player_shows(cli, films, tmp_path):
    today, calm, root = films["today"], films["calm"], tmp_path / "in"
    normal, plain = write(tmp_path / "normal.mp4", films["normal"]), write(root / "today.mp4", today)
    write(root / "pause_7s.mp4", today, paused(180, 40, 7))
    write(root / "pause_600s.mkv", today, paused(180, 40, 600))
    write(root / "slowed.mp4", today, np.r_[np.arange(40) * 0.4, 16 + np.arange(140) / 10])
    kept = np.r_[0:60:3, 60:180]
    write(root / "dim.mkv", [today[index] for index in kept], kept / 10)
    write(root / "calm.h264", calm)
    write(root / "anamorphic.mp4", [cv2.resize(frame, (720, 240)) for frame in today], aspect=Fraction(1, 2))
    wipe(shutil.copy(plain, root / "damaged.mp4"), 1 / 8, 65_536)
    write(root / "recorder" / "b.264", today, container="h264")
    shutil.copy(plain, root / "recorder" / "c.dat")
    (root / "recorder" / "index.db").write_bytes(bytes(range(256)) * 9)
    (root / "unfinished.mp4").write_bytes(plain.read_bytes()[:50_000])
    write(root / "2026-05-01" / "08" / "gate" / "00.00.mp4", calm)
    (root / "2026-05-01" / "09" / "gate").mkdir(parents=True)
    (root / "2026-05-01" / "10").mkdir()
    shutil.copy(plain, root / "2026-05-01" / "09" / "gate" / "00.00.mp4")
    for second, frame in enumerate(calm[:30], 45):
        write_images(root / "stills", [frame], f"2026050108{second // 60:02}{second % 60:02}.jpg")

    result = cli("detect", root, "--normal", normal, "--out", tmp_path / "out", "--json")
    lines = [json.loads(line) for line in result.out.splitlines()]
    found = {line["video"].removeprefix(f"{root}/"): line for line in lines}
    assert {name: starts(line) for name, line in found.items()} == {
        **dict.fromkeys(["today.mp4", "dim.mkv", "anamorphic.mp4", "damaged.mp4"], near(7.4)),
        **dict.fromkeys(["recorder/b.264", "recorder/c.dat", "2026-05-01/09/gate/00.00.mp4"], near(7.4)),
        **{name: [] for name in ("calm.h264", "stills", "unfinished.mp4", "2026-05-01/08/gate/00.00.mp4")},
        "pause_7s.mp4": near(14.4),
        "pause_600s.mkv": near(607.4),
        "slowed.mp4": near(19.4),
    }
    assert (found["calm.h264"]["fps"], found["stills"]["frames"]) == (10, 30)
    assert found["pause_600s.mkv"]["events"][0]["end_seconds"] == 618
    assert found["anamorphic.mp4"]["events"][0]["box"]["x"] < 180
    assert found["2026-05-01/09/gate/00.00.mp4"]["scores"] == str(tmp_path / "out/2026-05-01/09/gate/00_00/scores.csv")

    assert (result.status, "index.db" in result.err) == (1, True)
    assert [name for name, line in found.items() if line["gaps"] or line["error"]] == ["unfinished.mp4", "damaged.mp4"]
    (gap,) = found["damaged.mp4"]["gaps"]
    assert (found["damaged.mp4"]["frames"], gap["end_seconds"], gap["cause"]) == (180, 5, "unreadable")
    assert 1.5 < gap["start_seconds"] < 2.5
    assert "0 frames read" in found["unfinished.mp4"]["error"]


def test_a_pause_in_the_normal_footage_changes_no_speed(films, tmp_path):
    normal = write(tmp_path / "normal.mp4", films["normal"], paused(600, 300, 60))
    videos = [write(tmp_path / f"{name}.mp4", films[name]) for name in ("calm", "today")]
    calm, today = vadbench.detect(videos, normal=normal, out=tmp_path / "out")
    assert (starts(calm.as_json()), starts(today.as_json()), calm.is_whole) == ([], near(7.4), True)


def test_a_thermal_cameras_counts_keep_their_signal(films, tmp_path):
    counts = {name: [7800 + 2 * frame.astype(np.uint16) for frame in films[name][:300]] for name in ("normal", "today")}
    normal, today = (write_images(tmp_path / name, frames, "{:04}.tif") for name, frames in counts.items())
    (found,) = vadbench.detect(today, normal=normal, fps=10, out=tmp_path / "out")
    assert starts(found.as_json()) == near(7.4)
