"""Documents from rows: which columns hold the text and the fields, and how values are spelled."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from corpus_engine.corpus import parts
from corpus_engine.corpus.parts import Broken, NotACorpus, Options, ParsedItem, RawDocument
from corpus_engine.errors import InputError

BETWEEN_COLUMNS = "\n\n"
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d)?)(\.\d+)?(Z|[+-]\d\d:\d\d)?")
_LABEL_NAMES = (("id", "_id", "doc_id", "docid", "pmid"), ("title",), ("url",))
"""What a column may be called that holds a document's id, its title or its URL."""


class ColumnChoice(NamedTuple):
    """Which columns of an input hold what, by their names as it spells them."""

    id: str | None
    title: str | None
    url: str | None
    texts: tuple[str, ...]
    fields: tuple[str | None, ...] = ()
    """One for each of `Options.fields`, and None where the input lacks it."""

    @property
    def names(self) -> list[str]:
        """Each column that has to be read, once."""
        chosen = (self.id, self.title, self.url, *self.texts, *self.fields)
        return list(dict.fromkeys(name for name in chosen if name is not None))


def choose_columns(present: Iterable[object], options: Options, where: str) -> ColumnChoice:
    """Pick the text, the labels and the fields among the columns of the input called `where`."""
    names = [str(name) for name in present]
    texts = []
    for wanted in options.text_columns or ("text",):
        if (name := _find_column(names, wanted)) is None:
            raise _missing_text_error(names, wanted, where)
        texts.append(name)
    fields = tuple(_find_column(names, wanted) for wanted in options.fields)
    if options.is_sole_input and None in fields:
        raise InputError(
            f'{where} has no column "{options.fields[fields.index(None)]}" '
            f"(it has: {_list_names(names)}). Check `fields`."
        )
    for name in filter(None, (*texts, *fields)):
        if names.count(name) > 1:
            raise NotACorpus(f'{where} has more than one column "{name}". Rename the others.')
    labels = (_find_column(names, *aliases) for aliases in _LABEL_NAMES)
    id_, title, url = (name if name and names.count(name) == 1 else None for name in labels)
    return ColumnChoice(id_, title, url, tuple(texts), fields)


@lru_cache(maxsize=256)
def _columns_of_record(present: tuple[object, ...], options: Options) -> ColumnChoice:
    """Choose the columns of one record, which may lack a field or some of the text columns."""
    names = [str(name) for name in present]
    found = tuple(wanted for wanted in options.text_columns if _find_column(names, wanted))
    lenient = Options(found or options.text_columns, fields=options.fields)
    return choose_columns(names, lenient, "the record")


def _find_column(names: list[str], *aliases: str) -> str | None:
    """Return the first name that is one of `aliases`. Case and outer spaces only break ties."""
    folded = {name.strip().casefold(): name for name in reversed(names)}
    found = (alias if alias in names else folded.get(alias.strip().casefold()) for alias in aliases)
    return next(filter(None, found), None)


def _list_names(names: list[str]) -> str:
    """Return the first column names, shortened and joined for a message."""
    return ", ".join(name[:40] for name in names[:20]) or "none"


def _missing_text_error(names: list[str], wanted: str, where: str) -> NotACorpus:
    """Return the error for a missing text column, which suggests the likeliest one."""
    labels = {_find_column(names, *aliases) for aliases in _LABEL_NAMES}
    first_other = next((name for name in names if name and name not in labels), "NAME")
    likely = _find_column(names, "body", "content", "contents", "abstract") or first_other
    return NotACorpus(
        f'{where} has no column "{wanted}" (it has: {_list_names(names)}). '
        f'Try `text_columns="{likely[:40]}"`.'
    )


def documents_of_batch(
    batch: pa.RecordBatch, columns: ColumnChoice, where: Callable[[int], str]
) -> Iterator[ParsedItem]:
    """Yield the documents in an Arrow batch. `where` names the place of one of its rows."""
    labels = (columns.id, columns.title, columns.url)
    found: dict[str | None, Any]
    fields: dict[str | None, Any]
    found = {name: _as_strings(batch[name]) for name in (*labels, *columns.texts) if name}
    fields = {name: _field_values(batch[name]) for name in columns.fields if name}
    if any(
        each is None or not parts.is_valid(each) for each in (*found.values(), *fields.values())
    ):
        yield from _documents_row_by_row(batch.select(columns.names), columns, where)
        return
    text = _join_text_columns([found[name] for name in columns.texts])
    if text.nbytes > parts.MAX_DOCUMENT_BYTES:
        lengths = np.diff(parts.offsets_of(text))
        if lengths.max() > parts.MAX_DOCUMENT_BYTES:
            raise parts.too_large_error(where(int(lengths.argmax())))
    arrays = [*map(found.get, labels), text, *map(fields.get, columns.fields)]
    yield parts.make_batch(arrays, parts.schema_with(map(str, columns.fields)))


def _documents_row_by_row(
    batch: pa.RecordBatch, columns: ColumnChoice, where: Callable[[int], str]
) -> Iterator[ParsedItem]:
    """Yield the documents in a batch whose values Arrow cannot turn into valid text by itself."""
    for row in range(len(batch)):
        try:
            [record] = batch.slice(row, 1).to_pylist()
            yield _document_of_mapping(record, columns, partial(where, row))
        except (UnicodeDecodeError, TypeError) as error:
            yield _as_broken(where(row), error)


def _field_values(column: pa.Array) -> pa.Array | None:
    """Return a column's values as the UTF-8 that fields store, or None if one cannot be a field."""
    try:
        coded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
        values = [_field_bytes(value) for value in coded.dictionary.to_pylist()]
    except (pa.ArrowException, UnicodeDecodeError, TypeError):
        return None
    return parts.bytes_column(values).take(coded.indices)


def _field_bytes(value: Any) -> bytes | None:
    """Return the one spelling of a field's value, so that it is the same from every format.

    pandas saves the year 1945 as `1945.0` in a column that has gaps, and a date as its midnight.
    """
    if isinstance(value, Mapping | list | tuple | np.ndarray):
        raise TypeError(f"a field must hold one value, not {value!r:.60}")
    if _is_missing(value):
        return None
    text = (value.isoformat() if isinstance(value, date) else _value_text(value)).strip()
    if whole := _WHOLE_NUMBER.fullmatch(text):
        text = whole[1]
    elif timestamp := _TIMESTAMP.fullmatch(text):
        day, time, fraction, zone = timestamp.groups("")
        zone = "" if zone in ("Z", "+00:00") else zone
        time += fraction.rstrip("0").rstrip(".") + zone
        text = day if time in ("00:00", "00:00:00") else f"{day}T{time}"
    elif text in ("True", "False", "TRUE", "FALSE"):
        text = text.lower()
    return _encode(text) or None


def _as_strings(column: pa.Array) -> pa.Array | None:
    """Return a column as large strings, or None if it has to be converted value by value."""
    kind = column.type
    if not len(column):
        return parts.bytes_column([])
    if kind in (pa.string(), pa.binary()):
        present, offsets, data = column.buffers()
        used = np.frombuffer(offsets, np.int32, column.offset + len(column) + 1)
        return parts.string_array(data or b"", used, present, column.offset)
    try:
        return column if kind == pa.large_string() else column.cast(pa.large_string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def _join_text_columns(texts: list[pa.Array]) -> pa.Array:
    """Return one column with the texts of each row joined by an empty line."""
    if len(texts) == 1:
        return texts[0]
    import pyarrow.compute as pc

    between = parts.bytes_column([BETWEEN_COLUMNS.encode()])[0]
    return pc.binary_join_element_wise(*texts, between, null_handling="replace")


def document_of_record(
    record: Any, options: Options, where: Callable[[], str]
) -> RawDocument | Broken:
    """Return the document in a string or a mapping, whose keys may be spelled in any case."""
    try:
        if isinstance(record, Mapping):
            return _document_of_mapping(record, _columns_of_record(tuple(record), options), where)
        if isinstance(record, str | bytes) or _is_missing(record):
            return RawDocument(_encode_within_limit(_value_text(record), where))
        raise TypeError(f"a document must be text or have fields, not be {record!r:.40}")
    except (TypeError, RecursionError, NotACorpus, UnicodeDecodeError) as error:
        return _as_broken(where(), error)


def _document_of_mapping(
    record: Mapping[Any, Any], columns: ColumnChoice, where: Callable[[], str]
) -> RawDocument:
    """Return the document in a mapping's chosen columns. `where` names its place in a message."""
    text = BETWEEN_COLUMNS.join([_value_text(record.get(name)) for name in columns.texts])
    return RawDocument(
        _encode_within_limit(text, where),
        _label_bytes(record.get(columns.id)),
        _label_bytes(record.get(columns.title)),
        _label_bytes(record.get(columns.url)),
        [_field_bytes(record.get(name)) for name in columns.fields],
    )


def _encode_within_limit(text: str, where: Callable[[], str]) -> bytes:
    """Return the text in UTF-8. Raises `InputError` if it is too large for a document."""
    if len(data := _encode(text)) > parts.MAX_DOCUMENT_BYTES:
        raise parts.too_large_error(where())
    return data


def _as_broken(where: str, error: Exception) -> Broken:
    """Return a `Broken` record at `where`, with the error as its reason."""
    is_undecodable = isinstance(error, UnicodeDecodeError)
    return Broken(where, "the text is not valid UTF-8" if is_undecodable else str(error))


def with_chosen_columns(
    parse: Callable[[Any], Iterable[ParsedItem]], own: Sequence[str], name: str, options: Options
) -> Callable[[Any], Iterable[ParsedItem]]:
    """Wrap a parser so that it gives the text columns and the fields that the user asked for.

    `own` names the values in its records' `fields`, which it may leave out if `options.text_only`.
    """
    if options.text_only:
        return parse
    names = ["text", "id", "title", "url", *own]
    columns = choose_columns(names, options, name)
    return partial(_parse_chosen_columns, parse, names, columns)


def _parse_chosen_columns(
    parse: Callable[[Any], Iterable[ParsedItem]],
    names: list[str],
    columns: ColumnChoice,
    chunk: Any,
) -> Iterator[ParsedItem]:
    """Parse a chunk, and rebuild each document's text and fields from the chosen columns."""
    for item in parse(chunk):
        if type(item) is RawDocument:
            row = (item.text, item.id, item.title, item.url, *item.fields)
            values: dict[str | None, bytes | None] = dict(zip(names, row, strict=False))
            text = BETWEEN_COLUMNS.encode().join(values.get(name) or b"" for name in columns.texts)
            fields = [_field_bytes(values.get(name)) for name in columns.fields]
            item = item._replace(text=text, fields=fields)
        yield item


def _value_text(value: Any) -> str:
    """Return a value as text. A list gives a line for each item, and a missing value nothing."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode("utf-8")
    if isinstance(value, list | tuple | np.ndarray):
        return "\n".join(map(_value_text, value))
    if isinstance(value, Mapping):
        raise TypeError(f"the text has fields of its own ({', '.join(map(str, value)):.80})")
    return "" if _is_missing(value) else str(value)


def _is_missing(value: Any) -> bool:
    """Return whether a value is None, or one of pandas's NaN, NA and NaT."""
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _label_bytes(value: Any) -> bytes | None:
    """Return an id, title or URL in UTF-8, or None if it is missing."""
    return None if _is_missing(value) else _encode(str(value))


def _encode(text: str) -> bytes:
    """Return text in UTF-8, with `?` for any half of a surrogate pair."""
    # A tweet that was cut short may end in half of an emoji. Neither that nor "?" is a token.
    return text.encode("utf-8", "replace")
