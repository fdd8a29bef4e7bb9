import numpy as np
import pytest
from hypothesis import assume, given, strategies as st
from scipy.optimize import brentq
from scipy.stats import t as student
from sklearn import metrics as sklearn

from vadbench.benchmarks.evaluation import bootstrap
from vadbench.benchmarks.evaluation.gain import gain
from vadbench.benchmarks.evaluation.metrics import measure, roc_curve
from vadbench.errors import UserError

# Few score levels, so that ties are everywhere.
CLIPS = st.lists(
    st.lists(st.tuples(st.integers(-3, 3), st.booleans()), min_size=1, max_size=12), min_size=1, max_size=5
)


def split(clips):
    scores = {str(name): np.array([score for score, _ in clip], float) for name, clip in enumerate(clips)}
    labels = {str(name): np.array([flag for _, flag in clip]) for name, clip in enumerate(clips)}
    assume(len({flag for clip in clips for _, flag in clip}) == 2)
    return scores, labels


def joined(clips):
    return np.concatenate(list(clips.values()))


@given(CLIPS)
def test_metrics_agree_with_scikit_learn(clips):
    scores, labels = split(clips)
    result, pooled = measure(scores, labels, draws=50), (joined(labels), joined(scores))
    false_rate, true_rate, _ = sklearn.roc_curve(*pooled, drop_intermediate=False)
    per_clip = [sklearn.roc_auc_score(labels[c], scores[c]) for c in labels if len(set(labels[c])) == 2]
    padded = [sklearn.roc_auc_score([0, *labels[c], 1], [-9, *scores[c], 9]) for c in labels]
    np.testing.assert_allclose(roc_curve(scores, labels), [false_rate, true_rate])
    assert result.auc == pytest.approx(sklearn.roc_auc_score(*pooled))
    assert result.ap == pytest.approx(sklearn.average_precision_score(*pooled))
    assert result.eer == pytest.approx(brentq(lambda x: 1 - x - np.interp(x, false_rate, true_rate), -1, 2), abs=1e-9)
    assert result.macro_auc == (pytest.approx(np.mean(per_clip)) if per_clip else None)
    assert (result.macro_clips, result.macro_left_out) == (len(per_clip), len(clips) - len(per_clip))
    assert result.padded_macro_auc == pytest.approx(np.mean(padded))
    assert result.ci95 is None if len(clips) == 1 else 0 <= result.ci95[0] <= result.auc <= result.ci95[1] <= 1


@given(CLIPS)
def test_each_draw_is_the_auc_of_its_resampled_clips(clips):
    scores, labels = (list(part.values()) for part in split(clips))
    count, expected = len(clips), []
    for times in np.random.default_rng(bootstrap.SEED).multinomial(count, [1 / count] * count, 4):
        flags, values = (np.concatenate([part[i] for i in np.repeat(range(count), times)]) for part in (labels, scores))
        if len(set(flags)) == 2:
            expected.append(sklearn.roc_auc_score(flags, values))
    np.testing.assert_allclose(bootstrap.resampled_aucs(scores, labels, 4), expected)


@pytest.mark.parametrize("clips", [2, 3, 12, 107, 1000])
def test_few_clips_widen_the_interval_by_students_t(clips):
    low, high = bootstrap.auc_interval(0.5, np.array([0.4999, 0.5001]), clips)
    reach = 0.0001 * student.ppf(0.975, clips - 1) * (clips / (clips - 1)) ** 0.5
    assert [0.5 - low, high - 0.5] == pytest.approx([reach, reach], rel=1e-4)


def test_pairing_finds_a_small_steady_gain_that_separate_intervals_hide():
    random = np.random.default_rng(0)
    labels = {str(clip): np.arange(200) < 80 for clip in range(12)}
    worse = {clip: random.normal(size=200) + random.normal(1, 1) * flags for clip, flags in labels.items()}
    better = {clip: worse[clip] + 0.1 * flags for clip, flags in labels.items()}
    found = gain([better], [worse], labels)
    difference, (low, high) = found.value, found.interval
    assert difference == pytest.approx(measure(better, labels).auc - measure(worse, labels).auc)
    assert 0 < low < difference < high
    assert measure(better, labels).ci95[0] < measure(worse, labels).auc


def test_thousands_of_clips_get_an_interval():
    labels = {str(clip): np.array([clip % 2 == 0]) for clip in range(3000)}
    scores = {clip: flags + np.random.default_rng(int(clip)).normal(size=1) for clip, flags in labels.items()}
    low, high = measure(scores, labels, draws=200).ci95
    assert low < 0.7602 < high < low + 0.05  # The AUC of two unit normals one apart.


def test_one_class_alone_has_no_auc():
    with pytest.raises(UserError, match="All frames that count are normal"):
        measure({"a": np.arange(3)}, {"a": np.zeros(3, bool)})
