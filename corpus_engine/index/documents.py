"""The stored fields: each document's id, title, URL and original text, in compressed blocks.

A shard's texts lie end to end in one run of bytes, which is compressed in blocks of a fixed size.
The run is also cut at white space into pieces, and the position of each piece's first token is
kept. So showing a match takes one small block and one piece, however long its document is.
Format 1 has an Arrow file instead, in which a whole document is one piece.
"""

import re
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import zstandard
from numpy.typing import NDArray

from corpus_engine.array_files import ArrayFile, Sections
from corpus_engine.kernels.intrinsics import I64, U8
from corpus_engine.protocols import Document

if TYPE_CHECKING:
    import pyarrow as pa

TEXT_BLOCK = 1 << 14
"""Halving it would save 5 µs a snippet, and add 5% to the stored text."""
LABEL_BLOCK = 1 << 12
PIECE = 1 << 10
"""About how many bytes of text lie between two cuts."""

_NEARBY = 16
_SPACE = re.compile(rb"[\x00-\x20]")
# UTF-8 never uses these two bytes.
_BETWEEN_LABELS, _NO_ID = b"\xff", b"\xfe"


class StoredFieldsWriter:
    """Collects and compresses the ids, titles, URLs and texts of one shard's documents."""

    def __init__(self, text: bool) -> None:
        # A negative level has no Huffman tables, which take most of the time of a small block.
        self._labels = _CompressedWriter("labels", LABEL_BLOCK, level=-1)
        self._text = _CompressedWriter("text", TEXT_BLOCK, level=1) if text else None
        self._positions = [np.zeros(1, np.int32)]

    @property
    def size(self) -> int:
        """The bytes held. Text that compresses very well counts for more, so offsets stay small."""
        return self._labels.size + (self._text.size if self._text else 0)

    def cuts(self, texts: "pa.LargeStringArray") -> I64:
        """Return where to cut the texts' buffer: between documents, and at white space in them."""
        text, boundaries = _buffers(texts)
        if not self._text:
            return boundaries
        # A space is nearly always within a few bytes, and NumPy finds all of those at once.
        grid = np.arange(boundaries[0] + PIECE, boundaries[-1] - _NEARBY, PIECE)
        is_space = text[grid[:, None] + np.arange(_NEARBY)] <= ord(" ")
        is_near = is_space.any(axis=1)
        far = (_SPACE.search(text.data, at, at + PIECE) for at in grid[~is_near].tolist())
        near = (grid + is_space.argmax(axis=1))[is_near]
        found = np.array([match.start() for match in far if match], np.int64)
        return np.sort(np.concatenate([boundaries, near, found[found < boundaries[-1]]]))

    def add(
        self, batch: "pa.RecordBatch", texts: "pa.LargeStringArray", cuts: I64, positions: I64
    ) -> NDArray[np.bool_]:
        """Store the documents that have a token, and return which those are.

        `texts` is the batch's column with its nulls filled in. `positions` holds the number of the
        shard's tokens that precede each of its `cuts`.
        """
        text, boundaries = _buffers(texts)
        starts = positions[cuts.searchsorted(boundaries)]
        kept = np.diff(starts) > 0
        self._labels.add(*_select_strings(*_joined_labels(batch), kept))
        if self._text and kept.any():
            # A piece without a token joins its neighbour in the same document.
            documents = boundaries.searchsorted(cuts[:-1], "right") - 1
            opens = np.flatnonzero(np.diff(positions))
            documents, offsets = documents[opens], cuts[opens]
            is_first = positions[opens] == starts[documents]
            offsets[is_first] = boundaries[documents[is_first]]
            offsets -= boundaries[0] + np.cumsum(np.diff(boundaries) * ~kept)[documents]
            text, _ = _select_strings(text, boundaries, kept)
            self._text.add(text, np.append(offsets, len(text)))
            self._positions.append(positions[opens + 1].astype(np.int32))
        return kept

    def sections(self) -> Sections:
        """Yield the arrays that the shard's file stores. This uses the writer up."""
        yield from self._labels.sections()
        if self._text:
            yield from self._text.sections()
            yield "text_positions", np.concatenate(self._positions)


class _CompressedWriter:
    """Byte strings, laid end to end and compressed in blocks."""

    def __init__(self, name: str, block: int, level: int) -> None:
        self._name, self._block = name, block
        # Matches longer than zstd would choose make it a sixth faster, and 1% larger.
        settings = zstandard.ZstdCompressionParameters.from_level(
            level, source_size=block, min_match=6, hash_log=14
        )
        self._compress = zstandard.ZstdCompressor(compression_params=settings).compress
        self._blocks, self._block_ends = bytearray(), [0]
        self._offsets = [np.zeros(1, np.int32)]
        self._pending = b""
        self._length = 0

    @property
    def size(self) -> int:
        """The compressed bytes, or a sixteenth of the original ones if that is more."""
        return max(len(self._blocks), self._length // 16)

    def add(self, data: U8, offsets: I64) -> None:
        """Add the strings that lie between the offsets, which run from 0 to the data's end."""
        self._offsets.append((offsets[1:] + self._length).astype(np.int32))
        self._length += len(data)
        joined = memoryview(b"".join([self._pending, data.data]))
        whole = len(joined) - len(joined) % self._block
        for start in range(0, whole, self._block):
            self._write(joined[start : start + self._block])
        self._pending = bytes(joined[whole:])

    def sections(self) -> Sections:
        """Yield the strings' offsets, the blocks' offsets and the blocks, and then free those."""
        self._write(self._pending)
        yield f"{self._name}_offsets", np.concatenate(self._offsets)
        yield f"{self._name}_blocks", np.array(self._block_ends, np.int64)
        yield self._name, self._blocks
        self._blocks = bytearray()

    def _write(self, block: bytes | memoryview) -> None:
        """Compress a block, and add it to the others."""
        self._blocks += self._compress(block)
        self._block_ends.append(len(self._blocks))


def _buffers(column: "pa.LargeStringArray") -> tuple[U8, I64]:
    """Return a column's bytes, and where each value starts and the last one ends."""
    from corpus_engine.corpus.parts import offsets_of  # It imports Arrow, which readers don't need.

    return np.frombuffer(column.buffers()[2] or b"", np.uint8), offsets_of(column)


def _validity(column: "pa.LargeStringArray") -> NDArray[np.bool_]:
    """Return whether each value of a column is there, and not null."""
    if not column.null_count:
        return np.ones(len(column), bool)
    bits = np.unpackbits(np.frombuffer(column.buffers()[0], np.uint8), bitorder="little")
    return bits[column.offset : column.offset + len(column)].view(bool)


def _joined_labels(batch: "pa.RecordBatch") -> tuple[U8, I64]:
    """Return the rows' ids, titles and URLs end to end, and where each row's start.

    Arrow could join them, but would first spend 0.3 s in each worker on importing pandas.
    """
    # A row has six parts: the mark of a missing id, the id, a separator, the title, a separator and
    # the URL. The bytes of a column first hold the number of their part.
    row = np.array([_NO_ID[0], 1, _BETWEEN_LABELS[0], 3, _BETWEEN_LABELS[0], 5], np.uint8)
    lengths, values = np.ones((len(batch), len(row)), np.int64), {}
    lengths[:, 0] = ~_validity(batch["id"])
    for part, name in ((1, "id"), (3, "title"), (5, "url")):
        (data, offsets), valid = _buffers(batch[name]), _validity(batch[name])
        values[part], _ = _select_strings(data, offsets, valid)  # A null may lie over any bytes.
        lengths[:, part] = np.diff(offsets) * valid
    parts = np.repeat(np.tile(row, len(batch)), lengths.ravel())
    joined = parts.copy()
    for part, data in values.items():
        joined[parts == part] = data
    return joined, np.append(0, lengths.sum(axis=1).cumsum())


def _select_strings(data: U8, offsets: I64, kept: NDArray[np.bool_]) -> tuple[U8, I64]:
    """Return some of the strings that lie between the offsets, and their offsets from 0."""
    data, lengths = data[offsets[0] : offsets[-1]], np.diff(offsets)
    data = data if kept.all() else data[np.repeat(kept, lengths)]
    return data, np.append(0, lengths[kept].cumsum())


def split_batch(batch: "pa.RecordBatch", size: int) -> Iterator["pa.RecordBatch"]:
    """Yield runs of rows that have about `size` bytes, or else one row."""
    if not len(batch):
        return
    ends = sum(_buffers(column)[1] for column in batch.columns) + 8 * np.arange(len(batch) + 1)
    start = 0
    while start < len(batch):
        stop = max(start + 1, int(ends.searchsorted(ends[start] + size, "right")) - 1)
        yield batch[start:stop]
        start = stop


class StoredFields:
    """Reads one shard's documents. `first` is the number in the index of the first of them."""

    def __init__(self, shard: ArrayFile, number: int, first: int) -> None:
        self.shard, self.first, self.starts = number, first, shard.array("starts", np.int32).data
        self._open(shard)

    def _open(self, shard: ArrayFile) -> None:
        """Set up the readers of this format's sections."""
        self._labels = _CompressedReader(shard, "labels", LABEL_BLOCK)
        if "text" in shard.names:
            self._text = _CompressedReader(shard, "text", TEXT_BLOCK)
            self._positions = shard.array("text_positions", np.int32).data

    def labels(self, document: int) -> tuple[str, str, str]:
        """Return a document's id, title and URL. One that was given no id has its number."""
        name, title, url = self._labels.read(document, document + 1).split(_BETWEEN_LABELS)
        name = b"%d" % (self.first + document) if name == _NO_ID else name
        return name.decode(), title.decode(), url.decode()

    def text(self, document: int) -> str:
        """Return a document's whole original text."""
        return self.excerpt(self.starts[document], self.starts[document + 1])[0].decode()

    def excerpt(self, start: int, stop: int) -> tuple[bytes, int, int]:
        """Return text that holds the tokens from `start` to `stop`, and its own start and stop.

        It begins and ends at white space or at an end of the document.
        """
        first = bisect_right(self._positions, start) - 1
        last = bisect_left(self._positions, stop, first)
        return self._text.read(first, last), self._positions[first], self._positions[last]


class _CompressedReader(threading.local):
    """Reads what `_CompressedWriter` wrote. Each thread keeps the block that it read last."""

    def __init__(self, shard: ArrayFile, name: str, size: int) -> None:
        self._shard, self._name, self._size = shard, name, size
        self._offsets = shard.array(f"{name}_offsets", np.int32).data
        self._blocks = shard.array(f"{name}_blocks", np.int64).data
        self._decompress = zstandard.ZstdDecompressor().decompress
        self._latest = -1, b""

    def read(self, first: int, last: int) -> bytes:
        """Return the strings from `first` up to `last`, joined."""
        start, stop, size = self._offsets[first], self._offsets[last], self._size
        number, at = divmod(start, size)
        text = self._block(number)[at : at + stop - start]
        if len(text) == stop - start:
            return text
        rest = (self._block(n)[: stop - n * size] for n in range(number + 1, -(-stop // size)))
        return b"".join([text, *rest])

    def _block(self, number: int) -> bytes:
        """Return a block, decompressed."""
        held, block = self._latest
        if held != number:
            start, stop = self._blocks[number], self._blocks[number + 1]
            block = self._decompress(self._shard.array(self._name, np.uint8, start, stop).data)
            self._latest = number, block
        return block


class _ArrowFields(StoredFields):
    """The stored fields of format 1."""

    def _open(self, shard: ArrayFile) -> None:
        """Note where each of the Arrow file's batches starts."""
        self._shard, self._firsts = shard, shard.array("blocks", np.int64).data
        self._latest: dict[tuple[int, ...], tuple[int, list[Any]]] = {}

    def labels(self, document: int) -> tuple[str, str, str]:
        """Return a document's id, title and URL. One that was given no id has its number."""
        name, title, url = self._row(document, (0, 1, 2))
        return str(self.first + document) if name is None else name, title or "", url or ""

    def excerpt(self, start: int, stop: int) -> tuple[bytes, int, int]:
        """Return the whole text of the document that holds `start`, and its start and stop."""
        document = bisect_right(self.starts, start) - 1
        (text,) = self._row(document, (3,))
        return text.encode(), self.starts[document], self.starts[document + 1]

    def _row(self, document: int, columns: tuple[int, ...]) -> list[Any]:
        """Return some of a document's id, title, URL and text, which are columns 0 to 3."""
        import pyarrow as pa

        number = bisect_right(self._firsts, document) - 1
        latest = self._latest.get(columns)
        if not latest or latest[0] != number:
            options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=list(columns))
            file = pa.ipc.open_file(pa.py_buffer(self._shard.array("fields")), options=options)
            latest = self._latest[columns] = number, file.get_batch(number).columns
        return [column[document - self._firsts[number]].as_py() for column in latest[1]]


class Documents:
    """The stored fields of all shards. A shard's are opened when they are first read."""

    def __init__(self, shards: list[ArrayFile], first_documents: I64, has_text: bool) -> None:
        self._shards, self._firsts, self.has_text = shards, first_documents.tolist(), has_text
        self._opened: dict[int, StoredFields] = {}

    def of_shard(self, number: int) -> StoredFields:
        """Return the reader of one shard's documents."""
        if number not in self._opened:
            shard = self._shards[number]
            reader = _ArrowFields if "fields" in shard.names else StoredFields
            self._opened[number] = reader(shard, number, self._firsts[number])
        return self._opened[number]

    def locate(self, number: int) -> tuple[StoredFields, int]:
        """Return the stored fields that hold a document, and its number within them."""
        fields = self.of_shard(bisect_right(self._firsts, number) - 1)
        return fields, number - fields.first

    def get(self, number: int) -> Document:
        """Return a document by its stored number."""
        fields, document = self.locate(number)
        return Document(*fields.labels(document), fields.text(document) if self.has_text else None)

    def ids(self, numbers: I64) -> list[str]:
        """Return the ids of the documents that have these stored numbers."""
        located = map(self.locate, numbers.tolist())
        return [fields.labels(document)[0] for fields, document in located]
