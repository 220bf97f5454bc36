import pytest

from tests.locations import CASES


@pytest.fixture
def named(hitcount, tmp_path, monkeypatch):
    """The run that indexed the sample documents, under the name `documents`."""
    monkeypatch.setenv("HITCOUNT_INDEXES", str(tmp_path / "indexes"))
    return hitcount("index", CASES / "documents.jsonl", "--format", "tsv")
