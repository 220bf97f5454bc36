"""Records a run: every count that it uses, and the calls that asked for them."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_engine.analysis import TokenRule
from corpus_engine.errors import InputError
from corpus_engine.outputs import redacted, writing
from corpus_engine.paths import PathLike, file_checksum
from corpus_engine.protocols import (
    Answers,
    FieldCounts,
    Inflect,
    Journal,
    Note,
    NoteKind,
    Source,
    TextSource,
    Wordings,
)
from corpus_engine.query import QueryLike, Term
from corpus_engine.sources import SourceLike, as_source
from corpus_engine.sources.record_format import CountRow, RecordedRun, check_size, write_record
from corpus_engine.sources.table_keys import (
    as_operand,
    group_keys,
    smallest_count,
    table_key,
    term_key,
)
from corpus_engine.version import __version__


class _JointCounts(NamedTuple):
    """A matrix, with the keys of its terms."""

    rows: list[str]
    columns: list[str]
    hits: NDArray[np.int64]


@dataclass
class _ScopeLog:
    """What was asked in one unit, of the whole source or of one slice."""

    total: int
    hits: dict[str, float] = field(default_factory=dict)
    notes: dict[str, Note] = field(default_factory=dict)
    matrices: list[_JointCounts] = field(default_factory=list)
    conflicts: Wordings = field(default_factory=dict)

    def add(self, keys: Sequence[str], answers: Answers) -> Answers:
        """Log the answers under their keys, and return them."""
        self.hits.update(zip(keys, answers.hits.tolist(), strict=True))
        self.notes.update((keys[at], note) for at, note in answers.notes.items())
        return answers


@dataclass
class _Log:
    """What all the units and slices of one recorded source share."""

    journal: Journal | None
    poses_as: dict[str, Any] | None = None
    """In a rerun, the provenance of the record whose source this stands for."""
    facts: dict[str, Any] = field(default_factory=dict)
    """Provenance that the run itself decided, such as the token rule that a list was read by."""
    scopes: dict[str, _ScopeLog] = field(default_factory=dict)
    run: RecordedRun = field(default_factory=RecordedRun)


class Recorder(Source):
    """Passes questions on to a source, and logs the answers.

    It is not a `TextSource`, even around an index, so by default a run uses nothing but counts.
    Nor does it pass on `line_of`, as a replay has other lines.
    """

    def __init__(self, source: Source, log: _Log, slices: tuple[str, ...] = ()) -> None:
        self.name, self.unit, self.location = source.name, source.unit, source.location
        self.token_rule, self.language = source.token_rule, source.language
        self.fields, self.holds_all = source.fields, source.holds_all
        self.counts_unions, self.journal = source.counts_unions, log.journal
        self.slices = slices
        """The conditions by which this was cut from the recorded source."""
        self._source, self._log = source, log
        self._conditions = "".join(f"[{spec}]" for spec in slices)
        if log.poses_as:
            self.counts_unions = log.poses_as["counts_unions"]
            self.name = log.poses_as["source"] + self._conditions
            self.holds_all = log.poses_as["holds_all"]
        self._scope_name = self.unit + self._conditions
        self._scope = log.scopes.setdefault(self._scope_name, _ScopeLog(source.total))

    @classmethod
    def for_rerun(cls, source: Source, facts: dict[str, Any] | None = None) -> "Recorder":
        """Return a recorder that writes nothing, and poses as the source of a record's `facts`."""
        return cls(source, _Log(None, facts))

    @property
    def total(self) -> int:
        return self._scope.total

    def lookup(self, queries: Sequence[QueryLike]) -> Answers:
        answers = self._source.lookup(queries)
        if self.journal is None:
            return answers
        return self._scope.add([table_key(query, self.token_rule) for query in queries], answers)

    def count_named(self, terms: Mapping[str, Callable[[Source], Term]]) -> Answers:
        self._log.facts["counts_unions"] = True
        return self._scope.add(list(terms), self._source.count_named(terms))

    def count_by(self, field: str, queries: Sequence[QueryLike]) -> FieldCounts:
        found = self._source.count_by(field, queries)
        groups = self._log.run.groups.setdefault(self._scope_name, {})
        groups[field] = {"values": found.values, "totals": found.totals.tolist()}
        names = group_keys(queries, field, found.values, self.token_rule)
        self._scope.add(names, Answers(found.hits.ravel().astype(np.float64), {}))
        return found

    def wordings(self, queries: Sequence[str] = ()) -> Wordings:
        found = self._source.wordings(queries)
        self.lookup(list(found))
        for key, rows in found.items():
            if rows and smallest_count(key, rows)[1]:
                self._scope.conflicts[key] = rows
        return found

    def entries(self) -> list[str] | None:
        found = self._log.run.entries[self._scope_name] = self._source.entries()
        return found

    def stemmed_forms(self, words: Sequence[str], language: str) -> list[frozenset[str]]:
        forms = self._source.stemmed_forms(words, language)
        for word, options in zip(words, forms, strict=True):
            self._log.run.forms[f"{language}:{word}"] = sorted(options)
        return forms

    def inflected_forms(self, words: Sequence[str], inflect: Inflect) -> list[frozenset[str]]:
        forms = self._source.inflected_forms(words, inflect)
        self._log.run.inflections.update(zip(words, map(sorted, forms), strict=True))
        return forms

    def text_source(self) -> TextSource:
        index = self._source.text_source()
        if self.journal:
            self.journal.needs_text = True
        return index

    def with_unit(self, unit: str) -> "Recorder":
        return Recorder(self._source.with_unit(unit), self._log, self.slices)

    def with_token_rule(self, rule: TokenRule) -> "Recorder":
        source = self._source.with_token_rule(rule)
        if source.token_rule != self.token_rule:
            if any(scope.hits for scope in self._log.scopes.values()):
                raise InputError(f"one record cannot hold {self.name} under two token rules.")
            self._log.facts["token_rule"] = source.token_rule._asdict()
            self._scope.total = source.total
        return Recorder(source, self._log, self.slices)

    def sliced(self, spec: str) -> "Recorder":
        part = Recorder(self._source.sliced(spec), self._log, (*self.slices, spec))
        facts, kept = part.describe(), ("fingerprint", "documents", "tokens")
        self._log.run.slices[part._conditions] = {key: facts[key] for key in kept if key in facts}
        return part

    def describe(self) -> dict[str, Any]:
        return self._source.describe()

    def provenance(self) -> dict[str, Any]:
        return self._source.provenance()

    def _joint_counts(self, rows: list[Term], columns: list[Term]) -> NDArray[np.int64]:
        keys = [[term_key(term, self.token_rule) for term in side] for side in (rows, columns)]
        check_size(_least_bytes(*keys))
        if not isinstance(self._source, TextSource):
            return super()._joint_counts(rows, columns)  # A matrix has no room for their notes.
        hits = self._source.cooccurrence(rows, None if columns is rows else columns)
        self._scope.matrices.append(_JointCounts(keys[0], keys[1], hits.copy()))
        return hits


@contextmanager
def recording(
    source: SourceLike,
    path: PathLike,
    *,
    settings: Mapping[str, Any] | None = None,
    inputs: Iterable[PathLike] = (),
    record_inputs: bool = True,
    force: bool = False,
) -> Iterator[Source]:
    """Yield a stand-in for `source`. If the block succeeds, `path` holds all that it was asked.

    `settings` and the checksums of the files in `inputs` are added to the provenance. With
    `record_inputs=False`, the record names the files that calls read, and holds none of their rows.
    """
    opened, file, named = as_source(source), Path(path), list(inputs)
    if file.suffix.lower() in (".xlsx", ".toml"):
        raise InputError(f"a record is tab-separated text. Name it {file.with_suffix('.tsv')}.")
    protected = [*named, *filter(None, [opened.location])]
    with writing(path, force=force, inputs=protected) as scratch:
        journal = Journal(file.name, record_inputs)
        log = _Log(journal, run=RecordedRun(journal.calls))
        yield Recorder(opened, log)
        checksums = {str(name): file_checksum(name) for name in named}
        facts = _provenance(opened, log, journal, settings or {}, checksums)
        scopes = sorted(log.scopes.items())
        rows = chain.from_iterable(_scope_rows(name, scope) for name, scope in scopes)
        with scratch.open("wb") as out:
            write_record(out, rows, facts, log.run)


def _provenance(
    source: Source,
    log: _Log,
    journal: Journal,
    settings: Mapping[str, Any],
    checksums: dict[str, str],
) -> dict[str, Any]:
    """Return what a record says of its source and its run, with no folder of this machine."""
    facts = {name: value for name, value in source.provenance().items() if name != "recorded"}
    description = source.describe()
    # A record of a record describes the corpus, so that facts do not nest without end.
    description = (description.get("recorded") or {}).get("description", description)
    totals = {name: scope.total for name, scope in log.scopes.items()}
    facts |= {
        "name": journal.record,
        "totals": totals,
        "token_rule": source.token_rule._asdict(),
        "language": source.language,
        "fields": list(source.fields),
        "counts_unions": source.counts_unions,
        "holds_all": source.holds_all,
        "needs_text": journal.needs_text,
        "version": __version__,
        "settings": dict(settings),
        "inputs": checksums | journal.inputs,
        "description": description,
    }
    # The scopes must stay as the rows name them, even if a slice's value looks like a path.
    return redacted(facts | log.facts) | {"totals": totals}


def _scope_rows(name: str, scope: _ScopeLog) -> Iterator[CountRow]:
    """Yield a scope's rows: its keys in order, and then the other cells of its matrices."""
    hits = scope.hits
    for rows, columns, matrix in scope.matrices:
        places = {key: at for at, key in enumerate(columns)}
        hits |= {key: matrix[at, places[key]] for at, key in enumerate(rows) if key in places}
    for key in sorted(hits):
        if conflict := scope.conflicts.get(key):
            remark = smallest_count(key, conflict)[1] or ""
            yield from ((query, n, name, remark, NoteKind.CONFLICT) for query, n in conflict)
        else:
            count, note = None if math.isnan(hits[key]) else int(hits[key]), scope.notes.get(key)
            yield key, count, name, note or "", note.kind if note else ""
    if scope.matrices:
        yield from _joint_rows(name, scope.matrices, hits)


def _joint_rows(
    name: str, matrices: list[_JointCounts], written: Iterable[str]
) -> Iterator[CountRow]:
    """Yield a row for each pair of terms in the matrices that is not among the keys `written`.

    A pair is sorted as the number `lower * size + higher`, which is far faster than its text.
    """
    keys = sorted({key for rows, columns, _ in matrices for key in (*rows, *columns)})
    operands = [*map(as_operand, keys)]
    place, size = {operand: at for at, operand in enumerate(operands)}, len(keys)

    def pair_numbers(matrix: _JointCounts) -> NDArray[np.int64]:
        """Return the number of each cell's pair, row by row."""
        a, b = (np.array([place[as_operand(key)] for key in side], np.int64) for side in matrix[:2])
        return (np.minimum.outer(a, b) * size + np.maximum.outer(a, b)).ravel()

    pairs, first = np.unique(np.concatenate([*map(pair_numbers, matrices)]), return_index=True)
    hits = np.concatenate([matrix.hits.ravel() for matrix in matrices])[first]
    halves = (key.partition(" AND ")[::2] for key in written)
    done = [place[a] * size + place[b] for a, b in halves if a in place and b in place]
    is_diagonal = pairs % (size + 1) == 0
    is_new = ~is_diagonal & ~np.isin(pairs, done)
    pairs, hits = pairs[is_new], hits[is_new]
    starts = np.searchsorted(pairs, np.arange(size + 1) * size)
    for a, (start, end) in zip(operands, pairwise(starts), strict=True):
        cells = zip((pairs[start:end] % size).tolist(), hits[start:end].tolist(), strict=True)
        yield from [(f"{a} AND {operands[b]}", count, name, "", "") for b, count in cells]


def _least_bytes(rows: list[str], columns: list[str]) -> int:
    """Return the bytes that a matrix must add to a record, even if each pair is in it twice."""
    a, b = set(rows), set(columns)
    letters = len(a) * sum(map(len, b)) + len(b) * sum(map(len, a))
    return (letters + len(a) * len(b) * len(" AND \t0\t1\tdocument\t\t\t\t\n")) // 2
