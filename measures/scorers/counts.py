"""The measures that are a formula of counts, and the queries that a formula's parameters name."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property, reduce
from itertools import permutations
from math import isnan
from typing import Any

import numpy as np

from corpus_engine import InputError
from corpus_engine.protocols import Source
from corpus_engine.units import OCCURRENCES
from measures import formulas
from measures.arrays import Floats, Ints, Mask, distinct, present
from measures.batch import Batch, Measure, Notes, Scorer, Step, notes_on
from measures.counts import Counts, behind_records
from measures.explanations import number, parameters, symbol, worked
from measures.settings import Settings

ONE_TOKEN = (
    "counts the units that hold two terms, and in passage:1 a unit is one token. "
    'Try a wider one, such as `unit="passage:10"`.'
)


def is_frequency_list(source: Source) -> bool:
    """Return whether a source is a frequency list, or a record of one."""
    if source.unit != OCCURRENCES or source.counts_unions:
        return False
    return behind_records(source.describe()).get("kind") == "frequency list"


def lack_of_joint_counts(source: Source) -> str:
    """Return why a source cannot count terms together, to follow a measure's name, or "".

    A service that counts occurrences may still have them, as terms near each other.
    """
    if is_frequency_list(source):
        return "counts terms together, which a frequency list cannot. Try npmi, or use an index."
    if source.unit == OCCURRENCES and source.counts_unions:
        return ONE_TOKEN
    return ""


class CountScorer(Scorer):
    """A formula of two terms' counts, apart and together.

    A list of frequencies has no joint counts, so there the phrase "a b" stands for one.
    """

    def __init__(self, measure: Measure, batch: Batch) -> None:
        super().__init__(measure, batch)
        self._own = batch.shared(_term_counts)
        terms = {"a": self._own.a, "b": self._own.b}
        self._takes_phrases = is_frequency_list(batch.source)
        if self._takes_phrases:
            terms["ab"] = self._own.phrases()
        self._inputs = FormulaInputs(measure, batch.counts, terms)

    @classmethod
    def obstacle(cls, measure: Measure, source: Source, settings: Settings) -> str:
        return "" if is_frequency_list(source) else lack_of_joint_counts(source)

    def compute(self) -> Floats:
        return np.where(self._own.are_seen, self._inputs.values, np.nan)

    @cached_property
    def support(self) -> Floats:
        return np.where(self._own.are_unseen, 0, self._inputs.support)

    @cached_property
    def no_evidence(self) -> Mask:
        return np.isnan(self.values) | self._inputs.has_zero

    @cached_property
    def missing(self) -> Mask:
        return ~self._own.are_unseen & (~self._own.are_seen | self._inputs.has_gap)

    def notes(self) -> Notes:
        batch = self.batch
        for side, places in enumerate((batch.left, batch.right)):
            unseen = distinct(places[self._own.are_unseen]).tolist()
            notes = ((at, batch.settings.why_unknown(batch.texts[at], side)) for at in unseen)
            yield from notes_on(places, ((at, note) for at, note in notes if note))
        yield from self._own.notes()
        yield from self._inputs.notes()
        if self._takes_phrases:
            for pair in np.flatnonzero(~np.isnan(self.values)).tolist():
                yield pair, "the joint count is that of the two terms as a phrase"

    def explain(self, pair: int) -> Iterator[Step]:
        yield from self._own.explain(pair)
        if self._own.are_seen[pair]:
            yield from self._inputs.explain(pair)


class FormulaInputs:
    """The counts that a formula names, and its value, for rows of terms.

    `terms` gives a term number in each row for each letter: `a`, `b`, and maybe the subsumer `l`.
    An entry for several letters stands for their joint count.
    """

    def __init__(self, measure: Measure, counts: Counts, terms: Mapping[str, Ints]) -> None:
        if measure.formula is None:
            raise InputError(f"{measure.name} has no formula.")
        self._measure, self._formula, self._counts = measure, measure.formula, counts
        self._keys: dict[str, Ints] = {}
        for letters in dict.fromkeys(_letters(measure, "".join(terms)).values()):
            parts = [letters] if letters in terms else list(letters)
            self._keys[letters] = counts.ask(*(terms[part] for part in parts))

    @cached_property
    def values(self) -> Floats:
        return apply_formula(self._measure, self._hits, self._counts.source.total)

    @cached_property
    def has_zero(self) -> Mask:
        """By row, whether a count is 0 after smoothing."""
        return reduce(np.logical_or, (hits == 0 for hits in self._hits.values()))

    @cached_property
    def has_gap(self) -> Mask:
        """By row, whether the value is unknown because the source lacks a count."""
        return reduce(np.logical_or, map(np.isnan, self._hits.values())) & np.isnan(self.values)

    @cached_property
    def support(self) -> Floats:
        """By row, the smallest count as the source gave it."""
        smallest = reduce(np.fmin, map(self._counts.hits, self._keys.values()))
        return np.where(self.has_gap, np.nan, smallest)

    def notes(self) -> Notes:
        """Yield by row what the source said of its counts, and which cannot both be true."""
        counts = self._counts
        hits = {letters: counts.hits(keys) for letters, keys in self._keys.items()}
        for keys in self._keys.values():
            yield from counts.remarks(keys)
        for joint, part in permutations(hits, 2):
            if set(part) < set(joint):
                for row in np.flatnonzero(hits[joint] > hits[part]).tolist():
                    more, fewer = (counts.spelled(self._keys[at][row]) for at in (joint, part))
                    yield row, f"impossible counts: {more} has more hits than {fewer}"

    def explain_counts(self, row: int) -> Iterator[Step]:
        for letters, keys in self._keys.items():
            yield count_step(self._counts, letters, int(keys[row]))
            if self._hits[letters][row] > self._counts.hits(keys[[row]])[0]:
                yield Step("smoothed", symbol(f"h_{letters}"), float(self._hits[letters][row]))

    def explain(self, row: int) -> Iterator[Step]:
        yield from self.explain_counts(row)
        yield Step("total", "N", self._counts.source.total)
        name, result = self._measure.name, float(self.values[row])
        hits = {letters: each[[row]] for letters, each in self._hits.items()}
        if self.has_zero[row] and not isnan(self._measure.worst):
            zero = symbol(next(f"h_{letters}" for letters in hits if hits[letters] == 0))
            yield Step("formula", f"{zero} is 0, so {name} takes its worst value, {number(result)}")
        elif not self.has_gap[row]:
            arguments = _arguments(self._measure, hits, self._counts.source.total)
            numbers = {key: float(np.ravel(each)[0]) for key, each in arguments.items()}
            yield from (ic_step(key, numbers[key]) for key in numbers if key.startswith("ic"))
            yield Step("formula", worked(name, self._formula, numbers, result))

    @cached_property
    def _hits(self) -> dict[str, Floats]:
        return {letters: self._counts.smoothed(keys) for letters, keys in self._keys.items()}


class TermCounts:
    """The counts of each pair's two terms. With either 0 or missing, a pair has no answer."""

    def __init__(self, counts: Counts, texts: list[str], left: Ints, right: Ints) -> None:
        self._counts, self._texts, self._sides = counts, texts, (left, right)
        used = present(np.concatenate([left, right]), len(texts))
        self._terms = np.zeros(len(texts), dtype=np.int64)
        self._terms[used] = [counts.term(texts[at]) for at in np.flatnonzero(used).tolist()]
        counts.ask(self._terms)
        self.a, self.b = self._terms[left], self._terms[right]

    @cached_property
    def hits(self) -> Floats:
        """By text. One that no pair uses is not counted, and has the total."""
        return self._counts.hits(self._terms)

    @cached_property
    def are_seen(self) -> Mask:
        """By pair, whether both terms have hits."""
        return (self.hits > 0)[self._sides[0]] & (self.hits > 0)[self._sides[1]]

    @cached_property
    def are_unseen(self) -> Mask:
        """By pair, whether either term is known to have no hit."""
        return (self.hits == 0)[self._sides[0]] | (self.hits == 0)[self._sides[1]]

    def phrases(self) -> Ints:
        """Return for each pair the term number of its two terms as one phrase."""
        texts, pairs = self._texts, np.transpose(self._sides).tolist()
        return np.array([self._counts.term(f"{texts[a]} {texts[b]}") for a, b in pairs], np.int64)

    def notes(self) -> Notes:
        """Yield by pair which term has no hit. The caller says why a term has no text at all."""
        counts, terms = self._counts, self._terms
        unseen = [at for at in np.flatnonzero(self.hits == 0).tolist() if self._texts[at]]
        remarks = [(at, counts.unseen(terms[at], self._texts[at])) for at in unseen]
        remarks += counts.remarks(terms)
        for side in self._sides:
            yield from notes_on(side, remarks)

    def explain(self, pair: int) -> Iterator[Step]:
        yield count_step(self._counts, "a", int(self.a[pair]))
        yield count_step(self._counts, "b", int(self.b[pair]))


def apply_formula(measure: Measure, hits: Mapping[str, Floats], total: int) -> Floats:
    """Return a measure's formula on arrays of counts, which are keyed as in `a`, `b` and `ab`.

    A count of 0 gives the measure's worst value, and any other row with a `nan` gives `nan`.
    """
    assert measure.formula is not None
    used = [hits[letters] for letters in _letters(measure, "".join(hits)).values()]
    advice = "Use NumPy's functions, and return a number for each pair."
    try:
        with np.errstate(all="ignore"):
            values = np.asarray(measure.formula(**_arguments(measure, hits, total)), dtype=float)
    except (TypeError, ValueError) as error:
        message = f"the formula of {measure.name} fails on arrays: {error}. {advice}"
        raise InputError(message) from error
    if values.shape != used[0].shape:
        raise InputError(f"the formula of {measure.name} gives the wrong shape. {advice}")
    values = np.where(reduce(np.logical_or, map(np.isnan, used)), np.nan, values)
    if isnan(measure.worst):
        return values
    return np.where(reduce(np.logical_or, (each == 0 for each in used)), measure.worst, values)


def count_step(counts: Counts, letters: str, key: int) -> Step:
    """Return the line of an explanation that gives one count and its query."""
    hits, query = float(counts.hits(np.array([key]))[0]), counts.spelled(key)
    text = f"{symbol(f'h_{letters}')}: {query}"
    return Step("count", text, int(hits) if hits.is_integer() else hits, query)


def ic_step(name: str, value: float) -> Step:
    """Return the line of an explanation that turns a count into information content."""
    return Step("ic", f"{symbol(name)} = log2(N / {symbol(name.replace('ic', 'h'))})", value)


def _term_counts(batch: Batch) -> TermCounts:
    labels = [batch.counted_as(text, side) for side in (0, 1) for text in batch.texts]
    return TermCounts(batch.counts, labels, batch.left, batch.right + len(batch.texts))


def _arguments(measure: Measure, hits: Mapping[str, Floats], total: int) -> dict[str, Any]:
    """Return the keywords for a formula: hits, probabilities and IC, as it names them."""
    assert measure.formula is not None
    found: dict[str, Any] = {}
    if "total" in parameters(measure.formula):
        found["total"] = float(total)
    for name, letters in _letters(measure, "".join(hits)).items():
        if name.startswith("ic"):
            found[name] = formulas.ic(hits[letters], total)
        else:  # Dividing copies, so a formula may change its arguments.
            found[name] = hits[letters] / (total if name.startswith("p") else 1)
    return found


def _letters(measure: Measure, known: str) -> dict[str, str]:
    """Return the terms that each parameter counts, such as `ab` for `h_ab`, or refuse its name."""
    assert measure.formula is not None
    found = {}
    for name in parameters(measure.formula):
        if match := re.fullmatch(f"(?:h|p|ic)_([{known}]+)", name):
            found[name] = "".join(sorted(set(match[1])))
        elif name != "total":
            raise InputError(
                f"the formula of {measure.name} takes {name}, which is no count. Name a parameter "
                "h_a (hits), p_b (probability), ic_ab (information content), the like, or total."
            )
    if not found:
        raise InputError(f"the formula of {measure.name} takes no count, such as h_a or h_ab.")
    return found
