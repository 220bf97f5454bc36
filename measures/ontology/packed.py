"""Lists, strings and lookup tables that are packed in arrays, and the file that holds them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_engine.array_files import ArrayFile, write_arrays

Arrays = dict[str, NDArray[Any]]
_MOST_LETTERS_APART = 3
_LEAST_RATIO = 70
"""How alike a close match must be, in per cent."""


class PackedOntology(NamedTuple):
    """An ontology as it is stored: a few plain facts, and arrays."""

    facts: dict[str, Any]
    """Values that JSON can hold, such as the checksum and the language."""
    arrays: Arrays

    def write(self, path: Path) -> None:
        """Write the ontology as a file of checksummed arrays."""
        with path.open("wb") as file:
            write_arrays(file, self.arrays, self.facts)

    @classmethod
    def read(cls, path: Path) -> "PackedOntology":
        """Map the file and check all of it. Any change raises `Damaged`."""
        file = ArrayFile.open(path)
        return cls(file.about, {name: file.array(name) for name in file.names})


def pack_starts(name: str, rows: Iterable[Sequence[Any]]) -> Arrays:
    """Return where each row starts when all are laid end to end, and where the last one ends."""
    return {f"{name}.starts": np.cumsum([0, *map(len, rows)]).astype(np.uint32)}


def pack_lists(name: str, rows: Sequence[Sequence[int]]) -> Arrays:
    """Return rows of numbers as the arrays that `PackedLists` reads under `name`."""
    return pack_starts(name, rows) | {name: np.fromiter(chain.from_iterable(rows), np.int32)}


def pack_strings(name: str, strings: Iterable[str]) -> Arrays:
    """Return strings as the arrays that `PackedStrings` reads under `name`."""
    # A command line that is not valid UTF-8 reaches Python as lone surrogates.
    encoded = [string.encode(errors="replace") for string in strings]
    return pack_starts(name, encoded) | {name: np.frombuffer(b"".join(encoded), np.uint8)}


class PackedLists:
    """Rows of numbers, read one at a time through memoryviews, as NumPy is slow at that."""

    def __init__(self, arrays: Arrays, name: str) -> None:
        self._starts, self._values = arrays[f"{name}.starts"].data, arrays[name].data

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, row: int) -> list[int]:
        return self._values[self._starts[row] : self._starts[row + 1]].tolist()


class PackedStrings:
    """Rows of text, read one at a time."""

    def __init__(self, arrays: Arrays, name: str) -> None:
        self._starts, self._bytes = arrays[f"{name}.starts"].data, arrays[name].data

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, row: int) -> str:
        return str(self._bytes[self._starts[row] : self._starts[row + 1]], "utf-8")

    def tolist(self) -> list[str]:
        """Return every row, several times faster than asking for each."""
        data = bytes(self._bytes)
        return [data[start:end].decode() for start, end in pairwise(self._starts.tolist())]


def pack_lookup(name: str, table: Mapping[str, Sequence[int]]) -> Arrays:
    """Return a table from text to numbers as the arrays that `Lookup` reads under `name`."""
    keys = sorted(table)
    return pack_strings(f"{name}.keys", keys) | pack_lists(name, [table[key] for key in keys])


class Lookup:
    """A sorted table from text to numbers, which can also say what a miss was close to."""

    def __init__(self, arrays: Arrays, name: str) -> None:
        self._keys, self._values = PackedStrings(arrays, f"{name}.keys"), PackedLists(arrays, name)

    def __getitem__(self, key: str) -> list[int]:
        row = bisect_left(self._keys, key)
        return self._values[row] if row < len(self._keys) and self._keys[row] == key else []

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys.tolist())

    def closest(self, key: str, limit: int) -> list[str]:
        """Return the keys that are spelled most like `key`, among those of about its length."""
        from rapidfuzz import fuzz, process

        lengths = range(len(key) - _MOST_LETTERS_APART, len(key) + _MOST_LETTERS_APART + 1)
        keys = list(chain.from_iterable(self._by_length[length] for length in lengths))
        matches = process.extract(
            key, keys, scorer=fuzz.ratio, limit=limit, score_cutoff=_LEAST_RATIO
        )
        return [match for match, _, _ in matches]

    @cached_property
    def _by_length(self) -> dict[int, list[str]]:
        """The keys, grouped by their length."""
        keys = defaultdict(list)
        for key in self:
            keys[len(key)].append(key)
        return keys
