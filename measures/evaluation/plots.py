"""The plots of an evaluation: scores against ratings, and agreement against corpus size."""

import math
from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from corpus_engine.paths import PathLike
from measures.evaluation.benchmarks import Benchmark, worst_misses
from measures.evaluation.correlation import correlations, floored
from measures.figures import COLOURS, GREY, MARKERS, drawing, label, wrapped
from measures.results import Row
from measures.scoring import Scores

_PANEL = 3.4
"""The width of a panel in inches, which is that of a column in a two-column paper."""
_MOST_ACROSS = 4
_MISS_MARKERS = "^sDvP"
_GROWTH = ("total", "spearman", "spearman_low", "spearman_high", "informed", "pairs")


def draw_scatter(
    scored: Sequence[tuple[Benchmark, Scores]],
    path: PathLike,
    *,
    force: bool,
    inputs: Iterable[str],
) -> None:
    """Draw scores against ratings, a panel for each benchmark and measure."""
    rows = math.ceil(len(scored) / _MOST_ACROSS)
    columns = math.ceil(len(scored) / rows)
    with drawing(path, _PANEL * columns, 4.4 * rows, force=force, inputs=inputs) as figure:
        for number, (benchmark, scores) in enumerate(scored, 1):
            _draw_panel(figure.add_subplot(rows, columns, number), benchmark, scores)


def _draw_panel(axes: Axes, benchmark: Benchmark, scores: Scores) -> None:
    """Plot one measure's scores against a benchmark's ratings, and mark the worst misses."""
    measure, ratings, lacking = scores.measure, benchmark.ratings, scores.no_evidence
    heights = floored(scores.oriented) * (-1 if measure.distance else 1)
    is_dense = len(ratings) > 400
    dots: dict[str, Any] = {
        "s": 4 if is_dense else 18,
        "alpha": 0.4 if is_dense else 0.8,
        "rasterized": is_dense,
    }
    axes.scatter(ratings[~lacking], heights[~lacking], color=COLOURS[0], linewidths=0, **dots)
    if lacking.any():
        text = f"no evidence, put at the worst ({np.count_nonzero(lacking):,})"
        axes.scatter(ratings[lacking], heights[lacking], color=GREY, marker="x", label=text, **dots)
    # Misses lie close together, so their names go in the legend and not beside them.
    misses = worst_misses(benchmark, scores, len(_MISS_MARKERS))
    for pair, marker in zip(misses, _MISS_MARKERS, strict=False):
        text = "–".join(label(term, 25) for term in benchmark.pairs[pair])
        ring: dict[str, Any] = {"marker": marker, "facecolors": "none", "edgecolors": COLOURS[1]}
        axes.scatter(ratings[pair], heights[pair], 55, label=text, **ring)
    if named := axes.collections[1:]:
        axes.legend(handles=named, loc="upper left", bbox_to_anchor=(-0.1, -0.2), fontsize=7)
    pearson, spearman = correlations(scores.oriented, ratings)
    figures = [f"{s} = {x:.2f}" for s, x in (("r", pearson), ("ρ", spearman)) if not np.isnan(x)]
    title = f"{measure.name} on {label(benchmark.name)}\n{', '.join(figures) or 'no correlation'}"
    axes.set(title=wrapped(title, _PANEL - 0.5), xlabel="human rating")
    axes.set_ylabel(f"{measure.name} ({measure.direction})")
    axes.yaxis.set_inverted(measure.distance)


def draw_growth(
    rows: Sequence[Row], unit: str, path: PathLike, *, force: bool, inputs: Iterable[str]
) -> None:
    """Draw agreement and coverage against the size of each sample, a row for each benchmark."""
    benchmarks = list(dict.fromkeys(row["benchmark"] for row in rows))
    measures = list(dict.fromkeys(row["measure"] for row in rows))
    size = "documents" if unit == "document" else f"units of {unit}"
    height = 2.9 * len(benchmarks) + 0.25 * math.ceil(len(measures) / 4)
    with drawing(path, 2 * _PANEL, height, force=force, inputs=inputs) as figure:
        grid = figure.subplots(len(benchmarks), 2, squeeze=False, sharex="row")
        for benchmark, (left, right) in zip(benchmarks, grid, strict=True):
            # With one more marker than colours, the seventh line does not look like the first.
            markers = cycle(MARKERS + "X")
            for measure, colour, marker in zip(measures, cycle(COLOURS), markers):
                line = [r for r in rows if (r["benchmark"], r["measure"]) == (benchmark, measure)]
                x, y, low, high, informed, pairs = np.array(
                    [[row[name] for name in _GROWTH] for row in line]
                ).T
                left.plot(x, y, color=colour, marker=marker, label=measure)
                left.fill_between(x, low, high, color=colour, alpha=0.12, linewidth=0)
                right.plot(x, 100 * informed / pairs, color=colour, marker=marker, clip_on=False)
            left.set(ylabel="Spearman's ρ with the ratings")
            right.set(ylabel="pairs that the corpus informed (%)", ylim=(0, 100))
            for axes, heading in ((left, "Agreement"), (right, "Coverage")):
                title = wrapped(f"{heading} on {label(benchmark)}", _PANEL - 0.5)
                axes.set(title=title, xscale="log", xlabel=f"{size} in the sample")
                axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        figure.legend(handles=grid[0, 0].lines, loc="outside lower center", ncols=4)
