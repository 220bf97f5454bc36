"""The default method: a weighted sum of each sense's prior and of what the context says for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from hashlib import sha256
from itertools import pairwise
from math import fsum, log, prod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from corpus_engine import InputError, __version__
from corpus_engine.analysis import TokenRule
from corpus_engine.array_files import ArrayFile, Damaged, write_arrays
from corpus_engine.paths import cache_folder, save_to_cache
from corpus_engine.protocols import TextSource
from corpus_engine.query import Term
from measures.arrays import Floats, GroupBy, Ints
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
from measures.tasks.disambiguation.documents import Knowledge, TextWord, Verdict, Words, targets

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
_MOST_SUBSTITUTES, _MOST_SIMILAR = 6, 3
"""The labels that stand in for a sense, and the similar adjectives that they may come from."""
_SPARE_EXAMPLE = 0.3
"""The chance that a further example would go on as the text does. It steadies a share of few."""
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


def judge(documents: Sequence[Words], knowledge: Knowledge) -> Iterator[list[Verdict]]:
    """Yield for each target its senses' shares of the evidence, which add up to 1."""
    for features, favoured_by in gather_evidence(documents, knowledge):
        sums = (features * list(WEIGHTS.values())).sum(axis=1)
        odds = np.exp(sums - sums.max(initial=-np.inf))
        is_blind = len(odds) > 1 and not np.ptp(features[:, len(PRIOR) :], axis=0).any()
        note = "nothing in the context tells the senses apart" if is_blind else ""
        shares = zip((odds / odds.sum()).tolist(), favoured_by, strict=True)
        yield [Verdict(share, words, note) for share, words in shares]


def gather_evidence(documents: Sequence[Words], knowledge: Knowledge) -> Iterator[Evidence]:
    """Yield the evidence for each target."""
    lesk, adjacent = _Overlaps(knowledge), _AdjacentWords(knowledge)
    for sections in _group_sections(documents, knowledge):
        words = [word for section in sections for word in section]
        associations = _Associations(words, knowledge)
        overlaps = lesk.cosines(words, associations.words)
        slots = [
            _slot_at(section, at, knowledge) for section in sections for at in targets(section)
        ]
        attentions = (each for part in sections for each in _attention(part, associations.columns))
        fits = adjacent.substitution_fits(slots)
        for slot, attention, fit in zip(slots, attentions, fits, strict=True):
            target, columns = slot.target, np.flatnonzero(attention)
            if len(target.senses) < 2:
                yield Evidence(np.zeros((len(fit), len(WEIGHTS))), [()] * len(fit))
                continue
            overlap = [overlaps[sense.concept][columns] for sense in target.senses]
            by_word = np.array(
                [*associations.with_senses(target, columns, attention[columns]), overlap]
            )
            by_word *= attention[columns]
            features = [
                list(_priors(target, knowledge)),
                by_word.sum(axis=2).T,
                [adjacent.example_fit(slot, sense.concept) for sense in target.senses],
                fit,
            ]
            support = np.tensordot(list(BY_WORD.values()), by_word, 1)
            reasons = _favouring_words(support, [associations.words[at] for at in columns.tolist()])
            yield Evidence(np.column_stack(features), reasons)


def _group_sections(documents: Sequence[Words], knowledge: Knowledge) -> list[list[Words]]:
    """Return the documents' sections, in the groups that are counted together.

    Only on an index, where a call costs much and a count little, does a group have several.
    """
    sections = [section for document in documents for section in _split_sections(document)]
    if not isinstance(knowledge.source, TextSource):
        if sum(prod(map(len, _counted_words(each, knowledge))) for each in sections) > MAX_COUNTS:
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


def _split_sections(document: Words) -> Iterator[Words]:
    """Return the even parts of a document that hold a target."""
    cuts = np.linspace(0, len(document), 1 + -(-len(document) // SECTION)).astype(int)
    return filter(targets, (document[start:end] for start, end in pairwise(cuts)))


def _priors(target: TextWord, knowledge: Knowledge) -> Iterator[list[float]]:
    """Yield for each sense the features that need no context, in the order of `PRIOR`."""
    ontology = knowledge.ontology
    lemmas = [target.lemma, *map(knowledge.folded, base_forms(target.text, None, ontology))]
    uses_of = cache(partial(sense_uses, wordnet=ontology))
    for concept in (sense.concept for sense in target.senses):
        labels, pos = ontology.labels(concept), ontology.pos(concept)
        spelled = ([x for x in labels if knowledge.folded(x).lower() == y.lower()] for y in lemmas)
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


def _favouring_words(support: Floats, words: list[str]) -> list[tuple[str, ...]]:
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
    """Return the concepts among which any of the words has to choose."""
    return sorted({sense.concept for word in words if word.senses[1:] for sense in word.senses})


def _counted_words(words: Words, knowledge: Knowledge) -> tuple[set[str], set[str]]:
    """Return what is counted against what: the candidates' signatures, and the content words."""
    signatures = {text for concept in _candidates(words) for text in knowledge.signature(concept)}
    return signatures, {word.lemma for word in words if word.is_content}


class _Associations:
    """Add-one PMI of each signature word with each content word."""

    def __init__(self, words: Words, knowledge: Knowledge) -> None:
        signatures, content = _counted_words(words, knowledge)
        self.words = sorted(content)
        self.columns = {text: at for at, text in enumerate(self.words)}
        rows = sorted({*knowledge.seen(sorted(signatures))} | (signatures & content))
        self._rows = {text: at for at, text in enumerate(rows)}
        self._knowledge = knowledge

        left, right = knowledge.terms(rows), knowledge.terms(self.words)
        total, hits = knowledge.source.total, knowledge.hits(right)
        expected = np.outer(np.float32(knowledge.hits(left) / total), np.float32(hits))
        joint = knowledge.source.cooccurrence(left, right).astype(np.float32)
        self._pmi = np.log((joint + 1) / (expected + 1))
        # A word that both sides share is evidence even if the corpus has never seen it.
        for text in signatures & content:
            rarity = np.log((total + 1) / (hits[self.columns[text]] + 1))
            self._pmi[self._rows[text], self.columns[text]] = min(rarity, _SAME_WORD)

    def with_senses(self, target: TextWord, columns: Ints, attention: Floats) -> Floats:
        """Return two tables by sense and word: the PMI with a signature's best words, and all."""
        found = np.zeros((2, len(target.senses), len(columns)))
        for at, sense in enumerate(target.senses):
            signature = self._knowledge.signature(sense.concept)
            if rows := [self._rows[t] for t in signature if t in self._rows and t != target.lemma]:
                pmi = self._pmi[rows].take(columns, axis=1)
                positive = np.maximum(pmi, 0)
                best = np.argsort(-(positive * attention).sum(axis=1), kind="stable")[:BEST_WORDS]
                found[0, at] = positive[best].mean(axis=0, dtype=np.float64)
                found[1, at] = pmi.sum(axis=0, dtype=np.float64) / (len(rows) + 1) ** 0.5
        return found


class _Overlaps:
    """Compares the descriptions of senses and of words, after Lesk, by the ontology alone."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._ontology = knowledge.ontology
        self._columns = WordColumns(knowledge.rule, knowledge.ontology.language, {})
        self._descriptions = Descriptions(self._columns, knowledge.ontology)
        self._background, self._scale = _background(knowledge.ontology, knowledge.rule)

    def cosines(self, words: Words, content: list[str]) -> dict[int, Floats]:
        """Return by candidate the cosine of its description with each content word's.

        A vague sense overlaps with everything, so its cosine with an ordinary word is taken off.
        """
        concepts, size = _candidates(words), len(content) + 1
        senses: list[Senses] = [((concept, 1.0),) for concept in concepts]
        senses += [weighted_senses(word, word, self._ontology) for word in content]
        described = self._descriptions.of(senses, _DESCRIPTION)
        values = [self._background.get(word, 0) for word in self._columns.words]
        background = Vectors.of([len(values)], np.arange(len(values)), values)
        vectors = Vectors.concatenate([described, background])
        left, right = np.indices((len(concepts), size)).reshape(2, -1)
        cosines = vectors.dot_products(left, right + len(concepts)).reshape(len(concepts), size)
        usual = cosines[:, -1:] * [self._scale * bool(each) for each in senses[len(concepts) :]]
        return dict(zip(concepts, cosines[:, :-1] - usual, strict=True))


@lru_cache(maxsize=4)
def _background(ontology: Ontology, rule: TokenRule) -> tuple[dict[str, float], float]:
    """Return the mean description of an ordinary word, from the disk cache if it is a wordnet's.

    Computing a wordnet's takes a third of a second.
    """
    if not ontology.is_wordnet:
        return _mean_description(ontology, rule)
    key = repr((ontology.checksum, ontology.language, rule, _DESCRIPTION, __version__))
    path = cache_folder() / "backgrounds" / sha256(key.encode()).hexdigest()[:32]
    with suppress(OSError, Damaged):
        file = ArrayFile.open(path)
        words, length = file.about
        return dict(zip(words, file.array("values").tolist(), strict=True)), length
    values, length = _mean_description(ontology, rule)

    def write(scratch: Path) -> None:
        with scratch.open("wb") as out:
            write_arrays(out, {"values": np.array([*values.values()])}, [[*values], length])

    save_to_cache(path, write)
    return values, length


def _mean_description(ontology: Ontology, rule: TokenRule) -> tuple[dict[str, float], float]:
    """Return the mean description of an ordinary word, as a unit vector by word and its length."""
    concepts = range(0, len(ontology), max(len(ontology) // _BACKGROUND, 1))
    text = " ".join(" ".join([ontology.definition(c), *ontology.labels(c)]) for c in concepts)
    words = sorted(set(rule.tokens(text)) - stop_words(ontology.language))
    senses = list(filter(None, (weighted_senses(word, word, ontology) for word in words)))
    columns = WordColumns(rule, ontology.language, {})
    vectors = Descriptions(columns, ontology).of(senses, _DESCRIPTION)
    places, sums = vectors.total()
    length = float(np.linalg.norm(sums)) / max(len(vectors), 1)
    unit = Vectors.of([len(places)], places, sums).normalize()[0]
    return {columns.words[at]: value for at, value in zip(*unit, strict=True)}, length


# The words just before and after a target.


class _Slot(NamedTuple):
    """A target between two tokens. Punctuation or the end of the text is an empty one."""

    before: str
    target: TextWord
    after: str


def _slot_at(document: Words, at: int, knowledge: Knowledge) -> _Slot:
    """Return the target at a place with the tokens next to it in its sentence."""

    def tokens_at(other: int) -> list[str]:
        """Return the tokens of another word of the target's sentence, or one empty token."""
        word = document[other] if 0 <= other < len(document) else None
        is_next = word and word.sentence is not None and word.sentence == document[at].sentence
        return (knowledge.rule.tokens(word.text) if word and is_next else []) or [""]

    return _Slot(tokens_at(at - 1)[-1], document[at], tokens_at(at + 1)[0])


class _AdjacentWords:
    """Judges how well a sense fits between the two tokens next to a target."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._ontology = knowledge, knowledge.ontology
        self._in_examples, self._word_class = cache(self._read_examples), cache(self._classify)
        self._substitutes = cache(self._find_substitutes)

    def example_fit(self, slot: _Slot, concept: int) -> tuple[float, float]:
        """Return how well the target's neighbours fit the sense's examples.

        The first value counts the sides on which an example has the same word. The second is the
        log of the share of examples that go on with the same class of word, such as a clause.
        """
        if slot.target.sentence is None:
            return 0, 0
        befores, afters = self._in_examples(concept)
        alike = [*map(self._word_class, afters)].count(self._word_class(slot.after))
        sides = (slot.before in befores) + (slot.after in afters)
        return sides, log((alike + _SPARE_EXAMPLE) / (len(afters) + 1))

    def substitution_fits(self, slots: Sequence[_Slot]) -> list[Floats]:
        """Return by slot and sense the mean PMI of the phrases that its synonyms would make there.

        The means of the two sides are added up.
        """
        firsts = np.cumsum([0, *(len(slot.target.senses) for slot in slots)])
        sides, neighbours, substitutes, phrases = [], [], [], []
        for slot, first in zip(slots, firsts.tolist(), strict=False):
            for sense, forms in self._substitutes_for(slot.target):
                for is_after, word in enumerate((slot.before, slot.after)):
                    if word:
                        sides.append(2 * (first + sense) + is_after)
                        neighbours.append(word)
                        substitutes.append(forms)
                        joined = (f"{s} {word}" if is_after else f"{word} {s}" for s in forms)
                        phrases.append(frozenset(joined))
        hits = self._knowledge.hits
        together = hits(substitutes) * hits(neighbours) / self._knowledge.source.total
        pmi = np.log((hits(phrases) + 1) / (together / _PLACES + 1))
        by_side = GroupBy(np.array(sides, np.int64), 2 * firsts[-1])
        # One neutral trial steadies a mean of few.
        means = by_side.sum(pmi) / (by_side.sum(np.ones(len(pmi))) + 1)
        return np.split(means[::2] + means[1::2], firsts[1:-1])

    def _read_examples(self, concept: int) -> tuple[list[str], list[str]]:
        """Return the tokens just before a sense's labels in its examples, and those just after."""
        knowledge, examples = self._knowledge, self._ontology.examples(concept)
        labels = knowledge.terms(knowledge.labels(concept) if examples else [])
        forms = {form for term in labels for form in _forms(term)}
        befores, afters = [], []
        for example in examples:
            tokens = ["", *knowledge.rule.tokens(example), ""]
            befores += [first for first, second in pairwise(tokens) if second in forms]
            afters += [second for first, second in pairwise(tokens) if first in forms]
        return befores, afters

    def _classify(self, word: str) -> str:
        """Return what a word opens: its usual part of speech, or its class as a function word."""
        if word in _WORD_CLASSES and self._knowledge.is_english:
            return _WORD_CLASSES[word]
        if not self._knowledge.is_content(word):
            return word and "other"
        uses = sense_uses(self._knowledge.lemma(word), None, self._ontology)
        pos = self._ontology.pos(max(uses, key=uses.__getitem__)) if uses else "n"
        return {"r": "", "v": "ing" if word.endswith("ing") else "other"}.get(pos, pos)

    def _substitutes_for(self, target: TextWord) -> Iterator[tuple[int, frozenset[str]]]:
        """Yield the place of each of a target's senses, with the forms of each substitute.

        A noun has none, as its neighbours are mostly articles and prepositions. Outside a wordnet
        a concept has no part of speech, and is taken for a noun.
        """
        concepts = [sense.concept for sense in target.senses]
        if len(concepts) > 1 and any(self._ontology.pos(c) not in ("n", "") for c in concepts):
            inflection = _inflection(self._knowledge.folded(target.text), target.lemma)
            for place, concept in enumerate(concepts):
                for forms in self._substitutes(concept, target.lemma, inflection):
                    yield place, forms

    def _find_substitutes(self, concept: int, lemma: str, inflection: str) -> list[frozenset[str]]:
        """Return a sense's synonyms and near synonyms other than `lemma`, in one inflection."""
        ontology, knowledge = self._ontology, self._knowledge
        similar = [other for kind, other in ontology.links(concept) if kind == "similar to"]
        concepts = [concept, *ontology.taxonomy.parents(concept), *similar[:_MOST_SIMILAR]]
        every = dict.fromkeys(label for each in concepts for label in knowledge.labels(each))
        labels = [label for label in every if label != lemma][:_MOST_SUBSTITUTES]
        return [
            frozenset([f for f in _forms(term) if _inflection(f, label) == inflection] or [label])
            for label, term in zip(labels, knowledge.terms(labels), strict=True)
        ]


def _inflection(form: str, lemma: str) -> str:
    """Return roughly how a lemma is inflected: "", `ing`, `s`, or `ed` for anything else."""
    changed = next((word for word in form.split() if word not in lemma.split()), "")
    return changed and next((end for end in ("ing", "s") if changed.endswith(end)), "ed")


def _forms(term: Term) -> frozenset[str]:
    """Return the texts that a term counts: its one text, or its several."""
    return frozenset([term]) if isinstance(term, str) else term
