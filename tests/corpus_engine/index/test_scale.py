"""Nothing wraps at 2³¹ or 2³². One shard, entered thousands of times, makes such a corpus."""

import pytest

from corpus_engine import Index
from corpus_engine.corpus import read_documents
from corpus_engine.index.build import ShardOptions, write_shards
from corpus_engine.index.format import InMemory
from corpus_engine.index.open_index import OpenIndex
from corpus_engine.index.term_dictionary import merge_wordlists

COPIES = 4400
LENGTH = 1_000_000


@pytest.fixture(scope="module")
def huge():
    store, texts = InMemory(), ["a " * (LENGTH - 3) + "b c", "d"]
    (shard,) = write_shards(list(read_documents(texts).parts), store, ShardOptions(text=False))[
        "shards"
    ]
    dictionary = store.write(
        "dictionary", merge_wordlists([store.open(shard["files"]["words"])] * COPIES, None)
    )
    manifest = {
        "format_version": 2,
        "analyzer": 2,
        "fingerprint": "0",
        "documents": 2 * COPIES,
        "tokens": LENGTH * COPIES,
        "text": False,
        "dictionary": dictionary,
        "shards": [shard] * COPIES,
    }
    return Index(OpenIndex.of(store, manifest), "huge", "passage:1")


def test_totals_and_counts_pass_two_to_the_32(huge):
    assert huge.total == LENGTH * COPIES > 2**32
    assert huge.count("a") == (LENGTH - 3) * COPIES > 2**32
    assert huge.count("NOT (b OR c)") == (LENGTH - 2) * COPIES
    assert huge.count('"a b c"') == COPIES


def test_positions_pass_two_to_the_32(huge):
    assert huge.matches("d").tolist() == [LENGTH * (copy + 1) - 1 for copy in range(COPIES)]


def test_a_product_of_counts_passes_two_to_the_64(huge):
    hits = huge.lookup(["a"]).hits
    assert hits[0] * hits[0] == pytest.approx(((LENGTH - 3) * COPIES) ** 2)
