"""Lists the texts that fill a pattern, with their exact counts."""

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from corpus_engine.errors import InputError, QueryError
from corpus_engine.index import counting
from corpus_engine.index.executors import cores, on_threads
from corpus_engine.index.open_index import OpenIndex
from corpus_engine.index.term_dictionary import FREQUENT, TermDictionary
from corpus_engine.kernels import ngram_table as kernels
from corpus_engine.kernels.intrinsics import I32, I64
from corpus_engine.kernels.ngram_table import PARTITIONS
from corpus_engine.kernels.phrase_counts import COUNT_BITS, TABLE_HEADER
from corpus_engine.kernels.runtime import NULL, GaveUp
from corpus_engine.query import spell, tree

TABLE_BYTES = 200 << 20
"""The most that one thread's hash table takes. More n-grams are counted in several passes."""
MOST_BYTES = 1_500_000_000
"""The size of the longest list, before it is sorted."""
FEW_MATCHES = 500_000
"""So many matches are counted in one pass, on the caller's thread."""
_SPARE_PARTITIONS = 100

Rows = NDArray[Any]
"""A structured array of `_row_type`."""


class NGrams(NamedTuple):
    """N-grams by falling occurrences, and then in code-point order."""

    dictionary: TermDictionary
    words: I32
    """A row for each n-gram, of its words' numbers in the dictionary."""
    occurrences: I64
    documents: I32

    def part(self, rows: slice) -> "NGrams":
        """Return some consecutive rows."""
        return NGrams(
            self.dictionary, self.words[rows], self.occurrences[rows], self.documents[rows]
        )

    def texts(self) -> list[str]:
        """Spell the n-grams, with spaces between their words."""
        vocabulary, places = self.distinct_words()
        columns = (map(vocabulary.__getitem__, column) for column in places.T.tolist())
        return list(map(" ".join, zip(*columns, strict=True)))

    def distinct_words(self) -> tuple[list[str], NDArray[Any]]:
        """Return the distinct words, and `words` as places in that list."""
        return _spell(self.dictionary, self.words)


def _spell(dictionary: TermDictionary, words: NDArray[Any]) -> tuple[list[str], NDArray[Any]]:
    """Return the distinct words among some dictionary numbers, and each number's place in them."""
    numbers: NDArray[Any]
    places: NDArray[Any]
    if 16 * words.size < dictionary.words:
        numbers, places = np.unique(words, return_inverse=True)
    else:  # A table of the whole dictionary is quicker than sorting so many.
        is_used = np.zeros(dictionary.words, bool)
        is_used[words] = True
        numbers, places = np.flatnonzero(is_used), (is_used.cumsum(dtype=np.int32) - 1)[words]
    entries = dictionary.entries_at(numbers.astype(np.int64))
    return dictionary.vocabulary(entries).words, places.reshape(words.shape)


def list_ngrams(index: OpenIndex, pattern: tree.Node, limit: int = 0) -> NGrams:
    """Return the `limit` commonest texts that a pattern matches, or all of them for 0."""
    slots = _slots(index, pattern)
    rows = _from_dictionary(index, slots[0], limit) if len(slots) == 1 else None
    if slots == ((), ()) and limit:
        rows = _from_stored_bigrams(index, limit)
    if rows is None:
        rows = _from_token_stream(index, pattern, slots, limit)
    rows = rows.take(_order(rows)[: limit or None])
    return NGrams(index.dictionary, rows["words"], rows["occurrences"], rows["documents"])


def _slots(index: OpenIndex, pattern: tree.Node) -> tuple[tree.Slot, ...]:
    """Return what may stand at each place of a pattern, or raise if the query is not one."""
    slot, others = tree.split_alternatives(pattern)
    if not others:
        return (slot,)
    if not isinstance(pattern, tree.Phrase | tree.Pattern):
        raise QueryError(
            f"{spell(pattern, index.rule)} is not one pattern. A pattern is a phrase in double "
            """quotes, such as "fruits such as *". In a shell, put single quotes around those."""
        )
    return tree.slots_of(pattern)


def _row_type(length: int) -> np.dtype[Any]:
    """Return the dtype of `kernels.NGramTable.rows`, for n-grams of so many words."""
    counts = [("occurrences", np.int64), ("documents", np.int32), ("latest", np.int32)]
    return np.dtype([*counts, ("words", np.int32, (length,))], align=True)


def _rows(words: NDArray[Any], occurrences: I64, documents: I64) -> Rows:
    """Return the rows of those n-grams that occur."""
    rows = np.zeros(len(words), _row_type(words.shape[1]))
    rows["words"], rows["occurrences"], rows["documents"] = words, occurrences, documents
    return rows[occurrences > 0]


def _from_dictionary(index: OpenIndex, slot: tree.Slot, limit: int) -> Rows:
    """Return the rows of a pattern of one token, whose counts the dictionary has."""
    dictionary = index.dictionary
    if not slot and 0 < limit <= FREQUENT:
        entries = index.frequent[:limit]
    else:
        prefixes = [each.text for each in slot or [tree.Prefix("")] if type(each) is tree.Prefix]
        words = dictionary.find([each.text for each in slot if type(each) is tree.Word])
        numbers = [words["number"][words["occurrences"] > 0]]
        numbers += [np.arange(first, last) for first, last in dictionary.spans(prefixes)]
        distinct = np.unique(np.concatenate(numbers)) if len(slot) > 1 else np.concatenate(numbers)
        entries = index.recount(dictionary.entries_at(distinct))
    rows = _rows(entries["number"][:, None], entries["occurrences"], entries["documents"])
    return _commonest(rows, limit)


def _from_stored_bigrams(index: OpenIndex, limit: int) -> Rows | None:
    """Return rows that include the commonest bigrams, or None if too few of them are stored."""
    if index.is_sliced or not index.has_streams:
        return None
    numbers, floor = frequent_bigrams(index)
    if len(numbers) < limit:
        return None
    words, places = _spell(index.dictionary, numbers)
    phrases = [tree.Phrase((words[first], words[second])) for first, second in places.tolist()]
    occurrences = counting.count_queries(index, 1, phrases, None)
    if (least := np.sort(occurrences)[-limit]) < floor:
        return None
    best = np.flatnonzero(occurrences >= least)
    documents = counting.count_queries(index, 0, [phrases[at] for at in best.tolist()], None)
    return _rows(numbers[best], occurrences[best], documents)


def frequent_bigrams(index: OpenIndex) -> tuple[I64, int]:
    """Return some of the bigrams that shards store, as rows of two words' numbers, and a floor.

    Every bigram that occurs at least as often as the floor is among them.
    """
    found, floor = [], 1
    for number, shard in enumerate(index.shards):
        table = shard.array("bigrams")
        words, least = table[:TABLE_HEADER].tolist()
        rows = table[TABLE_HEADER + words :][: words + 1]
        occurrences = table[rows[0] :] >> COUNT_BITS & (1 << COUNT_BITS) - 1
        places = rows[0] + np.flatnonzero(occurrences > least)
        numbers = index.dictionary.file.array(f"numbers {number}", np.int32, 0, words).astype(int)
        firsts, seconds = rows.searchsorted(places, "right") - 1, table[places] >> 2 * COUNT_BITS
        found.append(numbers[firsts] << 32 | numbers[seconds])
        floor += least
    return np.column_stack(np.divmod(np.unique(np.concatenate(found)), 1 << 32)), floor


def _from_token_stream(
    index: OpenIndex, pattern: tree.Node, slots: tuple[tree.Slot, ...], limit: int
) -> Rows:
    """Return rows that include the `limit` commonest, by counting a pattern's matches."""
    counter = _NGramCounter(index, pattern if any(slots) else None, len(slots))
    open_slots = sum(len(slot) != 1 or type(slot[0]) is tree.Prefix for slot in slots)
    if counter.matches <= FEW_MATCHES:
        # One slot's fillers repeat, and a smaller table stays in the processor's cache.
        most = counter.matches // 3 + 2000 if open_slots == 1 else counter.matches
        return counter.count(limit, 0, min(counter.matches, most))
    # In a large corpus, about a fifth of the bigrams and over half of the trigrams are new.
    distinct = int(counter.matches * min(1, 0.05 + 0.17 * max(open_slots - 1, 0) ** 2))
    if 0 < limit < PARTITIONS // 8 and open_slots > 1:
        # Counts by hash alone show, in one pass, the few partitions in which the commonest can be.
        kept = 2 * limit + _SPARE_PARTITIONS
        floor = int(np.partition(counter.sketch(), -kept)[-kept])
        rows = counter.count(limit, floor, distinct * kept // PARTITIONS + 2 * kept)
        if floor <= 1 or np.count_nonzero(rows["occurrences"] >= floor) >= limit:
            return rows
    return counter.count(limit, 0, distinct)


class _Pass(NamedTuple):
    """One pass over the matches, for the partitions from `low` up to `high`."""

    low: int
    high: int
    slots: int
    """The size of its hash table."""

    def retries(self, most_slots: int) -> list["_Pass"]:
        """Return the passes that replace this one after its table has overflowed."""
        if 4 * self.slots <= most_slots:
            return [self._replace(slots=4 * self.slots)]
        return _split_partitions(self.low, self.high, 2, most_slots)


def _split_partitions(low: int, high: int, count: int, slots: int) -> list[_Pass]:
    """Return `count` passes that share out a range of partitions evenly."""
    ends = (low + (high - low) * part // count for part in range(count + 1))
    return [_Pass(start, end, slots) for start, end in pairwise(ends)]


class _NGramCounter:
    """Makes passes over the matches of a pattern, or over every position if there is none."""

    def __init__(self, index: OpenIndex, pattern: tree.Node | None, length: int) -> None:
        self._index, self._pattern, self._length = index, pattern, length
        self._sketch, self._stop = np.zeros(PARTITIONS, np.int64), np.zeros(1, np.int64)
        self._row_type = _row_type(length)
        self._most_slots = max(TABLE_BYTES // self._row_type.itemsize, 16)
        self.matches = 0 if pattern else index.tokens
        self._held_starts: dict[int, I32] = {}
        for number, starts, _ in counting.find_matches(index, pattern) if pattern else ():
            self.matches += len(starts)
            if starts.itemsize * self.matches < TABLE_BYTES:
                self._held_starts[number] = starts
        self._threads = cores() if self.matches > FEW_MATCHES else 1

    def sketch(self) -> I64:
        """Return the occurrences of each partition."""
        self._run_together(_split_partitions(0, PARTITIONS, self._threads, 0), kernels.SKETCHING, 0)
        return self._sketch

    def count(self, limit: int, floor: int, expected: int) -> Rows:
        """Return the rows of the partitions that reach `floor`, given a guess at their number."""
        waiting, found = self._plan_passes(0, expected), [np.empty(0, self._row_type)]
        is_first = True
        while waiting:
            running, waiting = waiting[: self._threads], waiting[self._threads :]
            for each, rows in zip(running, self._run_together(running, floor, limit), strict=True):
                if rows is None:
                    waiting += each.retries(self._most_slots)
                    is_first = False
                else:
                    found.append(rows)
            if limit:
                found = [_commonest(np.concatenate(found), limit)]
            total = sum(map(len, found))
            if is_first and waiting and not limit:
                # Partitions fill evenly, so the first ones tell how long the whole list is.
                done = running[-1].high
                to_come = total * (PARTITIONS - done) // done
                waiting, total = self._plan_passes(done, to_come), total + to_come
            is_first = False
            if total > (most := MOST_BYTES // self._row_type.itemsize):
                raise InputError(
                    f"the pattern matches over {most:,} different texts, too many to hold. "
                    "Ask for the commonest, as with `limit=1000000`."
                )
        return np.concatenate(found)

    def _plan_passes(self, first: int, rows: int) -> list[_Pass]:
        """Return enough passes for so many rows in the partitions from `first` on."""
        count = self._threads * (1 + 3 * rows // (2 * self._threads * self._most_slots))
        slots = min(self._most_slots, 16 + 2 * rows // count)
        return _split_partitions(first, PARTITIONS, count, slots)

    def _run_together(self, passes: list[_Pass], floor: int, limit: int) -> list[Rows | None]:
        """Run some passes, each on a thread, and return their rows."""
        stop = self._stop if self.matches > FEW_MATCHES else None
        return on_threads(partial(self._run, floor, limit), passes, stop)

    def _run(self, floor: int, limit: int, one: _Pass) -> Rows | None:
        """Return the `limit` commonest rows of a pass, or None if they overflow its table."""
        index, length, rows = self._index, self._length, np.zeros(one.slots, self._row_type)
        table = kernels.NGramTable(
            rows=rows.view(np.int32),
            width=rows.itemsize // 4,
            length=length,
            sketch=self._sketch,
            floor=floor,
            used=np.zeros(1, np.int64),
            words=np.empty((kernels.QUEUE + 1) * (length + 1), np.int32),
            queue=cast(Any, np.empty((kernels.QUEUE + 1, 3), np.int64)),
            **one._asdict(),
        )
        for number, shard in enumerate(index.layout(0).shards):
            if self._stop[0]:
                return None
            starts, count = self._starts_in(number)
            try:
                kernels.tally_ngrams(shard, index.streams[number], starts, count, table)
            except GaveUp:
                return None
        return _commonest(rows[: kernels.compact(table)], limit).copy()

    def _starts_in(self, shard: int) -> tuple[I32, int]:
        """Return the starts of a shard's matches and their number, as the kernel takes them."""
        if not self._pattern:
            return NULL, kernels.EVERYWHERE
        if (starts := self._held_starts.get(shard)) is None:
            ((_, starts, _),) = counting.find_matches(self._index, self._pattern, [shard])
        return starts, len(starts)


def _commonest(rows: Rows, limit: int) -> Rows:
    """Return the first `limit` rows of the list, in no particular order, or all for 0."""
    if not 0 < limit < len(rows):
        return rows
    rows = rows[rows["occurrences"] >= np.partition(rows["occurrences"], -limit)[-limit]]
    return rows.take(_order(rows)[:limit]) if len(rows) > 2 * limit else rows


def _order(rows: Rows) -> I64:
    """Return the order of the list. Sorting one packed key is much faster than `np.lexsort`."""
    if not len(rows):
        return np.empty(0, np.int64)
    keys = rows["occurrences"].max() - rows["occurrences"]
    for column in rows["words"].T:
        radix = int(column.max()) + 1
        if (int(keys.max()) + 1) * radix >= 1 << 63:
            keys = np.unique(keys, return_inverse=True)[1]
        keys *= radix
        keys += column
    return keys.argsort()
