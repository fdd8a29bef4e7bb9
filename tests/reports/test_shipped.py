"""The results that ship in the package, the script that records them, and the docs made from them."""

import pytest

from ci import update_docs
from ci.record_results import portable_command, record_results
from tests.support.records import make_control, make_result
from vadbench import UserError, compare
from vadbench.benchmarks.evaluation.metrics import measure
from vadbench.data.labels import Labels
from vadbench.registry.recipes import load_recipe
from vadbench.reports.scores import StoredScores
from vadbench.reports.sources import shipped_results


def recomputed(result):
    scores = StoredScores(result)
    return {protocol: measure(*scores.under(protocol), draws=0).auc for protocol in result.record.metrics}


@pytest.mark.parametrize("result", shipped_results(), ids=lambda result: result.folder.name)
def test_shipped_aucs_follow_from_the_shipped_scores(result):
    assert recomputed(result) == pytest.approx(result.record.auc, abs=1e-6)
    assert Labels(StoredScores(result).labels, "").labels_hash == result.record.labels_hash


@pytest.mark.parametrize("page", update_docs.PAGES, ids=lambda page: page.name)
def test_the_docs_show_the_shipped_results(page):
    text = page.read_text(encoding="utf-8")
    assert update_docs.BLOCK.search(text), "the page has no results block"
    assert update_docs.updated(text, shipped_results()) == text, "run: python -m ci.update_docs"


def test_records_are_placed_and_marked_as_their_recipes_now_say():
    def placing(about):
        return about.tables, about.figures, about.tables and about.variant_of, about.fidelity

    for method, about in {result.record.method: result.record.about for result in shipped_results()}.items():
        assert placing(about) == placing(load_recipe(method).about), method


def test_the_headline_reads_as_plain_text_and_a_page_has_one_legend():
    def page(*names):
        return update_docs.updated("".join(f"<!-- results:{name} --><!-- /results -->" for name in names), results)

    results = shipped_results()
    headline = page("headline").splitlines()[1:-1]
    assert max(map(len, headline)) < 100 and "<" not in "".join(headline)
    both = " ".join(page("losses", "cues").split())
    assert [both.count(key) for key in ("Brackets:", "a: approximate", "t: the method")] == [1, 1, 1]


def test_the_pixel_table_has_all_three_seeds_of_blur_memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert {fact["seeds"] for fact in compare(table="pixel").facts() if fact["recipe"] == "blur_memory"} == {1, 3}


def test_blocks_are_rewritten_and_prose_is_kept(shipped):
    make_result(shipped / "a", auc=0.912)
    make_control(shipped / "b", auc=0.8)
    page = "Before.\n<!-- results:headline -->stale<!-- /results -->\nAfter.<!-- results:cues --><!-- /results -->"
    fresh = update_docs.updated(page, shipped_results())
    assert fresh.startswith("Before.\n")
    assert all(text in fresh for text in ("**91.2**", "80.0", "After.", "Not measured."))
    assert "stale" not in fresh
    assert update_docs.updated(fresh, shipped_results()) == fresh
    with pytest.raises(UserError, match="headline"):
        update_docs.updated("<!-- results:headlines --><!-- /results -->", [])


def test_recording_is_repeatable_and_leaves_the_machine_behind(runs, shipped):
    command = f"vadbench run --dataset {runs}/ped2 --out {runs}"
    make_result(runs / "a", pictured=True, command=command, label_source=f"{runs}/ped2.mat")
    (folder,) = record_results([runs], shipped)
    first = {path.name: path.read_bytes() for path in folder.iterdir()}
    record_results([runs], shipped)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == first
    assert (folder.name, sorted(first)) == ("blur_memory-ped2-cpu-seed0", ["record.json", "scores.csv.gz"])
    assert runs.parent.name.encode() not in first["record.json"]
    (result,) = shipped_results()
    assert result.record.pictures == []
    assert recomputed(result) == pytest.approx(result.record.auc)


def test_a_newer_result_replaces_only_its_own_predecessor(runs, shipped):
    others = [{"seed": 1}, {"profile": "paper"}, {"train": "ped1"}, {"shots": 1}, {"settings": {"a": "1"}}]
    for index, other in enumerate([*others, {"settings": {"b": "1"}}]):
        make_result(runs / str(index), auc=0.5, **other)
    make_result(runs / "a_new", auc=0.9, recipe_hash="new", created="2026-02-01")
    make_result(runs / "b_old", auc=0.8, created="2026-01-01")
    record_results([runs / "b_old"], shipped)
    record_results([runs], shipped)
    assert sorted(result.record.auc["native"] for result in shipped_results()) == [0.5] * 6 + [0.9]


def test_commands_keep_what_changes_a_score():
    typed = "vadbench run --data-root=/mnt/x --method '/home/my files/a.yaml' --set weights=/opt/w.pt --set lr=1/3"
    assert portable_command(typed) == "vadbench run --method a.yaml --set weights=w.pt --set lr=1/3"
