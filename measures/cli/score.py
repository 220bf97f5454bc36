"""Score a pair of terms, a file of pairs or a set of terms, by hit counts and a taxonomy.

The column "support" is the smallest count that a score rests on. For a plot, see evaluate --plot
(scores against ratings) and matrix --plot (a list of terms).

examples:
  hitcount score car automobile
  hitcount score "hot dog" mustard -m npmi -m nwd -s simplewiki --unit passage
  hitcount score coast shore -m jcn-cic --explain
  hitcount score red green blue -m nwd
  hitcount score --pairs pairs.xlsx --forms inflected --format tsv --record counts.tsv
  hitcount score Paper Article -m rel --ontology cmt.owl --right ekaw.owl
"""

import argparse

from corpus_engine import InputError
from measures.catalogue import MEASURES, named
from measures.cli.measure_options import (
    add_measures,
    add_settings,
    say_what_a_record_leaves_out,
    settings_keywords,
)
from measures.cli.options import (
    add_columns,
    add_record,
    add_scheduler,
    add_source,
    open_with_options,
    using_source,
)
from measures.cli.output import add_format, progress, show
from measures.scoring import explain_pairs, score_pairs, score_sets


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "terms",
        nargs="*",
        metavar="TERM",
        help="two words, phrases or identifiers; with -m nwd, a set of any size",
    )
    parser.add_argument(
        "--pairs", metavar="FILE", help="a text table or .xlsx with two terms in each row"
    )
    add_columns(parser)
    add_measures(parser)
    parser.add_argument(
        "--explain", action="store_true", help="show the subsumer, the counts and the formula"
    )
    add_source(parser)
    add_record(parser)
    add_scheduler(parser)
    add_format(parser)
    add_settings(parser)


def run(args: argparse.Namespace) -> None:
    is_set = len(args.terms) > 2 and args.pairs is None and _is_only_nwd(args.measures)
    if not is_set and len(args.terms) != (2 if args.pairs is None else 0):
        raise InputError(
            'give either two terms or --pairs FILE. Quote a phrase: hitcount score "hot dog" bun. '
            "To score more terms as one set, add -m nwd."
        )
    if is_set and args.explain:
        raise InputError("--explain is for pairs. hitcount count gives the counts of a set.")
    options, call = settings_keywords(args), explain_pairs if args.explain else score_pairs
    opened = open_with_options(args.source, args)
    with using_source(args, opened) as source:
        say_what_a_record_leaves_out(args, opened)
        if is_set:
            table = score_sets([args.terms], source, **options)
        elif args.pairs is None:
            table = call([args.terms], args.measures, source, columns=args.columns, **options)
        else:
            with progress("scoring") as report:
                options |= {"columns": args.columns, "progress": report}
                table = call(args.pairs, args.measures, source, **options)
    show(table, args)


def _is_only_nwd(names: list[str] | None) -> bool:
    """Return whether `nwd`, the one measure of sets, is all that `-m` asks for."""
    return named(names, MEASURES.values()) == [MEASURES["nwd"]]
