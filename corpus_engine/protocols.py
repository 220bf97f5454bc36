"""`Source` and `TextSource`: all that a caller may ask of whatever answers counts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from corpus_engine.analysis import DEFAULT_RULE, TokenRule
from corpus_engine.count_cache import cached_counts
from corpus_engine.errors import InputError, MissingCount, QueryError, SourceError
from corpus_engine.query import QueryLike, Term, equivalence_key

MAX_MATRIX_CELLS = 400_000_000

Progress: TypeAlias = Callable[[int, int | None], None]
"""Told how much of a long call is done, and how much there is, if that is known."""


class NoteKind(StrEnum):
    """Why a count has a note."""

    MISSING = "missing"
    """The source has no count, which is not a count of 0."""
    APPROXIMATE = "approximate"
    CONFLICT = "conflict"
    """Equivalent queries have different counts, and the smallest was taken."""
    REMARK = "remark"
    """Whatever a table's author wrote beside the count."""


class Note(str):
    """Why a count is missing or in doubt: a sentence for people, with a `kind` for programs."""

    kind: NoteKind

    def __new__(cls, kind: NoteKind, text: str) -> "Note":
        note = super().__new__(cls, text)
        note.kind = kind
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return Note, (self.kind, str(self))


class Answers(NamedTuple):
    """A batch of counts in which a gap does not end the batch."""

    hits: NDArray[np.float64]
    """`nan` where the source has no count. Floats, so that a product of counts cannot wrap."""
    notes: dict[int, Note]
    """By position. Every missing count has one."""

    def complete(self) -> NDArray[np.int64]:
        """Return the counts as integers, or raise `MissingCount` if one is missing."""
        if self.notes and (gaps := np.flatnonzero(np.isnan(self.hits))).size:
            more = f" (and {gaps.size - 1:,} more are missing)" if gaps.size > 1 else ""
            raise MissingCount(f"{self.notes[int(gaps[0])]}{more}")
        return self.hits.astype(np.int64)


class FieldCounts(NamedTuple):
    """Counts for each value of a field, the values in ascending order."""

    values: list[Any]
    hits: NDArray[np.int64]
    """A row for each query, and a column for each value."""
    totals: NDArray[np.int64]
    """The number of units that have each value."""


Inflect: TypeAlias = Callable[[str, bool], frozenset[str]]
"""Gives a word's inflected forms: with True, by the rules that format-1 records were made with."""
Wordings: TypeAlias = dict[str, list[tuple[str, int]]]
"""By `equivalence_key`, each query as it was written, with its hits."""


@dataclass
class Journal:
    """The library calls that were made while a source was recorded, for `rerun` to repeat."""

    record: str
    """The name of the record's file."""
    keeps_inputs: bool = True
    """Whether the rows of input files are kept, or only their checksums."""
    calls: list[dict[str, Any]] = field(default_factory=list)
    inputs: dict[str, str] = field(default_factory=dict)
    """The checksums of the files that the calls read."""
    needs_text: bool = False
    """Whether any of them read more than counts."""


class Source(ABC):
    """Anything that answers hit counts, in one unit."""

    name: str
    unit: str
    """`document` or `passage:N`."""
    token_rule: TokenRule = DEFAULT_RULE
    """How the source cuts queries and terms into tokens."""
    language: str | None = None
    """The code of the text's language; `und` if it is plainly not English; None if unknown."""
    fields: Sequence[str] = ()
    """The names by which the source can be sliced."""
    counts_unions: bool = False
    """Whether `count_named` can be expected to answer, as it can on an index."""
    holds_all: bool = True
    """False for a table, a record or a list, which has counts only for what it lists."""
    location: Path | None = None
    """The file or folder that the source reads, which no output may replace."""
    journal: Journal | None = None
    """Present while the source is being recorded."""

    @property
    @abstractmethod
    def total(self) -> int:
        """The number of units: the papers' N."""

    @abstractmethod
    def lookup(self, queries: Sequence[QueryLike]) -> Answers:
        """Return the counts that the source has, and notes on those that it lacks."""

    @abstractmethod
    def with_unit(self, unit: str) -> "Source":
        """Return the same source counting another unit, or raise `SourceError` if it cannot."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Return plain facts about the source, among them its `fingerprint` if it has one."""

    def provenance(self) -> dict[str, Any]:
        """Return what someone needs in order to get the same counts again."""
        fingerprint = self.describe().get("fingerprint")
        return {
            "source": self.name,
            "fingerprint": fingerprint,
            "unit": self.unit,
            "total": self.total,
        }

    def count(self, query: QueryLike) -> int:
        """Return the number of units that match. A tuple is literal terms that all occur."""
        return self.count_many([query])[0]

    def count_many(self, queries: Iterable[QueryLike]) -> list[int]:
        """Return a count for each query, in order. This is far faster than a call for each."""
        return self.lookup(as_batch(queries)).complete().tolist()

    def count_named(self, terms: Mapping[str, Callable[["Source"], Term]]) -> Answers:
        """Count unions of labels that are too long to write down, each under a short name.

        A record keeps the names alone, so a term is spelled out only by a source that needs it.
        """
        return self.lookup([(spell_out(self),) for spell_out in terms.values()])

    def count_by(self, field: str, queries: Sequence[QueryLike]) -> FieldCounts:
        """Count each query in the documents that have each value of a field."""
        raise InputError(f"{self.name} has no fields to count by. Only an index has them.")

    def sliced(self, spec: str) -> "Source":
        """Return the documents that fit conditions such as `year=1900..1945` as a source."""
        raise InputError(f"{self.name} cannot be sliced. Only an index can.")

    def text_source(self) -> "TextSource":
        """Return the index behind the counts, for work that needs its words or its text.

        A record of such work names the index, and is rerun with it.
        """
        raise InputError(
            f"this needs the words of a corpus, and {self.name} has only counts. Use an index."
        )

    def wordings(self, queries: Sequence[str] = ()) -> Wordings:
        """Return the counts of `queries` exactly as they are written, and any others on hand.

        A table or a service may count equivalent queries differently, which `lookup` hides.
        """
        found: Wordings = {}
        for query, hits in zip(queries, self.lookup(queries).hits.tolist(), strict=True):
            if not math.isnan(hits):
                found.setdefault(equivalence_key(query), []).append((query, int(hits)))
        return found

    def cooccurrence(
        self, terms: Iterable[Term], others: Iterable[Term] | None = None
    ) -> NDArray[np.int64]:
        """Return the joint count of each term with each of `others`, by default the same terms.

        A term's count with itself is its own count.
        """
        rows = as_batch(terms)
        columns = rows if others is None else as_batch(others)
        if len(rows) * len(columns) > MAX_MATRIX_CELLS:
            raise InputError(
                f"a matrix of {len(rows):,} × {len(columns):,} terms is past the limit of "
                f"{MAX_MATRIX_CELLS:,} cells. Use fewer terms."
            )
        return self._joint_counts(rows, columns)

    def stemmed_forms(self, words: Sequence[str], language: str) -> list[frozenset[str]]:
        """Return each word with the words of the corpus that have the same Snowball stem."""
        raise SourceError(
            f"{self.name} has counts but no vocabulary, which stemmed forms need. "
            'Use an index, or `forms="inflected"`.'
        )

    def inflected_forms(self, words: Sequence[str], inflect: Inflect) -> list[frozenset[str]]:
        """Return each word's forms by today's rules. A record gives those that it was made with."""
        return [inflect(word, False) for word in words]

    def entries(self) -> list[str] | None:
        """Return the words and phrases that the source offers for comparison, if it has a list.

        The tokens of a phrase are joined by spaces.
        """
        return None

    def with_token_rule(self, rule: TokenRule) -> "Source":
        """Return the source folded by `rule` if it has no rule of its own, as a list has not."""
        return self

    def line_of(self, query: str) -> int | None:
        """Return the line of the user's file that has a query as `wordings` gives it."""
        return None

    def verify(self) -> None:
        """Read all of the stored data, and raise a `SourceError` if any of it has changed."""
        raise InputError(f"{self.name} has no checksums to verify. An index or a record has.")

    def on_cluster(self, scheduler: str) -> AbstractContextManager["Source"]:
        """Enter the same source, counting on Dask workers that see its files at the same path."""
        raise InputError(f"only an index can count on a cluster, and {self.name} is not one")

    def _joint_counts(self, rows: list[Term], columns: list[Term]) -> NDArray[np.int64]:
        """Return the matrix for `cooccurrence`. A source overrides this if it has a faster way."""
        hits = self.count_many((a,) if a == b else (a, b) for a in rows for b in columns)
        return np.array(hits, dtype=np.int64).reshape(len(rows), len(columns))


class Contexts(NamedTuple):
    """How often each of a corpus's most frequent words stands near each term."""

    counts: NDArray[np.int32]
    columns: NDArray[np.int32]
    """The place in `TextSource.frequent_words()` of each count's word, ascending for a term."""
    starts: NDArray[np.int64]
    """Where each term's counts start, and then their end: a sparse matrix in CSR form."""
    sampled: NDArray[np.int64]
    """For each term, how many of its occurrences were looked at."""


class Document(NamedTuple):
    """A stored document."""

    id: str
    title: str
    url: str
    text: str | None
    """None in an index that keeps no text."""


class Vocabulary(NamedTuple):
    """Words, with how often each occurs and in how many documents."""

    words: list[str]
    occurrences: NDArray[np.int64]
    documents: NDArray[np.int64]


class TextSource(Source):
    """A source that also knows its words and what surrounds them: an index."""

    counts_unions = True

    @abstractmethod
    def with_unit(self, unit: str) -> "TextSource": ...

    def text_source(self) -> "TextSource":
        return self

    def count_named(self, terms: Mapping[str, Callable[[Source], Term]]) -> Answers:
        """Count named unions, keeping the counts of the large ones in the cache folder."""
        scope = f"{self.provenance()['fingerprint']} {self.unit}"
        hits = cached_counts(scope, terms, lambda name: terms[name](self), self.count_many)
        return Answers(np.array(hits, dtype=float), {})

    @abstractmethod
    def vocabulary(self, prefix: str = "") -> Vocabulary:
        """Return the words that start with `prefix`, in code-point order."""

    @abstractmethod
    def frequent_words(self) -> Vocabulary:
        """Return the 65,535 most frequent words, most frequent first."""

    @abstractmethod
    def contexts(self, terms: Iterable[Term], window: int = 5, sample: int = 10_000) -> Contexts:
        """Count the words within `window` tokens of each term, in the same document.

        At most `sample` occurrences of a term are read, evenly spaced through the corpus,
        so that the cost of a term does not grow with the corpus.
        """


def as_batch(items: Iterable[Any]) -> list[Any]:
    """Return queries or terms as a list. Refuse a lone string, which would be read by letter."""
    if isinstance(items, str):
        raise QueryError(f"expected a list, not the single string {items!r}. Try [{items!r}].")
    return list(items)
