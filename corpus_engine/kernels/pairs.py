"""Joint counts of all pairs of some nodes, by whichever of two methods suits each shard."""

from typing import NamedTuple

from corpus_engine.kernels.execution import (
    FULL,
    TOO_SLOW,
    Execution,
    Memory,
    Request,
    evaluate,
    scheduled_cost,
    start_listing,
)
from corpus_engine.kernels.intrinsics import I32, I64, as_ints, as_words, popcount
from corpus_engine.kernels.postings import Shard
from corpus_engine.kernels.runtime import kernel
from corpus_engine.kernels.sets import (
    BITMAP,
    as_list,
    bitmap_words,
    in_slice,
    is_full,
    keep,
    reserve,
)

CACHE_WORDS = 1 << 15


class PairMatrix(NamedTuple):
    rows: I64
    row_count: int
    columns: I64
    column_count: int
    square: int
    """Rows and columns are the same nodes, so only the diagonal and below are filled."""
    cells: I64


def count_by_bitmaps(shard: Shard, run: Execution, matrix: PairMatrix) -> None:
    """AND each pair of bitmaps, a cache-sized tile of columns at a time."""
    for i in range(matrix.row_count + matrix.column_count):
        node = matrix.rows[i] if i < matrix.row_count else matrix.columns[i - matrix.row_count]
        if run.sets[node].form != BITMAP and run.sets[node].size:
            run.sets[node] = keep(shard, run.sets[node], run.matcher.work, 1, 0)
    words = bitmap_words(shard)
    tile = max(1, CACHE_WORDS // words)
    for first in range(0, matrix.column_count, tile):
        for row in range(first if matrix.square else 0, matrix.row_count):
            a = run.sets[matrix.rows[row]]
            if not a.size or run.matcher.stop[0]:
                continue
            for column in range(
                first, min(first + tile, row + 1 if matrix.square else matrix.column_count)
            ):
                b = run.sets[matrix.columns[column]]
                if b.size:
                    both = count_both(as_words(a.data), as_words(b.data), words)
                    matrix.cells[row * matrix.column_count + column] += both


def count_both(a: I64, b: I64, words: int) -> int:
    total = 0
    for i in range(words):
        total += popcount(a[i] & b[i])
    return total


def count_by_units(shard: Shard, run: Execution, matrix: PairMatrix) -> None:
    """List the columns that each unit holds, and then walk each row's units."""
    work, stop = run.matcher.work, run.matcher.stop
    starts, ends, spare = work.second, work.third, work.first
    for unit in range(shard.units):
        ends[unit] = 0
    for column in range(matrix.column_count):
        node = matrix.columns[column]
        members, size = as_list(shard, run.sets[node], spare)
        for i in range(size):
            ends[members[i]] += 1
    total = 0
    for unit in range(shard.units):
        starts[unit] = total
        total += ends[unit]
        ends[unit] = starts[unit]
    held = as_ints(reserve(work, 4 * total))
    if is_full(work):
        return
    for column in range(matrix.column_count):
        members, size = as_list(shard, run.sets[matrix.columns[column]], spare)
        for i in range(size):
            held[ends[members[i]]] = column
            ends[members[i]] += 1
        if matrix.square and not stop[0]:
            add_row(members, size, starts, ends, held, matrix.cells[column * matrix.column_count :])
    for row in range(0 if matrix.square else matrix.row_count):
        if stop[0]:
            return
        members, size = as_list(shard, run.sets[matrix.rows[row]], spare)
        add_row(members, size, starts, ends, held, matrix.cells[row * matrix.column_count :])


def add_row(members: I32, size: int, starts: I32, ends: I32, held: I32, cells: I64) -> None:
    """Add 1 to a row's cell for each column that each of its units holds."""
    for i in range(size):
        for at in range(starts[members[i]], ends[members[i]]):
            cells[held[at]] += 1


def total_size(run: Execution, nodes: I64, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += run.sets[nodes[i]].size
    return total


@kernel
def count_pairs(
    requests: list[Request], memories: list[Memory], row_count: int, square: int, cells: I64
) -> int:
    """Fill a matrix whose rows are the first queries, and its columns the rest or the same."""
    request, work = requests[0], memories[0].work
    target, run = request.target[0], start_listing(request, memories[0])
    if is_full(work):
        return FULL
    nodes, queries, base = run.matcher.program.answers, run.matcher.program.queries, work.used[0]
    for query in range(queries):
        nodes[query] >>= 1
    first_column = 0 if square else row_count
    matrix = PairMatrix(
        nodes, row_count, nodes[first_column:], queries - first_column, square, cells
    )
    cell_cost = 4 + target.shards[0].units // 1000
    cost = (
        scheduled_cost(target, run)
        + row_count * matrix.column_count * cell_cost * target.shard_count
    )
    if cost > request.patience:
        return TOO_SLOW
    for number in range(request.first_shard, target.shard_count, request.stride):
        shard, work.used[0] = target.shards[number], base
        if not shard.kept_units:
            continue
        evaluate(shard, number, run)
        if request.stop[0]:
            break
        if shard.kept_units < shard.units:
            for query in range(queries):
                units = in_slice(shard, run.sets[nodes[query]], work)
                run.sets[nodes[query]] = keep(shard, units, work, 0, 99)
        # Rough costs in nanoseconds.
        share = 0.5 if matrix.square else 1.0
        rows = total_size(run, matrix.rows, matrix.row_count)
        columns = total_size(run, matrix.columns, matrix.column_count)
        walking = 8 * rows + 4 * columns + share * rows * columns / shard.units
        anding = share * matrix.row_count * matrix.column_count * (4 + 0.1 * bitmap_words(shard))
        if anding < walking or columns >= 2**31:
            count_by_bitmaps(shard, run, matrix)
        else:
            count_by_units(shard, run, matrix)
        if is_full(work):
            return FULL
    return 0


@kernel
def mirror(cells: I64, size: int) -> int:
    """Copy a square matrix's lower triangle over its upper one, in strips that fit the cache."""
    for first in range(0, size, 16):
        for row in range(first + 1, size):
            for column in range(first, min(first + 16, row)):
                cells[column * size + row] = cells[row * size + column]
    return size
