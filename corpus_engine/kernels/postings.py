"""A word's record in a shard: how it is written, and how its positions and units are read.

A shard's tokens lie on one axis, so a unit is just a stretch of that axis. A record starts with
the word's number of occurrences. A rare word's positions follow at once. Any other word has its
number of documents, the offset of its positions in a section of their own, and its documents, as
a bitmap if they are many.
"""

from typing import NamedTuple

from corpus_engine.kernels.checksums import CheckedFile, check, prefetch_checked
from corpus_engine.kernels.dictionary import Cursors
from corpus_engine.kernels.elias_fano import Packed, packed_at, read_varint, write_varint
from corpus_engine.kernels.intrinsics import AHEAD, I32, I64, U8, as_words, cold, popcount, prefetch
from corpus_engine.kernels.lists import bit_at, drop_repeats, set_bits
from corpus_engine.kernels.runtime import kernel

RARE = 4
"""The most occurrences of a rare word."""
DENSE = 16
"""A word in at least one document of this many has a bitmap."""
LANDMARK_BITS = 6
"""`Shard.landmarks` names the document at every 64th position."""
REGION_BITS = 14
"""The positions whose landmarks and starts are checked together."""
_MOST_HEADER_BYTES = 16


class Record(NamedTuple):
    """Where one word's positions and documents lie in a shard. Neither has been checked."""

    occurrences: int
    positions: U8
    documents: int
    """0 for a rare word, whose documents are not stored."""
    listing: U8


class Shard(NamedTuple):
    """One shard's arrays, cut into one kind of unit, and masked to a slice."""

    records: U8
    positions: U8
    starts: I32
    """Each document's first position, and then the number of tokens."""
    landmarks: I32
    bigrams: I64
    """The stored counts of frequent phrases, at address 0 in format 1, which lacks them."""
    number: int
    tokens: int
    documents: int
    first_document: int
    """How many documents the earlier shards have."""
    passage: int
    """The tokens in one unit, or 0 for whole documents."""
    first_units: I32
    """For passages, the number of each document's first one."""
    units: int
    kept_units: int
    """How many units are in the slice. The mask is valid only if that is not all of them."""
    unit_mask: I64
    document_mask: I64
    file: list[CheckedFile]
    checked_regions: U8

    def is_sliced(self) -> bool:
        """Return whether the slice leaves out any of this shard's units."""
        return self.kept_units < self.units

    def bitmap_words(self) -> int:
        """Return the 64-bit words in a bitmap of the shard's units."""
        return self.units + 63 >> 6

    def read_record(self, at: int) -> Record:
        """Return the record at an offset."""
        check(self.file, self.records[at:], _MOST_HEADER_BYTES)
        occurrences, at = read_varint(self.records, at)
        if occurrences <= RARE:
            return Record(occurrences, self.records[at:], 0, self.records)
        documents, at = read_varint(self.records, at)
        offset, at = read_varint(self.records, at)
        at = at + 7 & ~7 if is_dense(documents, self.documents) else at
        return Record(occurrences, self.positions[offset:], documents, self.records[at:])

    def prefetch_record(self, at: int) -> None:
        """Start to fetch the record at an offset, which may be -1 for none."""
        prefetch_checked(self.file, self.records[max(at, 0) :])

    def checked_list(self, data: U8, size: int, universe: int) -> Packed:
        """Return the packed list that starts at `data`, after checking its bytes."""
        packed = packed_at(data, size, universe)
        check(self.file, data, packed.length)
        return packed

    def word_positions(self, at: int) -> Packed:
        """Return the positions of the word whose record is at an offset, checked and packed."""
        record = self.read_record(at)
        return self.checked_list(record.positions, record.occurrences, self.tokens)

    def check_starts(self) -> None:
        """Check `starts`, for a caller that reads it without `document_at`."""
        check(self.file, self.starts, 4 * self.documents + 4)

    @cold
    def check_landmarks(self, region: int) -> None:
        """Check all that `document_at` reads for a region's positions."""
        first = region << REGION_BITS - LANDMARK_BITS
        end = region + 1 << REGION_BITS - LANDMARK_BITS
        last = min(end, self.tokens - 1 >> LANDMARK_BITS)
        check(self.file, self.landmarks[first:], 4 * (last - first + 1))
        low, high = self.landmarks[first], self.landmarks[last] if last == end else self.documents
        check(self.file, self.starts[low:], 4 * (high - low + 2))
        self.checked_regions[region] = 1

    def document_at(self, position: int) -> int:
        """Return the document that holds a position. Its start and end in `starts` are checked."""
        if not self.checked_regions[position >> REGION_BITS]:
            self.check_landmarks(position >> REGION_BITS)
        document = self.landmarks[position >> LANDMARK_BITS]
        document += self.starts[document + 1] <= position  # The usual step, without a branch.
        while self.starts[document + 1] <= position:
            document += 1
        return document

    def document_bounds(self, position: int) -> tuple[int, int]:
        """Return the first position of the document that holds one, and that after its last."""
        document = self.document_at(position)
        return self.starts[document], self.starts[document + 1]

    def is_kept(self, document: int) -> int:
        """Return 1 if a document is in the slice, or there is no slice, and otherwise 0."""
        return bit_at(self.document_mask, document) if self.is_sliced() else 1

    def keep_positions(self, positions: I32, count: int) -> int:
        """Drop the positions that lie outside the slice, and return how many are left."""
        if not self.is_sliced():
            return count
        found = 0
        for i in range(count):
            positions[found] = position = positions[i]
            found += self.is_kept(self.document_at(position))
        return found

    def unit_within(self, document: int, position: int) -> int:
        """Return the unit that holds a position of a document."""
        if not self.passage:
            return document
        # Exact for any 32-bit numbers, and several times faster than an integer division.
        place = (position - self.starts[document] + 0.5) * (1.0 / self.passage)
        return self.first_units[document] + int(place)

    def to_units(self, positions: I32, count: int) -> int:
        """Replace ascending positions by the slice's distinct units, and return how many."""
        if self.passage == 1:
            return self.keep_positions(positions, count)
        for i in range(count):
            document = self.document_at(positions[i])
            # A unit outside the slice becomes -1.
            positions[i] = self.unit_within(document, positions[i]) | self.is_kept(document) - 1
        return drop_repeats(positions, count)


def is_dense(documents: int, total: int) -> bool:
    """Return whether a word in so many of a shard's documents stores them as a bitmap."""
    return documents * DENSE >= total


@kernel
def count_in_slice(
    shard: Shard, cursors: Cursors, words: int, spare: I32, documents: I64, occurrences: I64
) -> int:
    """Add each word's documents and occurrences in the slice's part of one shard."""
    for word in range(words if shard.kept_units else 0):
        offset = cursors.locate(word, shard.number)
        if offset < 0:
            continue
        record = shard.read_record(offset)
        found, holding = record.occurrences, record.documents
        if not holding or shard.is_sliced():
            found = shard.keep_positions(spare, shard.word_positions(offset).unpack(spare))
            holding = shard.to_units(spare, found)
        occurrences[word] += found
        documents[word] += holding
    return words


@kernel
def uninvert(shard: Shard, cursors: Cursors, words: int, spare: I32, ids: I32, present: I32) -> int:
    """Give ids in turn to those words that a shard has, and write the id at each position.

    Lists in `present` which of the words those are, and returns their number.
    """
    found = 0
    for word in range(words):
        offset = cursors.locate(word, shard.number)
        if offset >= 0:
            for i in range(shard.word_positions(offset).unpack(spare)):
                ids[spare[i]] = found
            present[found], found = word, found + 1
    return found


@kernel
def tally(tokens: I32, count: int, occurrences: I32) -> int:
    """Add each token to its word's number of occurrences."""
    for at in range(count):
        occurrences[tokens[at]] += 1
    return count


@kernel
def renumber(tokens: I32, count: int, ids: I32) -> int:
    """Replace each token by its word's id."""
    for at in range(count):
        tokens[at] = ids[tokens[at]]
    return count


@kernel
def invert(tokens: I32, count: int, cursors: I32, positions: I32) -> int:
    """Sort positions by word, given where each word's stretch of `positions` starts."""
    for at in range(count):
        prefetch(positions[cursors[tokens[min(at + AHEAD, count - 1)]] :])
        word = tokens[at]
        positions[cursors[word]] = at
        cursors[word] += 1
    return count


class DocumentFinder(NamedTuple):
    """Finds the document of a position with no branch to mispredict, while a shard is written."""

    starts: I32
    documents: int
    table: I64
    """For each 32 positions, the documents that start before them in the high half, and a bit for
    each start among them in the low half. It is zeros until `fill_table`."""

    def fill_table(self) -> None:
        """Note each document's start in the table."""
        table, started = self.table, 0
        for document in range(self.documents):
            table[self.starts[document] >> 5] |= 1 << (self.starts[document] & 31)
        for i in range((self.starts[self.documents] >> 5) + 1):
            table[i], started = table[i] | started << 32, started + popcount(table[i])

    def to_documents(self, positions: I32, count: int) -> int:
        """Replace ascending positions by their distinct documents, and return how many."""
        for i in range(count):
            word = self.table[positions[i] >> 5]
            positions[i] = (word >> 32) + popcount(word & (2 << (positions[i] & 31)) - 1) - 1
        return drop_repeats(positions, count)


class InvertedIndex(NamedTuple):
    """What `write_records` fills. The first two must be zeros."""

    records: U8
    positions: U8
    documents: I32
    """Each word's number of documents."""
    offsets: I64
    """Where each word's record starts, and then where the last one ends."""


@kernel
def write_records(
    positions: I32, occurrences: I32, words: int, finder: DocumentFinder, out: InvertedIndex
) -> int:
    """Pack positions that are sorted by word, using them up. Return `out.positions`' length."""
    finder.fill_table()
    records, total, tokens = out.records, finder.documents, finder.starts[finder.documents]
    at = positions_at = 0
    for word in range(words):
        count, out.offsets[word] = occurrences[word], at
        at = write_varint(records, at, count)
        place = records[at:] if count <= RARE else out.positions[positions_at:]
        length = packed_at(place, count, tokens).pack(positions)
        out.documents[word] = found = finder.to_documents(positions, count)
        if count <= RARE:
            at += length
        else:
            at = write_varint(records, write_varint(records, at, found), positions_at)
            positions_at += length
            if is_dense(found, total):
                at = at + 7 & ~7
                set_bits(positions, found, as_words(records[at:]))
                at += 8 * (total + 63 >> 6)
            else:
                at += packed_at(records[at:], found, total).pack(positions)
        positions = positions[count:]
    out.offsets[words] = at
    return positions_at
