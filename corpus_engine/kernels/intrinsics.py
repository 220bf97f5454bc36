"""The kernels' types, and the operations that `compile` replaces with single instructions."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from corpus_engine.array_files import Damaged
from corpus_engine.kernels.runtime import GaveUp

U8: TypeAlias = NDArray[np.uint8]
U16: TypeAlias = NDArray[np.uint16]
I32: TypeAlias = NDArray[np.int32]
I64: TypeAlias = NDArray[np.int64]
F32: TypeAlias = NDArray[np.float32]
F64: TypeAlias = NDArray[np.float64]

Function = TypeVar("Function", bound=Callable[..., Any])
Row = TypeVar("Row")

SLACK = 8
"""The bytes that must follow any data, because `load` and `store` touch eight at a time."""
AHEAD = 16
"""How many steps before its use a random place in memory is prefetched."""


def cold(function: Function) -> Function:
    """Mark a function that is seldom called, so that it is kept out of its callers' loops."""
    function.__dict__["is_cold"] = True
    return function


def fail(message: U8) -> None:
    """End the whole kernel, and raise `Damaged` with a message that ends in a zero byte."""
    raise Damaged(message.tobytes()[:-1].decode())


def give_up(reason: int) -> None:
    """End the whole kernel, and raise `GaveUp` with a reason that is above `runtime.FAILED`."""
    raise GaveUp(reason)


def address_of(data: Any) -> int:
    """Return the address in memory of an array's first element."""
    return data.ctypes.data


def load(data: U8, at: int) -> int:
    """Return the eight bytes at an offset, as a little-endian number."""
    return int.from_bytes(data[at : at + 8].tobytes(), "little", signed=True)


def store(data: U8, at: int, value: int) -> None:
    """Write a number as the eight bytes at an offset."""
    data[at : at + 8].view(np.int64)[0] = value


def prefetch(data: NDArray[Any]) -> None:
    """Start to bring the first element into the processor's cache."""


def as_bytes(data: NDArray[Any]) -> U8:
    """Return the same memory as bytes."""
    return data.view(np.uint8)


def as_ints(data: NDArray[Any]) -> I32:
    """Return the same memory as 32-bit numbers."""
    return data.view(np.int32)


def as_words(data: Any) -> I64:
    """Return the same memory as 64-bit numbers."""
    return data.view(np.int64)


def as_rows(data: NDArray[Any], kind: type[Row]) -> list[Row]:
    """Return the same memory as NamedTuples of one kind, with 64 bits for each field."""
    return cast(list[Row], data)


def popcount(word: int) -> int:
    """Return the number of bits that are set."""
    return (word % 2**64).bit_count()


def bit_length(word: int) -> int:
    """Return the place of the highest bit that is set plus 1, or 0 for 0."""
    return (word % 2**64).bit_length()


def lowest_bit(word: int) -> int:
    """Return the place of the lowest bit that is set, or 64."""
    return (word & -word).bit_length() - 1 if word else 64


def shift_right(word: int, places: int) -> int:
    """Return `word >> places` with zeros brought in, and not copies of the sign."""
    return word % 2**64 >> places
