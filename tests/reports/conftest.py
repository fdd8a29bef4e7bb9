import pytest

from vadbench.reports import sources


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    """An empty stand-in for the results that ship in the package, and an empty working folder."""
    monkeypatch.setattr(sources, "SHIPPED", tmp_path / "shipped")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "shipped"


@pytest.fixture
def runs(tmp_path, shipped):
    return tmp_path / "runs"
