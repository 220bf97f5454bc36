"""JSON Lines, and JSON as an array or a run of records.

Arrow parses a chunk whole. Whatever it cannot take is gone through record by record, which also
finds the place of a fault.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpus_engine.corpus.columns import choose_columns, document_of_record, documents_of_batch
from corpus_engine.corpus.formats import names_text_columns
from corpus_engine.corpus.parts import Broken, NotACorpus, Options, ParsedItem, Part
from corpus_engine.corpus.streams import Boundary, Chunk, Stream, chunk_parts, is_utf8

LEAST_BYTES_FOR_ARROW = 1 << 14
"""A smaller chunk is parsed sooner than Arrow is set to work."""
_LONGEST_FIRST_RECORD = 1 << 18
_ARROW_TYPES = {int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_WRAPPER_PROBLEM = (
    "the whole file is one object with the documents inside it, and has to be an array of them "
    'or JSON Lines (in pandas, orient="records")'
)


def read_json_lines(stream: Stream, options: Options) -> Iterator[Part]:
    """Cut a file of JSON Lines into parts, with a document for each line."""
    check_json_columns(stream, options)
    return chunk_parts(stream, options, parse_json_lines, Boundary(b"\n"))


def read_json(stream: Stream, options: Options) -> Iterator[Part]:
    """Cut a JSON array, or a run of values, into parts with a document for each value."""
    check_json_columns(stream, options)
    opening = re.match(rb"\s*\[", stream.head)
    parse = partial(_parse_array, bool(opening))
    return chunk_parts(stream, options, parse, _last_record_start, opening.end() if opening else 0)


def _first_record(data: bytes) -> Any:
    """Return the first value in `data`, or None if it is broken or not all there."""
    text = data.decode("utf-8", "replace").lstrip("[, \t\r\n")
    with suppress(ValueError, RecursionError):
        return json.JSONDecoder(strict=False).raw_decode(text)[0]
    return None


def check_json_columns(stream: Stream, options: Options) -> None:
    """Refuse a file at once if its first record has no text, and no other nearby has."""
    first = _first_record(stream.head)
    if isinstance(first, dict) and not names_text_columns(stream.head, options):
        choose_columns(first, Options(options.text_columns), stream.file.name)


def parse_json_lines(chunk: Chunk) -> Iterator[ParsedItem]:
    """Return the documents in a chunk of JSON Lines."""
    found = _parse_with_arrow(chunk, chunk.data, multiline=False)
    return found or _parse_one_by_one(chunk, chunk.pieces(b"\n"))


def _parse_array(in_array: bool, chunk: Chunk) -> Iterator[ParsedItem]:
    """Yield the documents in a chunk of a JSON array, or of values that follow one another."""
    data = chunk.data.rstrip()
    places, depths = _nesting_depths(data)
    is_closed = data.endswith(b"]") and depths[-1:].tolist() == [-1]
    ends = places[depths == 0]
    # Without its commas and its last bracket, an array is a run of values.
    codes = np.frombuffer(data, np.uint8)[: len(data) - (in_array and is_closed)].copy()
    codes[ends[codes[ends] == ord(",")]] = ord(" ")
    data, found = codes.tobytes(), None
    at_once = _parse_with_arrow(chunk, data, multiline=True)
    for found in at_once or _parse_one_by_one(chunk, _split_values(data, ends)):
        yield found
    if in_array and chunk.is_last and not is_closed and not isinstance(found, Broken):
        yield chunk.broken(len(data), "the array does not end with ], so the file is cut off")


def _parse_with_arrow(chunk: Chunk, data: bytes, *, multiline: bool) -> Iterator[ParsedItem] | None:
    """Return the documents as Arrow parses them, or None if they need reading one by one."""
    first = len(data) > LEAST_BYTES_FOR_ARROW and _first_record(data[:_LONGEST_FIRST_RECORD])
    if not isinstance(first, dict) or not is_utf8(chunk.data):
        return None
    import pyarrow.json as arrow

    try:
        found = choose_columns(first, chunk.options._replace(is_sole_input=False), "")
        if None in found.fields:
            return None
        # A label that the first record lacks may still be in the others.
        columns = found._replace(
            id=found.id or "id", title=found.title or "title", url=found.url or "url"
        )
        types = {n: _ARROW_TYPES.get(type(first.get(n)), pa.large_string()) for n in columns.names}
        table = arrow.read_json(
            pa.BufferReader(data),
            arrow.ReadOptions(use_threads=False, block_size=len(data) + 1),
            arrow.ParseOptions(pa.schema(types), multiline, unexpected_field_behavior="ignore"),
        )
        [batch] = table.combine_chunks().to_batches()
    except (pa.ArrowException, NotACorpus):
        return None
    # Arrow cannot tell a null text, which is empty, from a missing one, which is a fault.
    if all(batch[name].null_count for name in columns.texts):
        return None
    return documents_of_batch(batch, columns, lambda row: chunk.where(0))


def _parse_one_by_one(chunk: Chunk, pieces: Iterator[tuple[int, bytes]]) -> Iterator[ParsedItem]:
    """Parse each piece of a chunk, given with its offset, as one record."""
    decode = json.JSONDecoder(strict=False).decode
    records = [(offset, piece) for offset, piece in pieces if piece.strip()]
    is_lone = chunk.is_last and chunk.start <= 1 and len(records) == 1
    for offset, piece in records:
        try:
            record = decode(piece.decode("utf-8").lstrip("\ufeff"))
        except UnicodeDecodeError:
            yield chunk.undecodable(offset)
        except (ValueError, RecursionError) as error:
            # One lost quote mark in an array can take many records with it.
            more = piece.strip().count(b"\n")
            extent = f", to {more:,} lines further on" if more else ""
            cause = getattr(error, "msg", "too large")
            yield chunk.broken(offset, f"not valid JSON ({cause}){extent}")
        else:
            found = document_of_record(record, chunk.options, partial(chunk.where, offset))
            is_wrapper = is_lone and _holds_documents(record, found)
            yield chunk.broken(offset, _WRAPPER_PROBLEM) if is_wrapper else found


def _holds_documents(record: Any, found: ParsedItem) -> bool:
    """Return whether a record wraps the corpus, as {"data": [...]} or column by column."""
    values = record.values() if isinstance(record, dict) else ()
    nested = [isinstance(value, list | dict) for value in values]
    return any(nested) and (all(nested) or isinstance(found, Broken))


def _nesting_depths(data: bytes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the offset of each bracket and comma outside strings, and the depth after it."""
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    escaped = (quotes > 0) & (codes[quotes - 1] == ord("\\"))
    if (codes[quotes[escaped] - 2] == ord("\\")).any() and b"\\\\" in data:
        # An escaped backslash escapes nothing, so each is blanked out.
        return _nesting_depths(data.replace(b"\\\\", b"  "))
    quotes = quotes[~escaped]
    # Only what lies between strings is looked at, which is a small share of a corpus.
    edges = np.r_[0, quotes, len(codes)]
    starts, lengths = edges[:-1:2], np.diff(edges)[::2]
    places = np.arange(lengths.sum()) + np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    places = places[np.isin(codes[places], list(b"[]{},"), kind="table")]
    marks = codes[places] | 0x20  # Square brackets become curly ones.
    return places, np.cumsum((marks == ord("{")).astype(np.intp) - (marks == ord("}")))


def _last_record_start(data: bytes) -> int:
    """Return the offset after the last comma or closing bracket at the top level, or 0."""
    places, depths = _nesting_depths(data)
    return int(places[depths == 0].max(initial=-1)) + 1


def _split_values(data: bytes, ends: NDArray[np.intp]) -> Iterator[tuple[int, bytes]]:
    """Yield the offset and bytes of each top-level value, given where each one ends."""
    for start, end in pairwise([0, *(ends + 1).tolist(), len(data)]):
        piece = data[start:end].lstrip()
        yield end - len(piece), piece
