"""The options that commands share: choosing and recording a source, and reading users' files."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from corpus_engine import InputError
from corpus_engine.protocols import Source
from corpus_engine.sources import open_source
from corpus_engine.units import DOCUMENT, OCCURRENCES
from measures.cli.output import add_output, say

Other = TypeVar("Other")

_SOURCES = (
    "builtin, an index's name or folder, a slice such as 'NAME[year=1990..]', a table of counts, "
    "a frequency list, web1t, whoosh:DIR or live:NAME (default: $HITCOUNT_SOURCE, or else builtin)"
)


def keywords(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Return the named options, to pass on as a library call's keywords."""
    return {name: vars(args)[name] for name in names}


def add_integer(
    parser: argparse._ActionsContainer, option: str, help: str, default: int | None = None
) -> None:
    """Declare an option that takes a whole number, with any default shown in its help."""
    help += "" if default is None else f" (default: {default})"
    parser.add_argument(option, type=int, default=default, metavar="N", help=help)


def add_source(
    parser: argparse.ArgumentParser, *, default_unit: str | None = DOCUMENT, several: bool = False
) -> None:
    """Declare `-s`, `--unit` and `--encoding`.

    With `several`, `-s` may be repeated, and sets `sources`. `default_unit` is for the help; None
    is for a command that always counts occurrences, and so has no `--unit`.
    """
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


def add_unit(parser: argparse.ArgumentParser, default: str) -> None:
    """Declare `--unit`. `default` is for the help alone."""
    parser.add_argument(
        "--unit", help=f"what one hit is: document, passage or passage:N (default: {default})"
    )


def add_record(parser: argparse.ArgumentParser) -> None:
    """Declare `--record` and `--record-inputs`."""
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
    """Declare `--scheduler`, which takes the work to a Dask cluster."""
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="work on this Dask scheduler's cluster, which must see the same files",
    )


def parse_columns(text: str) -> list[str]:
    """Split the value of an option such as `--columns a,b` into names."""
    return [column.strip() for column in text.split(",")]


def add_columns(parser: argparse.ArgumentParser) -> None:
    """Declare `--columns` and `--encoding`, for a command that reads a table."""
    parser.add_argument(
        "--columns",
        type=parse_columns,
        metavar="A,B,...",
        help="the file's columns to read, by header name or by number from 1 (default: detected)",
    )
    add_encoding(parser)


def add_encoding(parser: argparse.ArgumentParser) -> None:
    """Declare `--encoding`, unless another option that reads a file has done so."""
    with suppress(argparse.ArgumentError):
        parser.add_argument(
            "--encoding",
            metavar="NAME",
            help="of text files with no byte-order mark, such as windows-1252 (default: utf-8)",
        )


def announce_source(source: Source) -> None:
    """Print the source's name, unit and total on stderr."""
    say(f"source: {source.name} ({source.unit}, N = {source.total:,})")


def open_with_options(name: str | None, args: argparse.Namespace) -> Source:
    """Open a source in the unit and the encoding that the options give."""
    return open_source(name, vars(args).get("unit"), encoding=args.encoding)


def open_for_occurrences(args: argparse.Namespace) -> Source:
    """Open the index that `-s` names in the unit of one token, and refuse any other source."""
    return open_with_options(args.source, args).text_source().with_unit(OCCURRENCES)


@contextmanager
def using_source(args: argparse.Namespace, opened: Source | None = None) -> Iterator[Source]:
    """Announce `opened`, or else the source of `-s`, and yield it as `using_sources` does."""
    opened = opened or open_with_options(args.source, args)
    announce_source(opened)
    with using_sources(args, [opened]) as (source,):
        yield source


@contextmanager
def using_sources(
    args: argparse.Namespace, opened: Sequence[Source | Other]
) -> Iterator[list[Source | Other]]:
    """Yield sources on the `--scheduler` and under `--record`, and any other items as they are."""
    ready, given = list(opened), vars(args)
    places = {at: item for at, item in enumerate(opened) if isinstance(item, Source)}
    records = _record_paths(given.get("record"), list(places))
    with ExitStack() as stack:
        for at, source in places.items():
            if scheduler := given.get("scheduler"):
                source = stack.enter_context(source.on_cluster(scheduler))
            if at in records:
                source = stack.enter_context(_recording(source, records[at], args))
            ready[at] = source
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


def _recording(
    source: Source, path: Path, args: argparse.Namespace
) -> AbstractContextManager[Source]:
    """Record a source, with the options that could change the result as the run's settings."""
    from corpus_engine.sources.record import recording

    left_out = {*args.outputs, "outputs", "force", "recorded_command", "record_inputs", "scheduler"}
    settings = {k: v for k, v in vars(args).items() if v is not None and k not in left_out}
    settings["command"] = args.recorded_command
    keeps_rows = args.record_inputs == "yes"
    return recording(source, path, settings=settings, record_inputs=keeps_rows, force=args.force)
