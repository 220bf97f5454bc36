"""Hit counts as a table: of each query, on each source, or for each value of a field."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from corpus_engine import InputError
from corpus_engine.outputs import redacted
from corpus_engine.paths import PathLike
from corpus_engine.protocols import Note, NoteKind, Source, TextSource, as_batch
from corpus_engine.query import QueryLike, spell_many
from corpus_engine.sources import SourceLike, as_source
from corpus_engine.units import DOCUMENT, OCCURRENCES
from measures.experiments import experiment, note_rows
from measures.results import Cells, Row, Table

if TYPE_CHECKING:
    from corpus_engine.tabular import Columns

MOST_LINES = 12
"""In one plot."""
_MOST_BARS = 200
_QUERIES_AT_ONCE = 250_000
"""Large, as a batch of phrases takes one pass over the corpus however long it is."""


class HitCounts(Table):
    """The rows of `count`."""

    missing: Sequence[str] = ()
    """Why each count that is `nan` is missing."""

    def plot(self, path: PathLike, *, force: bool = False) -> None:
        """Draw each query's hits per million against the field that it was counted by."""
        from measures.figures import drawing

        field = self.provenance.get("by")
        if field is None:
            raise InputError('a plot shows a trend. Name the field to count by, as in `by="year"`.')
        column = self.columns[self.columns.index("query") + 1]
        lines: dict[str, dict[Any, float]] = {}
        for row in (row for row in self if row[column] is not None):
            name = f"{row['query']} ({row['source']})" if "source" in row else row["query"]
            lines.setdefault(name, {})[row[column]] = row["per_million"]
        if not 0 < len(lines) <= MOST_LINES:
            raise InputError(f"a plot has room for 1 to {MOST_LINES} queries, not {len(lines):,}.")
        values = list(dict.fromkeys(value for line in lines.values() for value in line))
        places = _axis_positions(values)
        bars = 0 if places else len(lines) * len(values)
        if bars > _MOST_BARS:
            raise InputError(f"a plot has room for {_MOST_BARS} bars, not {bars:,}. Use a slice.")
        unit = self.provenance["unit"]
        counted = {DOCUMENT: "documents", OCCURRENCES: "tokens"}.get(unit, "passages")
        with drawing(path, 6.5, max(3.6, 1 + 0.16 * bars), force=force) as figure:
            _draw_trend(
                figure.subplots(), lines, values, places, field, f"hits per million {counted}"
            )


@experiment
def count(
    queries: Iterable[QueryLike] = (),
    source: SourceLike | Sequence[SourceLike] = None,
    *,
    unit: str | None = None,
    by: str | None = None,
    file: PathLike | None = None,
    columns: "Columns" = None,
    encoding: str | None = None,
) -> HitCounts:
    """Return a row for each query, on one source or each of several. A missing count is `nan`.

    `file` has more queries, one on a line. With `by`, there is a row for each value of that field.
    """
    batch = [tuple(query) if type(query) is list else query for query in as_batch(queries)]
    facts: dict[str, Any] = {"by": by} if by else {}
    if file is not None:
        from corpus_engine.tabular import input_facts, read_list

        listed = read_list(file, columns, encoding=encoding)
        batch, facts = batch + listed, facts | input_facts(listed.origin)
        note_rows("queries", batch)
        note_rows("file", None)
    names = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    sources = [as_source(name, unit) for name in names]
    if not batch or not sources:
        raise InputError("there is nothing to count. Give a query, or a `file` of them.")
    if by and len({each.unit for each in sources}) > 1:
        raise InputError("these sources count different units. Choose one `unit`.")
    parts = [
        _count_table_by_field(batch, each, by) if by else _count_table(batch, each)
        for each in sources
    ]
    if len(parts) == 1:
        parts[0].provenance |= redacted(facts)
        return parts[0]
    return _stack_sources(parts, sources, facts)


def _stack_sources(parts: list[HitCounts], sources: list[Source], facts: Row) -> HitCounts:
    """Return the sources' tables as one, with a first column that names each row's source."""
    shown = ["source", *dict.fromkeys(name for part in parts for name in part.columns)]
    rows = []
    for each, part in zip(sources, parts, strict=True):
        blank = {name: each.unit if name == "unit" else "" for name in shown}
        blank["source"] = redacted(each.name)
        rows += [blank | row for row in part]
    facts |= {"sources": [each.provenance() for each in sources], "unit": sources[0].unit}
    table = HitCounts(rows, shown, facts)
    table.labels = parts[0].labels
    table.missing = [reason for part in parts for reason in part.missing]
    return table


def count_in_parts(parts: Iterable[Sequence[QueryLike]], index: TextSource) -> Iterator[Cells]:
    """Yield the columns of `count` for one list of queries after another, in bounded memory."""
    first, waiting = 1, list[QueryLike]()
    for queries in parts:
        waiting += queries
        if len(waiting) >= _QUERIES_AT_ONCE:
            yield _count_columns(waiting, index, first)[0]
            first, waiting = first + len(waiting), []
    if waiting:
        yield _count_columns(waiting, index, first)[0]


def _count_columns(
    queries: Sequence[QueryLike], source: Source, first: int
) -> tuple[Cells, list[Note]]:
    """Count queries, and return the columns and the gaps' notes. Errors number from `first`."""
    spellings = spell_many(queries, source.token_rule, first=first)
    answers = source.lookup(queries)
    gaps = [note for note in answers.notes.values() if note.kind is NoteKind.MISSING]
    hits = (answers.hits if gaps else answers.complete()).tolist()
    cells = {
        "query": spellings,
        "hits": [n if math.isnan(n) else int(n) for n in hits] if gaps else hits,
        "total": [source.total] * len(hits),
    } | _unit_column(source, len(hits))
    if answers.notes:
        cells["note"] = [str(answers.notes.get(at, "")) for at in range(len(hits))]
    return cells, gaps


def _count_table(queries: Sequence[QueryLike], source: Source) -> HitCounts:
    """Return a row for each query on one source."""
    cells, gaps = _count_columns(queries, source, 1)
    table = HitCounts.from_columns(cells, source.provenance())
    table.missing = gaps
    return table


def _count_table_by_field(queries: Sequence[QueryLike], source: Source, field: str) -> HitCounts:
    """Return a row for each query and each value of a field, on one source."""
    spellings = spell_many(queries, source.token_rule)
    values, hits, totals = source.count_by(field, queries)
    is_taken = field in ("source", "query", "hits", "total", "per_million", "unit")
    column = f"{field}_field" if is_taken else field
    cells = {
        "query": [spelling for spelling in spellings for _ in values],
        column: values * len(queries),
        "hits": hits.ravel().tolist(),
        "total": totals.tolist() * len(queries),
        "per_million": (1e6 * hits / totals).ravel().tolist(),
    }
    table = HitCounts.from_columns(cells | _unit_column(source, hits.size), source.provenance())
    table.labels = [column]
    return table


def _unit_column(source: Source, rows: int) -> Cells:
    """Return the column `unit`, without which rows would be read back as counts of documents."""
    return {} if source.unit == DOCUMENT else {"unit": [source.unit] * rows}


def _axis_positions(values: list[Any]) -> dict[Any, Any]:
    """Return each value's place on an axis of numbers or dates, or nothing for other text."""
    from datetime import datetime

    if all(isinstance(value, int | float) for value in values):
        return {value: value for value in values}
    try:
        return {value: datetime.fromisoformat(value) for value in values}
    except (TypeError, ValueError):
        return {}


def _draw_trend(
    axes: Any,
    lines: dict[str, dict[Any, float]],
    values: list[Any],
    places: dict[Any, Any],
    field: str,
    rate: str,
) -> None:
    """Draw lines over numbers or dates, and bars for a field of text."""
    from matplotlib.ticker import MaxNLocator

    from measures.figures import COLOURS, label

    drawn = []
    for at, line in enumerate(lines.values()):
        colour, is_second_round = COLOURS[at % len(COLOURS)], at >= len(COLOURS)
        if places:
            style = ("--" if is_second_round else "-") + ("o" if len(line) < 40 else "")
            drawn += axes.plot([places[v] for v in line], line.values(), style, c=colour, ms=3)
        else:
            height = 0.8 / len(lines)
            rows = [values.index(value) - 0.4 + (at + 0.5) * height for value in line]
            hatch = "//" if is_second_round else None
            drawn.append(axes.barh(rows, list(line.values()), height, color=colour, hatch=hatch))
    if places:
        axes.set(xlabel=label(field), ylabel=rate, ylim=(0, None))
        if all(isinstance(value, int) for value in places):
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        axes.set_yticks(range(len(values)), [label(str(value)) for value in values])
        axes.set(xlabel=rate, ylabel=label(field), ylim=(len(values) - 0.5, -0.5))
    axes.figure.legend(drawn, map(label, lines), loc="outside upper center", ncols=3)
