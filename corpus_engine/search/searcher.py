"""`search`, which gives a page of hits, and `highlight`, which marks a whole document."""

from typing import Any, NamedTuple, TypedDict

import numpy as np

from corpus_engine.errors import InputError, check_integer
from corpus_engine.index.reader import Index
from corpus_engine.protocols import Document
from corpus_engine.query import QueryLike, as_tree, spell, tree
from corpus_engine.search import ranking, snippets, suggestions
from corpus_engine.search.ranking import Searchable
from corpus_engine.search.snippets import Span
from corpus_engine.sources import SourceLike, as_source


class Hit(TypedDict):
    """One document of a search's results."""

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
    """A page of a search's hits, with the count of them all."""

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
    check_integer("limit", limit)
    check_integer("offset", offset)
    searched = _open_searchable(source, unit)
    rule = searched.token_rule
    node = as_tree(query, rule)
    hits, documents, scores = ranking.rank(searched, node, limit, offset)
    occurrences = suggestions.word_occurrences(searched, node)
    meant = suggestions.suggest(searched, node, hits, occurrences)
    return Results(
        query=spell(node, rule),
        hits=hits,
        documents=documents,
        rows=_page_of_hits(searched, node, scores, offset + 1) if scores else [],
        suggestion=spell(meant, rule) if meant else None,
        provenance=searched.provenance(),
        unknown=tuple(word for word, count in occurrences.items() if not count),
    )


def highlight(source: SourceLike, number: int, query: QueryLike) -> tuple[Document, list[Span]]:
    """Return a document by its number, and the span of each of a query's matches in its text."""
    searched = _open_searchable(source)
    node, document = as_tree(query, searched.token_rule), searched.document(number)
    if document.text is None:
        return document, []
    index, numbers = _as_index(searched, [number])
    ((_, place),) = _labels_and_ranges(index, numbers)
    return document, snippets.highlights(index.contents, node, place, document.text)


def _open_searchable(source: SourceLike, unit: str | None = None) -> Searchable:
    """Open a source, and refuse one that has no documents to search."""
    opened = as_source(source, unit)
    # A check against a protocol takes as long as a small search.
    if not isinstance(opened, Index) and not isinstance(opened, Searchable):
        raise InputError(f"{opened.name} has counts but no documents to search. Use an index.")
    return opened


def _page_of_hits(
    source: Searchable, query: tree.Node, scores: dict[int, float], first_rank: int
) -> list[Hit]:
    """Return a hit for each document in `scores`, in that order."""
    numbers = sorted(scores)  # Snippets are cut in the order of the corpus.
    index, places = _as_index(source, numbers)
    labels, ranges = zip(*_labels_and_ranges(index, places), strict=True)
    lines: list[tuple[str, list[Span]]] = [("", []) for _ in numbers]
    if source.has_text:
        lines = snippets.snippets(index.contents, query, list(ranges))
    shown = dict(zip(numbers, zip(labels, lines, strict=True), strict=True))
    hits: list[Hit] = []
    for rank, (number, score) in enumerate(scores.items(), first_rank):
        (name, title, url), (snippet, highlights) = shown[number]
        hits.append(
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
    return hits


def _as_index(source: Searchable, numbers: list[int]) -> tuple[Index, list[int]]:
    """Return an index of ours that has some documents of a source, and their numbers in it."""
    if isinstance(source, Index):
        return source, numbers
    documents = (source.document(number) for number in numbers)
    # A document with no token would not be indexed.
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
