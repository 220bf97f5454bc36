"""Measure how well scores agree with human ratings: Pearson and Spearman, with 95% intervals.

"finite" is the number of pairs with evidence; the others rank last. "informed" is the number that
the corpus had something to say of, and "ontology alone" is the figure with no corpus at all.

examples:
  hitcount evaluate mc28 gm30
  hitcount evaluate ratings.csv -m npmi -m jcn-cic -s simplewiki --unit passage
  hitcount evaluate mc28 -m lin -m lin-cic --misses 5 --plot mc28.png
  hitcount evaluate mc28 -m jcn -m jcn-cic --differences --format latex
  hitcount evaluate ratings.csv -m npmi -s simplewiki --growth --plot growth.png
"""

import argparse
import sys

from measures.cli.measure_options import (
    add_measures,
    add_seed,
    add_settings,
    say_what_a_record_leaves_out,
    settings_keywords,
)
from measures.cli.options import (
    add_columns,
    add_record,
    add_source,
    keywords,
    open_with_options,
    using_source,
)
from measures.cli.output import FORMATS, add_format, add_output, progress, say, show
from measures.evaluation.agreement import evaluate
from measures.evaluation.correlation import SIGNIFICANCE
from measures.figures import PLOT_SUFFIXES
from measures.results import Table, readable

_FOR_READING = {"table": Table.to_text, "markdown": Table.to_markdown, "latex": Table.to_latex}
_NOTES = {"table": "Note: {}\n", "markdown": "\nNote: {}\n", "latex": "% Note: {}\n"}


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "benchmarks", nargs="+", metavar="BENCHMARK", help="mc28, gm30, or a file of rated pairs"
    )
    add_columns(parser)
    add_measures(parser)
    details = parser.add_mutually_exclusive_group()
    details.add_argument(
        "--misses",
        type=int,
        nargs="?",
        const=10,
        metavar="N",
        help="list each measure's N worst pairs (alone: 10); TSV and JSON then hold only these",
    )
    details.add_argument(
        "--differences",
        action="store_true",
        help="test each two measures against each other; TSV and JSON then hold only these",
    )
    details.add_argument(
        "--growth",
        action="store_true",
        help="repeat on ever larger samples of the index; TSV and JSON then hold only these",
    )
    add_output(
        parser, "--plot", PLOT_SUFFIXES, "draw scores against ratings, or the growth: png, svg, pdf"
    )
    add_seed(parser)
    add_source(parser)
    add_record(parser)
    add_format(parser, FORMATS | _FOR_READING)
    add_settings(parser)


def run(args: argparse.Namespace) -> None:
    options = settings_keywords(args)
    options |= keywords(args, "columns", "seed", "misses", "differences", "growth")
    opened = open_with_options(args.source, args)
    with using_source(args, opened) as source, progress("evaluating") as report:
        say_what_a_record_leaves_out(args, opened)
        found = evaluate(args.benchmarks, args.measures, source, progress=report, **options)
    if args.plot:
        with progress("plotting"):
            found.plot(args.plot, force=args.force)
    if args.format not in _FOR_READING:
        show(found.table, args)
        for note in found.notes():
            say(note)
        return
    tables = [found.summary()] if found.details is None else [found.summary(), found.details]
    sys.stdout.write("\n".join(map(_FOR_READING[args.format], tables)))
    for note in found.notes():
        sys.stdout.write(_NOTES[args.format].format(readable(note)))
    if found.differences:
        say(f"letters: the keys of the measures beaten (p < {SIGNIFICANCE})")
