"""List the texts that a pattern matches, with their exact counts, commonest first.

examples:
  hitcount ngrams '"fruits such as *"' -s simplewiki
  hitcount ngrams '"* of war|peace"' --limit 10
  hitcount ngrams '"*"' --limit 0 --format tsv      (the whole word list)
"""

import argparse
import sys

from measures.cli.options import add_integer, add_source, open_for_occurrences, using_source
from measures.cli.output import add_format, say, show, show_parts
from measures.tasks.usage import LIMIT, LongList, ngrams


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "pattern",
        metavar="PATTERN",
        help="a phrase in double quotes, whose parts may be *, prefix* or this|that",
    )
    add_integer(parser, "--limit", "how many to show, or 0 for all", LIMIT)
    add_source(parser, default_unit=None)
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    with using_source(args, open_for_occurrences(args)) as source:
        rows = ngrams(args.pattern, source, limit=args.limit)
    if not rows:
        say(f"nothing matches {rows.provenance['pattern']}")
    if not isinstance(rows, LongList):
        show(rows, args)
    elif args.format == "tsv":
        sys.stdout.writelines(rows.tsv_parts())
    else:
        show_parts(rows.parts(), args)
