"""Keeps on disk an index's counts of very large ORs, which take seconds to spell out."""

import hashlib
import json
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from corpus_engine.paths import cache_folder, save_to_cache
from corpus_engine.query import Term
from corpus_engine.version import __version__

_KEPT_FROM = 100
"""The number of texts in an OR from which its count is worth keeping."""


def cached_counts(
    scope: str,
    names: Iterable[str],
    spell_out: Callable[[str], Term],
    count_many: Callable[[list[tuple[Term]]], list[int]],
) -> list[int]:
    """Return the count of each named term, spelling out only those that are not on disk.

    `scope` says what is counted, by fingerprint and unit. A name must always mean the same term.
    """
    key = hashlib.sha256(f"{scope} {__version__}".encode()).hexdigest()
    file, names = cache_folder() / "concept-counts" / key[:32], list(names)
    kept = _read_counts(file)
    terms = {name: spell_out(name) for name in names if name not in kept}
    counts = dict(zip(terms, count_many([(term,) for term in terms.values()]), strict=True))
    if large := {name: counts[name] for name in terms if len(terms[name]) >= _KEPT_FROM}:
        _write_counts(file, kept | large)
    counts |= kept
    return [counts[name] for name in names]


def _read_counts(file: Path) -> dict[str, int]:
    """Return the counts in a file, or none if it is absent or damaged."""
    with suppress(OSError):
        checksum, _, body = file.read_bytes().partition(b"\n")
        if checksum == b"%d" % zlib.crc32(body):
            return dict(json.loads(body))
    return {}


def _write_counts(file: Path, counts: dict[str, int]) -> None:
    """Save counts under a checksum, or do nothing if the cache cannot be written."""
    body = json.dumps(counts).encode()
    content = b"%d\n%b" % (zlib.crc32(body), body)
    save_to_cache(file, lambda scratch: scratch.write_bytes(content))
