"""Documents that are already in Python: iterables, and tables of Arrow, pandas and `datasets`."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Protocol, runtime_checkable

import pyarrow as pa

from corpus_engine.corpus.columns import choose_columns, document_of_record, documents_of_batch
from corpus_engine.corpus.parts import Corpus, Options, ParsedItem, in_memory_parts
from corpus_engine.errors import InputError

_DATASET_ROWS = 1000


@runtime_checkable
class _ArrowStream(Protocol):
    """A table of any library that can hand it to Arrow, such as Polars or DuckDB."""

    def __arrow_c_stream__(self) -> object: ...


def _is_instance(value: object, module: str, *names: str) -> bool:
    """Return whether a value is of one of the named classes, without importing their module.

    A library that has not been imported has made no objects.
    """
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, n) for n in names))


def is_table(value: object) -> bool:
    """Return whether a value is a mapping, or a table or column of Arrow, pandas or `datasets`."""
    return (
        isinstance(value, Mapping | pa.Array | pa.ChunkedArray | _ArrowStream)
        or _is_instance(value, "pandas", "DataFrame", "Series")
        or _is_instance(value, "datasets", "Dataset", "IterableDataset")
    )


def read_objects(documents: Any, options: Options) -> Corpus:
    """Return the corpus in a table or iterable that is already in Python."""
    name = type(documents).__name__
    about = {"name": name, "format": "python"}
    parts = in_memory_parts(documents_in(documents, options, f"the {name}"), options)
    return Corpus(parts, None, [about], [])


def documents_in(documents: Any, options: Options, name: str) -> Iterator[ParsedItem]:
    """Return the documents in any collection from Python. `name` is what messages call it."""
    if _is_instance(documents, "datasets", "DatasetDict", "IterableDatasetDict"):
        raise InputError(f"{name} has splits ({', '.join(documents)}). Pass one of them.")
    if _is_instance(documents, "datasets", "Dataset") and documents.format["type"] == "custom":
        # Asking for Arrow would undo `with_transform`.
        return _documents_in_records(iter(documents), options, name)
    if _is_instance(documents, "datasets", "Dataset", "IterableDataset"):
        if documents.column_names:
            # Columns of images or sound would be fetched and decoded for nothing.
            wanted = choose_columns(documents.column_names, options, name).names
            documents = documents.select_columns(wanted)
        return _documents_in_tables(
            documents.with_format("arrow").iter(_DATASET_ROWS), options, name
        )
    if _is_instance(documents, "pandas", "DataFrame"):
        return _documents_in_frame(documents.rename(columns=str), options, name)
    if _is_instance(documents, "pandas", "Series"):
        return documents_in(documents.to_frame("text"), options._replace(text_columns=()), name)
    if isinstance(documents, pa.Array | pa.ChunkedArray):
        return documents_in(pa.table({"text": documents}), options._replace(text_columns=()), name)
    if isinstance(documents, _ArrowStream):
        return _documents_in_tables(pa.RecordBatchReader.from_stream(documents), options, name)
    if isinstance(documents, str | bytes | Mapping) or not isinstance(documents, Iterable):
        raise InputError(
            f"{name} is not a collection of documents. Pass a list of strings or dicts, or a table."
        )
    return _documents_in_records(iter(documents), options, name)


def _documents_in_frame(frame: Any, options: Options, name: str) -> Iterator[ParsedItem]:
    """Return the documents in a pandas DataFrame."""
    frame = frame[choose_columns(frame.columns, options, name).names]
    try:
        return _documents_in_tables(
            [pa.Table.from_pandas(frame, preserve_index=False)], options, name
        )
    except (pa.ArrowException, UnicodeError, OverflowError):
        # Arrow refuses a column of mixed types, which a spreadsheet often gives.
        return _documents_in_records(iter(frame.to_dict("records")), options, name)


def _documents_in_records(
    records: Iterator[Any], options: Options, name: str
) -> Iterator[ParsedItem]:
    """Yield a document for each string or mapping."""
    keys: dict[object, None] = {}
    for number, record in enumerate(records):
        if isinstance(record, Mapping) and len(options.text_columns) > 1:
            keys.update(dict.fromkeys(record))
        yield document_of_record(record, options, partial(_item_location, name, 0, number))
    if keys:
        # A record may lack one of several columns, but if all do then its name is mistyped.
        choose_columns(keys, Options(options.text_columns), name)


def _documents_in_tables(
    tables: Iterable[Any], options: Options, name: str
) -> Iterator[ParsedItem]:
    """Yield the documents in Arrow tables or record batches."""
    first = 0
    for table in tables:
        columns = choose_columns(table.schema.names, options, name)
        for batch in table.to_batches() if isinstance(table, pa.Table) else [table]:
            yield from documents_of_batch(batch, columns, partial(_item_location, name, first))
            first += len(batch)


def _item_location(name: str, first: int, row: int) -> str:
    """Return where an item is, for a message. `first` is the number of its batch's first item."""
    return f"item {first + row} of {name}"
