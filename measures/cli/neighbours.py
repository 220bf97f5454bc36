"""Find the terms of the corpus that are closest to a term.

examples:
  hitcount neighbours violin
  hitcount neighbours "hot dog" -m similarity --limit 20 --min-hits 10 -s simplewiki
  hitcount neighbours bank.n.01 --format tsv
  hitcount neighbours volcano -m npmi --unit passage -s simplewiki
"""

import argparse

from measures.cli.measure_options import add_measures, add_settings, settings_keywords
from measures.cli.options import add_integer, add_record, add_source, keywords, using_source
from measures.cli.output import add_format, progress, say, show
from measures.tasks.neighbours import DEFAULT_MEASURE, neighbours


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("term", metavar="TERM", help="a word, a phrase or an identifier")
    add_measures(parser, DEFAULT_MEASURE)
    add_integer(parser, "--limit", "how many to show", 10)
    add_integer(
        parser, "--min-hits", "leave out rarer terms (default: 5, or more in a large corpus)"
    )
    add_source(parser)
    add_record(parser)
    add_format(parser)
    add_settings(parser, right=False)


def run(args: argparse.Namespace) -> None:
    options = settings_keywords(args) | keywords(args, "limit", "min_hits")
    with using_source(args) as source, progress("searching"):
        found = neighbours(args.term, ",".join(args.measures or ()), source, **options)
    if note := found.provenance["note"]:
        say(note)
    show(found, args)
