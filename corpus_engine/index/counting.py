"""Runs a plan as a map over the shards, on threads or on a cluster, and adds up the counts."""

import struct
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from corpus_engine.errors import SourceError
from corpus_engine.index import scratch
from corpus_engine.index.executors import Workers, check_cancelled, cores, on_threads, round_robin
from corpus_engine.index.open_index import OpenIndex
from corpus_engine.index.planner import Plan, plan_for
from corpus_engine.index.scratch import Workspace
from corpus_engine.kernels import execution, pairs, runtime
from corpus_engine.kernels.intrinsics import I32, I64
from corpus_engine.query import QueryLike, Term, as_tree
from corpus_engine.query.tree import Node, leaves

BATCH = 500_000
"""The queries in one plan, which bounds the memory that a longer list needs."""
MOST_ARENA_BYTES = 512 << 20
"""A batch whose program and sets would take more on one thread is cut into smaller ones."""
PATIENCE = 2_000_000
"""Work that should take fewer nanoseconds gains too little from other threads."""
PASS_COST = 4
"""The nanoseconds a token of a pass over the token stream."""

_MAKING_STREAMS_COST = 12
_LISTING_PATIENCE = 100_000_000
_FOREVER = 1 << 62
_MANY_QUERIES = 400
_MANY_CELLS = 25_000_000
"""Each thread fills a matrix of its own, so a larger one gets a single thread."""
_write_request = struct.Struct(f"{len(execution.Request._fields)}q").pack_into

_Task = Callable[[Workspace], Any]
"""Calls a kernel, and returns its output, or else the integer with which it gave up."""


class _Job(NamedTuple):
    contents: OpenIndex
    passage: int
    plan: Plan
    task: _Task
    is_divisible: bool = False


class _TooLarge(Exception):
    """A divisible job needs more memory than a thread may have."""


def count_query(index: OpenIndex, passage: int, query: QueryLike, cluster: Workers | None) -> int:
    """Count one query."""
    job = _Job(index, passage, plan_for([query], index.rule), _one_count)
    return int(_summed(job, cluster)[0])


def count_queries(
    index: OpenIndex, passage: int, queries: Sequence[QueryLike], cluster: Workers | None
) -> I64:
    """Count each query in passages of that many tokens, or in documents for 0."""
    counts, done, most = np.empty(len(queries), np.int64), 0, BATCH
    while batch := queries[done : done + most]:
        check_cancelled()
        job = _Job(index, passage, plan_for(batch, index.rule), _counts, len(batch) > 1)
        # Linking a large plan only to learn that it is large would cost as much again.
        is_large = _MANY_QUERIES < len(batch) < max(job.plan[2:4])
        try:
            counts[done : done + len(batch)] = _summed(job, cluster, 0 if is_large else PATIENCE)
            done += len(batch)
        except _TooLarge:
            most = max(1, len(batch) // 4)
    return counts


def count_pairs(
    index: OpenIndex, passage: int, rows: list[Term], columns: list[Term], cluster: Workers | None
) -> I64:
    """Count the units that hold both terms, for each row and each column."""
    if not rows or not columns:
        return np.zeros((len(rows), len(columns)), np.int64)
    is_square, shape = rows == columns, (len(rows), len(columns))
    plan = plan_for([(term,) for term in (rows if is_square else rows + columns)], index.rule)
    job = _Job(index, passage, plan, partial(_count_matrix, shape, is_square))
    cells = _summed(job, cluster, PATIENCE, len(rows) * len(columns) < _MANY_CELLS)
    if is_square:
        pairs.mirror(cells, len(cells))
    return cells


def list_matches(index: OpenIndex, passage: int, query: QueryLike) -> I64:
    """Return the stored numbers of the units that match a query, ascending."""
    job = _Job(index, passage, plan_for([query], index.rule), _units)
    return _summed(job, None, _LISTING_PATIENCE, is_shared=False)


def matches_within(index: OpenIndex, wanted: Sequence[Node], ranges: I64) -> I32:
    """Return a row (range, leaf, start, end) for each match of some leaves, in that order.

    A range is a row (shard, low, high) of positions that cuts no document, and the shards ascend.
    An end is the position after the shortest match that has that start.
    """
    return _spans_in(index, plan_for(wanted, index.rule), ranges)


def find_matches(
    index: OpenIndex, query: QueryLike, shards: Iterable[int] | None = None
) -> Iterator[tuple[int, I32, I32]]:
    """Yield each shard's number, and the starts and ends of the query's positive leaves in it.

    The starts are distinct and ascend. Each has the end of its shortest match.
    """
    wanted = list(dict.fromkeys(leaves(as_tree(query, index.rule))))
    plan, stored = plan_for(wanted, index.rule), index.manifest["shards"]
    for number in range(len(stored)) if shards is None else shards:
        check_cancelled()
        found = _spans_in(index, plan, np.array([number, 0, stored[number]["tokens"]]))
        if len(wanted) > 1:
            found = found[np.lexsort((found[:, 3], found[:, 2]))]
            found = found[np.diff(found[:, 2], prepend=-1) > 0]
        yield number, found[:, 2].copy(), found[:, 3].copy()


def _spans_in(index: OpenIndex, plan: Plan, ranges: I64) -> I32:
    ranges = np.ascontiguousarray(ranges, np.int64)
    return _run(_Job(index, 0, plan, partial(_spans, ranges)), 0, 1, _FOREVER, None)


def _one_count(space: Workspace) -> Any:
    found = space.count_units()
    return found if found < 0 else [space.words.item(space.result.item() >> 3)]


def _counts(space: Workspace) -> Any:
    return _output(space, space.count_units(), np.int64)


def _units(space: Workspace) -> Any:
    return _output(space, execution.list_units(*space.addresses), np.int64)


def _spans(ranges: I64, space: Workspace) -> Any:
    request, memory = space.addresses
    found = execution.list_spans(request, memory, ranges, ranges.size // 3)
    return _output(space, found, np.dtype((np.int32, 4)))


def _count_matrix(shape: tuple[int, int], is_square: bool, space: Workspace) -> Any:
    """Return the matrix of joint counts, or the status of the kernel if it stopped."""
    cells = np.zeros(shape, np.int64)
    request, memory = space.addresses
    return pairs.count_pairs(request, memory, shape[0], is_square, cells) or cells


def _output(space: Workspace, count: int, dtype: Any) -> Any:
    """Return a copy of the items that a kernel left in the arena."""
    if count < 0:
        return count
    return np.frombuffer(space.arena, dtype, count, space.result.item()).copy()


def _summed(
    job: _Job, cluster: Workers | None, patience: int = PATIENCE, is_shared: bool = True
) -> Any:
    """Run a job on all shards: here if it is light, and otherwise where it can be interrupted."""
    shards = len(job.contents.shards)
    if cluster:
        count = partial(_run_remotely, job, job.contents.manifest["dictionary"]["name"])
        outputs = list(cluster.map(count, round_robin(shards, cluster.size)))
    elif patience and (output := _run(job, 0, 1, patience, None)) is not None:
        return output
    else:
        stop, shares = np.zeros(1, np.int64), round_robin(shards, cores() if is_shared else 1)
        outputs = on_threads(lambda s: _run(job, s.start, s.step, _FOREVER, stop), shares, stop)
    total = np.require(outputs[0], requirements="W")
    for output in outputs[1:]:
        total += output
    return total


def _run_remotely(job: _Job, dictionary: str, share: range) -> Any:
    """Run a job's share on a Dask worker, which has opened the index for itself."""
    if job.contents.manifest["dictionary"]["name"] != dictionary:
        raise SourceError("the index was rebuilt after it was opened. Open it again.")
    return _run(job, share.start, share.step, _FOREVER, None)


def _run(job: _Job, first: int, stride: int, patience: int, stop: I64 | None) -> Any:
    """Run a job on every so many shards, and return its output, or None if it would take too long.

    The kernel is called again if it needs a larger arena, or the token streams.
    """
    index, passage, plan, task, is_divisible = job
    shards, plan_address = index.layout(passage).shards, plan.buffer_info()[0]
    space = own = scratch.take(index.most_tokens)
    streams = index.streams.ctypes.data if plan[1] > 10 * _MANY_QUERIES and index.has_streams else 0
    while True:
        if space.aimed_at() is not shards:
            space.target, space.aimed_at = _target(index, shards), weakref.ref(shards)
        flag = space.never_address if stop is None else stop.ctypes.data
        target = space.target.buffer_info()[0]
        _write_request(
            space.request, 0, target, plan_address, first, stride, patience, flag, streams, streams
        )
        output = task(space)
        if type(output) is not int or output == execution.TOO_SLOW:
            break
        if output == execution.NEEDS_STREAMS:
            streams = index.streams.ctypes.data
        elif is_divisible and space.used[0] > MOST_ARENA_BYTES:
            scratch.give_back(own)
            raise _TooLarge
        else:
            space = Workspace(space.tokens, 2 * int(space.used[0]))
    scratch.give_back(own)
    return None if type(output) is int else output


def _target(index: OpenIndex, shards: Any) -> "array[int]":
    """Return the words that a kernel reads as an `execution.Target`."""
    tokens = index.manifest["tokens"]
    cost = PASS_COST * index.tokens + (0 if index.has_streams else _MAKING_STREAMS_COST * tokens)
    facts = len(shards), tokens, index.is_sliced, cost
    return array("q", runtime.flatten(execution.Target(index.dictionary.tables, shards, *facts)))
