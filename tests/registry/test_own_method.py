"""Methods and kinds of parts from one file of a user's own."""

import json

import numpy as np
import pytest
import yaml

import vadbench
from tests.support.tiny import built
from vadbench.data.scorefile import read_own_scores
from vadbench.parts import Component

pytestmark = pytest.mark.usefixtures("forget_plugins")

PLUGIN = '''
import torch
import vadbench
from vadbench.parts import Component, Method, Scores

class Pooling(Component):
    kind = "pooling"

class Term(Component):
    kind, group_key = "term", "terms"

@vadbench.register("brightest")
class Brightest(Pooling):
    """The largest value."""

    def forward(self, frames):
        return frames.flatten(1).amax(1)

@vadbench.register("constant")
class Constant(Pooling):
    def __init__(self, *, value: float = 1.0):
        super().__init__()
        self.value = value

    def forward(self, frames):
        return torch.full((len(frames),), self.value)

@vadbench.register("bonus")
class Bonus(Term):
    def __init__(self, *, weight: float = 1.0):
        super().__init__()
        self.weight = weight

@vadbench.register("pooled")
class Pooled(Method):
    slots, groups = {"pooling": "brightest"}, ("terms",)

    def __init__(self, parts):
        super().__init__(parts)
        self.pooling, self.terms = parts.make(Pooling), torch.nn.ModuleDict(parts.make_all(Term))

    def score(self, frames):
        return Scores(self.pooling(frames.float()) + sum(term.weight for term in self.terms.values()))

@vadbench.register("learned")
class Learned(Method):
    def __init__(self, parts):
        super().__init__(parts)
        self.level = torch.nn.Parameter(torch.zeros(()))

    def forward(self, batch):
        return {"error": (self.level - 1).square()}

    def score(self, frames):
        return Scores(self.level.repeat(len(frames)))
'''


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    return tmp_path / "mine.py"


@pytest.fixture
def recipe_file(tmp_path):
    def write(text):
        (tmp_path / "mine.yaml").write_text(text)
        return tmp_path / "mine.yaml"

    return write


def test_new_kinds_are_listed_shown_set_and_run(plugin, recipe_file, cli, run_tiny):
    path = recipe_file("method: pooled\nterms: {bonus: 2}")
    assert "Unknown key" in cli("show", path).err
    rows = map(json.loads, cli("list", "pooling", "--plugin", plugin, "--json").out.splitlines())
    assert [row["name"] for row in rows] == ["brightest", "constant"]
    shown = yaml.safe_load(cli("show", path, "--plugin", plugin).out)
    assert (shown["pooling"], shown["terms"]) == ({"type": "brightest"}, {"bonus": {"weight": 2}})

    settings = {"pooling": "constant", "pooling.value": 30, "terms.bonus": 4, "train.steps": 0}
    result = run_tiny(path, settings=settings, plugins=[plugin])
    assert set(read_own_scores(result.scores)["a"]["score"]) == {34}
    assert vadbench.load(result.run_dir)(np.zeros((32, 32), np.uint8)) == 34
    with pytest.raises(vadbench.UserError, match="no slot 'pooling'"):
        built("blur_memory", {"pooling": "constant"})


@pytest.mark.parametrize(
    "members", [{}, {"kind": "train"}, {"kind": "losses"}, {"kind": "My.Kind"}, {"kind": "a", "group_key": "memory"}]
)
def test_a_kind_needs_a_name_of_its_own(members):
    with pytest.raises(vadbench.UserError, match="kind"):
        vadbench.register("mine")(type("Mine", (Component,), members))


def test_a_forward_is_all_that_training_and_shots_take(plugin, recipe_file, run_tiny):
    path = recipe_file("method: learned\ntrain: {lr: 0.1}")
    plain, adapted = (run_tiny(path, plugins=[plugin], shots=shots) for shots in (0, 2))
    levels = [read_own_scores(result.scores)["a"]["score"][-1] for result in (plain, adapted)]
    assert levels == pytest.approx([0.3, 0.31], abs=0.003)
    with pytest.raises(vadbench.UserError, match="no schedule"):
        built(path)
    with pytest.raises(vadbench.UserError, match="cannot run as ONNX"):
        vadbench.export(plain.run_dir, plain.run_dir / "model.onnx")
