"""Describes each library call on a recorded source as JSON, so that `rerun` can repeat it.

An argument is a plain value, or an object whose one key says what it stands for:

- `record`: the recorded source, by its record's name, with its unit and slices
- `source`, `file`, `ontology`: something that the record names by its fingerprint, but lacks
- `taxonomy`: a small ontology, as rows
- `items`, `set`: a dict or a set
"""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator, KeysView, Mapping, ValuesView
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np

from corpus_engine.outputs import redacted, was_read
from corpus_engine.paths import file_checksum
from corpus_engine.protocols import Source
from corpus_engine.query import spell
from corpus_engine.query.tree import Node
from measures.results import Table

P = ParamSpec("P")
Result = TypeVar("Result")

UNRECORDED = ("progress", "force", "sssom", "plot", "report", "scheduler")
"""Keywords that do not change the rows. A record neither keeps them nor may hold them."""
ONTOLOGY_PARAMETERS = ("ontology", "left", "right")
BUNDLED_ONTOLOGIES = (None, "wordnet", "none")
SOURCE_PARAMETERS = ("source", "sources")
BUNDLED_SCORES = "bing-2009"
MOST_CONCEPTS = 5000
"""A larger ontology is named by its checksum."""
_LONG_LIST = 100
"""A shorter list may hold sources or files. A longer one is of terms, and is not searched."""

_ROWS_READ: ContextVar[dict[str, Any] | None] = ContextVar("rows_read", default=None)


class _Unrepeatable(Exception):
    """An argument is code, or an object that JSON cannot hold."""


def experiment(call: Callable[P, Result]) -> Callable[P, Result]:
    """Decorate a public call so that, on a recorded source, the record describes it for `rerun`.

    The call returns a result with a `table`: the rows that its command prints.
    """

    @wraps(call)
    def logged(*args: P.args, **options: P.kwargs) -> Result:
        """Make the call, and log it unless it is part of another one."""
        is_nested = _ROWS_READ.get() is not None
        sources = [] if is_nested else _recorded_sources([*args, *options.values()])
        if not (sources or is_nested):
            return call(*args, **options)
        given = [*map(_repeatable, args)]
        named = {name: _repeatable(value) for name, value in options.items()}
        rows_read: dict[str, Any] = {}
        token = _ROWS_READ.set(rows_read)
        try:
            result: Any = call(*given, **named)
        finally:
            _ROWS_READ.reset(token)
        if sources:
            arguments = dict(zip(call.__code__.co_varnames, given, strict=False)) | named
            _log_call(call.__name__, arguments, rows_read, result.table, sources)
        return result

    return logged


def note_rows(parameter: str, rows: Any) -> None:
    """Have a record keep `rows` as this parameter of the running call, in place of its file."""
    if (rows_read := _ROWS_READ.get()) is not None:
        rows_read[parameter] = rows


def result_digest(table: Table) -> str:
    """Return a SHA-256 of a result's cells, with each float rounded to nine digits."""
    found = hashlib.sha256(repr(table.columns).encode())
    for name in table.columns:
        cells = (str(comparable(cell)) for cell in table.column(name))
        found.update("\t".join(cells).encode(errors="replace"))
    return found.hexdigest()


def comparable(value: Any) -> Any:
    """Return a float as text to nine digits, as machines round the last ones differently."""
    return f"{value + 0.0:.9g}" if isinstance(value, float) else value


def _repeatable(value: Any) -> Any:
    """Return as a list an iterator, which a call would use up, or a set, whose order varies."""
    return list(value) if isinstance(value, Iterator | set | frozenset) else value


def _recorded_sources(values: list[Any]) -> list[Source]:
    """Return the sources among a call's arguments that are being recorded."""
    lists = [each for each in values if isinstance(each, list | tuple) and len(each) < _LONG_LIST]
    items = [*values, *(item for each in lists for item in each)]
    return [item for item in items if isinstance(item, Source) and item.journal]


def _log_call(
    name: str,
    arguments: dict[str, Any],
    rows_read: dict[str, Any],
    table: Table,
    sources: list[Source],
) -> None:
    """Add a call to its sources' journals: its arguments, its result's digest, and its needs."""
    journals = list({id(each.journal): each.journal for each in sources if each.journal}.values())
    logger, inputs = logging.getLogger("hitcount"), table.provenance.get("inputs", {})
    entry: dict[str, Any] = {"call": name, "rows": len(table), "digest": result_digest(table)}
    keeps_rows = bool(rows_read) and all(journal.keeps_inputs for journal in journals)
    encoder = _Encoder(table.provenance, arguments, sources[0], journals[0].keeps_inputs)
    try:
        entry["arguments"] = {
            key: encoder.argument(key, value)
            for key, value in (arguments | rows_read if keeps_rows else arguments).items()
            if key not in UNRECORDED and not (keeps_rows and key == "columns")
        }
    except _Unrepeatable as error:
        entry["unrepeatable"] = str(error)
        logger.warning(f"this call of {name} is recorded, but cannot be rerun: it takes {error}.")
    if keeps_rows and inputs:
        logger.info(
            f"the record holds the rows read from {', '.join(inputs)}. "
            "To keep only checksums, use `record_inputs=False`."
        )
    indexes = [redacted(s.name) for s in sources if s.journal and s.journal.needs_text]
    earlier = journals[0].calls[-1].get("needs") if journals[0].calls else None
    if needs := list(dict.fromkeys(indexes + encoder.lacking)):
        entry["needs"] = needs
        if needs != earlier:
            logger.info(f"a rerun also needs {', '.join(needs)}, which the record does not hold.")
    for journal in journals:
        journal.calls.append(entry)
        journal.inputs |= inputs


class _Encoder:
    """Turns one call's arguments into JSON values."""

    def __init__(
        self, provenance: Mapping[str, Any], given: dict[str, Any], source: Source, keeps_rows: bool
    ) -> None:
        self._inputs, self._source = provenance.get("inputs", {}), source
        # The settings have the defaults filled in, such as the source's language.
        self._settings = given | provenance.get("settings", {})
        self._keeps_rows = keeps_rows
        self.lacking: list[str] = []
        """The files and sources that the arguments name, and that the record does not hold."""

    def argument(self, name: str, value: Any) -> Any:
        """Return the JSON value of the argument for the parameter `name`."""
        if name in ONTOLOGY_PARAMETERS and value not in BUNDLED_ONTOLOGIES:
            return self._encode_ontology(value)
        items = value if isinstance(value, list) or type(value) is tuple else [value]
        if name in SOURCE_PARAMETERS:
            encoded = [*map(self._encode_source, items)]
        elif len(items) < _LONG_LIST:
            encoded = [self._encode_file(i) if self._is_file(i) else self._encode(i) for i in items]
        else:
            return self._encode(value)
        return encoded if items is value else encoded[0]

    def _encode_source(self, value: Any) -> Any:
        """Return a source's description, with a fingerprint even if only its name was given."""
        from corpus_engine.sources import open_source

        is_name = isinstance(value, str | os.PathLike | None) and value != BUNDLED_SCORES
        if is_name and value is not None and Path(value).expanduser().is_file():
            return self._encode_file(value)
        return self._encode(open_source(value) if is_name else value)

    def _is_file(self, value: Any) -> bool:
        """Return whether an argument is a path, or text that names a file which the run read."""
        if isinstance(value, str):
            return (value == "-" or os.path.isfile(value)) and was_read(value)  # noqa: PTH113
        return isinstance(value, os.PathLike)

    def _encode_file(self, name: Any) -> dict[str, Any]:
        """Return a file's name and checksum, and note that the record lacks the file."""
        # The sum that a call gives is that of a compressed file's content, not of the file.
        is_stored = name != "-" and Path(name).expanduser().is_file()
        shown = "standard input" if name == "-" else Path(name).name
        found = file_checksum(name) if is_stored else self._inputs.get(shown)
        if found is None:
            raise _Unrepeatable(f"{shown}, which is not a file")
        self.lacking.append(shown)
        return {"file": {"name": shown, "sha256": found}}

    def _encode_ontology(self, value: Any) -> Any:
        """Return a bundled ontology's name, a small one's rows, or a large one's checksum."""
        from measures.ontology import load_ontology

        language = self._settings.get("language")
        options = {
            "encoding": self._settings.get("encoding"),
            "columns": self._encode(self._settings.get("ontology_columns")),
        }
        ontology = load_ontology(value, "en" if language in (None, "und") else language, **options)
        if ontology.name in BUNDLED_ONTOLOGIES and ontology.checksum == load_ontology().checksum:
            return ontology.name
        if self._keeps_rows and len(ontology) <= MOST_CONCEPTS:
            return {"taxonomy": ontology.to_rows()}
        name = ontology.name if ontology.name.startswith("nltk:") else Path(ontology.name).name
        facts = {"name": name, "checksum": ontology.checksum, "language": ontology.language}
        self.lacking.append(name)
        return {"ontology": facts | options}

    def _encode(self, value: Any) -> Any:
        """Return any value as JSON. Long lists of plain values are the usual case."""
        if value is None or type(value) in (str, int, float, bool):
            return value
        if type(value) in (list, tuple):
            return [self._encode(item) for item in value]
        return self._encode_object(value)

    def _encode_object(self, value: Any) -> Any:
        """Return a value that is not plain as JSON, or raise `_Unrepeatable`."""
        from corpus_engine.sources.record import Recorder
        from measures.catalogue import MEASURES, Measure

        if isinstance(value, Recorder) and value.journal:
            facts = {"name": value.journal.record, "unit": value.unit, "slices": value.slices}
            return {"record": facts}
        if isinstance(value, Source):
            self.lacking.append(redacted(value.name))
            return {"source": source_identity(value.provenance(), value.describe())}
        if isinstance(value, Node) or type(value).__module__.startswith("whoosh."):
            return spell(value, self._source.token_rule)
        if isinstance(value, Measure):
            if MEASURES.get(value.name) != value:
                raise _Unrepeatable(f"a measure of your own, {value.name}")
            return value.name
        if isinstance(value, Mapping):
            return {"items": self._encode(list(value.items()))}
        if isinstance(value, set | frozenset):
            return {"set": sorted(self._encode(list(value)), key=str)}
        if isinstance(value, str):
            return str(value)
        if isinstance(value, list | tuple | range | KeysView | ValuesView):
            return self._encode(list(value))
        if isinstance(value, np.ndarray | np.generic) or "pandas" in type(value).__module__:
            return self._encode(np.asarray(value).tolist())
        raise _Unrepeatable(f"a {type(value).__name__}, which a record cannot hold")


def source_identity(
    provenance: Mapping[str, Any], description: Mapping[str, Any]
) -> dict[str, Any]:
    """Return what identifies a source, and the command that builds it if it is an index."""
    facts = {name: provenance[name] for name in ("source", "fingerprint", "unit")}
    return redacted(facts) | {name: description.get(name) for name in ("build_command", "slice")}
