"""Count the hits of queries, exactly. The table shows how each query was read.

A query has words, "phrases", AND (or a space), OR, NOT, brackets, prefix*, and a NEAR/5 b or the
ordered a ONEAR/5 b. Inside a phrase, * is any word and cat|dog is either.

examples:
  hitcount count dog cat 'dog AND cat'
  hitcount count '"fruits such as *"' -s simplewiki --unit passage
  hitcount count war -s simplewiki -s enwiki
  hitcount count war peace -s speeches --by year --unit passage:1 --plot trend.png
  hitcount count --file queries.txt --format tsv
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import nullcontext

from corpus_engine import InputError, MissingCount
from corpus_engine.protocols import TextSource
from measures.cli.options import (
    add_columns,
    add_record,
    add_scheduler,
    add_source,
    announce_source,
    keywords,
    open_with_options,
    using_sources,
)
from measures.cli.output import add_format, add_output, progress, show, show_parts
from measures.figures import PLOT_SUFFIXES
from measures.results import Table, tsv_lines
from measures.tasks.counts import count, count_in_parts


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("queries", nargs="*", metavar="QUERY", help="each is counted on its own")
    parser.add_argument("--file", help="a file with a query on each line, or - for standard input")
    add_columns(parser)
    parser.add_argument("--by", metavar="FIELD", help="give a row for each value of this field")
    add_output(parser, "--plot", PLOT_SUFFIXES, "with --by, draw the trend: png, svg or pdf")
    add_source(parser, several=True)
    add_record(parser)
    add_scheduler(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    if args.plot and not args.by:
        raise InputError("--plot shows a trend. Name the field to count by, as in --by year.")
    opened = [open_with_options(name, args) for name in args.sources or [None]]
    with using_sources(args, opened) as sources:
        if args.file and not args.by and len(sources) == 1 and isinstance(sources[0], TextSource):
            _stream_counts(args, sources[0])
            return
        options = keywords(args, "by", "file", "columns", "encoding")
        with progress("counting") if args.file else nullcontext():
            table = count(args.queries, sources, **options)
        for source in opened:
            announce_source(source)
    if args.plot:
        table.plot(args.plot, force=args.force)
    show(table, args)
    if table.missing:
        gaps = f"{len(table.missing):,} of {len(table):,} queries have no count"
        raise MissingCount(f"{gaps}: {table.missing[0]}")


def _stream_counts(args: argparse.Namespace, index: TextSource) -> None:
    """Print each part of a file's counts as it is done. An index has no gaps, and so no notes."""
    from corpus_engine.tabular import Origin, input_facts, stream_list

    origins: list[Origin] = []

    def parts() -> Iterator[list[str]]:
        """Yield the queries in parts, and keep the last origin, which covers the whole file."""
        for part in stream_list(args.file, args.columns, encoding=args.encoding):
            if not origins:
                announce_source(index)
            yield part if origins else [*args.queries, *part]
            origins[:] = [part.origin]

    counted = count_in_parts(parts(), index)
    if args.format != "tsv":
        tables = (Table.from_columns(cells, index.provenance()) for cells in counted)
        show_parts(tables, args, lambda: input_facts(*origins))
        return
    # Making a dict for each row would take longer than counting it.
    for at, cells in enumerate(counted):
        sys.stdout.write(("" if at else "\t".join(cells) + "\n") + tsv_lines([*cells.values()]))
