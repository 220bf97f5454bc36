"""Build an index from files, folders or a named public corpus, on all cores.

examples:
  hitcount index simplewiki
  hitcount index notes/ --name notes
  hitcount index papers.csv --text-column title --text-column abstract
  hitcount index speeches.csv --field year --field party
  hitcount index crawl/*.warc.wet.gz --name crawl --no-text --scheduler tcp://head:8786
"""

import argparse
import re
import time
from pathlib import Path
from typing import Any

from corpus_engine import InputError
from corpus_engine.analysis import DEFAULT_RULE, VERSIONS
from corpus_engine.corpus.formats import FORMATS
from corpus_engine.corpus.parts import Options
from corpus_engine.sources.local import ENGINES, build_index
from measures.cli.info import show_facts, source_facts
from measures.cli.options import add_integer, add_scheduler, keywords
from measures.cli.output import add_format, progress, say

_MOST_LISTED = 10
_CORPUS_OPTIONS = [name for name in Options._fields if name != "is_sole_input"]


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="a file, a folder, - (standard input), simplewiki, enwiki, wikipedia:LANG or hf:NAME",
    )
    add("--name", help="the index's name, or a folder's path (default: after the only input)")
    add_integer(parser, "--jobs", "worker processes (default: one for each core)")
    add("--no-text", action="store_true", help="keep no text: smaller, but search has no snippets")
    add("--force", action="store_true", help="replace an index of this name, once the new is whole")
    add("--engine", choices=ENGINES, default=ENGINES[0], help="whoosh is the slow reference")
    add("--language", metavar="CODE", help="such as de (default: from the corpus's name or words)")
    add_scheduler(parser)
    add = parser.add_argument_group("tokens").add_argument
    add("--keep-case", action="store_true", help="count Apple and apple as different words")
    add("--pretokenized", action="store_true", help="cut at white space alone")
    add(
        "--token-rule",
        type=int,
        choices=VERSIONS,
        default=DEFAULT_RULE.version,
        help="1 rebuilds a fingerprint that was published under it (default: %(default)s)",
    )
    _add_corpus_options(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    start = time.monotonic()
    name = _default_name(args.inputs) if args.name is None else args.name
    options = keywords(args, "jobs", "scheduler", "force", "engine", "language")
    options |= keywords(args, "token_rule", "keep_case", "pretokenized", *_CORPUS_OPTIONS)
    with progress(f"indexing {name}") as report:
        index = build_index(
            args.inputs, name, text=not args.no_text, paths_only=True, progress=report, **options
        )
    facts = source_facts(index)
    _report_skipped(facts)
    if args.format == "table":
        del facts["unread"], facts["reasons"]
    show_facts(facts, index, args)
    source = f"whoosh:{name}" if args.engine == "whoosh" else name
    say(f"built {index.folder} in {time.monotonic() - start:.1f} s. Use it with -s {source}")


def _default_name(inputs: list[str]) -> str:
    """Return the only input's name, without its folder and suffixes."""
    stem = Path(inputs[0]).resolve().name.partition(".")[0]
    name = re.sub(r"[^\w-]+", "-", stem).strip("-")
    if len(inputs) > 1 or not name:
        raise InputError("the index needs a name. Add --name NAME.")
    return name


def _report_skipped(facts: dict[str, Any]) -> None:
    """Say what was skipped, left unread or reused."""
    unread = facts["unread"]
    for count, what, examples in (
        (facts.get("reused_shards"), "finished shards reused from an interrupted build", []),
        (facts["empty"], "empty documents skipped, having no letter or digit", []),
        (facts["skipped"], "broken records skipped", facts["reasons"]),
        (len(unread), "files not read", unread),
    ):
        if count:
            say(f"{what}: {count:,}")
            for example in examples[:_MOST_LISTED]:
                say(f"  {example}")


def _add_corpus_options(parser: argparse.ArgumentParser) -> None:
    """Declare the options that say how to read the corpus."""
    group = parser.add_argument_group("reading the corpus")
    add = group.add_argument
    add(
        "--text-column",
        dest="text_columns",
        action="append",
        metavar="NAME",
        help="the column or field to count (default: text); repeat it to join several",
    )
    add(
        "--field",
        dest="fields",
        action="append",
        metavar="NAME",
        help="keep a column, such as year, to slice or count by; repeat it for several",
    )
    add("--lines", action="store_true", help="take each line of a text file as a document")
    add("--encoding", metavar="NAME", help="the text's encoding, such as cp1251 (default: UTF-8)")
    add_integer(group, "--limit", "read only the first N documents")
    add("--skip-bad", action="store_true", help="count broken records and go on, and do not stop")
    add(
        "--input-format",
        choices=FORMATS,
        metavar="NAME",
        help=f"read every file as one of: {', '.join(FORMATS)} (default: by name and content)",
    )
    add("--config", metavar="NAME", help="the configuration of an hf: data set")
    add("--split", metavar="NAME", help="the split of a data set (default for hf: train)")
    add("--revision", metavar="COMMIT", help="the commit, tag or branch of an hf: data set")
