"""Gracia and Mena's method: the sum of `rel` against two content words on each side."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile
from statistics import fmean

from corpus_engine.errors import MissingCount
from measures.ontology import OntologyLike
from measures.scoring import Run, notes_of
from measures.settings import NO_ONTOLOGY
from measures.tasks.disambiguation.documents import Knowledge, Verdict, Words, targets

WINDOW = 2
_TARGETS_AT_ONCE = 500
_FROM_WORDS = "the corpus has none of its labels, so their words stand in"


def judge(documents: Sequence[Words], knowledge: Knowledge) -> Iterator[list[Verdict]]:
    """Yield for each target its senses' sums of `rel`."""
    cases = (
        ([sense.concept for sense in document[at].senses], _window(document, at))
        for document in documents
        for at in targets(document)
    )
    while some := list(islice(cases, _TARGETS_AT_ONCE)):
        asked = sorted({word for _, words in some for word in words})
        hits = knowledge.hits(knowledge.terms(asked))
        # `relweb` is 0/0 for a word that no unit has, and can be for one that every unit has.
        usable = {w for w, n in zip(asked, hits, strict=True) if 0 < n < knowledge.source.total}
        some = [(concepts, [w for w in words if w in usable]) for concepts, words in some]
        rel = _Relatedness({(c, w) for cs, words in some for c in cs for w in words}, knowledge)
        for concepts, words in some:
            yield rel.verdicts(concepts, words)


def _window(document: Words, at: int) -> list[str]:
    """Return the nearest content words in the sentence, and any keywords. A keyword gets all."""
    target = document[at]
    if target.sentence is None:
        return [word.lemma for word in document if word.is_content and word is not target]
    found = [word.lemma for word in takewhile(lambda word: word.sentence is None, document)]
    for places in (range(at - 1, -1, -1), range(at + 1, len(document))):
        side = takewhile(lambda w: w.sentence == target.sentence, (document[i] for i in places))
        found += islice((word.lemma for word in side if word.is_content), WINDOW)
    return list(filter(None, found))


class _Relatedness:
    """`rel` of concepts with plain words, and a stand-in where the corpus lacks every label."""

    def __init__(self, pairs: set[tuple[int, str]], knowledge: Knowledge) -> None:
        self._knowledge, ontology = knowledge, knowledge.ontology
        labels = {concept: self._labels([concept]) for concept, _ in sorted(pairs)}
        seen = {*knowledge.seen(label for each in labels.values() for label in each)}
        self._stand_ins = {c: self._seen_words(c) for c in labels if seen.isdisjoint(labels[c])}
        direct = {(ontology.id(c), word) for c, word in pairs if c not in self._stand_ins}
        parts = {(t, w) for c, w in pairs for level in self._stand_ins.get(c, ()) for t in level}
        self._rel = self._score(direct, ontology)
        self._rel_of_words = self._score(parts, NO_ONTOLOGY)

    def verdicts(self, concepts: list[int], words: list[str]) -> list[Verdict]:
        """Return each sense's sum over the words, and the words that favour it most."""
        table = [[self._rel_of(concept, word) for word in words] for concept in concepts]
        known = [row for row in table if not any(map(math.isnan, row))] or table
        means = [fmean(column) for column in zip(*known, strict=True)]
        verdicts = []
        for concept, row in zip(concepts, table, strict=True):
            leads = {word: rel - mean for word, rel, mean in zip(words, row, means, strict=True)}
            favoured_by = sorted((w for w in leads if leads[w] > 1e-9), key=lambda w: -leads[w])
            note = _FROM_WORDS if concept in self._stand_ins else ""
            if not words:
                note = "the corpus has no word of the context to tell the senses apart"
            elif concept in self._stand_ins and not any(self._stand_ins[concept]):
                note = "the corpus has no word of its labels"
            verdicts.append(Verdict(sum(row) if row else math.nan, tuple(favoured_by), note))
        return verdicts

    def _rel_of(self, concept: int, word: str) -> float:
        """Return `rel` of a concept with a word, or the same sum over its stand-ins."""
        if concept not in self._stand_ins:
            return self._rel[self._knowledge.ontology.id(concept), word]
        own, above = self._stand_ins[concept]
        if not (own or above):
            return math.nan
        levels = zip(self._knowledge.settings.weights, (own or above, above or own), strict=True)
        return sum(
            w * fmean(self._rel_of_words[part, word] for part in level) for w, level in levels
        )

    def _labels(self, concepts: Iterable[int]) -> list[str]:
        """Return the folded labels that `rel` reads of some concepts."""
        ontology, most = self._knowledge.ontology, self._knowledge.settings.max_labels
        fold = self._knowledge.folded
        return [fold(label) for each in concepts for label in ontology.labels(each)[:most]]

    def _seen_words(self, concept: int) -> list[list[str]]:
        """Return the words of the concept's labels, and of its context's, that the corpus has."""
        knowledge = self._knowledge
        above = knowledge.ontology.context(concept)[: knowledge.settings.max_context]
        texts = (" ".join(self._labels(level)) for level in ([concept], above))
        return [knowledge.seen(knowledge.content_lemmas(text)) for text in texts]

    def _score(
        self, pairs: set[tuple[str, str]], left: OntologyLike
    ) -> dict[tuple[str, str], float]:
        """Return `rel` of terms of the ontology `left` with plain words. A gap is an error."""
        if not pairs:
            return {}
        options = self._knowledge.settings.options() | {"ontology": left, "right": NO_ONTOLOGY}
        listed = sorted(pairs)
        (scorer,) = Run("rel", self._knowledge.source, None, options).scorers(listed)
        values = scorer.values.tolist()
        for at, value in enumerate(values):
            if math.isnan(value):
                raise MissingCount(f"{' with '.join(listed[at])}: {notes_of(scorer)[at]}")
        return dict(zip(listed, values, strict=True))
