"""The plain values that go into an ontology and come out of it, and how names are spelled."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from corpus_engine.errors import InputError

KINDS = ("class", "property", "instance")
POS_NAMES = {"n": "noun", "v": "verb", "a": "adjective", "r": "adverb"}
PARTS_OF_SPEECH = tuple(POS_NAMES)


class UnknownTerm(InputError, LookupError):
    """The ontology lacks a term, or has no label to count it by. The message suits a note."""


class Concept(NamedTuple):
    """All that is known of one concept, apart from its links."""

    number: int
    id: str
    """An IRI, a CURIE or a synset name."""
    kind: str
    pos: str
    """In a wordnet n, v, a (satellites too) or r. Elsewhere empty."""
    labels: tuple[str, ...]
    """The preferred one first. Empty if the concept has no usable label."""
    definition: str
    examples: tuple[str, ...]
    category: str
    """WordNet's lexicographer file, such as `noun.animal`. Elsewhere empty."""


class Sense(NamedTuple):
    """One meaning of a word."""

    concept: int
    key: str
    """WordNet's sense key, or elsewhere the concept's identifier."""
    frequency: int
    """How often WordNet's tagged texts use the word in this sense. Elsewhere 0."""


class OntologyTerm(NamedTuple):
    """What a user's text stands for."""

    label: str
    """The text to count: a label as given, its base form, or an identifier's preferred label."""
    concepts: tuple[int, ...]
    pos: str = ""
    """The part of speech, if the text's own tag or identifier fixed it."""


class Entry(NamedTuple):
    """A concept as a reader gives it. It names others by `id`, and unknown ones are dropped."""

    id: str
    labels: Sequence[str]
    parents: Sequence[str] = ()
    kind: str = "class"
    context: Sequence[str] | None = None
    """Its ontological context, such as a property's domains. None stands for the parents."""
    definition: str = ""
    examples: Sequence[str] = ()
    links: Sequence[tuple[str, str]] = ()
    """The type and the target of each link that is not to a parent."""
    aliases: Sequence[str] = ()
    """Other identifiers that pick this concept."""
    pos: str = ""
    category: str = ""
    offset: int = 0
    senses: Sequence[tuple[int, str, int]] = ()
    """In a wordnet, for each label: its rank among that word's senses, its key and frequency."""
    related_labels: Sequence[str] = ()
    """Broad, narrow and related synonyms, which are not names of this concept."""


class ReadOptions(NamedTuple):
    """The options of `load_ontology` that a reader needs."""

    language: str = "en"
    encoding: str | None = None
    columns: Sequence[str | int] | None = None


class ParsedOntology(NamedTuple):
    """What a reader finds in a file, before it is packed."""

    entries: list[Entry]
    prefixes: dict[str, str]
    notes: list[str]
    language: str | None = None
    """The one that the file declares, if it has only one."""
    bases: dict[str, list[str]] | None = None
    """A wordnet's irregular forms, as in `{"n mice": ["mouse"]}`. None if it is no wordnet."""
    borrows: "ParsedOntology | str | None" = None
    """Whose hierarchy the entries give words to: another lexicon's, or that of `wordnet`."""


_TAGS = {
    "n": "n noun nn nns nnp nnps propn",
    "v": "v verb vb vbd vbg vbn vbp vbz",
    "a": "a j adj adjective jj jjr jjs",
    "r": "r adv adverb rb rbr rbs",
}
_POS_OF_TAG = {tag: pos for pos, tags in _TAGS.items() for tag in tags.split()}
_TAGGED = re.compile(r"(?s)(.*[\w.'])([-_#./|])([A-Za-z]{1,9})")


def split_tag(text: str) -> tuple[str, str]:
    """Return a term without its part-of-speech tag, and the tag as one of nvar or else nothing.

    It knows `sofa-n`, `sofa_N`, `sofa#n`, `sofa.n`, `sofa/NN` and `sofa|NOUN`. An ontology's own
    labels, such as `vitamin_A`, are to be looked up first.
    """
    if not (match := _TAGGED.fullmatch(text.strip())) or match[3].lower() not in _POS_OF_TAG:
        return text, ""
    word, mark, tag = match.groups()
    is_short, is_small_letter = len(tag) < 4, len(tag) == 1 and tag.islower()
    is_in_capitals = tag.isupper() and tag != "A" and word.islower()
    is_tag = {
        "-": is_short if tag.islower() else is_in_capitals,  # Not `HLA-A` or `CD-R`.
        "_": is_short or tag.isupper(),  # Not `phrasal_verb`.
        ".": len(word) > 1 and is_small_letter,  # Not `U.S.A`.
        "/": len(word) > 1 and not is_small_letter,  # Not `n/a`.
    }.get(mark, True)
    return (word, _POS_OF_TAG[tag.lower()]) if is_tag else (text, "")


def import_notes(imports: Iterable[str]) -> list[str]:
    """Return a note for each ontology that a file imports, saying that it was not loaded."""
    return [f"the import of {name} was not followed" for name in sorted(set(imports))]


def is_english(language: str) -> bool:
    """Return whether a language tag such as `en-GB` is one of English."""
    return re.split("[-_]", language.lower())[0] in ("en", "eng")


def label_key(label: str) -> str:
    """Return the spelling under which a label is looked up."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().replace("_", " ").split())


OBO = "http://purl.obolibrary.org/obo/"
# Q42, concept10, NCI_C12219, a UUID. But Year1998 and Covid19 say something.
_SERIAL_NUMBER = re.compile(
    r"(?i:[a-z]?|concept|class|term|node|item|id|genid)[_-]?[\d._-]+"
    r"|(?!\D*[a-z]{3}_?(?:1[5-9]|20)\d\d$)[A-Za-z_-]+\d{4,}"
    r"|[A-Z]+_\d+"
    r"|.*(?=[a-f]{0,7}\d)[0-9a-f]{8}.*"
)


def local_name(iri: str) -> str:
    """Return the part of an IRI after its last `#`, `/` or `:`."""
    iri = iri.rstrip("/#")
    return iri[max(iri.rfind("#"), iri.rfind("/"), iri.rfind(":")) + 1 :]


def aliases_of_iri(iri: str) -> list[str]:
    """Return an IRI's local name, and for the OBO Foundry's the CURIE that everyone writes."""
    local = local_name(iri)
    return [local, local.replace("_", ":", 1)] if iri.startswith(OBO) else [local]


def label_from_name(name: str) -> str:
    """Return a name such as `RedBloodCell` as words in lower case. A serial number has none."""
    name = unquote(name)
    if _SERIAL_NUMBER.fullmatch(name):
        return ""
    around = zip(f" {name}", name, f"{name[1:]} ", strict=False)
    spaced = "".join(f" {char}" if _starts_word(a, char, b) else char for a, char, b in around)
    return " ".join(spaced.replace("_", " ").lower().split())


def _starts_word(before: str, char: str, after: str) -> bool:
    """Return whether `char` starts a new word in a camel-case name, given its neighbours."""
    if char.isupper():
        return before.islower() or (before.isalnum() and after.islower())
    return char.isdigit() and before.islower()


def ordered_labels(preferred: str, others: Iterable[str]) -> list[str]:
    """Return the preferred label and then the rest in code-point order, each once in any case."""
    labels: dict[str, str] = {}
    for label in filter(None, (_single_spaced(preferred), *sorted(map(_single_spaced, others)))):
        labels.setdefault(label_key(label), label)
    return list(labels.values())


def _single_spaced(label: str) -> str:
    """Return a label with single spaces in place of underscores and runs of white space."""
    return " ".join(label.replace("_", " ").split())


def entries_of_pairs(pairs: Iterable[tuple[str, str]]) -> list[Entry]:
    """Return the concepts that (child, parent) pairs name. A root's parent may be empty.

    Names that differ only in case, spacing or a final stop are one.
    """
    names: dict[str, str] = {}
    parents: dict[str, list[str]] = {}

    def declare(name: str) -> str:
        """Return the spelling in which a name was first seen, and note the name if it is new."""
        first = names.setdefault(label_key(name).removesuffix("."), name.strip())
        parents.setdefault(first, [])
        return first

    for number, pair in enumerate(pairs, 1):
        match pair:
            case (str(child), str() | None as parent) if label_key(child):
                above = parents[declare(child)]
                if parent and label_key(parent):
                    above.append(declare(parent))
            case _:
                raise InputError(f"pair {number} is {pair!r}. Give two names: (child, parent).")
    return [_entry_of_name(name, above) for name, above in parents.items()]


def _entry_of_name(name: str, parents: list[str]) -> Entry:
    """Return the entry for a plain name, or for an IRI, whose label comes from its local name."""
    if "://" not in name:
        return Entry(name, [name.replace("_", " ")], parents, aliases=[name.removesuffix(".")])
    labels = ordered_labels(label_from_name(local_name(name)), ())
    return Entry(name, labels, parents, aliases=aliases_of_iri(name))
