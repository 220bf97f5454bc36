"""Score and judge mappings between the terms of two ontologies.

MAPPINGS is in the OAEI Alignment format or SSSOM, or is a table of two columns, whose terms are
labels, IRIs or CURIEs. An ontology is wordnet, nltk:NAME or a file.

examples:
  hitcount validate found.rdf --left cmt.owl --right ekaw.owl
  hitcount validate found.tsv --left mouse.owl --right human.owl --sssom judged.sssom.tsv
  hitcount validate found.rdf --left cmt.owl --right ekaw.owl --reference true.rdf --summary
  hitcount validate found.rdf --left cmt.owl --right ekaw.owl --method paper -s simplewiki
"""

import argparse
from collections import Counter

from measures.cli.options import add_columns, add_record, add_source, keywords, using_source
from measures.cli.output import add_format, add_output, progress, say, say_table, show
from measures.tasks.validation import SSSOM_SUFFIXES, THRESHOLDS, validate


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "mappings", metavar="MAPPINGS", help="a file, or - for a table on standard input"
    )
    parser.add_argument("--left", required=True, metavar="ONTOLOGY", help="that of the subjects")
    parser.add_argument("--right", required=True, metavar="ONTOLOGY", help="that of the objects")
    parser.add_argument("--language", default="en", help="of the labels (default: en)")
    parser.add_argument(
        "--method",
        choices=THRESHOLDS,
        default="evidence",
        help="evidence weighs labels, rivals and neighbours; paper is rel alone "
        "(default: evidence)",
    )
    defaults = ", ".join(f"{value} for {method}" for method, value in THRESHOLDS.items())
    parser.add_argument(
        "--threshold", type=float, help=f"the least value of a valid mapping (default: {defaults})"
    )
    parser.add_argument(
        "--reference",
        metavar="FILE",
        help="the true mappings: report accuracy, precision, recall, AUC and the best threshold",
    )
    parser.add_argument(
        "--summary", action="store_true", help="print that report in place of the mappings"
    )
    add_output(parser, "--sssom", SSSOM_SUFFIXES, "also write SSSOM, with confidences")
    add_columns(parser)
    add_source(parser)
    add_record(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    options = keywords(args, "method", "threshold", "reference", "summary", "language")
    options |= keywords(args, "columns", "encoding", "sssom", "force")
    with using_source(args) as source, progress("judging") as report:
        table = validate(args.mappings, args.left, args.right, source, progress=report, **options)
    show(table.table, args)
    verdicts = Counter(table.column("valid"))
    say(f"{verdicts[True]:,} valid, {verdicts[False]:,} invalid, {verdicts[None]:,} not judged")
    if table.quality and not args.summary:
        say_table(table.quality)
