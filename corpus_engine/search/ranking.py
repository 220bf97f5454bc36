"""Ranks the documents that match a query by Whoosh's BM25F."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from corpus_engine.analysis import TokenRule
from corpus_engine.index import scratch
from corpus_engine.index.reader import Index
from corpus_engine.kernels import ranking as kernels
from corpus_engine.kernels.intrinsics import F64, I32, I64
from corpus_engine.protocols import Document, Vocabulary
from corpus_engine.query import FIELD, QueryLike, tree
from corpus_engine.units import DOCUMENT

_WIDE_PREFIX = 1024
"""Whoosh does not score the words of a prefix that has so many."""
_CONSTANT = ""
"""Stands among the words for a part of a query that scores 1, as a NOT or a wide prefix does."""


@runtime_checkable
class Searchable(Protocol):
    """A source that has the documents themselves."""

    name: str
    unit: str
    token_rule: TokenRule
    tokens: int
    has_text: bool

    def count(self, query: QueryLike) -> int: ...

    def count_many(self, queries: Iterable[QueryLike]) -> list[int]: ...

    def matches(self, query: QueryLike) -> I64:
        """Return the numbers of the units that match, ascending."""

    def documents_holding(self, units: I64) -> I64:
        """Return the distinct documents that hold some units, ascending."""

    def document(self, number: int) -> Document: ...

    def word_counts(self, words: Iterable[str]) -> Vocabulary:
        """Return the occurrences and documents of tokens, taken as they are spelled."""

    def vocabulary(self, prefix: str = "") -> Vocabulary: ...

    def as_whoosh(self) -> Any:
        """Return the source as a `whoosh.index.Index`."""

    def with_unit(self, unit: str) -> Any: ...

    def provenance(self) -> dict[str, Any]: ...


class Ranking(NamedTuple):
    """A query's counts, and one page of its documents."""

    hits: int
    documents: int
    """How many documents hold a hit."""
    page: dict[int, float]
    """Some of them with their scores, best first. The earlier document wins a tie."""


def rank(source: Searchable, query: tree.Node, limit: int, offset: int) -> Ranking:
    """Count a query's hits, and rank `limit` of its documents after the best `offset`."""
    found = _ScoringWords(source)
    found.visit(query)
    words, conditional, wanted = found.words.pop((), Counter()), found.words, offset + limit
    is_ours = isinstance(source, Index)
    is_plain_or = type(query) is tree.Or and not conditional and len(words) > 1
    may_prune = is_ours and is_plain_or and limit and source.unit == DOCUMENT
    if may_prune and (best := _best_with_rarest_word(source, words, wanted)):
        hits = source.count(query)
        return Ranking(hits, hits, _page(*best, limit, offset))
    units = source.matches(query)
    documents = source.documents_holding(units)
    if not limit or offset >= len(documents):
        return Ranking(len(units), len(documents), {})
    add, scores = _add_scores if is_ours else _add_whooshs_scores, np.zeros(len(documents))
    for conditions, more in conditional.items():
        matching = source.with_unit(DOCUMENT).matches(tree.And(conditions))
        places = documents[:-1].searchsorted(matching)  # Without the last, all are in range.
        places = places[documents[places] == matching]
        _, scores[places] = add(source, more, documents[places], scores[places], len(places))
    best = add(source, words, documents, scores, min(wanted, len(documents)))
    return Ranking(len(units), len(documents), _page(*best, limit, offset))


def _page(documents: I64, scores: F64, limit: int, offset: int) -> dict[int, float]:
    """Return the `limit` best documents after the first `offset`, with their scores."""
    page = (-scores).argsort(kind="stable")[offset : offset + limit]
    return dict(zip(documents[page].tolist(), scores[page].tolist(), strict=True))


def _best_with_rarest_word(index: Any, words: Counter[str], wanted: int) -> tuple[I64, F64] | None:
    """Rank an OR among the documents with its rarest word, or return None if others could win.

    They seldom can, and this spares listing all the documents that have a common word.
    """
    holding = dict(zip(words, index.word_counts(words).documents.tolist(), strict=True))
    rarest = min(holding, key=holding.__getitem__)
    if holding.pop(rarest) < wanted:
        return None
    documents = index.matches(tree.Word(rarest))
    documents, scores = _add_scores(index, words, documents, np.zeros(len(documents)), wanted)
    others = sum(words[word] * _idf(index, count) for word, count in holding.items())
    # No word scores more than K1 + 1 times its weight.
    return (documents, scores) if scores.min() > others * (kernels.K1 + 1) else None


def _idf(index: Index, holding: int) -> float:
    """Return Whoosh's inverse document frequency for a word that is in `holding` documents."""
    return math.log(index.documents / (holding + 1)) + 1


class _ScoringWords(tree.Visitor[None]):
    """Collects the words that score, grouped by the OR operands that a document must match."""

    def __init__(self, source: Searchable) -> None:
        self.source = source
        self.words: dict[tuple[tree.Node, ...], Counter[str]] = defaultdict(Counter)
        self.conditions: tuple[tree.Node, ...] = ()

    def word(self, node: tree.Word) -> None:
        """Add the word, under the present conditions."""
        self.words[self.conditions][node.text] += 1

    def prefix(self, node: tree.Prefix) -> None:
        """Add each word that starts so, or a constant score if they are too many."""
        words = self.source.vocabulary(node.text).words
        self.words[self.conditions].update([_CONSTANT] if len(words) >= _WIDE_PREFIX else words)

    def phrase(self, node: tree.Node) -> None:
        """Add each word and prefix of a phrase, a pattern or a NEAR."""
        for token in tree.tokens_of(node):
            self.visit(token)

    pattern = near = phrase

    def all_of(self, node: tree.And) -> None:
        """Add each operand's words."""
        for operand in node.operands:
            self.visit(operand)

    def any_of(self, node: tree.Or) -> None:
        """Add each operand's words, on the condition that a document matches that operand."""
        outer = self.conditions
        for operand in node.operands:
            # A word scores nothing where it is absent, and so needs no condition.
            self.conditions = outer if type(operand) in (tree.Word, tree.Or) else (*outer, operand)
            self.visit(operand)
        self.conditions = outer

    def negation(self, node: tree.Not) -> None:
        """Add a constant score, and none of the negated words."""
        self.words[self.conditions][_CONSTANT] += 1


def _add_scores(
    index: Any, words: Counter[str], documents: I64, scores: F64, wanted: int
) -> tuple[I64, F64]:
    """Add the words' scores, and return the best `wanted` documents and any that tie with them.

    The arrays that were given may be overwritten.
    """
    contents = index.contents
    if constant := words.pop(_CONSTANT, 0):
        scores += constant
    entries = contents.recount(contents.dictionary.find(list(words)))
    order = entries["documents"].argsort(kind="stable")
    counts = zip(words.values(), entries["documents"].tolist(), strict=True)
    weights = np.array(
        [times * _idf(index, holding) if holding else 0.0 for times, holding in counts]
    )
    addresses, occurrences = entries["addresses"][order], entries["occurrences"][order]
    cursors, shards = contents.dictionary.cursors(addresses), contents.layout(0).shards
    scored = kernels.ScoredWords(cursors, addresses, weights[order], occurrences, len(order))
    lengths, room = _rounded_lengths(), kernels.LEADERS * wanted
    sizes = index.tokens, index.documents, lengths, len(lengths) - 1
    collection = kernels.Collection(shards, len(shards), *sizes)
    found = kernels.Candidates(contents.stored_documents(documents), scores)
    leaders = kernels.Candidates(np.empty(room, np.int64), np.empty(room))
    with scratch.borrow(contents.most_tokens) as work:
        contest = kernels.Contest(wanted, leaders, np.empty(room), work.first, work.second)
        count = kernels.add_bm25(collection, scored, found, len(scores), contest)
    return contents.slice_documents(found.documents[:count]), scores[:count]


def _add_whooshs_scores(
    source: Any, words: Counter[str], documents: I64, scores: F64, wanted: int
) -> tuple[I64, F64]:
    """Add the words' scores as Whoosh's own matchers give them, and return every document."""
    from whoosh.query import Term

    scores += words.pop(_CONSTANT, 0)
    places = {document: place for place, document in enumerate(documents.tolist())}
    with source.as_whoosh().searcher() as searcher:
        for word, times in words.items():
            matcher = Term(FIELD, word).matcher(searcher)
            while matcher.is_active():
                if matcher.id() in places:
                    scores[places[matcher.id()]] += times * matcher.score()
                matcher.next()
    return documents, scores


@cache
def _rounded_lengths() -> I32:
    """Return a table from a document's length to Whoosh's one-byte rounding of it."""
    from whoosh.util.numeric import byte_to_length

    lengths = np.array([byte_to_length(byte) for byte in range(256)], np.int32)
    return np.repeat(lengths, np.diff(lengths, prepend=-1))
