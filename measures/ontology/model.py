"""`Ontology`, the one type that every format loads into, and how it looks up a user's term."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_engine.array_files import Damaged
from corpus_engine.errors import HitcountError, InputError
from measures.ontology.concepts import (
    KINDS,
    POS_NAMES,
    Entry,
    OntologyTerm,
    UnknownTerm,
    entries_of_pairs,
    is_english,
    label_key,
    split_tag,
)
from measures.ontology.morphology import Morphology
from measures.ontology.packed import PackedOntology
from measures.ontology.store import POS_CODES, ConceptStore, pack

MAX_HINTS = 200
"""How many of a batch's unknown terms get close matches: more means the wrong ontology."""
WORDNET = Path(__file__).parent / "data" / "wordnet-3.0.arrays"
_LEAST_SHARE_LINKED = 0.2
"""With fewer concepts than this under or above another, there is hardly a hierarchy."""
_NUMBERED_SENSE = re.compile(r"(.+)[.#]([nvars])[.#](\d{1,3})")
_OFFSET = re.compile(r"(?:[a-z]+(?:-?30)?[-:])?(?:(\d{8})[-_.#]?([nvars])?|([nvars])[-#]?(\d{8}))")
_SYNSET_NAME = re.compile(
    rf"(?i){_NUMBERED_SENSE.pattern}|.+%[1-5]:\d\d:\d\d:.*|ili:i\d+"
    r"|(?:[a-z]+(?:-?30)?[-:])?(?:\d{8}[-_.#]?[nvars]|[nvar]\d{8})"
)
"""What can only be meant as a synset's name, sense key or offset. A bare number is not."""
_SERIAL_CURIE = re.compile(r"[A-Za-z]+:[A-Z]?\d{5,}")
_MAY_BE_MORE_THAN_A_WORD = re.compile(r"[\W\d_]")


class Ontology(ConceptStore):
    """Classes, properties and instances, with their labels and links. Read-only.

    A concept is a number in `range(len(ontology))`. `resolve` and `senses` lead from text to
    concepts, `concept` describes one, and `taxonomy` holds the hierarchy:

        wordnet = load_ontology()
        mouse, cat = wordnet.resolve("mice").concepts[0], wordnet.resolve("cat").concepts[0]
        for subsumer in wordnet.taxonomy.least_subsumers(mouse, cat):
            print(wordnet.id(subsumer), wordnet.labels(subsumer))
    """

    def __init__(self, packed: PackedOntology, name: str) -> None:
        self.pivot = builtin_wordnet() if packed.facts.get("borrows") else None
        """For a wordnet that borrows its hierarchy, English WordNet, with the same concepts."""
        facts, arrays = packed
        if self.pivot is not None:
            facts, arrays = self.pivot._facts | facts, self.pivot._arrays | arrays
        super().__init__(PackedOntology(facts, arrays))
        self.name = name
        self.checksum: str = facts["checksum"]
        """The SHA-256 of what was loaded."""
        self.language: str = facts["language"]
        self.notes: list[str] = facts.get("notes", [])
        """What a user should be told about the loading, such as an import that was not followed."""
        self.prefixes: dict[str, str] = facts.get("prefixes", {})
        """The IRI that each prefix of a CURIE stands for."""

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[str, str]], name: str = "taxonomy") -> "Ontology":
        """Build a taxonomy from (child, parent) labels. A child may have several parents."""
        entries = entries_of_pairs(pairs)
        content = json.dumps([(entry.id, entry.parents) for entry in entries]).encode()
        return cls(pack(entries, checksum=hashlib.sha256(content).hexdigest(), language="en"), name)

    @classmethod
    def from_rows(cls, rows: Mapping[str, Any]) -> "Ontology":
        """Rebuild an ontology, with its name and checksum, from what `to_rows` gave."""
        try:
            entries = [Entry(**row) for row in rows["concepts"]]
            entries = [e._replace(links=[(kind, to) for kind, to in e.links]) for e in entries]
            facts = {name: rows[name] for name in ("checksum", "language", "prefixes", "bases")}
            return cls(pack(entries, **facts), str(rows["name"]))
        except (TypeError, LookupError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"the rows are not those of an ontology ({error}).") from error

    def to_rows(self) -> dict[str, Any]:
        """Return all of the ontology as values that JSON can hold. It suits a small one."""
        aliases: dict[int, list[str]] = defaultdict(list)
        for name in self._names:
            for concept in self._names[name]:
                if name != self.id(concept):
                    aliases[concept].append(name)
        rows = [self._as_entry(each, aliases[each])._asdict() for each in range(len(self))]
        defaults = Entry._field_defaults.items()
        concepts = [dict(cell for cell in row.items() if cell not in defaults) for row in rows]
        return {
            "name": self.name,
            "checksum": self.checksum,
            "language": self.language,
            "prefixes": self.prefixes,
            "bases": self._facts.get("bases"),
            "concepts": json.loads(json.dumps(concepts)),
        }

    def _as_entry(self, concept: int, aliases: list[str]) -> Entry:
        """Return a concept as the entry that `pack` would rebuild it from."""
        about = self.concept(concept)
        parents, context = self.taxonomy.parents(concept), self.context(concept)
        places = enumerate(about.labels if self.is_wordnet else (), self._owned[concept])
        senses = [
            (self.concepts_of(label).index(concept), self._sense_keys[at], self._frequencies[at])
            for at, label in places
        ]
        return Entry(
            id=about.id,
            labels=about.labels,
            parents=tuple(map(self.id, parents)),
            kind=about.kind,
            context=None if context == parents else tuple(map(self.id, context)),
            definition=about.definition,
            examples=about.examples,
            links=tuple((kind, self.id(target)) for kind, target in self.links(concept)),
            aliases=tuple(aliases),
            pos=about.pos,
            category=about.category,
            offset=int(self.offsets[concept]),
            senses=tuple(senses),
            related_labels=self.related_labels(concept),
        )

    def __repr__(self) -> str:
        return f"<Ontology {self.name}: {len(self):,} concepts>"

    def provenance(self) -> dict[str, Any]:
        """Return the ontology's name and checksum, for the provenance of a run."""
        return {"ontology": self.name, "ontology_checksum": self.checksum}

    def require_hierarchy(self, measure: str) -> None:
        """Raise an error if hardly any concept has a parent or a child, as `measure` needs them."""
        chosen = self._arrays["kinds"] != KINDS.index("property")
        if self.is_wordnet:
            chosen = np.isin(self._arrays["pos"], [POS_CODES.index(pos) for pos in "nv"])
        linked = self.taxonomy.is_linked[chosen] if chosen.any() else self.taxonomy.is_linked
        if linked.sum() < _LEAST_SHARE_LINKED * len(linked):
            raise InputError(
                f"{measure} needs a hierarchy, and only {linked.sum():,} of the {len(linked):,} "
                f"concepts of {self.name} have a parent or a child. State them with subClassOf, "
                "broader or is_a, or choose a measure that needs none, such as npmi."
            )

    def identify(self, identifier: str) -> list[int]:
        """Return the concepts that an IRI, CURIE, local name, synset name or the like picks."""
        identifier = identifier.strip().removeprefix("<").removesuffix(">")
        if found := self._names[identifier] or self._names[self._expand_curie(identifier)]:
            return found
        if not self.is_wordnet:
            return self._names[identifier.upper()]
        identifier = identifier.lower()
        found = self._identify_synset(identifier)
        return found or (self.pivot.identify(identifier) if self.pivot else [])

    def _identify_synset(self, identifier: str) -> list[int]:
        """Return the concepts that `dog#n#1`, an offset, `ili:i46360` or a sense key picks."""
        if sense := _NUMBERED_SENSE.fullmatch(identifier):
            word, pos, rank = sense.groups()
            return self.concepts_of(word, pos.replace("s", "a"))[int(rank) - 1 : int(rank)]
        if offset := _OFFSET.fullmatch(identifier):
            number, pos = int(offset[1] or offset[4]), (offset[2] or offset[3] or "nvar")
            found = np.flatnonzero(self.offsets == number).tolist() if number else []
            return [concept for concept in found if self.pos(concept) in pos.replace("s", "a")]
        if re.fullmatch(r"ili:i[1-9]\d{0,5}", identifier) and self is builtin_wordnet():
            number = int(identifier.removeprefix("ili:i"))
            return self._interlingual_order[number - 1 : number].tolist()
        word, is_key, _ = identifier.partition("%")
        senses = self.senses(word) if is_key else []
        return [each.concept for each in senses if each.key.lower() == identifier]

    def _expand_curie(self, identifier: str) -> str:
        """Return the IRI that a CURIE such as `pets:Dog` stands for, or else the identifier."""
        prefix, colon, local = identifier.partition(":")
        return self.prefixes[prefix] + local if colon and prefix in self.prefixes else identifier

    @cached_property
    def _interlingual_order(self) -> NDArray[np.intp]:
        """WordNet 3.0's synsets as the Interlingual Index numbers them, from `i1`."""
        return np.concatenate([self.concepts(pos=pos) for pos in "arvn"])

    def find(self, text: str, pos: str | None = None) -> OntologyTerm | None:
        """Return what `resolve` does, but None for an unknown term, which is much cheaper."""
        if term := self._find_label(text, pos):
            return term
        if identified := self.identify(text):
            labels, own_pos = self.labels(identified[0]), self.pos(identified[0])
            return OntologyTerm(labels[0], tuple(identified), own_pos) if labels else None
        word, tag = self._split_tag(text)
        if tag and not self.is_wordnet:
            return self.find(word)
        if tag:
            term = self._find_label(word, tag) or self._find_inflected(label_key(word), tag)
            return term._replace(pos=tag) if term and tag in (pos or tag) else None
        return self._find_inflected(label_key(text), pos)

    def _find_inflected(self, key: str, pos: str | None) -> OntologyTerm | None:
        """Return the term of which a word is an inflected form, such as `mouse` for `mice`."""
        if self.is_wordnet:
            # `gutted` is a form of the verb `gut`, and not of the noun.
            bases = {part: self.morphology.base_forms(key, part) for part in pos or POS_NAMES}
            if base := next(chain(*bases.values()), None):
                parts = "".join(part for part in bases if base in bases[part])
                return OntologyTerm(base, tuple(self.concepts_of(base, parts)))
        elif is_english(self.language):
            start, space, last = key.rpartition(" ")
            for base in self.morphology.base_forms(last, "n"):
                if concepts := self.concepts_of(start + space + base):
                    return OntologyTerm(start + space + base, tuple(concepts))
        return None

    def _find_label(self, text: str, pos: str | None) -> OntologyTerm | None:
        """Return the term that has `text` as a label. A plural has its singular's senses too."""
        for spelling in self._spellings(label_key(text)):
            if labelled := self._places_and_concepts(spelling, pos):
                concepts = [owner for _, owner in labelled]
                if self.is_wordnet and "n" in (pos or "n"):
                    concepts += self._singular_senses(text.strip(), spelling)
                return OntologyTerm(text.strip(), tuple(dict.fromkeys(concepts)))
        return None

    def _spellings(self, key: str) -> Iterable[str]:
        """Return a label's key, or if that is unknown, the key with hyphens or with spaces."""
        # The verb `take off` is not a spelling of the noun `take-off`.
        if self._places(key):
            return [key]
        return dict.fromkeys([key.replace("-", " "), key.replace(" ", "-")])

    def _singular_senses(self, text: str, key: str) -> list[int]:
        """Return the senses of `shoe` for the lemma `shoes`, but none of `wale` for `Wales`."""
        singulars = self.morphology.base_forms(key, "n")
        found = [
            each
            for base in singulars
            if base != key
            for each in self._places_and_concepts(base, "n")
        ]
        if found and not text.islower() and text in (self._labels[at] for at in self._places(key)):
            return [owner for at, owner in found if not self._labels[at].islower()]
        return [owner for _, owner in found]

    def _split_tag(self, text: str) -> tuple[str, str]:
        """Return a term and its tag, unless the ending is part of a name, as in `vitamin_A`."""
        word, tag = split_tag(text)
        if tag and any(map(self._places, self._spellings(label_key(text)))):
            return text, ""
        ends_in_a = tag and text.strip()[len(word) :].lower() in ("_a", "-a")
        if ends_in_a and self.concepts_of(word, "n") and not self.concepts_of(word, "a"):
            return text, ""
        return word, tag

    def counted_as(self, text: str) -> str:
        """Return the text to count: an identifier's label, a tagged term's word, or the same.

        It is empty for an identifier that is unknown or has no label, whose letters are no words.
        """
        if self.is_wordnet and not _MAY_BE_MORE_THAN_A_WORD.search(text):
            return text
        identifier = _SYNSET_NAME if self.is_wordnet else _SERIAL_CURIE
        if self.identify(text) or identifier.fullmatch(text.strip()):
            term = self.find(text)
            return term.label if term else ""
        return self._split_tag(text)[0]

    def resolve(self, text: str, pos: str | None = None) -> OntologyTerm:
        """Return what a label, an inflected label or an identifier stands for.

        An unknown term raises `UnknownTerm`. `pos` narrows a word's senses as in `senses`, but an
        identifier picks its concept regardless.
        """
        if term := self.find(text, pos):
            return term
        raise UnknownTerm(self.why_unknown(text, pos))

    def why_unknown(self, text: str, pos: str | None = None, *, hint: bool = True) -> str:
        """Return why `find` gave nothing. `hint` adds close matches, which take milliseconds."""
        if self.identify(text):
            return f"{text} has no usable label in {self.name}"
        word, tag = self._split_tag(text)
        if tag and not self.find(text) and not self.identify(word):
            return self.why_unknown(word, tag, hint=hint)
        if pos and self.find(text):
            return f"{text} is no {' or '.join(POS_NAMES[part] for part in pos)} in {self.name}"
        close = self.close_matches(text) if hint else []
        hints = f" (close: {', '.join(close)})" if close else ""
        return f"{text.strip() or 'an empty term'} is not in {self.name}{hints}"

    def noun_and_verb(self, text: str) -> tuple[OntologyTerm | None, OntologyTerm | None]:
        """Return a term as a noun and as a verb. Outside a wordnet every term is a noun."""
        noun = self.find(text, "n")
        if not self.is_wordnet:
            return noun, None
        if noun and self.pos(noun.concepts[0]) != "n":  # The identifier of another kind of word.
            return None, noun
        return noun, self.find(text, "v")

    def close_matches(self, text: str, limit: int = 3) -> list[str]:
        """Return the labels, or the identifiers, that `text` may be a misspelling of."""
        if re.fullmatch(r"\S+(:\S+|\.[a-z]\.\d+)", text):
            return self._names.closest(self._expand_curie(text), limit)
        return self._words.closest(label_key(text), limit)

    @cached_property
    def morphology(self) -> Morphology:
        """The rules of inflection: a wordnet's own, and otherwise the built-in WordNet's."""
        if not self.is_wordnet:
            return builtin_wordnet().morphology
        english = is_english(self.language)
        # A file of English words may list few of the irregular forms, or none.
        known = builtin_wordnet()._facts["bases"] if english else {}
        return Morphology(known | self._facts["bases"], self._concepts_of_key, english)


@cache
def builtin_wordnet() -> Ontology:
    """Return WordNet 3.0, which the package carries."""
    try:
        return Ontology(PackedOntology.read(WORDNET), "wordnet")
    except (FileNotFoundError, Damaged) as error:
        raise HitcountError(
            "the WordNet that comes with hitcount is missing or damaged. Install hitcount again, "
            "with pip install --force-reinstall."
        ) from error
