"""The evidence that two terms of two ontologies mean the same, and the confidence it adds up to.

A mapping is weighed against the two ontologies, and never against the other mappings in its file.
"""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.fuzz import ratio
from rapidfuzz.process import cpdist

from measures.arrays import (
    Floats,
    GroupBy,
    Ints,
    Lists,
    distinct,
    distinct_pairs,
    factorize,
    mask_of,
    ranges,
    renumber,
    where_true,
)
from measures.ontology import Ontology, load_ontology
from measures.ontology.concepts import is_english
from measures.tasks.mappings import MappedPair, MappedTerm, Words, words_of

# A logistic regression, as `scripts/benchmarks/mappings.py --fit` prints it.
WEIGHTS = {
    "labels": 3.09,  # How much of the two closest labels the other accounts for.
    "equal": 1.99,  # 1 if that is all of both, and no homonym fits clearly better.
    "clash": -0.74,  # 1 if each has a word that the other lacks, as the labels of siblings do.
    "outdone": -0.3,  # How many of the terms have a closer label, or such a homonym, elsewhere.
    "taken": -2.43,  # 1 if such a rival's label is equal.
    "context": 1.9,  # How alike their contexts and links are. 0 in a clash: siblings share those.
    "children": 4.02,  # How alike their children are.
    "implied": 2.33,  # How much of what one label adds stands in the other term's context.
}
BIAS = -1.30

# Of a term's labels, so many are compared and so many search for rivals; and its neighbours read.
_MAX_LABELS, _MAX_SEARCHES, _MAX_NEIGHBOURS = 20, 8, 10
_SHORTLIST = 20
"""The labels that one search returns for a closer look."""
# A stem in more labels than this finds no candidates if a rarer one can, which bounds a search.
_COMMON = 2_000
_STEM_LETTERS, _LONGEST_WORD = 4, 60
# How much of a word another accounts for.
_SYNONYM, _VARIANT, _RELATIVE = 0.8, 0.7, 0.5
_SPELLED_ALIKE = 0.85
"""The least of difflib's ratio for two spellings of one word."""
_CLEARLY_BETTER = 0.25
"""How much better a homonym's neighbours must fit for it to be the likelier partner."""
_ROUNDING = 1e-9
_TERMS_AT_ONCE, _WORD_PAIRS_AT_ONCE = 4_000, 1_000_000
_HASHES = 1 << 24


def confidence(evidence: Floats) -> Floats:
    """Return the chance that each mapping is true, from its row of `Examiner.evidence`."""
    return 1 / (1 + np.exp(-BIAS - (evidence * [*WEIGHTS.values()]).sum(axis=1)))


def _stem(word: str) -> str:
    """Return a blunt stem, for any language. Stems weigh words and find labels, but judge none."""
    return word.removesuffix("s")[:_STEM_LETTERS] or word


class _TermWords(NamedTuple):
    """The words of a term's labels, and the distinct words of its neighbours' labels."""

    labels: list[Words]
    context: Words = ()
    children: Words = ()


class _LabelIndex:
    """An ontology's labels as words, which finds those that are nearest to any other."""

    def __init__(self, ontology: Ontology) -> None:
        self.ontology, self.words_of_term = ontology, cache(self._read_term)
        self._words = [
            [*filter(None, map(words_of, ontology.labels(each)))] for each in range(len(ontology))
        ]
        self.labels = [*chain.from_iterable(self._words)]
        self.owners = np.repeat(np.arange(len(ontology)), [*map(len, self._words)])
        self.is_property = np.isin(self.owners, ontology.concepts("property"))
        self._equal: dict[str, list[int]] = defaultdict(list)
        places = defaultdict(list)
        for place, words in enumerate(self.labels):
            self._equal["".join(sorted(words))].append(place)
            for stem in {*map(_stem, words)}:
                places[stem].append(place)
        self._places = {stem: np.array(places[stem]) for stem in sorted(places)}
        self._totals, self._shared = np.zeros((2, len(self.labels)))
        for stem, row in self._places.items():
            self._totals[row] += self._weight(stem)

    def labels_with(self, stem: str) -> int:
        """Return the number of labels that have a stem."""
        return len(self._places.get(stem, ()))

    def _weight(self, stem: str) -> float:
        """Return a stem's inverse frequency among the labels."""
        return math.log1p(len(self.labels) / self.labels_with(stem))

    def has_label(self, words: Words, is_property: bool) -> bool:
        """Return whether a property, or else another concept, has this very label."""
        return any(
            self.labels[place] == words and self.is_property[place] == is_property
            for place in self._equal.get("".join(sorted(words)), [])[:_SHORTLIST]
        )

    def nearest(self, words: Words) -> list[int]:
        """Return the places of the few labels that share most, and rarest, stems with `words`."""
        stems = sorted(
            (self.labels_with(stem), stem) for stem in self._places.keys() & map(_stem, words)
        )
        found = self._equal.get("".join(sorted(words)), [])[:_SHORTLIST]
        if not stems:
            return found
        rows, total = [self._places[stem] for _, stem in stems], 0.0
        rare = [row for row in rows if len(row) <= _COMMON] or [rows[0][:_COMMON]]
        places = np.concatenate(rare)
        self._shared[places] = 0
        for (_, stem), row in zip(stems, rows, strict=True):
            self._shared[row] += (weight := self._weight(stem))
            total += weight
        overlap = self._shared[places] / (total + self._totals[places])
        # A label is here once for each stem, so the shortlist is among this many of the best.
        enough = min(len(places), _SHORTLIST * len(rare))
        best = overlap >= np.partition(overlap, -enough)[-enough]
        places = places[best]
        ranked = places[np.lexsort((places, -overlap[best]))[:enough]].tolist()
        return found + [*dict.fromkeys(ranked)][:_SHORTLIST]

    def _read_term(self, concepts: tuple[int, ...], label: str = "") -> _TermWords:
        """Return the words of a term's one concept and its neighbours, or else of its label."""
        if not concepts:
            return _TermWords([words_of(label)])
        ontology, (concept,) = self.ontology, concepts
        context = ontology.context(concept) + [target for _, target in ontology.links(concept)]
        neighbours = (context, ontology.taxonomy.children(concept))
        return _TermWords(
            self._words[concept][:_MAX_LABELS], *map(self._neighbour_words, neighbours)
        )

    def _neighbour_words(self, concepts: list[int]) -> Words:
        """Return the distinct words of the first few concepts' preferred labels."""
        labels = (self._words[each][:1] for each in concepts[:_MAX_NEIGHBOURS])
        return tuple(sorted({word for first in labels for words in first for word in words}))


class _WordFacts(NamedTuple):
    """What WordNet knows of a word."""

    bases: set[str]
    senses: set[int]
    relatives: set[int]


class _WordMatches(NamedTuple):
    """A row of words for each of many bags, and how well the other bag matches each word."""

    bounds: Ints
    rows: Ints
    words: Ints
    weights: Floats
    values: Floats

    @classmethod
    def unmatched(cls, bags: Lists, weights: Floats) -> "_WordMatches":
        """Return a row for each bag, in which no word is matched yet."""
        return cls(
            bags.bounds, bags.owners, bags.items, weights[bags.items], np.zeros(len(bags.items))
        )

    def matched_and_whole(self) -> Floats:
        """Return by row the weight that is matched, and the whole weight."""
        parts = (self.weights * self.values, self.weights)
        return np.array([np.bincount(self.rows, part, len(self.bounds) - 1) for part in parts])


class _BagMatcher:
    """Compares bags of words, many at a time. A word weighs more the rarer it is.

    A bag is known by its `number`, so its words are looked at once however often it is compared.
    """

    def __init__(self, left: _LabelIndex, right: _LabelIndex) -> None:
        self._sides = left, right
        english = all(is_english(side.ontology.language) for side in self._sides)
        self._wordnet = load_ontology() if english else None
        self._facts, self._abbreviations = cache(self._look_up), cache(_abbreviations)
        self._senses = cache(lambda bag: self._facts(" ".join(bag)).senses)
        self.number, self._word_number = cache(self._add_bag), cache(self._add_word)
        self.bags: list[Words] = []
        self._bounds, self._items = array("q", [0]), array("q")
        self._words: list[str] = []
        self._cut_words: list[str] = []
        self._weights, self._hashes = array("d"), array("i")
        self._initials, self._starts = array("i"), array("q")
        self._holders: dict[object, list[int]] = defaultdict(list)
        # True at the XOR of two words' hashes if WordNet may link them, and rarely otherwise.
        self._linked = np.zeros(_HASHES, bool)

    def _add_bag(self, bag: Words) -> int:
        """Store a bag that has not been seen, and return its number."""
        self.bags.append(bag)
        self._items.extend(map(self._word_number, bag))
        self._bounds.append(len(self._items))
        return len(self.bags) - 1

    def _add_word(self, word: str) -> int:
        """Store what is needed to compare a word that has not been seen, and return its number."""
        size = sum(len(side.labels) for side in self._sides) + 1
        uses = sum(side.labels_with(_stem(word)) for side in self._sides)
        self._words.append(word)
        self._weights.append(math.log1p(size / (uses + 1)))
        self._cut_words.append(word[:_LONGEST_WORD])
        self._initials.append(ord(word[0]))
        self._starts.append(hash(word[:_STEM_LETTERS]))
        self._hashes.append(own := hash(word) % _HASHES)
        holders = [self._holders[key] for key in chain(*self._facts(word))]
        for each in holders:
            each.append(own)
        self._linked[[own ^ other for other in {*chain(*holders)}]] = True
        return len(self._words) - 1

    def _apply(self, function: Callable[[Words], object], bags: Ints) -> NDArray[Any]:
        """Return what a function gives for each bag. It is called once for each distinct one."""
        numbers, places = renumber(bags)
        results = map(function, map(self.bags.__getitem__, numbers.tolist()))
        return np.fromiter(results, object, len(numbers))[places]

    def compare(self, a: Ints, b: Ints) -> tuple[Floats, _WordMatches, _WordMatches]:
        """Return how alike each two labels are, and how well each word of either is matched."""
        left, right = self._match_words(a, b)
        self._match_abbreviations(a, b, left, right)
        self._match_abbreviations(b, a, right, left)
        matched, whole = left.matched_and_whole() + right.matched_and_whole()
        values = matched / whole
        # Whole labels may differ only in their spaces, or be synonyms.
        least = (self._apply("".join, a) == self._apply("".join, b)).astype(float)
        senses = self._apply(self._senses, a)
        rows = np.flatnonzero(senses.astype(bool) & (values < _SYNONYM) & (least == 0))
        differ = map(set.isdisjoint, senses[rows], self._apply(self._senses, b[rows]))
        least[rows[~np.fromiter(differ, bool, len(rows))]] = _SYNONYM
        for side in (left, right):
            side.values[least[side.rows] > 0] = 1
        return np.where(least, least, values), left, right

    def _match_abbreviations(
        self, own: Ints, other: Ints, ours: _WordMatches, theirs: _WordMatches
    ) -> None:
        """Count as matched each word that shortens a run of the other bag's words, and that run."""
        rows = np.flatnonzero(np.diff(theirs.bounds) > 1)
        shortened = self._apply(lambda bag: frozenset(self._abbreviations(bag)), other[rows])
        has_none = map(frozenset.isdisjoint, shortened, self._apply(tuple, own[rows]))
        for at in rows[~np.fromiter(has_none, bool, len(rows))].tolist():
            runs = self._abbreviations(self.bags[other[at]])
            for place, word in enumerate(self.bags[own[at]], ours.bounds[at]):
                if word in runs and ours.values[place] < 1:
                    ours.values[place] = 1
                    theirs.values[theirs.bounds[at] :][runs[word]] = 1

    def left_over(self, bags: Ints, matches: _WordMatches, rows: Ints) -> Ints:
        """Return for some rows of a comparison the bag of the words that nothing matched."""
        lacking = matches.values == 0
        counts = np.bincount(matches.rows, lacking, len(bags))[rows]
        found = np.where(counts, bags[rows], self.number(()))
        for at in where_true((counts > 0) & (counts < np.diff(matches.bounds)[rows])):
            bag, start = self.bags[found[at]], matches.bounds[rows[at]]
            found[at] = self.number((*compress(bag, lacking[start : start + len(bag)].tolist()),))
        return found

    def matched_shares(self, a: Ints, b: Ints) -> Floats:
        """Return how much of each bag the other accounts for: a row for `a`, and one for `b`."""
        matched, whole = np.stack(
            [side.matched_and_whole() for side in self._match_words(a, b)], axis=1
        )
        return np.divide(matched, whole, out=np.zeros(whole.shape), where=whole > 0)

    def _match_words(self, a: Ints, b: Ints) -> tuple[_WordMatches, _WordMatches]:
        """Return for both sides how well each word is matched by the best in the other bag."""
        lists = Lists(np.array(self._bounds), np.array(self._items))
        weights = np.array(self._weights)
        left, right = (_WordMatches.unmatched(lists.take(bags), weights) for bags in (a, b))
        hashes, initials = np.array(self._hashes), np.array(self._initials)
        starts, stops = right.bounds[left.rows], right.bounds[left.rows + 1]
        parts = 1 + int((stops - starts).sum()) // _WORD_PAIRS_AT_ONCE
        for some in np.array_split(np.arange(len(starts)), parts):
            rows, columns = ranges(starts[some], stops[some])
            x, y = left.words[some][rows], right.words[columns]
            # Few words are at all alike, and only those that may be get a closer look.
            near = np.flatnonzero(
                (initials[x] == initials[y]) | self._linked[hashes[x] ^ hashes[y]]
            )
            firsts, seconds, places = distinct_pairs(x[near], y[near])
            values = self._likenesses(firsts, seconds)[places]
            np.maximum.at(left.values, some[rows[near]], values)
            np.maximum.at(right.values, columns[near], values)
        return left, right

    def _likenesses(self, a: Ints, b: Ints) -> Floats:
        """Return how alike each pair of numbered words is, skipping the pairs that must be 0."""
        hashes, starts = np.array(self._hashes), np.array(self._starts)
        near = self._linked[hashes[a] ^ hashes[b]] | (starts[a] == starts[b])
        # RapidFuzz's ratio is never below difflib's, and is far quicker.
        cut = ([*map(self._cut_words.__getitem__, side.tolist())] for side in (a, b))
        near |= cpdist(*cut, scorer=ratio, score_cutoff=100 * _SPELLED_ALIKE - 1) > 0
        words = (map(self._words.__getitem__, side[near].tolist()) for side in (a, b))
        values = np.zeros(len(a))
        values[near] = [*map(self._likeness, *words)]
        return values

    def _likeness(self, a: str, b: str) -> float:
        """Return how much a word accounts for another: as a form, synonym, variant or relative."""
        first, second = self._facts(a), self._facts(b)
        if first.bases & second.bases:
            return 1.0
        if first.senses & second.senses:
            return _SYNONYM
        if _spelled_alike(a, b):
            return _VARIANT
        are_related = first.relatives & second.senses or second.relatives & first.senses
        return _RELATIVE if are_related else 0.0

    def _look_up(self, word: str) -> _WordFacts:
        """Return a word's base forms, senses and derived senses. Outside English it has none."""
        if (wordnet := self._wordnet) is None:
            return _WordFacts({word}, set(), set())
        bases = {word, *wordnet.morphology.base_forms(word, "n")}
        senses = {sense for base in bases for sense in wordnet.concepts_of(base)}
        links = (link for sense in senses for link in wordnet.links(sense) if " " not in word)
        relatives = {target for kind, target in links if kind in ("derivation", "pertainym")}
        return _WordFacts(bases, senses, relatives)


def _spelled_alike(a: str, b: str) -> bool:
    """Return whether words differ in an ending or a letter, as `spine` and `spinal` do."""
    if a[0] != b[0] or (shorter := min(len(a), len(b))) < _STEM_LETTERS or not (a + b).isalpha():
        return False
    shared = max(_STEM_LETTERS, shorter - 2)
    if a[:shared] == b[:shared]:
        return True
    a, b = a[:_LONGEST_WORD], b[:_LONGEST_WORD]
    return SequenceMatcher(None, a, b).ratio() >= _SPELLED_ALIKE


def _abbreviations(words: Words) -> dict[str, range]:
    """Return each word that joins or shortens a run of these, such as `pc`, with that run."""
    runs: dict[str, range] = {}
    for start in reversed(range(len(words) - 1)):
        initials = "".join(word[0] for word in words[start:])
        for size in range(2, len(initials) + 1):
            runs[initials[:size]] = range(start, start + size)
        runs[words[start] + words[start + 1]] = range(start, start + 2)
    return runs


class _Terms(NamedTuple):
    """The `_TermWords` of many terms, with each bag of words as its number."""

    labels: Lists
    context: Ints
    children: Ints

    def take(self, places: Ints) -> "_Terms":
        """Return the terms at these places."""
        return _Terms(self.labels.take(places), self.context[places], self.children[places])


class Examiner:
    """Gathers the evidence on pairs of terms from two ontologies."""

    def __init__(self, left: Ontology, right: Ontology) -> None:
        self._left = _LabelIndex(left)
        self._right = self._left if right is left else _LabelIndex(right)
        self._matcher = _BagMatcher(self._left, self._right)
        self._rivals: dict[tuple[_LabelIndex, MappedTerm], tuple[float, float]] = {}

    def evidence(self, pairs: Sequence[MappedPair]) -> Floats:
        """Return a row for each pair, with a column for each of `WEIGHTS`."""
        (lefts, left_at), (rights, right_at) = map(factorize, zip(*pairs, strict=True))
        a = self._number_bags([self._left.words_of_term(e.concepts, e.label) for e in lefts]).take(
            left_at
        )
        b = self._number_bags(
            [self._right.words_of_term(e.concepts, e.label) for e in rights]
        ).take(right_at)
        likeness, left_over, right_over = self._closest_labels(a, b)
        context, children = self._overlaps(a, b)
        is_equal = likeness > 1 - _ROUNDING
        best, fit = np.stack(
            [
                self._rivals_of(lefts, left_at[is_equal], self._left, self._right)[left_at],
                self._rivals_of(rights, right_at[is_equal], self._right, self._left)[right_at],
            ]
        ).transpose(2, 0, 1)
        fits_better = is_equal & (fit > np.maximum(context, children) + _CLEARLY_BETTER)
        outdone = (best > likeness + _ROUNDING) | fits_better
        clash = (np.array([left_over, right_over]) != self._matcher.number(())).all(0)
        implied = np.maximum(
            self._matcher.matched_shares(left_over, b.context)[0],
            self._matcher.matched_shares(right_over, a.context)[0],
        )
        equal, taken = is_equal & ~outdone.any(0), (outdone & (best > 1 - _ROUNDING)).any(0)
        columns = likeness, equal, clash, outdone.sum(0), taken, context * ~clash, children, implied
        return np.column_stack(columns)

    def _number_bags(self, term_words: list[_TermWords]) -> _Terms:
        """Return the terms with each bag of words as its number in the matcher."""
        number = self._matcher.number
        return _Terms(
            Lists.of([[*map(number, each.labels)] for each in term_words]),
            np.array([number(each.context) for each in term_words], np.int64),
            np.array([number(each.children) for each in term_words], np.int64),
        )

    def _closest_labels(self, a: _Terms, b: _Terms) -> tuple[Floats, Ints, Ints]:
        """Return how alike each pair's closest labels are, and each one's left-over words."""
        matcher, pairs = self._matcher, np.arange(len(a.context))
        owners, *labels = a.labels.cross(pairs, pairs, b.labels)
        values, *matches = matcher.compare(*labels)
        best = GroupBy(owners, len(pairs)).best(values)
        rows = np.flatnonzero(values > best[owners] - _ROUNDING)
        spare = np.array([matcher.left_over(*e, rows) for e in zip(labels, matches, strict=True)])
        # Of equally close labels, those whose left-over words sort last are taken.
        ordered = sorted(distinct(spare.ravel()).tolist(), key=matcher.bags.__getitem__)
        ranks = np.zeros(len(matcher.bags), np.int64)
        ranks[ordered] = np.arange(len(ordered))
        last = np.zeros(len(pairs), np.int64)
        np.maximum.at(last, owners[rows], ranks[spare[0]] * len(ordered) + ranks[spare[1]])
        once = np.array([matcher.number((*dict.fromkeys(matcher.bags[n]),)) for n in ordered])
        return best, once[last // len(ordered)], once[last % len(ordered)]

    def _overlaps(self, a: _Terms, b: _Terms) -> tuple[Floats, Floats]:
        """Return how alike each two terms' contexts are, and their children."""
        shares = self._matcher.matched_shares
        return shares(a.context, b.context).mean(0), shares(a.children, b.children).mean(0)

    def _rivals_of(
        self, terms: list[MappedTerm], equalled: Ints, own: _LabelIndex, other: _LabelIndex
    ) -> Floats:
        """Return by term how alike the other ontology's closest label is, and a homonym's fit.

        The fit is 0 unless several terms there have the very label. It is then how well the best
        one's neighbours fit. It matters only for the `equalled` terms, whose partner has their
        label, so any other term needs no search once its label is seen there.
        """

        def is_settled(term: MappedTerm) -> bool:
            """Return whether the other ontology has one of the term's labels as it stands."""
            labels = own.words_of_term(term.concepts, term.label).labels[:_MAX_SEARCHES]
            return any(other.has_label(words, bool(term.is_property)) for words in labels)

        new = [
            term
            for term, needs_fit in zip(terms, mask_of(equalled, len(terms)).tolist(), strict=True)
            if (own, term) not in self._rivals and (needs_fit or not is_settled(term))
        ]
        for start in range(0, len(new), _TERMS_AT_ONCE):
            some = new[start : start + _TERMS_AT_ONCE]
            found = zip(*self._find_rivals(some, own, other).tolist(), strict=True)
            self._rivals |= zip(((own, term) for term in some), found, strict=True)
        return np.array([self._rivals.get((own, term), (1.0, 0.0)) for term in terms])

    def _find_rivals(self, terms: list[MappedTerm], own: _LabelIndex, other: _LabelIndex) -> Floats:
        """Search the other ontology for each term, and return two rows with a column for each.

        The first is how alike the closest label is. The second is how well the neighbours of the
        best homonym fit, and 0 if there are no homonyms.
        """
        term_words = [own.words_of_term(term.concepts, term.label) for term in terms]
        searches = [
            (at, w) for at, each in enumerate(term_words) for w in each.labels[:_MAX_SEARCHES]
        ]
        nearest = Lists.of([other.nearest(words) for _, words in searches])
        search, places = nearest.members(np.arange(len(searches)))
        number = self._matcher.number
        owners, labels = np.array([(at, number(words)) for at, words in searches])[search].T
        kept = other.is_property[places] == np.array([bool(e.is_property) for e in terms])[owners]
        owners, places = owners[kept], places[kept]
        rivals = np.array([number(other.labels[place]) for place in places.tolist()], np.int64)
        values = self._matcher.compare(labels[kept], rivals)[0]
        size = len(other.ontology)
        equal = distinct((owners * size + other.owners[places])[values > 1 - _ROUNDING])
        whose, homonyms = np.divmod(equal[np.bincount(equal // size)[equal // size] > 1], size)
        theirs = self._number_bags([other.words_of_term((each,)) for each in homonyms.tolist()])
        fits = np.maximum(*self._overlaps(self._number_bags(term_words).take(whose), theirs))
        found = [GroupBy(owners, len(terms)).best(values), GroupBy(whose, len(terms)).best(fits)]
        return np.nan_to_num(found)
