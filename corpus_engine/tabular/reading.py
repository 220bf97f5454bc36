"""Reads a file into a sheet: chooses its separator, and passes over the rows that are no data."""

import io
import math
import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile, islice, zip_longest
from typing import Any

from corpus_engine.errors import InputError
from corpus_engine.tabular import cells as cut
from corpus_engine.tabular.cells import COMMENT, WHOLE_LINES, File, InputText, RawRow, row_texts
from corpus_engine.tabular.header import HeaderFinder, HeaderNames, starts_with_hash
from corpus_engine.tabular.sheet import SAMPLE_ROWS, Columns, Sheet, is_number, name_key, to_float

MAX_CELLS = 50_000_000
_NOTE = re.compile(r"(?:Notes?|Sources?|NB|N\.B)[:.] ")
_JSON_OR_XML = re.compile(r'\s*(?:\{\s*"|\[\s*[\[{]|<[?!])')
_EXCEL_SEPARATOR = re.compile(r'(?i)"?sep=(.)"?[,;\t ]*$', re.MULTILINE)
# Between columns that are lined up, and after the padded count that `uniq -c` prints.
_ALIGNING_SPACES = re.compile(r"(?<=\S)  +|(?<=^[ \d]{6}\d) ", re.MULTILINE)
_UNIQ_COUNT_WIDTH = 7
_DASHES = "-–—"
_COMMENT_OR_RULE_STARTS = f"#`=|:+{_DASHES}"
_HYPERLEX_COLUMNS = 4
"""After so many cells, each row of HyperLex has a score for each of its raters."""


def read_sheet(
    file: File | InputText, names: Iterable[str] = (), columns: Columns = None, **options: Any
) -> Sheet:
    """Return the whole table in a file. It takes the arguments of `stream_sheet`."""
    text = file if isinstance(file, InputText) else InputText(file, options.get("encoding"))
    sheets = stream_sheet(text, names, columns, **options)
    whole = next(sheets)
    first_rows = len(whole)
    for sheet in sheets:
        _check_size(text, (len(whole) + len(sheet)) * max(whole.width, sheet.width))
        whole.columns += [[""] * len(whole) for _ in range(whole.width, sheet.width)]
        for column, more in zip_longest(whole.columns, sheet.columns, fillvalue=[""] * len(sheet)):
            column += more
        whole.lines += sheet.lines
    if len(whole) > first_rows:  # No one part could tell that the last row adds up.
        _drop_totals(whole)
    return whole


def stream_sheet(
    file: File | InputText,
    names: Iterable[str] = (),
    columns: Columns = None,
    *,
    encoding: str | None = None,
    min_names: float = 2,
    whole_lines: bool = False,
    ragged: bool = False,
) -> Iterator[Sheet]:
    """Yield a table of any size in parts, without its titles, comments and empty rows.

    `names`, `columns` and `min_names` tell its header, as in `HeaderNames`.
    With `whole_lines`, a line is one cell unless the file has tabs, a header or the suffix `.csv`.
    Unless it may be `ragged`, a row that a separator has cut once too often is an error.
    """
    text = file if isinstance(file, InputText) else InputText(file, encoding, math.inf)
    if _JSON_OR_XML.match(text.head):
        raise InputError(f"{text.name} is not rows of text. Save it as TSV, CSV or .xlsx.")
    parser = _TableParser(text, HeaderNames(names, columns, min_names), whole_lines, ragged)
    line, is_empty = 1, True
    for block in text:
        lines = range(max(line, parser.first_data_line), line + block.count("\n"))
        if sheet := parser.parse(block.split("\n", lines.start - line)[-1], lines):
            _drop_totals(sheet)
            is_empty = False
            yield sheet
        line = lines.stop
    if is_empty:
        raise InputError(f"{text.name} has no rows of data. Check that it was saved in full.")


def _check_size(text: InputText, cells: int) -> None:
    """Raise an error if a table has more cells than may be held in memory."""
    if cells > MAX_CELLS:
        raise InputError(f"{text.name} is past the limit of {MAX_CELLS:,} cells. Split it.")


def _drop_totals(sheet: Sheet) -> None:
    """Take out the last row if it says `Total` or the like, and holds the columns' sums."""
    last = sheet.row(-1)
    label = "".join(name_key(cell) for cell in last if not is_number(cell))
    if len(sheet) > 2 and label in ("total", "totals", "grandtotal", "sum"):
        summed = [column for column in sheet.columns if is_number(column[-1])]
        if summed and all(map(_ends_with_its_sum, summed)):
            sheet.drop_row(-1)


def _ends_with_its_sum(cells: list[str]) -> bool:
    """Return whether the last cell is the sum of the others, whichever mark groups thousands."""
    for grouping in ("", ",", "."):
        with suppress(ValueError):
            *numbers, last = (to_float(cell, grouping) for cell in cells)
            if math.isclose(sum(n for n in numbers if not math.isnan(n)), last, rel_tol=1e-4):
                return True
    return False


def _choose_separator(text: InputText, names: HeaderNames, whole_lines: bool) -> str:
    """Return what separates the file's columns: by Excel's `sep=` line, or by its first lines."""
    filled = (line[:-1] for line in io.StringIO(text.head) if line.strip(" ,;\t\n"))
    rows = (line for line in filled if not COMMENT.match(line) and not _EXCEL_SEPARATOR.match(line))
    lines = [*islice(dropwhile(lambda line: line.startswith("#"), rows), SAMPLE_ROWS)]
    declared = _EXCEL_SEPARATOR.match(text.head)
    found = declared[1] if declared else cut.find_separator(lines or text.head.split("\n")[-9:])
    if found == "\t" or text.worksheet:
        return "\t"
    if not whole_lines and found != WHOLE_LINES:
        if found == cut.ALIGNED and _is_printed_frame(lines):
            return " "
        is_from_uniq = all(_ALIGNING_SPACES.match(line, _UNIQ_COUNT_WIDTH) for line in lines)
        return cut.ALIGNED if found == " " and is_from_uniq else found
    if text.suffix == ".csv":
        return ";" if found == ";" else ","
    are_split = lines and found in ",;" and all(found in line for line in lines)
    return found if are_split and names.are_in(lines[0].split(found)) else WHOLE_LINES


def _is_printed_frame(lines: list[str]) -> bool:
    """Return whether these are one-word names above numbered rows, as pandas prints a table."""
    width = len(lines[0].split()) + 1
    return lines[0][0] == " " and all(len(line.split()) == width for line in lines[1:])


class _TableParser:
    """Learns a table's separator, header and quoting from its first block, and parses any block."""

    def __init__(
        self, text: InputText, names: HeaderNames, whole_lines: bool, ragged: bool
    ) -> None:
        self._text, self._is_ragged = text, ragged
        separator = _choose_separator(text, names, whole_lines)
        self._is_aligned = separator == cut.ALIGNED
        self._separator = "\t" if self._is_aligned else separator

        rows, comments = self._sample_rows(names)
        finder = HeaderFinder(rows, names, is_table=text.suffix in (".csv", ".tsv", ".xlsx"))
        at = finder.find_header()
        top = finder.count_titles() if at is None else at
        header, data = ([], rows[top:]) if at is None else (rows[at].cells, rows[at + 1 :])
        self.first_data_line = rows[top].line + (1 + "".join(header).count("\n") if header else 0)

        self._comments = []
        for row in sorted([*rows[:top], *(row for row in comments if row.line < rows[top].line)]):
            written = " ".join(row_texts(row.cells))
            text.note_skipped(row.line, written)
            if starts_with_hash(row):
                self._comments.append(written)

        self._header = row_texts(header)
        if header and len(self._header) == finder.width - 1 and _have_row_names(data):
            self._header.insert(0, "")  # R writes no name above its row names.
        self._width = len(self._header) or finder.width
        self._is_csv = self._separator not in ("\t", WHOLE_LINES) or _are_quoted(header, data)

    def _sample_rows(self, names: HeaderNames) -> tuple[list[RawRow], list[RawRow]]:
        """Return the first rows, and the comments among them. A commented-out header is a row."""
        rows, comments = list[RawRow](), list[RawRow]()
        for row in cut.split_rows(self._with_tabs(self._text.head), self._separator):
            if row.is_comment or (row.line == 1 and _EXCEL_SEPARATOR.match(self._text.head)):
                comments.append(row)
            elif row_texts(row.cells):
                rows.append(row)
            if len(rows) >= SAMPLE_ROWS and not starts_with_hash(rows[-SAMPLE_ROWS]):
                break
        if not rows:
            raise InputError(f"{self._text.name} has no rows of data. Check that it was saved.")
        above = [comment for comment in comments if comment.line < rows[0].line]
        if above and self._separator != WHOLE_LINES:
            uncommented = above[-1].cells[0].lstrip("# ") + "\n"
            (last,) = cut.split_rows(uncommented, self._separator, above[-1].line, comments=False)
            is_as_wide = len(last.cells) == len(rows[0].cells) > 1
            if is_as_wide and names.are_in(last.cells) and not names.are_in(rows[0].cells):
                comments.remove(above[-1])
                rows.insert(0, last)
        return rows, comments

    def _with_tabs(self, block: str) -> str:
        """Return the block with a tab between columns that are lined up with spaces."""
        return _ALIGNING_SPACES.sub("\t", block) if self._is_aligned else block

    def parse(self, block: str, lines: range) -> Sheet:
        """Return the rows of data in a block, which covers these lines of the file."""
        block = self._with_tabs(block)
        numbers: Iterable[int] = lines
        if (columns := self._split_at_once(block, len(lines))) is None:
            numbers = rows = dict(self._split_row_by_row(block, lines.start))
            _check_size(self._text, len(rows) * max(map(len, rows.values()), default=0))
            columns = [*map(list, zip_longest(*rows.values(), fillvalue=""))]
            columns += [[""] * len(rows) for _ in range(len(columns), self._width)]
        return Sheet(self._text, self._header or None, columns, array("q", numbers), self._comments)

    def _split_at_once(self, block: str, line_count: int) -> list[list[str]] | None:
        """Return a block's columns if every line is a full row of data, and otherwise None.

        It is many times as fast as splitting row by row.
        """
        separator, width = self._separator, self._width
        if self._is_csv and '"' in block:
            return None
        # Each line end becomes a cell, so those show whether all rows are as wide.
        cells, step = block.replace("\n", f"{separator}\n{separator}").split(separator), width + 1
        if len(cells) != line_count * step + 1 or cells[width::step].count("\n") != line_count:
            return None
        if separator == " " and "" in cells[:-1]:  # A run of spaces is one separator.
            return None
        columns = [cut.column_texts(cells[at:-1:step]) for at in range(width)]
        name = self._header[0] if self._header else ""
        for at, first in enumerate(columns[0]):
            if first[:1] in _COMMENT_OR_RULE_STARTS or first == name:  # Also if it is empty.
                written = cells[at * step : at * step + width]
                row, is_comment = row_texts(written, False), COMMENT.match(separator.join(written))
                if is_comment or not row or self._is_rule_or_header(row):
                    return None
        return columns

    def _split_row_by_row(self, block: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
        """Yield each row of data with its line, and pass over comments, notes and rules."""
        rows = cut.split_rows(block, self._separator, first_line, bare_width=len(self._header) or 2)
        previous = first_line - 1
        for line, cells, is_comment in rows:
            if not (row := row_texts(cells, self._is_csv)):
                continue
            is_note = line > previous + 1 and _NOTE.match(" ".join(row))
            previous = line
            if is_comment or is_note or self._is_rule_or_header(row):
                self._text.note_skipped(line, " ".join(row))
            elif self._is_split_wrongly(row):
                raise InputError(
                    f'{self._text.name}, line {line}: "{self._separator}" splits it into '
                    f"{len(row)} cells, not {self._width}: {cut.shown_row(row)}. Put quotes around "
                    "a cell that holds one, or separate the columns with tabs."
                )
            else:
                yield line, row

    def _is_rule_or_header(self, row: list[str]) -> bool:
        """Return whether a row of several cells holds only dashes, or repeats the header."""
        return len(row) > 1 and (row == self._header or not "".join(row).strip(_DASHES))

    def _is_split_wrongly(self, row: list[str]) -> bool:
        """Return whether a row's width shows that a separator stood within a cell."""
        if self._separator == "\t" or self._is_ragged or len(row) == self._width:
            return False
        if self._separator != " ":
            return len(row) > self._width
        has_scores = self._width > _HYPERLEX_COLUMNS
        return not (has_scores and all(map(is_number, row[_HYPERLEX_COLUMNS:])))


def _have_row_names(rows: list[RawRow]) -> bool:
    """Return whether each row starts with a number or a quoted name of its own, as R writes."""
    return len({row.cells[0] for row in rows if re.match(r'\d+$|"', row.cells[0])}) == len(rows)


def _are_quoted(header: list[str], data: list[RawRow]) -> bool:
    """Return whether a program quoted the header's names, or the numbers in the first row.

    Between tabs a query may well be a phrase, but no one types quotes around a name or a count.
    """
    numbers = [cell for row in data[:1] for cell in row.cells[1:] if is_number(cell)]
    return any(cells and all(c[:1] in ("", '"') for c in cells) for cells in (header, numbers))
