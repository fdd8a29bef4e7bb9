import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st

import vadbench
from tests.support.tiny import CPU, TINY, built, recipe, street, trained
from vadbench.engine.streams import Engine
from vadbench.engine.tuned import tuned_engine
from vadbench.engine.winograd import RowWinograd
from vadbench.errors import UserError
from vadbench.parts import Skip
from vadbench.registry.method import Scores
from vadbench.registry.schema import Scoring


@given(st.sampled_from([3, 5, 7]), st.integers(1, 3), st.integers(1, 20), st.integers(1, 9), st.booleans())
def test_winograd_rows_are_the_convolution(kernel, batch, height, width, bias):
    torch.manual_seed(0)
    convolution, features = (
        torch.nn.Conv2d(3, 5, kernel, padding=kernel // 2, bias=bias),
        torch.randn(batch, 3, height, width),
    )
    with torch.no_grad():
        torch.testing.assert_close(RowWinograd(convolution)(features), convolution(features), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("name", "width"), [("blur_memory", 64), ("pseudobound", 2), ("grid_inpaint", 4)])
def test_the_tuned_engine_gives_the_plain_networks_scores(name, width, tiny_dataset):
    settings = {"network.width": width, "train.holdout": 0, "train.lr": 1e-4}
    method = trained(name, tiny_dataset, settings).method
    frames = street(0, 12, size=(32, 32))[..., : method.shape.channels]
    with torch.no_grad():
        plain = method.score(torch.from_numpy(frames)).score
    tuned = tuned_engine(method, recipe(name, {**TINY, **settings}), CPU, []).score_windows(frames, 12, "clip")
    np.testing.assert_allclose(tuned["score"], plain, atol=1e-4)
    assert not any(isinstance(layer, torch.nn.modules.batchnorm._BatchNorm) for layer in method.modules())
    assert any(isinstance(layer, RowWinograd) for layer in method.modules()) == (width == 64)


def test_a_users_layers_are_never_swapped(forget_plugins):
    @vadbench.register("wide")
    class Wide(Skip):
        def __init__(self, channels, depth):
            super().__init__(channels, depth)
            self.layers = torch.nn.Sequential(torch.nn.Conv2d(128, 128, 3, padding=1), torch.nn.BatchNorm2d(128))

    method = built("blur_memory", {"skip": "wide"})
    before = list(method.modules())
    tuned_engine(method, recipe("blur_memory"), CPU, [])
    assert list(method.modules()) == before


def test_a_score_that_is_not_finite_is_named(tiny_dataset):
    engine = Engine(trained("copy_last", tiny_dataset, {"train.steps": 0}).method, Scoring(), CPU)
    engine.graph = lambda frames: Scores(torch.tensor([0, 0, torch.inf, 0]))
    with pytest.raises(UserError, match="clip 'yard', frame 3"):
        engine.score_windows(street(0, 5), 5, "yard")
