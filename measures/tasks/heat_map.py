"""Draws a matrix of scores, with the tree of its terms if it has one."""

import math
import textwrap
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch, Rectangle
from scipy.cluster.hierarchy import leaves_list

from corpus_engine.paths import PathLike
from measures.arrays import Floats, Ints, Mask
from measures.batch import Measure
from measures.figures import COLOURS, INK, drawing, label

_MOST_LABELS = 120
_MOST_CELLS_A_SIDE = 2000
_MOST_NOTES = 3
_BLANKS = {"never meet": "#d9dcdf", "no answer": "#f2c9b0"}


class HeatMap(NamedTuple):
    """A matrix to draw, with the tree of its terms if it has one."""

    terms: list[str]
    against: list[str]
    values: Floats
    no_evidence: Mask
    measure: Measure
    kept: Ints | None = None
    """The places of the terms that are the leaves of `tree`."""
    tree: Floats | None = None
    groups: Ints | None = None
    """For each leaf, the cluster to outline."""


def draw_heat_map(
    heat_map: HeatMap,
    notes: Mapping[str, str],
    path: PathLike,
    *,
    force: bool,
    inputs: Iterable[str],
) -> None:
    """Draw a matrix. Cells that were not measured have their own colours, outside the scale."""
    rows, columns = np.arange(len(heat_map.terms)), np.arange(len(heat_map.against))
    if heat_map.tree is not None and heat_map.kept is not None:
        leaves = leaves_list(heat_map.tree)
        rows = columns = np.concatenate([heat_map.kept[leaves], np.setdiff1d(rows, heat_map.kept)])
    names = [label(term, 24) for term in heat_map.terms + heat_map.against]
    margin = 0.6 + 0.07 * max(map(len, names))
    width, height = (float(np.clip(0.8 + 0.2 * len(each), 1.5, 16)) for each in (columns, rows))
    width, height = max(width + margin + 1.1, 4.2), max(height, 2) + margin + 1.1
    with drawing(path, width, height, force=force, inputs=inputs) as figure:
        if heat_map.tree is None:
            axes = figure.subplots()
        else:
            above, axes = figure.subplots(2, sharex=True, height_ratios=[1, 7])
            _draw_tree(above, heat_map.tree, leaves)
        legend = _draw_cells(axes, heat_map, rows, columns)
        _label_axes(axes, names[: len(rows)], rows, names[len(rows) :], columns)
        if heat_map.groups is not None:
            _outline_clusters(axes, heat_map.groups[leaves])
        if legend:
            figure.legend(handles=legend, loc="outside upper center", ncols=len(legend))
        if lines := _caption(notes, max(len(rows), len(columns))):
            caption = "\n".join(textwrap.fill(line, int(width * 16)) for line in lines)
            figure.supxlabel(caption, x=0.02, ha="left", fontsize=7)


def _caption(notes: Mapping[str, str], side: int) -> list[str]:
    """Return lines on the terms with no answer, and on a matrix whose `side` is too long."""
    lines = [f"{label(term)}: {label(note, 200)}" for term, note in notes.items()]
    if len(lines) > _MOST_NOTES:
        lines[_MOST_NOTES:] = [f"{len(lines) - _MOST_NOTES:,} more terms have no answer."]
    if side > _MOST_CELLS_A_SIDE:
        lines.append("The cells are those of evenly spaced terms, as all would not fit.")
    return lines


def _draw_cells(axes: Axes, heat_map: HeatMap, rows: Ints, columns: Ints) -> list[Patch]:
    """Draw the cells and their scale, and return the legend for those outside the scale."""
    extent = (-0.5, len(columns) - 0.5, len(rows) - 0.5, -0.5)
    rows, columns = (each[:: math.ceil(len(each) / _MOST_CELLS_A_SIDE)] for each in (rows, columns))
    cells = np.ix_(rows, columns)
    values, lacking = heat_map.values[cells], heat_map.no_evidence[cells]
    unanswered, measure = np.isnan(values), heat_map.measure
    # A term with itself would take up the whole scale.
    is_itself = np.array(heat_map.terms)[rows, None] == np.array(heat_map.against)[columns]
    measured = np.ma.masked_array(values, lacking | is_itself)
    finite = np.ma.masked_invalid(measured).compressed()
    placing: dict[str, Any] = {"aspect": "auto", "extent": extent, "interpolation": "nearest"}
    blanks = np.ma.masked_array(unanswered.astype(int), ~lacking)
    axes.imshow(blanks, ListedColormap([*_BLANKS.values()]), vmin=0, vmax=1, **placing)
    if len(finite):
        colours = colormaps["viridis_r" if measure.distance else "viridis"]
        image = axes.imshow(measured.clip(finite.min(), finite.max()), colours, **placing)
        scale = axes.figure.colorbar(image, ax=axes, label=measure.name, shrink=0.8)
        scale.outline.set_visible(False)
    axes.spines[:].set_visible(False)
    keys = [Patch(color=colour, label=text) for text, colour in _BLANKS.items()]
    return [keys[kind] for kind in np.unique(blanks.compressed())]


def _label_axes(axes: Axes, down: list[str], rows: Ints, across: list[str], columns: Ints) -> None:
    """Write the terms along both axes, or evenly spaced ones if there are too many."""
    for axis, names, order in ((axes.yaxis, down, rows), (axes.xaxis, across, columns)):
        ticks = range(0, len(order), math.ceil(len(order) / _MOST_LABELS))
        axis.set_ticks(ticks, [names[order[at]] for at in ticks], fontsize=8)
    axes.tick_params(length=0)
    axes.tick_params("x", labelrotation=90)


def _draw_tree(axes: Axes, tree: Floats, leaves: Ints) -> None:
    """Draw a dendrogram. SciPy's own recurses, and a chain of 1,000 terms is too deep for it."""
    points = [(float(place), 0.0) for place in np.argsort(leaves)]
    forks = []
    for first, second, height, _ in tree:
        a, b = points[int(first)], points[int(second)]
        forks.append([a, (a[0], height), (b[0], height), b])
        points.append(((a[0] + b[0]) / 2, height))
    axes.add_collection(LineCollection(forks, colors=INK, linewidths=0.7))
    axes.set_ylim(0.9 * tree[0, 2], 1.02 * tree[-1, 2] or 1)
    axes.set_axis_off()


def _outline_clusters(axes: Axes, groups: Ints) -> None:
    """Draw a box on the diagonal around each run of terms that are in one group."""
    edges = np.flatnonzero(np.diff(groups, prepend=0, append=0)) - 0.5
    for start, stop in pairwise(edges):
        size = stop - start
        box = Rectangle((start, start), size, size, fill=False, color=COLOURS[1], linewidth=1.8)
        axes.add_patch(box).set(clip_on=False, zorder=3)
