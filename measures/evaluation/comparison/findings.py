"""What a comparison's tables show, in a few plain sentences."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from measures.evaluation.comparison.counts import CountComparison, by_sources, kind_of
from measures.evaluation.comparison.report import band_text, has_rho, percent
from measures.results import Row

_WELL_COVERED = 0.95
_TYPICAL_TERMS = 3
_SMALL_SHARE = 0.1
"""The finding on growth is of the sample that is nearest to this share of the corpus."""


def findings(sections: Mapping[str, Sequence[Row]], counts: CountComparison) -> Iterator[str]:
    """Yield a sentence or two for each question that the sections answer."""
    correlated = {name: list(filter(has_rho, rows)) for name, rows in sections.items()}
    if not correlated["counts"] and not correlated["scores"]:
        yield "The sides have too little in common for a correlation."
    for source, other, rows in by_sources(correlated["counts"]):
        figures = (f"{r['spearman']:.2f} over {r['queries']:,} {kind_of(r['words'])}" for r in rows)
        yield f"The counts of {source} and {other} have a rank correlation of {_join(figures)}."
    for source, other, rows in by_sources(sections["bands"]):
        yield _coverage_finding(source, other, rows)
    for source, other, rows in by_sources(correlated["growth"]):
        yield from _growth_finding(source, other, rows, counts.unit_plural(other))
    for source, other, rows in by_sources(sections["keyness"]):
        yield from _keyness_findings(source, other, rows)
    for source, other, rows in by_sources(sections["association"]):
        yield from _association_finding(source, other, rows)
    for source, other, rows in by_sources(correlated["scores"]):
        yield _scores_finding(source, other, rows)
    if best := {r["source"]: r for r in sorted(correlated["ratings"], key=itemgetter("spearman"))}:
        figures = (f"{r['spearman']:.2f} for {n} (by {r['measure']})" for n, r in best.items())
        yield f"The best rank correlation with people is {_join(figures)}."
    yield from _audit_findings(sections["audit"])
    for name, hits in counts.hits.items():
        if gaps := int(np.isnan(hits).sum()):
            yield f"{name} lacks {gaps:,} of the {len(hits):,} counts, and those are left out."


def _coverage_finding(source: str, other: str, bands: list[Row]) -> str:
    """Return how much of one source the other has, and at what frequency it starts to miss."""
    shares, start = [], ""
    for words, group in groupby(bands, lambda row: row["words"]):
        own = list(group)
        size = sum(row["queries"] for row in own)
        share = sum(row["share_seen"] * row["queries"] for row in own) / size
        kind = kind_of(words).removesuffix("s") if size == 1 else kind_of(words)
        shares.append(f"{percent(share)} of {size:,} {kind}")
        thin = next((row for row in own if row["share_seen"] < _WELL_COVERED), None)
        if thin and not start:
            start = (
                f" It starts to miss {kind_of(words)} at {band_text(thin)} per "
                f"million, where it has {percent(thin['share_seen'])} of them."
            )
    return f"{other} has {_join(shares)} from {source}.{start}"


def _growth_finding(source: str, other: str, rows: list[Row], unit: str) -> Iterator[str]:
    """Yield how a small sample does beside the whole corpus, on the shortest terms."""
    *samples, whole = [row for row in rows if row["words"] == rows[0]["words"]]
    if samples and whole["sample"] == 1:
        wanted = _SMALL_SHARE * whole["total"]
        small = min(samples, key=lambda row: abs(math.log(row["total"] / wanted)))
        yield (
            f"With {percent(small['total'] / whole['total'])} of {other} ({small['total']:,} "
            f"{unit}), the correlation with {source} for {kind_of(small['words'])} is "
            f"{small['spearman']:.2f} and {percent(small['share_seen'])} are seen, against "
            f"{whole['spearman']:.2f} and {percent(whole['share_seen'])} with all of it."
        )


def _keyness_findings(source: str, other: str, rows: list[Row]) -> Iterator[str]:
    """Yield which of the shortest terms are most typical of each of two sources."""
    shortest = [row for row in rows if row["words"] == rows[0]["words"]]
    for name, rival in ((source, other), (other, source)):
        if terms := [f"“{row['term']}”" for row in shortest if row["typical_of"] == name]:
            yield f"Most typical of {name}, against {rival}: {_join(terms[:_TYPICAL_TERMS])}."


def _association_finding(source: str, other: str, rows: list[Row]) -> Iterator[str]:
    """Yield how association scores agree, first on the bigrams that both sources have."""
    if seen := [row for row in rows if not math.isnan(row["spearman_finite"])]:
        finding = (
            f"The scores of the {seen[0]['finite']:,} bigrams that both {source} and {other} have "
            f"get a rank correlation {_correlation_range(seen, 'spearman_finite')}."
        )
        if unseen := seen[0]["pairs"] - seen[0]["finite"]:
            spread = _correlation_range(seen, "spearman")
            finding += (
                f" With {unseen:,} others ranked last on a side that lacks them, they get a rank "
                f"correlation {spread}."
            )
        yield finding


def _scores_finding(source: str, other: str, rows: list[Row]) -> str:
    """Return how two sources' scores of pairs agree, and how the best does with evidence."""
    best = max(rows, key=itemgetter("spearman"))
    finding = (
        f"The scores of {source} and {other} for {best['pairs']:,} pairs have a rank correlation "
        f"{_correlation_range(rows, 'spearman')}."
    )
    if best["finite"] < best["pairs"] and not math.isnan(best["spearman_finite"]):
        finding += (
            f" On the {best['finite']:,} that have evidence on each side, it is "
            f"{best['spearman_finite']:.2f} by {best['measure']}."
        )
    return finding


def _audit_findings(rows: Sequence[Row]) -> Iterator[str]:
    """Yield how many counts of each audited source are contradicted, or that none is."""
    faults = {r["source"]: r["joint_above_part"] + r["equivalents_disagree"] for r in rows}
    for name, count in faults.items():
        if count:
            yield f"Other counts in {name} contradict {count:,} of its counts."
    if faults and not any(faults.values()):
        yield "No count contradicts another from the same source."


def _correlation_range(rows: list[Row], column: str) -> str:
    """Return the worst and the best measure's figure, as in "from 0.40 by pmi to 0.52 by nwd"."""
    worst, best = min(rows, key=itemgetter(column)), max(rows, key=itemgetter(column))
    low, high = f"{worst[column]:.2f}", f"{best[column]:.2f}"
    if low == high:
        return f"of {high} by {_join(row['measure'] for row in rows)}"
    return f"from {low} by {worst['measure']} to {high} by {best['measure']}"


def _join(items: Iterable[str]) -> str:
    """Join items as in "a, b and c"."""
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last
