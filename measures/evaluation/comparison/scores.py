"""How the scores of several sources agree, with each other and with people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from corpus_engine import InputError
from measures.arrays import Floats, Ints, Mask
from measures.batch import Measure
from measures.catalogue import COUNTS, MEASURES, Measures, choose, named
from measures.evaluation.comparison.counts import CountComparison
from measures.evaluation.comparison.sources import (
    Comparable,
    Pair,
    ScoreTable,
    pair_key,
    score_tables,
    with_counts,
)
from measures.evaluation.correlation import FEWEST_POINTS, Agreement, pearson, ranks, spearman
from measures.results import Row
from measures.scorers.cooccurrence import apply_formula
from measures.scoring import Run, Scores
from measures.settings import NO_ONTOLOGY, Settings

_ADJACENT_MEASURES = "pmi,npmi,nwd"


class MatchedScores(NamedTuple):
    """Two sources' scores by one measure, of the pairs that every source has a score for."""

    source: str
    other: str
    measure: Measure
    positions: Ints
    """Among `ScoreComparison.pairs`."""
    x: Floats
    """The oriented scores in `source`."""
    y: Floats
    """The oriented scores in `other`."""

    def row(self, **cells: Any) -> Row:
        """Return a row that names the two sources and the measure, and then has these cells."""
        return {"source": self.source, "other": self.other, "measure": self.measure.name, **cells}


@dataclass
class ScoreComparison:
    """Every source's scores for the same pairs. A score that one lacks is left out for all."""

    measures: list[Measure]
    pairs: Sequence[Pair]
    scores: dict[str, dict[str, Scores]]
    """By the source's name, and then by the measure's."""

    def matched(self) -> Iterator[MatchedScores]:
        """Yield the scores of each two sources by each measure, if they share any pair."""
        for (source, other), measure in product(combinations(self.scores, 2), self.measures):
            if len(shared := self._shared_positions(measure)):
                x, y = (self.scores[n][measure.name].oriented[shared] for n in (source, other))
                yield MatchedScores(source, other, measure, shared, x, y)

    def agreement(self) -> Iterator[Row]:
        """Yield the correlations of each two sources by each measure."""
        for each in self.matched():
            both = np.isfinite(each.x) & np.isfinite(each.y)
            yield each.row(
                pairs=len(both),
                finite=int(both.sum()),
                pearson=pearson(each.x, each.y),
                spearman=spearman(each.x, each.y),
                spearman_finite=spearman(each.x[both], each.y[both]),
            )

    def differences(self, limit: int | None) -> Iterator[Row]:
        """Yield the pairs whose ranks are furthest apart, or with no limit all the pairs."""
        for each in self.matched():
            x_ranks, y_ranks = ranks(-each.x), ranks(-each.y)  # Rank 1 is the closest pair.
            x, y = (self.scores[n][each.measure.name].values for n in (each.source, each.other))
            gaps = np.abs(x_ranks - y_ranks)
            order = np.argsort(-gaps, kind="stable")
            for at in order if limit is None else order[: min(limit, np.count_nonzero(gaps))]:
                pair = each.positions[at]
                yield each.row(
                    a=self.pairs[pair][0],
                    b=self.pairs[pair][1],
                    source_value=float(x[pair]),
                    other_value=float(y[pair]),
                    source_rank=float(x_ranks[at]),
                    other_rank=float(y_ranks[at]),
                )

    def against_people(self, ratings: Floats, seed: int) -> Iterator[Row]:
        """Yield each source's correlations with the ratings by each measure, if there are any."""
        for measure in self.measures:
            shared = self._shared_positions(measure)
            if len(shared) < FEWEST_POINTS or np.isnan(ratings).all():
                continue
            scores = np.array([own[measure.name].oriented[shared] for own in self.scores.values()])
            agreement = Agreement(scores, ratings[shared], seed)
            for at, name in enumerate(self.scores):
                row = {"source": name, "measure": measure.name, "pairs": len(shared)}
                row["finite"] = int(np.isfinite(scores[at]).sum())
                yield row | agreement.figures(at)

    def missing(self, missing_counts: Sequence[Row]) -> Iterator[Row]:
        """Yield the pairs that a source lacks scores for, unless a missing count explains it."""
        listed = {(row["source"], row["query"]) for row in missing_counts}
        for name, own in self.scores.items():
            lacking = np.any([each.missing for each in own.values()], axis=0)
            for at in np.flatnonzero(lacking).tolist():
                queries = [" AND ".join(self.pairs[at]), *self.pairs[at]]
                if not any((name, query) in listed for query in queries):
                    lacked = ", ".join(measure for measure in own if own[measure].missing[at])
                    yield {"source": name, "query": queries[0], "note": f"no score by {lacked}"}

    def count_left_out(self) -> int:
        """Return how many pairs are left out for a measure, as some source lacks a count."""
        shared = min(len(self._shared_positions(measure)) for measure in self.measures)
        return len(self.pairs) - shared

    def _shared_positions(self, measure: Measure) -> Ints:
        """Return the positions of the pairs that every source has a score for."""
        missing = [own[measure.name].missing for own in self.scores.values()]
        return np.flatnonzero(~np.any(missing, axis=0))


def shared_measures(
    wanted: Measures, compared: Sequence[Comparable], options: dict[str, Any]
) -> tuple[list[Measure], list[str]]:
    """Return the measures that every source has, with what a reader should know of that choice."""
    sources, tables = with_counts(compared), score_tables(compared)
    asked = wanted or ("all" if tables else None)
    offers = [choose(asked, s, Settings.for_source(s, **options)) for s in sources]
    offers = offers or [named(asked or "all", MEASURES.values())]
    usable = [measure for measure in offers[0] if all(measure in offer for offer in offers)]
    if not asked:
        usable = [measure for measure in usable if not measure.needs_taxonomy]
    notes = []
    for table in tables:
        if lacking := [measure.name for measure in usable if measure.name not in table.scores]:
            note = f"{table.name} has no {', '.join(lacking)} (it has: {', '.join(table.scores)})"
            if len(lacking) == len(usable):
                raise InputError(f"{note}. Choose a measure that every side has.")
            if wanted:
                notes.append(note)
        if unknown := [name for name in table.scores if name not in MEASURES]:
            notes.append(f"left out of {table.name}, as no such measure is known: {unknown[:10]}")
        usable = [measure for measure in usable if measure.name in table.scores]
    if sources and (blends := [measure.name for measure in usable if measure.needs_text]):
        notes.append(f"from the corpora alone, with no ontology: {', '.join(blends)}")
    if taxonomic := [measure.name for measure in usable if measure.needs_taxonomy]:
        notes.append(
            "the agreement is partly that of a taxonomy, which the sides share, for: "
            + ", ".join(taxonomic)
        )
    return usable, notes


def scores_of_pairs(
    source: Comparable, pairs: Sequence[Pair], measures: Sequence[Measure], options: dict[str, Any]
) -> dict[str, Scores]:
    """Return one source's scores for the pairs, by the measure's name."""
    found = {}
    if isinstance(source, ScoreTable):
        keys = [pair_key(pair) for pair in pairs]
        for measure in measures:
            own = source.scores[measure.name]
            values = np.array([own.get(key, np.nan) for key in keys])
            missing = np.array([key not in own for key in keys])
            found[measure.name] = _as_scores(measure, values, values == measure.worst, missing)
        return found
    # With an ontology behind them, the blends would make any two corpora agree.
    corpus_alone = options | {"ontology": NO_ONTOLOGY, "right": None}
    for needs_text, settings in ((False, options), (True, corpus_alone)):
        if some := [measure for measure in measures if measure.needs_text == needs_text]:
            found |= {s.measure.name: s for s in Run(some, source, None, settings).scores(pairs)}
    return found


def compare_adjacent_words(counts: CountComparison, wanted: Measures) -> ScoreComparison:
    """Score the two-word phrases as pairs, with the phrase's count for their joint count."""
    from_counts = [measure for measure in MEASURES.values() if measure.scorer is COUNTS]
    measures = named(wanted or _ADJACENT_MEASURES, from_counts)
    if others := [measure.name for measure in measures if measure.scorer is not COUNTS]:
        raise InputError(
            f"{', '.join(others)} cannot score adjacent words from frequencies. "
            "Choose a measure from counts alone, such as pmi."
        )
    bigrams = counts.groups.get(2, np.empty(0, dtype=np.int64))
    halves = [word for at in bigrams.tolist() for word in counts.phrases[at].split(" ")]
    places = {counts.phrases[at]: at for at in counts.groups.get(1, bigrams[:0]).tolist()}
    unlisted = sorted(set(halves) - places.keys())
    places |= {word: at for at, word in enumerate(unlisted, len(counts.queries))}
    left, right = np.array([places[word] for word in halves], dtype=np.int64).reshape(-1, 2).T
    scores = {}
    for name, source in counts.sources.items():
        hits = np.concatenate([counts.hits[name], source.lookup([*zip(unlisted)]).hits])
        own = {"a": hits[left], "b": hits[right], "ab": hits[bigrams]}
        never_meet, missing = own["ab"] == 0, np.isnan(own["a"] + own["b"] + own["ab"])
        values = ((m, apply_formula(m, own, counts.totals[name])) for m in measures)
        scores[name] = {m.name: _as_scores(m, each, never_meet, missing) for m, each in values}
    pairs = list(zip(halves[::2], halves[1::2], strict=True))
    return ScoreComparison(measures, pairs, scores)


def _as_scores(measure: Measure, values: Floats, never_meet: Mask, missing: Mask) -> Scores:
    """Wrap values that were read or computed here, and not by a scorer, as `Scores`."""
    no_evidence = never_meet | np.isnan(values)
    return Scores(measure, values, no_evidence, missing, ~no_evidence)
