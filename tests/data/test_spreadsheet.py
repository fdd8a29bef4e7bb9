import csv
import gzip

import numpy as np
import pytest
from hypothesis import given, strategies as st

from vadbench.data import spreadsheet
from vadbench.data.datasets.label_files import read_ranges
from vadbench.data.labels import flags_of, spans
from vadbench.data.names import ClipNames
from vadbench.data.spreadsheet import read_table
from vadbench.errors import UserError

HEADINGS = {"a": ("a",), "b": ("b",)}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.csv"


def column(path, separator, cells):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([["a", "b"], *(["x", cell] for cell in cells)])
    return read_table(path, HEADINGS)


@pytest.mark.parametrize(
    ("separator", "cells", "values"),
    [
        (";", ["0,5", "1,25e-3", "7"], [0.5, 0.00125, 7]),
        (";", ["1,234"], [1.234]),
        (";", ["1.234,5", "2.000"], [1234.5, 2000]),
        (",", ["1,234.5", "2,000"], [1234.5, 2000]),
        (",", ["0,5", "1,234"], [0.5, 1.234]),
        ("\t", ["1\u00a0234,5", "\u22122"], [1234.5, -2]),
    ],
)
def test_numbers_follow_their_columns_decimal_mark(path, separator, cells, values):
    assert column(path, separator, cells).numbers("b").tolist() == values


@pytest.mark.parametrize("cells", [["1,234"], ["0,5", "0.5"], ["0.5", "0,5"], ["1_0"], ["12%"], ["#DIV/0!"], ["1,2,3"]])
def test_doubtful_numbers_are_refused_by_line(path, cells):
    with pytest.raises(UserError, match=f"line {len(cells) + 1}: the b '{cells[-1]}'"):
        column(path, ",", cells).numbers("b")


@pytest.mark.parametrize(
    ("separator", "cell", "number"),
    [(",", "1,200", 1200), (",", "12.000", 12), (";", "12,0", 12), (";", "1 200", 1200), (",", "1.2e+01", 12)],
)
def test_frame_numbers_as_spreadsheets_format_them(path, separator, cell, number):
    assert column(path, separator, [cell]).frame_numbers("b").tolist() == [number]


@pytest.mark.parametrize(
    ("separator", "cell"), [(";", "1.000"), (";", "1,000"), (",", "1.200"), (",", "1.5"), (",", "nan")]
)
def test_doubtful_frame_numbers_are_refused(path, separator, cell):
    with pytest.raises(UserError, match=f"line 2: the b '{cell}'"):
        column(path, separator, [cell]).frame_numbers("b")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a,b\nx,0,5\n", "line 2 has 3 cells"),
        (b"a,b,b\n", "2 columns named 'b'"),
        (b"x,1\n", "needs a header row with the columns a,b"),
        (b"", "It is empty"),
        (b"a,b\n\x81\x8d", "CSV UTF-8"),
        (b"PK\3\4", "is a workbook"),
        (b'a,b,note\nx,1,"open\ny,2,z\n', "quote"),
    ],
)
def test_broken_tables_are_refused_with_the_cause(path, data, message):
    path.write_bytes(data)
    with pytest.raises(UserError, match=message):
        read_table(path, HEADINGS)


@given(st.text("éñãåß\u2212门口жд№ab01", min_size=1, max_size=8))
def test_utf_8_is_never_taken_for_windows_1252(path, cell):
    path.write_text(f"clip,start,end\n{cell},1,2", encoding="utf-8")
    assert spreadsheet.read_text(path) == f"clip,start,end\n{cell},1,2"


def test_a_table_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheet, "MAX_TABLE_BYTES", 1 << 20)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(bytes(2 << 20)))
    with pytest.raises(UserError, match="larger than 1 MB"):
        read_table(tmp_path / "t.csv.gz", HEADINGS)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from(".,"))
def test_any_float_is_read_back_with_either_decimal_mark(path, values, mark):
    assert column(path, ";", [repr(value).replace(".", mark) for value in values]).numbers("b").tolist() == values


@given(st.lists(st.lists(st.booleans(), min_size=1), min_size=1, max_size=4))
def test_ranges_survive_ucsds_script(path, clips):
    ranges = [spans(np.array(flags)) for flags in clips]
    lines = (f"T{{end+1}}.gt_frame = [{', '.join(f'{a + 1}:{b + 1}' for a, b in clip)}]; % x" for clip in ranges)
    path.with_suffix(".m").write_text("T = {};\n" + "\n".join(lines))
    read = read_ranges(path.with_suffix(".m"))
    assert [flags_of("c", len(flags), clip, "").tolist() for flags, clip in zip(clips, read, strict=True)] == clips


def test_clip_names_match_loosely_only_where_that_is_unambiguous():
    names = ClipNames(["01", "1", "02", "01_0014", "cam3", "Café"])
    typed = ["1", "2", "Test002", "2.0", r"C:\x\02.avi", "1_14", "CAM03", "Cafe\u0301"]
    assert [names.match(name, "") for name in typed] == ["1", "02", "02", "02", "02", "01_0014", "cam3", "Café"]
    for name, message in (("001", "could be any of 01, 1"), ("3", "no test clip '3'")):
        with pytest.raises(UserError, match=message):
            names.match(name, "")
