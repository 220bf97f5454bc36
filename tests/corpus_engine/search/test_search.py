import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_engine import Index, InputError
from corpus_engine.query import parse
from corpus_engine.search import search
from corpus_engine.whoosh import reference
from tests.queries import all_queries
from tests.scan import Scan
from tests.sharding import sharded
from tests.small_corpora import corpus_of, queries_without_near, scores_of, texts


def scores(source, query):
    return {hit["number"]: hit["score"] for hit in search(source, query, limit=10_000).rows}


@settings(max_examples=30)
@given(texts, st.lists(queries_without_near, min_size=6, max_size=6))
def test_scores_equal_those_of_stock_whooshs_searcher(tmp_path_factory, documents, batch):
    stock = reference.build(corpus_of(documents), tmp_path_factory.mktemp("stock"))
    ours = Index.from_texts(documents)
    for query in [*batch, "a NEAR/2 b", "a NEAR/2 a"]:
        expected = pytest.approx(scores_of(stock.as_whoosh(), parse(query)))
        assert scores(ours, query) == expected
        assert scores(stock, query) == expected


def test_a_very_wide_prefix_scores_one_as_in_whoosh(tmp_path):
    documents = [" ".join(f"w{n}" for n in range(1100)), "w1 x", "x"]
    stock = reference.build(corpus_of(documents), tmp_path / "stock")
    expected = scores_of(stock.as_whoosh(), parse("w*"))
    assert scores(Index.from_texts(documents), "w*") == expected == {0: 1, 1: 1}


@settings(max_examples=40)
@given(texts, all_queries, st.sampled_from(["document", "passage:3"]))
def test_pages_list_each_document_that_holds_a_hit_once_and_best_first(documents, query, unit):
    index = Index.from_texts(documents, unit)
    pages = [search(index, query, limit=4, offset=offset) for offset in range(0, 20, 4)]
    order = [(-hit["score"], hit["number"]) for page in pages for hit in page.rows]
    holding = [
        number
        for number, text in enumerate(filter(None, documents))
        if Scan([text], unit).count(query)
    ]
    assert order == sorted(order)
    assert sorted(number for _, number in order) == holding
    assert (pages[0].hits, pages[0].documents) == (Scan(documents, unit).count(query), len(holding))


def test_the_best_page_is_the_start_of_the_whole_ranking(tmp_path):
    chance = random.Random(0)
    lengths = (chance.choice([3, 20, 300]) for _ in range(300))
    documents = [" ".join(f"w{int(chance.paretovariate(0.6))}" for _ in range(n)) for n in lengths]
    stock, ours = reference.build(corpus_of(documents), tmp_path), sharded(documents, 7000)
    pairs = (f"w{chance.randint(1, 40)} OR w{chance.randint(1, 40)}" for _ in range(20))
    for query in [
        *pairs,
        "w1",
        "w1 OR w2 OR w90",
        "w1 w7 w7",
        'w1 OR "w2 w3" OR (w9 -w8)',
        "w4* OR w1",
    ]:
        expected = scores_of(stock.as_whoosh(), parse(query))
        whole = scores(ours, query)
        assert whole == pytest.approx(expected)
        assert [hit["number"] for hit in search(ours, query, 5).rows] == list(whole)[:5]


def test_a_pattern_scores_as_the_sum_of_its_words():
    index = Index.from_texts(["fruits such as figs", "such fruits as these", "such such"])
    assert scores(index, '"such as *"') == pytest.approx({0: scores(index, "such as")[0]})


@settings(max_examples=40)
@given(texts, all_queries, st.sampled_from(["document", "passage:3"]))
def test_a_slice_is_searched_as_an_index_of_its_documents(documents, query, unit):
    rows = [{"id": f"d{n}", "text": text, "odd": n % 2} for n, text in enumerate(documents[::-1])]
    part = sharded(rows, 15, fields=["odd"]).sliced("odd=0")
    ours, expected = (
        search(each, query, unit=unit) for each in (part, Index.from_texts(rows[::2]))
    )
    assert ours._replace(provenance=None) == expected._replace(provenance=None)


def test_an_index_without_text_gives_hits_without_snippets(build):
    document = {"id": "d1", "title": "Dog", "url": "https://example.org/dog", "text": "a dog"}
    (hit,) = search(build([document], text=False), "dog").rows
    assert (hit["id"], hit["title"], hit["url"]) == ("d1", "Dog", "https://example.org/dog")
    assert (hit["snippet"], hit["highlights"]) == ("", [])


def test_bare_counts_and_negative_pages_are_refused():
    with pytest.raises(InputError, match="no documents"):
        search(Scan(["dog"]), "dog")
    with pytest.raises(InputError, match="negative"):
        search(Index.from_texts(["dog"]), "dog", offset=-1)
