"""Working memory for the kernels, kept between calls because fresh pages are slow to touch."""

import mmap
import struct
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from corpus_engine.kernels import execution, runtime
from corpus_engine.kernels.intrinsics import SLACK, U8
from corpus_engine.kernels.lists import Scratch

_LISTS, _BITMAPS = 7, 2
"""How many of each a `Scratch` starts with."""
_REQUEST = struct.Struct(f"{len(execution.Request._fields)}q")


class Workspace:
    """One thread's memory for shards of up to `tokens` tokens, and its request to a kernel."""

    def __init__(self, tokens: int, arena_bytes: int) -> None:
        lists = _zeros(4 * _LISTS * (tokens + SLACK)).view(np.int32).reshape(_LISTS, -1)
        bitmaps = _zeros(8 * _BITMAPS * (tokens // 64 + 4)).view(np.int64).reshape(_BITMAPS, -1)
        arena, used = _zeros(arena_bytes + 64 & ~7), np.zeros(1, np.int64)
        self.tokens, self._arena_numbers = tokens, arena.view(np.int64)
        self.scratch = Scratch._make([*lists, *bitmaps, arena, arena_bytes, used])
        self._scratch_row = runtime.RowTable.of([self.scratch])
        self._request = array("q", bytes(_REQUEST.size))
        self.request = cast(Any, self._request.buffer_info()[0])
        """The address of the `execution.Request`, which a kernel that runs a plan takes first."""
        self.set_request = partial(_REQUEST.pack_into, self._request, 0, self._scratch_row.address)
        """Takes the request's other fields, with addresses for its arrays."""
        self.count_units = runtime.bind(execution.count_units, self.request)

    @property
    def used(self) -> int:
        """The bytes of the arena that the last kernel took, or asked for."""
        return self.scratch.used.item()

    def output(self, count: int, dtype: Any = np.int64) -> NDArray[Any]:
        """Return a copy of the items that a kernel left last in the arena."""
        start = self.used - count * np.dtype(dtype).itemsize
        return np.frombuffer(self.scratch.arena, dtype, count, start).copy()

    def last_number(self) -> int:
        """Return the last 64-bit number in the arena, more quickly than `output` would."""
        return self._arena_numbers.item(self.used // 8 - 1)


class WorkspacePool:
    """Idle workspaces, whose arenas have one size. They hold memory, but never a result."""

    def __init__(self, arena_bytes: int) -> None:
        self._arena_bytes, self._idle = arena_bytes, list[Workspace]()

    def take(self, tokens: int) -> Workspace:
        """Return memory for one thread. Give it back unless a kernel met damage in it."""
        try:
            space = self._idle.pop()
        except IndexError:
            return Workspace(tokens, self._arena_bytes)
        return space if space.tokens >= tokens else Workspace(tokens, self._arena_bytes)

    def give_back(self, space: Workspace) -> None:
        """Keep a workspace for the next `take`."""
        self._idle.append(space)


POOL = WorkspacePool(128 << 20)
"""All indexes share it, so that opening many of them does not multiply the memory."""


@contextmanager
def borrow(tokens: int) -> Iterator[Scratch]:
    """Lend scratch for one thread to work on shards of up to `tokens` tokens."""
    space = POOL.take(tokens)
    yield space.scratch
    POOL.give_back(space)


def _zeros(size: int) -> U8:
    """Return zeroed memory that costs nothing until it is touched.

    NumPy would ask for huge pages, and clearing a few takes longer than most batches.
    """
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), np.uint8)
