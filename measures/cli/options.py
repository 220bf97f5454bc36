"""The options that choose a source and read users' files, the same in every command."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from corpus_engine import InputError
from corpus_engine.protocols import Source, TextSource
from corpus_engine.sources import open_source
from corpus_engine.units import DOCUMENT
from measures.cli.output import add_output, say

Other = TypeVar("Other")

_SOURCES = (
    "builtin, an index's name or folder, a slice such as 'NAME[year=1990..]', a table of counts, "
    "a frequency list, web1t, whoosh:DIR or live:NAME (default: $HITCOUNT_SOURCE, or else builtin)"
)


def add_source(
    parser: argparse.ArgumentParser, *, default_unit: str | None = DOCUMENT, several: bool = False
) -> None:
    """Declare `-s`, which sets `source`, or `sources` if it may be repeated."""
    if several:
        help = f"once or more: {_SOURCES}"
        parser.add_argument(
            "-s", "--source", dest="sources", action="append", metavar="SOURCE", help=help
        )
    else:
        parser.add_argument("-s", "--source", help=_SOURCES)
    if default_unit:
        add_unit(parser, default_unit)
    add_encoding(parser)


def add_unit(parser: argparse.ArgumentParser, default: str = DOCUMENT) -> None:
    parser.add_argument(
        "--unit", help=f"what one hit is: document, passage or passage:N (default: {default})"
    )


def add_record(parser: argparse.ArgumentParser) -> None:
    help = "save the run and every count used, so that hitcount rerun FILE needs no index"
    add_output(parser, "--record", (), help)
    parser.add_argument(
        "--record-inputs",
        choices=("yes", "no"),
        default="yes",
        help="whether the record holds the rows of input files, or only checksums (default: yes)",
    )
    parser.set_defaults(recorded_command=parser.prog)


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="work on this Dask scheduler's cluster, which must see the same files",
    )


def parse_columns(text: str) -> list[str]:
    return [column.strip() for column in text.split(",")]


def add_columns(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--columns",
        type=parse_columns,
        metavar="A,B,...",
        help="the file's columns to read, by header name or by number from 1 (default: detected)",
    )
    add_encoding(parser)


def add_encoding(parser: argparse._ActionsContainer) -> None:
    """Declare `--encoding`, unless another option that reads a file has done so."""
    with suppress(argparse.ArgumentError):
        parser.add_argument(
            "--encoding",
            metavar="NAME",
            help="of text files with no byte-order mark, such as windows-1252 (default: utf-8)",
        )


def announce_source(source: Source) -> Source:
    say(f"source: {source.name} ({source.unit}, N = {source.total:,})")
    return source


def open_with_options(name: str | None, args: argparse.Namespace) -> Source:
    """Open a source in the unit and the encoding that the options give."""
    return open_source(name, vars(args).get("unit"), encoding=vars(args).get("encoding"))


@contextmanager
def using_source(args: argparse.Namespace) -> Iterator[Source]:
    """Yield the source that `-s` names, announce_source on stderr, and recorded if that is asked for."""
    with using_sources(args, [open_with_options(args.source, args)]) as (source,):
        yield source


@contextmanager
def using_sources(
    args: argparse.Namespace, opened: Sequence[Source | Other], *, announce: bool = True
) -> Iterator[list[Source | Other]]:
    """Yield the sources as `using_source` does, and any other items as they are."""
    ready, given = list(opened), vars(args)
    places = {at: item for at, item in enumerate(opened) if isinstance(item, Source)}
    records = _record_paths(given.get("record"), list(places))
    with ExitStack() as stack:
        for at, source in places.items():
            if announce:
                announce_source(source)
            if scheduler := given.get("scheduler"):
                source = stack.enter_context(source.on_cluster(scheduler))
            ready[at] = stack.enter_context(recorded(source, records.get(at), args))
        yield ready


def _record_paths(name: str | None, places: list[int]) -> dict[int, Path]:
    """Return a path for each source. A record holds one, so several are numbered as their -s."""
    if name is None:
        return {}
    if not places:
        raise InputError("there is nothing to record: published scores have no counts.")
    path = Path(name)
    if len(places) == 1:
        return {places[0]: path}
    return {at: path.with_stem(f"{path.stem}-{at + 1}") for at in places}


@contextmanager
def recorded(source: Source, path: Path | None, args: argparse.Namespace) -> Iterator[Source]:
    if path is None:
        yield source
        return
    from corpus_engine.sources.record import recording

    unsaid = {*args.outputs, "outputs", "force", "recorded_command", "record_inputs", "scheduler"}
    settings = {k: v for k, v in vars(args).items() if v is not None and k not in unsaid}
    settings["command"] = args.recorded_command
    is_open = settings.get("measures", ["all"]) in ([], ["all"])
    scores_all = args.recorded_command in ("hitcount score", "hitcount evaluate") and is_open
    if scores_all and isinstance(source, TextSource):
        say("a record leaves out similarity and relatedness, which need the index, unless named.")
    keeps = args.record_inputs == "yes"
    with recording(source, path, settings=settings, record_inputs=keeps, force=args.force) as made:
        yield made
