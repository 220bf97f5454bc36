"""A shard's tokens in running order, at a little over two bytes each, with random access.

A shard gives its words ids by falling frequency. A token's code is its id if that is below
`ESCAPE`. Any other id is in the list `rare`, and the code says which of its group's rare ids it is.
"""

from typing import NamedTuple

import numpy as np

from corpus_engine.array_files import Sections
from corpus_engine.kernels.checksums import CheckedFile, check
from corpus_engine.kernels.intrinsics import I32, U16
from corpus_engine.kernels.runtime import kernel

GROUP_BITS = 8
ESCAPE = (1 << 16) - (1 << GROUP_BITS)


class TokenStream(NamedTuple):
    """One shard's tokens."""

    codes: U16
    rare: I32
    rare_before: I32
    """How many rare ids precede each group of positions, and then how many there are."""
    numbers: I32
    """Each id's number in the term dictionary."""
    size: int
    """The number of ids."""
    tokens: int
    file: list[CheckedFile]
    numbers_file: list[CheckedFile]

    def check_tables(self) -> None:
        """Check all but the codes. This and `check_tokens` must come before a token is read."""
        groups = (self.tokens - 1 >> GROUP_BITS) + 1
        check(self.file, self.rare_before, 4 * groups + 4)
        check(self.file, self.rare, 4 * self.rare_before[groups])
        check(self.numbers_file, self.numbers, 4 * self.size)

    def check_tokens(self, start: int, end: int) -> None:
        """Check the codes of a range of positions."""
        check(self.file, self.codes[start:], 2 * (end - start))

    def id_at(self, position: int) -> int:
        """Return the shard's own id for the token at a position."""
        code = self.codes[position]
        if code < ESCAPE:
            return code
        return self.rare[self.rare_before[position >> GROUP_BITS] + code - ESCAPE]

    def word_at(self, position: int) -> int:
        """Return the dictionary's number for the token at a position."""
        return self.numbers[self.id_at(position)]


@kernel
def encode_ids(ids: I32, tokens: int, codes: U16, rare: I32, rare_before: I32) -> int:
    """Fill a stream's arrays from its ids, and return the number of rare ones."""
    found = 0
    groups = (tokens - 1 >> GROUP_BITS) + 1
    for group in range(groups):
        rare_before[group] = before = found
        for at in range(group << GROUP_BITS, min(group + 1 << GROUP_BITS, tokens)):
            rare[found] = word = ids[at]
            is_rare = word >= ESCAPE
            codes[at] = ESCAPE + found - before if is_rare else word
            found += is_rare
    rare_before[groups] = found
    return found


def stream_sections(ids: I32) -> Sections:
    """Return the arrays that a file stores for a `TokenStream` of these ids."""
    codes, rare = np.empty(len(ids), np.uint16), np.empty(len(ids) + 1, np.int32)
    rare_before = np.empty((len(ids) - 1 >> GROUP_BITS) + 2, np.int32)
    count = encode_ids(ids, len(ids), codes, rare, rare_before)
    return [("codes", codes), ("rare", rare[:count]), ("rare_before", rare_before)]
