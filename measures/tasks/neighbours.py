"""The terms of a corpus that are closest to a term.

Scoring a whole vocabulary would take minutes. So the candidates come from the term's own vector and
from around it in the ontology, and then from the vectors of the best of those.
"""

import math
from collections.abc import Iterator
from itertools import islice, permutations
from typing import Any

from corpus_engine.errors import InputError, check_integer
from corpus_engine.sources import SourceLike
from corpus_engine.units import OCCURRENCES
from measures.batch import Measure
from measures.experiments import experiment
from measures.queries import folded
from measures.results import Table
from measures.scorers.blend import BatchTerms, RelatednessScorer
from measures.scorers.descriptions import BORROWED
from measures.scorers.term_vectors import ResolvedTerm
from measures.scoring import Run, notes_of

DEFAULT_MEASURE = "relatedness"
MAX_NEIGHBOURS = 1000
COLUMNS = ("term", "measure", "value", "hits")
_ORIGINS, _CANDIDATES = 3, 100
"""Each of so many origins gives so many candidates, and one for each neighbour that is wanted."""
_LEADS = 10
"""The best of the first candidates, whose vectors give more."""
_PHRASE_WORDS = 50
_MOST_LABELS = 2000
_FEWEST_HITS, _TOKENS_A_HIT = 5, 2_000_000
"""By default a neighbour needs so many hits, and one for each so many tokens of the corpus."""
_MOST_TIMES_RARER = 4
"""A term that is at most this many times rarer than the one asked about has hits enough."""


@experiment
def neighbours(
    term: str,
    measure: str | Measure | None = None,
    source: SourceLike = None,
    *,
    limit: int = 10,
    min_hits: int | None = None,
    unit: str | None = None,
    **options: Any,
) -> Table:
    """Return the closest terms by one measure, by default `relatedness`, with `score`'s values.

    A word is listed in one form only, and the term and its own words in none. `min_hits` leaves
    out rare terms, and by default grows with the corpus. The provenance has the `note` that
    `score` would give on the term. `options` are the fields of `Settings`.
    """
    if not isinstance(term, str):
        raise InputError(f"a term is a string, not {term!r}.")
    check_integer("limit", limit, 1, MAX_NEIGHBOURS)
    if min_hits is not None:
        check_integer("min_hits", min_hits, 1)
    run = Run(measure or DEFAULT_MEASURE, source, unit, options)
    if len(run.measures) > 1:
        raise InputError("neighbours are ranked by one measure. Name one.")
    if run.settings.right is not None:
        raise InputError("neighbours are words of the corpus, so they take one ontology.")
    search = _Search(term, run.on(run.source.text_source()), _CANDIDATES + limit, min_hits)
    note, name = search.note(), run.measures[0].name
    found = search.hits(search.closest(limit))
    cells = ((word, name, search.values[word], hits) for word, hits in found.items())
    provenance = run.provenance()
    provenance["note"] = note
    provenance["settings"] |= {"term": term, "limit": limit, "min_hits": search.min_hits}
    return Table((dict(zip(COLUMNS, row, strict=True)) for row in cells), COLUMNS, provenance)


class _Search:
    """The candidates that have been scored against one term."""

    def __init__(self, text: str, run: Run, width: int, min_hits: int | None) -> None:
        self._text, self._run, self._width = text, run, width
        self._shared = self._resolve([text])
        (self._term,) = self._shared.terms
        self._forms: dict[str, frozenset[str]] = {}
        self.min_hits = min_hits or self._default_min_hits()
        self.values: dict[str, float] = {}

    def note(self) -> str:
        """Return the measure's note on the term, or raise an error if it has no answer."""
        (scorer,) = self._run.scorers([(self._text, self._text)])
        note = notes_of(scorer).get(0, "")
        if math.isnan(scorer.values[0]):
            raise InputError(f"{scorer.measure.name} has no answer: {note}.")
        return note

    def closest(self, limit: int) -> list[str]:
        """Return the best candidates, after a round from the term and one from the best so far."""
        self._score(self._from_vectors([self._text]) + self._from_ontology())
        self._score(self._from_vectors([self._text, *islice(self._best_first(), _LEADS)]))
        return list(islice(self._best_first(), limit))

    def hits(self, texts: list[str]) -> dict[str, int]:
        """Return the count of each text, as it is written."""
        return dict(zip(texts, self._run.source.count_many((t,) for t in texts), strict=True))

    def _default_min_hits(self) -> int:
        """Return a floor that keeps out an ontology's obscure labels, unless the term is one."""
        tokens = self._run.source.with_unit(OCCURRENCES).total
        terms = [self._term] if self._term.occurrences else self._term.parts
        own = min(self._run.source.count_many((t.forms,) for t in terms if t.forms), default=0)
        usual = max(_FEWEST_HITS, tokens / _TOKENS_A_HIT)
        return max(1, int(min(usual, own / _MOST_TIMES_RARER)))

    def _resolve(self, texts: list[str]) -> BatchTerms:
        """Return the term that was asked about and some texts, as resolved terms."""
        return BatchTerms(self._run.batch_of((self._text, text) for text in texts))

    def _best_first(self) -> Iterator[str]:
        """Yield the candidates, best first, without other forms of one that came before."""
        sign, taken = 1 if self._run.measures[0].distance else -1, set(self._term.forms)
        if self._term.is_phrase and self._term.occurrences:  # They meet it only by being in it.
            taken.update(*(word.forms for word in self._term.parts))
        for word in sorted(self.values, key=lambda word: (sign * self.values[word], word)):
            if taken.isdisjoint(self._forms[word]):
                taken |= self._forms[word]
                yield word

    def _from_vectors(self, texts: list[str]) -> list[str]:
        """Return the weightiest new words of the texts' vectors, or all words of a small corpus."""
        columns = self._shared.vectors.columns
        if len(columns.ranks) <= _ORIGINS * self._width:
            return self._keep_frequent(list(columns.ranks))
        vectors = self._shared.vectors.of(self._resolve(texts).terms, RelatednessScorer.kind)
        words = (columns.words[at] for at in vectors.total().largest_first().columns.tolist())
        tried = self._term.forms.union(*self._forms.values())
        fresh = (word for word in words if word not in tried and not word.startswith(BORROWED))
        found = self._keep_frequent(list(islice(fresh, _MOST_LABELS)))[: self._width]
        return found + self._phrases_of(found[:_PHRASE_WORDS])

    def _phrases_of(self, words: list[str]) -> list[str]:
        """Return the ontology's labels that join two of the words, such as `neural network`."""
        if (ontology := self._run.settings.ontologies[0]) is None:
            return []
        lemmas = self._as_lemmas(words)
        phrases = (f"{first} {second}" for first, second in permutations(lemmas, 2))
        return self._keep_frequent(list(filter(ontology.concepts_of, phrases)))

    def _from_ontology(self) -> list[str]:
        """Return the nearest labels around the term that the corpus has often enough."""
        labels = islice(_labels_around(self._term), _MOST_LABELS)
        phrases = (folded(label, self._run.source.token_rule) for label in labels)
        return self._keep_frequent(list(filter(None, phrases)))[: self._width]

    def _keep_frequent(self, texts: list[str]) -> list[str]:
        """Return the texts that have at least `min_hits`."""
        return [text for text, hits in self.hits(texts).items() if hits >= self.min_hits]

    def _score(self, candidates: list[str]) -> None:
        """Add to `values` the scores of the candidates that are new and have one."""
        words = [word for word in self._as_lemmas(candidates) if word not in self._forms]
        if not words:
            return
        self._forms.update(zip(words, self._shared.resolver.forms(words), strict=True))
        (scorer,) = self._run.scorers((self._text, word) for word in words)
        scored = zip(words, scorer.values.tolist(), strict=True)
        self.values |= {word: value for word, value in scored if math.isfinite(value)}

    def _as_lemmas(self, words: list[str]) -> list[str]:
        """Return the distinct base forms: `wheel` for `wheels`, if the corpus has that too."""
        ontology = self._run.settings.ontologies[0]
        found = [None if ontology is None else ontology.find(word) for word in words]
        lemmas = {word: term.label for word, term in zip(words, found, strict=True) if term}
        usable = set(self._keep_frequent([*lemmas.values()]))
        return list(dict.fromkeys(lemmas[w] if lemmas.get(w) in usable else w for w in words))


def _labels_around(term: ResolvedTerm) -> Iterator[str]:
    """Yield synonyms, the labels one link away, and those of siblings, commonest senses first."""
    if (ontology := term.ontology) is None:
        return
    senses = [sense for sense, _ in sorted(term.senses, key=lambda each: -each[1])]
    concepts, taxonomy = list(senses), ontology.taxonomy
    for sense in senses:
        concepts += taxonomy.parents(sense) + taxonomy.children(sense)
        concepts += [target for _, target in ontology.links(sense)]
    for sense in senses:
        for parent in taxonomy.parents(sense):
            concepts += taxonomy.children(parent)
    for concept in concepts:
        yield from ontology.labels(concept)
