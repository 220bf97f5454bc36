"""Measures of co-occurrence, such as `npmi`: formulas whose parameters name the counts to ask."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import permutations
from math import isnan
from typing import Any

import numpy as np

from corpus_engine import InputError
from corpus_engine.protocols import Source
from corpus_engine.units import OCCURRENCES
from measures import formulas
from measures.arrays import Floats, Ints, Mask, mask_of, where_true
from measures.batch import Batch, Measure, Notes, Scorer, notes_on
from measures.explanations import (
    Step,
    count_step,
    format_number,
    formula_step,
    ic_step,
    parameters,
    symbol,
)
from measures.queries import Counts, behind_records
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


def lack_of_joint_counts(source: Source, remedy: str = "Try npmi, or use an index.") -> str:
    """Return why a source cannot count terms together, to follow a measure's name, or "".

    A service that counts occurrences may still have them, as terms near each other.
    """
    if is_frequency_list(source):
        return f"counts terms together, which a frequency list cannot. {remedy}"
    if source.unit == OCCURRENCES and source.counts_unions:
        return ONE_TOKEN
    return ""


def require_joint_counts(source: Source, task: str) -> None:
    """Raise an error that names the task if a source cannot count terms together."""
    if obstacle := lack_of_joint_counts(source, "Use an index."):
        raise InputError(f"{task} {obstacle}")


class CountScorer(Scorer):
    """A formula of two terms' counts, apart and together.

    A list of frequencies has no joint counts, so there the phrase "a b" stands for one.
    """

    def __init__(self, measure: Measure, batch: Batch) -> None:
        super().__init__(measure, batch)
        self._terms = batch.shared(_count_labels)
        terms = {"a": self._terms.a, "b": self._terms.b}
        self._takes_phrases = is_frequency_list(batch.source)
        if self._takes_phrases:
            terms["ab"] = self._terms.phrases()
        self._inputs = FormulaInputs(measure, batch.counts, terms)

    @classmethod
    def obstacle(cls, measure: Measure, source: Source, settings: Settings) -> str:
        """Return why the source has neither joint counts nor phrases to stand in, or ""."""
        return "" if is_frequency_list(source) else lack_of_joint_counts(source)

    def compute(self) -> Floats:
        """Return the formula's value for each pair whose terms both have hits."""
        return np.where(self._terms.are_seen, self._inputs.values, np.nan)

    @cached_property
    def support(self) -> Floats:
        """The smallest count in each pair's formula."""
        return np.where(self._terms.are_unseen, 0, self._inputs.support)

    @cached_property
    def no_evidence(self) -> Mask:
        """Where there is no score, or the terms never meet."""
        return np.isnan(self.values) | self._inputs.has_zero

    @cached_property
    def missing(self) -> Mask:
        """Where the source failed to give a count that would have decided the score."""
        return self._terms.are_missing(self._inputs.has_gap)

    def notes(self) -> Notes:
        """Yield which terms have no hits, and which counts are in doubt."""
        batch = self.batch
        reasons = map(batch.why_unlabelled, range(len(batch.texts)))
        yield from batch.notes_on_texts(enumerate(reasons))
        yield from self._terms.notes()
        yield from self._inputs.notes()
        if self._takes_phrases:
            for pair in where_true(~np.isnan(self.values)):
                yield pair, "the joint count is that of the two terms as a phrase"

    def explain(self, pair: int) -> Iterator[Step]:
        """Yield one pair's counts, and the formula with them in place."""
        yield from self._terms.explain(pair)
        if self._terms.are_seen[pair]:
            yield from self._inputs.explain(pair)


class TermCounts:
    """The counts of each pair's two terms. With either 0 or missing, a pair has no answer."""

    def __init__(self, counts: Counts, texts: Sequence[str], left: Ints, right: Ints) -> None:
        self._counts, self._texts, self._left, self._right = counts, texts, left, right
        used = where_true(mask_of(left, len(texts)) | mask_of(right, len(texts)))
        self._terms = np.zeros(len(texts), dtype=np.int64)
        self._terms[used] = [counts.term(texts[at]) for at in used]
        counts.ask(self._terms)
        self.a, self.b = self._terms[left], self._terms[right]

    @cached_property
    def hits(self) -> Floats:
        """The count of each text. One that no pair uses is not counted, and has the total."""
        return self._counts.hits(self._terms)

    @cached_property
    def are_seen(self) -> Mask:
        """By pair, whether both terms have hits."""
        return (self.hits > 0)[self._left] & (self.hits > 0)[self._right]

    @cached_property
    def are_unseen(self) -> Mask:
        """By pair, whether either term is known to have no hit."""
        return (self.hits == 0)[self._left] | (self.hits == 0)[self._right]

    def are_missing(self, other_gaps: Mask) -> Mask:
        """Return by pair whether it lacks a term's count or another, and has no unseen term."""
        return (other_gaps | ~self.are_seen) & ~self.are_unseen

    def phrases(self) -> Ints:
        """Return for each pair the term number of its two terms as one phrase."""
        texts, pairs = self._texts, zip(self._left.tolist(), self._right.tolist(), strict=True)
        return np.array([self._counts.term(f"{texts[a]} {texts[b]}") for a, b in pairs], np.int64)

    def notes(self) -> Notes:
        """Yield by pair which term has no hit. The caller says why a term has no text at all."""
        counts, terms = self._counts, self._terms
        unseen = [at for at in where_true(self.hits == 0) if self._texts[at]]
        remarks = [(at, counts.why_unseen(terms[at], self._texts[at])) for at in unseen]
        remarks += counts.remarks(terms)
        for side in self._left, self._right:
            yield from notes_on(side, remarks)

    def explain(self, pair: int) -> Iterator[Step]:
        """Yield the counts of one pair's two terms."""
        yield explain_count(self._counts, "a", self.a[pair])
        yield explain_count(self._counts, "b", self.b[pair])


def _count_labels(batch: Batch) -> TermCounts:
    """Return the counts of a batch's terms as they are written, or of identifiers' labels."""
    return TermCounts(batch.counts, batch.labels, batch.left, batch.right)


class FormulaInputs:
    """The counts that a formula names, and its value, for rows of terms.

    `terms` gives a term number in each row for each letter: `a`, `b`, and maybe the subsumer `l`.
    An entry for several letters stands for their joint count.
    """

    def __init__(self, measure: Measure, counts: Counts, terms: Mapping[str, Ints]) -> None:
        self._formula, self._counts = _CountFormula(measure, terms), counts
        self._keys: dict[str, Ints] = {}
        for letters in dict.fromkeys(self._formula.letters.values()):
            parts = [letters] if letters in terms else list(letters)
            self._keys[letters] = counts.ask(*(terms[part] for part in parts))

    @cached_property
    def values(self) -> Floats:
        """The formula's value in each row."""
        return self._formula.apply(self._hits, self._counts.source.total)

    @cached_property
    def has_zero(self) -> Mask:
        """By row, whether a count is 0 after smoothing."""
        return _any(hits == 0 for hits in self._hits.values())

    @cached_property
    def has_gap(self) -> Mask:
        """By row, whether the value is unknown because the source lacks a count."""
        return _any(map(np.isnan, self._hits.values())) & np.isnan(self.values)

    @cached_property
    def support(self) -> Floats:
        """By row, the smallest count as the source gave it."""
        return np.where(self.has_gap, np.nan, reduce(np.fmin, self._unsmoothed.values()))

    def notes(self) -> Notes:
        """Yield by row what the source said of its counts, and which cannot both be true."""
        counts, hits = self._counts, self._unsmoothed
        for keys in self._keys.values():
            yield from counts.remarks(keys)
        for joint, part in permutations(hits, 2):
            if set(part) < set(joint):
                for row in where_true(hits[joint] > hits[part]):
                    more, fewer = (counts.query_text(self._keys[at][row]) for at in (joint, part))
                    yield row, f"impossible counts: {more} has more hits than {fewer}"

    def explain_counts(self, row: int) -> Iterator[Step]:
        """Yield each count in one row, and what smoothing raised it to."""
        for letters, keys in self._keys.items():
            yield explain_count(self._counts, letters, keys[row])
            if self._hits[letters][row] > self._unsmoothed[letters][row]:
                yield Step("smoothed", symbol(f"h_{letters}"), float(self._hits[letters][row]))

    def explain(self, row: int) -> Iterator[Step]:
        """Yield one row's counts, and the formula with them in place."""
        measure, total = self._formula.measure, self._counts.source.total
        yield from self.explain_counts(row)
        yield Step("total", "N", total)
        result = float(self.values[row])
        hits = {letters: each[[row]] for letters, each in self._hits.items()}
        if self.has_zero[row] and not isnan(measure.worst):
            zero = symbol(next(f"h_{letters}" for letters in hits if hits[letters] == 0))
            worst = format_number(result)
            yield Step("formula", f"{zero} is 0, so {measure.name} takes its worst value, {worst}")
        elif not self.has_gap[row]:
            arguments = self._formula.arguments(hits, total)
            numbers = {key: float(np.ravel(each)[0]) for key, each in arguments.items()}
            yield from (ic_step(key, numbers[key]) for key in numbers if key.startswith("ic"))
            yield formula_step(measure.name, measure.require_formula(), numbers, result)

    @cached_property
    def _unsmoothed(self) -> dict[str, Floats]:
        """By letters, such as `ab`, the counts as the source gave them."""
        return {letters: self._counts.hits(keys) for letters, keys in self._keys.items()}

    @cached_property
    def _hits(self) -> dict[str, Floats]:
        """By letters, the counts that go into the formula."""
        if not self._counts.smoothing:
            return self._unsmoothed
        return {letters: self._counts.smoothed(keys) for letters, keys in self._keys.items()}


class _CountFormula:
    """A measure's formula, and which terms each of its parameters counts."""

    def __init__(self, measure: Measure, terms: Iterable[str]) -> None:
        """Refuse a parameter that is no count of the terms, which are letters such as `a`."""
        self.measure, self._function = measure, measure.require_formula()
        self._parameters = parameters(self._function)
        self.letters: dict[str, str] = {}
        """By parameter, its terms: `ab` for `h_ab`."""
        for name in self._parameters:
            if match := re.fullmatch(f"(?:h|p|ic)_([{''.join(terms)}]+)", name):
                self.letters[name] = "".join(sorted(set(match[1])))
            elif name != "total":
                raise InputError(
                    f"the formula of {measure.name} takes {name}, which is no count. Name a "
                    "parameter h_a (hits), p_b (probability), ic_ab (information content), the "
                    "like, or total."
                )
        if not self.letters:
            raise InputError(f"the formula of {measure.name} takes no count, such as h_a or h_ab.")

    def arguments(self, hits: Mapping[str, Floats], total: int) -> dict[str, Any]:
        """Return the keywords for the formula: hits, probabilities and IC, as it names them."""
        found: dict[str, Any] = {"total": float(total)} if "total" in self._parameters else {}
        for name, letters in self.letters.items():
            if name.startswith("ic"):
                found[name] = formulas.ic(hits[letters], total)
            else:  # Dividing copies, so a formula may change its arguments.
                found[name] = hits[letters] / (total if name.startswith("p") else 1)
        return found

    def apply(self, hits: Mapping[str, Floats], total: int) -> Floats:
        """Return the formula's values, as `apply_formula` describes them."""
        name, worst = self.measure.name, self.measure.worst
        used = [hits[letters] for letters in self.letters.values()]
        advice = "Use NumPy's functions, and return a number for each pair."
        try:
            with np.errstate(all="ignore"):
                values = np.asarray(self._function(**self.arguments(hits, total)), dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"the formula of {name} fails on arrays: {error}. {advice}") from error
        if values.shape != used[0].shape:
            raise InputError(f"the formula of {name} gives the wrong shape. {advice}")
        values = np.where(_any(map(np.isnan, used)), np.nan, values)
        return values if isnan(worst) else np.where(_any(h == 0 for h in used), worst, values)


def apply_formula(measure: Measure, hits: Mapping[str, Floats], total: int) -> Floats:
    """Return a measure's formula on arrays of counts, which are keyed as in `a`, `b` and `ab`.

    A count of 0 gives the measure's worst value, and any other row with a `nan` gives `nan`.
    """
    return _CountFormula(measure, hits).apply(hits, total)


def explain_count(counts: Counts, letters: str, key: int) -> Step:
    """Return the step that gives the count with one key, and its query."""
    query = counts.query_text(key)
    return count_step(letters, query, float(counts.hits(np.array([key]))[0]), query)


def _any(masks: Iterable[Mask]) -> Mask:
    """Return where any of the masks is true."""
    return reduce(np.logical_or, masks)
