"""Repeat the run that made a record, print its rows, and check them against the record.

It needs no index and no network, unless the record says that it does. The exit status is 1 if the
result differs. With -s, the same experiment runs on another source, beside the recorded numbers.

examples:
  hitcount rerun counts.tsv
  hitcount rerun counts.tsv -s enwiki --format tsv
"""

import argparse
import sys

from corpus_engine import SourceError
from measures.cli.options import add_encoding, open_with_options
from measures.cli.output import add_format, say, show
from measures.tasks.rerun import rerun


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("record", metavar="RECORD", help="a file that --record wrote")
    parser.add_argument("-s", "--source", help="run on this source, in place of the recorded one")
    parser.add_argument(
        "--input",
        dest="inputs",
        action="append",
        default=[],
        metavar="FILE",
        help="a file that the record names but does not hold (default: found beside the record)",
    )
    add_encoding(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    source = None if args.source is None else open_with_options(args.source, args)
    result = rerun(args.record, source, inputs=args.inputs, encoding=args.encoding, check=False)
    for at, table in enumerate([result] if args.format == "json" else result.tables):
        sys.stdout.write("\n" if at else "")
        show(table, args)
    sys.stdout.flush()
    if result.provenance["rerun"]["same_source"] and not result.matches:
        raise SourceError(result.summary)
    say(result.summary)
