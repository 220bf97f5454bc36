"""A record on disk: its rows, the run that rides beside them, and the checksum over both.

A record is a plain rectangle of counts, because that is what survives pandas and spreadsheets.
The provenance is JSON in one cell. The run, which may be long, is JSON cut into numbered cells.
The checksum is a sum over the rows, so it still holds after they are sorted or saved again.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeAlias

from xxhash import xxh3_64_intdigest

from corpus_engine.analysis import TokenRule
from corpus_engine.errors import HitcountError, InputError, SourceError
from corpus_engine.outputs import spreadsheet_text
from corpus_engine.protocols import NoteKind
from corpus_engine.tabular import MAX_BYTES, Sheet

FORMAT = 2
COLUMNS = ("query", "hits", "total", "unit", "note", "note_kind", "provenance", "run")

CountRow: TypeAlias = tuple[str, int | None, str, str, str]
"""A key, its hits, its scope, and a note with its kind. A scope is a unit and any `[slice]`."""

# pandas or a spreadsheet would save these words back as a gap, a date, a truth or another number.
_FRAGILE = re.compile(
    r"(?i)null|none|nan?|inf|true|false|[0.]\d+|\d{12,}|\d+(?:[^\w ]|[eap]m?)[^_ ]*"
    r"|\d*(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\d+|\d+[a-z]{3,9}|[#'$(]\S*"
)
_BOOLEANS = {"TRUE": "true", "True": "true", "FALSE": "false", "False": "false"}
"""Format 1 did not guard these."""
_LONGEST_CELL = 30_000  # Excel's limit is 32,767.
_RUN_CELL = re.compile(r".{0,2000}?(?:[\]}],|$)|.{2000} *[^ ]")
"""JSON up to the end of the next list or object, so that each row of input has its own cell."""
_ROWS_AT_ONCE = 10_000
_WRONG_SHAPE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
"""What reading JSON raises if it is not what was written."""


@dataclass
class RecordedRun:
    """What a record holds beside its counts."""

    calls: list[dict[str, Any]] | None = None
    """The library calls, as `measures.experiments` describes them. Format 1 has None."""
    forms: dict[str, list[str]] = field(default_factory=dict)
    """The stemmed forms of each `language:word`."""
    inflections: dict[str, list[str]] = field(default_factory=dict)
    """The inflected forms of each word."""
    entries: dict[str, list[str] | None] = field(default_factory=dict)
    """By scope, what `Source.entries` gave."""
    groups: dict[str, dict[str, dict[str, list[Any]]]] = field(default_factory=dict)
    """By scope and field, the `values` and `totals` that `Source.count_by` gave."""
    slices: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By its conditions, each slice's fingerprint and size."""


@dataclass
class RunCells:
    """The cells that hold a run, parsed on demand: most replays need none of its rows of input."""

    record_name: str
    cells: list[str]

    @cached_property
    def run(self) -> RecordedRun:
        """The run that the cells hold. A part of the wrong type raises `SourceError`."""
        with _shape_checked(self.record_name):
            parts = _decode_run(self.cells)
            parts.pop("facts", None)
            if not all(isinstance(v, list if key == "calls" else dict) for key, v in parts.items()):
                raise TypeError
            return RecordedRun(**parts)


class CountColumns(NamedTuple):
    """A record's `CountRow`s column by column, which spares the garbage collector a tuple each."""

    keys: list[str]
    hits: list[int | None]
    scopes: list[str]
    notes: list[str]
    note_kinds: list[str]

    def rows(self) -> Iterator[CountRow]:
        return zip(*self, strict=True)


class CountRecord(NamedTuple):
    """A record as it was read."""

    facts: dict[str, Any]
    """The provenance."""
    run_cells: RunCells
    columns: CountColumns
    is_checked: bool
    """False only for format 1, where rows that were sorted cannot always be put back in order."""


class _Format1Row(NamedTuple):
    """A row of format 1, with the fields that ordered the rows first."""

    scope: str
    key: str
    stemmed_word: str
    query_cell: str
    hits: int | None
    note: str


def check_size(size: int) -> None:
    """Raise if a record of so many bytes would be too large to read back."""
    if size > MAX_BYTES:
        raise InputError(
            f"the record would be past the limit of {MAX_BYTES:,} bytes, and could not be "
            "replayed. Record fewer terms at a time."
        )


def write_record(
    out: BinaryIO, rows: Iterable[CountRow], facts: dict[str, Any], run: RecordedRun
) -> None:
    """Write a record. `facts` has its `unit`, and the `totals` of every scope."""
    facts = json.loads(json.dumps({"hitcount_record": FORMAT, **facts}, default=str))
    parts = {name: part for name, part in vars(run).items() if part or name == "calls"}
    if len(json.dumps(facts)) > _LONGEST_CELL:
        parts["facts"] = {key: facts.pop(key) for key in ("settings", "description")}
    run_cells, totals = _encode_run(parts), facts["totals"]

    def line(row: CountRow, provenance: str = "", run_cell: str = "") -> str:
        """Return a row as a line of TSV, guarded against spreadsheets."""
        key, hits, scope, note, kind = row
        query = f"'{key}" if " " not in key and _FRAGILE.fullmatch(key) else spreadsheet_text(key)
        remark = f"{spreadsheet_text(note)}\t{kind}" if note else "\t"
        count = "" if hits is None else hits
        return f"{query}\t{count}\t{totals[scope]}\t{scope}\t{remark}\t{provenance}\t{run_cell}\n"

    # The first rows carry the run's cells. Blank ones are added if there are too few.
    rows = iter(rows)
    carriers = list(islice(rows, len(run_cells)))
    carriers += [("", None, facts["unit"], "", "")] * (len(run_cells) - len(carriers))

    def write_top(checksum: str) -> None:
        """Write the header and the first row, whose length no checksum changes."""
        provenance = json.dumps(facts | {"checksum": checksum})
        out.write(
            ("\t".join(COLUMNS) + "\n" + line(carriers[0], provenance, run_cells[0])).encode()
        )

    write_top("0" * 16)
    for row, run_cell in zip(carriers[1:], run_cells[1:], strict=True):
        out.write(line(row, "", run_cell).encode())
    rows_hash = _hash_of_rows(carriers)
    while block := list(islice(rows, _ROWS_AT_ONCE)):
        check_size(out.tell())
        rows_hash += _hash_of_rows(block)
        out.write("".join(map(line, block)).encode())
    check_size(out.tell())
    out.seek(0)
    write_top(_checksum(facts, run_cells, rows_hash))


def starts_as_record(path: Path) -> bool:
    """Return whether a file begins byte for byte as a record does when it is written."""
    if not path.is_file():
        return False
    header = "\t".join(COLUMNS[:5]).encode() + b"\t"
    with path.open("rb") as file:
        return file.read(len(header)) == header and b'\t{"hitc' in file.read(4096)


def read_record(sheet: Sheet) -> CountRecord | None:
    """Return the record that a table holds, or None if it is anyone else's table."""
    cells = sheet.optional("provenance")
    marked = [row for row, cell in enumerate(cells) if "hitcount_record" in cell]
    if not marked:
        if sheet.find("note_kind") is not None and sheet.find("provenance") is not None:
            raise _changed_error(sheet.name, "has lost its provenance")
        return None
    if len(marked) > 1:
        raise sheet.fault(marked[1], "this joins two records. Keep them in files of their own.")
    facts = _read_provenance(sheet, marked[0], cells[marked[0]])
    with _shape_checked(sheet.name):
        if int(facts["hitcount_record"]) == 1:
            return _read_format_1(sheet, facts, marked[0])
        return _read_format_2(sheet, facts)


@contextmanager
def _shape_checked(name: str) -> Iterator[None]:
    """Report what the block raises on JSON of the wrong shape as a record that has changed."""
    try:
        yield
    except HitcountError:
        raise
    except _WRONG_SHAPE:
        raise _changed_error(name, "does not describe a run") from None


def _read_provenance(sheet: Sheet, row: int, cell: str) -> dict[str, Any]:
    """Return the facts in the provenance cell, once every row is seen to have their total."""
    try:
        facts: dict[str, Any] = json.loads(cell)
        if (version := int(facts["hitcount_record"])) > FORMAT:
            raise SourceError(
                f"{sheet.name} is in record format {version}, and this hitcount reads up to "
                f"format {FORMAT}. Upgrade hitcount."
            )
        totals = {scope: int(total) for scope, total in facts["totals"].items()}
        if facts["unit"] not in totals:
            raise ValueError
    except _WRONG_SHAPE:
        raise sheet.fault(
            row, "the provenance is damaged. Use the record as it was made."
        ) from None
    columns = sheet.optional("unit"), sheet.counts(sheet.require("total"))
    for scope, total in set(zip(*columns, strict=True)):
        if total is None or totals.get(scope) != total:
            reason = "the record is cut off in this row, or its total was changed. Copy it again."
            raise sheet.fault([*zip(*columns, strict=True)].index((scope, total)), reason)
    return facts


def _read_format_2(sheet: Sheet, facts: dict[str, Any]) -> CountRecord:
    """Read format 2, and raise unless it matches its checksum."""
    columns = _read_columns(sheet, sheet.optional("note_kind"))
    run_cells = list(filter(None, sheet.optional("run")))
    if _checksum(facts, run_cells, _hash_of_rows(columns.rows())) != facts.get("checksum"):
        raise _changed_error(sheet.name, "does not match its checksum")
    if "description" not in facts:  # It was too long for one cell, and so rides with the run.
        facts = facts | _decode_run(run_cells).get("facts", {})
    TokenRule(**facts["token_rule"])  # Raises here, where the fault is put down to the file.
    return CountRecord(facts, RunCells(sheet.name, run_cells), columns, is_checked=True)


def _read_format_1(sheet: Sheet, facts: dict[str, Any], provenance_row: int) -> CountRecord:
    """Read format 1, which has a SHA-256 of the rows below the first, as they were written."""
    kinds = [note and _format_1_kind(note) for note in sheet.optional("note")]
    columns, words = _read_columns(sheet, kinds), sheet.optional("forms")
    keys, hits, scopes, notes, _ = columns
    queries = zip(sheet.texts(sheet.require("query")), keys, strict=True)
    cells = [cell if cell[:1] == "'" else spreadsheet_text(key) for cell, key in queries]

    def rows() -> Iterator[tuple[Any, ...]]:
        """Yield the fields of `_Format1Row` for each row that the checksum covers."""
        every = zip(scopes, keys, words, cells, hits, notes, strict=True)
        return (row for at, row in enumerate(every) if at != provenance_row)

    def has_checksum(rows: Iterable[tuple[Any, ...]]) -> bool:
        """Return whether the rows, in this order, are those that were written."""
        return _format_1_checksum(rows, facts["totals"]) == facts.get("rows_checksum")

    is_checked = has_checksum(rows())
    if not is_checked and "rows_checksum" in facts:
        # Each unit's rows were written in order of their keys, and then the cells of any matrix.
        # Sorting loses the order only of conflicting wordings, or of a program's mix of the two.
        named = [*map(_Format1Row._make, rows())]
        is_checked = any(has_checksum(sorted(named, key=by)) for by in (_key_order, _matrix_order))
        if not is_checked and NoteKind.CONFLICT not in kinds:
            is_from_command = "command" in facts.get("settings", {})
            if is_from_command or _is_order_known(named, provenance_row):
                raise _changed_error(sheet.name, "does not match its checksum")
    stemmed = ((word, key) for word, key in zip(words, keys, strict=True) if word)
    forms = {word: key.replace("_", " ").split(" OR ") for word, key in stemmed}
    run_cells = RunCells(sheet.name, _encode_run({"forms": forms}))
    return CountRecord(facts | {"token_rule": {"version": 1}}, run_cells, columns, is_checked)


def _format_1_checksum(rows: Iterable[tuple[Any, ...]], totals: dict[str, int]) -> str:
    """Return the SHA-256 of rows as format 1 wrote them."""
    text = "".join(
        f"{cell}\t{'' if hits is None else hits}\t{totals[scope]}\t{scope}\t"
        f"{note and spreadsheet_text(note)}\t{word}\t\n"
        for scope, _, word, cell, hits, note in rows
    )
    return hashlib.sha256(text.encode()).hexdigest()


def _format_1_kind(note: str) -> str:
    """Return the kind of a note from its wording, as format 1 has no column for it."""
    return NoteKind.CONFLICT if note.startswith("equivalent queries for") else NoteKind.REMARK


def _key_order(row: _Format1Row) -> tuple[str, str, str]:
    """Return a row's place in format 1, if no count came from a matrix."""
    return row.scope, row.key, row.stemmed_word


def _matrix_order(row: _Format1Row) -> tuple[str, bool, str, str]:
    """Return a row's place in format 1, if every joint count of two terms came from a matrix."""
    if not _may_be_matrix_cell(row):
        return row.scope, False, row.key, row.stemmed_word
    a, b = row.key.split(" AND ")
    return row.scope, True, a.strip("()"), b.strip("()")


def _may_be_matrix_cell(row: _Format1Row) -> bool:
    return row.key.count(" AND ") == 1


def _is_order_known(rows: Sequence[_Format1Row], provenance_row: int) -> bool:
    """Return whether sorting cannot have hidden the order in which the rows were written.

    That is so if none can be a matrix's cell, or if they stand as only format 1 would put them:
    keys in order, and then cells in order that start again from an earlier key.
    """
    if not any(map(_may_be_matrix_cell, rows)):
        return True
    steps = enumerate(pairwise(map(_key_order, rows)), 1)
    cells = rows[next((at for at, (above, below) in steps if above > below), len(rows)) :]
    places = [*map(_matrix_order, cells)]
    are_cells = bool(cells) and all(map(_may_be_matrix_cell, cells))
    return provenance_row == 0 and are_cells and places == sorted(places)


def _read_columns(sheet: Sheet, note_kinds: list[str]) -> CountColumns:
    """Return the columns that both formats have, with the keys' guards taken off."""
    keys = [
        cell[1:] if cell[:1] == "'" and _FRAGILE.fullmatch(cell, 1) else _BOOLEANS.get(cell, cell)
        for cell in sheet.texts(sheet.require("query"))
    ]
    hits, scopes = sheet.counts(sheet.require("hits")), sheet.optional("unit")
    return CountColumns(keys, hits, scopes, sheet.optional("note"), note_kinds)


def _checksum(facts: dict[str, Any], run_cells: list[str], rows_hash: int) -> str:
    """Return the sum of the hashes of the facts, the run and the rows, as 16 hex digits."""
    provenance = json.dumps({name: fact for name, fact in facts.items() if name != "checksum"})
    return f"{(_sum_of_hashes([provenance, *run_cells]) + rows_hash) % 2**64:016x}"


def _hash_of_rows(rows: Iterable[CountRow]) -> int:
    """Add up the rows' hashes. Of a note only the letters count, as saving may change its marks."""
    return _sum_of_hashes(
        f"{key}\t{hits}\t{scope}\t{note and f'{kind}:{_letters_and_digits(note)}'}"
        for key, hits, scope, note, kind in rows
    )


def _sum_of_hashes(texts: Iterable[str]) -> int:
    return sum(map(xxh3_64_intdigest, map(str.encode, texts)))


def _letters_and_digits(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _encode_run(parts: dict[str, Any]) -> list[str]:
    """Return a run as numbered cells of JSON, such as `2=['dog','cat'],`.

    Apostrophes stand for its quote marks, which programs that save tables treat differently.
    """
    text = json.dumps(parts, ensure_ascii=False, separators=(",", ":"))
    if not text.isprintable():
        text = "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)
    text = text.replace("'", r"\u0027").replace('"', "'")
    return [f"{at}={piece}" for at, piece in enumerate(filter(None, _RUN_CELL.findall(text)), 1)]


def _decode_run(cells: list[str]) -> dict[str, Any]:
    """Return the run that `_encode_run` cut into cells, whatever order they are now in."""
    pieces = [""] * len(cells)
    for cell in cells:
        number, _, piece = cell.partition("=")
        pieces[int(number) - 1] = piece
    return dict(json.loads("".join(pieces).replace("'", '"')))


def _changed_error(name: str, how: str) -> SourceError:
    """Return the error for a record that is no longer as it was written."""
    return SourceError(
        f"the record {name} {how}: rows were changed, added or lost. Use it as it was made. "
        "To use edited counts as a plain table, delete its provenance column."
    )
