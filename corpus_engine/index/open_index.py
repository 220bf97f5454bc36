"""An index's open files as the kernels see them, and the documents that a slice keeps."""

import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_engine.array_files import ArrayFile, Sections, temporary_arrays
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
from corpus_engine.kernels import dictionary, postings, runtime, token_stream
from corpus_engine.kernels.checksums import SMALL_BLOCKS
from corpus_engine.kernels.intrinsics import I32, I64

if TYPE_CHECKING:
    from corpus_engine.index.documents import Documents

Mask = NDArray[np.bool_]

_MOST_LAYOUTS = 4
_WORDS_AT_A_TIME = 1 << 20
_FEW_OCCURRENCES = 200_000


class ShardTable(NamedTuple):
    """All shards, cut into one kind of unit."""

    shards: Any
    """A row of integers for each, which a kernel reads as a `postings.Shard`."""
    total: int
    """The units in the slice."""


class _Owning(np.ndarray[Any, Any]):
    """A table of addresses, which keeps alive what they point to."""

    targets: list[Any]


def _table(rows: list[Any]) -> Any:
    """Return NamedTuples laid end to end, as a kernel reads a `list` of them."""
    table = np.array([runtime.flatten(row) for row in rows], np.int64).view(_Owning)
    table.targets = rows
    return table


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
        self.checked_regions = [_flags(count, postings.REGION_BITS) for count in self.tokens]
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
        self._layouts: dict[int, ShardTable] = {}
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
        return _reopened, (self.store, manifest, bits)

    def restricted(self, kept: Mask) -> "OpenIndex":
        """Return the slice of those documents that are also true in `kept`."""
        return OpenIndex(self._files, kept if self.kept is None else kept & self.kept)

    @cached_property
    def documents(self) -> int:
        return self.manifest["documents"] if self.kept is None else int(self.kept.sum())

    @cached_property
    def tokens(self) -> int:
        return self.manifest["tokens"] if self.kept is None else int(self.lengths().sum())

    @cached_property
    def fingerprint(self) -> str:
        if self.kept is None:
            return self.manifest["fingerprint"]
        return fingerprint(self.rule, [self.digests()[self.kept]])

    @cached_property
    def stored_fields(self) -> "Documents":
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

    def layout(self, passage: int) -> ShardTable:
        """Return the shards in passages of that many tokens, or in documents for 0."""
        if (found := self._layouts.get(passage)) is None:
            rows = [self._shard(number, passage) for number in range(len(self.shards))]
            kept = sum(row.kept_units for row in rows)
            found = ShardTable(_table(rows), kept)
            self._layouts = dict([*self._layouts.items(), (passage, found)][-_MOST_LAYOUTS:])
        return found

    def counted(self, entries: Entries) -> Entries:
        """Return dictionary entries with their documents and occurrences in the slice."""
        if self.kept is None:
            return entries
        shards, stop = self.layout(0).shards, np.zeros(1, np.int64)

        def count(share: range) -> I64:
            cursors, words = self.dictionary.cursors(entries["addresses"]), len(entries)
            spare, sums = np.empty(self.most_tokens, np.int32), np.zeros((2, words), np.int64)
            for number in (number for number in share if not stop[0]):
                postings.count_in_slice(shards[number], number, cursors, words, spare, *sums)
            return sums

        counted = entries.copy()
        if entries["occurrences"].sum() < _FEW_OCCURRENCES:
            sums = count(range(len(shards)))
        else:
            sums = np.sum(on_threads(count, round_robin(len(shards), cores()), stop), axis=0)
        counted["documents"], counted["occurrences"] = sums
        return counted

    def present(self, first: int, last: int) -> Entries:
        """Return the entries, among a range of the dictionary's, of the words in the slice."""
        entries = self.counted(self.dictionary.numbered(np.arange(first, last)))
        return entries if self.kept is None else entries[entries["occurrences"] > 0]

    @property
    def frequent(self) -> Entries:
        """The entries of the 65,535 commonest words, by falling count and then by code point."""
        return self.dictionary.frequent if self.kept is None else self._sliced_words[0]

    @property
    def words(self) -> int:
        return self.dictionary.words if self.kept is None else self._sliced_words[1]

    @cached_property
    def streams(self) -> Any:
        """A row for each shard, which a kernel reads as a `token_stream.TokenStream`."""
        rows, words = [], self.dictionary.file
        files = self.shards if self.has_streams else self._made_streams()
        for number, (file, tokens) in enumerate(zip(files, self._files.tokens, strict=True)):
            holder, name = (words, f"numbers {number}") if self.has_streams else (file, "numbers")
            arrays: Any = file.addresses("codes", "rare", "rare_before") + holder.addresses(name)
            checked = _flags(tokens, token_stream.REGION_BITS)
            rest = holder.size(name) // 4, tokens, checked, file.address, holder.address
            rows.append(token_stream.TokenStream(*arrays, *rest))  # type: ignore[call-arg]
        return _table(rows)

    @cached_property
    def _kept_numbers(self) -> I64:
        return np.flatnonzero(self.kept)  # type: ignore[arg-type]

    @cached_property
    def _sliced_words(self) -> tuple[Entries, int]:
        """The slice's most frequent words, and the number of all its words."""
        best, count, words = self.present(0, 0), 0, self.dictionary.words
        for first in range(0, words, _WORDS_AT_A_TIME):
            more = self.present(first, min(first + _WORDS_AT_A_TIME, words))
            best, count = np.concatenate([best, more]), count + len(more)
            best = best[most_frequent(best["occurrences"])]
        return best, count

    def _stored_lengths(self) -> I64:
        starts = (shard.array("starts", np.int32) for shard in self.shards)
        return np.concatenate([np.diff(each) for each in starts], dtype=np.int64)

    def _shard(self, number: int, passage: int) -> postings.Shard:
        """Return one row of a layout."""
        file, (first, end) = self.shards[number], self.first_documents[number : number + 2].tolist()
        nothing: Any = 0
        unit_counts: I32 | int = 1
        units, first_units = end - first, nothing
        if passage:
            unit_counts = -(-np.diff(file.array("starts", np.int32)) // passage)
            first_units = np.append(np.int32(0), np.cumsum(unit_counts, dtype=np.int32))
            units = int(first_units[-1])
        kept_units, unit_mask, document_mask = units, nothing, nothing
        if self.kept is not None:
            kept = np.repeat(self.kept[first:end], unit_counts)
            kept_units = int(np.count_nonzero(kept))
            unit_mask, document_mask = _bitmap(kept), _bitmap(self.kept[first:end])
        arrays: Any = file.addresses("records", "positions", "starts", "landmarks")
        bigrams: Any = file.addresses("bigrams")[0] if "bigrams" in file.names else 0
        return postings.Shard(  # type: ignore[misc]
            *arrays,
            tokens=self._files.tokens[number],
            documents=end - first,
            passage=passage,
            first_units=first_units,
            units=units,
            kept_units=kept_units,
            unit_mask=unit_mask,
            document_mask=document_mask,
            bigrams=bigrams,
            bigrams_size=file.size("bigrams"),
            file=file.address,
            checked_regions=self._files.checked_regions[number],
        )

    def _made_streams(self) -> list[ArrayFile]:
        """Streams made from the postings, in temporary files that all slices share."""
        with self._files.making_streams:
            if not self._files.made_streams:
                words = self.dictionary.numbered(np.arange(self.dictionary.words))
                numbers = np.argsort(-words["occurrences"], kind="stable").astype(np.int32)
                addresses, stop = words["addresses"][numbers], np.zeros(1, np.int64)

                def make(share: range) -> dict[int, ArrayFile]:
                    cursors = self.dictionary.cursors(addresses)
                    return {n: self._made_stream(n, numbers, cursors) for n in share if not stop[0]}

                shares = on_threads(make, round_robin(len(self.shards), cores()), stop)
                made = {number: file for share in shares for number, file in share.items()}
                self._files.made_streams = [made[number] for number in sorted(made)]
        return self._files.made_streams

    def _made_stream(self, shard: int, numbers: I32, cursors: dictionary.Cursors) -> ArrayFile:
        offsets = np.empty(len(numbers), np.int64)
        dictionary.locate_all(cursors, len(numbers), shard, offsets)
        numbers, offsets = numbers[offsets >= 0], offsets[offsets >= 0]
        spare, ids = np.empty((2, self._files.tokens[shard]), np.int32)
        postings.uninvert(self.layout(0).shards[shard], offsets, len(offsets), spare, ids)
        return temporary_arrays([*stream_sections(ids), ("numbers", numbers)], SMALL_BLOCKS)


def stream_sections(ids: I32) -> Sections:
    """Return the arrays of a `token_stream.TokenStream` that holds these ids."""
    codes, rare = np.empty(len(ids), np.uint16), np.empty(len(ids) + 1, np.int32)
    rare_before = np.empty((len(ids) - 1 >> token_stream.GROUP_BITS) + 2, np.int32)
    count = token_stream.encode_ids(ids, len(ids), codes, rare, rare_before)
    return [("codes", codes), ("rare", rare[:count]), ("rare_before", rare_before)]


def _flags(tokens: int, region_bits: int) -> NDArray[np.uint8]:
    return np.zeros((tokens >> region_bits) + 1, np.uint8)


def _bitmap(mask: Mask) -> I64:
    padded = np.append(mask, np.zeros(64 - len(mask) % 64, bool))
    return np.packbits(padded, bitorder="little").view(np.int64)


def _reopened(store: Store, manifest: Manifest, bits: NDArray[np.uint8] | None) -> OpenIndex:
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
    return index.restricted(np.unpackbits(bits, count=index.documents).view(bool))
