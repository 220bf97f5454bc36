"""The panels of a comparison. A page stacks them as it has room, and a plot sets them in a row."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from corpus_engine.paths import PathLike
from measures.arrays import Floats
from measures.evaluation.comparison.counts import (
    JOINT,
    CountComparison,
    MatchedCounts,
    by_sources,
    kind_of,
)
from measures.evaluation.comparison.scores import MatchedScores, ScoreComparison
from measures.evaluation.correlation import METHODS, floored
from measures.figures import COLOURS, GREY, MARKERS, drawing, inline_svg, label, new_figure, wrapped
from measures.results import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDTH = 3.7
_PANELS_ACROSS = 3
_MOST_DRAWN_AS_POINTS = 2000
_SMALLEST_BAND = 10


class Panel(NamedTuple):
    """One plot, as its title and a function that draws it."""

    title: str
    draw: Callable[["Axes"], None]
    height: float = 2.9

    def draw_on(self, axes: "Axes") -> None:
        """Draw the panel and its title on these axes."""
        self.draw(axes)
        axes.set_title(wrapped(self.title, _WIDTH - 0.3), pad=9)

    def svg(self) -> str:
        """Return the panel as an `<svg>` element for a page."""
        with new_figure(_WIDTH, self.height) as figure:
            self.draw_on(figure.add_subplot())
            return inline_svg(figure)


def save_panels(
    panels: Sequence[Panel], path: PathLike, force: bool, inputs: Sequence[PathLike]
) -> None:
    """Save the panels as one figure, in rows of up to three."""
    across = min(len(panels), _PANELS_ACROSS)
    down = ceil(len(panels) / across)
    height = max(panel.height for panel in panels)
    with drawing(path, across * _WIDTH, down * height, force=force, inputs=inputs) as figure:
        for number, panel in enumerate(panels, 1):
            panel.draw_on(figure.add_subplot(down, across, number))


def section_panels(
    section: str, rows: Sequence[Row], counts: CountComparison, scores: ScoreComparison
) -> list[Panel]:
    """Return the plots of a section's rows, which for most sections are none."""
    makers: dict[str, Callable[[], Iterator[Panel]]] = {
        "counts": partial(_count_panels, rows, counts),
        "bands": partial(_band_panels, rows),
        "growth": partial(_growth_panels, rows, counts),
        "association": partial(_score_panels, rows, scores),
        "scores": partial(_score_panels, rows, scores),
        "ratings": partial(_rating_panels, rows, list(scores.scores)),
    }
    return list(makers[section]()) if rows and section in makers else []


def _count_panels(rows: Sequence[Row], counts: CountComparison) -> Iterator[Panel]:
    """Yield a log–log plot for each row of the section `counts` that has a correlation."""
    for row, each in zip(rows, counts.matched(), strict=True):
        if not np.isnan(row["spearman"]) and not np.isnan(row["scale"]):
            title = f"{kind_of(each.words).capitalize()}: ρ = {row['spearman']:.2f}"
            yield Panel(title, partial(_draw_counts, each, counts.query_text))


def _draw_counts(counts: MatchedCounts, text_of: Callable[[int], str], axes: "Axes") -> None:
    """Plot one source's counts against another's, and name the two furthest from the scale line."""
    seen = (counts.x > 0) & (counts.y > 0)
    x, y, factor = counts.x[seen], counts.y[seen], counts.scale
    axes.set(xscale="log", yscale="log")
    _draw_points(axes, x, y, logarithmic=True)
    room = 2 * (y.max() / y.min()) ** 0.08  # For a name above or below a point.
    axes.set(xlim=(x.min() / 2, x.max() * 2), ylim=(y.min() / room, y.max() * room))
    ends = np.array(axes.get_xlim())
    axes.plot(ends, ends * factor, color=COLOURS[1], linewidth=1, linestyle="--")
    axes.set(xlabel=f"count in {_short(counts.source)}", ylabel=f"count in {_short(counts.other)}")
    _label_log_axes(axes.xaxis, axes.yaxis)
    if counts.words == JOINT or len(x) > _MOST_DRAWN_AS_POINTS:
        return
    excess = y / (x * factor)
    for at in {excess.argmax(), excess.argmin()}:
        # A name points away from the line, unless that would take it off the panel.
        across = np.log(x[at] / ends[0]) / np.log(ends[1] / ends[0])
        side = "right" if across > (0.3 if excess[at] > 1 else 0.7) else "left"
        offset = (0, 5 if excess[at] > 1 else -11)
        place: Any = {"textcoords": "offset points", "ha": side, "fontsize": 8}
        axes.annotate(_short(text_of(counts.positions[seen][at])), (x[at], y[at]), offset, **place)


def _score_panels(rows: Sequence[Row], scores: ScoreComparison) -> Iterator[Panel]:
    """Yield one source's scores against another's, for each row that has a correlation."""
    for row, each in zip(rows, scores.matched(), strict=True):
        if not np.isnan(row["spearman"]):
            yield Panel(f"{row['measure']}: ρ = {row['spearman']:.2f}", partial(_draw_scores, each))


def _draw_scores(scores: MatchedScores, axes: "Axes") -> None:
    """Plot one source's scores against another's, with rings for pairs that lack evidence."""
    both = np.isfinite(scores.x) & np.isfinite(scores.y)
    sign = -1 if scores.measure.distance else 1
    x, y = sign * floored(scores.x), sign * floored(scores.y)
    _draw_points(axes, x[both], y[both])
    if len(x) <= _MOST_DRAWN_AS_POINTS:
        axes.scatter(x[~both], y[~both], 16, facecolors="none", edgecolors=COLOURS[1])
    axes.set(xlabel=_short(scores.source), ylabel=_short(scores.other))


def _draw_points(axes: "Axes", x: Floats, y: Floats, *, logarithmic: bool = False) -> None:
    """Draw a point for each value, or shade by density where there are too many to tell apart."""
    if len(x) <= _MOST_DRAWN_AS_POINTS:
        size = 16 if len(x) < 400 else 5
        axes.scatter(x, y, size, COLOURS[0], alpha=0.7, linewidths=0, rasterized=len(x) > 400)
        return
    from matplotlib.colors import LinearSegmentedColormap

    spaced = np.geomspace if logarithmic else np.linspace
    edges: Any = [spaced(each.min(), each.max() + 1e-9, 60) for each in (x, y)]
    density = np.histogram2d(x, y, edges)[0].T
    shades = LinearSegmentedColormap.from_list("", [(COLOURS[0], 0.15), (COLOURS[0], 1)])
    axes.pcolormesh(
        *edges, np.ma.masked_equal(density, 0), cmap=shades, norm="log", rasterized=True
    )


def _band_panels(rows: Sequence[Row]) -> Iterator[Panel]:
    """Yield plots of agreement and coverage against frequency, for every two sources."""
    for reference, _, own in by_sources(row for row in rows if row["queries"] >= _SMALLEST_BAND):
        if len({row["per_million_from"] for row in own}) > 1:
            x_label = f"count per million in {_short(reference)}, at least"
            yield from _line_panels(own, "per_million_from", x_label)


def _growth_panels(rows: Sequence[Row], counts: CountComparison) -> Iterator[Panel]:
    """Yield plots of agreement and coverage against sample size, for every two sources."""
    for _, sampled, own in by_sources(rows):
        x_label = f"{counts.unit_plural(sampled)} in a sample of {_short(sampled)}"
        yield from _line_panels(own, "total", x_label)


def _line_panels(rows: list[Row], x: str, x_label: str) -> Iterator[Panel]:
    """Yield a panel for agreement and one for coverage, against the column `x`."""
    for y, title in (("spearman", "Agreement with"), ("share_seen", "Coverage of")):
        if not np.isnan([row[y] for row in rows]).all():
            draw = partial(_draw_lines, rows, x, y, x_label)
            yield Panel(f"{title} {_short(rows[0]['source'])}", draw)


def _draw_lines(rows: list[Row], x: str, y: str, x_label: str, axes: "Axes") -> None:
    """Plot column `y` against column `x`, with a line for each length of term."""
    for at, words in enumerate(dict.fromkeys(row["words"] for row in rows)):
        points = np.array([(row[x], row[y]) for row in rows if row["words"] == words])
        axes.plot(*points.T, marker=MARKERS[at % len(MARKERS)], label=kind_of(words), clip_on=False)
    lowest = np.nanmin([0, *(row[y] for row in rows)])
    axes.set(xscale="log", xlabel=x_label, ylim=(lowest, 1))
    axes.set_ylabel("rank correlation, ρ" if y == "spearman" else "share seen at least once")
    if y == "share_seen":
        axes.yaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
    _label_log_axes(axes.xaxis)
    axes.grid(axis="y", color=GREY, alpha=0.25, linewidth=0.6)
    axes.legend()


def _rating_panels(rows: Sequence[Row], names: Sequence[str]) -> Iterator[Panel]:
    """Yield a panel of the sources' agreement with people, for each kind of correlation."""
    rows = [row for row in rows if not np.isnan(row["spearman"])]
    measures = list(dict.fromkeys(row["measure"] for row in rows))
    height = 1 + 0.2 * len(names) + len(measures) * (0.1 + 0.1 * len(names))
    for method in reversed(METHODS) if rows else ():
        draw = partial(_draw_ratings, names, measures, rows, method)
        yield Panel(f"{method.title()} with people", draw, height)


def _draw_ratings(
    names: Sequence[str], measures: list[str], rows: list[Row], method: str, axes: "Axes"
) -> None:
    """Draw each source's correlation with people as a dot on its interval, a row a measure."""
    dots = []
    for at, name in enumerate(names):
        own, colour = [row for row in rows if row["source"] == name], COLOURS[at % len(COLOURS)]
        shift = 0.6 * ((at + 0.5) / len(names) - 0.5)
        heights = [measures.index(row["measure"]) + shift for row in own]
        value, low, high = ([row[method + end] for row in own] for end in ("", "_low", "_high"))
        axes.hlines(heights, low, high, color=colour, linewidth=1.2)
        dots += axes.plot(value, heights, MARKERS[at % len(MARKERS)], color=colour)
    axes.axvline(0, color=GREY, linewidth=0.6)
    axes.set(ylim=(len(measures) - 0.5, -0.5), xlim=(None, 1.02))
    axes.set_yticks(range(len(measures)), measures)
    labels = [f" {label(name)}" for name in names]  # Matplotlib hides a label that starts with _.
    below = -0.3 / (axes.figure.bbox.height / axes.figure.dpi - 0.2 * len(names) - 0.6)
    axes.legend(dots, labels, loc="upper center", bbox_to_anchor=(0.5, below))


def _short(name: str) -> str:
    """Return a source's name or a term, cut to fit a panel."""
    return label(name, 24)


def _label_log_axes(*logarithmic: Any) -> None:
    """Label axes with 10k and 1M, as the usual powers of ten need Matplotlib's markup."""
    from matplotlib.ticker import LogLocator, NullLocator

    def with_prefix(value: float, _: int) -> str:
        for size, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
            if value >= size:
                return f"{value / size:g}{letter}"
        return f"{value:g}"

    for axis in logarithmic:
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,), numticks=7))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(with_prefix)
