"""Subsumption. Instance links count, and the concepts on a cycle are one concept."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from measures.ontology.packed import Arrays, PackedLists, pack_lists

Concepts = NDArray[np.int32]
_Node = TypeVar("_Node")
_MOST_CACHED_CONCEPTS = 30_000
_MOST_CACHED_ANCESTORS = 2_000_000


class SubsumerTable(NamedTuple):
    """Parallel arrays, with an entry for each least common subsumer of each pair."""

    row: Concepts
    """A position in `left`."""
    column: Concepts
    """A position in `right`."""
    subsumer: Concepts


class Taxonomy:
    """The hierarchy of an ontology, over concept numbers.

    Wherever one concept of a cycle is returned, all of them are, at the same distance. Inside, a
    cycle or any other concept is a *group*, and groups are numbered from the top down.
    """

    def __init__(self, arrays: Arrays) -> None:
        self.min_depths: Concepts = arrays["min_depths"]
        """By concept, the links on the shortest path to a root, whose own depth is 0."""
        self.max_depths: Concepts = arrays["max_depths"]
        """By concept, the links on the longest path to a root."""
        self._arrays = arrays
        self._parents = PackedLists(arrays, "parents")
        self._children = PackedLists(arrays, "children")
        self._groups, self._members = arrays["groups"].data, PackedLists(arrays, "members")
        self._above = lru_cache(_MOST_CACHED_CONCEPTS)(PackedLists(arrays, "above").__getitem__)
        self._distances = lru_cache(self.cache_capacity)(partial(breadth_first, self._above))

    @cached_property
    def height(self) -> int:
        """The links on the longest path from any concept up to a root."""
        return int(self.max_depths.max(initial=0))

    @cached_property
    def cache_capacity(self) -> int:
        """How many concepts' ancestors can be held at once, however deep the taxonomy is."""
        largest_cycle = int(np.diff(self._arrays["members.starts"]).max(initial=1))
        return min(
            max(_MOST_CACHED_ANCESTORS // (self.height + largest_cycle), 16), _MOST_CACHED_CONCEPTS
        )

    @cached_property
    def descendant_counts(self) -> Concepts:
        """By concept, how many others it subsumes."""
        counts, above = self._arrays["descendants"], PackedLists(self._arrays, "above")
        if len(counts) < len(above):
            counts = np.array(_count_descendants([above[g] for g in range(len(above))]), np.int32)
        return counts[self._arrays["groups"]]

    @cached_property
    def is_linked(self) -> NDArray[np.bool_]:
        """By concept, whether it lies above or below another, apart from its own equivalents."""
        groups = self._arrays["groups"]
        return (self.max_depths > 0) | np.isin(groups, self._arrays["above"])

    def parents(self, concept: int) -> list[int]:
        """Return the concepts directly above one."""
        return self._parents[concept]

    def children(self, concept: int) -> list[int]:
        """Return the concepts directly below one."""
        return self._children[concept]

    def ancestors(self, concept: int) -> dict[int, int]:
        """Return the concept and its subsumers, nearest first, with the fewest links to each."""
        return self._by_member(self._distances(self._groups[concept]))

    def shortest_distances(self, concept: int) -> dict[int, int]:
        """Return `ancestors`, allowing a way that goes up past a subsumer and comes down to it."""
        links = dict(self._distances(self._groups[concept]))
        for group in sorted(links):
            for parent in self._above(group):
                links[group] = min(links[group], links[parent] + 1)
        return self._by_member(links)

    def descendants(self, concept: int) -> list[int]:
        """Return the concept and all that it subsumes, nearest first."""
        return list(breadth_first(self.children, concept))

    def path(self, concept: int, subsumer: int) -> list[int]:
        """Return a shortest chain of parents from `concept` up to `subsumer`, both included."""
        reached = breadth_first(self.parents, concept)
        # Going backwards leaves each parent with the nearest of its children.
        below = {parent: each for each in reversed(reached) for parent in self.parents(each)}
        chain = [subsumer]
        while chain[-1] != concept:
            chain.append(below[chain[-1]])
        return chain[::-1]

    def least_subsumers(self, a: int, b: int) -> list[int]:
        """Return the common subsumers that have no other common subsumer below them."""
        first, second = self._groups[a], self._groups[b]
        # Groups are numbered top down, so the later of two is no subsumer of the other.
        while first != second and len(above := self._above(max(first, second))) == 1:
            first, second = min(first, second), above[0]
        if first == second:
            return self._members[first]
        common = self._distances(first).keys() & self._distances(second).keys()
        least = common.difference(*map(self._above, common))
        return [member for group in sorted(least) for member in self._members[group]]

    def least_subsumer_table(self, left: Sequence[int], right: Sequence[int]) -> SubsumerTable:
        """Return `least_subsumers` for all of `left` × `right`, with no Python step for a pair.

        The result takes about 12 bytes a pair, so give a long `left` a slice at a time.
        """
        blocks = list(self._subsumer_blocks(left, right))
        size = sum(len(rows) * len(columns) for _, rows, columns in blocks)
        found, at = np.empty((len(SubsumerTable._fields), size), np.int32), 0
        for subsumer, rows, columns in blocks:
            end = at + len(rows) * len(columns)
            block = found[:, at:end].reshape(-1, len(rows), len(columns))
            block[0], block[1], block[2], at = rows[:, None], columns, subsumer, end
        return SubsumerTable(*found)

    def _subsumer_blocks(
        self, left: Sequence[int], right: Sequence[int]
    ) -> Iterator[tuple[int, Concepts, Concepts]]:
        """Yield each subsumer with the rows and columns for which it is the least common one.

        A common subsumer is least if two concepts reach it through none of the same children.
        """
        from_left, from_right = self._routes_up(left), self._routes_up(right)
        for group in sorted(from_left.keys() & from_right.keys()):
            routes = from_right[group]
            columns = np.array([each for route in routes.values() for each in route], np.int32)
            through: dict[int, list[slice]] = defaultdict(list)
            at = 0
            for children, arrived in routes.items():
                for child in children:
                    through[child].append(slice(at, at + len(arrived)))
                at += len(arrived)
            for children, arrived in from_left[group].items():
                apart = np.ones(len(columns), bool)
                for child in children:
                    for shared in through[child]:
                        apart[shared] = False
                if len(kept := columns[apart]):
                    for member in self._members[group]:
                        yield member, np.array(arrived, np.int32), kept

    def _routes_up(self, concepts: Sequence[int]) -> dict[int, dict[tuple[int, ...], list[int]]]:
        """Return for each subsumer the positions in `concepts` that lie below it.

        They are grouped by which of the subsumer's children they reach it through.
        """
        arrivals: dict[int, dict[tuple[int, ...], list[int]]] = defaultdict(dict)
        for position, concept in enumerate(concepts):
            distances = self._distances(self._groups[concept])
            through: dict[int, tuple[int, ...]] = dict.fromkeys(distances, ())
            for group in distances:
                for parent in self._above(group):
                    through[parent] += (group,)
            for group, children in through.items():
                arrivals[group].setdefault(children, []).append(position)
        return arrivals

    def _by_member(self, by_group: dict[int, int]) -> dict[int, int]:
        """Turn distances by group into distances by concept."""
        return {member: up for group, up in by_group.items() for member in self._members[group]}


def breadth_first(
    neighbours: Callable[[_Node], Iterable[_Node]], *starts: _Node
) -> dict[_Node, int]:
    """Return `starts` and the nodes that they lead to, nearest first, with their distances."""
    distances = dict.fromkeys(starts, 0)
    queue = [*distances]
    for node in queue:
        for neighbour in neighbours(node):
            if neighbour not in distances:
                distances[neighbour] = distances[node] + 1
                queue.append(neighbour)
    return distances


_Parents = Sequence[Sequence[int]]
# Counting descendants is the one step that a tangled graph makes worse than linear.
_STEPS_A_CONCEPT = 100


def pack_taxonomy(parents: _Parents) -> Arrays:
    """Pack the graph as given, and as `groups`: one for each cycle or other concept, top down."""
    members = list(_strong_components(parents))
    groups = [0] * len(parents)
    for group, concepts in enumerate(members):
        for concept in concepts:
            groups[concept] = group
    above = [
        [*dict.fromkeys(groups[p] for c in concepts for p in parents[c] if groups[p] != group)]
        for group, concepts in enumerate(members)
    ]
    children: list[list[int]] = [[] for _ in parents]
    for child, row in enumerate(parents):
        for parent in row:
            children[parent].append(child)
    shortest: list[int] = []
    longest: list[int] = []
    for row in above:
        shortest.append(1 + min(map(shortest.__getitem__, row), default=-1))
        longest.append(1 + max(map(longest.__getitem__, row), default=-1))
    counts = _count_descendants(above, _STEPS_A_CONCEPT * len(above))
    return {
        "groups": np.array(groups, np.int32),
        "min_depths": np.array(shortest, np.int32)[groups],
        "max_depths": np.array(longest, np.int32)[groups],
        "descendants": np.array(counts, np.int32),
        **pack_lists("parents", parents),
        **pack_lists("children", children),
        **pack_lists("members", members),
        **pack_lists("above", above),
    }


def _strong_components(parents: _Parents) -> Iterator[list[int]]:
    """Yield the strongly connected components, ancestors first, by Tarjan's method."""
    # `low` is the first place in `pending`, from 1, that a node leads to. It is 0 until it is seen.
    finished = len(parents) + 1
    low = [0] * len(parents)
    pending: list[int] = []
    for start in range(len(parents)):
        if low[start]:
            continue
        pending.append(start)
        low[start] = 1
        trail = [(start, 1, iter(parents[start]))]
        while trail:
            node, place, rest = trail[-1]
            for parent in rest:
                if not low[parent]:
                    pending.append(parent)
                    low[parent] = len(pending)
                    trail.append((parent, len(pending), iter(parents[parent])))
                    break
            else:
                trail.pop()
                low[node] = min([place, *map(low.__getitem__, parents[node])])
                if low[node] == place:
                    component = sorted(pending[place - 1 :])
                    del pending[place - 1 :]
                    for member in component:
                        low[member] = finished
                    yield component


def _count_descendants(above: _Parents, steps: float = math.inf) -> list[int]:
    """Return how many groups lie below each, or an empty list if that takes over `steps`.

    First parents form a forest, whose subtrees just add up. A further parent hands a node's whole
    subtree to those ancestors that the first parent does not already lead to.
    """
    subtree = [1] * len(above)
    for node in reversed(range(len(above))):
        if above[node]:
            subtree[above[node][0]] += subtree[node]
    counts = [size - 1 for size in subtree]
    for node, row in enumerate(above):
        if len(row) > 1:
            reached: set[int] = set()
            _add_ancestors(above, row[:1], reached)
            for ancestor in _add_ancestors(above, row[1:], reached):
                counts[ancestor] += subtree[node]
            if (steps := steps - len(reached)) < 0:
                return []
    return counts


def _add_ancestors(above: _Parents, starts: Sequence[int], reached: set[int]) -> list[int]:
    """Add `starts` and their ancestors to `reached`, and return those that were new."""
    new = [node for node in starts if node not in reached]
    reached.update(new)
    for node in new:
        for parent in above[node]:
            if parent not in reached:
                reached.add(parent)
                new.append(parent)
    return new
