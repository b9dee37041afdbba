import pytest

from goldframe.io.workers import Workers
from goldframe.writing.snapshot import inventory


@pytest.fixture(autouse=True)
def _in_one_process(monkeypatch):
    """A helper process would not see the limits that these tests lower."""
    monkeypatch.setattr(Workers, "start", lambda self: None)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(inventory, "BATCH_FILES", 3)
