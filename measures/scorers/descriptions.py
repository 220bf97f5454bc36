"""What an ontology says of a term: its weighted senses, and the words that describe them.

The blended measures and disambiguation both compare these descriptions, as sparse vectors.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from corpus_engine.analysis import TokenRule
from corpus_engine.index.languages import stemmer
from corpus_engine.kernels.sparse_vectors import Rows
from measures.arrays import Floats, Ints, Lists, Mask, distinct, mask_of
from measures.ontology import Ontology
from measures.ontology.concepts import is_english
from measures.sparse import Vectors

COMMON = 1600
"""The rank in the corpus at which a word of a description counts half."""
LINK = 0.6
"""What a concept is worth for each link between it and a sense."""
ALIKE = frozenset(["similar to", "also see", "verb group", "pertainym", "derivation"])
"""The links between concepts that mean much the same, often in another part of speech."""
BORROWED = "en:"
"""Starts each word of a borrowed English definition, so that it is no word of the corpus."""

_RELATIONS = ("context", "children", "links")
_DEFINING = ("labels", "definitions")
_END = "0endoftext0"
_TEXTS_AT_ONCE = 100

Senses: TypeAlias = tuple[tuple[int, float], ...]
"""Each concept with its weight, which is 1 for the commonest."""


# A term's senses, and the concepts around them.


@cache
def stop_words(language: str) -> frozenset[str]:
    """Return Snowball's stop words, or none if it has no list for the language."""
    from whoosh.lang import has_stopwords, stopwords_for_language

    code = language.partition("-")[0]
    return frozenset(stopwords_for_language(code) if has_stopwords(code) else ())


def base_forms(text: str, pos: str | None, ontology: Ontology) -> list[str]:
    """Return the labels that `text` may be a form of. Outside English, those with its stem."""
    english = is_english(ontology.language)
    bases = ontology.morphology.base_forms(text, pos) if english or ontology.is_wordnet else []
    if bases or english or ontology.concepts_of(text, pos):
        return bases
    stems_of = stemmer(ontology.language)
    alike = _labels_by_stem(ontology).get(stems_of([text.lower()])[0], []) if stems_of else []
    return [label for label in alike if ontology.concepts_of(label, pos)]


@lru_cache(maxsize=4)
def _labels_by_stem(ontology: Ontology) -> dict[str, list[str]]:
    """Return the labels that have each stem, shortest first."""
    labels, found = sorted(ontology.words(), key=len), dict[str, list[str]]()
    for label, stem in zip(labels, (stemmer(ontology.language) or list)(labels), strict=True):
        found.setdefault(stem, []).append(label)
    return found


def weighted_senses(text: str, label: str, ontology: Ontology) -> Senses:
    """Return a term's concepts, each weighted by the root of its frequency.

    An inflected word has the senses of all its base forms, as `saw` has those of `see`.
    """
    term = ontology.find(text) or ontology.find(label)
    if term is None and is_english(ontology.language):  # WordNet spells `café` with no accent.
        letters = unicodedata.normalize("NFD", label)
        term = ontology.find("".join(each for each in letters if not unicodedata.combining(each)))
    if term is None:
        term = next(filter(None, map(ontology.find, base_forms(label, None, ontology))), None)
    if term is None:
        return ()
    uses: dict[int, float] = {}
    if ontology.is_wordnet and not ontology.identify(text):
        pos = term.pos or None
        for lemma in dict.fromkeys([term.label.lower(), *base_forms(label, pos, ontology)]):
            for concept, count in sense_uses(lemma, pos, ontology).items():
                uses[concept] = max(count, uses.get(concept, 0))
    uses = dict.fromkeys(term.concepts, 1.0) | uses
    most = max(uses.values())
    return tuple(sorted((concept, (count / most) ** 0.5) for concept, count in uses.items()))


def without_homographs(senses: Senses, text: str, wordnet: Ontology) -> Senses:
    """Return the senses of an English function word, less those that only share its spelling.

    A wordnet lists no prepositions or pronouns, but has `in` as a name for the inch. So a noun
    stays only if the word is its main name and is in use for it, as with `can` and `will`, or if
    it was typed with that noun's capitals, as in `WHO`. A single letter is held to the same test
    in every part of speech, as `i` is also a numeral.
    """
    word, counts = text.lower(), _frequencies(wordnet)

    def is_meant(concept: int) -> bool:
        """Return whether the function word, as it was typed, may stand for a concept."""
        labels = wordnet.labels(concept)
        if len(word) > 1 and (wordnet.pos(concept) != "n" or (text != word and text in labels)):
            return True
        return labels[0] == word and (counts is None or counts[concept] > 0)

    kept = [(concept, weight) for concept, weight in senses if is_meant(concept)]
    most = max((weight for _, weight in kept), default=1)
    return tuple((concept, weight / most) for concept, weight in kept)


def sense_uses(lemma: str, pos: str | None, wordnet: Ontology) -> dict[int, float]:
    """Estimate by concept how often a lemma is used for it.

    A wordnet with no counts has either English WordNet's concepts, and so their counts, or only
    the order of its senses, which Zipf's law turns into frequencies.
    """
    senses = wordnet.senses(lemma, pos)
    if wordnet.pivot is not None and (counts := _frequencies(wordnet.pivot)) is not None:
        return {sense.concept: float(counts[sense.concept]) + 1 for sense in senses}
    if _frequencies(wordnet) is not None:
        return {sense.concept: sense.frequency + 1 for sense in senses}
    uses, ranks = {}, Counter[str]()
    for sense in senses:
        ranks[wordnet.pos(sense.concept)] += 1
        uses[sense.concept] = 1 / ranks[wordnet.pos(sense.concept)]
    return uses


@lru_cache(maxsize=4)
def _frequencies(wordnet: Ontology) -> Floats | None:
    """Return how often tagged texts use each concept, or None if the wordnet has no counts."""
    counts = wordnet.frequencies()
    return counts if counts.any() else None


class WeightedConcepts(NamedTuple):
    """Concepts that terms lead to. Each row has a term's number, a concept and its weight."""

    owners: Ints
    concepts: Ints
    weights: Floats

    @classmethod
    def of(cls, terms: Sequence[Senses]) -> "WeightedConcepts":
        """Return the terms' own senses."""
        senses = np.array([sense for term in terms for sense in term], np.float64).reshape(-1, 2)
        owners = np.repeat(np.arange(len(terms)), [len(term) for term in terms])
        return cls(owners, senses[:, 0].astype(np.int64), senses[:, 1])

    @classmethod
    def concatenate(cls, several: Iterable["WeightedConcepts"]) -> "WeightedConcepts":
        """Return the rows of all of them, in the order of their terms."""
        rows = cls(*map(np.concatenate, zip(*several, strict=True)))
        return rows.take(np.argsort(rows.owners, kind="stable"))

    def take(self, rows: Ints | Mask) -> "WeightedConcepts":
        """Return some of the rows."""
        return WeightedConcepts(self.owners[rows], self.concepts[rows], self.weights[rows])

    def times(self, factors: Floats | float) -> "WeightedConcepts":
        """Return the same rows with their weights multiplied."""
        return self._replace(weights=self.weights * factors)

    def fan_out(self, links: Lists) -> Ints:
        """Return the number of links from each row's concept."""
        return links.bounds[self.concepts + 1] - links.bounds[self.concepts]

    def follow(self, links: Lists) -> "WeightedConcepts":
        """Return the concepts one link further on, each with the weight of the one before it."""
        origins, targets = links.members(self.concepts)
        return WeightedConcepts(self.owners[origins], targets, self.weights[origins])

    def spread(self, links: Lists) -> "WeightedConcepts":
        """Return the concepts one link further on. Each weighs less the more of them there are."""
        return self.times(LINK / np.sqrt(np.maximum(self.fan_out(links), 1))).follow(links)


@lru_cache(maxsize=32)
def relation(ontology: Ontology, name: str, types: frozenset[str] | None = None) -> Lists:
    """Return for each concept its `parents`, `context`, `children`, or `links` of some types.

    They are kept, as making them would take longer than scoring a pair.
    """
    return Lists(*ontology.relation(name, types))


# The words that describe them.


class WordColumns(dict[str, int]):
    """The column of each word that vectors range over.

    A frequent word's column is its rank in the corpus, and others are numbered as they come. No
    value depends on that numbering, so a term has the same vector in every batch.
    """

    def __init__(self, rule: TokenRule, language: str, ranks: Mapping[str, int]) -> None:
        """Start from `ranks`: the corpus's frequent words in order, each with its rank from 0."""
        self.rule, self.ranks, self.words = rule, ranks, list(ranks)
        self._stem = stemmer(language) or list
        self._stems = np.empty(0, np.int32)

    def __missing__(self, word: str) -> int:
        self[word] = column = self.ranks.get(word, len(self.words))
        if column == len(self.words):
            self.words.append(word)
        return column

    def of(self, words: Iterable[str]) -> Ints:
        """Return the column of each word, giving one to a word that has none yet."""
        return np.fromiter(map(self.__getitem__, words), np.int64)

    def rarity(self, columns: Ints) -> Floats:
        """Return weights near 0 for a word like `the` and near 1 for a rare word."""
        ranks = np.minimum(columns, len(self.ranks)) + 1
        return ranks / (ranks + COMMON)

    def stems(self, columns: NDArray[np.integer]) -> NDArray[np.int32]:
        """Return the column of each word's stem."""
        if len(self._stems) < len(self.words):
            self._stems = np.append(self._stems, np.full(len(self.words), -1, np.int32))
        stems = self._stems.take(columns)
        if (fresh := distinct(columns[stems < 0].astype(np.int64))).size:
            self._stems[fresh] = self.of(self._stem([self.words[at] for at in fresh.tolist()]))
            return self._stems.take(columns)
        return stems

    def merge_stems(self, vectors: Vectors) -> Vectors:
        """Return the vectors with the words of one stem added up in its column."""
        rows = Vectors.concatenate([vectors]).rows
        stems = self.stems(rows.columns)
        return Vectors(rows._replace(columns=stems), len(self.words)).without_repeats()


class VectorKind(NamedTuple):
    """How the vectors of one use differ from those of another."""

    examples: bool
    """Whether a description takes in the examples, which show what a sense goes with."""
    stemmed: bool
    """Whether the words with one stem share a column."""
    damping: float
    """The power to which a description's weights are raised."""
    uses_corpus: bool = True


class Descriptions:
    """Turns the senses of one ontology into words. It reads each concept once, many at a time."""

    def __init__(self, columns: WordColumns, ontology: Ontology) -> None:
        self._columns = columns
        self._relations = [relation(ontology, name) for name in _RELATIONS]
        self._alike = relation(ontology, "links", ALIKE)
        self._texts = [(ontology, name, "") for name in _DEFINING]
        if ontology.pivot is not None:  # Such a wordnet often has no definitions of its own.
            self._texts += [(ontology.pivot, name, BORROWED) for name in _DEFINING]
        self._texts.append((ontology, "examples", ""))
        self._rows = np.zeros(len(ontology), np.int64)
        """By concept, its place in `_bounds`, or 0 if it has not been read."""
        self._bounds = np.zeros((3, 1), np.int64)
        """Where each concept's words start, where its examples start, and where those end."""
        self._words, self._weights = np.empty((2, 0), np.int32), np.empty((2, 0), np.float32)
        """The words and their stems, and their weights without and with the corpus."""

    def of(self, terms: Sequence[Senses], kind: VectorKind) -> Vectors:
        """Return for each term the unit vector of the words that describe its senses."""
        owners, concepts, weights = self.read(terms)
        starts, stops = self._bounds[0], self._bounds[2 if kind.examples else 1]
        cells = self._words[int(kind.stemmed)], self._weights[int(kind.uses_corpus)]
        glosses = Vectors(Rows(starts, stops, *cells), len(self._columns.words))
        sums = glosses.sums(owners, self._rows[concepts], weights, len(terms))
        return sums.normalize(kind.damping)

    def read(self, terms: Sequence[Senses]) -> WeightedConcepts:
        """Return the senses and the concepts next to them, having cut all their texts into words.

        A concept that means much the same, such as the root of a derived word, brings its own
        neighbours too.
        """
        senses = WeightedConcepts.of(terms)
        starts = senses, senses.spread(self._alike)
        neighbours = (start.spread(links) for start in starts for links in self._relations)
        around = WeightedConcepts.concatenate([senses, *neighbours])
        if (new := distinct(around.concepts[self._rows[around.concepts] == 0])).size:
            self._add_concepts(new)
        return around

    def _add_concepts(self, concepts: Ints) -> None:
        """Store the words of some concepts that have not been read, with the examples' last."""
        found = [self._words_in(*text, concepts) for text in self._texts]
        examples = np.bincount(found[-1][0], minlength=len(concepts))
        owners, words, *weights = map(np.concatenate, zip(*found, strict=True))
        order, sizes = np.argsort(owners, kind="stable"), np.bincount(owners, None, len(concepts))
        ends = self._words.shape[1] + np.cumsum(sizes)
        self._rows[concepts] = self._bounds.shape[1] + np.arange(len(concepts))
        self._bounds = np.hstack([self._bounds, [ends - sizes, ends - examples, ends]])
        words, weights = words[order], [each[order] for each in weights]
        self._words = np.hstack([self._words, [words, self._columns.stems(words)]], dtype=np.int32)
        self._weights = np.hstack([self._weights, weights], dtype=np.float32)

    def _words_in(
        self, ontology: Ontology, name: str, prefix: str, concepts: Ints
    ) -> tuple[Ints, Ints, Floats, Floats]:
        """Return each text's distinct words: its place in `concepts`, a column and two weights."""
        columns, texts = self._columns, ontology.texts(name, concepts)
        # A word that no text has ends each of them, so that one call cuts many into tokens. Not
        # all, because a single `C++` sends a whole call to the slower of the token patterns.
        runs = (texts[at : at + _TEXTS_AT_ONCE] for at in range(0, len(texts), _TEXTS_AT_ONCE))
        tokens = chain.from_iterable(columns.rule.tokens(f" {_END} ".join([*r, ""])) for r in runs)
        words = columns.of(map(prefix.__add__, tokens) if prefix else tokens)
        is_end = words == columns[prefix + _END]
        owners, words = np.cumsum(is_end)[~is_end], words[~is_end]
        firsts = np.sort(np.unique(owners << 32 | words, return_index=True)[1])
        owners, words = owners[firsts], words[firsts]
        stop = columns.of(prefix + word for word in stop_words(ontology.language))
        plain = 1.0 - mask_of(stop, len(columns.words))[words]
        # Only a corpus of some size, in the texts' language, can show which words are common.
        by_rank = plain if prefix or len(columns.ranks) <= COMMON else columns.rarity(words)
        return owners, words, plain, by_rank
