import random

import pytest

from corpus_engine import InputError
from measures import load_ontology, score
from tests.locations import CASES

NAMES = ["tool", "hand tool", "Größe", "name", "term", "product", "drill bit", "saw", "c++"]
# A header and a row, of a name, its parent's, their numbers as ids, and its tree number.
LAYOUTS = [
    ("child|parent", "{name}|{above}"),
    ("Parent|Item", "{above}|{name}"),
    ("Parent|Widget", "{above}|{name}"),
    ("Widget|Parent", "{name}|{above}"),
    ("category|subcategory|note", "{above}|{name}|checked"),
    ("id|name|parent", "T{id}|{name}|{code}"),
    ("id|name|parent", "T{id}|{name}|{above}"),
    ("parent_id|id|label", "{parent}|{id}|{name}"),
    ("id|title|parent_id", "{id}|{name}|{float}"),
    ("", "T{id}|{name}|{code}"),
    ("", "{name}|{tree}"),
    ("Class ID|Preferred Label|Parents", "T{id}|{name}|{code}"),
    ("tree number|heading|note", "{tree}|{name}|checked"),
]


@pytest.fixture
def load(tmp_path):
    def run(text, **options):
        (tmp_path / "tree.csv").write_text(text, encoding="utf-8")
        return load_ontology(tmp_path / "tree.csv", **options)

    return run


def links(ontology):
    return {
        (ontology.labels(child)[0], ontology.labels(parent)[0])
        for child in range(len(ontology))
        for parent in ontology.taxonomy.parents(child)
    }


@pytest.mark.parametrize("file", sorted(CASES.glob("faults/taxonomy*")), ids=lambda file: file.name)
def test_a_hammer_is_one_step_from_a_hand_tool(file):
    assert score("hammer", "hand tool", "path", ontology=file)[0]["value"] == 0.5
    assert ("hammer", "hand tool") in {
        (a.lower(), b.lower()) for a, b in links(load_ontology(file))
    }


@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_trees_read_back_from_every_layout(load, layout):
    chance, (header, row) = random.Random(str(layout)), layout
    for _ in range(5):
        names, trees = chance.sample(NAMES, 7), ["A01"]
        parents = [chance.randrange(n) for n in range(1, len(names))]
        blank = dict.fromkeys(["above", "code", "parent", "float"], "")
        rows = [header, row.format(name=names[0], id=1, tree=trees[0], **blank)]
        for n, parent in enumerate(parents, 1):
            trees.append(f"{trees[parent]}.{n}00")
            ids = {"parent": parent + 1, "code": f"T{parent + 1}", "float": parent + 1.0}
            rows.append(
                row.format(name=names[n], above=names[parent], id=n + 1, tree=trees[n], **ids)
            )
        text = "\n".join(rows).replace("|", chance.choice("\t,;"))
        assert links(load(text)) == {(names[n], names[p]) for n, p in enumerate(parents, 1)}, text


def test_a_tree_that_looks_upside_down_is_asked_about(load):
    rows = "tool,saw\ntool,hammer\nsaw,hacksaw\n"
    with pytest.raises(InputError, match=r"head those columns child and parent.*tool \| saw"):
        load(rows)
    right = {("saw", "tool"), ("hammer", "tool"), ("hacksaw", "saw")}
    assert links(load(rows, columns=[2, 1])) == links(load(f"parent,child\n{rows}")) == right


def test_columns_after_the_parent_are_ignored(load):
    rows = "saw,tool,0.9\nhammer,tool,0.8\nhacksaw,saw,0.7\n"
    assert links(load(rows)) == {("saw", "tool"), ("hammer", "tool"), ("hacksaw", "saw")}


def test_a_parent_that_no_row_has_is_an_error(load):
    with pytest.raises(InputError, match='line 4: no row has the id "T9"'):
        load("id,name,parent\nT1,tool,\nT2,saw,T1\nT3,drill,T9\n")


def test_two_columns_of_dotted_numbers_are_a_child_and_its_parent(load):
    assert links(load("1.1,1\n1.2,1\n1.1.1,1.1\n")) == {
        ("1.1", "1"),
        ("1.2", "1"),
        ("1.1.1", "1.1"),
    }


def test_tree_numbers_with_no_names_are_asked_about(load):
    with pytest.raises(InputError, match="cannot tell which column is the child"):
        load("A01\nA01.1\n")


def test_a_cell_may_list_several_parents_by_name(load):
    assert links(load("child,parent\ndog,animal | pet\ncat,animal\n")) == {
        ("dog", "animal"),
        ("dog", "pet"),
        ("cat", "animal"),
    }


def test_an_id_has_the_names_of_all_its_rows(load):
    pets = load("id,name,parent\n1,animal,\n2,dog,1\n2,hound,1\n")
    assert pets.labels(pets.resolve("dog").concepts[0]) == ("dog", "hound")
