"""The one sorted list of all shards' words, so that a word is looked up once and not once a shard.

An entry is varints: the word's length (then its bytes), its documents, its occurrences, and the
length of its addresses. Those follow: (shard + 1, offset of the record) pairs, and a closing 0.
"""

from typing import NamedTuple

from corpus_engine.kernels.checksums import CheckedFile, check, prefetch_checked
from corpus_engine.kernels.elias_fano import read_varint, write_varint
from corpus_engine.kernels.interning import NEWLINE, compare, copy_bytes, head, string_at
from corpus_engine.kernels.intrinsics import I32, I64, U8, lowest_bit, prefetch
from corpus_engine.kernels.runtime import kernel

BLOCK = 8
"""The entries from one that `Dictionary.blocks` points to up to the next."""
UNSTARTED = -1
_NO_MORE_SHARDS = 1 << 62
_MOST_VARINT_BYTES = 10


class TermEntry(NamedTuple):
    """A word's counts, and the offsets in `Dictionary.entries` of its text and addresses."""

    number: int
    text: int
    length: int
    documents: int
    occurrences: int
    addresses: int
    """0 for a word that the corpus lacks, whose `number` is that of the next word."""
    end: int


class Dictionary(NamedTuple):
    """The term dictionary's arrays."""

    entries: U8
    blocks: I64
    """The offset of each block's first entry."""
    heads: I64
    """The first eight bytes of those entries' words, which settle most of a search."""
    words: int
    file: list[CheckedFile]

    def read_entry(self, at: int, number: int) -> TermEntry:
        """Return the entry at an offset. All of it is checked, so its addresses can be trusted."""
        check(self.file, self.entries[at:], 0)
        length, text = read_varint(self.entries, at)
        check(self.file, self.entries[text:], length + 3 * _MOST_VARINT_BYTES)
        documents, at = read_varint(self.entries, text + length)
        occurrences, at = read_varint(self.entries, at)
        size, at = read_varint(self.entries, at)
        check(self.file, self.entries[at:], size)
        return TermEntry(number, text, length, documents, occurrences, at, at + size)

    def entry_offset(self, number: int) -> int:
        """Return where the entry of the word with this number starts."""
        check(self.file, self.blocks[number // BLOCK :], 0)
        at = self.blocks[number // BLOCK]
        for _ in range(number % BLOCK):
            at = self.read_entry(at, 0).end
        return at

    def block_start(self, text: U8, length: int) -> int:
        """Return the number of the first word of the block in which a word is, or would be."""
        low, size = 0, (self.words - 1) // BLOCK + 1
        start = head(text, 0, length) if length else 0
        while size > 1:
            middle = low + (size >> 1)
            size -= size >> 1
            prefetch(self.heads[low + (size >> 1) :])
            prefetch(self.heads[middle + (size >> 1) :])
            check(self.file, self.heads[middle:], 0)
            other = self.heads[middle]
            if other == start:
                entry = self.read_entry(self.entry_offset(BLOCK * middle), 0)
                order = compare(self.entries[entry.text :], entry.length, text, length)
            else:
                byte = lowest_bit(other ^ start) & ~7
                order = (other >> byte & 0xFF) - (start >> byte & 0xFF)
            low += (middle - low) & order - 1 >> 63  # Moves up if order <= 0, without a branch.
        return BLOCK * low

    def find_from(self, first: int, text: U8, length: int) -> TermEntry:
        """Return a word's entry, by reading on from its `block_start`."""
        at = self.entry_offset(first)
        for number in range(first, self.words):
            entry = self.read_entry(at, number)
            order = compare(self.entries[entry.text :], entry.length, text, length)
            if order >= 0:
                return TermEntry(number, 0, 0, 0, 0, 0, 0) if order else entry
            at = entry.end
        return TermEntry(self.words, 0, 0, 0, 0, 0, 0)

    def find_lines(self, text: U8, count: int, out: list[TermEntry], first: int) -> None:
        """Write the entries of words that are each followed by a newline.

        It makes two passes, so that their reads from memory overlap. The second goes from word
        `first` round to the one before it.
        """
        at = 0
        for i in range(count):
            length = 0
            while text[at + length] != NEWLINE:
                length += 1
            out[i] = TermEntry(self.block_start(text[at:], length), at, length, 0, 0, 0, 0)
            prefetch_checked(self.file, self.blocks[out[i].number // BLOCK :])
            at += length + 1
        for step in range(count):
            i, later = (first + step) % count, (first + step + 4) % count
            if step + 4 < count:
                prefetch_checked(self.file, self.entries[self.entry_offset(out[later].number) :])
            out[i] = self.find_from(out[i].number, text[out[i].text :], out[i].length)


class Cursors(NamedTuple):
    """Where each of some words is in its list of addresses, on a walk up through the shards."""

    entries: U8
    places: I64
    shards: I64
    """The next shard that holds each word, or `UNSTARTED`."""

    def locate(self, word: int, shard: int) -> int:
        """Return the offset of a word's record in a shard, or -1. The shards must not go down."""
        while self.shards[word] < shard:
            at = self.places[word]
            if not at:
                return -1
            if self.shards[word] != UNSTARTED:
                at = read_varint(self.entries, at)[1]
            following, self.places[word] = read_varint(self.entries, at)
            self.shards[word] = following - 1 if following else _NO_MORE_SHARDS
        if self.shards[word] > shard:
            return -1
        return read_varint(self.entries, self.places[word])[0]


@kernel
def find_words(dictionary: Dictionary, text: U8, count: int, out: list[TermEntry]) -> int:
    """Write the entries of words that are each followed by a newline."""
    dictionary.find_lines(text, count, out, 0)
    return count


@kernel
def read_entries(
    dictionary: Dictionary, numbers: I64, order: I64, count: int, out: list[TermEntry]
) -> int:
    """Write the entries that have these numbers. It is quickest if they ascend in `order`."""
    following, at = dictionary.words, 0
    for step in range(count):
        number = numbers[order[step]]
        if not number // BLOCK * BLOCK <= following <= number:
            following = number // BLOCK * BLOCK
            at = dictionary.entry_offset(following)
        while following <= number:
            out[order[step]] = entry = dictionary.read_entry(at, number)
            following, at = following + 1, entry.end
    return count


@kernel
def spell_entries(dictionary: Dictionary, entries: list[TermEntry], count: int, out: U8) -> int:
    """Write the entries' words, each followed by a newline, and return their length."""
    at = 0
    for i in range(count):
        copy_bytes(dictionary.entries[entries[i].text :], entries[i].length, out[at:])
        at += entries[i].length + 1
        out[at - 1] = NEWLINE
    return at


class Wordlist(NamedTuple):
    """One shard's sorted words."""

    text: U8
    starts: I64
    documents: I32
    occurrences: I32
    offsets: I64
    ids: I32
    words: int
    numbers: I32
    """Receives the dictionary's number for each id."""


class Tournament(NamedTuple):
    """A merge of the shards' word lists, in which a binary tree finds the smallest next word."""

    lists: list[Wordlist]
    shards: int
    taken: I64
    """How many words of each list have been merged."""
    winners: I64
    """The shard that wins at each node. Node 1 is the root, and the leaves start at `shards`."""

    def has_word(self, shard: int) -> bool:
        """Return whether a shard's list has a word that has not been merged yet."""
        return self.taken[shard] < self.lists[shard].words

    def next_word(self, shard: int) -> tuple[U8, int]:
        """Return the first word of a shard's list that has not been merged, and its length."""
        return string_at(self.lists[shard].text, self.lists[shard].starts, self.taken[shard])

    def replay(self, node: int) -> None:
        """Decide again which child of a node has the smaller word. The earlier shard wins a tie."""
        a, b = self.winners[2 * node], self.winners[2 * node + 1]
        a_wins = self.has_word(a)
        if a_wins and self.has_word(b):
            (a_text, a_length), (b_text, b_length) = self.next_word(a), self.next_word(b)
            a_wins = (compare(a_text, a_length, b_text, b_length) or a - b) < 0
        self.winners[node] = a if a_wins else b

    def take_word(self, number: int, addresses: U8) -> tuple[int, int, int]:
        """Take the smallest word from all the lists that have it, and give it a number.

        Writes its addresses, and returns its documents, its occurrences and the addresses' bytes.
        """
        text, length = self.next_word(self.winners[1])
        documents = occurrences = size = 0
        while self.has_word(self.winners[1]):
            shard = self.winners[1]
            other, other_length = self.next_word(shard)
            if compare(text, length, other, other_length):
                break
            wordlist, word = self.lists[shard], self.taken[shard]
            documents += wordlist.documents[word]
            occurrences += wordlist.occurrences[word]
            size = write_varint(addresses, size, shard + 1)
            size = write_varint(addresses, size, wordlist.offsets[word])
            wordlist.numbers[wordlist.ids[word]] = number
            self.taken[shard] += 1
            node = self.shards + shard >> 1
            while node:
                self.replay(node)
                node >>= 1
        return documents, occurrences, write_varint(addresses, size, 0)


class MergedWord(NamedTuple):
    """What `merge_words` notes about each entry that it writes."""

    start: int
    end: int
    head: int
    occurrences: int


@kernel
def merge_words(
    merge: Tournament, number: int, addresses: U8, out: U8, limit: int, notes: list[MergedWord]
) -> int:
    """Write entries, from word `number`, until they pass `limit` bytes, and return how many.

    Call it again for more. `addresses` is room for those of one word.
    """
    for shard in range(merge.shards):
        merge.winners[merge.shards + shard] = shard
    for node in range(merge.shards - 1, 0, -1):
        merge.replay(node)
    start = count = 0
    while start < limit and merge.has_word(merge.winners[1]):
        text, length = merge.next_word(merge.winners[1])
        documents, occurrences, size = merge.take_word(number + count, addresses)
        at = write_varint(out, start, length)
        copy_bytes(text, length, out[at:])
        at += length
        for value in (documents, occurrences, size):
            at = write_varint(out, at, value)
        copy_bytes(addresses, size, out[at:])
        notes[count] = MergedWord(start, at + size, head(text, 0, length), occurrences)
        start, count = at + size, count + 1
    return count
