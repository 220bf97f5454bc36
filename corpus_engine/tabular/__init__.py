"""The one reader of users' tables: pairs, ratings, lists, counts, topics, taxonomies and mappings.

`cells` turns a file into rows, `header` finds the names among them, and `reading` makes a `Sheet`,
which types the columns. Each kind of file then has a short table of layouts, as in `layouts`. To
fit none is an error.
"""

from corpus_engine.tabular.cells import MAX_BYTES, File, Pasted
from corpus_engine.tabular.layouts import (
    PAIR_NAMES,
    pasted_terms,
    read_list,
    read_pairs,
    read_ratings,
    read_terms,
    stream_list,
    term_columns,
)
from corpus_engine.tabular.reading import read_sheet, stream_sheet
from corpus_engine.tabular.sheet import Columns, Origin, Sheet, input_facts

__all__ = [
    "MAX_BYTES",
    "PAIR_NAMES",
    "Columns",
    "File",
    "Origin",
    "Pasted",
    "Sheet",
    "input_facts",
    "pasted_terms",
    "read_list",
    "read_pairs",
    "read_ratings",
    "read_sheet",
    "read_terms",
    "stream_list",
    "stream_sheet",
    "term_columns",
]
