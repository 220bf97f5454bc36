"""From a user's text to concepts: tags, offsets, plurals and inflections."""

import numpy as np
import pytest

from corpus_engine import Index
from measures import load_ontology, score_pairs
from measures.ontology.concepts import split_tag
from tests.locations import case_rows

WORDNET = load_ontology()


def ids(text, pos=None):
    return [WORDNET.id(concept) for concept in WORDNET.resolve(text, pos).concepts]


def wup(case):
    pairs = [(row["word1"], row["word2"]) for row in case_rows(f"faults/{case}")]
    return list(score_pairs(pairs, "wup").column("value"))


@pytest.mark.parametrize(
    "text", ["walk-v", "walk_V", "walk-V", "walk#v", "walk.v", "walk/VB", "walk|VERB", "walked_VBD"]
)
def test_a_tag_picks_the_part_of_speech(text):
    term = WORDNET.resolve(text)
    assert (term.label, term.pos) == ("walk", "v")
    assert ids(text) == [WORDNET.id(sense.concept) for sense in WORDNET.senses("walk", "v")]
    assert WORDNET.noun_and_verb(text) == (None, term)


@pytest.mark.parametrize("text", ["HLA-A", "CD-R", "n/a", "U.S.A", "phrasal_verb", "x-ray", "-n"])
def test_an_ordinary_spelling_is_not_a_tag(text):
    assert split_tag(text) == (text, "")


@pytest.mark.parametrize(
    ("text", "counted"),
    [
        ("damp-j", "damp"),
        ("blorp-n", "blorp"),
        ("ice_cream_N", "ice_cream"),
        ("vitamin_A", "vitamin_A"),
        ("02121620-n", "cat"),
        ("protein_A", "protein_A"),
        ("green_A", "green"),
        ("i7", "i7"),
        ("99999999", "99999999"),
        ("GO:0008150", "GO:0008150"),
        ("99999999-n", ""),
        ("n99999999", ""),
        ("dog.n.99", ""),
        ("dog%1:99:00::", ""),
        ("mice", "mice"),
    ],
)
def test_a_term_is_counted_without_its_tag(text, counted):
    assert WORDNET.counted_as(text) == counted


def test_a_wrong_tag_is_named():
    assert WORDNET.find("sofa_V") is None
    assert WORDNET.why_unknown("sofa_V") == "sofa is no verb in wordnet"


@pytest.mark.parametrize(
    "text",
    ["02084071-n", "n02084071", "wn:02084071n", "eng-30-02084071-n", "dog#n#1", "ili:i46360"],
)
def test_an_offset_or_a_numbered_sense_is_a_synset(text):
    assert ids(text) == ["dog.n.01"]


def test_offsets_and_plurals_score_as_in_nltk():
    assert wup("offsets.tsv") == pytest.approx([0.857], abs=1e-3)
    assert wup("plurals.tsv") == pytest.approx([1, 0.875, 1])
    assert WORDNET.find("02084071-v") is None


def test_a_plural_lemma_has_its_singulars_senses_and_keeps_its_own_label():
    assert WORDNET.resolve("shoes").label == "shoes"
    assert {"place.n.06", "shoe.n.01"} <= set(ids("shoes"))
    assert "bank.n.01" in ids("banks")


@pytest.mark.parametrize("word", ["boss", "us", "pass", "species", "Wales", "gas", "pus", "dive"])
def test_a_word_that_only_looks_plural_has_just_its_own_senses(word):
    assert WORDNET.resolve(word, "n").concepts == tuple(WORDNET.concepts_of(word, "n"))


@pytest.mark.parametrize(
    ("word", "has", "lacks"),
    [
        ("us", "us", "uses"),
        ("lens", "lenses", ""),
        ("gut", "gutted", "guted"),
        ("shoes", "shoe", ""),
    ],
)
def test_a_words_forms_are_its_own(word, has, lacks):
    forms = WORDNET.morphology.inflected_forms(word)
    assert has in forms
    assert lacks not in forms


def test_a_doubled_consonant_leads_to_the_verb():
    assert WORDNET.resolve("gutted").label == "gut"
    assert ids("gutted") == ids("gut", "v")


def test_a_derived_word_is_linked_to_its_root():
    [adverb] = WORDNET.concepts_of("reassuringly")
    roots = [WORDNET.labels(to) for kind, to in WORDNET.links(adverb) if kind == "pertainym"]
    assert roots == [("reassuring",)]


def test_many_concepts_are_read_at_once_as_they_are_one_by_one():
    concepts = np.arange(0, len(WORDNET), 997)
    starts, targets = WORDNET.relation("links", {"derivation"})
    labels, glosses = WORDNET.texts("labels", concepts), WORDNET.texts("definitions", concepts)
    for concept, words, gloss in zip(concepts.tolist(), labels, glosses, strict=True):
        derived = [to for kind, to in WORDNET.links(concept) if kind == "derivation"]
        assert targets[starts[concept] : starts[concept + 1]].tolist() == derived
        about = WORDNET.concept(concept)
        assert (words.strip(), gloss) == (" ".join(about.labels), about.definition)


@pytest.mark.parametrize("measure", ["npmi", "relatedness", "similarity"])
def test_an_unknown_offset_has_no_score_though_the_corpus_holds_its_number(measure):
    index = Index.from_texts(["99999999 n dog", "99999999 dog", "cat"])
    table = score_pairs([("99999999-n", "dog")], measure, index)
    assert np.isnan(table.column("value")[0])
    assert table.column("note")[0]


def test_close_matches_include_a_word_with_two_letters_exchanged():
    assert "receive" in WORDNET.close_matches("recieve")
