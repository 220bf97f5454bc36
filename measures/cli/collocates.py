"""Rank the words that stand around a term, from exact counts of their occurrences.

examples:
  hitcount collocates volcano -s simplewiki
  hitcount collocates "hot dog" --window 3 -m log-likelihood
  hitcount collocates tea -m pmi --min-joint 5 --limit 0 --format tsv
"""

import argparse

from measures.cli.options import (
    add_integer,
    add_source,
    keywords,
    open_for_occurrences,
    using_source,
)
from measures.cli.output import add_format, say, show
from measures.tasks.usage import COLLOCATE_MEASURES, COLLOCATE_WINDOW, LIMIT, collocates


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("term", metavar="TERM", help="a word or a phrase, taken literally")
    parser.add_argument(
        "-m",
        "--measure",
        choices=COLLOCATE_MEASURES,
        default=COLLOCATE_MEASURES[0],
        help=f"what ranks the words (default: {COLLOCATE_MEASURES[0]})",
    )
    add_integer(parser, "--window", "the tokens on each side of the term", COLLOCATE_WINDOW)
    add_integer(parser, "--min-joint", "leave out words that are in the windows less often", 1)
    add_integer(parser, "--limit", "how many to show, or 0 for all", LIMIT)
    add_source(parser, default_unit=None)
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    options = keywords(args, "window", "limit", "min_joint")
    with using_source(args, open_for_occurrences(args)) as source:
        rows = collocates(args.term, args.measure, source, **options)
    summary = "{term}: {matches:,} × in the corpus, {window_tokens:,} tokens around it"
    say(summary.format_map(rows.provenance))
    show(rows, args)
