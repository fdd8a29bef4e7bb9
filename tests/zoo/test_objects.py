"""The parts of methods on objects, each against a plain statement of what it should give."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st
from sklearn.mixture import GaussianMixture

from tests.support.plaza import CLIPS, LENGTH, RUNNER, RUNNING, SIZE, as_tracks, filmed, people, write_plaza
from tests.support.tiny import CPU, built, recipe
from tests.support.videos import find_clips
from vadbench.data.video.pacing import Pacing, Shot
from vadbench.engine.objects import score_objects
from vadbench.engine.streams import Engine
from vadbench.engine.training.trainer import train
from vadbench.errors import UserError
from vadbench.registry.catalog import list_components
from vadbench.registry.method import to_signed
from vadbench.registry.schema import Scoring
from vadbench.zoo.objects.evidence import BENEFIT_OF_DOUBT, FrameMaximum, along_tracks
from vadbench.zoo.objects.mixture import Mixture
from vadbench.zoo.objects.mulde import Mulde
from vadbench.zoo.objects.neighbours import Neighbours
from vadbench.zoo.objects.patches import cut_out
from vadbench.zoo.objects.sample import Sample
from vadbench.zoo.objects.sources import MotionBoxes
from vadbench.zoo.objects.trackers import ByteTrack

ROWS = CLIPS["testing"]["a"]
# Frames and ids of boxes, with gaps, and with several boxes of no track in one frame.
scattered = st.sets(st.tuples(st.integers(0, 19), st.integers(-3, 2)), max_size=40).map(
    lambda pairs: as_tracks(np.array([(f, max(i, -1), 40, 40, 9, 9) for f, i in sorted(pairs)]).reshape(-1, 6), 20)
)


def features(name, settings=None):
    settings = {f"object_features.{name}.{key}": value for key, value in (settings or {}).items()}
    method = built("track_bank", {"object_features": [name], "motion": "dis_flow", **settings})
    return method.cue_parts[0].features


@given(scattered)
def test_evidence_is_a_mean_over_the_tracks_own_past(tracks):
    scores = np.where(np.arange(len(tracks)) % 5 == 4, np.nan, np.random.default_rng(0).random(len(tracks)))

    def mean(row, span):
        same = tracks.ids == tracks.ids[row] if tracks.ids[row] >= 0 else np.arange(len(tracks)) == row
        own = scores[same & (tracks.frames <= tracks.frames[row]) & (tracks.frames >= tracks.frames[row] - span)]
        return np.nansum(own) / (np.isfinite(own).sum() + BENEFIT_OF_DOUBT)

    expected = [(mean(row, 2) + mean(row, 30)) / 2 for row in range(len(tracks))]
    np.testing.assert_allclose(along_tracks(scores[None], tracks, [2, 30])[0], expected, atol=1e-6)


@given(scattered, st.integers(0, 8))
def test_a_lost_track_fades_until_it_is_found_again(tracks, hold):
    scores, expected = np.random.default_rng(0).random(len(tracks)).astype(np.float32), np.zeros(20)
    boxes = set(zip(tracks.frames, tracks.ids, strict=True))
    for frame, track, score in zip(tracks.frames, tracks.ids, scores, strict=True):
        expected[frame] = max(expected[frame], score)
        for later in range(frame + 1, min(frame + hold, 20)):
            if track < 0 or (later, track) in boxes:
                break
            expected[later] = max(expected[later], score * (1 - (later - frame) / hold))
    np.testing.assert_allclose(FrameMaximum(tracks, hold)(scores), expected, atol=1e-6)


def test_what_leaves_the_picture_is_not_held():
    leaving = as_tracks(np.array([(0, 1, SIZE[1] - 10, 40, 10, 22)]), 4)
    assert FrameMaximum(leaving, 8)(np.ones(1)).tolist() == [1, 0, 0, 0]


def test_speeds_are_in_box_heights_a_frame_also_across_a_gap():
    tracks = as_tracks(np.array([(frame, 1, 3 * frame, 40 - frame, 10, 20) for frame in range(30) if frame != 17]))
    size = np.log(20 / SIZE[0])
    np.testing.assert_allclose(features("velocity")(tracks), [[0.15, -0.05, size]] * 29, rtol=1e-5)
    shape = features("shape")(tracks)
    assert np.isnan(shape[:9, 0]).all()  # Their windows reach back to the box at the border.
    np.testing.assert_allclose(shape[9:], [[0.15, -0.05, 0.15, -0.05, np.log(0.5), size]] * 20, rtol=1e-5)


def test_a_box_that_merges_with_another_has_not_moved():
    tracks = as_tracks(np.array([(frame, 1, 20, 40, 10 if frame < 9 else 40, 20) for frame in range(20)]))
    assert not features("velocity")(tracks)[:, :2].any()


def test_a_pose_is_the_same_at_any_place_and_size():
    joints = np.array([[2, 2, 1], [3, 6, 1], [6, 10, 1]], np.float32)
    tracks = as_tracks(ROWS[:2])
    rows = features("pose")(tracks.with_columns({"keypoints": np.stack([joints, 3 * joints + 7])}))
    np.testing.assert_allclose(rows, [[0, 0, 0.25, 0.5, 1, 1]] * 2)
    assert np.isnan(features("pose")(tracks)).all()


def test_the_flow_in_a_box_has_its_objects_speed_and_direction():
    tracks = as_tracks(np.array([(frame, 1, 20 + 2 * frame, 36, 10, 22) for frame in range(12)]), 12)
    frames = torch.from_numpy(filmed(np.c_[tracks.frames, tracks.ids, tracks.boxes])[:12, ..., None])
    rows = features("flow", {"directions": 4}).rows(frames, tracks)
    assert not rows[0].any()
    np.testing.assert_allclose(rows[2:], [[2, 0, 0, 0]] * 10, atol=0.25)


def test_an_embedding_is_that_of_the_real_weights():
    import timm

    embedding, image = features("embedding", {"side": 28}), torch.randint(256, (1, *SIZE, 3), dtype=torch.uint8)
    embedding.load_pretrained()
    rows = embedding.rows(image, as_tracks(np.array([(0, 1, 30, 20, 28, 28)]), 1))
    real = timm.create_model("vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=28).eval()
    crop = (image[:, 20:48, 30:58] / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    np.testing.assert_allclose(rows, real(crop.movedim(3, 1)).detach(), atol=1e-3)


def test_objects_are_found_where_things_move_and_cut_out_exactly():
    frames = -torch.ones(3, 1, 64, 64)
    frames[2, :, 20:32, 40:52] = 1
    boxes, images = MotionBoxes().find(frames), torch.rand(2, 3, 1, 64, 64)
    assert boxes.tolist() == [[37, 17, 55, 35, 1]]
    crops = cut_out(images, boxes[:, :4], torch.tensor([1]), 18)
    torch.testing.assert_close(crops[0], images[1, :, :, 17:35, 37:55], atol=1e-5, rtol=0)


def test_detr_finds_the_people_that_another_detector_found(data_root):
    from torchvision.ops import box_iou

    from vadbench.data.datasets.dataset import open_dataset
    from vadbench.data.track_files import read_track_file
    from vadbench.registry.schema import FrameShape

    source = built("box_count", {"objects": "detr"}).source
    source.load_pretrained()
    clip = open_dataset("ped2", data_root, train=False).test[3]
    frame = next(clip.read(FrameShape(height=240, width=360), 90, 91))
    found = source.find(to_signed(torch.from_numpy(frame))[None])[:, :4]
    known = read_track_file(data_root / "UCSDped2/tracks/testing/04.txt").tracks(1, 180, (240, 360)).between(90, 91)
    assert (box_iou(torch.from_numpy(known.boxes), found).amax(1) > 0.5).float().mean() > 0.7


@pytest.mark.parametrize("step", [1, 7, LENGTH])
def test_the_tracker_gives_each_person_one_id_in_calls_of_any_length(step):
    tracks, tracker = as_tracks(ROWS[ROWS[:, 0] % 9 != 5]), ByteTrack()
    tracker.start_clip(None)
    parts = (tracks.between(start, min(start + step, LENGTH)) for start in range(0, LENGTH, step))
    ids = np.concatenate([tracker.link(replace(part, ids=np.full(len(part), -1))) for part in parts])
    assert len(set(zip(ids, tracks.ids, strict=True))) == len(set(ids)) == 3


def test_a_sample_is_even_and_bounded():
    sample = Sample(500, 0)
    for clip in range(50):
        sample.add(np.where(np.arange(400) % 2, clip, np.nan)[:, None], clip, np.arange(400))
        assert sample._count <= 1000
    rows, clips = sample.drawn()
    assert np.array_equal(rows[:, 0], clips) and len(rows) == 500
    assert np.bincount(clips // 10).min() > 70


def test_the_mixture_gives_scikit_learns_likelihood():
    rows = torch.randn(400, 3, generator=torch.Generator().manual_seed(0)) @ torch.tensor(
        [[9, 1, 0], [0, 1, 0], [0, 0, 0.1]]
    )
    scores = Mixture(components=1).learn(rows, torch.zeros(400))
    expected = -GaussianMixture().fit(rows.double()).score_samples(rows.double())
    np.testing.assert_allclose(scores - scores.mean(), expected - expected.mean(), atol=0.02)


def test_a_rare_context_need_not_count():
    torch.manual_seed(0)
    context, density = torch.randn(4000) * 3 + 5, Mixture(components=1, context=0)
    density.has_context = True
    density.learn(torch.stack([2 * context + torch.randn(4000), context], 1), torch.zeros(4000))
    usual, rare_context, surprise = density(torch.tensor([[10.0, 5], [28, 14], [12, 5]])).tolist()
    assert rare_context == pytest.approx(usual, abs=0.05) and surprise == pytest.approx(usual + 2, abs=0.2)


def test_neighbours_are_bounded_and_a_training_row_never_meets_its_own_clip():
    rows, density = torch.tensor([[0.0], [1], [10], [12], [50]]) + 1e4, Neighbours(items=4)
    assert density.learn(rows, torch.tensor([0, 0, 1, 1, 1])).tolist() == [100, 81, 81, 121, 49**2]
    assert density(rows).tolist() == [0, 0, 0, 0, 38**2]


def test_mulde_learns_the_slope_of_a_gaussian_and_flags_what_lies_between_two():
    torch.manual_seed(0)
    density = Mulde(width=32, steps=400, batch=256, lr=5e-3, anchor=0, levels=2)
    density.learn(torch.randn(2000, 1), torch.zeros(2000))
    # With noise of spread 1 the variance is 2, so the negative log-density is x² / 4.
    energies = density._at_all_levels(torch.tensor([[0.0], [2], [-2]]))[:, -1]
    assert (energies[1:].mean() - energies[0]).item() == pytest.approx(1, abs=0.25)
    normal = density.learn(torch.randn(2000, 1) * 0.3 + torch.randint(2, (2000, 1)) * 6, torch.zeros(2000))
    assert density(torch.tensor([[3.0]])) > normal.quantile(0.99)


@pytest.fixture(scope="module")
def plaza(tmp_path_factory):
    return write_plaza(tmp_path_factory.mktemp("plaza"), text=None, video=True)


KINDS = [[entry.name for entry in list_components(kind)] for kind in ("object_features", "density")]
QUICK = {"embedding": {"object_features.embedding.name": "test_resnet.r160_in1k"}}


@pytest.mark.parametrize(("cue", "density"), list(product(*KINDS)))
def test_any_features_work_with_any_density_and_a_stream_scores_as_a_whole_clip(cue, density, plaza, monkeypatch):
    monkeypatch.setattr("vadbench.zoo.objects.pixel_features.Embedding.load_pretrained", lambda self: None)
    parts = {"object_features": list({cue, "velocity"}), "densities": [density], "motion": "dis_flow"}
    settings = {**parts, "method.evidence": [4, 12], "method.hold": 6, **QUICK.get(cue, {})}
    method = train(recipe("track_bank", settings), find_clips(plaza / "training")[:2], 0, CPU).method
    clip = find_clips(plaza / "testing")[0]
    ((whole, regions),) = score_objects(Engine(method, Scoring(), CPU), [Shot(clip, Pacing(None, False).plan(clip))])
    assert regions.frames[regions.scores.argmax()] in range(RUNNING.start, RUNNING.stop + 2)
    streamed = Engine(method, Scoring(batch=5), CPU).score_windows(list(clip.read(method.shape)), LENGTH, "a")
    for name, values in streamed.items():
        np.testing.assert_allclose(values, whole[name][: -method.lookahead], rtol=2e-3, atol=2e-3)


def test_the_runner_is_the_flagged_object_and_scores_never_look_past_the_lookahead():
    class Normal:
        def tracks(self, method):
            return ((seed, as_tracks(people(seed))) for seed in range(20, 30))

    method, tracks = built("track_bank"), as_tracks(ROWS)
    method.fit(Normal())
    scores = method.score_tracks(tracks)
    assert scores.objects[tracks.ids == RUNNER].min() > scores.objects[tracks.ids != RUNNER].max()
    for known in (27, 40, 50):
        early = method.score_tracks(tracks.between(0, known)).frames
        np.testing.assert_allclose(early[: -method.lookahead], scores.frames[: known - method.lookahead], rtol=1e-5)
    assert not method.score_tracks(tracks[:0]).frames.any()


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("track_bank", {"object_features": ["flow"]}, "needs an optical flow"),
        ("track_bank", {"densities": ["mixture", "mulde"]}, "has 2 densities"),
        ("track_bank", {"densities.mixture.features": ["veloctiy"]}, "velocity"),
        ("ai_vad", {"object_features.embedding.name": "nothing"}, "timm has no model"),
        ("ai_vad", {"object_features.embedding.name": "hf-hub:a/b"}, "embedding"),
        ("vec", {"objects": "auto", "train.crop": 16}, "whole frames"),
        ("vec", {"objects": "auto", "method.detector": True}, "faster_rcnn"),
    ],
)
def test_parts_that_do_not_fit_are_refused(name, settings, cause):
    with pytest.raises(UserError, match=cause):
        built(name, settings)
