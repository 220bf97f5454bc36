"""The `hitcount` command: parse, call the library, render.

A command is a module here with `arguments(parser)` and `run(args)`, and a docstring that ends in
examples. Only the chosen one is imported, and argparse does the parsing, because start-up time is
most of what one count costs.
"""

import argparse
import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from corpus_engine import HitcountError, InputError, __version__
from corpus_engine.outputs import all_or_nothing
from measures.cli.output import check_outputs, printing_log, say

COMMANDS = {
    "index": "build an index from a corpus",
    "info": "describe or check a source, or list the indexes",
    "count": "count the hits of queries, exactly",
    "search": "show the best hits of a query, with highlights",
    "ngrams": "list what fills a pattern, by frequency",
    "concordance": "show every match of a query in its context",
    "collocates": "rank the words that stand around a term",
    "score": "score pairs of terms",
    "matrix": "score all pairs of a list of terms",
    "neighbours": "find the terms closest to a term",
    "evaluate": "measure agreement with human ratings",
    "reproduce": "run both papers' experiments beside their published figures",
    "disambiguate": "pick the sense of a word from its context",
    "validate": "judge mappings between two ontologies",
    "coherence": "score the word lists of a topic model",
    "compare": "compare sources side by side",
    "rerun": "repeat the run that made a record, and check its result",
    "serve": "serve the explorer page and the search API",
}
_EXAMPLES = """examples:
  hitcount score car automobile
  hitcount index simplewiki
  hitcount count '"hot dog" AND mustard' -s simplewiki
  hitcount score --help"""


class _StoreOnce(argparse.Action):
    """Stores an option's value, and refuses a second one that would replace it in silence."""

    is_given = False

    def __call__(self, parser: Any, namespace: Any, values: Any, option: str | None = None) -> None:
        if option and self.is_given and vars(namespace)[self.dest] != values:
            parser.error(f"{option} is given twice, but this command takes one")
        self.is_given = True
        setattr(namespace, self.dest, values)


class _ArgumentParser(argparse.ArgumentParser):
    """A parser that raises its errors, and refuses a repeated option."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.register("action", None, _StoreOnce)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def program() -> int:
    """Run `main` as a whole process, tuned for a quick start and exit."""
    # Otherwise importing NumPy leaves threads spinning on every core for about 0.1 s.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status. An error is printed, not raised."""
    for stream, errors in ((sys.stdout, "replace"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors, newline="\n")
    try:
        _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all that it wants. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    except HitcountError as error:
        return _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except MemoryError:
        return _fail("out of memory. Try a smaller input, or fewer --jobs.", 1)
    return 0


def _dispatch(argv: list[str]) -> None:
    """Parse the arguments and run the command that they name, or else print the help."""
    for text in argv:
        # Python keeps bytes that it cannot decode as surrogates, which no token has.
        if any("\udc80" <= char <= "\udcff" for char in text) and not Path(text).exists():
            raise InputError(f"the argument {text!a} is not valid text. Use a UTF-8 terminal.")
    layout = argparse.RawDescriptionHelpFormatter
    if argv and argv[0] in COMMANDS:
        command = import_module(f"{__name__}.{argv[0]}")
        description, heading, examples = (command.__doc__ or "").partition("examples:")
        parser = _ArgumentParser(
            f"hitcount {argv[0]}",
            description=description,
            epilog=heading + examples,
            formatter_class=layout,
            allow_abbrev=False,
        )
        command.arguments(parser)
        # Intermixed parsing, which lets options stand between terms, loses a leading `--`.
        parse = parser.parse_args if "--" in argv else parser.parse_intermixed_args
        _run(command.run, parse(argv[1:]))
        return
    parser = _ArgumentParser(
        "hitcount",
        description="Exact, repeatable hit counts, and the semantic measures computed from them.",
        epilog=_EXAMPLES,
        formatter_class=layout,
    )
    parser.add_argument("--version", action="version", version=f"hitcount {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    parser.parse_args(argv)
    parser.print_help()


def _run(command: Callable[[argparse.Namespace], None], args: argparse.Namespace) -> None:
    """Run a command, and put its output files in place only if it succeeds."""
    closed = None
    with printing_log(), all_or_nothing():
        check_outputs(args)
        try:
            command(args)
        except BrokenPipeError as error:
            closed = error  # As in `| head`, which is no reason to lose a finished record.
    if closed:
        raise closed


def _fail(message: str, status: int) -> int:
    """Print an error, and return the exit status."""
    say(f"error: {message}")
    return status
