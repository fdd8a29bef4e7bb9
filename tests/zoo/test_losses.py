from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.support.tiny import built, trained
from vadbench.registry.catalog import find
from vadbench.registry.method import Batch, View
from vadbench.registry.schema import FrameShape
from vadbench.zoo.restoration.interfaces import Attempt

SHAPE = FrameShape(height=16, width=16, colour=False)


def attempt(motion="frame_difference", **values):
    torch.manual_seed(0)
    output, target, previous = torch.rand(3, 2, 1, 1, 16, 16)
    source = find("motion", motion)(SHAPE)
    defaults = {"output": output.requires_grad_(), "target": target, "previous": previous, "sign": torch.ones(2)}
    defaults |= {"view": None, "readouts": [], "motion": source, "pseudo_target": lambda: -target}
    return Attempt(**{**defaults, "target_motion": lambda: source(torch.cat([previous, target], 1)), **values})


def loss(name, **settings):
    return find("loss", name)(SHAPE, **settings)


def test_the_five_losses_of_blur_memory_follow_the_paper():
    method = built("blur_memory", {"frames.colour": False, "frames.height": 16, "frames.width": 16})
    method.motion.backgrounds = backgrounds = torch.rand(2, 16, 16)
    frames = torch.randint(255, (2, 5, 16, 16, 1), dtype=torch.uint8)
    terms = method(Batch(frames, View(torch.tensor([1, 0]))))

    signed = frames.movedim(-1, 2) / 127.5 - 1
    background = backgrounds[[1, 0], None, None]
    guides = method.motion_encoder((signed[:, :4] - background).abs() - 1)
    restored = method.stream(method.pseudo_anomaly.corrupt(signed[:, :4]), guides)
    read = method.stream.recalls["3"].memory(guides[-1]).read
    tensors = restored.output, signed[:, 4:], restored.appearance, guides[-1], read, background
    made, real, f_a, f_o, z_o, background = (tensor.detach().numpy() for tensor in tensors)
    cosines = (f_a * f_o).sum(1) / np.linalg.norm(f_a, axis=1) / np.linalg.norm(f_o, axis=1)
    assert {name: term.item() for name, term in terms.items()} == pytest.approx(
        {
            "intensity": np.mean((made - real) ** 2),
            "gradient": sum(np.mean(abs(abs(np.diff(made, axis=a)) - abs(np.diff(real, axis=a)))) for a in (3, 4)),
            "similarity": 1 - cosines.mean(),
            "motion": np.mean(abs(abs(made - background) - abs(real - background))),
            "compactness": np.mean((f_o - z_o) ** 2),
        },
        rel=1e-4,
    )


@pytest.mark.parametrize(
    ("name", "motion"),
    [
        *((name, "flownet_lite") for name in ("frame_pred", "ammc_net", "blur_memory")),
        ("blur_memory", "vgg_foreground"),
    ],
)
def test_a_perfect_prediction_of_a_crop_has_no_motion_loss(name, motion, tiny_dataset, monkeypatch):
    settings = {"motion": motion, "train.crop": 16, "train.steps": 1, "train.holdout": 0}
    settings |= {"motion.steps": 2} if motion == "flownet_lite" else {}
    term = find("loss", "motion")
    assert trained(name, tiny_dataset, settings).state.log[0]["motion"] > 0
    forward = term.forward
    monkeypatch.setattr(term, "forward", lambda self, made: forward(self, replace(made, output=made.target)))
    assert trained(name, tiny_dataset, settings).state.log[0]["motion"] == 0


def test_without_a_gradient_the_motion_loss_compares_warped_frames():
    one_to_the_right = torch.tensor([1.0, 0.0]).view(1, 1, 2, 1, 1).expand(2, 1, 2, 16, 16)
    made = attempt("dis_flow", target_motion=lambda: one_to_the_right)
    expected = (made.output - made.target).abs()[..., [*range(1, 16), 15]].mean()
    torch.testing.assert_close(loss("motion")(made), expected)


def test_the_flow_feature_loss_sums_the_last_four_layers():
    made = attempt("flownet_lite")

    def layers(frame):
        features = torch.cat([made.previous[:, 0], 4 * (frame - made.previous)[:, 0]], 1)
        for name in ("conv1", "conv1_1", "conv2", "conv2_1", "conv3", "conv3_1"):
            yield (features := getattr(made.motion.network, name)(features))

    errors = [(a - b).square().mean() for a, b in zip(layers(made.output), layers(made.target), strict=True)]
    torch.testing.assert_close(loss("flow_feature")(made), sum(errors[-4:]))


def test_motion_prediction_compares_with_the_real_motion():
    made = attempt(motion_output=torch.zeros(2, 1, 1, 16, 16))
    change = (made.target - made.previous) / 2
    torch.testing.assert_close(loss("motion_prediction")(made), change.square().mean())
    torch.testing.assert_close(loss("motion_prediction", error="absolute")(made), change.abs().mean())


def test_adversarial_terms_are_least_squares():
    made, term = attempt(), loss("adversarial", width=2)
    fake, real = (term.critic(frames[:, 0]).sigmoid() for frames in (made.output, made.target))
    torch.testing.assert_close(term(made), (fake - 1).square().mean() / 2)
    torch.testing.assert_close(term.critic_loss(made), (real - 1).square().mean() / 2 + fake.square().mean() / 2)


@pytest.mark.parametrize("name", ["adversarial", "normalcy"])
def test_critic_and_generator_do_not_train_each_other(name):
    made, term = attempt(), loss(name, width=2)
    term(made).backward()
    assert made.output.grad.any() and all(weight.grad is None for weight in term.parameters())
    made.output.grad = None
    term.critic_loss(made).backward()
    assert made.output.grad is None and all(weight.grad.any() for weight in term.parameters())
