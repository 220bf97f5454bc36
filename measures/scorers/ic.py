"""Formulas of information content (IC): `resnik`, `lin`, `jcn`, and the `-ir` and `-cic` kinds."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, reduce
from itertools import pairwise

import numpy as np

from corpus_engine import MissingCount
from corpus_engine.protocols import Source
from measures.arrays import Floats, Lists, Mask, at_best, best_of, distinct, present, winner
from measures.batch import Batch, Measure, Notes, Scorer, Step
from measures.counts import EVERYTHING
from measures.explanations import parameters, worked
from measures.scorers.counts import FormulaInputs, lack_of_joint_counts
from measures.scorers.ic_estimates import CumulativeIC, FileIC, HitIC, ICEstimate, IntrinsicIC
from measures.scorers.subsumers import SenseGrid, Subsumption
from measures.settings import Settings

_ESTIMATES: dict[object, type[ICEstimate]] = {"cumulative": CumulativeIC, "intrinsic": IntrinsicIC}


class ICScorer(Scorer):
    """A formula of the IC of two senses and their subsumer. The best senses give the score.

    A concept that nothing holds has infinite information, and is passed over.
    """

    needs_taxonomy = True

    def __init__(self, measure: Measure, batch: Batch) -> None:
        super().__init__(measure, batch)
        assert measure.formula is not None
        self._formula, self._names = measure.formula, parameters(measure.formula)
        self._subsumption = batch.shared(Subsumption)
        self._estimate = batch.shared(self._estimate_class(batch.settings))

    @classmethod
    def _estimate_class(cls, settings: Settings) -> type[ICEstimate]:
        return _ESTIMATES.get(settings.ic, FileIC)

    @classmethod
    def suits(cls, source: Source, settings: Settings) -> bool:
        return source.counts_unions or cls._estimate_class(settings) is not CumulativeIC

    def compute(self) -> Floats:
        grid, estimate = self._subsumption.grid, self._estimate
        if estimate.has_gaps and not self.suits(self.batch.source, self.batch.settings):
            raise MissingCount(
                f"{self.measure.name} needs the hits of everything under a concept, which "
                f"{self.batch.source.name} cannot give. Use {self.measure.name}-ir, which counts "
                'plain hits, or `ic="intrinsic"`, or an index.'
            )
        if grid and not estimate.has_gaps:
            best = self._best_in(grid)
        else:
            pair, size = self._subsumption.common.pair, len(self.batch)
            best = best_of(self._scores, pair, size, lowest=self.measure.distance)
            best[self._has_gap] = np.nan
        return np.where(estimate.are_seen, best, np.nan)

    @cached_property
    def support(self) -> Floats:
        best, estimate, common = self.values, self._estimate, self._subsumption.common
        subsumer_hits = np.append(estimate.subsumer_hits[:-1], np.nan)  # The root is not counted.
        hits = self._by_row(estimate.sense_hits, subsumer_hits)
        found = at_best(reduce(np.fmin, hits.values()), self._scores, common.pair, best)
        return np.where(estimate.are_unseen, 0, found)

    @cached_property
    def missing(self) -> Mask:
        estimate = self._estimate
        if not estimate.has_gaps:
            return np.zeros(len(self.batch), dtype=bool)
        has_gap = self._has_gap | ~estimate.are_seen
        return has_gap & ~estimate.are_unseen & self._subsumption.are_placed

    def ontology_alone(self) -> Floats:
        return _IntrinsicScorer(self.measure, self.batch).values

    def notes(self) -> Notes:
        yield from self._subsumption.notes()
        yield from self._estimate.notes()
        common, size = self._subsumption.common, len(self.batch)
        are_placed = self._subsumption.are_placed
        usable = present(common.pair[np.isfinite([*self._ic.values()]).all(axis=0)], size)
        is_counted = self._estimate.are_seen & ~self._has_gap
        for pair in np.flatnonzero(are_placed & is_counted & ~usable).tolist():
            yield pair, self._estimate.when_unusable
        joined = present(common.pair[common.subsumer != self._subsumption.root], size)
        for pair in np.flatnonzero(are_placed & ~joined).tolist():
            yield pair, "no common subsumer"

    def explain(self, pair: int) -> Iterator[Step]:
        pairs = self._subsumption.common.pair
        row = winner(self._scores, pairs, pair, lowest=self.measure.distance)
        if row is None:
            return
        yield from self._subsumption.explain_row(row, self._estimate.label(row))
        numbers = {name: float(each[row]) for name, each in self._ic.items()}
        yield from self._estimate.explain_counts(row, numbers)
        if not np.isnan(result := self.values[pair]):
            yield from self._estimate.explain_ic(numbers)
            yield Step("formula", worked(self.measure.name, self._formula, numbers, result))

    def _by_row(self, senses: Floats, subsumers: Floats) -> dict[str, Floats]:
        """Return a figure for each parameter of the formula in each row of the common subsumers."""
        _, a, b, subsumer = self._subsumption.common
        found = {"ic_a": senses[a], "ic_b": senses[b], "ic_l": subsumers[subsumer]}
        return {name: found[name] for name in self._names}

    @cached_property
    def _ic(self) -> Mapping[str, Floats]:
        return self._by_row(self._estimate.of_senses, self._estimate.of_subsumers)

    @cached_property
    def _scores(self) -> Floats:
        with np.errstate(all="ignore"):
            return self._formula(**{name: _usable(each) for name, each in self._ic.items()})

    @cached_property
    def _has_gap(self) -> Mask:
        rows = np.isnan([*self._ic.values()]).any(axis=0)
        return present(self._subsumption.common.pair[rows], len(self.batch))

    def _best_in(self, grid: SenseGrid) -> Floats:
        """Score a whole grid. The formulas all prefer a cell's most informative subsumer."""
        senses, subsumers = _usable(self._estimate.of_senses), _usable(self._estimate.of_subsumers)
        ic_a, ic_b = senses[grid.rows.items, None], senses[grid.columns.items]
        ic_l = np.fmax.reduceat(subsumers[grid.subsumers.items], grid.subsumers.bounds[:-1])

        def scores(rows: slice) -> Floats:
            found = {"ic_a": ic_a[rows], "ic_b": ic_b, "ic_l": ic_l.take(grid.cells[rows])}
            return self._formula(**{name: found[name] for name in self._names})

        by_row = self._best_rows(scores, grid.rows, len(ic_b)).T.copy()
        best = self._best_rows(by_row.__getitem__, grid.columns, len(grid.terms.rows))
        return best[grid.terms.column_of, grid.terms.row_of]

    def _best_rows(self, scores: Callable[[slice], Floats], senses: Lists, width: int) -> Floats:
        """Reduce rows of senses to rows of terms, one term at a time to stay in the CPU's cache."""
        better = np.fmin if self.measure.distance else np.fmax
        best = np.full((len(senses.bounds) - 1, width), np.nan)
        for term, (start, stop) in enumerate(pairwise(senses.bounds.tolist())):
            if start < stop:
                better.reduce(scores(slice(start, stop)), out=best[term])
        return best


class HitICScorer(ICScorer):
    """The same formulas on each word's plain hits: the baselines of Sánchez et al."""

    @classmethod
    def _estimate_class(cls, settings: Settings) -> type[ICEstimate]:
        return HitIC


class _IntrinsicScorer(ICScorer):
    """The same formulas with no corpus, whatever the settings say."""

    @classmethod
    def _estimate_class(cls, settings: Settings) -> type[ICEstimate]:
        return IntrinsicIC


def _usable(ic: Floats) -> Floats:
    """Return the IC with `nan` for a concept that nothing holds, so that it never wins."""
    return np.where(np.isinf(ic), np.nan, ic)


class SubsumerLabels:
    """The papers' S: a row for each label of each least common subsumer of each pair."""

    def __init__(self, batch: Batch) -> None:
        subsumption = batch.shared(Subsumption)
        common, width = subsumption.common, subsumption.root + 1
        labels, self.names = subsumption.subsumer_terms()
        pairs, subsumers = np.divmod(distinct(common.pair * width + common.subsumer), width)
        places = np.searchsorted(subsumption.subsumers, subsumers)
        rows, self.name = labels.places(places)
        named = labels.items[self.name] != EVERYTHING
        rows, self.name = rows[named], self.name[named]
        self.pair, self.subsumer = pairs[rows], subsumers[rows]
        self.term = labels.items[self.name]
        self.has_none = present(pairs, len(batch)) & ~present(self.pair, len(batch))
        """By pair, whether the taxonomy has both terms but no label above them both."""
        self.has_subsumer = present(pairs[subsumers != subsumption.root], len(batch))


class ContextualScorer(Scorer):
    """A formula of counts beside a subsumer's label. The best label gives the score."""

    needs_taxonomy = True
    tile = 256

    def __init__(self, measure: Measure, batch: Batch) -> None:
        super().__init__(measure, batch)
        self._subsumption, self._rows = batch.shared(Subsumption), batch.shared(SubsumerLabels)
        self._own, pair = self._subsumption.term_counts, self._rows.pair
        terms = {"a": self._own.a[pair], "b": self._own.b[pair], "l": self._rows.term}
        self._inputs = FormulaInputs(measure, batch.counts, terms)

    @classmethod
    def obstacle(cls, measure: Measure, source: Source, settings: Settings) -> str:
        return lack_of_joint_counts(source) or settings.lack_of_taxonomy

    def compute(self) -> Floats:
        scores, measure = self._inputs.values, self.measure
        best = best_of(scores, self._rows.pair, len(self.batch), lowest=measure.distance)
        best[self._rows.has_none] = measure.worst
        # A label that gives 0/0 loses to any that says something, but not to a count of 0.
        best[self._in_any_row(np.isnan(scores)) & (best == measure.worst)] = np.nan
        best[self._in_any_row(self._inputs.has_gap) | ~self._own.are_seen] = np.nan
        return best

    @cached_property
    def support(self) -> Floats:
        best = self.values
        found = at_best(self._inputs.support, self._inputs.values, self._rows.pair, best)
        return np.where(self._own.are_unseen, 0, found)

    @cached_property
    def no_evidence(self) -> Mask:
        return np.isnan(self.values) | ~self._in_any_row(~self._inputs.has_zero)

    @cached_property
    def missing(self) -> Mask:
        has_gap = ~self._own.are_seen | self._in_any_row(self._inputs.has_gap)
        return has_gap & ~self._own.are_unseen & self._subsumption.are_placed

    def notes(self) -> Notes:
        yield from self._subsumption.notes()
        yield from self._own.notes()
        for row, note in self._inputs.notes():
            yield int(self._rows.pair[row]), note
        for pair in np.flatnonzero(self._rows.has_none).tolist():
            has_one = self._rows.has_subsumer[pair]
            yield pair, "no common subsumer has a label" if has_one else "no common subsumer"

    def explain(self, pair: int) -> Iterator[Step]:
        rows, common = self._rows, self._subsumption.common
        row = winner(self._inputs.values, rows.pair, pair, lowest=self.measure.distance)
        if row is not None and np.isnan(self.values[pair]):
            # No label won, so the working is that of the label which leaves the score unknown.
            unknown = np.flatnonzero((rows.pair == pair) & np.isnan(self._inputs.values))
            row = int(unknown[0]) if len(unknown) else row
        if row is not None:
            met = (common.pair == pair) & (common.subsumer == rows.subsumer[row])
            yield from self._subsumption.explain_row(int(met.argmax()), rows.names[rows.name[row]])
        yield from self._own.explain(pair)
        if row is not None and self._own.are_seen[pair]:
            yield from self._inputs.explain(row)

    def _in_any_row(self, rows: Mask) -> Mask:
        return present(self._rows.pair[rows], len(self.batch))
