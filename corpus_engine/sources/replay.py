"""A record as a source, which gives again the answers that its run was given."""

import copy
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from corpus_engine.analysis import TokenRule
from corpus_engine.errors import MissingCount, SourceError
from corpus_engine.protocols import Answers, FieldCounts, Inflect, Note, NoteKind, Source
from corpus_engine.query import QueryLike, Term
from corpus_engine.sources.record_format import (
    CountRecord,
    RecordedRun,
    read_record,
    starts_as_record,
)
from corpus_engine.sources.table import COLUMN_NAMES, CountTable, ScopeCounts, TableContents
from corpus_engine.sources.table_keys import group_keys, table_key
from corpus_engine.tabular import Sheet, read_sheet


class Replay(CountTable):
    """A record's counts, with the words' forms, the slices and the fields that its run used."""

    def __init__(self, name: str, record: CountRecord, checksum: str, unit: str | None) -> None:
        self.facts, self._run_cells = record.facts, record.run_cells
        self.token_rule = TokenRule(**record.facts["token_rule"])
        self.language, self.fields = self.facts.get("language"), self.facts.get("fields", ())
        self.counts_unions = self.facts.get("counts_unions", False)
        self._is_checked = record.is_checked
        self._first_gap: list[str] = []
        """A list, so that the record's units and slices share it, and warn once in all."""
        contents = TableContents(checksum, _sort_into_scopes(record, self.token_rule))
        super().__init__(name, contents, unit or self.facts["unit"])

    @property
    def run(self) -> RecordedRun:
        """What the record holds beside its counts."""
        return self._run_cells.run

    def count_named(self, terms: Mapping[str, Callable[[Source], Term]]) -> Answers:
        return self._lookup_keys(list(terms)) if self.counts_unions else super().count_named(terms)

    def count_by(self, field: str, queries: Sequence[QueryLike]) -> FieldCounts:
        groups = self.run.groups.get(self.unit + self._conditions, {}).get(field)
        if groups is None:
            return super().count_by(field, queries)
        values, totals = groups["values"], np.array(groups["totals"], np.int64)
        hits = self._lookup_keys(group_keys(queries, field, values, self.token_rule)).complete()
        return FieldCounts(values, hits.reshape(len(queries), len(values)), totals)

    def entries(self) -> list[str] | None:
        scope = self.unit + self._conditions
        return self.run.entries[scope] if scope in self.run.entries else super().entries()

    def stemmed_forms(self, words: Sequence[str], language: str) -> list[frozenset[str]]:
        try:
            return [frozenset(self.run.forms[f"{language}:{word}"]) for word in words]
        except KeyError as error:
            raise MissingCount(
                f"{self.name} has no stemmed forms of {error.args[0]}. "
                "Record it from an index with the same `forms` and `language`."
            ) from None

    def inflected_forms(self, words: Sequence[str], inflect: Inflect) -> list[frozenset[str]]:
        kept, is_format_1 = self.run.inflections, self.facts["hitcount_record"] == 1
        return [frozenset(kept.get(word) or inflect(word, is_format_1)) for word in words]

    def sliced(self, spec: str) -> Source:
        conditions = f"{self._conditions}[{spec}]"
        if conditions not in self.run.slices:
            return super().sliced(spec)
        other = copy.copy(self)
        other.name = f"{self.name}[{spec}]"
        other._select_scope(self.unit, conditions)
        return other

    def verify(self) -> None:
        """Raise for a malformed run, or for counts that could not be checked when it opened."""
        _ = self.run
        if not self._is_checked:
            raise SourceError(
                f"{self.name} cannot be verified: it is in record format 1, whose checksum needs "
                "the rows in their first order. Verify the file as it was made."
            )

    def describe(self) -> dict[str, Any]:
        facts = super().describe() | {"recorded": self.facts}
        facts["fingerprint"] = self.facts.get("fingerprint") or facts["checksum"]
        return facts | self.run.slices[self._conditions] if self._conditions else facts

    def _missing_note(self, key: str) -> Note:
        """Return the note for a key that has no row, and warn of the first such key."""
        if not self._first_gap:
            self._first_gap.append(key)
            logging.getLogger("hitcount").warning(
                f"{self.name} lacks counts that this run needs, such as that of {key}. "
                "A record holds the counts of one run, which rerun repeats."
            )
        return super()._missing_note(key)


def read_counts_sheet(name: str, encoding: str | None) -> Sheet:
    """Read a record, a table of hits or a frequency list as a sheet."""
    if encoding and starts_as_record(Path(name).expanduser()):
        encoding = None  # It is meant for the run's other files: a record is written in UTF-8.
    return read_sheet(name, COLUMN_NAMES, encoding=encoding)


def from_sheet(name: str, sheet: Sheet, unit: str | None = None) -> Replay | None:
    """Open a record, or return None if the sheet is another kind of table."""
    record = read_record(sheet)
    if record is None:
        return None
    if not record.is_checked:
        logging.getLogger("hitcount").warning(
            f"the counts in {name} cannot be checked, as record format 1 needs its rows in "
            "their first order for that."
        )
    return Replay(name, record, sheet.checksum, unit)


def _sort_into_scopes(record: CountRecord, rule: TokenRule) -> dict[str, ScopeCounts]:
    """Return a record's counts by scope. Its queries are keys, but for those that conflict."""
    scopes = {scope: ScopeCounts(int(total)) for scope, total in record.facts["totals"].items()}
    kinds = {kind.value: kind for kind in NoteKind}
    for query, hits, scope, text, kind in record.columns.rows():
        if hits is not None and not text:
            scopes[scope].hits[query] = hits
        elif query:
            key = table_key(query, rule) if kind == NoteKind.CONFLICT else query
            note_kind = NoteKind.MISSING if hits is None else kinds.get(kind, NoteKind.REMARK)
            scopes[scope].add(key, query, hits, Note(note_kind, text))
    for counts in scopes.values():
        counts.resolve_conflicts()
    return scopes
