"""Cuts a stream of records into chunks that can be parsed apart, and in any process."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import xxhash

from corpus_engine.corpus import batches, parts
from corpus_engine.corpus.batches import Broken, Found, in_memory_parts, make_part, too_large
from corpus_engine.corpus.parts import Options, Part
from corpus_engine.corpus.streams import HEAD_BYTES, InputFile, Stream, is_utf8
from corpus_engine.decoding import DamagedStream, encoding_advice

_SPLIT_OR_END_IT = "Split it, or see that the record which starts there has an end"


@dataclass
class Chunk:
    """Whole records, and what is needed to say where in the file each one is."""

    file: InputFile
    options: Options
    data: bytes
    line: int | None
    """The number of its first line, or None until a message needs it."""
    start: int
    last: bool
    _counted: tuple[int, int] = field(default=(0, 0), init=False)
    """The offset that was last asked for, and how many line breaks lie before it."""

    def is_utf8(self) -> bool:
        return is_utf8(self.data)

    def pieces(self, ending: bytes) -> Iterator[tuple[int, bytes]]:
        """The offset and bytes of each piece between endings. The last piece has no ending."""
        offset = 0
        for piece in self.data.split(ending):
            yield offset, piece
            offset += len(piece) + len(ending)

    def where(self, offset: int) -> str:
        """The file and line of a byte of this chunk, for a message."""
        if self.line is None:
            # A line's number costs a pass over all before it, which only a final error is worth.
            if self.options.skip_bad and self.start > 16 * batches.PART_BYTES:
                return f"{self.file.name}, byte {self.start + offset:,}"
            self.line = 1 + _count_lines(self.file, self.start)
        known, lines = self._counted if self._counted[0] <= offset else (0, 0)
        lines += self.data.count(b"\n", known, offset)
        self._counted = offset, lines
        return f"{self.file.name}, line {self.line + lines}"

    def broken(self, offset: int, reason: str) -> Broken:
        """A `Broken` record at a byte of this chunk."""
        return Broken(self.where(offset), reason)

    def undecodable(self, offset: int) -> Broken:
        """A `Broken` record for bytes that do not fit the file's encoding."""
        return self.broken(offset, encoding_advice(self.options.encoding))


Parser = Callable[[Chunk], Iterable[Found]]
Cutter = Callable[[bytes], int]
"""Given bytes that start with a record, says where a later one starts, or 0 if none does yet."""


@dataclass(frozen=True)
class Boundary:
    """Bytes that occur only where one record ends and the next begins."""

    ending: bytes
    opening: bytes = b""

    def __call__(self, data: bytes) -> int:
        found = data.rfind(self.ending + self.opening)
        return 0 if found < 0 else found + len(self.ending)


def chunked(
    stream: Stream, options: Options, parse: Parser, cut: Cutter, skip: int = 0
) -> Iterator[Part]:
    """A part for each chunk after the first `skip` bytes.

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
            end = start + batches.PART_BYTES
            while end < size and end - start <= parts.MAX_DOCUMENT_BYTES:
                handle.seek(end)
                if (found := handle.read(HEAD_BYTES + len(mark)).find(mark)) >= 0:
                    end += found + len(boundary.ending)
                    break
                end += HEAD_BYTES
            if min(end, size) - start > parts.MAX_DOCUMENT_BYTES:
                raise too_large(f"{file.name}, after byte {start:,}", _SPLIT_OR_END_IT)
            yield range_part(file, options, parse, start, min(end, size))
            start = end


def range_part(file: InputFile, options: Options, parse: Parser, start: int, end: int) -> Part:
    """A part that a worker reads from a range of a plain file."""
    find = partial(_parse_range, file, options, parse, start, end)
    return make_part(find, end - start, (file, start, end), options)


def _parse_range(
    file: InputFile, options: Options, parse: Parser, start: int, end: int
) -> Iterable[Found]:
    """Read the bytes from `start` to `end` of a plain file, and parse them as one chunk."""
    with file.checked_path().open("rb") as handle:
        handle.seek(start)
        data = handle.read(end - start)
    return parse(Chunk(file, options, data, None, start, end == file.size))


def _count_lines(file: InputFile, end: int) -> int:
    """How many line breaks lie before the byte `end` of a plain file."""
    with file.checked_path().open("rb") as handle:
        blocks = iter(lambda: handle.read(min(batches.PART_BYTES, end - handle.tell())), b"")
        return sum(block.count(b"\n") for block in blocks)


def _scanned_parts(
    stream: Stream, options: Options, parse: Parser, cut: Cutter, skip: int
) -> Iterator[Part]:
    """Yield parts by reading through a stream. They carry their bytes unless the file is plain."""
    file = stream.file
    position, line = skip, 1 + stream.head.count(b"\n", 0, skip)
    try:
        for data, last in _cut_blocks(stream.blocks, cut, skip):
            if len(data) > parts.MAX_DOCUMENT_BYTES:
                raise too_large(f"{file.name}, after byte {position:,}", _SPLIT_OR_END_IT)
            if stream.is_plain:
                yield range_part(file, options, parse, position, position + len(data))
            else:
                chunk = Chunk(file, options, data, line, position, last)
                digest = xxhash.xxh3_128_hexdigest(data)
                key = (file.id, file.superseded, stream.head[:skip], last, digest)
                yield make_part(partial(parse, chunk), len(data), key, options)
                line += data.count(b"\n")
            position += len(data)
    except DamagedStream as error:
        yield from in_memory_parts([Broken(f"{file.name}, line {line}", str(error))], options)


def _cut_blocks(blocks: Iterator[bytes], cut: Cutter, skip: int) -> Iterator[tuple[bytes, bool]]:
    """Each chunk, and whether it is the last. One record over the limit ends the scan."""
    held = [next(blocks)[skip:]]
    size, wanted = len(held[0]), batches.PART_BYTES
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
                wanted = min(max(batches.PART_BYTES, 2 * size), parts.MAX_DOCUMENT_BYTES + 1)
            held.append(block)
            size += len(block)
    except DamagedStream:
        data = b"".join(held)
        if end := cut(data):
            yield data[:end], False
        raise
    yield b"".join(held), True
