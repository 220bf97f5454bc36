"""Many sparse vectors in flat arrays, so that one call adds or multiplies them all."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_engine.index.executors import check_cancelled, cores, on_threads
from corpus_engine.kernels import sparse_vectors as kernels
from measures.arrays import Floats, Ints, as_grid

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_PAIRS_A_THREAD = 1000


class Vector(NamedTuple):
    """A sparse vector with no negative value."""

    columns: Ints
    values: Floats

    def times(self, other: "Vector") -> "Vector":
        """Return the products in the columns that both have, largest first."""
        columns, own, others = np.intersect1d(self.columns, other.columns, True, True)
        return Vector(columns, self.values[own] * other.values[others]).largest_first()

    def largest_first(self) -> "Vector":
        """Return the same vector with its largest values first."""
        order = np.argsort(-self.values, kind="stable")
        return Vector(self.columns[order], self.values[order])


class Vectors:
    """Numbered sparse vectors with no negative value, whose columns are all below `width`.

    A vector may repeat a column until it has been through `sums` or `without_repeats`.
    """

    def __init__(self, rows: kernels.Rows, width: int) -> None:
        self.rows, self.width = rows, width

    @classmethod
    def of(cls, sizes: Sequence[int] | Ints, columns: NDArray[Any], values: Any) -> "Vectors":
        """Return the vectors that lie end to end in `columns` and `values`."""
        stops = np.cumsum(sizes, dtype=np.int64)
        cells = np.asarray(columns, np.int32), np.asarray(values, np.float32)
        starts = stops - np.asarray(sizes, np.int64)
        return cls(kernels.Rows(starts, stops, *cells), int(columns.max(initial=0)) + 1)

    @classmethod
    def empty(cls, count: int) -> "Vectors":
        """Return so many vectors of zeros."""
        return cls.of([0] * count, np.empty(0, np.int32), [])

    @classmethod
    def placed(cls, found: Iterable[tuple[list[int], "Vectors"]], count: int) -> "Vectors":
        """Return `count` vectors: those found, each at its given place, and zeros elsewhere."""
        several, rows = [cls.empty(1)], np.zeros(count, np.int64)
        for places, vectors in found:
            rows[places] = sum(map(len, several)) + np.arange(len(places))
            several.append(vectors)
        return cls.concatenate(several).take(rows)

    @classmethod
    def concatenate(cls, several: Sequence["Vectors"]) -> "Vectors":
        """Return the vectors of each in turn, in arrays of their own."""
        columns, values = [np.empty(0, np.int32)], [np.empty(0, np.float32)]
        for each in several:
            for run in each._runs():
                columns.append(each.rows.columns[run])
                values.append(each.rows.values[run])
        sizes = np.concatenate([each.sizes for each in several])
        stops = np.cumsum(sizes)
        rows = kernels.Rows(stops - sizes, stops, np.concatenate(columns), np.concatenate(values))
        return cls(rows, max(each.width for each in several))

    def __len__(self) -> int:
        return len(self.rows.starts)

    def __getitem__(self, number: int) -> Vector:
        starts, stops, columns, values = self.rows
        own = slice(starts[number], stops[number])
        return Vector(columns[own].astype(np.int64), values[own].astype(np.float64))

    @property
    def sizes(self) -> Ints:
        """The number of values in each vector."""
        return self.rows.stops - self.rows.starts

    def take(self, numbers: Sequence[int] | Ints) -> "Vectors":
        """Return some of the vectors, without copying their values."""
        starts, stops, columns, values = self.rows
        at = np.asarray(numbers, np.int64)
        return Vectors(kernels.Rows(starts[at], stops[at], columns, values), self.width)

    def sums(self, owners: Ints, rows: Ints, weights: Floats, count: int) -> "Vectors":
        """Return `count` sums: `rows[i]` times `weights[i]` is in sum `owners[i]`, which rise."""
        return self._merge(owners, rows, weights, count, keeps_largest=False)

    def total(self) -> Vector:
        """Return the sum of all the vectors."""
        count = len(self)
        return self.sums(np.zeros(count, np.int64), np.arange(count), np.ones(count), 1)[0]

    def without_repeats(self, *, keeps_largest: bool = False) -> "Vectors":
        """Return each vector with the sum, or the largest, of the values of a repeated column."""
        each = np.arange(len(self))
        return self._merge(each, each, np.ones(len(self)), len(self), keeps_largest)

    def normalize(self, power: float = 1) -> "Vectors":
        """Raise the values to a power and scale each vector to length 1, in place."""
        if power != 1:
            # In single precision, the power would differ from one processor to another.
            self.rows.values[:] = self.rows.values.astype(np.float64) ** power
        kernels.normalize_rows(self.rows, len(self))
        return self

    def dot_products(self, left: Ints, right: Ints) -> Floats:
        """Return for each pair the sum of its vectors' products."""
        if not (grid := as_grid(left, right)):
            return self._pair_by_pair(left, right, keeps_largest=False)
        products: Floats = (self._matrix(grid.rows) @ self._matrix(grid.columns).T).toarray()
        return grid.by_pair(products)

    def largest_products(self, left: Ints, right: Ints) -> Floats:
        """Return for each pair the largest of its vectors' products."""
        return self._pair_by_pair(left, right, keeps_largest=True)

    def _runs(self) -> list[slice]:
        """Return where the vectors lie, with those that follow one another as one slice."""
        starts, stops = self.rows.starts, self.rows.stops
        if not len(self):
            return []
        breaks = starts[1:] != stops[:-1]
        firsts, lasts = starts[1:][breaks].tolist(), stops[:-1][breaks].tolist()
        return [*map(slice, [starts[0], *firsts], [*lasts, stops[-1]])]

    def _merge(
        self, owners: Ints, rows: Ints, weights: Floats, count: int, keeps_largest: bool
    ) -> "Vectors":
        """Return what `sums` does, or in place of each column's sum its largest value."""
        check_cancelled()
        groups = kernels.Groups(np.searchsorted(owners, np.arange(count + 1)), rows, weights, count)
        room = min(self.take(rows).sizes.sum(), count * self.width) + 1
        starts, stops = np.empty((2, count), np.int64)
        out = kernels.Rows(starts, stops, np.empty(room, np.int32), np.empty(room, np.float32))
        end = kernels.merge_rows(self.rows, groups, keeps_largest, np.zeros(self.width), out)
        return Vectors(out._replace(columns=out.columns[:end], values=out.values[:end]), self.width)

    def _pair_by_pair(self, left: Ints, right: Ints, keeps_largest: bool) -> Floats:
        """Return the sum or the largest of each pair's products, on several threads if many."""
        check_cancelled()
        found = np.empty(len(left))

        def multiply(pairs: Ints) -> None:
            """Fill in `found` for these pairs, which are sorted by their left vector."""
            dense, out = np.zeros(self.width, np.float32), np.empty(len(pairs))
            a, b = left[pairs], right[pairs]
            kernels.multiply_rows(self.rows, a, b, len(pairs), keeps_largest, dense, out)
            found[pairs] = out

        threads = min(cores(), 1 + len(left) // _PAIRS_A_THREAD)
        on_threads(multiply, np.array_split(np.argsort(left), threads))
        return found

    def _matrix(self, numbers: Ints) -> "csr_array":
        """Return some of the vectors as the rows of a SciPy matrix."""
        from scipy.sparse import csr_array

        _, stops, columns, values = Vectors.concatenate([self.take(numbers)]).rows
        arrays = values.astype(np.float64), columns, np.append(0, stops)
        return csr_array(arrays, (len(numbers), self.width))
