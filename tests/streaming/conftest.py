import pytest


@pytest.fixture
def tiny_memory(monkeypatch):
    """Makes a table of a few thousand rows count as larger than memory."""
    for name, value in {
        "tables.formats.content.BLOCK_BYTES": 1 << 16,
        "tables.reader.CHUNK_CELLS": 1 << 13,
        "streaming.passes.sample.IN_MEMORY_ROWS": 2_000,
        "streaming.passes.sample.SAMPLE_ROWS": 2_000,
        "streaming.tuning.line.HELD_ROWS": 500,
        "streaming.tuning.line._BUCKETS": 32,
        "streaming.tuning.line._NEW_GROUPS": 512,
    }.items():
        monkeypatch.setattr(f"isocost.{name}", value)
