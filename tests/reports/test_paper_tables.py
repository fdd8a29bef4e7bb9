"""Tables for a paper: their layout, what the user chooses, verdicts, breakdowns and citations."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from sklearn.metrics import roc_auc_score

from tests.support.records import make_clips, make_control, make_result
from vadbench import UserError, compare
from vadbench.benchmarks.records import RegionMetrics, Speed
from vadbench.data.stored import ClipLabels
from vadbench.registry.schema import Native
from vadbench.reports.citations import KEYS, SOURCE_KEYS, bib_entries
from vadbench.reports.published import quotes
from vadbench.reports.scores import StoredScores


def cells(compared, metric="auc"):
    facts = compared.facts()
    return {fact["label"]: fact for fact in facts if (fact["metric"], fact["kind"]) == (metric, "measured")}


def seeds(folder, method, count=3, **fields):
    for seed in range(count):
        make_result(folder / f"{method}{fields.get('settings', '')}{seed}", method, seed=seed, **fields)


def test_measured_rows_stand_below_the_published_in_the_same_columns(runs):
    for name, auc, profile in (("mine", 0.999, "paper"), ("memae", 0.5, "paper"), ("small", 0.7, "cpu")):
        make_result(runs / name, name, auc=auc, profile=profile)
    make_result(runs / "part", "mine", test="avenue", partial=True, profile="paper")
    table = compare(runs, table=2).tables[0]
    assert [column.name for column in table.columns] == ["Ped2", "Avenue", "SHT", "Avenue (partial)"]
    below = [(row.heading, row.label, row.cells[0].rank, row.cells[1]) for row in table.rows if not row.is_published]
    assert below == [
        ("Measured, paper profile", "MemAE", 2, None),
        ("Measured, paper profile", "mine", 1, None),
        ("Measured, cpu profile", "small", None, None),
    ]
    assert not any(row.is_published for row in table.rows[-3:])
    assert [row.cells[0].rank for row in table.rows if row.label == "Blur-memory (fore-based)"] == [1]


def test_the_main_table_stays_whole_in_100_columns(runs):
    for test in ("ped2", "avenue", "sht", "ped1"):
        seeds(runs / test, "mine", 2, test=test)
    text = compare(runs, table=2, protocol="native").render(width=100)
    assert len(re.findall("^---", text, re.MULTILINE)) == 1 + text.count("Paired difference")
    assert max(map(len, text.splitlines())) <= 100


@pytest.mark.skipif(not shutil.which("bibtex"), reason="needs pdflatex and bibtex")
def test_table_2_is_one_float_that_compiles_with_its_references(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    seeds(tmp_path / "runs", "mine", 2)
    assert cli("compare", "runs", "--shipped", "--table", "2", "--out", "t.tex").status == 0
    text = Path("t.tex").read_text(encoding="utf-8")
    assert text.count(r"\begin{table}") == 1 and r"MemAE~\cite{gong2019memae}" in text
    body = r"\ref{tab:t}\input{t}\bibliographystyle{plain}\bibliography{vadbench}"
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    Path("paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "paper"]
    for command in (latex, ["bibtex", "paper"], latex, latex):
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=True)
    assert not re.findall("undefined|Overfull.*|Float too large.*", done.stdout)


def test_references_are_added_once_and_the_users_own_stay(shipped):
    own = b"@misc{mine, title={Caf\xe9}}\r\n@misc{gong2019memae, title={Mended by hand}}"
    Path("vadbench.bib").write_bytes(own)
    for table in (2, 3, 2):
        compare(table=table).save(f"table{table}.tex")
    written = Path("vadbench.bib").read_bytes()
    assert written.startswith(own)
    assert [written.count(key) for key in (b"gong2019memae", b"lyu2024blur", b"lv2021mpn")] == [1, 1, 1]


def test_every_reference_is_one_of_the_citation_file():
    cited = yaml.safe_load((Path(__file__).parents[2] / "CITATION.cff").read_bytes())["references"]
    assert set(bib_entries()) == set(KEYS.values()) and set(SOURCE_KEYS) <= {quote.source for quote in quotes()}
    for entry in bib_entries().values():
        (reference,) = [each for each in cited if f"{{{each['title']}}}" in entry]
        assert f"year = {{{reference['year']}}}" in entry and entry.count(" and ") >= len(reference["authors"]) - 1


def test_rows_and_datasets_are_those_named_and_in_that_order(runs, shipped):
    make_result(shipped / "a", "mnad_pred")
    make_result(shipped / "b", "mnad_pred", settings={"memory.items": "5"})
    make_control(shipped / "c")
    for width in ("16", "32"):
        make_result(runs / width, "mine", settings={"method.width": width})
    make_result(runs / "zero", "mine", settings={"method.width": "32"}, train="ped2", test="ped1")
    make_result(runs / "other", "other")
    table = compare(runs, rows="mine:width=32, mnad_p*", datasets=["ped2_to_ped1", "ped2"]).tables[0]
    assert [column.name for column in table.columns] == ["Ped2 to Ped1", "Ped2"]
    assert [row.label for row in table.rows] == ["MNAD (pred)", "mine, method.width=32", "MNAD (pred)"]
    assert set(cells(compare(runs, rows="other,controls"))) == {"other", "copy_last"}


def test_metrics_and_costs_are_the_records(runs):
    regions = RegionMetrics(rbdc=0.4, tbdc=0.6, derived=False, clips=6, regions=9, tracks=3, truth_hash="x")
    costs = {"parameters": 1_234_567, "flops": 2 * 10**9, "speed": Speed(frames_per_second=81.4, device="one")}
    make_result(runs / "a", "good", skill=3, regions=regions, **costs)
    make_result(runs / "b", "poor", skill=0.5, speed=Speed(frames_per_second=900, device="another"))
    compared = compare(runs, metrics="macro-AUC,ap,eer,rbdc,tbdc,parameters,flops,fps", protocol="native")
    metrics = compared.entries[0].record.metrics["native"]
    expected = {name: getattr(metrics, name) for name in ("macro_auc", "ap", "eer")}
    expected |= {"rbdc": 0.4, "tbdc": 0.6, "parameters": 1_234_567, "flops": 2e9, "fps": 81.4}
    assert {name: cells(compared, name)["good"]["value"] for name in expected} == pytest.approx(expected)
    assert [cells(compared, name)["good"]["rank"] for name in ("ap", "eer", "fps")] == [1, 1, None]
    assert len({fact["column"] for fact in cells(compared, "fps").values()}) == 2
    assert "poor" not in cells(compared, "flops")
    assert re.search(r"1\.23 +2\.00 +81 ", text := compared.render(width=200)) and "(2) another" in text


def test_each_arm_gets_one_verdict_against_a_shipped_baseline(runs, shipped):
    seeds(shipped, "base", skill=0.8)
    for name, skill in (("better", 4), ("same", 0.8), ("worse", -2)):
        seeds(runs, name, skill=skill)
    make_result(runs / "once", "once", skill=0.8)
    make_result(runs / "unlike", "unlike", profile="paper")
    compared = compare(runs, baseline="base", protocol="online")
    verdicts, aucs = cells(compared, "auc_difference"), cells(compared)
    remarks = {label: fact["remark"] for label, fact in verdicts.items()}
    assert remarks == {"better": "gain", "same": "within noise", "worse": "loss", "once": "within noise"}
    assert verdicts["better"]["value"] == pytest.approx(aucs["better"]["value"] - aucs["base"]["value"])
    assert (verdicts["once"]["caveats"], verdicts["same"]["caveats"]) == ("one side has one seed", "")
    assert all(words in compared.render(width=200) for words in ("for 4 comparisons", "No verdict on Ped2, paper"))
    alone = cells(compare(runs, baseline="base", rows="better", protocol="online"), "auc_difference")
    assert alone["better"]["low"] > verdicts["better"]["low"]


def test_one_table_has_one_baseline(runs, shipped):
    make_result(shipped / "a", "base", skill=-2)
    for test in ("ped2", "ped1"):
        make_result(runs / f"base-{test}", "base", skill=1, test=test, settings={"width": "8"})
        make_result(runs / f"new-{test}", "new", skill=1, test=test)
    verdicts = [fact for fact in compare(runs, baseline="base", protocol="online").facts() if fact["low"] is not None]
    gains = [fact["value"] for fact in verdicts if fact["metric"] == "auc_difference" and fact["recipe"] == "new"]
    assert len(gains) == 2 and max(map(abs, gains)) < 0.2


def test_single_seeds_claim_no_gain(runs):
    make_result(runs / "a", "good", skill=4)
    make_result(runs / "b", "poor", skill=0)
    verdict = cells(compare(runs, baseline="poor", protocol="native"), "auc_difference")["good"]
    assert (verdict["remark"], verdict["caveats"]) == ("needs more seeds", "clips only")


def test_three_arms_of_several_seeds_get_one_paired_table(runs):
    seeds(runs, "mine", 2)
    for width in "12":
        seeds(runs, "mine", 2, settings={"width": width})
    (paired,) = [table for table in compare(runs, protocol="online").tables if table.name == "paired"]
    assert "B: mine (Ped2, cpu, seeds 0, 1)" in paired.title and len(paired.rows) == 2


def test_a_control_that_is_smoothed_is_met_under_standard(runs):
    make_control(runs / "control", skill=1, native=Native(smooth=3))
    make_result(runs / "a", "raw", skill=1.3)
    make_result(runs / "b", "smooth", skill=0.3, native=Native(smooth=3))
    found = cells(compare(runs, table=2, protocol="native"))
    assert found["raw"]["value"] < found["copy_last"]["value"]
    assert (found["raw"]["caveats"], found["smooth"]["caveats"]) == ("", "does not beat the controls")


def test_results_break_down_by_scene_and_type_and_older_ones_join(runs):
    clips = [
        ClipLabels(**clip.model_dump() | {"scene": "ab"[index % 2], "types": {"xyz"[index % 3]: clip.abnormal}})
        for index, clip in enumerate(make_clips())
    ]
    make_result(runs / "a", "new", clips=clips)
    make_result(runs / "b", "old", clips=make_clips(prefix="Test0"), native=Native(skip_first=4))
    for by, part in (("scene", "a"), ("type", "x")):
        compared = compare(runs, by=by, protocol="native")
        for entry in compared.entries:
            scores, labels = (np.stack(list(each.values())) for each in StoredScores(entry.results[0]).under("native"))
            index = np.arange(6)[:, None] + 0 * labels
            kept = index % 2 == 0 if by == "scene" else ~labels | (index % 3 == 0)
            (fact,) = [each for each in compared.facts() if (each["label"], each["column"]) == (entry.label, part)]
            assert fact["value"] == pytest.approx(roc_auc_score(labels[kept], scores[kept]))


@pytest.mark.parametrize(
    ("choice", "advice"),
    [
        ({"rows": "mien"}, "Did you mean 'mine"),
        ({"rows": "mine:width=3"}, "Unknown row"),
        ({"datasets": "ped22"}, "Did you mean 'ped2'"),
        ({"metrics": "f1"}, "Unknown metric"),
        ({"metrics": "flops"}, "these rows, datasets and metrics"),
        ({"baseline": "c2net"}, "no measured result"),
        ({"baseline": "mine"}, "RECIPE:SETTING=VALUE"),
        ({"by": "type"}, "column `type`"),
        ({"by": "scene", "table": 2}, "Leave out --table"),
        ({"table": "pixel", "metrics": "ap"}, "its own columns"),
    ],
)
def test_a_choice_that_means_nothing_is_explained(runs, choice, advice):
    for width in "12":
        make_result(runs / width, "mine", settings={"width": width})
    with pytest.raises(UserError, match=advice):
        compare(runs, **choice)


def test_the_page_opens_on_the_users_results(runs, shipped):
    make_result(shipped / "a", "memae")
    make_result(runs / "a", "mine")
    first = compare().render("html").partition("<table>")[2].partition("</table>")[0]
    assert "mine" in first and "MemAE" not in first
