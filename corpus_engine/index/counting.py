"""Runs a plan as a map over the shards, on threads or on a cluster, and adds up the counts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from corpus_engine.errors import SourceError
from corpus_engine.index import scratch
from corpus_engine.index.executors import Workers, check_cancelled, cores, on_threads, round_robin
from corpus_engine.index.open_index import OpenIndex
from corpus_engine.index.planner import Plan, header_of, plan_for
from corpus_engine.index.scratch import Workspace
from corpus_engine.kernels import execution, pairs
from corpus_engine.kernels.intrinsics import I32, I64
from corpus_engine.kernels.lists import ARENA_FULL
from corpus_engine.kernels.runtime import NULL, GaveUp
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
MAKING_STREAMS_COST = 12
"""The nanoseconds a token of making the token stream, for an index that stores none."""

_LISTING_PATIENCE = 100_000_000
"""A listing has a single thread, so it leaves the caller's only in order to be interruptible."""
_FOREVER = 1 << 62
_MANY_QUERIES = 400
_MANY_CELLS = 25_000_000
"""Each thread fills a matrix of its own, so a larger one gets a single thread."""
_NEVER_STOP = np.zeros(1, np.int64)
_NEVER_STOP_ADDRESS = _NEVER_STOP.ctypes.data
_SPAN = np.dtype((np.int32, 4))


class _Job(NamedTuple):
    """A plan, the units that it is to count, and what is to be made of it."""

    contents: OpenIndex
    passage: int
    plan: Plan
    task: Callable[[Workspace], Any]
    """Calls a kernel on a workspace's request, and returns its output."""
    is_divisible: bool = False
    """Whether the caller would sooner cut the job up than give it a very large arena."""


def count_query(index: OpenIndex, passage: int, query: QueryLike, cluster: Workers | None) -> int:
    """Count one query in passages of that many tokens, or in documents for 0."""
    job = _Job(index, passage, plan_for([query], index.rule), _count_one)
    return _sum_over_shards(job, cluster)


def count_queries(
    index: OpenIndex, passage: int, queries: Sequence[QueryLike], cluster: Workers | None
) -> I64:
    """Count each query in passages of that many tokens, or in documents for 0."""
    counts, done, most = np.empty(len(queries), np.int64), 0, BATCH
    while batch := queries[done : done + most]:
        check_cancelled()
        job = _Job(index, passage, plan_for(batch, index.rule), _count_each, len(batch) > 1)
        # Many queries that are more than single words will need threads. Linking them here only to
        # learn that would cost as much again.
        header = header_of(job.plan)
        is_large = _MANY_QUERIES < len(batch) < max(header.words, header.instructions)
        try:
            found = _sum_over_shards(job, cluster, 0 if is_large else PATIENCE)
        except GaveUp:  # The arena would have to be too large.
            most = max(1, len(batch) // 4)
        else:
            counts[done : done + len(batch)], done = found, done + len(batch)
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
    cells = _sum_over_shards(job, cluster, PATIENCE, len(rows) * len(columns) < _MANY_CELLS)
    if is_square:
        pairs.mirror(cells, len(cells))
    return cells


def list_matches(index: OpenIndex, passage: int, query: QueryLike) -> I64:
    """Return the stored numbers of the units that match a query, ascending."""
    job = _Job(index, passage, plan_for([query], index.rule), _list_units)
    return _sum_over_shards(job, None, _LISTING_PATIENCE, uses_all_cores=False)


def matches_within(index: OpenIndex, wanted: Sequence[Node], ranges: I64) -> I32:
    """Return a row (range, leaf, start, end) for each match of some leaves, in that order.

    A range is a row (shard, low, high) of positions that cuts no document, and the shards ascend.
    An end is the position after the shortest match that has that start.
    """
    return _run(_Job(index, 0, plan_for(wanted, index.rule), partial(_list_spans, ranges)))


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
        whole = np.array([number, 0, stored[number]["tokens"]])
        _, _, starts, ends = _run(_Job(index, 0, plan, partial(_list_spans, whole))).T
        if len(wanted) > 1:
            order = np.lexsort((ends, starts))
            shortest = order[np.diff(starts[order], prepend=-1) > 0]
            starts, ends = starts[shortest], ends[shortest]
        yield number, starts.copy(), ends.copy()


def _count_one(space: Workspace) -> int:
    """Return the count of the request's one query."""
    space.count_units()
    return space.last_number()


def _count_each(space: Workspace) -> I64:
    """Return the count of each of the request's queries."""
    return space.output(space.count_units())


def _list_units(space: Workspace) -> I64:
    """Return the units that match the request's one query."""
    return space.output(execution.list_units(space.request))


def _list_spans(ranges: I64, space: Workspace) -> I32:
    """Return the rows of `matches_within` for the request's queries."""
    ranges = np.ascontiguousarray(ranges, np.int64)
    return space.output(execution.list_spans(space.request, ranges, ranges.size // 3), _SPAN)


def _count_matrix(shape: tuple[int, int], is_square: bool, space: Workspace) -> I64:
    """Return the joint counts of the request's queries. A square has only its lower triangle."""
    cells = np.zeros(shape, np.int64)
    pairs.count_pairs(space.request, shape[0], is_square, cells)
    return cells


def _sum_over_shards(
    job: _Job, cluster: Workers | None, patience: int = PATIENCE, uses_all_cores: bool = True
) -> Any:
    """Run a job on all shards, and return the sum of the workers' outputs.

    It runs on this thread if it should take under `patience` nanoseconds, and otherwise on others,
    so that it can be interrupted.
    """
    if patience and not cluster:
        try:
            return _run(job, patience=patience)
        except GaveUp as refusal:
            if refusal.reason != execution.TOO_SLOW:
                raise
    shards = len(job.contents.shards)
    if cluster:
        run = partial(_run_remotely, job, job.contents.manifest["dictionary"]["name"])
        total, *others = cluster.map(run, round_robin(shards, cluster.size))
        total = copy(total)  # An array that came over the network may be read-only.
    else:
        stop, shares = np.zeros(1, np.int64), round_robin(shards, cores() if uses_all_cores else 1)
        total, *others = on_threads(lambda s: _run(job, s.start, s.step, stop=stop), shares, stop)
    for output in others:
        total += output
    return total


def _run_remotely(job: _Job, dictionary: str, share: range) -> Any:
    """Run a job's share of the shards on a Dask worker, which has opened the index for itself."""
    if job.contents.manifest["dictionary"]["name"] != dictionary:
        raise SourceError("the index was rebuilt after it was opened. Open it again.")
    return _run(job, share.start, share.step)


def _run(
    job: _Job, first: int = 0, stride: int = 1, patience: int = _FOREVER, stop: I64 | None = None
) -> Any:
    """Run a job on every `stride`th shard from `first`, and return its output.

    The kernel is called again if it needs a larger arena, or token streams that are not made yet.
    If it gives up for another reason, this raises `GaveUp`.
    """
    index, passage, plan, task, is_divisible = job
    target, streams, pass_cost = index.layout(passage).target, NULL, PASS_COST * index.tokens
    if index.has_streams:
        streams = index.streams.address
    else:
        pass_cost += MAKING_STREAMS_COST * index.manifest["tokens"]
    flag = _NEVER_STOP_ADDRESS if stop is None else stop.ctypes.data
    space = pooled = scratch.POOL.take(index.most_tokens)
    while True:
        space.set_request(
            target.address, plan.buffer_info()[0], first, stride, patience, pass_cost, flag, streams
        )
        try:
            output = task(space)
        except GaveUp as refusal:
            may_grow = not is_divisible or space.used <= MOST_ARENA_BYTES
            if refusal.reason == execution.NEEDS_STREAMS:
                streams = index.streams.address
            elif refusal.reason == ARENA_FULL and may_grow:
                space = Workspace(space.tokens, 2 * space.used)
            else:
                scratch.POOL.give_back(pooled)
                raise
        else:
            scratch.POOL.give_back(pooled)
            return output
