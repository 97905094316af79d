import pytest

from bicsel.io.chunks import stores


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    """So that small files have several."""
    monkeypatch.setattr(stores, "CHUNK", 4096)


@pytest.fixture
def nothing_held(monkeypatch):
    """As for data so tall that a working set's columns stay with the chunks, and every Newton step goes there."""
    monkeypatch.setattr("bicsel.design.chunked.Chunked.holds_columns", False)
