"""Made anomalies are what their names say, in pixels and in tracks."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from vadbench.benchmarks.validation.anomalies import NormalStretch, Subject
from vadbench.data.validation import MADE_ANOMALIES
from vadbench.registry.tracks import NO_ID, Tracks

LENGTH, TIMES, PLACE = 40, np.arange(19, 22), np.array([120.0, 60.0])
SIZE = 96, 160  # The frames have half the height and all of the width, so that a mixed-up axis shows.


def walker(channels):
    """A bright upright bar that moves right by a pixel a frame, from column 20."""
    frames = np.full((LENGTH, 48, 160, channels), 50, np.uint8)
    for time, frame in enumerate(frames):
        frame[8:16, 20 + time : 24 + time] = 250
    return NormalStretch(frames, None, LENGTH, SIZE)


def two_tracks(ids=(7, 9), length=LENGTH):
    frames = np.repeat(np.arange(length), 2)
    boxes = np.array([(20 + time, top, 24 + time, top + 16) for time in range(length) for top in (16, 70)], np.float32)
    keypoints = np.dstack([boxes[:, None, :2], np.full((len(boxes), 1, 1), 0.5)]).astype(np.float32)
    columns = {"confidence": np.ones(len(boxes)), "keypoints": keypoints}
    return Tracks(frames, np.tile(ids, length), boxes, length, SIZE, columns)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("kind", "lefts"), [("sped_up", [37, 40, 43]), ("reversed", [41, 40, 39])])
def test_what_moves_is_retimed(channels, kind, lefts):
    stretch = walker(channels)
    (subject,) = stretch.subjects(np.array([20]), np.random.default_rng(0))
    frames = stretch.made(kind, TIMES, subject, PLACE).frames
    assert [np.flatnonzero(frame[12, :, 0] > 200)[0] for frame in frames] == lefts
    assert (frames[1] == stretch.frames[20]).all()


@pytest.mark.parametrize("channels", [1, 3])
def test_a_pasted_thing_lies_enlarged_on_its_side_at_its_place(channels):
    stretch = walker(channels)
    made = stretch.made("pasted", TIMES, Subject(20, np.array([40.0, 16, 44, 32])), PLACE).frames[1]
    rows, columns = np.nonzero((made.astype(int) - stretch.frames[20])[..., 0] > 100)
    assert (columns.mean(), 2 * rows.mean()) == pytest.approx(PLACE, abs=2)
    assert (np.ptp(columns) + 1, 2 * (np.ptp(rows) + 1)) == pytest.approx((24, 6), abs=2)


def test_a_still_scene_has_no_subject():
    still = NormalStretch(np.full((5, 16, 16, 1), 9, np.uint8), None, 5, (16, 16))
    assert not list(still.subjects(np.arange(5), np.random.default_rng(0)))


@pytest.mark.parametrize(("kind", "lefts"), [("sped_up", [37, 40, 43]), ("reversed", [41, 40, 39])])
def test_one_track_is_retimed_and_the_other_is_not(kind, lefts):
    stretch = NormalStretch(None, two_tracks(), LENGTH, SIZE)
    made = stretch.made(kind, TIMES, Subject(20, np.array([40.0, 16, 44, 32]), 7), PLACE).tracks
    assert made.boxes[made.ids == 7, 0].tolist() == lefts
    assert made.boxes[made.ids == 9, 0].tolist() == [39, 40, 41]


def test_a_pasted_track_is_a_new_one_and_takes_its_keypoints_along():
    stretch = NormalStretch(None, two_tracks(), LENGTH, SIZE)
    made = stretch.made("pasted", TIMES, Subject(20, np.array([40.0, 16, 44, 32]), 7), PLACE).tracks
    new = made[made.ids == 10]
    assert len(made) == 9 and new.boxes[1].tolist() == [108, 57, 132, 63]
    assert new.columns["keypoints"][1].tolist() == [[108, 57, 0.5]]


@given(st.integers(1, 12), st.data(), st.sampled_from(MADE_ANOMALIES), st.sampled_from([(7, 9), (NO_ID, NO_ID)]))
def test_any_excerpt_of_any_stretch_gives_whole_frames_and_a_sound_table(length, data, kind, ids):
    first, scored, last = sorted(data.draw(st.lists(st.integers(0, length - 1), min_size=3, max_size=3)))
    stretch = NormalStretch(walker(1).frames[:length], two_tracks(ids, length), length, SIZE)
    (subject,) = stretch.subjects(np.array([scored]), np.random.default_rng(first))
    made = stretch.made(kind, np.arange(first, last + 1), subject, PLACE)
    assert made.frames.shape == (last + 1 - first, 48, 160, 1) and made.frames.dtype == np.uint8
    tracks = made.tracks
    assert tracks.length == len(made.frames) and (np.diff(tracks.frames) >= 0).all() and (tracks.sides > 0).all()
    followed = tracks[tracks.ids != NO_ID]
    assert len(set(zip(followed.frames, followed.ids, strict=True))) == len(followed)
