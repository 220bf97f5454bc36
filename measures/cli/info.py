"""Describe or check a source. With none named, list the default source and the named indexes.

examples:
  hitcount info
  hitcount info -s simplewiki
  hitcount info -s simplewiki --verify
"""

import argparse
import sys
from collections.abc import Iterator
from typing import Any

from corpus_engine import InputError, SourceError
from corpus_engine.outputs import redacted
from corpus_engine.protocols import Source
from corpus_engine.sources.local import index_names
from measures.cli.options import add_source, open_with_options
from measures.cli.output import add_format, say, show
from measures.results import Row, Table, readable

_LISTED = ["name", "fingerprint", "documents", "tokens", "bytes", "note"]
_SHORT_FINGERPRINT = 12
_MOST_ITEMS = 10


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="SOURCE", help="the same as -s SOURCE")
    parser.add_argument("--verify", action="store_true", help="check every byte of the source")
    add_source(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    if args.source and args.name and args.source != args.name:
        raise InputError(f"info describes one source. Choose {args.name} or {args.source}.")
    if name := args.source or args.name:
        source = _open_and_verify(name, args)
        show_facts(source_facts(source), source, args)
        return
    rows = list(_source_rows(args))
    show(Table(rows, _LISTED), args)
    if args.verify and (notes := [row["note"] for row in rows if row["note"]]):
        raise SourceError(notes[0])


def source_facts(source: Source) -> Row:
    """Return a source's description, with the most important facts first."""
    first = {"name": redacted(source.name), "fingerprint": None, "documents": None, "tokens": None}
    return first | {"unit": source.unit, "total": source.total} | source.describe()


def show_facts(facts: Row, source: Source, args: argparse.Namespace) -> None:
    """Print facts: nested in JSON, as one row in TSV, and a line each for people."""
    if args.format == "table":
        facts = dict(_flatten(facts))
    if args.format != "json":
        facts = {name: _on_one_line(value) for name, value in facts.items()}
    if args.format != "table":
        show(Table([facts], provenance=source.provenance()), args)
        return
    width = max(map(len, facts))
    for name, value in facts.items():
        if value not in (None, ""):
            sys.stdout.write(f"{name:<{width}}  {readable(value)}\n")


def _open_and_verify(name: str | None, args: argparse.Namespace) -> Source:
    """Open a source, and check every byte of it if `--verify` was given."""
    source = open_with_options(name, args)
    if args.verify:
        source.verify()
        say(f"verified: every byte of {source.name} is as it was written")
    return source


def _source_rows(args: argparse.Namespace) -> Iterator[Row]:
    """Yield a row for the default source and each named index, with any error as its note."""
    seen = set()
    for name in (None, *index_names()):
        if name in seen:
            continue
        try:
            facts = source_facts(_open_and_verify(name, args))
        except SourceError as error:
            facts = {"name": name, "note": str(error)}
        if args.format == "table" and facts.get("fingerprint"):
            facts["fingerprint"] = facts["fingerprint"][:_SHORT_FINGERPRINT]
        seen.add(facts["name"])
        yield {column: facts.get(column) for column in _LISTED}


def _flatten(facts: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield nested facts with dotted names."""
    for name, value in facts.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _on_one_line(value: Any) -> Any:
    """Return a dict or a list as one line of text."""
    if isinstance(value, dict):
        return ", ".join(
            f"{key} {_on_one_line(item)}" for key, item in value.items() if item is not None
        )
    if isinstance(value, list):
        more = [f"and {len(value) - _MOST_ITEMS:,} more"] if len(value) > _MOST_ITEMS else []
        return "; ".join([str(_on_one_line(item)) for item in value[:_MOST_ITEMS]] + more)
    return value
