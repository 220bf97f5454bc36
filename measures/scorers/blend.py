"""`similarity` and `relatedness`, which blend what the corpus and the ontology say of two terms.

Both start from the cosine of the terms' vectors. `relatedness` adds how often the terms meet, and
`similarity` adds how near they are in the taxonomy and whether they are opposites.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from corpus_engine.protocols import Source
from corpus_engine.query import spell
from measures.arrays import Floats, Ints, Lists, Mask, as_grid
from measures.batch import Batch, Measure, Notes, Scorer, Step, notes_on
from measures.explanations import worked
from measures.formulas import Formula
from measures.ontology import Ontology
from measures.scorers.descriptions import ALIKE, LINK, Reached, VectorKind, relation
from measures.scorers.ic_estimates import intrinsic_ic
from measures.scorers.term_vectors import (
    SAMPLE,
    ResolvedTerm,
    Resolver,
    TermVectors,
    trust_in_parts,
    window_for,
)
from measures.sparse import Vectors

PASSAGE = "passage:50"
"""The unit in which two terms meet."""
MEETING = 0.5
"""NPMI's share of `relatedness` for two very frequent terms."""
MANY = 300
"""The occurrences of the rarer term at which that share is half as large."""
FLOOR = 0.2
"""Added to NPMI, so that terms which never meet keep some of their score."""
TAXONOMY = 0.3
"""Kinship's share of `similarity`."""
ANTONYMY = 0.55
"""The share of `similarity` that opposites lose."""
_WORDS_SHOWN = 8


def relatedness(cosine: Floats, npmi: Floats, share: Floats) -> Floats:
    """A weighted geometric mean. Sparse vectors have small cosines, which the root spreads out."""
    return np.sqrt(cosine) ** (1 - share) * ((npmi + FLOOR) / (1 + FLOOR)) ** share


def similarity(cosine: Floats, kinship: Floats, opposition: Floats) -> Floats:
    """A weighted mean, less a penalty for opposites, which have nearly the same contexts."""
    mean = (1 - TAXONOMY) * np.sqrt(cosine) + TAXONOMY * np.sqrt(kinship)
    return mean * (1 - ANTONYMY * opposition)


class BatchTerms:
    """The distinct terms of a batch. Pair `i` is `terms[left[i]]` with `terms[right[i]]`."""

    def __init__(self, batch: Batch) -> None:
        self.source, settings = batch.source.text_source(), batch.settings
        if TermVectors not in batch.handed_on:
            batch.handed_on[TermVectors] = TermVectors(self.source, settings.language)
        self.vectors: TermVectors = batch.handed_on[TermVectors]
        self.resolver = Resolver(self.source, settings.language, self.vectors.ranks.get)
        firsts = self._resolve(batch, 0)
        self.sides = firsts, firsts if settings.right is None else self._resolve(batch, 1)
        """For each side, the term of each text of the batch, in that text's own spelling."""
        numbers: dict[ResolvedTerm, int] = {}
        self.left, self.right = (
            np.array([numbers.setdefault(term, len(numbers)) for term in side], np.int64)[texts]
            for side, texts in zip(self.sides, (batch.left, batch.right), strict=True)
        )
        self.terms = list(numbers)
        self.vectors.keep_only(self.terms)

    def _resolve(self, batch: Batch, side: int) -> list[ResolvedTerm]:
        labels = [batch.counted_as(text, side) for text in batch.texts]
        return self.resolver.resolve(batch.texts, labels, batch.settings.ontologies[side])


class BlendScorer(Scorer):
    """What the two measures share: the vectors, the notes and most of the explanation."""

    needs_text = True
    tile = 5000
    kind: VectorKind
    formula: Formula

    def __init__(self, measure: Measure, batch: Batch) -> None:
        super().__init__(measure, batch)
        self.shared = batch.shared(BatchTerms)
        self._terms, self._left, self._right = (
            self.shared.terms,
            self.shared.left,
            self.shared.right,
        )

    @cached_property
    def support(self) -> Floats:
        return self._fewest_occurrences(self._terms)

    @cached_property
    def missing(self) -> Mask:
        return np.zeros(len(self.batch), bool)

    @cached_property
    def informed(self) -> Mask:
        return self._both([term.is_seen for term in self._terms])

    def compute(self) -> Floats:
        return self._scores(self._terms, self._inputs)

    def ontology_alone(self) -> Floats | None:
        if self.batch.settings.ontologies == (None, None):
            return None
        terms = [term.without_corpus() for term in self._terms]
        kind = self.kind._replace(uses_corpus=False)
        return self._scores(terms, self._formula_inputs(terms, kind))

    def notes(self) -> Notes:
        settings = self.batch.settings
        for side, texts in enumerate((self.batch.left, self.batch.right)):
            ontology = settings.ontologies[side]
            notes = enumerate(
                (not term.label and settings.why_unknown(text, side)) or _note(term, ontology)
                for text, term in zip(self.batch.texts, self.shared.sides[side], strict=True)
            )
            yield from notes_on(texts, ((text, note) for text, note in notes if note))

    def explain(self, pair: int) -> Iterator[Step]:
        firsts, seconds = self.shared.sides
        first, second = firsts[self.batch.left[pair]], seconds[self.batch.right[pair]]
        for term in first, second:
            yield from self._introduction(term)
        if np.isnan(self.values[pair]):
            return
        if first == second:
            yield Step("formula", f"{self.measure.name} of a term with itself", 1.0)
            return
        yield from self._shared_words(pair, first.label, second.label)
        inputs = {name: float(values[pair]) for name, values in self._inputs.items()}
        yield from self._other_steps(first, second, inputs)
        yield Step("formula", worked(self.measure.name, self.formula, inputs, self.values[pair]))

    @abstractmethod
    def _other_inputs(self, terms: Sequence[ResolvedTerm], cosine: Floats) -> dict[str, Floats]:
        """Return the formula's arguments other than the cosine."""

    @abstractmethod
    def _other_steps(
        self, first: ResolvedTerm, second: ResolvedTerm, inputs: dict[str, float]
    ) -> Iterator[Step]:
        """Yield where those arguments come from, for one pair."""

    @cached_property
    def _inputs(self) -> dict[str, Floats]:
        return self._formula_inputs(self._terms, self.kind)

    def _formula_inputs(self, terms: Sequence[ResolvedTerm], kind: VectorKind) -> dict[str, Floats]:
        cosine = self.shared.vectors.of(terms, kind).dots(self._left, self._right)
        return {"cosine": cosine} | self._other_inputs(terms, cosine)

    def _scores(self, terms: Sequence[ResolvedTerm], inputs: dict[str, Floats]) -> Floats:
        values = np.where(self._left == self._right, 1, np.minimum(self.formula(**inputs), 1))
        known = self._both([term.is_seen or term.is_described for term in terms])
        return np.where(known, values, np.nan)

    def _both(self, by_term: list[bool]) -> Mask:
        holds = np.array(by_term, bool)
        return holds[self._left] & holds[self._right]

    def _fewest_occurrences(self, terms: Sequence[ResolvedTerm]) -> Floats:
        occurrences = np.array([term.occurrences for term in terms], np.float64)
        return np.minimum(occurrences[self._left], occurrences[self._right])

    def _introduction(self, term: ResolvedTerm) -> Iterator[Step]:
        text = (
            f"{term.label}: {term.occurrences:,} occurrences of {' OR '.join(sorted(term.forms))}"
        )
        if term.occurrences:
            sampled = f"about {SAMPLE:,} read, " if term.occurrences > SAMPLE else ""
            text += f" ({sampled}{window_for(term)} tokens each side)"
        if term.senses:
            text += f", senses: {len(term.senses)}"
        query = spell((term.forms,), self.shared.source.token_rule) if term.forms else ""
        yield Step("term", text, query=query)
        if term.parts:
            parts = ", ".join(part.label for part in term.parts)
            yield Step("parts", f"{term.label} ({parts}): trust", trust_in_parts(term))

    def _shared_words(self, pair: int, first: str, second: str) -> Iterator[Step]:
        terms = [self._terms[self._left[pair]], self._terms[self._right[pair]]]
        vectors, profiles, descriptions, _ = self.shared.vectors.ingredients(terms, self.kind)
        for title, one, other in (
            ("near both", profiles[0], profiles[1]),
            ("describing both", descriptions[0], descriptions[1]),
            (f"near {first} and describing {second}", profiles[0], descriptions[1]),
            (f"near {second} and describing {first}", profiles[1], descriptions[0]),
            ("in all", vectors[0], vectors[1]),
        ):
            columns, products = one.times(other)
            words = [self.shared.vectors.columns.words[at] for at in columns[:_WORDS_SHOWN]]
            if words:
                yield Step("words", f"{title} ({', '.join(words)}): cosine", float(products.sum()))


def _note(term: ResolvedTerm, ontology: Ontology | None) -> str:
    """Return what a term's score lacks, and what stands in for that, or "" if it lacks nothing."""
    name = "" if ontology is None else ontology.name
    if not term.label and not term.senses:
        return "a term has no letter or digit to count"
    if not (term.is_seen or term.is_described):
        return f"the corpus never has {term.label}" + (f", nor has {name}" if name else "")
    if term.occurrences and (term.senses or not name):
        return ""
    origins = ["the corpus"] if term.occurrences else [name] if term.senses else []
    known = (part.label for part in term.parts if part.occurrences or part.senses)
    if parts := ", ".join(dict.fromkeys(known)):
        origins.append(f"its {'words' if term.is_phrase else 'parts'} ({parts})")
    if term.occurrences:
        alone = "" if parts else " alone"
        return f"{term.label} is not in {name}: answered from {' and '.join(origins)}{alone}"
    return f"the corpus never has {term.label}: answered from {' and '.join(origins)}"


class RelatednessScorer(BlendScorer):
    """Whether two terms go together."""

    kind = VectorKind(examples=True, stemmed=False, damping=1)
    formula = staticmethod(relatedness)

    @cached_property
    def _passages(self) -> Source:
        return self.shared.source.with_unit(PASSAGE)

    def _other_inputs(self, terms: Sequence[ResolvedTerm], cosine: Floats) -> dict[str, Floats]:
        fewest, npmi = self._fewest_occurrences(terms), np.zeros(len(cosine))
        seen = np.flatnonzero(fewest)
        npmi[seen] = self._npmi(terms, self._left[seen], self._right[seen])
        return {"npmi": npmi, "share": MEETING * fewest / (fewest + MANY)}

    def _npmi(self, terms: Sequence[ResolvedTerm], left: Ints, right: Ints) -> Floats:
        """Return add-one NPMI in passages, from 0 to 1."""
        source, forms = self._passages, [term.forms for term in terms]
        hits = np.zeros(len(terms))
        seen = [at for at, term in enumerate(terms) if term.occurrences]
        hits[seen] = source.count_many((forms[at],) for at in seen)
        if grid := as_grid(left, right):
            rows, columns = ([forms[at] for at in side] for side in (grid.rows, grid.columns))
            joint = source.cooccurrence(rows, columns)[grid.row_of, grid.column_of]
        else:
            pairs = zip(left.tolist(), right.tolist(), strict=True)
            joint = np.array(source.count_many((forms[a], forms[b]) for a, b in pairs), np.int64)
        pmi = np.log((joint + 1) / (hits[left] * hits[right] / source.total + 1))
        return np.clip(pmi / np.log((source.total + 2) / (joint + 1)), 0, 1)

    def _other_steps(
        self, first: ResolvedTerm, second: ResolvedTerm, inputs: dict[str, float]
    ) -> Iterator[Step]:
        if not inputs["share"]:
            return
        a, b = first.forms, second.forms
        own, others, both = self._passages.count_many([(a,), (b,), (a, b)])
        text = (
            f"of {self._passages.total:,} passages, {own:,} have {first.label}, "
            f"{others:,} {second.label} and {both:,} both: npmi"
        )
        yield Step("meeting", text, inputs["npmi"])
        fewest = min(first.occurrences, second.occurrences)
        yield Step("meeting", f"the rarer term has {fewest:,} occurrences: share", inputs["share"])


class SimilarityScorer(BlendScorer):
    """Whether two terms are the same kind of thing."""

    kind = VectorKind(examples=False, stemmed=True, damping=0.75)
    formula = staticmethod(similarity)

    def _other_inputs(self, terms: Sequence[ResolvedTerm], cosine: Floats) -> dict[str, Floats]:
        """The cosine stands in for kinship as far as one ontology does not have both terms."""
        homes = np.array([id(head_of(term).ontology) for term in terms], np.uint64)
        trusts = np.array(list(map(trust_in_place, terms)))
        trust = trusts[self._left] * trusts[self._right] * (homes[self._left] == homes[self._right])
        kinship, opposition = self._taxonomy
        return {"kinship": trust * kinship + (1 - trust) * cosine, "opposition": trust * opposition}

    @cached_property
    def _taxonomy(self) -> tuple[Floats, Floats]:
        """The kinship and the opposition of each pair."""
        pairs = self._terms, self._left, self._right
        return kinships(*pairs), oppositions(*pairs)

    def _other_steps(
        self, first: ResolvedTerm, second: ResolvedTerm, inputs: dict[str, float]
    ) -> Iterator[Step]:
        ontology = head_of(first).ontology
        if ontology is None or ontology is not head_of(second).ontology:
            yield Step("kinship", "no ontology has both terms, so kinship is the cosine")
            return
        reached = reaches([first, second])
        concepts, strengths = reached[0].times(reached[1])
        for concept in concepts[:1].tolist():
            text = f"{ontology.id(concept)} ({', '.join(ontology.labels(concept))}): kinship"
            yield Step("subsumer", text, float(strengths[0]))
        if (trust := trust_in_place(first) * trust_in_place(second)) < 1:
            text = "a term is placed by its last part, so the cosine's share of kinship"
            yield Step("kinship", text, 1 - trust)
        if inputs["opposition"]:
            text = "the terms, or the concepts above them, are antonyms: opposition"
            yield Step("antonyms", text, inputs["opposition"])


_ALIKE_LINKS = 2
"""How many links between concepts that mean much the same are followed."""


def head_of(term: ResolvedTerm) -> ResolvedTerm:
    """Return the term, or its last part if the ontology lacks it: a yoga mat is a kind of mat."""
    return term.parts[-1] if term.parts and not term.senses else term


def trust_in_place(term: ResolvedTerm) -> float:
    """Return how sure the term's place in the taxonomy is, from 0 to 1."""
    if term.senses:
        return 1.0
    return trust_in_parts(term) if head_of(term).senses else 0.0


def kinships(terms: Sequence[ResolvedTerm], left: Ints, right: Ints) -> Floats:
    """Return for each pair the best product of its terms' strengths at one concept."""
    return reaches(terms).peaks(left, right)


def oppositions(terms: Sequence[ResolvedTerm], left: Ints, right: Ints) -> Floats:
    """Return for each pair how surely one term stands for an antonym of the other, from 0 to 1."""
    found = [_poles(*each) for each in _senses_by_ontology(terms)]
    own = _strongest([own for own, _ in found], len(terms))
    opposite = _strongest([opposite for _, opposite in found], len(terms))
    poles, size = Vectors.joined([own, opposite]), len(terms)
    return np.maximum(poles.peaks(left, right + size), poles.peaks(right, left + size))


def reaches(terms: Sequence[ResolvedTerm]) -> Vectors:
    """Return each term's senses, the concepts like them and those above them, with strengths.

    A concept is weaker for each link to it, and the more it covers. Kinship multiplies two
    strengths, so each has the root of a sense's weight.
    """
    found, shares = [], np.array([1 if term.senses else LINK for term in terms])
    for ontology, senses in _senses_by_ontology([*map(head_of, terms)]):
        own = senses._replace(weights=np.sqrt(senses.weights) * shares[senses.owners])
        reached, frontier = [_ancestors(ontology, own)], own
        # Adjectives and adverbs have no taxonomy, and verbs a shallow one. These links do its work.
        for _ in range(_ALIKE_LINKS):
            frontier = frontier.follow(relation(ontology, "links", ALIKE)).times(LINK)
            reached.append(frontier)
        information = intrinsic_ic(ontology)
        found += [own, *(each.times(np.sqrt(information[each.concepts])) for each in reached)]
    return _strongest(found, len(terms))


def _senses_by_ontology(terms: Sequence[ResolvedTerm]) -> Iterator[tuple[Ontology, Reached]]:
    for ontology in filter(None, dict.fromkeys(term.ontology for term in terms)):
        yield ontology, Reached.of([t.senses if t.ontology is ontology else () for t in terms])


def _ancestors(ontology: Ontology, senses: Reached) -> Reached:
    """Return the concepts at or above the senses, weaker for each link up to them."""
    concepts, places = np.unique(senses.concepts, return_inverse=True)
    above = [*map(ontology.taxonomy.ancestors, concepts.tolist())]
    lists = Lists.of(above)
    links = np.fromiter(chain.from_iterable(each.values() for each in above), np.int64)
    origins, at = lists.places(places)
    reached = Reached(senses.owners[origins], lists.items[at], senses.weights[origins])
    return reached.times(np.power(LINK, links[at]))


def _poles(ontology: Ontology, senses: Reached) -> tuple[Reached, Reached]:
    """Return the concepts that terms stand for, and their antonyms.

    WordNet gives `tiny` no antonym, only a link to `small`, which has one. It opposes `sad` to
    `glad`, which `happy` only refers to. And `decline` inherits its antonym from `refuse`.
    """
    antonyms, similar, see_also = (
        relation(ontology, "links", frozenset([name]))
        for name in ("antonym", "similar to", "also see")
    )
    concepts = senses.concepts.tolist()
    origins, above = Lists.of([*map(ontology.taxonomy.parents, concepts)]).members(
        np.arange(len(concepts))
    )
    parents = Reached(senses.owners[origins], above, LINK * np.sqrt(senses.weights[origins]))
    meant = senses._replace(weights=np.ones(len(concepts)))
    adjectives = meant.chosen(np.array([ontology.pos(each) == "a" for each in concepts], bool))
    unopposed = antonyms.bounds[adjectives.concepts] == antonyms.bounds[adjectives.concepts + 1]
    own = Reached.joined([meant, parents, adjectives.chosen(unopposed).follow(similar)])
    return Reached.joined([own, adjectives.follow(see_also)]), own.follow(antonyms)


def _strongest(found: list[Reached], count: int) -> Vectors:
    """Return for each of `count` terms the largest strength of each of its concepts."""
    if not found:
        return Vectors.empty(count)
    owners, concepts, strengths = Reached.joined(found)
    return Vectors.of(np.bincount(owners, minlength=count), concepts, strengths).without_repeats(
        keeps_largest=True
    )
