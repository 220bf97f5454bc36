"""What answers counts, and how a user names it."""

import os
import re
from importlib import import_module
from pathlib import Path
from typing import TypeAlias

from corpus_engine.errors import InputError, SourceError
from corpus_engine.outputs import is_sealed, note_input
from corpus_engine.paths import PathLike, indexes_folder
from corpus_engine.protocols import Source, TextSource

SourceLike: TypeAlias = Source | PathLike | None

# Each is a module with `open_named(name: str, unit: str | None) -> Source`.
PREFIXES = {"whoosh": "whoosh.reference", "live": "sources.live.source"}
TABLE_SUFFIXES = (".tsv", ".csv", ".txt", ".xlsx")


def open_source(
    name: PathLike | None = None, unit: str | None = None, *, encoding: str | None = None
) -> Source:
    """Open `builtin`, an index, a table, a frequency list, `web1t`, `whoosh:DIR` or `live:NAME`.

    With no name, `$HITCOUNT_SOURCE` or else `builtin`. `NAME[year=1900..1945]` is a slice, and
    `NAME@FINGERPRINT` insists on a fingerprint that starts so. With no unit, documents, or the
    unit that the source was recorded in. `encoding` is that of a table or a list.
    """
    text = os.fspath(name) if name is not None else os.environ.get("HITCOUNT_SOURCE") or "builtin"
    text, pin = _split_ending(text, r"(.+)@([0-9a-fA-F]+)")
    text, conditions = _split_ending(text, r"([^\[]+)\[(.*)\]")
    source = _open_by_kind(text, unit, encoding)
    source = source if conditions is None else source.sliced(conditions)
    if pin is not None:
        _check_pin(source, pin)
    return as_source(source)


def as_source(source: SourceLike, unit: str | None = None) -> Source:
    """Return an open source as it is, or open the one named; in `unit`, if one is given."""
    if not isinstance(source, Source):
        return open_source(source, unit)
    if source.location is not None:
        note_input(source.location)
    return source if unit is None else source.with_unit(unit)


def _split_ending(text: str, ending: str) -> tuple[str, str | None]:
    """Take an ending off a name, unless the whole name is that of a file."""
    match = None if os.path.exists(text) else re.fullmatch(ending, text, re.DOTALL)  # noqa: PTH110
    return (match[1], match[2]) if match else (text, None)


def _check_pin(source: Source, pin: str) -> None:
    """Raise `SourceError` unless the source's fingerprint starts with `pin`."""
    found = source.describe().get("fingerprint")
    if (found or "").startswith(pin.lower()):
        return
    may_be_older = isinstance(source, TextSource) and source.token_rule.version > 1
    advice = " If that was published under token rule 1, build the index with `token_rule=1`."
    raise SourceError(
        f"{source.name} has the fingerprint {found or '(none)'}, not {pin}: "
        f"it is not the corpus that was asked for.{advice if may_be_older else ''}"
    )


def _open_by_kind(text: str, unit: str | None, encoding: str | None) -> Source:
    """Open a name that has no slice or pin. Only the module for its kind is imported."""
    prefix, colon, rest = text.partition(":")
    if colon and prefix in PREFIXES:
        return _open_external(PREFIXES[prefix], rest, unit, text)
    path = Path(text)
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix == ".toml":
        return _open_external(PREFIXES["live"], text, unit, text)
    if path.is_file() or suffix in TABLE_SUFFIXES:
        return _open_table(text, unit, encoding)
    if text == "web1t" and not (path.exists() or (indexes_folder() / text).exists()):
        from corpus_engine.sources.frequency_list import open_web1t

        return open_web1t(unit)
    from corpus_engine.sources.local import open_named

    return open_named(text, unit)


def _open_external(module: str, name: str, unit: str | None, shown: str) -> Source:
    """Open a source that is more than data, which a rerun may not do."""
    if is_sealed():
        raise InputError(f"a record may not name {shown}, which calls a service or runs code.")
    source: Source = import_module(f"corpus_engine.{module}").open_named(name, unit)
    return source


def _open_table(name: str, unit: str | None, encoding: str | None) -> Source:
    """Open a file as a record, or else a table of hits, or else a frequency list."""
    from corpus_engine.sources import frequency_list, replay, table

    sheet = replay.read_counts_sheet(name, encoding)
    return (
        replay.from_sheet(name, sheet, unit)
        or table.from_sheet(name, sheet, unit)
        or frequency_list.from_sheet(name, sheet, unit)
    )
