from types import SimpleNamespace

from hypothesis import given, strategies as st

from vadbench.engine.training.segments import plan

SPAN = 5
CLIPS = st.lists(
    st.builds(SimpleNamespace, length=st.integers(SPAN, 900), scene=st.sampled_from("abc")), min_size=1, max_size=12
)


def frames(segments):
    return {
        (segment.clip, frame) for segment in segments for frame in range(segment.start, segment.stop + segment.overlap)
    }


@given(CLIPS)
def test_with_no_bound_every_window_is_a_sample_once(clips):
    segments, held_out = plan(clips, SPAN, None, 0)
    starts = [(segment.clip, segment.start + offset) for segment in segments for offset in range(segment.samples(SPAN))]
    assert starts == [(index, start) for index, clip in enumerate(clips) for start in range(clip.length - SPAN + 1)]
    assert not held_out


@given(CLIPS, st.none() | st.integers(50, 3000), st.floats(0.01, 0.5))
def test_held_out_frames_are_never_trained_on_and_every_scene_is(clips, max_frames, holdout):
    segments, held_out = plan(clips, SPAN, max_frames, holdout)
    assert not frames(segments) & frames(held_out)
    assert {clips[segment.clip].scene for segment in segments} == {clip.scene for clip in clips}
    assert all(
        len(segment) >= SPAN and segment.stop + segment.overlap <= clips[segment.clip].length
        for segment in segments + held_out
    )
    assert held_out or max(map(len, segments)) < 2 * SPAN


def test_shanghaitech_is_sampled_down_to_the_bound():
    clips = [SimpleNamespace(length=832, scene=f"{min(13, 1 + index // 20):02}") for index in range(330)]
    segments, held_out = plan(clips, SPAN, 4000, 0.1)
    assert 3600 < sum(map(len, segments + held_out)) < 4400
    assert len({segment.scene for segment in segments}) == 13
