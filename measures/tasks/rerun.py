"""Repeats the calls that a record describes, and checks their results.

A record is data from a stranger. It can name only the calls listed here, and they run sealed: they
write no file, open no service or Whoosh index, and read only files whose checksums it gives.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeAlias

from corpus_engine import HitcountError, InputError, SourceError
from corpus_engine.outputs import redacted, sealed
from corpus_engine.paths import PathLike, file_checksum
from corpus_engine.protocols import Source
from corpus_engine.sources import SourceLike, as_source, open_source, replay
from corpus_engine.sources.local import BUILTIN, index_names
from corpus_engine.sources.record import Recorder
from corpus_engine.sources.replay import Replay
from measures.experiments import (
    BUNDLED_ONTOLOGIES,
    BUNDLED_SCORES,
    ONTOLOGY_PARAMETERS,
    SOURCE_PARAMETERS,
    UNRECORDED,
    comparable,
    result_digest,
    source_identity,
)
from measures.ontology import Ontology, load_ontology
from measures.results import Row, Table

Call: TypeAlias = dict[str, Any]
"""A call as a record describes it: its name, its `arguments` and its result's `digest`."""

CALLS = (
    "coherence",
    "collocates",
    "compare",
    "concordance",
    "count",
    "disambiguate",
    "disambiguate_file",
    "evaluate",
    "explain_pairs",
    "matrix",
    "neighbours",
    "ngrams",
    "reproduce",
    "score_pairs",
    "score_sets",
    "validate",
)
"""The calls in `measures` that a record may name: those marked `@experiment`."""
_PACKAGE = Path(__file__).parent.parent
# What a record gives to a call is checked by that call, which expects its own types.
_MALFORMED = (TypeError, LookupError, AttributeError, RecursionError, OverflowError, ValueError)


class Rerun(Table):
    """The rows of all of a record's calls."""

    def __init__(self, tables: list[Table], matches: bool, summary: str, facts: Row) -> None:
        columns = list(dict.fromkeys(name for table in tables for name in table.columns))
        rows = (row for table in tables for row in table)
        super().__init__(rows, columns, tables[-1].provenance | {"rerun": facts})
        self.tables = tables
        """One for each call."""
        self.matches = matches
        """Whether every result has the digest that the record gives."""
        self.summary = summary


def rerun(
    record: PathLike,
    source: SourceLike = None,
    *,
    inputs: Iterable[PathLike] = (),
    encoding: str | None = None,
    check: bool = True,
) -> Rerun:
    """Repeat the run that made a record, and raise if the result differs, unless `check` is off.

    With another `source`, run the same experiment there; each number that differs then has the
    recorded one beside it. `inputs` are files that the record names but does not hold.
    """
    finder = _Finder(_first_record(Path(record).expanduser()), inputs, encoding)
    recorded = finder.open_record(finder.record_path)
    calls = recorded.run.calls or _count_calls(recorded)
    other = None if source is None else as_source(source)
    fingerprint = recorded.describe()["fingerprint"]
    is_same = other is None or other.describe()["fingerprint"] == fingerprint
    results = _Runner(recorded, finder, other, is_same).run_all(calls)
    has_digests = bool(recorded.run.calls)
    differing = [
        call["call"]
        for call, table in zip(calls, results, strict=True)
        if has_digests and call.get("digest") != result_digest(table)
    ]
    if other is not None and not is_same:
        try:
            originals = _Runner(recorded, finder).run_all(calls)
        except SourceError as error:
            logging.getLogger("hitcount").info(f"the recorded rows cannot be shown: {error}")
            verdict = "differs from" if differing else "matches"
            summary = f"on {other.name}, the result {verdict} the record"
        else:
            results, summary = _beside_recorded(results, originals, other.name)
    elif differing:
        summary = (
            f"the result of {', '.join(differing)} does not match the record, which was made by "
            f"hitcount {recorded.facts.get('version')}. Rerun it with that version."
        )
        if check:
            raise SourceError(summary)
    elif not has_digests:
        summary = "the record holds counts, but no call whose result could be checked"
    else:
        rows = sum(map(len, results))
        summary = f"the result matches the record ({rows:,} {'row' if rows == 1 else 'rows'})"
    is_match = not differing and (is_same or has_digests)
    facts = {"record": finder.record_path, "matches": is_match, "same_source": is_same}
    return Rerun(results, is_match, summary, facts)


def _first_record(path: Path) -> Path:
    """Return the path if it exists, or else the NAME-1.tsv that a run on several sources made."""
    numbered = () if path.exists() else path.parent.glob(f"*-[0-9]*{path.suffix}")
    return min(
        (each for each in numbered if each.stem.rpartition("-")[0] == path.stem), default=path
    )


def _count_calls(recorded: Replay) -> list[Call]:
    """Return calls that count a record's queries, for a program that did only that."""
    calls = []
    for scope in recorded.facts["totals"]:
        unit, slices = scope.partition("[")[0], re.findall(r"\[(.*?)\](?=\[|$)", scope)
        own = {"record": {"name": recorded.facts["name"], "unit": unit, "slices": slices}}
        if queries := list(_narrowed(recorded, slices, unit).wordings()):
            calls.append({"call": "count", "arguments": {"queries": queries, "source": own}})
    if not calls:
        raise InputError(
            f"{recorded.name} holds no count and no call, so there is nothing to rerun."
        )
    return calls


def _narrowed(source: Source, slices: Iterable[str], unit: str) -> Source:
    """Return a source cut by each slice in turn, and counting in `unit`."""
    for spec in slices:
        source = source.sliced(spec)
    return source.with_unit(unit)


def _check_call(call: Call) -> None:
    """Raise unless a call is one that a record may make, and pins all that it names."""
    name = call["call"]
    if "unrepeatable" in call:
        raise InputError(f"{name} cannot be rerun, as it was given {call['unrepeatable']}.")
    given = call["arguments"]
    if refused := [name] if name not in CALLS else [key for key in given if key in UNRECORDED]:
        raise InputError(f"a record may not ask for {refused[0]}.")
    if not any(given.get(key) for key in SOURCE_PARAMETERS):
        raise InputError("a record may not ask for a default source.")
    for named in (given[key] for key in SOURCE_PARAMETERS if key in given):
        for each in named if isinstance(named, list) else [named]:
            if not isinstance(each, dict) and each != BUNDLED_SCORES:
                raise InputError(f"a record may not name {each} without its fingerprint.")
    for key in ONTOLOGY_PARAMETERS:
        if not isinstance(given.get(key), dict) and given.get(key) not in BUNDLED_ONTOLOGIES:
            raise InputError(f"a record may not ask for {given[key]} without its checksum.")


class _Finder:
    """Finds the records, sources, ontologies and files that a record names but does not hold."""

    def __init__(self, record_path: Path, inputs: Iterable[PathLike], encoding: str | None) -> None:
        self.record_path, self._encoding = record_path, encoding
        self._inputs = [Path(file).expanduser() for file in inputs]
        for file in self._inputs:
            if not file.exists():
                raise InputError(f"cannot read {file}: there is no such file. Check the path.")

    def open_record(self, path: Path) -> Replay:
        """Open a record, and raise unless it is one that describes its run."""
        recorded = replay.from_sheet(str(path), replay.read_counts_sheet(str(path), self._encoding))
        if recorded is None:
            raise InputError(f"{path} is not a record. Make one with `record`.")
        if recorded.run.calls is None:
            raise InputError(
                f"{path} is in record format 1, which holds counts but not the run. Give it as the "
                "`source` of the command that made it, whose options hitcount info shows."
            )
        return recorded

    def sibling_record(self, name: str, call: Call) -> Replay:
        """Return the record of another source of the same call."""
        for path in self._candidates(name):
            with suppress(InputError):
                recorded = self.open_record(path)
                # A record of that name may be left from another run.
                if recorded.facts["name"] == name and call in (recorded.run.calls or ()):
                    return recorded
        raise _not_found(f"{name}, the record of its other source from the same run")

    def source(self, identity: dict[str, Any]) -> Source:
        """Return the source with a fingerprint, among the named indexes and the files at hand."""
        name = Path(identity["source"].partition("[")[0]).name
        paths = list(self._candidates(name))
        names = [name, *map(str, paths), *(each for each in index_names() if each != BUILTIN)]
        for each in dict.fromkeys(names):
            with suppress(HitcountError):
                with sealed(paths):
                    source = open_source(each)
                source = source.sliced(identity["slice"]) if identity["slice"] else source
                if source.describe()["fingerprint"] == identity["fingerprint"]:
                    return source
        command = identity["build_command"]
        raise SourceError(
            f"this run needs more than counts: it needs {identity['source']}, with the fingerprint "
            f"{identity['fingerprint']}. If you have it, name it as the `source`."
            + (f" Build it with: {command}" if command else "")
        )

    def ontology(self, facts: dict[str, Any]) -> Ontology:
        """Return the ontology with the name and the checksum in `facts`."""
        name = facts["name"]
        is_installed = name.startswith("nltk:") and name[5:].replace("-", "_").isidentifier()
        options = {key: facts.get(key) for key in ("encoding", "columns")}
        for each in [name] if is_installed else self._candidates(name):
            with suppress(HitcountError):
                found = load_ontology(each, facts["language"], **options)
                if found.checksum == facts["checksum"]:
                    return found
        raise _not_found(f"the ontology {name}, with the checksum {facts['checksum']}")

    def file(self, facts: dict[str, Any]) -> Path:
        """Return the file with the SHA-256 in `facts`."""
        for path in self._candidates(facts["name"]):
            if path.is_file() and file_checksum(path) == facts["sha256"]:
                return path
        raise _not_found(f"the file {facts['name']}, with the SHA-256 {facts['sha256']}")

    def _candidates(self, name: str) -> Iterator[Path]:
        """Yield the files of that name here and beside the record, and those that the user gave."""
        base = Path(name).name
        paths = [Path(base), self.record_path.parent / base] if base.strip(".~") else []
        yield from (path for path in dict.fromkeys([*paths, *self._inputs]) if path.exists())


def _not_found(what: str) -> SourceError:
    """Return the error for something that a run needs and that is nowhere at hand."""
    return SourceError(f"this run needs {what}. Put it beside the record, or use `inputs`.")


@dataclass
class _Runner:
    """Makes a record's calls on its own counts, or on `other` in place of its source."""

    recorded: Replay
    finder: _Finder
    other: Source | None = None
    is_same_corpus: bool = True
    readable: list[Path] = field(default_factory=list)
    """The files and folders that the calls' arguments have been found in."""

    def run_all(self, calls: list[Call]) -> list[Table]:
        """Return the rows of each call."""
        try:
            return [self._run(call) for call in calls]
        except HitcountError:
            raise
        except _MALFORMED as error:
            path = self.finder.record_path
            raise InputError(f"{path} does not describe a valid run: {error}") from error

    def _run(self, call: Call) -> Table:
        """Make one call, sealed from every file that the record has not pinned."""
        _check_call(call)
        arguments = {key: self._decode(value, call) for key, value in call["arguments"].items()}
        with sealed([_PACKAGE, self.finder.record_path, *self.readable]):
            return getattr(import_module("measures"), call["call"])(**arguments).table

    def _decode(self, value: Any, call: Call) -> Any:
        """Return the argument that a JSON value stands for. `measures.experiments` has the keys."""
        match value:
            case list():
                return [self._decode(item, call) for item in value]
            case {"items": items}:
                pairs = ((tuple(k) if isinstance(k, list) else k, item) for k, item in items)
                return {key: self._decode(item, call) for key, item in pairs}
            case {"set": items}:
                return frozenset(items)
            case {"taxonomy": rows}:
                return Ontology.from_rows(rows)
            case {"ontology": facts}:
                return self.finder.ontology(facts)
            case {"file": facts}:
                self.readable.append(path := self.finder.file(facts))
                return str(path)
            case {"source": identity}:
                return self._allow(self.finder.source(identity)).with_unit(identity["unit"])
            case {"record": facts}:
                source = self._stand_in(facts["name"], call)
                return _narrowed(source, facts["slices"], facts["unit"])
        return value

    def _stand_in(self, record_name: str, call: Call) -> Source:
        """Return what stands for a recorded source: its counts, its index, or the user's choice."""
        is_own = record_name == self.recorded.facts["name"]
        recorded = self.recorded if is_own else self.finder.sibling_record(record_name, call)
        source: Source = recorded
        if is_own and self.other is not None:
            source = self.other
        elif recorded.facts["needs_text"]:
            identity = source_identity(recorded.facts, recorded.facts["description"])
            source = self.finder.source(identity)
        # Through a recorder, a source is asked just what it was asked the first time.
        poses_as = recorded.facts if self.is_same_corpus or not is_own else None
        return Recorder.for_rerun(self._allow(source), poses_as)

    def _allow(self, source: Source) -> Source:
        """Let the sealed calls read a source's files, and return the source."""
        self.readable += filter(None, [source.location])
        return source


def _beside_recorded(
    results: list[Table], originals: list[Table], name: str
) -> tuple[list[Table], str]:
    """Return the results with the recorded numbers beside them, and a sentence on what changed."""
    pairs = [_with_changes(new, old) for new, old in zip(results, originals, strict=True)]
    changed, rows = sum(count for _, count in pairs), sum(len(table) for table, _ in pairs)
    summary = f"on {redacted(name)}, {changed:,} of {rows:,} rows differ from the record"
    return [table for table, _ in pairs], summary


def _with_changes(new: Table, old: Table) -> tuple[Table, int]:
    """Return `new` with a `recorded_` column for each that changed, and how many rows did.

    Rows are matched by their text. A row that only `old` has comes last, with empty numbers.
    """
    columns = list(dict.fromkeys([*new.columns, *old.columns]))
    is_text = {c: all(isinstance(r.get(c, ""), str) for r in (*new, *old)) for c in columns}
    # The first columns say what a row is about. A later text is a result, such as a sense.
    keys = [c for c in takewhile(is_text.__getitem__, columns) if c != "source"]
    ours, theirs = _by_key(new, keys), _by_key(old, keys)
    values = [c for c in columns if c not in (*keys, "source", "note")]
    rows, changed, count = [], set[str](), 0
    for key in ours | theirs:
        now, then = ours.get(key, {}), theirs.get(key, {})
        differing = {c for c in values if comparable(now.get(c)) != comparable(then.get(c))}
        changed, count = changed | differing, count + bool(differing)
        rows.append((now or {c: then.get(c) for c in keys}, then))
    shown = [name for c in columns for name in ([c, f"recorded_{c}"] if c in changed else [c])]
    merged = (
        {c: now.get(c) for c in columns} | {f"recorded_{c}": then.get(c) for c in changed}
        for now, then in rows
    )
    return Table(merged, shown, new.provenance), count


def _by_key(table: Table, keys: list[str]) -> dict[tuple[Any, ...], Row]:
    """Return the rows by their cells in `keys`, and a number that tells repeated ones apart."""
    seen, rows = Counter[tuple[Any, ...]](), {}
    for row in table:
        key = tuple(row.get(name) for name in keys)
        seen[key] += 1
        rows[*key, seen[key]] = row
    return rows
