import pytest

import vadbench
from tests.support.records import make_result


def test_changes_are_from_the_clean_results_of_the_same_seeds(tmp_path):
    aucs = {("", 0): 0.9, ("", 1): 0.8, ("noise=10", 0): 0.7, ("noise=10", 1): 0.6, ("noise=5", 1): 0.75}
    aucs |= {("noise=5", 2): 0.1, ("compression=10", 0): 0.5, ("compression=40", 0): 0.85}
    for (corruption, seed), auc in aucs.items():
        make_result(tmp_path / f"{corruption}{seed}", auc=auc, seed=seed, corruption=corruption)
    make_result(tmp_path / "never_corrupted", "mnad_pred")
    compared = vadbench.compare(tmp_path, table="robustness", protocol="standard")
    facts = [each for each in compared.facts() if each["table"] == "robustness"]
    assert [(each["corruption"], each["value"], each["change"], each["seeds"]) for each in facts] == [
        ("", pytest.approx(0.85), None, 2),
        ("noise=5", 0.75, -0.05, 1),
        ("noise=10", pytest.approx(0.65), -0.2, 2),
        ("compression=40", 0.85, -0.05, 1),
        ("compression=10", 0.5, -0.4, 1),
    ]
    assert "noise=52 is on corrupted footage" in compared.render("md").replace("\\", "")
    for format in ("terminal", "md", "latex", "html"):
        assert "change from the clean footage" in compared.render(format, width=400)


def test_without_such_a_result_the_command_is_named(tmp_path):
    make_result(tmp_path / "clean")
    with pytest.raises(vadbench.UserError, match="vadbench test --corrupt"):
        vadbench.compare(tmp_path, table="robustness")
