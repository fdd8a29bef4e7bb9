"""What the baselines' papers and code state, beyond their sizes."""

import pytest
from torch import nn

from tests.support.tiny import built, recipe


@pytest.mark.parametrize(("name", "lr"), [("mnad_pred", 2e-4), ("mnad_recon", 2e-5)])
@pytest.mark.parametrize(("dataset", "epochs"), [("ped2", 60), ("avenue", 60), ("sht", 10)])
def test_the_schedules_of_mnad(name, lr, dataset, epochs):
    paper, small = (recipe(name, profile=profile, dataset=dataset).train for profile in ("paper", "cpu"))
    assert (paper.lr, paper.epochs, paper.steps) == (lr, epochs, None)
    assert (small.lr, small.steps) == (5e-3, 3000)


def test_memae_starts_as_in_its_authors_code():
    layers = list(built("memae", profile="paper").modules())
    for kind, mean, count in [(nn.Conv3d | nn.ConvTranspose3d, 0, 8), (nn.BatchNorm3d, 1, 7)]:
        starts = [(each.weight.mean().item(), each.weight.std().item()) for each in layers if isinstance(each, kind)]
        assert starts == [pytest.approx((mean, 0.02), abs=0.006)] * count


def test_fidelity_marks():
    marks = {"blur_memory": "departs", "blur_memory_flow": "departs", "mnad_recon": "departs", "memae": "exact"}
    marks |= {"lntra": "exact", "lntra_patch": "approximate", "pseudobound_patch": "approximate"}
    assert {name: recipe(name).about.fidelity for name in marks} == marks
