"""How well measures agree with human ratings, and how that grows with the corpus."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations, cycle
from string import ascii_letters
from typing import Any

import numpy as np

from corpus_engine.errors import InputError, check_integer
from corpus_engine.outputs import redacted
from corpus_engine.paths import PathLike
from corpus_engine.protocols import Progress, Source
from corpus_engine.sources import SourceLike
from corpus_engine.tabular import Columns
from measures.arrays import oriented
from measures.catalogue import Measures
from measures.evaluation.benchmarks import (
    Benchmark,
    BenchmarkLike,
    builtin_caveat,
    load_benchmark,
    score_benchmark,
    seeded_samples,
    worst_misses,
)
from measures.evaluation.correlation import (
    METHODS,
    RESAMPLES,
    SIGNIFICANCE,
    Agreement,
    correlations,
)
from measures.experiments import experiment, note_rows
from measures.results import Row, Table
from measures.scoring import Run, Scores

_COLUMNS = (
    *("benchmark", "measure", "pairs", "finite", "pearson", "spearman"),
    *("pearson_low", "pearson_high", "spearman_low", "spearman_high"),
    *("pearson_finite", "spearman_finite", "pearson_beats", "spearman_beats"),
    *("informed", "pearson_ontology", "spearman_ontology", "note"),
)
_DIFFERENCES = ("benchmark", "method", "better", "worse", "difference", "low", "high", "p")
_MISSES = ("benchmark", "measure", "a", "b", "rating", "value", "rating_rank", "value_rank")
_FIGURES = [method + end for method in METHODS for end in ("", "_low", "_high")]
_GROWTH = ("benchmark", "measure", "sample", "total", "pairs", "finite", "informed", *_FIGURES)


@experiment
def evaluate(
    benchmarks: BenchmarkLike | Sequence[BenchmarkLike] = "mc28",
    measures: Measures = None,
    source: SourceLike = None,
    *,
    unit: str | None = None,
    columns: Columns = None,
    encoding: str | None = None,
    seed: int = 0,
    misses: int | None = None,
    differences: bool = False,
    growth: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> "Evaluation":
    """Return Pearson and Spearman with 95% intervals, for each benchmark and measure.

    A benchmark is `mc28`, `gm30`, a file, or rows of (term, term, rating); several go in a list.
    A pair with no evidence ranks last, and a count that the source lacks raises `MissingCount`.
    `growth` repeats the work on seeded samples of an index. It, `misses` or `differences` makes
    those rows the result's `table`.
    """
    check_integer("seed", seed)
    if (misses is not None) + differences + growth > 1:
        raise InputError("give just one of `misses`, `differences` and `growth`.")
    if misses is not None:
        check_integer("misses", misses, 1)
    listed = [load_benchmark(each, columns, encoding) for each in _as_benchmark_list(benchmarks)]
    loaded = _with_distinct_names(listed)
    note_rows("benchmarks", [benchmark.as_plain() for benchmark in loaded])
    run = Run(measures, source, unit, options | {"encoding": encoding})
    samples = list(seeded_samples(run.source, seed)) if growth else []
    scored = [(each, score_benchmark(each, run, progress, ontology_alone=True)) for each in loaded]
    provenance = run.provenance()
    provenance["inputs"] = {k: v for each in loaded for k, v in each.inputs.items()}
    provenance["read"] = {k: v for each in loaded for k, v in each.read.items()}
    provenance["settings"] |= {"seed": seed, "resamples": RESAMPLES}
    found = Evaluation(scored, seed, provenance)
    if growth:
        rows = _growth_rows(found, loaded, run, samples, seed, progress)
        found.growth = found.details = Table(rows, _GROWTH, provenance)
    elif differences:
        found.details = found.differences
    elif misses is not None:
        found.details = found.misses(misses)
    return found


class Evaluation(Table):
    """A row for each benchmark and measure, with the scores behind them kept for a closer look."""

    growth: Table | None = None
    """The correlations on seeded samples of the index, if they were asked for."""
    details: Table | None = None
    """The misses, the differences or the growth, whichever was asked for."""

    def __init__(
        self, scored: list[tuple[Benchmark, list[Scores]]], seed: int, provenance: Mapping[str, Any]
    ) -> None:
        self._scored = [(each, scores) for each, by_measure in scored for scores in by_measure]
        rows: list[Row] = []
        differences: list[Row] = []
        for benchmark, by_measure in scored:
            agreement = _agreement(benchmark, by_measure, seed)
            tests = list(_test_differences(benchmark, by_measure, agreement))
            differences += tests
            for at, scores in enumerate(by_measure):
                row = _main_figures(benchmark, scores, agreement.figures(at))
                row |= _further_figures(benchmark, scores, tests)
                row["note"] = _warning_about(scores) or builtin_caveat(provenance)
                rows.append({name: row[name] for name in _COLUMNS})
        super().__init__(rows, _COLUMNS, provenance)
        self.differences = Table(differences, _DIFFERENCES, provenance)
        """Each two measures' difference in each correlation, with its interval and p-value."""

    @property
    def table(self) -> Table:
        """The rows that the command prints as data: the `details`, if any were asked for."""
        return self if self.details is None else self.details

    def misses(self, limit: int = 10) -> Table:
        """Return each row's pairs whose rank by score is furthest from their rank by rating."""
        check_integer("misses", limit, 1)
        rows = []
        for benchmark, scores in self._scored:
            for at, ranks in worst_misses(benchmark, scores, limit).items():
                figures = float(benchmark.ratings[at]), float(scores.values[at]), *ranks
                cells = benchmark.name, scores.measure.name, *benchmark.pairs[at], *figures
                rows.append(dict(zip(_MISSES, cells, strict=True)))
        return Table(rows, _MISSES, self.provenance)

    def summary(self) -> Table:
        """Return the rows as a paper prints them: a correlation, its interval, and who it beats."""
        return Table(_summary_rows(self), provenance=self.provenance)

    def notes(self) -> list[str]:
        """Return what a reader of the summary should know of its figures, a sentence each."""
        notes: dict[str, list[str]] = {}
        for row in self:
            notes.setdefault(row["note"], []).append(f"{row['measure']} on {row['benchmark']}")
        notes.pop("", None)
        return [
            note if len(names) == len(self) else f"{', '.join(names)}: {note}"
            for note, names in notes.items()
        ]

    def to_markdown(self) -> str:
        return self.summary().to_markdown()

    def to_latex(self) -> str:
        return self.summary().to_latex()

    def plot(self, path: PathLike, *, force: bool = False) -> None:
        """Draw scores against ratings, or the growth if it was asked for, as PNG, SVG or PDF."""
        from measures.evaluation.plots import draw_growth, draw_scatter

        inputs = [name for benchmark, _ in self._scored for name in benchmark.inputs]
        if self.growth is None:
            draw_scatter(self._scored, path, force=force, inputs=inputs)
        else:
            draw_growth(self.growth, self.provenance["unit"], path, force=force, inputs=inputs)


def _agreement(benchmark: Benchmark, by_measure: list[Scores], seed: int) -> Agreement:
    """Return how each measure's scores correlate with a benchmark's ratings."""
    return Agreement(np.array([scores.oriented for scores in by_measure]), benchmark.ratings, seed)


def _main_figures(benchmark: Benchmark, scores: Scores, figures: Mapping[str, float]) -> Row:
    """Return the cells that every sample has: the numbers of pairs, and the correlations."""
    return {
        "benchmark": benchmark.name,
        "measure": scores.measure.name,
        "pairs": len(benchmark.pairs),
        "finite": int((~scores.no_evidence).sum()),
        "informed": int(scores.informed.sum()),
        **figures,
    }


def _further_figures(benchmark: Benchmark, scores: Scores, tests: list[Row]) -> Row:
    """Return the correlations with evidence and by the ontology alone, and the measures beaten."""
    measure, ratings, has_evidence = scores.measure, benchmark.ratings, ~scores.no_evidence
    finite = correlations(scores.oriented[has_evidence], ratings[has_evidence])
    by_ontology: Sequence[float | None] = [None] * len(METHODS)
    if scores.ontology_alone is not None:
        alone = oriented(scores.ontology_alone, distance=measure.distance)
        by_ontology = correlations(alone, ratings)
    wins = [test for test in tests if test["better"] == measure.name and test["p"] < SIGNIFICANCE]
    row: Row = {}
    for at, method in enumerate(METHODS):
        row[f"{method}_finite"], row[f"{method}_ontology"] = finite[at], by_ontology[at]
        row[f"{method}_beats"] = ",".join(win["worse"] for win in wins if win["method"] == method)
    return row


def _warning_about(scores: Scores) -> str:
    """Return a warning if the corpus gave these scores nothing, or else ""."""
    if scores.no_evidence.all():
        return "no pair has evidence in the corpus, so there is no correlation."
    if scores.ontology_alone is not None and not scores.informed.any():
        return "the corpus informed no pair, so the figure is the ontology's alone."
    return ""


def _test_differences(
    benchmark: Benchmark, by_measure: list[Scores], agreement: Agreement
) -> Iterator[Row]:
    """Yield the test of each two measures by each method, with the better one first."""
    names = [scores.measure.name for scores in by_measure]
    for which, method in enumerate(METHODS):
        whole = agreement.correlations[:, which]
        for first, second in combinations(np.flatnonzero(~np.isnan(whole)).tolist(), 2):
            a, b = (first, second) if whole[first] >= whole[second] else (second, first)
            cells = benchmark.name, method, names[a], names[b], *agreement.difference(a, b, which)
            yield dict(zip(_DIFFERENCES, cells, strict=True))


def _growth_rows(
    whole: Sequence[Row],
    benchmarks: list[Benchmark],
    run: Run,
    samples: list[tuple[float, Source]],
    seed: int,
    progress: Progress | None,
) -> list[Row]:
    """Return each benchmark and measure's figures on each sample. The last sample has `whole`."""
    by_sample = []
    for done, (share, sample) in enumerate(samples, 1):
        rows = whole if share == 1 else _sample_rows(benchmarks, run.on(sample), seed)
        by_sample.append([row | {"sample": share, "total": sample.total} for row in rows])
        if progress:
            progress(done, len(samples))
    by_measure = chain.from_iterable(zip(*by_sample, strict=True))
    return [{name: row[name] for name in _GROWTH} for row in by_measure]


def _sample_rows(benchmarks: list[Benchmark], run: Run, seed: int) -> Iterator[Row]:
    """Yield the main figures for each benchmark and measure, on the run's sample of a corpus."""
    for benchmark in benchmarks:
        by_measure = score_benchmark(benchmark, run)
        agreement = _agreement(benchmark, by_measure, seed)
        for at, scores in enumerate(by_measure):
            yield _main_figures(benchmark, scores, agreement.figures(at))


def _summary_rows(rows: Sequence[Row]) -> Iterator[Row]:
    """Yield each row formatted for reading, with a letter for each measure that it beats."""
    measures = dict.fromkeys(row["measure"] for row in rows)
    letters = dict(zip(measures, cycle(ascii_letters)))
    has_ontology = any(row["pearson_ontology"] is not None for row in rows)
    for row in rows:
        cells = {"benchmark": row["benchmark"], "measure": row["measure"]}
        if len(letters) > 1:
            cells["key"] = letters[row["measure"]]
        cells |= {name: row[name] for name in ("pairs", "finite", "informed")}
        for method in METHODS:
            beaten = "".join(letters[name] for name in row[f"{method}_beats"].split(",") if name)
            spread = f"[{row[f'{method}_low']:z.2f}, {row[f'{method}_high']:z.2f}]"
            cells[method] = f"{row[method]: .3f} {spread} {beaten}".rstrip()
        cells["finite only"] = _both_figures(row, "finite")
        if has_ontology:
            cells["ontology alone"] = _both_figures(row, "ontology")
        yield cells


def _both_figures(row: Row, suffix: str) -> str:
    """Return Pearson's and Spearman's figure with a suffix, such as `finite`, as one cell."""
    figures = (row[f"{method}_{suffix}"] for method in METHODS)
    return " ".join(f"{figure: .3f}" for figure in figures if figure is not None)


def _as_benchmark_list(benchmarks: Any) -> list[Any]:
    """Return a list of benchmarks, telling it from one benchmark that is a list of rated pairs."""
    if isinstance(benchmarks, Benchmark) or not isinstance(benchmarks, list | tuple):
        return [benchmarks]
    match benchmarks:
        case [] | [(str(), str(), *_), *_]:
            return [benchmarks]
    return list(benchmarks)


def _with_distinct_names(benchmarks: list[Benchmark]) -> list[Benchmark]:
    """Return the benchmarks, with those of one name told apart by their paths or positions."""
    names = [benchmark.name for benchmark in benchmarks]
    files = [redacted(next(iter(each.inputs), "")) for each in benchmarks]
    return [
        each._replace(name=file if file and files.count(file) == 1 else f"{each.name} {number}")
        if names.count(each.name) > 1
        else each
        for number, (each, file) in enumerate(zip(benchmarks, files, strict=True), 1)
    ]
