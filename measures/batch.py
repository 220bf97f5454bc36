"""A `Batch` of pairs, and the `Scorer` that computes one `Measure` on it.

A new kind of measure subclasses `Scorer`. The scorers of a batch share their work and queries.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from math import nan
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from corpus_engine import InputError
from corpus_engine.index.executors import check_cancelled
from corpus_engine.protocols import Source, TextSource
from measures.arrays import Floats, Ints, Mask, renumber
from measures.explanations import Step
from measures.formulas import Formula
from measures.ontology import Ontology
from measures.queries import Counts, forms_of
from measures.settings import Settings

Notes: TypeAlias = Iterator[tuple[int, str]]
"""Remarks, each with the position of its pair."""

Shared = TypeVar("Shared")


class Measure(NamedTuple):
    """A named way to score pairs, and what a reader needs to know of its values."""

    name: str
    scorer: "type[Scorer]"
    formula: Formula | None = None
    worst: float = nan
    """The value when a joint count in the formula is 0. If not given, the formula decides."""
    distance: bool = False
    """Whether less means closer."""
    default: bool = False
    """Whether it is computed when no measure is named."""
    symmetric: bool = False
    """Whether the order of two terms never matters, so that half of a matrix gives the rest."""
    title: str = ""
    """The full name."""
    range: str = ""
    meaning: str = ""

    @property
    def direction(self) -> str:
        """Which way the values run, in words."""
        return "lower is closer" if self.distance else "higher is closer"

    @property
    def needs_text(self) -> bool:
        """Whether it reads the words around a term, which only an index has."""
        return self.scorer.needs_text

    @property
    def needs_taxonomy(self) -> bool:
        """Whether it needs both terms in one hierarchy."""
        return self.scorer.needs_taxonomy

    def require_formula(self) -> Formula:
        """Return the formula, or raise an error if the measure has none."""
        if self.formula is None:
            raise InputError(f"{self.name} has no formula.")
        return self.formula

    def describe(self) -> dict[str, Any]:
        """Return what a page, a report or `--help` says of the measure."""
        return {
            "name": self.name,
            "title": self.title or self.name,
            "range": self.range,
            "direction": self.direction,
            "meaning": self.meaning,
            "distance": self.distance,
            "symmetric": self.symmetric,
        }


class Batch:
    """Pairs that are scored together. Pair `i` is `texts[left[i]]` with `texts[right[i]]`."""

    def __init__(
        self,
        texts: Sequence[str],
        left: Ints,
        right: Ints,
        source: Source,
        settings: Settings,
        carried: dict[Any, Any] | None = None,
    ) -> None:
        """The batches of one run are given the same dict as `carried`."""
        self.sides = [0] * len(texts)
        """By text, which of the settings' two ontologies reads it."""
        if settings.has_two_ontologies:  # A text that stands on both sides is then two terms.
            (firsts, left), (seconds, right) = renumber(left), renumber(right)
            texts, right = [texts[at] for at in chain(firsts, seconds)], right + len(firsts)
            self.sides = [0] * len(firsts) + [1] * len(seconds)
        self.texts, self.left, self.right = texts, left, right
        self.source, self.settings = source, settings
        self._shared: dict[Any, Any] = {}
        self._carried = {} if carried is None else carried

    def __len__(self) -> int:
        return len(self.left)

    @cached_property
    def counts(self) -> Counts:
        """The queries of all the measures, which go to the source together, each once."""
        settings = self.settings
        forms = forms_of(settings.forms, self.source, settings.language)
        return Counts(self.source, forms, settings.smoothing)

    @cached_property
    def labels(self) -> list[str]:
        """By text, the words to count: its own, an identifier's label, or "" if there are none."""
        return list(map(self.settings.counted_as, self.texts, self.sides))

    @cached_property
    def ontologies(self) -> list[Ontology | None]:
        """By text, the ontology that it is looked up in."""
        return [self.settings.ontologies[side] for side in self.sides]

    def why_unlabelled(self, text: int) -> str:
        """Return why the text with this number has no words to count, or "" if it has some."""
        if self.labels[text]:
            return ""
        return self.settings.why_unknown(self.texts[text], self.sides[text])

    def shared(self, make: Callable[["Batch"], Shared]) -> Shared:
        """Return `make(batch)`, computed once for all the measures that need it."""
        if make not in self._shared:
            self._shared[make] = make(self)
        return self._shared[make]

    def carried(self, make: Callable[[Source, Settings], Shared]) -> Shared:
        """Return `make(source, settings)`, computed once for all the batches of a run."""
        if make not in self._carried:
            self._carried[make] = make(self.source, self.settings)
        return self._carried[make]

    def notes_on_texts(self, remarks: Iterable[tuple[int, str]]) -> Notes:
        """Yield each remark on a numbered text for the pairs that have the text. "" is none."""
        listed = [(text, remark) for text, remark in remarks if remark]
        return chain(notes_on(self.left, listed), notes_on(self.right, listed))


class Scorer(ABC):
    """One measure on one batch. Its arrays have a value for each pair.

    Only `compute` must be written. Ask `batch.counts` for counts in `__init__` and read them in
    `compute`, so that the queries of all measures reach the source together.
    """

    needs_text = False
    """Whether it reads the words around a term, which only an index has."""
    needs_taxonomy = False
    """Whether it needs both terms in one hierarchy."""
    reads_counts = True
    """Whether it reads `batch.counts`, which a table or a service may fail to give."""
    tile = 1024
    """A matrix is scored this many terms by this many at a time, which bounds the memory."""

    def __init__(self, measure: Measure, batch: Batch) -> None:
        self.measure, self.batch = measure, batch

    @classmethod
    def obstacle(cls, measure: Measure, source: Source, settings: Settings) -> str:
        """Return why the measure cannot be computed, to follow its name, or "" if it can."""
        if cls.needs_text:
            try:
                source.text_source()
            except InputError:
                return (
                    "needs the words around each term, which is more than counts. "
                    f"Use an index in place of {source.name}, or another measure."
                )
        return settings.lack_of_taxonomy if cls.needs_taxonomy else ""

    @classmethod
    def suits(cls, source: Source, settings: Settings) -> bool:
        """Return whether to compute the measure unasked: as a default, or as part of `all`.

        A recorded run leaves out those that need text, so that its record stands alone.
        """
        return isinstance(source, TextSource) or not cls.needs_text

    @classmethod
    def for_matrix(cls, source: Source, settings: Settings) -> "type[Scorer]":
        """Return the class for a matrix's tiles, which need only `values` and `no_evidence`."""
        return cls

    @abstractmethod
    def compute(self) -> Floats:
        """Return a score for each pair, and `nan` where there is no answer."""

    @cached_property
    def values(self) -> Floats:
        """The scores, computed on first use."""
        check_cancelled()
        with np.errstate(all="ignore"):
            return np.asarray(self.compute()) + 0.0  # Turns −0.0 into 0.0.

    @cached_property
    def support(self) -> Floats:
        """The smallest count that each score rests on, and `nan` if it uses none."""
        return np.full(len(self.batch), np.nan)

    @cached_property
    def no_evidence(self) -> Mask:
        """Where the score is `nan`, or a joint count in the formula is 0."""
        return np.isnan(self.values)

    @cached_property
    def missing(self) -> Mask:
        """Where there is no score because the source failed to give a count."""
        return np.isnan(self.values) & (self.reads_counts and self.batch.counts.has_gaps)

    @cached_property
    def informed(self) -> Mask:
        """Where the corpus, and not only an ontology, had something to say of the pair."""
        return ~self.no_evidence & (self.support > 0)

    def ontology_alone(self) -> Floats | None:
        """Return the scores that the ontology gives with no corpus, or None if it gives none."""
        return None

    def notes(self) -> Notes:
        """Yield why a pair has no answer, or what a reader should know. Called after `compute`."""
        yield from ()

    def explain(self, pair: int) -> Iterator[Step]:
        """Yield how one pair got its score. Called after `compute`."""
        yield from ()


def notes_on(
    subjects: Ints, remarks: Iterable[tuple[int, str]], pairs: Ints | None = None
) -> Notes:
    """Yield each numbered remark for the rows whose entry in `subjects` is that number.

    A row is a pair, unless `pairs` gives the pair of each row.
    """
    by_subject: dict[int, list[str]] = {}
    for subject, remark in remarks:
        by_subject.setdefault(int(subject), []).append(remark)
    if not by_subject:
        return
    rows = np.flatnonzero(np.isin(subjects, list(by_subject)))
    owners = rows if pairs is None else pairs[rows]
    for pair, subject in dict.fromkeys(zip(owners.tolist(), subjects[rows].tolist(), strict=True)):
        for remark in by_subject[subject]:
            yield pair, remark
