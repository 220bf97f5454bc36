import pickle
import struct

import pytest
import xxhash
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from corpus_engine import Index, InputError, SourceError, build_index, open_source
from corpus_engine.corpus import read_documents
from corpus_engine.search import search
from measures import concordance, ngrams
from tests.locations import ROOT
from tests.queries import all_queries
from tests.sharding import plain, sharded
from tests.small_corpora import WORDS, texts

UNITS = st.sampled_from(["document", "passage:1", "passage:3"])
SPEECHES = [
    ("a", 1899, "1899-12-05", "Republican", "https://www.Example.org/a"),
    ("b", 1900, "1900-12-03T12:30:00", "republican", "http://user@example.org:8080"),
    ("c", 1945, "1945-01-06", "Democratic", "https://notexample.org/example.org"),
    ("d", 1946, "1946-01-21", "Whig, Northern", "news.example.com/d"),
    ("e", None, None, None, None),
]


@pytest.fixture(scope="module")
def speeches():
    names = "id", "year", "date", "party", "url"
    rows = [dict(zip(names, row, strict=True), text=f"war {row[0]} war") for row in SPEECHES]
    return sharded(rows, 6, fields=["year", "date", "party"])


@st.composite
def corpora(draw):
    """Documents with a field `part`, which is 0, 1, 2 or missing."""
    parts = st.sampled_from([0, 1, 2, None])
    rows = [
        {"id": f"d{n}", "text": text, "part": draw(parts)} for n, text in enumerate(draw(texts))
    ]
    return [*rows, {"id": "last", "text": "ab a", "part": 1}]


def everything(index, batch):
    facts, holding = index.describe(), index.documents_holding
    return {
        "facts": [facts[name] for name in ("fingerprint", "documents", "tokens", "words")],
        "total": index.total,
        "counts": index.count_many([*batch, *WORDS]),
        "singles": list(map(index.count, [*batch, *WORDS])),
        "pairs": plain(index.cooccurrence(WORDS)),
        "matches": [
            plain([index.matches(q), holding(index.matches(q)), index.ids(q)]) for q in batch
        ],
        "words": plain([index.vocabulary(), index.vocabulary("ab"), index.frequent_words()]),
        "postings": plain([(index.postings(word), index.places(word)) for word in WORDS]),
        "word counts": plain(index.word_counts(WORDS)),
        "contexts": plain(index.contexts([*WORDS, "a b"], 2, 3)),
        "documents": plain([index.lengths(), *map(index.document, range(index.documents))]),
        "by field": plain(index.count_by("part", batch)),
        "usage": [list(ngrams('"a *"', index)), list(concordance("a", index))],
        "search": search(index, "a OR ab").rows,
    }


@settings(max_examples=30)
@given(corpora(), st.lists(all_queries, min_size=1, max_size=4), UNITS, st.integers(1, 40))
def test_a_slice_equals_an_index_of_its_documents(rows, batch, unit, shard_tokens):
    sliced = sharded(rows, shard_tokens, fields="part").with_unit(unit).sliced("part=1..")
    alone = Index.from_texts([row for row in rows if row["part"]], unit, fields="part")
    expected = everything(alone, batch)
    assert everything(sliced, batch) == expected
    assert everything(pickle.loads(pickle.dumps(sliced)), batch) == expected


@settings(max_examples=25)
@given(corpora(), st.lists(all_queries, max_size=3), UNITS, st.integers(1, 40))
def test_counting_by_a_field_equals_counting_each_value_alone(rows, batch, unit, shard_tokens):
    found = sharded(rows, shard_tokens, fields="part").with_unit(unit).count_by("part", batch)
    assert found.values == sorted({row["part"] for row in rows if row["text"]} - {None})
    for value, hits, total in zip(found.values, found.hits.T, found.totals, strict=True):
        alone = Index.from_texts([row for row in rows if row["part"] == value], unit)
        assert (hits.tolist(), total) == (alone.count_many(batch), alone.total)


@pytest.mark.parametrize(
    ("spec", "ids"),
    [
        ("year=1900..1945", "bc"),
        ("year=..1900", "ab"),
        (" Year = 1945.. ", "cd"),
        ("year=1899|1945.0", "ac"),
        ("year=999..1899|1946", "ad"),
        ("party=REPUBLICAN", "ab"),
        ('party="Whig, Northern"|democratic', "cd"),
        ("year=1900..,party=Republican|Democratic", "bc"),
        ("year=1900..,year=..1945", "bc"),
        ("date=1900..1945", "bc"),
        ("date=1900-12-03", "b"),
        ("date=1899-12-06..1900-12-03", "b"),
        ("date=1945-01..", "cd"),
        ("site=example.org", "ab"),
        ("site=www.example.org|com", "ad"),
        ("sample=1", "abcde"),
    ],
)
def test_conditions_choose_documents(speeches, spec, ids):
    assert speeches.sliced(spec).ids("war") == list(ids)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("era=old", "it has: year, date, party, site"),
        ("party=Tory", "Republican, Democratic"),
        ("party=Democratic|Tory", 'party="Tory"'),
        ("party=A..Z", "Only numbers and ISO dates"),
        ("year=1945..1900", "from 1899 to 1946"),
        ("year=1899,party=Democratic", "no document"),
        ("site=ample.org", "no document"),
        *((spec, "cannot read") for spec in ["", "year", "year=", "year>=1900", "year=1900,1945"]),
        *((spec, "above 0") for spec in ["sample=0", "sample=10", "sample=10%", "seed=1"]),
        ("sample=0.5,seed=-1", "whole number"),
        ("sample=0.5,sample=0.2", "more than one"),
    ],
)
def test_a_slice_that_cannot_be_meant_is_refused(speeches, spec, message):
    with pytest.raises(InputError, match=message):
        speeches.sliced(spec)


@given(st.sampled_from([0.1, 0.5, 0.75]), st.integers(0, 2**64 - 1))
@settings(max_examples=20)
def test_a_sample_keeps_the_documents_whose_hash_is_small(share, seed):
    index = Index.from_texts([f"war {number}" for number in range(100)])
    digests = [struct.pack("<q", digest) for digest in index.contents.digests()]
    hashes = [xxhash.xxh3_64_intdigest(digest, seed) for digest in digests]
    expected = [str(n) for n, value in enumerate(hashes) if value < share * 2**64]
    assume(expected)
    assert index.sliced(f"sample={share},seed={seed}").ids("war") == expected


def test_values_that_differ_in_case_are_counted_as_one(speeches, caplog):
    values, hits, totals = speeches.with_unit("passage:1").count_by("PARTY", ["war"])
    assert values == ["Democratic", "Republican", "Whig, Northern"]
    assert (hits.tolist(), totals.tolist()) == ([[2, 4, 2]], [3, 6, 3])
    assert "1 of 5 documents have no party" in caplog.text


def test_a_slice_opens_by_its_own_name_and_is_pickled_without_its_files(tmp_path):
    rows = [{"text": f"war {year}", "year": year} for year in range(1900, 2000)]
    built = build_index(read_documents(rows, fields="year"), tmp_path / "i", text=False)
    sliced = built.sliced("year=1950..").sliced("year=..1959")
    again = open_source(f"{sliced.name}@{sliced.fingerprint}")
    assert again.count('"war *"') == pickle.loads(pickle.dumps(sliced)).count("war") == 10
    assert len(pickle.dumps(sliced)) < 2000


def test_codes_keep_their_zeros_and_a_range_says_what_it_cannot_place(caplog):
    rows = [{"text": "war", "code": code} for code in ["007", "7", "12", "n/a"]]
    index = Index.from_texts(rows, fields="code")
    assert index.sliced("code=007").ids("war") == ["0"]
    assert index.sliced("code=1..20").count_by("code", ["war"]).values == ["007", "12", "7"]
    assert '"n/a"' in caplog.text


def test_values_that_are_equal_only_as_numbers_are_counted_apart():
    rows = [{"text": "war", "version": version} for version in ["1.10", "1.1", "1.10", "2"]]
    values, hits, _ = Index.from_texts(rows, fields="version").count_by("version", ["war"])
    assert (values, hits.tolist()) == (["1.1", "1.10", "2"], [[1, 2, 1]])


def test_format_1_says_to_rebuild():
    with pytest.raises(SourceError, match="Build it again"):
        open_source(f"{ROOT / 'tests' / 'frozen' / 'index-1'}[sample=0.5]")


def test_a_field_cannot_take_the_name_of_sampling():
    with pytest.raises(InputError, match="Rename"):
        Index.from_texts([{"text": "a", "Sample": 1}], fields="Sample")
