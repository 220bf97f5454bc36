import random

import pandas as pd
import pytest

from corpus_engine import InputError
from measures.tasks.mappings import BROAD, EXACT, read_mappings
from tests.locations import CASES, DATA

ALIGNMENT = """<?xml version="1.0"?>
<rdf:RDF xmlns="http://knowledgeweb.semanticweb.org/heterogeneity/alignment#"
  xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><Alignment>{}</Alignment></rdf:RDF>"""
CELLS = """<map><Cell><entity1 rdf:resource="urn:a"/><entity2 rdf:resource="urn:b"/></Cell></map>
<map><Cell><entity2><Class rdf:about="urn:d"/></entity2><entity1 rdf:resource="urn:c"/>
<relation> &lt; </relation></Cell></map>"""
SSSOM = """# curie_map:
#   A: "http://example.invalid/a#"
#   B: http://example.invalid/b/
object_id\tpredicate_id\tpredicate_modifier\tsubject_id\tsubject_label
B:1\tskos:broadMatch\t\tA:1\tone
B:2\towl:equivalentClass\tNot\tA:2\t
C:3\towl:disjointWith\t\tA:3\t
"""


@pytest.fixture
def read(tmp_path):
    def run(content, **options):
        (tmp_path / "mappings").write_text(content, encoding="utf-8")
        return read_mappings(tmp_path / "mappings", **options)

    return run


def test_the_alignment_format(read):
    found = [(m.subject, m.object, m.relation) for m in read(ALIGNMENT.format(CELLS)).mappings]
    assert found == [("urn:a", "urn:b", EXACT), ("urn:c", "urn:d", BROAD)]


def test_sssom(read):
    found = read(SSSOM)
    assert [m.relation for m in found.mappings] == [BROAD, None, None]
    assert found.mappings[0].subject_label == "one"
    assert [*map(found.expand, ("A:1", "B:1", "C:3"))] == [
        "http://example.invalid/a#1",
        "http://example.invalid/b/1",
        "C:3",
    ]


@pytest.mark.parametrize(
    "table",
    [
        "red wine\tclaret\ncar\tauto\n",
        "Found so far\n\nTarget;Source\nclaret;red wine\n\nauto;car\n",
        "red wine,claret,0.9\ncar,auto,0.8\n",
    ],
)
def test_a_table_as_people_save_it(read, table):
    assert [m[:2] for m in read(table).mappings] == [("red wine", "claret"), ("car", "auto")]


def test_sssom_saved_with_commas(read):
    found = read("subject_id,subject_label,object_id\na:X,red wine,b:Y\n").mappings
    assert [m[:2] for m in found] == [("a:X", "b:Y")]


def test_columns_can_be_chosen(read):
    (mapping,) = read("mine\tby\ttheirs\ncar\tme\tauto\n", columns=["theirs", "mine"]).mappings
    assert mapping[:2] == ("auto", "car")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ALIGNMENT.format(""), "no <Cell>"),
        (ALIGNMENT.format("<Cell><entity1/></Cell>"), "line 3: the cell's entity1 names no"),
        (ALIGNMENT.format(CELLS)[:-20], "cannot be parsed"),
        ("subject\tobject\ncar\t\n", "line 2"),
    ],
)
def test_a_bad_file_gets_one_clear_line(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.realdata
def test_every_published_mapping_is_read():
    folder = DATA / "ontologies"
    for file in [folder / "anatomy/reference.rdf", *folder.glob("conference/alignments/*")]:
        assert len(read_mappings(file).mappings) == file.read_bytes().count(b"</Cell>")
    lines = (folder / "cob-to-external.tsv").read_text(encoding="utf-8").splitlines()
    rows = [line for line in lines if not line.startswith("#")]
    assert len(read_mappings(folder / "cob-to-external.tsv").mappings) == len(rows) - 1


@pytest.mark.parametrize("columns", [None, [1, 2], [1, 2, 3]])
def test_a_column_of_relations_is_read_without_a_header(columns):
    found = read_mappings(CASES / "faults/mapping-relation.tsv", columns).mappings
    assert [(m.subject, m.object, m.relation) for m in found] == [
        ("drill", "power tool", BROAD),
        ("chisel", "chisel", EXACT),
    ]


@pytest.mark.parametrize(
    "layout",
    [
        ("", "{a}|{b}|{r}"),
        ("", "{a}|{r}|{b}"),
        ("", "{a}|{b}|{r}|0.8|CLS"),
        ("", "{a}|{b}|0.8|{r}"),
        ("mine|theirs|relation", "{a}|{b}|{r}"),
        ("mine|relation|theirs|score", "{a}|{r}|{b}|0.8"),
        ("source|target|type", "{a}|{b}|{r}"),
        ("object_id|predicate_id|subject_id|comment", "{b}|{r}|{a}|by us"),
    ],
)
def test_random_mappings_read_back_from_every_layout(read, layout):
    chance, (header, row) = random.Random(str(layout)), layout
    terms = ["red wine", "A:1", "B:22", "http://example.invalid/a#Car", "null", "Größe"]
    relations = ["=", "<", ">", "skos:exactMatch", "owl:disjointWith", "broadMatch"]
    for _ in range(20):
        rows = [(*chance.sample(terms, 2), chance.choice(relations)) for _ in range(5)]
        text = "\n".join([header, *(row.format(a=a, b=b, r=r) for a, b, r in rows)])
        found = read(text.replace("|", chance.choice("\t,;|")))
        assert [mapping[:3] for mapping in found.mappings] == rows, text


def test_a_data_frame_is_read_by_its_names_or_by_columns():
    frame = pd.DataFrame({"subject_id": ["dog"], "predicate_id": [BROAD], "object_id": ["pet"]})
    assert read_mappings(frame).mappings[0][:3] == ("dog", "pet", BROAD)
    frame.columns = ["mine", "remark", "yours"]
    assert read_mappings(frame, ["yours", "mine"]).mappings[0][:3] == ("pet", "dog", EXACT)
