"""How numbers are stored: varints, and ascending lists in Elias–Fano form.

A list of `size` numbers below `universe` keeps the low bits of each number side by side. The rest
of a number, its bucket, is kept in unary: number i sets bit `bucket + i`. A table of how many
numbers precede every 128th bucket lets a reader enter anywhere. The layout depends only on `size`
and `universe`, so a list needs no header.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from corpus_engine.kernels.intrinsics import (
    I32,
    U8,
    as_ints,
    bit_length,
    load,
    lowest_bit,
    popcount,
    store,
)

SKIP = 7
"""`Packed.skips` has an entry for every 2 ** SKIP buckets."""
CHUNK = 56
"""The bits that one `load` is sure to hold, wherever in a byte they start."""
ONES, ZEROS = 0, (1 << CHUNK) - 1


class Packed(NamedTuple):
    """An ascending list in Elias–Fano form."""

    size: int
    universe: int
    low_bits: int
    skips: I32
    lows: U8
    highs: U8
    length: int
    """In bytes."""

    def pack(self, values: I32) -> int:
        """Write the list's numbers over zeroed memory, and return its length in bytes."""
        low_bits = self.low_bits
        pending = filled = at = 0
        for i in range(self.size):
            pending |= (values[i] & (1 << low_bits) - 1) << filled
            filled += low_bits
            store(self.lows, at, pending)
            at += filled >> 3
            pending >>= filled & ~7
            filled &= 7
        word = previous = 0
        for i in range(self.size):
            bit = (values[i] >> low_bits) + i
            word = (word if bit >> 6 == previous else 0) | 1 << (bit & 63)
            previous = bit >> 6
            store(self.highs, 8 * previous, word)
        before = 0
        for skip in range(self.universe >> low_bits + SKIP):
            while before + 16 < self.size and values[before + 16] >> low_bits + SKIP <= skip:
                before += 16
            while before < self.size and values[before] >> low_bits + SKIP <= skip:
                before += 1
            self.skips[skip] = before
        return self.length

    def unpack(self, out: I32) -> int:
        """Decode the whole list, and return its size."""
        index = base = 0
        while index < self.size:
            word = load(self.highs, base >> 3)
            for _ in range(min(popcount(word), self.size - index)):
                out[index] = self.value_at(index, base + lowest_bit(word))
                word &= word - 1
                index += 1
            base += 64
        return self.size

    def value_at(self, index: int, bit: int) -> int:
        """Return the number with this index, whose bit in `highs` is `bit`."""
        at = index * self.low_bits
        low = load(self.lows, at >> 3) >> (at & 7) & (1 << self.low_bits) - 1
        return (bit - index) << self.low_bits | low

    def skip_start(self, skip: int) -> int:
        """Return the bit of `highs` at which bucket `skip << SKIP` starts."""
        return (self.skips[skip - 1] if skip else 0) + (skip << SKIP)

    def nth(self, index: int) -> int:
        """Return the number with this index, without decoding the others."""
        skip = lower_bound(self.skips, self.universe >> self.low_bits + SKIP, index + 1)
        bit = self.skip_start(skip)
        before = bit - (skip << SKIP)
        return self.value_at(index, after_bits(self.highs, bit, index - before + 1, ONES) - 1)

    def count_below(self, value: int) -> int:
        """Return how many of the numbers are less than `value`, which is at most the universe.

        The first steps of each search are taken without a branch, which could not be predicted.
        """
        bucket = value >> self.low_bits
        bit, zeros = self.skip_start(bucket >> SKIP), bucket & (1 << SKIP) - 1
        for _ in range(4):
            passed = CHUNK - popcount(bits_at(self.highs, bit))
            is_short = passed - zeros >> 63  # All ones if the bucket starts after this chunk.
            bit, zeros = bit + (CHUNK & is_short), zeros - (passed & is_short)
        bit = after_bits(self.highs, bit, zeros, ZEROS)
        first, in_bucket = bit - bucket, lowest_bit(~bits_at(self.highs, bit))
        below = 0
        for at in range(3):
            below += (at < in_bucket) & (self.value_at(first + at, bit + at) < value)
        if below == 3:
            while bits_at(self.highs, bit + below) & 1:
                if self.value_at(first + below, bit + below) >= value:
                    break
                below += 1
        return first + below


def read_varint(data: U8, at: int) -> tuple[int, int]:
    """Return the number at `at`, and where the next one starts."""
    value = shift = 0
    while True:
        byte = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, at
        shift += 7


def write_varint(data: U8, at: int, value: int) -> int:
    """Write a number, seven bits to a byte, and return where it ends."""
    while value >= 0x80:
        data[at] = value | 0x80
        value >>= 7
        at += 1
    data[at] = value
    return at + 1


def packed_at(data: U8, size: int, universe: int) -> Packed:
    """Return the parts of a list that starts at `data`."""
    low_bits = bit_length(universe) - bit_length(size)
    low_bits -= size << low_bits > universe
    buckets = universe >> low_bits
    lows = 4 * (buckets >> SKIP)
    highs = lows + (size * low_bits + 7 >> 3)
    length = highs + (size + buckets + 8 >> 3)
    return Packed(size, universe, low_bits, as_ints(data), data[lows:], data[highs:], length)


def bits_at(data: U8, bit: int) -> int:
    """Return the `CHUNK` bits that start at a bit."""
    return load(data, bit >> 3) >> (bit & 7) & (1 << CHUNK) - 1


def after_bits(data: U8, bit: int, wanted: int, flip: int) -> int:
    """Return the place just after `wanted` more `ONES` or `ZEROS`, as `flip` says, from a bit."""
    word = bits_at(data, bit) ^ flip
    while popcount(word) < wanted:
        wanted -= popcount(word)
        bit += CHUNK
        word = bits_at(data, bit) ^ flip
    short = 0  # A binary search finds the most bits that hold too few.
    for step in range(6):
        further = short + (32 >> step)
        short = further if popcount(word & ~(-1 << further)) < wanted else short
    return bit + short + (wanted > 0)


def lower_bound(values: NDArray[Any], count: int, least: int) -> int:
    """Return how many ascending values are below `least`, by a binary search with no branch."""
    at = 0
    while count > 1:
        half = count >> 1
        at += half * (values[at + half - 1] < least)
        count -= half
    return at + (count == 1 and values[at] < least)
