"""Opens a file or standard input as blocks of UTF-8, and cuts those into chunks of whole records.

A chunk can be parsed apart from the others, and in any process.
"""

import codecs
import io
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

import xxhash

from corpus_engine import decoding
from corpus_engine.corpus import parts
from corpus_engine.corpus.parts import Broken, Options, ParsedItem, Part
from corpus_engine.decoding import DamagedStream, decode, encoding_advice
from corpus_engine.errors import InputError

HEAD_BYTES = 1 << 16
EXPANSION = 4
"""About how much larger text is than its archive."""
_BINARY_STARTS = (b"PAR1", b"\xff\xff\xff\xff", b"ARROW1", b"PK\x03\x04")
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class InputFile(NamedTuple):
    """An input file as it was when the build began."""

    name: str
    """As the user would write it."""
    id: str
    """Its path within the folder that was given."""
    path: str | None
    """Absolute. None for standard input, and for a file that is read from the hub."""
    size: int | None
    """None for a pipe, which can be read only once."""
    modified: int
    superseded: bytes = b""
    """Where the records start that a later one replaces or deletes, as sorted 64-bit offsets."""

    @classmethod
    def at(cls, path: Path) -> "InputFile":
        """Describe the file at a path as it is now."""
        status = path.stat()
        size = status.st_size if stat.S_ISREG(status.st_mode) else None
        # /dev/stdin and /dev/fd/N mean something else in a worker, but what they point to does not.
        whole = path.absolute() if size is None else path.resolve()
        return cls(os.fspath(path), path.name, str(whole), size, status.st_mtime_ns)

    def checked_path(self) -> Path:
        """Return the file's path, or raise an error if its size has changed since it was listed."""
        path = Path(self.path or "")
        if path.stat().st_size != self.size:
            raise InputError(f"{self.name} changed while it was being read. Build again later.")
        return path


STANDARD_INPUT = InputFile("standard input", "-", None, None, 0)


class Stream(NamedTuple):
    """A file's content: decompressed, and in UTF-8 if it is text."""

    file: InputFile
    head: bytes
    """The start of the content, to recognise it by."""
    blocks: Iterator[bytes]
    """All of it. Raises `DamagedStream`. The file closes when this is used up or dropped."""
    compression: str | None
    is_plain: bool
    """Whether a worker can find the very same bytes in the file."""


def open_stream(file: InputFile, options: Options, handle: BinaryIO | None = None) -> Stream:
    """Open a file's content, or that of `handle` if the caller has opened it."""
    head, blocks = _peek(_stored_blocks(file, handle))
    if compression := decoding.compression_of(head):
        head, blocks = _peek(decoding.decompress(blocks, compression))
    has_old_mac_lines = b"\r" in head[:-1] and b"\n" not in head
    is_encoded = options.encoding not in (None, "utf-8") or head.startswith(_BYTE_ORDER_MARKS)
    if (is_encoded or has_old_mac_lines) and not head.startswith(_BINARY_STARTS):
        return Stream(file, *_peek(_recode_as_utf8(blocks, options.encoding)), compression, False)
    return Stream(file, head, blocks, compression, not compression and file.size is not None)


def _stored_blocks(file: InputFile, handle: BinaryIO | None) -> Iterator[bytes]:
    """Yield a file's bytes as they are stored. Standard input and `handle` are left open."""
    with Path(file.path).open("rb") if file.path else nullcontext(handle or sys.stdin.buffer) as f:
        yield f.read(HEAD_BYTES)
        yield from decoding.read_blocks(f)


def _peek(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Return the first bytes, and all the blocks again. Damage is raised when it is reached."""
    head = b""
    try:
        while len(head) < HEAD_BYTES and (block := next(blocks, None)) is not None:
            head += block
    except DamagedStream as error:
        blocks = _raise_when_read(error)
    return head[:HEAD_BYTES], chain([head], blocks)


def _raise_when_read(error: DamagedStream) -> Iterator[bytes]:
    """Yield one empty block, and then raise `error`."""
    yield b""
    raise error


def _recode_as_utf8(blocks: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
    """Recode as UTF-8. Bytes that the encoding lacks stay invalid, and break only their record."""
    lines = io.IncrementalNewlineDecoder(None, translate=True)
    try:
        texts, encoding = decode(blocks, encoding, "surrogateescape")
        for text in texts:
            yield lines.decode(text).encode("utf-8", "surrogatepass")
        yield lines.decode("", final=True).encode()
    except UnicodeError as error:
        raise DamagedStream(f"from here on, {encoding_advice(encoding).rstrip('.')}") from error


def is_utf8(data: bytes) -> bool:
    """Return whether bytes are valid UTF-8."""
    if len(data) > HEAD_BYTES:
        return parts.is_valid(parts.string_array(data, [0, len(data)]))
    # Setting Arrow to work takes longer than decoding a short text.
    try:
        return data.isascii() or bool(data.decode("utf-8"))
    except UnicodeDecodeError:
        return False


@dataclass
class Chunk:
    """Whole records, and what is needed to say where in the file each one is."""

    file: InputFile
    options: Options
    data: bytes
    line: int | None
    """The number of its first line, or None until a message needs it."""
    start: int
    """Its offset in the file's content."""
    is_last: bool
    _counted: tuple[int, int] = field(default=(0, 0), init=False)
    """The offset that was last asked for, and how many line breaks lie before it."""

    def pieces(self, ending: bytes) -> Iterator[tuple[int, bytes]]:
        """Yield the offset and bytes of each piece between endings, which are left out."""
        offset = 0
        for piece in self.data.split(ending):
            yield offset, piece
            offset += len(piece) + len(ending)

    def where(self, offset: int) -> str:
        """Return the file and line of a byte of this chunk, for a message."""
        if self.line is None:
            # A line's number costs a pass over all before it, which only a final error is worth.
            if self.options.skip_bad and self.start > 16 * parts.PART_BYTES:
                return f"{self.file.name}, byte {self.start + offset:,}"
            self.line = 1 + _count_lines(self.file, self.start)
        known, lines = self._counted if self._counted[0] <= offset else (0, 0)
        lines += self.data.count(b"\n", known, offset)
        self._counted = offset, lines
        return f"{self.file.name}, line {self.line + lines}"

    def broken(self, offset: int, reason: str) -> Broken:
        """Return a `Broken` record that is located at a byte of this chunk."""
        return Broken(self.where(offset), reason)

    def undecodable(self, offset: int) -> Broken:
        """Return a `Broken` record for bytes that do not fit the file's encoding."""
        return self.broken(offset, encoding_advice(self.options.encoding))


Parser = Callable[[Chunk], Iterable[ParsedItem]]
"""Yields the documents in a chunk. It is sent to the workers, so it must be picklable."""
Cutter = Callable[[bytes], int]
"""Given bytes that start with a record, says where a later one starts, or 0 if none does yet."""


@dataclass(frozen=True)
class Boundary:
    """Bytes that occur only where one record ends and the next begins."""

    ending: bytes
    opening: bytes = b""

    def __call__(self, data: bytes) -> int:
        """Return where the last record in `data` starts, or 0, as a `Cutter` does."""
        found = data.rfind(self.ending + self.opening)
        return 0 if found < 0 else found + len(self.ending)


def chunk_parts(
    stream: Stream, options: Options, parse: Parser, cut: Cutter, skip: int = 0
) -> Iterator[Part]:
    """Yield a part for each chunk of a stream, after its first `skip` bytes.

    The workers read a plain file themselves. This process finds the cuts: with a few seeks if
    `cut` is a `Boundary`, and otherwise by a scan.
    """
    if stream.is_plain and isinstance(cut, Boundary):
        return range_parts(stream.file, options, parse, cut, skip)
    return _scanned_parts(stream, options, parse, cut, skip)


def range_parts(
    file: InputFile, options: Options, parse: Parser, boundary: Boundary, start: int
) -> Iterator[Part]:
    """Yield parts that are ranges of a plain file, each ending at a boundary."""
    size, mark = file.size or 0, boundary.ending + boundary.opening
    with file.checked_path().open("rb") as handle:
        while start < size:
            end = start + parts.PART_BYTES
            while end < size and end - start <= parts.MAX_DOCUMENT_BYTES:
                handle.seek(end)
                if (found := handle.read(HEAD_BYTES + len(mark)).find(mark)) >= 0:
                    end += found + len(boundary.ending)
                    break
                end += HEAD_BYTES
            end = min(end, size)
            _check_chunk_size(file, start, end - start)
            yield range_part(file, options, parse, start, end)
            start = end


def _check_chunk_size(file: InputFile, start: int, size: int) -> None:
    """Raise an error if a chunk is too large, which it is only if one record is."""
    if size > parts.MAX_DOCUMENT_BYTES:
        remedy = "Split it, or see that the record which starts there has an end"
        raise parts.too_large_error(f"{file.name}, after byte {start:,}", remedy)


def range_part(file: InputFile, options: Options, parse: Parser, start: int, end: int) -> Part:
    """Return a part that a worker reads from a range of a plain file."""
    find = partial(_parse_range, file, options, parse, start, end)
    return parts.make_part(find, end - start, (file, start, end), options)


def _parse_range(
    file: InputFile, options: Options, parse: Parser, start: int, end: int
) -> Iterable[ParsedItem]:
    """Read the bytes from `start` to `end` of a plain file, and parse them as one chunk."""
    with file.checked_path().open("rb") as handle:
        handle.seek(start)
        data = handle.read(end - start)
    return parse(Chunk(file, options, data, None, start, end == file.size))


def _count_lines(file: InputFile, end: int) -> int:
    """Return how many line breaks lie before the byte `end` of a plain file."""
    with file.checked_path().open("rb") as handle:
        blocks = iter(lambda: handle.read(min(parts.PART_BYTES, end - handle.tell())), b"")
        return sum(block.count(b"\n") for block in blocks)


def _scanned_parts(
    stream: Stream, options: Options, parse: Parser, cut: Cutter, skip: int
) -> Iterator[Part]:
    """Yield parts by reading through a stream. They carry their bytes unless the file is plain."""
    file = stream.file
    position, line = skip, 1 + stream.head.count(b"\n", 0, skip)
    try:
        for data, is_last in _cut_blocks(stream.blocks, cut, skip):
            _check_chunk_size(file, position, len(data))
            if stream.is_plain:
                yield range_part(file, options, parse, position, position + len(data))
            else:
                chunk = Chunk(file, options, data, line, position, is_last)
                digest = xxhash.xxh3_128_hexdigest(data)
                key = (file.id, file.superseded, stream.head[:skip], is_last, digest)
                yield parts.make_part(partial(parse, chunk), len(data), key, options)
                line += data.count(b"\n")
            position += len(data)
    except DamagedStream as error:
        yield from parts.in_memory_parts([Broken(f"{file.name}, line {line}", str(error))], options)


def _cut_blocks(blocks: Iterator[bytes], cut: Cutter, skip: int) -> Iterator[tuple[bytes, bool]]:
    """Yield each chunk, and whether it is the last. One record over the limit ends the scan."""
    held = [next(blocks)[skip:]]
    size, wanted = len(held[0]), parts.PART_BYTES
    try:
        for block in blocks:
            if size >= wanted:
                data = b"".join(held)
                if end := cut(data):
                    yield data[:end], False
                held, size = [data[end:]], size - end
                if size > parts.MAX_DOCUMENT_BYTES:
                    break
                # Doubling keeps the scanning of one long record in line with its length.
                wanted = min(max(parts.PART_BYTES, 2 * size), parts.MAX_DOCUMENT_BYTES + 1)
            held.append(block)
            size += len(block)
    except DamagedStream:
        data = b"".join(held)
        if end := cut(data):
            yield data[:end], False
        raise
    yield b"".join(held), True
