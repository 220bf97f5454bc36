"""Sets of one shard's units, AND and OR over them, and searches in ascending lists."""

from typing import NamedTuple

from corpus_engine.kernels.elias_fano import (
    CHUNK,
    SKIP,
    Packed,
    after_bits,
    bits_at,
    packed_at,
    unpack,
    value_at,
)
from corpus_engine.kernels.intrinsics import (
    I32,
    I64,
    U8,
    as_bytes,
    as_ints,
    as_words,
    bit_length,
    lowest_bit,
    popcount,
    prefetch,
)
from corpus_engine.kernels.postings import (
    Record,
    Shard,
    is_dense,
    positions_of,
    set_bits,
    to_units,
)

# A set's forms. The last two are still on disk, and are decoded only if a query turns on them.
LIST, BITMAP, PACKED_DOCUMENTS, PACKED_POSITIONS = range(4)
SPARSE = 128
"""A set that is kept becomes a bitmap once it has one unit in this many."""
SEEK_COST = 12
"""Seeking to one number costs about as much as reading this many in a row."""
BYTES_AN_ANCHOR = 64
ANYWHERE = -1
_FEW_OPERANDS = 16
_STRIDE = 16


class Units(NamedTuple):
    form: int
    size: int
    """For packed positions, an upper bound."""
    data: U8


class Window(NamedTuple):
    """The numbers that lie from `first` to `last` past any of some ascending anchors."""

    anchors: I32
    size: int
    """The number of anchors, or `ANYWHERE` for a window that holds every number."""
    first: int
    last: int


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
    """Holds the program, and the sets that its later steps will use."""
    capacity: int
    used: I64


def reserve(work: Scratch, size: int) -> U8:
    """Take bytes from the arena. They must not be touched if it `is_full` afterwards."""
    start = work.used[0] + 7 & ~7
    work.used[0] = start + size
    return work.arena[start:]


def is_full(work: Scratch) -> bool:
    return work.used[0] > work.capacity


def within(packed: Packed, window: Window, marks: I64, out: I32) -> int:
    """List a packed list's numbers that lie in a window, and return how many there are.

    `marks` is zeros before and after, with a bit for each of the universe and 192 more.
    """
    anchors, count, first, last = window
    if count == ANYWHERE:
        return unpack(packed, out)
    if packed.size > SEEK_COST * count:
        return seek_each(packed, window, out)
    if count > SEEK_COST * packed.size or packed.size <= 2 * _STRIDE:
        return keep_within(window, out, unpack(packed, out))
    # A byte stands for 2 ** coarse numbers, so that an anchor's range lies within two of them.
    coarse = bit_length(max(packed.universe // (BYTES_AN_ANCHOR * count), last - first, 7))
    marked, beyond = as_bytes(marks), (packed.universe >> coarse) + 1
    for i in range(count):
        marked[min(max(anchors[i] + first >> coarse, 0), beyond)] = 1
        marked[min(max(anchors[i] + last >> coarse, 0), beyond)] = 1
    found = 0
    for i in range(unpack(packed, out)):
        out[found] = value = out[i]
        found += marked[value >> coarse] & 1
    clear(marks, (beyond >> 3) + 1)
    return keep_within(window, out, found)


def skip_to(values: I32, count: int, at: int, least: int) -> int:
    """Return the place of the first value from `at` on that is at least so much, or the last."""
    while at + _STRIDE < count and values[at + _STRIDE] < least:
        at += _STRIDE
    if at + _STRIDE < count:
        # Counting has no branch to guess wrong, and is done in vectors.
        smaller = 0
        for i in range(_STRIDE):
            smaller += values[at + i] < least
        return at + smaller
    while at < count - 1 and values[at] < least:
        at += 1
    return at


def bits_within(bits: U8, size: int, window: Window, out: I32) -> int:
    """Do the work of `within` on a bitmap of `size` numbers, for a window of a few numbers."""
    anchors, count, first, last = window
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


def keep_within(window: Window, values: I32, size: int) -> int:
    """Drop the ascending values that lie outside a window, and return how many are left."""
    anchors, count, first, last = window
    if count == ANYWHERE:
        return size
    found = i = 0
    for j in range(size if count else 0):
        value = values[j]
        i = skip_to(anchors, count, i, value - last)
        values[found] = value
        found += (anchors[i] + first <= value) & (value <= anchors[i] + last)
    return found


def seek_each(packed: Packed, window: Window, out: I32) -> int:
    """Do the work of `within` by entering the list at each anchor."""
    anchors, count, first, last = window
    found, high = 0, -1
    for i in range(count):
        skip = min(anchors[min(i + 4, count - 1)], packed.universe) >> packed.low_bits + SKIP
        before = packed.skips[max(skip - 1, 0)]
        prefetch(packed.highs[before + (skip << SKIP) >> 3 :])
        prefetch(packed.lows[(before + 64) * packed.low_bits >> 3 :])
        low = max(anchors[i] + first, high + 1)
        high = max(high, min(anchors[i] + last, packed.universe - 1))
        if low > high:
            continue
        bucket = low >> packed.low_bits
        skip = bucket >> SKIP
        bit = (packed.skips[skip - 1] if skip else 0) + (skip << SKIP)
        bit = after_bits(packed.highs, bit, bucket - (skip << SKIP), (1 << CHUNK) - 1)
        index = bit - bucket
        while bit - index <= high >> packed.low_bits:
            if bits_at(packed.highs, bit) & 1:
                value = value_at(packed, index, bit)
                out[found] = value
                found += (value >= low) & (value <= high)
                index += 1
            bit += 1
    return found


def bitmap_words(shard: Shard) -> int:
    return shard.units + 63 >> 6


def clear(bits: I64, count: int) -> None:
    for i in range(count):
        bits[i] = 0


def clear_bits(values: I32, count: int, bits: I64) -> None:
    for i in range(count):
        bits[values[i] >> 6] = 0


def count_bits(bits: I64, count: int) -> int:
    total = 0
    for i in range(count):
        total += popcount(bits[i])
    return total


def list_bits(bits: I64, words: int, out: I32) -> int:
    """List the places of a bitmap's ones, and return how many there are."""
    count = 0
    for i in range(words):
        word = bits[i]
        while word:
            out[count] = 64 * i + lowest_bit(word)
            word &= word - 1
            count += 1
    return count


def copy_list(values: I32, count: int, out: I32) -> int:
    for i in range(count):
        out[i] = values[i]
    return count


def merge_into(held: I32, count: int, values: I32, size: int, work: Scratch) -> int:
    """Add ascending values to an ascending list, with no repeats, and return its new length."""
    if not count or not size:
        return count + copy_list(values, size, held)
    found = i = j = 0
    while i < count and j < size:
        a, b = held[i], values[j]
        work.merged[found] = min(a, b)
        found, i, j = found + 1, i + (a <= b), j + (b <= a)
    found += copy_list(held[i:], count - i, work.merged[found:])
    found += copy_list(values[j:], size - j, work.merged[found:])
    return copy_list(work.merged, found, held)


def word_units(shard: Shard, record: Record) -> Units:
    """Return a word's set without decoding it."""
    if shard.passage or not record.documents:
        return Units(PACKED_POSITIONS, record.occurrences, record.positions)
    form = BITMAP if is_dense(record.documents, shard) else PACKED_DOCUMENTS
    return Units(form, record.documents, record.listing)


def as_list(shard: Shard, units: Units, out: I32) -> tuple[I32, int]:
    """Return a set's members and their number. They are put in `out` unless they are a list."""
    if units.form == LIST:
        return as_ints(units.data), units.size
    if units.form == PACKED_DOCUMENTS:
        return out, unpack(packed_at(units.data, units.size, shard.documents), out)
    if units.form == PACKED_POSITIONS:
        unpack(positions_of(shard, Record(units.size, units.data, 0, units.data)), out)
        return out, to_units(shard, out, units.size, out)
    return out, list_bits(as_words(units.data), bitmap_words(shard), out)


def decoded(shard: Shard, units: Units, out: I32) -> Units:
    """Return a set as a list or a bitmap. If it was packed, its members are put in `out`."""
    if units.form < PACKED_DOCUMENTS:
        return units
    return Units(LIST, as_list(shard, units, out)[1], as_bytes(out))


def add_to(shard: Shard, units: Units, bits: I64, spare: I32) -> None:
    """Set the bits of a set's members."""
    if units.form == BITMAP:
        others = as_words(units.data)
        for i in range(bitmap_words(shard)):
            bits[i] |= others[i]
    else:
        members, count = as_list(shard, units, spare)
        set_bits(members, count, bits)


def keep(shard: Shard, units: Units, work: Scratch, as_bitmap: int, uses: int) -> Units:
    """Return a decoded copy of a set in the arena, or an empty set if that is full."""
    units = decoded(shard, units, work.first)
    as_bitmap |= units.size * min(32 + 4 * uses, SPARSE) > shard.units
    data = reserve(work, 8 * bitmap_words(shard) if as_bitmap else 4 * units.size)
    if is_full(work):
        return Units(LIST, 0, data)
    if as_bitmap:
        clear(as_words(data), bitmap_words(shard))
        add_to(shard, units, as_words(data), work.first)
        return Units(BITMAP, units.size, data)
    members, count = as_list(shard, units, work.first)
    return Units(LIST, copy_list(members, count, as_ints(data)), data)


def opened(shard: Shard, sets: list[Units], uses: I64, node: int, work: Scratch) -> Units:
    """Return a node's set. One that several steps use is decoded once, and kept."""
    if sets[node].form >= PACKED_DOCUMENTS and uses[node] > 1:
        sets[node] = keep(shard, sets[node], work, 0, uses[node])
    return sets[node]


def sift(members: I32, count: int, bits: I64, negated: int, out: I32) -> int:
    """List the members that are, or are not, in a bitmap, and return how many there are."""
    found = 0
    for i in range(count):
        member = members[i]
        out[found] = member
        found += (bits[member >> 6] >> (member & 63) ^ negated) & 1
    return found


def narrow(
    shard: Shard, units: Units, other: Units, negated: int, work: Scratch, out: I32
) -> Units:
    """Return the members of `units` that are, or are not, in `other`. Both are lists or bitmaps."""
    if other.form == LIST and not negated and (units.form == BITMAP or units.size < other.size):
        units, other = other, units
    bits = as_words(other.data)
    if other.form == LIST:
        bits = work.marks
        set_bits(as_ints(other.data), other.size, bits)
    if units.form == LIST:
        count = sift(as_ints(units.data), units.size, bits, negated, out)
        units = Units(LIST, count, as_bytes(out))
    else:
        count, held = 0, as_words(units.data)
        for i in range(bitmap_words(shard)):
            work.bits[i] = word = held[i] & (bits[i] ^ -negated)
            count += popcount(word)
        units = Units(BITMAP, count, as_bytes(work.bits))
    if other.form == LIST:
        clear_bits(as_ints(other.data), other.size, bits)
    return units


def in_slice(shard: Shard, units: Units, work: Scratch) -> Units:
    """Return the part of a set that is in the slice, in a form whose size is exact."""
    # Passages come from positions, which `to_units` has sliced already.
    if shard.kept_units == shard.units or shard.passage:
        return decoded(shard, units, work.first) if units.form == PACKED_POSITIONS else units
    mask = Units(BITMAP, shard.kept_units, as_bytes(shard.unit_mask))
    return narrow(shard, decoded(shard, units, work.first), mask, 0, work, work.first)


def sort_operands(sets: list[Units], operands: I64, count: int) -> None:
    """Put the smallest set that is not negated first, and order a few others by size as well."""
    for at in range(count - 1 if count <= _FEW_OPERANDS else 1):
        best, least = at, 1 << 62
        for i in range(at, count):
            size = sets[operands[i] >> 1].size | (operands[i] & 1) << 32
            if size < least:
                best, least = i, size
        operands[at], operands[best] = operands[best], operands[at]


def intersection(
    shard: Shard, sets: list[Units], uses: I64, operands: I64, count: int, work: Scratch
) -> Units:
    """Return the AND of some operands, of which at least one is not negated."""
    sort_operands(sets, operands, count)
    out, spare = work.result, work.second
    units = decoded(shard, opened(shard, sets, uses, operands[0] >> 1, work), spare)
    for i in range(1, count):
        if not units.size:
            break
        node, negated = operands[i] >> 1, operands[i] & 1
        other = sets[node]
        cheaper_to_seek = SEEK_COST * units.size * uses[node] < other.size
        if other.form == PACKED_DOCUMENTS and units.form == LIST and cheaper_to_seek:
            packed = packed_at(other.data, other.size, shard.documents)
            found = seek_each(packed, Window(as_ints(units.data), units.size, 0, 0), work.first)
            other = Units(LIST, found, as_bytes(work.first))
        else:
            other = decoded(shard, opened(shard, sets, uses, node, work), work.first)
        units = narrow(shard, units, other, negated, work, out)
        out, spare = spare, out
    return units


def union(
    shard: Shard, sets: list[Units], uses: I64, operands: I64, count: int, work: Scratch
) -> Units:
    """Return the OR of some operands, of which none is negated."""
    total = present = last = 0
    for i in range(count):
        size = opened(shard, sets, uses, operands[i] >> 1, work).size
        if size:
            total, present, last = total + size, present + 1, i
    if present <= 1:
        return sets[operands[last] >> 1]
    # Merging short lists is quicker than clearing and counting a long bitmap.
    merging, found = 8 * total * present < bitmap_words(shard), 0
    clear(work.bits, 0 if merging else bitmap_words(shard))
    for i in range(count):
        if merging:
            members, size = as_list(shard, sets[operands[i] >> 1], work.first)
            found = merge_into(work.result, found, members, size, work)
        else:
            add_to(shard, sets[operands[i] >> 1], work.bits, work.first)
    if merging:
        return Units(LIST, found, as_bytes(work.result))
    return Units(BITMAP, count_bits(work.bits, bitmap_words(shard)), as_bytes(work.bits))
