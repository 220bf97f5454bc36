"""A table of hit counts as a source, such as the figures of a paper."""

import copy
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from corpus_engine.errors import InputError, SourceError
from corpus_engine.protocols import Answers, Note, NoteKind, Source, Wordings
from corpus_engine.query import QueryLike, Term, as_tree
from corpus_engine.query.tree import Phrase, Word
from corpus_engine.sources import frequency_list
from corpus_engine.sources.table_keys import is_name, joint_keys, smallest_count, table_key
from corpus_engine.tabular import Sheet
from corpus_engine.units import DOCUMENT, unit_name

_QUERY = ("query", "queries", "term", "word")
HITS = ("hits", "count", "hit count", "frequency", "results")
_TOTAL = ("total", "n")
COLUMN_NAMES = (*_QUERY, *HITS, *_TOTAL, "unit", *frequency_list.COLUMN_NAMES)

_LONGEST_SHOWN = 200
_WORD_OR_PHRASE = re.compile(r"[^\s*\[]+")


@dataclass
class ScopeCounts:
    """The counts in one scope, by key. A scope is a unit and any slice: `document[year=1990]`."""

    total: int
    hits: dict[str, int] = field(default_factory=dict)
    wordings: Wordings = field(default_factory=dict)
    """For the keys that are written otherwise than as the key, or that have no count."""
    notes: dict[str, Note] = field(default_factory=dict)

    def add(self, key: str, wording: str, hits: int | None, note: Note) -> None:
        """Add a row. Equivalent queries share a key, so a key may get several."""
        rows = self.wordings.setdefault(key, [])
        if note and (hits is not None or not rows):
            self.notes[key] = note
        if hits is not None:
            rows.append((wording, hits))
        if rows and key in self.notes and self.notes[key].kind is NoteKind.MISSING:
            del self.notes[key]

    def resolve_conflicts(self) -> None:
        """Give each added key the smallest count of its rows, with a note if they differ."""
        for key, rows in self.wordings.items():
            if rows:
                self.hits[key], conflict = smallest_count(key, rows)
                if conflict:
                    self.notes[key] = conflict


@dataclass
class TableContents:
    """What a file of counts holds, in all of its units and slices."""

    checksum: str
    scopes: dict[str, ScopeCounts]
    read_as: str | None = None
    """A sentence on how the file was read."""
    lines: dict[str, int] = field(default_factory=dict)
    """The line that each query is first written on."""


class CountTable(Source):
    """Answers with the counts that its file holds. Any other count is missing."""

    holds_all = False

    def __init__(self, name: str, contents: TableContents, unit: str) -> None:
        self.name, self.location, self._contents = name, Path(name).expanduser(), contents
        self._select_scope(unit_name(unit), "")

    def _select_scope(self, unit: str, conditions: str) -> None:
        """Answer from the counts of this unit and slice, or raise if the file has none."""
        scopes = self._contents.scopes
        if unit + conditions not in scopes:
            raise SourceError(
                f"{self.name} has no counts for the unit {unit}{conditions} (it has: "
                f"{', '.join(scopes)}). Choose one of those with `unit`."
            )
        self.unit, self._conditions, self._scope = unit, conditions, scopes[unit + conditions]

    @property
    def total(self) -> int:
        return self._scope.total

    def lookup(self, queries: Sequence[QueryLike]) -> Answers:
        return self._lookup_keys([table_key(query, self.token_rule) for query in queries])

    def wordings(self, queries: Sequence[str] = ()) -> Wordings:
        """Return all the rows in this unit, as a table cannot be asked for more."""
        rows = {key: [(key, hits)] for key, hits in self._scope.hits.items()} | self._scope.wordings
        return {key: each for key, each in rows.items() if not is_name(key)}

    def entries(self) -> list[str] | None:
        keys = filter(_WORD_OR_PHRASE.fullmatch, self._scope.hits)
        nodes = (as_tree(key, self.token_rule) for key in keys if not is_name(key))
        return [
            " ".join(node.words) if isinstance(node, Phrase) else node.text
            for node in nodes
            if isinstance(node, Word | Phrase)
        ]

    def line_of(self, query: str) -> int | None:
        return self._contents.lines.get(query)

    def with_unit(self, unit: str) -> Self:
        other = copy.copy(self)
        other._select_scope(unit_name(unit), self._conditions)
        return other

    def describe(self) -> dict[str, Any]:
        checksum, scopes = self._contents.checksum, self._contents.scopes
        return {
            "kind": "table",
            "fingerprint": checksum,
            "checksum": checksum,
            "units": list(scopes),
            "counts": sum(len(scope.hits) for scope in scopes.values()),
            "recorded": None,
        }

    def provenance(self) -> dict[str, Any]:
        description = self.describe()
        facts = {name: description[name] for name in ("checksum", "recorded")}
        if self._contents.read_as:
            facts["read_as"] = self._contents.read_as
        return super().provenance() | facts

    def _lookup_keys(self, keys: list[str]) -> Answers:
        """Return the counts that are kept under these keys, with a note for each gap."""
        scope, notes = self._scope, dict[int, Note]()
        hits = np.array([scope.hits.get(key, math.nan) for key in keys], dtype=np.float64)
        if scope.notes:
            notes = {at: scope.notes[key] for at, key in enumerate(keys) if key in scope.notes}
        for at in np.flatnonzero(np.isnan(hits)).tolist():
            if at not in notes:
                key = keys[at] if len(keys[at]) <= _LONGEST_SHOWN else f"{keys[at][:80]} ..."
                notes[at] = self._missing_note(key)
        return Answers(hits, notes)

    def _missing_note(self, key: str) -> Note:
        """Return the note for a key that has no row."""
        return Note(NoteKind.MISSING, f"the table has no count for {key}")

    def _joint_counts(self, rows: list[Term], columns: list[Term]) -> NDArray[np.int64]:
        matrix = np.empty((len(rows), len(columns)), dtype=np.int64)
        for at, keys in enumerate(joint_keys(rows, columns, self.token_rule)):
            matrix[at] = self._lookup_keys(keys).complete()
        return matrix


def from_sheet(name: str, sheet: Sheet, unit: str | None = None) -> CountTable | None:
    """Open a table of hits, or return None if the sheet is another kind of table."""
    columns = _columns_of_hits(sheet)
    if columns is None:
        return None
    contents = _read_hits(sheet, *columns)
    default_unit = DOCUMENT if DOCUMENT in contents.scopes else next(iter(contents.scopes))
    return CountTable(name, contents, unit or default_unit)


def _columns_of_hits(sheet: Sheet) -> list[int] | None:
    """Return the columns of the query, its hits and the total, if this is a table of hits."""
    if sheet.header is None:
        return sheet.match("([^n])(n)(n)")
    has_hits_and_total = sheet.find("hits") is not None and sheet.find(*_TOTAL) is not None
    if not has_hits_and_total and sheet.find("query", "queries", "unit") is None:
        return None
    return [sheet.require(*names) for names in (_QUERY, HITS, _TOTAL)]


def _read_hits(sheet: Sheet, query_at: int, hits_at: int, total_at: int) -> TableContents:
    """Read every row into the scope of its unit, and raise for one that cannot be right."""
    scopes, scope_of_row = _read_units(sheet, total_at)
    lines: dict[str, int] = {}
    cells = sheet.texts(query_at), sheet.counts(hits_at), sheet.optional("note"), scope_of_row
    for row, (query, hits, remark, scope) in enumerate(zip(*cells, strict=True)):
        if not query and hits is None:
            continue
        try:
            key = query if is_name(query) else table_key(query)
        except InputError as error:
            raise sheet.fault(row, str(error)) from None
        if hits is not None and hits > scope.total:
            reason = f"{hits:,} hits is more than the total of {scope.total:,}. Correct one."
            raise sheet.fault(row, reason)
        note = Note(NoteKind.REMARK, remark)
        if hits is None:
            gap = f"the table has no count for {key}"
            note = Note(NoteKind.MISSING, f"{gap} ({remark})" if remark not in gap else gap)
        scope.add(key, query, hits, note)
        lines.setdefault(query, sheet.lines[row])
    for scope in scopes.values():
        scope.resolve_conflicts()
    origin = sheet.report("a table of hits", [query_at, hits_at, total_at])
    return TableContents(sheet.checksum, scopes, origin.summary, lines)


def _read_units(sheet: Sheet, total_at: int) -> tuple[dict[str, ScopeCounts], list[ScopeCounts]]:
    """Return an empty scope with its one total for each unit, and the scope of each row."""
    written = sheet.optional("unit")
    scopes: dict[str, ScopeCounts] = {}
    by_spelling: dict[str, ScopeCounts] = {}
    for row, (unit, total) in enumerate(zip(written, sheet.counts(total_at), strict=True)):
        if unit not in by_spelling:
            try:
                by_spelling[unit] = scopes.setdefault(unit_name(unit or DOCUMENT), ScopeCounts(0))
            except InputError as error:
                raise sheet.fault(row, str(error)) from None
        scope = by_spelling[unit]
        scope.total = scope.total or total or 0
        if total not in (None, scope.total):
            raise sheet.fault(
                row,
                f"the total is {total:,} here and {scope.total:,} elsewhere, "
                "but a unit has one total. Correct or delete the row.",
            )
    for unit, scope in scopes.items():
        if not scope.total:
            raise InputError(f"{sheet.name} has no total for the unit {unit}. Fill it in.")
    return scopes, [by_spelling[unit] for unit in written]
