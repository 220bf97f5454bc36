"""The loops behind snippets: choosing fragments, finding tokens in text, and cutting it."""

from typing import NamedTuple

from corpus_engine.kernels.elias_fano import lower_bound
from corpus_engine.kernels.interning import NEWLINE
from corpus_engine.kernels.intrinsics import I32, I64, U8
from corpus_engine.kernels.runtime import kernel

SPAN = 20
"""Matches count as together if they start within this many tokens."""
UNMARKED = -1
_MOST_LEAVES = 62
_SPACE = 32


class LeafMatch(NamedTuple):
    """A row of the output of `execution.list_spans`."""

    hit: int
    leaf: int
    start: int
    end: int


def match_at(matches: I32, at: int) -> LeafMatch:
    """Return one row of the matches."""
    row = matches[4 * at :]
    return LeafMatch(row[0], row[1], row[2], row[3])


class Fragment(NamedTuple):
    """A run of one document's tokens."""

    hit: int
    start: int
    stop: int
    opens: int
    closes: int
    """Whether it has the document's first token, and its last."""
    marks_end: int
    """Where its marks end in the list of all marks' starts and ends."""


class Leaves(NamedTuple):
    """A query's leaves, and then the operands of its NEARs. All but `owners` is working memory."""

    size: int
    owners: I64
    """A leaf is marked within its owner's matches. A NEAR is `UNMARKED`, and owns its operands."""
    firsts: I64
    """Where each leaf's matches in the current document start, and where the last one's end."""
    places: I64
    weights: I64
    reach: I32
    """For each token of a fragment, the furthest end of a mark that starts there."""


@kernel
def choose_fragments(
    matches: I32,
    count: int,
    leaves: Leaves,
    ranges: I64,
    hits: int,
    width: int,
    fragments: list[Fragment],
    marks: I64,
) -> int:
    """Choose for each hit one or two fragments of about `width` tokens, and return their number.

    `ranges` has each hit's shard, start and end.
    """
    at = written = marked = 0
    for hit in range(hits):
        at, unseen = note_leaves(matches, at, count, hit, leaves)
        low, high = ranges[3 * hit + 1], ranges[3 * hit + 2]
        first, unseen = best_fragment(matches, leaves, unseen, low, high, width)
        second = best_fragment(matches, leaves, unseen, low, high, width)[0] if unseen else first
        if second[0] < first[0]:
            first, second = second, first
        are_apart = second[0] > first[1]
        spans = first if are_apart else (first[0], max(first[1], second[1])), second
        for i in range(1 + are_apart):
            start, stop = spans[i]
            marked += write_marks(matches, leaves, start, stop, marks[marked:])
            opens, closes = int(start == low), int(stop == high)
            fragments[written] = Fragment(hit, start, stop, opens, closes, marked)
            written += 1
    return written


def note_leaves(matches: I32, at: int, count: int, hit: int, leaves: Leaves) -> tuple[int, int]:
    """Fill `leaves.firsts` and `leaves.weights` from one hit's matches, which start at `at`.

    Return where those end, and a bit for each leaf that is worth showing.
    """
    present = 0
    for leaf in range(leaves.size):
        leaves.firsts[leaf] = at
        while at < count and match_at(matches, at)[:2] == (hit, leaf):
            at += 1
        size = at - leaves.firsts[leaf]
        if size and leaf < _MOST_LEAVES and leaves.owners[leaf] in (leaf, UNMARKED):
            present |= 1 << leaf
            # The number of leaves decides, and then their rarity in the document.
            leaves.weights[leaf] = (_MOST_LEAVES << 10) + 1024 // size
    leaves.firsts[leaves.size] = at
    return at, present


def best_fragment(
    matches: I32, leaves: Leaves, unseen: int, low: int, high: int, width: int
) -> tuple[tuple[int, int], int]:
    """Return the first span that has the most of the `unseen` leaves, and those that it lacks.

    Sets of leaves are bits. The span lies between `low` and `high`, and has about `width` tokens.
    """
    count = min(leaves.size, _MOST_LEAVES)
    for leaf in range(count):
        leaves.places[leaf] = leaves.firsts[leaf + 1 - (unseen >> leaf & 1)]
    best = best_seen = 0
    best_start = best_stop = low
    start = low - 1
    while best_seen != unseen and start < high:
        worth = seen = stop = 0
        following = high
        for leaf in range(count):
            place = leaves.places[leaf]
            if place < leaves.firsts[leaf + 1] and match_at(matches, place).start < start + SPAN:
                worth, seen = worth + leaves.weights[leaf], seen | 1 << leaf
                stop = max(stop, match_at(matches, place).end)
                place += match_at(matches, place).start == start
            if place < leaves.firsts[leaf + 1]:
                following = min(following, match_at(matches, place).start)
            leaves.places[leaf] = place
        if worth > best and start >= low:
            best, best_seen, best_start, best_stop = worth, seen, start, stop
        start = following
    size = min(max(width, best_stop - best_start), 2 * width, high - low)
    start = best_start - (max(size - (best_stop - best_start), 0) >> 1)
    start = min(max(start, low), high - size)
    return (start, start + size), unseen & ~best_seen


def write_marks(matches: I32, leaves: Leaves, start: int, stop: int, out: I64) -> int:
    """Write the start and end of each match in a fragment, and return how many numbers that is.

    Matches that overlap become one.
    """
    for at in range(stop - start):
        leaves.reach[at] = 0
    for leaf in range(leaves.size):
        owner, covered = leaves.owners[leaf], 0
        if owner == UNMARKED:
            continue
        place, last = leaves.firsts[owner], leaves.firsts[owner + 1]
        for i in range(leaves.firsts[leaf], leaves.firsts[leaf + 1]):
            match = match_at(matches, i)
            if match.start >= stop:
                break
            while place < last and match_at(matches, place).start <= match.start:
                covered, place = max(covered, match_at(matches, place).end), place + 1
            if start < match.end <= covered:
                at = max(match.start - start, 0)
                leaves.reach[at] = max(leaves.reach[at], min(match.end, stop))
    size = end = 0
    for at in range(stop - start):
        if leaves.reach[at] > end:
            if start + at >= end:
                out[size] = start + at
                size += 2
            out[size - 1] = end = leaves.reach[at]
    return size


SEPARATOR, LETTER, ALONE, IRREGULAR, UNKNOWN = range(5)
"""The classes of characters. Only the token rule itself can place the last two."""
CLASSES = 1 << 16


@kernel
def find_edges(text: U8, start: int, stop: int, classes: U8, edges: I32, halted: I64) -> int:
    """Note where each token of UTF-8 text starts and ends, and return the number of edges.

    It halts before a word that has an irregular or unknown character, and notes where.
    """
    found = inside = 0
    at = start
    while at < stop:
        code, size = text[at], 1
        if code >= 0xE0:
            wide = (code & 15) << 12 | (text[at + 1] & 63) << 6 | text[at + 2] & 63
            code, size = wide if code < 0xF0 else CLASSES, 3
        elif code >= 0x80:
            code, size = (code & 31) << 6 | text[at + 1] & 63, 2
        kind = classes[code]
        edges[found] = at
        if kind <= LETTER:
            found += kind ^ inside
            inside = kind
        elif kind == ALONE:
            found += inside + 2
            edges[found - 2], edges[found - 1], inside = at, at + size, 0
        else:
            while at > start and text[at - 1] > _SPACE:
                at -= 1
            while found and edges[found - 1] >= at:
                found -= 1
            halted[0] = at
            return found
        at += size
    edges[found] = halted[0] = stop
    return found + inside


FULL, MISMATCH = -1, -2
_MOST_MARGIN = 64
"""The bytes before a document's first token, or after its last, that are worth showing."""


class Excerpt(NamedTuple):
    """The stored text that holds a fragment."""

    start: int
    stop: int
    position: int
    """That of its first token."""


@kernel
def write_lines(
    text: U8,
    edges: I32,
    size: int,
    excerpts: list[Excerpt],
    fragments: list[Fragment],
    count: int,
    marks: I64,
    out: U8,
    capacity: int,
) -> int:
    """Write each fragment as a line, with a zero byte at each mark's start and end.

    A fragment takes in the punctuation that touches it. Return the number of bytes written, `FULL`
    if they pass `capacity`, or `MISMATCH` if the text has fewer tokens than were indexed.
    """
    written = mark = 0
    for i in range(count):
        excerpt, fragment = excerpts[i], fragments[i]
        first = lower_bound(edges, size, excerpt.start)
        last = lower_bound(edges, size, excerpt.stop + 1)
        base = first - 2 * excerpt.position
        opening, closing = base + 2 * fragment.start, base + 2 * fragment.stop
        if closing > last:
            return MISMATCH
        start, stop = edges[opening], edges[closing - 1]
        floor = edges[opening - 1] if opening > first else excerpt.start
        ceiling = edges[closing] if closing < last else excerpt.stop
        while start > floor and text[start - 1] > _SPACE:
            start -= 1
        start = edges[opening] if start == floor and opening > first else start
        while stop < ceiling and text[stop] > _SPACE:
            stop += 1
        start = floor if fragment.opens and start - floor < _MOST_MARGIN else start
        stop = ceiling if fragment.closes and ceiling - stop < _MOST_MARGIN else stop
        if written + stop - start + fragment.marks_end - mark >= capacity:
            return FULL
        while mark < fragment.marks_end:
            cut = edges[base + 2 * marks[mark] - (mark & 1)]
            written += copy_spaced(text, start, cut, out[written:])
            out[written], written, start, mark = 0, written + 1, cut, mark + 1
        written += copy_spaced(text, start, stop, out[written:])
        out[written], written = NEWLINE, written + 1
    return written


def copy_spaced(text: U8, at: int, stop: int, out: U8) -> int:
    """Copy UTF-8 text with one space for each run of spaces, line breaks and control characters."""
    written = previous = 0
    while at < stop:
        byte = max(text[at], _SPACE)
        if byte >= 0x7F:
            if byte == 0x7F:
                byte = _SPACE
            elif byte == 0xC2 and text[at + 1] <= 0xA0:  # U+0080 to U+00A0
                byte, at = _SPACE, at + 1
            elif byte == 0xE2 and text[at + 1] == 0x80 and text[at + 2] | 1 == 0xA9:
                byte, at = _SPACE, at + 2  # U+2028 and U+2029
        out[written] = byte
        written += (byte != _SPACE) | (previous != _SPACE)
        previous, at = byte, at + 1
    return written
