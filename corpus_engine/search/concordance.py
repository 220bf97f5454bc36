"""Every match of a query as a line of its original text, in order, sampled or sorted."""

import random
import sys
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from corpus_engine.errors import InputError, QueryError
from corpus_engine.index import counting
from corpus_engine.index.reader import Index
from corpus_engine.kernels import context_windows
from corpus_engine.kernels.intrinsics import I32
from corpus_engine.kernels.postings import Shard
from corpus_engine.query import tree
from corpus_engine.search.snippets import MARK, cut_lines
from corpus_engine.units import passage_length

SORTS = ("left", "right")
MOST_SORTED = 10_000_000
_MATCH_COLUMNS = 3
"""A match is a row of its shard, its start and its end. Any sort keys follow those."""
_SORT_WORDS = 8
_SORTED_AT_ONCE = 1 << 18
_LINES_AT_ONCE = 1_000


class ConcordanceLine(NamedTuple):
    """One match in its original text."""

    id: str
    left: str
    match: str
    right: str
    text: str
    """The three together, with their original spacing."""
    title: str
    number: int
    """The document's place in the corpus, from 0."""
    position: int
    """The place in the document of the match's first token, from 0."""


class Concordance:
    """The matches of a query's positive parts, within the units that match the whole query."""

    def __init__(self, index: Index, query: tree.Node, window: int) -> None:
        if not index.has_text:
            raise InputError(
                f"{index.name} was built with `text=False`, and so has no text to show. "
                "Build it again with its text."
            )
        if not any(tree.leaves(query)):
            raise QueryError("the query asks only for absent words, so it has no match to show")
        self._index, self._query, self._window = index.contents, query, window
        self._passage, self._units = passage_length(index.unit), None
        # With AND or NOT, a match is shown only if its unit matches the whole query.
        if any(map(tree.operands_of, tree.alternatives(query))):
            self._units = counting.list_matches(self._index, self._passage, query)

    @cached_property
    def count(self) -> int:
        """The number of lines."""
        if self._units is None:
            return int(counting.count_queries(self._index, 1, [self._query], None)[0])
        return sum(map(len, self._matches()))

    def lines(
        self, limit: int = 0, sample: int = 0, seed: int = 0, sort: str | None = None
    ) -> Iterator[list[ConcordanceLine]]:
        """Yield in batches the first `limit` lines, or all for 0, of the matches or a `sample`."""
        found = self._sample(sample, seed) if sample else self._matches()
        if sort:
            found = iter([self._sort(found, sort, limit)])
        remaining = limit or sys.maxsize
        for matches in found:
            for start in range(0, min(len(matches), remaining), _LINES_AT_ONCE):
                yield self._cut_lines(matches[start : min(start + _LINES_AT_ONCE, remaining)])
            if (remaining := remaining - len(matches)) <= 0:
                return

    def _matches(self) -> Iterator[I32]:
        """Yield each shard's matches, as rows of the shard, the start and the end."""
        shards = self._index.layout(self._passage).shards
        first_units = np.cumsum([0, *shards[:, Shard._fields.index("units")]])
        for shard, starts, ends in counting.find_matches(self._index, self._query):
            matches = np.column_stack([np.full(len(starts), shard, np.int32), starts, ends])
            if self._units is not None:
                units = np.empty(len(starts), np.int32)
                context_windows.units_of(shards[shard], starts, len(starts), units)
                low, high = self._units.searchsorted(first_units[shard : shard + 2])
                matches = matches[np.isin(units, self._units[low:high] - first_units[shard])]
            yield matches

    def _sample(self, size: int, seed: int) -> Iterator[I32]:
        """Yield a random sample of the matches, shard by shard and in corpus order."""
        total, before = self.count, 0
        chosen = np.sort(random.Random(seed).sample(range(total), min(size, total)))
        for matches in self._matches() if total else ():
            low, high = chosen.searchsorted([before, before + len(matches)])
            yield matches[chosen[low:high] - before]
            before += len(matches)

    def _sort(self, found: Iterator[I32], sort: str, limit: int) -> I32:
        """Return the matches in the order of their neighbouring words, and then of the corpus."""
        held = [np.empty((0, _MATCH_COLUMNS + _SORT_WORDS), np.int32)]
        for matches in found:
            for start in range(0, len(matches), _SORTED_AT_ONCE):
                held.append(self._with_sort_keys(matches[start : start + _SORTED_AT_ONCE], sort))
                if limit and sum(map(len, held)) > 2 * limit:
                    held = [_first_rows(np.concatenate(held), limit)]
            if sum(map(len, held)) > MOST_SORTED:
                raise InputError(
                    f"over {MOST_SORTED:,} lines are too many to sort. Use `limit` or `sample`."
                )
        return _first_rows(np.concatenate(held), limit)[:, :_MATCH_COLUMNS]

    def _with_sort_keys(self, matches: I32, sort: str) -> I32:
        """Return the matches with a sort key for each of their nearest words on the side `sort`."""
        rows = np.empty((len(matches), _MATCH_COLUMNS + _SORT_WORDS), np.int32)
        rows[:, :_MATCH_COLUMNS] = matches
        shards, streams = self._index.layout(0).shards, self._index.streams
        context_windows.sort_keys(shards, streams, rows, len(rows), _SORT_WORDS, sort == "left")
        return rows

    def _cut_lines(self, matches: I32) -> list[ConcordanceLine]:
        """Return the concordance line of each match."""
        index, window = self._index, self._window
        ranges, places, ends = [], [], list[int]()
        low, high, held = 0, 0, -1
        for shard, start, end in matches.tolist():
            if shard != held or not low <= start < high:  # The match is in another document.
                fields, held = index.stored_fields.of_shard(shard), shard
                at = bisect_right(fields.starts, start) - 1
                low, high = fields.starts[at], fields.starts[at + 1]
                name, title, _ = fields.labels(at)
            ranges.append((shard, max(start - window, low), min(end + window, high)))
            places.append((name, title, fields.first + at, start - low))
            ends += start - window <= low, end + window >= high, 2 * len(ranges)
        # These are the columns of `kernels.snippets.Fragment`, whose `hit` is not read.
        fragments = np.column_stack([ranges, np.reshape(ends, (-1, 3))])
        texts = cut_lines(index, ranges, fragments, matches[:, 1:].astype(np.int64, order="C"))
        names, titles, stored, positions = zip(*places, strict=True)
        parts = list(map(str.strip, MARK.join(texts).split(MARK)))
        texts = [text.replace(MARK, "").strip() for text in texts]
        numbers = index.slice_documents(np.array(stored)).tolist()
        left, match, right = parts[::3], parts[1::3], parts[2::3]
        return list(
            map(ConcordanceLine, names, left, match, right, texts, titles, numbers, positions)
        )


def _first_rows(rows: I32, limit: int) -> I32:
    """Sort matches by their keys, and return the first `limit`, or all for 0."""
    if 0 < limit < len(rows):
        first_keys = rows[:, _MATCH_COLUMNS]
        rows = rows[first_keys <= np.partition(first_keys, limit - 1)[limit - 1]]
    keys = rows[:, _MATCH_COLUMNS:].T
    return rows[np.lexsort(keys[::-1])[: limit or None]]  # NumPy sorts by the last key first.
