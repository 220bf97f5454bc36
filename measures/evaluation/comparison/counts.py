"""How the counts of several sources agree, and whether each source's counts obey logic."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations, permutations

import numpy as np

from corpus_engine import HitcountError, QueryError
from corpus_engine.analysis import UNSPACED, TokenRule, pattern
from corpus_engine.protocols import Note, Progress, Source
from corpus_engine.query import as_tree, equivalence_key, spell
from corpus_engine.query.tree import And
from corpus_engine.units import passage_length
from measures.arrays import Floats, Ints
from measures.counts import folded
from measures.evaluation.benchmarks import seeded_samples
from measures.evaluation.correlation import correlations
from measures.formulas import log_likelihood, log_ratio
from measures.results import Row

JOINT = 0
"""In place of a number of words, for the joint count of a pair."""
JOINT_ABOVE_PART = "joint count above a part's"
DISAGREEMENT = "equivalent queries disagree"

_FEWEST_POINTS = 3


class CountComparison:
    """Every source's counts of the same terms and pairs."""

    def __init__(
        self,
        named: Mapping[str, Source],
        terms: Sequence[str],
        pairs: Sequence[tuple[str, str]],
        rule: TokenRule,
        progress: Progress | None = None,
    ) -> None:
        self.names, self.rule = list(named), rule
        self.sources = sources = list(named.values())
        self.totals = [source.total for source in sources]
        self.queries: list[tuple[str, ...]] = [*zip(terms), *pairs]
        self.phrases = [folded(term, rule) for term in terms]
        lengths = [phrase.count(" ") + 1 for phrase in self.phrases]
        self.lengths = np.array(lengths + [JOINT] * len(pairs), dtype=np.int64)
        self.groups: dict[int, Ints] = {
            words: np.flatnonzero(self.lengths == words)
            for words in [*sorted(set(lengths)), JOINT]
            if words or pairs
        }
        """The positions of the queries that have each number of words."""
        self.hits = np.empty((len(sources), len(self.queries)))
        self._gaps: list[dict[int, Note]] = [{} for _ in sources]
        for side, source in enumerate(sources):
            for group in self.groups.values():
                self.hits[side, group], notes = source.lookup(self._queries_at(group))
                self._gaps[side] |= {int(group[at]): note for at, note in notes.items()}
            if progress:
                progress(side + 1, len(sources))

    def notes(self) -> Iterator[str]:
        """Yield what the sides count, and what a reader should know of their counts."""
        units = [unit_plural(source.unit) for source in self.sources]
        sizes = map("{:,} {} in {}".format, self.totals, units, self.names)
        counted = "counting occurrences" if set(units) == {"tokens"} else "counting hits"
        if units:
            yield f"{counted if len(set(units)) == 1 else 'the units differ'}: {', '.join(sizes)}"
        yield from filter(None, (source.describe().get("caveat") for source in self.sources))

    def text(self, at: int) -> str:
        """Return a query as people write it, with no spaces between the characters of 東京."""
        text = " AND ".join(self.queries[at])
        if text.isascii() or self.rule.pretokenized:
            return text
        return pattern(rf"(?<={UNSPACED}\p{{M}}*) (?={UNSPACED})").sub("", text)

    def between(self, first: int, second: int) -> Row:
        """Return the cells that name the two sides of a row."""
        return {"source": self.names[first], "other": self.names[second]}

    def matched(self, first: int, second: int, words: int) -> tuple[Ints, Floats, Floats]:
        """Return the queries of one length that both sides have a count for, and those counts."""
        group = self.groups[words]
        known = group[~np.isnan(self.hits[first, group] + self.hits[second, group])]
        return known, self.hits[first, known], self.hits[second, known]

    @cached_property
    def oriented_sides(self) -> list[tuple[int, int]]:
        """Every two sides, with the reference first.

        The reference is a list or table, or else the side with fewer zeros, or else the larger.
        """
        oriented = []
        for a, b in combinations(range(len(self.sources)), 2):
            known = ~np.isnan(self.hits[a] + self.hits[b])
            first, second = (
                (not self.sources[s].holds_all, (self.hits[s, known] > 0).sum(), self.totals[s])
                for s in (a, b)
            )
            oriented.append((a, b) if first >= second else (b, a))
        return oriented

    def agreement(self) -> Iterator[Row]:
        """Yield the correlations of each two sides, for each length of term and for pairs."""
        for first, second in combinations(range(len(self.sources)), 2):
            for words in self.groups:
                _, x, y = self.matched(first, second, words)
                yield self.between(first, second) | {
                    "counts_of": "terms" if words else "pairs",
                    "words": words or None,
                    "queries": len(x),
                    "spearman": pearson_and_spearman(x, y)[1],
                    "log_pearson": pearson_and_spearman(np.log1p(x), np.log1p(y))[0],
                    "scale": scale(x, y),
                }

    def coverage(self) -> Iterator[Row]:
        """Yield how much each side has seen: of terms and pairs, or of each length of term."""
        for name, hits in zip(self.names, self.hits, strict=True):
            if JOINT in self.groups:
                terms, pairs = hits[self.lengths != JOINT], hits[self.lengths == JOINT]
                seen = _seen("terms", terms) | _seen("pairs", pairs)
                yield {"source": name} | seen | {"no_count": int(np.isnan(hits).sum())}
                continue
            for words, group in self.groups.items():
                known = hits[group][~np.isnan(hits[group])]
                row = {"source": name, "words": words} | _seen("terms", hits[group])
                yield row | {"share_seen": _share_seen(known), "no_count": len(group) - len(known)}

    def bands(self) -> Iterator[Row]:
        """Yield agreement and coverage for each power of ten of the reference's frequency."""
        for reference, other in self.oriented_sides:
            for words in self.groups:
                _, x, y = self.matched(reference, other, words)
                x, y = x[x > 0], y[x > 0]
                powers = np.floor(np.log10(x * 1e6 / self.totals[reference]) + 1e-12)
                for power in np.unique(powers)[::-1].tolist():
                    inside = powers == power
                    yield self.between(reference, other) | {
                        "words": words,
                        "per_million_from": 10**power,
                        "per_million_below": 10 ** (power + 1),
                        "queries": int(inside.sum()),
                        "spearman": pearson_and_spearman(x[inside], y[inside])[1],
                        "share_seen": _share_seen(y[inside]),
                    }

    def missed(self, limit: int | None) -> Iterator[Row]:
        """Yield the terms that are commonest in `source` among those that `other` never has."""
        for first, second in permutations(range(len(self.sources)), 2):
            for words in self.groups:
                known, x, y = self.matched(first, second, words)
                unseen = np.flatnonzero((x > 0) & (y == 0))
                for at in unseen[np.argsort(-x[unseen], kind="stable")][:limit].tolist():
                    yield self.between(first, second) | {
                        "words": words,
                        "term": self.text(known[at]),
                        "source_hits": int(x[at]),
                        "source_per_million": float(x[at] * 1e6 / self.totals[first]),
                    }

    def keyness(self, limit: int | None) -> Iterator[Row]:
        """Yield the terms most typical of `source`, then those of `other`, by log-likelihood."""
        for first, second in combinations(range(len(self.sources)), 2):
            for words in self.groups:
                known, x, y = self.matched(first, second, words)
                table = x, self.totals[first], y, self.totals[second]
                keyness = log_likelihood(*table)
                columns = {
                    "source_hits": x.astype(np.int64),
                    "other_hits": y.astype(np.int64),
                    "source_per_million": x * 1e6 / self.totals[first],
                    "other_per_million": y * 1e6 / self.totals[second],
                    "log_likelihood": keyness,
                    "log_ratio": log_ratio(*table),
                }
                strongest = np.argsort(-np.abs(keyness), kind="stable")
                for sign, name in ((1, self.names[first]), (-1, self.names[second]), (0, "")):
                    own = strongest[np.sign(keyness[strongest]) == sign]
                    own = own[: limit if sign or limit is None else 0]
                    start = self.between(first, second) | {"words": words, "typical_of": name}
                    cells = zip(*(column[own].tolist() for column in columns.values()), strict=True)
                    for at, values in zip(known[own].tolist(), cells, strict=True):
                        figures = dict(zip(columns, values, strict=True))
                        yield {**start, "term": self.text(at), **figures}

    def outliers(self, limit: int | None) -> Iterator[Row]:
        """Yield the terms that `other` has furthest above, then below, its usual scale."""
        for first, second in combinations(range(len(self.sources)), 2):
            for words in filter(None, self.groups):
                known, x, y = self.matched(first, second, words)
                factor = scale(x, y)
                # Half a hit keeps a term that one side lacks in order among the others.
                excess = np.log(np.maximum(y, 0.5) / (np.maximum(x, 0.5) * factor))
                with np.errstate(all="ignore"):
                    times = y / (x * factor)
                for sign, direction in ((1, "over"), (-1, "under")):
                    found = np.flatnonzero(sign * (times - 1) > 1e-9)
                    furthest = found[np.argsort(-sign * excess[found], kind="stable")]
                    for at in furthest[:limit].tolist():
                        yield self.between(first, second) | {
                            "represented": direction,
                            "term": self.text(known[at]),
                            "source_hits": int(x[at]),
                            "other_hits": int(y[at]),
                            "times_expected": float(times[at]),
                        }

    def missing(self) -> Iterator[Row]:
        """Yield each query that a side has no count for, with the reason."""
        for side, at in np.argwhere(np.isnan(self.hits)).tolist():
            note = str(self._gaps[side][at])
            yield {"source": self.names[side], "query": self.text(at), "note": note}

    def growth(self, seed: int) -> Iterator[Row]:
        """Yield agreement and coverage for seeded samples of `other`, if it is an index."""
        for reference, other in self.oriented_sides:
            for whole, sampled in ((reference, other), (other, reference)):
                if rows := self._growth_rows(whole, sampled, seed):
                    yield from rows
                    break

    def _growth_rows(self, whole: int, sampled: int, seed: int) -> list[Row]:
        """Return the rows for samples of one side against the whole of another, if it has any."""
        try:
            drawn = list(seeded_samples(self.sources[sampled], seed))
        except HitcountError as error:
            if self.sources[sampled].counts_unions:  # Only an index is expected to have samples.
                logging.getLogger("hitcount").info(
                    "no growth for %s: %s", self.names[sampled], error
                )
            return []
        # Largest first. In a small corpus, two shares may hold the same documents.
        samples = dict(reversed({s.total: (share, s) for share, s in drawn}.items()))
        rows = []
        for words in self.groups if len(samples) > 1 else ():
            known, x, y = self.matched(whole, sampled, words)
            for total, (share, sample) in samples.items():
                if share < 1:
                    # Each sample lies within the one before, so a count of 0 stays 0.
                    seen = np.flatnonzero(y)
                    y[seen] = sample.lookup(self._queries_at(known[seen])).complete()
                figures = {
                    "spearman": pearson_and_spearman(x, y)[1],
                    "share_seen": _share_seen(y[x > 0]),
                }
                start = {"words": words, "sample": share, "total": total}
                rows.append(self.between(whole, sampled) | start | figures)
        return sorted(rows, key=lambda row: (row["words"], row["sample"]))

    def _queries_at(self, positions: Ints) -> list[tuple[str, ...]]:
        return [self.queries[at] for at in positions.tolist()]


def pearson_and_spearman(x: Floats, y: Floats) -> list[float]:
    """Return the two correlations, or `nan` for so few points that they would be perfect."""
    return correlations(x, y)


def scale(x: Floats, y: Floats) -> float:
    """Return the median of `y / x` on a log scale, where both are above 0."""
    seen = (x > 0) & (y > 0)
    ratios = np.sort(y[seen] / x[seen])
    middle = len(ratios) // 2
    return float(np.sqrt(ratios[middle] * ratios[-1 - middle])) if len(ratios) else np.nan


def kind_of(words: int | None) -> str:
    """Return the plural name of the entries that have so many words."""
    names = {JOINT: "pairs", 1: "words", 2: "bigrams", 3: "trigrams"}
    return names.get(words or JOINT, f"{words}-grams")


def unit_plural(unit: str) -> str:
    """Return the plural name of what a source's total counts."""
    length = passage_length(unit)
    return {0: "documents", 1: "tokens"}.get(length, f"passages of {length} tokens")


def _seen(kind: str, hits: Floats) -> Row:
    """Return the cells for how many terms or pairs there are, and how many have a hit."""
    return {kind: len(hits), f"{kind}_seen": int((hits > 0).sum())}


def _share_seen(hits: Floats) -> float:
    """Return the share of the counts that are above 0, or `nan` if there are none."""
    return float((hits > 0).mean()) if len(hits) else np.nan


def _audit_queries(
    terms: Iterable[str], pairs: Iterable[Sequence[str]], rule: TokenRule
) -> list[str]:
    """Return queries for each term alone and with itself, and for each pair in both orders."""
    typed = [_as_typed(term, rule) for term in terms]
    alone = (query for text in typed for query in (text, f"{text} AND {text}"))
    typed_pairs = ([_as_typed(term, rule) for term in pair] for pair in pairs)
    together = (" AND ".join(order) for pair in typed_pairs for order in permutations(pair))
    return list(dict.fromkeys([*alone, *together]))


def _as_typed(term: str, rule: TokenRule) -> str:
    """Return a query for a literal term, in the user's own spelling if that is not syntax."""
    spelling = spell((term,), rule)
    with suppress(QueryError):
        if term != spelling and spell(f'"{term}"', rule) == spelling:
            return f'"{term}"'
    return spelling


def faults(
    name: str, source: Source, terms: Iterable[str], pairs: Iterable[Sequence[str]]
) -> Iterator[Row]:
    """Yield each count that another contradicts, among these terms and pairs or a whole table."""
    held = source.wordings(_audit_queries(terms, pairs, source.token_rule))
    lowest = {key: min(sorted(rows), key=lambda row: row[1]) for key, rows in held.items() if rows}

    def fault(
        kind: str, query: str, row: tuple[str, int], other: str, bound: tuple[str, int]
    ) -> Row:
        return {
            "source": name,
            "fault": kind,
            "query": query,
            "hits": row[1],
            "against": other,
            "against_hits": bound[1],
            "typed": row[0],
            "against_typed": bound[0],
            "line": source.line_of(row[0]),
        }

    for key, least in sorted(lowest.items()):
        most = max(sorted(held[key]), key=lambda row: row[1])
        if most[1] > least[1]:
            yield fault(DISAGREEMENT, most[0], most, least[0], least)
        parts = [part for part in _broader_keys(key, source.token_rule) if part in lowest]
        rarest = min(parts, key=lambda part: lowest[part][1], default=key)
        if least[1] > lowest[rarest][1]:
            yield fault(JOINT_ABOVE_PART, key, least, rarest, lowest[rarest])


def audit(names: Sequence[str], found: Sequence[Row]) -> Iterator[Row]:
    """Yield the number of faults of each kind in each source."""
    for name in names:
        kinds = [row["fault"] for row in found if row["source"] == name]
        yield {
            "source": name,
            "joint_above_part": kinds.count(JOINT_ABOVE_PART),
            "equivalents_disagree": kinds.count(DISAGREEMENT),
        }


def _broader_keys(key: str, rule: TokenRule) -> list[str]:
    """Return keys that match at least as much: each operand of an AND, and all but each one."""
    if " AND " not in key:
        return []
    if key.count(" ") == 2:
        return key.split(" AND ")
    query = as_tree(key, rule)
    parts = query.operands if isinstance(query, And) else ()
    rests = map(And, combinations(parts, len(parts) - 1)) if len(parts) > 2 else ()
    return [equivalence_key(each, rule) for each in (*parts, *rests)]
