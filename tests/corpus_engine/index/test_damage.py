"""A changed byte gives the right answer or a clear error, and never a wrong answer or a crash."""

import json
import os
import random
import shutil
import subprocess
import sys
from unittest.mock import patch

import pytest

from corpus_engine import SourceError, build_index, open_source
from corpus_engine.corpus import read_documents
from corpus_engine.index import format, shard_writer
from corpus_engine.search import search
from measures import collocates, concordance, ngrams
from tests.locations import ROOT
from tests.sharding import plain

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="writes to files that are mapped")

COMMON = ["the", "dog", "cat", "otter", "with", "mustard"]
QUERIES = ["dog", "dog cat", '"the dog"', "cat NEAR/3 otter", "ca*", '"dog * cat"', "w7* -the"]
QUESTIONS = {
    "counts": lambda index: index.count_many(QUERIES),
    "one count": lambda index: index.count('"the dog"'),
    "passages": lambda index: index.with_unit("passage:4").count_many(QUERIES),
    "pairs": lambda index: index.cooccurrence(COMMON),
    "contexts": lambda index: index.contexts(["dog", "the cat"]),
    "snippets": lambda index: search(index, "dog otter").rows,
    "n-grams": lambda index: list(ngrams('"dog *"', index)),
    "concordance": lambda index: list(concordance('"the dog"', index, limit=5)),
    "collocates": lambda index: list(collocates("otter", source=index)),
    "documents": lambda index: [index.document(n) for n in range(0, index.documents, 199)],
    "ids": lambda index: index.ids('"otter dog"'),
    "words": lambda index: index.vocabulary("w1"),
    "word counts": lambda index: index.word_counts([f"w{n}" for n in range(0, 80_000, 97)]),
}
SLICING = {
    "slice": lambda index: index.sliced("year=3..5,sample=0.5").count_many(QUERIES),
    "by field": lambda index: index.count_by("site", ["dog"]),
}


def answer(question, folder):
    return plain(question(open_source(folder)))


def large_corpus():
    """Enough for many blocks in every array, and for words too rare to have a code of their own."""
    rng, rare = random.Random(0), iter(range(10**6))
    for number in range(3000):
        words = [rng.choice(COMMON) if rng.random() < 0.5 else f"w{next(rare)}" for _ in range(56)]
        yield {"text": " ".join(words), "year": number % 9, "url": f"http://{number % 7}.org"}


@pytest.fixture(params=["format 1", "format 2", "format 2 without text"])
def folder(request, tmp_path):
    if request.param == "format 1":
        return shutil.copytree(ROOT / "tests" / "frozen" / "index-1", tmp_path / "index")
    with patch.multiple(shard_writer, MOST_TOKENS=140_000, STEP_BYTES=10_000):
        corpus = read_documents(large_corpus(), fields="year")
        build_index(corpus, tmp_path / "index", text=request.param == "format 2")
    return tmp_path / "index"


def damages(folder, rng):
    """Yield a file, an offset and the bits to flip there: in every array, and anywhere at all."""
    manifest = json.loads((folder / "manifest.json").read_bytes())
    for file in [manifest["dictionary"], *manifest["shards"][0]["files"].values()]:
        for start, end, *_ in (file.get("header") or file)["sections"].values():
            at = rng.randrange(start, max(end, start + 1))
            # A long run of noise is all but sure to change an answer that reads it unchecked.
            yield folder / file["name"], at, rng.randbytes(min(4096, file["size"] - at))
    for path in sorted(folder.iterdir(), key=lambda path: path.stat().st_size):
        for at in rng.sample(range(size := path.stat().st_size), min(size, 4)):
            yield path, at, bytes([1 << rng.randrange(8)])


def flip(path, at, bits):
    with path.open("r+b") as file:
        file.seek(at)
        changed = bytes(a ^ b for a, b in zip(file.read(len(bits)), bits, strict=True))
        file.seek(at)
        file.write(changed)


def test_damage_anywhere_gives_the_right_answer_or_an_error(folder):
    questions = QUESTIONS | (SLICING if open_source(folder).fields else {})
    if not open_source(folder).has_text:
        del questions["concordance"]
    expected = {name: answer(question, folder) for name, question in questions.items()}
    refused = set()
    for path, at, bits in damages(folder, random.Random(1)):
        flip(path, at, bits)
        for name, question in questions.items():
            try:
                assert answer(question, folder) == expected[name], (name, path.name, at)
            except SourceError as error:
                assert str(folder) in str(error)
                refused.add(name)
        with pytest.raises(SourceError):
            open_source(folder).verify()
        flip(path, at, bits)
    assert refused == questions.keys()


@pytest.mark.parametrize("kind", ["json", "shard", "dictionary"])
@pytest.mark.parametrize("cut", [None, 0, -1])
def test_a_missing_or_cut_off_file_is_an_error_on_opening(tmp_path, kind, cut):
    build_index(read_documents(["a"]), tmp_path)
    (path,) = tmp_path.glob(f"*.{kind}")
    content = path.read_bytes()
    path.unlink()
    if cut is not None:
        path.write_bytes(content[:cut])
    with pytest.raises(SourceError, match=path.name):
        open_source(tmp_path)


def test_any_changed_byte_of_the_manifest_is_found(tmp_path):
    build_index(read_documents(["a"]), tmp_path)
    path = tmp_path / "manifest.json"
    for at, byte in enumerate(path.read_bytes()):
        bits = bytes([byte ^ ord("\t") if byte == ord(" ") else 1])
        flip(path, at, bits)
        with pytest.raises(SourceError):
            open_source(tmp_path)
        flip(path, at, bits)


def test_format_1_is_hashed_once_and_again_when_a_file_changes(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "frozen" / "index-1", tmp_path / "index")
    path, verify = min(folder.glob("*.shard")), format.Folder.verify
    with (
        patch.multiple(format, QUICKLY_HASHED_BYTES=0, CLOCK_TICK_SECONDS=0),
        patch.object(format.Folder, "verify", autospec=True, side_effect=verify) as spy,
    ):
        assert open_source(folder).count("dog") == open_source(folder).count("dog")
        assert spy.call_count == 1
        flip(path, 0, b"\1")
        os.utime(path, (0, 0))
        with pytest.raises(SourceError, match=path.name):
            open_source(folder)


def test_builtin_is_built_once_by_two_first_uses_and_again_when_it_is_damaged(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("HITCOUNT_CACHE", str(tmp_path))
    command = [sys.executable, "-m", "measures.cli", "count", "dog", "--format", "tsv"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (run.communicate(timeout=300)[0] for run in runs)
    assert first == second
    assert first.endswith(b"\t117659\n")
    flip(min(tmp_path.glob("builtin-*/*.shard")), 1_000_000, b"\1")
    open_source("builtin").verify()
