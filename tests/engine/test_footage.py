from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tests.support.tiny import CPU, trained
from vadbench.data.cache import CachedArray
from vadbench.engine.training import footage as footage_module
from vadbench.engine.training.batching import LoadedSegment, gather
from vadbench.engine.training.footage import TrainingFootage
from vadbench.engine.training.loop import learning_rate
from vadbench.engine.training.segments import Segment
from vadbench.registry.method import to_signed
from vadbench.registry.schema import Training
from vadbench.zoo.motion.dis_flow import DenseInverseSearch

METHOD = SimpleNamespace(span=3, extra=0)


@pytest.fixture(params=[1000, 25], ids=["one chunk", "three chunks"])
def footage(request, monkeypatch):
    """Six segments of 12 one-pixel frames, each of which holds its own number."""
    monkeypatch.setattr(footage_module, "CHUNK_BYTES", request.param)
    values = np.arange(72, dtype=np.uint8).reshape(6, 12, 1, 1, 1)
    arrays = [CachedArray("test", f"numbered{n}", own.shape, np.uint8, own.copy) for n, own in enumerate(values)]
    return TrainingFootage([Segment(n, n % 2, 0, 12) for n in range(6)], arrays, CPU)


def runs(footage, count, first=0, share=slice(None)):
    batches = islice(footage.batches(METHOD, 4, 0, first, share), count)
    return [tuple(run) for batch in batches for run in batch.frames.flatten(1).tolist()]


def test_an_epoch_has_every_window_once_in_a_new_order(footage):
    both = runs(footage, 30)
    expected = [(start, start + 1, start + 2) for segment in range(0, 72, 12) for start in range(segment, segment + 10)]
    assert sorted(both[:60]) == sorted(both[60:]) == expected
    assert expected != both[:60] != both[60:]


def test_the_order_can_be_entered_anywhere_and_shared_out(footage):
    whole = runs(footage, 40)
    assert all(runs(footage, 40 - first, first) == whole[4 * first :] for first in (1, 7, 15, 22))
    assert runs(footage, 40, share=slice(1, None, 2)) == whole[1::2]


def test_extra_frames_turn_round_at_the_end():
    loaded = LoadedSegment(Segment(0, 0, 0, 5), torch.arange(5).view(5, 1, 1, 1))
    assert gather([(loaded, 2)], 3, 7, None).frames.flatten().tolist() == [2, 3, 4, 3, 2, 1, 0, 1, 2, 3]


def test_a_crop_takes_frames_motion_and_background_from_one_place_and_favours_movement():
    torch.manual_seed(0)
    picture = torch.arange(40 * 60).view(40, 60).float()
    frames = torch.stack([picture, picture]).unsqueeze(-1)
    frames[0, :, :10] += 1
    batch = gather([(LoadedSegment(Segment(0, 0, 0, 2), frames, {"motion": frames.movedim(-1, 1)}), 0)] * 200, 2, 0, 16)
    assert torch.equal(batch.frames[:, 1, :, :, 0], batch.view.pick(picture[None]))
    assert torch.equal(batch.frames[..., 0], batch.extracted["motion"][:, :, 0])
    assert (batch.view.columns[:, 0] < 10).float().mean() > 0.5  # A quarter by chance.
    assert batch.view.rows.max() == 39 and batch.view.columns.max() == 59


def test_motion_of_real_frames_is_computed_once(tiny_dataset, tmp_path, monkeypatch):
    monkeypatch.setenv("VADBENCH_CACHE", str(tmp_path))
    pairs, estimate = [], DenseInverseSearch.estimate
    monkeypatch.setattr(DenseInverseSearch, "estimate", lambda *both: pairs.append(len(both[1])) or estimate(*both))
    settings = {"motion": "dis_flow", "train.steps": 20, "train.batch": 16, "train.holdout": 0}
    outcome = trained("blur_memory_flow", tiny_dataset, settings)
    assert sum(pairs) <= 3 * 29 + 15  # And one batch, to learn the images' shape.
    batch = next(outcome.footage.batches(outcome.method, 4, 0, 0, slice(None)))
    expected = outcome.method.motion.extract(to_signed(batch.frames), batch.view)
    torch.testing.assert_close(batch.extracted["motion"][:, 1:], expected[:, 1:].half())


def test_learning_rates_follow_torchs_schedulers():
    optimiser = torch.optim.SGD([torch.zeros(1)], 0.1)
    scheduler, schedule = (
        torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 6),
        Training(lr=0.1, schedule="cosine_by_epoch"),
    )
    for epoch in range(6):
        assert [learning_rate(schedule, 10 * epoch + step, 60, 10) for step in (0, 9)] == pytest.approx(
            scheduler.get_last_lr() * 2
        )
        optimiser.step()
        scheduler.step()
    dropping = Training(lr=1, schedule="drop", drop_at=5, warmup=3)
    assert [learning_rate(dropping, step, 60, 10) for step in (0, 3, 4, 5)] == [0.25, 1, 1, 0.1]
