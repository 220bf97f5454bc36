"""How the scores of several sides agree, with each other and with people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from corpus_engine import InputError
from measures.arrays import Floats, Ints, Mask
from measures.batch import Measure
from measures.catalogue import COUNTS, MEASURES, Measures, choose, named
from measures.evaluation.comparison.counts import CountComparison, pearson_and_spearman
from measures.evaluation.comparison.selection import Pair, Published, Side, pair_key, sources_among
from measures.evaluation.correlation import Agreement, ranks
from measures.results import Row
from measures.scorers.counts import apply_formula
from measures.scoring import Run, Scores
from measures.settings import NO_ONTOLOGY, Settings

_ADJACENT_MEASURES = "pmi,npmi,nwd"


@dataclass
class ScoreComparison:
    """Every side's scores for the same pairs. A score missing on one side is left out on all."""

    names: Sequence[str]
    measures: list[Measure]
    pairs: Sequence[Pair]
    scores: list[dict[str, Scores]]
    """For each side, by the measure's name."""

    def shared(self, measure: str) -> Ints:
        """Return the positions of the pairs that every side has a score for."""
        return np.flatnonzero(~np.any([side[measure].missing for side in self.scores], axis=0))

    def matched(self, first: int, second: int, measure: str) -> tuple[Floats, Floats]:
        """Return two sides' oriented scores of the shared pairs."""
        shared = self.shared(measure)
        x, y = (self.scores[side][measure].oriented[shared] for side in (first, second))
        return x, y

    def agreement(self) -> Iterator[Row]:
        """Yield the correlations of each two sides by each measure."""
        for first, second, measure, row in self._sides_and_measures():
            x, y = self.matched(first, second, measure)
            both = np.isfinite(x) & np.isfinite(y)
            pearson, spearman = pearson_and_spearman(x, y)
            yield row | {
                "pairs": len(x),
                "finite": int(both.sum()),
                "pearson": pearson,
                "spearman": spearman,
                "spearman_finite": pearson_and_spearman(x[both], y[both])[1],
            }

    def differences(self, limit: int | None) -> Iterator[Row]:
        """Yield the pairs whose ranks are furthest apart, or with no limit all the pairs."""
        for first, second, measure, row in self._sides_and_measures():
            shared = self.shared(measure)
            # Rank 1 is the closest pair.
            here, there = (len(shared) + 1 - ranks(s) for s in self.matched(first, second, measure))
            gaps = np.abs(here - there)
            order = np.argsort(-gaps, kind="stable")
            for at in order if limit is None else order[: min(limit, np.count_nonzero(gaps))]:
                a, b = self.pairs[shared[at]]
                yield row | {
                    "a": a,
                    "b": b,
                    "source_value": float(self.scores[first][measure].values[shared[at]]),
                    "other_value": float(self.scores[second][measure].values[shared[at]]),
                    "source_rank": float(here[at]),
                    "other_rank": float(there[at]),
                }

    def against_people(self, ratings: Floats, seed: int) -> Iterator[Row]:
        """Yield each side's correlations with the ratings by each measure, if there are any."""
        for measure in () if np.isnan(ratings).all() else self.measures:
            shared = self.shared(measure.name)
            if len(shared) < 3:
                continue
            closeness = np.array([side[measure.name].oriented[shared] for side in self.scores])
            found = Agreement(closeness, ratings[shared], seed)
            for side, name in enumerate(self.names):
                row = {"source": name, "measure": measure.name, "pairs": len(shared)}
                row["finite"] = int(np.isfinite(closeness[side]).sum())
                yield row | found.figures(side)

    def missing(self, listed: set[tuple[str, str]]) -> Iterator[Row]:
        """Yield the pairs that a side lacks scores for, unless the missing count is `listed`."""
        for name, side in zip(self.names, self.scores, strict=True):
            lacking = np.any([each.missing for each in side.values()], axis=0)
            for at in np.flatnonzero(lacking).tolist():
                queries = [" AND ".join(self.pairs[at]), *self.pairs[at]]
                if not any((name, query) in listed for query in queries):
                    lacked = ", ".join(measure for measure in side if side[measure].missing[at])
                    yield {"source": name, "query": queries[0], "note": f"no score by {lacked}"}

    def _sides_and_measures(self) -> Iterator[tuple[int, int, str, Row]]:
        """Yield each two sides and each measure with a shared pair, and the start of its row."""
        for first, second in combinations(range(len(self.names)), 2):
            for measure in self.measures:
                if len(self.shared(measure.name)):
                    row = {"source": self.names[first], "other": self.names[second]}
                    yield first, second, measure.name, row | {"measure": measure.name}


def shared_measures(
    wanted: Measures, sides: Sequence[Side], options: dict[str, Any]
) -> tuple[list[Measure], list[str]]:
    """Return the measures that every side has, with what a reader should know of that choice."""
    published = [side for side in sides if isinstance(side, Published)]
    sources = sources_among(sides)
    asked = wanted or ("all" if published else None)
    offers = [choose(asked, s, Settings.for_source(s, **options)) for s in sources]
    offers = offers or [named(asked or "all", MEASURES.values())]
    usable = [measure for measure in offers[0] if all(measure in offer for offer in offers)]
    if not asked:
        usable = [measure for measure in usable if not measure.needs_taxonomy]
    notes = []
    for each in published:
        if lacking := [measure.name for measure in usable if measure.name not in each.scores]:
            note = f"{each.name} has no {', '.join(lacking)} (it has: {', '.join(each.scores)})"
            if len(lacking) == len(usable):
                raise InputError(f"{note}. Choose a measure that every side has.")
            if wanted:
                notes.append(note)
        if unknown := [name for name in each.scores if name not in MEASURES]:
            notes.append(f"left out of {each.name}, as no such measure is known: {unknown[:10]}")
        usable = [measure for measure in usable if measure.name in each.scores]
    if sources and (blends := [measure.name for measure in usable if measure.needs_text]):
        notes.append(f"from the corpora alone, with no ontology: {', '.join(blends)}")
    if taxonomic := [measure.name for measure in usable if measure.needs_taxonomy]:
        notes.append(
            "the agreement is partly that of a taxonomy, which the sides share, for: "
            + ", ".join(taxonomic)
        )
    return usable, notes


def pair_scores(
    side: Side, pairs: Sequence[Pair], measures: Sequence[Measure], options: dict[str, Any]
) -> dict[str, Scores]:
    """Return one side's scores for the pairs, by the measure's name."""
    found = {}
    if isinstance(side, Published):
        keys = [pair_key(pair) for pair in pairs]
        for measure in measures:
            own = side.scores[measure.name]
            values = np.array([own.get(key, np.nan) for key in keys])
            missing = np.array([key not in own for key in keys])
            found[measure.name] = _as_scores(measure, values, values == measure.worst, missing)
        return found
    # With an ontology behind them, the blends would make any two corpora agree.
    corpus_alone = options | {"ontology": NO_ONTOLOGY, "right": None}
    for needs_text, settings in ((False, options), (True, corpus_alone)):
        if some := [measure for measure in measures if measure.needs_text == needs_text]:
            found |= {s.measure.name: s for s in Run(some, side, None, settings).scores(pairs)}
    return found


def adjacent_scores(counts: CountComparison, wanted: Measures) -> ScoreComparison:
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
    scores = []
    for source, listed, total in zip(counts.sources, counts.hits, counts.totals, strict=True):
        hits = np.concatenate([listed, source.lookup([*zip(unlisted)]).hits])
        own = {"a": hits[left], "b": hits[right], "ab": hits[bigrams]}
        never_meet, missing = own["ab"] == 0, np.isnan(own["a"] + own["b"] + own["ab"])
        values = ((measure, apply_formula(measure, own, total)) for measure in measures)
        scores.append({m.name: _as_scores(m, each, never_meet, missing) for m, each in values})
    pairs = list(zip(halves[::2], halves[1::2], strict=True))
    return ScoreComparison(counts.names, measures, pairs, scores)


def _as_scores(measure: Measure, values: Floats, never_meet: Mask, missing: Mask) -> Scores:
    """Wrap values that were read or computed here, and not by a scorer, as `Scores`."""
    no_evidence = never_meet | np.isnan(values)
    return Scores(measure, values, no_evidence, missing, ~no_evidence)
