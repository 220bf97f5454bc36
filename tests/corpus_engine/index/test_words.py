"""What an index knows of its words: its vocabulary, and the words around a term."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_engine import Index, build_index
from corpus_engine.corpus import read_documents
from tests.sharding import sharded
from tests.small_corpora import texts, words


def rows_of(index, contexts):
    frequent = index.frequent_words().words
    spans = zip(contexts.starts, contexts.starts[1:], strict=False)
    return [
        {frequent[contexts.columns[at]]: contexts.counts[at] for at in range(start, end)}
        for start, end in spans
    ]


@given(texts, st.sampled_from(["", "a", "ab", "z", "中"]), st.integers(1, 40))
def test_the_vocabulary_is_sorted_and_counted(documents, prefix, shard_tokens):
    scanned = list(map(str.split, documents))
    occurrences = Counter(word for found in scanned for word in found)
    holding = Counter(word for found in scanned for word in set(found))
    index = sharded(documents, shard_tokens)
    assert list(zip(*index.vocabulary(prefix), strict=True)) == [
        (word, occurrences[word], holding[word])
        for word in sorted(occurrences)
        if word.startswith(prefix)
    ]
    assert index.frequent_words().words == sorted(occurrences, key=lambda w: (-occurrences[w], w))


@given(texts, st.lists(words, min_size=1, max_size=2), st.integers(1, 4), st.integers(1, 9))
def test_contexts_are_the_words_around_evenly_spaced_occurrences(documents, phrase, window, sample):
    size = len(phrase)
    around = [
        found[max(0, at - window) : at] + found[at + size : at + size + window]
        for found in map(str.split, documents)
        for at in range(len(found))
        if found[at : at + size] == phrase
    ]
    kept = around[:: -(-len(around) // sample) or 1]
    index = sharded(documents, 20)
    contexts = index.contexts([" ".join(phrase)], window, sample)
    assert rows_of(index, contexts) == [Counter(word for each in kept for word in each)]
    assert contexts.sampled.tolist() == [len(kept)]


def test_many_terms_with_wide_windows_each_get_their_own_contexts():
    tokens = [f"w{at * at % 401}" for at in range(1500)]
    terms, index = sorted(set(tokens)) * 2, Index.from_texts([" ".join(tokens)])
    around = {term: Counter() for term in terms}
    for at, token in enumerate(tokens):
        around[token].update(tokens[max(0, at - 700) : at] + tokens[at + 1 : at + 701])
    assert rows_of(index, index.contexts(terms, 700)) == [around[term] for term in terms]


def test_a_sparse_sample_seeks_the_right_occurrences():
    index = Index.from_texts([f"x n{number}" for number in range(5000)])
    assert rows_of(index, index.contexts(["x"], 1, 50)) == [
        {f"n{n}": 1 for n in range(0, 5000, 100)}
    ]


def test_an_index_without_text_has_contexts_too(tmp_path):
    index = build_index(read_documents(["a dog barks", "dogs run"]), tmp_path / "i", text=False)
    contexts = index.contexts([frozenset(["dog", "dogs"]), "unseen"])
    assert rows_of(index, contexts) == [{"a": 1, "barks": 1, "run": 1}, {}]
    assert index.document(1) == ("1", "", "", None)


@pytest.mark.parametrize("word", ["a\nb", "\n", "\ud800", ""])
def test_a_text_that_could_be_no_token_has_no_occurrences(word):
    index = Index.from_texts(["a b", "b"])
    assert index.word_counts([word, "b"]).occurrences.tolist() == [0, 2]
    assert index.postings(word)[0].tolist() == []
    assert index.vocabulary(word).words == ([] if word else ["a", "b"])
