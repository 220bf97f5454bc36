"""The baselines that count links and ignore the corpus, with NLTK's conventions.

They look at every common subsumer, as a concept with two parents can offer a short cut past the
least one. A root is imagined above everything, one link beyond a concept's furthest subsumer.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import chain

import numpy as np

from corpus_engine import InputError
from measures.arrays import Floats, Ints, Lists, Mask, best_of, distinct, renumbered, winner
from measures.batch import Batch, Measure, Notes, Scorer, Step
from measures.explanations import parameters, worked
from measures.ontology import Ontology
from measures.scorers.subsumers import Subsumption

_APART = 1 << 29
_ROWS_AT_ONCE = 4096
_TABLE_CELLS = 1 << 24


class AncestorDistances:
    """The number of links from concepts up to each subsumer, cached as far as memory allows."""

    def __init__(self, ontology: Ontology) -> None:
        self._ontology, self._taxonomy, self._root = ontology, ontology.taxonomy, len(ontology)
        remembered = lru_cache(ontology.taxonomy.room)
        self.upward, self.nearest = remembered(self._upward), remembered(self._nearest)
        self.shortest, self.height = remembered(self._shortest), cache(self._height)

    def _upward(self, concept: int) -> dict[int, int]:
        links = self._taxonomy.ancestors(concept)
        return links | {self._root: max(links.values()) + 1}

    def _nearest(self, senses: tuple[int, ...]) -> dict[int, int]:
        """Return the links to each subsumer from whichever of a term's senses is nearest."""
        nearest = {self._root: _APART}
        for sense in senses:
            for subsumer, links in self.upward(sense).items():
                if links < nearest.get(subsumer, _APART):
                    nearest[subsumer] = links
        return nearest

    def _shortest(self, concept: int) -> dict[int, int]:
        """Return `upward`, allowing a way that goes up past a subsumer and comes down to it."""
        links = self.upward(concept)
        is_chain = len(set(links.values())) == len(links)
        return links if is_chain else links | self._taxonomy.short_cuts(concept)

    def _height(self, pos: str | None) -> int:
        """Return the longest way down from the root, the imagined one if there are several."""
        depths = self._taxonomy.max_depths[self._ontology.concepts(pos=pos)]
        return max(int(depths.max(initial=0)) + bool(np.count_nonzero(depths == 0) > 1), 1)


_distances_in = lru_cache(maxsize=4)(AncestorDistances)


class _AncestorTable:
    """The links up from some concepts or terms to each of their subsumers."""

    def __init__(self, distances: Sequence[dict[int, int]]) -> None:
        lists = Lists.of(distances)
        self.subsumers, columns = renumbered(lists.items)
        self._lists = Lists(lists.bounds, columns)
        self._links = np.fromiter(chain.from_iterable(map(dict.values, distances)), np.int64)

    def joined(self, left: Ints, right: Ints) -> Iterator[tuple[slice, Ints, Ints, Ints, Ints]]:
        """Yield, for some pairs at a time, every subsumer of each left one.

        That is: those pairs, where each one's subsumers start, and for each subsumer its place in
        `subsumers` and the links from the left and from the right (`_APART` if it is not common).
        """
        width = len(self.subsumers)
        step = max(min(_ROWS_AT_ONCE, _TABLE_CELLS // max(width, 1)), 1)
        table = np.full(min(step, len(self._lists.bounds)) * width, _APART)
        for start in range(0, len(left), step):
            some = slice(start, start + step)
            others, other_of = renumbered(right[some])
            owners, theirs = self._lists.places(others)
            cells = owners * width + self._lists.items[theirs]
            table[cells] = self._links[theirs]
            rows, ours = self._lists.places(left[some])
            columns = self._lists.items[ours]
            sizes = np.diff(self._lists.bounds)[left[some]]
            from_right = table[(other_of * width)[rows] + columns]
            yield some, np.cumsum(sizes) - sizes, columns, self._links[ours], from_right
            table[cells] = _APART


# A key holds, from the top: depth, whether it is one of the senses, rank by name, and links.
_LINK_BITS, _RANK_BITS = 18, 24
_DEEPEST = 130_000
_IS_SENSE = 1 << _LINK_BITS + _RANK_BITS


class _LinkScorer(Scorer):
    needs_taxonomy = True

    def __init__(self, measure: Measure, batch: Batch) -> None:
        super().__init__(measure, batch)
        assert measure.formula is not None
        self._formula = measure.formula
        self._subsumption = batch.shared(Subsumption)
        self._ontology = self._subsumption.ontology
        self._distances = _distances_in(self._ontology)

    @cached_property
    def missing(self) -> Mask:
        return np.zeros(len(self.batch), dtype=bool)

    def ontology_alone(self) -> Floats:
        return self.values

    def notes(self) -> Notes:
        return self._subsumption.notes()

    def explain(self, pair: int) -> Iterator[Step]:
        if not np.isnan(self.values[pair]):
            a, b, subsumer, numbers = self._winner(pair)
            yield from self._subsumption.explain(a, b, subsumer)
            result = self.values[pair]
            yield Step("formula", worked(self.measure.name, self._formula, numbers, result))

    @abstractmethod
    def _winner(self, pair: int) -> tuple[int, int, int, dict[str, float]]:
        """Return the two senses, their subsumer, and the numbers in the formula."""


class PathScorer(_LinkScorer):
    """A formula of the shortest path between any senses of two terms."""

    def compute(self) -> Floats:
        subsumption = self._subsumption
        terms, left, right = subsumption.terms, subsumption.left, subsumption.right
        used = set(distinct(np.concatenate([left, right])).tolist())
        senses = [term.concepts if at in used else () for at, term in enumerate(terms)]
        table = _AncestorTable([self._distances.nearest(each) for each in senses])
        links = np.empty(len(left))
        for some, starts, _, from_left, from_right in table.joined(left, right):
            links[some] = np.minimum.reduceat(from_left + from_right, starts)
        self._numbers = {"links": np.where(links < _APART, links, np.nan)}
        if "height" in parameters(self._formula):
            kinds = [self._ontology.pos(each[0]) if each else None for each in senses]
            known = {pos: self._distances.height(pos) for pos in set(kinds)}
            heights = np.array([known[pos] for pos in kinds], dtype=float)
            self._numbers["height"] = np.maximum(heights[left], heights[right])
        return self._formula(**self._numbers)

    def _winner(self, pair: int) -> tuple[int, int, int, dict[str, float]]:
        terms, upward = self._subsumption.terms, self._distances.upward
        _, a, b, subsumer = min(
            (links + upward(b)[subsumer], a, b, subsumer)
            for a in terms[self._subsumption.left[pair]].concepts
            for b in terms[self._subsumption.right[pair]].concepts
            for subsumer, links in upward(a).items()
            if subsumer in upward(b)
        )
        return a, b, subsumer, {name: each[pair] for name, each in self._numbers.items()}


class DepthScorer(_LinkScorer):
    """A formula of the common subsumer that is furthest from a root, for the best two senses."""

    tile = 256

    def compute(self) -> Floats:
        subsumption = self._subsumption
        if self._ontology.taxonomy.height > _DEEPEST:
            raise InputError(f"wup takes a taxonomy of up to {_DEEPEST:,} levels. Try path or lch.")
        senses, places = renumbered(subsumption.senses.items)
        lists = Lists(subsumption.senses.bounds, places)
        self._pair, a, b = lists.cross(subsumption.left, subsumption.right)
        table = _AncestorTable([self._distances.shortest(sense) for sense in senses.tolist()])
        by_rank, ranks, depths = self._ranked(table.subsumers)
        best = np.empty(len(a), dtype=np.int64)
        for some, starts, columns, from_a, from_b in table.joined(a, b):
            # One number orders the subsumers and carries the links of the one that comes first.
            keys = ranks[columns] + from_a + from_b + ((from_a == 0) | (from_b == 0)) * _IS_SENSE
            best[some] = np.maximum.reduceat(np.where(from_b < _APART, keys, -1), starts)
        chosen = by_rank[best % _IS_SENSE >> _LINK_BITS]
        self._rows = senses[a], senses[b], table.subsumers[chosen]
        self._numbers = {"links": (best % (1 << _LINK_BITS)).astype(float), "depth": depths[chosen]}
        self._scores = self._formula(**self._numbers)
        return best_of(self._scores, self._pair, len(self.batch))

    def _ranked(self, subsumers: Ints) -> tuple[Ints, Ints, Floats]:
        """Return the subsumers from the last name to the first, their keys, and depths from 1."""
        ontology, taxonomy = self._ontology, self._ontology.taxonomy
        concepts = subsumers[:-1].tolist()  # The last is the imagined root.
        names = [*map(ontology.id, concepts), ""]
        by_rank = np.array(sorted(range(len(names)), key=names.__getitem__, reverse=True))
        # In NLTK the imagined root wins a tie with the top of one of WordNet's trees of verbs.
        levels = [int(taxonomy.min_depths[at]) + 1 for at in concepts]
        levels = [
            0 if level == 1 and ontology.pos(at) == "v" else level
            for at, level in zip(concepts, levels, strict=True)
        ]
        keys = np.array([*levels, 0]) * 2 * _IS_SENSE + (np.argsort(by_rank) << _LINK_BITS)
        return by_rank, keys, np.append(taxonomy.max_depths[concepts] + 1.0, 1.0)

    def _winner(self, pair: int) -> tuple[int, int, int, dict[str, float]]:
        row = winner(self._scores, self._pair, pair)
        a, b, subsumer = (int(column[row]) for column in self._rows)
        return a, b, subsumer, {name: float(each[row]) for name, each in self._numbers.items()}
