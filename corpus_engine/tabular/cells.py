"""From a file to rows of cells: its text, its separator and its quote marks.

Cells are cut by a regular expression. `csv` cannot say whether a cell was quoted, which tells a
phrase from an AND, and it reads a long cell only after a change to the whole process's limit.
"""

import hashlib
import io
import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeAlias

from corpus_engine import decoding
from corpus_engine.errors import InputError
from corpus_engine.outputs import note_input
from corpus_engine.paths import PathLike

MAX_BYTES = 1_000_000_000
MAX_ROW_LENGTH = 50_000_000
WHOLE_LINES = "\0"
"""The separator of a file with one column: a character that no text holds."""
ALIGNED = "  "
"""The separator of columns that are lined up with spaces."""
COMMENT = re.compile(r" *+(?:#(?: |$)|```|[-=|:+ ]{4,}+$)", re.MULTILINE)
"""Starts a line that is no row: `#` and a space, a code fence, or a ruled line."""
# Quote marks inside a quoted cell are doubled, or by R given a backslash.
QUOTED_CELL = re.compile(r'"(?P<doubled>(?:[^"]++|"")*+)"|"(?P<escaped>(?:[^"\\]++|\\.)*+)"')

_BLOCK_BYTES = 1 << 20
_LONGEST_QUOTED_CELL = 8 * _BLOCK_BYTES
"""A quote mark that is still open after so many characters is taken for mere text."""
_SKIPPED_ROWS_SHOWN = 3
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# The first tier that most lines hold wins, so commas in a tab-separated file are text.
_SEPARATOR_TIERS = ("\t", ";,|", ":", [ALIGNED], " ")
# No mark separates cells within a quoted cell or a number, nor in two URLs side by side.
_QUOTED_OR_NUMBER = re.compile(r'"[^"]*"|(?<![\w,.])(?!^[\d.,]+$)\d[\d.]*+(?:,\d+)+(?![\w,])')
_TWO_IDENTIFIERS = re.compile(r"^[^\s,;]+:\S++ +[^\s,;]+:\S+")
_ALL_QUOTES_DOUBLED = re.compile(r'(?:[^"]*+""[^"]++"")++[^"]*+')
_GUARDED_FORMULA = re.compile(r"""'\s*[-=+@"]""")


@dataclass(frozen=True)
class Pasted:
    """Text that is read as if it were a file's content."""

    text: str
    name: str = "the pasted text"


File: TypeAlias = PathLike | Pasted
"""A path, `-` for standard input, or pasted text."""


class InputText:
    """A file's text, read once in blocks of whole lines. A workbook reads as tab-separated."""

    def __init__(self, file: File, encoding: str | None = None, limit: float = MAX_BYTES) -> None:
        given = file.name if isinstance(file, Pasted) else os.fspath(file)
        self.name = "standard input" if given == "-" else given
        self.suffix = Path(decoding.without_compression_suffix(given)).suffix.lower()
        self.worksheet = ""
        """The name of the worksheet that was read, if the file is a workbook."""
        self._skipped_count = 0
        self._skipped_shown: list[str] = []
        self._digest = hashlib.sha256()
        self._blocks = self._regroup_by_rows(self._read_text(file, encoding, limit))
        self.head = next(self._blocks, "")
        """The first block, by which to recognise the layout."""

    def __iter__(self) -> Iterator[str]:
        return chain([self.head], self._blocks)

    @property
    def checksum(self) -> str:
        """The SHA-256 of the bytes that have been read."""
        return self._digest.hexdigest()

    def note_skipped(self, line: int, text: str) -> None:
        """Record that a row is passed over, so that `skipped_summary` tells the user."""
        self._skipped_count += 1
        if self._skipped_count <= _SKIPPED_ROWS_SHOWN:
            self._skipped_shown.append(f'{line} "{shortened(text)}"')

    @property
    def skipped_summary(self) -> str:
        """The clause that lists the rows that were passed over. It is empty if none was."""
        if not self._skipped_count:
            return ""
        more = ", ..." if self._skipped_count > _SKIPPED_ROWS_SHOWN else ""
        return f"; passed over {self._skipped_count:,}: line {', '.join(self._skipped_shown)}{more}"

    def _read_text(self, file: File, encoding: str | None, limit: float) -> Iterable[str]:
        """Return the file's text in pieces that may end anywhere, with `\\n` for each line end."""
        if isinstance(file, Pasted):
            self._digest.update(file.text.encode(errors="replace"))
            return [re.sub(r"\r\n?", "\n", file.text)]
        blocks = self._read_bytes(file, limit)
        first = next(blocks, b"")
        if first.startswith(_WORKBOOK_SIGNATURES):
            return [self._workbook_text(b"".join([first, *blocks]))]
        return decoding.decode_file(chain([first], blocks), self.name, encoding)

    def _read_bytes(self, file: PathLike, limit: float) -> Iterator[bytes]:
        """Yield the file's bytes, decompressed, and add them to the checksum."""
        note_input(file)
        is_piped = file == "-"
        if is_piped and sys.stdin is None:
            raise InputError("standard input is closed. Pipe the rows in, or name their file.")
        path = Path(os.path.expanduser(file))  # noqa: PTH111 - Path raises on an unknown ~user.
        try:
            opener = nullcontext(sys.stdin.buffer) if is_piped else decoding.open_decompressed(path)
            with opener as stream:
                stored_size, size = 0 if is_piped else path.stat().st_size, 0
                for block in decoding.read_blocks(stream, _BLOCK_BYTES):
                    size += len(block)
                    if max(stored_size, size) > limit:
                        raise InputError(
                            f"{self.name} is past the limit of {limit:,} bytes. Split it."
                        )
                    self._digest.update(block)
                    yield block
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}. Check the path.") from None
        except decoding.DamagedStream as error:
            raise InputError(f"cannot read {file}: {error}. Copy it again.") from None

    def _regroup_by_rows(self, pieces: Iterable[str]) -> Iterator[str]:
        """Yield the text in blocks that end with a line, and if possible outside a quoted cell."""
        rest, line = "", 1
        for piece in pieces:
            # The cut trails one piece behind, so that a small file is one block.
            end = rest.rfind("\n") + 1
            is_in_quotes = '"' in rest and rest.count('"', 0, end) % 2
            if end and (not is_in_quotes or end > _LONGEST_QUOTED_CELL):
                yield _normalized(rest[:end])
                rest, line = rest[end:], line + rest.count("\n")
            elif len(rest) > MAX_ROW_LENGTH:
                raise InputError(
                    f"{self.name}, line {line}: the row is past the limit of "
                    f"{MAX_ROW_LENGTH:,} characters. Give each item a line of its own."
                )
            if "\0" in piece:
                raise InputError(
                    f"{self.name} holds zero bytes, so it is not text in that encoding. "
                    'Save it as UTF-8 or .xlsx, or try `encoding="utf-16-le"`.'
                )
            rest += piece
        if rest:
            yield _normalized(rest.removesuffix("\n") + "\n")

    def _workbook_text(self, content: bytes) -> str:
        """Return as TSV the first visible worksheet that is more than a cover note."""
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(content))
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            names = shown or book.sheet_names
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            sheet = max(sheets, key=lambda s: (s.width > 1, s.height > 1, s.height > 0))
            self.worksheet, self.suffix = sheet.name, ".xlsx"
            rows = sheet.to_python(skip_empty_area=False)
        except (CalamineError, ValueError) as error:
            raise InputError(
                f"{self.name} is not a readable workbook ({error}). Save it again as .xlsx."
            ) from None
        return "".join("\t".join(map(_text_as_typed, row)) + "\n" for row in rows)


def _text_as_typed(value: object) -> str:
    """Return what was typed into a cell, before a spreadsheet made it a boolean or a float."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return re.sub(r"[\t\r\n]", " ", str(value))


def _normalized(text: str) -> str:
    """Return text with composed letters, and no byte-order marks or no-break spaces."""
    return unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\xa0", " "))


def shortened(text: str) -> str:
    """Return text cut to a length that suits a message."""
    text = " ".join(text[:200].split())
    return text if len(text) <= 40 else f"{text[:37]}..."


def shown_row(cells: list[str]) -> str:
    """Return a row as a message shows it: `[car | auto]`."""
    return f"[{' | '.join(map(shortened, cells[:12]))}{' | ...' if cells[12:] else ''}]"


def find_separator(lines: list[str]) -> str:
    """Return the separator that most of a file's first lines hold, or else `WHOLE_LINES`."""
    starts = (line[:2_000].strip(" ") for line in lines)
    masked = [_TWO_IDENTIFIERS.sub("_ _", _QUOTED_OR_NUMBER.sub("_", line)) for line in starts]
    if masked and "\t" in masked[0].strip():
        return "\t"
    below_any_title = [line.rstrip() for line in masked[len(masked) // 2 :]]
    for tier in _SEPARATOR_TIERS:
        best = max(tier, key=lambda mark: sum(mark in line for line in masked))
        if 2 * sum(best in line for line in below_any_title) > len(below_any_title):
            return best
    return WHOLE_LINES


class RawRow(NamedTuple):
    """A row as it was cut, with its quote marks. A comment is one cell."""

    line: int
    cells: list[str]
    is_comment: bool = False


def split_rows(
    text: str, separator: str, line: int = 1, *, bare_width: int = 2, comments: bool = True
) -> Iterator[RawRow]:
    """Cut text that ends with a line end into rows, of which the first is on `line`.

    Many programs write TSV with no quoting, so quote marks never join lines that each have
    `bare_width` tab-separated cells or more.
    """
    start = 0
    while start < len(text):
        written = text[start : text.index("\n", start)]
        if comments and COMMENT.match(written):
            row = RawRow(line, [written], is_comment=True)
        else:
            row = RawRow(line, written.split(None if separator == " " else separator))
            if '"' in written and separator != WHOLE_LINES:
                cells, end = _split_quoted_row(text, start, separator)
                if not (separator == "\t" and _are_bare_rows(text[start:end], bare_width)):
                    row, written = RawRow(line, cells), text[start:end]
                    line += written.count("\n")
        yield row
        start, line = start + len(written) + 1, line + 1


def _split_quoted_row(text: str, start: int, separator: str) -> tuple[list[str], int]:
    """Return the cells of the row at `start`, heeding quote marks, and where its last line ends."""
    mark = re.escape(separator)
    cell = rf" *+(?P<cell>(?:{QUOTED_CELL.pattern})|[^{mark}\n]*+)(?: *+(?P<end>\r?\n)| *{mark})"
    cells = []
    for found in re.compile(cell).finditer(text, start):
        cells.append(found["cell"])
        if found["end"]:
            break
    return cells, found.end() - 1


def _are_bare_rows(text: str, width: int) -> bool:
    """Return whether what quote marks would make one row is tab-separated rows with no quoting."""
    lines = text.split("\n")
    is_tokenized = '\t" ' in lines[0]  # In running text, as in SCWS's contexts.
    return (len(lines) > 1 or is_tokenized) and all(s.count("\t") >= width - 1 for s in lines)


def cell_text(cell: str, is_csv: bool = False) -> str:
    """Return a cell without its padding, our guard against formulas, or a program's quote marks.

    In CSV, quote marks around a cell are always the program's. Elsewhere they make a phrase,
    unless the cell itself shows that it needed them. No other row has a say.
    """
    cell = cell.strip()
    if cell[:1] == "'" and _GUARDED_FORMULA.match(cell):
        return cell[1:]
    if '"' not in cell:
        return cell
    if quoted := QUOTED_CELL.fullmatch(cell):
        doubled, escaped = quoted.groups()
        inner = doubled.replace('""', '"') if escaped is None else escaped.replace('\\"', '"')
        needs_quotes = '"' in inner or not inner.isprintable()
        return cell_text(inner) if is_csv or needs_quotes else cell
    return cell.replace('""', '"') if _ALL_QUOTES_DOUBLED.fullmatch(cell) else cell


def row_texts(cells: list[str], is_csv: bool = True) -> list[str]:
    """Return the `cell_text` of each cell in a row, without the empty ones at its end."""
    texts = [cell_text(cell, is_csv) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def column_texts(cells: list[str]) -> list[str]:
    """Return the `cell_text` of each cell in a column, with no Python call for a plain cell."""
    texts = [*map(str.strip, cells)]
    joined = "\n" + "\n".join(texts)
    if '"' not in joined and ("'" not in joined or "\n'" not in joined):
        return texts
    return [cell_text(text) if '"' in text or text[:1] == "'" else text for text in texts]


def unquoted(cell: str) -> str:
    """Return literal text without the quote marks around it."""
    is_wrapped = cell[:1] == '"' == cell[-1:] and cell.count('"') == 2
    return cell[1:-1].strip() if is_wrapped else cell
