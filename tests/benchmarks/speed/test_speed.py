import json

import pytest

from tests.support.tiny import TINY, as_options


def test_both_contenders_run_and_give_the_same_scores(cli, tiny_dataset):
    options = "--method", "blur_memory", "--dataset", tiny_dataset, "--profile", "smoke", "--device", "cpu"
    outcome = cli("speed", *options, "--seconds", 0.2, "--json", *as_options(TINY))
    train, score = map(json.loads, outcome.out.splitlines())
    assert (train["case"], score["case"]) == ("train", "score")
    assert all(line["ratio"] == pytest.approx(line["fps"] / line["baseline_fps"]) for line in (train, score))
    assert score["max_score_difference"] < 1e-4
    assert score["parameters"] == 88_263 and score["flops"] > 2 * 32 * 32 * 49 * 16
