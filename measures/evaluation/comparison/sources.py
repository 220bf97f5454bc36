"""What can be compared: sources of counts, and tables of scores that stand in for one."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from corpus_engine import InputError, SourceError
from corpus_engine.analysis import DEFAULT_RULE, TokenRule
from corpus_engine.outputs import redacted
from corpus_engine.paths import PathLike
from corpus_engine.protocols import Source
from corpus_engine.sources import SourceLike, as_source, open_source, table
from corpus_engine.tabular import PAIR_NAMES, Sheet, read_sheet, stream_sheet, term_columns
from corpus_engine.units import OCCURRENCES
from measures.catalogue import find_measure
from measures.queries import behind_records, folded

Pair: TypeAlias = tuple[str, str]

_BUNDLED_SCORES = {"bing-2009": Path(__file__).parents[1] / "data" / "bing-2009.tsv"}
_VALUE = ("value", "score")
_COLUMN_NAMES = (*PAIR_NAMES, "measure", *_VALUE, *table.COLUMN_NAMES)


@dataclass
class ScoreTable:
    """Scores of pairs, such as a paper's, which can be compared though they have no counts."""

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
        """Return a value that a record can hold, and that `compare` takes in place of a file."""
        if self.name in _BUNDLED_SCORES:
            return self.name
        rows = [
            [*pair, {name: str(own[key]) for name, own in self.scores.items() if key in own}]
            for key, pair in self.pairs.items()
        ]
        return {"name": redacted(self.name), "checksum": self.checksum, "scores": rows}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "ScoreTable":
        """Return the table that `as_plain` wrote down."""
        try:
            found = cls(str(plain["name"]), str(plain["checksum"]))
            for a, b, values in plain["scores"]:
                found.pairs[pair_key((a, b))] = a, b
                for measure, value in values.items():
                    found.scores.setdefault(measure, {})[pair_key((a, b))] = float(value)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError("these published scores are not as a record holds them.") from None
        return found


Comparable: TypeAlias = Source | ScoreTable
ComparableLike: TypeAlias = SourceLike | dict[str, Any]


def open_comparable(name: ComparableLike, unit: str | None, encoding: str | None) -> Comparable:
    """Open `bing-2009`, a file of scores, or anything that `open_source` takes."""
    if isinstance(name, dict):
        return ScoreTable.from_plain(name)
    if not isinstance(name, str | os.PathLike):
        return as_source(name, unit)
    if is_score_table(name, encoding):
        return _read_score_table(os.fspath(name), encoding)
    return open_source(name, unit, encoding=encoding)


def is_score_table(name: PathLike, encoding: str | None = None) -> bool:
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


def _read_score_table(name: str, encoding: str | None) -> ScoreTable:
    """Read a table with a column for each measure, or with the columns measure and value."""
    path = _BUNDLED_SCORES.get(name) or Path(name).expanduser()
    sheet = read_sheet(path, _COLUMN_NAMES, encoding=encoding)
    columns = list(_score_columns(sheet))
    terms = term_columns(sheet)
    pairs = list(zip(*map(sheet.terms, terms), strict=True))
    keys = [pair_key(pair) for pair in pairs]
    found = ScoreTable(name, sheet.checksum, dict(zip(keys, pairs, strict=True)), location=path)
    # We print `nan` both for a term with no hits and for a missing count. Only the first has a
    # support, so a `nan` that has a note and no support may be the second, and is left out.
    notes, supports = sheet.optional("note"), sheet.optional("support")
    for at, measures in columns:
        cells = zip(measures, sheet.numbers(at), sheet.texts(at), strict=True)
        for row, (measure, value, text) in enumerate(cells):
            scores = found.scores.setdefault(measure, {})
            if math.isnan(value) and (text.lower() != "nan" or (notes[row] and not supports[row])):
                continue
            # As text, `nan` equals itself.
            if str(earlier := scores.setdefault(keys[row], value)) != str(value):
                raise sheet.fault(row, f"this pair already has the {measure} {earlier}. Keep one.")
    if name not in _BUNDLED_SCORES:
        sheet.report("scores of pairs", [*terms, *(at for at, _ in columns)])
    return found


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


def with_counts(compared: Iterable[Comparable]) -> list[Source]:
    """Return those that are not tables of scores."""
    return [each for each in compared if isinstance(each, Source)]


def score_tables(compared: Iterable[Comparable]) -> list[ScoreTable]:
    """Return those that are tables of scores."""
    return [each for each in compared if isinstance(each, ScoreTable)]


def is_live(source: Source) -> bool:
    """Return whether a source is a live service, or a record of one."""
    return behind_records(source.provenance()).get("kind") == "live"


def distinct_names(compared: Sequence[Comparable]) -> list[str]:
    """Return a name for each. A record has that of what it recorded, so a rerun prints the same."""
    facts = [each.provenance() for each in compared]
    plain = [redacted(str(behind_records(each)["source"])) for each in facts]
    choices = (
        plain,
        [f"{name} ({each.get('unit', 'scores')})" for name, each in zip(plain, facts, strict=True)],
        [f"{name} ({number})" for number, name in enumerate(plain, 1)],
    )
    return next(names for names in choices if len(set(names)) == len(names))


def shared_rule(sources: Iterable[Source]) -> TokenRule:
    """Return the rule for lists to follow, and by which two terms are the same: an index's if any.

    A service takes text as it is typed, so its rule says nothing of how it counts.
    """
    local = [source for source in sources if not is_live(source)]
    rules = [s.token_rule for s in local if s.holds_all] or [s.token_rule for s in local]
    return min(rules, key=lambda rule: (rule.keep_case, rule.pretokenized), default=DEFAULT_RULE)


def in_one_unit(compared: Sequence[Comparable], *, for_pairs: bool) -> list[Comparable]:
    """Return the sources counting the same unit: occurrences for frequencies, if they all can."""
    sources = with_counts(compared)
    units = list(dict.fromkeys(source.unit for source in sources))
    # Two words never share one token, so an index cannot count pairs in occurrences.
    wanted = [unit for unit in units if unit != OCCURRENCES] if for_pairs else [OCCURRENCES, *units]
    options = [found for unit in wanted if (found := _in_unit(compared, unit))]
    if for_pairs:
        # Where either unit would do, the caller has chosen to compare the units themselves.
        return options[0] if len(options) == 1 else list(compared)
    if not options:
        counted = " and ".join(f"{source.name} counts {source.unit}" for source in sources)
        raise InputError(
            f"these frequencies cannot be compared, as {counted} ({OCCURRENCES} is occurrences). "
            "Use an index for one side, as it can count any unit."
        )
    return options[0]


def _in_unit(compared: Sequence[Comparable], unit: str) -> list[Comparable] | None:
    """Return the sources counting a unit, or None if one of them cannot."""
    with suppress(SourceError, InputError):
        return [
            each.with_unit(unit) if isinstance(each, Source) and each.unit != unit else each
            for each in compared
        ]
    return None
