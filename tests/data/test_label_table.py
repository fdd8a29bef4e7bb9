from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, strategies as st

from vadbench.data.datasets.label_table import read_labels_csv
from vadbench.data.labels import spans
from vadbench.errors import UserError

STEADY = np.arange(180) / 10
PAUSED = STEADY + 7 * (STEADY >= 5)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "labels.csv"

    def read(text, times=STEADY, fps=10, name="a", encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        clip = SimpleNamespace(name=name, path=path, length=180, times=times, fps=fps)
        return spans(read_labels_csv(path, [clip])[name])

    return read


@pytest.mark.parametrize(
    "text",
    [
        "clip,label,start,end\na,Normal,0,49\na,Cyclist,60,179",
        "clip,label,start,end\na,0,0,49\na,1,60,179",
        "clip,isNormal,start,end\na,TRUE,0,49\na,FALSE,60,179",
        "clip,type,anomaly,start,end\na,walking,no,0,49\na,cycling,yes,60,179",
        "clip,Event type,start,end\na,no anomaly,0,49\na,no helmet,60,179",
        "clip,split,start,end\nmonday,train,,\na,test,60,179",
        "id,clip,start,end,notes,last edited\n0,a,60,99,looks normal at first,May\n1,a,100,179,,June",
        "clip,start_seconds,end_seconds\na,6.0,17.9",
        "clip,start,end\na,00:00:06,00:00:17.9",
        "clip,from,to\na,0:06,0:18",
        "clip;Start (s);End (s)\na;6;17,9",
        "clip,startTime,endTime\na,6,17.9",
        "clip,start_ms,end_ms\na,6E+03,17900",
        "clip,start,duration\na,60,120",
        "clip,start_s,duration_ms\na,6,12000",
        "clip,duration,start,end\na,18,60,179",
        "clip,start_time,end_time,start_frame,end_frame\na,0:07,0:12,60,120\na,0:12,0:18,,",
        "clip class start end start2 end2\na  Cyclist  60  179  -1  -1\na  Normal  -1  -1  -1  -1",
    ],
)
def test_labels_as_people_keep_them(read, text):
    assert read(text) == [(60, 179)]


def test_a_second_range_counts(read):
    assert read("clip class start end start2 end2\na Cyclist 60 99 120 179") == [(60, 99), (120, 179)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("clip,start,end,class_id\na,1,2,0", "the class id '0' does not say"),
        ("clip,start,end,label\na,1,2,-1", "the label '-1' does not say"),
        ("clip,start,end,label\na,1,2,unsure", "the label 'unsure' does not say"),
        ("clip,start,end,anomaly\na,1,2,\na,3,4,1", "line 2: the anomaly '' is empty"),
        ("clip,start,end,label\na,,,Fight", "the row has no range"),
        ("clip,start,end,label,anomaly\na,1,2,Normal,1", "the anomaly '1' disagrees"),
        ("clip,start,end,Urteil\na,1,2,Normal", "the column 'urteil'"),
        ("clip,start,end,confirmed\na,1,2,yes\na,3,4,no", "the column 'confirmed'"),
        ("clip,start,end,split\na,1,2,train\na,3,4,test", "line 2: an abnormal range outside the test split"),
        ("clip,start,end\ntraining/a.mp4,1,2", "outside the test split"),
        ("clip,start,end,start2\na,1,2,3", "the column 'start 2'"),
        ("clip,start,end (exclusive)\na,1,2", "cannot tell what the column"),
        ("clip,start,end,unit\na,1,2,s", "the column 'unit'"),
        ("clip,start,end,fps\na,1,2,30", "the fps '30' is not the 10"),
        ("clip,start,end\na,6.5,17.9", "name the columns start_seconds"),
        ("clip,start,end\na,0:06,0:07\na,9,12", "line 3: the start '9' is not a time"),
        ("clip;start_ms;end_ms\na;6.000;17.900", "is ambiguous"),
        ("clip,start,end\na,0:06,0:20", "goes past the end of clip 'a'"),
    ],
)
def test_what_could_change_a_rows_meaning_is_refused_by_name(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_times_need_a_clock_and_a_frame(read):
    with pytest.raises(UserError, match="has no clock, as in a folder of frames"):
        read("clip,start,end\na,0:06,0:07", None, None)
    with pytest.raises(UserError, match="holds no frame"):
        read("clip,start,end\na,0:06,0:08", PAUSED)
    assert read("clip,start,end\na,0:06,0:13", PAUSED) == [(50, 60)]


@given(st.lists(st.integers(0, 179), min_size=3, max_size=3), st.sampled_from([5, 25, 29.97]), st.floats(0, 4000))
def test_the_times_that_a_player_shows_give_their_frames(read, frames, fps, pause):
    times = (1.4 + np.arange(180) / fps + pause * (np.arange(180) >= frames[2])).round(3)
    first, last = sorted(frames[:2])
    clock = [f"{int(t // 3600)}:{int(t // 60 % 60):02}:{t % 60:06.3f}" for t in times[[first, last]]]
    assert read(f"clip,start,end\na,{clock[0]},{clock[1]}", times, fps) == [(first, last)]
    assert read(f"clip,start_s,end_s\na,{times[first]:.2f},{times[last]:.2f}", times, fps) == [(first, last)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["é", "año", "portão", "Gården", "Müller_Straße", "cœur", "ÉTÉ", "a\u20131"])
def test_a_very_short_file_keeps_its_accents(read, name, encoding):
    assert read(f"clip;start;end\r\n{name};1;2\r\n", name=name, encoding=encoding) == [(1, 2)]


@given(st.text('0123456789,;.:"\n\r\t -+e#\0ab', max_size=60), st.sampled_from(["start,end", "start_s,duration,label"]))
def test_any_text_gives_labels_or_a_message(read, text, header):
    with suppress(UserError):
        assert all(0 <= first <= last < 180 for first, last in read(f"clip,{header}\na,{text}"))
