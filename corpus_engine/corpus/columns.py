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
from corpus_engine.corpus.parts import (
    Broken,
    Found,
    NotACorpus,
    Options,
    RawDocument,
    bytes_column,
    is_valid,
    null_column,
    schema_with,
    string_array,
    too_large,
)
from corpus_engine.errors import InputError

BETWEEN_COLUMNS = "\n\n"
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d)?)(\.\d+)?(Z|[+-]\d\d:\d\d)?")
_LABELS = (("id", "_id", "doc_id", "docid", "pmid"), ("title",), ("url",))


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
            raise _no_text_column(names, wanted, where)
        texts.append(name)
    fields = tuple(_find_column(names, wanted) for wanted in options.fields)
    if options.is_sole_input and None in fields:
        raise InputError(
            f'{where} has no column "{options.fields[fields.index(None)]}" '
            f"(it has: {_listed(names)}). Check `fields`."
        )
    for name in filter(None, (*texts, *fields)):
        if names.count(name) > 1:
            raise NotACorpus(f'{where} has more than one column "{name}". Rename the others.')
    labels = (_find_column(names, *aliases) for aliases in _LABELS)
    id_, title, url = (name if name and names.count(name) == 1 else None for name in labels)
    return ColumnChoice(id_, title, url, tuple(texts), fields)


@lru_cache(maxsize=256)
def columns_of_record(present: tuple[object, ...], options: Options) -> ColumnChoice:
    """`choose_columns` for one record, which may lack a field or some of the text columns."""
    names = [str(name) for name in present]
    found = tuple(wanted for wanted in options.text_columns if _find_column(names, wanted))
    lenient = Options(found or options.text_columns, fields=options.fields)
    return choose_columns(names, lenient, "the record")


def _find_column(names: list[str], *aliases: str) -> str | None:
    """The first name that is one of `aliases`. Case and outer spaces only break ties."""
    folded = {name.strip().casefold(): name for name in reversed(names)}
    found = (alias if alias in names else folded.get(alias.strip().casefold()) for alias in aliases)
    return next(filter(None, found), None)


def _listed(names: list[str]) -> str:
    """The first column names, shortened and joined for a message."""
    return ", ".join(name[:40] for name in names[:20]) or "none"


def _no_text_column(names: list[str], wanted: str, where: str) -> NotACorpus:
    """The error for a missing text column, which suggests the likeliest one."""
    labels = {_find_column(names, *aliases) for aliases in _LABELS}
    others = [name for name in names if name and name not in labels]
    likely = _find_column(names, "body", "content", "contents", "abstract") or [*others, "NAME"][0]
    return NotACorpus(
        f'{where} has no column "{wanted}" (it has: {_listed(names)}). '
        f'Try `text_columns="{likely[:40]}"`.'
    )


def from_arrow(
    batch: pa.RecordBatch, columns: ColumnChoice, where: Callable[[int], str]
) -> Iterator[Found]:
    """Yield the documents in an Arrow batch. `where` names the place of one of its rows."""
    labels, nothing = (columns.id, columns.title, columns.url), null_column(len(batch))
    found = {name: _as_strings(batch[name]) for name in (*labels, *columns.texts) if name}
    fields = [_field_column(batch[name]) if name else nothing for name in columns.fields]
    if any(column is None or not is_valid(column) for column in (*found.values(), *fields)):
        for number in range(len(batch)):
            try:
                [record] = batch.select(columns.names).slice(number, 1).to_pylist()
                yield _document_of_mapping(record, columns, partial(where, number))
            except (UnicodeDecodeError, TypeError) as error:
                yield _broken(where(number), error)
        return
    text = _join_text_columns([found[name] for name in columns.texts])
    if text.nbytes > parts.MAX_DOCUMENT_BYTES:
        lengths = np.diff(parts.offsets_of(text))
        if lengths.max() > parts.MAX_DOCUMENT_BYTES:
            raise too_large(where(int(lengths.argmax())))
    arrays = [*(found[name] if name else nothing for name in labels), text, *fields]
    yield pa.RecordBatch.from_arrays(arrays, schema=schema_with(map(str, range(len(fields)))))


def _field_column(column: pa.Array) -> pa.Array | None:
    """A column's values as `field_value` spells them, or None if one cannot be a field."""
    try:
        coded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
        values = [field_value(value) for value in coded.dictionary.to_pylist()]
    except (pa.ArrowException, UnicodeDecodeError, TypeError):
        return None
    return bytes_column(values).take(coded.indices)


def field_value(value: Any) -> bytes | None:
    """The one spelling of a field's value, so that it is the same from every format.

    pandas saves the year 1945 as `1945.0` in a column that has gaps, and a date as its midnight.
    """
    if isinstance(value, Mapping | list | tuple | np.ndarray):
        raise TypeError(f"a field must hold one value, not {value!r:.60}")
    if _is_missing(value):
        return None
    text = (value.isoformat() if isinstance(value, date) else _cell_text(value)).strip()
    if whole := _WHOLE_NUMBER.fullmatch(text):
        text = whole[1]
    elif moment := _MOMENT.fullmatch(text):
        day, time, fraction, zone = moment.groups("")
        zone = "" if zone in ("Z", "+00:00") else zone
        time += fraction.rstrip("0").rstrip(".") + zone
        text = day if time in ("00:00", "00:00:00") else f"{day}T{time}"
    elif text in ("True", "False", "TRUE", "FALSE"):
        text = text.lower()
    return _utf8(text) or None


def _as_strings(column: pa.Array) -> pa.Array | None:
    """A column as large strings, or None if it has to be looked at value by value."""
    kind = column.type
    if not len(column):
        return null_column(0)
    if kind in (pa.string(), pa.binary()):
        present, offsets, data = column.buffers()
        used = np.frombuffer(offsets, np.int32, column.offset + len(column) + 1)
        return string_array(data or b"", used, present, column.offset)
    try:
        return column if kind == pa.large_string() else column.cast(pa.large_string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def _join_text_columns(texts: list[pa.Array]) -> pa.Array:
    if len(texts) == 1:
        return texts[0]
    import pyarrow.compute as pc

    between = bytes_column([BETWEEN_COLUMNS.encode()])[0]
    return pc.binary_join_element_wise(*texts, between, null_handling="replace")


def from_record(record: Any, options: Options, where: Callable[[], str]) -> RawDocument | Broken:
    """One document from a string or a mapping, whose keys may be spelled in its own way."""
    try:
        if isinstance(record, Mapping):
            return _document_of_mapping(record, columns_of_record(tuple(record), options), where)
        if isinstance(record, str | bytes) or _is_missing(record):
            return RawDocument(_encoded_within_limit(_cell_text(record), where))
        raise TypeError(f"a document must be text or have fields, not be {record!r:.40}")
    except (TypeError, RecursionError, NotACorpus, UnicodeDecodeError) as error:
        return _broken(where(), error)


def _document_of_mapping(
    record: Mapping[Any, Any], columns: ColumnChoice, where: Callable[[], str]
) -> RawDocument:
    text = BETWEEN_COLUMNS.join([_cell_text(record.get(name)) for name in columns.texts])
    return RawDocument(
        _encoded_within_limit(text, where),
        _label_bytes(record.get(columns.id)),
        _label_bytes(record.get(columns.title)),
        _label_bytes(record.get(columns.url)),
        [field_value(record.get(name)) for name in columns.fields],
    )


def _encoded_within_limit(text: str, where: Callable[[], str]) -> bytes:
    """The text in UTF-8. Raises `InputError` if it is too large for a document."""
    if len(data := _utf8(text)) > parts.MAX_DOCUMENT_BYTES:
        raise too_large(where())
    return data


def _broken(where: str, error: Exception) -> Broken:
    """A `Broken` record at `where`, with the error as its reason."""
    is_undecodable = isinstance(error, UnicodeDecodeError)
    return Broken(where, "the text is not valid UTF-8" if is_undecodable else str(error))


def with_columns(
    parse: Callable[[Any], Iterable[Found]], own: Sequence[str], name: str, options: Options
) -> Callable[[Any], Iterable[Found]]:
    """Wrap a parser so that it gives the text columns and the fields that the user asked for.

    `own` names the values in its records' `fields`, which it may leave out if `options.text_only`.
    """
    if options.text_only:
        return parse
    names = ["text", "id", "title", "url", *own]
    columns = choose_columns(names, options, name)
    return partial(_parse_chosen_columns, parse, names, columns)


def _parse_chosen_columns(
    parse: Callable[[Any], Iterable[Found]], names: list[str], columns: ColumnChoice, chunk: Any
) -> Iterator[Found]:
    """Parse a chunk, and rebuild each document's text and fields from the chosen columns."""
    for item in parse(chunk):
        if type(item) is RawDocument:
            row = (item.text, item.id, item.title, item.url, *item.fields)
            values: dict[str | None, bytes | None] = dict(zip(names, row, strict=False))
            text = BETWEEN_COLUMNS.encode().join(values.get(name) or b"" for name in columns.texts)
            fields = [field_value(values.get(name)) for name in columns.fields]
            item = item._replace(text=text, fields=fields)
        yield item


def _cell_text(value: Any) -> str:
    """A cell's value as text. A list gives a line for each item, and a missing value nothing."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode("utf-8")
    if isinstance(value, list | tuple | np.ndarray):
        return "\n".join(map(_cell_text, value))
    if isinstance(value, Mapping):
        raise TypeError(f"the text has fields of its own ({', '.join(map(str, value)):.80})")
    return "" if _is_missing(value) else str(value)


def _is_missing(value: Any) -> bool:
    """Whether a value is None, or one of pandas's NaN, NA and NaT."""
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _label_bytes(value: Any) -> bytes | None:
    """An id, title or URL in UTF-8, or None if it is missing."""
    return None if _is_missing(value) else _utf8(str(value))


def _utf8(text: str) -> bytes:
    # Half of an emoji, as in a tweet that was cut short, becomes "?". Neither is a token.
    return text.encode("utf-8", "replace")
