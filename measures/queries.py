"""From terms to queries: folding, word forms, and the queue that asks a source for each once."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import product
from math import prod
from os.path import commonprefix
from typing import Any

import numpy as np

from corpus_engine import InputError, SourceError
from corpus_engine.analysis import TokenRule
from corpus_engine.index.executors import check_cancelled
from corpus_engine.protocols import Source, TextSource
from corpus_engine.query import Term, equivalence_key
from measures.arrays import Floats, Grid, Ints, as_grid, distinct, where_true
from measures.formulas import smoothed_zero
from measures.ontology import load_ontology
from measures.ontology.concepts import is_english

Forms = Callable[[list[str]], list[frozenset[str]]]
"""For each folded text, the texts that count as it."""

EVERYTHING = 0
"""The term that every unit holds: a taxonomy's unnamed root."""

# A query is up to three term numbers, packed into one integer so that NumPy can deduplicate them.
_BITS = 21
_SHIFTS = np.array([2 * _BITS, _BITS, 0])
_MOST_PHRASE_FORMS = 256
_PLAIN = re.compile(r"[A-Za-z0-9]+(?: [A-Za-z0-9]+)*")
"""Text that is its own tokens under every rule."""


class Counts:
    """The queries of a batch, collected from every measure and read back as arrays.

    `term` numbers a term, `ask` turns term numbers into keys, and `hits` reads the keys.
    The first read sends everything asked so far to the source, each query once.
    """

    def __init__(self, source: Source, forms: Forms | None = None, smoothing: float = 0) -> None:
        self.source, self.smoothing = source, smoothing
        self._forms = forms
        self._numbers: dict[frozenset[str], int] = {}
        self._terms: list[Term] = [""]
        self._waiting: list[Ints] = []
        self._keys: Ints = np.array([EVERYTHING])
        self._hits: Floats = np.array([float(source.total)])
        self._notes: dict[int, str] = {}

    @property
    def has_gaps(self) -> bool:
        """Whether the source failed to give any count that was read."""
        return bool(np.isnan(self._hits).any())

    def term(self, *texts: str) -> int:
        """Return the number of the term that a unit holds if it has any of `texts`."""
        options = frozenset(folded(text, self.source.token_rule) for text in texts) - {""}
        number = self._numbers.setdefault(options, len(self._numbers) + 1)
        if number >> _BITS:
            raise SourceError(f"one batch has over {number - 1:,} terms and labels. Split it.")
        return number

    def literal(self, term: int) -> Term:
        """Return a term as the source is asked for it, with its forms: "" if it has no token."""
        self._expand_new_terms()
        return self._terms[term]

    def ask(self, *terms: Ints) -> Ints:
        """Queue the counts of `terms[0][i]` with `terms[1][i]`, up to three, and return keys."""
        keys = _pack_keys(*terms)
        self._waiting.append(keys)
        if self.smoothing:
            self._waiting.extend(terms)
        return keys

    def hits(self, keys: Ints) -> Floats:
        """Return the counts as the source gave them, and `nan` where it has none."""
        self._fetch()
        return self._hits[np.searchsorted(self._keys, keys)]

    def smoothed(self, keys: Ints) -> Floats:
        """Return the counts, with each joint count of 0 raised if smoothing is on."""
        hits = self.hits(keys)
        if self.smoothing:
            zeros, total = hits == 0, self.source.total
            shares = self.hits(_unpack_keys(keys[zeros])) / total
            hits[zeros] = smoothed_zero(total * shares.prod(axis=1), self.smoothing)
        return hits

    def remarks(self, keys: Ints) -> Iterator[tuple[int, str]]:
        """Yield the position of each count that is missing or in doubt, with the reason."""
        self._fetch()
        if self._notes:
            for at in where_true(np.isin(keys, list(self._notes))):
                yield at, self._notes[int(keys[at])]

    def why_unseen(self, term: int, text: str) -> str:
        """Return the note for a term whose count is 0."""
        if not self.literal(term):
            return f'"{text}" has no letter or digit to count'
        return f"the corpus never has {text}"

    def query_text(self, key: int) -> str:
        """Return the query in its canonical spelling, or "" if a term has no token."""
        query = tuple(
            self.literal(term) for term in _unpack_keys(np.array([key]))[0].tolist() if term
        )
        return equivalence_key(query, self.source.token_rule) if query and all(query) else ""

    def _expand_new_terms(self) -> None:
        """Look up the forms of the terms that were numbered since the last call, and keep them."""
        if len(self._terms) > len(self._numbers):
            return
        fresh = list(self._numbers)[len(self._terms) - 1 :]
        if self._forms:
            texts = sorted(frozenset[str]().union(*fresh))
            forms = dict(zip(texts, self._forms(texts), strict=True))
            fresh = [term.union(*(forms[text] for text in term)) for term in fresh]
        self._terms += [term if len(term) > 1 else min(term, default="") for term in fresh]

    def _fetch(self) -> None:
        """Send the queries that wait, as one matrix where they fill enough of one."""
        if not self._waiting:
            return
        self._expand_new_terms()
        keys = distinct(np.concatenate(self._waiting))
        keys, self._waiting = keys[~np.isin(keys, self._keys, assume_unique=True)], []
        rows, hits = _unpack_keys(keys), np.zeros(len(keys))
        blank = np.array([not term for term in self._terms])
        blank[EVERYTHING] = False
        unanswered = ~(blank[rows[:, 0]] | blank[rows[:, 1]] | blank[rows[:, 2]])
        pairs = np.flatnonzero(unanswered & (rows[:, 0] == 0) & (rows[:, 1] > 0))
        if isinstance(self.source, TextSource) and (grid := as_grid(*rows[pairs, 1:].T)):
            hits[pairs], unanswered[pairs] = joint_hits(self.source, self._terms, grid), False
        if unanswered.any():
            hits[unanswered] = self._look_up(keys[unanswered])
        self._keys = np.concatenate([self._keys, keys])
        order = np.argsort(self._keys, kind="stable")
        self._keys, self._hits = self._keys[order], np.concatenate([self._hits, hits])[order]

    def _look_up(self, keys: Ints) -> Floats:
        """Return the source's counts, keep its notes, and refuse a count above its total."""
        queries, total = self._queries(keys), self.source.total
        hits, notes = self.source.lookup(queries)
        self._notes |= {int(keys[at]): note for at, note in notes.items()}
        for at in where_true(hits > total)[:1]:
            raise SourceError(
                f"{self.source.name} gives {hits[at]:,.0f} hits for {self.query_text(keys[at])}, "
                f"which is more than its total of {total:,}. Correct the count or the total."
            )
        return hits

    def _queries(self, keys: Ints) -> list[tuple[Term, ...]]:
        """Return the queries, each with its terms sorted: a service may tell `a b` from `b a`."""
        names = [term if isinstance(term, str) else "|".join(sorted(term)) for term in self._terms]
        order = sorted(range(len(names)), key=names.__getitem__)
        terms = np.array(self._terms, dtype=object)[order]
        rows = np.sort(np.argsort(order)[_unpack_keys(keys)], axis=1)
        # The keys are sorted, so those of one term come first, then of two, then of three.
        by_size = np.split(rows, np.searchsorted(keys, [1 << _BITS, 1 << 2 * _BITS]))
        queries: list[tuple[Term, ...]] = []
        for size, part in enumerate(by_size, 1):
            queries += zip(*terms[part[:, -size:].T].tolist(), strict=True)
        return queries


def joint_hits(source: Source, terms: Sequence[Term], grid: Grid) -> Ints:
    """Return the joint count of each pair of numbered terms, by asking for the whole matrix."""
    rows, columns = ([terms[at] for at in side.tolist()] for side in (grid.rows, grid.columns))
    return grid.by_pair(source.cooccurrence(rows, columns))


def folded(text: str, rule: TokenRule) -> str:
    """Return the tokens joined by spaces, which is the same for spellings that count alike."""
    if _PLAIN.fullmatch(text):
        return text if rule.keep_case else text.lower()
    return " ".join(rule.tokens(text))


def behind_records(facts: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the provenance or description of the source first asked, through any records of it."""
    while isinstance(recorded := facts.get("recorded"), Mapping) and "source" in recorded:
        facts = recorded
    return facts


def forms_of(kind: str, source: Source, language: str = "en") -> Forms | None:
    """Return the function that finds `inflected` or `stemmed` forms, or None for `exact`."""
    if kind != "exact" and language == "und":
        raise InputError(
            f"{kind} forms need the corpus's language, which is not English. Name the `language`."
        )
    if kind == "stemmed":
        return partial(_stemmed_forms, source, language)
    if kind == "inflected" and not is_english(language):
        raise InputError(
            f'`forms="inflected"` knows English only. Try `forms="stemmed"` for {language}.'
        )
    return partial(source.inflected_forms, inflect=_inflections) if kind == "inflected" else None


@lru_cache(maxsize=1 << 18)
def _inflections(text: str, by_first_rules: bool) -> frozenset[str]:
    """Return a text's English forms. Each unit and slice may need those of all WordNet's labels."""
    check_cancelled()
    morphology = load_ontology().morphology
    forms = (morphology.format_1_rules if by_first_rules else morphology).inflected_forms(text)
    return frozenset(_spelled_like(text, form) for form in forms)


def _spelled_like(text: str, form: str) -> str:
    """Return a form with the capitals and underscores that the text has and WordNet drops."""
    plain = text.lower().replace("_", " ")
    kept = 0 if plain == text else len(commonprefix([plain, form]))  # noqa: RUF071
    return text[:kept] + form[kept:]


def _stemmed_forms(source: Source, language: str, texts: list[str]) -> list[frozenset[str]]:
    """Return for each text the source's words and phrases that have the same stems."""
    words = sorted({word for text in texts for word in text.split()})
    forms = dict(zip(words, source.stemmed_forms(words, language), strict=True))

    def phrases(text: str) -> frozenset[str]:
        """Return every choice of forms, or if those are too many, vary only the last word."""
        choices = [forms[word] | {word} for word in text.split()]
        if prod(map(len, choices)) > _MOST_PHRASE_FORMS:
            choices[:-1] = [frozenset([word]) for word in text.split()[:-1]]
        return frozenset(map(" ".join, product(*choices)))

    return [phrases(text) for text in texts]


def _pack_keys(a: Ints, b: Ints | int = EVERYTHING, c: Ints | int = EVERYTHING) -> Ints:
    """Return one key whatever the terms' order and repetition. A lone term is its own key."""
    b, c = np.where(b == a, 0, b), np.where((c == a) | (c == b), 0, c)
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    return low << 2 * _BITS | (a + b + c - low - high) << _BITS | high


def _unpack_keys(keys: Ints) -> Ints:
    """Return a row of three term numbers for each key."""
    return keys[:, None] >> _SHIFTS & (1 << _BITS) - 1
