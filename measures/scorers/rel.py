"""Gracia and Mena's relatedness between ontology terms: of their labels, and of their contexts.

`rel0` of two nodes is the mean `relweb` of their labels, and `rel1` is the mean `rel0` of their
context terms. `rel` is a weighted sum of the two.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from corpus_engine.protocols import Source, TextSource
from measures import formulas
from measures.arrays import Floats, Grid, GroupBy, Ints, Lists, Mask, distinct_pairs, where_true
from measures.batch import Batch, Measure, Notes, Scorer, notes_on
from measures.explanations import Step, format_number
from measures.ontology import Ontology
from measures.ontology.model import MAX_HINTS
from measures.scorers.cooccurrence import FormulaInputs, lack_of_joint_counts
from measures.settings import Settings

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class _Nodes:
    """The senses of a batch's terms and their context terms, in one numbering for both sides.

    A plain word is a node with one label and no context.
    """

    def __init__(self, batch: Batch) -> None:
        self._batch, self._settings, self.counts = batch, batch.settings, batch.counts
        self._numbers: dict[tuple[Ontology | None, int | str], int] = {}
        self.names: list[str] = []
        self.labels: list[tuple[str, ...]] = []
        self.contexts: dict[int, list[int]] = {}
        self.unknown: dict[int, Ontology] = {}
        """By text that is read as a plain word, the ontology that lacks it."""
        self.senses = Lists.of([self._add_senses(text) for text in range(len(batch.texts))])
        self.terms = Lists.of([[*map(self.counts.term, labels)] for labels in self.labels])
        """By node, the term number of each label. A label is known by its place in the items."""
        self.texts = [label for labels in self.labels for label in labels]
        self.counts.ask(self.terms.items)

    @cached_property
    def is_seen(self) -> Mask:
        """By label, false if the corpus never has it. One whose count is missing is kept."""
        return self.counts.hits(self.terms.items) != 0

    @cached_property
    def seen_labels(self) -> Lists:
        """By node, the labels that the corpus has."""
        before = np.append(0, np.cumsum(self.is_seen))
        return Lists(before[self.terms.bounds], np.flatnonzero(self.is_seen))

    @cached_property
    def seen_contexts(self) -> Lists:
        """By node, the context terms that can be counted. With none, a term stands for itself."""
        sizes, contexts = self.seen_labels.sizes.tolist(), self.contexts
        usable = ([at for at in contexts.get(node, ()) if sizes[at]] for node in range(len(sizes)))
        return Lists.of([context or [node] for node, context in enumerate(usable)])

    def unseen_notes(self) -> Iterator[tuple[int, str]]:
        """Yield each node with a note for each label, of its own or its context's, with no hit."""
        for node in range(len(self.names)):
            for each in (node, *self.contexts.get(node, ())):
                for at in range(*self.terms.bounds[each : each + 2]):
                    if not self.is_seen[at] and self.texts[at]:
                        reason = self.counts.why_unseen(self.terms.items[at], self.texts[at])
                        yield node, f"{reason}, so it is left out"

    def _add_senses(self, number: int) -> list[int]:
        """Return the nodes that a numbered text may mean: its concepts, or else a plain word."""
        text, ontology = self._batch.texts[number], self._batch.ontologies[number]
        term = None if ontology is None else ontology.find(text, "n") or ontology.find(text)
        if ontology is None or term is None:
            if ontology is not None:
                self.unknown[number] = ontology
            return [self._add(None, self._settings.counted_as(text, self._batch.sides[number]))]
        nodes = [self._add(ontology, concept) for concept in term.concepts]
        for node, concept in zip(nodes, term.concepts, strict=True):
            context = ontology.context(concept)[: self._settings.max_context]
            self.contexts[node] = [self._add(ontology, each) for each in context]
        return nodes

    def _add(self, ontology: Ontology | None, meaning: int | str) -> int:
        """Return the node of an ontology's concept or of a plain word, adding it if it is new."""
        node = self._numbers.setdefault((ontology, meaning), len(self.names))
        if node < len(self.names):
            return node
        if ontology is None or isinstance(meaning, str):
            self.names.append(str(meaning))
            self.labels.append((str(meaning),))
        else:
            self.names.append(ontology.id(meaning))
            self.labels.append(ontology.labels(meaning)[: self._settings.max_labels])
        return node


class _Rel0:
    """`rel0` of numbered couples of nodes, from a row for each two of a couple's labels."""

    def __init__(self, measure: Measure, nodes: _Nodes, a: Ints, b: Ints) -> None:
        self._nodes, self._a, self._b = nodes, a, b
        couple, self._label_a, self._label_b = nodes.seen_labels.cross(a, b)
        self._by_couple = GroupBy(couple, len(a))
        terms = {"a": nodes.terms.items[self._label_a], "b": nodes.terms.items[self._label_b]}
        relweb = measure._replace(formula=formulas.relweb, worst=0)
        self._relweb = FormulaInputs(relweb, nodes.counts, terms)
        self.values = self._by_couple.mean(self._relweb.values)
        self.has_gap = self._by_couple.any(self._relweb.has_gap)

    def support(self) -> Floats:
        """Return the smallest count of each couple's labels."""
        return self._by_couple.best(self._relweb.support, lowest=True)

    def notes(self) -> Iterator[tuple[int, str]]:
        """Yield each couple whose counts are in doubt or give 0/0, with a note."""
        couple = self._by_couple.groups
        for row, note in self._relweb.notes():
            yield couple[row], note
        for row in where_true(np.isnan(self._relweb.values) & ~self._relweb.has_gap):
            yield couple[row], f"relweb is 0/0 for {' and '.join(self._labels_in(row))}"

    def explain(self, couple: int) -> Iterator[Step]:
        """Yield the counts and `relweb` of each two labels of one couple, and their mean."""
        for row in where_true(self._by_couple.groups == couple):
            for step in self._relweb.explain_counts(row):
                if step.kind == "count":
                    yield step._replace(text=step.query)
            yield Step("relweb", ", ".join(self._labels_in(row)), float(self._relweb.values[row]))
        a, b = (self._nodes.names[side[couple]] for side in (self._a, self._b))
        yield Step("rel0", f"the mean relweb of {a}, {b}", float(self.values[couple]))

    def _labels_in(self, row: int) -> tuple[str, str]:
        """Return the two labels in a row."""
        return self._nodes.texts[self._label_a[row]], self._nodes.texts[self._label_b[row]]


class RelScorer(Scorer):
    """`rel` for the best two senses. It asks the source twice: for labels, then for their pairs."""

    tile = 96

    def __init__(self, measure: Measure, batch: Batch) -> None:
        super().__init__(measure, batch)
        self._nodes = _Nodes(batch)

    @classmethod
    def obstacle(cls, measure: Measure, source: Source, settings: Settings) -> str:
        """Return why the source has no joint counts, or "" if it has."""
        return lack_of_joint_counts(source)

    @classmethod
    def for_matrix(cls, source: Source, settings: Settings) -> type[Scorer]:
        """Return the scorer that multiplies matrices, if the source and the settings allow it."""
        return _RelGridScorer if isinstance(source, TextSource) and not settings.smoothing else cls

    def compute(self) -> Floats:
        """Return for each pair the best `rel` over a row for each two senses."""
        batch, nodes = self.batch, self._nodes
        pair, self._a, self._b = nodes.senses.cross(batch.left, batch.right)
        row, above_a, above_b = nodes.seen_contexts.cross(self._a, self._b)
        self._by_pair, self._by_row = GroupBy(pair, len(batch)), GroupBy(row, len(pair))
        # Both levels need rel0, which is worked out once for each couple of nodes.
        a, b, couples = distinct_pairs(np.append(self._a, above_a), np.append(self._b, above_b))
        self._own, self._above = np.split(couples, [len(pair)])
        self._rel0 = rel0 = _Rel0(self.measure, nodes, a, b)
        self._rel1 = self._by_row.mean(rel0.values[self._above])
        w0, w1 = batch.settings.weights
        self._scores = w0 * rel0.values[self._own] + w1 * self._rel1
        has_gap = rel0.has_gap[self._own] | self._by_row.any(rel0.has_gap[self._above])
        self._has_gap = self._by_pair.any(has_gap)
        return np.where(self._has_gap, np.nan, self._by_pair.best(self._scores))

    @cached_property
    def support(self) -> Floats:
        """The smallest count of the labels of each pair's best senses and their contexts."""
        best, by_couple = self.values, self._rel0.support()
        above = self._by_row.best(by_couple[self._above], lowest=True)
        found = self._by_pair.at_best(np.fmin(by_couple[self._own], above), self._scores, best)
        return np.where(np.isnan(best) & ~self.missing, 0, found)

    @cached_property
    def no_evidence(self) -> Mask:
        """Where no two labels meet, of the terms or of their contexts."""
        return ~(self.values > 0)

    @cached_property
    def missing(self) -> Mask:
        """Where the source failed to give the count of any two labels."""
        return np.isnan(self.values) & self._has_gap

    @cached_property
    def informed(self) -> Mask:
        """Where some two labels meet in the corpus."""
        return ~self.no_evidence

    def notes(self) -> Notes:
        """Yield which terms are plain words, which labels are left out, and doubtful counts."""
        pair, texts = self._by_pair.groups, self.batch.texts
        reasons = (
            (at, ontology.why_unknown(texts[at], hint=nth < MAX_HINTS))
            for nth, (at, ontology) in enumerate(self._nodes.unknown.items())
        )
        yield from self.batch.notes_on_texts(
            (at, f"{reason}, so it is read as a plain word") for at, reason in reasons
        )
        is_shown = (self._scores == self.values[pair]) | np.isnan(self.values[pair])
        unseen, doubts = list(self._nodes.unseen_notes()), list(self._rel0.notes())
        for side in (self._a, self._b):
            yield from notes_on(side[is_shown], unseen, pair[is_shown])
        yield from notes_on(self._own, doubts, pair)
        yield from notes_on(self._above, doubts, pair[self._by_row.groups])

    def explain(self, pair: int) -> Iterator[Step]:
        """Yield one pair's best senses, each `rel0` of them and their contexts, and the sum."""
        row, nodes = self._by_pair.best_row(self._scores, pair), self._nodes
        assert row is not None
        for letter, node in (("a", self._a[row]), ("b", self._b[row])):
            context = ", ".join(nodes.names[each] for each in nodes.contexts.get(node, ()))
            sense = f"{nodes.names[node]} ({', '.join(nodes.labels[node])})"
            yield Step("term", f"{letter} = {sense}; context: {context or 'none'}")
        yield Step("total", "N", self.batch.source.total)
        for couple in self._own[row], *self._above[self._by_row.groups == row]:
            yield from self._rel0.explain(couple)
        if np.isnan(self.values[pair]):
            return
        yield Step("rel1", "the mean rel0 of the contexts", float(self._rel1[row]))
        levels = self._rel0.values[self._own[row]], self._rel1[row]
        w0, w1, rel0, rel1 = map(format_number, (*self.batch.settings.weights, *levels))
        numbers = f"{w0} · {rel0} + {w1} · {rel1} = {format_number(self._scores[row])}"
        yield Step("formula", f"rel = w0 · rel0 + w1 · rel1 = {numbers}")


class _RelGridScorer(RelScorer):
    """`rel` for a matrix. Its levels are means, so they are products with a matrix of `relweb`.

    That counts every label with every other, which only an index can afford.
    """

    tile = 400

    def compute(self) -> Floats:
        """Return each pair's best `rel`, from the matrix of all senses against all senses."""
        grid, (w0, w1) = Grid.of(self.batch.left, self.batch.right), self.batch.settings.weights
        a, b = self._nodes.senses.take(grid.rows), self._nodes.senses.take(grid.columns)
        (labels_a, own_a, above_a), (labels_b, own_b, above_b) = map(self._label_shares, (a, b))
        relweb = self._relweb_matrix(labels_a, labels_b)
        scores = (w0 * own_b) @ (own_a @ relweb).T + (w1 * above_b) @ (above_a @ relweb).T
        # A sense whose row of shares is empty has no label that the corpus has.
        scores[np.diff(own_b.indptr) == 0] = scores[:, np.diff(own_a.indptr) == 0] = np.nan
        best = np.fmax.reduceat(np.fmax.reduceat(scores, a.bounds[:-1], axis=1), b.bounds[:-1])
        return grid.by_pair(best.T)

    def _label_shares(self, senses: Lists) -> tuple[Ints, "csr_array", "csr_array"]:
        """Return the labels of senses and their contexts, and each one's share in rel0 and rel1."""
        nodes = self._nodes
        terms = Lists(nodes.seen_labels.bounds, nodes.terms.items[nodes.seen_labels.items])
        labels = _averaging_matrix(terms, int(terms.items.max(initial=0)) + 1)
        contexts = _averaging_matrix(nodes.seen_contexts.take(senses.items), len(nodes.names))
        own, above = labels[senses.items], contexts @ labels
        used = np.union1d(own.indices, above.indices)
        return used, own[:, used], above[:, used]

    def _relweb_matrix(self, rows: Ints, columns: Ints) -> Floats:
        """Return the matrix of `relweb` between two lists of term numbers."""
        counts, source = self.batch.counts, self.batch.source
        both = source.cooccurrence(*([*map(counts.literal, side)] for side in (rows, columns)))
        met = np.flatnonzero(both)
        row, column = np.divmod(met, len(columns))
        h_a, h_b = counts.hits(rows)[row], counts.hits(columns)[column]
        relweb = np.zeros(both.size)
        relweb[met] = formulas.relweb(h_a, h_b, both.take(met).astype(float), source.total)
        return relweb.reshape(both.shape)


def _averaging_matrix(lists: Lists, width: int) -> "csr_array":
    """Return the matrix that takes a value for each number to the mean for each list."""
    from scipy.sparse import csr_array

    sizes = lists.sizes
    return csr_array((1 / np.repeat(sizes, sizes), lists.items, lists.bounds), (len(sizes), width))
