"""Lists of lists and groups of rows as flat arrays, so that no Python runs once a pair."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, count
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Key = TypeVar("Key")

FEWEST_GRID_CELLS = 500
"""Fewer pairs than this are never computed as a matrix."""
_LEAST_GRID_FILL = 0.2


def ranges(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Return every number in every range, as the position of its range and the number itself."""
    sizes = stops - starts
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + np.repeat(stops - np.cumsum(sizes), sizes)


class Lists(NamedTuple):
    """Numbered lists of integers. List `i` is `items[bounds[i] : bounds[i + 1]]`."""

    bounds: Ints
    items: Ints

    @classmethod
    def of(cls, lists: Sequence[Collection[int]]) -> "Lists":
        """Return Python's lists, or the keys of its dicts, as flat arrays."""
        bounds = np.cumsum([0, *map(len, lists)], dtype=np.int64)
        return cls(bounds, np.fromiter(chain.from_iterable(lists), np.int64))

    @property
    def sizes(self) -> Ints:
        """The length of each list."""
        return np.diff(self.bounds)

    @property
    def owners(self) -> Ints:
        """For each item, the number of its list."""
        return np.repeat(np.arange(len(self.bounds) - 1), self.sizes)

    def places(self, numbers: Ints) -> tuple[Ints, Ints]:
        """Return the items of some lists, as a position in `numbers` and a place in `items`."""
        return ranges(self.bounds[numbers], self.bounds[numbers + 1])

    def members(self, numbers: Ints) -> tuple[Ints, Ints]:
        """Return the items of some lists, as a position in `numbers` and the item."""
        owners, places = self.places(numbers)
        return owners, self.items[places]

    def take(self, numbers: Ints) -> "Lists":
        """Return the lists with these numbers, in that order."""
        return Lists(np.append(0, np.cumsum(self.sizes[numbers])), self.members(numbers)[1])

    def as_places(self) -> "Lists":
        """Return the same lists, with each item replaced by its place in `items`."""
        return Lists(self.bounds, np.arange(len(self.items)))

    def cross(
        self, left: Ints, right: Ints, other: "Lists | None" = None
    ) -> tuple[Ints, Ints, Ints]:
        """Pair each item of list `left[i]` with each of `right[i]`, and return `i` and both items.

        `right` numbers the lists of `other`, if that is given.
        """
        owners, firsts = self.members(left)
        inner, seconds = (other or self).members(right[owners])
        return owners[inner], firsts[inner], seconds


class GroupBy(NamedTuple):
    """Rows in numbered groups, such as each pair's senses. A result has a value for each group."""

    groups: Ints
    """For each row, the number of its group."""
    size: int
    """The number of groups, of which some may have no row."""

    def any(self, rows: Mask | Ints) -> Mask:
        """Return which groups have one of these rows."""
        return mask_of(self.groups[rows], self.size)

    def sum(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return the sum of each group's values."""
        return np.bincount(self.groups, values, self.size)

    def mean(self, values: Floats) -> Floats:
        """Return the mean of each group's values, and `nan` for an empty group."""
        with np.errstate(invalid="ignore"):
            return self.sum(values) / np.bincount(self.groups, minlength=self.size)

    def best(self, values: Floats, *, lowest: bool = False) -> Floats:
        """Return each group's highest or lowest value. It is `nan` only if there is no other."""
        worst, better = (np.inf, np.minimum) if lowest else (-np.inf, np.maximum)
        groups, known = self.groups, ~np.isnan(values)
        if not known.all():
            values, groups = values[known], groups[known]
        best = np.full(self.size, worst)
        better.at(best, groups, values)
        return np.where(mask_of(groups, self.size), best, np.nan)

    def best_row(self, values: Floats, group: int, *, lowest: bool = False) -> int | None:
        """Return the row with one group's best value: the first on a tie, None if it is empty."""
        rows = np.flatnonzero(self.groups == group)
        order = np.argsort(values[rows] if lowest else -values[rows], kind="stable")
        return int(rows[order[0]]) if len(rows) else None

    def at_best(self, wanted: Floats, values: Floats, best: Floats) -> Floats:
        """Return `wanted` in each group's first row whose value is the group's `best`, or `nan`."""
        rows = np.flatnonzero(values == best[self.groups])
        first = np.full(self.size, len(values))
        np.minimum.at(first, self.groups[rows], rows)
        return np.append(wanted, np.nan)[first]


class Grid(NamedTuple):
    """Pairs as the cells of a matrix: pair `i` is `rows[row_of[i]]` and `columns[column_of[i]]`."""

    rows: Ints
    columns: Ints
    row_of: Ints
    column_of: Ints

    @classmethod
    def of(cls, left: Ints, right: Ints) -> "Grid":
        """Return the smallest matrix that holds the pairs."""
        (rows, row_of), (columns, column_of) = renumber(left), renumber(right)
        return cls(rows, columns, row_of, column_of)

    @property
    def size(self) -> int:
        """The number of cells."""
        return len(self.rows) * len(self.columns)

    def by_pair(self, matrix: NDArray[Any]) -> NDArray[Any]:
        """Return the cell of each pair in a matrix of this shape."""
        return matrix[self.row_of, self.column_of]


def as_grid(left: Ints, right: Ints) -> Grid | None:
    """Return the matrix that holds the pairs, if they fill enough of it to compute it whole."""
    if len(left) < FEWEST_GRID_CELLS:
        return None
    grid = Grid.of(left, right)
    return grid if len(left) >= _LEAST_GRID_FILL * grid.size else None


def places_by(keys: Iterable[Key | None]) -> dict[Key, list[int]]:
    """Return the positions at which each key stands, leaving out None."""
    places: dict[Key, list[int]] = {}
    for at, key in enumerate(keys):
        if key is not None:
            places.setdefault(key, []).append(at)
    return places


def factorize(items: Iterable[Key]) -> tuple[list[Key], Ints]:
    """Return the distinct items in the order first met, and each item's place among those."""
    places: dict[Key, int] = defaultdict(count().__next__)
    numbers = np.fromiter(map(places.__getitem__, items), np.int64)
    return list(places), numbers


def distinct(numbers: Ints) -> Ints:
    """Return each number once, in rising order. `np.unique` hashes, which is slower here."""
    ordered = np.sort(numbers)
    return ordered[np.diff(ordered, prepend=ordered[:1] - 1) != 0]


def distinct_pairs(left: Ints, right: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the two sides of the distinct pairs, sorted, and each pair's place among those."""
    width = int(right.max(initial=0)) + 1
    pairs, places = np.unique(left * width + right, return_inverse=True)
    return pairs // width, pairs % width, places


def renumber(numbers: Ints) -> tuple[Ints, Ints]:
    """Return the distinct ones of some small numbers, sorted, and each one's place among those."""
    found = mask_of(numbers, int(numbers.max(initial=0)) + 1)
    return np.flatnonzero(found), (np.cumsum(found) - 1)[numbers]


def mask_of(numbers: NDArray[np.integer], size: int) -> Mask:
    """Return which of the numbers below `size` are among `numbers`."""
    found = np.zeros(size, dtype=bool)
    found[numbers] = True
    return found


def where_true(mask: Mask) -> list[int]:
    """Return the positions at which a mask is true, as Python's integers."""
    return np.flatnonzero(mask).tolist()


def oriented(values: Floats, *, distance: bool = False, no_evidence: Mask | None = None) -> Floats:
    """Return scores that are higher for closer, with -inf for `nan` and for no evidence."""
    lacking = np.isnan(values) if no_evidence is None else np.isnan(values) | no_evidence
    return np.where(lacking, -np.inf, -values if distance else values)
