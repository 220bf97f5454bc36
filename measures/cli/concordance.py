"""Show each match of a query in its original text, one to a line.

For a query with AND or NOT, these are the matches of its positive parts in the matching units.

examples:
  hitcount concordance '"such as *"' -s simplewiki --sort right
  hitcount concordance 'bank AND river' --unit passage --sample 20 --seed 1
  hitcount concordance 'volcan*' --limit 0 --format tsv
"""

import argparse
import sys
from itertools import chain

from rich.cells import cell_len, set_cell_size

from corpus_engine.search.concordance import SORTS
from measures.cli.options import add_integer, add_source, keywords, using_source
from measures.cli.output import add_format, match_marks, say, show_parts
from measures.results import Table, readable
from measures.tasks.usage import CONCORDANCE_WINDOW, LIMIT, concordance_parts

_CELLS_A_TOKEN = 6
"""The room on the screen for each token of the window."""


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "query", nargs="+", metavar="QUERY", help="the query; several arguments are joined"
    )
    parser.add_argument("--sort", choices=SORTS, help="by the words on that side of the match")
    limit_help = f"how many to show, or 0 for all (default: {LIMIT}, or the sample)"
    add_integer(parser, "--limit", limit_help)
    add_integer(parser, "--sample", "pick this many at random, or with 0 keep all matches", 0)
    add_integer(parser, "--seed", "of the sample", 0)
    add_integer(parser, "--window", "the tokens on each side", CONCORDANCE_WINDOW)
    add_source(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    options = keywords(args, "limit", "sample", "seed", "sort", "window")
    with using_source(args) as source:
        parts = concordance_parts(" ".join(args.query), source, **options)
        first = next(parts)
        say("showing {lines:,} of {matches:,} for {query}".format_map(first.provenance))
        if args.format == "table":
            width = _CELLS_A_TOKEN * args.window
            sys.stdout.writelines(_aligned_lines(part, width) for part in chain([first], parts))
        else:
            show_parts(chain([first], parts), args)


def _aligned_lines(rows: Table, width: int) -> str:
    """Return the lines with their matches in one column, and each document's id at the end."""
    before, after = match_marks()
    lines = []
    for row in rows:
        text, match = row["text"], row["match"]
        start = text.index(match, len(row["left"]))
        left, spare = _fit_words(text[:start][::-1], width)
        right, rest = _fit_words(
            text[start + len(match) :], max(width - cell_len(match), width // 2)
        )
        lines.append(
            f"{' ' * spare}{left[::-1]}{before}{match}{after}{right}{' ' * rest}"
            f"  {readable(row['id'])}\n"
        )
    return "".join(lines)


def _fit_words(text: str, width: int) -> tuple[str, int]:
    """Return the whole words that fit in `width` cells of a terminal, and the cells left over."""
    if cell_len(text) > width:
        text = set_cell_size(text, width + 1)
        text = text.rpartition(" ")[0] or set_cell_size(text, width)
    return text, width - cell_len(text)
