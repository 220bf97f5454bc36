import math
import subprocess
import sys
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_engine import Index, InputError
from measures import Ontology, evaluate, explain, explain_pairs, matrix, score, score_pairs
from measures.scorers import term_vectors
from measures.scorers.term_vectors import split_word
from measures.scoring import Run
from tests.locations import DATA

BOTH = ["similarity", "relatedness"]
TEXTS = [
    "the zorp eats fish and sleeps on a mat",
    "the blick eats fish and sleeps in a basket",
    "a quax burns fuel on the road",
    "the vrum burns fuel on the motorway",
    "yoga calms the mind",
    "hot tea and cold milk",
]
PETS = [("zorp", "pet"), ("blick", "pet"), ("quax", "engine"), ("pet", "all"), ("engine", "all")]
TERMS = [
    *["car", "Cars", "automobile", "mice", "hot", "cold", "run", "quickly", "Paris", "dog.n.01"],
    *["yoga mat", "hot dog", "e-mail", "C++", "zorp", "zorp basket", "the", "rock AND roll"],
    *["onomastics", "otorhinolaryngology", "saw", "fuel", "1990 fish", "tiny"],
]


@pytest.fixture(scope="module")
def tiny():
    return Index.from_texts(TEXTS)


@pytest.fixture(scope="module")
def spanish_wordnet(tmp_path_factory):
    words = {"02958343": "coche", "04490091": "camión", "02121620": "gato", "02084071": "perro"}
    rows = "".join(f"{offset}-n\tspa:lemma\t{word}\n" for offset, word in words.items())
    path = tmp_path_factory.mktemp("wordnets") / "wn-data-spa.tab"
    path.write_text(f"# Test\tspa\thttp://example.org/\tCC BY\n{rows}", encoding="utf-8")
    return path


def value(a, b, measure, source="builtin", **options):
    return score(a, b, measure, source, **options)[0]["value"]


def plain_vector(word, kept, plural="s"):
    """A made-up word's vector with no ontology, by the formulas of docs/quality.md."""
    documents, window = [text.split() for text in TEXTS], 120
    everywhere, near = Counter(" ".join(TEXTS).split()), Counter()
    for words in (each for each in documents if word in each):
        at = words.index(word)
        near.update(words[max(at - window, 0) : at] + words[at + 1 : at + 1 + window])
    chance = near.total() / everywhere.total()
    pmi = {w: math.log((n + 1) / (chance * everywhere[w] + 1)) for w, n in near.items()}
    shift = max([0, *sorted(pmi.values(), reverse=True)[kept : kept + 1]])
    profile = unit({w: math.sqrt(x - shift) for w, x in pmi.items() if x > shift})
    own = unit({word: 1, word + plural: 1})
    return unit({w: 0.35 * profile.get(w, 0) + 0.15 * own.get(w, 0) for w in profile | own})


def unit(vector):
    return {word: x / math.hypot(*vector.values()) for word, x in vector.items()}


@pytest.mark.parametrize("kept", [1500, 4])
@pytest.mark.parametrize(
    ("a", "b", "both"),
    [("zorp", "blick", 0), ("zorp", "vrum", 0), ("blick", "basket", 1), ("road", "vrum", 0)],
)
def test_the_corpus_alone_gives_the_documented_formulas(tiny, monkeypatch, kept, a, b, both):
    monkeypatch.setattr(term_vectors, "KEPT", kept)
    first, second = plain_vector(a, kept), plain_vector(b, kept)
    root = math.sqrt(sum(x * second.get(word, 0) for word, x in first.items()))
    # Each word is in one of six passages.
    npmi = max(0, math.log((both + 1) / (1 / 6 + 1)) / math.log((6 + 2) / (both + 1)))
    share = 0.5 * 1 / (1 + 300)
    expected = root ** (1 - share) * ((npmi + 0.2) / 1.2) ** share
    assert value(a, b, "relatedness", tiny, ontology="none") == pytest.approx(expected, abs=1e-6)
    # With no stemmer, no two words share a column, so only the name differs: it has no plural.
    first, second = plain_vector(a, kept, ""), plain_vector(b, kept, "")
    root = math.sqrt(sum(x * second.get(word, 0) for word, x in first.items()))
    assert value(a, b, "similarity", tiny, language="sw") == pytest.approx(root, abs=1e-6)


def test_siblings_have_the_kinship_of_their_parent(tiny):
    (row,) = explain("zorp", "blick", "similarity", tiny, ontology=Ontology.from_pairs(PETS))
    (step,) = [step for step in row["steps"] if step["kind"] == "subsumer"]
    intrinsic_ic = 1 - math.log(3) / math.log(6)  # `pet` covers three of six concepts.
    assert step["text"].startswith("pet")
    assert step["value"] == pytest.approx(0.6 * 0.6 * intrinsic_ic)


@pytest.mark.parametrize("measure", BOTH)
@pytest.mark.parametrize("ontology", ["wordnet", "none", Ontology.from_pairs(PETS)])
def test_shared_company_brings_words_together_with_any_ontology(tiny, measure, ontology):
    near, far = (value("zorp", b, measure, tiny, ontology=ontology) for b in ("blick", "quax"))
    assert near > far + 0.2


@pytest.mark.parametrize("measure", BOTH)
def test_a_matrix_is_symmetric_bounded_and_equal_to_its_pairs(measure):
    terms = [term for term in TERMS if term != "zorp"] + [f"{term} cup" for term in TERMS]
    values = matrix(terms, measure, "builtin").values
    assert (values == values.T).all()
    assert (np.diag(values) == 1).all()
    assert ((values >= 0) & (values <= 1)).all()
    cells = list(product(range(len(terms)), repeat=2))[::11]
    rows = score_pairs([(terms[a], terms[b]) for a, b in cells], measure, "builtin")
    assert rows.column("value") == [values[cell] for cell in cells]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from(TERMS), st.sampled_from(TERMS)), min_size=2, max_size=6))
def test_a_score_depends_on_neither_its_batch_nor_the_unit(tiny, pairs):
    a, b = pairs[-1]
    alone = score(b, a, BOTH, tiny, unit="passage:3", forms="stemmed").column("value")
    np.testing.assert_array_equal(score_pairs(pairs, BOTH, tiny).column("value")[-2:], alone)


@pytest.mark.parametrize(
    ("term", "near", "far"),
    [
        ("car", "truck", "road"),
        ("buy", "purchase", "sell"),
        ("ate", "devoured", "wrote"),
        ("tiny", "little", "huge"),
        ("happy", "cheerful", "sad"),
        ("quickly", "rapidly", "slowly"),
        ("Paris", "London", "carrot"),
        ("bank.n.01", "slope", "lender"),
        ("yoga mat", "rug", "meditation"),
    ],
)
def test_similarity_knows_every_part_of_speech(term, near, far):
    assert value(term, near, "similarity") > value(term, far, "similarity") + 0.1


@pytest.mark.parametrize(("a", "b"), [("doctor", "hospital"), ("car", "gasoline")])
def test_things_that_only_go_together_are_less_similar_than_related(a, b):
    assert value(a, b, "similarity") < value(a, b, "relatedness")


@pytest.mark.parametrize(("a", "b"), [("hot", "cold"), ("happy", "sad"), ("husband", "wife")])
def test_opposites_are_related_but_not_similar(a, b):
    assert value(a, b, "relatedness") > value(a, b, "similarity")
    assert value(a, b, "relatedness") > 2 * value(a, "granite", "relatedness")


@pytest.mark.parametrize("measure", BOTH)
def test_case_and_inflection_make_no_other_term(measure):
    assert value("Cars", "car", measure) == 1
    assert value("mice", "mouse", measure) > 0.9
    assert value("bank.n.01", "bank.n.02", measure) < 0.9


@pytest.mark.parametrize(
    ("term", "ontology", "note"),
    [
        ("yoga mat", "none", "the corpus never has yoga mat: answered from its words (yoga, mat)"),
        ("qwzx mat", "none", "the corpus never has qwzx mat: answered from its words (mat)"),
        ("salmon", "wordnet", "the corpus never has salmon: answered from wordnet"),
        ("zorp", "wordnet", "zorp is not in wordnet: answered from the corpus alone"),
        ("mat", "wordnet", ""),
    ],
)
def test_an_answer_from_less_evidence_says_so(tiny, term, ontology, note):
    for row in score(term, "fish", BOTH, tiny, ontology=ontology):
        assert 0 < row["value"] < 1
        assert row["note"] == note


@pytest.mark.parametrize(
    ("term", "cause"),
    [
        ("qwzx", "never has qwzx"),
        ("qwzx vvk", "never has"),
        ("?!", "no letter"),
        ("dog.n.99", "not in wordnet"),
        ("", "no letter"),
    ],
)
def test_an_unknown_term_has_no_score_and_ends_no_batch(tiny, term, cause):
    *rows, _, last = score_pairs([(term, "fish"), (term, term), ("tea", "milk")], BOTH, tiny)
    assert all(math.isnan(row["value"]) and cause in row["note"] for row in rows)
    assert last["value"] > 0


@pytest.mark.parametrize("terms", [("Cars", "car"), ("car", "Cars")])
def test_each_row_names_a_term_in_its_own_spelling(tiny, terms):
    pairs = [(term, "fish") for term in terms] + [("fish", term) for term in terms]
    for row, term in zip(explain_pairs(pairs, "similarity", tiny), terms * 2, strict=True):
        assert row["note"] == f"the corpus never has {term.lower()}: answered from wordnet"
        assert f"{term.lower()}: 0 occurrences" in str(row["steps"])


def test_terms_that_come_again_in_later_batches_keep_their_scores(tiny, monkeypatch):
    pairs = [(a, b) for a in TERMS for b in TERMS[::3]]
    at_once = score_pairs(pairs, BOTH, tiny).column("value")
    monkeypatch.setattr("measures.scoring.PAIRS_AT_ONCE", 7)
    np.testing.assert_array_equal(score_pairs(pairs, BOTH, tiny).column("value"), at_once)


def test_terms_that_are_read_a_few_at_a_time_keep_their_scores(tiny, monkeypatch):
    pairs = [*zip(TERMS, reversed(TERMS), strict=True)]
    together = score_pairs(pairs, BOTH, tiny).column("value")
    monkeypatch.setattr(term_vectors, "TERMS_AT_ONCE", 5)
    np.testing.assert_array_equal(score_pairs(pairs, BOTH, tiny).column("value"), together)


def test_two_ontologies_share_words_but_no_taxonomy(tiny):
    other = Ontology.from_pairs([("vrum", "machine"), ("cart", "machine")])
    options = {"ontology": Ontology.from_pairs(PETS), "right": other}
    (row,) = explain("zorp", "vrum", "similarity", tiny, **options)
    assert "subsumer" not in [step["kind"] for step in row["steps"]]
    assert row["note"] == ""


def test_another_language_is_stemmed_and_not_read_as_english():
    index = Index.from_texts(["los gatos comen pan", "un perro come pan", "el tren sale hoy"])
    rows = score_pairs([("gato", "perro"), ("pan", "skillet")], "relatedness", index, language="es")
    assert rows[0]["value"] > 0.2
    assert math.isnan(rows[1]["value"])


def test_a_language_with_no_stemmer_is_counted_as_written():
    index = Index.from_texts(["猫 吃 鱼", "狗 吃 鱼", "火车 很 快"])
    near, far = (value("猫", b, "similarity", index, language="zh") for b in ("狗", "火车"))
    assert near > far == 0


@pytest.mark.parametrize("language", ["spanish", "es_ES"])
def test_a_language_that_is_no_code_is_refused_and_not_left_unstemmed(tiny, language):
    with pytest.raises(InputError, match=f'no stemmer for "{language}"'):
        value("zorp", "blick", "relatedness", tiny, language=language)


def test_both_measures_read_the_corpus_once(tiny, monkeypatch):
    asked, contexts = [], Index.contexts

    def spy(index, terms, *options):
        asked.extend(terms)
        return contexts(index, terms, *options)

    monkeypatch.setattr(Index, "contexts", spy)
    score("zorp", "blick", BOTH, tiny)
    assert asked == [{"zorp", "zorps"}, {"blick", "blicks"}]


def test_an_explanation_shows_the_evidence_and_ends_in_the_score(hitcount):
    run = hitcount("score", "car", "truck", "-m", "similarity", "--explain")
    assert "motor_vehicle.n.01" in run.out
    assert "describing both (" in run.out
    assert run.out.strip().endswith(f"= {value('car', 'truck', 'similarity'):.6g}")


def test_plain_score_shows_both_first_and_loads_nothing_heavy():
    value("car", "bus", "similarity")  # Building `builtin` does need the heavy libraries.
    code = (
        "import sys; from measures.cli import main; main(['score', 'car', 'automobile']); "
        "sys.exit(bool({'scipy', 'pyarrow', 'nltk', 'numba'} & set(sys.modules)))"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert [line.split()[2] for line in run.stdout.splitlines()[1:3]] == BOTH


GERMAN = [
    *["in der Küche kocht der Koch eine Suppe am Herd"] * 3,
    *["im Schrank stehen Teller und Tassen"] * 3,
    *["der Zug fährt vom Bahnhof auf das Gleis"] * 3,
]


def test_an_unseen_compound_is_answered_from_its_parts():
    index = Index.from_texts(GERMAN, language="de")
    pairs = [("Küchenschrank", other) for other in ("Herd", "Teller", "Gleis")]
    stove, plate, track = score_pairs(pairs, "relatedness", index)
    assert min(stove["value"], plate["value"]) > track["value"] + 0.1
    assert stove["note"].endswith("answered from its parts (küche, schrank)")
    (row,) = explain(*pairs[0], "relatedness", index)
    assert [step["value"] for step in row["steps"] if step["kind"] == "parts"] == [1]


@pytest.mark.parametrize(
    ("word", "parts"),
    [
        ("suchstrategie", ["suche", "strategie"]),
        ("eisbär", ["eis", "bär"]),
        ("unkindness", ["unkind"]),
        ("eisqqqq", []),
        ("qqqqqqqqsuche", []),
        ("suche1strategie", []),
    ],
)
def test_a_word_is_split_only_into_parts_that_cover_much_of_it(word, parts):
    ranks = {"suche": 1, "strategie": 2, "eis": 3, "bär": 4, "unkind": 5}
    assert split_word(word, ranks.get) == parts


@pytest.mark.parametrize(("derived", "near"), [("reassuringly", "comfort"), ("greenly", "emerald")])
def test_a_derived_word_reaches_its_root(derived, near):
    assert value(derived, near, "similarity") > 2 * value(derived, "granite", "similarity")


@pytest.mark.parametrize(
    ("word", "ontology", "parts"),
    [
        ("colonoscopy", "wordnet", ["colonoscopy (colon): trust"]),
        ("carpetbag", "wordnet", ["carpetbag (carpet, bag): trust"]),
        ("hamstring", "wordnet", []),
        (
            "hamstring",
            Ontology.from_pairs([("hamstring", "x")]),
            ["hamstring (hams, string): trust"],
        ),
    ],
)
def test_a_defined_word_keeps_only_the_parts_that_its_definition_bears_out(word, ontology, parts):
    index = Index.from_texts(["a colon, a copy, a carpet, a bag, hams and string"])
    (row,) = explain(word, "bag", "relatedness", index, ontology=ontology)
    assert [step["text"] for step in row["steps"] if step["kind"] == "parts"] == parts


def test_a_start_that_is_a_word_gets_no_ending():
    assert split_word("colonlike", {"colony": 1, "colon": 2, "like": 3}.get) == ["colon", "like"]


@pytest.mark.parametrize(
    ("word", "homograph"),
    [("in", "inch"), ("he", "helium"), ("I", "iodine"), ("or", "Oregon"), ("his", "hi")],
)
def test_a_function_word_is_not_what_is_spelled_like_it(word, homograph):
    assert value(word, homograph, "similarity") < 0.3


@pytest.mark.parametrize(
    ("word", "synonym"),
    [("can", "tin"), ("will", "testament"), ("He", "helium"), ("in_N", "inch"), ("be", "exist")],
)
def test_a_function_word_keeps_a_sense_that_is_common_or_asked_for(word, synonym):
    assert value(word, synonym, "similarity") > 0.5


def test_a_function_word_is_no_plural():
    index = Index.from_texts(["a doe does run", "he does not"])
    assert score("doe", "doe", "similarity", index)[0]["support"] == 1


def test_an_antonym_is_inherited_at_a_discount():
    (row,) = explain("whisper", "scream", "similarity", "builtin")
    (step,) = [step for step in row["steps"] if step["kind"] == "antonyms"]
    assert 0 < step["value"] <= 0.6


@pytest.mark.parametrize(("times", "closer"), [(0, "pupil"), (900, "data")])
def test_a_phrases_own_contexts_outweigh_its_words_as_they_grow(times, closer):
    texts = ["machine learning fits models"] * times + ["data fits models"] * 900
    texts += ["learning needs school lessons", "pupil needs school lessons"] * 900
    index = Index.from_texts(texts + ["other words"] * 3000)
    others = ("pupil", "data")
    assert max(others, key=lambda b: value("machine learning", b, "relatedness", index)) == closer


def test_terms_that_meet_are_more_related_than_those_with_only_the_same_contexts():
    texts = ["zorp red blue", "blick red blue", "quax red blue", "zorp blick red blue"] * 200
    index = Index.from_texts(texts + ["some other words"] * 5000)
    (row,) = explain("zorp", "blick", "relatedness", index, ontology="none")
    meeting, share = (step for step in row["steps"] if step["kind"] == "meeting")
    assert "400 have zorp, 400 blick and 200 both" in meeting["text"]
    assert meeting["value"] == pytest.approx(
        math.log(201 / (400 * 400 / 5800 + 1)) / math.log(5802 / 201)
    )
    assert share["value"] == pytest.approx(0.5 * 400 / 700)
    assert row["value"] > value("zorp", "quax", "relatedness", index, ontology="none") + 0.1


@pytest.mark.parametrize("measure", BOTH)
def test_the_ontology_alone_is_the_same_on_any_corpus(tiny, measure):
    pairs = [("car", "truck"), ("fish", "yoga mat"), ("hot", "cold"), ("zorp", "fish")]

    def scorer(source):
        return Run(measure, source, None, {}).scorers(pairs)[0]

    np.testing.assert_array_equal(scorer(tiny).ontology_alone(), scorer("builtin").ontology_alone())
    assert np.isnan(scorer(tiny).ontology_alone()).tolist() == [False, False, False, True]
    assert scorer(tiny).informed.tolist() == [False, True, True, True]
    assert scorer(tiny).support.tolist() == [0, 0, 1, 1]


def test_wordnet_has_a_word_that_it_spells_without_accents():
    assert value("café", "restaurant", "similarity") > 0.5


def test_a_tag_picks_the_part_of_speech():
    assert value("bear-v", "carry", "similarity") > value("bear-n", "carry", "similarity") + 0.2
    assert value("bear-n", "wolf", "similarity") > value("bear-v", "wolf", "similarity")


def test_an_index_that_keeps_case_has_two_terms_for_two_spellings():
    texts = ["Zorp borders Greece", "Blick borders Greece", "zorp tastes good", "quax tastes good"]
    index = Index.from_texts(texts, keep_case=True)
    assert value("Zorp", "Blick", "relatedness", index) > 0.5
    assert value("zorp", "Blick", "relatedness", index) == 0


@pytest.mark.parametrize("measure", BOTH)
def test_a_wordnet_that_borrows_the_english_hierarchy_gives_scores(spanish_wordnet, measure):
    index = Index.from_texts(["los gatos comen pan", "el tren sale hoy"], language="es")
    pairs = [("coche", "camión"), ("coche", "gato"), ("gatos", "perro"), ("gatos", "camión")]
    values = score_pairs(pairs, measure, index, ontology=spanish_wordnet).column("value")
    assert values[0] > values[1] + 0.1
    assert values[2] > values[3] + 0.05


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("measure", "name", "least"),
    [
        ("relatedness", "men-dev", 0.835),
        ("relatedness", "ws353", 0.823),
        ("relatedness", "mturk287", 0.734),
        ("relatedness", "gm30", 0.80),
        ("similarity", "simlex-nouns-dev", 0.647),
        ("similarity", "rw-dev", 0.53),
        ("similarity", "simverb-dev", 0.67),
    ],
)
def test_agreement_with_people_does_not_fall(both_corpora, measure, name, least):
    (row,) = evaluate(DATA / "pairs" / f"{name}.tsv", measure, both_corpora)
    assert row["spearman"] >= least
