"""Frozen pretrained weights are named in a checkpoint, and not copied into it."""

from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from tests.support.tiny import built, recipe, trained
from vadbench.engine.weights import TrainingState, load_weights, save_weights
from vadbench.errors import UserError

LOADER = "timm.models.load_state_dict_from_hf"


def vgg(value):
    shapes = {"0.weight": (64, 3, 3, 3), "0.bias": (64,), "2.weight": (64, 64, 3, 3), "2.bias": (64,)}
    return lambda *given, **options: {f"features.{name}": torch.full(shape, value) for name, shape in shapes.items()}


def offline(*given, **options):
    raise ConnectionError("no network")


@pytest.fixture
def method(tiny_dataset, monkeypatch):
    monkeypatch.setattr(LOADER, vgg(0.01))
    return trained("blur_memory_vgg", tiny_dataset).method


def reloaded(path):
    load_weights(fresh := built("blur_memory_vgg"), path)
    return fresh.state_dict()


def test_they_are_left_out_and_fetched_again(method, tmp_path):
    save_weights(method, path := tmp_path / "model.safetensors")
    assert {name for name in load_file(path) if name.startswith("motion.")} == {"motion.backgrounds", "motion.scales"}
    torch.testing.assert_close(reloaded(path), method.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize(("loader", "cause"), [(offline, "no network"), (vgg(0.02), "differ")])
def test_missing_or_different_weights_are_refused(loader, cause, method, tmp_path, monkeypatch):
    save_weights(method, path := tmp_path / "model.safetensors")
    monkeypatch.setattr(LOADER, loader)
    with pytest.raises(UserError, match=f"needs the pretrained weights 'timm/vgg16.*{cause}"):
        reloaded(path)


def test_a_file_that_holds_them_needs_no_download(method, tmp_path, monkeypatch):
    state = {name: tensor.contiguous() for name, tensor in method.state_dict().items()}
    save_file(state, path := tmp_path / "model.safetensors")
    monkeypatch.setattr(LOADER, offline)
    torch.testing.assert_close(reloaded(path), state, atol=0, rtol=0)


def test_flownet2_is_found_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = recipe("blur_memory_flow", {"motion.weights": "flow.pth"}).parts["motion"].settings
    assert settings == {"weights": str(tmp_path / "flow.pth")}


def test_flownet2_draws_no_random_weights_to_be_checked_or_loaded():
    with_flownet2, without = (built("blur_memory_flow", {"motion": name}) for name in ("flownet2", "dis_flow"))
    torch.testing.assert_close(with_flownet2.stream.state_dict(), without.stream.state_dict())


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="reads Linux's list of mapped files")
def test_a_loaded_checkpoint_is_not_left_mapped(method, tmp_path):
    save_weights(method, path := tmp_path / "checkpoint", TrainingState(moments={"weight/step": torch.ones(())}))
    state = load_weights(method, path)
    assert state.moments and str(path) not in Path("/proc/self/maps").read_text()
