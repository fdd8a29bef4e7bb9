"""Skips, fusions and scorers against independent calculations."""

import cv2
import numpy as np
import pytest
import torch
from scipy import ndimage
from torch.nn import functional as F

from vadbench.registry.catalog import find, list_components


def test_mrca_is_its_equation():
    skip, features = find("skip", "mrca")(4, 1), torch.randn(2, 4, 9, 9)
    expected = features
    for branch, sizes in ((skip.first, (5, 3)), (skip.second, (3, 5))):
        inner, outer, squeeze, excite = branch.parameters()
        assert (inner.shape[-1], outer.shape[-1]) == sizes
        z = F.conv2d(F.conv2d(features, inner, padding="same").relu(), outer, padding="same")
        gate = ((z.mean((2, 3)) @ squeeze.flatten(1).T).relu() @ excite.flatten(1).T).sigmoid()
        expected = expected + gate[..., None, None] * z
    torch.testing.assert_close(skip(features), expected)


@pytest.mark.parametrize("at_test", ["amfm", "memory", "add"])
def test_amfm_trains_one_way_and_tests_three(at_test):
    fusion, (appearance, read) = find("fusion", "amfm")(3, at_test=at_test), torch.randn(2, 1, 3, 1, 1)
    first, first_bias, second, second_bias = (weight.squeeze() for weight in fusion.parameters())
    mixed = second @ (first @ torch.cat([appearance, read]).flatten() + first_bias).tanh() + second_bias
    torch.testing.assert_close(fusion(appearance, read).flatten(), mixed)
    expected = {"amfm": mixed, "memory": read.flatten(), "add": (appearance + read).flatten()}[at_test]
    torch.testing.assert_close(fusion.eval()(appearance, read).flatten(), expected)


def score(name, output, target):
    scorer = find("scorer", name)()
    return scorer(scorer.error_map(output, target))


def test_the_pyramid_is_the_plain_loop():
    output, target = torch.rand(2, 1, 3, 256, 256) * 2 - 1
    output[..., 230:, 240:] = 3  # The worst windows would be the edge ones, which the authors' code skips.
    error = (((output - target) / 2) ** 2).mean(1)[0].double().numpy()
    total = 0
    for size, stride, count in ((32, 8, 28), (64, 16, 12), (128, 32, 4)):
        starts = range(0, 256 - size, stride)
        assert len(starts) == count
        total += max(error[y : y + size, x : x + size].mean() for y in starts for x in starts)
    assert score("pyramid_psnr", output, target).item() == pytest.approx(-10 * np.log10(1 / total), abs=1e-4)


def test_whole_frame_scorers():
    a, b = np.random.default_rng(0).random((2, 3, 16, 16))
    output, target = (torch.tensor(image[None] * 2 - 1) for image in (a, b))
    assert score("psnr", output, target).item() == pytest.approx(-cv2.PSNR(a, b, 1.0))
    assert score("mse", output, target).item() == pytest.approx(np.mean((a - b) ** 2))
    assert score("mae", output, target).item() == pytest.approx(np.mean(np.abs(a - b)))


def test_gms_is_riads():
    a, b = np.random.default_rng(0).random((2, 256, 256))
    maps = []
    for scale in range(4):
        shrunk = (cv2.resize(image, (256 >> scale,) * 2, interpolation=cv2.INTER_AREA) for image in (a, b))
        g, h = (np.hypot(*(ndimage.prewitt(each, axis, mode="nearest") / 3 for axis in (0, 1))) for each in shrunk)
        maps.append(cv2.resize(1 - (2 * g * h + 0.0026) / (g**2 + h**2 + 0.0026), (256, 256)))
    expected = ndimage.uniform_filter(np.mean(maps, 0), 21)[10:-10, 10:-10].max()
    assert score("gms", *(torch.tensor(image[None, None] * 2 - 1) for image in (a, b))).item() == pytest.approx(
        expected
    )


@pytest.mark.parametrize("name", [entry.name for entry in list_components("scorer")])
def test_a_perfect_output_scores_finite_and_lowest(name):
    target = torch.rand(1, 3, 32, 32)
    perfect = score(name, target, target)
    assert perfect.isfinite().all()
    assert perfect < score(name, target + 0.1 * torch.randn_like(target), target)
