"""Rank the words that stand around a term, from exact counts of their occurrences.

examples:
  hitcount collocates volcano -s simplewiki
  hitcount collocates "hot dog" --window 3 -m log-likelihood
  hitcount collocates tea -m pmi --min-joint 5 --limit 0 --format tsv
"""

import argparse

from corpus_engine.units import OCCURRENCES
from measures.cli.options import add_source, using_source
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
    for option, default, help in [
        ("--window", COLLOCATE_WINDOW, "the tokens on each side of the term"),
        ("--min-joint", 1, "leave out words that are in the windows less often"),
        ("--limit", LIMIT, "how many to show, or 0 for all"),
    ]:
        help += f" (default: {default})"
        parser.add_argument(option, type=int, default=default, metavar="N", help=help)
    add_source(parser, default_unit=None)
    add_format(parser)
    parser.set_defaults(unit=OCCURRENCES)


def run(args: argparse.Namespace) -> None:
    options = {"window": args.window, "limit": args.limit, "min_joint": args.min_joint}
    with using_source(args) as source:
        rows = collocates(args.term, args.measure, source, **options)
    say(
        "{term}: {matches:,} × in the corpus, {window_tokens:,} tokens around it".format_map(
            rows.provenance
        )
    )
    show(rows, args)
