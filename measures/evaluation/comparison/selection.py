"""The sides of a comparison, and the pairs or terms on which they are compared."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from corpus_engine import InputError, SourceError
from corpus_engine.analysis import DEFAULT_RULE, TokenRule
from corpus_engine.outputs import redacted
from corpus_engine.paths import PathLike
from corpus_engine.protocols import Source
from corpus_engine.query import as_tree
from corpus_engine.query.tree import And, Phrase, Word
from corpus_engine.sources import SourceLike, as_source, open_source, table
from corpus_engine.tabular import (
    PAIR_NAMES,
    Columns,
    Sheet,
    input_facts,
    read_ratings,
    read_sheet,
    read_terms,
    stream_sheet,
    term_columns,
)
from corpus_engine.units import OCCURRENCES
from measures.arrays import Floats, places_by
from measures.catalogue import find_measure
from measures.counts import behind_records, folded
from measures.evaluation.benchmarks import BUNDLED, Benchmark, BenchmarkLike, load_benchmark
from measures.experiments import note_rows
from measures.scoring import as_pair, as_rows, as_terms
from measures.settings import Settings

Pair: TypeAlias = tuple[str, str]

_BUNDLED_SCORES = {"bing-2009": Path(__file__).parents[1] / "data" / "bing-2009.tsv"}
_USUAL_PAIRS = "mc28"
_VALUE = ("value", "score")
_COLUMN_NAMES = (*PAIR_NAMES, "measure", *_VALUE, *table.COLUMN_NAMES)
_MOST_UNASKED_REQUESTS = 2000
_SELECTION_CAVEAT = (
    "Only each corpus's commonest 100,000 bigrams, and its commonest million words, are compared. "
    "An entry is there because one side has it, so those that the other lacks pull a correlation "
    "down, even below 0."
)
"""The limits are those of `Index.entries`."""


@dataclass
class Published:
    """A table of scores, which can be compared with a source though it has no counts."""

    name: str
    checksum: str
    pairs: dict[Pair, Pair] = field(default_factory=dict)
    """By `pair_key`, as the table spells them."""
    scores: dict[str, dict[Pair, float]] = field(default_factory=dict)
    """By measure and `pair_key`. A score that was not published, or lacked a count, is absent."""
    location: Path | None = None

    def provenance(self) -> dict[str, Any]:
        return {"source": self.name, "kind": "published scores", "checksum": self.checksum}

    def as_plain(self) -> str | dict[str, Any]:
        """Return a value that a record can hold, and that `open_side` takes in place of a file."""
        if self.name in _BUNDLED_SCORES:
            return self.name
        rows = [
            [*pair, {name: str(own[key]) for name, own in self.scores.items() if key in own}]
            for key, pair in self.pairs.items()
        ]
        return {"name": redacted(self.name), "checksum": self.checksum, "scores": rows}


Side: TypeAlias = Source | Published
SideLike: TypeAlias = SourceLike | dict[str, Any]


class Sample(NamedTuple):
    """What is compared: distinct pairs if scores are, and any terms that stand alone."""

    terms: list[str]
    pairs: list[Pair]
    ratings: Floats
    """All `nan` if the pairs came with none."""
    description: str
    facts: dict[str, Any]
    """For the provenance."""
    caveat: str = ""
    """What the findings must say of how the terms were chosen."""


def open_side(name: SideLike, unit: str | None = None, encoding: str | None = None) -> Side:
    """Open `bing-2009`, a file of scores, or anything that `open_source` takes."""
    if isinstance(name, dict):
        return _from_plain(name)
    if not isinstance(name, str | os.PathLike):
        return as_source(name, unit)
    if is_published(name, encoding):
        return _read_published(os.fspath(name), encoding)
    return open_source(name, unit, encoding=encoding)


def is_published(name: PathLike, encoding: str | None = None) -> bool:
    """Return whether a name is `bing-2009`, or a file whose header names scores and no hits."""
    path = Path(name).expanduser()
    if os.fspath(name) in _BUNDLED_SCORES:
        return True
    if not path.is_file():
        return False
    try:
        head = next(stream_sheet(path, _COLUMN_NAMES, encoding=encoding))
    except InputError:  # It may be another kind of source, whose reader says what is wrong.
        return False
    return head.width > 2 and head.find(*table.HITS) is None and any(_score_columns(head))


def _from_plain(plain: dict[str, Any]) -> Published:
    """Return the scores that `Published.as_plain` wrote down."""
    try:
        published = Published(str(plain["name"]), str(plain["checksum"]))
        for a, b, values in plain["scores"]:
            published.pairs[pair_key((a, b))] = a, b
            for measure, value in values.items():
                published.scores.setdefault(measure, {})[pair_key((a, b))] = float(value)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError("these published scores are not as a record holds them.") from None
    return published


def _read_published(given: str, encoding: str | None) -> Published:
    """Read a table with a column for each measure, or with the columns measure and value."""
    path = _BUNDLED_SCORES.get(given) or Path(given).expanduser()
    sheet = read_sheet(path, _COLUMN_NAMES, encoding=encoding)
    columns = list(_score_columns(sheet))
    terms = term_columns(sheet)
    pairs = list(zip(*map(sheet.terms, terms), strict=True))
    keys = [pair_key(pair) for pair in pairs]
    published = Published(given, sheet.checksum, dict(zip(keys, pairs, strict=True)), location=path)
    # We print `nan` both for a term with no hits and for a missing count. Only the first has a
    # support, so a `nan` that has a note and no support may be the second, and is left out.
    notes, supports = sheet.optional("note"), sheet.optional("support")
    for at, measures in columns:
        cells = zip(measures, sheet.numbers(at), sheet.texts(at), strict=True)
        for row, (measure, value, text) in enumerate(cells):
            scores = published.scores.setdefault(measure, {})
            if math.isnan(value) and (text.lower() != "nan" or (notes[row] and not supports[row])):
                continue
            if str(earlier := scores.setdefault(keys[row], value)) != str(value):
                raise sheet.fault(row, f"this pair already has the {measure} {earlier}. Keep one.")
    if given not in _BUNDLED_SCORES:
        sheet.report("scores of pairs", [*terms, *(at for at, _ in columns)])
    return published


def _score_columns(sheet: Sheet) -> Iterator[tuple[int, list[str]]]:
    """Yield each column of scores, with the measure of each of its rows."""
    if (named := sheet.find("measure")) is not None:
        names = sheet.filled(named)
        known = {name: _measure_name(name) for name in set(names)}
        yield sheet.require(*_VALUE), [known[name] or name for name in names]
        return
    for at, name in enumerate(sheet.header or ()):
        if measure := _measure_name(name):
            yield at, [measure] * len(sheet)


def _measure_name(name: str) -> str:
    """Return the catalogue's name for a measure, or "" if there is no such measure."""
    with suppress(InputError):
        return find_measure(name).name
    return ""


def term_key(term: str, rule: TokenRule) -> str:
    """Return a key that is the same for all the spellings that are counted alike."""
    return folded(term, rule) or term


def pair_key(pair: Sequence[str], rule: TokenRule = DEFAULT_RULE) -> Pair:
    """Return a key that is the same for either order and any spelling of a pair."""
    first, second = sorted(term_key(term, rule) for term in pair)
    return first, second


def side_names(sides: Sequence[Side]) -> list[str]:
    """Return distinct names. A record has that of what it recorded, so a rerun prints the same."""
    facts = [side.provenance() for side in sides]
    plain = [redacted(str(behind_records(each)["source"])) for each in facts]
    choices = (
        plain,
        [f"{name} ({each.get('unit', 'scores')})" for name, each in zip(plain, facts, strict=True)],
        [f"{name} ({number})" for number, name in enumerate(plain, 1)],
    )
    return next(names for names in choices if len(set(names)) == len(names))


def _is_service(source: Source) -> bool:
    """Return whether a source is a live service, or a record of one."""
    return behind_records(source.provenance()).get("kind") == "live"


def shared_rule(sources: Sequence[Source]) -> TokenRule:
    """Return the rule for lists to follow, and by which two terms are the same: an index's if any.

    A service takes text as it is typed, so its rule says nothing of how it counts.
    """
    local = [source for source in sources if not _is_service(source)]
    rules = [s.token_rule for s in local if s.holds_all] or [s.token_rule for s in local]
    return min(rules, key=lambda rule: (rule.keep_case, rule.pretokenized), default=DEFAULT_RULE)


def sources_among(sides: Iterable[Side]) -> list[Source]:
    return [side for side in sides if isinstance(side, Source)]


def in_like_units(sides: Sequence[Side], *, for_pairs: bool) -> list[Side]:
    """Return the sides counting one unit: occurrences for frequencies, if they all can."""
    sources = sources_among(sides)
    units = list(dict.fromkeys(source.unit for source in sources))
    # Two words never share one token, so an index cannot count pairs in occurrences.
    wanted = [unit for unit in units if unit != OCCURRENCES] if for_pairs else [OCCURRENCES, *units]
    options = []
    for unit in wanted:
        with suppress(SourceError, InputError):
            options.append(
                [
                    s.with_unit(unit) if isinstance(s, Source) and s.unit != unit else s
                    for s in sides
                ]
            )
    if for_pairs:
        # Where either unit would do, the caller has chosen to compare the units themselves.
        return options[0] if len(options) == 1 else list(sides)
    if not options:
        counted = " and ".join(f"{source.name} counts {source.unit}" for source in sources)
        raise InputError(
            f"these frequencies cannot be compared, as {counted} ({OCCURRENCES} is occurrences). "
            "Use an index for one side, as it can count any unit."
        )
    return options[0]


def choose_sample(
    sides: Sequence[Side],
    pairs: BenchmarkLike | None,
    terms: Iterable[str] | PathLike | None,
    names_measures: bool,
    columns: Columns,
    encoding: str | None,
) -> Sample:
    """Return the pairs or terms that the caller gave, or else those that suit the sides."""
    sources = sources_among(sides)
    published = [side for side in sides if isinstance(side, Published)]
    rule = shared_rule(sources)
    if terms is not None:
        if pairs is not None or published:
            raise InputError("`terms` compares frequencies, so it takes no pairs and no scores.")
        return _given_terms(terms, rule, columns, encoding)
    tables = [source for source in sources if not source.holds_all]
    held = [_held_pairs(source) for source in tables]
    lists = [s for s, own in zip(tables, held, strict=True) if s.unit == OCCURRENCES and not own]
    if pairs is not None:
        benchmark, facts = _given_pairs(pairs, columns, encoding)
        if lists and not published:
            phrases = [text for a, b in benchmark.pairs for text in (a, b, f"{a} {b}")]
            origin = f"{benchmark.name}, each pair as a phrase, since a list has no joint counts"
            return _sample_of_terms(phrases, rule, origin, facts)
        return _sample_of_pairs(benchmark, [], published, rule, facts)
    usual = load_benchmark(_USUAL_PAIRS)
    usual_keys = set(map(pair_key, usual.pairs))
    if published:
        if not any(each.pairs.keys() <= usual_keys for each in published):
            usual = _unrated(published[0].name, list(published[0].pairs.values()))
        return _sample_of_pairs(usual, [], published, rule, {})
    if not tables:
        # A service has no vocabulary to offer.
        vocabularies = [None] if names_measures else [source.entries() for source in sources]
        if None in vocabularies:
            return _sample_of_pairs(usual, [], [], rule, {})
        entries = {entry for each in vocabularies for entry in each or ()}
        return _sample_of_entries(entries, sources, "each corpus's commonest words and bigrams")
    if lists or not any(held):
        alike = sources_among(in_like_units(sources, for_pairs=False))
        first, *others = (source.entries() or () for source in alike if not source.holds_all)
        entries = set(first).intersection(*others)
        return _sample_of_entries(entries, sources, "the entries that every side has a count for")
    singles = [{term_key(t, rule): t for t in source.entries() or ()} for source in tables]
    if all({term for key in usual_keys for term in key} <= own.keys() for own in singles):
        return _sample_of_pairs(usual, [], [], rule, {})
    return _sample_of_pairs(
        _unrated("the tables", _common_values(held)), _common_values(singles), [], rule, {}
    )


def _sample_of_entries(entries: set[str], sources: Sequence[Source], origin: str) -> Sample:
    """Return sources' own entries as a sample, unless they cannot be matched or cost too much."""
    if len({s.token_rule._replace(version=0) for s in sources if not _is_service(s)}) > 1:
        cuts = "; ".join(f"{s.name}: {s.token_rule.description}" for s in sources)
        raise InputError(
            f"these vocabularies cannot be matched, as the sources cut text differently ({cuts}). "
            "Build the indexes alike, or name the `terms` to compare."
        )
    if len(rules := {source.token_rule for source in sources}) > 1:
        entries = {entry for entry in entries if all(rule.tokens(entry) for rule in rules)}
    if not entries:
        raise InputError("the sources have no word or phrase in common to compare.")
    for source in sources:
        if len(entries) > _MOST_UNASKED_REQUESTS and _is_service(source):
            raise InputError(
                f"comparing every entry would send {len(entries):,} requests to {source.name}. "
                "Name the `terms` to compare."
            )
    description = f"terms: {len(entries):,} from {origin}"
    are_corpora = all(source.counts_unions for source in sources)
    return Sample(
        sorted(entries), [], np.empty(0), description, {}, _SELECTION_CAVEAT if are_corpora else ""
    )


def counted_terms(
    sample: Sample, settings: Settings, rule: TokenRule
) -> tuple[list[str], list[Pair]]:
    """Return the distinct words and phrases that a sample's terms stand for, and their pairs.

    A term with itself has no joint count of its own.
    """
    pairs = [(settings.counted_as(a), settings.counted_as(b, 1)) for a, b in sample.pairs]
    joints = {pair_key(pair, rule): pair for pair in pairs if len(_distinct(pair, rule)) == 2}
    return _distinct([*chain(*pairs), *sample.terms], rule), list(joints.values())


def _held_pairs(source: Source) -> dict[Pair, Pair]:
    """Return the pairs that a table has rows for, with a count or without, by `pair_key`."""
    held = {}
    for key, rows in source.wordings().items():
        if key.count(" ") == 2 and " AND " in key:
            match as_tree(rows[0][0] if rows else key, source.token_rule):
                case And((Word() | Phrase() as a, Word() | Phrase() as b)):
                    pair = _as_written(a), _as_written(b)
                    held[pair_key(pair, source.token_rule)] = pair
    return held


def _as_written(term: Word | Phrase) -> str:
    """Return a term of a table's query in the table's own spelling, but with no underscores."""
    plain = term.text if isinstance(term, Word) else " ".join(term.words)
    return plain if "_" in term.typed else term.typed or plain


def _common_values(tables: Sequence[dict[Any, Any]]) -> list[Any]:
    """Return the values whose keys are in every table, or all the values if no key is."""
    merged = {key: value for each in reversed(tables) for key, value in each.items()}
    common = [key for key in merged if all(key in each for each in tables)]
    return [merged[key] for key in sorted(common or merged)]


def _given_terms(
    terms: Iterable[str] | PathLike, rule: TokenRule, columns: Columns, encoding: str | None
) -> Sample:
    """Return the sample for a user's terms, given as a list or as a file."""
    if not isinstance(terms, str | os.PathLike):
        return _sample_of_terms(as_terms(terms), rule, "the list", {})
    listed = read_terms(terms, columns, encoding=encoding)
    note_rows("terms", list(listed))
    return _sample_of_terms(listed, rule, Path(terms).name, input_facts(listed.origin))


def _sample_of_terms(
    terms: list[str], rule: TokenRule, origin: str, facts: dict[str, Any]
) -> Sample:
    """Return the distinct ones of a user's terms as a sample."""
    distinct = _distinct(terms, rule)
    if not distinct:
        raise InputError("there are no terms to compare.")
    description = f"terms: {len(distinct):,} from {origin}"
    if len(distinct) < len(terms):
        description += f", leaving out {len(terms) - len(distinct):,} repeated or with no word"
    return Sample(distinct, [], np.empty(0), description, facts)


def _distinct(terms: Iterable[str], rule: TokenRule) -> list[str]:
    """Return the first spelling of each term that has a token."""
    spellings: dict[str, str] = {}
    for term in terms:
        spellings.setdefault(folded(term, rule), term)
    return [term for key, term in spellings.items() if key]


def _given_pairs(
    pairs: BenchmarkLike, columns: Columns, encoding: str | None
) -> tuple[Benchmark, dict[str, Any]]:
    """Return a user's pairs, rated or not, and what the provenance says of their file."""
    if isinstance(pairs, Benchmark | dict) or (isinstance(pairs, str) and pairs.lower() in BUNDLED):
        benchmark = load_benchmark(pairs)
        return benchmark, {"inputs": benchmark.inputs}
    name, facts = "pairs", {}
    if isinstance(pairs, str | os.PathLike):
        read = read_ratings(pairs, columns, encoding=encoding, optional=True)
        name, facts = Path(pairs).stem, input_facts(read.origin)
        rows: list[Any] = [row[:2] if math.isnan(row[2]) else row for row in read]
        note_rows("pairs", [list(row) for row in rows])
    else:
        rows = list(as_rows(pairs))
    listed = [as_pair(row, number) for number, row in enumerate(rows, 1)]
    if any(len(row) > 2 and isinstance(row[2], Real) for row in rows):
        return load_benchmark(rows)._replace(name=name), facts
    return _unrated(name, listed), facts


def _unrated(name: str, pairs: list[Pair]) -> Benchmark:
    """Return pairs as a benchmark whose ratings are all `nan`."""
    return Benchmark(name, pairs, np.full(len(pairs), np.nan), {})


def _sample_of_pairs(
    benchmark: Benchmark,
    terms: list[str],
    published: Sequence[Published],
    rule: TokenRule,
    facts: dict[str, Any],
) -> Sample:
    """Return each pair that all published tables have, once, with the mean of its ratings."""
    places = places_by(pair_key(pair, rule) for pair in benchmark.pairs)
    kept = [
        own
        for own in places.values()
        if all(pair_key(benchmark.pairs[own[0]]) in each.pairs for each in published)
    ]
    if not kept:
        where = " and ".join(each.name for each in published)
        raise InputError(
            f"no pair of {benchmark.name} has a score in {where}. Choose other pairs."
            if published
            else "there are no pairs to compare."
        )
    pairs = [benchmark.pairs[own[0]] for own in kept]
    description = f"pairs: {len(pairs):,} from {benchmark.name}"
    if repeats := len(benchmark.pairs) - len(places):
        description += f", leaving out {repeats:,} repeated or reversed"
    if unpublished := len(places) - len(kept):
        description += f", leaving out {unpublished:,} with no published score"
    return Sample(
        terms,
        pairs,
        np.array([benchmark.ratings[own].mean() for own in kept]),
        description,
        facts,
    )
