"""An index on disk: its files, the manifest that names them, and the folder that holds them."""

import hashlib
import io
import json
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np

from corpus_engine.analysis import VERSIONS, TokenRule
from corpus_engine.array_files import ArrayFile, Damaged, Header, Sections, map_file, write_arrays
from corpus_engine.errors import InputError, SourceError
from corpus_engine.kernels.checksums import SMALL_BLOCKS
from corpus_engine.kernels.intrinsics import I32, I64
from corpus_engine.paths import INDEX_LOCK, MANIFEST, cache_folder, replacing
from corpus_engine.version import __version__

FORMAT_VERSION = 2
MOST_REASONS = 10

_OWN_FILE = re.compile(
    r"[0-9a-f]{16}\.(shard|words|ranks|dictionary|receipt)(\.\w+\.partial)?"
    r"|manifest\.json\.\w+\.partial"
)
QUICKLY_HASHED_BYTES = 1 << 22
"""Files of format 1 that are smaller than this in all are verified each time they are opened."""
CLOCK_TICK_SECONDS = 2
"""The coarsest step of a file system's times of change."""


class FileEntry(TypedDict):
    """One file, as the manifest describes it."""

    name: str
    size: int
    header: NotRequired[Header]
    sections: NotRequired[dict[str, list[int]]]
    """Format 1 has these two in place of the header, and no checksums of blocks."""
    sha256: NotRequired[str]


class ShardFiles(TypedDict):
    """One shard, as the manifest describes it."""

    documents: int
    tokens: int
    files: dict[str, FileEntry]
    """By kind: the `shard` itself, its `words` during a build, and in format 1 its `ranks`."""


class Receipt(TypedDict):
    """What a worker made of some parts of a corpus."""

    shards: list[ShardFiles]
    empty: int
    skipped: int
    reasons: list[str]


class Manifest(TypedDict):
    """All that is known about an index without opening its other files."""

    format_version: int
    built_by: str
    fingerprint: str
    documents: int
    tokens: int
    words: int
    text: bool
    empty: int
    """Documents that were left out because they have no token."""
    skipped: int
    """Broken records that were passed over, the first few of them for these `reasons`."""
    reasons: list[str]
    inputs: list[dict[str, Any]]
    unread: list[str]
    analyzer: int
    """The token rule's version. Format 1 has none of the next five."""
    keep_case: NotRequired[bool]
    pretokenized: NotRequired[bool]
    language: NotRequired[str | None]
    fields: NotRequired[list[str]]
    build_command: NotRequired[str | None]
    unicode: str
    reused_shards: int
    dictionary: FileEntry
    shards: list[ShardFiles]


class InMemory:
    """Holds the files of an index that has no folder."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def write(self, kind: str, sections: Sections) -> FileEntry:
        """Keep some arrays as a new file of this kind, and return its entry."""
        out, name = io.BytesIO(), f"{len(self.files)}.{kind}"
        header = write_arrays(out, sections, None, SMALL_BLOCKS)
        self.files[name] = out.getvalue()
        return FileEntry(name=name, size=out.tell(), header=header)

    def sync(self, file: FileEntry) -> None:
        """Do nothing, as no file has to reach a disk."""

    def open(self, file: FileEntry) -> ArrayFile:
        """Return the arrays of a file that `write` has kept."""
        return ArrayFile(
            self.files[file["name"]], file["header"], "an index in memory is damaged", SMALL_BLOCKS
        )

    def scratch(self, count: int) -> I32:
        """Return working memory for so many 32-bit numbers."""
        return np.empty(count, np.int32)


class Folder:
    """Holds an index's files. No name is used twice, so no build touches a file that is open."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def write(self, kind: str, sections: Sections) -> FileEntry:
        """Write some arrays to a new file of this kind, and return its entry."""
        path = self.path / f"{os.urandom(8).hex()}.{kind}"
        with self._removing_on_error(path), path.open("xb") as out:
            header = write_arrays(out, sections, None, SMALL_BLOCKS)
            return FileEntry(name=path.name, size=out.tell(), header=header)

    def sync(self, file: FileEntry) -> None:
        """Wait until a file is on the disk. Its writer does not, so that it can go on working."""
        path = self.path / file["name"]
        with self._removing_on_error(path), path.open("r+b") as out:
            os.fsync(out.fileno())

    @contextmanager
    def _removing_on_error(self, path: Path) -> Iterator[None]:
        """Remove a file that cannot be written, and raise an error that says what to do."""
        try:
            yield
        except OSError as error:
            path.unlink(missing_ok=True)
            raise SourceError(
                f"cannot write to {self.path}: {error.strerror}. "
                "Put that right and build again, which reuses the finished shards."
            ) from error

    def open(self, file: FileEntry) -> ArrayFile:
        """Map a file, or raise `Damaged` if it is missing or has the wrong size."""
        name = file["name"]
        try:
            content = map_file(self.path / name)
        except FileNotFoundError:
            raise damaged(self.path, f"{name} is missing") from None
        if len(content) != file["size"]:
            raise damaged(self.path, f"{name} has {len(content):,} bytes, not {file['size']:,}")
        sections = {key: [*span, "u1"] for key, span in file.get("sections", {}).items()}
        header = file.get("header") or Header(sections=sections, blocks=0, about=None)
        return ArrayFile(content, header, str(self._mismatch_error(file)), SMALL_BLOCKS)

    def scratch(self, count: int) -> I32:
        """Return working memory that is backed by a file, and so may be larger than RAM."""
        import tempfile

        with tempfile.TemporaryFile(dir=self.path) as file:
            return np.memmap(file, np.int32, "w+", shape=count)

    def verify(self, files: Iterable[FileEntry]) -> None:
        """Read every byte of the files, and raise `Damaged` if one differs from what was built."""
        for file in files:
            opened = self.open(file)
            if "header" in file:
                opened.verify()
            elif hashlib.sha256(opened.data.data).hexdigest() != file["sha256"]:
                raise self._mismatch_error(file)

    def verify_once(self, files: Sequence[FileEntry]) -> None:
        """Verify the files, unless the cache notes that they passed and have not changed since."""
        if sum(file["size"] for file in files) < QUICKLY_HASHED_BYTES:
            self.verify(files)
            return
        stats = [(self.path / file["name"]).stat() for file in files]
        facts = self.path, files, [(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats]
        note = cache_folder() / "verified" / hashlib.sha256(ascii(facts).encode()).hexdigest()
        # A file that changed a moment ago could change again and keep its time of change.
        is_settled = all(abs(time.time() - s.st_ctime) > CLOCK_TICK_SECONDS for s in stats)
        with suppress(OSError):
            if note.exists():
                return
        self.verify(files)
        if is_settled:
            with suppress(OSError):
                note.parent.mkdir(parents=True, exist_ok=True)
                note.touch()

    def _mismatch_error(self, file: FileEntry) -> Damaged:
        """Return the error for a file that does not match its checksum."""
        return damaged(self.path, f"{file['name']} does not match its checksum")


Store = Folder | InMemory


def damaged(index: object, how: str) -> Damaged:
    """Return the error for a damaged index, with its remedy."""
    return Damaged(
        f"the index {index} is damaged: {how}. Restore it, or build it again with `force=True`."
    )


def files_of(manifest: Manifest) -> list[FileEntry]:
    """Return the dictionary and all the shards' files."""
    in_shards = (file for shard in manifest["shards"] for file in shard["files"].values())
    return [manifest["dictionary"], *in_shards]


def rule_of(manifest: Manifest) -> TokenRule:
    """Return the token rule by which an index was built."""
    options = manifest.get("keep_case", False), manifest.get("pretokenized", False)
    return TokenRule(manifest["analyzer"], *options)


def fingerprint(rule: TokenRule, digests: Iterable[I64]) -> str:
    """Return the SHA-256 of the token rule and of each document's hash, in corpus order.

    Published results cite it, so it never changes. Rule 1 is left out, as it always was.
    """
    named = f"rule {rule.version} {rule.keep_case:d} {rule.pretokenized:d}\n"
    digest = hashlib.sha256(b"" if rule.version == 1 else named.encode())
    for some in digests:
        digest.update(some.data)
    return digest.hexdigest()


def write_sealed(path: Path, content: Any) -> None:
    """Write JSON in one step, with the SHA-256 of the rest of the file as its last value."""
    blank = json.dumps({**content, "checksum": ""}, indent=1).encode() + b"\n"
    head, _, tail = blank.rpartition(b'""')
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(b'%s"%s"%s' % (head, hashlib.sha256(blank).hexdigest().encode(), tail))
        file.flush()
        os.fsync(file.fileno())


def read_sealed(path: Path) -> tuple[Any, bool]:
    """Return what `write_sealed` wrote, and whether every byte is as it was written."""
    raw = path.read_bytes()
    try:
        content = json.loads(raw)
    except ValueError:
        return {}, False
    if not isinstance(content, dict):
        return {}, False
    checksum = str(content.pop("checksum", ""))
    return content, hashlib.sha256(raw.replace(checksum.encode(), b"")).hexdigest() == checksum


def read_manifest(folder: Path) -> Manifest:
    """Return a folder's manifest, or raise a `SourceError` that says why it cannot be used."""
    try:
        manifest, intact = read_sealed(folder / MANIFEST)
    except (FileNotFoundError, NotADirectoryError):
        raise SourceError(
            f"{folder} is not a finished index: it has no {MANIFEST}. "
            "If it holds your texts, build an index of them first. "
            "If a build was interrupted, run it again."
        ) from None
    version = manifest.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise SourceError(
            f"the index {folder} has format version {version}, which is newer than the "
            f"version {FORMAT_VERSION} that hitcount {__version__} reads. Upgrade hitcount."
        )
    if not intact:
        raise damaged(folder, f"{MANIFEST} has been changed or cut off")
    if manifest["analyzer"] not in VERSIONS:
        raise SourceError(
            f"the index {folder} was built with a newer token rule. Upgrade hitcount."
        )
    return manifest


@contextmanager
def claim_folder(folder: Path, force: bool) -> Iterator[None]:
    """Hold a folder that is new, empty, an unfinished build, or an index to be replaced."""
    from filelock import FileLock, Timeout

    was_new = not folder.exists()
    _check_vacant(folder, force)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / INDEX_LOCK, timeout=0):
            _check_vacant(folder, force)
            try:
                yield
            except BaseException:
                if was_new and not any(folder.glob("*.receipt")):
                    _remove_unfinished(folder)
                raise
    except Timeout:
        raise SourceError(f"another build is writing {folder}. Wait for it to end.") from None


def remove_unused_files(folder: Path, manifest: Manifest | None) -> None:
    """Remove our files that the manifest does not name.

    Windows keeps a file that a reader has open, and then the next build removes it.
    """
    needed = {file["name"] for file in files_of(manifest)} if manifest else set()
    for path in folder.iterdir():
        if _OWN_FILE.fullmatch(path.name) and path.name not in needed:
            with suppress(OSError):
                path.unlink()


def _remove_unfinished(folder: Path) -> None:
    """Remove the folder of a build that failed before it had anything worth keeping."""
    if not (folder / MANIFEST).exists():
        with suppress(OSError):
            remove_unused_files(folder, None)
            (folder / INDEX_LOCK).unlink()
            folder.rmdir()


def _check_vacant(folder: Path, force: bool) -> None:
    """Refuse a folder that is not ours, or that holds an index unless `force` is given."""
    if not folder.exists():
        return
    names = {path.name for path in folder.iterdir()} if folder.is_dir() else {folder.name}
    if names and not any(name == INDEX_LOCK or _OWN_FILE.fullmatch(name) for name in names):
        raise InputError(
            f"{folder} exists and is not an index, so it is never overwritten. Choose another name."
        )
    if MANIFEST in names and not force:
        raise InputError(f"{folder} is already an index. Add `force=True` to replace it.")
