import json

import numpy as np
import pytest

from tests.support.plaza import CLIPS, LENGTH, SIZE, alphapose_text, as_tracks, mot_text, write_plaza
from vadbench.data.datasets.dataset import open_for_objects
from vadbench.data.track_files import read_track_file
from vadbench.errors import UserError

ROWS = CLIPS["testing"]["a"]
CLEAN = mot_text(ROWS)
HEADED = "Frame,Track ID,bb_left,bb_top,bb_width,bb_height,conf\n"


def read(path, text):
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    file = read_track_file(path)
    return file.tracks(file.first_frame, LENGTH, SIZE)


def assert_same(tracks, expected):
    np.testing.assert_array_equal(tracks.frames, expected.frames)
    np.testing.assert_array_equal(tracks.ids, expected.ids)
    np.testing.assert_allclose(tracks.boxes, expected.boxes, atol=1e-4)


WRITTEN = {
    "clean": CLEAN,
    "six columns": mot_text(ROWS, tail=()),
    "spaces, as YOLO trackers write": mot_text(ROWS, separator=" ", tail=(-1, -1, -1, 0)),
    "no confidence": mot_text(ROWS, tail=(0, -1, -1, -1)),
    "by track": mot_text(ROWS[ROWS[:, 1].argsort()]),
    "floats": "".join(",".join(f"{float(cell):.3e}" for cell in line.split(",")) + "\n" for line in CLEAN.split()),
    "header": HEADED + mot_text(ROWS, tail=(0.9,)),
    "other order": "id,frame,x,y,w,h\n" + mot_text(ROWS[:, [1, 0, 2, 3, 4, 5]] + [-1, 1, 0, 0, 0, 0], tail=()),
    "spreadsheet": "\ufeffMy tracks\r\n\r\n" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n;;\r\n"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gt.txt with a box to ignore": mot_text(ROWS, tail=(1, 1, 0.5)) + "3,77,5,5,9,9,0,7,1\n",
    "a box with no area": CLEAN + "3,77,128,5,0,9,1,-1,-1,-1\n",
}


@pytest.mark.parametrize("text", WRITTEN.values(), ids=WRITTEN)
def test_tracks_are_read_as_trackers_and_spreadsheets_write_them(text, tmp_path):
    assert_same(read(tmp_path / "a.txt", text), as_tracks(ROWS))


MALFORMED = {
    "7,1,oops,5,9,9,1,-1,-1,-1": "the left 'oops' is not a number",
    "7,5,nan,5,9,9,1,-1,-1,-1": "is not a number",
    "7,5,5,5": "ends early",
    "7.5,5,5,5,9,9,1,-1,-1,-1": "not a whole number",
    "7,-2,5,5,9,9,1,-1,-1,-1": "not a whole number from -1",
    "7,5,5,5,-9,9,1,-1,-1,-1": "the width '-9' is negative",
    "1,1,5,5,9,9,1,-1,-1,-1": "another box in this frame",
    "61,5,5,5,9,9,1,-1,-1,-1": "past the end of a clip of 60 frames",
    "4000000,5,5,5,9,9,1,-1,-1,-1": "beyond 3,000,000",
    "7,5,900,5,9,9,1,-1,-1,-1": "far outside frames of 128x96",
    "7,5,5,5,9,9,1,-1,-1,-1,4,4": "has 12 cells",
}


@pytest.mark.parametrize(("row", "cause"), MALFORMED.items())
def test_a_malformed_row_is_refused_with_its_file_and_line(row, cause, tmp_path):
    lines = CLEAN.splitlines()
    with pytest.raises(UserError, match=rf"a\.txt, line 5\b.*{cause}"):
        read(tmp_path / "a.txt", "\n".join([*lines[:4], row, *lines[4:]]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (mot_text(ROWS / [1, 1, 128, 96, 128, 96]), "share of the frame"),
        ("frame,id,x1,y1,x2,y2\n" + mot_text(ROWS, tail=()), "is no row of frame,id,left,top,width,height"),
        (mot_text(np.c_[ROWS[:, :4], ROWS[:, 2:4] + ROWS[:, 4:]]), "seems to be a right edge"),
        ("1,-1,5,5,9,9\n" * 2001, "more than 2,000 boxes"),
    ],
    ids=["shares", "headed corners", "corners", "crowd"],
)
def test_boxes_in_other_terms_or_past_the_limit_are_refused(text, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        read(tmp_path / "a.txt", text)


def test_alphapose_gives_boxes_ids_and_keypoints(tmp_path):
    tracks = read(tmp_path / "a.json", alphapose_text(ROWS))
    assert_same(tracks, as_tracks(ROWS))
    np.testing.assert_allclose(tracks.columns["keypoints"][:, [0, 2], :2].reshape(-1, 4), tracks.boxes, atol=1e-4)
    assert set(read(tmp_path / "a.json", alphapose_text(ROWS * [1, 0, 1, 1, 1, 1])).ids) == {-1}


@pytest.mark.parametrize(
    ("change", "cause"), [({"keypoints": [1, 2, 3]}, "each of the joints"), ({"box": [1, 2]}, "box")], ids=str
)
def test_a_malformed_pose_is_refused_with_its_entry(change, cause, tmp_path):
    entries = json.loads(alphapose_text(ROWS))
    entries[4] |= change
    with pytest.raises(UserError, match=rf"a\.json, entry 5.*{cause}"):
        read(tmp_path / "a.json", json.dumps(entries))


@pytest.mark.parametrize(
    "written",
    [{}, {"text": lambda rows: mot_text(rows, first=0)}, {"text": alphapose_text, "suffix": "_alphapose-results.json"}],
    ids=["from 1", "from 0", "alphapose"],
)
def test_a_dataset_is_known_by_its_tracks_alone(written, tmp_path):
    dataset = open_for_objects(write_plaza(tmp_path, **written), None, train=True, test=True)
    assert [(clip.name, clip.length) for clip in dataset.test] == [("a", LENGTH), ("b", LENGTH)]
    assert_same(dataset.test[0].tracks, as_tracks(ROWS))
    assert len(dataset.train) == 4 and dataset.labels.frames["a"].sum() == 20


def test_the_real_tracks_give_whole_benchmarks(data_root):
    avenue = open_for_objects("avenue", data_root, train=True, test=True)
    assert (len(avenue.train), len(avenue.test), sum(clip.length for clip in avenue.test)) == (16, 21, 15_324)
    assert not avenue.partial_train and not avenue.partial_test
    assert min(clip.tracks.frames[0] for clip in avenue.test) == 2
