"""Checks each block of an array file the first time that a kernel reads it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_engine.array_files import Hashing
from corpus_engine.kernels.intrinsics import (
    I64,
    SLACK,
    U8,
    address_of,
    as_words,
    cold,
    fail,
    load,
    prefetch,
    shift_right,
)
from corpus_engine.kernels.runtime import kernel

BLOCK_BITS = 9
BLOCK = 1 << BLOCK_BITS
"""Small, because a batch of rare words reads a few bytes in each of thousands of places."""

# XXH64's primes, as signed numbers.
_P1 = 0x9E3779B185EBCA87 - (1 << 64)
_P2 = 0xC2B2AE3D27D4EB4F - (1 << 64)
_P3 = 0x165667B19E3779F9
_P4 = 0x85EBCA77C2B2AE63 - (1 << 64)
_P1_PLUS_P2 = (_P1 + _P2) % (1 << 64)
_EIGHT_CHECKED = 0x0101010101010101


class CheckedFile(NamedTuple):
    """An open file, and which of its blocks have been checked."""

    data: U8
    checksums: NDArray[np.uint32]
    checked: U8
    """1 for each block that has matched its checksum."""
    complaint: U8
    """The error's message, ending in a zero byte."""
    blocks: int
    """How many blocks have a checksum. Format 1 has none, and is verified when it is opened."""


def check(file: list[CheckedFile], data: NDArray[Any], length: int) -> None:
    """End the kernel with an error unless `length` bytes of a file are as they were written."""
    start = address_of(data) - address_of(file[0].data)
    first, last = start >> BLOCK_BITS, start + length + SLACK >> BLOCK_BITS
    # The flags of up to eight blocks are tested with one load.
    flags = shift_right(_EIGHT_CHECKED, 56 - 8 * min(last - first, 7))
    if last - first > 7 or load(file[0].checked, first) & flags != flags:
        check_blocks(file, first, last)


def prefetch_checked(file: list[CheckedFile], data: NDArray[Any]) -> None:
    """Start to fetch some data, and all that its check will read if it has not had one."""
    block = address_of(data) - address_of(file[0].data) >> BLOCK_BITS
    prefetch(data)
    if not file[0].checked[block]:
        prefetch(file[0].checksums[block:])
        for line in range(0, BLOCK, 64):
            prefetch(file[0].data[block * BLOCK + line :])


def prefetch_rest(file: list[CheckedFile], data: U8, length: int) -> None:
    """Start to fetch up to three blocks after the one in which `length` bytes of data start."""
    start = BLOCK - (address_of(data) - address_of(file[0].data) & BLOCK - 1)
    while start <= min(length + SLACK, 3 * BLOCK):
        prefetch_checked(file, data[start:])
        start += BLOCK


@cold
def check_blocks(file: list[CheckedFile], block: int, last: int) -> None:
    """Hash those blocks of a range that have not been checked yet."""
    data, checksums, checked, complaint, blocks = file[0]
    while block <= last:
        if load(checked, block) == _EIGHT_CHECKED:
            block += 8
            continue
        if not checked[block]:
            if block < blocks and checksum(as_words(data[block * BLOCK :])) != checksums[block]:
                fail(complaint)
            checked[block] = 1
        block += 1


def rotate(value: int, places: int) -> int:
    """Return a number with its bits rotated to the left."""
    return value << places | shift_right(value, 64 - places)


def absorb(lane: int, word: int) -> int:
    """Return a lane of XXH64 after one more word."""
    return rotate(lane + word * _P2, 31) * _P1


def checksum(block: I64) -> int:
    """Return the low half of the XXH64 of one block, with seed 0."""
    a, b, c, d = _P1_PLUS_P2, _P2, 0, -_P1
    for at in range(0, BLOCK // 8, 4):
        a, b = absorb(a, block[at]), absorb(b, block[at + 1])
        c, d = absorb(c, block[at + 2]), absorb(d, block[at + 3])
    value = rotate(a, 1) + rotate(b, 7) + rotate(c, 12) + rotate(d, 18)
    for lane in (a, b, c, d):
        value = (value ^ absorb(0, lane)) * _P1 + _P4
    value += BLOCK
    value = (value ^ shift_right(value, 33)) * _P2
    value = (value ^ shift_right(value, 29)) * _P3
    return (value ^ shift_right(value, 32)) & 0xFFFFFFFF


@kernel
def hash_blocks(data: U8, blocks: int, out: NDArray[np.uint32]) -> int:
    """Write each block's checksum."""
    for block in range(blocks):
        out[block] = checksum(as_words(data[block * BLOCK :]))
    return blocks


def _block_checksums(blocks: U8) -> NDArray[np.uint32]:
    """Return the checksum of each row of bytes."""
    out = np.empty(len(blocks), np.uint32)
    hash_blocks(blocks, len(blocks), out)
    return out


SMALL_BLOCKS = Hashing(BLOCK, _block_checksums)
