"""One measure on all pairs of terms: as scores, as distances, as clusters and as a heat map."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations_with_replacement, product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from corpus_engine.errors import InputError, check_integer
from corpus_engine.paths import PathLike
from corpus_engine.protocols import Progress
from corpus_engine.sources import SourceLike
from corpus_engine.tabular import Columns, Origin, input_facts, read_terms
from measures.arrays import Floats, Ints, Mask
from measures.batch import Measure
from measures.experiments import experiment, note_rows
from measures.results import Table, tsv_cell
from measures.scorers.cooccurrence import is_frequency_list
from measures.scoring import Run, as_terms, file_options, notes_of, remarks_of

TermList: TypeAlias = Iterable[str] | str | os.PathLike[str]

MAX_TERMS = 10_000
DEFAULT_MEASURE = "npmi"
CELLS_AT_ONCE = 500_000
"""A matrix is written this many cells at a time."""
_BEYOND = 1.1
"""A pair at infinity is put this many times as far as the furthest other pair."""


@experiment
def matrix(
    terms: TermList,
    measure: str | Measure | None = None,
    source: SourceLike = None,
    *,
    against: TermList | None = None,
    distance: bool = False,
    clusters: int | None = None,
    notes: bool = False,
    unit: str | None = None,
    columns: Columns = None,
    encoding: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> "Matrix":
    """Return one measure, by default `npmi`, on all pairs of a list or a file of terms.

    With `against`, the columns are those other terms. With `distance`, the values are finite,
    non-negative and 0 on the diagonal, and terms with no score are dropped. With `clusters`, the
    result's `table` is that many groups. With `notes`, which is slower, the result's `notes` are
    the distinct remarks that `score` makes on the pairs. `options` are the fields of `Settings`.
    """
    rows, origins = _read_term_list("terms", terms, columns, encoding)
    anchors = None
    if against is not None:
        anchors, more = _read_term_list("against", against, None, encoding)
        origins += more
        if distance or clusters is not None:
            raise InputError("`distance` and `clusters` need a square matrix. Leave out `against`.")
    options = file_options(terms, columns, encoding) | options
    run = Run(measure or DEFAULT_MEASURE, source, unit, options)
    if len(run.measures) > 1:
        raise InputError("a matrix holds one measure. Name one, and run again for the next.")
    if run.settings.right is not None and against is None:
        raise InputError("one list of terms takes one ontology. Leave out `right`.")
    if clusters is not None:
        _check_clusters(clusters, len(rows))
    values, no_evidence, remarks = _score_tiles(rows, anchors, run, notes, progress)
    provenance = run.provenance(input_facts(*origins))
    provenance["settings"]["distance"] = distance
    provenance["unanswered"] = _unanswered_terms(rows, anchors or rows, values, run)
    found = Matrix(rows, anchors or rows, values, no_evidence, run.measures[0], provenance)
    if distance:
        found = found._into_distances(provenance)
    found.notes, found._clusters = remarks, clusters
    found._inputs = [origin.name for origin in origins]
    return found


class _RowView(Mapping[str, Any]):
    """One row of a matrix. As dicts, the rows would take longer to make than most scores do."""

    def __init__(self, term: str, values: Floats, places: dict[str, int]) -> None:
        self._term, self._values, self._places = term, values, places

    def __getitem__(self, name: str) -> Any:
        place = self._places[name]
        return self._values.item(place - 1) if place else self._term

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        return repr(dict(self))


class Matrix(Table):
    """A row for each of `terms` and a column for each of `against`, by default the same terms.

    NumPy and scikit-learn read it as its `values`, in which `nan` is no answer.
    """

    notes: Sequence[str] = ()
    """The distinct remarks on the cells, if they were asked for."""
    _clusters: int | None = None
    """How many groups the call asked for."""
    _inputs: Sequence[str] = ()
    """The files that a plot must not replace. The provenance has lost their folders."""

    def __init__(
        self,
        terms: list[str],
        against: list[str],
        values: Floats,
        no_evidence: Mask,
        measure: Measure,
        provenance: Mapping[str, Any],
    ) -> None:
        self.terms, self.against, self.values, self.measure = terms, against, values, measure
        self.no_evidence = no_evidence
        """The cells with no answer, and those whose terms never meet."""
        self.name, self.is_distance = measure.name, measure.distance
        self.unanswered: dict[str, str] = provenance["unanswered"]
        """The terms that distances and clusters must drop, each with the reason."""
        corner = "term"
        while corner in against:
            corner = f"_{corner}"
        places = {name: at for at, name in enumerate([corner, *against])}
        rows: list[Any] = [_RowView(*row, places) for row in zip(terms, values, strict=True)]
        super().__init__(rows, list(places), provenance)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype=dtype, copy=copy)

    @property
    def never_meet(self) -> Mask:
        """The cells that have the measure's worst value because a joint count is 0."""
        return self.no_evidence & ~np.isnan(self.values)

    @property
    def table(self) -> Table:
        """The rows that the command prints: the clusters, if they were asked for."""
        return self if self._clusters is None else self.clusters(self._clusters)

    def parts(self) -> Iterator["Matrix"]:
        """Yield some rows at a time, so that a large matrix can be written in little memory."""
        step = max(CELLS_AT_ONCE // len(self.against), 1)
        for rows in (slice(start, start + step) for start in range(0, len(self), step)):
            cells = self.values[rows], self.no_evidence[rows]
            yield Matrix(self.terms[rows], self.against, *cells, self.measure, self.provenance)

    def as_dicts(self) -> Table:
        """Return the rows as plain dicts."""
        cells = zip(self.terms, self.values.tolist(), strict=True)
        rows = (dict(zip(self.columns, [term, *row], strict=True)) for term, row in cells)
        return Table(rows, self.columns, self.provenance)

    def to_tsv(self) -> str:
        lines = ["\t".join(map(tsv_cell, self.columns))]
        for part in self.parts():
            # Spelling numbers is most of the time, so each distinct one is spelled once.
            numbers, places = np.unique(part.values, return_inverse=True)
            spelled = np.array([*map(str, numbers.tolist())], dtype=object)
            rows = zip(part.terms, places.reshape(part.values.shape), strict=True)
            lines += ("\t".join([tsv_cell(term), *spelled[row].tolist()]) for term, row in rows)
        return "\n".join([*lines, ""])

    def to_json(self) -> str:
        return self.as_dicts().to_json()

    def clusters(self, count: int) -> Table:
        """Return each term's group, numbered from 1 in input order, by average linkage."""
        groups = zip(
            self._clustered.tolist(), _cut_tree(self._linkage, count).tolist(), strict=True
        )
        rows = ({"term": self.terms[at], "cluster": group} for at, group in groups)
        return Table(rows, provenance=self.provenance | {"clusters": count})

    def plot(self, path: PathLike, clusters: int | None = None, *, force: bool = False) -> None:
        """Draw a heat map as PNG, SVG or PDF: in the order of its tree, if it is symmetric."""
        from measures.tasks.heat_map import HeatMap, draw_heat_map

        clusters = self._clusters if clusters is None else clusters
        heat_map = HeatMap(self.terms, self.against, self.values, self.no_evidence, self.measure)
        if clusters is not None or (self._is_symmetric and len(self._answered) > 1):
            groups = None if clusters is None else _cut_tree(self._linkage, clusters)
            heat_map = heat_map._replace(kept=self._clustered, tree=self._linkage, groups=groups)
        draw_heat_map(heat_map, self.unanswered, path, force=force, inputs=self._inputs)

    def _into_distances(self, provenance: Mapping[str, Any]) -> "Matrix":
        """Return the matrix as distances, reusing its memory: 800 MB for the most terms."""
        kept, size = self._clustered, len(self._clustered)
        values = self.values.reshape(-1)[: size * size].reshape(size, size)
        for row, at in enumerate(kept.tolist()):
            values[row] = self.values[at, kept]
        diagonal = values.diagonal().copy()
        np.fill_diagonal(values, np.nan)
        np.fill_diagonal(_make_distances(values, diagonal, self.is_distance), 0)
        terms = [self.terms[at] for at in kept]
        name = f"distance by {self.name}"
        measure = self.measure._replace(name=name, title="", distance=True, symmetric=True)
        no_evidence = self.no_evidence[np.ix_(kept, kept)]
        return Matrix(terms, terms, values, no_evidence, measure, provenance)

    @cached_property
    def _is_symmetric(self) -> bool:
        """Whether the matrix is square, with the same score for a pair in either order."""
        return self.terms == self.against and all(
            np.allclose(self.values[at, at:], self.values[at:, at], atol=1e-12, equal_nan=True)
            for at in range(len(self))
        )

    @cached_property
    def _answered(self) -> Ints:
        """The places of the terms that are not in `unanswered`."""
        return np.flatnonzero([term not in self.unanswered for term in self.terms])

    @cached_property
    def _clustered(self) -> Ints:
        """The places of the terms with scores. Raises if they cannot be turned into distances."""
        if not self._is_symmetric:
            raise InputError(
                f"distances and clusters need the same score both ways, which {self.name} does "
                "not give here. Use a symmetric measure on one list of terms."
            )
        if (size := len(self._answered)) < 2:
            cause = next(iter(self.unanswered.values()), "give more")
            raise InputError(f"distances need two terms that have scores, not {size}: {cause}.")
        return self._answered

    @cached_property
    def _linkage(self) -> Floats:
        """SciPy's linkage matrix of the kept terms, by average linkage."""
        from scipy.cluster.hierarchy import linkage

        kept = self._clustered
        above = np.concatenate([self.values[at, kept[n + 1 :]] for n, at in enumerate(kept)])
        return linkage(_make_distances(above, self.values[kept, kept], self.is_distance), "average")


def _read_term_list(
    parameter: str, terms: Any, columns: Columns, encoding: str | None
) -> tuple[list[str], list[Origin]]:
    """Return the distinct terms of a list, a column or a file, and the file's origin."""
    origins = []
    if isinstance(terms, str | os.PathLike):
        terms = read_terms(terms, columns, encoding=encoding)
        origins.append(terms.origin)
    listed = list(dict.fromkeys(as_terms(terms, columns)))
    if not 1 <= len(listed) <= MAX_TERMS:
        raise InputError(f"a matrix takes 1 to {MAX_TERMS:,} terms, not {len(listed):,}.")
    note_rows(parameter, listed)
    return listed, origins


def _score_tiles(
    rows: list[str], anchors: list[str] | None, run: Run, notes: bool, progress: Progress | None
) -> tuple[Floats, Mask, list[str]]:
    """Return the values, which have no evidence, and with `notes` the distinct remarks on them.

    The columns are the `anchors`, or else the rows. Half of a symmetric matrix is mirrored.
    """
    (measure,), columns = run.measures, anchors or rows
    scorer_class = measure.scorer if notes else measure.scorer.for_matrix(run.source, run.settings)
    # In a frequency list, a joint count is that of a phrase, whose order matters.
    mirrors = anchors is None and measure.symmetric and not is_frequency_list(run.source)
    side = run.fitting(scorer_class.tile)
    downs, acrosses = _even_slices(len(rows), side), _even_slices(len(columns), side)
    tiles = list(combinations_with_replacement(downs, 2) if mirrors else product(downs, acrosses))
    values = np.empty((len(rows), len(columns)))
    no_evidence, remarks = np.empty(values.shape, dtype=bool), dict[str, None]()
    for done, (down, across) in enumerate(tiles, 1):
        texts, wanted = rows[down], np.ones(values[down, across].shape, dtype=bool)
        if mirrors and down == across:
            wanted = np.triu(wanted)
        else:
            texts += columns[across]
        left, right = np.nonzero(wanted)
        first_column = len(texts) - len(columns[across])
        scorer = scorer_class(measure, run.batch(texts, left, right + first_column))
        for whole, cells in ((values, scorer.values), (no_evidence, scorer.no_evidence)):
            whole[down, across][wanted] = cells
            if mirrors:
                whole.T[down, across][wanted] = cells
        if notes:
            for _, own in sorted(remarks_of(scorer).items()):
                remarks |= dict.fromkeys(own)
        if progress:
            progress(done, len(tiles))
    return values, no_evidence, list(remarks)


def _even_slices(size: int, most: int) -> list[slice]:
    """Return slices of about equal length that cover `size` items, none longer than `most`."""
    parts = np.array_split(np.arange(size), -(-size // most))
    return [slice(part[0], part[-1] + 1) for part in parts]


def _unanswered_terms(
    rows: list[str], columns: list[str], values: Floats, run: Run
) -> dict[str, str]:
    """Return the terms that lack scores, each with the note on a pair that it fails."""
    gaps = np.isnan(values)
    failed: dict[str, tuple[str, str]] = {}
    if rows == columns:
        for at in np.flatnonzero(~_without_gaps(gaps | gaps.T)).tolist():
            other = at if gaps[at, at] else int((gaps[at] | gaps[:, at]).argmax())
            a, b = (at, other) if gaps[at, other] else (other, at)
            failed[rows[at]] = rows[a], rows[b]
    else:
        fewest_in_row, fewest_in_column = gaps.sum(axis=1).argmin(), gaps.sum(axis=0).argmin()
        for at in np.flatnonzero(gaps.all(axis=1)).tolist():
            failed[rows[at]] = rows[at], columns[fewest_in_column]
        for at in np.flatnonzero(gaps.all(axis=0)).tolist():
            failed[columns[at]] = rows[fewest_in_row], columns[at]
    reasons: dict[tuple[str, str], str] = {}
    for some, (scorer,) in run.batches([*failed.values()]):
        reasons |= {some[at]: note for at, note in notes_of(scorer).items()}
    return {term: reasons[pair] for term, pair in failed.items()}


def _without_gaps(gaps: Mask) -> Mask:
    """Return a mask of terms among which every pair has a score, dropping the worst first."""
    kept = np.count_nonzero(gaps, axis=1) < len(gaps)
    with_itself = gaps.diagonal()
    with_others = gaps[:, kept].sum(axis=1) - with_itself
    while (with_others * kept).max() > 0:
        # A gap with itself only breaks a tie.
        worst = np.argmax((2 * with_others + with_itself) * kept)
        kept[worst] = False
        with_others -= gaps[worst]
    return kept


def _make_distances(cells: Floats, diagonal: Floats, is_distance: bool) -> Floats:
    """Turn scores into finite, non-negative distances in the same order, in place.

    A similarity is taken from the highest one, and a distance is raised if some are negative.
    """
    if not is_distance:
        np.negative(cells, out=cells)
    finite, own = np.isfinite(cells), diagonal[np.isfinite(diagonal)]
    nearest = np.min(np.append(own, 0) if is_distance else -own, initial=np.inf)
    nearest = cells.min(initial=nearest, where=finite)
    cells -= nearest if np.isfinite(nearest) else 0
    return cells.clip(0, _BEYOND * cells.max(initial=0, where=finite) or 1, out=cells)


def _cut_tree(tree: Floats, count: int) -> Ints:
    """Return exactly `count` groups even where distances tie, numbered as they first appear."""
    size = len(tree) + 1
    _check_clusters(count, size)
    tops = np.arange(2 * size - 1)  # For each node of the tree, the root of its group.
    merges = tree[: size - count, :2].astype(int)
    for step in reversed(range(len(merges))):
        tops[merges[step]] = tops[size + step]
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(top, len(numbers) + 1) for top in tops[:size].tolist()])


def _check_clusters(count: int, size: int) -> None:
    """Refuse a number of clusters that `size` terms cannot form."""
    check_integer("clusters", count, 1, size, remedy=f"Use 1 to {size}, the terms with scores.")
