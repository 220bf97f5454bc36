"""Our index as a read-only `whoosh.index.Index`: Whoosh's searcher over our arrays."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import whoosh.index
from rapidfuzz import process
from rapidfuzz.distance import OSA
from whoosh.fields import STORED, TEXT, Schema
from whoosh.matching import LeafMatcher, ReadTooFar
from whoosh.reading import IndexReader, TermInfo, TermNotFound
from whoosh.scoring import BaseScorer
from whoosh.util.numeric import byte_to_length, length_to_byte

from corpus_engine.analysis import Analyzer, TokenRule
from corpus_engine.errors import SourceError
from corpus_engine.kernels.intrinsics import I64
from corpus_engine.protocols import Document, Vocabulary
from corpus_engine.query import FIELD


class Viewable(Protocol):
    """What the view reads from an `Index`."""

    name: str
    token_rule: TokenRule
    documents: int
    tokens: int
    has_text: bool

    def document(self, number: int) -> Document: ...

    def lengths(self) -> I64:
        """Return the number of tokens in each document."""

    def postings(self, word: str) -> tuple[I64, I64]:
        """Return the documents that have a word, and how often each has it."""

    def places(self, word: str) -> I64:
        """Return a word's positions within each of those documents, one after another."""

    def word_counts(self, words: Iterable[str]) -> Vocabulary: ...

    def vocabulary(self, prefix: str = "") -> Vocabulary: ...


def schema(rule: TokenRule, text: bool) -> Schema:
    """Return the fields of both engines. Only the text is searched. `text` says if it is kept."""
    return Schema(id=STORED, title=STORED, url=STORED, text=TEXT(Analyzer(rule), stored=text))


def as_whoosh(index: Viewable) -> whoosh.index.Index:
    """Return the index for Whoosh's own searchers, weightings, highlighters and correctors."""
    return _View(index)


class _View(whoosh.index.Index):
    """Whoosh's `Index` over one of ours. It has readers, and refuses a writer."""

    def __init__(self, index: Viewable) -> None:
        self.index, self.schema = index, schema(index.token_rule, index.has_text)

    def is_empty(self) -> bool:
        return not self.index.documents

    def reader(self, reuse: IndexReader | None = None) -> IndexReader:
        return _Reader(self.index, self.schema)

    def writer(self, **options: Any) -> None:
        raise SourceError(f"{self.index.name} cannot be changed. Build a new index instead.")


class _Postings:
    """A word's documents and frequencies. Its positions are read only when a phrase asks."""

    def __init__(self, index: Viewable, word: str) -> None:
        self._index, self.word = index, word
        self.documents, self.frequencies = index.postings(word)

    def positions(self, at: int) -> list[int]:
        """Return the word's positions in the document `documents[at]`."""
        ends, places = self._ends_and_positions
        return places[ends[at] - self.frequencies[at] : ends[at]].tolist()

    @cached_property
    def _ends_and_positions(self) -> tuple[I64, I64]:
        """Where each document's run of positions ends, and all the runs in one array."""
        return np.cumsum(self.frequencies), self._index.places(self.word)


class _PostingsMatcher(LeafMatcher):
    """Whoosh's `Matcher` for one word, which steps through the documents that have it."""

    def __init__(
        self, postings: _Postings, format: Any, scorer: BaseScorer | None, at: int = 0
    ) -> None:
        self._term = FIELD, postings.word.encode()
        self.postings, self.format, self.scorer, self.at = postings, format, scorer, at

    def copy(self) -> "_PostingsMatcher":
        return _PostingsMatcher(self.postings, self.format, self.scorer, self.at)

    def is_active(self) -> bool:
        """Return whether there is a current document, and the matcher is not past the last."""
        return self.at < len(self.postings.documents)

    def reset(self) -> None:
        self.at = 0

    def next(self) -> bool:
        """Move to the next document, and return False, as there are no blocks to move between."""
        self.at += 1
        return False

    def skip_to(self, id: int) -> None:
        """Move on to the first document whose number is `id` or more."""
        if not self.is_active():
            raise ReadTooFar
        self.at = max(self.at, int(self.postings.documents.searchsorted(id)))

    def id(self) -> int:
        """Return the current document's number."""
        return int(self.postings.documents[self.at])

    def all_ids(self) -> Iterator[int]:
        """Return the numbers of the current document and all later ones."""
        return iter(self.postings.documents[self.at :].tolist())

    def weight(self) -> float:
        """Return how often the word occurs in the current document."""
        return float(self.postings.frequencies[self.at])

    def value(self) -> bytes:
        """Return the word's positions in the current document, encoded as Whoosh stores them."""
        return self.format.encode(self.value_as("positions"))

    def value_as(self, astype: str) -> Any:
        """Return the word's positions in the current document, or another of Whoosh's values."""
        is_positions = astype == "positions"
        return self.postings.positions(self.at) if is_positions else super().value_as(astype)

    def supports_block_quality(self) -> bool:
        return False

    def max_quality(self) -> float:
        """Return no bound on the scores, so that Whoosh never prunes this matcher."""
        return np.inf


class _Reader(IndexReader):
    """Whoosh's `IndexReader` over our index. Any field but the text has no terms.

    Whoosh documents its methods. Those on deletions and term vectors say that there are none.
    """

    def __init__(self, index: Viewable, schema: Schema) -> None:
        self.index, self.schema = index, schema
        self._latest: _Postings | None = None

    def __contains__(self, term: tuple[str, str | bytes]) -> bool:
        return self.doc_frequency(*term) > 0

    def indexed_field_names(self) -> list[str]:
        return [FIELD]

    def all_terms(self) -> Iterator[tuple[str, bytes]]:
        return ((FIELD, word) for word in self.expand_prefix(FIELD, ""))

    def terms_from(self, fieldname: str, prefix: str | bytes) -> Iterator[tuple[str, bytes]]:
        """Return the terms in order, from the first that is not before `prefix`."""
        first = fieldname, _as_str(prefix).encode()
        return (term for term in self.all_terms() if term >= first)

    def expand_prefix(self, fieldname: str, prefix: str | bytes) -> Iterator[bytes]:
        """Return the words that start with `prefix`, as UTF-8."""
        words = self.index.vocabulary(_as_str(prefix)).words if fieldname == FIELD else []
        return map(str.encode, words)

    def terms_within(self, fieldname: str, text: str, maxdist: int, prefix: int = 0) -> list[str]:
        """Return the words within `maxdist` edits of `text` that share `prefix` letters."""
        words = self.index.vocabulary(text[:prefix]).words if fieldname == FIELD else []
        found = process.extract(text, words, scorer=OSA.distance, score_cutoff=maxdist, limit=None)
        return sorted(word for word, _, _ in found)

    def frequency(self, fieldname: str, text: str | bytes) -> int:
        """Return how often a word occurs in the corpus."""
        counts = self.index.word_counts([_as_str(text)])
        return int(counts.occurrences[0]) if fieldname == FIELD else 0

    def doc_frequency(self, fieldname: str, text: str | bytes) -> int:
        """Return how many documents have a word."""
        counts = self.index.word_counts([_as_str(text)])
        return int(counts.documents[0]) if fieldname == FIELD else 0

    def term_info(self, fieldname: str, text: str | bytes) -> TermInfo:
        """Return the statistics of a word that Whoosh's scorers read."""
        postings = self._postings(fieldname, text)
        documents, frequencies = postings.documents, postings.frequencies
        lengths = self._lengths[documents]
        return TermInfo(
            weight=float(frequencies.sum()),
            df=len(documents),
            minlength=_rounded_length(lengths.min()),
            maxlength=_rounded_length(lengths.max()),
            maxweight=float(frequencies.max()),
            minid=int(documents[0]),
            maxid=int(documents[-1]),
        )

    def postings(
        self, fieldname: str, text: str | bytes, scorer: BaseScorer | None = None
    ) -> _PostingsMatcher:
        """Return a matcher over the documents that have a word."""
        return _PostingsMatcher(self._postings(fieldname, text), self.schema[FIELD].format, scorer)

    def _postings(self, fieldname: str, text: str | bytes) -> _Postings:
        """Return a word's postings. The last are kept, as Whoosh asks twice for each word."""
        word = _as_str(text)
        if self._latest is None or self._latest.word != word:
            self._latest = _Postings(self.index, word)
        if fieldname != FIELD or not len(self._latest.documents):
            raise TermNotFound(f"{fieldname}:{word}")
        return self._latest

    def stored_fields(self, docnum: int) -> dict[str, str]:
        fields = self.index.document(docnum)._asdict()
        return {name: value for name, value in fields.items() if value is not None}

    def doc_count_all(self) -> int:
        return self.index.documents

    doc_count = doc_count_all

    def has_deletions(self) -> bool:
        return False

    def is_deleted(self, docnum: int) -> bool:
        return False

    def has_vector(self, docnum: int, fieldname: str) -> bool:
        return False

    def generation(self) -> int:
        """Return Whoosh's number for an index that has no versions."""
        return -1

    def field_length(self, fieldname: str) -> int:
        """Return the number of tokens in the corpus."""
        return self.index.tokens if fieldname == FIELD else 0

    def min_field_length(self, fieldname: str) -> int:
        """Return the rounded length of the shortest document."""
        return _rounded_length(self._lengths.min()) if fieldname == FIELD else 0

    def max_field_length(self, fieldname: str) -> int:
        """Return the rounded length of the longest document."""
        return _rounded_length(self._lengths.max()) if fieldname == FIELD else 0

    def doc_field_length(self, docnum: int, fieldname: str, default: int = 0) -> int:
        """Return a document's rounded length."""
        return _rounded_length(self._lengths[docnum]) if fieldname == FIELD else default

    @cached_property
    def _lengths(self) -> I64:
        """The number of tokens in each document."""
        return self.index.lengths()


def _rounded_length(length: Any) -> int:
    """Return a document's length as Whoosh keeps it, in one byte. Its scores show the rounding."""
    return byte_to_length(length_to_byte(int(length)))


def _as_str(text: str | bytes) -> str:
    return text.decode() if isinstance(text, bytes) else text
