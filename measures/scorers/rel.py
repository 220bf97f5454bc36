"""Gracia and Mena's relatedness between ontology terms: of their labels, and of their contexts."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from corpus_engine.protocols import Source, TextSource
from measures import formulas
from measures.arrays import (
    Floats,
    Ints,
    Lists,
    Mask,
    at_best,
    best_of,
    distinct,
    mean_of,
    present,
    renumbered,
    winner,
)
from measures.batch import Batch, Measure, Notes, Scorer, Step, notes_on
from measures.explanations import number
from measures.ontology import Ontology
from measures.ontology.model import MAX_HINTS
from measures.scorers.counts import FormulaInputs, lack_of_joint_counts
from measures.settings import Settings

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class _Nodes:
    """The senses of a batch's terms and their context terms, in one numbering for both sides.

    A plain word is a node with one label and no context.
    """

    def __init__(self, batch: Batch) -> None:
        self._settings = batch.settings
        self._numbers: dict[tuple[Ontology | None, int | str], int] = {}
        self.names: list[str] = []
        self.labels: list[tuple[str, ...]] = []
        self.contexts: dict[int, list[int]] = {}
        self.plain_words: dict[int, tuple[Ontology, str]] = {}
        """The texts that were looked for in an ontology in vain."""
        self.left, self.right = batch.left, batch.right + len(batch.texts)
        senses: list[list[int]] = [[] for _ in range(2 * len(batch.texts))]
        for at in distinct(np.concatenate([self.left, self.right])).tolist():
            side, place = divmod(at, len(batch.texts))
            senses[at] = self._senses(at, batch.texts[place], side)
        self.senses = Lists.of(senses)

    def _senses(self, at: int, text: str, side: int) -> list[int]:
        """Return the nodes that a text may mean: its concepts, or else itself as a plain word."""
        ontology = self._settings.ontologies[side]
        term = None if ontology is None else ontology.find(text, "n") or ontology.find(text)
        if ontology is None or term is None:
            if ontology is not None:
                self.plain_words[at] = ontology, text
            word = self._settings.counted_as(text, side)
            return [self._node((None, word), word, (word,))]
        nodes = [self._concept(ontology, concept) for concept in term.concepts]
        for node, concept in zip(nodes, term.concepts, strict=True):
            context = ontology.context(concept)[: self._settings.max_context]
            self.contexts[node] = [self._concept(ontology, each) for each in context]
        return nodes

    def _concept(self, ontology: Ontology, concept: int) -> int:
        """Return the node of a concept."""
        if (ontology, concept) in self._numbers:
            return self._numbers[ontology, concept]
        labels = ontology.labels(concept)[: self._settings.max_labels]
        return self._node((ontology, concept), ontology.id(concept), labels)

    def _node(
        self, key: tuple[Ontology | None, int | str], name: str, labels: tuple[str, ...]
    ) -> int:
        """Return the node with a key, adding it if it is new."""
        if key not in self._numbers:
            self._numbers[key] = len(self.names)
            self.names.append(name)
            self.labels.append(labels)
        return self._numbers[key]


class RelScorer(Scorer):
    """`rel` for the best two senses. It asks the source twice: for labels, then for their pairs."""

    tile = 96

    def __init__(self, measure: Measure, batch: Batch) -> None:
        super().__init__(measure, batch)
        self._nodes = nodes = _Nodes(batch)
        self._terms = Lists.of([[*map(batch.counts.term, labels)] for labels in nodes.labels])
        self._texts = [label for labels in nodes.labels for label in labels]
        batch.counts.ask(self._terms.items)

    @classmethod
    def obstacle(cls, measure: Measure, source: Source, settings: Settings) -> str:
        return lack_of_joint_counts(source)

    @classmethod
    def for_matrix(cls, source: Source, settings: Settings) -> type[Scorer]:
        return _RelGridScorer if isinstance(source, TextSource) and not settings.smoothing else cls

    def compute(self) -> Floats:
        nodes = self._nodes
        self._pair, self._a, self._b = nodes.senses.cross(nodes.left, nodes.right)
        size, a, b = len(self._pair), self._a, self._b
        self._row, self._above_a, self._above_b = self._contexts.cross(a, b)
        # Both levels are means of rel0, which is worked out once for each pair of nodes.
        width = len(self._nodes.names)
        wanted = np.concatenate([a * width + b, self._above_a * width + self._above_b])
        couples, places = np.unique(wanted, return_inverse=True)
        self._couple, self._above_couple = places[:size], places[size:]
        self._rel0, has_gap = self._level0(*np.divmod(couples, width))
        self._rel1 = mean_of(self._rel0[self._above_couple], self._row, size)
        w0, w1 = self.batch.settings.weights
        self._scores = w0 * self._rel0[self._couple] + w1 * self._rel1
        best = best_of(self._scores, self._pair, len(self.batch))
        lacking = has_gap[self._couple] | present(self._row[has_gap[self._above_couple]], size)
        self._missing = present(self._pair[lacking], len(self.batch))
        return np.where(self._missing, np.nan, best)

    @cached_property
    def support(self) -> Floats:
        best, size = self.values, len(self._pair)
        by_couple = best_of(self._inputs.support, self._label_couple, len(self._rel0), lowest=True)
        above = best_of(by_couple[self._above_couple], self._row, size, lowest=True)
        found = at_best(np.fmin(by_couple[self._couple], above), self._scores, self._pair, best)
        return np.where(np.isnan(best) & ~self.missing, 0, found)

    @cached_property
    def no_evidence(self) -> Mask:
        """Where no two labels meet, of the terms or of their contexts."""
        return ~(self.values > 0)

    @cached_property
    def missing(self) -> Mask:
        return np.isnan(self.values) & self._missing

    @cached_property
    def informed(self) -> Mask:
        return ~self.no_evidence

    def notes(self) -> Notes:
        nodes, counts = self._nodes, self.batch.counts
        plain = [
            (at, f"{ontology.why_unknown(text, hint=n < MAX_HINTS)}, so it is read as a plain word")
            for n, (at, (ontology, text)) in enumerate(nodes.plain_words.items())
        ]
        yield from notes_on(nodes.left, plain)
        yield from notes_on(nodes.right, plain)
        shown = (self._scores == self.values[self._pair]) | np.isnan(self.values[self._pair])
        lacking = [
            (node, f"{counts.unseen(self._terms.items[at], self._texts[at])}, so it is left out")
            for node in range(len(nodes.names))
            for each in (node, *nodes.contexts.get(node, ()))
            for at in range(*self._terms.bounds[each : each + 2])
            if not self._is_kept[at] and self._texts[at]
        ]
        for side in (self._a, self._b):
            yield from notes_on(side[shown], lacking, self._pair[shown])
        remarks = [(self._label_couple[row], note) for row, note in self._inputs.notes()]
        for row in np.flatnonzero(np.isnan(self._relweb) & ~self._has_gap).tolist():
            a, b = self._texts[self._label_a[row]], self._texts[self._label_b[row]]
            remarks.append((self._label_couple[row], f"relweb is 0/0 for {a} and {b}"))
        yield from notes_on(self._couple, remarks, self._pair)
        yield from notes_on(self._above_couple, remarks, self._pair[self._row])

    def explain(self, pair: int) -> Iterator[Step]:
        row = winner(self._scores, self._pair, pair)
        assert row is not None
        a, b, names = self._a[row], self._b[row], self._nodes.names
        for letter, node in (("a", a), ("b", b)):
            context = ", ".join(names[each] for each in self._nodes.contexts.get(node, ()))
            labels = ", ".join(self._nodes.labels[node])
            yield Step("term", f"{letter} = {names[node]} ({labels}); context: {context or 'none'}")
        yield Step("total", "N", self.batch.source.total)
        yield from self._explain_level0(self._couple[row], a, b)
        for at in np.flatnonzero(self._row == row).tolist():
            couple = self._above_couple[at]
            yield from self._explain_level0(couple, self._above_a[at], self._above_b[at])
        if np.isnan(self.values[pair]):
            return
        yield Step("rel1", "the mean rel0 of the contexts", float(self._rel1[row]))
        w0, w1 = map(number, self.batch.settings.weights)
        rel0, rel1 = number(self._rel0[self._couple[row]]), number(self._rel1[row])
        sum_ = f"{w0} · {rel0} + {w1} · {rel1} = {number(self._scores[row])}"
        yield Step("formula", f"rel = w0 · rel0 + w1 · rel1 = {sum_}")

    @cached_property
    def _is_kept(self) -> list[bool]:
        """By label, false if the corpus never has it. One whose count is missing is kept."""
        return (self.batch.counts.hits(self._terms.items) != 0).tolist()

    @cached_property
    def _kept(self) -> Lists:
        """By node, the places of the labels that the corpus has."""
        bounds = self._terms.bounds.tolist()
        places = map(range, bounds, bounds[1:])
        return Lists.of([[at for at in each if self._is_kept[at]] for each in places])

    @cached_property
    def _contexts(self) -> Lists:
        """By node, the context terms that can be counted. With none, a term stands for itself."""
        sizes, contexts = np.diff(self._kept.bounds).tolist(), self._nodes.contexts
        usable = ([at for at in contexts.get(node, ()) if sizes[at]] for node in range(len(sizes)))
        return Lists.of([context or [node] for node, context in enumerate(usable)])

    def _level0(self, a: Ints, b: Ints) -> tuple[Floats, Mask]:
        """Return rel0 for pairs of nodes, and which of them lack a count."""
        self._label_couple, self._label_a, self._label_b = self._kept.cross(a, b)
        terms = {"a": self._terms.items[self._label_a], "b": self._terms.items[self._label_b]}
        self._inputs = FormulaInputs(
            self.measure._replace(formula=formulas.relweb, worst=0), self.batch.counts, terms
        )
        self._relweb, self._has_gap = self._inputs.values, self._inputs.has_gap
        means = mean_of(self._relweb, self._label_couple, len(a))
        return means, present(self._label_couple[self._has_gap], len(a))

    def _explain_level0(self, couple: int, a: int, b: int) -> Iterator[Step]:
        for row in np.flatnonzero(self._label_couple == couple).tolist():
            labels = f"{self._texts[self._label_a[row]]}, {self._texts[self._label_b[row]]}"
            for step in self._inputs.explain_counts(row):
                if step.kind == "count":
                    yield step._replace(text=step.text.partition(": ")[2])
            yield Step("relweb", labels, float(self._relweb[row]))
        names = f"{self._nodes.names[a]}, {self._nodes.names[b]}"
        yield Step("rel0", f"the mean relweb of {names}", float(self._rel0[couple]))


class _RelGridScorer(RelScorer):
    """`rel` for a matrix. Its levels are means, so they are products with a matrix of `relweb`.

    That counts every label with every other, which only an index can afford.
    """

    tile = 400

    def compute(self) -> Floats:
        nodes, (w0, w1) = self._nodes, self.batch.settings.weights
        (rows, row_of), (columns, column_of) = renumbered(nodes.left), renumbered(nodes.right)
        a, b = nodes.senses.chosen(rows), nodes.senses.chosen(columns)
        (labels_a, own_a, above_a), (labels_b, own_b, above_b) = map(self._shares, (a, b))
        relweb = self._relweb_of(labels_a, labels_b)
        scores = (w0 * own_b) @ (own_a @ relweb).T + (w1 * above_b) @ (above_a @ relweb).T
        scores[np.diff(own_b.indptr) == 0] = scores[:, np.diff(own_a.indptr) == 0] = np.nan
        best = np.fmax.reduceat(np.fmax.reduceat(scores, a.bounds[:-1], axis=1), b.bounds[:-1])
        return best[column_of, row_of]

    def _shares(self, senses: Lists) -> tuple[Ints, "csr_array", "csr_array"]:
        """Return the labels of senses and their contexts, and each one's share in rel0 and rel1."""
        terms = Lists(self._kept.bounds, self._terms.items[self._kept.items])
        labels = _means(terms, int(terms.items.max(initial=0)) + 1)
        contexts = _means(self._contexts.chosen(senses.items), len(self._nodes.names))
        own, above = labels[senses.items], contexts @ labels
        used = np.union1d(own.indices, above.indices)
        return used, own[:, used], above[:, used]

    def _relweb_of(self, rows: Ints, columns: Ints) -> Floats:
        """Return the matrix of `relweb` between two lists of terms."""
        counts, source = self.batch.counts, self.batch.source
        both = source.cooccurrence(*([*map(counts.literal, side)] for side in (rows, columns)))
        met = np.flatnonzero(both)
        row, column = np.divmod(met, len(columns))
        h_a, h_b = counts.hits(rows)[row], counts.hits(columns)[column]
        relweb = np.zeros(both.size)
        relweb[met] = formulas.relweb(h_a, h_b, both.take(met).astype(float), source.total)
        return relweb.reshape(both.shape)


def _means(lists: Lists, width: int) -> "csr_array":
    """Return the matrix that takes a value for each number to the mean for each list."""
    from scipy.sparse import csr_array

    sizes = np.diff(lists.bounds)
    return csr_array((1 / np.repeat(sizes, sizes), lists.items, lists.bounds), (len(sizes), width))
