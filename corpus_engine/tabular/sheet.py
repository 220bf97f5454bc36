"""A table whose columns are picked by name, number or shape, and read as terms or numbers."""

import logging
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, MutableSequence, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias, TypeVar

from corpus_engine.errors import InputError
from corpus_engine.tabular.cells import InputText, shortened, shown_row, unquoted

_T = TypeVar("_T")
Columns: TypeAlias = Sequence[str | int] | None
"""Header names, or numbers that count from 1: the option `columns`."""

SAMPLE_ROWS = 200
"""How many rows a layout is recognised by. All the others must then fit it."""
MAX_COUNT = 2**53
"""Counts travel as floats, which hold every whole number up to this."""
PART_OF_SPEECH = re.compile(
    r"(?i)(?P<N>n|nn|nouns?)|(?P<V>v|vb|verbs?)|(?P<A>[aj]|jj|adj|adjectives?)"
    r"|(?P<R>r|rb|adv|adverbs?)"
)
_CODE = re.compile(r"(?i)[a-z]{1,5}[-_:]?\d+|[a-z]|\W+")
_CODE_NAME = re.compile(r"(?:id|cui|tag|notes?|comments?|remarks?|category|type|relation)\d?")
_SPREADSHEET_ERRORS = frozenset(("#NAME?", "#REF!", "#VALUE!", "#ERROR!"))

_GAPS = frozenset(("", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none"))
_NUMBER = re.compile(r"[-+]?(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?|[-+]?inf(?:inity)?")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ '’_](?=\d{3}(?!\d))")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+") for mark in ",."}


class Origin(NamedTuple):
    """Which file some rows came from, and how it was read."""

    name: str
    checksum: str
    summary: str

    def logged(self) -> "Origin":
        """Tell the user how the file was read, and return this origin."""
        logging.getLogger("hitcount").info("read %s as %s", self.name, self.summary)
        return self


def input_facts(*origins: Origin) -> dict[str, dict[str, str]]:
    """Return what a run's provenance says of the files that it read."""
    return {
        "inputs": {origin.name: origin.checksum for origin in origins},
        "read": {origin.name: origin.summary for origin in origins},
    }


@dataclass
class Sheet:
    """A table of text, column by column. Methods count columns and rows from 0."""

    file: InputText
    header: list[str] | None
    columns: list[list[str]]
    lines: MutableSequence[int]
    """The line of the file that each row is on."""
    comments: list[str]
    """The comments above the table, with their `#`."""

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def name(self) -> str:
        """What messages call the file."""
        return self.file.name

    @property
    def checksum(self) -> str:
        """The SHA-256 of the file's content."""
        return self.file.checksum

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.columns)

    @cached_property
    def keys(self) -> list[str]:
        """Each column's name in lower case, without spaces or marks. Empty if it has none."""
        return [*map(name_key, self.header or ()), *[""] * self.width][: self.width]

    @cached_property
    def shape(self) -> str:
        """A letter for each column, which says what it holds.

        `t` is text, `n` numbers, `i` row numbers, `p` parts of speech, `c` codes or remarks, and
        `e` an empty column.
        """
        return "".join(map(self._kind_of_column, range(self.width)))

    def _kind_of_column(self, at: int) -> str:
        """Return a column's letter in `shape`."""
        cells = [unquoted(cell) for cell in self.columns[at][:SAMPLE_ROWS]]
        filled = [cell for cell in cells if cell]
        if not filled:
            return "e"
        is_index = self.header is not None and self.keys[0] in ("", "unnamed0", "index")
        if at == 0 and self.width > 1 and (is_index or are_row_numbers(cells)):
            return "i"
        if mostly_numbers(cells):
            return "n"
        if all(map(PART_OF_SPEECH.fullmatch, filled)):
            return "p"
        is_code = _CODE_NAME.fullmatch(self.keys[at]) or all(map(_CODE.fullmatch, filled))
        return "c" if is_code or 2 * len(filled) <= len(cells) else "t"

    def match(self, *shapes: str) -> list[int] | None:
        """Return the columns that are captured by the first pattern that fits `shape`.

        Empty columns and row numbers are left out of the match.
        """
        places = self.of_kind("tnpc")
        for shape in shapes:
            if found := re.fullmatch(shape, "".join(self.shape[at] for at in places)):
                return [places[found.start(group + 1)] for group in range(found.re.groups)]
        return None

    def find(self, *names: str) -> int | None:
        """Return the column with the first of these names that is there, in any case or spacing."""
        for name in names if self.header else ():
            if (key := name_key(name)) in self.keys:
                if self.keys.count(key) > 1:
                    raise InputError(f'{self.name} has two columns named "{name}". Rename one.')
                return self.keys.index(key)
        return None

    def of_kind(self, letters: str) -> list[int]:
        """Return the columns whose letter in `shape` is one of these."""
        return [at for at, letter in enumerate(self.shape) if letter in letters]

    def require(self, *names: str) -> int:
        """Return the column with one of these names, or raise an error that lists the columns."""
        if (at := self.find(*names)) is None:
            found = ", ".join(map(shortened, (self.header or ["no header"])[:20]))
            raise InputError(
                f'{self.name} has no column "{names[0]}" (it has: {found}). {self.preview()}'
            )
        return at

    def pick(self, columns: Iterable[str | int], *roles: str) -> list[int]:
        """Return the columns that the user chose, one for each role. Any more are ignored."""
        chosen = [int(c) - 1 if is_position(c) else self.require(str(c)) for c in columns]
        if absent := [at + 1 for at in chosen if not 0 <= at < self.width]:
            raise InputError(
                f"{self.name} has no column {absent[0]}: they run from 1 to {self.width}. "
                f"{self.preview()}"
            )
        if len(chosen) < len(roles):
            raise InputError(f"`columns` needs {len(roles)} columns here: {', '.join(roles)}.")
        return chosen[: len(roles)]

    def drop_row(self, row: int) -> None:
        """Take out a row that is no data, and note it for the user."""
        cells = [column.pop(row) for column in self.columns]
        self.file.note_skipped(self.lines.pop(row), " ".join(cells))

    def row(self, row: int) -> list[str]:
        """Return the cells of one row."""
        return [column[row] for column in self.columns]

    def texts(self, at: int) -> list[str]:
        """Return a column as it stands, with its quote marks and its empty cells."""
        cells = self.columns[at]
        if not _SPREADSHEET_ERRORS.isdisjoint(cells):
            row = next(row for row, cell in enumerate(cells) if cell in _SPREADSHEET_ERRORS)
            raise self.fault(row, f"a spreadsheet has left {cells[row]} here. Type the cell again.")
        return cells

    def optional(self, *names: str) -> list[str]:
        """Return the cells of the column with one of these names, or else empty cells."""
        at = self.find(*names)
        return [""] * len(self) if at is None else self.texts(at)

    def filled(self, at: int) -> list[str]:
        """Return a column's cells, or raise an error if one is empty."""
        cells = self.texts(at)
        if "" in cells:
            raise self.fault(cells.index(""), f"{self.label(at)} is empty. Fill or delete the row.")
        return cells

    def terms(self, at: int) -> list[str]:
        """Return a column's cells without the quote marks around them. None may be empty."""
        return [unquoted(cell) if '"' in cell else cell for cell in self.filled(at)]

    def numbers(self, at: int) -> list[float]:
        """Return a column as numbers, with `nan` for an empty cell or the likes of `NA`."""
        cells = self.texts(at)
        if (grouping := _thousands_mark(cells)) is None:
            row = next(row for row, cell in enumerate(cells) if "," in cell)
            raise self.fault(
                row, f'the comma in "{cells[row]}" may mark decimals or thousands. Remove it.'
            )
        return self._parse_column(at, partial(to_float, grouping=grouping))

    def counts(self, at: int) -> list[int | None]:
        """Return a column as whole numbers, with None for a gap. `1,234` and `1.234` are 1234."""
        return self._parse_column(at, _to_count)

    def _parse_column(self, at: int, parse: Callable[[str], _T]) -> list[_T]:
        """Return `parse` of each cell in a column. Its errors get the line and the column."""
        cells = self.texts(at)
        values = {}
        for cell in dict.fromkeys(cells):
            try:
                values[cell] = parse(cell)
            except (OverflowError, ValueError) as error:
                problem = "is not a number. Correct or delete the row."
                if isinstance(error, OverflowError):
                    problem = f"is not a whole number from 0 to {MAX_COUNT:,}."
                reason = f'"{shortened(cell)}" in {self.label(at)} {problem}'
                raise self.fault(cells.index(cell), reason) from None
        return [*map(values.__getitem__, cells)]

    def is_numeric(self, at: int) -> bool:
        """Return whether most of a column's first cells are numbers."""
        return mostly_numbers(self.columns[at][:SAMPLE_ROWS])

    def label(self, at: int) -> str:
        """Return what a message calls a column."""
        name = "".join((self.header or [])[at : at + 1])
        return f'column "{shortened(name)}"' if name else f"column {at + 1}"

    def preview(self) -> str:
        """Return a sentence that shows the first rows as they were split."""
        rows = [*filter(None, [self.header]), *map(self.row, range(min(len(self), 3)))]
        return f"It starts: {' '.join(map(shown_row, rows[:3]))}"

    def fault(self, row: int, reason: str) -> InputError:
        """Return the error for a bad row, with the file's name and the row's line."""
        return InputError(f"{self.name}, line {self.lines[row]}: {reason}")

    def unclear(self, question: str, advice: str) -> InputError:
        """Return the error for a file that fits no layout, with its first rows."""
        return InputError(f"{self.name}: cannot tell {question}. {advice} {self.preview()}")

    def origin(self, layout: str, used: Iterable[int], rows: int | None = None) -> Origin:
        """Return how the file was read: its layout, the columns, and the rows used and skipped."""
        rows, labels = rows or len(self), ", ".join(map(self.label, used))
        summary = f"{layout}: {rows:,} row{'s' if rows > 1 else ''}"
        if self.file.worksheet:
            summary += f' of the worksheet "{self.file.worksheet}"'
        if labels and (self.header or self.width > 1):
            summary += f" from {labels}"
        first = f"; no header, so the first is {shown_row(self.row(0))}"
        summary += "; below a header" if self.header else first
        return Origin(self.name, self.checksum, summary + self.file.skipped_summary)

    def report(self, layout: str, used: Iterable[int]) -> Origin:
        """Tell the user how the file was read, and return that for the provenance."""
        return self.origin(layout, used).logged()


def name_key(name: str) -> str:
    """Return a column's name in lower case, without spaces or marks."""
    return re.sub(r"[\W_]", "", name[:200]).casefold()


def is_position(column: str | int) -> bool:
    """Return whether a column is chosen by its number, and not by its name."""
    return str(column).isdecimal()


def are_row_numbers(cells: list[str]) -> bool:
    """Return whether the cells number the rows, from 0 or from 1."""
    starts = (0, 1) if len(cells) > 1 else ()
    return any(cells == [*map(str, range(first, first + len(cells)))] for first in starts)


def is_gap(cell: str) -> bool:
    """Return whether a cell is empty, or says that it is, as `NA` does."""
    return _normalize_number(cell) in _GAPS


def is_number(cell: str) -> bool:
    """Return whether a cell looks like a number, with points or commas in any places."""
    return bool(_NUMBER.fullmatch(_normalize_number(cell)))


def mostly_numbers(cells: Iterable[str]) -> bool:
    """Return whether most of the cells that are no gaps are numbers."""
    numeric = [is_number(cell) for cell in cells if not is_gap(cell)]
    return 2 * sum(numeric) > len(numeric)


def to_float(cell: str, grouping: str = "") -> float:
    """Return a cell's number, or `nan` for a gap. Raise `ValueError` for anything else.

    A lone comma or point is a decimal mark, unless it is in `grouping` and precedes three digits.
    """
    if not grouping and cell.replace(".", "", 1).isdecimal():
        return float(cell)
    text = _normalize_number(cell)
    if text in _GAPS:
        return math.nan
    if not _NUMBER.fullmatch(text):
        raise ValueError(cell)
    for mark, decimal in (",.", ".,"):
        whole, point, fraction = text.partition(decimal)
        if _GROUPED[mark].fullmatch(whole) and (point or mark in grouping or text.count(mark) > 1):
            return float(f"{whole.replace(mark, '')}.{fraction}")
    return float(text.replace(",", "."))


def _thousands_mark(cells: list[str]) -> str | None:
    """Return the mark that a cell such as `1,234.5` shows to group thousands, if there is one.

    Return None if the commas could as well group thousands as mark decimals.
    """
    if not any("," in cell for cell in cells):
        return ""
    texts = [_normalize_number(cell) for cell in cells]
    for mark, decimal in (",.", ".,"):
        if any(map(re.compile(rf"\{mark}\d{{3}}[\{mark}\{decimal}]").search, texts)):
            return mark
    could_group = all(_GROUPED[","].fullmatch(text) for text in texts if "," in text)
    is_large_or_pointed = re.compile(r"[^,]*\.[^,]*|\d{3}").fullmatch
    return None if could_group and any(map(is_large_or_pointed, texts)) else ""


def _normalize_number(cell: str) -> str:
    """Return a cell with plain digits and signs, and no spaces between its thousands."""
    text = unicodedata.normalize("NFKC", unquoted(cell[:100])).lower().replace("−", "-")
    return _SPACED_THOUSANDS.sub("", text)


def _to_count(cell: str) -> int | None:
    """Return a cell's count, or None for a gap. Raise `OverflowError` for any other number."""
    value = int(cell) if cell.isdecimal() else to_float(cell, ",.")
    if value != value:  # `math.isnan` cannot take a huge integer.
        return None
    if not 0 <= value <= MAX_COUNT or value % 1:
        raise OverflowError(cell)
    return int(value)
