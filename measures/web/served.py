"""The one source and ontology that a server answers from. No request can choose another."""

import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import Depends, Request

from corpus_engine import Index, InputError, SourceError
from corpus_engine.index import slices
from corpus_engine.outputs import redacted
from corpus_engine.protocols import Source
from corpus_engine.query.tree import And, Node, Not, Or, Visitor, Word
from corpus_engine.search import Searchable
from corpus_engine.units import DOCUMENT, OCCURRENCES
from measures.arrays import Mask
from measures.settings import Settings

_SLICES_KEPT = 16
"""Opening a slice reads a field of every document, and a client asks for the same one again."""


class NoSuchDocuments(Exception):
    """A query's sites leave no document, so its count is 0."""


class Served:
    """A server's source and settings, and what it keeps between requests."""

    def __init__(self, source: Source, options: dict[str, Any]) -> None:
        self.source, self.settings = source, Settings.for_source(source, **options)
        self.is_searchable = isinstance(source, Searchable)
        self.ontology = self.settings.ontologies[0]
        # Given by its name, a file would be loaded again for each request.
        is_loaded = self.ontology is not None and not self.settings.is_on_wordnet
        self.options = {**options, "ontology": self.ontology} if is_loaded else options
        self._warnings: set[str] = set()
        self._slice = lru_cache(_SLICES_KEPT)(self._open_slice)
        named = [source.location, source.name, self.ontology and self.ontology.name]
        paths = {os.fspath(p) for p in [*named, *options.values()] if isinstance(p, str | Path)}
        self._paths = sorted(paths, key=len, reverse=True)

    def warn_once(self, message: str) -> None:
        """Log a warning, unless this server has logged it before."""
        if message not in self._warnings:
            self._warnings.add(message)
            logging.getLogger("hitcount").warning(message)

    def source_for(self, unit: str | None, conditions: str | Node | None = None) -> Source:
        """Return the source in a unit, and sliced by fields or by a query's sites."""
        try:
            source = self._slice(conditions) if conditions else self.source
            return source.with_unit(unit) if unit else source
        except SourceError as error:
            raise InputError(str(error)) from error

    def offered_units(self) -> list[str]:
        """Return the source's unit, then documents, passages and tokens if it can count them."""
        found = [self.source.unit]
        for unit in (DOCUMENT, "passage:50", "passage:10", OCCURRENCES):
            with suppress(SourceError):
                found.append(self.source.with_unit(unit).unit)
        return list(dict.fromkeys(found))

    def renumber(self, rows: Iterable[Any], source: Source) -> None:
        """Change each row's `number` from its document's place in a slice to that served here."""
        whole = self.source
        if isinstance(source, Index) and isinstance(whole, Index) and source is not whole:
            for row in rows:
                stored = source.contents.stored_documents(np.array([row["number"]]))
                row["number"] = int(whole.contents.slice_documents(stored)[0])

    def without_paths(self, message: str) -> str:
        """Return a message without the folders of the files that are served."""
        for path in self._paths:
            message = message.replace(path, redacted(path))
        return message

    def _open_slice(self, conditions: str | Node) -> Source:
        """Return the documents that fit a slice, or a Boolean query of sites."""
        source = self.source
        if isinstance(conditions, str):
            return source.sliced(conditions)
        if not isinstance(source, Index) or slices.SITE not in map(str.casefold, source.fields):
            raise InputError(
                f"site: is not supported, as {source.name} has no sites. Remove it, or serve "
                "an index built by this version from documents with URLs."
            )
        contents = source.contents.subset(_SiteMask(source).visit(conditions))
        if not contents.documents:
            raise NoSuchDocuments
        return Index(contents, source.name, source.unit)


class _SiteMask(Visitor[Mask]):
    """Finds whether each stored document meets a Boolean query of sites."""

    def __init__(self, index: Index) -> None:
        self._contents = index.contents

    def word(self, node: Word) -> Mask:
        """Return whether each document is on one site, or on a subdomain of it."""
        try:
            return slices.select(self._contents, f"{slices.SITE}={node.text}")
        except InputError:  # No document is on that site.
            return np.zeros(self._contents.manifest["documents"], bool)

    def all_of(self, node: And) -> Mask:
        return np.logical_and.reduce(list(map(self.visit, node.operands)))

    def any_of(self, node: Or) -> Mask:
        return np.logical_or.reduce(list(map(self.visit, node.operands)))

    def negation(self, node: Not) -> Mask:
        return ~self.visit(node.operand)


async def _served_by_app(request: Request) -> Served:
    """Return what a request's application serves. Being `async` spares it a worker thread."""
    return request.app.state.served


Serving = Annotated[Served, Depends(_served_by_app)]
"""The type of a route's parameter that FastAPI fills with what is served."""
