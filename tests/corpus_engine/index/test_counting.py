import pickle
import threading
from collections import Counter
from itertools import compress, pairwise, product
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_engine import Index, InputError, build_index
from corpus_engine.index import counting, ngrams, planner, scratch, shard_writer
from corpus_engine.index.executors import Cancelled, cancel_when
from corpus_engine.query import as_tree
from corpus_engine.query.tree import leaves
from tests.locations import case_rows
from tests.queries import all_queries as queries
from tests.queries import nears, patterns
from tests.scan import Scan, ends_at, matches
from tests.sharding import sharded
from tests.small_corpora import texts, words

units = st.one_of(st.just("document"), st.integers(1, 9).map("passage:{}".format))
literals = st.one_of(words, st.just("unseen"), st.builds("{} {}".format, words, words))
terms = st.one_of(literals, st.frozensets(literals, min_size=1, max_size=3))
batches = st.lists(queries | st.lists(terms, min_size=1, max_size=3).map(tuple), max_size=8)


@settings(max_examples=300)
@given(texts, batches, units, st.integers(1, 80))
def test_counts_equal_a_scan_for_any_unit_and_sharding(documents, batch, unit, shard_tokens):
    index, scan = sharded(documents, shard_tokens).with_unit(unit), Scan(documents, unit)
    assert index.total == scan.total
    assert index.count_many(batch) == scan.count_many(batch)


@given(texts, queries, units, st.integers(1, 80))
def test_the_matching_units_are_those_that_a_scan_finds(documents, query, unit, shard_tokens):
    scanned = enumerate(Scan(documents, unit).units)
    expected = [at for at, found in scanned if matches(as_tree(query), *found)]
    assert sharded(documents, shard_tokens).with_unit(unit).matches(query).tolist() == expected


@given(texts, st.lists(terms, max_size=5), st.lists(terms, max_size=4), units, st.integers(1, 80))
def test_cooccurrence_equals_a_scan(documents, rows, columns, unit, shard_tokens):
    index, scan = sharded(documents, shard_tokens).with_unit(unit), Scan(documents, unit)
    assert index.cooccurrence(rows).tolist() == scan.cooccurrence(rows).tolist()
    assert index.cooccurrence(rows, columns).tolist() == scan.cooccurrence(rows, columns).tolist()


@settings(max_examples=200)
@given(texts, patterns | nears, st.integers(1, 80))
def test_the_starts_and_ends_of_matches_equal_a_scan(documents, query, shard_tokens):
    index, leaf, expected, before = sharded(documents, shard_tokens), as_tree(query), [], 0
    for tokens, span in Scan(documents).units:
        ends = {at: ends_at(leaf, tokens, at) for at in span}
        expected += [(before + at, before + min(ends[at])) for at in span if ends[at]]
        before += len(tokens)
    firsts = np.cumsum([0, *index.lengths()])[index.contents.first_documents]
    found = [
        (firsts[shard] + start, firsts[shard] + end)
        for shard, starts, ends in counting.find_matches(index.contents, query)
        for start, end in zip(starts, ends, strict=True)
    ]
    assert found == expected


@given(texts, st.lists(patterns | nears, min_size=1, max_size=3))
def test_the_matches_within_single_documents_equal_a_scan(documents, batch):
    index, units = Index.from_texts(documents), Scan(documents).units
    wanted = [leaf for query in batch for leaf in leaves(as_tree(query))]
    bounds = np.cumsum([0, *index.lengths()]).tolist()
    ranges = [(0, bounds[at], bounds[at + 1]) for at in range(0, len(units), 2)]
    assert counting.matches_within(index.contents, wanted, np.array(ranges)).tolist() == [
        [row, number, low + at, low + min(ends)]
        for row, ((_, low, _), (tokens, span)) in enumerate(zip(ranges, units[::2], strict=True))
        for number, leaf in enumerate(wanted)
        for at in span
        if (ends := ends_at(leaf, tokens, at))
    ]


@given(texts, batches, st.lists(terms, max_size=4), units, st.integers(1, 80), st.randoms())
def test_a_slice_counts_as_a_scan_of_its_documents(documents, batch, rows, unit, size, random):
    kept = [random.random() < 0.5 for _ in documents[1:]] + [True]
    rows_of = [
        {"text": text, "kept": int(keep)} for text, keep in zip(documents, kept, strict=True)
    ]
    index = sharded(rows_of, size, fields=["kept"]).with_unit(unit).sliced("kept=1")
    scan = Scan(compress(documents, kept), unit)
    assert index.count_many(batch) == scan.count_many(batch)
    assert index.cooccurrence(rows).tolist() == scan.cooccurrence(rows).tolist()
    for query in batch:
        expected = [at for at, found in enumerate(scan.units) if matches(as_tree(query), *found)]
        assert index.matches(query).tolist() == expected


@given(texts, batches, units, st.integers(1, 80))
def test_bulk_planning_threads_and_a_pass_change_no_count(documents, batch, unit, shard_tokens):
    batch = [*batch, *batch, '"a b"', ("b a",), '"a a b"', '"ab unseen"', '-"b ab a a"'] * 2
    with patch.object(planner, "FEW", 0), patch.multiple(counting, PATIENCE=0, PASS_COST=0):
        found = sharded(documents, shard_tokens).with_unit(unit).count_many(batch)
    assert found == Scan(documents, unit).count_many(batch)


@pytest.fixture(scope="module")
def zipf():
    """Large enough for words that are rare, packed and dense, and for lists with skip tables."""
    random = np.random.default_rng(1)
    lengths = random.geometric(1 / 12, 4000)
    return [" ".join(f"w{n}" for n in random.zipf(1.25, size) % 3000) for size in lengths]


@pytest.mark.parametrize("unit", ["document", "passage:7"])
@pytest.mark.parametrize("shard_tokens", [10**6, 15_000])
def test_every_storage_form_meets_every_other(zipf, unit, shard_tokens):
    index, scan = sharded(zipf, shard_tokens).with_unit(unit), Scan(zipf, unit)
    some = ["w1", "w3", "w21", "w35", "w260", "w2500"]
    shapes = ["{} {}", "{} -{}", "{} OR {}", '"{} {}"', "{} NEAR/3 {}", "-{} -{}"]
    batch = [shape.format(a, b) for shape, a, b in product(shapes, some, some)]
    del batch[3 * 36 : 5 * 36 : 2]  # The scan is slow at phrases and NEARs.
    expected = scan.count_many([*batch, "w2*"])
    assert index.count_many([*batch, "w2*"]) == expected
    # Alone, a query seeks in lists that a batch would decode.
    assert [index.count(query) for query in batch] == expected[:-1]


@pytest.mark.parametrize("unit", ["document", "passage:2"])
@pytest.mark.parametrize("first", [1, 1000])
def test_cooccurrence_of_frequent_and_of_rare_words_equals_a_matrix_product(zipf, unit, first):
    some = {f"w{n}": n - first for n in range(first, first + 150)}
    found = Scan(zipf, unit).units
    holds = np.zeros((len(found), len(some)))
    for at, (tokens, span) in enumerate(found):
        holds[at, [some[tokens[i]] for i in span if tokens[i] in some]] = 1
    index = sharded(zipf, 20_000).with_unit(unit)
    assert np.array_equal(index.cooccurrence(some), holds.T @ holds)
    assert np.array_equal(index.cooccurrence(some, list(some)[:90]), holds.T @ holds[:, :90])


@pytest.mark.parametrize("unit", ["document", "passage:1", "passage:7"])
def test_patterns_of_common_and_rare_words_equal_a_scan(zipf, unit):
    batch = [
        '"w1* w2"',
        '"w2|w30|w2500 * w1"',
        '"w2500 w1*|w2*"',
        '(w30 OR w260 OR "w1 w1") NEAR/3 (w2* OR "w3 *")',
        '"* w260" ONEAR/40 w1',
        "w1 ONEAR/2 w35*",
    ]
    some = zipf[:1200]
    assert sharded(some, 8000).with_unit(unit).count_many(batch) == Scan(some, unit).count_many(
        batch
    )


def test_stored_bigrams_have_their_counts_and_the_commonest_are_listed(zipf):
    documents = [list(pairwise(text.split())) for text in zipf]
    occurrences = Counter(pair for pairs in documents for pair in pairs)
    holding = Counter(pair for pairs in documents for pair in set(pairs))
    with patch.multiple(shard_writer, FEWEST_OCCURRENCES=5, TOKENS_A_BIGRAM=20):
        index = sharded(zipf, 20_000)
    asked = list(product([f"w{n}" for n in range(1, 12)], repeat=2))
    for unit, expected in (("document", holding), ("passage:1", occurrences)):
        found = [index.with_unit(unit).count('"{} {}"'.format(*pair)) for pair in asked]
        assert found == [expected[pair] for pair in asked]
    numbers, floor = ngrams.frequent_bigrams(index.contents)
    first, second = np.array(index.vocabulary().words)[numbers.T]
    commonest = {pair for pair, count in occurrences.items() if count >= floor}
    assert len(commonest) > 10
    assert commonest <= set(zip(first, second, strict=True))


def test_a_pass_follows_phrases_through_a_long_document():
    tokens = np.random.default_rng(3).choice(["a", "b", "c"], 10_000).tolist()
    asked = [words for size in (2, 5) for words in product("abc", repeat=size)]
    expected = Counter(tuple(tokens[at : at + n]) for n in (2, 5) for at in range(10_001 - n))
    with patch.object(counting, "PASS_COST", 0):
        index = Index.from_texts([" ".join(tokens)], "passage:1")
        assert index.count_many((" ".join(words),) for words in asked) == [
            *map(expected.get, asked)
        ]


@pytest.mark.parametrize("period", ["a", "a b", "a a b"])
def test_a_long_phrase_that_repeats_itself_is_counted_in_linear_time(period):
    index = Index.from_texts([f"{period} " * 300_000, f"{period} " * 1001], "passage:1")
    assert index.count((f"{period} " * 1000,)) == 299_001 + 2


def test_long_work_stops_when_it_is_cancelled():
    index = Index.from_texts(["a b c " * 300_000])
    calls = iter([False])
    before = set(threading.enumerate())
    with cancel_when(lambda: next(calls, True)), pytest.raises(Cancelled):
        index.count_many(f"a NEAR/{n} b" for n in range(1, 20_000))  # Minutes of work.
    for thread in set(threading.enumerate()) - before:
        thread.join(20)
        assert not thread.is_alive()
    assert index.count("a NEAR/1 b") == 1


def test_patterns_are_counted_without_text_and_after_pickling(zipf, tmp_path):
    some, batch = zipf[:300], ['"w1 * w2*"', '"w1 w2"', '"w2 w1" ONEAR/3 (w3 OR "* w4")']
    index = pickle.loads(pickle.dumps(build_index(some, tmp_path / "index", text=False)))
    with patch.object(counting, "MAKING_STREAMS_COST", -counting.PASS_COST):
        assert index.count_many(batch) == Scan(some).count_many(batch)


def test_a_batch_of_patterns_that_share_their_words_equals_a_scan(zipf):
    forms = ['"w{} w1 *"', '"* w1|w2 w{}"', "w{} NEAR/4 w1", "w2 ONEAR/2 w{}"]
    some, batch = zipf[:400], [form.format(n) for n in range(3, 25) for form in forms]
    index, scan = Index.from_texts(some, "passage:3"), Scan(some, "passage:3")
    assert index.count_many(batch) == scan.count_many(batch)


def test_texts_that_all_differ_in_shape_and_have_odd_words_are_counted():
    batch = [f"{'(' * depth}東京{')' * depth}" for depth in range(30)]
    assert Index.from_texts(["東京", "京"]).count_many(batch) == [1] * 30


def test_a_query_s_matches_are_those_of_its_positive_parts():
    contents = Index.from_texts(["hot dog cat", "dog"]).contents

    def spans(query):
        ((_, starts, ends),) = counting.find_matches(contents, query)
        return list(zip(starts.tolist(), ends.tolist(), strict=True))

    assert spans('("dog *" OR dog) hot -cat') == [(0, 1), (1, 2), (3, 4)]
    assert spans("-cat") == []


def test_a_batch_of_plain_words_is_counted_unless_one_is_empty():
    index = Index.from_texts(["a b 7", "a"])
    assert index.count_many(["a", "b", "7", "c"] * 10) == [2, 1, 1, 0] * 10
    with pytest.raises(InputError, match="is missing"):
        index.count_many(["a"] * 40 + [""])


@pytest.mark.parametrize("term", [["a"], frozenset([1]), frozenset(), frozenset([frozenset("a")])])
def test_a_large_batch_refuses_what_is_not_a_term(term):
    with pytest.raises(InputError, match="a term is a string"):
        Index.from_texts(["a b"]).count_many([("b", term, frozenset("a"))] * 40)


def test_a_wide_near_equals_a_scan():
    random = np.random.default_rng(2)
    documents = [" ".join(f"w{n}" for n in random.zipf(1.4, 1500) % 200) for _ in range(3)]
    batch = [f"w{a} NEAR/{n} w{2 * a}" for a in (1, 7, 40) for n in (15, 16, 33, 200, 999_999_999)]
    index = Index.from_texts(documents, "passage:1")
    assert index.count_many(batch) == Scan(documents, "passage:1").count_many(batch)


def test_a_full_arena_and_a_long_batch_change_no_count(zipf):
    index, batch = Index.from_texts(zipf), [f"(w{n} OR w{n + 1}) -w{n + 2}" for n in range(25)]
    expected = Scan(zipf).count_many(batch)
    with (
        patch.object(scratch, "POOL", scratch.WorkspacePool(8)),
        patch.object(counting, "BATCH", 7),
    ):
        assert index.count_many(batch) == expected
        assert index.cooccurrence(["w30", "w31"])[0, 1] == Scan(zipf).count("w30 w31")


def test_a_full_arena_changes_no_listing(zipf):
    index, expected = Index.from_texts(zipf), [text.split() for text in zipf]
    with patch.object(scratch, "POOL", scratch.WorkspacePool(8)):
        found = index.matches("NOT w2").tolist()
        ((_, starts, _),) = counting.find_matches(index.contents, "w2")
    assert found == [at for at, tokens in enumerate(expected) if "w2" not in tokens]
    assert starts.tolist() == [at for at, w in enumerate(" ".join(zipf).split()) if w == "w2"]


def test_a_batch_is_cut_up_before_its_sets_outgrow_the_bound(zipf):
    index, batch = Index.from_texts(zipf), [f"-((w1 OR w{n}) w2)" for n in range(3, 60)]
    with (
        patch.object(scratch, "POOL", scratch.WorkspacePool(8)),
        patch.object(counting, "MOST_ARENA_BYTES", 20_000),
        patch.object(counting, "Workspace", wraps=scratch.Workspace) as made,
    ):
        assert index.count_many(batch) == Scan(zipf).count_many(batch)
    assert max(call.args[1] for call in made.call_args_list) <= 2 * 20_000


def test_an_or_of_5000_words_and_a_phrase_of_5000():
    many = [f"w{n}" for n in range(5000)]
    index = Index.from_texts([" ".join(many), " ".join(many[:-1]), "w4999", "other"])
    assert index.count_many([" OR ".join(many), (" ".join(many),)]) == [3, 1]


def test_a_phrase_never_crosses_a_document_but_may_cross_a_passage():
    index = Index.from_texts(["x hot dog hot", "dog x"], unit="passage:2")
    assert index.matches('"hot dog"').tolist() == [0]


def test_ids_are_the_corpus_s_own_or_else_the_document_s_number():
    documents = [{"id": "a7", "text": "dog dog"}, {"id": "b", "text": "cat"}, {"text": "a dog"}]
    index = sharded(documents, 2)
    assert index.ids("dog") == index.with_unit("passage:1").ids("dog") == ["a7", "2"]
    assert index.ids("NOT dog") == ["b"]


def test_a_matrix_past_the_limit_is_refused():
    with pytest.raises(InputError, match="past the limit"):
        Index.from_texts(["a"]).cooccurrence(["a"] * 20_001)


@pytest.mark.realdata
@pytest.mark.parametrize("file", ["simplewiki-counts.tsv", "simplewiki-patterns.tsv"])
def test_counts_on_simple_english_wikipedia_equal_brute_force(simplewiki, file):
    cases = case_rows(file)
    sources = [simplewiki.with_unit(case["unit"]) for case in cases]
    found = [(s.count(case["query"]), s.total) for s, case in zip(sources, cases, strict=True)]
    assert found == [(int(case["hits"]), int(case["total"])) for case in cases]
