"""The dictionary of all shards' words: merging it, and looking words up in it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_engine.array_files import ArrayFile, Sections
from corpus_engine.kernels import dictionary
from corpus_engine.kernels.intrinsics import I32, I64, SLACK, U8
from corpus_engine.kernels.runtime import RowTable
from corpus_engine.protocols import Vocabulary

FREQUENT = 65_535
"""How many of the commonest words the dictionary lists."""
MERGE_BYTES = 1 << 23
"""How much of the dictionary is merged at a time."""

Entries = NDArray[Any]
"""A structured array with the fields of `dictionary.TermEntry`."""


def _row_type(fields: Sequence[str]) -> np.dtype[Any]:
    """Return the dtype of a NamedTuple of integers, as a kernel writes it."""
    return np.dtype([(name, np.int64) for name in fields])


_ENTRY = _row_type(dictionary.TermEntry._fields)


def merge_wordlists(
    wordlists: Sequence[ArrayFile], scratch: Callable[[int], I32] | None
) -> Sections:
    """Yield the dictionary's sections, streamed, so that no vocabulary has to fit in memory.

    With `scratch`, which gives working memory, they include each shard's `TokenStream.numbers`.
    """
    sizes = [len(each.array("ids")) for each in wordlists]
    numbers = [np.empty(max(sizes), np.int32)] * len(sizes)
    if scratch:
        numbers = np.split(scratch(sum(sizes)), np.cumsum(sizes)[:-1])
    blocks, words, size = [], 0, 0
    frequent = occurrences = np.empty(0, np.int64)
    for entries, notes in _merged_entries(wordlists, sizes, numbers):
        yield "entries", entries
        firsts = notes[-words % dictionary.BLOCK :: dictionary.BLOCK]
        blocks.append(np.stack([size + firsts["start"], firsts["head"]]))
        floor = occurrences[-1] if len(frequent) == FREQUENT else 0
        rising = np.flatnonzero(notes["occurrences"] > floor)
        occurrences = np.append(occurrences, notes["occurrences"][rising])
        best = most_frequent(occurrences)
        frequent, occurrences = np.append(frequent, words + rising)[best], occurrences[best]
        words, size = words + len(notes), size + len(entries)
    yield from zip(("blocks", "heads"), np.concatenate(blocks, axis=1), strict=True)
    yield "frequent", frequent
    yield "words", np.array([words], np.int64)
    if scratch:
        yield from ((f"numbers {shard}", each) for shard, each in enumerate(numbers))


def _merged_entries(
    wordlists: Sequence[ArrayFile], sizes: list[int], numbers: list[I32]
) -> Iterator[tuple[U8, NDArray[Any]]]:
    """Yield runs of the dictionary's entries, with a `dictionary.MergedWord` for each entry.

    Each run overwrites the last. `numbers` receives the dictionary's number for each shard's ids.
    """
    rows, shards = [], len(wordlists)
    for file, size, out in zip(wordlists, sizes, numbers, strict=True):
        file.verify()
        arrays = file.addresses("text", "starts", "documents", "occurrences", "offsets", "ids")
        rows.append(dictionary.Wordlist._make([*arrays, size, out]))
    taken, winners = np.zeros(shards, np.int64), np.empty(2 * shards, np.int64)
    merge = dictionary.Tournament(RowTable.of(rows), shards, taken, winners)
    longest = max(np.diff(each.array("starts")).max() for each in wordlists)
    addresses = np.empty(16 * shards + 2 * SLACK, np.uint8)
    entries = np.empty(MERGE_BYTES + longest + len(addresses) + 64, np.uint8)
    notes: Any = np.empty(MERGE_BYTES // 4, _row_type(dictionary.MergedWord._fields))
    done = 0
    while count := dictionary.merge_words(merge, done, addresses, entries, MERGE_BYTES, notes):
        yield entries[: notes["end"][count - 1]], notes[:count]
        done += count


def most_frequent(occurrences: I64) -> I64:
    """Return the places of the largest counts, in falling order. Ties keep their order."""
    return np.argsort(-occurrences, kind="stable")[:FREQUENT]


class TermDictionary:
    """The words of an open index, which are numbered in code-point order."""

    def __init__(self, file: ArrayFile) -> None:
        self.file = file
        self.words = int(file.array("words", np.int64)[0])
        entries, blocks, heads = file.addresses("entries", "blocks", "heads")
        self.tables = dictionary.Dictionary(entries, blocks, heads, self.words, file.address)

    def find(self, words: Sequence[str]) -> Entries:
        """Return the entries of tokens. One that the corpus lacks has no occurrences."""
        return self._find(_as_lines(words), len(words))

    def spans(self, prefixes: Sequence[str]) -> I64:
        """Return, for each prefix, the numbers of its first word and of the word after its last."""
        starts = (_as_lines([prefix]) for prefix in prefixes)
        bounds = b"\n".join(b"%s\n%s\xff" % (start, start) for start in starts)
        return self._find(bounds, 2 * len(prefixes))["number"].reshape(-1, 2)

    def entries_at(self, numbers: I64) -> Entries:
        """Return the entries that have these numbers."""
        entries: Any = np.empty(len(numbers), _ENTRY)
        is_sorted = (numbers[1:] > numbers[:-1]).all()
        order = np.arange(len(numbers)) if is_sorted else numbers.argsort()
        dictionary.read_entries(self.tables, numbers, order, len(numbers), entries)
        return entries

    def vocabulary(self, entries: Any) -> Vocabulary:
        """Return the entries' words and counts."""
        text = np.empty(entries["length"].sum() + len(entries) + SLACK, np.uint8)
        size = dictionary.spell_entries(self.tables, entries, len(entries), text)
        words = text[:size].tobytes().decode().split("\n")[:-1]
        return Vocabulary(words, entries["occurrences"].copy(), entries["documents"].copy())

    @cached_property
    def frequent(self) -> Entries:
        """The entries of the commonest words, by falling count and then by code point."""
        return self.entries_at(self.file.array("frequent", np.int64))

    def cursors(self, addresses: I64) -> dictionary.Cursors:
        """Return what a kernel needs to follow some words from shard to shard."""
        unstarted = np.full(len(addresses), dictionary.UNSTARTED, np.int64)
        return dictionary.Cursors(self.tables.entries, addresses.copy(), unstarted)

    def _find(self, lines: bytes, count: int) -> Entries:
        """Return the entries of `count` words, one to a line."""
        entries: Any = np.empty(count, _ENTRY)
        text = np.frombuffer(lines + b"\n" + bytes(SLACK), np.uint8)
        dictionary.find_words(self.tables, text, count, entries)
        return entries


def _as_lines(words: Sequence[str]) -> bytes:
    """Return words in UTF-8, one to a line. A newline, which no token has, becomes a space."""
    text = "\n".join(words)
    if text.count("\n") >= len(words):
        text = "\n".join(word.replace("\n", " ") for word in words)
    return text.encode(errors="surrogatepass")
