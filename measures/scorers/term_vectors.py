"""What a user's term stands for: its forms in the corpus, its senses, and its parts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import islice, pairwise
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from corpus_engine.index.executors import Workers, threads
from corpus_engine.index.languages import language_code, stemmer
from corpus_engine.protocols import Contexts, TextSource
from corpus_engine.units import OCCURRENCES
from measures.arrays import Floats, places_by
from measures.counts import folded, forms_of
from measures.ontology import Ontology
from measures.ontology.concepts import is_english
from measures.scorers.descriptions import (
    Descriptions,
    Senses,
    VectorKind,
    WordColumns,
    weighted_senses,
)
from measures.sparse import Vectors

RARE = 100
"""A word with fewer occurrences than this is split into parts."""
SHORTEST_PART = 4
_LONGEST_WORD = 64
_ENDINGS = ("", *"aeoy")
"""What a word may lose before a suffix or in a compound: `Suche` in `Suchstrategie`."""

Rank: TypeAlias = Callable[[str], int | None]
"""Gives a word's rank among the corpus's frequent words, or None for any other word."""


@dataclass(frozen=True)
class ResolvedTerm:
    """Two spellings that stand for the same thing, such as `Cars` and `car`, are equal."""

    label: str = field(compare=False)
    """The term's tokens, joined by spaces."""
    forms: frozenset[str]
    occurrences: int
    ontology: Ontology | None
    """The ontology that has the term, or None."""
    senses: Senses
    parts: tuple["ResolvedTerm", ...] = ()
    """The words of a phrase, or the commoner words that a rare word is made of."""

    @property
    def is_phrase(self) -> bool:
        return " " in self.label

    @property
    def is_described(self) -> bool:
        """Whether the ontology has the term or one of its parts."""
        return any(each.senses for each in (self, *self.parts))

    @property
    def is_seen(self) -> bool:
        """Whether the corpus has the term or one of its parts."""
        return any(each.occurrences for each in (self, *self.parts))

    def without_corpus(self) -> "ResolvedTerm":
        """Return the term as the ontology alone knows it."""
        words = tuple(part.without_corpus() for part in self.parts if self.is_phrase)
        return replace(self, occurrences=0, parts=words)


class Resolver:
    """Looks terms up in one corpus."""

    def __init__(self, source: TextSource, language: str, rank: Rank) -> None:
        self._source, self._rule, self._rank = source, source.token_rule, rank
        kind = "inflected" if is_english(language) else "stemmed"
        if language_code(language) == language.lower() and not stemmer(language):
            kind = "exact"
        self._find_forms = forms_of(kind, source, language)

    def resolve(
        self, texts: Sequence[str], labels: Sequence[str], ontology: Ontology | None
    ) -> list[ResolvedTerm]:
        """Resolve each text. Its label is the same, or the words to count for an identifier."""
        terms = self._whole(texts, [folded(label, self._rule) for label in labels], ontology)
        splits = [self._split(term) for term in terms]
        words = sorted({word for split in splits for word in split})
        parts = dict(zip(words, self._whole(words, words, ontology), strict=True))
        return [
            replace(term, parts=tuple(parts[word] for word in split)) if split else term
            for term, split in zip(terms, splits, strict=True)
        ]

    def forms(self, labels: Sequence[str]) -> list[frozenset[str]]:
        """Return each label with its inflections, or with the words that have its stem."""
        if self._find_forms is None or not labels:
            return [frozenset([label] if label else []) for label in labels]
        return [
            frozenset(folded(form, self._rule) for form in {label, *found}) - {""}
            for label, found in zip(labels, self._find_forms(list(labels)), strict=True)
        ]

    def _whole(
        self, texts: Sequence[str], labels: Sequence[str], ontology: Ontology | None
    ) -> list[ResolvedTerm]:
        forms = self.forms(labels)
        queries = [(form,) for each in forms for form in each]
        counts = iter(self._source.with_unit(OCCURRENCES).count_many(queries))
        terms = []
        for text, label, own in zip(texts, labels, forms, strict=True):
            senses = () if ontology is None else weighted_senses(text, label, ontology)
            occurrences = sum(islice(counts, len(own)))
            terms.append(
                ResolvedTerm(label, own, occurrences, ontology if senses else None, senses)
            )
        return terms

    def _split(self, term: ResolvedTerm) -> list[str]:
        if term.is_phrase:
            return term.label.split(" ")
        if term.occurrences >= RARE or not term.forms:
            return []
        own = min((rank for rank in map(self._rank, term.forms) if rank is not None), default=None)

        def commoner(word: str) -> int | None:
            rank = None if word in term.forms else self._rank(word)
            return rank if rank is not None and (own is None or rank < own) else None

        return split_word(min(term.forms, key=lambda form: (len(form), form)), commoner)


def split_word(word: str, rank: Rank) -> list[str]:
    """Return the longest known word that starts `word`, and the longest that ends it.

    Short or partial matches are mostly chance. So a part of three letters must meet the other
    part, and the parts together must cover half of the word.
    """
    if len(word) > _LONGEST_WORD or not word.isalpha():
        return []
    cuts = range(SHORTEST_PART - 1, len(word))
    starts = {at: part for at in cuts if (part := _commonest(word[:at], rank))}
    ends = {at: word[-at:] for at in cuts if rank(word[-at:]) is not None}
    start = max((at for at in starts if at >= SHORTEST_PART or len(word) - at in ends), default=0)
    end = max((at for at in ends if at >= SHORTEST_PART or len(word) - at in starts), default=0)
    if 2 * (start + end) < len(word):
        return []
    return list(filter(None, (starts.get(start), ends.get(end))))


def _commonest(start: str, rank: Rank) -> str:
    """Return the commonest word that is `start` with any of `_ENDINGS`, or "" if none is known."""
    ranked = ((rank(start + ending), start + ending) for ending in _ENDINGS)
    return min(((at, word) for at, word in ranked if at is not None), default=(0, ""))[1]


WINDOWS = (15, 30, 60, 120)
"""The tokens read on each side of a term: the first of these that gives `ENOUGH` in all."""
ENOUGH = 30_000
SAMPLE = 4000
"""The occurrences of a term that are read, which bounds its cost on any corpus."""
KEPT = 1500
"""The words in a profile."""
PROFILE, DESCRIPTION, NAME, PARTS = 0.35, 0.55, 0.15, 0.5
"""The weights in a term's vector."""
FEW, FEW_FOR_PHRASE = 10, 50
"""The occurrences at which a word's parts count half, and a phrase's words."""

_TERMS_AT_ONCE = 256

_Maker: TypeAlias = Callable[[list[ResolvedTerm]], Iterable[Vectors]]
"""Gives the vectors of terms in order, some at a time."""

_frequent_words: WeakKeyDictionary[TextSource, tuple[dict[str, int], Floats]] = WeakKeyDictionary()
"""By open source, its frequent words' ranks and their shares of its tokens."""


class Ingredients(NamedTuple):
    """The vectors of some terms, and what they are made of."""

    vectors: Vectors
    profiles: Vectors
    descriptions: Vectors
    names: Vectors


def window_for(term: ResolvedTerm) -> int:
    """Return how many tokens to read on each side.

    A wide window gives a rare term enough words, but blurs the terms of one topic. So only a term
    that the ontology says nothing of gets one.
    """
    if term.is_described:
        return WINDOWS[0]
    return next((each for each in WINDOWS if 2 * each * term.occurrences >= ENOUGH), WINDOWS[-1])


class _Kept:
    """The vectors of terms, each made once."""

    def __init__(self) -> None:
        self._vectors = Vectors.empty(0)
        self._numbers: dict[ResolvedTerm, int] = {}

    def of(self, terms: Sequence[ResolvedTerm], make: _Maker) -> Vectors:
        """Return the terms' vectors. `make` is given those that are new."""
        if fresh := [term for term in dict.fromkeys(terms) if term not in self._numbers]:
            self._vectors = Vectors.joined(
                [self._vectors.chosen([*self._numbers.values()]), *make(fresh)]
            )
            self._numbers = {term: at for at, term in enumerate([*self._numbers, *fresh])}
        return self._vectors.chosen([self._numbers[term] for term in terms])

    def keep_only(self, terms: set[ResolvedTerm]) -> None:
        """Forget all other terms. Their room is freed when more are made."""
        self._numbers = {term: at for term, at in self._numbers.items() if term in terms}


class TermVectors:
    """Makes the vectors of terms, and keeps those of the current batch."""

    def __init__(self, source: TextSource, language: str) -> None:
        if source not in _frequent_words:
            words, occurrences, _ = source.frequent_words()
            shares = occurrences / max(source.with_unit(OCCURRENCES).total, 1)
            _frequent_words[source] = dict(zip(words, range(len(words)), strict=True)), shares
        self.ranks, self._shares = _frequent_words[source]
        self.columns = WordColumns(source.token_rule, language, self.ranks)
        self._source = source
        self._descriptions = cache(partial(Descriptions, self.columns))
        self._profiles = _Kept()
        self._vectors: dict[VectorKind, _Kept] = {}

    def keep_only(self, terms: Iterable[ResolvedTerm]) -> None:
        """Forget all other terms, which bounds the memory of a long run."""
        wanted = set(_with_parts(terms))
        for kept in self._profiles, *self._vectors.values():
            kept.keep_only(wanted)

    def of(self, terms: Sequence[ResolvedTerm], kind: VectorKind) -> Vectors:
        """Return each term's unit vector."""
        if kind.uses_corpus:
            self._profiles.of(_with_parts(terms), self._read_profiles)
        kept = self._vectors.setdefault(kind, _Kept())
        return kept.of(
            terms, lambda new: (self.ingredients(some, kind).vectors for some in _blocks(new))
        )

    def ingredients(self, terms: Sequence[ResolvedTerm], kind: VectorKind) -> Ingredients:
        """Return the terms' vectors, with their profiles, descriptions and names."""
        count, columns = len(terms), self.columns
        profiles = Vectors.empty(count)
        if kind.uses_corpus:
            profiles = self._profiles.of(terms, self._read_profiles)
        forms = columns.of(form for term in terms for form in sorted(term.forms))
        names = Vectors.of([len(term.forms) for term in terms], forms, np.ones(len(forms)))
        if kind.stemmed:
            profiles, names = columns.stemmed(profiles).normalized(), columns.stemmed(names)
        names, parts = names.normalized(), self._means_of_parts(terms, kind)
        pool = Vectors.joined([profiles, self._described(terms, kind), names, *parts])
        profile, description, name, *of_parts = np.arange(len(pool)).reshape(-1, count)
        parts_vector, parts_profile, parts_description, parts_name = of_parts

        # A phrase's words give only what it lacks, as theirs is a far wider meaning.
        is_phrase = np.array([term.is_phrase for term in terms])
        lacks_profile = is_phrase & [not term.occurrences for term in terms]
        lacks_senses = is_phrase & [not term.senses for term in terms]
        trust = np.array([*map(trust_in_parts, terms)])
        rows = [
            np.where(lacks_profile, parts_profile, profile),
            np.where(lacks_senses, parts_description, description),
            np.where(is_phrase, parts_name, name),
            parts_vector,
        ]
        weights = [
            np.full(count, PROFILE),
            DESCRIPTION * np.where(lacks_senses, trust, 1),
            NAME * np.where(is_phrase, trust, 1),
            PARTS * np.where(is_phrase, 0, trust),
        ]
        owners = np.repeat(np.arange(count), len(rows))
        vectors = pool.sums(owners, np.ravel(rows, "F"), np.ravel(weights, "F"), count)
        return Ingredients(vectors.normalized(), pool.chosen(rows[0]), pool.chosen(rows[1]), names)

    def _described(self, terms: Sequence[ResolvedTerm], kind: VectorKind) -> Vectors:
        """Return each term's description by the ontology that has it."""
        found = (
            (places, self._descriptions(ontology).of([terms[at].senses for at in places], kind))
            for ontology, places in places_by(term.ontology for term in terms).items()
        )
        return _placed(found, len(terms))

    def _means_of_parts(self, terms: Sequence[ResolvedTerm], kind: VectorKind) -> Ingredients:
        """Return for each term the mean of its parts, in which a rarer word weighs more."""
        parts, columns = [part for term in terms for part in term.parts], self.columns
        if not parts:
            return Ingredients(*[Vectors.empty(len(terms))] * len(Ingredients._fields))
        numbers = {part: at for at, part in enumerate(dict.fromkeys(parts))}
        rows, weights = np.array([numbers[part] for part in parts]), np.ones(len(numbers))
        if kind.uses_corpus:
            weights[:] = [columns.rarity(columns.of(part.forms)).min() for part in numbers]
        owners = np.repeat(np.arange(len(terms)), [len(term.parts) for term in terms])
        return Ingredients(
            *(
                each.sums(owners, rows, weights[rows], len(terms)).normalized()
                for each in self.ingredients([*numbers], kind)
            )
        )

    def _read_profiles(self, terms: list[ResolvedTerm]) -> Iterator[Vectors]:
        """Yield the profiles. The ontology is read meanwhile, as the corpus needs little Python."""
        blocks = _blocks(terms)
        with threads(1) if len(blocks) > 1 else nullcontext(Workers(None, 1)) as reader:
            for some, found in zip(blocks, reader.map(self._contexts, blocks), strict=True):
                if len(blocks) > 1:
                    for ontology, places in places_by(term.ontology for term in some).items():
                        self._descriptions(ontology).read([some[at].senses for at in places])
                profiles = ((places, _profiles(near, self._shares)) for places, near in found)
                yield _placed(profiles, len(some))

    def _contexts(self, terms: list[ResolvedTerm]) -> list[tuple[list[int], Contexts]]:
        """Return for each size of window the places of its terms, and the words near them."""
        windows = places_by(window_for(term) if term.occurrences else None for term in terms)
        return [
            (places, self._source.contexts([terms[at].forms for at in places], window, SAMPLE))
            for window, places in windows.items()
        ]


def _blocks(terms: list[ResolvedTerm]) -> list[list[ResolvedTerm]]:
    return [terms[first : first + _TERMS_AT_ONCE] for first in range(0, len(terms), _TERMS_AT_ONCE)]


def _placed(found: Iterable[tuple[list[int], Vectors]], count: int) -> Vectors:
    """Return `count` vectors: those found, at their places, and empty ones elsewhere."""
    several, rows = [Vectors.empty(1)], np.zeros(count, np.int64)
    for places, vectors in found:
        rows[places] = sum(map(len, several)) + np.arange(len(places))
        several.append(vectors)
    return Vectors.joined(several).chosen(rows)


def trust_in_parts(term: ResolvedTerm) -> float:
    """Return how much a term's parts count: 1 if it is unseen, and less as its evidence grows."""
    few = FEW_FOR_PHRASE if term.is_phrase else FEW
    return few / (few + term.occurrences)


def _with_parts(terms: Iterable[ResolvedTerm]) -> list[ResolvedTerm]:
    """Return the distinct terms, each after its parts."""
    return list(dict.fromkeys(each for term in terms for each in (*term.parts, term)))


def _profiles(near: Contexts, shares: Floats) -> Vectors:
    """Return the root of add-one PMI, shifted down until at most `KEPT` words stay above 0."""
    columns, strengths = [], []
    for start, end in pairwise(near.starts.tolist()):
        words, counts = near.columns[start:end], near.counts[start:end]
        ratios = (counts + 1) / (counts.sum() * shares.take(words) + 1)
        weaker = len(ratios) - KEPT
        floor = max(1, np.partition(ratios, weaker - 1)[weaker - 1]) if weaker > 0 else 1
        kept = np.flatnonzero(ratios > floor)
        columns.append(words[kept])
        strengths.append(ratios[kept] / floor)
    values = np.sqrt(np.log(np.concatenate(strengths)))
    return Vectors.of([*map(len, columns)], np.concatenate(columns), values).normalized()
