"""How words are used in a corpus: what fills a pattern, concordances, and collocates."""

from collections.abc import Iterator, Sequence
from typing import Any, overload

import numpy as np

from corpus_engine.errors import InputError, check_integer
from corpus_engine.index.contexts import count_collocates
from corpus_engine.index.ngrams import NGrams, list_ngrams
from corpus_engine.index.reader import Index
from corpus_engine.outputs import spreadsheet_text
from corpus_engine.query import QueryLike, as_tree, spell, term_tree
from corpus_engine.search.concordance import SORTS, Concordance, ConcordanceLine
from corpus_engine.sources import SourceLike, as_source
from corpus_engine.units import OCCURRENCES
from measures import formulas
from measures.experiments import experiment
from measures.results import Row, Table, shareable_provenance

LIMIT = 50
CONCORDANCE_WINDOW = 8
COLLOCATE_WINDOW = 5
COLLOCATE_MEASURES = ("log-dice", "log-likelihood", "pmi")
MOST_ROWS = 1_000_000
"""The longest list that is held as dicts, which take over ten times the memory of its numbers."""
MOST_WINDOW = 10_000
_PART_ROWS = 100_000


@experiment
def ngrams(
    pattern: QueryLike, source: SourceLike = None, *, limit: int = LIMIT
) -> "Table | LongList":
    """Return the texts that a pattern matches, commonest first. A `limit` of 0 gives them all.

    The columns are `ngram`, `occurrences` and `documents`.
    """
    check_integer("limit", limit)
    index = _open_index(source, OCCURRENCES)
    node = as_tree(pattern, index.token_rule)
    provenance = index.provenance() | {"pattern": spell(node, index.token_rule)}
    rows = LongList(list_ngrams(index.contents, node, limit), provenance)
    return rows if len(rows) > MOST_ROWS else rows.table


class LongList(Sequence[Row]):
    """A list of n-grams that is too long for a `Table`. Its rows are made as they are read."""

    def __init__(self, found: NGrams, provenance: dict[str, Any]) -> None:
        self.columns = ["ngram", "occurrences", "documents"]
        self._found, self.provenance = found, shareable_provenance(provenance)

    def __len__(self) -> int:
        return len(self._found.occurrences)

    @overload
    def __getitem__(self, at: int) -> Row: ...

    @overload
    def __getitem__(self, at: slice) -> Table: ...

    def __getitem__(self, at: int | slice) -> Row | Table:
        if not isinstance(at, slice):
            at = range(len(self))[at]
            return self[at : at + 1][0]
        part = self._found.part(at)
        cells = zip(part.texts(), part.occurrences.tolist(), part.documents.tolist(), strict=True)
        rows = [{"ngram": text, "occurrences": n, "documents": d} for text, n, d in cells]
        return Table(rows, self.columns, self.provenance)

    def __iter__(self) -> Iterator[Row]:
        return (row for part in self.parts() for row in part)

    def __repr__(self) -> str:
        return f"{self[:LIMIT]}\n({len(self):,} rows in all)"

    @property
    def table(self) -> Table:
        """All the rows at once."""
        return self[:]

    def parts(self) -> Iterator[Table]:
        """Yield all the rows, a table at a time."""
        return (self[at : at + _PART_ROWS] for at in range(0, len(self), _PART_ROWS))

    def column(self, name: str) -> list[Any]:
        return self._found.texts() if name == "ngram" else self._found._asdict()[name].tolist()

    def to_tsv(self) -> str:
        return "".join(self.tsv_parts())

    def tsv_parts(self) -> Iterator[str]:
        """Yield the list as TSV. Arrow joins the cells, many times faster than `Table` would."""
        import pyarrow as pa
        import pyarrow.compute as pc

        yield "\t".join(self.columns) + "\n"
        vocabulary, places = self._found.distinct_words()
        # Each word brings the character that precedes it, and the first its escape.
        first = pa.array(map(spreadsheet_text, vocabulary), pa.string())
        later = pa.array((f" {word}" for word in vocabulary), pa.string())
        for start in range(0, len(self), _PART_ROWS):
            at = slice(start, start + _PART_ROWS)
            words = [(later if n else first).take(each) for n, each in enumerate(places[at].T)]
            found = self._found.part(at)
            n, d = (pc.cast(each, pa.string()) for each in (found.occurrences, found.documents))
            lines = pc.binary_join_element_wise(*words, "\t", n, "\t", d, "\n", "")
            yield str(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()], "utf-8")


@experiment
def concordance(
    query: QueryLike,
    source: SourceLike = None,
    *,
    limit: int | None = None,
    sample: int = 0,
    seed: int = 0,
    sort: str | None = None,
    window: int = CONCORDANCE_WINDOW,
    unit: str | None = None,
) -> Table:
    """Return a query's matches in their original text, with `window` tokens on each side.

    The lines come in corpus order, or sorted by the words to their `left` or `right`. `sample`
    picks that many at random. `limit` is 50 by default, or all of a sample; 0 gives every line.
    """
    parts = concordance_parts(
        query, source, limit=limit, sample=sample, seed=seed, sort=sort, window=window, unit=unit
    )
    table = next(parts)
    if table.provenance["lines"] > MOST_ROWS:
        raise InputError(
            f"{table.provenance['lines']:,} lines are too many to hold, as the limit is "
            f"{MOST_ROWS:,}. Take a `sample`, or read them in turn from concordance_parts."
        )
    for part in parts:
        table.extend(part)
    return table


def concordance_parts(
    query: QueryLike,
    source: SourceLike = None,
    *,
    limit: int | None = None,
    sample: int = 0,
    seed: int = 0,
    sort: str | None = None,
    window: int = CONCORDANCE_WINDOW,
    unit: str | None = None,
) -> Iterator[Table]:
    """Yield the rows of `concordance` a table at a time, so that there may be any number."""
    limit = (0 if sample else LIMIT) if limit is None else limit
    check_integer("limit", limit)
    check_integer("sample", sample)
    _check_window(window)
    if sort not in (None, *SORTS):
        raise InputError(f'"{sort}" is not an order for a concordance. Use left or right.')
    index = _open_index(source, unit)
    node = as_tree(query, index.token_rule)
    found = Concordance(index, node, window)
    provenance = index.provenance() | {
        "query": spell(node, index.token_rule),
        "matches": found.count,
        "lines": min(limit or found.count, sample or found.count, found.count),
        **({"sample": sample, "seed": seed} if sample else {}),
    }
    for lines in found.lines(limit, sample, seed, sort) if found.count else [[]]:
        yield Table((line._asdict() for line in lines), ConcordanceLine._fields[:4], provenance)


@experiment
def collocates(
    term: str,
    measure: str = COLLOCATE_MEASURES[0],
    source: SourceLike = None,
    *,
    window: int = COLLOCATE_WINDOW,
    limit: int = LIMIT,
    min_joint: int = 1,
) -> Table:
    """Rank the words within `window` tokens of a term. A `limit` of 0 gives them all.

    `joint` is a word's occurrences in those windows, and `hits` its occurrences in the corpus.
    """
    check_integer("limit", limit)
    check_integer("min_joint", min_joint)
    _check_window(window)
    if measure not in COLLOCATE_MEASURES:
        raise InputError(
            f'"{measure}" does not rank collocates. Use one of: {", ".join(COLLOCATE_MEASURES)}.'
        )
    if not isinstance(term, str):
        raise InputError(f"the term must be a word or a phrase, not {term!r}")
    index = _open_index(source, OCCURRENCES)
    node, contents = term_tree(term, index.token_rule), index.contents
    matches, tallies = count_collocates(contents, node, window)
    numbers = np.flatnonzero(tallies >= max(min_joint, 1))
    entries = contents.recount(contents.dictionary.entries_at(numbers))
    joint, hits = np.array([tallies[numbers], entries["occurrences"]], np.float64)
    inside = int(tallies.sum())
    if measure == "log-dice":
        values = formulas.log_dice(np.full_like(hits, matches), hits, joint)
    elif measure == "pmi":
        values = formulas.window_pmi(joint, inside, hits, index.tokens)
    else:
        values = formulas.log_likelihood(joint, inside, hits - joint, index.tokens - inside)
    best = np.lexsort([-joint, -values])[: limit or None]
    words = contents.dictionary.vocabulary(entries[best])
    cells = (tallies[numbers[best]].tolist(), words.occurrences.tolist(), values[best].tolist())
    columns = ["word", "joint", "hits", "value"]
    rows = (dict(zip(columns, row, strict=True)) for row in zip(words.words, *cells, strict=True))
    facts = {"term": spell(node, index.token_rule), "measure": measure, "window": window}
    counts = {"matches": matches, "window_tokens": inside}
    return Table(rows, columns, index.provenance() | facts | counts)


def _open_index(source: SourceLike, unit: str | None) -> Index:
    """Return the index behind a source, in `unit` if one is given. Refuse any other source."""
    index = as_source(source).text_source()
    if not isinstance(index, Index):
        raise InputError(f"{index.name} does not keep the positions of its words. Use an index.")
    return index.with_unit(unit) if unit else index


def _check_window(window: int) -> None:
    """Raise unless a window is from one token to the limit."""
    check_integer("window", window, 1, MOST_WINDOW, remedy=f"Use from 1 to {MOST_WINDOW:,} tokens.")
