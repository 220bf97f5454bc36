"""Formulas of information content (IC): `resnik`, `lin`, `jcn`, and the `-ir` and `-cic` kinds."""

from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from itertools import pairwise
from operator import and_, or_

import numpy as np

from corpus_engine import MissingCount
from corpus_engine.protocols import Source
from measures.arrays import Floats, GroupBy, Lists, Mask, distinct, mask_of, where_true
from measures.batch import Batch, Measure, Notes, Scorer
from measures.explanations import Step, formula_step, parameters
from measures.queries import EVERYTHING
from measures.scorers.cooccurrence import FormulaInputs, lack_of_joint_counts
from measures.scorers.ic_estimates import CumulativeIC, FileIC, HitIC, ICEstimate, IntrinsicIC
from measures.scorers.subsumers import SenseGrid, Subsumption
from measures.settings import Settings

_ESTIMATES: dict[object, type[ICEstimate]] = {"cumulative": CumulativeIC, "intrinsic": IntrinsicIC}


class ICScorer(Scorer):
    """A formula of the IC of two senses and their subsumer. The best senses give the score.

    A row is one of `Subsumption.common`. A concept that nothing holds has infinite information,
    and is passed over.
    """

    needs_taxonomy = True

    def __init__(
        self, measure: Measure, batch: Batch, estimate: type[ICEstimate] | None = None
    ) -> None:
        super().__init__(measure, batch)
        self._formula = measure.require_formula()
        self._parameters = parameters(self._formula)
        self._subsumption = batch.shared(Subsumption)
        self._estimate = batch.shared(estimate or self.estimate_for(batch.settings))

    @classmethod
    def estimate_for(cls, settings: Settings) -> type[ICEstimate]:
        """Return the way of estimating IC that the setting `ic` names."""
        return _ESTIMATES.get(settings.ic, FileIC)

    @classmethod
    def suits(cls, source: Source, settings: Settings) -> bool:
        """Return whether the source can be expected to have the counts that the estimate needs."""
        return source.counts_unions or cls.estimate_for(settings) is not CumulativeIC

    def compute(self) -> Floats:
        """Return for each pair the formula's best value over its senses and their subsumers."""
        grid, estimate = self._subsumption.grid, self._estimate
        if estimate.has_gaps and not self.suits(self.batch.source, self.batch.settings):
            raise MissingCount(
                f"{self.measure.name} needs the hits of everything under a concept, which "
                f"{self.batch.source.name} cannot give. Use {self.measure.name}-ir, which counts "
                'plain hits, or `ic="intrinsic"`, or an index.'
            )
        if grid and not estimate.has_gaps:
            best = self._score_grid(grid)
        else:
            best = self._by_pair.best(self._row_scores, lowest=self.measure.distance)
            best[self._has_gap] = np.nan
        return np.where(estimate.are_seen, best, np.nan)

    @cached_property
    def support(self) -> Floats:
        """The smallest count in each pair's best row."""
        best, estimate = self.values, self._estimate
        concept_hits = np.append(estimate.concept_hits[:-1], np.nan)  # The root is not counted.
        fewest = reduce(np.fmin, self._by_row(estimate.sense_hits, concept_hits).values())
        return np.where(
            estimate.are_unseen, 0, self._by_pair.at_best(fewest, self._row_scores, best)
        )

    @cached_property
    def missing(self) -> Mask:
        """Where the source failed to give a count that would have decided the score."""
        estimate = self._estimate
        if not estimate.has_gaps:
            return np.zeros(len(self.batch), dtype=bool)
        has_gap = self._has_gap | ~estimate.are_seen
        return has_gap & ~estimate.are_unseen & self._subsumption.are_placed

    def ontology_alone(self) -> Floats:
        """Return the same formula's scores with intrinsic IC."""
        return ICScorer(self.measure, self.batch, IntrinsicIC).values

    def notes(self) -> Notes:
        """Yield why a pair has no senses, no counts or no common subsumer."""
        subsumption, estimate = self._subsumption, self._estimate
        yield from subsumption.notes()
        yield from estimate.notes()
        is_counted = subsumption.are_placed & estimate.are_seen & ~self._has_gap
        is_usable = self._by_pair.any(reduce(and_, map(np.isfinite, self._row_ic.values())))
        for pair in where_true(is_counted & ~is_usable):
            yield pair, estimate.when_unusable
        is_joined = self._by_pair.any(subsumption.common.subsumer != subsumption.root)
        for pair in where_true(subsumption.are_placed & ~is_joined):
            yield pair, "no common subsumer"

    def explain(self, pair: int) -> Iterator[Step]:
        """Yield one pair's best senses and subsumer, their counts and IC, and the formula."""
        row = self._by_pair.best_row(self._row_scores, pair, lowest=self.measure.distance)
        if row is None:
            return
        ic = {name: float(each[row]) for name, each in self._row_ic.items()}
        yield from self._estimate.explain_counts(row, ic)
        if not np.isnan(result := self.values[pair]):
            yield from self._estimate.explain_ic(ic)
            yield formula_step(self.measure.name, self._formula, ic, result)

    @property
    def _by_pair(self) -> GroupBy:
        """The rows, grouped by their pair of terms."""
        return GroupBy(self._subsumption.common.pair, len(self.batch))

    def _by_row(self, of_senses: Floats, of_concepts: Floats) -> dict[str, Floats]:
        """Return for each parameter of the formula its sense's or subsumer's figure in each row."""
        _, a, b, subsumer = self._subsumption.common
        found = {"ic_a": (of_senses, a), "ic_b": (of_senses, b), "ic_l": (of_concepts, subsumer)}
        return {name: np.take(*found[name]) for name in self._parameters}

    @cached_property
    def _row_ic(self) -> dict[str, Floats]:
        """The formula's arguments in each row."""
        return self._by_row(self._estimate.sense_ic, self._estimate.concept_ic)

    @cached_property
    def _row_scores(self) -> Floats:
        """The formula's value in each row."""
        with np.errstate(all="ignore"):
            return self._formula(**{name: _inf_as_nan(ic) for name, ic in self._row_ic.items()})

    @cached_property
    def _has_gap(self) -> Mask:
        """By pair, whether a count is missing in any of its rows."""
        return self._by_pair.any(reduce(or_, map(np.isnan, self._row_ic.values())))

    def _score_grid(self, grid: SenseGrid) -> Floats:
        """Return each pair's best value, computed as a matrix of senses with no list of rows."""
        senses, concepts = map(_inf_as_nan, (self._estimate.sense_ic, self._estimate.concept_ic))
        ic_a, ic_b = senses[grid.rows.items, None], senses[grid.columns.items]
        # The formulas all prefer a cell's most informative subsumer.
        ic_l = np.fmax.reduceat(concepts[grid.subsumers.items], grid.subsumers.bounds[:-1])

        def score_rows(rows: slice) -> Floats:
            """Return the formula for some rows of senses against every column."""
            found = {"ic_a": ic_a[rows], "ic_b": ic_b, "ic_l": ic_l.take(grid.cells[rows])}
            return self._formula(**{name: found[name] for name in self._parameters})

        by_row = self._best_by_term(score_rows, grid.rows, len(ic_b)).T.copy()
        best = self._best_by_term(by_row.__getitem__, grid.columns, len(grid.terms.rows))
        return grid.terms.by_pair(best.T)

    def _best_by_term(self, scores: Callable[[slice], Floats], senses: Lists, width: int) -> Floats:
        """Reduce rows of senses to rows of terms, one term at a time to stay in the CPU's cache."""
        better = np.fmin if self.measure.distance else np.fmax
        best = np.full((len(senses.sizes), width), np.nan)
        for term, (start, stop) in enumerate(pairwise(senses.bounds.tolist())):
            if start < stop:
                better.reduce(scores(slice(start, stop)), out=best[term])
        return best


class HitICScorer(ICScorer):
    """The same formulas on each word's plain hits: the baselines of Sánchez et al."""

    @classmethod
    def estimate_for(cls, settings: Settings) -> type[ICEstimate]:
        """Return the estimate from plain hits, whatever the settings say."""
        return HitIC


def _inf_as_nan(ic: Floats) -> Floats:
    """Return the IC with `nan` for a concept that nothing holds, so that it never wins."""
    return np.where(np.isinf(ic), np.nan, ic)


class SubsumerLabels:
    """The papers' S: a row for each label of each least common subsumer of each pair."""

    def __init__(self, batch: Batch) -> None:
        subsumption, size = batch.shared(Subsumption), len(batch)
        common, width = subsumption.common, subsumption.root + 1
        labels, self._names = subsumption.subsumer_labels()
        pairs, subsumers = np.divmod(distinct(common.pair * width + common.subsumer), width)
        rows, places = labels.places(np.searchsorted(subsumption.subsumers, subsumers))
        is_named = labels.items[places] != EVERYTHING
        rows, self._places = rows[is_named], places[is_named]
        self.pair, self.subsumer = pairs[rows], subsumers[rows]
        self.term = labels.items[self._places]
        self.has_none = mask_of(pairs, size) & ~mask_of(self.pair, size)
        """By pair, whether the taxonomy has both terms but no label above them both."""
        self.has_subsumer = mask_of(pairs[subsumers != subsumption.root], size)

    def name(self, row: int) -> str:
        """Return one row's label as the ontology spells it."""
        return self._names[self._places[row]]


class ContextualScorer(Scorer):
    """A formula of counts beside a subsumer's label. The best label gives the score."""

    needs_taxonomy = True
    tile = 256

    def __init__(self, measure: Measure, batch: Batch) -> None:
        super().__init__(measure, batch)
        self._subsumption, self._labels = batch.shared(Subsumption), batch.shared(SubsumerLabels)
        self._terms, pair = self._subsumption.term_counts, self._labels.pair
        self._by_pair = GroupBy(pair, len(batch))
        terms = {"a": self._terms.a[pair], "b": self._terms.b[pair], "l": self._labels.term}
        self._inputs = FormulaInputs(measure, batch.counts, terms)

    @classmethod
    def obstacle(cls, measure: Measure, source: Source, settings: Settings) -> str:
        """Return why there are no joint counts or no taxonomy, or "" if there are both."""
        return lack_of_joint_counts(source) or settings.lack_of_taxonomy

    def compute(self) -> Floats:
        """Return for each pair the formula's best value over its subsumers' labels."""
        scores, measure, by_pair = self._inputs.values, self.measure, self._by_pair
        best = by_pair.best(scores, lowest=measure.distance)
        best[self._labels.has_none] = measure.worst
        # A label that gives 0/0 loses to any that says something, but not to a count of 0.
        best[by_pair.any(np.isnan(scores)) & (best == measure.worst)] = np.nan
        best[by_pair.any(self._inputs.has_gap) | ~self._terms.are_seen] = np.nan
        return best

    @cached_property
    def support(self) -> Floats:
        """The smallest count beside each pair's best label."""
        found = self._by_pair.at_best(self._inputs.support, self._inputs.values, self.values)
        return np.where(self._terms.are_unseen, 0, found)

    @cached_property
    def no_evidence(self) -> Mask:
        """Where there is no score, or every label has a count of 0."""
        return np.isnan(self.values) | ~self._by_pair.any(~self._inputs.has_zero)

    @cached_property
    def missing(self) -> Mask:
        """Where the source failed to give a count that would have decided the score."""
        has_gap = self._by_pair.any(self._inputs.has_gap)
        return self._terms.are_missing(has_gap) & self._subsumption.are_placed

    def notes(self) -> Notes:
        """Yield why a pair has no senses, no counts or no label above it."""
        yield from self._subsumption.notes()
        yield from self._terms.notes()
        for row, note in self._inputs.notes():
            yield int(self._labels.pair[row]), note
        for pair in where_true(self._labels.has_none):
            has_one = self._labels.has_subsumer[pair]
            yield pair, "no common subsumer has a label" if has_one else "no common subsumer"

    def explain(self, pair: int) -> Iterator[Step]:
        """Yield one pair's best label, the counts beside it, and the formula."""
        labels, common, scores = self._labels, self._subsumption.common, self._inputs.values
        row = self._by_pair.best_row(scores, pair, lowest=self.measure.distance)
        if np.isnan(self.values[pair]):
            # No label won, so the working is that of the label which leaves the score unknown.
            row = next(iter(where_true((labels.pair == pair) & np.isnan(scores))), row)
        if row is not None:
            meets_there = (common.pair == pair) & (common.subsumer == labels.subsumer[row])
            yield from self._subsumption.explain_row(int(meets_there.argmax()), labels.name(row))
        yield from self._terms.explain(pair)
        if row is not None and self._terms.are_seen[pair]:
            yield from self._inputs.explain(row)
