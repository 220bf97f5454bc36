"""Two short cuts for counting phrases: counts that a shard stores, and one pass over its tokens.

A shard's table of bigrams is 64-bit numbers. It starts with how many frequent words it knows, and
a floor: a bigram that occurs more often than that is in the table. Then come each word's record
offset and id, sorted; where each first word's entries start, and where they end; and the entries,
each a second word, its occurrences and its documents.
"""

from typing import NamedTuple

from corpus_engine.kernels.checksums import check
from corpus_engine.kernels.elias_fano import lower_bound
from corpus_engine.kernels.intrinsics import AHEAD, I32, I64, as_ints, bit_length, prefetch
from corpus_engine.kernels.lists import Scratch
from corpus_engine.kernels.phrases import check_stop
from corpus_engine.kernels.postings import Shard
from corpus_engine.kernels.programs import Program
from corpus_engine.kernels.runtime import kernel
from corpus_engine.kernels.token_stream import TokenStream

TABLE_HEADER = 2
ID_BITS = 16
COUNT_BITS = 24
FIELD_BITS = 21
"""Three numbers share 64 bits, both in a tally of a bigram and in an edge of the trie."""
GRADES = 8 * 64
NOT_STORED = -1

_MOST_WORDS_IN_TRIE = 8
_FIELD = (1 << FIELD_BITS) - 1
_TALLY_LIMIT = 1 << 64 - 2 * FIELD_BITS
_GOLDEN = 0x9E3779B97F4A7C15 - (1 << 64)
_STRETCH = 2048
"""The tokens that go through each stage of the pass together, so that they stay in the cache."""


@kernel
def tally_bigrams(ids: I32, starts: I32, documents: int, words: int, tallies: I64) -> int:
    """Count the bigrams of ids in a square of `words + 1`, whose last stands for all rarer ids.

    A cell has a bigram's occurrences, its documents, and the last of those plus 1.
    """
    last = starts[documents] - 1
    for document in range(documents):
        row = words * (words + 1)
        for at in range(starts[document], starts[document + 1]):
            ahead = min(at + 4 * AHEAD, last)
            first, second = min(ids[max(ahead - 1, 0)], words), min(ids[ahead], words)
            prefetch(tallies[first * (words + 1) + second :])
            word = min(ids[at], words)
            tally = tallies[row + word]
            is_new = tally & _FIELD != document + 1
            tally += (1 << 2 * FIELD_BITS) + (is_new << FIELD_BITS)
            tallies[row + word] = tally & ~_FIELD | document + 1
            row = word * (words + 1)
    return documents


def occurrences_in(tally: int) -> int:
    """Return the occurrences in a cell of `tally_bigrams`."""
    return tally >> 2 * FIELD_BITS & _TALLY_LIMIT - 1


def grade_of(tally: int, rarer: int) -> int:
    """Return the logarithm of what storing a bigram saves: its cost times its likely use.

    `rarer` is the occurrences of its rarer word. The grade is 0 if its tally may have overflowed.
    """
    saving = 8 * rarer * (occurrences_in(tally) + 1)
    size = bit_length(saving)
    return 8 * size + (saving >> size - 4 & 7) if rarer < _TALLY_LIMIT else 0


@kernel
def choose_bigrams(
    tallies: I64, occurrences: I64, words: int, most: int, grades: I64, table: I64
) -> int:
    """Write a table's rows and up to `most` of the best bigrams, and return its size.

    The table's floor rises to the occurrences of any bigram that is left out.
    """
    rows, count = table[TABLE_HEADER + words :], 0
    for first in range(words):
        # The candidates move to the front, each with its second word in place of its last document.
        start, always = count, words // 16 if first < words // 16 else 0
        for second in range(words):
            tally = tallies[first * (words + 1) + second]
            tallies[count] = tally & ~_FIELD | second
            # Of the bigrams that never occur, only those of the very commonest words are costly.
            count += (tally != 0) | (second < always)
        for at in range(start, count):
            grades[grade_of(tallies[at], occurrences[max(first, tallies[at] & _FIELD)])] += 1
        rows[first] = count
    least = GRADES
    while least > 1 and grades[least - 1] <= most:
        least, most = least - 1, most - grades[least - 1]
    found, end = TABLE_HEADER + 2 * words + 1, 0
    for first in range(words):
        start, end, rows[first] = end, rows[first], found
        for at in range(start, end):
            tally, second = tallies[at], tallies[at] & _FIELD
            count, rarer = occurrences_in(tally), occurrences[max(first, second)]
            if grade_of(tally, rarer) >= least:
                counts = count << COUNT_BITS | tally >> FIELD_BITS & _FIELD
                table[found] = second << 2 * COUNT_BITS | counts
                found += 1
            else:
                table[1] = max(table[1], rarer if rarer >= _TALLY_LIMIT else count)
    rows[words] = found
    return found


def find_by_key(values: I64, count: int, key: int, shift: int) -> int:
    """Return the low `shift` bits of the sorted value whose others are a key, or `NOT_STORED`."""
    at = lower_bound(values, count, key << shift)
    return values[at] - (key << shift) if at < count and values[at] >> shift == key else NOT_STORED


def stored_count(shard: Shard, first: int, second: int) -> int:
    """Return the units of a bigram, given by its words' records, or `NOT_STORED`.

    The shard must be in format 2, and its units documents or single tokens.
    """
    table = shard.bigrams
    check(shard.file, table, 8)
    words = table[0]
    check(shard.file, table, 8 * (TABLE_HEADER + 2 * words + 1))
    first = find_by_key(table[TABLE_HEADER:], words, first, ID_BITS)
    second = find_by_key(table[TABLE_HEADER:], words, second, ID_BITS)
    if shard.is_sliced() or first == NOT_STORED or second == NOT_STORED:
        return NOT_STORED
    row = table[TABLE_HEADER + words + first :]
    entries, count = table[row[0] :], row[1] - row[0]
    check(shard.file, entries, 8 * count)
    counts = find_by_key(entries, count, second, 2 * COUNT_BITS)
    if counts == NOT_STORED:
        return NOT_STORED
    return counts >> COUNT_BITS if shard.passage else counts & (1 << COUNT_BITS) - 1


class Trie(NamedTuple):
    """A batch's phrases. State 0 is none, a word's state is its node plus 1, and others follow."""

    edges: I64
    """A hash table. An edge has a state and a word's state, its key, and the next state."""
    mask: int
    states: I32
    """The state of each word of the dictionary."""
    tallies: I64
    """For each state, its units, and the last of them plus 1."""
    longest: int

    def first_slot(self, key: int) -> int:
        """Return the slot at which the search for an edge starts."""
        return key * _GOLDEN >> 32 & self.mask

    def edge_slot(self, key: int, slot: int) -> int:
        """Return the slot, from `slot` on, that has an edge, or the empty one where it would be."""
        # The first step is taken without a branch, which would often be guessed wrong.
        slot = slot + is_other_edge(self.edges[slot], key) & self.mask
        while is_other_edge(self.edges[slot], key):
            slot = slot + 1 & self.mask
        return slot

    def follow_edges(self, words: I32, starts: I32, reached: I32, count: int, slots: I32) -> int:
        """Move each start's state on by its word, drop the dead ends, and count the rest."""
        for i in range(count):
            slots[i] = self.first_slot(reached[i] << FIELD_BITS | words[starts[i]])
        for i in range(min(count, 2 * AHEAD)):
            prefetch(self.edges[slots[i] :])
        found = 0
        for i in range(count):
            prefetch(self.edges[slots[min(i + 2 * AHEAD, count - 1)] :])
            key = reached[i] << FIELD_BITS | words[starts[i]]
            state = self.edges[self.edge_slot(key, slots[i])] & _FIELD
            prefetch(self.tallies[2 * state :])
            starts[found], reached[found] = starts[i], state
            found += state != 0
        return found

    def tally_shard(
        self, shard: Shard, stream: TokenStream, before: int, work: Scratch, stop: I64
    ) -> None:
        """Count the phrases in a shard's tokens. Its units are numbered from `before`."""
        by_id, words, starts, reached = work.merged, work.first, work.second, work.third
        shard.check_starts()
        stream.check_tables()
        for word in range(stream.size):
            by_id[word] = self.states[stream.numbers[word]]
        for document in range(shard.documents):
            begin, end = shard.starts[document], shard.starts[document + 1]
            for start in range(begin, end if shard.is_kept(document) else begin, _STRETCH):
                check_stop(stop)
                size, count = min(end - start, _STRETCH + self.longest), 0
                stream.check_tokens(start, start + size)
                for i in range(size):
                    words[i] = by_id[stream.id_at(start + i)]
                words[size] = 0  # No phrase runs on past the document's end.
                for i in range(min(size - 1, _STRETCH)):
                    starts[count], reached[count] = i, words[i]
                    count += (words[i] != 0) & (words[i + 1] != 0)
                for depth in range(1, self.longest):
                    count = self.follow_edges(words[depth:], starts, reached, count, work.anchors)
                    for i in range(count):
                        unit = before + 1 + shard.unit_within(document, start + starts[i])
                        tally = self.tallies[2 * reached[i] :]
                        tally[0], tally[1] = tally[0] + (tally[1] != unit), unit


def is_other_edge(edge: int, key: int) -> bool:
    """Return whether a slot is taken by an edge that has another key. It has no branch."""
    return min(edge, edge >> FIELD_BITS ^ key) != 0


def fits_trie(length: int, states: int) -> bool:
    """Return whether a phrase of so many words may join a trie that has so many states."""
    return length <= _MOST_WORDS_IN_TRIE and states + length < _FIELD


def build_trie(program: Program, nodes: I64, count: int, vocabulary: int, work: Scratch) -> Trie:
    """Build a trie of phrases in the arena, and make each one's state its node's argument."""
    graph, size, longest = program.graph, 0, 0
    for i in range(count):
        size += graph.operand_count(nodes[i]) - 1
        longest = max(longest, graph.operand_count(nodes[i]))
    slots, state = 4 << bit_length(size), graph.words
    edges, states = work.reserve_zeros(slots), as_ints(work.reserve_zeros(vocabulary // 2 + 1))
    trie = Trie(edges, slots - 1, states, work.reserve_zeros(2 * (state + size + 1)), longest)
    for word in range(graph.words):
        if program.entries[word].addresses:
            states[program.entries[word].number] = word + 1
    for i in range(count):
        reached = graph.operand(nodes[i], 0) + 1
        for at in range(1, graph.operand_count(nodes[i])):
            key = reached << FIELD_BITS | graph.operand(nodes[i], at) + 1
            slot = trie.edge_slot(key, trie.first_slot(key))
            if not edges[slot]:
                state += 1
                edges[slot] = key << FIELD_BITS | state
            reached = edges[slot] & _FIELD
        graph.arguments[nodes[i]] = reached
    return trie
