"""Counts from a JSON search API, each saved with its date as soon as it arrives."""

import hashlib
import json
import logging
import math
import re
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np

from corpus_engine.analysis import TokenRule
from corpus_engine.errors import SourceError
from corpus_engine.paths import cache_folder
from corpus_engine.protocols import Answers, Note, NoteKind, Source, Wordings
from corpus_engine.query import QueryLike, as_tree, equivalence_key
from corpus_engine.sources.live.client import CountReply, ServiceClient
from corpus_engine.sources.live.definition import HttpRequest, Service, load_service
from corpus_engine.sources.table_keys import smallest_count
from corpus_engine.units import unit_name

_SCHEMA = "CREATE TABLE IF NOT EXISTS answers (query TEXT PRIMARY KEY, hits, approximate, date)"
_SAVED = "SELECT * FROM answers WHERE query = ?"
_LARGEST_TOTAL = 10**15
_TOTAL = ""
"""What the total is saved under: no query is empty."""


class LiveSource(Source):
    """A search service. It is asked once for each query, and its answers are kept on disk."""

    # A service splits and folds words by its own rule, so `Alzheimer's` must reach it as it is.
    token_rule = TokenRule(keep_case=True, pretokenized=True)

    def __init__(self, service: Service) -> None:
        self.name, self.unit = service.name, service.settings.unit
        self.location = service.path
        self._service, self._client = service, ServiceClient(service)
        self._one_at_a_time = threading.Lock()
        self._dates: set[str] = set()
        self._replies: dict[str, dict[str, CountReply]] = {}
        file_name = f"{service.path.stem}-{_settings_hash(service)}.sqlite"
        self._file = cache_folder() / "live" / file_name

    @cached_property
    def total(self) -> int:
        if number := self._service.settings.total.number:
            return number
        with self._session() as saved:
            return self._answer(saved, _TOTAL, range(1, _LARGEST_TOTAL)).hits

    def lookup(self, queries: Sequence[QueryLike]) -> Answers:
        keys = [self._key(query) for query in queries]
        self._fetch(keys)
        counts = [self._count(key) for key in keys]
        notes = {at: note for at, (_, note) in enumerate(counts) if note}
        return Answers(np.array([hits for hits, _ in counts], dtype=float), notes)

    def wordings(self, queries: Sequence[str] = ()) -> Wordings:
        """Ask for each query in its own word order. `lookup` then takes the smallest count."""
        self._fetch([*map(self._key, queries), *queries])
        return {key: rows for key in self._replies if (rows := self._trusted_wordings(key))}

    def with_unit(self, unit: str) -> "LiveSource":
        if unit_name(unit) != self.unit:
            raise SourceError(
                f"{self.name} can count only the unit {self.unit}, not {unit_name(unit)}. "
                "Leave out `unit`, or use an index."
            )
        return self

    def describe(self) -> dict[str, Any]:
        address = self._client.without_secrets(self._service.settings.request.url or "")
        return {
            "kind": "live",
            "fingerprint": None,
            "host": re.split("[/?]", address.split("//")[-1])[0].rpartition("@")[2],
            "first_answer": min(self._dates, default=None),
            "last_answer": max(self._dates, default=None),
        }

    def provenance(self) -> dict[str, Any]:
        return super().provenance() | self.describe()

    def _key(self, query: QueryLike) -> str:
        """Return the wording in which a query and all its equivalents are sent and saved."""
        return equivalence_key(query, self.token_rule)

    def _trusted_wordings(self, key: str) -> list[tuple[str, int]]:
        """Return the wordings of a query and their counts, without any approximate 0."""
        replies = self._replies[key].items()
        return [(query, r.hits) for query, r in replies if r.hits or not r.approximate]

    def _count(self, key: str) -> tuple[float, Note | None]:
        """Return a query's count from its replies, with a note if it is missing or in doubt."""
        if not (rows := self._trusted_wordings(key)):
            reason = f"no count for {key}: the service's approximate 0 may be false"
            return math.nan, Note(NoteKind.MISSING, reason)
        hits, conflict = smallest_count(key, rows)
        if conflict:
            return hits, conflict
        if any(reply.approximate for reply in self._replies[key].values()):
            return hits, Note(NoteKind.APPROXIMATE, f"the count for {key} is approximate")
        return hits, None

    def _fetch(self, queries: list[str]) -> None:
        """Get a reply for each query. None is sent unless the service can express them all."""
        translate, rule = self._service.translate, self.token_rule
        texts = {query: translate(as_tree(query, rule), query) for query in dict.fromkeys(queries)}
        possible = range(self.total + 1)
        with self._session() as saved:
            new = sum(not saved.execute(_SAVED, [text]).fetchone() for text in texts.values())
            if (minutes := new / self._service.settings.requests_per_minute) > 0.1:
                logging.getLogger("hitcount").info(
                    f"asking {self.name} for {new:,} counts: {minutes:,.1f} min or more"
                )
            for query, text in texts.items():
                reply = self._answer(saved, text, possible)
                self._replies.setdefault(self._key(query), {})[query] = reply

    @contextmanager
    def _session(self) -> Iterator[sqlite3.Connection]:
        """Connect to the service, and open the database of its saved answers."""
        self._file.parent.mkdir(parents=True, exist_ok=True)
        try:
            with (
                self._one_at_a_time,
                self._client.connected(),
                closing(sqlite3.connect(self._file, isolation_level=None, timeout=30)) as saved,
            ):
                saved.execute(_SCHEMA)
                yield saved
        except sqlite3.Error as error:
            raise SourceError(
                f"cannot keep answers in {self._file}: {error}. Delete it, or set $HITCOUNT_CACHE."
            ) from None

    def _answer(self, saved: sqlite3.Connection, text: str, possible: range) -> CountReply:
        """Return the saved reply to a text, or ask and save it. Refuse an impossible count."""
        row = saved.execute(_SAVED, [text]).fetchone()
        row = row or (text, *self._ask(text), datetime.now(UTC).isoformat(timespec="seconds"))
        _, hits, approximate, date = row
        if hits not in possible:
            raise SourceError(
                f"{self.name} gave {hits:,} for {text or 'the total'}, which is outside "
                f"{possible[0]} to {possible[-1]:,}. Check the service's [total], "
                f"or delete {self._file} if the corpus has grown."
            )
        saved.execute("INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?)", row)
        self._dates.add(date)
        return CountReply(hits, bool(approximate))

    def _ask(self, text: str) -> CountReply:
        """Send a query, or for `_TOTAL` the request that gives the service's total."""
        settings = self._service.settings
        request, total = settings.request, settings.total
        if text != _TOTAL:
            return self._client.ask(request, text, settings.reply.count)
        if total.query is None:
            request = HttpRequest(url=request.url, headers=request.headers)
        own = total.model_dump(include=set(HttpRequest.model_fields), exclude_none=True)
        count_path = total.count or settings.reply.count
        return self._client.ask(request.model_copy(update=own), total.query or "", count_path)


def open_named(name: str, unit: str | None) -> LiveSource:
    """Open a bundled service by its name, or the one that a TOML file defines."""
    source = LiveSource(load_service(name))
    return source.with_unit(unit or source.unit)


def _settings_hash(service: Service) -> str:
    """Return a hash of whatever could change an answer, so that no other server's are reused."""
    settings = service.settings.model_dump(by_alias=True, exclude_none=True)
    asked = [settings["request"] | {"headers": None}, settings["reply"], settings["total"]]
    return hashlib.sha256(json.dumps(asked, sort_keys=True, default=str).encode()).hexdigest()[:12]
