"""Score all pairs of a list of terms, or one list against another, with one measure.

examples:
  hitcount matrix dog cat horse car truck
  hitcount matrix --file terms.txt -m jcn-cic -s simplewiki --format tsv
  hitcount matrix --file terms.txt -m nwd --distance --format tsv
  hitcount matrix --file terms.txt --against anchors.txt -m nwd
  hitcount matrix dog cat horse car truck bus -m wup --clusters 2 --plot terms.png
"""

import argparse

from corpus_engine import InputError
from measures.cli.measure_options import add_measures, add_settings, settings_keywords
from measures.cli.options import (
    add_columns,
    add_record,
    add_scheduler,
    add_source,
    keywords,
    using_source,
)
from measures.cli.output import add_format, add_output, progress, say, show, show_parts
from measures.figures import PLOT_SUFFIXES
from measures.tasks.matrices import DEFAULT_MEASURE, matrix


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("terms", nargs="*", metavar="TERM", help="the terms; one alone is a file")
    parser.add_argument("--file", help="a file with a term on each line, or - for standard input")
    add_columns(parser)
    parser.add_argument(
        "--against", metavar="FILE", help="other terms for the columns, such as anchors"
    )
    add_measures(parser, DEFAULT_MEASURE)
    parser.add_argument(
        "--distance",
        action="store_true",
        help="give finite distances with a diagonal of 0, dropping terms that have no score",
    )
    parser.add_argument(
        "--clusters", type=int, metavar="K", help="print K groups of terms in place of the matrix"
    )
    add_output(parser, "--plot", PLOT_SUFFIXES, "draw a clustered heat map: png, svg or pdf")
    add_source(parser)
    add_record(parser)
    add_scheduler(parser)
    add_format(parser)
    add_settings(parser)


def run(args: argparse.Namespace) -> None:
    if bool(args.terms) == (args.file is not None):
        raise InputError("give either some terms or --file FILE.")
    terms = args.terms[0] if len(args.terms) == 1 else args.terms or args.file
    options = settings_keywords(args) | keywords(args, "columns", "against", "distance", "clusters")
    with using_source(args) as source, progress("scoring") as report:
        found = matrix(terms, ",".join(args.measures or ()), source, progress=report, **options)
    has_dropped = args.distance or args.clusters is not None
    for term, reason in found.unanswered.items():
        say(f"{'dropped' if has_dropped else 'no score for'} {term}: {reason}")
    table = found.table
    if args.plot:
        found.plot(args.plot, force=args.force)
    if table is found:
        parts = found.parts()
        show_parts(parts if args.format == "tsv" else (part.as_dicts() for part in parts), args)
    else:
        show(table, args)
