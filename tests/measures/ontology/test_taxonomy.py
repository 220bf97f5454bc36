"""Any graph, cycles included, against its transitive closure."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_engine import InputError
from measures.ontology import Ontology

NODES = range(9)
graphs = st.lists(st.tuples(st.sampled_from(NODES), st.sampled_from(NODES)), max_size=16)


def built(edges):
    """The taxonomy, whose concept numbers are the nodes, and each node's subsumers."""
    pairs = [(f"n{node}", None) for node in NODES] + [(f"n{a}", f"n{b}") for a, b in edges]
    reach = {node: {node} for node in NODES}
    for _ in NODES:
        for child, parent in edges:
            reach[child] |= reach[parent]
    return Ontology.from_pairs(pairs).taxonomy, reach


def least(reach, a, b):
    common = reach[a] & reach[b]
    return {s for s in common if not any(s in reach[t] and t not in reach[s] for t in common)}


@given(graphs)
def test_subsumers_follow_the_closure(edges):
    taxonomy, reach = built(edges)
    for a in NODES:
        assert set(taxonomy.ancestors(a)) == reach[a]
        assert set(taxonomy.descendants(a)) == {b for b in NODES if a in reach[b]}
        for b in NODES:
            assert set(taxonomy.least_subsumers(a, b)) == least(reach, a, b)


@given(graphs)
def test_meetings_list_each_least_subsumer_of_each_pair_once(edges):
    taxonomy, reach = built(edges)
    met = taxonomy.least_subsumer_table(NODES, NODES)
    expected = [(a, b, s) for a in NODES for b in NODES for s in sorted(least(reach, a, b))]
    assert sorted(zip(met.row, met.column, met.subsumer, strict=True)) == expected


@given(graphs)
def test_a_descendant_counts_once_and_a_cycle_as_one(edges):
    taxonomy, reach = built(edges)
    for a in NODES:
        below = {frozenset(reach[b]) for b in NODES if a in reach[b]}
        assert taxonomy.descendant_counts[a] == len(below) - 1


def test_a_very_deep_chain_needs_no_recursion():
    chain = Ontology.from_pairs((f"n{at}", f"n{at + 1}") for at in range(5_000))
    assert chain.taxonomy.max_depths[0] == 5_000


def test_a_pair_that_is_not_two_names_is_refused():
    with pytest.raises(InputError, match="pair 2"):
        Ontology.from_pairs([("dog", "mammal"), ("cat",)])


def test_a_graph_too_tangled_to_count_while_loading_is_counted_on_demand():
    ladder = Ontology.from_pairs((f"n{at}", f"n{at + up}") for at in range(500) for up in (1, 2))
    assert ladder.taxonomy.descendant_counts[:501].tolist() == list(range(501))


def test_a_short_cut_may_pass_a_subsumer_and_come_down_to_it():
    steps = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "e"), ("e", "top"), ("a", "top")]
    loop = Ontology.from_pairs(steps)
    links = {loop.id(concept): up for concept, up in loop.taxonomy.shortest_distances(0).items()}
    assert links == {"a": 0, "b": 1, "c": 2, "d": 3, "e": 2, "top": 1}
