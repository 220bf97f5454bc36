"""Turns a reader's entries into the arrays behind an `Ontology`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from measures.ontology.concepts import KINDS, PARTS_OF_SPEECH, Entry, label_key
from measures.ontology.packed import (
    Arrays,
    PackedOntology,
    pack_lists,
    pack_lookup,
    pack_starts,
    pack_strings,
)
from measures.ontology.taxonomy import pack_taxonomy

POS_CODES = ("", *PARTS_OF_SPEECH)


def pack(entries: Sequence[Entry], **facts: Any) -> PackedOntology:
    """Pack entries whose identifiers all differ. Concepts are numbered in their order."""
    numbers = {entry.id: number for number, entry in enumerate(entries)}

    def numbers_of(entry: Entry, ids: Iterable[str]) -> list[int]:
        return [numbers[id] for id in dict.fromkeys(ids) if id in numbers and id != entry.id]

    def context(entry: Entry) -> list[int]:
        found = numbers_of(entry, entry.parents if entry.context is None else entry.context)
        if len(found) > 1 and not entry.pos:
            found.sort(key=lambda other: (tuple(entries[other].labels[:1]), entries[other].id))
        return found

    links = [[link for link in dict.fromkeys(e.links) if link[1] in numbers] for e in entries]
    link_types = _numbered(kind for row in links for kind, _ in row)
    categories = _numbered(entry.category for entry in entries)
    arrays: Arrays = {
        "kinds": np.array([KINDS.index(entry.kind) for entry in entries], np.uint8),
        "pos": np.array([POS_CODES.index(entry.pos) for entry in entries], np.uint8),
        "categories": np.array([categories[entry.category] for entry in entries], np.int32),
        "offsets": np.array([entry.offset for entry in entries], np.int32),
        **pack_strings("ids", numbers),
        **pack_lists("context", [context(entry) for entry in entries]),
        **pack_lists("links", [[numbers[target] for _, target in row] for row in links]),
        **pack_lists("link_types", [[link_types[kind] for kind, _ in row] for row in links]),
        **_pack_identifiers(entries),
        **pack_wording(entries),
        **pack_taxonomy([numbers_of(entry, entry.parents) for entry in entries]),
    }
    return PackedOntology(
        {**facts, "link_types": [*link_types], "categories": [*categories]}, arrays
    )


def _numbered(names: Iterable[str]) -> dict[str, int]:
    """A number from 0 for each distinct name, in order of first appearance."""
    return {name: code for code, name in enumerate(dict.fromkeys(names))}


def _pack_identifiers(entries: Sequence[Entry]) -> Arrays:
    """The lookup from identifiers and aliases to concepts. An identifier overrides an alias."""
    names: dict[str, list[int]] = defaultdict(list)
    for number, entry in enumerate(entries):
        for alias in filter(None, dict.fromkeys(entry.aliases)):
            names[alias].append(number)
    names.update((entry.id, [number]) for number, entry in enumerate(entries))
    return pack_lookup("names", names)


def pack_wording(entries: Sequence[Entry]) -> Arrays:
    """The arrays that depend on the language: labels, senses, definitions and examples.

    All labels lie in one run, concept by concept. `words` gives a word's places in sense order.
    """
    labels: list[str] = []
    owners, keys, frequencies, ranks = [], [], [], []
    for number, entry in enumerate(entries):
        for at, label in enumerate(entry.labels):
            rank, key, frequency = entry.senses[at] if entry.senses else (int(at > 0), "", 0)
            labels.append(label)
            owners.append(number)
            keys.append(key)
            frequencies.append(frequency)
            ranks.append((POS_CODES.index(entry.pos), rank, KINDS.index(entry.kind), -frequency))
    words: dict[str, dict[int, int]] = defaultdict(dict)
    for place in sorted(range(len(labels)), key=ranks.__getitem__):
        if word := label_key(labels[place]):
            words[word].setdefault(owners[place], place)
    return {
        "owners": np.array(owners, np.int32),
        "frequencies": np.array(frequencies, np.int32),
        **pack_starts("owned", (entry.labels for entry in entries)),
        **pack_strings("labels", labels),
        **pack_strings("sense_keys", keys),
        **pack_strings("definitions", (entry.definition for entry in entries)),
        **pack_strings("examples", ("\n".join(entry.examples) for entry in entries)),
        **pack_strings("related_labels", ("\n".join(entry.related_labels) for entry in entries)),
        **pack_lookup("words", {word: [*places.values()] for word, places in words.items()}),
    }
