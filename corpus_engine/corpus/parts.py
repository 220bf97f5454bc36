"""What every reader takes and gives: its options, and parts that yield batches of documents.

`pyarrow.array` imports pandas, and `cast` imports pyarrow.compute. A worker would pay more for
those than for its first part, so the usual columns are built from buffers.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from corpus_engine.errors import InputError

SCHEMA = pa.schema([(name, pa.large_string()) for name in ("id", "title", "url", "text")])
"""Valid UTF-8. A null is an empty text, title or URL; a null id becomes the document's number."""

MAX_DOCUMENT_BYTES = 500_000_000
PART_BYTES = 4 << 20
"""About how much text a part holds, where the format lets us choose."""
_BATCH_ROWS = 1 << 16


class Options(NamedTuple):
    """The keyword arguments of `read_corpus`, as they travel to the workers."""

    text_columns: tuple[str, ...] = ()
    input_format: str | None = None
    encoding: str | None = None
    lines: bool = False
    skip_bad: bool = False
    config: str | None = None
    split: str | None = None
    revision: str | None = None
    fields: tuple[str, ...] = ()
    limit: int | None = None
    is_sole_input: bool = False
    """A table that is the whole corpus must have every field. One among several may lack some."""

    @property
    def text_only(self) -> bool:
        """Whether only a format's usual text is wanted, and none of its other columns."""
        return not self.fields and self.text_columns in ((), ("text",))


class NotACorpus(InputError):
    """A file holds no documents. It is an error if the user named it, and a note in a folder."""


class Skipped(NamedTuple):
    """A broken record that was passed over because the user asked for that."""

    reason: str


class Part(NamedTuple):
    """Consecutive documents, usually 1 to 16 MB of them."""

    read: Callable[[], Iterator[pa.RecordBatch | Skipped]]
    """Picklable, for a worker. Yields batches (see `schema_with`), or raises `InputError`."""
    size: int
    """About how many bytes of text it holds, for sharing out work and showing progress."""
    key: str
    """Changes whenever the documents might, so that a resumed build can trust finished work."""


class Corpus(NamedTuple):
    """Documents that are read on demand, and what is known of them in advance."""

    parts: Iterable[Part]
    """In document order. Consumed once, and no faster than the workers index them."""
    size: int | None
    """About the sum of the parts' sizes, where that is known in advance."""
    inputs: list[dict[str, Any]]
    """For the manifest, which is written after `parts` is used up: names, formats, revisions."""
    unread: list[str]
    """The files in the given folders that were not read, each with the reason."""
    fields: tuple[str, ...] = ()
    """The names of the columns that follow the text in each batch."""
    language: str | None = None
    """The language that all the inputs declare, by their names or their content."""


class Broken(NamedTuple):
    """A record that cannot be read. It stops the build unless bad records are being skipped."""

    where: str
    reason: str


class RawDocument(NamedTuple):
    """One document as a reader finds it, in valid UTF-8."""

    text: bytes
    id: bytes | None = None
    title: bytes | None = None
    url: bytes | None = None
    fields: Sequence[bytes | None] = ()
    """The values of `Options.fields`, or else of the columns that the format has of its own."""


ParsedItem: TypeAlias = pa.RecordBatch | RawDocument | Broken | Skipped
"""What a parser yields: documents, singly or in a batch, and the records that it cannot read."""


def make_part(
    find: Callable[[], Iterable[ParsedItem]], size: int, key: object, options: Options
) -> Part:
    """Return a part that reads what `find` yields.

    `find` must be picklable, and `key` must have the same `repr` in every process.
    """
    digest = xxhash.xxh3_128_hexdigest(ascii((key, options)).encode())
    return Part(partial(_read_part, find, options), size, digest)


def in_memory_parts(found: Iterable[ParsedItem], options: Options) -> Iterator[Part]:
    """Yield parts that hold their documents, for inputs that only this process can read."""
    for item in _gather_batches(found, options):
        if isinstance(item, Skipped):
            yield make_part(partial(iter, [item]), 0, item, options)
            continue
        for batch in _halve_to_fit(item):
            # Pickling a slice would copy all of the batch that it was cut from.
            data = batch.serialize()
            find = partial(_deserialize_batch, data, batch.schema)
            yield make_part(find, data.size, xxhash.xxh3_128_hexdigest(data), options)


def _deserialize_batch(data: pa.Buffer, schema: pa.Schema) -> list[ParsedItem]:
    """Return the Arrow batch that was serialized as `data`, in a list, as a parser must."""
    return [pa.ipc.read_record_batch(data, schema)]


def _halve_to_fit(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """Yield a batch in pieces, halving it until each is small enough for a part."""
    if len(batch) > 1 and batch.nbytes > 2 * PART_BYTES:
        yield from _halve_to_fit(batch[: len(batch) // 2])
        yield from _halve_to_fit(batch[len(batch) // 2 :])
    elif len(batch):
        yield batch


def _read_part(find: Callable[[], Iterable[ParsedItem]], options: Options) -> Iterator[Any]:
    """Call `find`, and gather the documents that it yields into batches."""
    return _gather_batches(find(), options)


def _gather_batches(
    found: Iterable[ParsedItem], options: Options
) -> Iterator[pa.RecordBatch | Skipped]:
    """Gather documents into batches, in order, and raise or skip at each broken record."""
    schema = schema_with(options.fields)
    records: list[RawDocument] = []
    size = 0
    for item in found:
        if type(item) is RawDocument:
            records.append(item)
            size += len(item.text)
            if size < PART_BYTES and len(records) < _BATCH_ROWS:
                continue
        if records and not (options.skip_bad and isinstance(item, Broken)):
            yield _batch_of_documents(records, schema)
            records, size = [], 0
        if isinstance(item, Broken):
            problem = f"{item.where}: {item.reason.rstrip('.')}"
            if not options.skip_bad:
                raise InputError(f"{problem}. To go on without this record, give `skip_bad=True`.")
            yield Skipped(problem)
        elif isinstance(item, pa.RecordBatch):
            yield make_batch(item.columns, schema)
        elif isinstance(item, Skipped):
            yield item
    if records:
        yield _batch_of_documents(records, schema)


def _batch_of_documents(records: Sequence[RawDocument], schema: pa.Schema) -> pa.RecordBatch:
    """Return the documents as one Arrow batch."""
    texts, ids, titles, urls, fields = zip(*records, strict=True)
    values = zip_longest(*fields) if len(schema) > len(SCHEMA) else ()
    return make_batch([*map(bytes_column, (ids, titles, urls, texts, *values))], schema)


def make_batch(columns: list[pa.Array | None], schema: pa.Schema = SCHEMA) -> pa.RecordBatch:
    """Return a batch of the columns, with nulls for each that is None or is missing at the end."""
    nulls = pa.nulls(max(len(column or ()) for column in columns), pa.large_string())
    filled = [nulls if column is None else column for column, _ in zip_longest(columns, schema)]
    return pa.RecordBatch.from_arrays(filled, schema=schema)


def bytes_column(values: Sequence[Any]) -> pa.Array:
    """Return an Arrow column of UTF-8 values, any of which may be None."""
    present = None
    if missing := values.count(None):
        if missing == len(values):
            return pa.nulls(missing, pa.large_string())
        present = np.packbits([value is not None for value in values], bitorder="little")
        values = [value or b"" for value in values]
    lengths = np.fromiter(chain([0], map(len, values)), np.int64, len(values) + 1)
    return string_array(b"".join(values), lengths.cumsum(), present)


def string_array(data: Any, offsets: Any, present: Any = None, start: int = 0) -> pa.Array:
    """Return an Arrow column over `data`, with no copy of it.

    `present` is the bitmap of the values that are not null, and `start` how many to skip.
    """
    buffers = [present, np.asarray(offsets, np.int64), data]
    wrapped = [None if buffer is None else pa.py_buffer(buffer) for buffer in buffers]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1 - start, wrapped, offset=start)


def is_valid(data: pa.Array) -> bool:
    """Return whether Arrow finds a column sound, which for text includes being valid UTF-8."""
    try:
        data.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def too_large_error(where: str, remedy: str = "Split it into smaller documents") -> InputError:
    """Return the error for a document that is over the size limit."""
    return InputError(
        f"{where}: a document is over the limit of {MAX_DOCUMENT_BYTES:,} bytes. {remedy}."
    )


def schema_with(fields: Iterable[str]) -> pa.Schema:
    """Return `SCHEMA` with a column for each field, which is null where a document has no value.

    Values are text in one spelling: `1945`, `3.5`, `1945-01-06`, `1945-01-06T12:30:00`, `true`.
    """
    return pa.schema([*SCHEMA, *(pa.field(f"field:{name}", pa.large_string()) for name in fields)])


def offsets_of(column: pa.LargeStringArray) -> NDArray[np.int64]:
    """Return where each text of a column starts in its buffer, and where the last one ends."""
    return np.frombuffer(column.buffers()[1], np.int64, len(column) + 1, 8 * column.offset)
