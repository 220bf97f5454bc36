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
from measures.arrays import Floats, Ints, Lists, Mask, as_grid, factorize
from measures.batch import Batch, Measure, Notes, Scorer
from measures.explanations import Step, formula_step
from measures.formulas import Formula
from measures.ontology import Ontology
from measures.queries import joint_hits
from measures.scorers.descriptions import ALIKE, LINK, VectorKind, WeightedConcepts, relation
from measures.scorers.ic_estimates import intrinsic_ic
from measures.scorers.term_vectors import SAMPLE, ResolvedTerm, Resolver, TermVectors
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
_ALIKE_LINKS = 2
"""How many links between concepts that mean much the same are followed."""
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
        self.resolver, self.vectors = batch.carried(Resolver), batch.carried(TermVectors)
        self.by_text = self.resolver.resolve(batch.texts, batch.labels, batch.ontologies)
        """The term of each text of the batch, in that text's own spelling."""
        self.terms, numbers = factorize(self.by_text)
        self.left, self.right = numbers[batch.left], numbers[batch.right]
        self.vectors.keep_only(self.terms)


class BlendScorer(Scorer):
    """What the two measures share: the vectors, the notes and most of the explanation."""

    needs_text = True
    reads_counts = False
    tile = 5000
    kind: VectorKind
    formula: Formula

    def __init__(self, measure: Measure, batch: Batch) -> None:
        super().__init__(measure, batch)
        shared = batch.shared(BatchTerms)
        self._vectors, self._by_text = shared.vectors, shared.by_text
        self._terms, self._left, self._right = shared.terms, shared.left, shared.right

    def compute(self) -> Floats:
        """Return a score for each pair whose terms are both known to the corpus or the ontology."""
        return self._scores(self._terms, self._arguments)

    @cached_property
    def support(self) -> Floats:
        """The occurrences of each pair's rarer term."""
        return self._fewest_occurrences(self._terms)

    @cached_property
    def informed(self) -> Mask:
        """Where the corpus has both terms, or parts of them."""
        return self._holds_for_both([term.is_seen for term in self._terms])

    def ontology_alone(self) -> Floats | None:
        """Return the scores as if no term were in the corpus, or None if there is no ontology."""
        if self.batch.settings.ontologies == (None, None):
            return None
        terms = [term.without_corpus() for term in self._terms]
        return self._scores(
            terms, self._arguments_for(terms, self.kind._replace(uses_corpus=False))
        )

    def notes(self) -> Notes:
        """Yield which terms the corpus or the ontology lacks, and what stands in for that."""
        batch = self.batch
        return batch.notes_on_texts(
            (at, batch.why_unlabelled(at) or _what_is_lacking(term, batch.ontologies[at]))
            for at, term in enumerate(self._by_text)
        )

    def explain(self, pair: int) -> Iterator[Step]:
        """Yield one pair's terms, the words that they share, and the formula."""
        first, second = (self._by_text[side[pair]] for side in (self.batch.left, self.batch.right))
        for term in first, second:
            yield from self._explain_term(term)
        if np.isnan(self.values[pair]):
            return
        if first == second:
            yield Step("formula", f"{self.measure.name} of a term with itself", 1.0)
            return
        yield from self._explain_cosine(first, second)
        numbers = {name: float(values[pair]) for name, values in self._arguments.items()}
        yield from self._explain_others(first, second, numbers)
        yield formula_step(self.measure.name, self.formula, numbers, self.values[pair])

    @abstractmethod
    def _other_arguments(self, terms: Sequence[ResolvedTerm], cosine: Floats) -> dict[str, Floats]:
        """Return the formula's arguments other than the cosine."""

    @abstractmethod
    def _explain_others(
        self, first: ResolvedTerm, second: ResolvedTerm, numbers: dict[str, float]
    ) -> Iterator[Step]:
        """Yield where the arguments other than the cosine come from, for one pair."""

    @cached_property
    def _arguments(self) -> dict[str, Floats]:
        """The formula's arguments for each pair."""
        return self._arguments_for(self._terms, self.kind)

    def _arguments_for(self, terms: Sequence[ResolvedTerm], kind: VectorKind) -> dict[str, Floats]:
        """Return the formula's arguments, with `terms` in the place of the batch's own."""
        cosine = self._vectors.of(terms, kind).dot_products(self._left, self._right)
        return {"cosine": cosine} | self._other_arguments(terms, cosine)

    def _scores(self, terms: Sequence[ResolvedTerm], arguments: dict[str, Floats]) -> Floats:
        """Return the formula's values, with 1 for a term with itself and `nan` for one unknown."""
        values = np.where(self._left == self._right, 1, np.minimum(self.formula(**arguments), 1))
        known = self._holds_for_both([term.is_seen or term.is_described for term in terms])
        return np.where(known, values, np.nan)

    def _holds_for_both(self, by_term: list[bool]) -> Mask:
        """Return by pair whether something is true of both its terms."""
        holds = np.array(by_term, bool)
        return holds[self._left] & holds[self._right]

    def _fewest_occurrences(self, terms: Sequence[ResolvedTerm]) -> Floats:
        """Return by pair the occurrences of its rarer term."""
        occurrences = np.array([term.occurrences for term in terms], np.float64)
        return np.minimum(occurrences[self._left], occurrences[self._right])

    def _explain_term(self, term: ResolvedTerm) -> Iterator[Step]:
        """Yield a term's forms, occurrences and number of senses, and its parts."""
        forms = " OR ".join(sorted(term.forms))
        text = f"{term.label}: {term.occurrences:,} occurrences of {forms}"
        if term.occurrences:
            sampled = f"about {SAMPLE:,} read, " if term.occurrences > SAMPLE else ""
            text += f" ({sampled}{term.window} tokens each side)"
        if term.senses:
            text += f", senses: {len(term.senses)}"
        query = spell((term.forms,), self.batch.source.token_rule) if term.forms else ""
        yield Step("term", text, query=query)
        if term.parts:
            parts = ", ".join(part.label for part in term.parts)
            yield Step("parts", f"{term.label} ({parts}): trust", term.trust_in_parts)

    def _explain_cosine(self, first: ResolvedTerm, second: ResolvedTerm) -> Iterator[Step]:
        """Yield the words that two terms' profiles and descriptions share, with each cosine."""
        vectors, profiles, descriptions, _ = self._vectors.ingredients([first, second], self.kind)
        for title, one, other in (
            ("near both", profiles[0], profiles[1]),
            ("describing both", descriptions[0], descriptions[1]),
            (f"near {first.label} and describing {second.label}", profiles[0], descriptions[1]),
            (f"near {second.label} and describing {first.label}", profiles[1], descriptions[0]),
            ("in all", vectors[0], vectors[1]),
        ):
            columns, products = one.times(other)
            if words := [self._vectors.columns.words[at] for at in columns[:_WORDS_SHOWN]]:
                yield Step("words", f"{title} ({', '.join(words)}): cosine", float(products.sum()))


def _what_is_lacking(term: ResolvedTerm, ontology: Ontology | None) -> str:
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
        """The index, counting the passages in which terms meet."""
        return self.batch.source.text_source().with_unit(PASSAGE)

    def _other_arguments(self, terms: Sequence[ResolvedTerm], cosine: Floats) -> dict[str, Floats]:
        """Return each pair's NPMI, and its share, which grows with the rarer term's count."""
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
            joint = joint_hits(source, forms, grid)
        else:
            pairs = zip(left.tolist(), right.tolist(), strict=True)
            joint = np.array(source.count_many((forms[a], forms[b]) for a, b in pairs), np.int64)
        pmi = np.log((joint + 1) / (hits[left] * hits[right] / source.total + 1))
        return np.clip(pmi / np.log((source.total + 2) / (joint + 1)), 0, 1)

    def _explain_others(
        self, first: ResolvedTerm, second: ResolvedTerm, numbers: dict[str, float]
    ) -> Iterator[Step]:
        """Yield the counts behind one pair's NPMI and its share."""
        if not numbers["share"]:
            return
        a, b = first.forms, second.forms
        own, others, both = self._passages.count_many([(a,), (b,), (a, b)])
        text = (
            f"of {self._passages.total:,} passages, {own:,} have {first.label}, "
            f"{others:,} {second.label} and {both:,} both: npmi"
        )
        yield Step("meeting", text, numbers["npmi"])
        fewest = min(first.occurrences, second.occurrences)
        yield Step("meeting", f"the rarer term has {fewest:,} occurrences: share", numbers["share"])


class SimilarityScorer(BlendScorer):
    """Whether two terms are the same kind of thing."""

    kind = VectorKind(examples=False, stemmed=True, damping=0.75)
    formula = staticmethod(similarity)

    def _other_arguments(self, terms: Sequence[ResolvedTerm], cosine: Floats) -> dict[str, Floats]:
        """Return kinship and opposition. The cosine stands in as far as no ontology has both."""
        _, homes = factorize(term.head.ontology for term in terms)
        trusts = np.array([term.trust_in_place for term in terms])
        trust = trusts[self._left] * trusts[self._right] * (homes[self._left] == homes[self._right])
        kinship, opposition = self._kinship_and_opposition
        return {"kinship": trust * kinship + (1 - trust) * cosine, "opposition": trust * opposition}

    @cached_property
    def _kinship_and_opposition(self) -> tuple[Floats, Floats]:
        """By pair, the best product of its terms' strengths at one concept, and at two antonyms."""
        terms, left, right, size = self._terms, self._left, self._right, len(self._terms)
        found = [_meanings_and_antonyms(*each) for each in _senses_by_ontology(terms)]
        meanings = _strongest([meant for meant, _ in found], size)
        poles = Vectors.concatenate([meanings, _strongest([other for _, other in found], size)])
        each_way = (poles.largest_products(a, b + size) for a, b in ((left, right), (right, left)))
        return _kin_concepts(terms).largest_products(left, right), np.maximum(*each_way)

    def _explain_others(
        self, first: ResolvedTerm, second: ResolvedTerm, numbers: dict[str, float]
    ) -> Iterator[Step]:
        """Yield the concept that gives one pair its kinship, and whether they are opposites."""
        ontology = first.head.ontology
        if ontology is None or ontology is not second.head.ontology:
            yield Step("kinship", "no ontology has both terms, so kinship is the cosine")
            return
        kin = _kin_concepts([first, second])
        concepts, strengths = kin[0].times(kin[1])
        for concept in concepts[:1].tolist():
            text = f"{ontology.id(concept)} ({', '.join(ontology.labels(concept))}): kinship"
            yield Step("subsumer", text, float(strengths[0]))
        if (trust := first.trust_in_place * second.trust_in_place) < 1:
            text = "a term is placed by its last part, so the cosine's share of kinship"
            yield Step("kinship", text, 1 - trust)
        if numbers["opposition"]:
            text = "the terms, or the concepts above them, are antonyms: opposition"
            yield Step("antonyms", text, numbers["opposition"])


def _kin_concepts(terms: Sequence[ResolvedTerm]) -> Vectors:
    """Return each term's senses, the concepts like them and those above them, with strengths.

    A concept is weaker for each link to it, and the more it covers. Kinship multiplies two
    strengths, so each has the root of a sense's weight.
    """
    found, shares = [], np.array([1 if term.senses else LINK for term in terms])
    for ontology, senses in _senses_by_ontology([term.head for term in terms]):
        own = senses._replace(weights=np.sqrt(senses.weights) * shares[senses.owners])
        reached, frontier = [_ancestors(ontology, own)], own
        # Adjectives and adverbs have no taxonomy, and verbs a shallow one. These links do its work.
        for _ in range(_ALIKE_LINKS):
            frontier = frontier.follow(relation(ontology, "links", ALIKE)).times(LINK)
            reached.append(frontier)
        information = intrinsic_ic(ontology)
        found += [own, *(each.times(np.sqrt(information[each.concepts])) for each in reached)]
    return _strongest(found, len(terms))


def _senses_by_ontology(
    terms: Sequence[ResolvedTerm],
) -> Iterator[tuple[Ontology, WeightedConcepts]]:
    """Yield each ontology that has some of the terms, with their senses in it."""
    for ontology in filter(None, dict.fromkeys(term.ontology for term in terms)):
        senses = [term.senses if term.ontology is ontology else () for term in terms]
        yield ontology, WeightedConcepts.of(senses)


def _ancestors(ontology: Ontology, senses: WeightedConcepts) -> WeightedConcepts:
    """Return the concepts at or above the senses, weaker for each link up to them."""
    concepts, places = np.unique(senses.concepts, return_inverse=True)
    above = [*map(ontology.taxonomy.ancestors, concepts.tolist())]
    lists, links = Lists.of(above), np.fromiter(chain(*map(dict.values, above)), np.int64)
    origins, at = lists.places(places)
    return senses.take(origins)._replace(concepts=lists.items[at]).times(np.power(LINK, links[at]))


def _meanings_and_antonyms(
    ontology: Ontology, senses: WeightedConcepts
) -> tuple[WeightedConcepts, WeightedConcepts]:
    """Return the concepts that terms stand for, and their antonyms.

    WordNet gives `tiny` no antonym, only a link to `small`, which has one. It opposes `sad` to
    `glad`, which `happy` only refers to. And `decline` inherits its antonym from `refuse`.
    """
    antonyms, similar, see_also = (
        relation(ontology, "links", frozenset([name]))
        for name in ("antonym", "similar to", "also see")
    )
    below = senses._replace(weights=LINK * np.sqrt(senses.weights))
    parents = below.follow(relation(ontology, "parents"))
    meant = senses._replace(weights=np.ones(len(senses.concepts)))
    adjectives = meant.take(
        np.array([ontology.pos(c) == "a" for c in meant.concepts.tolist()], bool)
    )
    unopposed = adjectives.take(adjectives.fan_out(antonyms) == 0)
    own = WeightedConcepts.concatenate([meant, parents, unopposed.follow(similar)])
    return WeightedConcepts.concatenate([own, adjectives.follow(see_also)]), own.follow(antonyms)


def _strongest(found: list[WeightedConcepts], count: int) -> Vectors:
    """Return for each of `count` terms the largest strength of each of its concepts."""
    if not found:
        return Vectors.empty(count)
    owners, concepts, strengths = WeightedConcepts.concatenate(found)
    repeating = Vectors.of(np.bincount(owners, minlength=count), concepts, strengths)
    return repeating.without_repeats(keeps_largest=True)
