"""The baselines that count links and ignore the corpus, with NLTK's conventions.

They look at every common subsumer, as a concept with two parents can offer a short cut past the
least one. A root is imagined above everything, one link beyond a concept's furthest subsumer.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from corpus_engine import InputError
from measures.arrays import Floats, GroupBy, Ints, Lists, distinct, renumber, where_true
from measures.batch import Batch, Measure, Notes, Scorer
from measures.explanations import Step, formula_step, parameters
from measures.ontology import Ontology
from measures.scorers.subsumers import Subsumption

MAX_LEVELS = 130_000
"""The deepest taxonomy that `wup` takes: two ways up must fit in `_LINK_BITS`."""
_APART = 1 << 29
"""Stands for the links to a concept that is no subsumer."""
_ROWS_AT_ONCE = 4096
_TABLE_CELLS = 1 << 24
# `wup` ranks subsumers by one integer. From its top bits down, that holds the depth, whether the
# subsumer is one of the two senses, its rank by name, and the links between the senses.
_LINK_BITS, _RANK_BITS = 18, 24
_IS_SENSE = 1 << _LINK_BITS + _RANK_BITS


class AncestorDistances:
    """The number of links from concepts up to each subsumer, cached as far as memory allows."""

    def __init__(self, ontology: Ontology) -> None:
        self._ontology, self._taxonomy, self._root = ontology, ontology.taxonomy, len(ontology)
        remembered = lru_cache(ontology.taxonomy.cache_capacity)
        self.upward, self.nearest = remembered(self._upward), remembered(self._nearest)
        self.shortest, self.height = remembered(self._shortest), cache(self._height)

    def _upward(self, concept: int) -> dict[int, int]:
        """Return the links from a concept up to each subsumer, the imagined root among them."""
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
        return links if is_chain else links | self._taxonomy.shortest_distances(concept)

    def _height(self, pos: str | None) -> int:
        """Return the longest way down from the root, the imagined one if there are several."""
        depths = self._taxonomy.max_depths[self._ontology.concepts(pos=pos)]
        return max(int(depths.max(initial=0)) + bool(np.count_nonzero(depths == 0) > 1), 1)


_distances_in = lru_cache(maxsize=4)(AncestorDistances)


class _Meetings(NamedTuple):
    """Some pairs, and a row for each subsumer of each pair's left concept."""

    pairs: slice
    starts: Ints
    """For each pair, its first row."""
    subsumer: Ints
    """A place in `_AncestorTable.subsumers`."""
    from_left: Ints
    from_right: Ints
    """The links up to the subsumer, or `_APART` if it is not above the right concept."""


class _AncestorTable:
    """The links up from some concepts or terms to each of their subsumers."""

    def __init__(self, distances: Sequence[dict[int, int]]) -> None:
        lists = Lists.of(distances)
        self.subsumers, columns = renumber(lists.items)
        self._lists = Lists(lists.bounds, columns)
        self._links = np.fromiter(chain.from_iterable(map(dict.values, distances)), np.int64)

    def meetings(self, left: Ints, right: Ints) -> Iterator[_Meetings]:
        """Yield the links from both sides to each subsumer, for some pairs at a time."""
        width = len(self.subsumers)
        step = max(min(_ROWS_AT_ONCE, _TABLE_CELLS // max(width, 1)), 1)
        table = np.full(min(step, len(self._lists.bounds)) * width, _APART)
        for start in range(0, len(left), step):
            some = slice(start, start + step)
            others, other_of = renumber(right[some])
            owners, theirs = self._lists.places(others)
            cells = owners * width + self._lists.items[theirs]
            table[cells] = self._links[theirs]
            rows, ours = self._lists.places(left[some])
            columns = self._lists.items[ours]
            sizes = self._lists.sizes[left[some]]
            from_right = table[(other_of * width)[rows] + columns]
            yield _Meetings(some, np.cumsum(sizes) - sizes, columns, self._links[ours], from_right)
            table[cells] = _APART


class _LinkScorer(Scorer):
    """What the measures that count links share: their notes and their explanation."""

    needs_taxonomy = True
    reads_counts = False
    _arguments: dict[str, Floats]
    """The formula's arguments in each row, which `compute` sets."""

    def __init__(self, measure: Measure, batch: Batch) -> None:
        super().__init__(measure, batch)
        self._formula = measure.require_formula()
        self._subsumption = batch.shared(Subsumption)
        self._ontology = self._subsumption.ontology
        self._distances = _distances_in(self._ontology)

    def ontology_alone(self) -> Floats:
        """Return the scores, in which the corpus has no part."""
        return self.values

    def notes(self) -> Notes:
        """Yield why a pair has no senses to compare."""
        return self._subsumption.notes()

    def explain(self, pair: int) -> Iterator[Step]:
        """Yield the paths from one pair's best senses up to their subsumer, and the formula."""
        if not np.isnan(self.values[pair]):
            row, a, b, subsumer = self._best_senses(pair)
            yield from self._subsumption.explain(a, b, subsumer)
            numbers = {name: float(each[row]) for name, each in self._arguments.items()}
            yield formula_step(self.measure.name, self._formula, numbers, self.values[pair])

    @abstractmethod
    def _best_senses(self, pair: int) -> tuple[int, int, int, int]:
        """Return a pair's row in `_arguments`, its two best senses, and their subsumer."""


class PathScorer(_LinkScorer):
    """A formula of the shortest path between any senses of two terms."""

    def compute(self) -> Floats:
        """Return the formula of each pair's fewest links, and of the taxonomy's height."""
        subsumption = self._subsumption
        terms, left, right = subsumption.terms, subsumption.left, subsumption.right
        used = set(distinct(np.concatenate([left, right])).tolist())
        senses = [term.concepts if at in used else () for at, term in enumerate(terms)]
        table = _AncestorTable([self._distances.nearest(each) for each in senses])
        links = np.empty(len(left))
        for some, starts, _, from_left, from_right in table.meetings(left, right):
            links[some] = np.minimum.reduceat(from_left + from_right, starts)
        self._arguments = {"links": np.where(links < _APART, links, np.nan)}
        if "height" in parameters(self._formula):
            kinds = [self._ontology.pos(each[0]) if each else None for each in senses]
            known = {pos: self._distances.height(pos) for pos in set(kinds)}
            heights = np.array([known[pos] for pos in kinds], dtype=float)
            self._arguments["height"] = np.maximum(heights[left], heights[right])
        return self._formula(**self._arguments)

    def _best_senses(self, pair: int) -> tuple[int, int, int, int]:
        """Return the pair's own row, the two senses that are nearest, and where they meet."""
        terms, upward = self._subsumption.terms, self._distances.upward
        _, a, b, subsumer = min(
            (links + upward(b)[subsumer], a, b, subsumer)
            for a in terms[self._subsumption.left[pair]].concepts
            for b in terms[self._subsumption.right[pair]].concepts
            for subsumer, links in upward(a).items()
            if subsumer in upward(b)
        )
        return pair, a, b, subsumer


class DepthScorer(_LinkScorer):
    """A formula of the common subsumer that is furthest from a root, for the best two senses."""

    tile = 256

    def compute(self) -> Floats:
        """Return for each pair the formula's best value over a row for each two senses."""
        subsumption = self._subsumption
        if self._ontology.taxonomy.height > MAX_LEVELS:
            raise InputError(
                f"wup takes a taxonomy of up to {MAX_LEVELS:,} levels. Try path or lch."
            )
        senses, places = renumber(subsumption.senses.items)
        lists = Lists(subsumption.senses.bounds, places)
        pair, a, b = lists.cross(subsumption.left, subsumption.right)
        self._by_pair = GroupBy(pair, len(self.batch))
        table = _AncestorTable([self._distances.shortest(sense) for sense in senses.tolist()])
        by_rank, ranks, depths = self._rank_subsumers(table.subsumers)
        best = np.empty(len(a), dtype=np.int64)
        for some, starts, columns, from_a, from_b in table.meetings(a, b):
            # One number orders the subsumers and carries the links of the one that comes first.
            keys = ranks[columns] + from_a + from_b + ((from_a == 0) | (from_b == 0)) * _IS_SENSE
            best[some] = np.maximum.reduceat(np.where(from_b < _APART, keys, -1), starts)
        chosen = by_rank[best % _IS_SENSE >> _LINK_BITS]
        self._rows = senses[a], senses[b], table.subsumers[chosen]
        self._arguments = {
            "links": (best % (1 << _LINK_BITS)).astype(float),
            "depth": depths[chosen],
        }
        self._scores = self._formula(**self._arguments)
        return self._by_pair.best(self._scores)

    def _rank_subsumers(self, subsumers: Ints) -> tuple[Ints, Ints, Floats]:
        """Return the subsumers from the last name to the first, their keys, and depths from 1."""
        ontology, taxonomy = self._ontology, self._ontology.taxonomy
        concepts = subsumers[:-1].tolist()  # The last is the imagined root.
        names = [*map(ontology.id, concepts), ""]
        by_rank = np.array(sorted(range(len(names)), key=names.__getitem__, reverse=True))
        # In NLTK the imagined root wins a tie with the top of one of WordNet's trees of verbs.
        levels = np.append(taxonomy.min_depths[concepts].astype(np.int64) + 1, 0)
        levels[[at for at in where_true(levels == 1) if ontology.pos(concepts[at]) == "v"]] = 0
        keys = levels * 2 * _IS_SENSE + (np.argsort(by_rank) << _LINK_BITS)
        return by_rank, keys, np.append(taxonomy.max_depths[concepts] + 1.0, 1.0)

    def _best_senses(self, pair: int) -> tuple[int, int, int, int]:
        """Return the pair's best row, with that row's two senses and subsumer."""
        row = self._by_pair.best_row(self._scores, pair)
        assert row is not None
        a, b, subsumer = (int(column[row]) for column in self._rows)
        return row, a, b, subsumer
