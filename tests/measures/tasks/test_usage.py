"""N-grams, concordances and collocates against a plain scan, however the index is cut up."""

import json
import math
import random
import shutil
from collections import Counter
from itertools import pairwise
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from corpus_engine import (
    Index,
    InputError,
    QueryError,
    SourceError,
    build_index,
    open_source,
    tokens,
)
from corpus_engine.index import documents as stored
from corpus_engine.index import ngrams as listing
from corpus_engine.query import as_tree
from corpus_engine.query.tree import leaves
from corpus_engine.search import search
from measures import collocates, concordance, ngrams
from measures.tasks import usage
from tests.locations import ROOT
from tests.queries import all_queries, patterns
from tests.scan import Scan, ends_at, matches
from tests.sharding import sharded
from tests.small_corpora import corpus_of, texts, words

FROZEN = ROOT / "tests" / "frozen"
shard_sizes = st.sampled_from([1, 7, 30, 10**6])
FRUIT = [
    {"id": "a", "text": "Fruits such as apples, and FRUITS such as pears."},
    {"id": "b", "text": "Tools (such as\n\tsaws) cut; fruits such as apples don't"},
]


def index_and_tokens(documents, shard_tokens, slice_seed):
    """An index in tiny blocks, or for a seed a slice of it, and the tokens of its documents."""
    chance = random.Random(slice_seed)
    rows = [{"text": text, "part": chance.choice("xxy")} for text in documents]
    rows[-1]["part"] = "x"
    with patch.object(stored, "PIECE", 5):
        index = sharded(rows, shard_tokens, fields=["part"])
    kept = [row["text"] for row in rows if not slice_seed or row["part"] == "x"]
    return index.sliced("part=x") if slice_seed else index, list(filter(None, map(tokens, kept)))


def scanned_ngrams(documents, pattern):
    node, occurrences, holding = as_tree(pattern), Counter(), Counter()
    for found in documents:
        spans = {(at, end) for at in range(len(found)) for end in ends_at(node, found, at)}
        occurrences.update(" ".join(found[at:end]) for at, end in spans)
        holding.update({" ".join(found[at:end]) for at, end in spans})
    order = sorted(occurrences, key=lambda text: (-occurrences[text], text))
    return [{"ngram": t, "occurrences": occurrences[t], "documents": holding[t]} for t in order]


@settings(max_examples=60)
@given(texts, shard_sizes, st.integers(0, 2), st.lists(patterns, min_size=3, max_size=3))
def test_ngrams_equal_a_plain_scan(documents, shard_tokens, slice_seed, batch):
    index, scanned = index_and_tokens(documents, shard_tokens, slice_seed)
    for pattern in [*batch, '"*"', '"* *"', '"* * *"']:
        expected = scanned_ngrams(scanned, pattern)
        assert ngrams(pattern, index, limit=0) == expected
        assert ngrams(pattern, index, limit=3) == expected[:3]


@pytest.mark.parametrize("pattern", ['"* *"', '"w1* *"', '"* * * * * * * * *"'])
def test_ngrams_are_the_same_when_they_take_many_passes(pattern):
    chance = random.Random(0)
    documents = [[f"w{int(chance.paretovariate(0.4))}" for _ in range(3000)] for _ in range(3)]
    index, expected = sharded(map(" ".join, documents), 2000), scanned_ngrams(documents, pattern)
    with patch.multiple(listing, TABLE_BYTES=4000, FEW_MATCHES=100):
        assert ngrams(pattern, index, limit=0) == expected
        for limit in (1, 40, 3000):
            assert ngrams(pattern, index, limit=limit) == expected[:limit]


def test_the_commonest_ngrams_are_found_when_none_stands_out():
    chance = random.Random(0)
    documents = [[f"w{chance.randrange(300)}" for _ in range(200_000)]]
    index, bigrams = Index.from_texts(map(" ".join, documents)), Counter(pairwise(*documents))
    expected = sorted(bigrams, key=lambda words: (-bigrams[words], words))[:5]
    with patch.object(listing, "FEW_MATCHES", 100):
        assert ngrams('"w* w*"', index, limit=5).column("ngram") == list(map(" ".join, expected))


def test_rare_words_and_stored_bigrams_are_listed_exactly():
    chance = random.Random(1)
    common = [[f"c{int(chance.paretovariate(0.7))}" for _ in range(500)] for _ in range(200)]
    documents = [*common, [f"r{n}" for n in range(70_000)]]
    index = sharded(map(" ".join, documents), 60_000)
    bigrams = Counter(f"{a} {b}" for found in documents for a, b in pairwise(found))
    expected = sorted(bigrams.items(), key=lambda item: (-item[1], item[0]))
    for limit in (5, 500, 0):
        rows = ngrams('"* *"', index, limit=limit)
        assert [(row["ngram"], row["occurrences"]) for row in rows] == expected[: limit or None]


def test_a_long_list_reads_and_prints_as_a_table_does(hitcount, tmp_path):
    index = build_index(corpus_of(['=a "b =a é', "=a é é"]), tmp_path / "i", pretokenized=True)
    table = ngrams('"* *"', index, limit=0)
    with patch.multiple(usage, MOST_ROWS=2, _PART_ROWS=3):
        rows = ngrams('"* *"', index, limit=0)
        command = "ngrams", '"* *"', "-s", index.folder, "--limit", 0, "--format"
        assert isinstance(rows, usage.LongList) and (list(rows), rows[-1]) == (table, table[-1])
        assert rows.column("ngram") == table.column("ngram")
        assert rows.to_tsv() == table.to_tsv() == hitcount(*command, "tsv").out
        assert json.loads(hitcount(*command, "json").out)["rows"] == table


def test_a_list_too_large_for_memory_is_refused():
    with patch.object(listing, "MOST_BYTES", 50), pytest.raises(InputError, match="too many"):
        ngrams('"* *"', Index.from_texts(FRUIT), limit=0)


@pytest.mark.parametrize("query", ["such as", "a NEAR/2 b", "NOT a", '"a b" OR c'])
def test_only_a_pattern_has_fillers(query):
    with pytest.raises(QueryError, match="not one pattern"):
        ngrams(query, Index.from_texts(FRUIT))


def scanned_lines(documents, query, unit, window):
    node, lines = as_tree(query), []
    for number, found in enumerate(documents):
        for _, span in Scan([" ".join(found)], unit).units:
            for at in span if matches(node, found, span) else ():
                if ends := [end for leaf in leaves(node) for end in ends_at(leaf, found, at)]:
                    end = min(ends)
                    left, right = found[max(at - window, 0) : at], found[end : end + window]
                    lines.append((number, at, *map(" ".join, (left, found[at:end], right))))
    return lines


def cells(rows):
    return [tuple(map(row.get, ["number", "position", "left", "match", "right"])) for row in rows]


@settings(max_examples=120)
@given(
    texts,
    shard_sizes,
    st.integers(0, 2),
    all_queries.filter(lambda query: any(leaves(as_tree(query)))),
    st.sampled_from(["document", "passage:1", "passage:3"]),
)
def test_a_concordance_equals_a_plain_scan(documents, shard_tokens, slice_seed, query, unit):
    index, scanned = index_and_tokens(documents, shard_tokens, slice_seed)
    expected = scanned_lines(scanned, query, unit, 8)

    def lines(**options):
        return cells(concordance(query, index, unit=unit, **options))

    assert lines(limit=0) == expected
    assert lines(limit=2, window=1) == scanned_lines(scanned, query, unit, 1)[:2]
    assert lines(limit=0, sort="left") == sorted(expected, key=lambda x: x[2].split()[::-1])
    assert lines(limit=2, sort="right") == sorted(expected, key=lambda x: x[4].split())[:2]
    sample = lines(sample=3)
    assert len(sample) == min(3, len(expected))
    assert sample == [line for line in expected if line in sample]


def test_a_sample_depends_on_its_seed_and_not_on_the_shards():
    documents = [f"x {n}" for n in range(200)]
    whole, cut = Index.from_texts(documents), sharded(documents, 30)
    assert concordance("x", whole, sample=60) == concordance("x", cut, sample=60)
    assert len(concordance("x", whole, sample=60)) == 60
    assert concordance("x", whole, sample=9) != concordance("x", whole, sample=9, seed=1)


def test_a_concordance_shows_the_original_text(hitcount, tmp_path):
    folder = build_index(corpus_of(FRUIT), tmp_path / "i").folder
    run = hitcount("concordance", '"such as *"', "-s", folder, "--window", 2, "--format", "tsv")
    assert run.out.splitlines() == [
        "id\tleft\tmatch\tright",
        "a\tFruits\tsuch as apples\t, and FRUITS",
        "a\tand FRUITS\tsuch as pears\t.",
        "b\tTools (\tsuch as saws\t) cut; fruits",
        "b\tcut; fruits\tsuch as apples\tdon't",
    ]
    lines = hitcount("concordance", "fruits", "-s", folder).out.splitlines()
    assert len(lines) == 3 and len({line.index("[") for line in lines}) == 1
    assert hitcount("concordance", "unseen", "-s", folder, "--format", "tsv").out.count("\n") == 1


@settings(max_examples=60)
@given(
    texts,
    shard_sizes,
    st.integers(0, 2),
    st.lists(words, min_size=1, max_size=2),
    st.integers(1, 4),
)
def test_collocates_equal_a_plain_scan(documents, shard_tokens, slice_seed, term, window):
    index, scanned = index_and_tokens(documents, shard_tokens, slice_seed)
    joint, hits, size, found = Counter(), Counter(), len(term), 0
    for each in scanned:
        starts = [at for at in range(len(each)) if each[at : at + size] == term]
        near = {at for start in starts for at in range(start - window, start + size + window)}
        near -= {at for start in starts for at in range(start, start + size)}
        joint.update(word for at, word in enumerate(each) if at in near)
        hits.update(each)
        found += len(starts)
    inside, total = joint.total(), hits.total()

    def g2(word):
        outside = hits[word] - joint[word]
        table = [[joint[word], inside - joint[word]], [outside, total - inside - outside]]
        if hits[word] == total:
            return 0
        value = chi2_contingency(table, correction=False, lambda_="log-likelihood")[0]
        return math.copysign(value, joint[word] * total - inside * hits[word])

    for measure, formula in {
        "log-dice": lambda word: 14 + math.log2(2 * joint[word] / (found + hits[word])),
        "pmi": lambda word: math.log2(joint[word] * total / (inside * hits[word])),
        "log-likelihood": g2,
    }.items():
        rows = collocates(" ".join(term), measure, index, window=window, limit=0)
        assert {row["word"]: (row["joint"], row["hits"], row["value"]) for row in rows} == {
            word: (joint[word], hits[word], pytest.approx(formula(word), abs=1e-9))
            for word in joint
        }
        assert rows.column("value") == sorted(rows.column("value"), reverse=True)


def test_the_collocates_command(hitcount, tmp_path):
    folder = build_index(corpus_of(FRUIT), tmp_path / "i").folder
    options = "--window", 1, "--min-joint", 2, "--format", "tsv"
    run = hitcount("collocates", "such as", "-s", folder, *options)
    assert [tuple(row.values())[:3] for row in run.rows] == [
        ("fruits", "3", "3"),
        ("apples", "2", "2"),
    ]
    assert float(run.rows[0]["value"]) == pytest.approx(14 + math.log2(6 / 7))


def test_an_index_without_text_lists_words_but_shows_no_lines(tmp_path):
    bare, full = build_index(corpus_of(FRUIT), tmp_path / "i", text=False), Index.from_texts(FRUIT)
    assert ngrams('"as *"', bare) == ngrams('"as *"', full) != []
    assert collocates("as", source=bare) == collocates("as", source=full) != []
    with pytest.raises(InputError, match="no text"):
        concordance("as", bare)


def test_a_format_1_index_answers_as_a_new_one_does():
    lines = (FROZEN / "corpus.jsonl").read_text(encoding="utf-8").splitlines()
    old, new = (
        open_source(FROZEN / "index-1"),
        Index.from_texts(map(json.loads, lines), token_rule=1),
    )
    assert ngrams('"* *"', old, limit=0) == ngrams('"* *"', new, limit=0) != []
    assert collocates("dog", source=old) == collocates("dog", source=new) != []
    assert concordance("dog", old, sort="left") == concordance("dog", new, sort="left") != []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: ngrams("a", index, limit=-1), "negative"),
        (lambda index: concordance("a", index, window=0), "from 1"),
        (lambda index: concordance("a", index, sort="up"), "left or right"),
        (lambda index: concordance("NOT a", index), "absent"),
        (lambda index: collocates("a", "nwd", index), "log-dice"),
        (lambda index: ngrams("a", Scan(["a"])), "Use an index"),
    ],
)
def test_bad_requests_name_their_cause(call, message):
    with pytest.raises(InputError, match=message):
        call(Index.from_texts(FRUIT))


def test_a_damaged_index_gives_the_right_text_or_an_error(tmp_path):
    chance = random.Random(0)
    documents = [" ".join(f"w{chance.randrange(60)}" for _ in range(400)) for _ in range(12)]
    folder = build_index(corpus_of(documents), tmp_path / "whole").folder

    def answers(index):
        yield search(index, '"w1 *" OR w2').rows
        yield ngrams('"* w3"', index, limit=0)
        yield concordance("w4", index, sort="left")
        yield collocates("w5", source=index)
        yield index.contexts(["w6"]).counts.tolist()

    expected, refused = list(answers(open_source(folder))), 0
    files = [path for path in sorted(folder.iterdir()) if path.suffix in (".shard", ".dictionary")]
    for trial in range(80):
        copy, path = shutil.copytree(folder, tmp_path / str(trial)), chance.choice(files)
        changed = bytearray(path.read_bytes())
        changed[chance.randrange(len(changed))] ^= 1 << chance.randrange(8)
        (copy / path.name).write_bytes(changed)
        try:
            for found, right in zip(answers(open_source(copy)), expected, strict=True):
                assert found == right
        except SourceError:
            refused += 1
    assert 0 < refused < 80
