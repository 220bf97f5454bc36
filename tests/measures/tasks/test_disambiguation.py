import math
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_engine import Index, InputError, open_source
from corpus_engine.errors import MissingCount
from corpus_engine.paths import cache_folder
from corpus_engine.sources.record import recording
from measures import disambiguate, load_ontology
from measures.tasks.disambiguation.documents import read_text
from measures.tasks.disambiguation.ranking import open_knowledge
from tests.locations import ROOT

TEXTS = [
    *["a wild cat hunts its prey in the jungle"] * 6,
    *["the car needs petrol for its engine"] * 6,
    *["a crane is a bird of the marsh", "a machine will lift the steel"] * 4,
    *["jaguar"] * 2,
    *[f"filler{number}" for number in range(200)],
]
ONTOLOGY = """
@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:Cat a rdfs:Class ; rdfs:label "cat" .
:Car a rdfs:Class ; rdfs:label "car" .
:JaguarCar a rdfs:Class ; rdfs:label "jaguar" ; rdfs:subClassOf :Car .
:JaguarCat a rdfs:Class ; rdfs:label "jaguar" ; rdfs:subClassOf :Cat ; rdfs:comment "Spotted." .
:Bird a rdfs:Class ; rdfs:label "wading bird" .
:Machine a rdfs:Class ; rdfs:label "hoisting machine" .
:CraneBird a rdfs:Class ; rdfs:label "tall crane" ; rdfs:subClassOf :Bird .
:CraneMachine a rdfs:Class ; rdfs:label "tall crane" ; rdfs:subClassOf :Machine .
"""
METHODS = ["evidence", "paper"]


@pytest.fixture(scope="module")
def index():
    return Index.from_texts(TEXTS)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    path = tmp_path_factory.mktemp("senses") / "own.ttl"
    path.write_text(ONTOLOGY, encoding="utf-8")
    return load_ontology(path)


def names(table):
    return [sense.removeprefix("http://example.org/") for sense in table.column("sense")]


@pytest.mark.parametrize(
    ("word", "context", "sense", "reason"),
    [
        ("bank", "we fished from the bank of the river", "bank.n.01", "river"),
        ("bank", "the bank lent money", "depository_financial_institution.n.01", "money"),
        ("bass", "she sang bass in the choir", "bass.n.06", "choir"),
    ],
)
def test_the_context_picks_a_wordnet_sense(word, context, sense, reason):
    table = disambiguate(word, context)
    assert table[0]["sense"] == sense
    assert reason in table[0]["favoured_by"].split(", ")
    assert sum(table.column("score")) == pytest.approx(1)
    assert table.column("score") == sorted(table.column("score"), reverse=True)


def test_keywords_disambiguate_each_other():
    def best(*words):
        return disambiguate(words, pos="noun")[0]["sense"]

    assert best("java", "island", "volcano") == "java.n.01"
    assert best("java", "espresso", "tea") == "coffee.n.01"


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("word", "sense"), [("prey", "JaguarCat"), ("petrol", "JaguarCar")])
def test_any_ontology_will_do(index, own, method, word, sense):
    table = disambiguate("jaguar", f"the jaguar wants {word}", index, ontology=own, method=method)
    assert (names(table)[0], table[0]["favoured_by"]) == (sense, word)
    assert {*table.column("definition")} == {"Spotted.", "under car"}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("word", "sense"), [("marsh", "CraneBird"), ("steel", "CraneMachine")])
def test_labels_that_the_corpus_lacks_answer_from_their_words(index, own, method, word, sense):
    table = disambiguate("tall crane", word, index, ontology=own, method=method)
    assert names(table)[0] == sense
    assert table[0]["score"] > table[1]["score"]


def test_the_papers_score_is_the_sum_of_rel_over_two_content_words_a_side(index, own):
    # Each of prey, wild and jungle is in the same six units as cat, so its relweb with cat is 1,
    # and with jaguar 0. Petrol is the third content word on its side.
    context = "petrol, wild jungle of the jaguar and its prey"
    table = disambiguate("jaguar", context, index, ontology=own, method="paper")
    assert table.column("score") == pytest.approx([1.5, 0])


def test_the_earlier_sense_wins_a_tie(index, own):
    table = disambiguate("jaguar", "filler1", index, ontology=own, method="paper")
    assert table.column("score") == [0, 0]
    assert table.column("sense") == [own.id(sense.concept) for sense in own.senses("jaguar")]


def test_a_context_that_says_nothing_is_noted(index, own):
    by_evidence = disambiguate("jaguar", "the xyzzy", index, ontology=own)
    by_paper = disambiguate("jaguar", "the xyzzy", index, ontology=own, method="paper")
    assert by_evidence.column("score") == [0.5, 0.5]
    assert all(map(math.isnan, by_paper.column("score")))
    assert all("tell" in row["note"] for row in by_evidence + by_paper)


def test_the_form_in_the_context_and_pos_narrow_the_senses(index):
    def parts(context, **options):
        return {
            name.split(".")[1] for name in names(disambiguate("bank", context, index, **options))
        }

    assert parts("a bank") == {"n", "v"}
    assert parts("the pilot banked") == {"v"}
    assert parts("a bank", pos="NOUN") == {"n"}


def test_a_plural_that_is_also_a_name_has_the_senses_of_both(index):
    found = names(disambiguate("banks", "two banks", index))
    assert found.index("bank.n.01") < found.index("banks.n.01")


def test_an_identifier_picks_its_one_sense(index):
    assert names(disambiguate("plant.n.02", "a factory", index)) == ["plant.n.02"]


def test_terms_of_several_words_are_read_whole(index):
    known = open_knowledge("evidence", index, None, {})
    words = read_text("Hot dogs, and an ice cream", ["hot dog"], known, None)
    assert [(w.lemma, w.id) for w in words if w.is_content] == [
        ("hot dog", "hot dog"),
        ("ice cream", None),
    ]


def test_an_unknown_keyword_is_noted_and_still_serves_as_context(index, own):
    table = disambiguate(["jaguar", "petrol"], source=index, ontology=own)
    assert table[0]["sense"].endswith("JaguarCar")
    assert math.isnan(table[-1]["score"])
    assert "petrol is not in own.ttl" in table[-1]["note"]


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        ("jaguarr", {}, "close: jaguar"),
        ("river", {"pos": "verb"}, "river is no verb"),
        ("bank", {"pos": "article"}, "not a part of speech"),
        ("bank", {"method": "lesk"}, "not a method"),
        ("bank", {"ontology": "none"}, "cannot be none"),
        ("bank", {"context": "a" * 1_000_001}, "past the limit"),
        ([f"w{n}" for n in range(201)], {}, "past the limit"),
        ("bank", {"context": ["river", 7]}, "7 is not one"),
        ([" "], {}, "none of them empty"),
    ],
)
def test_bad_input_names_its_cause(index, words, options, message):
    with pytest.raises(InputError, match=message):
        disambiguate(words, source=index, **options)


@pytest.mark.parametrize("method", METHODS)
def test_a_record_replays_and_a_count_that_it_lacks_is_never_0(index, tmp_path, method):
    path, context = tmp_path / "counts.tsv", "the machine will lift the steel"
    with recording(index, path) as recorder:
        live = disambiguate("lift", context, recorder, method=method).to_tsv()
    assert disambiguate("lift", context, open_source(path), method=method).to_tsv() == live
    assert live == disambiguate("lift", context, index, method=method).to_tsv()

    with pytest.raises(MissingCount):
        disambiguate("lift", "the bird will lift", open_source(path), method=method)


@settings(max_examples=40)
@given(st.text() | st.lists(st.sampled_from(["jaguar", "cat", "prey", "the", "?"])).map(" ".join))
def test_any_context_ranks_every_sense_once(index, own, context):
    for method in METHODS:
        table = disambiguate("jaguar", context, index, ontology=own, method=method)
        assert sorted(names(table)) == ["JaguarCar", "JaguarCat"]


def test_a_doubled_consonant_leads_to_the_verb(index):
    assert {name.split(".")[0] for name in names(disambiguate("gutted", "", index))} == {"gut"}


def test_a_context_may_be_a_list_of_tokens():
    tokens = ["we", "fished", "from", "the", "bank", "of", "the", "river"]
    assert disambiguate("bank", tokens) == disambiguate("bank", " ".join(tokens))


def test_definitions_decide_where_the_corpus_knows_no_word_of_the_context(index):
    def best(context):
        return disambiguate("bass", context, index, pos="noun")[0]["definition"]

    assert "fish" in best("perch and trout and bass and salmon")
    assert "sing" in best("tenor and baritone and bass and soprano")


def test_a_wordnet_in_another_language_finds_an_inflected_word(tmp_path):
    words = ["08420278 banco", "02828884 banco", "13384557 dinero", "03001627 silla"]
    rows = "".join("{}-n\tspa:lemma\t{}\n".format(*each.split()) for each in words)
    path = tmp_path / "wn-data-spa.tab"
    path.write_text(f"# Test\tspa\thttp://example.org/\tCC BY\n{rows}", encoding="utf-8")
    index = Index.from_texts(["el tren sale hoy"], language="es")

    def best(context):
        return disambiguate("bancos", context, index, ontology=path)[0]

    assert "financial" in best("los bancos prestan dinero")["definition"]
    bench = disambiguate("bancos", "sillas y bancos", index, ontology=path)
    assert [row["favoured_by"] for row in bench if "seat" in row["definition"]] == ["silla"]


def test_english_wordnet_is_refused_for_a_corpus_in_another_language():
    with pytest.raises(InputError, match="WordNet is English"):
        disambiguate("Kind", "das Kind", Index.from_texts(["das Kind spielt"], language="de"))


@pytest.mark.parametrize("method", ["evidence", "paper"])
def test_a_unit_in_which_no_words_meet_is_refused(method):
    with pytest.raises(InputError, match=r"disambiguation counts .* passage:1"):
        disambiguate("crane", "a bird", Index.from_texts(TEXTS), unit="passage:1", method=method)


def test_the_cached_mean_description_changes_no_score_even_when_damaged():
    call = "disambiguate('bank', 'a river', Index.from_texts(['river bank', 'money']))"
    imports = "from corpus_engine import Index; from measures import disambiguate"
    command = [sys.executable, "-c", f"{imports}; print({call}.column('score'))"]
    expected = subprocess.check_output(command, cwd=ROOT)
    files = list((cache_folder() / "backgrounds").iterdir())
    assert files
    assert subprocess.check_output(command, cwd=ROOT) == expected
    for file in files:
        file.write_bytes(file.read_bytes()[::-1])
    assert subprocess.check_output(command, cwd=ROOT) == expected
