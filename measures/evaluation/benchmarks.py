"""Rated pairs, whether the papers' own or a user's, and the scores of measures on them."""

import hashlib
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from corpus_engine import InputError, MissingCount
from corpus_engine.protocols import Progress, Source
from corpus_engine.sources.local import BUILTIN
from corpus_engine.tabular import Columns, input_facts, read_ratings
from measures.arrays import Floats
from measures.evaluation.correlation import FEWEST_POINTS, ranks
from measures.queries import behind_records
from measures.scoring import Run, Scores, as_pair, as_rows, notes_of

BUNDLED = ("mc28", "gm30")
SAMPLES = (0.003, 0.01, 0.03, 0.1, 0.3)
"""The shares of an index's documents that show how a figure grows with the corpus."""


class Benchmark(NamedTuple):
    """Pairs of terms, and how close people rated them."""

    name: str
    pairs: list[tuple[str, str]]
    ratings: Floats
    inputs: Mapping[str, str]
    """The checksum of its file, by the file's name."""
    read: Mapping[str, str] = {}
    """How its file was read, likewise."""

    def as_plain(self) -> str | dict[str, Any]:
        """Return plain values that `load_benchmark` reads back as this benchmark."""
        if [name.lower() for name in self.inputs] == [self.name] and self.name in BUNDLED:
            return self.name
        rated = zip(self.pairs, self.ratings.tolist(), strict=True)
        return {"name": self.name, "rows": [[*pair, rating] for pair, rating in rated]}


BenchmarkLike: TypeAlias = (
    Benchmark | str | os.PathLike[str] | Iterable[Sequence[Any]] | dict[str, Any]
)


def load_benchmark(
    benchmark: BenchmarkLike, columns: Columns = None, encoding: str | None = None
) -> Benchmark:
    """Load `mc28`, `gm30`, a file, rows of (term, term, rating), or a dict of `name` and `rows`."""
    if isinstance(benchmark, Benchmark):
        return benchmark
    if not isinstance(benchmark, str | os.PathLike):
        named = benchmark if isinstance(benchmark, dict) else {"name": "pairs", "rows": benchmark}
        if named.keys() != {"name", "rows"}:
            raise InputError("a benchmark that is a dict has just a name and rows.")
        listed = as_rows(named["rows"], columns)
        rows = [_rated_pair(row, number) for number, row in enumerate(listed, 1)]
        return _as_benchmark(str(named["name"]), rows, {})
    given = os.fspath(benchmark)
    if (name := given.lower()) in BUNDLED:
        content = (Path(__file__).parent / "data" / f"{name}.tsv").read_bytes()
        cells = (line.split("\t") for line in content.decode().splitlines()[1:])
        rows = [(a, b, float(rating)) for a, b, rating in cells]
        return _as_benchmark(name, rows, {given: hashlib.sha256(content).hexdigest()})
    if given != "-" and not Path(given).expanduser().exists():
        raise InputError(f"{given} is neither a file nor a benchmark ({', '.join(BUNDLED)}).")
    items = read_ratings(given, columns, encoding=encoding)
    facts = input_facts(items.origin)
    return _as_benchmark(Path(given).stem, items, facts["inputs"])._replace(read=facts["read"])


def score_benchmark(
    benchmark: Benchmark,
    run: Run,
    progress: Progress | None = None,
    *,
    ontology_alone: bool = False,
) -> list[Scores]:
    """Return each of a run's measures' scores, or raise `MissingCount` if one lacks a count."""
    by_measure = run.scores(benchmark.pairs, progress, ontology_alone=ontology_alone)
    for at, scores in enumerate(by_measure):
        if (gaps := np.flatnonzero(scores.missing)).size:
            pair = benchmark.pairs[gaps[0]]
            scorers = run.scorers([pair])
            raise MissingCount(
                f"{scores.measure.name} has no correlation on {benchmark.name}, as counts are "
                f"missing for {gaps.size:,} of its {scores.missing.size:,} pairs, such as "
                f"{pair[0]} and {pair[1]} ({notes_of(scorers[at])[0]}). Add the counts, or for "
                "a record give the inputs, measures and options that made it."
            )
    return by_measure


def worst_misses(
    benchmark: Benchmark, scores: Scores, limit: int
) -> dict[int, tuple[float, float]]:
    """Return by position the pairs ranked least as people do, with their rank and the score's."""
    by_rating, by_score = ranks(-benchmark.ratings), ranks(-scores.oriented)
    worst = np.argsort(-np.abs(by_score - by_rating), kind="stable")[:limit].tolist()
    return {pair: (float(by_rating[pair]), float(by_score[pair])) for pair in worst}


def seeded_samples(source: Source, seed: int = 0) -> Iterator[tuple[float, Source]]:
    """Yield ever larger samples of an index, each with its share, and last the whole of it.

    A sample with no document in it is passed over.
    """
    source.sliced("sample=1")  # Refuses a source that is no index.
    for share in SAMPLES:
        try:
            sample = source.sliced(f"sample={share},seed={seed}")
        except InputError:
            continue
        yield share, sample
    yield 1.0, source


def builtin_caveat(provenance: Mapping[str, Any]) -> str:
    """Return a warning if the counts come from `builtin`, through any records, or else ""."""
    if str(behind_records(provenance).get("source")).partition("[")[0] != BUILTIN:
        return ""
    return (
        "builtin is WordNet's own text, so this is no fair test: the figures come from WordNet, "
        "and say nothing of what a corpus can do. Name a corpus's index as the source."
    )


def _rated_pair(row: Sequence[Any], number: int) -> tuple[str, str, float]:
    """Return the two terms and the rating of row `number`, or refuse a row that lacks them."""
    a, b = as_pair(row, number)
    if len(row) < 3 or not isinstance(row[2], Real) or not math.isfinite(row[2]):
        raise InputError(f"pair {number} is {row!r}. Give two terms and a number.")
    return a, b, float(row[2])


def _as_benchmark(
    name: str, rows: list[tuple[str, str, float]], inputs: dict[str, str]
) -> Benchmark:
    """Return rated rows as a benchmark, or refuse those that can have no correlation."""
    if len(rows) < FEWEST_POINTS:
        raise InputError(
            f"a correlation needs at least {FEWEST_POINTS} rated pairs, and {name} has {len(rows)}."
        )
    ratings = np.array([rating for _, _, rating in rows])
    if ratings.min() == ratings.max():
        raise InputError(f"every pair in {name} is rated {ratings[0]:g}: nothing can correlate.")
    return Benchmark(name, [(a, b) for a, b, _ in rows], ratings, inputs)
