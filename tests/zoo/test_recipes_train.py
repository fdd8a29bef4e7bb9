"""What must hold for every recipe; a new one is tested by being there."""

import numpy as np
import pytest
import torch

from tests.support.tiny import CPU, TINY, recipe, street, trained
from vadbench.data.video.pixels import convert_frame
from vadbench.engine.streams import Engine
from vadbench.registry.recipes import list_recipes
from vadbench.registry.schema import Scoring

NAMES = [entry.name for entry in list_recipes()]
NEURAL = [name for name in NAMES if recipe(name).groups.get("losses")]


def train(name, folder):
    settings = {"motion": "flownet_lite"} if name == "blur_memory_flow" else {}
    return trained(name, folder, settings if name in NEURAL else {"train.steps": 0})


@pytest.mark.parametrize("name", NEURAL)
def test_a_gradient_reaches_every_trained_parameter(name, tiny_dataset):
    outcome = train(name, tiny_dataset)
    method = outcome.method.train()
    batch = next(outcome.footage.batches(method, 4, 0, 0, slice(None)))
    sum(method(batch).values()).backward()
    trainable = {name: weight for name, weight in method.named_parameters() if weight.requires_grad}
    assert trainable
    assert [name for name, weight in trainable.items() if weight.grad is None] == []
    # Batch normalisation cancels a bias, and a gate with a hidden unit or two may start shut.
    silent = [name for name, weight in trainable.items() if not weight.grad.any()]
    assert [name for name in silent if not name.endswith("bias") and ".gate." not in name] == []


def test_at_full_width_the_gates_and_the_zero_convolution_learn_from_the_first_step(tiny_dataset):
    outcome = trained("blur_memory", tiny_dataset, {"network.width": 64, "train.steps": 0, "train.holdout": 0})
    method = outcome.method.train()
    assert not method.motion_encoder.zero.weight.any()
    sum(method(outcome.footage.sample(2, 5)).values()).backward()
    assert all(weight.grad.any() for name, weight in method.named_parameters() if not name.endswith("bias"))


@pytest.mark.parametrize("name", NAMES)
def test_scores_depend_on_neither_batch_size_nor_other_clips(name, tiny_dataset):
    method = train(name, tiny_dataset).method
    clip, other = ([convert_frame(frame, method.shape) for frame in street(seed, fast=range(9, 14))] for seed in (5, 6))
    alone = Engine(method, Scoring(batch=1), CPU).score_windows(clip, len(clip), "clip")
    engine = Engine(method, Scoring(batch=7), CPU)
    engine.score_windows(other, len(other), "other")
    after_other = engine.score_windows(clip, len(clip), "clip")
    assert np.ptp(alone["score"]) > 0
    # The precision that a GPU scores in.
    assert Engine(method, Scoring(precision="bf16"), CPU).score_windows(clip, len(clip), "clip").keys() == alone.keys()
    for column, values in alone.items():
        np.testing.assert_allclose(after_other[column], values, rtol=1e-4, atol=1e-4 * np.ptp(values))


def test_scoring_never_runs_the_motion_encoder(tiny_dataset):
    method = trained("blur_memory", tiny_dataset).method
    calls = []
    for module in (method.motion_encoder, method.motion):
        module.register_forward_hook(lambda *arguments: calls.append(arguments))
    assert len(method.score(torch.from_numpy(street(0, 8, size=(32, 32)))).score) == 4
    assert not calls


@pytest.mark.parametrize("name", ["blur_memory", "ammc_net", "deddnet", "mpn"])
def test_a_prediction_never_sees_its_target(name, tiny_dataset):
    method = train(name, tiny_dataset).method
    frames = torch.from_numpy(street(0, method.window + 1, size=(32, 32)))
    changed = frames.clone()
    changed[-1 - method.lookahead] = 255
    assert torch.equal(method.explain(frames)["output"], method.explain(changed)["output"])


def test_mid_clip_is_the_sine_of_the_position(run_tiny):
    result = run_tiny("mid_clip", settings={**TINY, "train.steps": 0})
    scores = np.loadtxt(result.scores, delimiter=",", skiprows=1, usecols=2)
    np.testing.assert_allclose(scores, np.tile(np.sin(np.linspace(0, np.pi, 30)), 2), atol=1e-7)
