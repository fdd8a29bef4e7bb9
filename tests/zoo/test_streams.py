"""One loaded model serves several clips at once."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch

from tests.support.tiny import CPU, TINY, recipe, street, trained
from vadbench.data.video.pixels import convert_frame
from vadbench.engine.tuned import tuned_engine
from vadbench.parts import Method, Scores


@torch.no_grad()
def scores(method, clips):
    """Each clip's scores, with the clips taking turns."""
    streams = [method.open_stream() for _ in clips]
    starts = range(len(clips[0]) - method.window + 1)
    turns = list(zip(streams, clips, strict=True))
    return np.array([[s.score(clip[i : i + method.window]).score.item() for s, clip in turns] for i in starts]).T


@pytest.mark.parametrize(
    ("name", "settings"), [("flow_bank", {"train.steps": 0}), ("mnad_pred", {"memory.update_below": 1})]
)
def test_interleaved_streams_score_as_each_does_alone(name, settings, tiny_dataset):
    method = trained(name, tiny_dataset, settings).method
    films = street(5, 14, fast=range(6, 10)), street(8, 14)
    clips = [torch.from_numpy(np.stack([convert_frame(frame, method.shape) for frame in film])) for film in films]
    alone = [scores(method, [clip])[0] for clip in clips]
    np.testing.assert_array_equal(scores(method, clips), alone)

    shared = method.open_stream()
    method.open_stream = lambda: shared
    assert not np.array_equal(scores(method, clips), alone)


def test_streams_share_the_weights_of_a_tuned_network(tiny_dataset):
    settings = {"network.width": 32, "train.steps": 0, "train.holdout": 0}
    method = trained("blur_memory", tiny_dataset, settings).method
    stream = tuned_engine(method, recipe("blur_memory", {**TINY, **settings}), CPU, []).method.open_stream()
    ours, theirs = method.state_dict(), stream.state_dict()
    assert any(".weights." in name for name in ours)
    assert all(ours[name].data_ptr() == theirs[name].data_ptr() for name in ours if "combine_" not in name)


class Counter(Method):
    """Keeps state in each of the ways that a plugin may."""

    def __init__(self):
        super().__init__(SimpleNamespace(shape=None))
        self.seen, self.flow = [], cv2.DISOpticalFlow.create()
        self.register_buffer("total", torch.zeros(1))

    def start_clip(self, length):
        self.calls = 0
        self.seen.clear()
        self.total.zero_()

    def score(self, frames):
        self.calls += 1
        self.seen.append(frames)
        self.total += frames
        return Scores(self.total + 10 * len(self.seen) + 100 * self.calls)


def test_a_plugin_that_keeps_state_on_itself_has_it_once_for_each_stream():
    assert scores(Counter(), [torch.ones(2), torch.zeros(2)]).tolist() == [[111, 222], [110, 220]]
