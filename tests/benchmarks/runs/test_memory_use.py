"""A run says how its memories are used."""

import json

import cv2
import numpy as np
import pytest
import torch

from tests.support.tiny import CPU, TINY, as_options, built
from tests.support.videos import find_clips
from vadbench.benchmarks.records import MemoryUse
from vadbench.benchmarks.runs.memory_use import memory_use
from vadbench.data.video.pacing import shots_of
from vadbench.engine.streams import Engine, pacing_of
from vadbench.registry.catalog import find, list_components
from vadbench.registry.schema import Scoring
from vadbench.zoo.restoration.interfaces import Readout

MEMORIES = [entry.name for entry in list_components("memory") if entry.name != "none"]


def use_of(method, dataset):
    shots = shots_of(find_clips(dataset / "testing"), pacing_of(method, None), method.window)
    return memory_use(Engine(method, Scoring(), CPU), shots)


def reading(items_by_row):
    """A memory's `forward` that answers each row of places with one of ten one-hot items."""

    def forward(self, features):
        rows, columns = features.shape[2:]
        chosen = torch.tensor(items_by_row * rows)[:rows, None].expand(len(features), rows, columns)
        one_hot = torch.nn.functional.one_hot(chosen, features.shape[1]).float()
        return Readout(one_hot.permute(0, 3, 1, 2), features, features, affinity=one_hot[..., :10].flatten(1, 2))

    return forward


@pytest.mark.parametrize(("items", "variation"), [([4], 0), ([4, 7], (1 / 2) ** 0.5), ([0, 1, 9], (2 / 3) ** 0.5)])
def test_the_figures_of_a_known_memory(items, variation, tiny_dataset, monkeypatch):
    monkeypatch.setattr(find("memory", "motion_guided"), "forward", reading(items))
    (use,) = use_of(built("blur_memory"), tiny_dataset)
    assert (use.items, use.in_use, use.variation) == (10, len(items), pytest.approx(variation))
    assert use.collapsed == (len(items) == 1)


def test_items_that_take_turns_over_a_constant_read_have_collapsed_too():
    assert MemoryUse(name="", items=10, in_use=5, variation=1e-5).collapsed


@pytest.mark.parametrize("memory", MEMORIES)
def test_every_memory_is_measured(memory, tiny_dataset):
    (use,) = use_of(built("mnad_pred", {"memory": memory}), tiny_dataset)
    assert 1 <= use.in_use <= use.items and 0 <= use.variation <= 1


@pytest.mark.parametrize(("name", "count"), [("msn_net", 3), ("ammc_net", 2), ("mpn", 1), ("memae", 1), ("lntra", 0)])
def test_each_memory_of_a_model_has_its_own_figures(name, count, tiny_dataset):
    assert len({use.name for use in use_of(built(name), tiny_dataset)}) == count


@pytest.mark.parametrize("items", [[4], [4, 7]])
def test_a_run_shows_the_items_and_says_a_collapse_aloud(items, cli, tiny_dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(find("memory", "motion_guided"), "forward", reading(items))
    command = ["run", "--method", "blur_memory", "--dataset", tiny_dataset, "--profile", "smoke", "--out", tmp_path]
    first, again = (cli(*command, *as_options(TINY), *more) for more in (["--json"], []))
    (report,) = (path.read_text() for path in tmp_path.glob("*/report.html"))
    assert json.loads(first.out)["memories"][0]["in_use"] == len(items)
    assert all(f"{len(items)} of 10 items in use" in text for text in (again.out, report))
    assert ["collapsed" in text.lower() for text in (first.err, again.out, report)] == [len(items) == 1] * 3
    assert "memory item read" in report
    picture = cv2.imread(str(next(tmp_path.rglob("0-memory.jpg"))))
    assert (np.ptp(picture, axis=(0, 1)).max() > 100) == (len(items) > 1)
