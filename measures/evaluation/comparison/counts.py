"""How the counts of several sources agree, and where they differ."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, groupby, permutations
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from corpus_engine import HitcountError
from corpus_engine.analysis import UNSPACED, pattern
from corpus_engine.protocols import Note, Progress, Source
from corpus_engine.units import passage_length
from measures.arrays import Floats, Ints, Mask
from measures.evaluation.benchmarks import seeded_samples
from measures.evaluation.comparison.sources import Pair, shared_rule
from measures.evaluation.correlation import pearson, ranks, spearman
from measures.formulas import log_likelihood, log_ratio
from measures.queries import folded
from measures.results import Row

JOINT = 0
"""In place of a number of words, for the joint count of a pair."""


class MatchedCounts(NamedTuple):
    """The queries of one length that two sources both have counts for."""

    source: str
    other: str
    words: int
    positions: Ints
    """Among `CountComparison.queries`."""
    x: Floats
    """The counts in `source`."""
    y: Floats
    """The counts in `other`."""

    def row(self, **cells: Any) -> Row:
        """Return a row that names the two sources, and then has these cells."""
        return {"source": self.source, "other": self.other, **cells}

    @property
    def scale(self) -> float:
        """The median of `y / x` on a log scale, where both are above 0."""
        seen = (self.x > 0) & (self.y > 0)
        ratios = np.sort(self.y[seen] / self.x[seen])
        middle = len(ratios) // 2
        return float(np.sqrt(ratios[middle] * ratios[-1 - middle])) if len(ratios) else np.nan


class CountComparison:
    """Every source's counts of the same terms and pairs. Most methods give a section's rows."""

    def __init__(
        self,
        sources: Mapping[str, Source],
        terms: Sequence[str],
        pairs: Sequence[Pair],
        progress: Progress | None,
    ) -> None:
        self.sources, self._rule = sources, shared_rule(sources.values())
        self.totals = {name: source.total for name, source in sources.items()}
        self.queries: list[tuple[str, ...]] = [*zip(terms), *pairs]
        self.phrases = [folded(term, self._rule) for term in terms]
        lengths = np.array([phrase.count(" ") + 1 for phrase in self.phrases], np.int64)
        self.groups = {n: np.flatnonzero(lengths == n) for n in np.unique(lengths).tolist()}
        """The positions of the queries that have each number of words."""
        if pairs:
            self.groups[JOINT] = np.arange(len(terms), len(self.queries))
        self.hits = {name: np.empty(len(self.queries)) for name in sources}
        self._notes: dict[tuple[str, int], Note] = {}
        for done, (name, source) in enumerate(sources.items(), 1):
            for group in self.groups.values():
                self.hits[name][group], notes = source.lookup(self._queries_at(group))
                self._notes |= {(name, int(group[at])): note for at, note in notes.items()}
            if progress:
                progress(done, len(sources))

    def notes(self) -> Iterator[str]:
        """Yield what the sources count, and what a reader should know of their counts."""
        units = [self.unit_plural(name) for name in self.sources]
        sizes = map("{:,} {} in {}".format, self.totals.values(), units, self.sources)
        counted = "counting occurrences" if set(units) == {"tokens"} else "counting hits"
        if units:
            yield f"{counted if len(set(units)) == 1 else 'the units differ'}: {', '.join(sizes)}"
        yield from filter(None, (each.describe().get("caveat") for each in self.sources.values()))

    def unit_plural(self, name: str) -> str:
        """Return what a source's total counts, such as "documents"."""
        length = passage_length(self.sources[name].unit)
        return {0: "documents", 1: "tokens"}.get(length, f"passages of {length} tokens")

    def query_text(self, at: int) -> str:
        """Return a query as people write it, with no spaces between the characters of 東京."""
        text = " AND ".join(self.queries[at])
        if text.isascii() or self._rule.pretokenized:
            return text
        return pattern(rf"(?<={UNSPACED}\p{{M}}*) (?={UNSPACED})").sub("", text)

    def matched(self, names: Iterable[tuple[str, str]] | None = None) -> Iterator[MatchedCounts]:
        """Yield the counts of each length of query, for each two `names` or any two sources."""
        for source, other in combinations(self.sources, 2) if names is None else names:
            for words, group in self.groups.items():
                x, y = self.hits[source][group], self.hits[other][group]
                known = ~np.isnan(x + y)
                yield MatchedCounts(source, other, words, group[known], x[known], y[known])

    def agreement(self) -> Iterator[Row]:
        """Yield the correlations of each two sources, for each length of term and for pairs."""
        for each in self.matched():
            yield each.row(
                counts_of="pairs" if each.words == JOINT else "terms",
                words=None if each.words == JOINT else each.words,
                queries=len(each.x),
                spearman=spearman(each.x, each.y),
                log_pearson=pearson(np.log1p(each.x), np.log1p(each.y)),
                scale=each.scale,
            )

    def coverage(self) -> Iterator[Row]:
        """Yield how much each source has seen: of terms and pairs, or of each length of term."""
        for name, hits in self.hits.items():
            if JOINT in self.groups:
                terms, pairs = np.split(hits, [len(self.phrases)])
                seen = _seen_cells("terms", terms) | _seen_cells("pairs", pairs)
                yield {"source": name} | seen | {"no_count": int(np.isnan(hits).sum())}
                continue
            for words, group in self.groups.items():
                known = hits[group][~np.isnan(hits[group])]
                row = {"source": name, "words": words} | _seen_cells("terms", hits[group])
                yield row | {"share_seen": _share_seen(known), "no_count": len(group) - len(known)}

    def bands(self) -> Iterator[Row]:
        """Yield agreement and coverage for each power of ten of the reference's frequency."""
        for each in self.matched(self._references_and_others()):
            x, y = each.x[each.x > 0], each.y[each.x > 0]
            # The margin keeps an exact power of ten out of the band below.
            powers = np.floor(np.log10(x * 1e6 / self.totals[each.source]) + 1e-12)
            for power in np.unique(powers)[::-1].tolist():
                inside = powers == power
                yield each.row(
                    words=each.words,
                    per_million_from=10**power,
                    per_million_below=10 ** (power + 1),
                    queries=int(inside.sum()),
                    spearman=spearman(x[inside], y[inside]),
                    share_seen=_share_seen(y[inside]),
                )

    def missed(self, limit: int | None) -> Iterator[Row]:
        """Yield the terms that are commonest in `source` among those that `other` never has."""
        for each in self.matched(permutations(self.sources, 2)):
            for at in _largest(each.x, (each.x > 0) & (each.y == 0), limit):
                yield each.row(
                    words=each.words,
                    term=self.query_text(each.positions[at]),
                    source_hits=int(each.x[at]),
                    source_per_million=float(each.x[at] * 1e6 / self.totals[each.source]),
                )

    def keyness(self, limit: int | None) -> Iterator[Row]:
        """Yield the terms most typical of `source`, then those of `other`, by log-likelihood."""
        for each in self.matched():
            x_total, y_total = self.totals[each.source], self.totals[each.other]
            keyness = log_likelihood(each.x, x_total, each.y, y_total)
            ratios = log_ratio(each.x, x_total, each.y, y_total)
            typical = [(each.source, keyness > 0), (each.other, keyness < 0)]
            if limit is None:
                typical.append(("", keyness == 0))
            for name, is_typical in typical:
                for at in _largest(np.abs(keyness), is_typical, limit):
                    x, y = each.x.item(at), each.y.item(at)
                    yield each.row(
                        words=each.words,
                        typical_of=name,
                        term=self.query_text(each.positions[at]),
                        source_hits=int(x),
                        other_hits=int(y),
                        source_per_million=x * 1e6 / x_total,
                        other_per_million=y * 1e6 / y_total,
                        log_likelihood=keyness.item(at),
                        log_ratio=ratios.item(at),
                    )

    def outliers(self, limit: int | None) -> Iterator[Row]:
        """Yield the terms that `other` has furthest above, then below, its usual scale."""
        for each in self.matched():
            if each.words == JOINT:
                continue
            x, y, scale = each.x, each.y, each.scale
            # Half a hit keeps a term that one source lacks in order among the others.
            excess = np.log(np.maximum(y, 0.5) / (np.maximum(x, 0.5) * scale))
            with np.errstate(all="ignore"):
                times = y / (x * scale)
            for sign, direction in ((1, "over"), (-1, "under")):
                for at in _largest(sign * excess, sign * (times - 1) > 1e-9, limit):
                    yield each.row(
                        represented=direction,
                        term=self.query_text(each.positions[at]),
                        source_hits=int(x[at]),
                        other_hits=int(y[at]),
                        times_expected=float(times[at]),
                    )

    def missing(self) -> Iterator[Row]:
        """Yield each query that a source has no count for, with the reason."""
        for name, hits in self.hits.items():
            for at in np.flatnonzero(np.isnan(hits)).tolist():
                note = str(self._notes[name, at])
                yield {"source": name, "query": self.query_text(at), "note": note}

    def growth(self, seed: int) -> Iterator[Row]:
        """Yield agreement and coverage for seeded samples of one of each two, if it is an index."""
        for reference, other in self._references_and_others():
            rows = self._growth_rows(reference, other, seed)
            yield from rows or self._growth_rows(other, reference, seed)

    def _growth_rows(self, whole: str, sampled: str, seed: int) -> list[Row]:
        """Return the rows for samples of one source against the whole of another, if it has any."""
        try:
            drawn = seeded_samples(self.sources[sampled], seed)
            # In a small corpus, two shares may hold the same documents.
            samples = {sample.total: (share, sample) for share, sample in drawn}
        except HitcountError as error:
            if self.sources[sampled].counts_unions:  # Only an index is expected to have samples.
                logging.getLogger("hitcount").info("no growth for %s: %s", sampled, error)
            return []
        if len(samples) < 2:
            return []
        rows = []
        for each in self.matched([(whole, sampled)]):
            x_ranks, y = ranks(each.x), each.y
            for total, (share, sample) in reversed(samples.items()):
                if share < 1:
                    # Each sample lies within the one before, so a count of 0 stays 0.
                    seen = np.flatnonzero(y)
                    y[seen] = sample.lookup(self._queries_at(each.positions[seen])).complete()
                row = each.row(words=each.words, sample=share, total=total)
                row["spearman"] = pearson(x_ranks, ranks(y))
                rows.append(row | {"share_seen": _share_seen(y[each.x > 0])})
        return sorted(rows, key=lambda row: (row["words"], row["sample"]))

    def _references_and_others(self) -> Iterator[tuple[str, str]]:
        """Yield the names of every two sources, with the better reference first.

        That is a list or table, or else the source with fewer zeros, or else the larger.
        """
        for a, b in combinations(self.sources, 2):
            known = ~np.isnan(self.hits[a] + self.hits[b])
            a_merit, b_merit = (
                (not self.sources[n].holds_all, (self.hits[n][known] > 0).sum(), self.totals[n])
                for n in (a, b)
            )
            yield (a, b) if a_merit >= b_merit else (b, a)

    def _queries_at(self, positions: Ints) -> list[tuple[str, ...]]:
        return [self.queries[at] for at in positions.tolist()]


def by_sources(rows: Iterable[Row]) -> Iterator[tuple[str, str, list[Row]]]:
    """Yield each `source` and `other` with their run of a section's rows."""
    for (source, other), own in groupby(rows, itemgetter("source", "other")):
        yield source, other, list(own)


def kind_of(words: int | None) -> str:
    """Return the plural name of the entries that have so many words."""
    names = {JOINT: "pairs", 1: "words", 2: "bigrams", 3: "trigrams"}
    return names.get(words or JOINT, f"{words}-grams")


def _largest(values: Floats, among: Mask, limit: int | None) -> list[int]:
    """Return the positions of the `limit` largest values among some, largest first."""
    positions = np.flatnonzero(among)
    return positions[np.argsort(-values[positions], kind="stable")[:limit]].tolist()


def _seen_cells(kind: str, hits: Floats) -> Row:
    """Return the cells for how many terms or pairs there are, and how many have a hit."""
    return {kind: len(hits), f"{kind}_seen": int((hits > 0).sum())}


def _share_seen(hits: Floats) -> float:
    """Return the share of the counts that are above 0, or `nan` if there are none."""
    return float((hits > 0).mean()) if len(hits) else np.nan
