import pytest

from corpus_engine import Index, InputError
from measures import neighbours, score_pairs

TEXTS = [
    "zorp eats fish near trees",
    "blick eats fish near water",
    "blick meets zorp",
    "quax burns fuel near water",
    "vrum burns fuel",
]


@pytest.fixture(scope="module")
def tiny():
    return Index.from_texts(TEXTS)


@pytest.mark.parametrize(("measure", "sign"), [("relatedness", -1), ("jaccard", -1), ("nwd", 1)])
def test_a_small_corpus_is_searched_in_full(tiny, measure, sign):
    words = set(" ".join(TEXTS).split()) - {"zorp"}
    rows = score_pairs([("zorp", word) for word in words], measure, tiny, ontology="none")
    expected = sorted(rows, key=lambda row: (sign * row["value"], row["b"]))[:4]
    found = neighbours("zorp", measure, tiny, limit=4, ontology="none")
    assert [(row["term"], row["value"]) for row in found] == [
        (row["b"], row["value"]) for row in expected
    ]


def test_neighbours_are_in_the_corpus_and_are_no_forms_of_each_other():
    found = neighbours("Cars", "similarity", "builtin", limit=30)
    terms = found.column("term")
    assert len(terms) == 30
    assert {"automobile", "auto"} <= set(terms[:5])
    assert not {"car", "cars", "automobiles", "autos"} & set(terms)
    assert any(" " in term for term in terms)
    assert min(found.column("hits")) > 0


def test_the_command_prints_the_closest_first(hitcount):
    run = hitcount("neighbours", "violin", "--limit", 5, "--min-hits", 5, "--format", "tsv")
    values = [float(row["value"]) for row in run.rows]
    assert len(values) == 5
    assert values == sorted(values, reverse=True)
    assert "fiddle" in [row["term"] for row in run.rows]
    assert min(int(row["hits"]) for row in run.rows) >= 5


def test_a_phrase_that_the_corpus_lacks_is_said_to_be(hitcount):
    run = hitcount("neighbours", "yoga mat", "--format", "tsv")
    assert "answered from its words (yoga, mat)" in run.err
    assert {"yoga", "mat"} <= {row["term"] for row in run.rows}


@pytest.mark.parametrize(
    ("term", "options", "cause"),
    [
        ("qwzx", {}, "never has qwzx"),
        ("?", {}, "no letter"),
        (7, {}, "a string"),
        ("zorp", {"limit": 0}, "`limit`"),
        ("zorp", {"min_hits": 0}, "`min_hits`"),
        ("zorp", {"measure": "pmi,nwd"}, "one measure"),
        ("zorp", {"measure": "wup"}, "zorp is not in wordnet"),
        ("zorp", {"right": "none"}, "one ontology"),
    ],
)
def test_a_refusal_names_its_cause(tiny, term, options, cause):
    with pytest.raises(InputError, match=cause):
        neighbours(term, source=tiny, **options)


def test_a_table_of_counts_has_no_neighbours(hitcount, tmp_path):
    record = tmp_path / "counts.tsv"
    hitcount("score", "cat", "dog", "-m", "pmi", "--record", record)
    run = hitcount("neighbours", "cat", "-m", "pmi", "-s", record)
    assert run.status == 2
    assert "Use an index" in run.err


def test_rare_labels_are_left_out_unless_the_term_is_rare_too():
    texts = ["violin bow music", "cello bow music"] * 200 + ["fiddle bow music", "viola bow music"]
    index = Index.from_texts(texts)
    assert "fiddle" not in neighbours("violin", source=index).column("term")
    assert "fiddle" in neighbours("violin", source=index, min_hits=1).column("term")
    assert "fiddle" in neighbours("viola", source=index).column("term")


def test_a_word_of_a_borrowed_definition_is_no_neighbour(tmp_path):
    wordnet = tmp_path / "wn-data-spa.tab"
    rows = "# Test\tspa\thttp://example.org/\tCC BY\n02084071-n\tspa:lemma\tperro\n"
    wordnet.write_text(rows, encoding="utf-8")
    # Spanish `en dog` is a phrase of the corpus, and `dog` is in the borrowed English definition.
    texts = ["perro en dog"] * 9 + [f"relleno{number}" for number in range(400)]
    found = neighbours("perro", None, Index.from_texts(texts, language="es"), ontology=wordnet)
    assert sorted(found.column("term")) == ["dog", "en"]
