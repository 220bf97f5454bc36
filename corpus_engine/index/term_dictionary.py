"""The dictionary of all shards' words: merging it, and looking words up in it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from corpus_engine.array_files import ArrayFile, Sections
from corpus_engine.kernels import dictionary
from corpus_engine.kernels.intrinsics import I32, I64, SLACK
from corpus_engine.protocols import Vocabulary

FREQUENT = 65_535
"""How many of the commonest words the dictionary lists."""

Entries = NDArray[Any]
ENTRY = np.dtype([(name, np.int64) for name in dictionary.TermEntry._fields])
_MERGE_BYTES = 1 << 23


def merged(wordlists: Sequence[ArrayFile], scratch: Callable[[int], I32] | None) -> Sections:
    """Yield the dictionary's sections, streamed, so that no vocabulary has to fit in memory.

    With `scratch`, which gives working memory, they include each shard's `TokenStream.numbers`.
    """
    names, shards = dictionary.Wordlist._fields[:-2], len(wordlists)
    for each in wordlists:
        each.verify()
    sizes = [len(each.array("ids")) for each in wordlists]
    numbers = [np.empty(max(sizes), np.int32)] * shards
    if scratch:
        numbers = np.split(scratch(sum(sizes)), np.cumsum(sizes)[:-1])
    places = [each.addresses(*names) for each in wordlists]
    lists: Any = np.column_stack([places, sizes, [each.ctypes.data for each in numbers]])
    longest = max(np.diff(each.array("starts")).max() for each in wordlists)
    taken, winners = np.zeros(shards, np.int64), np.empty(2 * shards, np.int64)
    addresses = np.empty(16 * shards + 2 * SLACK, np.uint8)
    out = np.empty(_MERGE_BYTES + longest + len(addresses) + 64, np.uint8)
    ends, heads, totals = np.empty((3, _MERGE_BYTES // 4), np.int64)
    blocks, words, size = [], 0, 0
    frequent = occurrences = np.empty(0, np.int64)
    while count := dictionary.merge_words(
        lists, shards, taken, winners, addresses, out, _MERGE_BYTES, words, ends, heads, totals
    ):
        yield "entries", out[: ends[count - 1]]
        starts = size + np.append(0, ends[: count - 1])
        firsts = slice(-words % dictionary.BLOCK, count, dictionary.BLOCK)
        blocks.append(np.stack([starts[firsts], heads[firsts]]))
        floor = occurrences[-1] if len(frequent) == FREQUENT else 0
        rising = np.flatnonzero(totals[:count] > floor)
        occurrences = np.append(occurrences, totals[rising])
        best = most_frequent(occurrences)
        frequent, occurrences = np.append(frequent, words + rising)[best], occurrences[best]
        words, size = words + count, size + int(ends[count - 1])
    yield from zip(("blocks", "heads"), np.concatenate(blocks, axis=1), strict=True)
    yield "frequent", frequent
    yield "words", np.array([words], np.int64)
    if scratch:
        yield from ((f"numbers {shard}", each) for shard, each in enumerate(numbers))


def most_frequent(occurrences: I64) -> I64:
    """Return the places of the largest counts, in falling order. Ties keep their order."""
    return np.argsort(-occurrences, kind="stable")[:FREQUENT]


class TermDictionary:
    """Words are numbered in code-point order. An entry has the fields of `dictionary.TermEntry`."""

    def __init__(self, file: ArrayFile) -> None:
        self.file = file
        self.words = int(file.array("words", np.int64)[0])
        entries, blocks, heads = cast(Any, file.addresses("entries", "blocks", "heads"))
        self.tables = dictionary.Dictionary(entries, blocks, heads, self.words, file.address)

    def find(self, words: Sequence[str]) -> Entries:
        """Return the entries of tokens. One that the corpus lacks has no occurrences."""
        return self._find("\n".join(words).encode(), len(words))

    def spans(self, prefixes: Sequence[str]) -> I64:
        """Return, for each prefix, the numbers of its first word and of the word after its last."""
        bounds = b"\n".join(b"%s\n%s\xff" % (p, p) for p in map(str.encode, prefixes))
        return self._find(bounds, 2 * len(prefixes))["number"].reshape(-1, 2)

    def numbered(self, numbers: I64) -> Entries:
        """Return the entries that have these numbers."""
        entries: Any = np.empty(len(numbers), ENTRY)
        dictionary.read_entries(self.tables, numbers, len(numbers), entries)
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
        return self.numbered(self.file.array("frequent", np.int64))

    def cursors(self, addresses: I64) -> dictionary.Cursors:
        """Return what a kernel needs to follow some words from shard to shard."""
        unstarted = np.full(len(addresses), -1, np.int64)
        return dictionary.Cursors(self.tables.entries, addresses.copy(), unstarted)

    def _find(self, lines: bytes, count: int) -> Entries:
        entries: Any = np.empty(count, ENTRY)
        text = np.frombuffer(lines + b"\n" + bytes(SLACK), np.uint8)
        dictionary.find_words(self.tables, text, count, entries)
        return entries
