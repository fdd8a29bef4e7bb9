import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.ndimage import gaussian_filter1d

from vadbench.benchmarks.evaluation.protocols import apply_protocol
from vadbench.errors import UserError
from vadbench.registry.schema import PROTOCOLS, Native

VALUES = st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=40)


def processed(protocol, values, native=None, cues=None, **options):
    """The scores of one clip, and the numbers of the frames that count."""
    scores = {"c": {"score": np.array(values, float), **(cues or {})}}
    result = apply_protocol(protocol, scores, {"c": np.arange(len(values))}, native or Native(), **options)
    return tuple(part["c"].tolist() for part in result)


def test_each_protocol_by_hand():
    values, native = [9, 1, 2, 5, 3, 7], Native(skip_first=1, skip_last=1)
    assert processed("native", values, native, lookahead=2) == ([0, 0.25, 1, 0.5], [1, 2, 3, 4])
    assert processed("standard", values, native, lookahead=2) == ([1, 0, 0.125, 0.5, 0.25, 0.75], [0, 1, 2, 3, 4, 5])
    assert processed("online", values, native, lookahead=2) == ([9, 9, 9, 1, 2, 5], [0, 1, 2, 3, 4, 5])


def test_adaptation_frames_never_count_and_overlap_with_skipped_ones():
    values = [99, 99, 1, 2, 3]
    assert processed("standard", values, adaptation_frames=2) == ([0, 0.5, 1], [2, 3, 4])
    assert processed("online", values, adaptation_frames=2, lookahead=1) == ([1, 1, 2], [2, 3, 4])
    assert processed("native", values, Native(skip_first=3), adaptation_frames=2)[1] == [3, 4]
    assert processed("native", values, Native(skip_first=1), adaptation_frames=2)[1] == [2, 3, 4]


def test_cues_are_normalised_before_they_are_mixed_and_carry_looks_one_frame_back():
    cues = {"a": np.array([0.0, 100, 50]), "b": np.array([2.0, 1, 1])}
    assert processed("native", [0] * 3, Native(mix={"a": 0.75, "b": 0.25}), cues)[0] == [0.25, 0.75, 0.375]
    assert processed("native", [4, 8, 0, 0], Native(normalize="none", carry=0.25))[0] == [4, 7, 2, 0]


@given(VALUES, st.floats(0.01, 30), st.sampled_from(["reflect", "mirror"]), st.floats(1, 5))
def test_smoothing_is_scipys(values, sigma, border, truncate):
    ours, _ = processed("native", values, Native(normalize="none", smooth=sigma, border=border, truncate=truncate))
    np.testing.assert_allclose(ours, gaussian_filter1d(values, sigma, mode=border, truncate=truncate), atol=1e-7)


@given(VALUES, VALUES, st.integers(0, 5))
def test_online_scores_do_not_depend_on_later_frames(past, future, lookahead):
    with_future, _ = processed("online", past + future, lookahead=lookahead)
    assert with_future[: len(past)] == processed("online", past, lookahead=lookahead)[0]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_standard_keeps_the_order_within_the_unit_range(values):
    ours = np.array(processed("standard", values)[0])
    assert np.all((ours >= 0) & (ours <= 1))
    assert np.all(np.diff(ours[np.argsort(values)]) >= 0)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_constant_scores_stay_finite_and_nan_is_named(protocol):
    assert processed(protocol, [0, 0, 0], Native(smooth=2))[0] == [0, 0, 0]
    with pytest.raises(UserError, match="clip 'c', frame 1 has the score nan"):
        processed(protocol, [0, np.nan])


def test_a_clip_with_no_frame_left_is_named():
    with pytest.raises(UserError, match=r"Clip 'c' has 3 frames.*at least 5"):
        processed("native", [1, 2, 3], Native(skip_first=2, skip_last=2))
