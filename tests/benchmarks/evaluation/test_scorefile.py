import csv

import numpy as np
import pytest
from hypothesis import given, strategies as st

from tests.support.layouts import cut_in_half
from vadbench.benchmarks.evaluation.external import read_external
from vadbench.data.scorefile import read_own_scores, write_scores
from vadbench.errors import UserError

NAMES = st.text("=+-@'\",;# \t\nab01é<|", min_size=1, max_size=6)
VALUES = st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1, max_size=5)


@given(
    st.dictionaries(NAMES, VALUES, min_size=1), st.sampled_from([np.float32, np.float64]), st.sampled_from(["", ".gz"])
)
def test_names_and_values_come_back_as_written(tmp_path_factory, clips, dtype, suffix):
    path = tmp_path_factory.getbasetemp() / f"scores.csv{suffix}"
    scores = {name: {"score": np.array(v, dtype), "=cue": np.array(v, dtype) / 3} for name, v in clips.items()}
    write_scores(path, scores)
    read = read_own_scores(path)
    assert list(read) == list(scores)
    np.testing.assert_equal({name: {k: v.astype(dtype) for k, v in read[name].items()} for name in read}, scores)


def test_names_that_look_like_formulas_stay_text(tmp_path):
    names = ["=1+1", "@a", "-b", "+c", "'d", "a_b & c"]
    write_scores(tmp_path / "s.csv", {name: {"score": np.zeros(1)} for name in names})
    cells = [row[0] for row in csv.reader((tmp_path / "s.csv").read_text().splitlines())]
    assert cells[1:] == ["'=1+1", "'@a", "'-b", "'+c", "''d", "a_b & c"]
    assert list(read_external(tmp_path / "s.csv").values) == names


@pytest.mark.parametrize("rows", ["", "a,0,1\na,2,1", "a,0,1\nb,0,1\na,0,1", "a,0,x", "a,0", "a,0,nan"])
def test_a_damaged_file_is_refused(tmp_path, rows):
    (tmp_path / "s.csv").write_text(f"clip,frame,score\n{rows}")
    with pytest.raises(UserError, match=r"s\.csv"):
        read_own_scores(tmp_path / "s.csv")


def test_a_cut_archive_is_refused(tmp_path):
    write_scores(tmp_path / "s.csv.gz", {"a": {"score": np.arange(99.0)}})
    cut_in_half(tmp_path / "s.csv.gz")
    with pytest.raises(UserError, match="is damaged"):
        read_own_scores(tmp_path / "s.csv.gz")
