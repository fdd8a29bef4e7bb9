import cv2
import numpy as np
import pytest
import torch

from tests.support.tiny import built
from vadbench.registry.catalog import find
from vadbench.registry.method import Batch


def generator(name, **settings):
    torch.manual_seed(0)
    return find("pseudo_anomaly", name)(**settings)


def numbered(batch, length):
    return torch.arange(length).float().view(1, -1, 1, 1, 1).expand(batch, -1, 1, 2, 2)


@pytest.mark.parametrize(("kernel", "sigma"), [(3, 5), (3, 10), (5, 5), (7, 1)])
def test_blur_is_opencvs(kernel, sigma):
    frames = torch.rand(2, 4, 3, 20, 24)
    expected = [cv2.GaussianBlur(plane, (kernel, kernel), sigma) for plane in frames.flatten(0, 2).numpy()]
    blurred = generator("gaussian_blur", kernel=kernel, sigma=sigma).corrupt(frames)
    np.testing.assert_allclose(blurred.flatten(0, 2), expected, atol=1e-6)


def test_grid_masks_hide_each_pixel_once_in_whole_cells():
    masks = generator("grid_mask", cells=(4, 8)).eval().masks(32, 48)
    assert masks.shape == (2, 3, 32, 48)
    assert (masks.sum(1) == 1).all()
    for group, cell in zip(masks, (4, 8), strict=True):
        cells = torch.nn.functional.avg_pool2d(group, cell)
        assert set(cells.unique().tolist()) == {0, 1}
        assert cells.sum((1, 2)).max() - cells.sum((1, 2)).min() <= 1


def test_grid_masks_are_fixed_at_test_and_fresh_in_training():
    grid = generator("grid_mask", cells=(4,))
    assert not torch.equal(grid.masks(32, 32), grid.masks(32, 32))
    assert torch.equal(grid.eval().masks(32, 32), find("pseudo_anomaly", "grid_mask")(cells=(4,)).eval().masks(32, 32))


def test_a_mixed_grid_takes_each_place_from_one_size_and_hides_each_pixel_once():
    each, mixed = (generator("grid_mask", cells=(4, 8), at_test=way).eval().masks(64, 96) for way in ("each", "mixed"))
    assert mixed.shape == (1, 3, 64, 96) and (mixed.sum(1) == 1).all()
    taken_from = torch.nn.functional.avg_pool2d((each == mixed).all(1).float(), 8) == 1
    assert taken_from.any(0).all() and (taken_from.float().mean((1, 2)) >= 0.5).all()


@pytest.mark.parametrize("staggered", [True, False])
@pytest.mark.parametrize("frame", [0, 1, 2])
def test_an_inpainted_pixel_never_sees_itself_and_sees_the_frames_beside_it_if_staggered(frame, staggered):
    settings = {"pseudo_anomaly.cells": "[4]", "pseudo_anomaly.staggered": staggered}
    method = built("grid_inpaint_no_motion", settings).eval()
    frames = torch.randint(100, (4, 48, 64, 3), dtype=torch.uint8)
    changed = frames.clone()
    changed[1 + frame, 8:12, 20:24] = 255
    before, after = (method.explain(each)["output"] for each in (frames, changed))
    assert torch.equal(before[:, 8:12, 20:24], after[:, 8:12, 20:24]) == (frame == 1 or not staggered)
    assert not torch.equal(before, after)


def test_skipping_and_repeating_take_the_stated_frames():
    skipped = generator("skip_frames").corrupt(numbered(50, 20))[:, :, 0, 0, 0]
    assert {tuple(row) for row in skipped.tolist()} == {(0, s, 2 * s, 3 * s) for s in (2, 3, 4, 5)}
    repeated = generator("repeat_frames").corrupt(numbered(50, 6))[:, :, 0, 0, 0]
    assert {tuple(row) for row in repeated.tolist()} == {(0, 0, 1, 1, 2, 2), (0, 0, 0, 1, 1, 1)}


def test_noise_has_its_sigma_and_fusion_is_a_mean():
    assert generator("noise").corrupt(torch.zeros(4, 4, 1, 64, 64)).std() == pytest.approx(0.1, abs=0.002)
    frames = torch.rand(2, 3, 1, 8, 8)
    torch.testing.assert_close(generator("fusion").corrupt(frames)[0], frames.mean(0))


@pytest.mark.parametrize("name", ["patch", "object_paste"])
def test_a_patch_changes_a_part_of_the_frame_that_wanders(name):
    frames = torch.rand(8, 1, 1, 128, 128, generator=torch.Generator().manual_seed(0)).expand(-1, 6, -1, -1, -1)
    changed = generator(name).corrupt(frames) != frames
    shares = changed.float().mean((2, 3, 4))
    assert shares.min() > 0 and shares.max() <= 0.26
    assert not torch.equal(changed[:, 0], changed[:, -1])


@pytest.mark.parametrize(("form", "sign"), [("restore", 1), ("repel", -1)])
def test_the_loss_form_decides_target_and_sign(form, sign):
    settings = {"pseudo_anomaly.probability": 1, "pseudo_anomaly.form": form, "pseudo_anomaly.strides": [2]}
    method = built("pseudobound", settings)
    frames = torch.randint(255, (2, 16, 48, 64, 1), dtype=torch.uint8)
    signed = frames.movedim(-1, 2) / 127.5 - 1
    target = signed[:, :8] if form == "restore" else signed[:, ::2]
    expected = sign * (method.stream(signed[:, ::2]).output - target).square().mean()
    torch.testing.assert_close(method(Batch(frames, None))["intensity"], expected)
