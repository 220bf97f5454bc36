"""Show the documents that best match a query, ranked by Whoosh's BM25F, with the exact count.

examples:
  hitcount search '"hot dog" OR sausage'
  hitcount search 'volcano NEAR/5 island' -s simplewiki --limit 5 --offset 5
  hitcount search 'astronom*' --format tsv
"""

import argparse
import sys

from corpus_engine.search import Hit, Results, search
from corpus_engine.search.snippets import marked
from measures.cli.options import add_integer, add_source, using_source
from measures.cli.output import add_format, match_marks, say, show
from measures.results import Table, readable

_COLUMNS = ["id", "title", "score", "rank", "url", "snippet"]


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "query", nargs="+", metavar="QUERY", help="the query; several arguments are joined"
    )
    add_integer(parser, "--limit", "how many to show", 10)
    add_integer(parser, "--offset", "how many of the best to pass over", 0)
    add_source(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    with using_source(args) as source:
        results = search(source, " ".join(args.query), args.limit, args.offset)
    say(_summary(results))
    if args.format == "table":
        sys.stdout.write("\n".join(map(_hit_text, results.rows)))
        return
    facts = {"query": results.query, "hits": results.hits, "suggestion": results.suggestion}
    facts["unknown"] = list(results.unknown)
    show(Table(map(dict, results.rows), _COLUMNS, {**results.provenance, **facts}), args)


def _summary(results: Results) -> str:
    """Return one line with the count, the page, any unknown words and any suggestion."""
    summary = f"{results.hits:,} hit{'' if results.hits == 1 else 's'} for {results.query}"
    if results.rows:
        first, last = results.rows[0]["rank"], results.rows[-1]["rank"]
        summary += f"; documents {first:,} to {last:,} of {results.documents:,}"
    if results.unknown:
        summary += f". In no document: {', '.join(results.unknown)}"
    if results.suggestion:
        summary += f". Did you mean: {results.suggestion}"
    return summary


def _hit_text(hit: Hit) -> str:
    """Return a hit for the terminal: its rank and title, its URL and its marked snippet."""
    lines = [
        readable(f"{hit['title']}  (id {hit['id']}, score {hit['score']:.4f})").lstrip(),
        readable(hit["url"]),
        marked(hit["snippet"], hit["highlights"], *match_marks()),
    ]
    return f"{hit['rank']:>3}. " + "\n     ".join(filter(None, lines)) + "\n"
