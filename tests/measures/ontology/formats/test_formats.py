import gzip
import json
import random

import pytest
import rdflib

from corpus_engine import InputError
from measures import Ontology, score_pairs
from measures.ontology import UnknownTerm, formats, load_ontology
from measures.ontology.concepts import label_from_name
from measures.ontology.formats import opening
from tests.locations import CASES

AWKWARD = CASES / "awkward-ontology.ttl"
PREFIXES = """@prefix : <http://example.invalid/o#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
@prefix oio: <http://www.geneontology.org/formats/oboInOwl#> .
"""
RDF_XML = """<?xml version="1.0" encoding="{encoding}"?>
<!DOCTYPE rdf:RDF [ <!ENTITY site 'http://example.invalid/'> <!ENTITY o "&site;o#"> {entities} ]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
  xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#">
<rdfs:Class rdf:about="&o;A"><rdfs:label>{label}</rdfs:label></rdfs:Class></rdf:RDF>"""


@pytest.fixture
def loaded(tmp_path):
    def load(content, name="o.ttl", language="en", encoding="utf-8"):
        (tmp_path / name).write_text(content, encoding=encoding)
        return load_ontology(tmp_path / name, language)

    return load


def one(ontology, text):
    (concept,) = ontology.resolve(text).concepts
    return concept


def context(ontology, text):
    return [ontology.labels(each)[0] for each in ontology.context(one(ontology, text))]


@pytest.mark.parametrize("syntax", ["as it is", "xml", "pretty-xml", "nt", "turtle"])
def test_the_awkward_ontology_reads_as_it_says_in_every_syntax(loaded, syntax):
    text = AWKWARD.read_text(encoding="utf-8")
    if syntax != "as it is":
        text = rdflib.Graph().parse(data=text).serialize(format=syntax)
    o = loaded(text, "awkward.owl")
    assert len(o.concepts("class")) == 7
    kayak, canoe = one(o, "kayak"), one(o, "canoe")
    assert set(o.taxonomy.least_subsumers(kayak, canoe)) == {kayak, canoe}
    assert o.labels(one(o, "http://example.invalid/o#Dog")) == ("dog",)
    assert o.labels(one(o, "RedBloodCell")) == ("red blood cell",)
    assert context(o, "hasOwner") == context(o, "rex") == ["dog"]
    assert o.notes == ["the import of http://example.invalid/other was not followed"]
    with pytest.raises(UnknownTerm, match="no usable label"):
        o.resolve("X_0008150")


def test_language_picks_the_labels_and_says_when_it_finds_none():
    german = load_ontology(AWKWARD, "DE")
    assert german.labels(one(german, ":Dog")) == ("Hund",)
    assert "`language` can be: de, en-gb" in load_ontology(AWKWARD, "fr").notes[1].lower()
    with pytest.raises(InputError, match="not a language tag"):
        load_ontology(AWKWARD, "German")


def test_an_unknown_label_or_identifier_gets_close_matches():
    o = load_ontology(AWKWARD)
    with pytest.raises(UnknownTerm, match="close: kayak"):
        o.resolve("kajak")
    with pytest.raises(UnknownTerm, match=r"close: http://example.invalid/o#Kayak"):
        o.resolve("http://example.invalid/o#Kajak")


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("has_author", "has author"),
        ("PCMember", "pc member"),
        ("Co-author", "co-author"),
        ("GroßeÜbung", "große übung"),
        ("Year1998", "year 1998"),
        ("Caf%C3%A9", "café"),
        ("CO2", "co2"),
        *((name, "") for name in ("NCI_C12219", "Q42", "concept10", "c_8f3a21bc", "GO_12")),
    ],
)
def test_a_local_name_is_split_into_words_unless_it_is_a_serial_number(name, label):
    assert label_from_name(name) == label


def test_synonyms_follow_the_preferred_label_also_through_a_node(loaded):
    o = loaded(f"""{PREFIXES} :nickname rdfs:subPropertyOf skos:altLabel .
        :C1 a owl:Class ; rdfs:label "Upper_Lip" ; oio:hasRelatedSynonym :genid1 ;
            oio:hasExactSynonym "upper lip" , "top lip" ; :nickname "Kisser" .
        :genid1 a oio:Synonym ; rdfs:label "labium" . oio:Synonym a owl:Class .""")
    assert [o.labels(c) for c in o.concepts("class")] == [("Upper Lip", "Kisser", "top lip")]
    assert o.related_labels(one(o, "kisser")) == ("labium",)


def test_obsolete_terms_are_left_out(loaded):
    o = loaded(f"""{PREFIXES} :New a owl:Class ; rdfs:subClassOf :Old , owl:Thing .
        :Old owl:deprecated true . :Older rdfs:subClassOf oio:ObsoleteClass .
        :Kept a owl:Class ; owl:deprecated false .""")
    assert list(o.words()) == ["kept", "new"]
    assert context(o, "new") == []


def test_class_expressions_give_parents_domains_and_links(loaded):
    o = loaded(f"""{PREFIXES} :Red a owl:Class . :Wine a owl:Class . :Beer a owl:Class .
        :Claret owl:equivalentClass :Bordeaux , [ owl:intersectionOf
            ( :Wine [ owl:onProperty :hasColour ; owl:someValuesFrom :Red ] ) ] .
        :hasColour rdfs:domain [ owl:unionOf ( :Wine :Beer ) ] .""")
    assert context(o, "claret") == ["wine"]
    assert context(o, "has colour") == ["beer", "wine"]
    assert o.links(one(o, "claret")) == [("has colour", one(o, "red"))]
    assert one(o, "wine") in o.taxonomy.ancestors(one(o, "bordeaux"))


def test_skos_is_read_in_both_directions_with_reified_labels(loaded):
    o = loaded(f"""{PREFIXES} :c1 skos:prefLabel "Fruit"@en ; skos:narrower :c2 .
        :c2 xl:prefLabel [ xl:literalForm "Apples"@en ] , [ xl:literalForm "Pommes"@fr ] .
        :c3 skos:prefLabel "Pears"@en ; skos:altLabel "Nashi"@en ; skos:broader :c1 .""")
    assert context(o, "apples") == context(o, "nashi") == ["Fruit"]
    assert o.find("pommes") is None


@pytest.mark.parametrize("encoding", ["utf-8", "iso-8859-1", "utf-16"])
def test_xml_is_read_in_its_own_encoding_with_its_own_entities(loaded, encoding):
    o = loaded(RDF_XML.format(encoding=encoding, entities="", label="café"), encoding=encoding)
    assert o.id(one(o, "café")) == "http://example.invalid/o#A"


def test_an_external_entity_is_not_read(loaded, tmp_path):
    (tmp_path / "other.txt").write_text("private", encoding="utf-8")
    entity = f'<!ENTITY x SYSTEM "{(tmp_path / "other.txt").as_uri()}">'
    with pytest.raises(InputError, match="Entity 'x' not defined"):
        loaded(RDF_XML.format(encoding="utf-8", entities=entity, label="&x;"))


def test_entities_that_multiply_are_refused(loaded):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(7))
    with pytest.raises(InputError, match="amplification"):
        loaded(
            RDF_XML.format(encoding="utf-8", entities=f'<!ENTITY e0 "a">{entities}', label="&e7;")
        )


def test_xml_reads_the_same_in_small_batches(loaded, monkeypatch):
    monkeypatch.setattr(opening, "XML_BLOCK_BYTES", 150)
    chain = "".join(f':N{n} rdfs:subClassOf :N{n + 1} ; rdfs:label "node {n}" .' for n in range(50))
    o = loaded(rdflib.Graph().parse(data=PREFIXES + chain).serialize(format="xml"))
    assert [context(o, f"node {n}") for n in range(49)] == [[f"node {n}"] for n in range(1, 50)]


def test_obo(loaded):
    o = loaded(
        r"""format-version: 1.4
import: http://example.invalid/more.obo

[Term]
id: T:1
name: organ ! a comment

[Term]
id: T:2
name: heart
alt_id: T:9
def: "A \"pump\" ! of blood." [X:1]
synonym: "cor" EXACT []
is_a: T:1 {source="X:1"} ! organ
relationship: part_of T:1 ! organ

[Term]
id: T:3
name: humour
is_obsolete: true

[Typedef]
id: part_of
domain: T:1
""",
        "o.obo",
    )
    assert list(o.words()) == ["cor", "heart", "organ", "part of"]
    heart = one(o, "cor")
    for name in ("T:2", "t:2", "T:9", "http://purl.obolibrary.org/obo/T_2"):
        assert one(o, name) == heart
    assert o.concept(heart).definition == 'A "pump" ! of blood.'
    assert context(o, "heart") == context(o, "part of") == ["organ"]
    assert o.links(heart) == [("part of", one(o, "organ"))]
    assert "more.obo was not followed" in o.notes[0]


def test_mesh_puts_headings_in_natural_order_and_climbs_tree_numbers(loaded):
    def record(id, place, *terms):
        strings = "".join(f"<Term><String>{term}</String></Term>" for term in terms)
        return f"""<DescriptorRecord><DescriptorUI>{id}</DescriptorUI>
            <DescriptorName><String>{terms[0]}</String></DescriptorName>
            <TreeNumberList><TreeNumber>{place}</TreeNumber></TreeNumberList>
            <ConceptList><Concept><TermList>{strings}</TermList></Concept></ConceptList>
            </DescriptorRecord>"""

    records = record("D1", "C05", "Joint Diseases") + record(
        "D2", "C05.550.114", "Arthritis, Rheumatoid", "Rheumatoid Arthritis", "RA"
    )
    o = loaded(
        '<?xml version="1.0"?><!DOCTYPE DescriptorRecordSet SYSTEM "absent.dtd">'
        f"<DescriptorRecordSet>{records}</DescriptorRecordSet>",
        "desc.xml",
    )
    assert o.labels(one(o, "mesh:D2")) == ("Rheumatoid Arthritis", "RA")
    assert o.resolve("arthritis, rheumatoid").label == "Rheumatoid Arthritis"
    assert context(o, "RA") == ["Joint Diseases"]


@pytest.mark.parametrize(
    "table",
    [
        "hot dog\tfood\nfood\tentity\n",
        "entity\t\nfood\tentity\nhot dog\tfood\n",
        "My foods\n\nChild;Parent\nhot dog;Food\n\nfood;entity\nentity;\n",
        "parent,child\nfood,hot dog\nentity,food\n",
        "child,note,parent\nhot dog,x,food\nfood,y,entity\nentity,z,NA\n",
    ],
)
def test_a_table_as_people_save_it(loaded, table):
    o = loaded(table, "o.csv")
    assert list(o.words()) == ["entity", "food", "hot dog"]
    assert [o.id(c).lower() for c in o.taxonomy.ancestors(one(o, "hot dog"))][1:] == [
        "food",
        "entity",
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("o.ttl", f"{PREFIXES} :A a", "cannot be parsed.*line 7"),
        ("o.ttl", PREFIXES, "no named class"),
        ("o.owl", "<?xml version='1.0'?><rdf:RDF", "cannot be parsed"),
        ("o.owl", "<Ontology xmlns='http://www.w3.org/2002/07/owl#'/>", "is OWL/XML"),
        ("o.owl", "Ontology(<http://example.invalid/o>)", "is not RDF/XML, Turtle"),
        ("o.obo", "[Term]\nid: T:1\nstray words", "line 3"),
        ("o.owl.gz", "plain", "is not RDF/XML"),
        ("o.tsv", "a\tb\tc\nd\te\tf\n", "which column is the child"),
        ("o.tsv", "", "no rows"),
    ],
)
def test_a_bad_file_gets_one_clear_line(loaded, name, content, message):
    with pytest.raises(InputError, match=message):
        loaded(content, name)


def test_a_file_is_parsed_once_and_known_by_its_content(loaded, monkeypatch):
    assert loaded("ant\tinsect\n", "a.tsv").find("ant")
    assert loaded("bee\tinsect\n", "a.tsv").find("bee")
    monkeypatch.delattr(formats, "read_ontology")
    assert loaded("ant\tinsect\n", "copy.tsv").find("ant")


def test_a_damaged_or_unwritable_cache_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("HITCOUNT_CACHE", str(tmp_path))
    load_ontology(AWKWARD)
    (cached,) = (tmp_path / "ontologies").iterdir()
    cached.write_bytes(cached.read_bytes()[:-40])
    assert len(load_ontology(AWKWARD)) == 9
    monkeypatch.setenv("HITCOUNT_CACHE", str(cached))
    assert len(load_ontology(AWKWARD)) == 9


def test_a_gzipped_file_loads(tmp_path):
    (tmp_path / "o.ttl.gz").write_bytes(gzip.compress(AWKWARD.read_bytes()))
    assert len(load_ontology(tmp_path / "o.ttl.gz")) == 9


def path(ontology, a, b):
    return score_pairs([(a, b)], "path", ontology=ontology).column("value")[0]


def test_only_exact_synonyms_are_labels_and_equivalent_terms_are_one():
    o = load_ontology(CASES / "faults" / "synonym-scopes.obo")
    assert o.labels(one(o, "dog")) == ("dog", "Hund", "zz hound")
    assert o.related_labels(one(o, "dog")) == ("carnivore", "kennel", "puppy")
    assert o.find("carnivore") is None
    assert (path(o, "canine", "dog"), path(o, "canine", "animal")) == (1, 0.5)
    assert context(o, "cat") == context(o, "fox") == context(o, "dog") == ["animal"]


def test_a_conditional_parent_is_no_parent():
    o = load_ontology(CASES / "faults" / "conditional-parent.obo")
    assert path(o, "air sac", "swim bladder") == 0.5


def test_every_hierarchy_property_of_skos_gives_parents():
    o = load_ontology(CASES / "faults" / "skos-hierarchies.ttl")
    assert len(o) == 5
    assert [context(o, word) for word in ("dog", "cat", "fox", "wolf")] == [["animal"]] * 4


def test_a_listed_closure_makes_no_short_cuts(loaded):
    o = loaded(f"""{PREFIXES} :dog skos:broaderTransitive :mammal , :animal ; skos:broadMatch :far .
        :animal skos:narrowerTransitive :mammal . :kindOf rdfs:subPropertyOf skos:broader .
        :pug :kindOf :dog ; skos:broaderTransitive :animal .""")
    assert (context(o, "dog"), context(o, "pug"), o.find("far")) == (["mammal"], ["dog"], None)


def test_a_mesh_term_of_a_narrower_concept_finds_its_descriptor_but_is_no_label(loaded):
    concept = '<Concept PreferredConceptYN="{}"><TermList><Term><String>{}</String></Term></TermList></Concept>'  # noqa: E501
    o = loaded(
        "<DescriptorRecordSet><DescriptorRecord><DescriptorUI>D1</DescriptorUI><DescriptorName>"
        f"<String>Dogs</String></DescriptorName><ConceptList>{concept.format('Y', 'Dog')}"
        f"{concept.format('N', 'Puppies')}</ConceptList></DescriptorRecord></DescriptorRecordSet>"
    )
    assert o.labels(one(o, "puppies")) == ("Dogs", "Dog")


def test_a_flat_list_has_no_hierarchy(loaded):
    flat = "".join(f":word{letter} a skos:Concept ." for letter in "abcdefghijklmnopqrst")
    with pytest.raises(InputError, match="wup needs a hierarchy, and only 2 of the 20"):
        loaded(f"{PREFIXES} {flat} :worda skos:broader :wordb .").require_hierarchy("wup")
    load_ontology(AWKWARD).require_hierarchy("wup")
    load_ontology().require_hierarchy("wup")


def test_text_is_utf8_unless_its_encoding_is_given(tmp_path):
    (tmp_path / "o.obo").write_bytes("[Term]\nid: T:1\nname: café\n".encode("cp1252"))
    with pytest.raises(InputError, match="line 3: the text is not valid UTF-8"):
        load_ontology(tmp_path / "o.obo")
    assert load_ontology(tmp_path / "o.obo", encoding="windows-1252").labels(0) == ("café",)


def described(o):
    return [(o.concept(c), o.context(c), o.links(c), o.taxonomy.ancestors(c)) for c in o.concepts()]


@pytest.mark.parametrize("name", ["awkward-ontology.ttl", "faults/synonym-scopes.obo"])
def test_an_ontology_comes_back_from_its_rows(name):
    o = load_ontology(CASES / name)
    again = Ontology.from_rows(json.loads(json.dumps(o.to_rows())))
    assert (again.provenance(), described(again)) == (o.provenance(), described(o))
    assert again.to_rows() == o.to_rows()
    with pytest.raises(InputError, match="not those of an ontology"):
        Ontology.from_rows(o.to_rows() | {"concepts": [{"id": 1}]})


def test_no_flipped_bit_in_the_cache_changes_an_ontology(tmp_path, monkeypatch):
    monkeypatch.setenv("HITCOUNT_CACHE", str(tmp_path))
    expected, chance = described(load_ontology(AWKWARD)), random.Random(3)
    (cached,) = (tmp_path / "ontologies").iterdir()
    sound = cached.read_bytes()
    for _ in range(60):
        damaged = bytearray(sound)
        damaged[chance.randrange(len(sound))] ^= 1 << chance.randrange(8)
        cached.unlink()
        cached.write_bytes(damaged)
        assert described(load_ontology(AWKWARD)) == expected
        assert cached.read_bytes() == sound


@pytest.mark.parametrize(
    "triples",
    [
        ":a a skos:Concept ; skos:exactMatch :b . :b a skos:Concept .",
        ":a a owl:ObjectProperty ; owl:equivalentProperty :b . :b a owl:ObjectProperty .",
        ":a a owl:NamedIndividual ; owl:sameAs :b , :elsewhere . :b a owl:NamedIndividual .",
    ],
)
def test_every_kind_of_equivalence_makes_one_concept(triples, loaded):
    o = loaded(PREFIXES + triples)
    assert (len(o), o.taxonomy.ancestors(one(o, "b"))) == (2, {0: 0, 1: 0})


def test_a_synonym_with_no_scope_has_that_of_its_type(loaded):
    o = loaded(
        'format-version: 1.2\nsynonymtypedef: UK "British spelling" EXACT\n[Term]\nid: T:00001\n'
        'name: color\nsynonym: "colour" UK []\nsynonym: "hue" RELATED UK []\nsynonym: "tint" []\n',
        "o.obo",
    )
    assert (o.labels(0), o.related_labels(0)) == (("color", "colour"), ("hue", "tint"))
    assert (o.counted_as("T:00001"), o.counted_as("T:00002")) == ("color", "")


def test_an_obo_comment_needs_no_space_after_an_identifier(tmp_path):
    stanzas = "[Term]\nid: A:1\nname: dog\nis_a: A:2!pet\n\n[Term]\nid: A:2\nname: pet!\n"
    (tmp_path / "a.obo").write_text(stanzas, encoding="utf-8")
    pets = load_ontology(tmp_path / "a.obo")
    assert [pets.labels(parent) for parent in pets.taxonomy.parents(0)] == [("pet!",)]


def test_turtle_may_mention_the_tag_of_another_format(tmp_path):
    text = """@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
    <urn:dog> rdfs:subClassOf <urn:pet> ; rdfs:comment "from a <LexicalResource> file" ."""
    (tmp_path / "a.ttl").write_text(text, encoding="utf-8")
    assert len(load_ontology(tmp_path / "a.ttl")) == 2
