from hypothesis import given, settings
from hypothesis import strategies as st

from measures import compare
from tests.locations import CASES
from tests.scan import Scan

GOOGLE = CASES / "google-2009-inconsistent-counts.tsv"
PAIRS = [("a", "b"), ("a", "c"), ("b", "d"), ("c", "d"), ("d", "e")]
TEXTS = ["a b", "a b c", "a b d", "a c", "a", "c d", "b", "e", "f"]
terms = st.sampled_from(["a", "b", "A b", "c", "zebra", "!"])


def test_the_audit_finds_googles_disagreements():
    faults = compare([GOOGLE, Scan(TEXTS)]).faults()
    assert sorted((each["hits"], each["against_hits"]) for each in faults) == [
        (1_740_000, 277_000),
        (173_000_000, 26_100_000),
        (449_000_000, 332_000_000),
    ]


def test_the_audit_finds_joint_counts_above_their_parts(saved):
    counts = {"a": 5, "b": 50, "c": 50, "b c": 8, "a b": 6, "d b c": 9, "x OR y": 2}
    counts |= {"(x OR y) AND b": 3, "a OR b": 55, "b -c": 42}
    table = saved("t.tsv", "query|hits|total", *(f"{q}|{n}|99" for q, n in counts.items()))
    found = compare([table, Scan(TEXTS)], measures="nwd")
    assert [(each["query"], each["against"]) for each in found.faults()] == [
        ("a AND b", "a"),
        ("b AND (x OR y)", "x OR y"),
        ("b AND c AND d", "b AND c"),
    ]
    assert found.sections["audit"].column("joint_above_part") == [3, 0]


def test_the_audit_asks_in_both_orders():
    class Fickle(Scan):
        def lookup(self, queries):
            answers = super().lookup(queries)
            answers.hits[[query == "b AND a" for query in queries]] -= 1
            return answers

    (fault,) = compare([Fickle(TEXTS), Scan(TEXTS)], PAIRS, "nwd").faults()
    assert (fault["query"], fault["hits"], fault["against_hits"]) == ("a AND b", 3, 2)


@settings(max_examples=30)
@given(st.lists(st.tuples(terms, terms), min_size=1, max_size=5))
def test_exact_sources_pass_the_audit_on_any_pairs(row, pairs):
    found = compare([Scan(TEXTS), Scan(TEXTS, "passage:2")], pairs, "pmi", ontology="none")
    assert found.faults() == []
    assert row(found, "scores")["pairs"] == len({frozenset(pair) for pair in pairs})
    assert found.sections["audit"].column("source") == ["scan (document)", "scan (passage:2)"]
