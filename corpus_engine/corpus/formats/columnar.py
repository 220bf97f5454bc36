"""Parquet files, and the Arrow files of a folder saved by `datasets`."""

import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from corpus_engine.corpus import parts
from corpus_engine.corpus.columns import ColumnChoice, choose_columns, documents_of_batch
from corpus_engine.corpus.parts import Broken, Options, ParsedItem, Part, in_memory_parts, make_part
from corpus_engine.corpus.streams import InputFile, Stream
from corpus_engine.decoding import DamagedStream, as_file

_FAULTS = (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError, DamagedStream)
_MOST_PARTS_IN_A_GROUP = 16
"""The main process reads a row group of more parts than this, as workers cannot split one."""
_LEAST_ROW_BYTES = 32
"""Repeated texts are stored once, so many rows are much work however small they look."""
_MOST_BATCH_ROWS = 1 << 14
_FEATHER_START = b"ARROW1\0\0"


def _damaged(where: str, error: Exception) -> Broken:
    """Return a `Broken` record for a file that Arrow cannot read."""
    return Broken(where, f"the file is cut off or damaged ({str(error).strip().rstrip('.')})")


def _row_location(file: InputFile, first: int, row: int) -> str:
    """Return where a row is, for a message. `first` is its batch's offset in the file."""
    return f"{file.name}, row {first + row + 1}"


class _RowGroup(NamedTuple):
    """The piece of a Parquet file that is read as a whole."""

    number: int
    rows: range
    size: int
    """About how many bytes its wanted columns hold."""


def read_parquet(stream: Stream, options: Options) -> Iterator[Part]:
    """Cut a Parquet file into parts of whole row groups."""
    file = stream.file
    if not stream.is_plain:
        return in_memory_parts(_read_copy(stream, options), options)
    try:
        with _open_parquet(file.path) as parquet:
            return _parquet_parts(file, *_columns_and_groups(parquet, file, options), options)
    except _FAULTS as error:
        return in_memory_parts([_damaged(file.name, error)], options)


def parquet_size(file: InputFile, options: Options) -> int:
    """Return about how many bytes the wanted columns hold, or 0 if the file is damaged."""
    try:
        with _open_parquet(file.path) as parquet:
            return sum(group.size for group in _columns_and_groups(parquet, file, options)[1])
    except _FAULTS:
        return 0


def _read_copy(stream: Stream, options: Options) -> Iterator[ParsedItem]:
    """Yield the documents of a piped or compressed Parquet file, from a copy that can seek."""
    with tempfile.TemporaryFile() as copy:
        try:
            copy.writelines(stream.blocks)
        except DamagedStream as error:
            yield _damaged(stream.file.name, error)
        else:
            yield from parquet_documents(copy, stream.file, options)


def parquet_documents(handle: Any, file: InputFile, options: Options) -> Iterator[ParsedItem]:
    """Return the documents of an open Parquet file, of which only what they need is read."""
    try:
        parquet = _open_parquet(handle)
    except _FAULTS as error:
        return iter([_damaged(file.name, error)])
    return _read_groups(parquet, file, *_columns_and_groups(parquet, file, options))


def _open_parquet(source: Any) -> Any:
    """Open a Parquet file from a path or a handle, so that its checksums are verified."""
    import pyarrow.parquet as pq

    # Without a buffer, a whole column of a row group is loaded at once.
    return pq.ParquetFile(
        source, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
    )


def _columns_and_groups(
    parquet: Any, file: InputFile, options: Options
) -> tuple[ColumnChoice, list[_RowGroup]]:
    """Return the wanted columns of an open Parquet file, and its row groups."""
    columns = choose_columns(parquet.schema_arrow.names, options, file.name)
    names = {name.partition(".")[0] for name in columns.names}
    groups, rows = [], range(0)
    for number in range(parquet.num_row_groups):
        about = parquet.metadata.row_group(number)
        rows = range(rows.stop, rows.stop + about.num_rows)
        size = sum(
            column.total_uncompressed_size
            for column in map(about.column, range(about.num_columns))
            if column.path_in_schema.partition(".")[0] in names
        )
        groups.append(_RowGroup(number, rows, max(size, _LEAST_ROW_BYTES * len(rows))))
    return columns, groups


def _parquet_parts(
    file: InputFile, columns: ColumnChoice, groups: list[_RowGroup], options: Options
) -> Iterator[Part]:
    """Yield a part for each run of row groups that holds about `PART_BYTES`."""
    run, size = [], 0
    for group in groups:
        run.append(group)
        size += group.size
        if size >= parts.PART_BYTES or group is groups[-1]:
            find = partial(_open_and_read_groups, file, columns, run)
            if size > _MOST_PARTS_IN_A_GROUP * parts.PART_BYTES:
                yield from in_memory_parts(find(), options)
            else:
                yield make_part(find, size, (file, run), options)
            run, size = [], 0


def _open_and_read_groups(
    file: InputFile, columns: ColumnChoice, groups: list[_RowGroup]
) -> Iterator[ParsedItem]:
    """Open a Parquet file, and yield the documents of some of its row groups."""
    with _open_parquet(file.checked_path()) as parquet:
        yield from _read_groups(parquet, file, columns, groups)


def _read_groups(
    parquet: Any, file: InputFile, columns: ColumnChoice, groups: list[_RowGroup]
) -> Iterator[ParsedItem]:
    """Yield the documents of some row groups, and a `Broken` record for each damaged one."""
    for number, rows, size in groups:
        step = min(max(len(rows) * parts.PART_BYTES // max(size, 1), 1), _MOST_BATCH_ROWS)
        row = rows.start
        try:
            for batch in parquet.iter_batches(step, [number], columns.names, use_threads=False):
                yield from documents_of_batch(batch, columns, partial(_row_location, file, row))
                row += len(batch)
        except _FAULTS as error:
            yield _damaged(f"{file.name}, rows {row + 1} to {rows.stop}", error)


def read_arrow(stream: Stream, options: Options) -> Iterator[Part]:
    """Read an Arrow stream or a Feather file, which is a stream after eight bytes of its own."""
    file = stream.file
    source = pa.OSFile(file.path) if stream.is_plain else as_file(stream.blocks)
    try:
        source.read(len(_FEATHER_START) if stream.head.startswith(_FEATHER_START) else 0)
        table = pa.ipc.open_stream(source)
    except _FAULTS as error:
        return in_memory_parts([_damaged(_row_location(file, 0, 0), error)], options)
    columns = choose_columns(table.schema.names, options, file.name)
    return in_memory_parts(_read_batches(table, file, columns), options)


def _read_batches(table: Any, file: InputFile, columns: ColumnChoice) -> Iterator[ParsedItem]:
    """Yield the documents of an Arrow stream, and then a `Broken` record if it is damaged."""
    first = 0
    try:
        for batch in table:
            yield from documents_of_batch(batch, columns, partial(_row_location, file, first))
            first += len(batch)
    except _FAULTS as error:
        yield _damaged(_row_location(file, first, 0), error)
