import random

import numpy as np
import pytest
import xxhash
from hypothesis import given
from hypothesis import strategies as st

from corpus_engine.array_files import LARGE_BLOCKS, ArrayFile, Damaged, write_arrays
from corpus_engine.kernels.checksums import SMALL_BLOCKS

BLOCK = LARGE_BLOCKS.block


def written(path, sections, about=None):
    with path.open("wb") as file:
        write_arrays(file, sections, about)
    return path


@given(sizes=st.lists(st.integers(0, 2 * BLOCK), min_size=1, max_size=5))
def test_pieces_of_any_size_come_back_as_one_array(tmp_path_factory, sizes):
    pieces = [np.arange(size, dtype=np.uint16) for size in sizes]
    sections = [("text", b"abc"), *(("numbers", piece) for piece in pieces)]
    file = ArrayFile.open(written(tmp_path_factory.mktemp("a") / "f", sections, {"n": 1}))
    file.verify()
    assert file.array("numbers").tolist() == [n for size in sizes for n in range(size)]
    assert file.array("text", None, 1, 9).tobytes() == b"bc"
    assert (file.about, list(file.names)) == ({"n": 1}, ["text", "numbers"])


def test_only_the_blocks_that_are_read_must_be_whole(tmp_path):
    path = written(tmp_path / "f", {"numbers": np.arange(BLOCK)})
    path.write_bytes(b"\1" + path.read_bytes()[1:])
    file = ArrayFile.open(path)
    assert file.array("numbers", start=BLOCK - 1).tolist() == [BLOCK - 1]
    with pytest.raises(Damaged, match="damaged"):
        file.array("numbers", stop=1)


def test_any_flipped_bit_or_cut_is_found(tmp_path):
    whole, rng = written(tmp_path / "f", {"a": np.arange(700)}).read_bytes(), random.Random(0)
    for at in [*range(0, BLOCK, 397), *range(BLOCK, len(whole))]:
        flipped = whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1 :]
        for kind, content in enumerate([flipped, whole[:at], whole[at + 1 :]]):
            (path := tmp_path / f"{at}-{kind}").write_bytes(content)
            with pytest.raises(Damaged):
                ArrayFile.open(path).verify()


def test_the_kernel_s_checksums_are_those_of_the_xxhash_library():
    blocks = np.random.default_rng(0).integers(0, 256, (100, SMALL_BLOCKS.block), np.uint8)
    expected = [xxhash.xxh64_intdigest(block) % 2**32 for block in blocks]
    assert SMALL_BLOCKS.checksums(blocks).tolist() == expected
