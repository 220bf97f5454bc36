"""Serve the explorer page, a JSON API, and stand-ins for Google's and Bing's search APIs.

examples:
  hitcount serve
  hitcount serve -s simplewiki --port 8080
  hitcount serve -s abstracts --ontology doid.obo --unit passage
"""

import argparse
from contextlib import suppress

from measures.cli.measure_options import add_settings, settings_keywords
from measures.cli.options import add_source, using_source
from measures.cli.output import say
from measures.web.server import LOOPBACK, serve


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, help="0 is any free port (default: 8000)")
    parser.add_argument(
        "--host",
        default=LOOPBACK,
        help=f"the address to listen on; whoever can reach it can read the corpus "
        f"(default: {LOOPBACK})",
    )
    add_source(parser)
    add_settings(parser, right=False)


def run(args: argparse.Namespace) -> None:
    with using_source(args) as source, suppress(KeyboardInterrupt):
        serve(source, host=args.host, port=args.port, ready=_say_url, **settings_keywords(args))


def _say_url(url: str) -> None:
    say(f"serving at {url} (Ctrl-C stops)")
