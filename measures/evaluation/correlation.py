"""Correlations between scores and ratings, with intervals and tests that hold their level.

Scores come `oriented`: higher for closer, and -inf for a pair with no evidence. Such a pair ranks
below all others, and for Pearson is put at the worst value among the others.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from corpus_engine.index.executors import cores, threads
from measures.arrays import Floats, Ints

METHODS = ("pearson", "spearman")
SIGNIFICANCE = 0.05
FEWEST_POINTS = 3
"""Any two points lie on a line, so their correlation would be perfect and mean nothing."""
RESAMPLES = 1000
"""For up to 2,000 pairs. More pairs get fewer, as their intervals are narrow."""
_FEWEST_RESAMPLES = 100
_CELLS_RESAMPLED = 2_000_000
_CELLS_AT_ONCE = 200_000
_FLOOR_CANDIDATES = 40
"""A resample all but surely draws one of so many pairs."""
_LONG_LIST = 100_000
"""Pearson's intervals allow for the floor that a list of so many pairs would have."""
_PEARSON = METHODS.index("pearson")
_NORMAL = NormalDist()
_STANDARD_ERRORS = _NORMAL.inv_cdf(1 - SIGNIFICANCE / 2)


def pearson(x: Floats, y: Floats) -> float:
    """Return Pearson's r, or `nan` if there are too few points or either array is constant."""
    if len(x) < FEWEST_POINTS:
        return math.nan
    return float(_correlate(_standardise(floored(x)), _standardise(floored(y))))


def spearman(x: Floats, y: Floats) -> float:
    """Return Spearman's ρ, or `nan` if there are too few points or either array is constant."""
    return pearson(ranks(x), ranks(y))


def correlations(x: Floats, y: Floats) -> list[float]:
    """Return the correlation by each of `METHODS`."""
    return [pearson(x, y), spearman(x, y)]


def ranks(values: Floats) -> Floats:
    """Return ranks from 1 for the lowest, with ties sharing their mean rank."""
    _, places, tied = np.unique(values, return_inverse=True, return_counts=True)
    return _mean_ranks(tied)[places]


def floored(scores: Floats) -> Floats:
    """Return oriented scores with each infinity put at the nearest finite score."""
    finite = scores[np.isfinite(scores)]
    return scores.clip(finite.min(), finite.max()) if len(finite) else np.zeros(len(scores))


class Difference(NamedTuple):
    """One correlation less another, with its 95% interval and two-sided p-value."""

    difference: float
    low: float
    high: float
    p: float


class Agreement:
    """How rows of oriented scores correlate with ratings. Arrays are by row, then by method.

    A bootstrap alone is far too sure when few pairs have evidence, as it can only draw those few
    again. So an interval is never narrower than the range that shuffled ratings give. Both are
    taken on Fisher's z scale, and every row meets the same resamples.

    Nor can a resample go below the worst score drawn, as more pairs would. So Pearson's intervals
    and tests also cover the correlation with a lower floor.
    """

    def __init__(self, scores: Floats, ratings: Floats, seed: int = 0) -> None:
        self._rows, self._ratings = [_Variable(row) for row in scores], _Variable(ratings)
        self._size, self._are_sparse = len(ratings), np.isfinite(scores).mean(axis=1) < 0.5
        self.resamples = min(max(_CELLS_RESAMPLED // self._size, _FEWEST_RESAMPLES), RESAMPLES)
        rated = self._ratings.standardised
        self.correlations = np.array([_correlate(row.standardised, rated) for row in self._rows])
        self._with_lower_floor = self.correlations.copy()
        for at, row in enumerate(scores):
            lowered = _standardise(floored(_lower_the_floor(row)))
            self._with_lower_floor[at, _PEARSON] = lowered @ rated[_PEARSON]
        generator = np.random.default_rng(seed)
        self._bootstrap = self._bootstrap_correlations(generator)
        self.low, self.high = self._intervals(self._shuffled_correlations(generator))

    def figures(self, row: int) -> dict[str, float]:
        """Return a row's correlations and intervals, named as in `pearson` and `pearson_low`."""
        arrays = {"": self.correlations, "_low": self.low, "_high": self.high}
        return {
            method + end: float(array[row, at])
            for at, method in enumerate(METHODS)
            for end, array in arrays.items()
        }

    def difference(self, a: int, b: int, method: int) -> Difference:
        """Return row `a`'s correlation less row `b`'s, by the method at that place in `METHODS`.

        The standard error is the larger of a paired bootstrap's and of Steiger's normal theory.
        """
        first, second = self.correlations[[a, b], method].tolist()
        gap = round(first - second, 12)
        between = _correlate(self._rows[a].standardised, self._rows[b].standardised)[method]
        drawn = self._bootstrap[[a, b], method]
        if self._are_sparse[[a, b]].any():
            # A resample that misses a row's few pairs with evidence shows it no correlation.
            drawn = np.nan_to_num(drawn)
        spread = float(_standard_deviation(drawn[0] - drawn[1]))
        error = max(_steiger_error(first, second, float(between), self._size), spread)
        lowered = self._with_lower_floor[:, method].tolist()
        least, most = sorted([gap, round(lowered[a] - lowered[b], 12)])
        from_zero = max(least, -most, 0)
        p = 2 * _NORMAL.cdf(-from_zero / error) if from_zero and error else 1.0
        reach = _STANDARD_ERRORS * error
        return Difference(gap, max(least - reach, -2.0), min(most + reach, 2.0), p)

    def _intervals(self, shuffled: Floats) -> tuple[Floats, Floats]:
        """Return the lower and the upper ends of the 95% intervals, by row and method."""
        # The z of a perfect correlation is infinite, so it is taken half a swap of two ranks short.
        limit = 1 - 6 / max(self._size**3 - self._size, 24)
        centre, lowered, drawn, by_chance = (
            np.arctanh(each.clip(-limit, limit))
            for each in (self.correlations, self._with_lower_floor, self._bootstrap, shuffled)
        )
        rank = math.ceil((1 - SIGNIFICANCE) * (self.resamples + 1))
        # The margin keeps 0 inside an interval whose correlation ties with that of a shuffle.
        chance = np.sort(np.abs(by_chance), axis=-1)[..., rank - 1] + 1e-9
        reach = np.maximum(_STANDARD_ERRORS * _standard_deviation(drawn), chance)
        reach[chance >= np.arctanh(limit)] = np.inf
        low = np.tanh(np.minimum(centre, lowered) - reach)
        high = np.tanh(np.maximum(centre, lowered) + reach)
        return np.minimum(low, self.correlations), np.maximum(high, self.correlations)

    def _bootstrap_correlations(self, generator: np.random.Generator) -> Floats:
        """Return the correlations of bootstrap resamples, by row, method and resample."""
        size, counts = self._size, self._batch_sizes()
        draws = (generator.integers(size, size=(count, size)) for count in counts)
        with threads(min(cores(), len(counts))) as workers:
            return np.concatenate(list(workers.map(self._correlate_resamples, draws)), axis=-1)

    def _correlate_resamples(self, draws: Ints) -> Floats:
        """Return the correlations of resamples, each of which is a row of the pairs drawn."""
        (count, size), ratings = draws.shape, self._ratings
        # A resample is how often each pair was drawn, which gives its ranks with no sort.
        cells = (draws + size * np.arange(count)[:, None]).ravel()
        weights = np.bincount(cells, minlength=cells.size).reshape(count, size).astype(float)
        rated = ratings.standardised[_PEARSON]
        rated_ranks, rated_spread = ratings.resampled_ranks(weights)
        weighted, weighted_ranks = weights * rated, weights * rated_ranks
        mean, spread = _moments(weights, rated)
        found = np.empty((len(self._rows), len(METHODS), count))
        for row, (by_value, by_rank) in zip(self._rows, found, strict=True):
            own = row.resampled_values(weights)
            own_mean, own_spread = _moments(weights, own)
            covariance = _dot(weighted, own) - size * mean * own_mean
            by_value[:] = covariance / (spread * own_spread)
            own_ranks, own_spread = row.resampled_ranks(weights)
            by_rank[:] = _dot(own_ranks, weighted_ranks) / (rated_spread * own_spread)
        return found

    def _shuffled_correlations(self, generator: np.random.Generator) -> Floats:
        """Return the correlations with shuffled ratings, by row, method and shuffle."""
        scores = np.stack([row.standardised for row in self._rows], axis=1)
        batches = []
        for count in self._batch_sizes():
            orders = generator.permuted(np.tile(np.arange(self._size), (count, 1)), axis=1)
            batches.append(scores @ self._ratings.standardised.take(orders, axis=1).mT)
        return np.concatenate(batches, axis=-1).swapaxes(0, 1)

    def _batch_sizes(self) -> list[int]:
        """Return how many resamples to hold in memory at each step."""
        step = max(_CELLS_AT_ONCE // self._size, 1)
        return [min(step, self.resamples - start) for start in range(0, self.resamples, step)]


class _Variable:
    """The scores or the ratings of the pairs, prepared so that a resample needs no sort."""

    def __init__(self, values: Floats) -> None:
        _, self._places, tied = np.unique(values, return_inverse=True, return_counts=True)
        self._distinct = len(tied)
        own_ranks = _mean_ranks(tied)[self._places]
        self.standardised = np.array([_standardise(floored(values)), _standardise(own_ranks)])
        """What each of `METHODS` correlates."""
        finite = np.flatnonzero(np.isfinite(values))
        self._lowest = finite[np.argsort(values[finite])[:_FLOOR_CANDIDATES]]

    def resampled_values(self, weights: Floats) -> Floats:
        """Return the values in each resample, whose floor is its own worst finite score."""
        values = self.standardised[_PEARSON]
        if not len(self._lowest):
            return values
        worst_drawn = self._lowest[(weights[:, self._lowest] > 0).argmax(axis=1)]
        return np.maximum(values, values[worst_drawn, None])

    def resampled_ranks(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return each pair's centred rank in each resample, and their root sum of squares."""
        cells = self._places + self._distinct * np.arange(len(weights))[:, None]
        tied = np.bincount(cells.ravel(), weights.ravel(), len(weights) * self._distinct)
        tied = tied.reshape(len(weights), -1)
        centred = _mean_ranks(tied) - (weights.shape[1] + 1) / 2
        spread = np.sqrt(np.einsum("ij,ij,ij->i", tied, centred, centred))
        return centred.take(cells), np.where(spread > 0, spread, np.nan)


def _correlate(x: Floats, y: Floats) -> Floats:
    """Return the correlations of standardised values, along the last axis."""
    return (x * y).sum(axis=-1).clip(-1, 1)


def _lower_the_floor(scores: Floats) -> Floats:
    """Return the scores, with no evidence put where the worst of a very long list may lie.

    The lowest scores are taken as an exponential tail, whose end moves with the log of its size.
    """
    finite = np.sort(scores[np.isfinite(scores)])
    if len(finite) < 2:
        return scores
    tail = finite[: math.isqrt(len(finite)) + 2]
    drop = (tail[-1] - tail[:-1]).mean() * math.log(max(_LONG_LIST / len(scores), 1))
    return np.where(scores == -np.inf, finite[0] - drop, scores)


def _mean_ranks(tied: Floats | Ints) -> Floats:
    """Return the rank of each distinct value, from how many share each, in rising order."""
    return tied.cumsum(axis=-1) - (tied - 1) / 2


def _standardise(values: Floats) -> Floats:
    """Return values centred and scaled so that their squares add up to 1, or `nan` if constant."""
    mean = values.mean()
    spread = np.linalg.norm(values - mean)
    # Rounding leaves a trace of spread in equal values.
    return (values - mean) / (spread if spread > 1e-12 * abs(mean) else np.nan)


def _dot(x: Floats, y: Floats) -> Floats:
    """Return the dot products along the last axis, without BLAS, whose threads would fight ours."""
    products: Floats = np.einsum("...i,...i->...", x, y)
    return products


def _moments(weights: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Return each resample's mean, and its root sum of squares or `nan` if it is constant."""
    size = weights.shape[1]
    mean = _dot(weights, values) / size
    squares = _dot(weights, values**2) - size * mean**2
    return mean, np.sqrt(np.where(squares > 1e-12, squares, np.nan))


def _standard_deviation(resampled: Floats) -> Floats:
    """Return the standard deviation over those resamples that have a correlation."""
    return np.ma.filled(np.ma.masked_invalid(resampled).std(axis=-1), 0.0)


def _steiger_error(first: float, second: float, between: float, size: int) -> float:
    """Return the standard error of the gap between two correlations that share the ratings."""
    if size <= 3:
        return math.inf
    pooled = ((first + second) / 2) ** 2
    covariance = between * (1 - 2 * pooled) - pooled * (1 - 2 * pooled - between**2) / 2
    return math.sqrt(max(2 * ((1 - pooled) ** 2 - covariance), 0) / (size - 3))
