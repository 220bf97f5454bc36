"""Parquet files, and the Arrow files of a folder saved by `datasets`."""

import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from corpus_engine.corpus import parts
from corpus_engine.corpus.columns import ColumnChoice, choose_columns, from_arrow
from corpus_engine.corpus.parts import Broken, Found, Options, Part, in_memory_parts, make_part
from corpus_engine.corpus.streams import InputFile, Stream
from corpus_engine.decoding import DamagedStream, as_file

_FAULTS = (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError, DamagedStream)
_PARTS_IN_A_GROUP = 16
"""The main process reads a row group of more parts than this, as workers cannot split one."""


def _damaged(where: str, error: Exception) -> Broken:
    """A `Broken` record for a file that Arrow cannot read."""
    return Broken(where, f"the file is cut off or damaged ({str(error).strip().rstrip('.')})")


def _row_location(file: InputFile, first: int, row: int) -> str:
    """Return where a row is, for a message. `first` is its batch's offset in the file."""
    return f"{file.name}, row {first + row + 1}"


def read_parquet(stream: Stream, options: Options) -> Iterator[Part]:
    """Cut a Parquet file into parts of whole row groups."""
    file = stream.file
    if not stream.is_plain:
        return in_memory_parts(_read_copy(stream, options), options)
    try:
        with _open_parquet(file.path) as parquet:
            columns = choose_columns(parquet.schema_arrow.names, options, file.name)
    except _FAULTS as error:
        return in_memory_parts([_damaged(file.name, error)], options)
    return _parquet_parts(file, columns, options)


def _read_copy(stream: Stream, options: Options) -> Iterator[Found]:
    """Yield the documents of a piped or compressed Parquet file, from a copy that can seek."""
    with tempfile.TemporaryFile() as copy:
        try:
            copy.writelines(stream.blocks)
        except DamagedStream as error:
            yield _damaged(stream.file.name, error)
        else:
            yield from parquet_documents(copy, stream.file, options)


def parquet_documents(handle: Any, file: InputFile, options: Options) -> Iterator[Found]:
    """The documents of an open Parquet file, of which no more is read than they need."""
    try:
        parquet = _open_parquet(handle)
    except _FAULTS as error:
        return iter([_damaged(file.name, error)])
    columns = choose_columns(parquet.schema_arrow.names, options, file.name)
    return _read_groups(parquet, file, range(parquet.num_row_groups), 0, columns)


def _open_parquet(source: Any) -> Any:
    import pyarrow.parquet as pq

    # Without a buffer, a whole column of a row group is loaded at once.
    return pq.ParquetFile(
        source, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
    )


def _parquet_parts(file: InputFile, columns: ColumnChoice, options: Options) -> Iterator[Part]:
    """Yield a part for each run of row groups that holds about `PART_BYTES`."""
    with _open_parquet(file.path) as parquet:
        count = parquet.num_row_groups
        groups: list[int] = []
        size = first = row = 0
        for group in range(count):
            groups.append(group)
            size += _group_size(parquet, group, columns)
            row += parquet.metadata.row_group(group).num_rows
            if size < parts.PART_BYTES and group < count - 1:
                continue
            find = partial(_open_and_read_groups, file, groups, first, columns)
            if size > _PARTS_IN_A_GROUP * parts.PART_BYTES:
                yield from in_memory_parts(find(), options)
            else:
                yield make_part(find, size, (file, groups), options)
            groups, size, first = [], 0, row


def parquet_size(file: InputFile, options: Options) -> int:
    """About how many bytes the wanted columns hold, or 0 if the file is damaged."""
    try:
        with _open_parquet(file.path) as parquet:
            columns = choose_columns(parquet.schema_arrow.names, options, file.name)
            return sum(_group_size(parquet, n, columns) for n in range(parquet.num_row_groups))
    except _FAULTS:
        return 0


def _group_size(parquet: Any, group: int, columns: ColumnChoice) -> int:
    """About how many bytes the wanted columns hold in one row group."""
    about = parquet.metadata.row_group(group)
    names = {name.partition(".")[0] for name in columns.names}
    size = sum(
        column.total_uncompressed_size
        for column in map(about.column, range(about.num_columns))
        if column.path_in_schema.partition(".")[0] in names
    )
    # Repeated texts are stored once, so many rows are much work however small they look.
    return max(size, 32 * about.num_rows)


def _open_and_read_groups(
    file: InputFile, groups: list[int], first: int, columns: ColumnChoice
) -> Iterator[Found]:
    with _open_parquet(file.checked_path()) as parquet:
        yield from _read_groups(parquet, file, groups, first, columns)


def _read_groups(
    parquet: Any, file: InputFile, groups: Iterable[int], first: int, columns: ColumnChoice
) -> Iterator[Found]:
    """Yield the documents of consecutive row groups, which start at the row `first`."""
    for group in groups:
        rows, done = parquet.metadata.row_group(group).num_rows, 0
        step = rows * parts.PART_BYTES // max(_group_size(parquet, group, columns), 1)
        try:
            for batch in parquet.iter_batches(
                min(max(step, 1), 1 << 14), [group], columns.names, use_threads=False
            ):
                yield from from_arrow(batch, columns, partial(_row_location, file, first + done))
                done += len(batch)
        except _FAULTS as error:
            yield _damaged(f"{file.name}, rows {first + done + 1} to {first + rows}", error)
        first += rows


def read_arrow(stream: Stream, options: Options) -> Iterator[Part]:
    """Read an Arrow stream or a Feather file, which is a stream after eight bytes of its own."""
    file = stream.file
    source = pa.OSFile(file.path) if stream.is_plain else as_file(stream.blocks)
    try:
        source.read(8 if stream.head.startswith(b"ARROW1") else 0)
        table = pa.ipc.open_stream(source)
    except _FAULTS as error:
        return in_memory_parts([_damaged(_row_location(file, 0, 0), error)], options)
    columns = choose_columns(table.schema.names, options, file.name)
    return in_memory_parts(_read_batches(table, file, columns), options)


def _read_batches(table: Any, file: InputFile, columns: ColumnChoice) -> Iterator[Found]:
    """Yield the documents of an Arrow stream, and then a `Broken` record if it is damaged."""
    first = 0
    try:
        for batch in table:
            yield from from_arrow(batch, columns, partial(_row_location, file, first))
            first += len(batch)
    except _FAULTS as error:
        yield _damaged(_row_location(file, first, 0), error)
