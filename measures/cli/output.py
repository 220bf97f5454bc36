"""A command's output: rows on stdout, messages and progress on stderr, and its files."""

import argparse
import ast
import logging
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import TYPE_CHECKING

from corpus_engine.outputs import check_output, redacted
from measures.results import Row, Table, readable, to_json

if TYPE_CHECKING:
    from corpus_engine.protocols import Progress

_KEYWORD = re.compile(r"`([a-z][a-z_]*)(?:=([^`]*))?`")
_REPEATED = ("--measures", "--fields", "--sources", "--text-columns", "--inputs")
"""Keywords that take a list, whose options are repeated and so named in the singular."""

FORMATS: dict[str, Callable[[Table], str]] = {
    "table": lambda table: table.to_text(),
    "tsv": lambda table: table.to_tsv(),
    "json": lambda table: table.to_json(),
}


def add_format(parser: argparse.ArgumentParser, formats: Iterable[str] = FORMATS) -> None:
    """Declare `--format`."""
    parser.add_argument(
        "--format", choices=formats, default="table", help="how to print the rows (default: table)"
    )


def show(table: Table, args: argparse.Namespace) -> None:
    """Print a table on stdout, in the `--format` that was asked for."""
    sys.stdout.write(FORMATS[args.format](table))


def show_parts(
    parts: Iterable[Table], args: argparse.Namespace, facts: Callable[[], Row] = dict
) -> None:
    """Print a table that comes in parts, each as soon as it is ready.

    There is at least one part. All have the columns and the provenance of the first, to which
    `facts` adds what is known only at the end.
    """
    parts = iter(parts)
    first = next(parts)
    if args.format != "json":
        show(first, args)
        for part in parts:
            sys.stdout.write(FORMATS[args.format](part).partition("\n")[2])
        return
    sys.stdout.write('{"rows": [')
    for at, part in enumerate(filter(None, chain([first], parts))):
        sys.stdout.write((", " if at else "") + to_json(part)[1:-1])
    print(f'], "provenance": {to_json(first.provenance | redacted(facts()))}}}')


def say(message: str) -> None:
    """Print one line on stderr, with the library's keywords spelled as options."""
    print(readable(_KEYWORD.sub(_as_option, message)), file=sys.stderr)


def say_table(table: Table) -> None:
    """Print a table on stderr."""
    for line in str(table).splitlines():
        say(line)


def match_marks() -> tuple[str, str]:
    """Return what is printed before and after a match: colour on a terminal, or else brackets."""
    is_coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return ("\x1b[1;33m", "\x1b[0m") if is_coloured else ("[", "]")


def _as_option(keyword: re.Match[str]) -> str:
    """Turn `text_column=2` into `--text-column 2`, in a form that a shell takes as it stands."""
    option, value = f"--{keyword[1].replace('_', '-')}", keyword[2]
    option = option[:-1] if option in _REPEATED else option
    if option == "--record-inputs":
        return f"{option} {'no' if value == 'False' else 'yes'}"
    if value in (None, "True"):
        return option
    if value == "False":
        return f"--no-{option[2:]}"
    with suppress(ValueError, SyntaxError):
        literal = ast.literal_eval(value)
        items = literal if isinstance(literal, list | tuple) else [literal]
        value = shlex.quote(",".join(map(str, items)))
    return f"{option} {value}"


class _StderrHandler(logging.Handler):
    """Prints the library's log through `say`."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        say(vars(record).get("prefix", prefix) + record.getMessage())


@contextmanager
def printing_log() -> Iterator[None]:
    """Print what the library logs during the block."""
    logger, handler = logging.getLogger("hitcount"), _StderrHandler()
    level, propagates = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagates


def add_output(
    parser: argparse.ArgumentParser, option: str, suffixes: Sequence[str], help: str
) -> None:
    """Declare a file that the command writes, and with the first of them `--force`."""
    metavar = f"FILE{suffixes[0]}" if len(suffixes) == 1 else "FILE"
    name = parser.add_argument(option, metavar=metavar, help=help).dest
    outputs = parser.get_default("outputs") or {}
    if not outputs:
        parser.add_argument(
            "--force", action="store_true", help="replace a file that hitcount did not write"
        )
    parser.set_defaults(outputs=outputs | {name: suffixes})


def check_outputs(args: argparse.Namespace) -> None:
    """Refuse, before any work, an output that may not be written."""
    given = vars(args)
    outputs = given.get("outputs", {})
    if not any(given[name] for name in outputs):
        return
    values = (v if isinstance(v, list) else [v] for k, v in given.items() if k not in outputs)
    texts = [text for value in values for text in value if isinstance(text, str)]
    inputs = [text for text in texts if text == "-" or os.path.isfile(text)]  # noqa: PTH113
    for name, suffixes in outputs.items():
        if given[name] is not None:
            check_output(given[name], force=args.force, inputs=inputs, suffixes=suffixes)


@contextmanager
def progress(label: str) -> Iterator["Progress"]:
    """Yield `report(done, total)`, which draws a progress bar if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress as Bar
    from rich.progress import TimeElapsedColumn

    columns = (*Bar.get_default_columns(), TimeElapsedColumn())
    with Bar(*columns, console=Console(stderr=True, soft_wrap=True), transient=True) as bar:
        task = bar.add_task(escape(label), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
