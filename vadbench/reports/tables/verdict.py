"""The cell that says whether an experiment's gain over another is more than chance."""

from collections.abc import Sequence

from vadbench.errors import UserError
from vadbench.registry.schema import Protocol
from vadbench.reports.entries import BenchmarkEntry, grouped
from vadbench.reports.sources import EXTERNAL
from vadbench.reports.tables.table import BORROWED_SPREAD, CLIPS_ONLY, Cell

WITHIN_NOISE = "within noise"
Pair = tuple[BenchmarkEntry, BenchmarkEntry]  # An arm and its baseline.


def why_unlike(a: BenchmarkEntry, b: BenchmarkEntry) -> str:
    """Empty if they can be compared."""
    if a.condition.test_set != b.condition.test_set:
        return "The two runs differ in their labels or clips."
    if a.record.adaptation_frames != b.record.adaptation_frames:
        return "The two runs score different frames: adaptation frames are left out."
    profiles = {entry.record.profile for entry in (a, b) if not entry.is_control} - {EXTERNAL}
    return f"The two runs differ in profile: {' and '.join(map(repr, sorted(profiles)))}." if len(profiles) > 1 else ""


def baselines_for(
    arms: Sequence[BenchmarkEntry], candidates: Sequence[BenchmarkEntry]
) -> dict[BenchmarkEntry, BenchmarkEntry | None]:
    """One column means one baseline. Where datasets differ in their nearest, the one that meets most arms stands."""
    kinds = grouped(candidates, lambda each: (each.record.method, each.settings, each.shipped)).values()
    nearest = [_baseline_for(arm, candidates) for arm in arms]
    choices = [{arm: _baseline_for(arm, kind) for arm in arms} for kind in kinds if set(kind) & set(nearest)]
    return max(choices, key=lambda found: sum(map(bool, found.values())), default=dict.fromkeys(arms))


def _baseline_for(arm: BenchmarkEntry, candidates: Sequence[BenchmarkEntry]) -> BenchmarkEntry | None:
    """Of the experiments that the name fits, a comparable one with the fewest settings; the user's before ours."""

    def distance(entry: BenchmarkEntry) -> tuple[int, bool, bool]:
        return len(entry.record.settings), entry.shipped, entry.condition != arm.condition

    fitting = [
        each
        for each in candidates
        if not why_unlike(arm, each) and (each.is_control or each.condition.train == arm.condition.train)
    ]
    nearest = [each for each in fitting if distance(each) == min(map(distance, fitting))]
    if len(labels := {each.label for each in nearest}) > 1:
        raise UserError(f"The baseline could be {' or '.join(sorted(labels))}. Name one as RECIPE:SETTING=VALUE.")
    return max(nearest, key=lambda each: each.record.created, default=None)


def verdict_cell(arm: BenchmarkEntry, baseline: BenchmarkEntry, protocol: Protocol, comparisons: int) -> Cell:
    from vadbench.benchmarks.evaluation.gain import gain
    from vadbench.reports.scores import on_shared_frames

    scores, labels = on_shared_frames([*arm.results, *baseline.results], protocol)
    sides = [scores[: len(arm.results)], scores[len(arm.results) :]]
    # A control learns nothing, so every seed of it would be this one.
    sides = [
        side * 2 if each.is_control and len(side) == 1 else side
        for each, side in zip((arm, baseline), sides, strict=True)
    ]
    found = gain(sides[0], sides[1], labels, comparisons)
    repeated = [len(each.results) > 1 for each in (arm, baseline) if not each.is_control]
    caveats = () if all(repeated) else (BORROWED_SPREAD,) if any(repeated) else (CLIPS_ONLY,)
    if found.interval is None:
        return Cell(found.value, signed=True, remark="too few clips to tell")
    clear = "needs more seeds" if CLIPS_ONLY in caveats else "gain" if found.value > 0 else "loss"
    remark = clear if found.is_clear else WITHIN_NOISE
    return Cell(found.value, interval=found.interval, signed=True, remark=remark, caveats=caveats)


def verdict_remarks(pairs: Sequence[Pair], protocols: Sequence[Protocol]) -> list[str]:
    corrected = f", corrected for {len(pairs)} comparisons (Bonferroni)" if len(pairs) > 1 else ""
    each_apart = ", under each protocol apart" if corrected and len(protocols) > 1 else ""
    remarks = [
        f"A difference in AUC has a 95% interval over seeds and clips together{corrected}{each_apart}. "
        "It is more than noise when that leaves out zero."
    ]
    if "native" in protocols and any(a.record.native != b.record.native for a, b in pairs):
        remarks.append("Under native it includes the sides' own post-processing, on the frames that both count.")
    return remarks
