import numpy as np
import pytest
from hypothesis import given, strategies as st

from tests.support.tiny import street, write_clip
from vadbench.data.corruptions import KINDS, Corruption, parse_corruptions
from vadbench.data.video.clips import open_clip
from vadbench.data.video.corrupted import CorruptedClip, shown_frames
from vadbench.errors import UserError


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    write_clip(folder := tmp_path_factory.mktemp("clip"), street(0))
    return open_clip(folder)


def frames_of(clip, text=None):
    spoilt = CorruptedClip(clip, *parse_corruptions([text])) if text else clip
    return np.stack(list(spoilt.read(None))).astype(float)


def test_strengths_are_in_their_stated_units(clip):
    clean = frames_of(clip)
    noise = frames_of(clip, "noise=5") - clean
    assert (noise.mean(), noise.std()) == pytest.approx((0, 5), abs=0.1)
    assert abs(np.corrcoef(noise[0].ravel(), noise[1].ravel())[0, 1]) < 0.1
    assert np.abs(frames_of(clip, "darkness=75") - clean / 4).max() <= 0.5
    shown = shown_frames(180, 0.25)
    assert np.mean(shown != np.arange(len(shown))) == pytest.approx(0.25, abs=0.01)
    np.testing.assert_array_equal(frames_of(clip, "dropped=25"), clean[shown[: len(clean)]])


@pytest.mark.parametrize("kind", KINDS)
def test_the_usual_strengths_run_from_mild_to_strong(kind, clip):
    usual = parse_corruptions([kind])
    errors = [np.square(frames_of(clip, str(each)) - frames_of(clip)).mean() for each in usual]
    assert 0 < errors[0] < errors[1] < errors[2]
    assert sorted(usual, key=lambda each: each.order) == usual


@given(st.sampled_from(list(KINDS)), st.sets(st.integers(0, 29), min_size=1, max_size=5))
def test_a_frame_is_the_same_whichever_others_are_read(clip, kind, chosen):
    spoilt = CorruptedClip(clip, Corruption(kind, 40))
    together = list(spoilt.pick(None, sorted(chosen)))
    np.testing.assert_array_equal(together, [next(spoilt.pick(None, [number])) for number in sorted(chosen)])


def test_16_bit_footage_is_spoilt_in_the_range_in_which_it_is_read(tmp_path):
    write_clip(tmp_path, np.full((3, 16, 16), 8_100, np.uint16))
    clip = open_clip(tmp_path)
    clip.levels = 8_000, 8_255
    assert set(frames_of(clip, "darkness=50").ravel()) == {50}


def test_corruptions_as_people_type_them():
    assert list(map(str, parse_corruptions(["Noise = 5.0, blur=.5,", "noise=5"]))) == ["noise=5", "blur=0.5"]
    assert len(parse_corruptions(["all"])) == 15
    for text in ("noise=", "noise=nan", "blur=1e9", "dropped=0.1", "all=3", "noise:3"):
        with pytest.raises(UserError, match="corrupt"):
            parse_corruptions([text])
