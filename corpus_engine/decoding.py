"""From a file's bytes to its text: decompression and character encodings.

A compression is told by its first bytes. An encoding is never detected, because every detector
tried misreads ordinary word lists.
"""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import webencodings

from corpus_engine.errors import InputError


def encoding_name(encoding: str | None) -> str:
    """Python's name for an encoding, which is `utf-8` for None. An unknown one is an error."""
    try:
        "".encode(encoding or "utf-8")  # Unlike `lookup`, this refuses codecs such as base64.
        return codecs.lookup(encoding or "utf-8").name
    except (LookupError, ValueError):
        raise InputError(
            f'"{encoding}" is not an encoding. Try a name such as `encoding="windows-1252"`.'
        ) from None


def decode(
    blocks: Iterable[bytes], encoding: str | None = None, errors: str = "strict"
) -> tuple[Iterator[str], str]:
    """The text of the blocks, and Python's name for the encoding that it is read in.

    A byte-order mark decides, and is left out. Without one it is `encoding`, or else UTF-8.
    The first block is decoded at once. Bytes that do not fit raise `UnicodeError`.
    """
    name = encoding_name(encoding)
    fallback = webencodings.Encoding(name, codecs.lookup(name))
    texts, used = webencodings.iter_decode(blocks, fallback, errors)
    return texts, used.codec_info.name


def undecodable(encoding: str | None) -> str:
    """The reason and the remedy to give, after the file and line, when bytes do not fit."""
    if encoding_name(encoding) == "utf-8":
        return 'the text is not valid UTF-8. Name its encoding, as in `encoding="windows-1252"`.'
    return f"the text is not valid {encoding}. Name the encoding that it was saved in."


BLOCK_BYTES = 1 << 18
SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}
SUFFIXES = (".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd")


class DamagedStream(Exception):
    """The rest of a stream cannot be read."""


def compression_of(head: bytes) -> str | None:
    """The name of the compression of a file that starts with `head`, or None if it has none."""
    return next((name for name, start in SIGNATURES.items() if re.match(start, head)), None)


@contextmanager
def open_decompressed(path: Path) -> Iterator[BinaryIO]:
    """Open a file's content, compressed or not. Reading it may raise `DamagedStream`."""
    with path.open("rb") as file:
        if compression := compression_of(file.peek(16)):
            yield as_file(decompressed(iter(partial(file.read, BLOCK_BYTES), b""), compression))
        else:
            yield file


def decompressed(blocks: Iterator[bytes], compression: str) -> Iterator[bytes]:
    """Yield all the content that can be read, and then raise `DamagedStream` if more is lost."""
    import bz2
    import gzip
    import lzma
    import zlib

    try:
        if compression == "gzip":
            # `read` would lose what it had gathered when it came to the damage.
            yield from iter(partial(gzip.GzipFile(fileobj=as_file(blocks)).read1, BLOCK_BYTES), b"")
        elif compression == "zstd":
            from pyarrow import CompressedInputStream

            stream = CompressedInputStream(as_file(blocks), "zstd")
            yield from iter(partial(stream.read, 1 << 16), b"")
        else:
            new = bz2.BZ2Decompressor if compression == "bz2" else lzma.LZMADecompressor
            yield from _decompress_streams(blocks, new)
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise DamagedStream(f"the archive is cut off or damaged ({error})") from error


def _decompress_streams(blocks: Iterator[bytes], new: Callable[[], Any]) -> Iterator[bytes]:
    """Decompress stream after stream. `bz2.open` and `lzma.open` stop silently at a damaged one."""
    decompressor = new()
    for data in blocks:
        while data or not (decompressor.eof or decompressor.needs_input):
            if decompressor.eof:
                if not (data := data.lstrip(b"\0")):
                    break
                decompressor = new()
            yield decompressor.decompress(data, BLOCK_BYTES)
            data = decompressor.unused_data
    if not decompressor.eof:
        raise EOFError("its last stream has no end")


def as_file(blocks: Iterator[bytes]) -> BinaryIO:
    """A file that reads through `blocks`, for a library that wants one. It cannot seek."""
    return io.BufferedReader(_BlockReader(blocks), BLOCK_BYTES)


class _BlockReader(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = filter(None, blocks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._blocks, b""))
        count = min(len(buffer), len(rest))
        buffer[:count], self._rest = rest[:count], rest[count:]
        return count
