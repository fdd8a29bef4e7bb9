"""What a run records for a paper's tables: costs, scenes, types and true outlines."""

import numpy as np
import pytest
from torch import nn

import vadbench
from tests.support.tiny import FRAMES, write_dataset
from vadbench.reports.sources import named_results

pytestmark = pytest.mark.usefixtures("forget_plugins")


class Filter(nn.Module):
    window = 2

    def __init__(self, channels, kind="torch"):
        super().__init__()
        self.kind, self.layer = kind, nn.Conv2d(channels, 4, 3, padding=1).requires_grad_(False)

    def score(self, clips):
        if self.kind == "fussy" and counting():
            raise RuntimeError("not while counting")
        values = self.layer(clips[:, -1]).mean((1, 2, 3))
        return np.abs(values.numpy()) if self.kind == "numpy" else values


def counting():
    from torch.utils._python_dispatch import _get_current_dispatch_mode

    return _get_current_dispatch_mode() is not None


def record_of(folder, **settings):
    settings |= {"frames.height": 32, "frames.width": 32, "frames.colour": True}
    (result,) = vadbench.run(Filter, folder / "street", profile="smoke", out=folder / "runs", settings=settings)
    return named_results([result.run_dir])[0].record


@pytest.mark.parametrize(("kind", "flops"), [("torch", 2 * 3 * 4 * 9 * 32 * 32), ("numpy", None), ("fussy", None)])
def test_flops_are_those_of_one_frame_or_none(tmp_path, kind, flops):
    write_dataset(tmp_path / "street")
    record = record_of(tmp_path, **{"method.kind": kind})
    assert record.flops == flops
    assert "CPU" in record.speed.device


def test_scenes_types_and_outlines_reach_the_record_and_follow_the_labels(tmp_path):
    folder = write_dataset(tmp_path / "street")
    masks = np.zeros((FRAMES, 32, 48), np.uint8)
    masks[16:22, 8:17, 12:25] = 1
    (folder / "test_pixel_mask").mkdir()
    np.save(folder / "test_pixel_mask" / "a.npy", masks)
    assert [(clip.scene, clip.types) for clip in record_of(tmp_path).clips] == [("", {})] * 2
    rows = ["clip,start,end,Type,Camera", "a,16,18,Run,gate", "a,19,21,,gate", "a,0,3,normal,", "b,16,21, run ,yard"]
    (folder / "labels.csv").write_text("\n".join(rows))
    record = record_of(tmp_path)
    assert [(clip.scene, clip.types) for clip in record.clips] == [
        ("gate", {"run": [(16, 18)], "unnamed": [(19, 21)]}),
        ("yard", {"run": [(16, 21)]}),
    ]
    (outline,) = record.pictures[0].outlines
    assert sorted(outline) == [(0.25, 0.25), (0.25, 0.5), (0.5, 0.25), (0.5, 0.5)]
