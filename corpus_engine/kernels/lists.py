"""Ascending lists and bitmaps of numbers, searches in them, and the memory in which they lie."""

from typing import NamedTuple

from corpus_engine.kernels.elias_fano import SKIP, ZEROS, Packed, after_bits, bits_at
from corpus_engine.kernels.intrinsics import (
    I32,
    I64,
    U8,
    as_bytes,
    as_words,
    bit_length,
    give_up,
    lowest_bit,
    popcount,
    prefetch,
)

ARENA_FULL = 2
"""The reason with which a kernel gives up if it needs a larger arena."""
ANYWHERE = -1
SEEK_COST = 12
"""Seeking to one number costs about as much as reading this many in a row."""
_MARKS_AN_ANCHOR = 64
_VECTOR = 16
"""How many numbers of a list are compared at once."""


class Scratch(NamedTuple):
    """Working memory. Each list has room for all of a shard's tokens, and each bitmap its units."""

    result: I32
    first: I32
    second: I32
    third: I32
    merged: I32
    anchors: I32
    partners: I32
    bits: I64
    marks: I64
    """All zeros between operations."""
    arena: U8
    """Holds the program, the sets that its later steps will use, and last of all the output."""
    capacity: int
    used: I64

    def reserve(self, size: int) -> U8:
        """Take bytes from the arena, or give up if it does not have them."""
        start = self.used[0] + 7 & ~7
        self.used[0] = start + size
        if self.used[0] > self.capacity:
            give_up(ARENA_FULL)
        return self.arena[start:]

    def reserve_numbers(self, count: int) -> I64:
        """Take so many 64-bit numbers from the arena."""
        return as_words(self.reserve(8 * count))

    def reserve_zeros(self, count: int) -> I64:
        """Take so many 64-bit numbers from the arena, and set them to 0."""
        numbers = self.reserve_numbers(count)
        clear(numbers, count)
        return numbers

    def merge_into(self, held: I32, count: int, values: I32, size: int) -> int:
        """Add ascending values to an ascending list, with no repeats, and return its new length."""
        if not count or not size:
            return count + copy_list(values, size, held)
        found = i = j = 0
        while i < count and j < size:
            a, b = held[i], values[j]
            self.merged[found] = min(a, b)
            found, i, j = found + 1, i + (a <= b), j + (b <= a)
        found += copy_list(held[i:], count - i, self.merged[found:])
        found += copy_list(values[j:], size - j, self.merged[found:])
        return copy_list(self.merged, found, held)


class Window(NamedTuple):
    """The numbers that lie from `first` to `last` past any of some ascending anchors.

    Each method lists some of those numbers in ascending order, and returns how many there are.
    """

    anchors: I32
    size: int
    """The number of anchors, or `ANYWHERE` for a window that holds every number."""
    first: int
    last: int

    def filter_list(self, values: I32, size: int) -> int:
        """Drop the ascending values that lie outside the window, and return how many are left."""
        anchors, count, first, last = self
        if count == ANYWHERE:
            return size
        found = i = 0
        for j in range(size if count else 0):
            value = values[j]
            i = skip_to(anchors, count, i, value - last)
            values[found] = value
            found += (anchors[i] + first <= value) & (value <= anchors[i] + last)
        return found

    def filter_packed(self, packed: Packed, marks: I64, out: I32) -> int:
        """List a packed list's numbers that lie in the window, by the cheapest of three methods.

        `marks` is zeros before and after, with a bit for each of the universe and 192 more.
        """
        anchors, count, first, last = self
        if count == ANYWHERE:
            return packed.unpack(out)
        if packed.size > SEEK_COST * count:
            return self.seek_each(packed, out)
        if count > SEEK_COST * packed.size or packed.size <= 2 * _VECTOR:
            return self.filter_list(out, packed.unpack(out))
        # A byte stands for 2 ** coarse numbers, so that an anchor's range lies within two of them.
        coarse = bit_length(max(packed.universe // (_MARKS_AN_ANCHOR * count), last - first, 7))
        marked, beyond = as_bytes(marks), (packed.universe >> coarse) + 1
        for i in range(count):
            marked[min(max(anchors[i] + first >> coarse, 0), beyond)] = 1
            marked[min(max(anchors[i] + last >> coarse, 0), beyond)] = 1
        found = 0
        for i in range(packed.unpack(out)):
            out[found] = value = out[i]
            found += marked[value >> coarse]
        clear(marks, (beyond >> 3) + 1)
        return self.filter_list(out, found)

    def seek_each(self, packed: Packed, out: I32) -> int:
        """List a packed list's numbers that lie in the window, by entering it at each anchor."""
        anchors, count, first, last = self
        found, high = 0, -1
        for i in range(count):
            ahead = min(anchors[min(i + 4, count - 1)], packed.universe) >> packed.low_bits + SKIP
            before = packed.skips[max(ahead - 1, 0)]
            prefetch(packed.highs[before + (ahead << SKIP) >> 3 :])
            prefetch(packed.lows[(before + 64) * packed.low_bits >> 3 :])
            low = max(anchors[i] + first, high + 1)
            high = max(high, min(anchors[i] + last, packed.universe - 1))
            if low > high:
                continue
            bucket = low >> packed.low_bits
            bit = packed.skip_start(bucket >> SKIP)
            bit = after_bits(packed.highs, bit, bucket & (1 << SKIP) - 1, ZEROS)
            index = bit - bucket
            while bit - index <= high >> packed.low_bits:
                if bits_at(packed.highs, bit) & 1:
                    out[found] = value = packed.value_at(index, bit)
                    found += (value >= low) & (value <= high)
                    index += 1
                bit += 1
        return found

    def filter_bitmap(self, bits: U8, size: int, out: I32) -> int:
        """List a bitmap's members that lie in the window, whose ranges must be under `CHUNK`."""
        anchors, count, first, last = self
        found, high = 0, -1
        if first == last:
            for i in range(count):
                out[found] = value = min(max(anchors[i] + first, 0), size)
                found += bits[value >> 3] >> (value & 7) & (value == anchors[i] + first)
            return found
        for i in range(count):
            low = min(max(anchors[i] + first, high + 1), size)
            high = max(high, min(anchors[i] + last, size - 1))
            word = bits_at(bits, low) & (1 << max(high + 1 - low, 0)) - 1
            while word:
                out[found] = low + lowest_bit(word)
                found, word = found + 1, word & word - 1
        return found

    def list_below(self, end: int, out: I32) -> int:
        """List all the window's numbers from 0 up to `end`."""
        found = low = 0
        for i in range(1 if self.size == ANYWHERE else self.size):
            high = end
            if self.size != ANYWHERE:
                low = max(low, self.anchors[i] + self.first)
                high = min(high, self.anchors[i] + self.last + 1)
            for value in range(low, high):
                out[found] = value
                found += 1
            low = max(low, high)
        return found


def anywhere(work: Scratch) -> Window:
    """Return the window that holds every number."""
    return Window(work.first, ANYWHERE, 0, 0)


def skip_to(values: I32, count: int, at: int, least: int) -> int:
    """Return the place of the first value from `at` on that is at least so much, or the last."""
    while at + _VECTOR < count and values[at + _VECTOR] < least:
        at += _VECTOR
    if at + _VECTOR < count:
        # Counting has no branch to guess wrong, and is done in vectors.
        smaller = 0
        for i in range(_VECTOR):
            smaller += values[at + i] < least
        return at + smaller
    while at < count - 1 and values[at] < least:
        at += 1
    return at


def copy_list(values: I32, count: int, out: I32) -> int:
    """Copy `count` values, and return that number."""
    for i in range(count):
        out[i] = values[i]
    return count


def drop_repeats(values: I32, count: int) -> int:
    """Keep the distinct values of a sorted list, passing over any -1, and return their number.

    This is a loop of its own, so that the cache misses of the one that made the values overlap.
    """
    found, previous = 0, -1
    for i in range(count):
        values[found] = value = values[i]
        found += (value != previous) & (value >= 0)
        previous = value
    return found


def clear(numbers: I64, count: int) -> None:
    """Set the first `count` numbers to 0."""
    for i in range(count):
        numbers[i] = 0


def bit_at(bits: I64, place: int) -> int:
    """Return 1 if a bitmap has this member, and otherwise 0."""
    return bits[place >> 6] >> (place & 63) & 1


def set_bits(values: I32, count: int, bits: I64) -> None:
    """Add a list's values to a bitmap."""
    for i in range(count):
        bits[values[i] >> 6] |= 1 << (values[i] & 63)


def count_bits(bits: I64, words: int) -> int:
    """Return the number of a bitmap's members."""
    total = 0
    for i in range(words):
        total += popcount(bits[i])
    return total


def list_bits(bits: I64, words: int, out: I32) -> int:
    """List a bitmap's members, and return how many there are."""
    count = 0
    for i in range(words):
        word = bits[i]
        while word:
            out[count] = 64 * i + lowest_bit(word)
            word &= word - 1
            count += 1
    return count
