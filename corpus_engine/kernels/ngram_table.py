"""Counts the n-grams of the token stream in a hash table, one part of the hashes at a time."""

from typing import NamedTuple

from corpus_engine.kernels.interning import scramble
from corpus_engine.kernels.intrinsics import (
    AHEAD,
    I32,
    I64,
    as_words,
    give_up,
    prefetch,
    shift_right,
)
from corpus_engine.kernels.postings import LANDMARK_BITS, Shard
from corpus_engine.kernels.runtime import kernel
from corpus_engine.kernels.token_stream import TokenStream

TABLE_FULL = 6
"""The reason with which `tally_ngrams` gives up."""
EVERYWHERE = -1
SKETCHING = -1
PARTITIONS = 1 << 21
"""Each n-gram falls in one of so many partitions, by its hash."""
QUEUE = 2048
"""The n-grams that are hashed before any is inserted, so that their slots can be prefetched."""
# A row starts with its occurrences, in two halves. These follow.
_DOCUMENTS, _LATEST_DOCUMENT, _WORDS = 2, 3, 4
_ODD = -0x61C8864680B583EB


class QueuedNGram(NamedTuple):
    """An n-gram that has been hashed, and waits to be counted."""

    slot: int
    document: int
    place: int
    """Where its words start in `NGramTable.words`."""


class NGramTable(NamedTuple):
    """A hash table of the n-grams whose partition is from `low` up to `high`."""

    rows: I32
    slots: int
    width: int
    length: int
    """The words in an n-gram."""
    low: int
    high: int
    sketch: I64
    """By partition, the occurrences of all its n-grams, and so a bound on those of each."""
    floor: int
    """Partitions with fewer occurrences are left out. If `SKETCHING`, only `sketch` is filled."""
    used: I64
    words: I32
    """Room for `QUEUE` n-grams."""
    queue: list[QueuedNGram]

    def enqueue(self, place: int, size: int, document: int, waiting: int) -> int:
        """Queue those of `size` overlapping n-grams that belong here. Return how many now wait."""
        for at in range(place, place + size):
            value = 0
            for i in range(self.length):
                value = (value + self.words[at + i]) * _ODD
            value = scramble(value)
            slot, partition = shift_right(value, 32) * self.slots >> 32, value & PARTITIONS - 1
            self.queue[waiting] = QueuedNGram(slot, document, at)
            is_own = (self.low <= partition) & (partition < self.high)
            own = partition if is_own else self.low  # Other threads are writing to the others.
            if self.floor == SKETCHING:
                self.sketch[own] += is_own
            else:
                waiting += is_own & (not self.floor or self.sketch[own] >= self.floor)
        return waiting

    def insert_queued(self, waiting: int) -> None:
        """Count each n-gram that waits, or give up once the table is four fifths full."""
        for at in range(waiting):
            ahead = self.width * self.queue[min(at + 2 * AHEAD, waiting - 1)].slot
            prefetch(self.rows[ahead:])
            prefetch(self.rows[ahead + 2 * self.width - 1 :])
            slot, document, place = self.queue[at]
            words, row = self.words[place:], self.rows[self.width * slot :]
            while row[_DOCUMENTS] and differ(row[_WORDS:], words, self.length):
                slot = slot + 1 if slot + 1 < self.slots else 0
                row = self.rows[self.width * slot :]
            if not row[_DOCUMENTS]:
                self.used[0] += 1
                if 5 * self.used[0] > 4 * self.slots:
                    give_up(TABLE_FULL)
                row[_LATEST_DOCUMENT] = -1
                for i in range(self.length):
                    row[_WORDS + i] = words[i]
            as_words(row)[0] += 1
            row[_DOCUMENTS] += row[_LATEST_DOCUMENT] != document
            row[_LATEST_DOCUMENT] = document


def differ(a: I32, b: I32, length: int) -> bool:
    """Return whether two lists differ anywhere, without a branch for each number."""
    difference = 0
    for i in range(length):
        difference |= a[i] ^ b[i]
    return difference != 0


@kernel
def tally_ngrams(
    shard: Shard, stream: TokenStream, starts: I32, count: int, table: NGramTable
) -> int:
    """Count a shard's n-grams at `count` starts, or `EVERYWHERE`."""
    stream.check_tables()
    length = table.length
    at = position = waiting = filled = 0
    while at < count or (count == EVERYWHERE and position < shard.tokens):
        if count != EVERYWHERE:
            ahead = starts[min(at + AHEAD, count - 1)]
            prefetch(stream.codes[ahead:])
            prefetch(shard.landmarks[ahead >> LANDMARK_BITS :])
            position, at = starts[at], at + 1
        document = shard.document_at(position)
        end, size = shard.starts[document + 1], 1
        if count == EVERYWHERE:
            size = min(end - length + 1 - position, QUEUE - waiting)
            if size <= 0 or not shard.is_kept(document):
                position = end
                continue
        tokens = size + length - 1
        stream.check_tokens(position, position + tokens)
        for i in range(tokens):
            table.words[filled + i] = stream.word_at(position + i)
        waiting = table.enqueue(filled, size, shard.first_document + document, waiting)
        position, filled = position + size, filled + tokens
        if waiting == QUEUE or filled > QUEUE * length:
            table.insert_queued(waiting)
            waiting = filled = 0
    table.insert_queued(waiting)
    return 0


@kernel
def compact(table: NGramTable) -> int:
    """Move the used rows to the front, and return their number."""
    rows, width, found = as_words(table.rows), table.width >> 1, 0
    for slot in range(table.slots):
        for i in range(width):
            rows[found * width + i] = rows[slot * width + i]
        found += rows[slot * width] != 0
    return found
