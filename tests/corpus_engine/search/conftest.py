import pytest

from corpus_engine import build_index
from tests.small_corpora import corpus_of


@pytest.fixture(params=["hitcount", "whoosh"])
def build(request, tmp_path):
    return lambda documents, **options: build_index(
        corpus_of(documents), tmp_path / "index", engine=request.param, jobs=1, **options
    )
