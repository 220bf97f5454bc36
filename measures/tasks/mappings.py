"""Mappings between ontologies: reading them, finding their terms, and writing them as SSSOM."""

import hashlib
import json
import math
import os
import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import numpy as np

from corpus_engine import __version__
from corpus_engine.analysis import DEFAULT_RULE, TokenRule
from corpus_engine.errors import InputError
from corpus_engine.outputs import note_input
from corpus_engine.paths import PathLike, file_checksum
from corpus_engine.tabular import Columns, File, Origin, Pasted, Sheet, read_sheet, term_columns
from corpus_engine.tabular.cells import unquoted
from corpus_engine.tabular.sheet import SAMPLE_ROWS, name_key
from measures.ontology import Ontology
from measures.ontology.concepts import OBO, local_name
from measures.ontology.formats.opening import open_for_parsing, read_head, xml_batches
from measures.ontology.model import MAX_HINTS
from measures.results import Row, Table
from measures.scoring import as_rows

Words = tuple[str, ...]
MappingsLike = PathLike | Iterable[Sequence[str]] | dict[str, Any]

EXACT, BROAD, NARROW = "skos:exactMatch", "skos:broadMatch", "skos:narrowMatch"
NO_IRI = "urn:hitcount:"
"""Starts the namespace that SSSOM output gives to names that have none."""

# The ends of predicates, in lower case, and the signs of the Alignment format.
_RELATIONS = {
    EXACT: "= equivalence exactmatch closematch equivalentclass equivalentproperty sameas"
    " hasdbxref",
    BROAD: "< <= subsumedby broadmatch subclassof subpropertyof",
    NARROW: "> >= subsumes narrowmatch",
}
_MEANINGS = {name: relation for relation, names in _RELATIONS.items() for name in names.split()}
_SUBJECT = ("subject_id", "subject", "entity1", "source", "source_id", "SrcEntity", "left", "from")
_OBJECT = ("object_id", "object", "entity2", "target", "target_id", "TgtEntity", "right", "to")
_PREDICATE = ("predicate_id", "predicate", "relation")
_LABELS = ("subject_label", "object_label")
_IS_PREDICATE = re.compile(rf"(?i)(?:\S*[#:])?(?:{'|'.join(_MEANINGS)}|%|disjoint\w*|related\w*)")
_XML_START = re.compile(rb"\s*<(?:[?!]|(?:\w+:)?(?:RDF|Alignment)[\s>])")
_TOP = re.compile(r"\bowl[:#](?:Thing|top(?:Object|Data)Property)$")
_METADATA = re.compile(r"""#\s*["']?([\w.-]+)["']?\s*:\s*["']*(\w+:[^\s"',;]+)""")
_SSSOM_PREFIXES = {
    "owl": "http://www.w3.org/2002/07/owl#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "semapv": "https://w3id.org/semapv/vocab/",
    "skos": "http://www.w3.org/2004/02/skos/core#",
}
_NO_LICENCE = "https://w3id.org/sssom/license/unspecified"
_VERDICTS = {True: "judged valid", False: "judged invalid", None: "not judged"}
_MAX_SENSES, _MAX_WORDS = 30, 30


class Mapping(NamedTuple):
    """A claim about two terms, as its file spells it."""

    subject: str
    object: str
    predicate: str = EXACT
    subject_label: str = ""
    object_label: str = ""
    negated: bool = False

    @property
    def relation(self) -> str | None:
        """EXACT, BROAD or NARROW. None for any other claim, such as that two classes are apart."""
        name = self.predicate.rpartition("#")[2].rpartition(":")[2]
        return None if self.negated else _MEANINGS.get(name.lower())

    @property
    def is_trivial(self) -> bool:
        """Whether it puts a term under OWL's top, which says that it has no counterpart."""
        return "owl" in self.object and bool(_TOP.search(self.object)) and self.relation == BROAD


class MappingSet(NamedTuple):
    """Mappings, and what their file says of them."""

    mappings: list[Mapping]
    metadata: dict[str, str]
    """The IRIs in an SSSOM header by their keys: each prefix, and such as `license`."""
    origin: Origin | None = None

    def plain(self) -> dict[str, Any]:
        """Return the set as JSON-ready values that `read_mappings` takes."""
        return {"mappings": self.mappings, "metadata": self.metadata}

    def expand(self, name: str) -> str:
        """Return the IRI that a CURIE stands for. Any other name stands for itself."""
        prefix, colon, local = name.partition(":")
        if not colon or prefix not in self.metadata:
            return name
        namespace = self.metadata[prefix]
        return unquote(local) if namespace.startswith(NO_IRI) else namespace + local


def read_mappings(
    mappings: MappingsLike, columns: Columns = None, encoding: str | None = None
) -> MappingSet:
    """Return the mappings in a file, in a data frame, or in tuples.

    A tuple is a subject, an object and perhaps a predicate.
    """
    if not isinstance(mappings, str | os.PathLike):
        return _read_values(mappings, columns)
    path = Path(os.path.expanduser(mappings))  # noqa: PTH111 - Path raises on an unknown ~user.
    if not (os.path.isfile(path) and _XML_START.match(read_head(path))):  # noqa: PTH113
        return _read_table(mappings, columns, encoding)
    note_input(path)
    with open_for_parsing(path) as file:
        found = _read_alignment(xml_batches(file), path)
    summary = f"the Alignment format: {len(found):,} cells"
    return MappingSet(found, {}, Origin(os.fspath(mappings), file_checksum(path), summary).logged())


def _read_values(values: Any, columns: Columns) -> MappingSet:
    """Return the mappings in tuples, in a data frame, or in what `MappingSet.plain` gave."""
    metadata = {}
    match values:
        case {"mappings": list(rows), "metadata": dict(given)}:
            values, metadata = rows, {str(key): str(value) for key, value in given.items()}
        case _ if hasattr(values, "to_csv") and not columns and _name_both_sides(values):
            table = Pasted(values.to_csv(index=False, sep="\t"), "the data frame")
            return _read_table(table, None, None)._replace(origin=None)
    return MappingSet([*map(_as_mapping, as_rows(values, columns), count(1))], metadata)


def _name_both_sides(names: Iterable[object]) -> bool:
    """Return whether a data frame's columns include a usual name for a subject and an object."""
    keys = {name_key(str(name)) for name in names}
    return all(keys.intersection(map(name_key, side)) for side in (_SUBJECT, _OBJECT))


def _as_mapping(row: Any, number: int) -> Mapping:
    """Return the mapping in a tuple of Python values."""
    match row.tolist() if isinstance(row, np.ndarray) else row:
        case (str(subject), str(object)):
            return Mapping(subject, object)
        case (str(subject), str(object), str(predicate)):
            return Mapping(subject, object, predicate)
        case (str(), str(), str(), str(), str(), bool()):
            return Mapping._make(row)
    raise InputError(f"mapping {number} is {row!r}. Give two names: (subject, object).")


def _read_alignment(batches: Iterable[Any], path: Path) -> list[Mapping]:
    """Return the mappings in the cells of a file in the Alignment format."""
    found = [
        Mapping(
            _entity_iri(cell, "entity1", path),
            _entity_iri(cell, "entity2", path),
            cell.findtext("{*}relation", "").strip() or "=",
        )
        for batch in batches
        for cell in batch.iter("{*}Cell")
    ]
    if not found:
        raise InputError(f"{path} has no <Cell>, so no mappings in the Alignment format.")
    return found


def _entity_iri(cell: Any, tag: str, path: Path) -> str:
    """Return the IRI on a cell's element `tag`, or as in EDOAL on that element's child."""
    for element in (*cell.iterfind(f"{{*}}{tag}"), *cell.iterfind(f"{{*}}{tag}/*")):
        for name, value in element.items():
            if name.rpartition("}")[2] in ("resource", "about"):
                return str(value).strip()
    raise InputError(
        f"{path}, line {cell.sourceline}: the cell's {tag} names no entity. "
        "Only mappings between two named entities can be judged."
    )


def _read_table(path: File, columns: Columns, encoding: str | None) -> MappingSet:
    """Return the mappings in SSSOM or any other table."""
    names = [*_SUBJECT, *_OBJECT, *_PREDICATE, *_LABELS]
    sheet = read_sheet(path, names, columns, encoding=encoding)
    subject, object = sheet.find(*_SUBJECT, _LABELS[0]), sheet.find(*_OBJECT, _LABELS[1])
    predicate = _predicate_column(sheet)
    if columns:
        roles = ["the subject", "the object", "the relation"][: max(2, len(columns))]
        subject, object, *chosen = sheet.pick(columns, *roles)
        predicate = chosen[0] if chosen else predicate
    elif subject is None or object is None:
        others = [at for at in sheet.of_kind("tpc") if at != predicate]
        subject, object = others[:2] if predicate in (1, 2) and others[1:] else term_columns(sheet)
    predicates = [""] * len(sheet) if predicate is None else sheet.texts(predicate)
    rows = zip(
        sheet.terms(subject),
        sheet.terms(object),
        [unquoted(cell) or EXACT for cell in predicates],
        *([*map(unquoted, sheet.optional(name))] for name in _LABELS),
        [unquoted(cell).lower() == "not" for cell in sheet.optional("predicate_modifier")],
        strict=True,
    )
    metadata = {found[1]: found[2] for found in map(_METADATA.match, sheet.comments) if found}
    origin = sheet.report("mappings", [at for at in (subject, object, predicate) if at is not None])
    return MappingSet([Mapping(*row) for row in rows], metadata, origin)


def _predicate_column(sheet: Sheet) -> int | None:
    """Return the column that is headed as the relation, or else one that mostly holds those."""
    if (named := sheet.find(*_PREDICATE)) is not None:
        return named
    for at, column in enumerate(sheet.columns):
        cells = column[:SAMPLE_ROWS]
        if 2 * sum(bool(_IS_PREDICATE.fullmatch(unquoted(cell))) for cell in cells) >= len(cells):
            return at
    return None


@lru_cache(maxsize=1 << 16)
def words_of(label: str, rule: TokenRule = DEFAULT_RULE) -> Words:
    """Return a label's first tokens, without `of` and `the` unless it has no others."""
    found = rule.tokens(label)[:_MAX_WORDS]
    return tuple([word for word in found if word not in ("of", "the")] or found)


class MappedTerm(NamedTuple):
    """What one of the two names in a mapping stands for."""

    ontology: Ontology
    given: str
    """The name as the mapping spells it."""
    concepts: tuple[int, ...] = ()
    """Empty if the ontology lacks the name."""
    label: str = ""
    """Empty if there is nothing to judge by."""
    note: str = ""

    def senses(self) -> list["MappedTerm"]:
        """Return a term for each of its concepts, or none if it has no word to judge by."""
        if not words_of(self.label):
            return []
        if len(self.concepts) < 2:
            return [self]
        return [self._replace(concepts=(concept,)) for concept in self.concepts[:_MAX_SENSES]]

    def generalisations(self) -> list["MappedTerm"]:
        """Return the terms that are at least as general as this one.

        They are its senses, their nearest ancestors, and the tails of its label, such as `red wine`
        for `dry red wine`.
        """
        ontology, words = self.ontology, words_of(self.label)
        above = (each for concept in self.concepts for each in ontology.taxonomy.ancestors(concept))
        terms = [
            MappedTerm(ontology, self.given, (concept,), label)
            for concept in [*dict.fromkeys(above)][:_MAX_SENSES]
            for label in ontology.labels(concept)[:1]
        ]
        terms += [
            MappedTerm(ontology, self.given, (), " ".join(words[at:]))
            for at in range(1, len(words))
        ]
        return [*dict.fromkeys(sense for term in (self, *terms) for sense in term.senses())]

    @property
    def is_property(self) -> bool | None:
        """Whether it is a property, or None if the ontology lacks the name."""
        return self.ontology.kind(self.concepts[0]) == "property" if self.concepts else None


MappedPair = tuple[MappedTerm, MappedTerm]
"""The subject and the object of one mapping."""


def resolve_terms(given: MappingSet, left: Ontology, right: Ontology) -> list[MappedPair]:
    """Look up the subject and object of each mapping, even one that runs from right to left."""
    hints = count()

    @cache
    def find(ontology: Ontology, name: str) -> MappedTerm | None:
        """Return what a name stands for in an ontology, or None."""
        term = ontology.find(given.expand(name)) or ontology.find(name)
        return MappedTerm(ontology, name, term.concepts, term.label) if term else None

    @cache
    def stand_in(ontology: Ontology, name: str, label: str) -> MappedTerm:
        """Return the term for an unknown name, with its label in the file if it has one."""
        if label:
            note = f"{name} is not in {ontology.name}, so its label in the file was used"
            return MappedTerm(ontology, name, (), label, note)
        note = ontology.why_unknown(given.expand(name), hint=next(hints) < MAX_HINTS)
        return MappedTerm(ontology, name, note=note)

    def resolve(mapping: Mapping) -> MappedPair:
        """Return the subject and the object of one mapping."""
        subject, object = find(left, mapping.subject), find(right, mapping.object)
        if not (subject or object):
            subject, object = find(right, mapping.subject), find(left, mapping.object)
            if not (subject and object):
                subject = object = None
        return (
            subject or stand_in(left, mapping.subject, mapping.subject_label),
            object or stand_in(right, mapping.object, mapping.object_label),
        )

    return [resolve(mapping) for mapping in given.mappings]


def to_sssom(given: MappingSet, mapped: list[MappedPair], judged: Table) -> str:
    """Return the judged mappings in the Simple Standard for Sharing Ontological Mappings."""
    curies = _CurieWriter(given)
    rows = [
        _sssom_row(curies, mapping, *pair, row)
        for mapping, pair, row in zip(given.mappings, mapped, judged, strict=True)
    ]
    body = Table(rows).to_tsv()
    facts = {
        "mapping_set_id": f"{NO_IRI}mappings:{hashlib.sha256(body.encode()).hexdigest()[:16]}",
        "license": given.metadata.get("license", _NO_LICENCE),
        "mapping_tool": "hitcount",
        "mapping_tool_version": __version__,
        "comment": f"Valid from a confidence of {judged.provenance['settings']['threshold']}.",
    }
    header = [
        "curie_map:",
        *(f"  {json.dumps(p)}: {json.dumps(iri)}" for p, iri in sorted(curies.used.items())),
        *(f"{key}: {json.dumps(value)}" for key, value in facts.items()),
    ]
    return "".join(f"#{line}\n" for line in header) + body


def _sssom_row(
    curies: "_CurieWriter", mapping: Mapping, subject: MappedTerm, object: MappedTerm, judged: Row
) -> Row:
    """Return one mapping's row of SSSOM, with the verdict and the confidence in `judged`."""
    is_named = ":" in mapping.predicate
    value = judged["value"]
    return {
        "subject_id": curies.of_term(subject),
        "subject_label": subject.label,
        "predicate_id": curies.shorten(
            mapping.predicate if is_named else mapping.relation or mapping.predicate, "relation"
        ),
        "predicate_modifier": "Not" if mapping.negated else "",
        "object_id": curies.of_term(object),
        "object_label": object.label,
        "mapping_justification": curies.shorten("semapv:MappingReview", ""),
        "confidence": None if math.isnan(value) else min(value, 1.0),
        "comment": "; ".join(filter(None, (_VERDICTS[judged["valid"]], judged["note"]))),
    }


class _CurieWriter:
    """Spells names as CURIEs with declared prefixes, as SSSOM allows no others."""

    def __init__(self, given: MappingSet) -> None:
        self._known = _SSSOM_PREFIXES | given.metadata
        self.used: dict[str, str] = {}

    def of_term(self, term: MappedTerm) -> str:
        """Return the CURIE for a mapping's subject or object."""
        ontology, name = term.ontology, term.given
        if term.concepts and name.partition(":")[0] not in self._known:
            name = ontology.id(term.concepts[0])
            spelled = (namespace + name for namespace in ontology.prefixes.values())
            name = next(filter(ontology.identify, spelled), name)
        prefix = name.partition(":")[0]
        if prefix in ontology.prefixes:
            self._known.setdefault(prefix, ontology.prefixes[prefix])
        return self.shorten(name, Path(ontology.name).stem)

    def shorten(self, name: str, hint: str) -> str:
        """Return the CURIE for a name. `hint` is the prefix for a namespace that has none yet."""
        prefix, _, local = name.partition(":")
        if prefix in self._known and local:
            namespace = self._known[prefix]
        elif obo := re.fullmatch(rf"{re.escape(OBO)}([A-Za-z]+)_(\w+)|([A-Za-z]+):(\d+)", name):
            prefix, local = filter(None, obo.groups())
            namespace = f"{OBO}{prefix}_"
        elif re.match(r"\w+://|urn:", name):
            local = name[name.rfind(local_name(name)) :]
            prefix, namespace = hint, name.removesuffix(local)
        else:
            prefix, namespace, local = hint, f"{NO_IRI}{quote(hint)}:", quote(name)
        return f"{self._declare(prefix, namespace)}:{local}"

    def _declare(self, wanted: str, namespace: str) -> str:
        """Declare a namespace and return its prefix: `wanted`, or a numbered one if it is taken."""
        prefix = wanted = re.sub(r"^(?![A-Za-z])|[^\w.-]", "_", wanted, flags=re.ASCII)
        number = 1
        while self._known.setdefault(prefix, namespace) != namespace:
            number += 1
            prefix = f"{wanted}{number}"
        self.used[prefix] = namespace
        return prefix
