"""Wordnets in WN-LMF, and in the tab files of the Open Multilingual Wordnet (OMW)."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from corpus_engine.errors import InputError
from measures.ontology.concepts import (
    PARTS_OF_SPEECH,
    Entry,
    ParsedOntology,
    ReadOptions,
    label_key,
)
from measures.ontology.formats.opening import open_as_utf8, open_for_parsing, xml_elements

# WN-LMF's names for links, and those of the built-in WordNet. Any other keeps its own.
_LINK_TYPES = {
    "also": "also see",
    "causes": "cause",
    "entails": "entailment",
    "similar": "similar to",
    "domain_topic": "topic domain",
    "domain_region": "region domain",
    "exemplifies": "usage domain",
    "has_domain_topic": "in topic domain",
    "has_domain_region": "in region domain",
    "is_exemplified_by": "in usage domain",
    **{f"mero_{kind}": f"{kind} meronym" for kind in ("part", "member", "substance")},
    **{f"holo_{kind}": f"{kind} holonym" for kind in ("part", "member", "substance")},
}
_UPWARD, _DOWNWARD = ("hypernym", "instance_hypernym"), ("hyponym", "instance_hyponym")
_NOT_LINKS = {*_UPWARD, *_DOWNWARD, "is_caused_by", "is_entailed_by", "other"}
_DC = ("{https://globalwordnet.github.io/schemas/dc/}", "{http://purl.org/dc/elements/1.1/}")
_SENSE_KEY_TAIL = re.compile(r"__(\d\.\d\d\.\d\d\..*\.\d*)$")
_OFFSET = re.compile(r"(\d{8})-[nvars]$")
_GAPS = ("", "GAP!", "PSEUDOGAP!")
"""What stands for a lemma where a language has no word for a synset."""
_LEAST_SHARE_WITH_PARENTS = 0.1
"""A lexicon with fewer hypernyms than this has no hierarchy of its own, and borrows one."""
# OMW names languages by ISO 639-3, and stemmers and indexes by ISO 639-1.
_CODES = (
    "afr:af als:sq arb:ar ben:bn bul:bg cat:ca ces:cs cmn:zh cym:cy dan:da deu:de ell:el eng:en "
    "epo:eo est:et eus:eu fas:fa fin:fi fra:fr gle:ga glg:gl heb:he hin:hi hrv:hr hun:hu hye:hy "
    "ind:id isl:is ita:it jpn:ja kor:ko lat:la lav:lv lit:lt nld:nl nno:nn nob:nb pol:pl por:pt "
    "ron:ro rus:ru slk:sk slv:sl spa:es srp:sr swe:sv tam:ta tha:th tur:tr ukr:uk vie:vi zsm:ms"
)
_SHORT_CODES = {pair[:3]: pair[4:] for pair in _CODES.split()}


def short_language_code(language: str) -> str:
    """Return a language tag with the two-letter code in place of a three-letter one."""
    code, dash, rest = language.lower().partition("-")
    return _SHORT_CODES.get(code, code) + dash + rest


class _WordSense(NamedTuple):
    """One `<Sense>`: a lemma in one synset."""

    entry: str
    """The id of its `<LexicalEntry>`."""
    lemma: str
    rank: int
    """Its place among the senses of its lemma, from 0."""
    key: str
    frequency: int
    synset: str
    links: list[tuple[str, str]]


class _Lexicon:
    """The senses and synsets of one `<Lexicon>`, gathered as they are parsed."""

    def __init__(self, element: Any) -> None:
        self.language = short_language_code(element.get("language", "und"))
        self.senses: dict[str, _WordSense] = {}
        self.synsets: dict[str, Entry] = {}
        self.members: dict[str, list[str]] = {}
        self.bases: dict[str, list[str]] = defaultdict(list)
        self._senses_of: Counter[tuple[str, str]] = Counter()

    def add_word(self, element: Any) -> None:
        """Record the senses and inflected forms of a `<LexicalEntry>`."""
        lemma = element.find("Lemma")
        word, pos = lemma.attrib["writtenForm"], _normalize_pos(lemma.get("partOfSpeech", ""))
        for child in element.iterchildren("Form", "Sense"):
            if child.tag == "Form":
                form = label_key(child.attrib["writtenForm"])
                self.bases[f"{pos} {form}"].append(label_key(word))
                continue
            count = sum(int(each.text) for each in child.iterchildren("Count"))
            links = [_type_and_target(each) for each in child.iterchildren("SenseRelation")]
            rank = self._senses_of[word, pos]
            self._senses_of[word, pos] += 1
            key, synset = _sense_key(child, word), child.attrib["synset"]
            sense = _WordSense(element.get("id"), word, rank, key, count, synset, links)
            self.senses[child.attrib["id"]] = sense

    def add_synset(self, element: Any) -> None:
        """Record a `<Synset>`, still without its words and its parents."""
        id_, offset = element.attrib["id"], _OFFSET.search(element.attrib["id"])
        ili = element.get("ili", "")
        self.members[id_] = element.get("members", "").split()
        self.synsets[id_] = Entry(
            id_,
            (),
            definition=" ".join((element.findtext("Definition") or "").split()),
            examples=[" ".join((e.text or "").split()) for e in element.iterchildren("Example")],
            links=[_type_and_target(each) for each in element.iterchildren("SynsetRelation")],
            aliases=[f"ili:{ili}"] if re.fullmatch(r"i\d+", ili) else [],
            pos=_normalize_pos(element.get("partOfSpeech", id_[-1:])),
            category=element.get("lexfile") or _dublin_core(element, "subject"),
            offset=int(offset[1]) if offset else 0,
        )

    def has_hierarchy(self) -> bool:
        """Return whether enough synsets have hypernyms or hyponyms for it to stand alone."""
        kinds = (kind for synset in self.synsets.values() for kind, _ in synset.links)
        links = sum(kind in _UPWARD + _DOWNWARD for kind in kinds)
        return links > _LEAST_SHARE_WITH_PARENTS * len(self.synsets)

    def to_parsed(self) -> ParsedOntology:
        """Return the lexicon as a `ParsedOntology`, with an entry for each synset."""
        senses: dict[str, list[tuple[str, _WordSense]]] = defaultdict(list)
        for id_, sense in self.senses.items():
            senses[sense.synset].append((id_, sense))
        # A file may state a hypernym from below, from above, or both.
        upward = {
            id_: [link for link in synset.links if link[0] in _UPWARD]
            for id_, synset in self.synsets.items()
        }
        for id_, synset in self.synsets.items():
            for kind, target in synset.links:
                if kind in _DOWNWARD and target in upward:
                    upward[target].append((kind.replace("hypo", "hyper"), id_))
        entries = [
            self._complete_entry(each, senses[id_], upward[id_])
            for id_, each in self.synsets.items()
        ]
        return ParsedOntology(entries, {}, [], self.language, dict(self.bases))

    def _complete_entry(
        self, synset: Entry, found: list[tuple[str, _WordSense]], upward: list[tuple[str, str]]
    ) -> Entry:
        """Complete a synset with its words, its parents and the links of its senses."""
        # `members` gives the labels' order, by entry in some files and by sense in others.
        places = {member: place for place, member in enumerate(self.members[synset.id])}
        found.sort(key=lambda each: places.get(each[0], places.get(each[1].entry, len(places))))
        senses = [sense for _, sense in found]
        # Links between words are lifted to their synsets.
        links = [*synset.links] + [
            (kind, self.senses[target].synset)
            for sense in senses
            for kind, target in sense.links
            if target in self.senses
        ]
        names = _LINK_TYPES | {"similar": "verb group"} if synset.pos == "v" else _LINK_TYPES
        return synset._replace(
            labels=[sense.lemma.replace("_", " ") for sense in senses],
            parents=[target for _, target in upward],
            kind="instance" if any(kind == "instance_hypernym" for kind, _ in upward) else "class",
            links=[
                (names.get(kind) or kind.replace("_", " "), target)
                for kind, target in links
                if kind not in _NOT_LINKS
            ],
            senses=[(sense.rank, sense.key, sense.frequency) for sense in senses],
        )


def read_lmf(path: Path, options: ReadOptions) -> ParsedOntology:
    """Read the lexicon in the wanted language, or else the first."""
    lexicons: dict[Any, _Lexicon] = {}
    with open_for_parsing(path) as file:
        for element in xml_elements(file, ("LexicalEntry", "Synset")):
            if (parent := element.getparent()).tag != "Lexicon":
                raise InputError(f"{path} extends another lexicon. Merge the two into one.")
            lexicon = lexicons.get(parent) or lexicons.setdefault(parent, _Lexicon(parent))
            try:
                (lexicon.add_synset if element.tag == "Synset" else lexicon.add_word)(element)
            except (AttributeError, KeyError, TypeError, ValueError):
                raise InputError(
                    f"{path}, line {element.sourceline}: the {element.tag} lacks a part that "
                    "WN-LMF requires."
                ) from None
    if not lexicons:
        return ParsedOntology([], {}, [])
    wanted = short_language_code(options.language.partition("-")[0])
    chosen = min(lexicons.values(), key=lambda each: each.language.partition("-")[0] != wanted)
    parsed = chosen.to_parsed()
    if len(lexicons) > 1:
        tags = ", ".join(each.language for each in lexicons.values())
        parsed.notes.append(f"read the lexicon in {chosen.language}. `language` can be: {tags}")
    if chosen.has_hierarchy():
        return parsed
    lender = next((each for each in lexicons.values() if each.has_hierarchy()), None)
    return parsed._replace(borrows=lender.to_parsed() if lender else "wordnet")


def _normalize_pos(letter: str) -> str:
    """Return one of nvar, in which satellites are adjectives, or nothing for any other word."""
    return "a" if letter == "s" else letter if letter in PARTS_OF_SPEECH else ""


def _type_and_target(element: Any) -> tuple[str, str]:
    """Return a relation's type, and the id that it leads to."""
    return element.attrib["relType"], element.attrib["target"]


def _dublin_core(element: Any, name: str) -> str:
    """Return an element's Dublin Core attribute, in either of its namespaces, or else ""."""
    return element.get(_DC[0] + name) or element.get(_DC[1] + name) or ""


def _sense_key(sense: Any, lemma: str) -> str:
    """Return the WordNet sense key that a sense encodes or states, or else the sense's id."""
    if tail := _SENSE_KEY_TAIL.search(sense.attrib["id"]):
        return f"{lemma.lower().replace(' ', '_')}%{tail[1].replace('.', ':').replace('--', '-')}"
    return _dublin_core(sense, "identifier") or sense.attrib["id"]


def read_omw_table(path: Path, options: ReadOptions) -> ParsedOntology:
    """Read a tab file of the Open Multilingual Wordnet."""
    with open_as_utf8(path, options.encoding) as file:
        return read_omw_lines(path.name, file.read().decode().split("\n"), options.language)


def read_omw_lines(name: str, lines: Iterable[str], language: str) -> ParsedOntology:
    """Read rows of a WordNet 3.0 offset, a kind such as `spa:lemma`, and a text."""
    texts: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    stated: list[str] = []
    for number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in line.split("\t")]
        if line.startswith("#"):
            stated += cells[1:2]
        elif len(cells) > 1 and _OFFSET.fullmatch(cells[0]):
            code, kind = re.split(r":?(?=lemma|def|exe|$)", cells[1], maxsplit=1)
            stated += [code] if code and not stated else []
            texts[cells[0]][kind] += cells[2:][-1:]
        elif line.strip():
            raise InputError(f'{name}, line {number}: "{line[:60]}" is not a row of an OMW table.')
    if stated:
        language = short_language_code(stated[0])
    # A plus in a Chinese lemma marks the joint before its particle.
    joint = "+" if language == "zh" else ""
    entries = [
        Entry(
            id_,
            [w.replace(joint, "").replace("_", " ") for w in about["lemma"] if w not in _GAPS],
            definition="; ".join(about["def"]),
            examples=about["exe"],
            pos=_normalize_pos(id_[-1]),
            offset=int(id_[:8]),
        )
        for id_, about in texts.items()
    ]
    return ParsedOntology(entries, {}, [], language, {}, borrows="wordnet")
