"""Finds where terms occur, and counts the words in the windows around them."""

from typing import NamedTuple

from corpus_engine.kernels.dictionary import Cursors
from corpus_engine.kernels.intrinsics import (
    AHEAD,
    I32,
    I64,
    U16,
    address_of,
    as_words,
    lowest_bit,
    prefetch,
)
from corpus_engine.kernels.lists import Scratch, anywhere
from corpus_engine.kernels.phrases import SlotMatcher, Slots, check_stop
from corpus_engine.kernels.postings import LANDMARK_BITS, Shard
from corpus_engine.kernels.runtime import kernel
from corpus_engine.kernels.token_stream import TokenStream

PENDING = 1024
_SEEKING_STRIDE = 32
"""If fewer than one position in this many is wanted, seeking them beats decoding all."""


class Listing(NamedTuple):
    """Where a word occurs."""

    documents: I64
    ends: I64
    """How many occurrences there are up to the end of each of those documents."""
    places: I64
    """Each occurrence's place in its document."""
    wants_places: int


@kernel
def list_occurrences(
    shards: list[Shard], count: int, word: Cursors, spare: I32, out: Listing
) -> int:
    """Fill a word's listing, and return the number of documents in it."""
    found, seen = -1, 0
    for number in range(count):
        shard, offset, previous = shards[number], word.locate(0, number), -1
        if offset < 0 or not shard.kept_units:
            continue
        for i in range(shard.keep_positions(spare, shard.word_positions(offset).unpack(spare))):
            document = shard.document_at(spare[i])
            if out.wants_places:
                out.places[seen] = spare[i] - shard.starts[document]
            found, seen, previous = found + (document != previous), seen + 1, document
            out.documents[found], out.ends[found] = shard.first_document + document, seen
    return found + 1


class SampledPhrase(NamedTuple):
    """A phrase of one or more words, of whose occurrences every `stride`th is wanted."""

    cursors: Cursors
    slots: Slots
    length: int
    stride: int

    def sample_in(self, shard: Shard, skip: int, work: Scratch) -> tuple[int, int]:
        """Put a shard's wanted positions in `work.result`, after passing over `skip` others.

        Return how many there are, and the next shard's `skip`.
        """
        offsets, out = self.slots.offsets, work.result
        for i in range(self.length):
            offsets[i] = self.cursors.locate(i, shard.number)
            if offsets[i] < 0 or not shard.kept_units:
                return 0, skip
        packed = shard.word_positions(offsets[0])
        count, found = packed.size, 0
        seeks = self.length == 1 and self.stride > _SEEKING_STRIDE and not shard.is_sliced()
        if not seeks:
            matcher = SlotMatcher(shard, self.slots, work)
            count = matcher.match_slots(self.length, anywhere(work), out)
            count = shard.keep_positions(out, count)
        while skip < count:
            out[found] = packed.nth(skip) if seeks else out[skip]
            found, skip = found + 1, skip + self.stride
        return found, skip - count


class ColumnTable(NamedTuple):
    """One shard's tokens as places among the frequent words, from 1, or 0 for a rarer word."""

    columns: U16
    stream: list[TokenStream]
    """There is a column for each of its ids. Format 1 has no stream, and one for each position."""


@kernel
def find_columns(stream: TokenStream, of_word: U16, of_id: U16) -> int:
    """Turn a table by dictionary number into one by a stream's ids, and return its length.

    This checks the stream's tables, as `tally_contexts` needs.
    """
    stream.check_tables()
    for at in range(stream.size):
        of_id[at] = of_word[stream.numbers[at]]
    return stream.size


class ContextTallies(NamedTuple):
    """Counts by column. Looking columns up and counting them are far quicker in separate loops."""

    counts: I32
    """All zeros between terms, and a multiple of 64 long."""
    width: int
    pending: U16
    """Room for `PENDING` columns that are yet to be counted."""
    window: int

    def count_pending(self, waiting: int) -> None:
        """Count the columns that wait."""
        for at in range(waiting >> 2):
            four = as_words(self.pending)[at]
            for shift in range(0, 64, 16):
                self.counts[four >> shift & 0xFFFF] += 1
        for at in range(waiting & ~3, waiting):
            self.counts[self.pending[at]] += 1

    def tally_around(
        self, shard: Shard, table: ColumnTable, starts: I32, count: int, length: int
    ) -> None:
        """Count the columns within the window on each side of phrases of `length` tokens."""
        (columns, streams), window, waiting = table, self.window, 0
        has_stream = address_of(streams) != 0
        codes = streams[0].codes if has_stream else columns
        for i in range(count):
            ahead = starts[min(i + AHEAD, count - 1)]
            for at in range(ahead - min(window, 64), ahead + min(window, 64) + 31, 32):
                prefetch(codes[at:])
            prefetch(shard.landmarks[ahead >> LANDMARK_BITS :])
            start, end = starts[i], starts[i] + length
            low, high = shard.document_bounds(start)
            low, high = max(start - window, low), min(end + window, high)
            if has_stream:
                streams[0].check_tokens(low, high)
            # Each side of the phrase is read in stretches that `pending` has room for.
            at = low if low < start else end
            while at < high:
                last = min(start if at < start else high, at + PENDING // 2)
                for place in range(at, last):
                    key = streams[0].id_at(place) if has_stream else place
                    self.pending[waiting + place - at] = columns[key]
                waiting, at = waiting + last - at, end if last == start else last
                if waiting > PENDING // 2:
                    self.count_pending(waiting)
                    waiting = 0
        self.count_pending(waiting)

    def move_counts(self, counts: I32, columns: I32) -> int:
        """Write the frequent words' counts above 0, set all to 0, and return how many they were."""
        self.counts[0] = found = 0  # Column 0 stands for all the rarer words.
        for block in range(0, self.width, 64):
            used = 0  # This loop compiles to a few vector instructions.
            for bit in range(64):
                used |= (self.counts[block + bit] > 0) << bit
            while used:
                at, used = block + lowest_bit(used), used & used - 1
                counts[found], columns[found] = self.counts[at], at - 1
                self.counts[at], found = 0, found + 1
        return found


class TermForms(NamedTuple):
    """Some terms, each of which is any of its forms. A form is one or more words."""

    cursors: Cursors
    """For all the words, form after form."""
    slots: Slots
    """Room for the longest form."""
    first_forms: I64
    """Where each term's forms start, and then where the last one's end."""
    first_words: I64
    """Likewise for each form's words."""
    strides: I64
    size: int


class ContextRows(NamedTuple):
    """The arrays of `protocols.Contexts`, with the number of each term's counts."""

    counts: I32
    columns: I32
    sizes: I64
    sampled: I64


@kernel
def tally_contexts(
    shards: list[Shard],
    tables: list[ColumnTable],
    count: int,
    terms: TermForms,
    work: Scratch,
    tallies: ContextTallies,
    stop: I64,
    out: ContextRows,
) -> int:
    """Write each term's counts above 0 in all `count` shards, and return how many there are."""
    end, (entries, places, next_shards) = 0, terms.cursors
    for term in range(terms.size):
        check_stop(stop)
        for form in range(terms.first_forms[term], terms.first_forms[term + 1]):
            first, last, skip = terms.first_words[form], terms.first_words[form + 1], 0
            cursors = Cursors(entries, places[first:], next_shards[first:])
            phrase = SampledPhrase(cursors, terms.slots, last - first, terms.strides[term])
            for number in range(count):
                shard = shards[number]
                found, skip = phrase.sample_in(shard, skip, work)
                tallies.tally_around(shard, tables[number], work.result, found, phrase.length)
                out.sampled[term] += found
        if out.sampled[term]:
            out.sizes[term] = tallies.move_counts(out.counts[end:], out.columns[end:])
            end += out.sizes[term]
    return end


@kernel
def tally_collocates(
    shard: Shard, stream: TokenStream, starts: I32, ends: I32, count: int, window: int, tallies: I64
) -> int:
    """Count the tokens within `window` of any match, each once, but not those of the matches."""
    stream.check_tables()
    taken = 0
    for i in range(count):
        prefetch(stream.codes[starts[min(i + AHEAD, count - 1)] :])
        start, end, (low, high) = starts[i], ends[i], shard.document_bounds(starts[i])
        following = starts[i + 1] if i + 1 < count else high
        low, taken = max(start - window, low, taken), max(end, min(end + window, high, following))
        stream.check_tokens(min(low, start), taken)
        for at in range(low, start):
            tallies[stream.word_at(at)] += 1
        for at in range(end, taken):
            tallies[stream.word_at(at)] += 1
    return count


@kernel
def sort_keys(
    shards: list[Shard],
    streams: list[TokenStream],
    rows: I32,
    count: int,
    depth: int,
    leftwards: int,
) -> int:
    """After each row's shard, start and end, write the nearest `depth` words on one side.

    Past an end of the document there is -1, which sorts first.
    """
    checked = -1
    for i in range(count):
        row = rows[i * (3 + depth) :]
        stream, (low, high) = streams[row[0]], shards[row[0]].document_bounds(row[1])
        if row[0] != checked:
            stream.check_tables()
            checked = row[0]
        stream.check_tokens(max(row[1] - depth, low), min(row[2] + depth, high))
        for step in range(depth):
            at = row[1] - 1 - step if leftwards else row[2] + step
            row[3 + step] = stream.word_at(at) if low <= at < high else -1
    return count


@kernel
def units_of(shard: Shard, positions: I32, count: int, units: I32) -> int:
    """Write the unit of each position."""
    for i in range(count):
        units[i] = shard.unit_within(shard.document_at(positions[i]), positions[i])
    return count
