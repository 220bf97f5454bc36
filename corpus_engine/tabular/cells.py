"""From a file to rows of cells: its text, its separator, its quote marks and its numbers.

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

from corpus_engine.decoding import SUFFIXES, DamagedStream, decode, open_decompressed, undecodable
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

_BLOCK_BYTES = 1 << 20
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# The first tier that most lines hold wins, so commas in a tab-separated file are text.
_SEPARATOR_TIERS = ("\t", ";,|", ":", [ALIGNED], " ")
# A quoted cell, a number with commas in it, and two identifiers or URLs side by side.
_NO_SEPARATOR = re.compile(r'"[^"]*"|(?<![\w,.])(?!^[\d.,]+$)\d[\d.]*+(?:,\d+)+(?![\w,])')
_IDENTIFIERS = re.compile(r"^[^\s,;]+:\S++ +[^\s,;]+:\S+")
# Quote marks inside a quoted cell are doubled, or by R given a backslash.
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"|"((?:[^"\\]++|\\.)*+)"')
_ALL_DOUBLED = re.compile(r'(?:[^"]*+""[^"]++"")++[^"]*+')
_GUARDED = re.compile(r"""'\s*[-=+@"]""")

_GAPS = frozenset(("", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none"))
_NUMBER = re.compile(r"[-+]?(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?|[-+]?inf(?:inity)?")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ '’_](?=\d{3}(?!\d))")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+") for mark in ",."}


@dataclass(frozen=True)
class Pasted:
    """Text that is read as if it were a file's content."""

    text: str
    name: str = "the pasted text"


File: TypeAlias = PathLike | Pasted
"""A path, `-` for standard input, or pasted text."""


class RawRow(NamedTuple):
    """A row as it was cut, with its quote marks. A comment is one cell."""

    number: int
    cells: list[str]
    is_comment: bool = False


def checksum(path: PathLike) -> str:
    """The SHA-256 of a file that is not read as a table."""
    try:
        with Path(path).expanduser().open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None


class InputText:
    """A file's text, read once in blocks of whole lines. A workbook reads as tab-separated."""

    def __init__(self, file: File, encoding: str | None = None, limit: float = MAX_BYTES) -> None:
        given = file.name if isinstance(file, Pasted) else os.fspath(file)
        self.name = "standard input" if given == "-" else given
        path = Path(given.lower())
        self.suffix = Path(path.stem).suffix if path.suffix in SUFFIXES else path.suffix
        self.worksheet = ""
        self._skipped = 0
        self._first_skipped: list[str] = []
        self._digest = hashlib.sha256()
        self._blocks = self._whole_lines(self._texts(file, encoding, limit), encoding)
        self.head = next(self._blocks, "")
        """The first block, by which to recognise the layout."""

    def __iter__(self) -> Iterator[str]:
        return chain([self.head], self._blocks)

    @property
    def checksum(self) -> str:
        """The SHA-256 of the bytes that have been read."""
        return self._digest.hexdigest()

    def skip(self, line: int, text: str) -> None:
        """Note a row that is passed over, so that the user is told."""
        self._skipped += 1
        if self._skipped <= 4:
            self._first_skipped += ["..." if self._skipped == 4 else f'{line} "{shortened(text)}"']

    @property
    def passed_over(self) -> str:
        """The end of a sentence on how the file was read, if any row was passed over."""
        shown = f"; passed over {self._skipped:,}: line {', '.join(self._first_skipped)}"
        return shown if self._skipped else ""

    def _texts(self, file: File, encoding: str | None, limit: float) -> Iterator[str]:
        """Yield the file's text in pieces that may end anywhere."""
        if isinstance(file, Pasted):
            self._digest.update(file.text.encode(errors="replace"))
            yield file.text
            return
        chunks = self._chunks(file, limit)
        first = next(chunks, b"")
        if first.startswith(_WORKBOOK_MAGIC):
            yield self._workbook_text(b"".join([first, *chunks]))
        else:
            yield from decode(chain([first], chunks), encoding)[0]

    def _chunks(self, file: PathLike, limit: float) -> Iterator[bytes]:
        """Yield the file's bytes, decompressed, and add them to the checksum."""
        note_input(file)
        if file == "-" and sys.stdin is None:
            raise InputError("standard input is closed. Pipe the rows in, or name their file.")
        path = Path(os.path.expanduser(file))  # noqa: PTH111 - Path raises on an unknown ~user.
        try:
            opening = nullcontext(sys.stdin.buffer) if file == "-" else open_decompressed(path)
            with opening as stream:
                stored, size = 0 if file == "-" else path.stat().st_size, 0
                while chunk := stream.read(_BLOCK_BYTES):
                    size += len(chunk)
                    if max(stored, size) > limit:
                        raise InputError(
                            f"{self.name} is past the limit of {limit:,} bytes. Split it."
                        )
                    self._digest.update(chunk)
                    yield chunk
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}. Check the path.") from None
        except DamagedStream as error:
            raise InputError(f"cannot read {file}: {error}. Copy it again.") from None

    def _whole_lines(self, texts: Iterable[str], encoding: str | None) -> Iterator[str]:
        """Yield blocks that end with a line, and where they can, outside any quoted cell."""
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        rest, line = "", 1
        try:
            for text in texts:
                # The cut trails one block behind, so that a small file is one block.
                end = rest.rfind("\n") + 1
                if end and (rest.count('"', 0, end) % 2 == 0 or end > 8 * _BLOCK_BYTES):
                    yield _normalized(rest[:end])
                    rest, line = rest[end:], line + rest.count("\n")
                elif len(rest) > MAX_ROW_LENGTH:
                    raise InputError(
                        f"{self.name}, line {line}: the row is past the limit of "
                        f"{MAX_ROW_LENGTH:,} characters. Give each item a line of its own."
                    )
                rest += newlines.decode(text)
                if "\0" in text:
                    raise InputError(
                        f"{self.name} holds zero bytes, so it is not text in that encoding. "
                        'Save it as UTF-8 or .xlsx, or try `encoding="utf-16-le"`.'
                    )
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line += rest.count("\n") + (before.count(b"\n") or before.count(b"\r"))
            raise InputError(f"{self.name}, line {line}: {undecodable(encoding)}") from None
        if rest:
            yield _normalized(rest.removesuffix("\n") + "\n")

    def _workbook_text(self, content: bytes) -> str:
        """The text of the first visible worksheet that is more than a cover note."""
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
        return "".join("\t".join(map(_as_typed, row)) + "\n" for row in rows)


def _as_typed(value: object) -> str:
    """What was typed into a cell, before the spreadsheet made it a truth value or a float."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return re.sub(r"[\t\r\n]", " ", str(value))


def _normalized(text: str) -> str:
    """Text with composed letters, and no byte-order marks or no-break spaces."""
    return unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\xa0", " "))


def shortened(text: str) -> str:
    """Text cut to a length that suits a message."""
    text = " ".join(text[:200].split())
    return text if len(text) <= 40 else f"{text[:37]}..."


def find_separator(lines: list[str]) -> str:
    """The separator that most of a file's first lines hold, or else `WHOLE_LINES`."""
    starts = (line[:2_000].strip(" ") for line in lines)
    bare = [_IDENTIFIERS.sub("_ _", _NO_SEPARATOR.sub("_", line)) for line in starts]
    if bare and "\t" in bare[0].strip():
        return "\t"
    below_any_title = [line.rstrip() for line in bare[len(bare) // 2 :]]
    for tier in _SEPARATOR_TIERS:
        best = max(tier, key=lambda mark: sum(mark in line for line in bare))
        if 2 * sum(best in line for line in below_any_title) > len(below_any_title):
            return best
    return WHOLE_LINES


def split_rows(
    text: str, separator: str, number: int = 1, *, bare_width: int = 2, comments: bool = True
) -> Iterator[RawRow]:
    """Cut text that ends with a line end into rows, of which the first is on line `number`.

    Many programs write TSV with no quoting, so quote marks never join lines that each have
    `bare_width` tab-separated cells or more.
    """
    mark = re.escape(separator)
    cell = re.compile(rf" *+((?:{_QUOTED.pattern})|[^{mark}\n]*+)(?: *+(\r?\n)| *{mark})")
    start = 0
    while start < len(text):
        end = text.index("\n", start)
        line = text[start:end]
        if comments and COMMENT.match(line):
            yield RawRow(number, [line], is_comment=True)
            start, number = end + 1, number + 1
            continue
        cells, lines = line.split(None if separator == " " else separator), [line]
        if '"' in line and separator != WHOLE_LINES:
            found = [*_until_line_end(cell.finditer(text, start))]
            joined = text[start : found[-1].end() - 1].split("\n")
            are_rows = separator == "\t" and all(s.count("\t") >= bare_width - 1 for s in joined)
            is_tokenized = '\t" ' in line  # In running text, as in SCWS's contexts.
            if not (are_rows and (joined[1:] or is_tokenized)):
                cells, lines = [each[1] for each in found], joined
        yield RawRow(number, cells)
        start, number = start + sum(map(len, lines)) + len(lines), number + len(lines)


def _until_line_end(cells: Iterator[re.Match[str]]) -> Iterator[re.Match[str]]:
    """Yield the cells up to the one that ends a row."""
    for cell in cells:
        yield cell
        if cell[4]:
            return


def cell_text(cell: str, is_csv: bool = False) -> str:
    """A cell without its padding, our guard against formulas, or quote marks that a program added.

    In CSV, quote marks around a cell are always the program's. Elsewhere they make a phrase,
    unless the cell itself shows that it needed them. No other row has a say.
    """
    cell = cell.strip()
    if '"' not in cell and "'" not in cell:
        return cell
    if _GUARDED.match(cell):
        return cell[1:]
    if quoted := _QUOTED.fullmatch(cell):
        inner = quoted[1].replace('""', '"') if quoted[2] is None else quoted[2].replace('\\"', '"')
        is_needed = '"' in inner or not inner.isprintable()
        return cell_text(inner) if is_csv or is_needed else cell
    return cell.replace('""', '"') if _ALL_DOUBLED.fullmatch(cell) else cell


def unquoted(cell: str) -> str:
    """Literal text without the quote marks around it."""
    is_wrapped = cell[:1] == '"' == cell[-1:] and cell.count('"') == 2
    return cell[1:-1].strip() if is_wrapped else cell


def is_gap(cell: str) -> bool:
    """Whether a cell is empty, or says that it is, as `NA` does."""
    return _plain_number(cell) in _GAPS


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_plain_number(cell)))


def mostly_numbers(cells: Iterable[str]) -> bool:
    """Whether most of the cells that are no gaps are numbers."""
    numeric = [is_number(cell) for cell in cells if not is_gap(cell)]
    return 2 * sum(numeric) > len(numeric)


def to_float(cell: str, grouping: str = "") -> float:
    """The number, or `nan` for a gap. A lone comma or point is decimal, unless in `grouping`."""
    text = _plain_number(cell)
    if text in _GAPS:
        return float("nan")
    if not _NUMBER.fullmatch(text):
        raise ValueError(cell)
    for mark, decimal in (",.", ".,"):
        whole, point, fraction = text.partition(decimal)
        if _GROUPED[mark].fullmatch(whole) and (point or mark in grouping or text.count(mark) > 1):
            return float(f"{whole.replace(mark, '')}.{fraction}")
    return float(text.replace(",", "."))


def thousands_mark(cells: list[str]) -> str | None:
    """The mark that some cell, such as `1,234.5`, shows to group thousands; None if in doubt."""
    if not any("," in cell for cell in cells):
        return ""
    texts = [_plain_number(cell) for cell in cells]
    for mark, decimal in (",.", ".,"):
        if any(map(re.compile(rf"\{mark}\d{{3}}[\{mark}\{decimal}]").search, texts)):
            return mark
    could_group = all(_GROUPED[","].fullmatch(text) for text in texts if "," in text)
    is_large_or_pointed = re.compile(r"[^,]*\.[^,]*|\d{3}").fullmatch
    return None if could_group and any(map(is_large_or_pointed, texts)) else ""


def _plain_number(cell: str) -> str:
    """A cell with plain digits and signs, and no spaces between its thousands."""
    text = unicodedata.normalize("NFKC", unquoted(cell[:100])).lower().replace("−", "-")
    return _SPACED_THOUSANDS.sub("", text)
