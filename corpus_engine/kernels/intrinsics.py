"""The kernels' types, and the operations that `compile` replaces with single instructions."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from corpus_engine.array_files import Damaged

U8: TypeAlias = NDArray[np.uint8]
U16: TypeAlias = NDArray[np.uint16]
I32: TypeAlias = NDArray[np.int32]
I64: TypeAlias = NDArray[np.int64]
F32: TypeAlias = NDArray[np.float32]
F64: TypeAlias = NDArray[np.float64]

Function = TypeVar("Function", bound=Callable[..., Any])

SLACK = 8
"""The bytes that must follow any data, because `load` and `store` touch eight at a time."""


def cold(function: Function) -> Function:
    """Mark a function that is seldom called, so that it is kept out of its callers' loops."""
    function.__dict__["is_cold"] = True
    return function


def fail(message: U8) -> None:
    """End the whole kernel, and raise `Damaged` with a message that ends in a zero byte."""
    raise Damaged(message.tobytes()[:-1].decode())


def address_of(data: NDArray[Any]) -> int:
    return data.ctypes.data


def load(data: U8, at: int) -> int:
    """The eight bytes at an offset, as a little-endian number."""
    return int.from_bytes(data[at : at + 8].tobytes(), "little", signed=True)


def store(data: U8, at: int, value: int) -> None:
    data[at : at + 8].view(np.int64)[0] = value


def prefetch(data: NDArray[Any]) -> None:
    """Start to bring the first element into the processor's cache."""


def as_bytes(data: NDArray[Any]) -> U8:
    return data.view(np.uint8)


def as_ints(data: U8) -> I32:
    return data.view(np.int32)


def as_words(data: U8) -> I64:
    return data.view(np.int64)


def popcount(word: int) -> int:
    return (word % 2**64).bit_count()


def bit_length(word: int) -> int:
    return (word % 2**64).bit_length()


def lowest_bit(word: int) -> int:
    """The place of the lowest bit that is set, or 64."""
    return (word & -word).bit_length() - 1 if word else 64


def shift_right(word: int, places: int) -> int:
    """`>>` that brings in zeros, not the sign."""
    return word % 2**64 >> places
