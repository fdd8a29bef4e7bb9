from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from vadbench.benchmarks.training.pieces import plan

SPAN = 5
CLIPS = st.lists(
    st.builds(SimpleNamespace, length=st.integers(SPAN, 900), scene=st.sampled_from("abc")), min_size=1, max_size=12
)


def frames(pieces):
    return {(piece.clip, frame) for piece in pieces for frame in range(piece.start, piece.stop + piece.overlap)}


@given(CLIPS)
def test_with_no_bound_every_window_is_a_sample_once(clips):
    pieces, held_out = plan(clips, SPAN, None, 0)
    starts = [(piece.clip, piece.start + offset) for piece in pieces for offset in range(piece.samples(SPAN))]
    assert starts == [(index, start) for index, clip in enumerate(clips) for start in range(clip.length - SPAN + 1)]
    assert not held_out


@given(CLIPS, st.none() | st.integers(50, 3000), st.floats(0.01, 0.5))
def test_held_out_frames_are_never_trained_on_and_every_scene_is(clips, max_frames, holdout):
    pieces, held_out = plan(clips, SPAN, max_frames, holdout)
    assert not frames(pieces) & frames(held_out)
    assert {clips[piece.clip].scene for piece in pieces} == {clip.scene for clip in clips}
    assert all(
        len(piece) >= SPAN and piece.stop + piece.overlap <= clips[piece.clip].length for piece in pieces + held_out
    )
    assert held_out or max(map(len, pieces)) < 2 * SPAN


def test_shanghaitech_is_sampled_down_to_the_bound():
    clips = [SimpleNamespace(length=832, scene=f"{min(13, 1 + index // 20):02}") for index in range(330)]
    pieces, held_out = plan(clips, SPAN, 4000, 0.1)
    assert 3600 < sum(map(len, pieces + held_out)) < 4400
    assert len({piece.scene for piece in pieces}) == 13
