"""The pairs or terms on which sources are compared: the user's, or else those that suit them."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from corpus_engine import InputError
from corpus_engine.analysis import TokenRule
from corpus_engine.paths import PathLike
from corpus_engine.protocols import Source
from corpus_engine.query import as_tree
from corpus_engine.query.tree import And, Phrase, Word
from corpus_engine.tabular import Columns, input_facts, read_ratings, read_terms
from corpus_engine.units import OCCURRENCES
from measures.arrays import places_by
from measures.evaluation.benchmarks import BUNDLED, Benchmark, BenchmarkLike, load_benchmark
from measures.evaluation.comparison.sources import (
    Comparable,
    Pair,
    in_one_unit,
    is_live,
    pair_key,
    score_tables,
    shared_rule,
    term_key,
    with_counts,
)
from measures.experiments import note_rows
from measures.queries import folded
from measures.scoring import as_pair, as_rows, as_terms

_USUAL_PAIRS = "mc28"
_MOST_UNASKED_REQUESTS = 2000
_VOCABULARY_CAVEAT = (
    "Only each corpus's commonest 100,000 bigrams, and its commonest million words, are compared. "
    "An entry is there because one side has it, so those that the other lacks pull a correlation "
    "down, even below 0."
)
"""The limits are those of `Index.entries`."""


class Selection(NamedTuple):
    """What is compared: distinct pairs if scores are, and any terms that stand alone."""

    description: str
    terms: Sequence[str] = ()
    pairs: Sequence[Pair] = ()
    ratings: Sequence[float] = ()
    """All `nan` if the pairs came with none."""
    facts: Mapping[str, Any] = {}
    """What the provenance says of the user's file."""
    caveat: str = ""
    """What the findings must say of how the terms were chosen."""


class Selector:
    """Makes the selection for some sources."""

    def __init__(self, compared: Sequence[Comparable]) -> None:
        self._sources, self._score_tables = with_counts(compared), score_tables(compared)
        self._count_tables = [source for source in self._sources if not source.holds_all]
        self._rule = shared_rule(self._sources)

    def given_terms(
        self, terms: Iterable[str] | PathLike, columns: Columns, encoding: str | None
    ) -> Selection:
        """Select a user's terms, from a list, a data frame or a file."""
        if not isinstance(terms, str | os.PathLike):
            return self._distinct_terms(as_terms(terms, columns), "the list", {})
        listed = read_terms(terms, columns, encoding=encoding)
        note_rows("terms", list(listed))
        return self._distinct_terms(listed, Path(terms).name, input_facts(listed.origin))

    def given_pairs(
        self, pairs: BenchmarkLike, columns: Columns, encoding: str | None
    ) -> Selection:
        """Select a user's pairs, which against a frequency list are words and their phrase."""
        benchmark, facts = _read_pairs(pairs, columns, encoding)
        if self._score_tables or not self._has_frequency_list():
            return self._distinct_pairs(benchmark)._replace(facts=facts)
        phrases = [text for a, b in benchmark.pairs for text in (a, b, f"{a} {b}")]
        origin = f"{benchmark.name}, each pair as a phrase, since a list has no joint counts"
        return self._distinct_terms(phrases, origin, facts)

    def default(self, *, wants_scores: bool) -> Selection:
        """Select what the tables hold, or else the corpora's vocabularies or a benchmark."""
        usual = load_benchmark(_USUAL_PAIRS)
        if self._score_tables:
            keys, first = set(map(pair_key, usual.pairs)), self._score_tables[0]
            if any(table.pairs.keys() <= keys for table in self._score_tables):
                return self._distinct_pairs(usual)
            return self._distinct_pairs(_unrated(first.name, list(first.pairs.values())))
        if self._count_tables:
            return self._contents_of_tables(usual)
        vocabularies = [None] if wants_scores else [source.entries() for source in self._sources]
        if None in vocabularies:  # A service has none to offer.
            return self._distinct_pairs(usual)
        entries = {entry for each in vocabularies for entry in each or ()}
        return self._own_entries(entries, "each corpus's commonest words and bigrams")

    def _has_frequency_list(self) -> bool:
        """Return whether a table counts occurrences, and has no joint counts."""
        return any(t.unit == OCCURRENCES and not _pairs_in(t) for t in self._count_tables)

    def _contents_of_tables(self, usual: Benchmark) -> Selection:
        """Select the pairs that the tables of counts share, or with no pairs their entries."""
        pairs = [] if self._has_frequency_list() else list(map(_pairs_in, self._count_tables))
        if not any(pairs):
            alike = with_counts(in_one_unit(self._sources, for_pairs=False))
            first, *others = (source.entries() or () for source in alike if not source.holds_all)
            entries = set(first).intersection(*others)
            return self._own_entries(entries, "the entries that every side has a count for")
        terms = [
            {term_key(term, self._rule): term for term in table.entries() or ()}
            for table in self._count_tables
        ]
        usual_terms = {term for pair in usual.pairs for term in pair_key(pair)}
        if all(usual_terms <= own.keys() for own in terms):
            return self._distinct_pairs(usual)
        selection = self._distinct_pairs(_unrated("the tables", _common_values(pairs)))
        return selection._replace(terms=_common_values(terms))

    def _own_entries(self, entries: set[str], origin: str) -> Selection:
        """Select the sources' own entries, unless they cannot be matched or cost too much."""
        sources = self._sources
        if len({s.token_rule._replace(version=0) for s in sources if not is_live(s)}) > 1:
            cuts = "; ".join(f"{s.name}: {s.token_rule.description}" for s in sources)
            raise InputError(
                "these vocabularies cannot be matched, as the sources cut text differently "
                f"({cuts}). Build the indexes alike, or name the `terms` to compare."
            )
        if len(rules := {source.token_rule for source in sources}) > 1:
            entries = {entry for entry in entries if all(rule.tokens(entry) for rule in rules)}
        if not entries:
            raise InputError("the sources have no word or phrase in common to compare.")
        for source in sources:
            if len(entries) > _MOST_UNASKED_REQUESTS and is_live(source):
                raise InputError(
                    f"comparing every entry would send {len(entries):,} requests to {source.name}. "
                    "Name the `terms` to compare."
                )
        caveat = _VOCABULARY_CAVEAT if all(source.counts_unions for source in sources) else ""
        return Selection(f"terms: {len(entries):,} from {origin}", sorted(entries), caveat=caveat)

    def _distinct_terms(self, terms: list[str], origin: str, facts: Mapping[str, Any]) -> Selection:
        """Select each term once, in its first spelling."""
        distinct = first_spellings(terms, self._rule)
        if not distinct:
            raise InputError("there are no terms to compare.")
        description = f"terms: {len(distinct):,} from {origin}"
        if repeats := len(terms) - len(distinct):
            description += f", leaving out {repeats:,} repeated or with no word"
        return Selection(description, distinct, facts=facts)

    def _distinct_pairs(self, benchmark: Benchmark) -> Selection:
        """Select each pair that all tables of scores have, once, with the mean of its ratings."""
        tables = self._score_tables
        places = places_by(pair_key(pair, self._rule) for pair in benchmark.pairs)
        ratings = {
            benchmark.pairs[own[0]]: benchmark.ratings[own].mean()
            for own in places.values()
            if all(pair_key(benchmark.pairs[own[0]]) in table.pairs for table in tables)
        }
        if not ratings:
            where = " and ".join(table.name for table in tables)
            raise InputError(
                f"no pair of {benchmark.name} has a score in {where}. Choose other pairs."
                if tables
                else "there are no pairs to compare."
            )
        description = f"pairs: {len(ratings):,} from {benchmark.name}"
        if repeats := len(benchmark.pairs) - len(places):
            description += f", leaving out {repeats:,} repeated or reversed"
        if unpublished := len(places) - len(ratings):
            description += f", leaving out {unpublished:,} with no published score"
        return Selection(description, pairs=list(ratings), ratings=list(ratings.values()))


def first_spellings(terms: Iterable[str], rule: TokenRule) -> list[str]:
    """Return the first spelling of each term that has a token."""
    spellings: dict[str, str] = {}
    for term in terms:
        spellings.setdefault(folded(term, rule), term)
    return [term for key, term in spellings.items() if key]


def _read_pairs(
    pairs: BenchmarkLike, columns: Columns, encoding: str | None
) -> tuple[Benchmark, Mapping[str, Any]]:
    """Return a user's pairs, rated or not, and what the provenance says of their file."""
    if isinstance(pairs, Benchmark | dict) or (isinstance(pairs, str) and pairs.lower() in BUNDLED):
        benchmark = load_benchmark(pairs, columns)
        return benchmark, {"inputs": benchmark.inputs}
    name, facts = "pairs", {}
    if isinstance(pairs, str | os.PathLike):
        read = read_ratings(pairs, columns, encoding=encoding, optional=True)
        name, facts = Path(pairs).stem, input_facts(read.origin)
        rows: list[Any] = [row[:2] if math.isnan(row[2]) else row for row in read]
        note_rows("pairs", [list(row) for row in rows])
    else:
        rows = list(as_rows(pairs, columns))
    listed = [as_pair(row, number) for number, row in enumerate(rows, 1)]
    if any(len(row) > 2 and isinstance(row[2], Real) for row in rows):
        return load_benchmark(rows)._replace(name=name), facts
    return _unrated(name, listed), facts


def _unrated(name: str, pairs: list[Pair]) -> Benchmark:
    """Return pairs as a benchmark whose ratings are all `nan`."""
    return Benchmark(name, pairs, np.full(len(pairs), np.nan), {})


def _pairs_in(table: Source) -> dict[Pair, Pair]:
    """Return the pairs that a table has rows for, with a count or without, by `pair_key`."""
    pairs = {}
    for key, rows in table.wordings().items():
        if key.count(" ") == 2 and " AND " in key:  # This spares parsing most other rows.
            match as_tree(rows[0][0] if rows else key, table.token_rule):
                case And((Word() | Phrase() as a, Word() | Phrase() as b)):
                    pair = _as_written(a), _as_written(b)
                    pairs[pair_key(pair, table.token_rule)] = pair
    return pairs


def _as_written(term: Word | Phrase) -> str:
    """Return a term of a table's query in the table's own spelling, but with no underscores."""
    plain = term.text if isinstance(term, Word) else " ".join(term.words)
    return plain if "_" in term.typed else term.typed or plain


def _common_values(tables: Sequence[dict[Any, Any]]) -> list[Any]:
    """Return the values whose keys are in every table, or all the values if no key is."""
    merged = {key: value for each in reversed(tables) for key, value in each.items()}
    common = [key for key in merged if all(key in each for each in tables)]
    return [merged[key] for key in sorted(common or merged)]
