import math
import shutil

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch.nn import functional as F

from tests.support import layouts
from vadbench.benchmarks.evaluation import pixel
from vadbench.benchmarks.evaluation.evaluator import EvalContext
from vadbench.data.datasets.dataset import open_dataset
from vadbench.data.datasets.masks import MaskSource, find_masks
from vadbench.data.labels import Labels
from vadbench.errors import UserError
from vadbench.registry.schema import Native


def evaluator_of(masks):
    evaluator = pixel.PixelEvaluator(EvalContext(Labels({}, ""), masks, Native()))
    evaluator.reset()
    return evaluator


@pytest.mark.parametrize("size", [(256, 256), (240, 360), (64, 64), (65, 127), (15, 23), (1, 1)])
def test_maps_come_onto_the_grid_as_torch_pools_them(size):
    error_map = np.random.default_rng(0).random(size, np.float32)
    error_map[: size[0] // 2] = 0
    cells = F.adaptive_avg_pool2d(torch.from_numpy(error_map)[None], 64)
    expected = F.avg_pool2d(cells, 5, stride=1, padding=2, count_include_pad=False)[0]
    np.testing.assert_allclose(pixel.on_grid(error_map), expected.numpy(), rtol=1e-6)


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
@pytest.mark.parametrize("size", [(12, 18), (4, 6), (24, 36), (24, 6), (8, 12), (16, 27), (1, 1)])
def test_figures_match_a_plain_calculation_on_enlarged_maps(tmp_path, scale, size, monkeypatch):
    monkeypatch.setattr(pixel, "on_grid", lambda error_map: error_map)
    random = np.random.default_rng(0)
    masks = np.zeros((30, 12, 18), np.uint8)
    for mask in masks[10:]:
        mask[random.integers(5) : random.integers(6, 12), random.integers(8) : random.integers(9, 18)] = 255
    maps = (scale * random.random((30, *size)) * np.linspace(1, 3, 30)[:, None, None]).astype(np.float32)
    np.save(tmp_path / "a.npy", masks)
    evaluator = evaluator_of({"a": MaskSource(tmp_path / "a.npy", 30)})
    evaluator.process_maps("a", range(7), maps[:7])
    evaluator.process_maps("has no masks", range(30), maps)
    evaluator.process_maps("a", range(7, 30), maps[7:])

    height, width = math.lcm(12, size[0]), math.lcm(18, size[1])
    maps, masks = (a.repeat(height // a.shape[1], 1).repeat(width // a.shape[2], 2) for a in (maps, masks > 0))
    levels = [
        np.sort(values[mask])[-math.ceil(mask.sum() * 2 / 5)] if mask.any() else values.max()
        for values, mask in zip(maps, masks, strict=True)
    ]
    result = evaluator.evaluate()
    assert result["ucsd_auc"] == pytest.approx(roc_auc_score(masks.any(axis=(1, 2)), levels))
    assert result["auroc"] == pytest.approx(roc_auc_score(masks.ravel(), maps.ravel()), abs=1e-4)
    assert result["clips"] == 1


def test_without_masks_there_is_no_result():
    assert evaluator_of({}).evaluate() == {}


def test_masks_come_from_the_benchmarks_own_folder_in_the_official_archive(tmp_path, data_root):
    layouts.community(tmp_path / "root/ped2", "ped2", data_root, training="videos", testing="videos")
    dataset = open_dataset("ped2", tmp_path / "root")
    archive = tmp_path / "elsewhere/UCSD_Anomaly_Dataset.v1p2"
    layouts.Writer().frames(archive / "UCSDped1/Test/Test001_gt", np.zeros(180), "{:03}.bmp")
    with pytest.raises(UserError, match="no pixel masks for ped2"):
        find_masks(dataset, archive.parent)
    layouts.Writer().frames(archive / "UCSDped2/Test/Test002_gt", np.zeros(180), "frame{:03}.bmp", first=1)
    assert find_masks(dataset) == {}
    assert list(find_masks(dataset, archive.parent)) == ["02"]
    shutil.move(archive, tmp_path / "root")
    assert list(find_masks(dataset)) == ["02"]


def test_masks_that_do_not_fit_their_clips_are_all_refused(cli, tmp_path):
    for clip in ("01", "02"):
        layouts.Writer().frames(tmp_path / f"testing/{clip}_gt", np.zeros(23), "{:03}.bmp")
    with pytest.raises(UserError, match=r"(?s)01_gt holds 23 masks.*02_gt holds 23 masks"):
        find_masks(open_dataset(layouts.own(tmp_path)))
    assert cli("data", "check", tmp_path).err.count("holds 23 masks") == 2
