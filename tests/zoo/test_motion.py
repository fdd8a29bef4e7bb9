import os

import cv2
import numpy as np
import pytest
import timm
import torch
from scipy import ndimage

from tests.support.tiny import CPU, recipe, street, trained, write_clip
from tests.support.videos import find_clips
from vadbench.engine.training.trainer import train
from vadbench.errors import UserError
from vadbench.registry.catalog import find
from vadbench.registry.method import View, to_signed
from vadbench.registry.schema import FrameShape
from vadbench.zoo.motion.flownet2 import correlation
from vadbench.zoo.motion.interfaces import warp

SHAPE = FrameShape(height=64, width=64)


def drifting_texture(x, y):
    noise = cv2.GaussianBlur(np.random.default_rng(0).random((64, 64)), (0, 0), 1.5)
    image = torch.tensor(cv2.normalize(noise, None, -1, 1, cv2.NORM_MINMAX)).float()
    return torch.stack([image, image.roll((y, x), (0, 1))])[None, :, None]


def test_each_scene_has_its_own_background(tmp_path):
    for name, level in (("dark", 51), ("bright", 204)):
        write_clip(tmp_path / name, np.full((8, 48, 64), level, np.uint8))
    clips = find_clips(tmp_path)
    for clip in clips:
        clip.scene = clip.name
    motion = train(recipe("blur_memory", {"train.steps": 0, "train.holdout": 0}), clips, 0, CPU).method.motion
    grey = torch.full((2, 1, 3, 48, 64), 0.4)
    assert motion(grey, View(torch.tensor([0, 1])))[:, 0, :, 0, 0].tolist() == [
        pytest.approx([0.2 - 1] * 3),
        pytest.approx([1.0 - 1] * 3, abs=1e-6),
    ]
    torch.testing.assert_close(motion(grey), torch.full_like(grey, 0.2 - 1))


def test_vgg_foreground_is_the_real_networks_second_relu(tiny_dataset):
    motion = trained("blur_memory_vgg", tiny_dataset, {"train.steps": 0}).method.motion
    frames = to_signed(torch.from_numpy(street(0, 2, size=(32, 32))))[None]
    image = (motion.foreground(frames, None)[0].expand(-1, 3, -1, -1) + 1) / 2
    vgg = timm.create_model("vgg16.tv_in1k", pretrained=True)
    mean, std = (torch.tensor(vgg.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    expected = vgg.features[:4]((image - mean) / std)[:, [23, 30, 35]]
    torch.testing.assert_close(motion(frames)[0], (expected / motion.scales).clamp(max=1) * 2 - 1, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("name", "settings", "loader"),
    [
        ("blur_memory_vgg", {}, "timm.models.load_state_dict_from_hf"),
        ("blur_memory", {"network": "timm"}, "timm.models._builder.load_pretrained"),
        ("vec", {"method.detector": True}, "torchvision.models._api.load_state_dict_from_url"),
    ],
)
def test_missing_pretrained_weights_stop_the_run(name, settings, loader, tiny_dataset, monkeypatch):
    def offline(*arguments, **options):
        raise ConnectionError("no network")

    monkeypatch.setattr(loader, offline)
    with pytest.raises(UserError, match=r"pretrained weights.*no network"):
        trained(name, tiny_dataset, settings)


def test_dis_flow_finds_a_shift():
    flow = find("motion", "dis_flow")(SHAPE)(drifting_texture(2, -1))[0, 0, :, 16:48, 16:48]
    assert flow.mean((1, 2)).tolist() == pytest.approx([2, -1], abs=0.1)


def test_flownet_lite_learns_the_flow_and_is_then_frozen(tiny_dataset):
    settings = {"motion": "flownet_lite", "motion.steps": 200, "train.steps": 0}
    motion = trained("blur_memory_flow", tiny_dataset, settings).method.motion
    (clip, *_) = find_clips(tiny_dataset / "testing")
    frames = to_signed(torch.from_numpy(np.stack(list(clip.read(motion.shape, 0, 12)))))[None]
    teacher = find("motion", "dis_flow")(motion.shape)(frames)
    assert (motion(frames) - teacher).square().mean() < 0.6 * teacher.square().mean()
    assert not any(weight.requires_grad for weight in motion.parameters())


def test_warp_is_a_clamped_bilinear_sample():
    image, flow = torch.rand(1, 1, 6, 7), 4 * torch.randn(1, 2, 6, 7)
    y, x = np.mgrid[:6, :7]
    places = (y + flow[0, 1].numpy()).clip(0, 5), (x + flow[0, 0].numpy()).clip(0, 6)
    np.testing.assert_allclose(
        warp(image, flow)[0, 0], ndimage.map_coordinates(image[0, 0], places, order=1), atol=1e-5
    )


def test_correlation_is_the_plain_loop():
    first, second = np.random.default_rng(0).random((2, 3, 5, 23), np.float32)
    expected = np.zeros((441, 5, 23), np.float32)
    for channel, y, x in np.ndindex(expected.shape):
        dy, dx = 2 * (channel // 21 - 10), 2 * (channel % 21 - 10)
        if 0 <= y + dy < 5 and 0 <= x + dx < 23:
            expected[channel, y, x] = np.mean(first[:, y, x] * second[:, y + dy, x + dx])
    np.testing.assert_allclose(correlation(torch.tensor(first[None]), torch.tensor(second[None]))[0], expected, 1e-6)


@pytest.fixture(scope="module")
def flownet2():
    return find("motion", "flownet2")(SHAPE)


def official_keys():
    tail = ["conv4", "conv4_1", "conv5", "conv5_1", "conv6", "conv6_1"]
    fine = ["conv0", "conv1", "conv1_1", "conv2", "conv2_1"]
    simple = ["conv1", "conv2", "conv3", "conv3_1", *tail]
    for prefix, encoder, levels, smooth in [
        ("flownetc", [*simple, "conv_redir"], (5, 4, 3, 2), False),
        ("flownets_1", simple, (5, 4, 3, 2), False),
        ("flownets_2", simple, (5, 4, 3, 2), False),
        ("flownets_d", [*fine, "conv3", "conv3_1", *tail], (5, 4, 3, 2), True),
        ("flownetfusion", fine, (1, 0), True),
    ]:
        wrapped = [*encoder, *(f"deconv{n}" for n in levels), *(f"inter_conv{n}" for n in levels if smooth)]
        layers = [*(f"{name}.0" for name in wrapped), *(f"predict_flow{n}" for n in (levels[0] + 1, *levels))]
        yield from (f"{prefix}.{layer}.{kind}" for layer in layers for kind in ("weight", "bias"))
        kinds = ("weight",) if encoder is simple else ("weight", "bias")
        yield from (f"{prefix}.upsampled_flow{n + 1}_to_{n}.{kind}" for n in levels for kind in kinds)


def test_flownet2_loads_the_official_layout_strictly(flownet2, tmp_path):
    shapes = {name: tensor.shape for name, tensor in flownet2.network.state_dict().items()}
    assert shapes["flownetc.conv3_1.0.weight"] == (256, 473, 3, 3)
    assert shapes["flownets_d.deconv4.0.weight"] == (1026, 256, 4, 4)
    assert shapes["flownetfusion.inter_conv0.0.weight"] == (16, 82, 3, 3)
    # Expanded from one number, so that the file is small; in the format of the years when it was released.
    state = {name: torch.tensor(n * 1e-6).expand(shapes[name]) for n, name in enumerate(official_keys())}
    flownet2.weights = tmp_path / "FlowNet2_checkpoint.pth.tar"
    torch.save({"epoch": 0, "state_dict": state}, flownet2.weights, _use_new_zipfile_serialization=False)
    flownet2.load_pretrained()
    assert all(
        tensor.flatten()[-1] == state[name].flatten()[0] for name, tensor in flownet2.network.state_dict().items()
    )
    state.popitem()
    torch.save({"state_dict": state}, flownet2.weights)
    with pytest.raises(UserError, match=r"Missing key.*upsampled_flow1_to_0.bias"):
        flownet2.load_pretrained()


def test_flownet2_gives_differentiable_flow_at_any_size(flownet2):
    frames = torch.rand(1, 2, 1, 48, 72, requires_grad=True)
    flow = flownet2(frames)
    assert flow.shape == (1, 1, 2, 48, 72)
    assert torch.autograd.grad(flow.sum(), frames)[0].isfinite().all()
    assert [features.shape[1] for features in flownet2.features(frames)] == [512, 512, 1024, 1024]


class MakesFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_flownet2_refuses_pickled_objects_and_cut_files(flownet2, tmp_path):
    flownet2.weights = tmp_path / "weights.pth"
    torch.save({"state_dict": MakesFolder(tmp_path / "made")}, flownet2.weights)
    with pytest.raises(UserError, match="more than tensors"):
        flownet2.load_pretrained()
    assert not (tmp_path / "made").exists()
    flownet2.weights.write_bytes(flownet2.weights.read_bytes()[:200])
    with pytest.raises(UserError, match="whole checkpoint"):
        flownet2.load_pretrained()


def test_without_its_weights_flownet2_says_where_they_are_and_what_needs_none(run_tiny):
    with pytest.raises(UserError, match=r"NVIDIA/flownet2-pytorch.*flownet_lite"):
        run_tiny("blur_memory_flow")
