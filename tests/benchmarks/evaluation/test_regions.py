"""RBDC and TBDC, and the regions of error maps, against plain loops."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage

from vadbench.benchmarks.evaluation.evaluator import EvalContext
from vadbench.benchmarks.evaluation.map_regions import MapCutter
from vadbench.benchmarks.evaluation.pixel import on_grid
from vadbench.benchmarks.evaluation.regions import RegionEvaluator
from vadbench.data.datasets.true_regions import TrueRegions
from vadbench.data.labels import Labels
from vadbench.data.region_files import RegionWriter, read_plain_boxes
from vadbench.data.regions import Regions, connected_boxes
from vadbench.registry.schema import Native

BOX, ELSEWHERE = [0, 0, 9, 9], [50, 50, 59, 59]


def criteria(flagged, true, length):
    truth = TrueRegions(true, dict.fromkeys(true, range(length)), derived=False)
    evaluator = RegionEvaluator(EvalContext(Labels({}, ""), {}, Native(), regions=truth))
    evaluator.reset()
    for clip, regions in flagged.items():
        evaluator.process_regions(clip, regions)
    return [evaluator.evaluate()[name] for name in ("rbdc", "tbdc")]


def pixels(box):
    return {(x, y) for x in range(int(box[0]), int(box[2]) + 1) for y in range(int(box[1]), int(box[3]) + 1)}


def plain_loop(flagged, true, length):
    regions = [
        (clip, each.frames[i], pixels(each.boxes[i]), each.tracks[i])
        for clip, each in true.items()
        for i in range(len(each))
    ]
    boxes = []
    for clip, each in flagged.items():
        for i in range(len(each)):
            own = pixels(each.boxes[i])
            here = [(n, theirs) for n, (*place, theirs, _) in enumerate(regions) if place == [clip, each.frames[i]]]
            hits = {n for n, theirs in here if 10 * len(own & theirs) >= len(own | theirs)}
            boxes.append((each.scores[i], -np.inf if each.until is None else each.until[i], hits))
    tracks = {}
    for n, (clip, _, _, track) in enumerate(regions):
        tracks.setdefault((clip, track), set()).add(n)
    curve = [np.zeros(3)]
    for threshold in sorted({end for box in boxes for end in box[:2]}, reverse=True):
        standing = [hits for score, until, hits in boxes if until < threshold <= score]
        found = set().union(*standing)
        followed = sum(len(found & own) / len(own) >= 0.1 for own in tracks.values())
        point = standing.count(set()) / (length * len(true)), len(found) / len(regions), followed / len(tracks)
        curve.append(np.maximum(curve[-1], point))
    curve.append(np.array([curve[-1][0] + 1, *curve[-1][1:]]))
    area = np.zeros(2)
    for start, end in pairwise(curve):
        if (width := min(end[0], 1) - start[0]) > 0:
            area += width * (start[1:] + (end[1:] - start[1:]) * width / (end[0] - start[0]) / 2)
    return area


def random_boxes(random, count):
    corners = random.integers(0, 10, (count, 2))
    return np.hstack([corners, corners + random.integers(0, 8, (count, 2))])


@pytest.mark.parametrize("seed", range(60))
def test_random_boxes_with_ties_in_any_order_agree_with_a_plain_loop(seed):
    random, flagged, true = np.random.default_rng(seed), {}, {}
    length = int(random.integers(1, 35))
    for clip in "abc":
        tracks, frames = np.nonzero(random.random((3, length)) < {"a": 1, "b": 0.4, "c": 0}[clip])
        true[clip] = Regions(frames, random_boxes(random, len(frames)), np.ones(len(frames)), 7 * tracks)
        count = int(random.integers(0, 4 * length))
        scores = random.integers(-3, random.choice([-2, 4, 100]), count)
        until = scores - random.integers(1, 6, count) if seed % 2 else None
        flagged[clip] = Regions(random.integers(0, length, count), random_boxes(random, count), scores, until=until)
    measured = criteria(flagged, true, length)
    assert measured == pytest.approx(plain_loop(flagged, true, length), abs=1e-12)
    shuffled = [{clip: each[clip][random.permutation(len(each[clip]))] for clip in "cba"} for each in (flagged, true)]
    assert criteria(*shuffled, length) == measured


@pytest.mark.parametrize(
    ("boxes", "scores", "expected"),
    [
        ([BOX, BOX, ELSEWHERE], [3, 2, 1], 1),  # A second box on a region is not false.
        ([ELSEWHERE, BOX], [2, 1], 0.75),
        ([ELSEWHERE, BOX], [1, 1], 0.875),
        ([[0, 0, 9, 0]], [1], 1),  # Just a tenth, with both corners inside.
        ([[0, 0, 8, 0]], [1], 0),
        ([*[ELSEWHERE] * 5, BOX], [2] * 5 + [1], 0),
        ([], [], 0),
    ],
)
def test_figures_worked_by_hand(boxes, scores, expected):
    flagged, true = Regions(np.zeros(len(boxes)), boxes, scores), Regions([0], [BOX], [1], 0)
    assert criteria({"a": flagged}, {"a": true}, 4) == [expected] * 2


def scipy_boxes(flagged):
    parts = ndimage.find_objects(ndimage.label(flagged, np.ones((3, 3)))[0])
    return sorted([x.start, y.start, x.stop - 1, y.stop - 1] for y, x in parts)


@pytest.mark.parametrize("share", [0, 0.1, 0.4, 0.6, 1])
def test_connected_parts_are_scipys_also_inside_holes(share):
    for flagged in np.random.default_rng(0).random((10, 30, 40)) < share:
        assert sorted(connected_boxes(flagged).tolist()) == scipy_boxes(flagged)


def cut(maps, batch=2, size=(64, 64)):
    cutter = MapCutter(size)
    for start in range(0, len(maps), batch):
        cutter.add(range(len(maps))[start : start + batch], maps[start : start + batch])
    regions = cutter.regions()
    return regions[np.lexsort([*regions.boxes.T, regions.scores, regions.frames])]


def as_lists(regions):
    return {name: None if column is None else column.tolist() for name, column in vars(regions).items()}


@pytest.fixture(scope="module")
def maps():
    return ndimage.gaussian_filter(np.random.default_rng(0).random((20, 48, 80), np.float32), (0, 2, 2)) ** 8


def test_a_band_holds_the_connected_parts_of_a_threshold_within_it(maps):
    regions, grid = cut(maps[:1]), on_grid(maps[0]).astype(np.float32)
    bands = set(zip(regions.scores, regions.until, strict=True))
    assert len(bands) == 10
    assert np.float32(regions.scores.max()) == grid.max()
    for high, low in bands:
        boxes = sorted(regions.boxes[regions.scores == high].tolist())
        assert any(boxes == scipy_boxes(grid >= level) for level in np.sort(grid[(grid > low) & (grid <= high)])[::-1])


def test_a_frames_regions_owe_nothing_to_the_batch_other_frames_or_the_scale(maps):
    regions = cut(maps)
    assert as_lists(regions) == as_lists(cut(maps, 7)) == as_lists(cut(maps, 20))
    assert as_lists(regions.within(range(17, 18))) | {"frames": 0} == as_lists(cut(maps[17:18])) | {"frames": 0}
    assert np.array_equal(cut(maps * 2.0**-30).boxes, regions.boxes)


def test_regions_are_in_the_clips_pixels_and_an_empty_map_has_none():
    maps = np.zeros((2, 64, 64), np.float32)
    maps[1, 10:20, 58:] = 1
    regions = cut(maps, size=(128, 640))
    assert set(regions.frames) == {1} and regions.boxes[0].tolist() == [560, 16, 639, 43]
    assert len(cut(maps[:1])) == 0


def test_saved_regions_come_back_exactly(maps, tmp_path):
    nested = cut(maps)
    objects = replace(nested, boxes=(nested.boxes + 0.1).round(1), scores=nested.scores / 3, tracks=5, until=None)
    for regions in (nested, objects):
        writer, clips = RegionWriter(), {"empty": regions[:0], '=1+1, "é"': regions, "007": regions[:3]}
        for clip, own in clips.items():
            writer.add(clip, own)
        writer.save(tmp_path / "regions.csv.gz")
        read = read_plain_boxes(tmp_path / "regions.csv.gz")
        assert {c: as_lists(own) for c, own in read.items()} == {c: as_lists(own) for c, own in clips.items() if own}


def test_frames_take_the_boxes_of_the_frames_that_stand_for_them():
    taken = Regions([3, 1, 3], [BOX] * 3, [30, 10, 31]).taken_from(np.array([1, 1, 2, 3, 3]))
    assert (taken.frames.tolist(), taken.scores.tolist()) == ([0, 1, 3, 3, 4, 4], [10, 10, 30, 31, 30, 31])
