"""Documents as lists of words, some of them targets, and what is known of those words.

A document comes from plain text, from tagged text, or from an all-words XML file.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from corpus_engine import InputError
from corpus_engine.outputs import note_input
from corpus_engine.paths import PathLike
from corpus_engine.protocols import Source
from corpus_engine.query import Term
from measures.arrays import Floats
from measures.experiments import note_rows
from measures.ontology import Sense
from measures.ontology.concepts import PARTS_OF_SPEECH, is_english
from measures.queries import folded, forms_of
from measures.scorers.descriptions import base_forms, stop_words
from measures.settings import NO_ONTOLOGY, Settings

MAX_LINKED = 500
"""The concepts whose labels go into a signature."""
_CACHE_SIZE = 100_000
MAX_BYTES = 200_000_000
_LONGEST_LABEL = 4
"""In tokens: how long a run of plain text is looked up as one term."""
# Universal tags, as the test sets have them, then the Penn Treebank's and WordNet's own.
_TAGS = re.compile(
    "(?P<n>NOUN|PROPN|NN.*|N)|(?P<v>VERB|VB.*|V)|(?P<a>ADJ|JJ.*|[AJS])|(?P<r>ADV|RB.*|R)"
)


class Knowledge:
    """The ontology and the source of one run. Texts are folded by the source's token rule."""

    def __init__(self, source: Source, settings: Settings) -> None:
        if settings.ontology == NO_ONTOLOGY:
            raise InputError("senses come from an ontology, so `ontology` cannot be none.")
        if (ontology := settings.ontologies[0]) is None:
            raise InputError(f"disambiguation {settings.lack_of_taxonomy}")
        self.source, self.settings, self.ontology = source, settings, ontology
        self.rule, self.is_english = source.token_rule, is_english(ontology.language)
        self._stop_words = stop_words(ontology.language)
        self._forms = forms_of(settings.forms, source, settings.language)
        self._terms: dict[str, Term] = {}
        self._hits: dict[Term, int] = {}
        self.lemma = lru_cache(_CACHE_SIZE)(self._lemma)
        self.labels = lru_cache(_CACHE_SIZE)(self._labels)
        self.signature = lru_cache(_CACHE_SIZE)(self._signature)

    # Words.

    def folded(self, text: str) -> str:
        """Return a text's tokens joined by spaces, as the source would count it."""
        return folded(text, self.rule)

    def is_content(self, lemma: str) -> bool:
        """Return whether a word has a letter and is no stop word."""
        return lemma.lower() not in self._stop_words and any(map(str.isalpha, lemma))

    def content_lemmas(self, text: str) -> list[str]:
        """Return the base forms of a text's content words."""
        return [self.lemma(word) for word in self.rule.tokens(text) if self.is_content(word)]

    def senses_of(self, text: str, pos: str | None = None) -> tuple[Sense, ...]:
        """Return the senses of a label, of an identifier, or of each word that it is a form of."""
        ontology, term = self.ontology, self.ontology.find(text, pos)
        found: list[Sense] = []
        if ontology.is_wordnet:  # `banks` is a botanist and a plural, and `banked` is only a verb.
            for part in pos or PARTS_OF_SPEECH if self.is_english else [pos]:
                bases = base_forms(text, part, ontology)
                found += [sense for base in bases for sense in ontology.senses(base, part)]
        if not found and term:
            found = [each for each in ontology.senses(term.label) if each.concept in term.concepts]
        senses: dict[int, Sense] = {}
        for sense in found:
            senses.setdefault(sense.concept, sense)
        return tuple(senses.values())

    def _lemma(self, word: str) -> str:
        """Return a word's first base form, or the word itself."""
        bases = base_forms(word, None, self.ontology)
        return self.folded(bases[0]) if bases and bases[0] != word.lower() else word

    # Senses.

    def _labels(self, concept: int) -> list[str]:
        """Return a concept's distinct labels, folded."""
        return list(dict.fromkeys(filter(None, map(self.folded, self.ontology.labels(concept)))))

    def _signature(self, concept: int) -> tuple[str, ...]:
        """Return the words to expect around a sense: linked concepts' labels, and its own prose."""
        ontology, taxonomy = self.ontology, self.ontology.taxonomy
        linked = [concept, *taxonomy.parents(concept), *ontology.context(concept)]
        linked += [target for _, target in ontology.links(concept)] + taxonomy.children(concept)
        labels = [
            word for each in [*dict.fromkeys(linked)][:MAX_LINKED] for word in self.labels(each)
        ]
        prose = [ontology.definition(concept), *ontology.examples(concept)]
        if not ontology.is_wordnet:  # No corpus holds a label like `conference participant`.
            prose += labels
        return tuple(dict.fromkeys(labels + self.content_lemmas(" ".join(prose))))

    # Counts.

    def terms(self, texts: Sequence[str]) -> list[Term]:
        """Return each text as it is counted: with its forms, if the settings ask for them."""
        if self._forms is None:
            return list(texts)
        if fresh := sorted({text for text in texts if text not in self._terms}):
            for text, forms in zip(fresh, self._forms(fresh), strict=True):
                spellings = frozenset(filter(None, map(self.folded, forms))) | {text}
                self._terms[text] = spellings if len(spellings) > 1 else text
        return [self._terms[text] for text in texts]

    def hits(self, terms: Sequence[Term]) -> Floats:
        """Return the counts. One that the source lacks is an error, as 0 would choose a sense."""
        fresh = [term for term in dict.fromkeys(terms) if term not in self._hits]
        self._hits.update(zip(fresh, self.source.count_many((t,) for t in fresh), strict=True))
        return np.array([self._hits[term] for term in terms], np.float64)

    def seen(self, texts: Iterable[str]) -> list[str]:
        """Return the texts that the corpus has, each once."""
        listed = [text for text in dict.fromkeys(texts) if text]
        hits = self.hits(self.terms(listed))
        return [text for text, count in zip(listed, hits, strict=True) if count]


class TextWord(NamedTuple):
    """A word, a term of several words, or punctuation."""

    text: str
    lemma: str
    """The folded base form, which is what is counted."""
    is_content: bool = False
    pos: str | None = None
    sentence: int | None = 0
    """None for a keyword that the text lacks, which is equally near to every word."""
    id: str | None = None
    """Set on a target: a word whose sense is wanted."""
    senses: tuple[Sense, ...] = ()
    """A target's candidates, in the ontology's order."""


class Verdict(NamedTuple):
    """A method's score for one sense of one target."""

    score: float
    favoured_by: tuple[str, ...] = ()
    note: str = ""


Words: TypeAlias = list[TextWord]
TaggedTexts: TypeAlias = Iterable[Iterable[Iterable[Sequence[str | None]]]]
"""Texts of sentences of words. A word is its text, lemma, tag and, if it is a target, its id."""
Gold: TypeAlias = Mapping[str, Iterable[str]]
"""The right sense keys by instance."""


def targets(document: Words) -> list[int]:
    """Return the places of the words whose senses are wanted."""
    return [at for at, word in enumerate(document) if word.id is not None]


def read_text(text: str, keywords: Sequence[str], knowledge: Knowledge, pos: str | None) -> Words:
    """Return plain text with each keyword a target where it first stands, or else at the start."""
    words, loose = list(_split_text(text, knowledge)), []
    for keyword in keywords:
        term = knowledge.ontology.find(keyword, pos)
        lemma = knowledge.folded(term.label) if term else knowledge.lemma(knowledge.folded(keyword))
        part = pos or (term.pos if term else None) or None
        target = TextWord(keyword, lemma, bool(lemma), part, None, keyword)
        target = target._replace(senses=knowledge.senses_of(keyword, pos))
        if not _place_target(target, words, knowledge):
            loose.append(target)
    return loose + list(_join_labels(words, knowledge))


def _split_text(text: str, knowledge: Knowledge) -> Iterator[TextWord]:
    """Yield a text's words, and the punctuation between them. A hyphen or the like is none."""
    for (_, _, previous), (token, start, end) in pairwise(
        [("", 0, 0), *knowledge.rule.spans(text)]
    ):
        if (gap := text[previous:start].strip()) not in ("", "-", "_", "'", "’"):
            yield TextWord(gap, "")
        yield TextWord(text[start:end], knowledge.lemma(token), knowledge.is_content(token))


def _place_target(target: TextWord, words: list[TextWord], knowledge: Knowledge) -> bool:
    """Put the target in `words` where any form of it first stands. Return whether one does."""
    spellings = {target.lemma.lower(), knowledge.folded(target.text).lower()}
    if knowledge.is_english:
        forms = knowledge.ontology.morphology.inflected_forms(target.lemma, target.pos)
        spellings |= set(map(knowledge.folded, forms))
    size = len(target.lemma.split())
    for at in range(len(words) if size else 0):
        run = words[at : at + size]
        text = " ".join(word.text for word in run)
        is_form = knowledge.folded(text).lower() in spellings or run[0].lemma == target.lemma
        if is_form and all(word.lemma and word.id is None for word in run):
            possible = {sense.concept for sense in knowledge.senses_of(text, target.pos)}
            senses = tuple(sense for sense in target.senses if sense.concept in possible)
            placed = target._replace(text=text, sentence=0, senses=senses or target.senses)
            words[at : at + size] = [placed]
            return True
    return False


def _join_labels(words: list[TextWord], knowledge: Knowledge) -> Iterator[TextWord]:
    """Yield the words, with each longest run that is a label, such as `hot dog`, as one."""
    at = 0
    while at < len(words):
        word, size = words[at], 1
        for end in range(at + 1, min(at + _LONGEST_LABEL, len(words))):
            run = words[at : end + 1]
            if not run[0].is_content or any(each.id is not None or not each.lemma for each in run):
                break
            text = " ".join(each.text for each in run)
            if run[-1].is_content and (term := knowledge.ontology.find(text)):
                word, size = TextWord(text, knowledge.folded(term.label), True), len(run)
        yield word
        at += size


def read_documents(file: PathLike | TaggedTexts, knowledge: Knowledge) -> list[Words]:
    """Return a document for each `<text>` of an all-words XML file, or for each tagged text."""
    if isinstance(file, str | os.PathLike):
        texts, name = _read_xml(Path(file).expanduser()), os.fspath(file)
        note_rows("file", texts)
    else:
        texts, name = file, "the input"
    documents = [
        [
            tagged_word(word, number, knowledge)
            for number, words in enumerate(text)
            for word in words
        ]
        for text in texts
    ]
    ids = Counter(word.id for document in documents for word in document if word.id is not None)
    if not ids:
        raise InputError(
            f"{name} has no instances. Expected <corpus><text><sentence>, holding <wf> and "
            '<instance id="..." lemma="..." pos="NOUN"> elements.'
        )
    if repeated := [id for id, count in ids.items() if count > 1]:
        raise InputError(f"{name} has two instances with the id {repeated[0]}. Rename one.")
    return documents


def tagged_word(cells: Sequence[str | None], sentence: int, knowledge: Knowledge) -> TextWord:
    """Return the word for a text, a lemma, a tag and an id, of which the last three may be None."""
    match cells:
        case (str(text), str() | None as lemma, str() | None as tag, str() | None as id):
            lemma, tag = lemma or text, (tag or "").upper()
        case _:
            raise InputError(f"{cells!r} is not a word's text, lemma, tag and id.")
    pos = found.lastgroup if (found := _TAGS.fullmatch(tag)) else None
    counted = knowledge.folded(lemma.replace("_", " "))
    word = TextWord(
        text, counted, bool(pos or not tag) and knowledge.is_content(counted), pos, sentence, id
    )
    if id is None:
        return word
    senses = knowledge.ontology.senses(lemma, pos) or knowledge.senses_of(lemma, pos)
    return word._replace(senses=tuple(senses or knowledge.senses_of(lemma)))


def _read_xml(path: Path) -> TaggedTexts:
    """Return the texts of an all-words XML file."""
    from measures.ontology.formats.opening import open_for_parsing, xml_batches

    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_BYTES:,} bytes. Split it.")
    note_input(path)

    def cells(element: Any) -> list[str | None]:
        """Return a word's text, lemma, tag and id."""
        id = element.get("id", "").strip() if element.tag.endswith("instance") else None
        if id == "":
            raise InputError(f"{path}, line {element.sourceline}: the instance has no id. Add one.")
        return ["".join(element.itertext()).strip(), element.get("lemma"), element.get("pos"), id]

    def sentences(text: Any) -> list[list[list[str | None]]]:
        """Return a text's words, in a list for each element that holds some."""
        runs = groupby(text.iter("{*}wf", "{*}instance"), lambda element: element.getparent())
        return [list(map(cells, elements)) for _, elements in runs]

    with open_for_parsing(path) as stream:
        return [sentences(text) for root in xml_batches(stream) for text in root.iter("{*}text")]


def read_gold(file: PathLike, encoding: str | None = None) -> tuple[Gold, dict[str, Any]]:
    """Return the keys of a file whose rows are an id and its keys, and the file's provenance."""
    from corpus_engine.tabular import input_facts, read_sheet

    names = ["id", "instance", "key", "sense_key", "sense"]
    sheet = read_sheet(file, names, encoding=encoding, whole_lines=True, ragged=True)
    gold: dict[str, list[str]] = {}
    for number, row in enumerate(zip(*sheet.columns, strict=True)):
        id, *keys = re.findall(r'[^\s,;|"]+', " ".join(row)) or [row[0]]
        if not keys:
            raise sheet.fault(number, f"{id} has no sense key after it. Add one or delete the row.")
        gold.setdefault(id, []).extend(keys)
    note_rows("gold", gold)
    return gold, input_facts(sheet.report("instances and their sense keys", []))
