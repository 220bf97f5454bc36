"""Joint counts of all pairs of some nodes, by whichever of two methods suits each shard."""

from typing import NamedTuple

from corpus_engine.kernels.execution import TOO_SLOW, Request, start
from corpus_engine.kernels.intrinsics import I32, I64, as_ints, as_words, give_up, popcount
from corpus_engine.kernels.phrases import check_stop
from corpus_engine.kernels.runtime import kernel
from corpus_engine.kernels.sets import BITMAP, BREAK_EVEN, PACKED_POSITIONS, ShardSets

_CACHE_WORDS = 1 << 15
"""The words of bitmaps that stay in the processor's cache."""


class PairMatrix(NamedTuple):
    """The joint counts of two lists of nodes, to which each shard adds its own."""

    rows: I64
    height: int
    columns: I64
    width: int
    is_square: int
    """Rows and columns are the same nodes, so only the diagonal and below are filled."""
    cells: I64
    stop: I64

    def add_shard(self, sets: ShardSets) -> None:
        """Add a shard's joint counts by the method that is likely to be quicker."""
        rows = total_size(sets, self.rows, self.height)
        columns = total_size(sets, self.columns, self.width)
        # Rough costs in nanoseconds.
        share = 0.5 if self.is_square else 1.0
        by_units = 8 * rows + 4 * columns + share * rows * columns / sets.shard.units
        by_bitmaps = share * self.height * self.width * (4 + 0.1 * sets.shard.bitmap_words())
        if by_bitmaps < by_units or columns >= 2**31:
            self.add_by_bitmaps(sets)
        else:
            self.add_by_units(sets)

    def add_by_bitmaps(self, sets: ShardSets) -> None:
        """Add the size of the AND of each pair of bitmaps, a tile of columns at a time."""
        of_node, words = sets.of_node, sets.shard.bitmap_words()
        for i in range(self.height + self.width):
            node = self.rows[i] if i < self.height else self.columns[i - self.height]
            if of_node[node].form != BITMAP and of_node[node].size:
                of_node[node] = sets.copy_to_arena(of_node[node], sets.shard.units + 1)
        tile = max(1, _CACHE_WORDS // words)
        for first in range(0, self.width, tile):
            for row in range(first if self.is_square else 0, self.height):
                check_stop(self.stop)
                a, end = of_node[self.rows[row]], row + 1 if self.is_square else self.width
                for column in range(first, min(first + tile, end) if a.size else 0):
                    b = of_node[self.columns[column]]
                    if b.size:
                        both = count_both(as_words(a.data), as_words(b.data), words)
                        self.cells[row * self.width + column] += both

    def add_by_units(self, sets: ShardSets) -> None:
        """List the columns that each unit holds, and add those of each row's units to its cells."""
        work, units, total = sets.work, sets.shard.units, 0
        starts, ends = work.second, work.third
        for unit in range(units):
            ends[unit] = 0
        for column in range(self.width):
            members, size = sets.as_list(sets.of_node[self.columns[column]], work.first)
            for i in range(size):
                ends[members[i]] += 1
        for unit in range(units):
            starts[unit], ends[unit], total = total, total, total + ends[unit]
        held = as_ints(work.reserve(4 * total))
        for column in range(self.width):
            check_stop(self.stop)
            members, size = sets.as_list(sets.of_node[self.columns[column]], work.first)
            for i in range(size):
                held[ends[members[i]]] = column
                ends[members[i]] += 1
            if self.is_square:  # The units have only the columns up to this one so far.
                add_row(members, size, starts, ends, held, self.cells[column * self.width :])
        for row in range(0 if self.is_square else self.height):
            check_stop(self.stop)
            members, size = sets.as_list(sets.of_node[self.rows[row]], work.first)
            add_row(members, size, starts, ends, held, self.cells[row * self.width :])


def count_both(a: I64, b: I64, words: int) -> int:
    """Return the number of members that two bitmaps share."""
    total = 0
    for i in range(words):
        total += popcount(a[i] & b[i])
    return total


def add_row(members: I32, size: int, starts: I32, ends: I32, held: I32, cells: I64) -> None:
    """Add 1 to a row's cell for each column that each of its units holds."""
    for i in range(size):
        for at in range(starts[members[i]], ends[members[i]]):
            cells[held[at]] += 1


def total_size(sets: ShardSets, nodes: I64, count: int) -> float:
    """Return the sum of the sizes of some nodes' sets."""
    total = 0.0
    for i in range(count):
        total += sets.of_node[nodes[i]].size
    return total


@kernel
def count_pairs(requests: list[Request], height: int, is_square: int, cells: I64) -> int:
    """Fill a matrix whose rows are the first queries, and its columns the rest or the same."""
    request, run = requests[0], start(requests[0], 1)
    target, nodes, queries = run.target, run.program.answers, run.program.queries
    first = 0 if is_square else height
    matrix = PairMatrix(nodes, height, nodes[first:], queries - first, is_square, cells, run.stop)
    cell_cost = (4 + target.shards[0].units // 1000) * target.shard_count
    if run.schedule_answers() + height * matrix.width * cell_cost > request.patience:
        give_up(TOO_SLOW)
    for query in range(queries):
        nodes[query] >>= 1  # No term is negated.
    base = run.work.used[0]
    for number in range(request.first_shard, target.shard_count, request.stride):
        shard, run.work.used[0] = target.shards[number], base
        if shard.kept_units:
            run.evaluate(shard)
            sets = run.sets_in(shard)
            for query in range(queries):
                units = run.sets[nodes[query]]
                if shard.is_sliced() or units.form == PACKED_POSITIONS:
                    run.sets[nodes[query]] = sets.copy_to_arena(sets.in_slice(units), BREAK_EVEN)
            matrix.add_shard(sets)
    return 0


@kernel
def mirror(cells: I64, size: int) -> int:
    """Copy a square matrix's lower triangle over its upper one, in strips that fit the cache."""
    for first in range(0, size, 16):
        for row in range(first + 1, size):
            for column in range(first, min(first + 16, row)):
                cells[column * size + row] = cells[row * size + column]
    return size
