"""Text to token numbers, with the result of a `TokenRule` and none of its cost.

Kernels cut the text into runs at the ASCII characters that can never touch a token, and number
the runs. A run of plain letters and digits is one token. Any other run goes through the rule
the first time that it is met, and stands for the tokens that came out.
"""

import re
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpus_engine.analysis import TokenRule, pattern
from corpus_engine.corpus.parts import offsets_of
from corpus_engine.kernels import interning
from corpus_engine.kernels.intrinsics import I32, I64, SLACK, U8

WINDOW = 1 << 19
"""The bytes that are worked on at a time, so that they stay in the processor's cache."""

# `+` and `#` can end a token, and NFC can merge a following mark into `<`, `=` or `>`.
_SEPARATOR = rb"[^0-9A-Za-z+#<=>\x80-\xff]"
_SPACE = rb"[\x00-\x20]"
# An ideograph, a kana, or a consonant of Thai, Lao, Myanmar or Khmer. Two of them are two tokens.
_UNSPACED_LETTER = (
    rb"(?:[\xe5-\xe9]..|\xe4[\xb8-\xbf].|\xe3\x81[\x81-\xbf]|\xe3\x83[\x80-\xba]"
    rb"|\xe0[\xb8\xba][\x81-\xae]|\xe1[\x80\x9e][\x80-\xa0])"
)
_BYTES = [bytes([byte]) for byte in range(256)]
_COMMON_WORD = "[0-9a-zß-öø-ɏα-ωа-џ]++(?=\n)"
"""A line that is one token under every rule, and is matched faster than by Unicode properties."""
_FOLDING_OF_TOKENS = np.array([0 if b in b" \n" else b[0] for b in _BYTES], np.uint8)


class _ByteRules(NamedTuple):
    """What a token rule means for single bytes."""

    folded: U8
    """Each byte as a run spells it, or 0 if it separates runs."""
    needs_rule: U8
    boundary: re.Pattern[bytes]
    """Matches where text can be cut without changing its tokens."""


@cache
def _byte_rules(rule: TokenRule) -> _ByteRules:
    """Return the tables by which the kernels apply a token rule to single bytes."""
    separator = _SPACE if rule.pretokenized else _SEPARATOR
    cased = _BYTES if rule.keep_case else [byte.lower() for byte in _BYTES]
    folded = [0 if re.match(separator, byte) else byte[0] for byte in cased]
    if not rule.pretokenized:
        for first in (0xE2, *range(0xE4, 0xEA)):
            folded[first] = interning.LOOK_CLOSER
    is_plain = [b.isascii() if rule.pretokenized else b.isalnum() for b in _BYTES]
    unspaced = b"" if rule.pretokenized else b"|(?<=%s)(?=%s)" % ((_UNSPACED_LETTER,) * 2)
    boundary = re.compile(separator + unspaced, re.DOTALL)
    return _ByteRules(np.array(folded, np.uint8), 1 - np.array(is_plain, np.uint8), boundary)


class Tokenizer:
    """Holds the tokens of one shard's documents, as the numbers of their spellings in `known`."""

    def __init__(self, rule: TokenRule, expected_tokens: int = 0) -> None:
        self._rule, self._bytes, self._expected = rule, _byte_rules(rule), expected_tokens
        text, starts, slots = np.empty(0, np.uint8), np.zeros(1, np.int64), np.zeros(4, np.int64)
        self.known = interning.Spellings(text, starts, slots, 1)
        self.spellings = 0
        self.tokens = 0
        self._stream = np.empty(0, np.int32)
        self._lengths = [np.zeros(1, np.int64)]
        # As `interning.expand` takes them. A first of 0 is that of a spelling not yet analysed.
        self._firsts = np.zeros(0, np.int32)
        self._meanings, self._meanings_used = np.zeros(1, np.int32), 1

    @property
    def spelling_bytes(self) -> int:
        """The length of all the spellings together."""
        return int(self.known.starts[self.spellings])

    @property
    def stream(self) -> I32:
        """The tokens in running order."""
        return self._stream[: self.tokens]

    def add(self, texts: pa.LargeStringArray, cuts: I64 | None = None) -> I64:
        """Add documents, and return the position that has been reached at each cut.

        Cuts are ascending offsets into the column's buffer: every document's boundaries, which are
        the default, and any white space. No text may be null. One without a token is not kept.
        """
        text, offsets = np.frombuffer(texts.buffers()[2] or b"", np.uint8), offsets_of(texts)
        cuts = offsets if cuts is None else cuts
        start, done, reached = int(cuts[0]), 1, [np.array([self.tokens])]
        while done < len(cuts):
            stop = min(start + WINDOW, int(cuts[-1]))
            next_cut = int(cuts[cuts.searchsorted(stop)])
            boundary = self._bytes.boundary.search(text.data, stop, next_cut)
            stop = boundary.start() if boundary else next_cut
            ended = int(cuts.searchsorted(stop, "right"))
            pieces = np.append(cuts[done:ended], stop) - start
            reached.append(self._add_window(text[start:stop], pieces)[:-1])
            start, done = stop, ended
        positions = np.concatenate(reached)
        lengths = np.diff(positions[cuts.searchsorted(offsets)])
        self._lengths.append(lengths[lengths > 0])
        return positions

    def starts(self) -> I32:
        """Return each document's first position, and then the number of tokens."""
        return np.cumsum(np.concatenate(self._lengths), dtype=np.int32)

    def digests(self) -> I64:
        """Return a hash of each document's tokens, of which fingerprints are made."""
        starts, hashes = self.starts(), np.empty(self.spellings, np.int64)
        digests = np.empty(len(starts) - 1, np.int64)
        interning.digest_documents(
            self.known, len(hashes), self.stream, starts, len(digests), hashes, digests
        )
        return digests

    def spell(self, numbers: I32) -> tuple[U8, I64]:
        """Return some spellings, each followed by a newline, and where they start."""
        size = (self.known.starts[numbers + 1] - self.known.starts[numbers]).sum()
        text, starts = np.empty(size + SLACK, np.uint8), np.empty(len(numbers) + 1, np.int64)
        interning.gather_spellings(self.known, numbers, len(numbers), text, starts)
        return text[:size], starts

    def sort(self, numbers: I32) -> I32:
        """Return the numbers sorted by their spellings' bytes, which is by code point."""
        # A newline sorts before any byte of a token, so what follows it decides nothing.
        eights = np.ndarray(self.spelling_bytes, ">u8", self.known.text.data, strides=[1])
        keys = eights[self.known.starts[numbers]].astype(np.uint64)
        order = np.argsort(keys)
        numbers, ties = numbers[order], keys[order].view(np.int64)
        interning.sort_ties(self.known, numbers, ties, len(numbers), np.empty_like(numbers))
        return numbers

    def _add_window(self, text: U8, ends: I64) -> I64:
        """Add the tokens of some pieces of text, and return the position at each one's end."""
        labels, ends = self._label_runs(text, ends, self._bytes.folded)
        needing_rule = ~labels[labels < 0]
        if len(new := needing_rule[self._firsts[needing_rule] == 0]):
            new.sort()
            self._analyze(new[np.diff(new, prepend=-1) > 0])
        before = self.tokens
        # A long stream goes straight to a shard's size, which spares copying it.
        room = max(before + len(text) + 1, self._expected if before > WINDOW else 0)
        self._stream = _grown(self._stream, before, room)
        self.tokens += interning.expand(
            labels, ends, len(ends), self._firsts, self._meanings, self._stream[before:]
        )
        return ends + before

    def _label_runs(self, text: U8, ends: I64, folding: U8) -> tuple[I32, I64]:
        """Return each run's label, and how many runs there are up to each of `ends`."""
        folded = np.empty(len(text) + SLACK, np.uint8)
        edges, totals = np.empty(len(text) + len(ends) + 1, np.int32), np.empty_like(ends)
        count = interning.find_runs(text, ends, len(ends), folding, folded, edges, totals)
        self._make_room(count, len(text))
        return self._intern(folded, edges, count), totals

    def _intern(self, text: U8, edges: I32, count: int) -> I32:
        """Return the label of each of `count` runs between the edges, adding new spellings."""
        keys, (rest, labels) = np.empty(count, np.int64), np.empty((2, count), np.int32)
        known, needs_rule = self.known, self._bytes.needs_rule
        self.spellings = interning.intern(
            text, edges, count, known, self.spellings, needs_rule, keys, rest, labels
        )
        return labels

    def _make_room(self, runs: int, size: int) -> None:
        """Grow the tables to take `runs` more spellings, of `size` bytes in all."""
        count, used = self.spellings, self.spelling_bytes
        self._firsts = _grown(self._firsts, count, count + runs)
        self.known = known = self.known._replace(
            text=_grown(self.known.text, used, used + size + runs + SLACK),
            starts=_grown(self.known.starts, count + 1, count + 1 + runs),
        )
        if (bits := ((count + runs) * 5 // 4).bit_length()) > known.slot_bits:
            self.known = known._replace(slots=np.zeros(2 << bits, np.int64), slot_bits=bits)
            edges = np.stack([known.starts[:count], known.starts[1 : count + 1] - 1], 1)
            self.spellings = 0
            self._intern(known.text, edges.astype(np.int32), count)

    def _analyze(self, numbers: I32) -> None:
        """Put some spellings through the token rule, and note the tokens that they stand for."""
        lines = self._rule.fold(self.spell(numbers)[0].tobytes().decode())
        found = " ".join(pattern(rf"\n|{_COMMON_WORD}|{self._rule.expression}").findall(lines))
        text = np.frombuffer(found.encode(), np.uint8)
        line_ends = np.flatnonzero(text == interning.NEWLINE)
        labels, ends = self._label_runs(text, line_ends, _FOLDING_OF_TOKENS)
        meanings, used = np.insert(np.maximum(labels, ~labels), ends, -1), self._meanings_used
        self._firsts[numbers] = used + np.append(0, ends[:-1]) + np.arange(len(ends))
        self._meanings_used += len(meanings)
        self._meanings = _grown(self._meanings, used, self._meanings_used)
        self._meanings[used : self._meanings_used] = meanings


def _grown(array: NDArray[Any], used: int, needed: int) -> NDArray[Any]:
    """Return the array, or a copy of its used part followed by zeros, of at least that length."""
    if needed <= len(array):
        return array
    # Zeros cost nothing until they are written, whereas copying does.
    larger = np.zeros(max(needed, 8 * used), array.dtype)
    larger[:used] = array[:used]
    return larger
