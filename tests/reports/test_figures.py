import json
import re

import numpy as np
import pytest
from hypothesis import given, strategies as st
from PIL import Image

from tests.support.records import make_clips, make_control, make_result
from vadbench import compare
from vadbench.registry.schema import Native
from vadbench.reports.figures import selection
from vadbench.reports.figures.charts import MAX_POINTS, thinned
from vadbench.reports.run_report import write_run_report


def figure(compared, name):
    return next(figure for figure in compared.figures if figure.name.startswith(name))


def test_the_page_holds_every_kind_of_figure_and_fetches_nothing(runs):
    make_result(runs / "a", "grid_inpaint", pictured=True, about={"fidelity": "approximate"})
    without = {"variant_of": "grid_inpaint", "figures": ["motion_loss"]}
    make_result(runs / "b", "grid_inpaint_no_motion", pictured=True, about=without)
    make_result(runs / "c", "grid_inpaint", settings={"memory.items": "100"})
    compared = compare(runs)
    kinds = [figure.name.split()[0] for figure in compared.figures]
    assert kinds == ["roc", "scores", "stages", "error", "motion", "mistakes", "sweep"]
    assert any("grid_inpaint (approximate)" in label for label in figure(compared, "roc").legend)
    page = compared.render("html")
    assert all(link.startswith(("#", "data:image/jpeg")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert "<script" not in page


def test_curves_agree_with_the_record(runs):
    make_result(runs / "a", clips=make_clips(frames=200), native=Native(skip_first=4))
    compared = compare(runs)
    (roc,) = figure(compared, "roc").plots[0].curves
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(compared.entries[0].auc("native"), abs=0.002)
    plot = figure(compared, "scores").plots[0]
    assert (plot.curves[0].x[0], plot.curves[0].x[-1], plot.shaded) == (4, 199, [(50, 101)])


def test_the_error_crop_is_where_the_error_is(runs):
    for method in "ab":
        make_result(runs / method, method, pictured=True)
    panels = figure(compare(runs), "error crops").strips[0].panels
    assert [image.getpixel((45, 30)) for _, image in panels[1:]] == [(255, 255, 0)] * 3


@given(st.integers(1, 5000), st.data())
def test_thinning_keeps_a_single_frame_peak(length, data):
    values = np.zeros(length)
    values[peak := data.draw(st.integers(0, length - 1))] = 1
    curve = thinned(np.arange(length), values)
    assert len(curve.x) <= MAX_POINTS
    assert curve.x[np.argmax(curve.y)] == peak


@pytest.mark.parametrize("name", ["../../secret.png", "{runs}/secret.png", "link.png", "text.png", "gone.png", "a\0b"])
def test_a_picture_outside_its_folder_or_unreadable_is_left_out(runs, name):
    folder = make_result(runs / "a", pictured=True)
    Image.new("RGB", (9, 9)).save(runs / "secret.png")
    (folder / "pictures" / "link.png").symlink_to(runs / "secret.png")
    (folder / "pictures" / "text.png").write_text("<svg onload=alert(1)>")
    record = json.loads((folder / "record.json").read_text())
    record["pictures"] = [{**record["pictures"][0], "panels": {"frame": name.format(runs=runs), "error": "error.png"}}]
    (folder / "record.json").write_text(json.dumps(record))
    assert compare(runs).render("html").count("<img") == 1


def test_scores_that_are_not_the_records_are_not_drawn(runs, cli):
    other = make_result(runs.with_name("other"), clips=make_clips(3))
    (make_result(runs / "a") / "scores.csv").write_bytes((other / "scores.csv").read_bytes())
    outcome = cli("compare", "--format", "html")
    assert (outcome.status, "<svg" in outcome.out) == (0, False)
    assert "does not hold the clips" in outcome.err


def test_pictures_on_the_page_are_bounded(runs, monkeypatch):
    monkeypatch.setattr(selection, "PICTURED_METHODS", 4)
    for index in range(12):
        make_result(runs / str(index), f"method{index}", pictured=True)
    mistakes = figure(compare(runs), "mistakes")
    assert len(mistakes.strips) == 4
    assert "first 4 of 12" in mistakes.title


def test_figures_are_saved_inside_their_folder_whatever_the_names(runs, tmp_path):
    make_result(runs / "a", r"_$\nonsense{$ 中", test="../../up", clips=make_clips(2, prefix="$^"), pictured=True)
    paths = compare(runs).save_figures(tmp_path / "figures")
    assert sorted(paths) == sorted((tmp_path / "figures").iterdir())
    assert [path.read_bytes()[1:4] for path in paths] == [b"PDF", b"PNG"] * 4


def test_a_run_report_shows_metrics_controls_curves_and_pictures(runs, shipped):
    make_control(shipped / "control", auc=0.95)
    make_result(runs / "tests" / "ped2", auc=0.912, pictured=True)
    make_result(runs / "tests" / "ped1", train="ped2", test="ped1", auc=0.734)
    (runs / "training.csv").write_text("step,lr,loss,unused\n1,0.1,2.0,\n2,0.1,1.0,\n")
    page = write_run_report(runs).read_text(encoding="utf-8")
    for expected in ("91.2", "73.4", "does not beat the controls", "Ped2 to Ped1", "false alarm", "Training loss"):
        assert expected in page


def test_a_run_report_shows_a_plugins_metrics_in_their_own_units(runs):
    make_result(runs / "tests" / "ped2", other_metrics={"<delay>": 12.5})
    assert "<dt>&lt;delay&gt; (Ped2, cpu)</dt><dd>12.5</dd>" in write_run_report(runs).read_text(encoding="utf-8")


def test_curves_are_the_mean_over_seeds(runs):
    for seed, skill in enumerate([0.0, 3.0]):
        make_result(runs / str(seed), seed=seed, skill=skill)
    compared = compare(runs)
    (roc,) = figure(compared, "roc").plots[0].curves
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(compared.entries[0].auc("native"), abs=0.002)
    both, *singles = (figure(compare(runs / name), "scores").plots[0].curves[0].y for name in ("", "0", "1"))
    assert both == pytest.approx(np.mean(singles, axis=0))


def test_categories_are_not_joined_and_error_maps_have_a_colour_bar_and_the_true_outline(runs):
    make_result(runs / "b", settings={"memory": "mnad"})
    path = make_result(runs / "a", pictured=True) / "record.json"
    record = json.loads(path.read_text())
    record["pictures"][0]["outlines"] = [[[0.1, 0.1], [0.5, 0.1], [0.5, 0.5]]]
    path.write_text(json.dumps(record))
    compared = compare(runs)
    panels = dict(figure(compared, "stages").strips[0].panels)
    assert [panels[name].getpixel((20, 6))[1] for name in ("frame", "error map", "output")] == [255, 255, 0]
    before, _, sweep = compared.render("html").rpartition("Sweep of")
    assert 'class="heat"' in before and "<circle" in sweep and "<polyline" not in sweep
