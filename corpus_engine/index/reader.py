"""`Index`: an open index, or a slice of one, as a source of counts, words and documents."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from corpus_engine.analysis import DEFAULT_RULE, TokenRule, rule_for_options
from corpus_engine.errors import InputError
from corpus_engine.index import counting, languages
from corpus_engine.index.contexts import count_contexts, list_occurrences
from corpus_engine.index.executors import Workers, cluster
from corpus_engine.index.format import Folder, files_of, read_manifest
from corpus_engine.index.open_index import OpenIndex
from corpus_engine.kernels.intrinsics import I64
from corpus_engine.outputs import redacted
from corpus_engine.protocols import (
    Answers,
    Contexts,
    Document,
    FieldCounts,
    TextSource,
    Vocabulary,
    as_batch,
)
from corpus_engine.query import QueryLike, Term
from corpus_engine.query.tree import Pattern
from corpus_engine.units import DOCUMENT, passage_length, unit_name

if TYPE_CHECKING:
    import whoosh.index


class Index(TextSource):
    """Get one from `open_source`, `build_index` or `Index.from_texts`.

    It never changes, so threads can share it, and it can be pickled for other processes.
    A slice numbers its documents and units from 0, as an index of just those documents would.
    """

    def __init__(
        self,
        contents: OpenIndex,
        name: str,
        unit: str = DOCUMENT,
        workers: Workers | None = None,
        conditions: tuple[str, ...] = (),
    ) -> None:
        self.contents, self._workers = contents, workers
        self._whole_name, self._conditions = name, conditions
        self.name = f"{name}[{','.join(conditions)}]" if conditions else name
        self.unit, self._passage = unit_name(unit), passage_length(unit)
        self.token_rule, self.fields = contents.rule, contents.manifest.get("fields", [])
        self.fingerprint, self.has_text = contents.fingerprint, contents.has_text
        self.documents, self.tokens = contents.documents, contents.tokens
        store = contents.store
        self.folder = self.location = store.path if isinstance(store, Folder) else None

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[Any],
        unit: str = DOCUMENT,
        *,
        fields: str | Sequence[str] | None = None,
        token_rule: TokenRule | int = DEFAULT_RULE,
        keep_case: bool = False,
        pretokenized: bool = False,
        language: str | None = None,
    ) -> "Index":
        """Build an index in memory, of strings or of dicts with `text` and any other columns."""
        from corpus_engine.corpus import read_documents
        from corpus_engine.index.build import ShardOptions, build_in_memory

        options = ShardOptions(rule_for_options(token_rule, keep_case, pretokenized))
        corpus = read_documents(texts, fields=fields)
        if language is not None:
            corpus = corpus._replace(language=languages.language_code(language))
        return cls(build_in_memory(corpus, options), "memory", unit)

    def __repr__(self) -> str:
        return f"<Index {self.name}@{self.fingerprint[:12]}: {self.total:,} × {self.unit}>"

    @property
    def total(self) -> int:
        """The number of units."""
        return self.contents.layout(self._passage).total if self._passage else self.documents

    @cached_property
    def language(self) -> str | None:  # type: ignore[override]
        """The code of the text's language, as the build gave it or else as it is recognised."""
        return self.contents.manifest.get("language") or languages.recognise_language(self.contents)

    def with_unit(self, unit: str) -> "Index":
        """Return the same index, counting another kind of unit."""
        other = copy(self)
        other.unit, other._passage = unit_name(unit), passage_length(unit)
        return other

    def sliced(self, spec: str) -> "Index":
        """Return the index of the documents that meet conditions such as `year=1900..1945`."""
        from corpus_engine.index.slices import select

        contents = self.contents.subset(select(self.contents, spec))
        if not contents.documents:
            raise InputError(f"no document of {self.name} meets all of {spec}. Widen the slice.")
        conditions = (*self._conditions, spec)
        return Index(contents, self._whole_name, self.unit, self._workers, conditions)

    @contextmanager
    def on_cluster(self, scheduler: str) -> Iterator["Index"]:
        """Lend this index with its counts made by a Dask scheduler's workers."""
        with cluster(scheduler) as workers:
            yield Index(self.contents, self._whole_name, self.unit, workers, self._conditions)

    def provenance(self) -> dict[str, Any]:
        """Return what someone needs in order to get the same counts again."""
        # The inherited one asks `describe`, which counts all the words of a slice.
        pin = {"source": self.name, "fingerprint": self.fingerprint}
        return pin | {"unit": self.unit, "total": self.total}

    def describe(self) -> dict[str, Any]:
        """Return the manifest's facts, with the sizes of this slice."""
        manifest = self.contents.manifest
        hidden = "dictionary", "keep_case", "pretokenized"
        facts = {name: value for name, value in manifest.items() if name not in hidden} | {
            "fingerprint": self.fingerprint,
            "documents": self.documents,
            "tokens": self.tokens,
            "words": self.contents.words,
            "token_rule": self.token_rule.description,
            "language": self.language,
            "fields": list(self.fields),
            "inputs": redacted(manifest["inputs"]),
            "shards": len(manifest["shards"]),
            "bytes": sum(file["size"] for file in files_of(manifest)),
        }
        return facts | {"slice": ",".join(self._conditions)} if self._conditions else facts

    def verify(self) -> None:
        """Read every byte of the index's files, and raise an error if one is damaged."""
        if self.folder:
            Folder(self.folder).verify(files_of(read_manifest(self.folder)))

    def lookup(self, queries: Sequence[QueryLike]) -> Answers:
        """Return each query's count as a float. An index has no missing count."""
        hits = counting.count_queries(self.contents, self._passage, queries, self._workers)
        return Answers(hits.astype(np.float64), {})

    def count(self, query: QueryLike) -> int:
        """Return the number of units that match a query."""
        return counting.count_query(self.contents, self._passage, query, self._workers)

    def count_many(self, queries: Iterable[QueryLike]) -> list[int]:
        """Return the number of units that match each query, working out shared parts once."""
        batch = as_batch(queries)
        return counting.count_queries(self.contents, self._passage, batch, self._workers).tolist()

    def _joint_counts(self, rows: list[Term], columns: list[Term]) -> I64:
        """Return the number of units that hold both terms, for each row and each column."""
        return counting.count_pairs(self.contents, self._passage, rows, columns, self._workers)

    def count_by(self, field: str, queries: Sequence[QueryLike]) -> FieldCounts:
        """Return each query's hits, and the total, for each value of a field."""
        from corpus_engine.index.slices import group_by_field

        batch, (values, places) = as_batch(queries), group_by_field(self.contents, field)
        counts = self.contents.unit_counts(self._passage)
        ends = np.cumsum(counts)

        def by_value(documents: I64, weights: I64 | None = None) -> I64:
            """Return the number of documents, or the sum of their weights, for each value."""
            sums = np.bincount(places[documents] + 1, weights, len(values) + 1)
            return sums[1:].astype(np.int64)

        hits = np.empty((len(batch), len(values)), np.int64)
        for row, query in zip(hits, batch, strict=True):
            units = counting.list_matches(self.contents, self._passage, query)
            row[:] = by_value(ends.searchsorted(units, "right") if self._passage else units)
        kept = self.contents.stored_documents(np.arange(self.documents))
        return FieldCounts(values, hits, by_value(kept, counts[kept]))

    def matches(self, query: QueryLike) -> I64:
        """Return the numbers of the matching units, ascending from 0."""
        stored = counting.list_matches(self.contents, self._passage, query)
        return self.contents.slice_units(self._passage, stored)

    def documents_holding(self, units: I64) -> I64:
        """Return the numbers of the documents in which these ascending units lie."""
        if not self._passage:
            return units
        ends = np.cumsum(-(-self.lengths() // self._passage))
        return np.flatnonzero(np.diff(units.searchsorted(ends), prepend=0))

    def ids(self, query: QueryLike) -> list[str]:
        """Return the ids of the documents that hold a hit, in corpus order."""
        numbers = self.documents_holding(self.matches(query))
        return self.contents.stored_fields.ids(self.contents.stored_documents(numbers))

    def document(self, number: int) -> Document:
        """Return a document by its place in the corpus, from 0."""
        if not 0 <= number < self.documents:
            raise InputError(f"{self.name} has documents 0 to {self.documents - 1}, not {number}")
        (stored,) = self.contents.stored_documents(np.array([number])).tolist()
        return self.contents.stored_fields.get(stored)

    def lengths(self) -> I64:
        """Return the number of tokens in each document."""
        return self.contents.lengths()

    def postings(self, word: str) -> tuple[I64, I64]:
        """Return the numbers of the documents that hold a token, and how often each does."""
        found = list_occurrences(self.contents, word, places=False)
        return self.contents.slice_documents(found.documents), np.diff(found.ends, prepend=0)

    def places(self, word: str) -> I64:
        """Return the place in its document of each occurrence of a token, in corpus order."""
        return list_occurrences(self.contents, word, places=True).places

    def word_counts(self, words: Iterable[str]) -> Vocabulary:
        """Return the occurrences and documents of tokens, taken as they are spelled."""
        batch = as_batch(words)
        entries = self.contents.recount(self.contents.dictionary.find(batch))
        return Vocabulary(batch, entries["occurrences"], entries["documents"])

    def vocabulary(self, prefix: str = "") -> Vocabulary:
        """Return the words that start with a prefix, in code-point order, with their counts."""
        dictionary = self.contents.dictionary
        ((first, last),) = dictionary.spans([self.token_rule.fold(prefix)])
        return dictionary.vocabulary(self.contents.entries_in_range(first, last))

    def frequent_words(self) -> Vocabulary:
        """Return the 65,535 commonest words with their counts, the commonest first."""
        return self.contents.dictionary.vocabulary(self.contents.frequent)

    def entries(self) -> list[str]:
        """Return the million commonest words, and the 100,000 commonest bigrams."""
        from corpus_engine.index.ngrams import list_ngrams

        limits = {Pattern(((),)): 1_000_000, Pattern(((), ())): 100_000}
        lists = (list_ngrams(self.contents, *each) for each in limits.items())
        return [text for each in lists for text in each.texts()]

    def contexts(self, terms: Iterable[Term], window: int = 5, sample: int = 10_000) -> Contexts:
        """Count the frequent words around at most `sample` occurrences of each term."""
        if not (0 < window < 2**31 and sample > 0):
            raise InputError(f"the window and the sample must be 1 or more, not {window}, {sample}")
        return count_contexts(self.contents, as_batch(terms), window, sample)

    def stemmed_forms(self, words: Sequence[str], language: str) -> list[frozenset[str]]:
        """Return each word with the words of the corpus that have the same Snowball stem."""
        return languages.stemmed_forms(self.contents, as_batch(words), language)

    def as_whoosh(self) -> "whoosh.index.Index":
        """Return this index for Whoosh's own searchers, weightings, highlighters and correctors."""
        from corpus_engine.whoosh.view import as_whoosh

        return as_whoosh(self.with_unit(DOCUMENT))
