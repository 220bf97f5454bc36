"""Text to numbers: finding the words of documents and queries, and numbering and hashing them."""

from typing import NamedTuple

from corpus_engine.kernels.intrinsics import (
    AHEAD,
    I32,
    I64,
    U8,
    load,
    lowest_bit,
    prefetch,
    shift_right,
    store,
)
from corpus_engine.kernels.lists import copy_list
from corpus_engine.kernels.runtime import kernel

NEWLINE = 10
LOOK_CLOSER = 1
"""What a table may fold the first byte of a character to, so that `find_runs` may cut there."""
# The classes of bytes by which `split_queries` tells plain words from syntax.
SEPARATOR, LETTER, DIGIT, CAPITAL, MARK = 0, 1, 2, 4, 8
BLANK = 0xFF
"""Stands for a word in a query's shape. No UTF-8 text has this byte."""
_OPENING_BRACKET = 40
_HIGH_BITS = ~0x7F7F7F7F7F7F7F7F
_ODD_A = -0x40A7B892E31B1A47
_ODD_B = -0x6B2FB644ECCEEE15


class Spellings(NamedTuple):
    """Distinct byte strings, numbered as they are first met."""

    text: U8
    """Each string and then a newline."""
    starts: I64
    slots: I64
    """A hash table of (key, value). A string of up to eight bytes is its own key.

    A value's high half is the string's start, and its low half is the string's label: its number,
    or the complement of that if it has a byte that needs the token rule.
    """
    slot_bits: int

    def spelling(self, number: int) -> tuple[U8, int]:
        """Return the string with this number, and its length."""
        return string_at(self.text, self.starts, number)

    def home_slot(self, key: int) -> int:
        """Return where in `slots` the search for a key starts."""
        return 2 * shift_right(key * _ODD_A, 64 - self.slot_bits)

    def find_slot(self, key: int, text: U8, length: int) -> int:
        """Return the slot that holds a string, or the empty one that it should take."""
        slot = self.home_slot(key)
        while self.slots[slot]:
            if self.slots[slot] == key:
                other = self.text[self.slots[slot + 1] >> 32 :]
                if length <= 8 or (equal(text, other, length) and other[length] == NEWLINE):
                    break
            slot = slot + 2 & (2 << self.slot_bits) - 1
        return slot

    def append_spelling(self, number: int, text: U8, length: int) -> int:
        """Store a string as the next one, which has this number, and return where it starts."""
        start = self.starts[number]
        for at in range(length):
            self.text[start + at] = text[at]
        self.text[start + length], self.starts[number + 1] = NEWLINE, start + length + 1
        return start

    def number_of(self, count: int, text: U8, length: int) -> int:
        """Return a string's number among `count` known ones. A new string is added, as `count`.

        This takes any string, and uses `slots` in a smaller way: each is a number plus 1, or 0.
        """
        mask = (1 << self.slot_bits) - 1
        slot = hash_bytes(text, length) & mask
        while self.slots[slot]:
            other, other_length = self.spelling(self.slots[slot] - 1)
            if length == other_length and not compare(text, length, other, length):
                return self.slots[slot] - 1
            slot = slot + 1 & mask
        self.slots[slot] = count + 1
        self.append_spelling(count, text, length)
        return count

    def merge_sort(self, order: I32, count: int, spare: I32) -> None:
        """Sort the numbers in `order` by their strings' bytes, which is by code point."""
        width = 1
        while width < count:
            for start in range(0, count, 2 * width):
                middle, stop = min(start + width, count), min(start + 2 * width, count)
                i, j = start, middle
                for at in range(start, stop):
                    takes_left = j == stop
                    if i < middle and j < stop:
                        (a, a_size), (b, b_size) = self.spelling(order[i]), self.spelling(order[j])
                        takes_left = compare(a, a_size, b, b_size) < 0
                    spare[at] = order[i if takes_left else j]
                    i += takes_left
                    j += not takes_left
            copy_list(spare, count, order)
            width *= 2


def head(data: U8, at: int, length: int) -> int:
    """Return up to the first eight of `length` bytes at an offset, as one number."""
    return load(data, at) & shift_right(-1, 64 - 8 * min(length, 8))


def scramble(value: int) -> int:
    """Return a number with its bits mixed, as SplitMix64 does."""
    value = (value ^ shift_right(value, 30)) * _ODD_A
    value = (value ^ shift_right(value, 27)) * _ODD_B
    return value ^ shift_right(value, 31)


def hash_bytes(data: U8, length: int) -> int:
    """Return a 64-bit hash of a string. Fingerprints are made of it, so it never changes."""
    value = scramble(length)
    for at in range(0, length, 8):
        value = scramble(value ^ head(data, at, length - at))
    return value


def compare(a: U8, a_length: int, b: U8, b_length: int) -> int:
    """Return a number below, at or above 0 as `a` sorts before, with or after `b`."""
    shared = min(a_length, b_length)
    at = 0
    while at < shared:
        difference = load(a, at) ^ load(b, at)
        if difference:
            at += lowest_bit(difference) >> 3
            break
        at += 8
    return a[at] - b[at] if at < shared else a_length - b_length


def copy_bytes(source: U8, length: int, out: U8) -> None:
    """Copy eight bytes at a time, and so up to seven more than `length`."""
    for at in range(0, length, 8):
        store(out, at, load(source, at))


def string_at(text: U8, starts: I64, number: int) -> tuple[U8, int]:
    """Return one of some strings that are each followed by a newline, and its length."""
    return text[starts[number] :], starts[number + 1] - starts[number] - 1


def is_punctuation(text: U8) -> bool:
    """Return whether UTF-8 starts with U+2010 to U+2027: dashes, quotation marks and dots."""
    return text[0] == 0xE2 and text[1] == 0x80 and 0x90 <= text[2] <= 0xA7


def starts_ideograph(text: U8) -> bool:
    """Return whether an ideograph is at byte 3, after a character whose token it cannot affect.

    Those are the CJK characters, and the full-width forms other than `#` and `+`.
    """
    is_wide = text[0] == 0xEF and text[1] == 0xBC and text[2] != 0x83 and text[2] != 0x8B
    return 0xE4 <= text[3] <= 0xE9 and (0xE3 <= text[0] <= 0xE9 or is_wide)


def note_edge(edges: I32, found: int, inside: int, at: int, byte: int) -> tuple[int, int]:
    """Keep `at` as an edge if a run starts or ends there. Return the new `found` and `inside`."""
    edges[found] = at
    now = byte + 0xFF >> 8  # 1 for any byte but 0.
    return found + (now ^ inside), now


@kernel
def find_runs(text: U8, ends: I64, pieces: int, fold: U8, folded: U8, edges: I32, runs: I64) -> int:
    """Fold each piece's bytes, and note the start and end of each run of nonzero ones.

    `runs` receives how many runs there are up to the end of each piece. Short runs repeat, and so
    seldom need the token rule. That is why it also cuts at punctuation and between ideographs.
    """
    found = start = 0
    for piece in range(pieces):
        inside = 0
        at, end = start, ends[piece]
        while at < end:
            # Eight bytes at a time while they are ASCII, which halves the cost of a byte.
            if at + 8 <= end and not load(text, at) & _HIGH_BITS:
                for i in range(8):
                    folded[at + i] = byte = fold[text[at + i]]
                    found, inside = note_edge(edges, found, inside, at + i, byte)
                at += 8
                continue
            folded[at] = byte = fold[text[at]]
            if byte == LOOK_CLOSER:
                folded[at] = text[at]
                if is_punctuation(text[at:]):
                    found, inside = note_edge(edges, found, inside, at, 0)
                    at += 3
                    continue
                if inside and at >= 3 and starts_ideograph(text[at - 3 :]):
                    found, inside = note_edge(edges, found, inside, at, 0)
            found, inside = note_edge(edges, found, inside, at, byte)
            at += 1
        start = ends[piece]
        edges[found] = start
        found += inside
        runs[piece] = found >> 1
    return found >> 1


@kernel
def intern(
    text: U8,
    edges: I32,
    runs: int,
    known: Spellings,
    count: int,
    needs_rule: U8,
    keys: I64,
    rest: I32,
    out: I32,
) -> int:
    """Write each run's label, adding to the `count` known strings. Return their new number."""
    # Most runs are short and lie in their first slot. Those are settled in a loop with no branch
    # to mispredict, and no store whose place waits for a cache miss.
    for run in range(runs):
        length = edges[2 * run + 1] - edges[2 * run]
        key = head(text, edges[2 * run], length)
        slot = known.home_slot(key)
        out[run], keys[run] = known.slots[slot + 1], (known.slots[slot] ^ key) | (length > 8)
    left = 0
    for run in range(runs):
        rest[left] = run
        left += keys[run] != 0
    for i in range(left):
        start = edges[2 * rest[i]]
        keys[i] = key_of(text[start:], edges[2 * rest[i] + 1] - start)
    for i in range(left):
        prefetch(known.slots[known.home_slot(keys[min(i + AHEAD, left - 1)]) :])
        nearer = known.home_slot(keys[min(i + AHEAD // 2, left - 1)])
        prefetch(known.text[known.slots[nearer + 1] >> 32 :])
        start = edges[2 * rest[i]]
        length = edges[2 * rest[i] + 1] - start
        slot = known.find_slot(keys[i], text[start:], length)
        if not known.slots[slot]:
            is_special = 0
            for at in range(start, start + length):
                is_special |= needs_rule[text[at]]
            label = (~count if is_special else count) & 0xFFFFFFFF
            place = known.append_spelling(count, text[start:], length)
            known.slots[slot], known.slots[slot + 1] = keys[i], place << 32 | label
            count += 1
        out[rest[i]] = known.slots[slot + 1]
    return count


def key_of(text: U8, length: int) -> int:
    """Return a short string itself, or else a hash, which unlike a string starts with a zero."""
    if length > 16:
        return hash_bytes(text, length) << 8 | 0x100
    hashed = (load(text, 0) * _ODD_B ^ load(text, max(length - 8, 0))) * _ODD_A & ~0xFF | 0x100
    return hashed if length > 8 else head(text, 0, length)


def equal(a: U8, b: U8, length: int) -> bool:
    """Return whether two strings of at least eight bytes are the same."""
    for at in range(0, length - 8, 8):
        if load(a, at) != load(b, at):
            return False
    return load(a, length - 8) == load(b, length - 8)


@kernel
def expand(labels: I32, ends: I64, pieces: int, firsts: I32, meanings: I32, out: I32) -> int:
    """Replace each run by its tokens, and each piece's end in runs by its end in tokens.

    The tokens of a spelling that needs the rule start at `meanings[firsts[number]]`, and end at -1.
    """
    found = start = 0
    for piece in range(pieces):
        for at in range(start, ends[piece]):
            if labels[at] >= 0:
                out[found] = labels[at]
                found += 1
                continue
            tokens = meanings[firsts[~labels[at]] :]
            while tokens[0] >= 0:
                out[found], tokens = tokens[0], tokens[1:]
                found += 1
        start, ends[piece] = ends[piece], found
    return found


@kernel
def sort_ties(known: Spellings, order: I32, keys: I64, count: int, spare: I32) -> int:
    """Finish a sort that went by `keys`, the first eight bytes of each spelling."""
    first = 0
    for at in range(1, count + 1):
        if at == count or keys[at] != keys[first]:
            known.merge_sort(order[first:], at - first, spare)
            first = at
    return count


@kernel
def gather_spellings(known: Spellings, order: I32, count: int, text: U8, starts: I64) -> int:
    """Copy some strings end to end, noting their starts, and return their length."""
    starts[0] = 0
    for at in range(count):
        source, length = known.spelling(order[at])
        copy_bytes(source, length + 1, text[starts[at] :])
        starts[at + 1] = starts[at] + length + 1
    return starts[count]


@kernel
def digest_documents(
    known: Spellings, count: int, tokens: I32, starts: I32, documents: int, hashes: I64, out: I64
) -> int:
    """Hash each document's tokens, in order. Fingerprints are made of this: never change it."""
    for number in range(count):
        text, length = known.spelling(number)
        hashes[number] = hash_bytes(text, length)
    for document in range(documents):
        value = 0
        for at in range(starts[document], starts[document + 1]):
            value = (value << 23 | shift_right(value, 41)) * _ODD_A + hashes[tokens[at]]
        out[document] = scramble(value)
    return documents


@kernel
def split_queries(
    text: U8,
    lines: int,
    classes: U8,
    known: Spellings,
    shape: U8,
    shapes: I64,
    words: U8,
    first_words: I64,
) -> int:
    """Cut lines that end in a zero byte into plain words and the shapes that are left.

    Note each line's shape and first word, and then the number of words. Return their bytes.
    """
    at = count = found = size = 0
    for line in range(lines):
        first_words[line], length = found, 0
        while text[at]:
            start, seen = at, 0
            while classes[text[at]] != SEPARATOR:
                seen |= classes[text[at]]
                at += 1
            is_plain = seen & LETTER != 0 or seen == DIGIT
            if is_plain and not seen & MARK and text[at] != _OPENING_BRACKET:
                copy_bytes(text[start:], at - start, words[size:])
                size += at - start + 1
                words[size - 1], shape[length] = NEWLINE, BLANK
                found, length = found + 1, length + 1
            else:
                at += at == start
                for i in range(start, at):
                    shape[length] = text[i]
                    length += 1
        shapes[line] = known.number_of(count, shape, length)
        count += shapes[line] == count
        at += 1
    first_words[lines] = found
    return size
