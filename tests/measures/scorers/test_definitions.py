"""Random corpora and taxonomies against the definitions, written out one pair at a time."""

import math
from itertools import product
from math import inf, log2, nan
from statistics import fmean
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_engine import Index
from measures import explain_pairs, matrix, score_pairs
from measures.catalogue import MEASURES
from measures.settings import Settings
from tests.scan import Scan
from tests.toy_ontologies import ontology_of

WORDS = ["ant", "bee", "cow", "doe", "elk", "fox"]
PAIRS = list(product(WORDS, repeat=2))
NAMES = [name for name, measure in MEASURES.items() if not measure.needs_text]
STANDARD = ["resnik", "lin", "jcn"]
WORST = {"lin-cic": 0, "jcn-cic": inf, "pmi-cic": -inf, "scp-cic": -inf, "dis-scp-cic": inf}

# The last document keeps any word from being in them all, which would make some formulas 0/0.
corpora = st.lists(st.sets(st.sampled_from(WORDS), min_size=1), min_size=1, max_size=12).map(
    lambda documents: [*documents, {"other"}]
)
labels = st.lists(st.sampled_from([*WORDS, "unseen"]), min_size=1, max_size=3, unique=True)
IDS = [f"C{number}" for number in range(7)]
parents = st.lists(st.sampled_from(IDS), max_size=2, unique=True)
taxonomies = st.fixed_dictionaries(dict.fromkeys(IDS, st.tuples(labels, parents))).map(
    lambda concepts: concepts | {"low": (["unseen"], ["top"]), "top": (["unseen"], [])}
)
"""Two more concepts are always linked, as a file with no hierarchy is refused."""


class Definitions:
    def __init__(self, documents, concepts):
        self.documents, self.concepts = documents, concepts

    def h(self, *words):
        return sum(set(words) <= document for document in self.documents)

    def ic(self, *words):
        return log2(len(self.documents) / self.h(*words))

    def senses(self, word):
        return [name for name, (labels, _) in self.concepts.items() if word in labels]

    def above(self, name):
        found = [name]
        for each in found:
            found += [parent for parent in self.concepts[each][1] if parent not in found]
        return set(found)

    def subsumer_labels(self, a, b):
        """None stands for a pair of senses with no common subsumer."""
        for x, y in product(self.senses(a), self.senses(b)):
            common = self.above(x) & self.above(y)
            yield from [None] * (not common)
            for top in self.lowest(common):
                yield from self.concepts[top][0]

    def lowest(self, common):
        for top in common:
            if not any(top in self.above(c) and c not in self.above(top) for c in common):
                yield top

    def at_label(self, name, a, b, label):
        ic = self.ic
        if name not in WORST:
            if label and not self.h(label):
                return None
            shared, own = ic(label) if label else 0, ic(a) + ic(b)
            return {"resnik-ir": shared, "lin-ir": 2 * shared / own, "jcn-ir": own - 2 * shared}[
                name
            ]
        if not (label and self.h(a, label) and self.h(b, label)):
            return WORST[name]
        own = ic(a, label) + ic(b, label)
        if name in ("lin-cic", "jcn-cic"):
            return 2 * ic(label) / own if name == "lin-cic" else own - 2 * ic(label)
        if not self.h(a, b, label):
            return WORST[name]
        scp = log2(self.h(a, b, label) ** 2 / (self.h(a, label) * self.h(b, label)))
        return {"pmi-cic": own - ic(a, b, label), "scp-cic": scp, "dis-scp-cic": -scp}[name]

    def with_taxonomy(self, name, a, b):
        if not (self.h(a) and self.h(b)):
            return nan
        values = {self.at_label(name, a, b, label) for label in self.subsumer_labels(a, b)}
        return (min if "jcn" in name or "dis" in name else max)(values - {None}, default=nan)

    def cumulative(self, name, a, b):
        def ic(top):
            under = (each for each in self.concepts if top in self.above(each))
            labels = {label for each in under for label in self.concepts[each][0]}
            hits = sum(bool(labels & document) for document in self.documents)
            return log2(len(self.documents) / hits) if hits else nan

        values = []
        for x, y in product(self.senses(a), self.senses(b)):
            for shared in [*map(ic, self.lowest(self.above(x) & self.above(y)))] or [0]:
                own = ic(x) + ic(y)
                values += [
                    {"resnik": shared, "lin": 2 * shared / own, "jcn": own - 2 * shared}[name]
                ]
        known = [value for value in values if not math.isnan(value)]
        return (min if name == "jcn" else max)(known, default=nan)

    def relweb(self, a, b):
        if not self.h(a, b):
            return 0
        few, many = sorted([self.h(a), self.h(b)])
        return math.exp(-2 * log2(many / self.h(a, b)) / log2(len(self.documents) / few))

    def rel(self, ontology, a, b):
        def readings(word):
            for name in self.senses(word):
                (concept,) = ontology.identify(name)
                own, *above = (
                    [label for label in ontology.labels(each) if self.h(label)]
                    for each in (concept, *ontology.context(concept))
                )
                yield own, [labels for labels in above if labels] or [own]
            if not self.senses(word):
                yield (own := [word] * bool(self.h(word))), [own]

        def rel0(x, y):
            return fmean(self.relweb(*pair) for pair in product(x, y))

        values = [
            (rel0(x, y) + fmean(rel0(*pair) for pair in product(above_x, above_y))) / 2
            for (x, above_x), (y, above_y) in product(readings(a), readings(b))
            if x and y
        ]
        return max(values, default=nan)


def scores(documents, concepts, names, **options):
    source = Scan(" ".join(sorted(document)) for document in documents)
    table = score_pairs(PAIRS, names, source, ontology=ontology_of(concepts), **options)
    assert all(row["note"] for row in table if math.isnan(row["value"]))
    return {(row["measure"], row["a"], row["b"]): row["value"] for row in table}


@settings(max_examples=60)
@given(corpora, taxonomies)
def test_taxonomy_measures_and_rel_follow_their_definitions(documents, concepts):
    plain, names = Definitions(documents, concepts), ["resnik-ir", "lin-ir", "jcn-ir", *WORST]
    ontology = ontology_of(concepts)
    expected = {(name, *pair): plain.with_taxonomy(name, *pair) for name in names for pair in PAIRS}
    expected |= {("rel", *pair): plain.rel(ontology, *pair) for pair in PAIRS}
    expected |= {
        (name, *pair): plain.cumulative(name, *pair) for name in STANDARD for pair in PAIRS
    }
    found = scores(documents, concepts, [*names, *STANDARD, "rel"])
    assert found == pytest.approx(expected, abs=1e-9, nan_ok=True)


@settings(max_examples=60)
@given(corpora, taxonomies, st.sampled_from([0, 0.5, 1]))
def test_the_papers_properties_hold(documents, concepts, smoothing):
    found = scores(documents, concepts, NAMES, smoothing=smoothing)
    mirrored = {(name, b, a): value for (name, a, b), value in found.items()}
    assert found == pytest.approx(mirrored, abs=1e-9, nan_ok=True)
    for a, b in PAIRS:
        assert not found["lin", a, b] > 1
        assert not found["jcn", a, b] < 0
        if not math.isnan(found["lin-cic", a, b]):
            bounded = [found[name, a, b] for name in ("lin-cic", "jcn-cic", "dis-scp-cic")]
            assert bounded[0] <= 1
            assert min(bounded) >= 0
            assert a != b or bounded == [1, 0, 0]


@settings(max_examples=20)
@given(corpora, taxonomies)
def test_a_subsumer_says_no_more_than_it_does_beside_a_term(documents, concepts):
    source = Scan(" ".join(sorted(document)) for document in documents)
    for row in explain_pairs(PAIRS, "jcn-cic", source, ontology=ontology_of(concepts)):
        ic = {s["text"].split()[0]: s["value"] for s in row["steps"] if s["kind"] == "ic"}
        assert bool(ic) == math.isfinite(row["value"])
        assert not ic or ic["IC(L)"] <= min(ic["IC(a,L)"], ic["IC(b,L)"])


@settings(max_examples=20)
@given(corpora, taxonomies, st.sampled_from(["cumulative", "intrinsic"]))
def test_a_matrix_holds_the_scores_of_its_pairs(documents, concepts, ic):
    index = Index.from_texts([" ".join(sorted(document)) for document in documents])
    expected = scores(documents, concepts, NAMES, ic=ic)
    with patch("measures.arrays.FEWEST_GRID_CELLS", 1):
        for name in NAMES:
            scorer = MEASURES[name].scorer.for_matrix(index, Settings())
            with patch.object(scorer, "tile", 4):
                found = matrix(WORDS, name, index, ontology=ontology_of(concepts), ic=ic)
            cells = [expected[name, *pair] for pair in PAIRS]
            np.testing.assert_allclose(found.values.ravel(), cells, atol=1e-9, err_msg=name)


@settings(max_examples=40)
@given(corpora, taxonomies, st.sampled_from([0, 1000]))
def test_a_long_list_scores_as_a_short_one(documents, concepts, cells):
    names = ["lin", "resnik-ir", "jcn-cic"]
    expected = scores(documents, concepts, names)
    with patch.multiple("measures.scorers.subsumers", MANY_SENSE_PAIRS=0, CELLS_A_PAIR=cells):
        assert scores(documents, concepts, names) == pytest.approx(expected, nan_ok=True)


@settings(max_examples=10)
@given(corpora, taxonomies)
def test_every_score_can_be_explained(documents, concepts):
    source = Scan(" ".join(sorted(document)) for document in documents)
    for row in explain_pairs(PAIRS[:12], NAMES, source, ontology=ontology_of(concepts)):
        if math.isfinite(row["value"]) and "no common subsumer" not in row["note"]:
            last = row["steps"][-1]
            printed = float(last["text"].split()[-1].replace("−", "-"))
            assert last["kind"] == "formula"
            assert printed == pytest.approx(row["value"], rel=1e-5, abs=1e-9)
