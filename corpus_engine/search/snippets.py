"""Matches in their original text: the snippets of a search, and the highlights of a document.

The index finds the matches, as token positions. Only the stored text around them is then read.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np

from corpus_engine.analysis import TokenRule
from corpus_engine.errors import SourceError
from corpus_engine.index import counting
from corpus_engine.index.open_index import OpenIndex
from corpus_engine.kernels import snippets as kernels
from corpus_engine.kernels.intrinsics import I32, I64, U8
from corpus_engine.query import tree

Span = tuple[int, int]
Range = tuple[int, int, int]
"""A shard, and a start and an end among its positions."""

SNIPPET_TOKENS = 32
MARK = "\0"
"""Stands at each match's start and end in the lines of `cut_lines`."""
_SHORTEST_STRETCH = 16
"""The rule is asked about at least this many bytes at a time."""
_WORD_END = re.compile(rb"[\x00-\x20]|\Z")


def snippets(
    index: OpenIndex, query: tree.Node, ranges: list[Range]
) -> list[tuple[str, list[Span]]]:
    """Return an excerpt of the document in each range, with the span of each match in it."""
    fragments, marks = _choose_fragments(index, query, ranges, SNIPPET_TOKENS)
    rows = fragments.tolist()
    stretches = [(ranges[hit][0], start, stop) for hit, start, stop, _, _, _ in rows]
    pieces = cut_lines(index, stretches, fragments, marks)
    lines = [""] * len(ranges)
    for (hit, _, _, opens, closes, _), piece in zip(rows, pieces, strict=True):
        before = f"{lines[hit]} " if lines[hit] else "" if opens else "… "
        lines[hit] = f"{before}{piece.strip()}{'' if closes else ' …'}"
    return [_text_and_spans(line.split(MARK)) for line in lines]


def highlights(index: OpenIndex, query: tree.Node, document: Range, text: str) -> list[Span]:
    """Return the span of each match in the whole text of a document."""
    _, start, stop = document
    fragments, marks = _choose_fragments(index, query, [document], stop - start)
    # A mark runs from its first token's start to its last one's end, and each token has two edges.
    places = 2 * (marks[: kernels.Fragment(*fragments[-1]).marks_end] - start)
    places[1::2] -= 1
    encoded = text.encode()
    edges = token_edges(encoded, index.rule)
    if len(edges) != 2 * (stop - start):
        raise _unicode_version_error()
    # An offset in characters is that in bytes, less the continuation bytes of UTF-8 before it.
    continuations = np.flatnonzero(np.frombuffer(encoded, np.uint8) & 0xC0 == 0x80)
    offsets = (edges[places] - continuations.searchsorted(edges[places])).tolist()
    return list(zip(offsets[::2], offsets[1::2], strict=True))


def marked(
    line: str, highlights: list[Span], before: str, after: str, escape: Callable[[str], str] = str
) -> str:
    """Return the escaped text, with `before` and `after` around each highlight."""
    pieces, at = [], 0
    for start, end in highlights:
        pieces += [escape(line[at:start]), before, escape(line[start:end]), after]
        at = end
    return "".join(pieces) + escape(line[at:])


def _text_and_spans(parts: list[str]) -> tuple[str, list[Span]]:
    """Join parts of which every second one is a match, and return the matches' spans too."""
    ends = accumulate(map(len, parts))
    return "".join(parts), list(zip(ends, ends, strict=False))


def _choose_fragments(
    index: OpenIndex, query: tree.Node, ranges: list[Range], width: int
) -> tuple[I64, I64]:
    """Return the rows of `kernels.Fragment` that best show some documents, and their marks."""
    leaves = list(dict.fromkeys(tree.leaves(query)))
    owners = list(range(len(leaves)))
    for number, leaf in enumerate(leaves.copy()):
        if isinstance(leaf, tree.Near):
            operands = [*tree.alternatives(leaf.left), *tree.alternatives(leaf.right)]
            leaves += operands
            owners[number] = kernels.UNMARKED
            owners += [number] * len(operands)
    bounds = np.array(ranges, np.int64)
    matches = counting.matches_within(index, leaves, bounds)
    # The other three rows are working memory.
    first, second, third, fourth = np.array([[*owners, 0]] * 4, np.int64)
    state = kernels.Leaves(len(leaves), first, second, third, fourth, np.empty(4 * width, np.int32))
    fragments: Any = np.empty((2 * len(ranges), len(kernels.Fragment._fields)), np.int64)
    marks = np.empty(4 * len(matches), np.int64)
    count = kernels.choose_fragments(
        matches, len(matches), state, bounds, len(ranges), width, fragments, marks
    )
    return fragments[:count], marks


def cut_lines(index: OpenIndex, ranges: Iterable[Range], fragments: Any, marks: I64) -> list[str]:
    """Return each fragment's text on one line, with `MARK` at each mark's start and end."""
    texts, places = [], list[int]()
    held, first, last, offset, end = -1, 0, 0, 0, -1
    # Each fragment gets a row of `kernels.Excerpt`. Neighbours often lie in the same one.
    for shard, start, stop in ranges:
        if shard != held or start < first or stop > last:
            excerpt, first, last = index.stored_fields.of_shard(shard).excerpt(start, stop)
            texts.append(excerpt)
            held, offset, end = shard, end + 1, end + 1 + len(excerpt)
        places += offset, end, first
    text = b" ".join(texts)
    data, edges = np.frombuffer(text, np.uint8), token_edges(text, index.rule)
    excerpts: Any = np.array(places, np.int64)
    size, capacity = kernels.FULL, 100 * len(fragments)
    while size == kernels.FULL:
        capacity *= 4
        out = np.empty(capacity, np.uint8)
        size = kernels.write_lines(
            data, edges, len(edges), excerpts, fragments, len(fragments), marks, out, capacity
        )
    if size == kernels.MISMATCH:
        raise _unicode_version_error()
    return str(out.data[: size - 1], "utf-8").split("\n")


def _unicode_version_error() -> SourceError:
    """Return the error for stored text that no longer cuts into the indexed tokens."""
    return SourceError(
        "this text does not cut into the tokens that were indexed, as it has characters that "
        "another version of Unicode treats differently. Build the index again."
    )


def token_edges(text: bytes, rule: TokenRule) -> I32:
    """Return the byte at which each token of UTF-8 text starts, and that at which it ends.

    A kernel does this for the characters that simply join or part tokens. The rule itself is
    asked about the words that have any other, and its answers teach the kernel new characters.
    """
    data, classes = np.frombuffer(text, np.uint8), _character_classes(rule)
    edges, halted = np.empty(len(text) + 2, np.int32), np.empty(1, np.int64)
    found = start = 0
    while True:
        found += kernels.find_edges(data, start, len(text), classes, edges[found:], halted)
        if (start := int(halted[0])) == len(text):
            return edges[:found]
        stop = _WORD_END.search(text, start + _SHORTEST_STRETCH).start()  # type: ignore[union-attr]
        words = text[start:stop].decode()
        for character in set(words):
            if ord(character) < kernels.CLASSES and classes[ord(character)] == kernels.UNKNOWN:
                classes[ord(character)] = _class_of(character, rule)
        offsets = list(accumulate(map(len, map(str.encode, words)), initial=start))
        more = [offsets[edge] for span in rule.spans(words) for edge in span[1:]]
        if found + len(more) + len(text) - stop + 2 > len(edges):
            edges = np.concatenate([edges, edges, np.empty(len(more), np.int32)])
        edges[found : found + len(more)] = more
        found, start = found + len(more), stop


@cache
def _character_classes(rule: TokenRule) -> U8:
    """Return a cache of each character's class. Its last entry is for all beyond the BMP."""
    return np.full(kernels.CLASSES + 1, kernels.UNKNOWN, np.uint8)


def _class_of(character: str, rule: TokenRule) -> int:
    """Return whether a character is a separator, a letter, a token by itself, or irregular."""
    if unicodedata.category(character).startswith("M"):
        return kernels.IRREGULAR
    probes = (character, f"a{character}a", f"a{character}", f"a{character}{character}")
    behaviour = [[span[1:] for span in rule.spans(probe)] for probe in probes]
    classes = {
        kernels.SEPARATOR: [[], [(0, 1), (2, 3)], [(0, 1)], [(0, 1)]],
        kernels.LETTER: [[(0, 1)], [(0, 3)], [(0, 2)], [(0, 3)]],
        kernels.ALONE: [[(at, at + 1) for at in range(len(probe))] for probe in probes],
    }
    return next((kind for kind in classes if classes[kind] == behaviour), kernels.IRREGULAR)
