"""An index holds exactly its rule's tokens, in its postings and in its token stream."""

from collections import Counter
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_engine import Index, open_source
from corpus_engine.analysis import DEFAULT_RULE, RULE_1, TokenRule
from corpus_engine.kernels import interning
from tests.locations import ROOT
from tests.sharding import sharded
from tests.small_corpora import awkward_texts, rules


def running_text(index):
    found = [[None] * length for length in index.lengths()]
    for word in index.vocabulary().words:
        documents = np.repeat(*index.postings(word))
        for document, place in zip(documents, index.places(word), strict=True):
            found[document][place] = word
    return found


@settings(max_examples=200)
@given(st.lists(awkward_texts, max_size=6), rules, st.integers(1, 40), st.integers(1, 40))
def test_the_index_holds_exactly_its_rule_s_tokens(documents, rule, shard_tokens, window):
    documents = [*documents, "end"]
    expected = [found for found in map(rule.tokens, documents) if found]
    index = sharded(documents, shard_tokens, window, token_rule=rule)
    assert running_text(index) == expected
    assert index.describe()["empty"] == len(documents) - len(expected)
    assert index.fingerprint == Index.from_texts(documents, token_rule=rule).fingerprint


@pytest.mark.parametrize("rule", [RULE_1, DEFAULT_RULE, TokenRule(2, True, True)])
def test_every_character_is_read_as_the_rule_reads_it(rule):
    characters = [chr(point) for point in range(0x20000) if not 0xD800 <= point < 0xE000]
    text = " ".join(f"{each} a{each}b 中{each}中 c+{each}中 c#{each}中" for each in characters)
    found = Index.from_texts([text], token_rule=rule).vocabulary()
    assert dict(zip(found.words, found.occurrences, strict=True)) == Counter(rule.tokens(text))


@pytest.mark.parametrize("word", ["北京大学", "ひらがな", "ภาษาไทย", "ភាសាខ្មែរ"])
def test_a_long_text_without_spaces_is_read_a_window_at_a_time(word):
    with patch.object(interning, "find_runs", wraps=interning.find_runs) as spy:
        index = sharded([word * 500], window=100)
    assert running_text(index) == [DEFAULT_RULE.tokens(word * 500)]
    assert max(len(call.args[0]) for call in spy.call_args_list) < 150


@pytest.mark.parametrize(
    ("other", "same"),
    [
        (["A  b.", "", "C"], True),
        (["a", "b c"], False),
        (["c", "a b"], False),
        (["b a", "c"], False),
    ],
)
def test_the_fingerprint_is_of_each_document_s_tokens_in_order(other, same):
    assert (
        Index.from_texts(other).fingerprint == Index.from_texts(["a b", "c"]).fingerprint
    ) is same


def test_the_fingerprint_covers_the_rule_and_its_options():
    options = [{}, {"token_rule": 1}, {"keep_case": True}, {"pretokenized": True}]
    assert len({Index.from_texts(["a b"], **each).fingerprint for each in options}) == len(options)


def test_a_fingerprint_that_was_published_under_rule_1_can_be_rebuilt(hitcount, tmp_path):
    frozen = ROOT / "tests" / "frozen"
    pinned = f"{tmp_path / 'new'}@{open_source(frozen / 'index-1').fingerprint}"
    build = "index", frozen / "corpus.jsonl", "--name", tmp_path / "new", "--force"
    hitcount(*build)
    assert "--token-rule 1" in hitcount("count", "dog", "-s", pinned).err
    hitcount(*build, "--token-rule", "1")
    assert hitcount("count", "dog", "-s", pinned).status == 0
