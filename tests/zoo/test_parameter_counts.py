"""The `paper` profile has the published sizes."""

import pytest
import torch

from tests.support.tiny import built


def count(module):
    return sum(weight.numel() for weight in module.parameters())


def paper(name, settings=None, dataset="ped2"):
    with torch.device("meta"):
        return built(name, settings, "paper", dataset)


@pytest.mark.parametrize(
    ("name", "settings", "dataset", "expected"),
    [
        ("blur_memory", {}, "ped2", 21_980_703),
        ("blur_memory", {}, "avenue", 21_980_703 + 917_504),
        ("blur_memory", {"motion": "none", "fusion": "read"}, "ped2", 16_499_715),
        ("blur_memory_no_zero", {}, "ped2", 21_980_547),
        ("blur_memory_flow", {}, "ped2", 21_977_133),
        ("grid_inpaint", {}, "ped2", 7_209_641),
        ("grid_inpaint", {"network.width": 64, "method.frames": 1}, "ped2", 28_805_699),
        ("memae", {}, "ped2", 6_492_801),
        ("pseudobound", {}, "ped2", 5_980_801),
        ("lntra", {}, "ped2", 5_980_801),
        ("mnad_pred", {}, "ped2", 15_650_819),
        ("mnad_recon", {}, "ped2", 17_195_267),
        ("frame_pred", {}, "ped2", 7_704_195),
        ("ammc_net", {}, "ped2", 25_049_029),
    ],
)
def test_networks(name, settings, dataset, expected):
    assert paper(name, settings, dataset).trained_parameters() == expected


def test_the_discriminator_of_frame_pred():
    assert count(paper("frame_pred").losses["adversarial"]) == 6_831_489


def test_flownet2():
    network = paper("blur_memory_flow").motion.network
    sizes = {name: (count(part), len(part.state_dict())) for name, part in network.named_children()}
    assert sizes == {
        "flownetc": (39_175_298, 48),
        "flownets_1": (38_695_322, 42),
        "flownets_2": (38_695_322, 42),
        "flownets_d": (45_371_666, 60),
        "flownetfusion": (581_226, 28),
    }
    assert count(network) == 162_518_834
