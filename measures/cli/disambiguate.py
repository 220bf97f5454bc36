"""Rank the senses of a word by its context, or pick a sense for each instance of a file.

Several words are keywords that disambiguate each other. FILE is in the XML of the Senseval and
SemEval all-words test sets.

examples:
  hitcount disambiguate bank --context "we fished from the bank of the river"
  hitcount disambiguate java compiler python --pos noun -s simplewiki
  hitcount disambiguate cell --context "a dead cell in the torch" --ontology devices.ttl
  hitcount disambiguate --file senseval2.data.xml -s simplewiki --format tsv
  hitcount disambiguate --file senseval2.data.xml --gold senseval2.gold.key.txt --summary
"""

import argparse

from corpus_engine import InputError
from measures.cli.measure_options import add_ontology, settings_keywords
from measures.cli.options import (
    add_record,
    add_source,
    keywords,
    open_with_options,
    using_source,
)
from measures.cli.output import add_format, progress, say_table, show
from measures.settings import FORMS
from measures.tasks.disambiguation.ranking import (
    METHODS,
    disambiguate,
    disambiguate_file,
    in_default_unit,
)


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="WORD", help="a word or a label, or several keywords")
    add("--context", metavar="TEXT", help="the sentence or the text that the word is in")
    add("--pos", help="only the senses that are a noun, verb, adjective or adverb")
    add("--file", help="disambiguate every <instance> of this XML file")
    add("--gold", metavar="FILE", help="the right keys: report accuracy beside the baselines")
    add("--summary", action="store_true", help="print that report in place of the keys")
    add(
        "--method",
        choices=METHODS,
        default="evidence",
        help="evidence weighs sense counts, topic and phrasing; paper sums rel (default: evidence)",
    )
    add_ontology(parser)
    add(
        "--forms",
        choices=FORMS,
        help="count a term as the OR of its forms (default: inflected for evidence in English)",
    )
    add_source(parser, default_unit="passage for evidence, document for paper")
    add_record(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    _check_options(args)
    opened = open_with_options(args.source, args)
    if args.unit is None:
        opened = in_default_unit(opened, args.method)
    options = settings_keywords(args)
    options.update(method=args.method, unit=opened.unit)
    quality = None
    with using_source(args, opened) as source:
        if args.file is None:
            table = disambiguate(args.words, args.context or "", source, pos=args.pos, **options)
        else:
            options |= keywords(args, "gold", "summary")
            with progress("disambiguating") as report:
                table = disambiguate_file(args.file, source, progress=report, **options)
            quality = table.quality
    show(table, args)
    if quality and not args.summary:
        say_table(quality)


def _check_options(args: argparse.Namespace) -> None:
    """Raise for options that do not go together, or that lack the one they depend on."""
    if args.file is not None and (args.words or args.context or args.pos):
        raise InputError("--file holds its own words, contexts and tags. Give it or a word.")
    if args.file is None and not args.words:
        raise InputError("name a word, as in bank --context TEXT, or a file with --file.")
    if args.summary and args.gold is None:
        raise InputError("--summary needs the right keys. Name them with --gold.")
    if args.file is None and args.gold is not None:
        raise InputError("--gold scores the instances of a file. Name that with --file.")
