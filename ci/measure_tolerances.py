"""Set the quick cases' expected AUCs and tolerances from their spread: python -m ci.measure_tolerances [METHOD...]

Each case is repeated with other seeds, on another number of threads, and in fp32, as on a processor without bf16.
"""

import statistics
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import torch

from vadbench.benchmarks.regression.cases import DEFAULT_FILE, Case, read_cases, write_cases
from vadbench.benchmarks.runs.experiment import prepare
from vadbench.benchmarks.runs.runner import run_experiment

# Seed offset, threads and settings.
REPEATS = [(0, 1, {}), (1, 1, {}), (2, 1, {}), (0, 2, {}), (0, 1, {"train.precision": "fp32"})]
DEVIATIONS = 4
# Five repeats can lie close together by luck.
LEAST_BY_CHANCE = 0.03
LEAST_WITH_FLOW = 0.005  # Its search rounds differently on other processors.
LEAST = 0.001


def auc(case: Case, offset: int, threads: int, settings: dict[str, str]) -> float:
    torch.set_num_threads(threads)
    with tempfile.TemporaryDirectory() as out:
        request = case.request(None, "cpu", Path(out))
        request = replace(request, seeds=[case.seed + offset], settings={**request.settings, **settings})
        (result,) = run_experiment(prepare(request))
    return result.auc[case.protocol]


def measured(case: Case) -> Case:
    recipe = prepare(case.request(None, "cpu", Path())).recipe
    # `random` is seeded by the pixels, which another OpenCV may round differently.
    by_chance = "losses" in recipe.groups or case.method == "random"
    least = LEAST_BY_CHANCE if by_chance else LEAST_WITH_FLOW if "motion" in recipe.parts else LEAST
    # Otherwise, one seed gives one result on any machine.
    values = [auc(case, *repeat) for repeat in REPEATS if by_chance or repeat[0] == 0]
    tolerance = max(DEVIATIONS * statistics.stdev(values), least)
    print(f"{case.name}: {' '.join(f'{value:.4f}' for value in values)}; tolerance {tolerance:.3f}", flush=True)
    return case.model_copy(update={"auc": round(statistics.mean(values), 4), "tolerance": round(tolerance, 3)})


if __name__ == "__main__":
    cases = read_cases(DEFAULT_FILE)
    for number, case in enumerate(cases):
        if not case.full and case.method in (sys.argv[1:] or [case.method]):
            cases[number] = measured(case)
            write_cases(DEFAULT_FILE, cases)
