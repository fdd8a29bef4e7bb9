import pytest
import yaml
from hypothesis import given, strategies as st

from tests.support.tiny import built, recipe
from vadbench.errors import UserError
from vadbench.registry.build import identity, training_identity
from vadbench.registry.recipes import list_recipes, recipe_yaml
from vadbench.registry.schema import PROFILES
from vadbench.registry.yaml_text import parse_yaml

NAMES = [entry.name for entry in list_recipes()]


@pytest.fixture
def file(tmp_path):
    def write(text, name="mine.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def test_dataset_values_apply_and_unknown_datasets_get_the_plain_ones():
    sigmas = {
        name: recipe("blur_memory", profile="paper", dataset=name).parts["pseudo_anomaly"].settings["sigma"]
        for name in ("ped2", "avenue", "my_camera")
    }
    assert sigmas == {"ped2": 5, "avenue": 10, "my_camera": 5}


def test_a_child_wins_over_its_parents_profile_and_set_wins_over_both(file):
    path = file("extends: blur_memory\ntrain: {lr: 2e-4, batch: 9}\n")
    resolved = recipe(path, {"train.batch": "7"}, "cpu")
    assert (resolved.name, resolved.train.lr, resolved.train.batch, resolved.train.crop) == ("mine", 2e-4, 7, 64)
    assert resolved.about.label == ""


def test_a_child_keeps_the_marks_of_its_parent(file):
    assert recipe(file("extends: blur_memory\nmemory: mnad\n"), profile="cpu").about.developed_on == ["ped2"]
    assert recipe(file("extends: vec\n")).about.fidelity == "approximate"


def test_a_new_type_drops_the_old_settings_and_takes_its_profile_defaults():
    memory = recipe("blur_memory", {"memory": "memae"}, "cpu").parts["memory"]
    assert (memory.type, memory.settings["items"]) == ("memae", 200)


def test_what_the_user_wrote_beats_a_preset_in_any_of_their_files(file):
    file("extends: mnad_pred\ntrain: {lr: 1e-4, epochs: 2}\nframes: {height: 64}", "base.yaml")
    path = file("extends: base.yaml\ntrain: {batch: 9}\nprofiles: {cpu: {preset: cpu_training}}")
    resolved = recipe(path, profile="cpu", dataset="synthetic")
    assert (resolved.train.lr, resolved.train.batch, resolved.train.epochs, resolved.train.steps) == (1e-4, 9, 2, None)
    assert (resolved.frames.height, resolved.frames.width, resolved.train.schedule) == (64, 128, "cosine")


@pytest.mark.parametrize("generator", ["noise", "patch", "fusion", "repeat_frames"])
def test_a_swapped_generator_keeps_the_form_and_probability(generator):
    swapped = recipe("pseudobound", {"pseudo_anomaly": generator}, "cpu")
    assert swapped.parts == recipe(f"pseudobound_{generator.removesuffix('_frames')}", profile="cpu").parts
    assert swapped.parts["pseudo_anomaly"].settings["form"] == "repel"


def test_a_swapped_part_keeps_only_what_a_common_base_class_declares(file):
    def settings(slot, *arguments):
        return recipe(*arguments).parts[slot].settings

    assert settings("method", "mnad_pred", {"method": "reconstruction"}).items() >= {("memory_cue", 0.4), ("frames", 1)}
    assert settings("pseudo_anomaly", "pseudobound", {"pseudo_anomaly": "gaussian_blur"}) == {"kernel": 3, "sigma": 5}
    assert settings("pseudo_anomaly", "blur_memory", {"pseudo_anomaly": "noise"})["sigma"] == 0.1
    path = file("extends: pseudobound\npseudo_anomaly: none")
    given = {"pseudo_anomaly": "noise", "pseudo_anomaly.probability": "1"}
    assert settings("pseudo_anomaly", path, given) == {"sigma": 0.1, "probability": 1, "form": "repel"}


@pytest.mark.parametrize("key", ["memory", "memory.type"])
def test_the_order_of_values_does_not_matter(key, file):
    settings = {"memory.items": "50", key: "mnad"}
    path = file(yaml.safe_dump({"extends": "blur_memory", **settings}, sort_keys=False))
    assert recipe(path).parts == recipe("blur_memory", settings).parts
    assert recipe("blur_memory", settings) == recipe("blur_memory", dict(reversed(settings.items())))
    assert recipe("blur_memory", settings).parts["memory"].settings["items"] == 50


def test_epochs_given_later_replace_a_profiles_steps():
    schedule = recipe("blur_memory", {"train.epochs": "2"}, "cpu").train
    assert (schedule.epochs, schedule.steps) == (2, None)


def test_losses_are_weighted_removed_and_replaced():
    assert recipe("blur_memory", {"losses.gradient": "0.5"}).groups["losses"]["gradient"] == {"weight": 0.5}
    assert "motion" not in recipe("blur_memory", {"losses.motion": "none"}).groups["losses"]
    assert list(recipe("blur_memory", {"losses": "[intensity]"}).groups["losses"]) == ["intensity"]


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("name", NAMES)
def test_a_resolved_recipe_reads_back_the_same(name, profile, file):
    resolved = recipe(name, profile=profile, dataset="sht")
    assert recipe(file(recipe_yaml(resolved, profile), f"{name}.yaml"), profile=profile) == resolved


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbfextends: blur_memory\r\ntrain:\r\n  lr: 3e-4\r\n",
        "extends: blur_memory\ntrain: {lr: 3e-4}\n".encode("utf-16"),
        b"# My recipe\n\n---\nExtends: Blur_Memory\n\nTRAIN:\n    LR: '0.0003'  \n",
        b"extends: blur_memory\ntrain.lr: 3.0E-4\n",
    ],
)
def test_recipes_as_people_save_them(text, file):
    assert recipe(file(text)).train.lr == 3e-4


def test_scalars_stay_as_typed():
    assert parse_yaml("{clip: 01_0014, lr: 2e-4, on: no, gone: null}", "x") == {
        "clip": "01_0014",
        "lr": "2e-4",
        "on": "no",
        "gone": None,
    }


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"memroy": "mnad"}, "Did you mean 'memory'"),
        ({"memory": "mnda"}, "Did you mean 'mnad'"),
        ({"memory.itms": "5"}, "Did you mean 'items'"),
        ({"train.epoch": "5"}, "Did you mean 'epochs'"),
        ({"memory.items": "many"}, "items.*integer"),
        ({"train.lr": "nan"}, "train.lr"),
        ({"losses.gradeint": "none"}, "Did you mean 'gradient'"),
        ({"frames.height": "100000"}, "4096"),
        ({"frames.height": "50"}, "multiple of 8"),
        ({"pseudo_anomaly.kernel": "4"}, "odd"),
        ({"bank": "anything"}, "no slot 'bank'"),
        ({"native.mix.eror": "1"}, "Did you mean 'error'"),
        ({"memory": "os.system"}, "Unknown memory"),
        ({"network": "timm", "network.name": "hf-hub:someone/model"}, "pattern"),
        ({"network": "timm", "network.name": "no_such_model"}, "not a timm model"),
    ],
)
def test_mistakes_name_their_cause(settings, cause):
    with pytest.raises(UserError, match=cause):
        built("blur_memory", settings)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}x]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("extends: mine.yaml", "ring: mine.yaml -> mine.yaml"),
        (BOMB, "aliases"),
        ("a: &a [*a]", "nested deeper"),
        ("a: " + "[" * 5000 + "]" * 5000, "nested deeper"),
        ("#" * 1_100_000, "limit"),
        ("extends: blur_memory\nmemory: mnad\nmemory: none", "line 3.*twice"),
        ("extends: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("extends: blur_memory\ndatasets: {sht: {trian: {}}}", "Did you mean 'train'"),
        ("extends: blur_memory\nprofiles: {smok: {}}", "Did you mean 'smoke'"),
        ("extends: blur_memory\ntrain:\n\tlr: 1", "not valid YAML"),
        ("memory: mnad", "names no method"),
        ("method: prediction\nlosses: {intensity: 1}", "no schedule"),
        ("extends: blur_memory\nresolved_for: paper", "profile 'paper' and cannot run as 'smoke'"),
        ("", "key: value"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_are_refused(text, cause, file):
    with pytest.raises(UserError, match=cause):
        recipe(file(text))


KEYS = st.sampled_from(["extends", "method", "memory", "type", "train", "lr", "losses", "profiles", "smoke", "preset"])
WORDS = st.sampled_from([None, "", "1", "none", "mnad", "prediction", "blur_memory", "cpu", "a\0b"])
TREES = st.recursive(WORDS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3))


@given(st.dictionaries(KEYS, TREES, max_size=3))
def test_any_document_resolves_or_is_refused_in_words(tmp_path_factory, document):
    path = tmp_path_factory.mktemp("recipe") / "any.yaml"
    path.write_text(yaml.safe_dump({"extends": "blur_memory", **document}))
    try:
        assert recipe(path).parts["method"].type == "prediction"
    except UserError as error:
        assert str(error).endswith((".", "?")) or "YAML" in str(error)


def test_test_time_settings_change_the_scores_identity_but_not_the_weights():
    plain = recipe("blur_memory")
    for settings in ({"fusion.at_test": "add"}, {"scorer": "psnr"}, {"native.smooth": "3"}):
        other = recipe("blur_memory", settings)
        assert training_identity(other) == training_identity(plain)
        assert identity(other) != identity(plain)
    assert training_identity(recipe("blur_memory", {"memory.items": "11"})) != training_identity(plain)
