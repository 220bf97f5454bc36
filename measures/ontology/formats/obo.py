"""The OBO flat file format, versions 1.2 and 1.4."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from corpus_engine.errors import InputError
from measures.ontology.concepts import (
    OBO,
    Entry,
    ParsedOntology,
    ReadOptions,
    import_notes,
    label_from_name,
    local_name,
    ordered_labels,
)
from measures.ontology.formats.opening import open_as_utf8

Stanza = dict[str, list[str]]
"""By tag, its values as they stand in the file."""

_KINDS = {"[Term]": "class", "[Typedef]": "property", "[Instance]": "instance"}
_LOOSE_SYNONYMS = ("related_synonym", "broad_synonym", "narrow_synonym")
_STRING = r'"((?:[^"\\]|\\.)*+)"'
_QUOTED = re.compile(rf"{_STRING}\s*([^\s\[]*)")
# Qualifiers in braces, whose quoted values may hold any mark, and then a comment.
_TRAILER = re.compile(rf'\s(?:!.*|\{{[^{{}}="]*=(?:[^{{}}"]|{_STRING})*+\}}\s*(?:!.*)?)$')
_CONDITION = re.compile(r"[^!]*[{,]\s*gci_(?:relation|filler|predicate)\s*=")
_ESCAPED_SPACES = {"n": " ", "t": " ", "W": " "}


def read_obo(path: Path, options: ReadOptions) -> ParsedOntology:
    """Read the terms, relations and instances that are neither obsolete nor anonymous."""
    with open_as_utf8(path, options.encoding) as file:
        header, stanzas = _parse_stanzas(io.TextIOWrapper(file, "utf-8"), path)
    namespaces = {
        words[0]: words[1] for words in _split_values(header, "idspace") if len(words) > 1
    }
    names = {
        id: _without_trailer(stanza["name"][0])
        for id, (_, stanza) in stanzas.items()
        if "name" in stanza
    }
    # A synonym with no scope has that of its type, if the header gives one.
    exact = {"EXACT", *(w[0] for w in _split_values(header, "synonymtypedef") if w[-1] == "EXACT")}
    for id, (_, stanza) in stanzas.items():
        for match in _quoted_matches(stanza, "synonym"):
            stanza["exact_synonym" if match[2] in exact else "related_synonym"].append(match[0])
        for other in _ids(stanza, "equivalent_to"):
            if other in stanzas:
                stanzas[other][1]["equivalent_to"].append(id)
    entries = [
        _entry_of_stanza(id, kind, stanza, names, namespaces)
        for id, (kind, stanza) in stanzas.items()
        if "true" not in _ids(stanza, "is_obsolete") + _ids(stanza, "is_anonymous")
    ]
    return ParsedOntology(entries, namespaces, import_notes(_ids(header, "import")))


def _parse_stanzas(
    lines: Iterable[str], path: Path
) -> tuple[Stanza, dict[str, tuple[str, Stanza]]]:
    """Return the header, and each identifier's kind and stanza. Stanzas for one id add up."""
    found: list[tuple[str, Stanza]] = [("", defaultdict(list))]
    for number, line in enumerate(map(str.strip, lines), 1):
        tag, colon, value = line.partition(":")
        if line.startswith("["):
            found.append((line.partition("!")[0].strip(), defaultdict(list)))
        elif colon and "gci_" in value and _CONDITION.match(value):
            continue  # It holds only in some cases, such as in one species.
        elif colon:
            found[-1][1][tag].append(value.strip())
        elif line and not line.startswith("!"):
            raise InputError(f'{path}, line {number}: "{line[:60]}" is not an OBO tag and value.')
    merged: dict[str, tuple[str, Stanza]] = {}
    for heading, stanza in found:
        for id in _ids(stanza, "id")[:1] if heading in _KINDS else ():
            _, first = merged.setdefault(id, (_KINDS[heading], stanza))
            if first is not stanza:
                for tag, values in stanza.items():
                    first[tag] += values
    return found[0][1], merged


def _entry_of_stanza(
    id: str, kind: str, stanza: Stanza, names: dict[str, str], namespaces: dict[str, str]
) -> Entry:
    """Return the entry for a stanza, given the labels by id and the IRIs by prefix."""
    defining = list(_split_values(stanza, "intersection_of"))
    genus = [words[0] for words in defining if len(words) == 1]
    related = [
        words for words in (*_split_values(stanza, "relationship"), *defining) if len(words) > 1
    ]
    links = [(names.get(type, type).replace("_", " "), target) for type, target, *_ in related]
    prefix, colon, local = id.partition(":")
    iris = [namespaces.get(prefix, f"{OBO}{prefix}_") + local, f"{prefix}_{local}"] if colon else []
    parents = _ids(stanza, "is_a") + _ids(stanza, "instance_of") + genus
    exact, loose = _quoted_texts(stanza, "exact_synonym"), _quoted_texts(stanza, *_LOOSE_SYNONYMS)
    return Entry(
        id,
        ordered_labels(names.get(id) or label_from_name(local_name(id)), exact),
        # Equivalent terms subsume each other, which makes them one concept.
        parents + _ids(stanza, "equivalent_to"),
        kind,
        _ids(stanza, "domain") if kind == "property" else parents,
        "".join(_quoted_texts(stanza, "def")[:1]),
        links=links + [("range", target) for target in _ids(stanza, "range")],
        aliases=iris + _ids(stanza, "alt_id"),
        related_labels=ordered_labels("", loose) if loose else (),
    )


def _quoted_texts(stanza: Stanza, *tags: str) -> list[str]:
    """Return the quoted text at the start of each value of these tags."""
    return [
        _unescape(match[1])
        for tag in tags
        if tag in stanza
        for match in _quoted_matches(stanza, tag)
    ]


def _split_values(stanza: Stanza, tag: str) -> Iterator[list[str]]:
    """Yield each value of a tag, split into words."""
    for value in map(_without_trailer, stanza.get(tag, ())):
        # Outside a name or a quoted text, `!` starts a comment even with no space before it.
        if words := (value if '"' in value else value.partition("!")[0]).split():
            yield words


def _ids(stanza: Stanza, tag: str) -> list[str]:
    """Return the identifier at the start of each value of a tag."""
    return [words[0] for words in _split_values(stanza, tag)] if tag in stanza else []


def _quoted_matches(stanza: Stanza, tag: str) -> Iterator[re.Match[str]]:
    """Return a match of the quoted text and the word after it, for each value of a tag."""
    return filter(None, map(_QUOTED.match, stanza.get(tag, ())))


def _without_trailer(value: str) -> str:
    """Return a value without the comment and the qualifiers that may end a line."""
    may_have_one = "!" in value or "{" in value
    return _unescape(_TRAILER.sub("", value) if may_have_one else value).strip()


def _unescape(text: str) -> str:
    """Return the text with OBO's backslash escapes resolved."""
    return (
        re.sub(r"\\(.)", lambda m: _ESCAPED_SPACES.get(m[1], m[1]), text) if "\\" in text else text
    )
