"""An index's open files as the kernels see them, and the documents that a slice keeps."""

import threading
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from corpus_engine.array_files import ArrayFile, temporary_arrays
from corpus_engine.errors import SourceError
from corpus_engine.index.executors import cores, on_threads, round_robin
from corpus_engine.index.format import (
    Folder,
    Manifest,
    Store,
    files_of,
    fingerprint,
    read_manifest,
    rule_of,
)
from corpus_engine.index.term_dictionary import Entries, TermDictionary, most_frequent
from corpus_engine.kernels import postings, runtime
from corpus_engine.kernels.checksums import SMALL_BLOCKS
from corpus_engine.kernels.execution import Target
from corpus_engine.kernels.intrinsics import I32, I64
from corpus_engine.kernels.runtime import NULL, RowTable
from corpus_engine.kernels.token_stream import TokenStream, stream_sections

if TYPE_CHECKING:
    from corpus_engine.index.documents import Documents

Mask = NDArray[np.bool_]
Derived = TypeVar("Derived")

_MOST_LAYOUTS = 4
_WORDS_AT_A_TIME = 1 << 20
_FEW_OCCURRENCES = 200_000


class Layout(NamedTuple):
    """All shards, cut into one kind of unit."""

    shards: Any
    """A `RowTable` of `postings.Shard`."""
    target: Any
    """A `RowTable` of one `execution.Target`."""
    total: int
    """The units in the slice."""


class _Files:
    """What an index and its slices share. All files are mapped at once, in case of a rebuild."""

    def __init__(self, store: Store, manifest: Manifest) -> None:
        runtime.engine()
        self.store, self.manifest = store, manifest
        self.shards = [store.open(shard["files"]["shard"]) for shard in manifest["shards"]]
        of_shards = [shard["files"] for shard in manifest["shards"]]
        self.ranks = [store.open(files["ranks"]) for files in of_shards if "ranks" in files]
        dictionary_file = store.open(manifest["dictionary"])
        if manifest["format_version"] == 1 and isinstance(store, Folder):
            store.verify_once(files_of(manifest))
        self.dictionary = TermDictionary(dictionary_file)
        self.tokens = [shard["tokens"] for shard in manifest["shards"]]
        regions = ((count >> postings.REGION_BITS) + 1 for count in self.tokens)
        self.checked_regions = [np.zeros(count, np.uint8) for count in regions]
        self.made_streams: list[ArrayFile] = []
        self.making_streams = threading.Lock()


class OpenIndex:
    """An open index, or a slice of one, which every unit and every thread shares.

    Documents, units and positions keep their stored numbers in a slice.
    """

    def __init__(self, files: _Files, kept: Mask | None = None) -> None:
        self._files, self.kept, self.is_sliced = files, kept, kept is not None
        self.store, self.manifest = files.store, files.manifest
        self.dictionary, self.shards = files.dictionary, files.shards
        self.rule, self.has_text = rule_of(self.manifest), self.manifest["text"]
        self.has_streams = "codes" in self.shards[0].names
        """Whether `streams` is stored, and need not be made from the postings."""
        self.most_tokens = max(files.tokens)
        self.first_documents = np.cumsum([0, *(s["documents"] for s in self.manifest["shards"])])
        self._layouts: dict[int, Layout] = {}
        self._derived: dict[Any, Any] = {}
        self.ranks = files.ranks
        """In format 1, each token's place among the frequent words, from 1, or else 0."""

    @classmethod
    def of(cls, store: Store, manifest: Manifest) -> "OpenIndex":
        """Open the files that a manifest names."""
        return cls(_Files(store, manifest))

    @classmethod
    def at(cls, folder: Path) -> "OpenIndex":
        """Open the index in a folder."""
        manifest = read_manifest(folder)
        try:
            return cls.of(Folder(folder), manifest)
        except (SourceError, FileNotFoundError):
            if read_manifest(folder) == manifest:
                raise
        # A rebuild finished in that very moment.
        return cls.at(folder)

    def __reduce__(self) -> tuple[Callable[..., "OpenIndex"], tuple[Any, ...]]:
        bits = None if self.kept is None else np.packbits(self.kept)
        is_stored = isinstance(self.store, Folder)
        manifest = {"fingerprint": self.manifest["fingerprint"]} if is_stored else self.manifest
        return _unpickle, (self.store, manifest, bits)

    def subset(self, kept: Mask) -> "OpenIndex":
        """Return the slice of those documents that are also true in `kept`."""
        return OpenIndex(self._files, kept if self.kept is None else kept & self.kept)

    @cached_property
    def documents(self) -> int:
        """The number of documents in the slice."""
        return self.manifest["documents"] if self.kept is None else int(self.kept.sum())

    @cached_property
    def tokens(self) -> int:
        """The number of tokens in the slice."""
        return self.manifest["tokens"] if self.kept is None else int(self.lengths().sum())

    @cached_property
    def fingerprint(self) -> str:
        """The fingerprint that an index of just the slice's documents would have."""
        if self.kept is None:
            return self.manifest["fingerprint"]
        return fingerprint(self.rule, [self.digests()[self.kept]])

    @cached_property
    def stored_fields(self) -> "Documents":
        """The reader of the documents' ids, titles, URLs and texts."""
        from corpus_engine.index.documents import Documents

        return Documents(self.shards, self.first_documents, self.has_text)

    def digests(self) -> I64:
        """Return the hash of each stored document's tokens."""
        return np.concatenate([shard.array("digests") for shard in self.shards])

    def lengths(self) -> I64:
        """Return the number of tokens in each document of the slice."""
        lengths = self._stored_lengths()
        return lengths if self.kept is None else lengths[self.kept]

    def stored_documents(self, numbers: I64) -> I64:
        """Convert places among the slice's documents to stored numbers."""
        return numbers if self.kept is None else self._kept_numbers[numbers]

    def slice_documents(self, stored: I64) -> I64:
        """Convert the stored numbers of documents in the slice to their places in it."""
        return stored if self.kept is None else self._kept_numbers.searchsorted(stored)

    def slice_units(self, passage: int, stored: I64) -> I64:
        """Convert the ascending stored numbers of units in the slice to their places in it."""
        if self.kept is None:
            return stored
        counts = self.unit_counts(passage)
        documents = np.cumsum(counts).searchsorted(stored, "right") if passage else stored
        return stored - np.cumsum(counts * ~self.kept)[documents]

    def unit_counts(self, passage: int) -> I64:
        """Return the number of units in each stored document."""
        if not passage:
            return np.ones(self.manifest["documents"], np.int64)
        return -(-self._stored_lengths() // passage)

    def layout(self, passage: int) -> Layout:
        """Return the shards in passages of that many tokens, or in documents for 0."""
        if (found := self._layouts.get(passage)) is None:
            rows = [self._shard(number, passage) for number in range(len(self.shards))]
            shards, tokens = RowTable.of(rows), self.manifest["tokens"]
            target = Target(self.dictionary.tables, shards, len(rows), tokens, self.is_sliced)
            found = Layout(shards, RowTable.of([target]), sum(row.kept_units for row in rows))
            self._layouts = dict([*self._layouts.items(), (passage, found)][-_MOST_LAYOUTS:])
        return found

    def derived(self, make: Callable[["OpenIndex"], Derived]) -> Derived:
        """Return `make(self)`, which is called once and then kept for as long as this index."""
        if make not in self._derived:
            self._derived[make] = make(self)
        return self._derived[make]

    def recount(self, entries: Entries) -> Entries:
        """Return dictionary entries with their documents and occurrences in the slice."""
        if self.kept is None:
            return entries
        shards = self.layout(0).shards

        def count(share: Iterable[int]) -> I64:
            """Return each word's documents and occurrences in some shards, as two rows."""
            cursors, words = self.dictionary.cursors(entries["addresses"]), len(entries)
            spare, sums = np.empty(self.most_tokens, np.int32), np.zeros((2, words), np.int64)
            for number in share:
                postings.count_in_slice(shards[number], cursors, words, spare, *sums)
            return sums

        counted = entries.copy()
        if entries["occurrences"].sum() < _FEW_OCCURRENCES:
            sums = count(range(len(shards)))
        else:
            sums = np.sum(self._map_shards(count), axis=0)
        counted["documents"], counted["occurrences"] = sums
        return counted

    def entries_in_range(self, first: int, last: int) -> Entries:
        """Return the entries, among a range of the dictionary's, of the words in the slice."""
        entries = self.recount(self.dictionary.entries_at(np.arange(first, last)))
        return entries if self.kept is None else entries[entries["occurrences"] > 0]

    @property
    def frequent(self) -> Entries:
        """The entries of the 65,535 commonest words, by falling count and then by code point."""
        return self.dictionary.frequent if self.kept is None else self._sliced_words[0]

    @property
    def words(self) -> int:
        """The number of distinct words in the slice."""
        return self.dictionary.words if self.kept is None else self._sliced_words[1]

    @cached_property
    def streams(self) -> Any:
        """A `RowTable` of each shard's `TokenStream`, made from the postings if none is stored."""
        rows, words = [], self.dictionary.file
        for number, file in enumerate(self.shards if self.has_streams else self._made_streams()):
            holder, name = (words, f"numbers {number}") if self.has_streams else (file, "numbers")
            arrays = file.addresses("codes", "rare", "rare_before") + holder.addresses(name)
            sizes = holder.size(name) // 4, self._files.tokens[number]
            rows.append(TokenStream._make([*arrays, *sizes, file.address, holder.address]))
        return RowTable.of(rows)

    @cached_property
    def _kept_numbers(self) -> I64:
        """The stored numbers of the slice's documents."""
        return np.flatnonzero(self.kept)  # type: ignore[arg-type]

    @cached_property
    def _sliced_words(self) -> tuple[Entries, int]:
        """The slice's most frequent words, and the number of all its words."""
        best, count, words = self.entries_in_range(0, 0), 0, self.dictionary.words
        for first in range(0, words, _WORDS_AT_A_TIME):
            more = self.entries_in_range(first, min(first + _WORDS_AT_A_TIME, words))
            best, count = np.concatenate([best, more]), count + len(more)
            best = best[most_frequent(best["occurrences"])]
        return best, count

    def _stored_lengths(self) -> I64:
        """Return the number of tokens in each stored document, in the slice or not."""
        starts = (shard.array("starts", np.int32) for shard in self.shards)
        return np.concatenate([np.diff(each) for each in starts], dtype=np.int64)

    def _shard(self, number: int, passage: int) -> postings.Shard:
        """Return one shard as the kernels read it, in passages or in documents for 0."""
        file, (first, end) = self.shards[number], self.first_documents[number : number + 2].tolist()
        unit_counts: I32 | int = 1
        units, first_units = end - first, NULL
        if passage:
            unit_counts = -(-np.diff(file.array("starts", np.int32)) // passage)
            first_units = np.append(np.int32(0), np.cumsum(unit_counts, dtype=np.int32))
            units = int(first_units[-1])
        kept_units, unit_mask, document_mask = units, NULL, NULL
        if self.kept is not None:
            kept = np.repeat(self.kept[first:end], unit_counts)
            kept_units = int(np.count_nonzero(kept))
            unit_mask, document_mask = _bitmap(kept), _bitmap(self.kept[first:end])
        return postings.Shard(  # type: ignore[misc]
            *file.addresses("records", "positions", "starts", "landmarks"),
            bigrams=file.addresses("bigrams")[0] if "bigrams" in file.names else NULL,
            number=number,
            tokens=self._files.tokens[number],
            documents=end - first,
            first_document=first,
            passage=passage,
            first_units=first_units,
            units=units,
            kept_units=kept_units,
            unit_mask=unit_mask,
            document_mask=document_mask,
            file=file.address,
            checked_regions=self._files.checked_regions[number],
        )

    def _made_streams(self) -> list[ArrayFile]:
        """Return streams made from the postings, in temporary files that all slices share."""
        with self._files.making_streams:
            if not self._files.made_streams:
                words = self.dictionary.entries_at(np.arange(self.dictionary.words))
                numbers = np.argsort(-words["occurrences"], kind="stable").astype(np.int32)
                make = partial(self._make_streams, numbers, words["addresses"][numbers])
                made = dict(chain.from_iterable(self._map_shards(make)))
                self._files.made_streams = [made[number] for number in sorted(made)]
        return self._files.made_streams

    def _make_streams(
        self, numbers: I32, addresses: I64, shards: Iterable[int]
    ) -> list[tuple[int, ArrayFile]]:
        """Return some shards' numbers and streams, given all words by falling frequency."""
        cursors, present, made = self.dictionary.cursors(addresses), np.empty_like(numbers), []
        for number in shards:
            shard = self.layout(0).shards[number]
            spare, ids = np.empty((2, self._files.tokens[number]), np.int32)
            count = postings.uninvert(shard, cursors, len(numbers), spare, ids, present)
            sections = [*stream_sections(ids), ("numbers", numbers[present[:count]])]
            made.append((number, temporary_arrays(sections, SMALL_BLOCKS)))
        return made

    def _map_shards(self, function: Callable[[Iterable[int]], Derived]) -> list[Derived]:
        """Call a function on a thread for each core, with that core's ascending shard numbers."""
        stop, shares = np.zeros(1, np.int64), round_robin(len(self.shards), cores())
        return on_threads(lambda share: function(n for n in share if not stop[0]), shares, stop)


def _bitmap(mask: Mask) -> I64:
    """Return a mask as the kernels' bitmap, of 64 places to a number."""
    padded = np.append(mask, np.zeros(64 - len(mask) % 64, bool))
    return np.packbits(padded, bitorder="little").view(np.int64)


def _unpickle(store: Store, manifest: Manifest, bits: NDArray[np.uint8] | None) -> OpenIndex:
    """Unpickle an index, whose slice is `bits`. One on disk is opened again, and not copied."""
    if isinstance(store, Folder):
        index = OpenIndex.at(store.path)
        if index.fingerprint != manifest["fingerprint"]:
            raise SourceError(
                f"{store.path} was rebuilt from other text after it was opened. Open it again."
            )
    else:
        index = OpenIndex.of(store, manifest)
    if bits is None:
        return index
    return index.subset(np.unpackbits(bits, count=index.documents).view(bool))
