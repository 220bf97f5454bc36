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

# Each kind is a module with `open_named(name: str, unit: str | None) -> Source`.
_INDEX, _TABLE, _LIST = "sources.local", "sources.table", "sources.frequency_list"
PREFIXES = {"whoosh": "whoosh.reference", "live": "sources.live.source"}
_NAMES = {"web1t": _LIST}
_ONLY_DATA = (_INDEX, _TABLE, _LIST)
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
    module, rest = _module_and_name(text)
    if is_sealed() and module not in _ONLY_DATA:
        raise InputError(f"a record may not name {text}, which calls a service or runs code.")
    options = {"encoding": encoding} if module == _TABLE else {}
    source: Source = import_module(f"corpus_engine.{module}").open_named(rest, unit, **options)
    source = source if conditions is None else source.sliced(conditions)
    if pin is not None:
        _check_pin(source, pin)
    return as_source(source)


def as_source(source: SourceLike, unit: str | None = None) -> Source:
    """An open source as it is, or the one that a name stands for; in `unit`, if one is given."""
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


def _module_and_name(text: str) -> tuple[str, str]:
    """Return the module that opens a source, and the source's name without its prefix."""
    prefix, colon, rest = text.partition(":")
    if colon and prefix in PREFIXES:
        return PREFIXES[prefix], rest
    path = Path(text)
    if text in _NAMES and not (path.exists() or (indexes_folder() / text).exists()):
        return _NAMES[text], text
    if path.suffix.lower() == ".toml" and not path.is_dir():
        return PREFIXES["live"], text
    is_table = path.is_file() or (path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir())
    return _TABLE if is_table else _INDEX, text
