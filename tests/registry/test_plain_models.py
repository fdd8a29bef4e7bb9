"""A plain `nn.Module` as a method, and what a user's own code learns outside its weights."""

import json
import pickle
import random

import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from sklearn.ensemble import IsolationForest
from sklearn.mixture import GaussianMixture
from torch import nn

import vadbench
from tests.support.tiny import CPU, built, trained
from vadbench.data.scorefile import read_own_scores
from vadbench.engine import attributes
from vadbench.engine.extraction import identity_of
from vadbench.engine.model_folder import ModelFolder
from vadbench.engine.training import loop
from vadbench.parts import Extractor, Method, Scores

pytestmark = pytest.mark.usefixtures("forget_plugins")
NO_STEPS = {"train.steps": None}


@pytest.fixture(autouse=True)
def no_reports(monkeypatch):
    """Drawing one takes longer than all the rest."""
    monkeypatch.setattr("vadbench.api.write_run_report", lambda run_dir: None)


def scores_of(result):
    return read_own_scores(result.scores)["a"]["score"]


def model_of(result):
    return ModelFolder(result.run_dir).load_method(CPU).model


def changes(clips):
    return (clips[:, 1] - clips[:, 0]).abs().mean((2, 3))


class Predictor(nn.Module):
    window = 2

    def __init__(self, channels, width=4, kernels=(3, 1), act=nn.ReLU):
        super().__init__()
        first = nn.Conv2d(channels, width, kernels[0], padding="same")
        self.layers = nn.Sequential(first, act(), nn.Conv2d(width, channels, kernels[1]))

    def loss(self, clips):
        return (self.layers(clips[:, 0]) - clips[:, 1]).view(len(clips), -1).square().mean()


def test_a_class_with_a_loss_is_trained_and_scored_by_that_loss(run_tiny):
    result = run_tiny(Predictor, settings={"method.width": 5, "method.kernels": "[5, 1]", "scoring.batch": 7})
    model, detector = model_of(result), vadbench.load(result.run_dir)
    assert (result.record.method, model.layers[0].weight.shape) == ("predictor", (5, 3, 5, 5))
    assert ModelFolder(result.run_dir).info().steps == 3
    frames = np.random.default_rng(0).integers(256, size=(2, 32, 32, 3), dtype=np.uint8)
    clip = torch.from_numpy(frames).permute(0, 3, 1, 2)[None].contiguous() / 127.5 - 1
    assert [detector(frame) for frame in frames] == [None, pytest.approx(model.loss(clip).item())]


def test_a_class_may_bring_its_recipe_which_a_file_can_extend(tmp_path):
    model = vadbench.register("mine")(type("Mine", (Predictor,), {}))
    model.recipe = {"train": {"steps": 9}, "frames.height": 16}  # As a later cell of a notebook may.
    (tmp_path / "wide.yaml").write_text("extends: mine\nmethod: {width: 6}")
    recipe = built(tmp_path / "wide.yaml").built_from
    assert (recipe.train.steps, recipe.frames.height, recipe.frames.width) == (9, 16, 64)
    assert recipe.parts["method"].settings == {"width": 6, "kernels": [3, 1]}


@pytest.mark.parametrize(
    ("name", "members", "settings", "cause"),
    [
        ("Mine", {}, NO_STEPS, "no schedule"),
        ("Mine", {}, {"train.steps": 0}, "untrained network"),
        ("Mine", {}, {"method.widht": 2}, "Did you mean 'width'"),
        ("MemAE", {}, {}, "both a built-in recipe and a method of yours"),
        ("Mine", {"window": 0}, {}, "Mine.window"),
        ("Mine", {"loss": lambda self, clips: self.layers(clips[:, 0])}, {}, "Mine.loss must give"),
        ("Mine", {"loss": lambda self, c: dict.fromkeys(["loss", "mse"], Predictor.loss(self, c))}, {}, "the total"),
        ("Mine", {"score": Predictor.loss}, {}, r"Mine.score gave the shape \(\)"),
    ],
)
def test_mistakes_are_named(name, members, settings, cause, run_tiny):
    with pytest.raises(vadbench.UserError, match=cause):
        run_tiny(type(name, (Predictor,), members), settings=settings)


def test_what_is_no_model_class_is_refused(run_tiny):
    with pytest.raises(vadbench.UserError, match="got a Predictor object"):
        run_tiny(Predictor(3))
    with pytest.raises(vadbench.UserError, match="with a method `loss` or `score`"):
        run_tiny(nn.Identity)


def test_a_network_that_nothing_trains_is_refused(run_tiny):
    class Misnamed(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(3, 1)

        def score(self, clips):
            return self.layer(clips.mean((1, 3, 4)))[:, 0]

        training_step = score

    for members in ({}, {"fit": lambda self, batches: None}):
        with pytest.raises(vadbench.UserError, match=r"random weights, such as model\.layer\.weight"):
            run_tiny(type("Mine", (Misnamed,), members), settings=NO_STEPS)
    filled = {"fit": lambda self, batches: [each.fill_(1) for each in self.parameters()]}
    assert model_of(run_tiny(type("Mine", (Misnamed,), filled), settings=NO_STEPS)).layer.bias.item() == 1
    with pytest.raises(vadbench.UserError, match="untrained network"):
        run_tiny("mnad_pred", settings={"train.steps": 0})


class Hoarder(Method):
    """Keeps something in each way that a state dict loses."""

    span = window = 2

    def __init__(self, parts):
        super().__init__(parts)
        self.inner, self.weight = nn.Identity(), nn.Parameter(torch.ones(()))
        self.drawn = torch.rand(()), np.random.rand(2), random.random()
        self.seen, self.steps = {"means": []}, 0
        self.register_buffer("bank", torch.zeros(0))
        self.register_buffer("unsaved", torch.zeros(()), persistent=False)

    def fit(self, footage):
        self.seen["means"] += [stretch.frames.numpy().mean() for stretch in footage.stretches()]
        self.inner.level, self.bank = 7.0, torch.arange(3)
        self.unsaved += 1

    def forward(self, batch):
        self.steps += 1
        return {"size": self.weight.square()}

    def calibrate(self, footage):
        self.frames = footage.frames

    def held(self):
        drawn = [self.drawn[0], self.drawn[1][1], self.drawn[2]]
        learned = [self.seen["means"][0], self.inner.level, self.bank[2], self.unsaved, self.steps, self.frames]
        return [float(each) for each in drawn + learned]

    def score(self, frames):
        return Scores(torch.full((len(frames) - 1,), sum(self.held())))


def test_plain_attributes_reach_the_scores_also_after_a_resume(run_tiny, tiny_dataset, tmp_path, monkeypatch):
    before = np.random.get_state()[1].tolist(), random.getstate()
    result = run_tiny(Hoarder)
    assert (np.random.get_state()[1].tolist(), random.getstate()) == before
    held = trained("hoarder", tiny_dataset).method.held()
    assert held[4:8] == [7, 2, 1, 3]
    assert ModelFolder(result.run_dir).load_method(CPU).held() == held
    assert scores_of(result) == pytest.approx(sum(held))

    with monkeypatch.context() as patch:
        patch.setattr(loop, "STEPS_PER_LOG_ROW", 1)
        patch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", -1)
        patch.setattr(loop, "learning_rate", lambda schedule, step, *_: 1 / (1 - step))
        with pytest.raises(ZeroDivisionError):
            run_tiny(Hoarder, out=tmp_path / "resumed")
    assert scores_of(run_tiny(Hoarder, out=tmp_path / "resumed")) == pytest.approx(sum(held))


def test_what_an_extractor_learned_is_in_the_key_of_its_cached_rows():
    first, same, other = (type("Mine", (Extractor,), {"__module__": __name__})() for _ in range(3))
    first.mean, same.mean, other.mean = np.zeros(2), np.zeros(2), np.ones(2)
    assert identity_of(first, CPU) == identity_of(same, CPU) != identity_of(other, CPU)


ATOMS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=3)
KEYS = st.integers() | st.sampled_from(["tensor", "list"]) | st.tuples(st.integers())


@given(st.recursive(ATOMS, lambda x: st.lists(x) | st.tuples(KEYS, x) | st.dictionaries(KEYS, x), max_leaves=6))
def test_any_nest_of_plain_values_comes_back_as_it_was(value):
    text = json.dumps(attributes._encode(value, [], CPU))
    assert repr(attributes._decode(json.loads(text), [], CPU)) == repr(value)


class Density(nn.Module):
    window = 2

    def fit(self, batches):
        self.estimator = self.make().fit(torch.cat([changes(clips) for clips in batches]).double())

    def make(self):
        return GaussianMixture(3, init_params="random")

    def score(self, clips):
        return -self.estimator.score_samples(changes(clips).double())


def test_an_estimator_is_seeded_and_stored_without_pickle(run_tiny, monkeypatch):
    for name in ("dump", "dumps", "load", "loads"):
        monkeypatch.delattr(pickle, name)
    result, again = (run_tiny(Density, settings=NO_STEPS, repeat=True) for _ in range(2))
    assert result.auc["standard"] > 0.95
    assert result.run_dir != again.run_dir
    np.testing.assert_array_equal(model_of(result).estimator.weights_, model_of(again).estimator.weights_)


def test_a_file_with_a_type_that_skops_does_not_trust_is_refused(run_tiny):
    from skops.io import dumps

    folder = ModelFolder(run_tiny(Density, settings=NO_STEPS).run_dir)
    with safe_open(folder.weights_file, "pt") as file:
        notes = file.metadata()
    data = dumps(IsolationForest(n_estimators=1).fit([[0], [1]]))
    save_file({"attribute/0": torch.tensor(list(data), dtype=torch.uint8)}, folder.weights_file, notes)
    with pytest.raises(vadbench.UserError, match="Untrusted types"):
        folder.load_method(CPU)
    save_file({}, folder.weights_file, {"attributes": json.dumps({"model.score": 1})})
    with pytest.raises(vadbench.UserError, match=r"it sets model\.score"):
        folder.load_method(CPU)


class Forest(Density):
    def make(self):
        return IsolationForest(n_estimators=2)


class Opaque(Density):
    def __init__(self):
        super().__init__()
        self.normal = torch.distributions.Normal(0.0, 1.0)

    def fit(self, batches):
        self.normal.loc += 1

    def score(self, clips):
        return -self.normal.log_prob(changes(clips)[:, 0])


class Late(Density):
    def fit(self, batches):
        self.head = nn.Linear(3, 1)

    def score(self, clips):
        return self.head(changes(clips))[:, 0]


class Shared(Density):
    bank = []

    def fit(self, batches):
        self.bank.append(1)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (Forest, r"model\.estimator \(a IsolationForest with sklearn\.tree\._tree\.Tree"),
        (Opaque, r"gives other scores.*model\.normal \(a Normal\)"),
        (Late, r"model\.head \(a module that `__init__` does not make\)"),
        (Shared, r"Training changed Shared\.bank"),
    ],
)
def test_what_cannot_be_stored_is_refused_by_name(model, cause, run_tiny, tmp_path):
    with pytest.raises(vadbench.UserError, match=cause):
        run_tiny(model, settings=NO_STEPS)
    assert not list(tmp_path.rglob("model.safetensors"))


class Normalised(nn.Module):
    def __init__(self):
        super().__init__()
        self.free, self.overridden, self.late = nn.BatchNorm2d(3), nn.BatchNorm2d(3), nn.BatchNorm2d(3)
        self.in_eval = nn.Sequential(nn.BatchNorm2d(3), nn.Dropout()).eval()
        self.no_gradient = nn.Sequential(nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3, affine=False)).requires_grad_(False)

    def train(self, mode=True):
        super().train(mode)
        self.overridden.eval()
        return self

    def fit(self, batches):
        self.late.requires_grad_(False)
        self.loss(next(iter(batches)))

    def loss(self, clips):
        assert not self.in_eval[1].training
        return sum(layer(clips[:, 0]).square().mean() for layer in self.children())


def test_frozen_batch_normalisation_stays_frozen_in_fit_training_and_few_shot(run_tiny):
    model = model_of(run_tiny(Normalised, shots=1))
    counts = {key.partition(".")[0]: int(count) for key, count in model.state_dict().items() if "tracked" in key}
    assert counts == {"free": 3, "overridden": 0, "late": 0, "in_eval": 0, "no_gradient": 0}


class Slope(nn.Module):
    def __init__(self):
        super().__init__()
        self.level = nn.Parameter(torch.ones(()))

    def loss(self, clips):
        return 3 * self.level.square()


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("adam", lambda weights, **given: torch.optim.Adam(weights, betas=(0.5, 0.99), **given)),
        ("adamw", lambda weights, **given: torch.optim.AdamW(weights, betas=(0.5, 0.99), **given)),
        ("sgd", lambda weights, **given: torch.optim.SGD(weights, momentum=0.5, **given)),
    ],
)
def test_each_optimiser_steps_as_torchs_does_also_after_a_resume(name, reference, tiny_dataset, monkeypatch):
    vadbench.register("slope")(Slope)
    values = {"optimiser": name, "lr": 0.1, "momentum": 0.5, "beta2": 0.99, "weight_decay": 0.5, "steps": 0}
    start = trained("slope", tiny_dataset, {f"train.{key}": value for key, value in values.items()})
    for steps in (2, 4):
        schedule = start.method.built_from.train.model_copy(update={"steps": steps})
        loop.optimise(start.method, start.footage, schedule, 0, start.state, save=lambda state: None)
    optimiser = reference((model := Slope()).parameters(), lr=0.1, weight_decay=0.5)
    for _ in range(4):
        optimiser.zero_grad()
        model.loss(None).backward()
        optimiser.step()
    assert start.method.model.level.item() == pytest.approx(model.level.item(), abs=1e-6)


class Centred(Predictor):
    def __init__(self, channels):
        super().__init__(channels)
        self.register_buffer("centre", torch.zeros(()))

    def calibrate(self, batches):
        self.centre += 1


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.pt", torch.save),
        ("a.safetensors", save_file),
        (
            "a.pth",
            lambda state, path: torch.save({"epoch": 3, "model": {f"module.{k}": state[k] for k in state}}, path),
        ),
    ],
)
def test_a_state_dict_is_scored_as_it_is(name, save, run_tiny, tmp_path):
    state = Centred(3).state_dict()
    save(state, tmp_path / name)
    result = run_tiny(Centred, settings={"train.weights": tmp_path / name})
    torch.testing.assert_close(model_of(result).state_dict(), state, rtol=0, atol=0)
    assert ModelFolder(result.run_dir).info().steps == 0


def test_other_weights_in_the_same_file_are_another_run(run_tiny, tmp_path):
    first = run_tiny("mnad_recon")
    save_file(state := load_file(first.run_dir / "model.safetensors"), path := tmp_path / "a.safetensors")
    assert scores_of(run_tiny("mnad_recon", settings={"train.weights": path})).tolist() == scores_of(first).tolist()
    save_file({key: 2 * tensor for key, tensor in state.items()}, path)
    assert not run_tiny("mnad_recon", settings={"train.weights": path}).reused


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (Centred(3).state_dict(), "The model has no centre"),
        (Predictor(3).layers[:1].state_dict(prefix="layers."), r"It lacks layers\.2\.bias, layers\.2\.weight"),
        (Predictor(1).state_dict(), "size mismatch"),
        (nn.Identity(), "more than tensors"),
        ([1], "no state dict"),
        (None, "no file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_state_dict_that_does_not_fit_is_refused(saved, cause, run_tiny, tmp_path):
    if saved is not None:
        torch.save(saved, tmp_path / "a.pt")
    with pytest.raises(vadbench.UserError, match=cause):
        run_tiny(Predictor, settings={"train.weights": tmp_path / "a.pt"})


def test_a_plugin_may_register_a_model_from_the_file_beside_it(cli, tiny_dataset, tmp_path):
    (tmp_path / "my_plain_net.py").write_text(
        "import torch\nclass Net(torch.nn.Module):\n    def score(self, clips):\n        return clips.abs()"
    )
    (tmp_path / "plugin.py").write_text("import vadbench\nfrom my_plain_net import Net\nvadbench.register('net')(Net)")
    command = "run", "--method", "net", "--dataset", tiny_dataset, "--profile", "smoke", "--out", tmp_path, "--json"
    assert "--plugin" in cli(*command).err
    first = json.loads(cli(*command, "--plugin", tmp_path / "plugin.py").out)
    (tmp_path / "my_plain_net.py").write_text((tmp_path / "my_plain_net.py").read_text().replace("abs", "exp"))
    assert json.loads(cli(*command, "--plugin", tmp_path / "plugin.py").out)["run_dir"] != first["run_dir"]
