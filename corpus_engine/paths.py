"""Where named indexes and cached files are kept; hashing a file, and replacing one in one step."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from corpus_engine.errors import InputError, SourceError

PathLike: TypeAlias = str | os.PathLike[str]

MANIFEST = "manifest.json"
WHOOSH_MANIFEST = "whoosh.json"
INDEX_LOCK = "hitcount.lock"


def indexes_folder() -> Path:
    """Return `$HITCOUNT_INDEXES`, or else `indexes` in the working directory."""
    return Path(os.environ.get("HITCOUNT_INDEXES") or "indexes").expanduser()


def is_index(folder: Path) -> bool:
    """Return whether either engine has built an index in a folder, or ours is doing so."""
    if any((folder / name).exists() for name in (INDEX_LOCK, WHOOSH_MANIFEST)):
        return True
    return (folder / MANIFEST).exists() and any(folder.glob("*.dictionary"))


def cache_folder() -> Path:
    """Return the folder for what can be made again, such as `builtin` and parsed ontologies."""
    from platformdirs import user_cache_path

    chosen = os.environ.get("HITCOUNT_CACHE")
    return Path(chosen).expanduser() if chosen else user_cache_path("hitcount", appauthor=False)


@contextmanager
def filling_cache(lock: Path) -> Iterator[None]:
    """Wait until no other process is making the cached file that `lock` guards."""
    from filelock import FileLock

    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        held = FileLock(lock).acquire()
    except OSError as error:
        raise SourceError(
            f"cannot write to the cache {lock.parent}: {error.strerror}. "
            "Set HITCOUNT_CACHE to a folder that you can write to."
        ) from error
    with held:
        yield


def save_to_cache(path: Path, write: Callable[[Path], object]) -> None:
    """Have `write` make a cached file, unless its folder cannot be written.

    With nowhere to write, the next run is slower and just as right.
    """
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            write(scratch)


def file_checksum(path: PathLike) -> str:
    """Return the SHA-256 of a file's bytes, or raise `InputError` if it cannot be read."""
    try:
        with Path(path).expanduser().open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` in one step, and only if the block succeeds."""
    scratch = path.with_name(f"{path.name}.{os.urandom(6).hex()}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
