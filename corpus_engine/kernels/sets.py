"""Sets of one shard's units, and AND and OR over them."""

from typing import NamedTuple

from corpus_engine.kernels import lists
from corpus_engine.kernels.checksums import check
from corpus_engine.kernels.intrinsics import I32, I64, U8, as_bytes, as_ints, as_words, popcount
from corpus_engine.kernels.lists import SEEK_COST, Scratch, Window
from corpus_engine.kernels.postings import Record, Shard, is_dense

# A set's forms. The last two are still on disk, and are decoded only if a query turns on them.
LIST, BITMAP, PACKED_DOCUMENTS, PACKED_POSITIONS = range(4)
BREAK_EVEN = 32
"""A bitmap is no larger than a list once the set has one unit in this many."""
_SPARSEST = 128
"""No set with fewer than one unit in this many is kept as a bitmap."""
_FEW_OPERANDS = 16


class Units(NamedTuple):
    """A set of a shard's units."""

    form: int
    size: int
    """For packed positions, an upper bound."""
    data: U8


def list_set(members: I32, count: int) -> Units:
    """Return the set of a list's members, which are not copied."""
    return Units(LIST, count, as_bytes(members))


def sparsity_for(uses: int) -> int:
    """Return how sparse a set that is used so often may be, and still be kept as a bitmap.

    A bitmap is quicker to use, but each fresh page of it costs as much as a few uses of a list.
    """
    return min(BREAK_EVEN + 4 * uses, _SPARSEST)


class ShardSets(NamedTuple):
    """The sets of a program's nodes in one shard. A set that is returned may lie in the scratch."""

    shard: Shard
    work: Scratch
    of_node: list[Units]
    uses: I64
    """How many steps use each node's set."""

    def word_set(self, record: Record) -> Units:
        """Return a word's set without decoding it."""
        shard = self.shard
        if shard.passage or not record.documents:
            return Units(PACKED_POSITIONS, record.occurrences, record.positions)
        if not is_dense(record.documents, shard.documents):
            return Units(PACKED_DOCUMENTS, record.documents, record.listing)
        check(shard.file, record.listing, 8 * shard.bitmap_words())
        return Units(BITMAP, record.documents, record.listing)

    def bitmap_set(self, bits: I64) -> Units:
        """Return the set of a bitmap's members, which are counted but not copied."""
        return Units(BITMAP, lists.count_bits(bits, self.shard.bitmap_words()), as_bytes(bits))

    def as_list(self, units: Units, out: I32) -> tuple[I32, int]:
        """Return a set's members and their number. They are put in `out` unless they are a list."""
        shard = self.shard
        if units.form == LIST:
            return as_ints(units.data), units.size
        if units.form == BITMAP:
            return out, lists.list_bits(as_words(units.data), shard.bitmap_words(), out)
        are_documents = units.form == PACKED_DOCUMENTS
        universe = shard.documents if are_documents else shard.tokens
        count = shard.checked_list(units.data, units.size, universe).unpack(out)
        return out, count if are_documents else shard.to_units(out, count)

    def decode(self, units: Units, out: I32) -> Units:
        """Return a set as a list or a bitmap. If it was packed, its members are put in `out`."""
        if units.form < PACKED_DOCUMENTS:
            return units
        return list_set(out, self.as_list(units, out)[1])

    def add_to_bitmap(self, units: Units, bits: I64) -> None:
        """Set the bits of a set's members."""
        if units.form == BITMAP:
            others = as_words(units.data)
            for i in range(self.shard.bitmap_words()):
                bits[i] |= others[i]
        else:
            members, count = self.as_list(units, self.work.first)
            lists.set_bits(members, count, bits)

    def copy_to_arena(self, units: Units, sparsity: int) -> Units:
        """Return a lasting copy of a set: a bitmap if it has over one unit in `sparsity`."""
        units = self.decode(units, self.work.first)
        if units.size * sparsity > self.shard.units:
            bits = self.work.reserve_zeros(self.shard.bitmap_words())
            self.add_to_bitmap(units, bits)
            return Units(BITMAP, units.size, as_bytes(bits))
        members, count = self.as_list(units, self.work.first)
        copy = as_ints(self.work.reserve(4 * count))
        return list_set(copy, lists.copy_list(members, count, copy))

    def operand_set(self, node: int) -> Units:
        """Return a node's set. One that several steps use is decoded once, and kept."""
        units, uses = self.of_node[node], self.uses[node]
        if units.form >= PACKED_DOCUMENTS and uses > 1:
            self.of_node[node] = units = self.copy_to_arena(units, sparsity_for(uses))
        return units

    def narrow(self, units: Units, other: Units, negated: int, out: I32) -> Units:
        """Return the members of `units` that are, or are not, in `other`. Neither is packed."""
        if other.form == LIST and not negated and (units.form == BITMAP or units.size < other.size):
            units, other = other, units
        work, bits, count = self.work, as_words(other.data), 0
        if other.form == LIST:
            bits = work.marks
            lists.set_bits(as_ints(other.data), other.size, bits)
        if units.form == LIST:
            for i in range(units.size):
                out[count] = member = as_ints(units.data)[i]
                count += lists.bit_at(bits, member) ^ negated
            units = list_set(out, count)
        else:
            for i in range(self.shard.bitmap_words()):
                work.bits[i] = word = as_words(units.data)[i] & (bits[i] ^ -negated)
                count += popcount(word)
            units = Units(BITMAP, count, as_bytes(work.bits))
        if other.form == LIST:
            for i in range(other.size):
                work.marks[as_ints(other.data)[i] >> 6] = 0
        return units

    def in_slice(self, units: Units) -> Units:
        """Return the part of a set that is in the slice, in a form whose size is exact."""
        shard, spare = self.shard, self.work.first
        # Passages come from positions, which `to_units` has sliced already.
        if shard.passage or not shard.is_sliced():
            return self.decode(units, spare) if units.form == PACKED_POSITIONS else units
        mask = Units(BITMAP, shard.kept_units, as_bytes(shard.unit_mask))
        return self.narrow(self.decode(units, spare), mask, 0, spare)

    def sort_operands(self, operands: I64, count: int) -> None:
        """Put the smallest set that is not negated first, and order a few others by size too."""
        for at in range(count - 1 if count <= _FEW_OPERANDS else 1):
            best, least = at, 1 << 62
            for i in range(at, count):
                size = self.of_node[operands[i] >> 1].size | (operands[i] & 1) << 32
                if size < least:
                    best, least = i, size
            operands[at], operands[best] = operands[best], operands[at]

    def intersection(self, operands: I64, count: int) -> Units:
        """Return the AND of some operands, of which at least one is not negated."""
        self.sort_operands(operands, count)
        shard, work = self.shard, self.work
        out, spare = work.result, work.second
        units = self.decode(self.operand_set(operands[0] >> 1), spare)
        for i in range(1, count):
            if not units.size:
                break
            node, negated = operands[i] >> 1, operands[i] & 1
            other = self.of_node[node]
            is_cheaper_to_seek = SEEK_COST * units.size * self.uses[node] < other.size
            if other.form == PACKED_DOCUMENTS and units.form == LIST and is_cheaper_to_seek:
                packed = shard.checked_list(other.data, other.size, shard.documents)
                found = Window(as_ints(units.data), units.size, 0, 0).seek_each(packed, work.first)
                other = list_set(work.first, found)
            else:
                other = self.decode(self.operand_set(node), work.first)
            units = self.narrow(units, other, negated, out)
            out, spare = spare, out
        return units

    def union(self, operands: I64, count: int) -> Units:
        """Return the OR of some operands, of which none is negated."""
        work, words = self.work, self.shard.bitmap_words()
        total = present = last = found = 0
        for i in range(count):
            size = self.operand_set(operands[i] >> 1).size
            if size:
                total, present, last = total + size, present + 1, i
        if present <= 1:
            return self.of_node[operands[last] >> 1]
        # Merging short lists is quicker than clearing and counting a long bitmap.
        if 8 * total * present < words:
            for i in range(count):
                members, size = self.as_list(self.of_node[operands[i] >> 1], work.first)
                found = work.merge_into(work.result, found, members, size)
            return list_set(work.result, found)
        lists.clear(work.bits, words)
        for i in range(count):
            self.add_to_bitmap(self.of_node[operands[i] >> 1], work.bits)
        return self.bitmap_set(work.bits)
