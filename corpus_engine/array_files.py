"""Memory-mapped files of named arrays, in which each block is checked when it is first read.

A file holds the arrays, zeros up to a whole block, the low half of each block's XXH64, a JSON
header, and a footer with the header's length and hash.
"""

import errno
import json
import mmap
import struct
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh64_intdigest

from corpus_engine.errors import SourceError

if sys.platform != "win32":
    import resource

Sections = Iterable[tuple[str, Any]]
"""Names with arrays or buffers. Consecutive ones of one name are joined, to allow streaming."""

_ALIGNMENT = 64
_FOOTER = struct.Struct("<QQ8s")
_MAGIC = b"hitcount"


class Damaged(SourceError):
    """Stored data is not as it was written."""


class Header(TypedDict):
    """Where a file's arrays lie, how many blocks it has, and what its writer said about it."""

    sections: dict[str, list[Any]]
    """Each array's first byte, the byte after its last, and its dtype."""
    blocks: int
    about: Any


class Hashing(NamedTuple):
    """The size of a file's blocks, and a function that gives the checksums of rows of that size."""

    block: int
    checksums: Callable[[NDArray[np.uint8]], NDArray[np.uint32]]


def _xxh64(blocks: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """Return the low half of the XXH64 of each row of bytes."""
    return np.fromiter(map(xxh64_intdigest, blocks), np.uint64, len(blocks)).astype(np.uint32)


LARGE_BLOCKS = Hashing(1 << 14, _xxh64)
"""For a file that is read whole. An index has small blocks, which a kernel hashes."""


def write_arrays(
    out: IO[bytes],
    sections: Sections | Mapping[str, Any],
    about: Any = None,
    hashing: Hashing = LARGE_BLOCKS,
) -> Header:
    """Write arrays, and anything that JSON can hold as `about`, to an empty file."""
    places: dict[str, list[Any]] = {}
    checksums, unhashed, block = [], np.empty(0, np.uint8), hashing.block

    def put(data: Any) -> None:
        """Write bytes, and hash each block that they complete."""
        nonlocal unhashed
        data = np.frombuffer(data, np.uint8)
        out.write(data.data)
        missing = -len(unhashed) % block
        for piece in (np.append(unhashed, data[:missing]), data[missing:]):
            if whole := len(piece) - len(piece) % block:
                checksums.append(hashing.checksums(piece[:whole].reshape(-1, block)))
            if len(piece):
                unhashed = piece[whole:].copy()

    for name, data in sections.items() if isinstance(sections, Mapping) else sections:
        array = data.ravel() if isinstance(data, np.ndarray) else np.frombuffer(data, np.uint8)
        if name not in places:
            put(bytes(-out.tell() % _ALIGNMENT))
            places[name] = [out.tell(), out.tell(), array.dtype.str]
        put(array)
        places[name][1] = out.tell()
        del data, array  # So that they are freed before a generator makes the next.
    # Kernels read a little past the end of an array.
    put(bytes(_ALIGNMENT + -(out.tell() + _ALIGNMENT) % block))
    header = Header(sections=places, blocks=out.tell() // block, about=about)
    text = json.dumps(header).encode()
    out.write(np.concatenate(checksums).data)
    out.write(text + _FOOTER.pack(len(text), xxh64_intdigest(text), _MAGIC))
    return header


class ArrayFile:
    """An open file of named arrays. Reading a damaged block raises `Damaged` with `complaint`."""

    def __init__(self, content: Any, header: Header, complaint: str, hashing: Hashing) -> None:
        self.data: NDArray[np.uint8] = np.frombuffer(content, np.uint8)
        self.about, self.names = header["about"], header["sections"].keys()
        self._header, self._complaint, self._hashing = header, complaint, hashing
        blocks, block = header["blocks"], hashing.block
        self._checksums = self.data[blocks * block :][: 4 * blocks].view(np.uint32)
        # A byte for each block. A new map is zeros, and costs nothing until it is touched. A flag
        # is read before it is written, so a private map would take two faults for each page.
        self._checked = mmap.mmap(-1, len(self.data) // block + 16)
        self._message = np.frombuffer(complaint.encode(errors="replace") + b"\0", np.uint8)
        arrays = self.data, self._checksums, np.frombuffer(self._checked, np.uint8), self._message
        self._table = np.array([*(each.ctypes.data for each in arrays), blocks], np.int64)
        self.address: Any = self._table.ctypes.data
        """What a kernel reads as a `list[checksums.CheckedFile]`."""

    @classmethod
    def open(cls, path: Path) -> "ArrayFile":
        """Open a file that was written with `LARGE_BLOCKS`."""
        content, complaint = map_file(path), f"{path} is damaged"
        return cls(content, _read_header(content, complaint, LARGE_BLOCKS), complaint, LARGE_BLOCKS)

    def array(
        self, name: str, dtype: Any = None, start: int = 0, stop: int | None = None
    ) -> NDArray[Any]:
        """Return an array, or the elements from `start` to `stop`, after checking those bytes."""
        first, end, stored = self._header["sections"][name]
        dtype = np.dtype(stored if dtype is None else dtype)
        if stop is not None:
            end = min(end, first + stop * dtype.itemsize)
        first += start * dtype.itemsize
        self._check(first // self._hashing.block, end // self._hashing.block + 1)
        return self.data[first:end].view(dtype)

    def addresses(self, *names: str) -> list[Any]:
        """Return where arrays start in memory, for kernels, which check what they read."""
        return [int(self._table[0]) + self._header["sections"][name][0] for name in names]

    def size(self, name: str) -> int:
        """Return an array's size in bytes, or 0 if the file has none of that name."""
        start, end, _ = self._header["sections"].get(name, (0, 0, None))
        return int(end - start)

    def verify(self) -> None:
        """Check the header and every block that has not been checked yet."""
        _read_header(self.data.data, self._complaint, self._hashing)
        self._check(0, len(self._checksums))

    def _check(self, first: int, end: int) -> None:
        """Raise `Damaged` unless the blocks from `first` up to `end` match their checksums."""
        end, (block, checksums) = min(end, len(self._checksums)), self._hashing
        if first < end and (first := self._checked.find(b"\0", first, end)) >= 0:
            end = self._checked.rfind(b"\0", first, end) + 1 or end
            found = checksums(self.data[first * block : end * block].reshape(-1, block))
            if found.tobytes() != self._checksums[first:end].tobytes():
                raise Damaged(self._complaint)
            self._checked[first:end] = b"\1" * (end - first)


def temporary_arrays(sections: Sections, hashing: Hashing) -> ArrayFile:
    """Write arrays to a file that has no name, and lasts as long as the result."""
    import tempfile

    with tempfile.TemporaryFile() as file:
        header = write_arrays(file, sections, None, hashing)
        file.flush()
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return ArrayFile(content, header, "a temporary file is damaged", hashing)


def _read_header(content: Any, complaint: str, hashing: Hashing) -> Header:
    """Return the header at a file's end, or raise `Damaged` if the file is not whole."""
    length, checksum, magic = _FOOTER.unpack(bytes(content[-_FOOTER.size :]).rjust(_FOOTER.size))
    text = bytes(content[-_FOOTER.size - length : -_FOOTER.size])
    if magic != _MAGIC or xxh64_intdigest(text) != checksum:
        raise Damaged(complaint)
    header: Header = json.loads(text)
    if len(content) != header["blocks"] * (hashing.block + 4) + length + _FOOTER.size:
        raise Damaged(complaint)
    return header


def map_file(path: Path) -> mmap.mmap | bytes:
    """Map a file for reading. An empty file cannot be mapped, so it is returned as bytes."""
    try:
        with path.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except ValueError:
        return b""
    except OSError as error:
        if error.errno == errno.EMFILE and _allow_more_files():
            return map_file(path)
        raise


def _allow_more_files() -> bool:
    """Double the limit on open files: each map holds one, and macOS starts with room for 256."""
    if sys.platform != "win32":
        with suppress(OSError, ValueError):
            soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (2 * soft, hard))
            return True
    return False
