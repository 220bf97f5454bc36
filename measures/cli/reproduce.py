"""Run both papers' experiments on a source, and print our figures beside theirs.

It counts documents, passages, and passages with inflected forms; with --unit, that unit alone.

examples:
  hitcount reproduce -s simplewiki
  hitcount reproduce -s simplewiki --unit passage:20 --format tsv
  hitcount reproduce -s simplewiki --record counts.tsv
"""

import argparse

from corpus_engine import MissingCount
from measures.cli.options import add_record, add_source, using_source
from measures.cli.output import add_format, progress, show
from measures.evaluation.reproduction import reproduce


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--semcor",
        action="store_true",
        help="add the disambiguation experiment, which needs NLTK's copy of SemCor",
    )
    add_source(parser)
    add_record(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    with using_source(args) as source, progress("reproducing") as report:
        table = reproduce(source, unit=args.unit, semcor=args.semcor, progress=report)
    show(table, args)
    if lacking := sum(1 for row in table if row["missing"]):
        raise MissingCount(
            f"{lacking} of the {len(table)} figures need counts that {source.name} lacks. "
            "Use an index, or a record that reproduce made."
        )
