"""CSV and TSV.

Arrow parses a chunk whole. It would let a stray quote mark swallow rows, so it gets only chunks
whose quoting is sound. The others are gone through row by row, which also finds a fault's place.
"""

import logging
import re
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpus_engine.corpus.columns import (
    ColumnChoice,
    choose_columns,
    document_of_record,
    documents_of_batch,
)
from corpus_engine.corpus.parts import NotACorpus, Options, ParsedItem, Part, offsets_of
from corpus_engine.corpus.streams import Chunk, Stream, chunk_parts, is_utf8
from corpus_engine.tabular.cells import (
    QUOTED_CELL,
    RawRow,
    cell_text,
    shortened,
    shown_row,
    split_rows,
)
from corpus_engine.tabular.header import HeaderFinder, HeaderNames
from corpus_engine.tabular.sheet import name_key

_SEPARATORS = "\t,;|\x1f"
"""The last, which no text holds, is that of a table with one column."""
_USUAL_NAMES = ("id", "title", "url", "text", "body", "content", "abstract", "label", "date")
_SAMPLE_ROWS = 60


class _Layout(NamedTuple):
    """How one table is written, and which of its columns are wanted."""

    separator: str
    names: list[str]
    columns: ColumnChoice
    header: bytes
    """As it stands in the file, where it comes again if files were joined."""
    is_bare: bool
    """Whether a quote mark may be mere text. Many programs write TSV with no quoting at all."""


def read_csv(stream: Stream, options: Options) -> Iterator[Part]:
    """Cut a table into parts, with a document for each row."""
    file, wanted = stream.file.name, options.text_columns or ("text",)
    separator, rows, has_header = _find_table(stream, wanted)
    names = _column_names(rows, has_header, options, file)
    columns, titles = choose_columns(names, options, file), rows[0].line - 1
    if options.is_sole_input:  # A folder may hold thousands of tables.
        summary = f"the text in column {' and '.join(columns.texts)}; "
        summary += "below a header" if has_header else "no header"
        summary += f"; passed over the lines up to {titles}" if titles else ""
        logging.getLogger("hitcount").info("reading %s as a table: %s", file, summary)
    header_lines = 1 + "".join(rows[0].cells).count("\n") if has_header else 0
    above_data = stream.head.split(b"\n")[: titles + header_lines]
    header = b"\n".join(above_data[titles:]).rstrip()
    is_bare = separator == "\t" and options.input_format != "csv"
    parse = partial(_parse_rows, _Layout(separator, names, columns, header, is_bare))
    start = sum(len(line) + 1 for line in above_data)
    return chunk_parts(stream, options, parse, partial(last_row_start, separator), start)


def _column_names(rows: list[RawRow], has_header: bool, options: Options, file: str) -> list[str]:
    """Return each column's name, or its number if it has no name or was chosen by that."""
    names = [cell_text(cell, is_csv=True) for cell in rows[0].cells]
    keys = {*map(name_key, names)} if has_header else set()
    for wanted in options.text_columns or ("text",):
        if name_key(wanted) not in keys and not wanted.isdecimal():
            found = ", ".join(map(shortened, names[:20]))
            advice = _text_column_advice(names, rows, has_header)
            raise NotACorpus(f'{file} has no column "{wanted}" (it has: {found}). {advice}')
    by_number = {*options.text_columns, *options.fields} - keys
    return [
        name if has_header and str(number) not in by_number else str(number)
        for number, name in enumerate(names, 1)
    ]


def _find_table(stream: Stream, wanted: tuple[str, ...]) -> tuple[str, list[RawRow], bool]:
    """Return a table's separator, its first rows, and whether they start with a header."""
    head = stream.head.decode("utf-8", "replace") + "\n"
    tables: dict[tuple[bool, ...], tuple[str, list[RawRow], bool]] = {}
    for separator in _SEPARATORS:
        cut = islice(split_rows(head, separator, comments=False), _SAMPLE_ROWS)
        rows = [row for row in cut if not re.fullmatch(r'(sep=.?)?[\s",;`]*', "".join(row.cells))]
        if not rows:
            raise NotACorpus(f"{stream.file.name} has no header and no rows.")
        at = HeaderFinder(rows, HeaderNames(_USUAL_NAMES, wanted)).find_header()
        rows = rows[at:]
        widths = [len(row.cells) for row in rows]
        is_named = at is not None and HeaderNames((), wanted).are_in(rows[0].cells)
        is_split = widths[0] > 1 and 2 * widths.count(widths[0]) >= len(widths)
        # Of the separators that fit equally well, the first stays.
        tables.setdefault((is_named, is_split, widths[0] == 1), (separator, rows, at is not None))
    return tables[max(tables)]


def _text_column_advice(names: list[str], rows: list[RawRow], has_header: bool) -> str:
    """Return advice that names the column with the most words, and shows the first rows."""
    texts = [" ".join(row.cells[at] for row in rows if row.cells[at:]) for at in range(len(names))]
    at = max(range(len(names)), key=lambda at: len(re.findall(r"[^\W\d]+", texts[at])))
    advice = f"It has no header, so try `text_columns={at + 1}`."
    if has_header or len(names[at].split()) == 1:
        advice = f'Try `text_columns="{names[at][:40]}"`.'
        advice += "" if has_header else f" If it has no header, try `text_columns={at + 1}`."
    return f"{advice} It starts: {' '.join(shown_row(row.cells) for row in rows[:2])}"


def _parse_rows(layout: _Layout, chunk: Chunk) -> Iterator[ParsedItem]:
    """Yield a chunk's documents, by Arrow if it can be trusted with them."""
    is_valid = is_utf8(chunk.data)
    table = _parse_at_once(layout, chunk.data) if is_valid else None
    if table is None or _has_rows_to_skip(layout, table, chunk.data):
        yield from _parse_row_by_row(layout, chunk, is_valid)
    else:
        for batch in table.to_batches():
            yield from documents_of_batch(batch, layout.columns, lambda row: chunk.where(0))


def _has_rows_to_skip(layout: _Layout, table: pa.Table, data: bytes) -> bool:
    """Return whether Arrow may have read a repeated header, or bare separators, as a document."""
    if len(layout.names) == 1:
        return False
    bare_row = layout.separator.encode() * (len(layout.names) - 1)
    # The search for such a row is slow, and needless if every row has text.
    texts = table[layout.columns.texts[0]].chunks
    has_empty_text = not all(np.diff(offsets_of(each)).all() for each in texts if len(each))
    has_bare_row = has_empty_text and (data.startswith(bare_row) or b"\n" + bare_row in data)
    return has_bare_row or bool(layout.header and layout.header in data)


def _parse_at_once(layout: _Layout, data: bytes) -> pa.Table | None:
    """Return the rows as a table, or None if they must be gone through one by one."""
    table = (
        _parse_with_arrow(layout, data, '"') if is_soundly_quoted(layout.separator, data) else None
    )
    if layout.is_bare and (table is None or len(table) < data.count(b"\n", 0, -1) + 1):
        # Where every line is a whole row, a quote mark that seems to join some is only text.
        lines = _parse_with_arrow(layout, data, False)
        if lines is not None and (table is None or len(lines) > len(table)):
            return lines
    return table


def _parse_with_arrow(layout: _Layout, data: bytes, quote: str | bool) -> pa.Table | None:
    """Return the wanted columns as Arrow parses them, or None if it cannot."""
    import pyarrow.csv as arrow

    wanted = layout.columns.names
    try:
        return arrow.read_csv(
            pa.BufferReader(data),
            arrow.ReadOptions(
                column_names=layout.names, use_threads=False, block_size=len(data) + 1
            ),
            arrow.ParseOptions(delimiter=layout.separator, quote_char=quote),
            arrow.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(wanted, pa.large_string()),
                include_columns=wanted,
            ),
        )
    except pa.ArrowInvalid:
        return None


def _parse_row_by_row(layout: _Layout, chunk: Chunk, is_valid: bool) -> Iterator[ParsedItem]:
    """Yield a document for each row, or its fault. `is_valid` says that all of it is UTF-8."""
    width, needed = len(layout.names), 1 + max(map(layout.names.index, layout.columns.texts))
    data = re.sub(rb"\r(?!\n)", b"\n", chunk.data)
    starts = [0, *accumulate(len(line) + 1 for line in data.split(b"\n"))]
    text = data.decode("utf-8", "surrogateescape") + "\n"
    bare_width = width if layout.is_bare else len(text)
    rows = split_rows(text, layout.separator, 0, bare_width=bare_width, comments=False)
    follows_unclosed = False
    for line, cells, _ in rows:
        start, joined = starts[line], "".join(cells)
        is_header = width > 1 and data[start : starts[line + 1]].rstrip() == layout.header
        if is_header or not joined.strip("` \t\r"):
            continue
        is_open = any(cell.startswith('"') and cell.count('"') % 2 for cell in cells)
        has_enough = len(cells) >= (width if follows_unclosed else needed)
        if is_open and joined.count('"') % 2 and not (layout.is_bare and len(cells) == width):
            follows_unclosed = True
            yield chunk.broken(start, "a quote mark opens a cell and does not close it")
        elif not is_valid and re.search("[\udc80-\udcff]", joined):
            yield chunk.undecodable(start)
        elif has_enough and not "".join(cells[width:]).strip():
            follows_unclosed = False
            record = dict(zip(layout.names, map(_without_quoting, cells), strict=False))
            yield document_of_record(record, chunk.options, partial(chunk.where, start))
        elif not follows_unclosed:  # Otherwise it is more of the cell that has been reported.
            plural = "s" if cells[1:] else ""
            yield chunk.broken(start, f"the row has {len(cells)} cell{plural}, not {width}")


def _without_quoting(cell: str) -> str:
    """Return a cell's text, without CSV's quote marks or the padding of an unquoted cell."""
    quoted = QUOTED_CELL.fullmatch(cell)
    if quoted and quoted["doubled"] is not None:
        return quoted["doubled"].replace('""', '"')
    return cell.removesuffix("\r").lstrip(" ")


class _QuoteRuns(NamedTuple):
    """The runs of quote marks, which tell without a loop which bytes lie inside quoted cells."""

    ends: NDArray[np.intp]
    """The offset after each run."""
    inside: NDArray[np.bool_]
    """Whether a quoted cell is open at the start, and then after each run."""
    closing: NDArray[np.bool_]
    """Whether each run closes a quoted cell."""


def _ends_a_cell(separator: str, codes: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Return for each byte whether it is the separator or a line end."""
    return (codes == ord(separator)) | (codes == ord("\n")) | (codes == ord("\r"))


def _quote_runs(separator: str, codes: NDArray[np.uint8]) -> _QuoteRuns:
    """Find the runs of quote marks in a chunk's bytes."""
    quotes = np.flatnonzero(codes == ord('"'))
    starts = quotes[np.diff(quotes, prepend=-2) > 1]
    ends = quotes[np.diff(quotes, append=len(codes) + 1) > 1] + 1
    odd = (ends - starts) & 1 == 1
    at_edge = (starts == 0) | _ends_a_cell(separator, codes[starts - 1])
    # An odd run after a separator opens or closes a cell. Any other odd run leaves none open.
    flips = np.cumsum(odd & at_edge)
    inside = np.r_[False, (flips - np.maximum.accumulate(flips * (odd & ~at_edge))) & 1 == 1]
    return _QuoteRuns(ends, inside, ~inside[1:] & (inside[:-1] | at_edge))


def is_soundly_quoted(separator: str, data: bytes) -> bool:
    """Return whether every cell that starts with a quote mark ends with the one that closes it."""
    codes = np.frombuffer(data, np.uint8)
    runs = _quote_runs(separator, codes)
    after = runs.ends[runs.closing & (runs.ends < len(codes))]
    return not runs.inside[-1] and bool(_ends_a_cell(separator, codes[after]).all())


def last_row_start(separator: str, data: bytes) -> int:
    """Return the offset after the last line end that is outside any quoted cell."""
    runs = _quote_runs(separator, np.frombuffer(data, np.uint8))
    edges = np.r_[0, runs.ends, len(data)]
    for gap in np.flatnonzero(~runs.inside)[::-1]:
        if (found := data.rfind(b"\n", edges[gap], edges[gap + 1])) >= 0:
            return found + 1
    return 0
