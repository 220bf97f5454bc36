"""Fields, and the slices that they define: `year=1900..1945,party=Democratic|Republican`.

A shard stores each field's distinct values as JSON, and for each document a code: the place of its
value in that list, from 1, or 0 if it has none. A slice is a mask over the documents.
"""

import json
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_engine.analysis import DEFAULT_RULE
from corpus_engine.array_files import ArrayFile, Sections
from corpus_engine.errors import InputError, SourceError
from corpus_engine.index.open_index import Mask, OpenIndex
from corpus_engine.kernels.intrinsics import I64

if TYPE_CHECKING:
    import pyarrow as pa

SITE, SAMPLE, SEED = "site", "sample", "seed"

_PREFIX = "field:"
_HOST = (
    r"^\s*(?:(?:[A-Za-z][\w+.-]*:)?//)?(?:[^/?#@]*@)?"
    r"(?P<host>\[[^\]]*\]|[^/?#:\s]*[^/?#:\s.])\.?(?::\d+)?(?:[/?#]|\s*$)"
)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?")
_DATE = re.compile(r"\d{4}(-\d\d(-\d\d([T ]\d\d(:\d\d(:\d\d.*)?)?)?)?)?")
_SPEC_PIECE = re.compile(r"""\s*(?:"((?:[^"]|"")*)"\s*|([^,|]*))([,|]|$)""")
_MOST_SHOWN = 12


class FieldWriter:
    """Collects one shard's fields, among them `site` if its documents have URLs."""

    def __init__(self) -> None:
        self._codes: dict[str, list[NDArray[np.uint32]]] = {}
        self._values: dict[str, dict[str, int]] = {}
        self._documents = self.size = 0

    def add(self, batch: "pa.RecordBatch", kept: Mask) -> None:
        """Add the fields of the documents that are true in `kept`."""
        names = [name for name in batch.schema.names if name.startswith(_PREFIX)]
        columns = {name.removeprefix(_PREFIX): batch.column(name) for name in names}
        urls = batch.column("url")
        if urls.null_count < len(urls) and SITE not in map(str.casefold, columns):
            import pyarrow.compute as pc

            columns[SITE] = pc.utf8_lower(pc.struct_field(pc.extract_regex(urls, _HOST), 0))
        for name in dict.fromkeys([*self._codes, *columns]):
            earlier = self._codes.setdefault(name, [np.zeros(self._documents, np.uint32)])
            absent = np.zeros(kept.sum(), np.uint32)
            earlier.append(self._encode(name, columns[name], kept) if name in columns else absent)
        self._documents += int(kept.sum())

    def sections(self) -> Sections:
        """Yield each field's codes and values, as the shard's file stores them."""
        for name, values in self._values.items():
            codes = np.concatenate(self._codes[name]).astype(np.min_scalar_type(len(values)))
            if values or name != SITE:
                yield f"{_PREFIX}{name}", codes
                yield f"values:{name}", json.dumps(list(values), ensure_ascii=False).encode()

    def _encode(self, name: str, column: "pa.Array", kept: Mask) -> NDArray[np.uint32]:
        """Return the code of each kept document's value, and give new values their codes."""
        import pyarrow as pa

        # Given NumPy's mask, Arrow would spend 0.2 s in each worker on importing pandas.
        bits = pa.py_buffer(np.packbits(kept, bitorder="little"))
        mask = pa.Array.from_buffers(pa.bool_(), len(kept), [None, bits])
        known = self._values.setdefault(name, {})
        encoded = column.filter(mask).dictionary_encode(null_encoding="encode")
        values = [(value or "").strip() for value in encoded.dictionary.to_pylist()]
        self.size += sum(len(value) for value in values if value not in known)
        codes = [known.setdefault(value, len(known) + 1) if value else 0 for value in values]
        return np.array(codes, np.uint32)[np.from_dlpack(encoded.indices).astype(int)]


def field_names(shards: Sequence[ArrayFile]) -> list[str]:
    """Return the fields that some shards have."""
    names = (name for shard in shards for name in shard.names if name.startswith(_PREFIX))
    return list(dict.fromkeys(name.removeprefix(_PREFIX) for name in names))


class Field(NamedTuple):
    """One field of all the stored documents."""

    name: str
    values: list[str]
    """The distinct values. Those that differ only in case are one, spelled as the first is."""
    codes: NDArray[np.int32]
    """For each stored document, the place of its value, or -1."""


def read_field(index: OpenIndex, wanted: str) -> Field:
    """Return a field of all the stored documents, by its name in any case."""
    _require_format_2(index)
    names = index.manifest["fields"]
    if wanted not in names:
        alike = [name for name in names if _fold(name) == _fold(wanted)]
        if not alike:
            raise InputError(
                f'the index has no field "{wanted}" (it has: {", ".join(names) or "none"}). '
                f'To keep a column as a field, build the index with `fields=["{wanted}"]`.'
            )
        wanted = alike[0]
    places: dict[str, int] = {}
    values: list[str] = []
    codes = np.full(index.manifest["documents"], -1, np.int32)
    for shard, first in zip(index.shards, index.first_documents.tolist(), strict=False):
        if f"{_PREFIX}{wanted}" in shard.names:
            table = [-1]
            for value in json.loads(shard.array(f"values:{wanted}").tobytes()):
                table.append(places.setdefault(_fold(value), len(values)))
                if table[-1] == len(values):
                    values.append(value)
            stored = shard.array(f"{_PREFIX}{wanted}")
            codes[first : first + len(stored)] = np.array(table)[stored]
    return Field(wanted, values, codes)


def select(index: OpenIndex, spec: str) -> Mask:
    """Return whether each stored document meets all the conditions of a slice."""
    _require_format_2(index)
    kept = np.ones(index.manifest["documents"], bool)
    sampling: dict[str, str] = {}
    for name, alternatives in _parse_conditions(spec):
        if (key := name.casefold()) not in (SAMPLE, SEED):
            kept &= _documents_matching(read_field(index, name), alternatives)
        elif key in sampling or len(alternatives) > 1:
            raise InputError(f'the slice "{spec}" gives more than one {key}. Give one.')
        else:
            sampling[key] = alternatives[0]
    return kept & _documents_in_sample(index, sampling) if sampling else kept


def group_by_field(index: OpenIndex, name: str) -> tuple[list[Any], NDArray[np.int32]]:
    """Return a field's values in the slice, ascending, and each stored document's place among them.

    The values are numbers if all of them are, unless that would misspell a code such as 007 or
    confuse two such as 1.1 and 1.10. A document with no value has the place -1.
    """
    field = read_field(index, name)
    codes = field.codes if index.kept is None else field.codes[index.kept]
    if lacking := np.count_nonzero(codes < 0):
        message = "%s of %s documents have no %s, and are left out"
        logging.getLogger("hitcount").warning(
            message, f"{lacking:,}", f"{len(codes):,}", field.name
        )
    used = np.unique(codes[codes >= 0])
    texts = [field.values[code] for code in used.tolist()]
    numbers = _as_distinct_numbers(texts)
    values, keys = (numbers, numbers) if numbers else (texts, list(map(_fold, texts)))
    order = sorted(range(len(keys)), key=keys.__getitem__)
    places = np.full(len(field.values) + 1, -1, np.int32)
    places[used[order]] = np.arange(len(order))
    return [values[at] for at in order], places[field.codes]


def _as_distinct_numbers(texts: list[str]) -> list[Any]:
    """Return texts as numbers, or nothing if one is not a plain number or two would be equal."""
    if not all(_NUMBER.fullmatch(text) and not re.match(r"0\d", text) for text in texts):
        return []
    numbers = [int(each) if each == int(each) else float(each) for each in map(Decimal, texts)]
    return numbers if len(set(numbers)) == len(numbers) else []


def _require_format_2(index: OpenIndex) -> None:
    """Raise an error that says to rebuild if the index is in format 1."""
    if index.manifest["format_version"] == 1:
        raise SourceError(
            "this index is in format 1, which has no fields or samples. Build it again, "
            "with `token_rule=1` if it is to keep its counts and its fingerprint."
        )


def _parse_conditions(spec: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each field's name with its alternatives. A value may stand in double quotes."""
    rest = spec
    while True:
        name, equals, rest = rest.partition("=")
        alternatives, separator = [], "|"
        while separator == "|" and (piece := _SPEC_PIECE.match(rest)):
            quoted, bare, separator = piece.groups()
            alternatives.append((bare if quoted is None else quoted.replace('""', '"')).strip())
            rest = rest[piece.end() :]
        if not (equals and re.fullmatch(r"[^,|]*[^,|\s<>!]\s*", name) and all(alternatives)):
            raise InputError(
                f'cannot read the slice "{spec}". Write conditions such as '
                "year=1900..1945,party=Democratic|Republican, "
                "and put a value that has a comma in double quotes."
            )
        yield name.strip(), alternatives
        if not separator:
            return


def _documents_matching(field: Field, alternatives: list[str]) -> Mask:
    """Return whether each stored document's value fits any alternative. Each must fit some."""
    values = list(map(_fold, field.values))
    chosen = np.zeros(len(values) + 1, bool)  # The last stands for no value.
    for alternative in alternatives:
        wanted = _fold(alternative)
        fits = _value_test(wanted, field.name.casefold() == SITE, wanted in values)
        found = np.fromiter(map(fits, values), bool, len(values))
        if not found.any():
            raise InputError(
                f'no document has {field.name}="{alternative}". {_describe_values(field)}'
            )
        chosen[:-1] |= found
    if any(".." in alternative for alternative in alternatives):
        unordered = (v for v, fit in zip(field.values, chosen, strict=False) if not fit)
        if odd := [v for v in unordered if not (_NUMBER.fullmatch(v) or _DATE.fullmatch(v))]:
            message = 'a range leaves out each %s that is not a number or an ISO date, such as "%s"'
            logging.getLogger("hitcount").warning(message, field.name, odd[0][:40])
    return chosen[field.codes]


def _value_test(wanted: str, is_site: bool, is_value: bool) -> Callable[[str], bool]:
    """Return the test of a value against one alternative: a text, a number, a date or a range.

    One that `is_value` of the field is not read as a number, so that 007 does not match 7.
    """
    if is_site:
        domain = wanted.strip("./").removeprefix("*.")
        return lambda value: value == domain or value.endswith(f".{domain}")
    low, dots, high = map(str.strip, wanted.partition(".."))
    high = high if dots else low
    bounds = [bound for bound in (low, high) if bound]
    are_numbers = bounds and not is_value and all(map(_NUMBER.fullmatch, bounds))
    are_dates = bounds and all(_DATE.fullmatch(bound.upper()) for bound in bounds)
    least, most = _number(low), _number(high)

    def fits(value: str) -> bool:
        if are_numbers and (number := _number(value)) is not None:
            return (least is None or least <= number) and (most is None or number <= most)
        if are_dates and _DATE.fullmatch(value.upper()):
            # The shorter of two dates stands for its whole year, month or day.
            date, first, last = (text.replace(" ", "t") for text in (value, low, high))
            return first <= date and date[: len(last)] <= last
        return value == wanted

    return fits


def _describe_values(field: Field) -> str:
    """Return a sentence on the values that a field has."""
    values = field.values
    if not values:
        return "The field has no values."
    if all(map(_NUMBER.fullmatch, values)):
        return f"Its values run from {min(values, key=Decimal)} to {max(values, key=Decimal)}."
    if all(map(_DATE.fullmatch, values)):
        return f"Its values run from {min(values)} to {max(values)}."
    common = np.argsort(-np.bincount(field.codes[field.codes >= 0]), kind="stable")
    more = f" and {len(values) - _MOST_SHOWN:,} more" if len(values) > _MOST_SHOWN else ""
    shown = ", ".join(values[code][:40] for code in common[:_MOST_SHOWN].tolist())
    return f"Its values are {shown}{more}. Only numbers and ISO dates take a range."


def _documents_in_sample(index: OpenIndex, settings: dict[str, str]) -> Mask:
    """Return whether each document's hash falls in the share that `sample` gives."""
    share, seed = _number(settings.get(SAMPLE, "")), settings.get(SEED, "0")
    if share is None or not 0 < share <= 1:
        raise InputError("a sample needs a share above 0 and at most 1, such as sample=0.1")
    if not (seed.isascii() and seed.isdigit() and len(seed) <= 20 and int(seed) < 2**64):
        raise InputError(f'the seed must be a whole number from 0 to 2⁶⁴ − 1, not "{seed}"')
    above, below = share.as_integer_ratio()
    return xxh3(index.digests(), int(seed)) <= np.uint64((above * 2**64 - 1) // below)


def xxh3(values: I64, seed: int) -> NDArray[np.uint64]:
    """Return the XXH3-64 of each number's eight bytes, as `xxhash` would one at a time."""
    prime = np.uint64(0x9FB21C651E98DF25)
    seed ^= int.from_bytes((seed & 0xFFFFFFFF).to_bytes(4, "little"), "big") << 32
    secret = np.uint64((0xC73AB174C5ECD5A2 - seed) % 2**64)

    def rotated(words: NDArray[np.uint64], places: int) -> NDArray[Any]:
        return words << places | words >> 64 - places

    mixed: NDArray[Any] = rotated(values.view(np.uint64), 32) ^ secret
    mixed = (mixed ^ rotated(mixed, 49) ^ rotated(mixed, 24)) * prime
    mixed = (mixed ^ (mixed >> 35) + 8) * prime
    return mixed ^ mixed >> 28


def _number(text: str) -> Decimal | None:
    """Return the exact number that a text spells, or None if it spells none."""
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def _fold(text: str) -> str:
    """Return a name or a value as it is compared: trimmed, and with its case folded."""
    return DEFAULT_RULE.fold(text.strip())
