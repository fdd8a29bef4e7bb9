import json
import pickle
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, strategies as st

import vadbench
from tests.support import layouts
from vadbench.benchmarks.records import Record
from vadbench.data.datasets.dataset import open_dataset
from vadbench.data.scorefile import read_own_scores
from vadbench.data.stored import read_stored
from vadbench.errors import UserError

_random = np.random.default_rng(0)
SCORES = {"01": _random.random(30) + 0.5 * (np.arange(30) // 10 == 1), "02": _random.random(24)}
ROWS = [(clip, frame, value) for clip, values in SCORES.items() for frame, value in enumerate(values.tolist())]


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return layouts.own(tmp_path_factory.mktemp("own"))


def table(path, rows, header="clip,frame,score", separator=","):
    path.write_text("\n".join([header, *(separator.join(map(str, row)) for row in rows)]), encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("options", "key", "answers"),
    [
        ([], "auc", (0.957453, 0.730773)),
        (["--skip-first", 4], "auc", (0.958793, 0.729316)),
        (["--smooth", 3], "auc", (0.974976, 0.736922)),
        (["--normalize", "none"], "auc", (0.882348, 0.616252)),
        ([], "macro_auc", (0.979353, 0.798801)),
        ([], "macro_clips", (8, 106)),
        ([], "ap", (0.988116, 0.656020)),
        ([], "frames", (2010, 40791)),
    ],
)
def test_known_answers_for_released_scores(cli, data_root, options, key, answers):
    for name, answer in zip(("ped2", "sht"), answers, strict=True):
        scores = data_root / f"scores/ammcnet_{name}.csv"
        outcome = cli(
            "eval", scores, "--dataset", name, "--data-root", data_root, "--higher", "normal", "--json", *options
        )
        assert json.loads(outcome.out)[key] == pytest.approx(answer, abs=1e-6)


@pytest.mark.parametrize(("name", "answer"), [("ped2", 0.6645), ("sht", 0.7659)])
def test_known_answers_for_the_place_in_the_clip(data_root, name, answer):
    scores = {clip: np.sin(np.linspace(0, np.pi, len(f))) for clip, f in layouts.real_labels(name, data_root).items()}
    assert vadbench.evaluate(scores, name, data_root=data_root).auc == pytest.approx(answer, abs=5e-5)


def test_the_place_in_the_clip_says_little_on_synthetic():
    scores = {clip.name: np.sin(np.linspace(0, np.pi, clip.length)) for clip in open_dataset("synthetic").test}
    assert vadbench.evaluate(scores, "synthetic").auc == pytest.approx(0.5, abs=0.06)


def test_a_label_file_alone_is_enough(tmp_path, data_root):
    shutil.copy(data_root / "Avenue/avenue.mat", tmp_path)
    result = vadbench.evaluate(np.load(data_root / "labels/frame_labels_avenue.npy"), "avenue", data_root=tmp_path)
    assert (result.auc, result.frames, result.partial) == (1, 15324, False)


def test_avenue_mat_wins_over_masks_that_lie_higher_up_as_in_a_run(tmp_path, data_root):
    shutil.copy(data_root / "Avenue/avenue.mat", layouts.official(tmp_path, "avenue", data_root))
    result = vadbench.evaluate(np.arange(15324), "avenue", data_root=tmp_path)
    assert result.label_source == open_dataset("avenue", tmp_path, train=False).labels.source == "avenue.mat"


def test_scores_cover_all_clips_or_those_of_a_partial_copy(data_root):
    labels = layouts.real_labels("ped1", data_root)
    odd = dict(list(labels.items())[::2])
    for scores, partial in ((labels, False), (odd, True), (np.concatenate(list(odd.values())), True)):
        result = vadbench.evaluate(scores, "ped1", data_root=data_root)
        assert (result.auc, result.partial) == (pytest.approx(1, abs=0.03), partial)
    with pytest.raises(UserError, match=r"scores for 35 clips, and ped1 has 36.*Add scores for 01\."):
        vadbench.evaluate(dict(list(labels.items())[1:]), "ped1", data_root=data_root)


def test_every_form_of_a_score_file_gives_the_same_result(tmp_path, own):
    np.savez(tmp_path / "a.npz", Test002=SCORES["02"], Test001=SCORES["01"][:, None])
    np.save(tmp_path / "a.npy", np.concatenate(list(SCORES.values()))[None])
    saved = [(str(value).replace(".", ","), "x", int(clip), frame + 1) for clip, frame, value in reversed(ROWS)]
    sources = [
        tmp_path / "a.npz",
        tmp_path / "a.npy",
        table(tmp_path / "plain.csv", ROWS),
        table(tmp_path / "saved.csv", saved, "\ufeffMy scores;;;\r\n\r\nScore;Note;CLIP;Frame\r", ";"),
    ]
    (tmp_path / "labels only").mkdir()
    shutil.copy(own / "labels.csv", tmp_path / "labels only")
    expected = vadbench.evaluate(SCORES, own)
    assert [vadbench.evaluate(source, own) for source in sources] == [expected] * 4
    assert vadbench.evaluate(sources[-1], tmp_path / "labels only").auc == expected.auc


def test_skipped_frames_need_no_score(tmp_path, own):
    short = {clip: values[4:] for clip, values in SCORES.items()}
    sources = [
        short,
        np.concatenate(list(short.values())),
        table(tmp_path / "from 0.csv", [row for row in ROWS if row[1] >= 4]),
        table(tmp_path / "from 1.csv", [(clip, frame + 1, value) for clip, frame, value in ROWS if frame >= 4]),
    ]
    for source in sources:
        assert vadbench.evaluate(source, own, skip_first=4) == vadbench.evaluate(SCORES, own, skip_first=4)
        with pytest.raises(UserError, match="--skip-first and --skip-last"):
            vadbench.evaluate(source, own)


def test_scores_that_lack_both_ends_are_aligned_as_told_and_never_by_guess(cli, tmp_path, data_root):
    whole = read_own_scores(data_root / "scores/ammcnet_ped2.csv")
    np.savez(tmp_path / "s.npz", **{clip: columns["score"][8:-7] for clip, columns in whole.items()})
    command = ["eval", tmp_path / "s.npz", "--dataset", "ped2", "--data-root", data_root, "--higher", "normal"]
    assert "AUC                95.37" in cli(*command, "--skip-first", 8, "--skip-last", 7).out
    for options in ([], ["--skip-first", 20], ["--skip-first", 15, "--skip-last", 7]):
        outcome = cli(*command, *options)
        assert (outcome.status, outcome.err.count(" scores and "), "--skip-first 1" in outcome.err) == (2, 12, False)


@given(st.integers(0, 9), st.integers(0, 9), st.integers(0, 1))
def test_any_skipped_ends_give_the_whole_files_result(tmp_path_factory, own, first, last, base):
    short = {clip: values[first : len(values) - last] for clip, values in SCORES.items()}
    rows = [(clip, frame, value) for clip in short for frame, value in enumerate(short[clip], first + base)]
    sources = [SCORES, short, np.hstack(list(short.values())), table(tmp_path_factory.getbasetemp() / "s.csv", rows)]
    assert len({vadbench.evaluate(source, own, skip_first=first, skip_last=last).auc for source in sources}) == 1


def test_an_alignment_that_cannot_be_known_is_refused(tmp_path, own):
    inner = table(tmp_path / "s.csv", [row for row in ROWS if 2 <= row[1] < len(SCORES[row[0]]) - 1])
    with pytest.raises(UserError, match="could count from 0 or from 1"):
        vadbench.evaluate(inner, own, skip_first=4, skip_last=4)
    shutil.copy(own / "labels.csv", tmp_path)
    with pytest.raises(UserError, match="Without the test clips"):
        vadbench.evaluate(SCORES, tmp_path, skip_first=4)


@pytest.mark.parametrize(
    "write",
    [
        lambda values: "\n".join(values),
        lambda values: "score\r\n" + "\r\n".join(values).replace(".", ","),
        lambda values: f"[{', '.join(values)}]",
        lambda values: ",".join(values),
    ],
)
def test_a_folder_with_a_file_for_each_clip(tmp_path, own, write):
    np.save(tmp_path / "Test001.npy", SCORES["01"])
    (tmp_path / "._02.txt").write_bytes(b"\0\5")
    (tmp_path / "02.txt").write_text(write(list(map(str, SCORES["02"]))))
    assert vadbench.evaluate(tmp_path, own) == vadbench.evaluate(SCORES, own)
    (tmp_path / "02.txt").write_text("\n".join(f"{frame},0.5" for frame in range(24)))
    with pytest.raises(UserError, match="one score for each frame, and nothing else"):
        vadbench.evaluate(tmp_path, own)


@pytest.mark.parametrize("contents", [SCORES, list(SCORES.values()), {"dataset": "x", "psnr": list(SCORES.values())}])
def test_a_pickle_is_refused_with_a_line_that_converts_it(cli, tmp_path, own, contents):
    (tmp_path / "my scores").write_bytes(pickle.dumps(contents))
    outcome = cli("eval", tmp_path / "my scores", "--dataset", own)
    assert (outcome.status, "is a pickle" in outcome.err) == (2, True)
    subprocess.run([sys.executable, *shlex.split(outcome.err.splitlines()[-1])[1:]], cwd=tmp_path, check=True)
    assert vadbench.evaluate(tmp_path / "scores.npz", own) == vadbench.evaluate(SCORES, own)


def test_columns_of_splits_and_labels_in_a_score_file_are_used(tmp_path, own):
    rows = [(*row, "test", int(row[0] == "01" and 10 <= row[1] < 20)) for row in ROWS] + [("01", 0, 9, "train", 0)]
    path = tmp_path / "s.csv"
    assert vadbench.evaluate(table(path, rows, "clip,frame,score,split,gt"), own) == vadbench.evaluate(SCORES, own)
    kinds = table(path, [(*row, "Cyclist") for row in ROWS], "clip,frame,score,type")
    assert vadbench.evaluate(kinds, own) == vadbench.evaluate(SCORES, own)
    for heading in ("is normal", "valid"):
        with pytest.raises(UserError, match=f"the column '{heading}'"):
            vadbench.evaluate(table(path, rows, f"clip,frame,score,split,{heading}"), own)


def test_text_and_json_state_the_post_processing(cli, tmp_path, own):
    command = ["eval", table(tmp_path / "s.csv", ROWS), "--dataset", own, "--smooth", 3, "--skip-last", 2]
    assert "last 2 frames of each clip left out, min-max scaled within each clip, smoothed with" in cli(*command).out
    steps = {"higher": "anomalous", "skip_first": 0, "skip_last": 2, "normalize": "clip", "smooth": 3}
    assert json.loads(cli(*command, "--json").out)["post_processing"] == steps


def test_a_saved_result_claims_no_more_for_a_live_camera_than_it_can(cli, tmp_path, own):
    scaled = {clip: (values - values.min()) / np.ptp(values) for clip, values in SCORES.items()}
    results = [vadbench.evaluate(s, own, skip_last=2, name=n, out=tmp_path) for n, s in (("a", SCORES), ("b", scaled))]
    records = [read_stored(Record, result.result_dir / "record.json") for result in results]
    assert [(record.lookahead, "online" in record.auc) for record in records] == [(2, True), (2, False)]
    assert cli("compare", tmp_path).status == 0


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[:-1], "clip '02' has 23 scores and 24 frames; frame 23 has none"),
        (ROWS[:5] + ROWS[6:], "clip '01' has 29 scores and 30 frames; frame 5 has none"),
        ([*ROWS, ROWS[3]], "frame 3 is there twice"),
        ([*ROWS, ("02", 24, 1)], "clip '02' has 25 scores and 24 frames; frame 24 is past its end"),
        ([*ROWS, ("02", 10**12, 1)], "line 56: the frame '1000000000000' is not a frame number"),
        ([*ROWS, ("03", 0, 1)], "no test clip '03'"),
        (ROWS[:30], "Add scores for 02"),
        ([*ROWS[:-1], ("02", 23, "NaN")], "clip '02', frame 23 has the score nan"),
        ([*ROWS[:-1], ("02", 23, "-inf")], "clip '02', frame 23 has the score -inf"),
        ([*ROWS[:-1], ("02", 23, "")], "clip '02', frame 23 has the score nan"),
        ([], "no scores"),
    ],
)
def test_scores_that_do_not_fit_are_refused_with_the_cause(cli, tmp_path, own, rows, message):
    outcome = cli("eval", table(tmp_path / "s.csv", rows), "--dataset", own)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize(("name", "save"), [("s.npy", np.save), ("s.npz", np.savez)])
def test_pickled_or_cut_arrays_are_refused(tmp_path, own, name, save):
    save(tmp_path / name, np.array([Trap(tmp_path / "ran")]))
    with pytest.raises(UserError, match="plain numbers"):
        vadbench.evaluate(tmp_path / name, own)
    assert not (tmp_path / "ran").exists()
    save(tmp_path / name, np.zeros(54))
    layouts.cut_in_half(tmp_path / name)
    with pytest.raises(UserError, match="is damaged"):
        vadbench.evaluate(tmp_path / name, own)


@pytest.mark.parametrize("option", [("--smooth", "-1"), ("--smooth", "nan"), ("--higher", "x"), ("--skip-first", 24)])
def test_wrong_options_are_refused(cli, tmp_path, own, option):
    assert cli("eval", table(tmp_path / "s.csv", ROWS), "--dataset", own, *option).status == 2


def test_an_auc_below_chance_is_reported_as_it_is_with_a_hint(cli, tmp_path, own):
    flipped = table(tmp_path / "s.csv", [(clip, frame, -value) for clip, frame, value in ROWS])
    outcome = cli("eval", flipped, "--dataset", own, "--json")
    assert json.loads(outcome.out)["auc"] == pytest.approx(1 - vadbench.evaluate(SCORES, own).auc, abs=0.01)
    assert "--higher normal" in outcome.err


def test_a_named_result_is_a_record_like_a_runs(tmp_path, own):
    result = vadbench.evaluate(SCORES, own, smooth=2, name="../=theirs", out=tmp_path)
    record, labels = read_stored(Record, result.result_dir / "record.json"), open_dataset(own).labels
    assert result.result_dir.parent == tmp_path
    assert (record.method, record.profile, record.auc["native"]) == ("../=theirs", "external", result.auc)
    assert record.auc["standard"] == vadbench.evaluate(SCORES, own).auc
    assert (record.labels_hash, record.clips_hash) == (labels.labels_hash, labels.clips_hash)
    np.testing.assert_array_equal(read_own_scores(result.result_dir / "scores.csv")["01"]["score"], SCORES["01"])
    assert vadbench.evaluate(SCORES, own, smooth=3, name="../=theirs", out=tmp_path).result_dir != result.result_dir


def test_eval_imports_nothing_slow(tmp_path, own):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "vadbench",
        "eval",
        table(tmp_path / "s.csv", ROWS),
        "--dataset",
        own,
    ]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert not {"torch", "pandas", "scipy.stats", "mmengine", "matplotlib"} & set(imported)
