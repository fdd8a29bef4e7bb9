import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from vadbench.data import cache
from vadbench.data.cache import CachedArray

VALUES = np.arange(24, dtype=np.uint8).reshape(4, 3, 2)


@pytest.fixture
def made():
    return []


@pytest.fixture
def array(tmp_path, monkeypatch, made):
    monkeypatch.setenv("VADBENCH_CACHE", str(tmp_path))
    return CachedArray("decoded-frames-test", "key", VALUES.shape, np.uint8, lambda: made.append(1) or VALUES)


def test_rows_are_made_once_and_then_mapped(array, made):
    for _ in range(2):
        cache.fill([array, array], "Test")
        assert isinstance(array.load(), np.memmap) and np.array_equal(array.load(), VALUES)
        assert np.array_equal(list(array.rows(1)), VALUES[1:])
    assert len(made) == 1


def test_a_cut_file_is_not_taken_for_whole(array):
    cache.fill([array], "Test")
    array.path.write_bytes(array.path.read_bytes()[:12])
    assert np.array_equal(array.load(), VALUES) and np.array_equal(list(array.rows()), VALUES)


def test_nothing_is_stored_on_a_nearly_full_disk(array, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=cache.SPARE_DISK + 23))
    cache.fill([array], "Test")
    assert not array.is_stored() and np.array_equal(array.load(), VALUES)


def test_the_cache_is_listed_and_cleared_and_other_files_stay(array, cli, tmp_path):
    cache.fill([array], "Test")
    (tmp_path / "thesis").mkdir()
    (line,) = map(json.loads, cli("cache", "list", "--json").out.splitlines())
    assert (line["name"], line["files"], line["bytes"]) == ("decoded-frames-test", 1, 24)
    assert cli("cache", "clear").status == 0
    assert [path.name for path in tmp_path.iterdir()] == ["thesis"]
