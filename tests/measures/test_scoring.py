import math
from functools import partial
from math import inf, log2

import numpy as np
import pandas as pd
import pytest

from corpus_engine import Index, InputError, SourceError
from corpus_engine.protocols import Answers, Note, NoteKind
from corpus_engine.query import spell
from corpus_engine.sources.record import recording
from measures import Ontology, explain, formulas, matrix, score, score_pairs, score_sets
from measures.catalogue import COUNTS, Measure
from tests.locations import CASES
from tests.scan import Scan
from tests.toy_ontologies import ontology_of

TEXTS = [
    "dog cat pet",
    "dog bone",
    "cat mouse animal",
    "mice and dogs",
    "a beast, a dog and a cat",
    "eat and devour",
    "rock and roll",
    "stone",
]
SOURCE = Scan(TEXTS)
PETS = ontology_of(
    {
        "D": (["dog"], ["A"]),
        "C": (["cat"], ["A"]),
        "M": (["mouse"], ["A"]),
        "A": (["animal", "beast"], []),
        "S": (["stone"], []),
    }
)


def value(a, b, measure, source=SOURCE, **options):
    (row,) = score(a, b, measure, source, **options)
    return row["value"]


def note(a, b, measure, source=SOURCE, **options):
    (row,) = score(a, b, measure, source, **options)
    return row["note"]


class Watched(Scan):
    def __init__(self, texts):
        super().__init__(texts)
        self.batches = []

    def lookup(self, queries):
        self.batches.append([spell(query) for query in queries])
        return super().lookup(queries)


def test_rows_come_in_input_order_and_an_unknown_word_ends_nothing():
    table = score_pairs([("dog", "zzyzx"), ("cat", "dog"), ("!", "dog")], "dice,path", SOURCE)
    assert [(row["a"], row["measure"]) for row in table] == [
        (a, name) for a in ("dog", "cat", "!") for name in ("dice", "path")
    ]
    assert table.column("value")[2] == pytest.approx(2 / 3)
    assert [math.isnan(each) for each in table.column("value")] == [1, 1, 0, 0, 1, 1]
    assert table[0]["note"] == "the corpus never has zzyzx"
    assert "zzyzx is not in wordnet" in table[1]["note"]
    assert "no letter or digit" in table[4]["note"]


def test_terms_that_never_meet_take_the_worst_values():
    worst = {"nwd": inf, "relweb": 0, "pmi": -inf, "npmi": -1, "scp": 0, "log-scp": -inf}
    worst |= {"jaccard": 0, "dice": 0, "overlap": 0}
    assert score("bone", "cat", list(worst), SOURCE).column("value") == list(worst.values())


def test_zero_over_zero_is_nan_with_a_note():
    (row,) = score("a", "b", "nwd", Scan(["a b", "b a"]))
    assert math.isnan(row["value"])
    assert "0/0" in row["note"]


def test_a_term_is_never_syntax():
    assert value("rock AND roll", "roll", "jaccard") == 1
    assert math.isnan(value("dog OR cat", "dog", "jaccard"))


def test_all_measures_ask_together_and_only_for_what_they_need():
    source = Watched(TEXTS)
    score("dog", "cat", "pmi,resnik-ir,scp-cic", source, ontology=PETS)
    beside = {"{} AND cat", "{} AND dog", "{} AND cat AND dog", "{}"}
    expected = {query.format(label) for query in beside for label in ("animal", "beast")}
    assert [sorted(batch) for batch in source.batches] == [
        sorted(expected | {"dog", "cat", "cat AND dog"})
    ]


def test_taxonomy_measures_count_a_base_form_and_others_the_word_itself():
    assert value("mice", "cat", "jcn-ir", ontology=PETS) == value(
        "mouse", "cat", "jcn-ir", ontology=PETS
    )
    assert (value("mice", "cat", "overlap"), value("mouse", "cat", "overlap")) == (0, 1)


def test_an_identifier_picks_one_sense_and_counts_as_its_label():
    assert value("dog.n.01", "cat.n.01", "dice") == pytest.approx(2 / 3)
    assert value("dog", "frank", "path") == 1 > value("dog.n.01", "frank", "path")


@pytest.mark.parametrize("measure", ["resnik", "jcn", "lin-cic", "scp-cic", "path", "wup"])
def test_a_noun_has_no_score_with_a_verb(measure):
    (row,) = score("animal", "devour", measure, SOURCE)
    assert math.isnan(row["value"])
    assert row["note"] == "animal and devour are neither both nouns nor both verbs in wordnet"


def test_a_deep_taxonomy_is_scored_in_smaller_batches():
    """Two million ancestors are held at once, which is those of 200 concepts in 10,000 levels."""
    chain, done = Ontology.from_pairs((f"n{at}", f"n{at + 1}") for at in range(9999)), []
    pairs = [("n9500", f"n{9500 + at}") for at in range(500)]
    table = score_pairs(pairs, "path", SOURCE, ontology=chain, progress=lambda n, _: done.append(n))
    assert table.column("value") == [1 / (at + 1) for at in range(500)]
    assert done == [200, 400, 500]


def test_wup_refuses_a_taxonomy_deeper_than_it_can_count(monkeypatch):
    monkeypatch.setattr("measures.scorers.paths.MAX_LEVELS", 0)
    with pytest.raises(InputError, match="levels"):
        score("dog", "cat", "wup", SOURCE, ontology=PETS)


def test_rel_names_the_labels_whose_relweb_is_0_by_0():
    (row,) = score("dog", "cat", "rel", Scan(["dog cat"]), ontology=PETS)
    assert math.isnan(row["value"])
    assert "relweb is 0/0 for dog and cat" in row["note"]


def test_a_subsumer_with_no_label_is_not_reported_as_none():
    unnamed = Ontology.from_pairs([("dog", "http://e/C1234"), ("cat", "http://e/C1234")])
    (row,) = score("dog", "cat", "lin-cic", SOURCE, ontology=unnamed)
    assert (row["value"], row["note"]) == (0, "no common subsumer has a label")


def test_columns_are_picked_from_a_data_frame_by_name_or_number():
    frame = pd.DataFrame({"id": ["p1", "p2"], "x": ["dog", "cat"], "y": ["pet", "bone"]})
    for columns in ["x", "y"], [2, 3]:
        found = score_pairs(frame, "dice", SOURCE, columns=columns)
        assert [(row["a"], row["b"]) for row in found] == [("dog", "pet"), ("cat", "bone")]
    assert matrix(frame, "dice", SOURCE, columns=["y"]).terms == ["pet", "bone"]
    with pytest.raises(InputError, match=r"no column 'z' \(it has: id, x, y\)"):
        score_pairs(frame, "dice", SOURCE, columns=["x", "z"])


def test_a_matrix_reads_the_cells_of_a_data_frame_and_not_its_header():
    frame = pd.DataFrame({"stone": ["dog", "cat"], "rock": ["pet", "bone"]})
    assert matrix(frame[["stone"]], "dice", SOURCE).terms == ["dog", "cat"]
    with pytest.raises(InputError, match="a term is a string"):
        matrix(frame, "dice", SOURCE)


def test_only_the_first_unknown_terms_get_close_matches():
    pairs = [("dog", f"animal{number}") for number in range(201)]
    notes = score_pairs(pairs, "path", SOURCE, ontology=PETS).column("note")
    assert ["close: animal" in note for note in notes] == [True] * 200 + [False]
    assert notes[-1].startswith("animal200 is not in")


def test_verbs_are_used_when_the_two_are_not_both_nouns():
    (row,) = explain("eat", "devour", "jcn-cic", SOURCE)
    assert ".v." in row["steps"][0]["text"]
    assert row["value"] == 0


def test_concepts_with_no_common_subsumer():
    table = score("dog", "stone", "resnik-ir,lin-ir,jcn-ir,lin-cic,jcn-cic", SOURCE, ontology=PETS)
    assert table.column("value") == pytest.approx([0, 0, log2(8 / 3) + 3, 0, inf])
    assert set(table.column("note")) == {"no common subsumer"}


def test_a_missing_count_is_never_zero():
    (row,) = score("terrier", "cat", "jaccard", CASES / "bing-2009-counts.tsv")
    assert math.isnan(row["value"])
    assert "no count for cat AND terrier" in row["note"]


@pytest.mark.parametrize("measure", ["resnik-ir", "jcn-cic", "rel"])
def test_one_missing_label_leaves_the_best_unknown(measure):
    class Forgetful(Scan):
        def lookup(self, queries):
            hits = super().lookup(queries).hits
            hits[["beast" in query for query in queries]] = math.nan
            gaps = np.flatnonzero(np.isnan(hits)).tolist()
            return Answers(hits, dict.fromkeys(gaps, Note(NoteKind.MISSING, "no count for it")))

    (row,) = score("dog", "cat", measure, Forgetful(TEXTS), ontology=PETS)
    assert math.isnan(row["value"])
    assert "no count for" in row["note"]


def test_conflicting_counts_give_the_smallest_and_a_note():
    dogs = Ontology.from_pairs([("dog", "mammal")])
    source = CASES / "google-2009-inconsistent-counts.tsv"
    for measure in ("jaccard", "resnik-ir"):
        assert "took the smallest" in note("dog", "dog", measure, source, ontology=dogs)
    assert value("dog", "dog", "resnik-ir", source, ontology=dogs) == log2(10**12 / 332_000_000)


def test_a_count_above_the_total_is_an_error():
    class Inflated(Scan):
        def lookup(self, queries):
            return Answers(super().lookup(queries).hits * 100, {})

    with pytest.raises(SourceError, match="more than its total"):
        score("dog", "cat", "pmi", Inflated(TEXTS))


def test_forms_count_as_their_union():
    assert value("mouse", "dog", "jaccard") == 0
    assert value("mouse", "dog", "jaccard", forms="inflected") == 1 / 5
    index = Index.from_texts(["gatos negros", "un gato negro", "gato y perro", "perros"])
    spanish = partial(value, source=index, forms="stemmed", language="es")
    assert spanish("gato", "perro", "jaccard") == 1 / 4
    assert spanish("gato negro", "gato", "jaccard") == 2 / 3


def test_a_subsumer_can_count_as_the_union_of_its_labels():
    assert value("dog", "cat", "resnik-ir", ontology=PETS) == 3
    assert value("dog", "cat", "resnik-ir", ontology=PETS, synonyms="union") == 2
    assert value("dog", "cat", "scp-cic", ontology=PETS, synonyms="union") == -1


def test_smoothing_makes_a_zero_finite_and_changes_nothing_else():
    expected = 1 * 3 / 8
    smoothed = value("bone", "cat", "pmi", smoothing=1)
    assert smoothed == pytest.approx(log2(expected / (1 + expected) / expected))
    assert value("dog", "cat", "pmi", smoothing=1) == value("dog", "cat", "pmi")
    assert math.isfinite(value("dog", "mouse", "scp-cic", ontology=PETS, smoothing=1))
    assert math.isnan(value("dog", "zzyzx", "pmi", smoothing=1))


def test_cumulative_ic_counts_the_units_with_anything_under_a_concept():
    found = score("dog", "mouse", "resnik,jcn", SOURCE, ontology=PETS)
    assert found.column("value") == pytest.approx([1, log2(8 / 3) + 3 - 2])


def test_intrinsic_ic_counts_concepts():
    found = value("dog", "cat", "resnik", ontology=PETS, ic="intrinsic")
    assert found == pytest.approx(1 - math.log(4) / math.log(5))


def test_rel_against_a_plain_word_and_with_other_weights_and_limits():
    own, animal, beast = (value(word, "cat", "relweb") for word in ("dog", "animal", "beast"))
    rel = partial(value, "dog", "cat", "rel", ontology=PETS, right="none")
    assert rel() == pytest.approx(own / 2 + (animal + beast) / 4)
    assert rel(weights=(0.2, 0.8), max_labels=1) == pytest.approx(0.2 * own + 0.8 * animal)
    assert rel(max_context=0) == pytest.approx(own)


def test_rel_leaves_out_the_labels_that_the_corpus_lacks():
    terms = ontology_of({"D": (["dog", "hound"], []), "P": (["conference participant"], [])})
    assert value("dog", "cat", "rel", ontology=terms) == value("dog", "cat", "relweb")
    assert "never has hound, so it is left out" in note("dog", "cat", "rel", ontology=terms)
    assert "cat is not in toy" in note("dog", "cat", "rel", ontology=terms)
    assert math.isnan(value("conference participant", "dog", "rel", ontology=terms))


def test_a_measure_that_needs_text_is_no_default_of_a_record_and_is_refused_on_one(tmp_path):
    with recording(Index.from_texts(TEXTS), tmp_path / "counts.tsv") as recorder:
        assert "similarity" not in score("dog", "cat", source=recorder).column("measure")
    with pytest.raises(InputError, match="more than counts"):
        score("dog", "cat", "similarity", tmp_path / "counts.tsv")


def test_a_formula_of_ones_own_is_a_measure():
    cubic = Measure("c3", COUNTS, partial(formulas.c_k, k=3), worst=0)
    assert value("dog", "cat", cubic) == pytest.approx((2 / 8) ** 3 / (3 / 8) ** 2)


def test_pairs_may_be_a_data_frame():
    frame = pd.DataFrame({"x": ["dog"], "y": ["cat"], "rating": [3.0]})
    assert pd.DataFrame(score_pairs(frame, "overlap", SOURCE)).value.tolist() == [2 / 3]


@pytest.mark.parametrize(
    ("measure", "options", "message"),
    [
        ("nope", {}, "is not a measure"),
        ("lin", {"ontology": "none"}, "needs a taxonomy"),
        ("lin", {"right": PETS}, "one taxonomy"),
        ("lin", {"ic": "absent.dat"}, "`ic` cannot be"),
        ("lin", {"ic": "hits"}, "lin-ir"),
        ("pmi", {"smoothing": -1}, "from 0 to 1"),
        ("pmi", {"forms": "inflected", "language": "es"}, "English only"),
        ("rel", {"weights": (1, 1)}, "add up to 1"),
    ],
)
def test_a_wrong_option_is_refused(measure, options, message):
    with pytest.raises(InputError, match=message):
        score("dog", "cat", measure, SOURCE, **options)


def test_one_pair_is_not_a_list_of_pairs():
    with pytest.raises(InputError, match="pair 1 is 'ox'"):
        score_pairs(("ox", "cat"), "pmi", SOURCE)


def test_columns_that_would_pick_nothing_are_refused():
    with pytest.raises(InputError, match="`columns` picks"):
        score_pairs([("x", "dog", "cat")], "dice", SOURCE, columns=[2, 3])


def test_wordnet_named_on_the_right_is_the_default_ontology():
    assert score("dog", "dog", "path", SOURCE, ontology=None, right="wordnet")[0]["value"] == 1


def test_settings_may_be_numpy_values():
    table = score("dog", "cat", "rel", SOURCE, weights=np.array([0.25, 0.75]))
    assert '"weights": [0.25, 0.75]' in table.to_json()


@pytest.mark.parametrize(("name", "value"), [("smoothing", "1"), ("max_labels", 2.5), ("ic", None)])
def test_a_setting_of_the_wrong_type_is_named(name, value):
    with pytest.raises(InputError, match=f"`{name}` cannot be"):
        score("dog", "cat", "dice", SOURCE, **{name: value})


def test_sets_may_be_the_rows_of_a_data_frame():
    (row,) = score_sets(pd.DataFrame([["dog", "cat", "pet"]]), SOURCE)
    assert (row["terms"], row["support"]) == ("dog, cat, pet", 1)
