"""The arrays behind an `Ontology`: `pack` writes them, and `ConceptStore` reads them."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from measures.ontology.concepts import KINDS, PARTS_OF_SPEECH, Concept, Entry, Sense, label_key
from measures.ontology.packed import (
    Arrays,
    Lookup,
    PackedLists,
    PackedOntology,
    PackedStrings,
    pack_lists,
    pack_lookup,
    pack_starts,
    pack_strings,
)
from measures.ontology.taxonomy import Taxonomy, pack_taxonomy

POS_CODES = ("", *PARTS_OF_SPEECH)
_CACHED_LABELS = 50_000
_FEW_CONCEPTS = 1_000
"""The labels of fewer are joined one by one, as spacing all of WordNet's takes longer."""


def pack(entries: Sequence[Entry], **facts: Any) -> PackedOntology:
    """Pack entries whose identifiers all differ. Concepts are numbered in their order."""
    numbers = {entry.id: number for number, entry in enumerate(entries)}

    def numbers_of(entry: Entry, ids: Iterable[str]) -> list[int]:
        """Return the numbers of the known concepts among `ids`, other than the entry's own."""
        return [numbers[id] for id in dict.fromkeys(ids) if id in numbers and id != entry.id]

    def context_of(entry: Entry) -> list[int]:
        """Return the numbers of an entry's context, which outside a wordnet go by label."""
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
        **pack_lists("context", [context_of(entry) for entry in entries]),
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
    """Return a number from 0 for each distinct name, in order of first appearance."""
    return {name: code for code, name in enumerate(dict.fromkeys(names))}


def _pack_identifiers(entries: Sequence[Entry]) -> Arrays:
    """Return the lookup from identifiers and aliases to concepts. Identifiers come first."""
    names: dict[str, list[int]] = defaultdict(list)
    for number, entry in enumerate(entries):
        for alias in filter(None, dict.fromkeys(entry.aliases)):
            names[alias].append(number)
    names.update((entry.id, [number]) for number, entry in enumerate(entries))
    return pack_lookup("names", names)


def pack_wording(entries: Sequence[Entry]) -> Arrays:
    """Return the arrays that depend on the language: labels, senses, definitions and examples.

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


class ConceptStore:
    """Reads what `pack` wrote: all that is known of each concept, by its number."""

    def __init__(self, packed: PackedOntology) -> None:
        self._facts, self._arrays = facts, arrays = packed
        self.is_wordnet = facts.get("bases") is not None
        self.taxonomy = Taxonomy(arrays)
        self._ids, self._labels = PackedStrings(arrays, "ids"), PackedStrings(arrays, "labels")
        self._definitions = PackedStrings(arrays, "definitions")
        self._examples = PackedStrings(arrays, "examples")
        self._sense_keys = PackedStrings(arrays, "sense_keys")
        self._names, self._words = Lookup(arrays, "names"), Lookup(arrays, "words")
        self._context = PackedLists(arrays, "context")
        self._links = PackedLists(arrays, "links")
        self._link_types = PackedLists(arrays, "link_types")
        # Each concept's first place among all labels, and the concept at each place.
        self._owned, self._owners = arrays["owned.starts"].data, arrays["owners"].data
        self._pos, self._frequencies = arrays["pos"].data, arrays["frequencies"].data
        self._places = lru_cache(_CACHED_LABELS)(self._words.__getitem__)
        """Gives the places, among all labels, of those that have a `label_key`."""

    def __len__(self) -> int:
        return len(self._ids)

    def concept(self, concept: int) -> Concept:
        """Return the identifier, labels, definition and other facts of a concept."""
        return Concept(
            concept,
            self.id(concept),
            self.kind(concept),
            self.pos(concept),
            self.labels(concept),
            self.definition(concept),
            self.examples(concept),
            self._facts["categories"][self._arrays["categories"][concept]],
        )

    def id(self, concept: int) -> str:
        """Return a concept's IRI, CURIE or synset name."""
        return self._ids[concept]

    def kind(self, concept: int) -> str:
        """Return whether a concept is a `class`, a `property` or an `instance`."""
        return KINDS[self._arrays["kinds"][concept]]

    def pos(self, concept: int) -> str:
        """Return a concept's part of speech, as one of the letters nvar, or else nothing."""
        return POS_CODES[self._pos[concept]]

    def labels(self, concept: int) -> tuple[str, ...]:
        """Return a concept's names: in WordNet's order, or else the preferred one first."""
        places = range(self._owned[concept], self._owned[concept + 1])
        return tuple(map(self._labels.__getitem__, places))

    def definition(self, concept: int) -> str:
        """Return a concept's definition, which may be empty."""
        return self._definitions[concept]

    def examples(self, concept: int) -> tuple[str, ...]:
        """Return the sentences that show a concept in use."""
        return tuple(self._examples[concept].splitlines())

    def related_labels(self, concept: int) -> tuple[str, ...]:
        """Return a concept's broad, narrow and related synonyms, which no measure counts."""
        return tuple(PackedStrings(self._arrays, "related_labels")[concept].splitlines())

    def frequencies(self) -> NDArray[Any]:
        """Return how often a wordnet's tagged texts use each concept, under any of its labels."""
        return np.bincount(self._arrays["owners"], self._arrays["frequencies"], len(self))

    def context(self, concept: int) -> list[int]:
        """Return a class's direct parents, a property's domains or an instance's classes."""
        return self._context[concept]

    def links(self, concept: int) -> list[tuple[str, int]]:
        """Return the type and target of each link outside the taxonomy.

        WordNet's types are in wordnet.py. Elsewhere a type is a property's name, such as `part of`.
        """
        types = map(self._facts["link_types"].__getitem__, self._link_types[concept])
        return list(zip(types, self._links[concept], strict=True))

    def relation(
        self, name: str, types: Container[str] | None = None
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return all `context`, `parents`, `children` or `links`, as row starts and targets.

        `types` keeps only those types of link.
        """
        starts, targets = self._arrays[f"{name}.starts"], self._arrays[name]
        if types is not None:
            is_wanted = np.array([each in types for each in self._facts["link_types"]], bool)
            kept = np.flatnonzero(is_wanted.take(self._arrays["link_types"]))
            next_rows = np.searchsorted(starts, kept.astype(starts.dtype), "right")
            starts, targets = np.bincount(next_rows, minlength=len(starts)).cumsum(), targets[kept]
        return starts.astype(np.int64, copy=False), targets.astype(np.int64)

    def texts(self, name: str, concepts: NDArray[np.int64]) -> list[str]:
        """Return the `labels`, `definitions` or `examples` of many concepts, as one text each."""
        if name == "labels" and len(concepts) < _FEW_CONCEPTS:
            return [" ".join(["", *self.labels(concept)]) for concept in concepts.tolist()]
        stored = self._arrays[f"{name}.starts"], self._arrays[name]
        starts, data = self._spaced_labels if name == "labels" else stored
        bounds = zip(starts[concepts].tolist(), starts[concepts + 1].tolist(), strict=True)
        view = data.data
        return [str(view[start:end], "utf-8") for start, end in bounds]

    @cached_property
    def _spaced_labels(self) -> tuple[NDArray[Any], NDArray[np.uint8]]:
        """Where each concept's labels start, and their bytes with a space before each label."""
        starts = self._arrays["labels.starts"].astype(np.int64)
        data = np.insert(self._arrays["labels"], starts[:-1], ord(" "))
        return (starts + np.arange(len(starts)))[self._arrays["owned.starts"]], data

    def concepts(self, kind: str | None = None, pos: str | None = None) -> NDArray[np.intp]:
        """Return the concepts of a kind (class, property or instance) and a part of speech."""
        chosen = np.ones(len(self), bool)
        if kind:
            chosen &= self._arrays["kinds"] == KINDS.index(kind)
        if pos:
            chosen &= self._arrays["pos"] == POS_CODES.index(pos)
        return np.flatnonzero(chosen)

    @property
    def offsets(self) -> NDArray[np.int32]:
        """By concept, its offset in WordNet's data file, as `ic-*.dat` files give it."""
        return self._arrays["offsets"]

    def words(self) -> Iterator[str]:
        """Return every label once, in lower case and code-point order."""
        return iter(self._words)

    def senses(self, word: str, pos: str | None = None) -> list[Sense]:
        """Return the meanings of exactly this label, in any case, in WordNet's order.

        `pos` is one or more of the letters nvar, and means nothing outside a wordnet.
        """
        return [
            Sense(owner, self._sense_keys[place] or self.id(owner), self._frequencies[place])
            for place, owner in self._places_and_concepts(label_key(word), pos)
        ]

    def concepts_of(self, label: str, pos: str | None = None) -> list[int]:
        """Return the concepts that have exactly this label, in any case and in WordNet's order."""
        return self._concepts_of_key(label_key(label), pos)

    def _concepts_of_key(self, key: str, pos: str | None) -> list[int]:
        """Return the concepts that have a label, given as its `label_key`."""
        return [owner for _, owner in self._places_and_concepts(key, pos)]

    def _places_and_concepts(self, key: str, pos: str | None) -> list[tuple[int, int]]:
        """Return each place of a `label_key` among all labels, with the concept that owns it."""
        labelled = [(place, self._owners[place]) for place in self._places(key)]
        if not pos or not self.is_wordnet:
            return labelled
        return [(place, owner) for place, owner in labelled if (self.pos(owner) or "?") in pos]
