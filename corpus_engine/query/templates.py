"""Queries that differ only in their plain words are parsed once, as `w0x AND w1x`."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from corpus_engine.analysis import TokenRule
from corpus_engine.errors import QueryError
from corpus_engine.kernels import interning
from corpus_engine.kernels.interning import Spellings
from corpus_engine.kernels.intrinsics import I64, SLACK
from corpus_engine.query.parser import is_operator, is_plain_word
from corpus_engine.query.tree import Node, all_leaves, tokens_of

BLANK = re.compile("w([0-9]+)x")
"""Stands for a word in a template, and has its number."""
FEWEST = 4
"""Fewer texts of a shape are parsed sooner one by one."""
_LONGEST_SHAPE = 1000


def _byte_class(byte: int) -> int:
    """Return how the kernel that splits queries treats a byte of UTF-8."""
    character = chr(byte)
    if character in '\0 "()_*|-':
        return interning.SEPARATOR
    if character.islower() or not character.isascii():
        return interning.LETTER
    if character.isdigit():
        return interning.DIGIT
    return interning.CAPITAL if character.isupper() else interning.MARK


_CLASSES = np.array(list(map(_byte_class, range(256))), np.uint8)


class Template(NamedTuple):
    """The shape that some texts share, with blanks for their words, and its tree."""

    text: str
    tree: Node
    blanks: list[str]
    """The words that stand in, which are all the tokens of the tree, each once."""
    rows: I64
    """The places of the texts that have this shape."""


class SplitTexts(NamedTuple):
    """A batch of texts as templates and the words that fill them."""

    templates: list[Template]
    alone: I64
    """The places of the texts that no template fits, ascending."""
    words: bytes
    """The tokens that fill the blanks, text after text, each followed by a newline."""
    first_words: I64
    """The number of each text's first word, and then the number of words."""
    is_folded: bool
    """Whether the tokens are just as they were written."""


def split(
    texts: Sequence[str], rule: TokenRule, read: Callable[[str, TokenRule], Node]
) -> SplitTexts:
    """Split texts into templates, which `read` parses, and the words that fill them."""
    count, joined = len(texts), "\0".join(texts).encode(errors="surrogatepass")
    if joined.count(0) != count - 1:  # A text has the separator in it.
        return SplitTexts([], np.arange(count), b"", np.zeros(count + 1, np.int64), True)
    text, bits = np.frombuffer(joined + bytes(2 * SLACK), np.uint8), count.bit_length() + 1
    shape_text, shape, word_text = np.empty((3, len(text) + SLACK), np.uint8)
    shapes, first_words = np.empty(count, np.int64), np.empty(count + 1, np.int64)
    known = Spellings(
        shape_text, np.zeros(count + 2, np.int64), np.zeros(1 << bits, np.int64), bits
    )
    size = interning.split_queries(
        text, count, _CLASSES, known, shape, shapes, word_text, first_words
    )
    words = written = word_text[:size].tobytes()
    if not (words.isascii() and words.islower()):
        words, others = _fold_words(words, rule)
        # A text with such a word gets a shape that has no text, and so no template.
        shapes[first_words.searchsorted(others, "right") - 1] = shapes.max() + 1
    sizes = np.bincount(shapes)
    order = np.argsort(shapes, kind="stable") if len(sizes) > 1 else np.arange(count)
    templates, fits, ends = [], np.zeros(len(sizes), bool), sizes.cumsum()
    for number in np.flatnonzero(sizes >= FEWEST).tolist():
        start, end = known.starts[number : number + 2].tolist()
        rows = order[ends[number] - sizes[number] : ends[number]]
        spelled = shape_text[start : max(start, end - 1)].tobytes()
        if template := _parse_shape(spelled, rows, rule, read):
            templates.append(template)
            fits[number] = True
    return SplitTexts(
        templates, np.flatnonzero(~fits[shapes]), words, first_words, words == written
    )


def _fold_words(words: bytes, rule: TokenRule) -> tuple[bytes, list[int]]:
    """Return the words as tokens, and the places of those that are not simply one token."""
    listed = words.decode(errors="surrogatepass").split("\n")[:-1]
    strict, tokens = rule._replace(pretokenized=False), dict[str, str]()
    for word in set(listed):
        if not is_plain_word(word):
            token = rule.fold(word)
            # The added letter shows that a * could follow, as it could a blank.
            is_token = (
                token and strict.tokens(word + "a") == [token + "a"] and not is_operator(token)
            )
            tokens[word] = token if is_token else ""
    folded = list(map(tokens.get, listed, listed))
    others = [at for at, token in enumerate(folded) if not token] if "" in folded else []
    return "\n".join([*folded, ""]).encode(), others


def _parse_shape(
    shape: bytes, rows: I64, rule: TokenRule, read: Callable[[str, TokenRule], Node]
) -> Template | None:
    """Parse a shape, or return None if its blanks are not read as separate plain words."""
    first, *gaps = (
        gap.decode(errors="surrogatepass") for gap in shape.split(b"%c" % interning.BLANK)
    )
    if not gaps or len(shape) > _LONGEST_SHAPE:
        return None
    blanks = [f"w{at}x" for at in range(len(gaps))]
    text = first + "".join(map(str.__add__, blanks, gaps))
    try:
        tree = read(text, rule)
        found = [token.text for leaf in all_leaves(tree) for token in tokens_of(leaf)]
    except QueryError:
        return None
    return Template(text, tree, blanks, rows) if sorted(found) == sorted(blanks) else None
