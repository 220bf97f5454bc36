"""Each term as one sparse vector over words, from the corpus and the ontology.

A vector adds up the term's profile (the words near it), its description (the words that define it),
its own forms and the vectors of its parts. They share their columns, so a cosine also finds the
words of one term's definition in the contexts of the other.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from corpus_engine.index.executors import on_threads
from corpus_engine.index.languages import language_code, stemmer
from corpus_engine.protocols import Contexts, Source, TextSource
from corpus_engine.units import OCCURRENCES
from measures.arrays import Floats, factorize, places_by
from measures.ontology import Ontology
from measures.ontology.concepts import is_english
from measures.queries import folded, forms_of
from measures.scorers.descriptions import (
    Descriptions,
    Senses,
    VectorKind,
    WordColumns,
    stop_words,
    weighted_senses,
    without_homographs,
)
from measures.settings import Settings
from measures.sparse import Vectors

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
RARE = 100
"""A word with fewer occurrences than this is split into parts."""
SHORTEST_PART = 4
TERMS_AT_ONCE = 256
"""The terms whose contexts are held in memory together."""

_LONGEST_WORD = 64
_ROOT_LETTERS = 5
"""Two words that start with the same so many letters are taken for relatives."""
_ENDINGS = "aeoy"
"""What a word may lose before a suffix or in a compound: `Suche` in `Suchstrategie`."""

Rank: TypeAlias = Callable[[str], int | None]
"""Gives a word's rank among the corpus's frequent words, or None for any other word."""


class _FrequentWords(NamedTuple):
    """A corpus's frequent words, which are the columns of its profiles."""

    ranks: dict[str, int]
    shares: Floats
    """By rank, the word's share of the corpus's tokens."""


_frequent_by_source: WeakKeyDictionary[TextSource, _FrequentWords] = WeakKeyDictionary()


def _frequent_words(source: TextSource) -> _FrequentWords:
    """Return a source's frequent words, which are kept for as long as it is open."""
    if source not in _frequent_by_source:
        words, occurrences, _ = source.frequent_words()
        ranks = dict(zip(words, range(len(words)), strict=True))
        shares = occurrences / max(source.with_unit(OCCURRENCES).total, 1)
        _frequent_by_source[source] = _FrequentWords(ranks, shares)
    return _frequent_by_source[source]


# What a user's term stands for.


@dataclass(frozen=True)
class ResolvedTerm:
    """A term's forms in the corpus, its senses and its parts. `Cars` and `car` are equal."""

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

    @property
    def head(self) -> "ResolvedTerm":
        """The term, or its last part if the ontology lacks it: a yoga mat is a kind of mat."""
        return self.parts[-1] if self.parts and not self.senses else self

    @property
    def trust_in_parts(self) -> float:
        """How much the parts count: 1 if the term is unseen, and less as its evidence grows."""
        few = FEW_FOR_PHRASE if self.is_phrase else FEW
        return few / (few + self.occurrences)

    @property
    def trust_in_place(self) -> float:
        """How sure the term's place in the taxonomy is, from 0 to 1."""
        if self.senses:
            return 1.0
        return self.trust_in_parts if self.head.senses else 0.0

    @property
    def window(self) -> int:
        """How many tokens to read on each side.

        A wide window gives a rare term enough words, but blurs the terms of one topic. So only a
        term that the ontology says nothing of gets one.
        """
        wide_enough = (each for each in WINDOWS if 2 * each * self.occurrences >= ENOUGH)
        return WINDOWS[0] if self.is_described else next(wide_enough, WINDOWS[-1])

    def without_corpus(self) -> "ResolvedTerm":
        """Return the term as the ontology alone knows it."""
        words = tuple(part.without_corpus() for part in self.parts if self.is_phrase)
        return replace(self, occurrences=0, parts=words)


class Resolver:
    """Looks terms up in one corpus."""

    def __init__(self, source: Source, settings: Settings) -> None:
        self._source, self._rule, language = (
            source.text_source(),
            source.token_rule,
            settings.language,
        )
        kind = "inflected" if is_english(language) else "stemmed"
        if language_code(language) == language.lower() and stemmer(language) is None:
            kind = "exact"
        self._find_forms = forms_of(kind, self._source, language)
        self._stem = stemmer(language) or list
        self._function_words = stop_words("en") if is_english(language) else frozenset()

    def resolve(
        self, texts: Sequence[str], labels: Sequence[str], ontologies: Sequence[Ontology | None]
    ) -> list[ResolvedTerm]:
        """Return each text as a term of its ontology. Its label has the words to count."""
        terms = self._look_up(texts, [folded(label, self._rule) for label in labels], ontologies)
        splits = [
            [(word, ontology) for word in self._split(term)]
            for term, ontology in zip(terms, ontologies, strict=True)
        ]
        wanted = dict.fromkeys(part for split in splits for part in split)
        words, homes = [word for word, _ in wanted], [ontology for _, ontology in wanted]
        parts = dict(zip(wanted, self._look_up(words, words, homes), strict=True))
        return [
            replace(term, parts=tuple(parts[each] for each in split)) if split else term
            for term, split in zip(terms, splits, strict=True)
        ]

    def forms(self, labels: Sequence[str]) -> list[frozenset[str]]:
        """Return each label with its inflections, or with the words that have its stem."""
        if self._find_forms is None or not labels:
            return [frozenset([label] if label else []) for label in labels]
        return [
            frozenset(folded(form, self._rule) for form in {label, *found})
            - {"", self._false_form(label)}
            for label, found in zip(labels, self._find_forms(list(labels)), strict=True)
        ]

    def _false_form(self, label: str) -> str:
        """Return what only looks like a label's plural or singular, as `does` of `doe`, or ""."""
        singular = label.removesuffix("s") if label in self._function_words else label
        if singular in self._function_words or f"{singular}s" not in self._function_words:
            return ""
        return f"{singular}s" if singular == label else singular

    def _look_up(
        self, texts: Sequence[str], labels: Sequence[str], ontologies: Sequence[Ontology | None]
    ) -> list[ResolvedTerm]:
        """Return each text with its forms, their count and its senses, but no parts."""
        forms = self.forms(labels)
        queries = [(form,) for each in forms for form in each]
        counts = iter(self._source.with_unit(OCCURRENCES).count_many(queries))
        terms = []
        for text, label, ontology, own in zip(texts, labels, ontologies, forms, strict=True):
            senses = () if ontology is None else weighted_senses(text, label, ontology)
            if ontology and ontology.is_wordnet and text.strip().lower() in self._function_words:
                senses = without_homographs(senses, text.strip(), ontology)
            hits = sum(islice(counts, len(own)))
            terms.append(ResolvedTerm(label, own, hits, ontology if senses else None, senses))
        return terms

    def _split(self, term: ResolvedTerm) -> list[str]:
        """Return the words of a phrase, or the commoner words that a rare word seems made of."""
        if term.is_phrase:
            return term.label.split(" ")
        if term.occurrences >= RARE or not term.forms:
            return []
        ranks = _frequent_words(self._source).ranks
        own = min(ranks.get(form, len(ranks)) for form in term.forms)

        def rank_if_commoner(word: str) -> int | None:
            """Return a word's rank if it is commoner than every form of the term, or else None."""
            return ranks[word] if ranks.get(word, own) < own else None

        shortest = min(term.forms, key=lambda form: (len(form), form))
        return self._confirmed(split_word(shortest, rank_if_commoner), term)

    def _confirmed(self, parts: list[str], term: ResolvedTerm) -> list[str]:
        """Return the parts that the term's definitions or neighbours mention, or all if undefined.

        A spelling proves little: `colonoscopy` is about the colon, but is no copy.
        """
        ontology, senses = term.ontology, [concept for concept, _ in term.senses]
        if not parts or ontology is None:
            return parts
        texts = [*map(ontology.definition, senses)]
        if not any(texts) and ontology.pivot is None:
            return parts
        for sense in senses:
            linked = [sense, *ontology.context(sense), *(to for _, to in ontology.links(sense))]
            texts += [label for concept in linked for label in ontology.labels(concept)]
        words, stem = [*{*self._rule.tokens(" ".join(texts))} - term.forms], self._stem
        stems, roots = set(stem(words)), {word[:_ROOT_LETTERS] for word in words}
        return [part for part in parts if stem([part])[0] in stems or part[:_ROOT_LETTERS] in roots]


def split_word(word: str, rank: Rank) -> list[str]:
    """Return the longest known word that starts `word`, and the longest that ends it.

    Short or partial matches are mostly chance. So a part of three letters must meet the other
    part, and the parts together must cover half of the word.
    """
    if len(word) > _LONGEST_WORD or not word.isalpha():
        return []
    cuts = range(SHORTEST_PART - 1, len(word))
    starts = {at: part for at in cuts if (part := _restore_ending(word[:at], rank))}
    ends = {at: word[-at:] for at in cuts if rank(word[-at:]) is not None}
    start = max((at for at in starts if at >= SHORTEST_PART or len(word) - at in ends), default=0)
    end = max((at for at in ends if at >= SHORTEST_PART or len(word) - at in starts), default=0)
    if 2 * (start + end) < len(word):
        return []
    return list(filter(None, (starts.get(start), ends.get(end))))


def _restore_ending(start: str, rank: Rank) -> str:
    """Return `start` if it is a known word, or else the commonest that adds one of `_ENDINGS`.

    That is "" if there is none.
    """
    if rank(start) is not None:
        return start
    ranked = ((rank(start + ending), start + ending) for ending in _ENDINGS)
    return min(((at, word) for at, word in ranked if at is not None), default=(0, ""))[1]


# Its vector.


class Ingredients(NamedTuple):
    """The vectors of some terms, and what they are made of."""

    vectors: Vectors
    profiles: Vectors
    descriptions: Vectors
    names: Vectors


class _VectorCache:
    """The vectors of terms, each made once."""

    def __init__(self) -> None:
        self._vectors = Vectors.empty(0)
        self._numbers: dict[ResolvedTerm, int] = {}

    def get(
        self, terms: Sequence[ResolvedTerm], make: Callable[[list[ResolvedTerm]], Vectors]
    ) -> Vectors:
        """Return the terms' vectors. `make` is given those that are new, some at a time."""
        if new := [term for term in dict.fromkeys(terms) if term not in self._numbers]:
            made = (make(new[at : at + TERMS_AT_ONCE]) for at in range(0, len(new), TERMS_AT_ONCE))
            self._vectors = Vectors.concatenate(
                [self._vectors.take([*self._numbers.values()]), *made]
            )
            self._numbers = {term: at for at, term in enumerate([*self._numbers, *new])}
        return self._vectors.take([self._numbers[term] for term in terms])

    def keep_only(self, terms: set[ResolvedTerm]) -> None:
        """Forget all other terms. Their room is freed when more are made."""
        self._numbers = {term: at for term, at in self._numbers.items() if term in terms}


class TermVectors:
    """Makes the vectors of terms, and keeps those of the current batch."""

    def __init__(self, source: Source, settings: Settings) -> None:
        self._source, self._language = source.text_source(), settings.language
        self._descriptions: dict[Ontology, Descriptions] = {}
        self._profiles = _VectorCache()
        self._vectors: dict[VectorKind, _VectorCache] = {}

    @cached_property
    def columns(self) -> WordColumns:
        """The words that the vectors range over."""
        ranks = _frequent_words(self._source).ranks
        return WordColumns(self._source.token_rule, self._language, ranks)

    def keep_only(self, terms: Iterable[ResolvedTerm]) -> None:
        """Forget all other terms, which bounds the memory of a long run."""
        wanted = set(_with_parts(terms))
        for cache in self._profiles, *self._vectors.values():
            cache.keep_only(wanted)

    def of(self, terms: Sequence[ResolvedTerm], kind: VectorKind) -> Vectors:
        """Return each term's unit vector."""
        if kind.uses_corpus:
            self._profiles.get(_with_parts(terms), self._read_profiles)
        cache = self._vectors.setdefault(kind, _VectorCache())
        return cache.get(terms, lambda new: self.ingredients(new, kind).vectors)

    def ingredients(self, terms: Sequence[ResolvedTerm], kind: VectorKind) -> Ingredients:
        """Return the terms' vectors, with their profiles, descriptions and names."""
        count, columns = len(terms), self.columns
        profiles = Vectors.empty(count)
        if kind.uses_corpus:
            profiles = self._profiles.get(terms, self._read_profiles)
        forms = columns.of(form for term in terms for form in sorted(term.forms))
        names = Vectors.of([len(term.forms) for term in terms], forms, np.ones(len(forms)))
        if kind.stemmed:
            profiles, names = columns.merge_stems(profiles).normalize(), columns.merge_stems(names)
        names, parts = names.normalize(), self._means_of_parts(terms, kind)
        described = ((at, each.of(senses, kind)) for at, each, senses in self._by_ontology(terms))
        # All the ingredients go into one pool, from which each term's sum takes four rows.
        pool = Vectors.concatenate([profiles, Vectors.placed(described, count), names, *parts])
        profile, description, name, *of_parts = np.arange(len(pool)).reshape(-1, count)
        parts_vector, parts_profile, parts_description, parts_name = of_parts

        # A phrase's words give only what it lacks, as theirs is a far wider meaning.
        is_phrase = np.array([term.is_phrase for term in terms])
        lacks_profile = is_phrase & [not term.occurrences for term in terms]
        lacks_senses = is_phrase & [not term.senses for term in terms]
        trust = np.array([term.trust_in_parts for term in terms])
        profile = np.where(lacks_profile, parts_profile, profile)
        description = np.where(lacks_senses, parts_description, description)
        rows = [profile, description, np.where(is_phrase, parts_name, name), parts_vector]
        weights = [
            np.full(count, PROFILE),
            DESCRIPTION * np.where(lacks_senses, trust, 1),
            NAME * np.where(is_phrase, trust, 1),
            PARTS * np.where(is_phrase, 0, trust),
        ]
        owners = np.repeat(np.arange(count), len(rows))
        vectors = pool.sums(owners, np.ravel(rows, "F"), np.ravel(weights, "F"), count)
        return Ingredients(vectors.normalize(), pool.take(profile), pool.take(description), names)

    def _by_ontology(
        self, terms: Sequence[ResolvedTerm]
    ) -> Iterator[tuple[list[int], Descriptions, list[Senses]]]:
        """Yield for each ontology the places of its terms, its descriptions, and their senses."""
        for ontology, places in places_by(term.ontology for term in terms).items():
            if ontology not in self._descriptions:
                self._descriptions[ontology] = Descriptions(self.columns, ontology)
            yield places, self._descriptions[ontology], [terms[at].senses for at in places]

    def _means_of_parts(self, terms: Sequence[ResolvedTerm], kind: VectorKind) -> Ingredients:
        """Return for each term the mean of its parts, in which a rarer word weighs more."""
        parts, rows = factorize(part for term in terms for part in term.parts)
        if not parts:
            return Ingredients(*[Vectors.empty(len(terms))] * len(Ingredients._fields))
        weights, columns = np.ones(len(parts)), self.columns
        if kind.uses_corpus:
            weights[:] = [columns.rarity(columns.of(part.forms)).min() for part in parts]
        owners = np.repeat(np.arange(len(terms)), [len(term.parts) for term in terms])
        return Ingredients._make(
            each.sums(owners, rows, weights[rows], len(terms)).normalize()
            for each in self.ingredients(parts, kind)
        )

    def _read_profiles(self, terms: list[ResolvedTerm]) -> Vectors:
        """Return the terms' profiles. The ontology is read meanwhile, as kernels free the GIL."""
        windows = places_by(term.window if term.occurrences else None for term in terms)
        contexts: list[tuple[list[int], Contexts]] = []

        def read_ontologies() -> None:
            for _, descriptions, senses in self._by_ontology(terms):
                descriptions.read(senses)

        def read_corpus() -> None:
            for window, places in windows.items():
                forms = [terms[at].forms for at in places]
                contexts.append((places, self._source.contexts(forms, window, SAMPLE)))

        on_threads(lambda read: read(), [read_ontologies, read_corpus])
        shares = _frequent_words(self._source).shares
        return Vectors.placed(((at, _profiles(near, shares)) for at, near in contexts), len(terms))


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
    return Vectors.of([*map(len, columns)], np.concatenate(columns), values).normalize()
