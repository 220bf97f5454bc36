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
from typing import IO, Any, BinaryIO

import webencodings

from corpus_engine.errors import InputError

BLOCK_BYTES = 1 << 18
COMPRESSION_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}
_COMPRESSION_SUFFIX = re.compile(r"(?i)\.(?:gz|gzip|bz2|xz|zstd?)$")


def encoding_name(encoding: str | None) -> str:
    """Return Python's name for an encoding, or `utf-8` for None. An unknown one is an error."""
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
    """Return the text of the blocks, and Python's name for the encoding that it is read in.

    A byte-order mark decides, and is left out. Without one it is `encoding`, or else UTF-8.
    The first block is decoded at once. Bytes that do not fit raise `UnicodeError`.
    """
    name = encoding_name(encoding)
    fallback = webencodings.Encoding(name, codecs.lookup(name))
    texts, used = webencodings.iter_decode(blocks, fallback, errors)
    return texts, used.codec_info.name


def decode_file(blocks: Iterable[bytes], name: str, encoding: str | None) -> Iterator[str]:
    """Yield a file's text with `\\n` for each line end, or raise `InputError` at a bad byte."""
    newlines, line = io.IncrementalNewlineDecoder(None, translate=True), 1
    try:
        for text in map(newlines.decode, decode(blocks, encoding)[0]):
            line += text.count("\n")
            yield text
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line += before.count(b"\n") or before.count(b"\r")
        raise InputError(f"{name}, line {line}: {encoding_advice(encoding)}") from None


def encoding_advice(encoding: str | None) -> str:
    """Return the reason and the remedy to give when bytes do not fit an encoding."""
    if encoding_name(encoding) == "utf-8":
        return 'the text is not valid UTF-8. Name its encoding, as in `encoding="windows-1252"`.'
    return f"the text is not valid {encoding}. Name the encoding that it was saved in."


class DamagedStream(Exception):
    """The rest of a stream cannot be read."""


def compression_of(head: bytes) -> str | None:
    """Return the name of the compression of a file that starts with `head`, or else None."""
    found = (name for name, start in COMPRESSION_SIGNATURES.items() if re.match(start, head))
    return next(found, None)


def without_compression_suffix(name: str) -> str:
    """Return a file's name without an ending such as `.gz`."""
    return _COMPRESSION_SUFFIX.sub("", name)


@contextmanager
def open_decompressed(path: Path) -> Iterator[BinaryIO]:
    """Open a file's content, compressed or not. Reading it may raise `DamagedStream`."""
    with path.open("rb") as file:
        compression = compression_of(file.peek(16))
        yield as_file(decompress(read_blocks(file), compression)) if compression else file


def read_blocks(file: IO[bytes], size: int = BLOCK_BYTES) -> Iterator[bytes]:
    """Return the rest of a file in blocks of `size` bytes, which are read on demand."""
    return iter(partial(file.read, size), b"")


def decompress(blocks: Iterator[bytes], compression: str) -> Iterator[bytes]:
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

            yield from read_blocks(CompressedInputStream(as_file(blocks), "zstd"), 1 << 16)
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
    """Return a file that reads through `blocks`, for a library that wants one. It cannot seek."""
    return io.BufferedReader(_BlockReader(blocks), BLOCK_BYTES)


class _BlockReader(io.RawIOBase):
    """The unbuffered file behind `as_file`."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = filter(None, blocks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """Copy the next bytes into `buffer`, and return how many. At the end that is 0."""
        rest = self._rest or memoryview(next(self._blocks, b""))
        count = min(len(buffer), len(rest))
        buffer[:count], self._rest = rest[:count], rest[count:]
        return count
