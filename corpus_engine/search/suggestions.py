"""What a search may have meant: words that are spelled otherwise, or operators in lower case."""

import math
from functools import partial
from itertools import groupby, islice, product
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from corpus_engine.index.open_index import OpenIndex
from corpus_engine.index.reader import Index
from corpus_engine.query import FIELD, as_tree, spell, tree
from corpus_engine.search.ranking import Searchable

_MOST_CORRECTIONS = 8
_LONGEST_CORRECTED = 40
_MOST_RESPELLINGS = 200
_RARE = 1e-6
"""A word with a smaller share of the tokens, or with a single occurrence, may be a typing error."""
_LIKELIER = 20
"""Such a word is corrected only to one that is this many times as frequent."""


class _Correction(NamedTuple):
    """A word that may have been meant, and its edit distance from the one that was typed."""

    edits: int
    word: str


def word_occurrences(source: Searchable, query: tree.Node) -> dict[str, int]:
    """Return how often the corpus has each word that a query asks to be present."""
    tokens = (token for leaf in tree.leaves(query) for token in tree.tokens_of(leaf))
    words = list(dict.fromkeys(token.text for token in tokens if type(token) is tree.Word))
    return dict(zip(words, source.word_counts(words).occurrences.tolist(), strict=True))


def suggest(
    source: Searchable, query: tree.Node, hits: int, occurrences: dict[str, int]
) -> tree.Node | None:
    """Return a query that was more likely meant, given this one's hits and `word_occurrences`."""
    if (meant := _with_operators(source, query, hits)) and source.count(meant):
        return meant
    rare = 0 if hits else max(1, _RARE * source.tokens)
    suspects = {word: count for word, count in occurrences.items() if count <= rare}
    if len(suspects) > _MOST_CORRECTIONS:
        suspects = {word: count for word, count in suspects.items() if not count}
    if not 0 < len(suspects) <= _MOST_CORRECTIONS:
        return None
    return _best_respelling(source, query, suspects, hits)


def _with_operators(source: Searchable, query: tree.Node, hits: int) -> tree.Node | None:
    """Return the query with lower-case `and`, `or` and `not` read as operators, or None."""
    if type(query) is not tree.And or len(query.operands) % 2 == 0:
        return None
    between = [each.text if type(each) is tree.Word else "" for each in query.operands[1::2]]
    if not set(between) <= {"and", "or", "not"} or (hits and set(between) == {"and"}):
        return None
    first, *others = (f"({spell(each, source.token_rule)})" for each in query.operands[::2])
    rest = (f"{word.upper()} {other}" for word, other in zip(between, others, strict=True))
    return as_tree(" ".join([first, *rest]), source.token_rule)


def _best_respelling(
    source: Searchable, query: tree.Node, suspects: dict[str, int], hits: int
) -> tree.Node | None:
    """Return the respelling with hits that has the fewest edits, and then the most hits.

    Counting each respelling lets the rest of the query choose: `"hot dgo"` is not `"hot do"`.
    """
    most = max(2, math.floor(_MOST_RESPELLINGS ** (1 / len(suspects))))
    choices = [_corrections(source, word, count)[:most] for word, count in suspects.items()]
    edits: dict[tree.Node, int] = {}
    for chosen in islice(product(*choices), _MOST_RESPELLINGS):
        replacements = {typed: each.word for typed, each in zip(suspects, chosen, strict=True)}
        edits[tree.replace_words(query, replacements)] = sum(each.edits for each in chosen)
    counts = dict(zip(edits, source.count_many(edits), strict=True))
    found = [each for each in edits if counts[each] >= max(hits, 1) and each != query]
    return min(found, key=lambda each: (edits[each], -counts[each]), default=None)


def _corrections(source: Searchable, word: str, occurrences: int) -> list[_Correction]:
    """Return the nearest words that may have been meant, commonest first.

    The word itself leads if the corpus has it, or if there is no other.
    """
    near = []
    if 1 < len(word) <= _LONGEST_CORRECTED:
        near = [(1, slip) for slip in _one_edit_from(word)]
        if not occurrences:
            near += _near_words(source, word, min(2, len(word) - 1))
    counts = source.word_counts([other for _, other in near]).occurrences
    is_likely = counts >= max(_LIKELIER * occurrences, 1)
    likely = {_Correction(*near[at]): counts[at] for at in np.flatnonzero(is_likely).tolist()}
    fewest = min((each.edits for each in likely), default=0)
    nearest = [each for each in likely if each.edits == fewest]
    nearest.sort(key=lambda each: (-likely[each], each.word))
    return [_Correction(0, word), *nearest] if occurrences or not nearest else nearest


def _near_words(source: Searchable, word: str, edits: int) -> list[tuple[int, str]]:
    """Return, with its distance, each word within `edits` that is frequent or starts alike."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    if not isinstance(source, Index):
        with source.as_whoosh().reader() as reader:
            pools = [list(reader.terms_within(FIELD, word, edits))]
    else:
        by_length = source.contents.derived(_frequent_by_length)
        pools = [by_length.get(len(word) + more, []) for more in range(-edits, edits + 1)]
        pools.append(source.vocabulary(word[:3]).words)
    nearest = partial(process.extract, word, scorer=OSA.distance, score_cutoff=edits, limit=None)
    return [(int(distance), other) for pool in pools for other, distance, _ in nearest(pool)]


def _frequent_by_length(index: OpenIndex) -> dict[int, list[str]]:
    """Return an index's frequent words, grouped by their length."""
    words = sorted(index.dictionary.vocabulary(index.frequent).words, key=len)
    return {length: list(group) for length, group in groupby(words, len)}


def _one_edit_from(word: str) -> list[str]:
    """Return every string one edit away. Looking these up is quicker than a vocabulary scan."""
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    keys = ["", *sorted({*word, *ascii_lowercase})]
    slips = [head + key + rest for head, tail in cuts for rest in (tail, tail[1:]) for key in keys]
    slips += [head + tail[1::-1] + tail[2:] for head, tail in cuts]
    return list(dict.fromkeys(slips))
