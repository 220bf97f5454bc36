"""What the ontology says of words and senses, and how the source is asked about them."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from corpus_engine import InputError
from corpus_engine.protocols import Source
from corpus_engine.query import Term
from measures.arrays import Floats
from measures.counts import folded, forms_of
from measures.ontology import Sense
from measures.ontology.concepts import PARTS_OF_SPEECH, is_english
from measures.scorers.descriptions import base_forms, stop_words
from measures.settings import NO_ONTOLOGY, Settings

MAX_LINKED = 500
"""The concepts whose labels go into a signature."""
_CACHE_SIZE = 100_000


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
