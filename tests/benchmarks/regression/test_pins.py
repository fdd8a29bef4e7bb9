"""Every trained recipe's pin must hold, and must fail under each of three small faults."""

import json
from dataclasses import replace

import pytest
import torch

from tests.support.tiny import recipe
from vadbench.benchmarks.regression import check
from vadbench.benchmarks.regression.pins import PINS_FILE, read_pins, write_pins
from vadbench.engine.training import loop
from vadbench.registry.catalog import find
from vadbench.registry.recipes import list_recipes
from vadbench.zoo.restoration.methods import restorer

PINS = [pin for pin in read_pins(PINS_FILE) if pin.dataset == "synthetic"]


def skip_training(pin, patch):
    """The losses are still computed and logged, and normalisation still takes its statistics."""
    patch.setattr(loop, "learning_rate", lambda *given: 0.0)


def drop_the_smallest_loss(pin, patch):
    smallest = min((abs(value), name) for name, value in pin.losses.items() if value)[1]

    method = find("method", recipe(pin.method).parts["method"].type)
    forward = method.forward

    def without(self, batch):
        return {name: term * (name != smallest) for name, term in forward(self, batch).items()}

    patch.setattr(method, "forward", without)


def shift_the_target(pin, patch):
    loss_terms, attempt = restorer.Restorer.loss_terms, restorer.Attempt

    def shifted(self, samples, view):
        late = torch.cat([samples.frames[:, :1], samples.frames[:, :-1]], 1)[:, self.lead :][:, self.layout.targets]
        patch.setattr(restorer, "Attempt", lambda **given: replace(attempt(**given), target=late))
        return loss_terms(self, samples, view)

    patch.setattr(restorer.Restorer, "loss_terms", shifted)


@pytest.mark.parametrize("pin", [pin for pin in PINS if pin.losses], ids=lambda pin: pin.method)
def test_a_pin_holds_and_catches_each_fault(pin, monkeypatch):
    experiment = pin.experiment()
    change, where = pin.largest_change(pin.measured(experiment))
    assert change <= 1, f"{where} moved. If that is meant, run: python -m ci.pin {pin.method}"
    has_a_target = "losses" in experiment.recipe.groups
    for fault in [skip_training, drop_the_smallest_loss, *[shift_the_target] * has_a_target]:
        with monkeypatch.context() as patch:
            fault(pin, patch)
            assert pin.largest_change(pin.measured(experiment))[0] > 2, fault.__name__


def test_every_recipe_that_trains_has_its_losses_pinned():
    trained = {entry.name for entry in list_recipes() if recipe(entry.name).train.steps}
    assert {pin.method for pin in PINS if pin.losses} == trained - {"blur_memory_vgg"}  # It needs a download.


def test_check_names_the_value_that_moved_and_update_mends_it(cli, tmp_path, monkeypatch):
    (pin,) = (each for each in PINS if each.method == "msn_net")
    path, wrong = tmp_path / "pins.yaml", {**pin.losses, "compactness": 1.01 * pin.losses["compactness"]}
    write_pins(path, [pin.model_copy(update={"losses": wrong})])
    monkeypatch.setattr(check, "PINS_FILE", path)
    outcome = cli("check", "--only", "msn_net")
    assert outcome.status == 1 and outcome.out.startswith("DRIFT   msn_net") and "'compactness'" in outcome.out
    assert json.loads(cli("check", "--only", "msn_net", "--update", "--json").out)["status"] == "updated"
    assert pin.largest_change(*read_pins(path))[0] <= 1


@pytest.mark.parametrize("change", [{"scores": []}, {"scores": [float("nan")] * 6}, {"losses": {}}], ids=str)
def test_a_missing_or_broken_value_is_a_drift(change):
    pin = next(pin for pin in PINS if pin.losses)
    assert pin.largest_change(pin.model_copy(update=change))[0] > 1
