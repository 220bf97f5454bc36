"""What a batch's terms mean in a taxonomy, and the least common subsumers of their senses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from measures.arrays import (
    Grid,
    Ints,
    Lists,
    as_grid,
    distinct,
    distinct_pairs,
    mask_of,
    renumber,
    where_true,
)
from measures.batch import Batch, Notes
from measures.explanations import Step
from measures.ontology import Ontology, OntologyTerm
from measures.ontology.model import MAX_HINTS
from measures.queries import EVERYTHING
from measures.scorers.cooccurrence import TermCounts

Cells = NDArray[np.int32]
_UNKNOWN = OntologyTerm("", ())
MANY_SENSE_PAIRS = 2000
"""Fewer pairs of senses are quicker to search one by one."""
CELLS_A_PAIR = 20
"""The cells of a grid that take as long as searching one pair."""


class CommonSubsumers(NamedTuple):
    """A row for each least common subsumer of each pair of senses of each pair of terms."""

    pair: Ints
    a: Ints
    """A place in `Subsumption.senses.items`, as is `b`."""
    b: Ints
    subsumer: Ints


class SenseGrid(NamedTuple):
    """The senses of some terms against those of others, for pairs that fill most of a matrix."""

    terms: Grid
    rows: Lists
    """For each of `terms.rows`, the places of its senses in `Subsumption.senses.items`."""
    columns: Lists
    subsumers: Lists
    cells: Cells
    """For each item of `rows` and of `columns`, the number of a list in `subsumers`."""


class Subsumption:
    """The senses of a batch's terms, and where they meet.

    Text `i` is `terms[2i]` as a noun and `terms[2i + 1]` as a verb. `left` and `right` pick one.
    """

    def __init__(self, batch: Batch) -> None:
        ontology = batch.settings.hierarchy
        self.batch, self.ontology = batch, ontology
        self.root = len(ontology)
        """Stands as the subsumer of two concepts that have none."""
        self.terms = [
            term or _UNKNOWN for text in batch.texts for term in _as_noun_and_verb(ontology, text)
        ]
        self.senses = Lists.of([term.concepts for term in self.terms])
        is_noun, is_verb = (self.senses.sizes > 0).reshape(-1, 2).T
        self._is_known = is_noun | is_verb
        are_known = self._is_known[batch.left] & self._is_known[batch.right]
        as_verbs = are_known & ~(is_noun[batch.left] & is_noun[batch.right])
        self._are_mixed = as_verbs & ~(is_verb[batch.left] & is_verb[batch.right])
        self.are_placed = are_known & ~self._are_mixed
        """By pair, whether both terms have senses that can be compared."""
        self.left, self.right = (
            2 * side + (as_verbs | ~is_noun[side]) for side in (batch.left, batch.right)
        )

    @cached_property
    def term_counts(self) -> TermCounts:
        """The counts of the terms' base forms, or of a text's own words if it has no such sense."""
        labels = [term.label or self.batch.labels[at // 2] for at, term in enumerate(self.terms)]
        return TermCounts(self.batch.counts, labels, self.left, self.right)

    @cached_property
    def grid(self) -> SenseGrid | None:
        """The senses as a matrix, if the pairs fill enough of one."""
        terms = as_grid(self.left, self.right)
        if terms is None:
            return None
        rows, columns = map(self.senses.as_places().take, (terms.rows, terms.columns))
        left, right = (self.senses.items[side.items].tolist() for side in (rows, columns))
        return SenseGrid(terms, rows, columns, *_grid_subsumers(self.ontology, left, right))

    @cached_property
    def common(self) -> CommonSubsumers:
        """Where each two senses of each pair meet."""
        if grid := self.grid:
            pair, row, column = grid.rows.as_places().cross(
                grid.terms.row_of, grid.terms.column_of, grid.columns.as_places()
            )
            a, b = grid.rows.items[row], grid.columns.items[column]
            at, subsumers = grid.subsumers.members(grid.cells[row, column].astype(np.int64))
        else:
            pair, a, b = self.senses.as_places().cross(self.left, self.right)
            found, places = _paired_subsumers(self.ontology, *self.senses.items[[a, b]])
            at, subsumers = found.members(places)
        return CommonSubsumers(pair[at], a[at], b[at], subsumers)

    @cached_property
    def subsumers(self) -> Ints:
        """Each subsumer at which senses meet, once, in rising order."""
        if grid := self.grid:
            used = np.flatnonzero(mask_of(grid.cells, len(grid.subsumers.bounds)))
            return distinct(grid.subsumers.members(used)[1])
        return distinct(self.common.subsumer)

    def subsumer_labels(self) -> tuple[Lists, list[str]]:
        """Return for each of `subsumers` the terms that it may count as, and their names."""
        counts, is_union = self.batch.counts, self.batch.settings.synonyms == "union"
        lists, names = [], []
        for subsumer in self.subsumers.tolist():
            if subsumer == self.root:
                lists.append([EVERYTHING])
                names.append("")
                continue
            labels = self._nearest_labels(subsumer)
            options = [labels] if is_union and labels else [(label,) for label in labels]
            lists.append([counts.term(*option) for option in options])
            names += map(", ".join, options)
        return Lists.of(lists), names

    def _nearest_labels(self, concept: int) -> Sequence[str]:
        """Return a concept's labels, or if it has none, those of the nearest ones above that do.

        A wordnet that borrows English WordNet's hierarchy has words for only some concepts.
        """
        labels = self.ontology.labels
        if own := labels(concept):
            return own
        above = self.ontology.taxonomy.ancestors(concept)
        nearest = min((above[each] for each in above if labels(each)), default=0)
        return [label for each in sorted(above) if above[each] == nearest for label in labels(each)]

    def notes(self) -> Notes:
        """Yield why a pair has no senses to compare."""
        batch = self.batch
        yield from batch.notes_on_texts(self._why_unknown)
        for pair in where_true(self._are_mixed):
            a, b = batch.texts[batch.left[pair]], batch.texts[batch.right[pair]]
            yield pair, f"{a} and {b} are neither both nouns nor both verbs in {self.ontology.name}"

    @cached_property
    def _why_unknown(self) -> list[tuple[int, str]]:
        """The number of each text that is no noun or verb of the ontology, with a note."""
        return [
            (at, self.ontology.why_unknown(self.batch.texts[at], "nv", hint=nth < MAX_HINTS))
            for nth, at in enumerate(where_true(~self._is_known))
        ]

    def explain(self, a: int, b: int, subsumer: int, label: str = "") -> Iterator[Step]:
        """Yield the subsumer that won, and the way up to it from each of the two senses."""
        ontology = self.ontology
        if subsumer == self.root:
            yield Step("subsumer", f"none: {ontology.id(a)} and {ontology.id(b)} never meet")
            return
        text = ontology.id(subsumer)
        if label:
            text += f', as "{label}"' if ontology.labels(subsumer) else f', under "{label}"'
        yield Step("subsumer", text)
        for sense in (a, b):
            path = ontology.taxonomy.path(sense, subsumer)
            yield Step("path", " → ".join(map(ontology.id, path)))

    def explain_row(self, row: int, label: str = "") -> Iterator[Step]:
        """Yield the steps of `explain` for a row of `common`."""
        _, a, b, subsumer = (int(column[row]) for column in self.common)
        return self.explain(int(self.senses.items[a]), int(self.senses.items[b]), subsumer, label)


@lru_cache(maxsize=1 << 16)
def _as_noun_and_verb(
    ontology: Ontology, text: str
) -> tuple[OntologyTerm | None, OntologyTerm | None]:
    """Return a text's senses as a noun and as a verb. Each tile of a matrix asks again."""
    return ontology.noun_and_verb(text)


class _Chains:
    """Some concepts, and the way up from each to its nearest fork.

    A fork is a root, a concept with several parents, or one on a cycle.
    """

    def __init__(self, ontology: Ontology, concepts: Sequence[int]) -> None:
        self.concepts, taxonomy = concepts, ontology.taxonomy
        self._ancestors = taxonomy.ancestors
        self.forks: list[int] = []
        depths, seen, links = taxonomy.max_depths.data, set(), []
        for concept in concepts:
            while concept not in seen:
                seen.add(concept)
                above = taxonomy.parents(concept)
                if len(above) != 1 or depths[above[0]] == depths[concept]:  # Or on a cycle.
                    self.forks.append(concept)
                else:
                    links.append((depths[concept], concept, above[0]))
                    concept = above[0]
        self.parents = {concept: parent for _, concept, parent in sorted(links)}
        """Of every concept on the way that is no fork, each after its own parent."""

    def fill_rows(self, of_forks: Cells, others: Sequence[int], first: int) -> Cells:
        """Return a row of subsumers with `others` for each concept, given the rows of the forks.

        A cell that changes gets `first` plus the place in `parents` of the concept that subsumes.
        """
        under = defaultdict(list)
        for column, other in enumerate(others):
            for subsumer in self._ancestors(other):
                under[subsumer].append(column)
        table = np.empty((len(self.forks) + len(self.parents), len(others)), dtype=np.int32)
        table[: len(self.forks)] = of_forks
        rows = dict(zip(self.forks, count()))
        free = count(len(self.forks))
        for number, (concept, parent) in enumerate(self.parents.items(), first):
            rows[concept] = rows[parent]
            if columns := under.get(concept):
                rows[concept] = next(free)
                row = table[rows[concept]]
                row[:] = table[rows[parent]]
                row[columns[0] if len(columns) == 1 else columns] = number
        return table[[rows[concept] for concept in self.concepts]]


def _paired_subsumers(ontology: Ontology, left: Ints, right: Ints) -> tuple[Lists, Ints]:
    """Return lists of subsumers, and for `left[i]` with `right[i]` the number of their list."""
    taxonomy, root = ontology.taxonomy, len(ontology)
    if len(left) > MANY_SENSE_PAIRS:
        left, right = _climb_chains(ontology, left, right)
        apart = left != right
        grid = Grid.of(left[apart], right[apart])
        if 0 < grid.size <= CELLS_A_PAIR * len(left):
            lists, cells = _grid_subsumers(ontology, grid.rows.tolist(), grid.columns.tolist())
            # A concept is where it meets itself, unless it is on a cycle.
            same, places = renumber(left)
            own = Lists.of([taxonomy.least_subsumers(each, each) for each in same.tolist()])
            places[apart] = len(same) + grid.by_pair(cells)
            bounds = np.concatenate([own.bounds, own.bounds[-1] + lists.bounds[1:]])
            return Lists(bounds, np.concatenate([own.items, lists.items])), places
    firsts, seconds, places = distinct_pairs(left, right)
    least = map(taxonomy.least_subsumers, firsts.tolist(), seconds.tolist())
    return Lists.of([each or [root] for each in least]), places


def _climb_chains(ontology: Ontology, left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """Return pairs of concepts with the same least subsumers, among far fewer concepts.

    A concept that has one parent, and is not above the other concept, meets it where its parent
    does. That is sure to hold if it is above no fork and is the deeper of the two.
    """
    taxonomy = ontology.taxonomy
    chains = _Chains(ontology, distinct(np.concatenate([left, right])).tolist())
    parents, depths = np.arange(len(ontology)), taxonomy.max_depths.astype(np.int64)
    parents[[*chains.parents]] = [*chains.parents.values()]
    depths[[above for fork in chains.forks for above in taxonomy.ancestors(fork)]] = -1
    left, right, rows = left.copy(), right.copy(), np.arange(len(left))
    while len(rows):
        a, b = left[rows], right[rows]
        moves_a, moves_b = (a != b) & (depths[[a, b]] >= np.maximum(depths[[b, a]], 0))
        left[rows], right[rows] = np.where(moves_a, parents[a], a), np.where(moves_b, parents[b], b)
        rows = rows[moves_a | moves_b]
    return left, right


def _grid_subsumers(
    ontology: Ontology, left: Sequence[int], right: Sequence[int]
) -> tuple[Lists, Cells]:
    """Return lists of subsumers, and for each left and right concept the number of their list.

    Most concepts have one parent. Such a concept is the least subsumer of everything under it, and
    meets everything else where its parent does: its row is its parent's with a few cells changed.
    So only the forks, which are the roots and the concepts with several parents, need a search.
    `len(ontology)` stands as the subsumer of two concepts that have none.
    """
    rows, columns = _Chains(ontology, left), _Chains(ontology, right)
    met = ontology.taxonomy.least_subsumer_table(rows.forks, columns.forks)
    size = len(rows.forks) * len(columns.forks)
    cells = met.row * np.int64(len(columns.forks)) + met.column
    apart = np.flatnonzero(~mask_of(cells, size))
    lone = np.array([*columns.parents, *rows.parents], dtype=np.int64)
    owners = np.concatenate([cells, apart, size + np.arange(len(lone))])
    items = np.concatenate([met.subsumer, np.full(len(apart), len(ontology)), lone])
    bounds = np.concatenate([[0], np.cumsum(np.bincount(owners))])
    table = np.arange(size, dtype=np.int32).reshape(len(rows.forks), len(columns.forks))
    table = columns.fill_rows(table.T, rows.forks, size)
    table = rows.fill_rows(np.ascontiguousarray(table.T), right, size + len(columns.parents))
    return Lists(bounds, items[np.argsort(owners, kind="stable")]), table
