"""Every pair of entries across slots, drawn from the registry: registering a part tests it."""

import random
from itertools import combinations, product

import numpy as np
import pytest

from tests.support.tiny import built, trained
from vadbench.errors import UserError
from vadbench.registry.catalog import find, list_components
from vadbench.zoo.restoration.methods.restorer import Restorer

SLOTS = {slot: [entry.name for entry in list_components(slot)] for slot in Restorer.slots}
SLOTS["motion"].remove("flownet2")
SLOTS["method"] = [each.name for each in list_components("method") if issubclass(find("method", each.name), Restorer)]
SLOTS["loss"] = [entry.name for entry in list_components("loss")]
SMALL = {
    ("network", "timm"): {"network.name": "test_resnet.r160_in1k", "network.pretrained": False, "network.width": 2},
    ("motion", "flownet_lite"): {"motion.steps": 2},
    ("method", "reconstruction"): {"method.frames": 3},
    ("method", "object_cloze"): {"method.frames": 2, "method.patch": 16, "method.objects_per_step": 4},
}
# The pairs that cannot work, and the reason that the user is given.
REFUSED = {
    (("method", "two_stream"), ("motion", "none")): "needs a motion source",
    (("method", "object_cloze"), ("motion", "none")): "needs a motion source",
    (("method", "reconstruction_with_motion"), ("motion", "none")): "needs a motion source",
    (("method", "reconstruction_with_motion"), ("pseudo_anomaly", "skip_frames")): "2 input frames",
    (("method", "reconstruction_with_motion"), ("pseudo_anomaly", "repeat_frames")): "2 input frames",
    (("memory", "mnad"), ("method", "object_cloze")): "must stay fixed",
    (("method", "object_cloze"), ("scorer", "place_wise")): "no place",
    (("fusion", "concat"), ("method", "meta_prediction")): "keeps the channels",
    (("loss", "flow_feature"), ("motion", "dis_flow")): "no gradient",
}


def pairs_of(row):
    return set(combinations(sorted(row.items()), 2))


def covering_array():
    """Greedy: start each row from a pair that is not yet covered, and fill it to cover the most others."""
    entries = sorted((slot, name) for slot, names in SLOTS.items() for name in names)
    left = {pair for pair in combinations(entries, 2) if pair[0][0] != pair[1][0]} - REFUSED.keys()
    chance, rows = random.Random(0), []
    while left:
        row = dict(min(left))
        for slot in chance.sample(sorted(SLOTS.keys() - row.keys()), len(SLOTS) - 2):
            choices = [{**row, slot: name} for name in chance.sample(SLOTS[slot], len(SLOTS[slot]))]
            allowed = [choice for choice in choices if not pairs_of(choice) & REFUSED.keys()]
            row = max(allowed, key=lambda choice: len(pairs_of(choice) & left))
        left -= pairs_of(row)
        rows.append(row)
    return rows


def settings_of(row):
    settings = {slot: name for slot, name in row.items() if slot != "loss"}
    settings["losses"] = list({"intensity", row.get("loss", "intensity")})
    if not find("pseudo_anomaly", row.get("pseudo_anomaly", "none")).always:
        settings["pseudo_anomaly.probability"] = 0.7
    for entry in row.items():
        settings |= SMALL.get(entry, {})
    return settings


ROWS = covering_array()


def test_the_array_covers_every_pair():
    covered = set().union(*map(pairs_of, ROWS)) | REFUSED.keys()
    for first, second in combinations(sorted(SLOTS), 2):
        assert {((first, a), (second, b)) for a, b in product(SLOTS[first], SLOTS[second])} <= covered


@pytest.mark.parametrize("row", ROWS, ids=lambda row: "-".join(name for _, name in sorted(row.items())))
def test_the_parts_train_and_score_together(row, tiny_dataset):
    outcome = trained("blur_memory", tiny_dataset, {**settings_of(row), "train.steps": 2, "train.max_frames": 40})
    assert outcome.state.step == 2
    assert outcome.normal_scores
    assert all(np.isfinite(values).all() for columns in outcome.normal_scores.values() for values in columns.values())


@pytest.mark.parametrize(("pair", "reason"), REFUSED.items(), ids=lambda value: str(value)[:60])
def test_the_rest_is_refused_before_training(pair, reason):
    with pytest.raises(UserError, match=reason):
        built("blur_memory", settings_of(dict(pair)))


def test_a_pretrained_timm_encoder_starts_from_the_real_weights(tiny_dataset):
    import timm
    import torch

    method = trained("blur_memory", tiny_dataset, {"network": "timm", "train.steps": 0}).method
    real = timm.create_model("resnet18.a1_in1k", pretrained=True)
    assert torch.equal(method.stream.encoder.backbone.layer2[1].conv2.weight, real.layer2[1].conv2.weight)
