"""The options that choose measures, an ontology and how terms are counted, in every command."""

import argparse
from dataclasses import fields
from typing import Any

from corpus_engine.protocols import TextSource
from measures.catalogue import MEASURES
from measures.cli.options import add_integer, parse_columns
from measures.cli.output import say
from measures.settings import FORMS, SYNONYMS, Settings


def add_measures(parser: argparse.ArgumentParser, default: str = "the main ones") -> None:
    """Declare `-m`, and list the measures at the end of the command's help."""
    parser.epilog = f"{_measures_help()}\n\n{parser.epilog or ''}"
    parser.add_argument(
        "-m",
        "--measure",
        dest="measures",
        action="append",
        metavar="NAME",
        help=f"a measure from the list below, several with commas, or all (default: {default})",
    )


def _measures_help() -> str:
    """Return the list of measures that ends a command's help."""
    lines = ["measures (* marks the main ones):"]
    for measure in MEASURES.values():
        name = measure.name + ("*" if measure.default else "")
        lines.append(f"  {name:<13} {measure.title}: {measure.range}, {measure.direction}.")
        lines.append(" " * 16 + measure.meaning)
    return "\n".join(lines)


def add_seed(parser: argparse.ArgumentParser) -> None:
    """Declare `--seed`."""
    add_integer(parser, "--seed", "of resamples and samples", 0)


def add_ontology(parser: argparse._ActionsContainer) -> None:
    """Declare `--ontology`, `--ontology-columns` and `--language`."""
    parser.add_argument("--ontology", help="wordnet (the default), nltk:NAME, a file, or none")
    parser.add_argument(
        "--ontology-columns",
        type=parse_columns,
        metavar="CHILD,PARENT",
        help="the columns of an ontology that is a table, by name or number (default: recognised)",
    )
    parser.add_argument("--language", help="of the terms and labels (default: the source's, or en)")


def add_settings(parser: argparse.ArgumentParser, *, right: bool = True) -> None:
    """Declare every field of `Settings`, with `right` only where pairs have a first and second."""
    group = parser.add_argument_group("how terms are read and counted")
    add_ontology(group)
    if right:
        group.add_argument(
            "--right",
            metavar="ONTOLOGY",
            help="for rel: the ontology of each second term, or none for plain words",
        )
    group.add_argument(
        "--forms", choices=FORMS, help="count a term as the OR of its forms (default: exact)"
    )
    group.add_argument(
        "--synonyms",
        choices=SYNONYMS,
        help="count a subsumer as its best label (the default), or as the OR of them all",
    )
    group.add_argument(
        "--smoothing",
        type=float,
        nargs="?",
        const=1.0,
        metavar="K",
        help="raise a joint count of 0 to less than K, from 0 to 1 (alone: 1; default: 0)",
    )
    group.add_argument(
        "--ic",
        help="for resnik, lin and jcn: cumulative (the default), intrinsic, or an ic-*.dat",
    )
    group.add_argument(
        "--weights",
        type=weights,
        metavar="W0,W1",
        help="for rel: of the labels and of the context (default: 0.5,0.5)",
    )
    add_integer(group, "--max-labels", "for rel: labels of a term (default: 4)")
    add_integer(group, "--max-context", "for rel: context terms (default: 3)")


def weights(text: str) -> list[float]:
    """Parse the value of `--weights`. argparse shows this function's name in its error."""
    return [float(part) for part in text.split(",")]


def settings_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """Return the fields of `Settings` that were given, as keywords."""
    given = {field.name: vars(args).get(field.name) for field in fields(Settings)}
    return {name: value for name, value in given.items() if value is not None}


def say_what_a_record_leaves_out(args: argparse.Namespace, *sources: object) -> None:
    """Say so if `--record` will drop measures that the same command gives without it."""
    are_indexes = all(isinstance(source, TextSource) for source in sources)
    if args.record and args.measures in (None, ["all"]) and are_indexes:
        say("a record leaves out similarity and relatedness, which need the index, unless named.")
