"""Finds a table's header and the titles above it, for small tables and for corpora alike."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile, zip_longest

from corpus_engine.tabular.cells import RawRow, row_texts
from corpus_engine.tabular.sheet import (
    Columns,
    is_gap,
    is_number,
    is_position,
    mostly_numbers,
    name_key,
)

NUMBERED_TERM = re.compile(
    r"(?:words?|w|terms?|concept|item|entity|label|lemma|token|text|phrase|name|noun"
    r"|wort|begriff|palabra|t[eé]rmino|mot|terme|parola|palavra|woord)(?:[12ab]|one|two)"
)
# Names that are no one's data, among them those that spreadsheets and R make up.
_NEVER_DATA = re.compile(
    rf"{NUMBERED_TERM.pattern}|(?:column|col|field|var|word|term|topic|top|rank|[vwx])\d+"
)
# What people type where a number belongs, such as `~3`, `about 3.5` or `three`.
_DAMAGED_NUMBER = re.compile(
    r"(?i)^[\d#~<>≈]|\d[.,]\d|^(?:zero|one|two|three|four|five|six|seven|eight|nine|ten)$"
)
# One of these names makes a header, in a row of so many cells, none of which comes again below.
_TELLING_NAMES = {"parent": 2, "child": 2, "relation": 3, "predicate": 3}
_YEAR = re.compile(r"(?:1\d|20)\d\d")
_MOST_TITLE_ROWS = 30


class HeaderNames:
    """The names that mark a row as the header of one kind of file.

    One name from `columns` does. So do `enough` of the `usual` ones, which below 1 is a share.
    """

    def __init__(self, usual: Iterable[str], columns: Columns = None, enough: float = 2) -> None:
        self._chosen = {name_key(str(name)) for name in columns or () if not is_position(name)}
        self._usual, self._enough = {*map(name_key, usual)}, enough

    def are_in(self, cells: list[str], *, for_sure: bool = False) -> bool:
        """Return whether a row has enough of the names. `for_sure` needs one that is never data."""
        keys = {*map(name_key, cells)}
        if keys & self._chosen:
            return True
        usual = keys & self._usual
        sure = {*filter(_NEVER_DATA.fullmatch, keys)} if len(keys) > 1 else set()
        sure |= usual & {"query", "queries"}
        needed = min(self._enough, len(keys)) if self._enough >= 1 else self._enough * len(keys)
        return len(sure | usual) >= needed > 0 and bool(sure or not for_sure)

    def has_telling_name(self, cells: list[str]) -> bool:
        """Return whether a cell starts with a name that needs no second, as in `Parent, Widget`."""
        starts = self._usual & {name_key(re.split("[ _]", cell)[0]) for cell in cells}
        return any(len(cells) >= _TELLING_NAMES[name] for name in starts & _TELLING_NAMES.keys())


class HeaderFinder:
    """Finds a table's header and titles, by judging its first rows against those further down.

    A header has known names, or labels above numbers. No row that could be data stands above it,
    so `x,y` below `dog,cat` is a pair. Methods take and return places in `rows`.
    """

    def __init__(self, rows: list[RawRow], names: HeaderNames, is_table: bool = True) -> None:
        """`is_table` is false for a plain list, whose first item may well be `word` or `term`."""
        self._rows, self._names, self._is_table = rows, names, is_table
        self._texts = [row_texts(row.cells) for row in rows]
        self._hash_rows = len([*takewhile(starts_with_hash, rows[:-1])])
        lower_half = self._texts[min((self._hash_rows + len(rows) + 1) // 2, len(rows) - 1) :]
        widths = Counter(map(len, lower_half))
        self.width = max(widths, key=lambda width: (widths[width], width))
        """How many cells most rows have."""
        columns = zip_longest(*lower_half, fillvalue="") if self.width > 1 else ()
        self._numeric = {at for at, column in enumerate(columns) if _holds_numbers(column)}

    def find_header(self) -> int | None:
        """Return which row is the header, or None. Rows above that start with `#` are comments."""
        labelled, could_be_data = None, list[bool]()
        for at in range(min(len(self._rows), self._hash_rows + _MOST_TITLE_ROWS)):
            # An empty line sets a header apart from titles, even if some of them look like data.
            if not any(could_be_data) or (self._follows_gap(at) and not all(could_be_data)):
                if self._has_names(at):
                    return at
                if self._has_labels(at):
                    labelled = at
            if at >= self._hash_rows:
                could_be_data.append(self._could_be_data(at))
        return labelled

    def count_titles(self) -> int:
        """Return how many rows on top are titles or comments, in a table with no header."""
        for at, row in enumerate(self._rows[:-1]):
            is_title = len(row.cells) == 1 and _starts_like_a_title(self._texts[at][0])
            is_apart = is_title or at < self._hash_rows or self._follows_gap(at + 1)
            if self.width in (1, len(self._texts[at])) or self._could_be_data(at) or not is_apart:
                return at
        return len(self._rows) - 1

    def _follows_gap(self, at: int) -> bool:
        """Return whether an empty line or a comment stands right above a row."""
        return 0 < at < len(self._rows) and self._rows[at].line > self._rows[at - 1].line + 1

    def _cells_over_numbers(self, at: int) -> list[str]:
        """Return a row's cells in the columns that hold numbers."""
        return [cell for column, cell in enumerate(self._texts[at]) if column in self._numeric]

    def _could_be_data(self, at: int) -> bool:
        """Return whether a row has the shape of those below, and is no title above a header."""
        cells, below = self._texts[at], self._texts[at + 1 : at + 2]
        has_number = any(map(is_number, self._cells_over_numbers(at)))
        if " " in cells[0] and _starts_like_a_title(cells[0]) and not has_number:
            is_over_header = below and self._names.are_in(below[0], for_sure=True)
            if is_over_header or (self.width == 1 and self._follows_gap(at + 1)):
                return False
        return self.width == 1 or (len(cells) > 1 and (has_number or not self._numeric))

    def _has_names(self, at: int) -> bool:
        """Return whether a row holds known names of columns, or the numbers that pandas gives."""
        cells, below = self._texts[at], self._texts[at + 1 :]
        if len(cells) <= 1:
            return self.width == 1 and at >= self._hash_rows and self._heads_a_list(at)
        numbered = [*map(str, range(self.width))]
        if cells in (numbered, ["", *numbered[:-1]]):
            return True
        over_numbers = self._cells_over_numbers(at)
        if over_numbers and all(map(is_number, over_numbers)):
            return self._names.are_in(cells, for_sure=True)
        is_unlike_below = bool(below) and all(map(set(cells).isdisjoint, below))
        return self._names.are_in(cells) or (
            is_unlike_below and self._names.has_telling_name(cells)
        )

    def _heads_a_list(self, at: int) -> bool:
        """Return whether a row of one cell is a known name, or one that pandas or R makes up."""
        written = self._rows[at].cells[0]
        if not (self._is_table or self._follows_gap(at) or written.startswith('"')):
            return self._names.are_in(self._texts[at], for_sure=True)
        is_made_up = written in ('"x"', "V1", "0") and not is_number(self._texts[-1][0])
        return is_made_up or self._names.are_in(self._texts[at])

    def _has_labels(self, at: int) -> bool:
        """Return whether a row has text above every column of numbers, or heads row names."""
        cells, labels = self._texts[at], self._cells_over_numbers(at)
        if len(cells) == self.width - 1 and self._rows[-1].cells[0].startswith('"'):
            # R quotes every name, and writes none above its row names.
            return at == 0 and all(cell.startswith('"') for cell in self._rows[at].cells)
        if not cells[0] and 0 in self._numeric:
            # pandas and R leave the corner above their row numbers empty.
            return all(cells[1:]) and not mostly_numbers(cells)
        is_odd = len(cells) < self.width - 1 or self._follows_gap(at + 1) or is_number(cells[-1])
        fits = len(cells) == self.width or (len(cells) > 1 and not is_odd)
        are_numbers = (is_gap(c) or is_number(c) or _DAMAGED_NUMBER.search(c) for c in labels)
        return fits and bool(labels) and not any(are_numbers)


def _holds_numbers(column: tuple[str, ...]) -> bool:
    """Return whether a column is mostly numbers, and not just a lone year among words."""
    return mostly_numbers(column) and not _YEAR.fullmatch("".join(filter(is_number, column)))


def _starts_like_a_title(text: str) -> bool:
    """Return whether text starts with a letter that is not lower case, and is no Boolean query."""
    is_query = {"AND", "OR", "NOT"} & {*text.split()}
    return text[:1].isalpha() and not text[0].islower() and not is_query


def starts_with_hash(row: RawRow) -> bool:
    """Return whether a row starts with `#`, which makes it a comment if a header follows."""
    return row.cells[0].lstrip(' "').startswith("#")
