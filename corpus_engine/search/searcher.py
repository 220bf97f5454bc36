"""Ranked search with snippets and spelling suggestions, on our index or on a stock Whoosh one."""

import math
from functools import partial
from itertools import groupby, islice, product
from string import ascii_lowercase
from typing import Any, NamedTuple, TypedDict
from weakref import WeakKeyDictionary

import numpy as np

from corpus_engine.errors import InputError
from corpus_engine.index.open_index import OpenIndex
from corpus_engine.index.reader import Index
from corpus_engine.protocols import Document
from corpus_engine.query import FIELD, QueryLike, as_tree, spell, tree
from corpus_engine.search import ranking, snippets
from corpus_engine.search.ranking import Searchable
from corpus_engine.search.snippets import Span
from corpus_engine.sources import SourceLike, as_source

_MOST_CORRECTIONS = 8
_LONGEST_CORRECTED = 40
_MOST_RESPELLINGS = 200
_RARE = 1e-6
"""A word with a smaller share of the tokens, or with a single occurrence, may be a typing error."""
_LIKELIER = 20
"""Such a word is corrected only to one that is this many times as frequent."""
_frequent_by_length: WeakKeyDictionary[OpenIndex, dict[int, list[str]]] = WeakKeyDictionary()


class Hit(TypedDict):
    rank: int
    id: str
    title: str
    score: float
    url: str
    number: int
    """The document's place in the corpus, from 0."""
    snippet: str
    """Empty if the index keeps no text."""
    highlights: list[Span]
    """The start and end of each match in `snippet`."""


class Results(NamedTuple):
    query: str
    """The query as it was read."""
    hits: int
    """The exact count, in the source's unit."""
    documents: int
    """How many documents hold a hit, and can be paged through."""
    rows: list[Hit]
    suggestion: str | None
    """A query that was more likely meant, and that has hits."""
    provenance: dict[str, Any]
    unknown: tuple[str, ...] = ()
    """The words that the query asks for and that are in no document."""


def search(
    source: SourceLike,
    query: QueryLike,
    limit: int = 10,
    offset: int = 0,
    *,
    unit: str | None = None,
) -> Results:
    """Return the best `limit` documents by BM25F, after the first `offset`."""
    if limit < 0 or offset < 0:
        raise InputError(f"the limit and the offset cannot be negative, as {min(limit, offset)} is")
    searched = _searchable(source, unit)
    rule = searched.token_rule
    node = as_tree(query, rule)
    hits, holding, scores = ranking.rank(searched, node, limit, offset)
    shown = _labels_and_snippets(searched, node, sorted(scores))
    rows: list[Hit] = []
    for rank, (number, score) in enumerate(scores.items(), offset + 1):
        (name, title, url), (snippet, highlights) = shown[number]
        rows.append(
            {
                "rank": rank,
                "id": name,
                "title": title,
                "score": score,
                "url": url,
                "number": number,
                "snippet": snippet,
                "highlights": highlights,
            }
        )
    suggestion, unknown = _suggestion_and_unknown_words(searched, node, hits)
    advice = spell(suggestion, rule) if suggestion else None
    return Results(spell(node, rule), hits, holding, rows, advice, searched.provenance(), unknown)


def highlight(source: SourceLike, number: int, query: QueryLike) -> tuple[Document, list[Span]]:
    """Return a document by its number, and the span of each of a query's matches in its text."""
    searched = _searchable(source)
    node, document = as_tree(query, searched.token_rule), searched.document(number)
    if document.text is None:
        return document, []
    index, numbers = _as_index(searched, [number])
    ((_, place),) = _labels_and_ranges(index, numbers)
    return document, snippets.highlights(index.contents, node, place, document.text)


def _searchable(source: SourceLike, unit: str | None = None) -> Searchable:
    """Open a source, and refuse one that has no documents to search."""
    opened = as_source(source, unit)
    # A check against a protocol takes as long as a small search.
    if not isinstance(opened, Index) and not isinstance(opened, Searchable):
        raise InputError(f"{opened.name} has counts but no documents to search. Use an index.")
    return opened


def _labels_and_snippets(
    source: Searchable, query: tree.Node, numbers: list[int]
) -> dict[int, tuple[tuple[str, str, str], tuple[str, list[Span]]]]:
    """Return the labels and the snippet of each of some documents, whose numbers ascend."""
    if not numbers:
        return {}
    index, places = _as_index(source, numbers)
    labels, ranges = zip(*_labels_and_ranges(index, places), strict=True)
    lines: list[tuple[str, list[Span]]] = [("", []) for _ in numbers]
    if source.has_text:
        lines = snippets.snippets(index.contents, query, list(ranges))
    return dict(zip(numbers, zip(labels, lines, strict=True), strict=True))


def _as_index(source: Searchable, numbers: list[int]) -> tuple[Index, list[int]]:
    """Return an index of ours that has some documents of a source, and their numbers in it."""
    if isinstance(source, Index):
        return source, numbers
    documents = (source.document(number) for number in numbers)
    rows = [document._asdict() | {"text": document.text or "0"} for document in documents]
    return Index.from_texts(rows, token_rule=source.token_rule), list(range(len(rows)))


def _labels_and_ranges(
    index: Index, numbers: list[int]
) -> list[tuple[tuple[str, str, str], snippets.Range]]:
    """Return each document's id, title and URL, and where its tokens lie."""
    contents, found = index.contents, []
    for number in contents.stored_documents(np.array(numbers)).tolist():
        fields, at = contents.stored_fields.locate(number)
        found.append((fields.labels(at), (fields.shard, fields.starts[at], fields.starts[at + 1])))
    return found


def _suggestion_and_unknown_words(
    source: Searchable, query: tree.Node, hits: int
) -> tuple[tree.Node | None, tuple[str, ...]]:
    """Return a query that was more likely meant, if any, and the words that no document has."""
    leaves = list(tree.leaves(query))
    tokens = [token for leaf in leaves for token in tree.tokens_of(leaf)]
    words = list(dict.fromkeys(token.text for token in tokens if type(token) is tree.Word))
    occurrences = dict(zip(words, source.word_counts(words).occurrences.tolist(), strict=True))
    unknown = tuple(word for word in words if not occurrences[word])
    if (meant := _with_operators(source, query, hits)) and source.count(meant):
        return meant, unknown
    rare = 0 if hits else max(1, _RARE * source.tokens)
    suspects = {word: count for word, count in occurrences.items() if count <= rare}
    if len(suspects) > _MOST_CORRECTIONS:
        suspects = dict.fromkeys(unknown, 0)
    if not 0 < len(suspects) <= _MOST_CORRECTIONS:
        return None, unknown
    return _respelled(source, query, suspects, hits), unknown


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


def _respelled(
    source: Searchable, query: tree.Node, suspects: dict[str, int], hits: int
) -> tree.Node | None:
    """Return the respelling with hits that has the fewest edits, and then the most hits.

    Counting each respelling lets the rest of the query choose: `"hot dgo"` is not `"hot do"`.
    """
    each = max(2, math.floor(_MOST_RESPELLINGS ** (1 / len(suspects))))
    choices = [_corrections(source, word, count)[:each] for word, count in suspects.items()]
    spellings = list(islice(product(*choices), _MOST_RESPELLINGS))
    queries = [
        tree.replace_words(query, dict(zip(suspects, (word for _, word in spelling), strict=True)))
        for spelling in spellings
    ]
    counts = source.count_many(queries)
    found = [
        (sum(edits for edits, _ in spelling), -count, at)
        for at, (spelling, count) in enumerate(zip(spellings, counts, strict=True))
        if count >= max(hits, 1) and queries[at] != query
    ]
    return queries[min(found)[2]] if found else None


def _corrections(source: Searchable, word: str, occurrences: int) -> list[tuple[int, str]]:
    """Return the nearest words that may have been meant, with their edits, commonest first."""
    near = []
    if 1 < len(word) <= _LONGEST_CORRECTED:
        near = [(1, slip) for slip in _one_edit_from(word)]
        near += [] if occurrences else _near_words(source, word, min(2, len(word) - 1))
    counts = source.word_counts([other for _, other in near]).occurrences
    likely = np.flatnonzero(counts >= max(_LIKELIER * occurrences, 1)).tolist()
    order = sorted({(near[at][0], -int(counts[at]), near[at][1]) for at in likely})
    nearest = [(edits, other) for edits, _, other in order if edits == order[0][0]]
    return [(0, word), *nearest] if occurrences or not nearest else nearest


def _near_words(source: Searchable, word: str, edits: int) -> list[tuple[int, str]]:
    """Return the words within `edits` of `word` that are frequent or start as it does."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    if not isinstance(source, Index):
        with source.as_whoosh().reader() as reader:
            pools = [list(reader.terms_within(FIELD, word, edits))]
    else:
        if (by_length := _frequent_by_length.get(source.contents)) is None:
            words = sorted(source.frequent_words().words, key=len)
            by_length = {length: list(group) for length, group in groupby(words, len)}
            _frequent_by_length[source.contents] = by_length
        pools = [by_length.get(len(word) + more, []) for more in range(-edits, edits + 1)]
        pools.append(source.vocabulary(word[:3]).words)
    nearest = partial(process.extract, word, scorer=OSA.distance, score_cutoff=edits, limit=None)
    return [(int(distance), other) for pool in pools for other, distance, _ in nearest(pool)]


def _one_edit_from(word: str) -> list[str]:
    """Return every string one edit away. Looking these up is quicker than a vocabulary scan."""
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    keys = ["", *sorted({*word, *ascii_lowercase})]
    slips = [head + key + rest for head, tail in cuts for rest in (tail, tail[1:]) for key in keys]
    slips += [head + tail[1::-1] + tail[2:] for head, tail in cuts]
    return list(dict.fromkeys(slips))
