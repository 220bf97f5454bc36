"""Opens a file or standard input, whatever its compression and encoding, as blocks of UTF-8."""

import codecs
import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

from corpus_engine import decoding
from corpus_engine.corpus.batches import is_valid, string_array
from corpus_engine.corpus.parts import Options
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
        """The file's path. It is an error if its size has changed, as its parts would be wrong."""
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
    if packing := decoding.compression_of(head):
        head, blocks = _peek(decoding.decompress(blocks, packing))
    has_old_mac_lines = b"\r" in head[:-1] and b"\n" not in head
    is_encoded = options.encoding not in (None, "utf-8") or head.startswith(_BYTE_ORDER_MARKS)
    if (is_encoded or has_old_mac_lines) and not head.startswith(_BINARY_STARTS):
        return Stream(file, *_peek(_as_utf8(blocks, options.encoding)), packing, False)
    return Stream(file, head, blocks, packing, not packing and file.size is not None)


def _stored_blocks(file: InputFile, handle: BinaryIO | None) -> Iterator[bytes]:
    """Yield a file's bytes as they are stored. Standard input and `handle` are left open."""
    with Path(file.path).open("rb") if file.path else nullcontext(handle or sys.stdin.buffer) as f:
        yield f.read(HEAD_BYTES)
        yield from iter(lambda: f.read(decoding.BLOCK_BYTES), b"")


def _peek(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes, and all the blocks again. Damage is raised only when it is reached."""
    head = b""
    try:
        while len(head) < HEAD_BYTES and (block := next(blocks, None)) is not None:
            head += block
    except DamagedStream as error:
        blocks = _failing(error)
    return head[:HEAD_BYTES], chain([head], blocks)


def _failing(error: DamagedStream) -> Iterator[bytes]:
    """Blocks that hold nothing, and raise `error` when they are read."""
    yield b""
    raise error


def _as_utf8(blocks: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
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
    if len(data) > HEAD_BYTES:
        return is_valid(string_array(data, [0, len(data)]))
    # Setting Arrow to work takes longer than decoding a short text.
    try:
        return data.isascii() or bool(data.decode("utf-8"))
    except UnicodeDecodeError:
        return False
