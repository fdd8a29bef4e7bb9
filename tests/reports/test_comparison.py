"""What may be merged, ranked and marked."""

import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from tests.support.records import make_clips, make_control, make_result
from vadbench import UserError, compare, reports
from vadbench.benchmarks.records import PixelMetrics
from vadbench.registry.recipes import load_recipe
from vadbench.registry.schema import Native
from vadbench.reports.tables.table import Cell, ranked


def measured(*arguments, **options):
    facts = compare(*arguments, **{"table": 2, "protocol": "native", **options}).facts()
    return [fact for fact in facts if fact["kind"] == "measured" and fact["table"] != "paired"]


def by_recipe(facts, field):
    return {fact["recipe"]: fact[field] for fact in facts}


@pytest.mark.parametrize(("table", "sources"), [(2, ["2", "1", "field"]), (3, ["3"]), (4, ["4"])])
def test_tables_carry_every_published_number_as_printed(shipped, table, sources):
    with Path(reports.__file__).with_name("published.csv").open() as file:
        quotes = [row for row in csv.DictReader(file) if row["table"] in sources]
    compared = compare(table=table)
    cells = list(csv.DictReader(io.StringIO(compared.render("csv"))))
    shown = {(cell["label"].split(", ")[0], cell["test"], cell["value"], cell["source"]) for cell in cells}
    assert len(quotes) >= 15
    assert {(quote["label"], quote["test"], quote["auc"], quote["source"]) for quote in quotes} <= shown
    for format in ("terminal", "md", "latex", "html"):
        text = compared.render(format)
        assert all(quote["auc"] in text for quote in quotes), format


def test_published_ablations_show_their_change_from_the_full_model(shipped):
    changes = {(fact["label"], fact["test"]): fact["change"] for fact in compare(table=4).facts()}
    assert changes["Blur-memory w/o Memory", "ped2"] == pytest.approx(-0.019)
    assert changes["Blur-memory w/o Motion", "avenue"] == pytest.approx(0.010)
    assert changes["Blur-memory (fore-based)", "sht"] is None


def test_published_and_measured_are_ranked_apart(runs):
    make_result(runs / "a", "memae", auc=0.985)
    make_result(runs / "b", "vec", auc=0.5)
    facts = [fact for fact in compare(table=2, protocol="native").facts() if fact["test"] == "ped2"]
    best = {(fact["kind"], fact["label"]) for fact in facts if fact["rank"] == 1}
    assert best == {("measured", "MemAE"), ("published", "Blur-memory (fore-based)"), ("published", "HF2-VAD")}


def test_only_native_stands_beside_published_figures(runs):
    make_result(runs / "a")
    beside, others = compare(table=2).tables
    assert {column.protocol for column in beside.columns} == {"native"}
    assert [(each.kind, each.protocol) for each in others.columns] == [("measured", "standard"), ("measured", "online")]
    assert {fact["kind"] for fact in compare(table=2, protocol="online").facts()} == {"measured"}


def test_seeds_give_a_mean_and_a_spread(runs):
    for seed, auc in enumerate([0.90, 0.92, 0.94]):
        make_result(runs / str(seed), seed=seed, auc=auc)
    (fact,) = measured()
    assert [fact[key] for key in ("value", "spread", "seeds", "low", "high")] == pytest.approx(
        [0.92, 0.02, 3, 0.9, 0.93]
    )
    assert "92.0±2.0 [90.0, 93.0]" in compare().render()


def test_a_result_found_twice_counts_once(runs, shipped):
    shutil.copytree(make_result(runs / "a"), shipped / "a")
    shutil.copytree(runs / "a", runs / "copy")
    (runs / "loop").symlink_to(runs)
    for facts in (measured(), measured([runs, runs / "a" / "record.json"], shipped=True)):
        assert [(fact["seeds"], fact["spread"]) for fact in facts] == [(1, None)]


@pytest.mark.parametrize(
    "difference",
    [{"profile": "smoke"}, {"labels_hash": "x"}, {"clips_hash": "x"}, {"partial": True}, {"own_dataset": True}],
)
def test_other_conditions_are_neither_merged_nor_ranked(runs, difference):
    make_result(runs / "a", auc=0.9)
    make_result(runs / "b", auc=0.8, seed=1, **difference)
    assert sorted((fact["value"], fact["rank"]) for fact in measured()) == [(0.8, None), (0.9, None)]


@pytest.mark.parametrize(
    "difference", [{"settings": {"memory": "mnad"}}, {"recipe_hash": "x"}, {"pixels_hash": "x"}, {"method": "mine"}]
)
def test_other_experiments_are_other_rows(runs, difference):
    about = {"label": "Blur-memory (fore-based)"}
    make_result(runs / "a", auc=0.9, about=about)
    make_result(runs / "b", auc=0.8, about=about, seed=1, **difference)
    facts = measured()
    assert sorted(fact["value"] for fact in facts) == [0.8, 0.9]
    assert len({fact["label"] for fact in facts}) == 2


def test_a_control_counts_for_any_profile_on_the_same_clips_and_protocol(runs, shipped):
    make_control(shipped / "control", auc=0.8)
    make_result(runs / "a", "weak", auc=0.8, profile="paper")
    make_result(runs / "b", "strong", auc=0.81, profile="paper")
    make_result(runs / "c", "elsewhere", auc=0.6, clips=make_clips(5))
    expected = {"weak": "does not beat the controls", "strong": "", "copy_last": "", "elsewhere": ""}
    assert by_recipe(measured(runs), "caveats") == expected
    assert "No control to compare with" in compare(runs).render()


def test_given_runs_meet_only_the_shipped_controls_unless_asked(runs, shipped):
    make_control(shipped / "control")
    make_result(shipped / "ours", "memae")
    make_result(runs / "a", "mine")
    assert set(by_recipe(measured(), "value")) == {"mine", "memae", "copy_last"}
    assert set(by_recipe(measured(runs), "value")) == {"mine", "copy_last"}
    assert set(by_recipe(measured(runs, shipped=True), "value")) == {"mine", "memae", "copy_last"}
    assert set(by_recipe(measured(runs, shipped=False), "value")) == {"mine"}


def test_caveats_follow_a_result_into_the_cross_dataset_table(runs):
    about = {"fidelity": "approximate", "developed_on": ["ped2"]}
    make_result(runs / "a", "zxvad", train="ped1", about=about, temporal_filter="median", auc=0.7)
    make_result(runs / "b", "mpn", train="ped1", shots=10, adaptation_frames=5, auc=0.9)
    make_result(runs / "c", "memae", train="ped2", test="ped1", about=about, partial=True)
    facts = measured(table=3)
    assert by_recipe(facts, "caveats") == {
        "zxvad": "approximate; developed on this test set; temporal filter",
        "mpn": "few-shot",
        "memae": "approximate",
    }
    assert by_recipe(facts, "label")["zxvad"] == "zxVAD (SHT)"
    assert {fact["rank"] for fact in facts} == {None}
    text = compare(table=3).render()
    assert "adaptation frames are never scored" in text
    assert "Ped2 to Ped1 (partial), cpu" in text


def test_every_given_result_shows(runs):
    kinds = [
        {"test": "synthetic", "profile": "smoke"},
        {"test": "lobby", "own_dataset": True},
        {"test": "lobby", "own_dataset": True, "train": "garage"},
        {"method": "memae", "profile": "external", "train": ""},
        {"method": "memae", "profile": "external", "train": ""},
        {"method": "blur_memory_no_blur"},
        {"method": "flow_bank_speed", "settings": {"a": "1"}, "train": "ped1"},
        {"shots": 3, "adaptation_frames": 3},
        {"settings": {"memory.items": "100"}},
        {"method": "random", "about": {"fidelity": "control"}},
        {"method": "random", "about": {"fidelity": "control"}, "profile": "smoke"},
        {"method": "random", "about": {"fidelity": "control"}, "train": "ped1"},
        {"method": "random", "about": {"fidelity": "control"}, "train": "ped1", "shots": 2},
    ]
    aucs = [0.5 + index / 100 for index in range(len(kinds))]
    for index, (kind, auc) in enumerate(zip(kinds, aucs, strict=True)):
        make_result(runs / str(index), auc=auc, **kind)
    facts = measured(runs, table=None, protocol=None)
    assert {fact["value"] for fact in facts} == set(aucs)
    assert next(fact["protocol"] for fact in facts if fact["test"] == "lobby") == "online"
    assert {fact["group"] for fact in facts if fact["profile"] == "external"} == {"Other tools", "Controls"}


def test_studies_show_the_change_from_their_full_model(runs):
    about = {"variant_of": "grid_inpaint", "tables": ["losses"]}
    make_result(runs / "a", "grid_inpaint", auc=0.9)
    make_result(runs / "b", "grid_inpaint_no_motion", auc=0.88, about=about)
    make_result(runs / "c", "grid_inpaint_intensity", auc=0.5, profile="smoke", about=about)
    changes = by_recipe(measured(table="losses"), "change")
    assert changes == {"grid_inpaint": None, "grid_inpaint_no_motion": -0.02, "grid_inpaint_intensity": None}


def result_of(runs, name, text, auc):
    path = runs.with_name(f"{name}.yaml")
    path.write_text(text)
    make_result(runs / name, name, auc=auc, about=load_recipe(path).about.model_dump())


def test_a_users_recipe_joins_the_table_that_it_names_and_its_children_do_not(runs):
    make_result(runs / "full", "blur_memory", auc=0.9)
    result_of(runs, "mine", "extends: blur_memory\nabout: {variant_of: blur_memory, tables: [4]}", 0.8)
    result_of(runs, "child", "extends: mine.yaml", 0.7)
    result_of(runs, "joining_child", "extends: mine.yaml\nabout: {tables: [4]}", 0.6)
    result_of(runs, "flow_bank_mine", "extends: flow_bank_no_size", 0.5)
    assert by_recipe(measured(table=4), "change") == {"blur_memory": None, "joining_child": -0.3, "mine": -0.1}
    with pytest.raises(UserError, match="No result for table cues"):
        compare(table="cues")


def test_variants_of_two_models_in_one_table_each_meet_their_own(runs):
    for name, auc in (("wide", 0.9), ("deep", 0.7)):
        make_result(runs / name, name, auc=auc)
        make_result(runs / f"cut_{name}", f"cut_{name}", auc=0.6, about={"variant_of": name, "tables": ["cues"]})
    assert [(fact["group"], fact["recipe"], fact["change"]) for fact in measured(table="cues")] == [
        ("Variants of deep", "deep", None),
        ("Variants of deep", "cut_deep", -0.1),
        ("Variants of wide", "wide", None),
        ("Variants of wide", "cut_wide", -0.3),
    ]


@pytest.mark.parametrize(("about", "advice"), [("{tables: [4]}", "variant_of"), ("{tables: [5]}", "'losses'")])
def test_a_recipe_that_cannot_join_a_table_is_told_why(runs, about, advice):
    with pytest.raises(UserError, match=advice):
        result_of(runs, "mine", f"extends: blur_memory\nabout: {about}", 0.8)


def test_a_users_records_of_format_1_are_placed_by_their_names(runs):
    for name in ("flow_bank", "flow_bank_mine", "blur_memory_no_mine", "memae_wide"):
        make_result(runs / name, name, format=1)
    assert list(by_recipe(measured(table="cues"), "value")) == ["flow_bank", "flow_bank_mine"]
    assert measured(table=4) == []
    assert by_recipe(measured(), "group")["memae_wide"] == "Reconstruction"


def test_sweeps_are_in_numeric_order(runs):
    make_result(runs / "base", auc=0.9)
    for items in (1000, 50, 100):
        make_result(runs / str(items), settings={"memory.items": str(items)}, auc=0.91)
    assert [(fact["label"], fact["change"]) for fact in measured(table="sweeps")] == [
        ("as in the recipe", None),
        *((f"items={items}", 0.01) for items in (50, 100, 1000)),
    ]


def test_pixel_metrics_on_other_masks_are_not_averaged_in(runs):
    for seed, (auroc, masks) in enumerate([(0.9, "a"), (0.8, "a"), (0.1, "b")]):
        make_result(
            runs / str(seed), seed=seed, masks_hash=masks, pixel=PixelMetrics(ucsd_auc=None, auroc=auroc, clips=3)
        )
    (fact,) = measured(table="pixel")
    assert (fact["metric"], fact["value"]) == ("pixel_auroc", pytest.approx(0.85))
    assert "seed 2" in compare(table="pixel").render("md")


@pytest.mark.parametrize(("own", "clips", "seeds"), [(False, 3, 2), (False, 2, 1), (True, 3, 1)])
def test_a_benchmarks_masks_of_format_1_are_told_apart_by_their_number_not_their_dates(own, clips, seeds, runs):
    for seed, count in enumerate([3, clips]):
        pixel = PixelMetrics(ucsd_auc=None, auroc=0.9, clips=count)
        make_result(runs / str(seed), format=1, seed=seed, masks_hash=f"date {seed}", pixel=pixel, own_dataset=own)
    assert [fact["seeds"] for fact in measured(table="pixel")] == [seeds]
    assert ("file dates" if seeds == 2 else "seed 1") in compare(table="pixel").render("md")


def differences(*paths):
    return {fact["label"]: fact for fact in compare(paths).facts() if fact["metric"] == "auc_difference"}


def test_two_runs_give_the_paired_difference(runs):
    good, poor = make_result(runs / "a", "good", skill=3), make_result(runs / "b", "poor", skill=0.2)
    same = make_result(runs / "c", "good", skill=3, seed=1)
    aucs = by_recipe(measured([good, poor], protocol="online"), "value")
    online = differences(good, poor)["online"]
    assert online["value"] == pytest.approx(aucs["good"] - aucs["poor"])
    assert online["remark"] == "more than noise"
    assert differences(good, same)["online"]["remark"] == "within noise"


def test_pairing_matches_clips_by_number_and_uses_the_frames_that_both_count(runs):
    first = make_result(runs / "a", native=Native(normalize="none"))
    native = Native(normalize="none", skip_first=4, skip_last=2)
    second = make_result(runs / "b", clips=make_clips(prefix="Test0"), native=native, recipe_hash="x")
    assert [fact["value"] for fact in differences(first, second).values()] == [0, 0, 0]


@pytest.mark.parametrize(
    ("difference", "reason"),
    [
        ({"profile": "smoke"}, "profile"),
        ({"clips": make_clips(5)}, "labels or clips"),
        ({"adaptation_frames": 2}, "frames"),
    ],
)
def test_unlike_runs_are_not_paired(runs, cli, difference, reason):
    outcome = cli("compare", make_result(runs / "a"), make_result(runs / "b", "other", **difference))
    assert outcome.status == 0
    assert "Paired" not in outcome.out
    assert reason in outcome.err


@given(st.lists(st.integers(0, 30), min_size=2))
def test_cells_that_print_alike_share_a_rank(values):
    cells = ranked([Cell(0.9 + value / 3000, pool="") for value in values])
    top = sorted({cell.number for cell in cells}, reverse=True)[:2]
    assert [cell.rank for cell in cells] == [
        top.index(cell.number) + 1 if cell.number in top else None for cell in cells
    ]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["nowhere"], "does not exist"),
        (["."], "no finished result"),
        (["scores.csv"], "vadbench eval"),
        (["--table", "5"], "Choices: 2, 3, 4"),
        (["--table", "sweeps"], "vadbench run"),
        (["--protocol", "onlin"], "Did you mean 'online'"),
        (["--format", "pdf"], "Choices"),
        (["--out", "table.xlsx"], "--format"),
        (["--out", ".", "--format", "md"], "is a folder"),
        (["--json", "--format", "md"], "Leave one out"),
        (["--figures", "figures"], "no measured result"),
    ],
)
def test_mistakes_are_explained(shipped, cli, arguments, advice):
    Path("scores.csv").write_text("clip,frame,score\n")
    outcome = cli("compare", *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert advice in outcome.err


@pytest.mark.parametrize("text", ["{", "", '{"format": 1}', '{"format": 99}'])
def test_a_damaged_record_is_named_and_the_others_are_shown(text, runs, cli):
    damaged = make_result(runs / "a") / "record.json"
    damaged.write_text(text)
    make_result(runs / "b", "memae", auc=0.912)
    for paths in ([], [runs], [runs / "a", runs / "b"]):
        outcome = cli("compare", *paths, "--format", "html")
        assert outcome.status == 0 and "91.2" in outcome.out
        assert str(damaged) in outcome.err and str(damaged) in outcome.out
    with pytest.raises(UserError, match=r"a.record\.json"):
        compare(runs / "a")


@pytest.mark.parametrize(
    ("old", "new", "tag"),
    [
        ({"format": 1, "versions": {"vadbench": "0.1.0"}}, {"format": 1, "versions": {"vadbench": "0.2.0"}}, "0.1.0"),
        ({"code_hash": "before"}, {"code_hash": "after"}, "before"),
        ({"continued_from": "elsewhere"}, {}, "variant"),
    ],
)
def test_runs_of_other_code_are_not_seeds_and_the_newest_keeps_the_name(old, new, tag, runs):
    make_result(runs / "a", "mine", auc=0.918, created="2026-01-01", **old)
    make_result(runs / "b", "mine", auc=0.082, created="2026-02-01", seed=1, **new)
    newer, older = measured()
    assert (newer["label"], newer["value"], older["value"]) == ("mine", 0.082, 0.918)
    assert tag in older["label"] and ("continued" in older["caveats"]) == ("continued_from" in old)


def test_a_repeat_that_came_out_otherwise_is_named(runs):
    for name, auc in (("a", 0.9), ("a-2", 0.9), ("a-3", 0.8)):
        make_result(runs / name, auc=auc)
    text = compare(runs).render("html")
    assert "a-3 repeats" in text and "a-2" not in text


def test_the_command_infers_the_format_and_prints_fractions_as_json(runs, cli):
    make_result(runs / "a", auc=0.9)
    outcome = cli("compare", "--table", "2", "--out", "out/table.TEX", "--json")
    assert r"\toprule" in Path("out/table.TEX").read_text()
    facts = [json.loads(line) for line in outcome.out.splitlines()]
    assert [fact["value"] for fact in facts if fact["kind"] == "measured"] == [0.9] * 3
    assert len(compare(table=2).to_pandas()) == len(facts)


def test_tables_import_nothing_heavy(tmp_path):
    code = "import sys, vadbench; vadbench.compare().render(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert not {"torch", "pandas", "matplotlib", "scipy", "cv2"} & set(modules.stdout.split())
