import pytest


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a new file, and give its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("isocost.tables.formats.content.BLOCK_BYTES", 64)
    monkeypatch.setattr("isocost.tables.reader.CHUNK_CELLS", 16)
