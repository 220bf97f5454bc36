"""Wordnets in WN-LMF, and those of other languages that borrow a hierarchy."""

import json
import lzma

import nltk
import pytest

from corpus_engine import InputError
from measures import Ontology, load_ontology, score_pairs
from tests.locations import DATA

ENGLISH = """<Lexicon id="t" language="en">
<LexicalEntry id="t-hound"><Lemma writtenForm="hound" partOfSpeech="n"/>
  <Sense id="t-hound__1.05.00.." synset="t-2-n"><Count>7</Count>
  <SenseRelation relType="derivation" target="t-s5"/></Sense></LexicalEntry>
<LexicalEntry id="t-dog"><Lemma writtenForm="dog" partOfSpeech="n"/>
  <Sense id="t-s1" synset="t-2-n"/></LexicalEntry>
<LexicalEntry id="t-ox"><Lemma writtenForm="ox" partOfSpeech="n"/><Form writtenForm="oxes"/>
  <Sense id="t-s2" synset="t-3-n"/></LexicalEntry>
<LexicalEntry id="t-animal"><Lemma writtenForm="animal" partOfSpeech="n"/>
  <Sense id="t-s3" synset="t-3-n"/><Sense id="t-s4" synset="t-1-n"/></LexicalEntry>
<LexicalEntry id="t-hounded"><Lemma writtenForm="houndish" partOfSpeech="s"/>
  <Sense id="t-s5" synset="t-4-s"/></LexicalEntry>
<Synset id="t-1-n" ili="i1" partOfSpeech="n"><Definition>a living thing</Definition>
  <SynsetRelation relType="hyponym" target="t-3-n"/></Synset>
<Synset id="t-2-n" ili="i2" partOfSpeech="n" members="t-dog t-hound"><Example>it barks</Example>
  <SynsetRelation relType="hypernym" target="t-1-n"/></Synset>
<Synset id="t-3-n" ili="i3" partOfSpeech="n"><SynsetRelation relType="mero_part" target="t-1-n"/>
</Synset><Synset id="t-4-s" ili="in" partOfSpeech="s"/></Lexicon>"""
SPANISH_TABLE = (
    "# Tiny\tspa\thttps://example.invalid\tCC0\n02084071-n\tspa:lemma\tperro\n"
    "02084071-n\tspa:def\t0\tanimal que ladra\n02084071-n\tlemma\tcan\n02121620-n\tlemma\tgato\n"
    "02075296-n\tlemma\tcarnívoro\n"
)


def spanish(*words):
    entries = "".join(
        f'<LexicalEntry id="e-{word}"><Lemma writtenForm="{word}" partOfSpeech="n"/>'
        f'<Sense id="s-{word}" synset="{id_}"/></LexicalEntry>'
        for word, id_, _ in words
    )
    synsets = "".join(f'<Synset id="{id_}" ili="{ili}" partOfSpeech="n"/>' for _, id_, ili in words)
    return f'<Lexicon id="es" language="es">{entries}{synsets}</Lexicon>'


@pytest.fixture
def lmf(tmp_path):
    def load(lexicons, language="en"):
        content = f"<LexicalResource>{lexicons}</LexicalResource>".encode()
        (tmp_path / "wn.xml.xz").write_bytes(lzma.compress(content))
        return load_ontology(tmp_path / "wn.xml.xz", language)

    return load


def value(a, b, measure, ontology):
    return score_pairs([(a, b)], measure, ontology=ontology).column("value")[0]


@pytest.mark.parametrize("through_rows", [False, True])
def test_lmf_gives_senses_keys_forms_and_links(lmf, through_rows):
    o = lmf(ENGLISH)
    o = Ontology.from_rows(json.loads(json.dumps(o.to_rows()))) if through_rows else o
    [dog], [ox], [adjective] = map(o.concepts_of, ["dog", "ox", "houndish"])
    assert (o.is_wordnet, o.pivot, o.labels(dog)) == (True, None, ("dog", "hound"))
    assert o.senses("hound") == [(dog, "hound%1:05:00::", 7)]
    assert o.identify("hound%1:05:00::") == [dog]
    assert [o.id(sense.concept) for sense in o.senses("animal")] == ["t-3-n", "t-1-n"]
    assert o.resolve("oxen").concepts == o.resolve("oxes").concepts == (ox,)
    assert (o.links(dog), o.pos(adjective)) == ([("derivation", adjective)], "a")
    assert o.links(ox)[0][0] == "part meronym"
    assert value("dogs", "ox", "path", o) == pytest.approx(1 / 3)


def test_a_lexicon_borrows_the_hierarchy_of_another_in_its_file(lmf):
    o = lmf(ENGLISH + spanish(("perro", "a", "i2"), ("buey", "b", "i3")), "es")
    assert (o.language, o.find("dog"), o.find("perros")) == ("es", None, None)
    assert value("perro", "buey", "path", o) == pytest.approx(1 / 3)


@pytest.mark.parametrize("way", ["lmf", "table", "nltk"])
def test_a_spanish_wordnet_scores_as_the_english_synsets_do(way, lmf, tmp_path, monkeypatch):
    table = tmp_path / "corpora" / "omw" / "tiny" / "wn-data-spa.tab"
    table.parent.mkdir(parents=True)
    table.write_text(SPANISH_TABLE, "utf-8")
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    if way == "lmf":
        o = lmf(spanish(("perro", "es-1", "i46360"), ("gato", "es-02121620-n", "")))
    else:
        o = load_ontology(table if way == "table" else "nltk:omw", "es")
        assert o.concept(o.concepts_of("can")[0]).definition == "animal que ladra"
    [dog] = o.resolve("perro").concepts
    assert (o.language, o.pivot.id(dog), o.find("dog")) == ("es", "dog.n.01", None)
    assert o.counted_as("dog.n.01") == o.counted_as("02084071-n") == "perro"
    assert value("perro", "gato", "wup", o) == pytest.approx(0.857, abs=1e-3)
    with pytest.raises(InputError, match=r'no language "de".*nltk:omw:es'):
        load_ontology("nltk:omw:de")


def test_a_wordnet_with_nothing_to_borrow_by_is_refused(lmf):
    with pytest.raises(InputError, match="no hierarchy of its own"):
        lmf(spanish(("perro", "a", ""), ("gato", "b", "")))
    with pytest.raises(InputError, match="line 1: the LexicalEntry lacks"):
        lmf('<Lexicon language="en"><LexicalEntry id="a"/></Lexicon>')


@pytest.mark.realdata
def test_open_english_wordnet_has_its_own_synsets_and_keys():
    o = load_ontology(DATA / "ontologies" / "english-wordnet.xml.gz")
    [dog] = o.identify("dog%1:05:00::")
    assert (len(o), o.id(dog), o.identify("ili:i46360")) == (107_525, "oewn-02086723-n", [dog])
    assert o.labels(dog) == ("dog", "domestic dog", "Canis familiaris")


def test_a_three_letter_code_with_a_script_is_found_by_its_short_form(lmf):
    chinese = spanish(("狗", "a", "i2")).replace('"es"', '"cmn-Hans"')
    assert lmf(ENGLISH + chinese, "zh").find("狗")


def test_a_gap_in_a_wordnet_is_no_word(tmp_path):
    (tmp_path / "wn.tab").write_text(SPANISH_TABLE + "02084071-n\tlemma\tGAP!\n", "utf-8")
    o = load_ontology(tmp_path / "wn.tab")
    assert o.labels(o.concepts_of("perro")[0]) == ("perro", "can")
