"""Score how well the top words of each topic of a topic model go together.

TOPICS has a topic on each line, most probable word first. The output of MALLET, gensim,
scikit-learn, BERTopic and OCTIS is read as it is.

examples:
  hitcount coherence topics.txt -s simplewiki
  hitcount coherence topics.txt -m npmi -m umass --top 20 --format tsv
  hitcount coherence model.csv --columns keywords,name
"""

import argparse
import math
from statistics import fmean

from measures.cli.options import (
    add_columns,
    add_integer,
    add_record,
    add_source,
    keywords,
    using_source,
)
from measures.cli.output import add_format, progress, say, show
from measures.tasks.coherence import COHERENCES, coherence, measure_names


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "topics", metavar="TOPICS", help="a file of topics, or - for standard input"
    )
    parser.add_argument(
        "-m",
        "--measure",
        action="append",
        metavar="NAME",
        help=f"{', '.join(COHERENCES)}; may be repeated (default: npmi)",
    )
    add_integer(parser, "--top", "words of each topic", 10)
    add_columns(parser)
    add_source(parser, default_unit="passage:10 for npmi and uci, document for umass")
    add_record(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    names = measure_names(args.measure or "npmi")
    # Each measure has its own default unit. The source is opened in that of the first.
    unit, args.unit = args.unit, args.unit or COHERENCES[names[0]].unit
    with using_source(args) as source, progress("scoring"):
        options = keywords(args, "top", "columns", "encoding")
        table = coherence(args.topics, names, source, unit=unit, **options)
    show(table, args)
    for name, counted in table.provenance["settings"]["units"].items():
        values = [row["value"] for row in table if row["measure"] == name]
        if scored := [value for value in values if not math.isnan(value)]:
            topics = f"{len(scored):,} of {len(values):,} topics"
            say(f"mean {name}: {fmean(scored):.4f} ({counted}, {topics})")
