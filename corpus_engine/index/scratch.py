"""Working memory for the kernels, kept between calls because fresh pages are slow to touch."""

import mmap
import sys
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from corpus_engine.kernels import execution, runtime
from corpus_engine.kernels.intrinsics import SLACK, U8
from corpus_engine.kernels.sets import Scratch

ARENA_BYTES = 128 << 20
"""The arena that a thread starts with. One that had to be larger is not kept."""
_LISTS = 7
_HUGE_PAGE = 2 << 20


class Workspace:
    """One thread's memory for shards of up to `tokens` tokens, and its request to a kernel."""

    def __init__(self, tokens: int, arena_bytes: int) -> None:
        lists = _zeros(4 * _LISTS * (tokens + SLACK)).view(np.int32).reshape(_LISTS, -1)
        bitmaps = _zeros(16 * (tokens // 64 + 4)).view(np.int64).reshape(2, -1)
        arena = _zeros(arena_bytes + 64 & ~7, _HUGE_PAGE)
        self.tokens, self.arena, self.words = tokens, arena, arena.view(np.int64)
        self.used, self.result, self._never = np.zeros((3, 1), np.int64)
        self.never_address = self._never.ctypes.data
        """The address of a stop flag that is never set."""
        self.scratch = Scratch(*lists, *bitmaps, arena, arena_bytes, self.used)  # type: ignore[call-arg]
        start: Any = arena.ctypes.data
        memory = execution.Memory(self.scratch, start, start, self.result)
        self._memory = array("q", runtime.flatten(memory))
        self.request = array("q", [0] * len(execution.Request._fields))
        self.addresses: list[Any] = [self.request.buffer_info()[0], self._memory.buffer_info()[0]]
        """Of the request and the memory, with which every kernel that runs a plan starts."""
        self.count_units = runtime.bind(execution.count_units, *self.addresses)
        self.aimed_at: Any = lambda: None
        """A weak reference to the shards that `target` describes."""
        self.target = array("q")


_idle: list[Workspace] = []


def take(tokens: int) -> Workspace:
    """Return memory for one thread. Give it back unless a kernel failed in it."""
    try:
        space = _idle.pop()
    except IndexError:
        return Workspace(tokens, ARENA_BYTES)
    return space if space.tokens >= tokens else Workspace(tokens, ARENA_BYTES)


def give_back(space: Workspace) -> None:
    _idle.append(space)


@contextmanager
def borrowed(tokens: int) -> Iterator[Scratch]:
    """Lend scratch for one thread to work on shards of up to `tokens` tokens."""
    space = take(tokens)
    yield space.scratch
    give_back(space)


def _zeros(size: int, huge_from: int = 0) -> U8:
    """NumPy would ask for huge pages, and clearing a few takes longer than most batches."""
    memory = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    if sys.platform == "linux" and 0 < huge_from < size:
        with suppress(OSError):
            memory.madvise(mmap.MADV_HUGEPAGE, huge_from)
    return np.frombuffer(memory, np.uint8)
