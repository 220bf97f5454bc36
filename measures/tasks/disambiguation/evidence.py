"""The default method: a weighted sum of each sense's prior and of what the context says for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import pairwise
from math import fsum, log, prod
from typing import NamedTuple

import numpy as np

from corpus_engine import InputError
from corpus_engine.analysis import TokenRule
from corpus_engine.protocols import TextSource
from corpus_engine.query import Term
from measures.arrays import Floats, Ints
from measures.ontology import Ontology
from measures.scorers.descriptions import (
    Descriptions,
    Senses,
    VectorKind,
    WordColumns,
    base_forms,
    sense_uses,
    stop_words,
    weighted_senses,
)
from measures.sparse import Vectors
from measures.tasks.disambiguation.documents import TextWord, Verdict, Words, targets
from measures.tasks.disambiguation.knowledge import Knowledge

# Fitted by scripts/benchmarks/disambiguation.py, which also gives the accuracy on held-out texts.
PRIOR = {"frequency": 0.53, "rank": -0.25, "preferred": 0.38, "capital": -1.1, "modifier": 0.33}
BY_WORD = {"topic": 7.4, "signature": 1.0, "overlap": 64.0}
"""The evidence that each context word has a part in."""
BY_PLACE = {"examples": 0.46, "complement": 0.21, "substitutes": 0.44}
"""The evidence of the words just before and after the target."""
WEIGHTS = PRIOR | BY_WORD | BY_PLACE

SECTION = 3_000
"""The words that are read together, which keeps time and memory linear."""
MAX_COUNTS = 9_000_000
"""A record of more would be too large to read back."""
BEST_WORDS = 5
"""The words of a signature that give its `topic`."""
_SPARE_ATTENTION = 5.0
"""Attention that goes to no word, so that a short context says less than a long one."""
_SAME_WORD = 5.0
"""The most that a word is associated with itself, in nats."""
_BACKGROUND = 50
"""The concepts whose words stand for a context about nothing in particular."""
_SUBSTITUTES = 6
_SIMILAR = 3
_PLACES = 40
"""Of two words that share a passage by chance, about one pair in this many is a given phrase."""
_MOST_REASONS = 5
_DESCRIPTION = VectorKind(examples=True, stemmed=True, damping=1, uses_corpus=False)
_WORD_CLASSES = {
    word: name
    for name, words in {
        "n": "a an the this these those his her its their our my your him them it me us you some "
        "any no every each all another such himself herself itself themselves what something "
        "anything nothing",
        "preposition": "in on at by for with from of into to about over through as up out down off "
        "upon around against between under after before toward towards across along like",
        "clause": "that whether if he she they we i how why",
    }.items()
    for word in words.split()
}
"""What an English function word opens. `n` is a noun phrase."""


class Evidence(NamedTuple):
    """What is known of one target's senses."""

    features: Floats
    """A row for each sense, and a column for each of `WEIGHTS`."""
    favoured_by: list[tuple[str, ...]]


def judge(documents: Sequence[Words], known: Knowledge) -> Iterator[list[Verdict]]:
    """Yield for each target its senses' shares of the evidence, which add up to 1."""
    for features, favoured_by in gather(documents, known):
        sums = (features * list(WEIGHTS.values())).sum(axis=1)
        odds = np.exp(sums - sums.max(initial=-np.inf))
        is_blind = len(odds) > 1 and not np.ptp(features[:, len(PRIOR) :], axis=0).any()
        note = "nothing in the context tells the senses apart" if is_blind else ""
        shares = zip((odds / odds.sum()).tolist(), favoured_by, strict=True)
        yield [Verdict(share, words, note) for share, words in shares]


def gather(documents: Sequence[Words], known: Knowledge) -> Iterator[Evidence]:
    """Yield the evidence for each target."""
    lesk = _Overlaps(known)
    for sections in _batches(documents, known):
        words = [word for section in sections for word in section]
        associations = _Associations(words, known)
        overlaps = lesk.of(words, associations.words)
        slots = [_slot(section, at, known) for section in sections for at in targets(section)]
        attentions = (each for part in sections for each in _attention(part, associations.columns))
        for slot, attention, fit in zip(
            slots, attentions, _substitution(slots, known), strict=True
        ):
            target, columns = slot.target, np.flatnonzero(attention)
            if len(target.senses) < 2:
                yield Evidence(np.zeros((len(fit), len(WEIGHTS))), [()] * len(fit))
                continue
            overlap = [overlaps[sense.concept][columns] for sense in target.senses]
            by_word = np.array([*associations.of(target, columns, attention[columns]), overlap])
            by_word *= attention[columns]
            features = [
                list(_priors(target, known)),
                by_word.sum(axis=2).T,
                [_examples(slot, sense.concept, known) for sense in target.senses],
                fit,
            ]
            support = np.tensordot(list(BY_WORD.values()), by_word, 1)
            reasons = _reasons(support, [associations.words[at] for at in columns.tolist()])
            yield Evidence(np.column_stack(features), reasons)


def _batches(documents: Sequence[Words], known: Knowledge) -> list[list[Words]]:
    """Group the sections. On an index, where a call costs much and a count little, they share."""
    sections = [section for document in documents for section in _sections(document)]
    if not isinstance(known.source, TextSource):
        if sum(prod(map(len, _sides(each, known))) for each in sections) > MAX_COUNTS:
            raise InputError(
                f"this needs over {MAX_COUNTS:,} counts, the limit for a record and for any source "
                'but an index. Split the input, or use `method="paper"`.'
            )
        return [[section] for section in sections]
    batches: list[list[Words]] = []
    for section in sections:
        if not batches or sum(map(len, batches[-1])) + len(section) > SECTION:
            batches.append([])
        batches[-1].append(section)
    return batches


def _sections(document: Words) -> Iterator[Words]:
    """Return the even parts of a document that hold a target."""
    cuts = np.linspace(0, len(document), 1 + -(-len(document) // SECTION)).astype(int)
    return filter(targets, (document[start:end] for start, end in pairwise(cuts)))


def _priors(target: TextWord, known: Knowledge) -> Iterator[list[float]]:
    """Yield the values of `PRIOR` for each sense."""
    ontology = known.ontology
    lemmas = [target.lemma, *map(known.folded, base_forms(target.text, None, ontology))]
    uses_of = cache(partial(sense_uses, wordnet=ontology))
    for concept in (sense.concept for sense in target.senses):
        labels, pos = ontology.labels(concept), ontology.pos(concept)
        spelled = ([x for x in labels if known.folded(x).lower() == y.lower()] for y in lemmas)
        own = next(filter(None, spelled), labels[:1])
        is_preferred = labels[0] in own
        if not ontology.is_wordnet:  # It does not order senses, and has capitals on common nouns.
            yield [0, 0, is_preferred, 0, 0]
            continue
        uses = uses_of(own[0], pos)
        rank = list(uses).index(concept) + 1
        if ontology.pivot is not None:  # Its senses and labels come in no order of use.
            rank, is_preferred = 1 + sum(other > uses[concept] for other in uses.values()), False
        lacks_capital = target.text.islower() and all(label[0].isupper() for label in own)
        # An adjective or adverb keeps to its first sense more than the counts show.
        is_first_modifier = rank == 1 and pos in ("a", "r")
        yield [log(uses[concept]), log(rank), is_preferred, lacks_capital, is_first_modifier]


def _reasons(support: Floats, words: list[str]) -> list[tuple[str, ...]]:
    """Return by sense the words that support it more than they do the average sense."""
    leads = (support - support.mean(axis=0)).round(9)
    best = np.argsort(-leads, axis=1, kind="stable")[:, :_MOST_REASONS].tolist()
    return [
        tuple(words[at] for at in row if lead[at] > 0)
        for row, lead in zip(best, leads, strict=True)
    ]


# What the text is about.


def _attention(document: Words, columns: dict[str, int]) -> list[Floats]:
    """Return by target a weight for each context word: the inverse of its distance.

    A text tends to keep to one sense of a word, so half of a target's attention goes to the
    contexts of all that word's occurrences.
    """
    content = np.array([word.is_content for word in document])
    is_loose = np.array([word.sentence is None for word in document])
    places = np.cumsum(content) - content
    column = np.array([columns[word.lemma] for word in document if word.is_content], np.int64)
    own, occurrences = {}, defaultdict(list)
    for at in targets(document):
        target = document[at]
        distances = np.where(is_loose | is_loose[at], 1, abs(places - places[at]).clip(1))
        weights = np.bincount(column, 1 / distances[content], len(columns)).astype(np.float64)
        if target.lemma in columns:
            weights[columns[target.lemma]] = 0
        own[at] = weights / (fsum(weights) + _SPARE_ATTENTION)
        occurrences[target.lemma, target.pos].append(own[at])
    shared = {key: np.mean(weights, axis=0) for key, weights in occurrences.items()}
    return [(own[at] + shared[document[at].lemma, document[at].pos]) / 2 for at in own]


def _candidates(words: Words) -> list[int]:
    return sorted({sense.concept for word in words if word.senses[1:] for sense in word.senses})


def _sides(words: Words, known: Knowledge) -> tuple[set[str], set[str]]:
    """Return what is counted against what: the candidates' signatures, and the content words."""
    signatures = {text for concept in _candidates(words) for text in known.signature(concept)}
    return signatures, {word.lemma for word in words if word.is_content}


class _Associations:
    """Add-one PMI of each signature word with each content word."""

    def __init__(self, words: Words, known: Knowledge) -> None:
        signatures, content = _sides(words, known)
        self.words = sorted(content)
        self.columns = {text: at for at, text in enumerate(self.words)}
        rows = sorted({*known.seen(sorted(signatures))} | (signatures & content))
        self._rows = {text: at for at, text in enumerate(rows)}
        self._known = known

        left, right = known.terms(rows), known.terms(self.words)
        total, hits = known.source.total, known.hits(right)
        expected = np.outer(np.float32(known.hits(left) / total), np.float32(hits))
        joint = known.source.cooccurrence(left, right).astype(np.float32)
        self._pmi = np.log((joint + 1) / (expected + 1))
        # A word that both sides share is evidence even if the corpus has never seen it.
        for text in signatures & content:
            rarity = np.log((total + 1) / (hits[self.columns[text]] + 1))
            self._pmi[self._rows[text], self.columns[text]] = min(rarity, _SAME_WORD)

    def of(self, target: TextWord, columns: Ints, attention: Floats) -> Floats:
        """Return by sense and context word the PMI with the best words of a signature, and all."""
        found = np.zeros((2, len(target.senses), len(columns)))
        for at, sense in enumerate(target.senses):
            signature = self._known.signature(sense.concept)
            if rows := [self._rows[t] for t in signature if t in self._rows and t != target.lemma]:
                pmi = self._pmi[rows].take(columns, axis=1)
                positive = np.maximum(pmi, 0)
                best = np.argsort(-(positive * attention).sum(axis=1), kind="stable")[:BEST_WORDS]
                found[0, at] = positive[best].mean(axis=0, dtype=np.float64)
                found[1, at] = pmi.sum(axis=0, dtype=np.float64) / (len(rows) + 1) ** 0.5
        return found


class _Overlaps:
    """Compares the descriptions of senses and of words, after Lesk, by the ontology alone."""

    def __init__(self, known: Knowledge) -> None:
        self._ontology, columns = (
            known.ontology,
            WordColumns(known.rule, known.ontology.language, {}),
        )
        self._descriptions = Descriptions(columns, known.ontology)
        words, values, self._scale = _background(known.ontology, known.rule)
        self._background = Vectors.of([len(words)], columns.of(words), values)

    def of(self, words: Words, content: list[str]) -> dict[int, Floats]:
        """Return by candidate the cosine of its description with each content word's.

        A vague sense overlaps with everything, so its cosine with an ordinary word is taken off.
        """
        concepts, size = _candidates(words), len(content) + 1
        senses: list[Senses] = [((concept, 1.0),) for concept in concepts]
        senses += [weighted_senses(word, word, self._ontology) for word in content]
        vectors = Vectors.joined([self._descriptions.of(senses, _DESCRIPTION), self._background])
        left, right = np.indices((len(concepts), size)).reshape(2, -1)
        cosines = vectors.dots(left, right + len(concepts)).reshape(len(concepts), size)
        usual = cosines[:, -1:] * [self._scale * bool(each) for each in senses[len(concepts) :]]
        return dict(zip(concepts, cosines[:, :-1] - usual, strict=True))


@lru_cache(maxsize=4)
def _background(ontology: Ontology, rule: TokenRule) -> tuple[list[str], Floats, float]:
    """Return the mean description of an ordinary word: its words, their unit vector, its length."""
    concepts = range(0, len(ontology), max(len(ontology) // _BACKGROUND, 1))
    text = " ".join(" ".join([ontology.definition(c), *ontology.labels(c)]) for c in concepts)
    words = sorted(set(rule.tokens(text)) - stop_words(ontology.language))
    senses = list(filter(None, (weighted_senses(word, word, ontology) for word in words)))
    columns = WordColumns(rule, ontology.language, {})
    vectors = Descriptions(columns, ontology).of(senses, _DESCRIPTION)
    places, sums = vectors.total()
    length = float(np.linalg.norm(sums)) / max(len(vectors), 1)
    unit = Vectors.of([len(places)], places, sums).normalized()[0]
    return [columns.words[at] for at in places.tolist()], unit.values, length


# The words just before and after a target.


class _Slot(NamedTuple):
    """A target between two tokens. Punctuation or the end of the text is an empty one."""

    before: str
    target: TextWord
    after: str


class _Substitution(NamedTuple):
    """One substitute beside one neighbour, for one sense of one slot."""

    slot: int
    sense: int
    is_after: int
    neighbour: str
    substitute: frozenset[str]

    def phrases(self) -> frozenset[str]:
        word = self.neighbour
        return frozenset(f"{s} {word}" if self.is_after else f"{word} {s}" for s in self.substitute)


def _slot(document: Words, at: int, known: Knowledge) -> _Slot:
    def beside(other: int) -> list[str]:
        word = document[other] if 0 <= other < len(document) else None
        is_next = word and word.sentence is not None and word.sentence == document[at].sentence
        return (known.rule.tokens(word.text) if word and is_next else []) or [""]

    return _Slot(beside(at - 1)[-1], document[at], beside(at + 1)[0])


def _examples(slot: _Slot, concept: int, known: Knowledge) -> tuple[float, float]:
    """Return how well the target's neighbours fit the sense's examples.

    The first value counts the sides on which an example has the same word. The second is the log
    of the share of examples that go on with the same class of word, such as an object or a clause.
    """
    if slot.target.sentence is None:
        return 0, 0
    examples = known.ontology.examples(concept)
    labels = known.terms(known.labels(concept) if examples else [])
    forms = {form for term in labels for form in _forms(term)}
    befores, afters = [], []
    for example in examples:
        tokens = ["", *known.rule.tokens(example), ""]
        befores += [first for first, second in pairwise(tokens) if second in forms]
        afters += [second for first, second in pairwise(tokens) if first in forms]
    wanted = _word_class(slot.after, known)
    alike = sum(_word_class(word, known) == wanted for word in afters)
    return (slot.before in befores) + (slot.after in afters), log((alike + 0.3) / (len(afters) + 1))


def _word_class(word: str, known: Knowledge) -> str:
    """Return what a word opens: its usual part of speech, or its class as a function word."""
    if word in _WORD_CLASSES and known.is_english:
        return _WORD_CLASSES[word]
    if not known.is_content(word):
        return word and "other"
    uses = sense_uses(known.lemma(word), None, known.ontology)
    pos = known.ontology.pos(max(uses, key=uses.__getitem__)) if uses else "n"
    return {"r": "", "v": "ing" if word.endswith("ing") else "other"}.get(pos, pos)


def _substitution(slots: Sequence[_Slot], known: Knowledge) -> list[Floats]:
    """Return by slot and sense the mean PMI of the phrases that its synonyms would make there.

    It says nothing of a noun, whose neighbours are mostly articles and prepositions.
    """
    trials = [
        _Substitution(number, place, side, neighbour, substitute)
        for number, slot in enumerate(slots)
        if slot.target.senses[1:] and not _is_noun(slot.target, known.ontology)
        for place, sense in enumerate(slot.target.senses)
        for substitute in _substitutes(sense.concept, slot.target, known)
        for side, neighbour in enumerate((slot.before, slot.after))
        if neighbour
    ]
    neighbours = [trial.neighbour for trial in trials]
    substitutes = [trial.substitute for trial in trials]
    phrases = [trial.phrases() for trial in trials]
    together = known.hits(substitutes) * known.hits(neighbours) / known.source.total
    pmi = np.log((known.hits(phrases) + 1) / (together / _PLACES + 1))
    sums = [np.zeros((len(slot.target.senses), 2)) for slot in slots]
    counts = [np.ones_like(each) for each in sums]  # One neutral trial steadies a mean of few.
    for trial, value in zip(trials, pmi.tolist(), strict=True):
        sums[trial.slot][trial.sense, trial.is_after] += value
        counts[trial.slot][trial.sense, trial.is_after] += 1
    return [(total / count).sum(axis=1) for total, count in zip(sums, counts, strict=True)]


def _is_noun(target: TextWord, ontology: Ontology) -> bool:
    """Outside a wordnet a concept has no part of speech, and is taken for a noun."""
    return all(ontology.pos(sense.concept) in ("n", "") for sense in target.senses)


def _substitutes(concept: int, target: TextWord, known: Knowledge) -> list[frozenset[str]]:
    """Return the sense's synonyms and near synonyms, inflected as the target is."""
    ontology = known.ontology
    similar = [other for kind, other in ontology.links(concept) if kind == "similar to"]
    concepts = [concept, *ontology.taxonomy.parents(concept), *similar[:_SIMILAR]]
    every = dict.fromkeys(label for each in concepts for label in known.labels(each))
    labels = [label for label in every if label != target.lemma][:_SUBSTITUTES]
    wanted = _inflection(known.folded(target.text), target.lemma)
    return [
        frozenset([form for form in _forms(term) if _inflection(form, label) == wanted] or [label])
        for label, term in zip(labels, known.terms(labels), strict=True)
    ]


def _inflection(form: str, lemma: str) -> str:
    """Return roughly which form it is. Anything irregular goes with the past tense."""
    changed = next((word for word in form.split() if word not in lemma.split()), "")
    return changed and next((end for end in ("ing", "s") if changed.endswith(end)), "ed")


def _forms(term: Term) -> frozenset[str]:
    return frozenset([term]) if isinstance(term, str) else term
