import errno
import json
import multiprocessing
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from operator import methodcaller
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpus_engine import Index, InputError, SourceError, build_index, open_source
from corpus_engine.corpus import read_documents
from corpus_engine.index import build, executors, format, shard_writer
from tests.locations import ROOT
from tests.parts import TEXTS, corpus_in_parts, die, until

FINGERPRINT = Index.from_texts(TEXTS).fingerprint


@pytest.fixture
def folder(tmp_path):
    build_index(corpus_in_parts(), tmp_path / "index", jobs=1)
    return tmp_path / "index"


def start_stalled_build(folder, gate, **options):
    """A build in another process, which stops at its last part while `gate` exists."""
    gate.touch()
    code = (
        "from functools import partial; from corpus_engine import build_index; "
        "from tests.parts import corpus_in_parts, wait_while; "
        f"corpus = corpus_in_parts(partial(wait_while, {str(gate)!r})); "
        f"build_index(corpus, {str(folder)!r}, jobs=2, **{options})"
    )
    process = subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, stdout=subprocess.PIPE)
    until(lambda: len(list(folder.glob("*.receipt"))) == len(TEXTS) - 1)
    return process


def test_one_worker_and_two_give_the_same_index(folder, tmp_path):
    one, two = open_source(folder), build_index(corpus_in_parts(), tmp_path / "two", jobs=2)
    assert one.fingerprint == two.fingerprint == FINGERPRINT
    assert one.count_many(["dog", "dog cat"]) == two.count_many(["dog", "dog cat"]) == [3, 1]


def test_parquet_is_built_on_threads_and_stops_when_one_fails(tmp_path):
    file = tmp_path / "texts.parquet"
    pq.write_table(pa.table({"text": TEXTS}), file)
    with patch.object(build, "LEAST_TASK_BYTES", 1), patch.object(executors, "processes", None):
        index = build_index([file] * 4, tmp_path / "index", jobs=2)
        assert index.describe()["shards"] == 4
        assert index.fingerprint == Index.from_texts(TEXTS * 4).fingerprint
        full = OSError(errno.ENOSPC, "No space left on device")
        with patch.object(format, "write_arrays", side_effect=full), pytest.raises(SourceError):
            build_index([file] * 4, tmp_path / "other", jobs=2)
    assert not (tmp_path / "other").exists()


def test_a_killed_build_does_not_open_and_is_resumed(tmp_path):
    folder = tmp_path / "index"
    process = start_stalled_build(folder, tmp_path / "gate")
    with pytest.raises(SourceError, match="another build"):
        build_index(corpus_in_parts(), folder)
    process.kill()
    process.communicate(timeout=60)  # Ends only once the workers have gone too.
    with pytest.raises(SourceError, match="not a finished index"):
        open_source(folder)
    spoiled = json.loads(min(folder.glob("*.receipt")).read_bytes())["shards"][0]["files"]["shard"]
    (folder / spoiled["name"]).write_bytes(bytes(spoiled["size"]))
    facts = build_index(corpus_in_parts(), folder, jobs=1).describe()
    assert (facts["fingerprint"], facts["reused_shards"]) == (FINGERPRINT, len(TEXTS) - 2)
    kinds = {path.suffix for path in folder.iterdir()}
    assert kinds - {".lock"} == {".json", ".shard", ".dictionary"}


def test_the_old_index_answers_until_a_forced_build_is_complete(tmp_path):
    folder, gate = tmp_path / "index", tmp_path / "gate"
    old = build_index(read_documents(["old dog"]), folder)
    sent = pickle.dumps(old)
    process = start_stalled_build(folder, gate, force=True)
    assert open_source(folder).count("dog") == 1
    gate.unlink()
    process.communicate(timeout=60)
    assert open_source(folder).count("dog") == 3
    assert (old.count('"old dog"'), old.document(0).text) == (1, "old dog")
    assert old.contexts(["dog"]).counts.tolist() == [1]
    with pytest.raises(SourceError, match="rebuilt from other text"):
        pickle.loads(sent)


@pytest.mark.parametrize("written", range(0, 2 * len(TEXTS) + 1, 2))
def test_a_full_disk_at_any_file_leaves_no_index(tmp_path, written):
    write, calls = format.write_arrays, iter(range(written))

    def filling(out, *more):
        if next(calls, None) is None:
            out.write(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(out, *more)

    with (
        patch.object(format, "write_arrays", filling),
        pytest.raises(SourceError, match="No space"),
    ):
        build_index(corpus_in_parts(), tmp_path / "index", jobs=1)
    with pytest.raises(SourceError):
        open_source(tmp_path / "index")
    facts = build_index(corpus_in_parts(), tmp_path / "index", jobs=1).describe()
    assert facts["fingerprint"] == FINGERPRINT
    assert facts["reused_shards"] == min(written // 2, len(TEXTS))


def test_a_dead_worker_ends_the_build_with_a_message(tmp_path):
    with pytest.raises(SourceError, match="a worker process died"):
        build_index(corpus_in_parts(die), tmp_path / "index", jobs=2)


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json"])
def test_a_folder_that_is_not_an_index_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_bytes(b"{}")
    for target in (tmp_path, tmp_path / name):
        with pytest.raises(InputError, match="never overwritten"):
            build_index(corpus_in_parts(), target, force=True)
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [(name, b"{}")]


def test_an_index_is_replaced_only_by_force_which_keeps_the_user_s_files(folder):
    (folder / "notes.txt").touch()
    with pytest.raises(InputError, match="force=True"):
        build_index(read_documents(["new"]), folder)
    with pytest.raises(InputError, match="no document"):
        build_index(read_documents(["?"]), folder, force=True)
    assert open_source(folder).fingerprint == FINGERPRINT
    assert build_index(read_documents(["new"]), folder, force=True).count("new") == 1
    assert (folder / "notes.txt").exists()


@pytest.mark.parametrize("engine", ["hitcount", "whoosh"])
def test_an_index_inside_its_own_corpus_is_not_indexed_by_a_rebuild(tmp_path, engine):
    (tmp_path / "note.txt").write_bytes(b"dog")
    for _ in range(2):
        built = build_index(tmp_path, tmp_path / "indexes" / "notes", engine=engine, force=True)
        assert built.describe()["tokens"] == 1


def test_a_failed_first_build_leaves_no_folder(tmp_path):
    with pytest.raises(InputError):
        build_index(tmp_path / "absent.jsonl", tmp_path / "index")
    assert not list(tmp_path.iterdir())


def test_a_newer_format_is_refused_by_name(folder):
    manifest = json.loads((folder / "manifest.json").read_bytes()) | {"format_version": 99}
    (folder / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
    with pytest.raises(SourceError, match="format version 99"):
        open_source(folder)


def test_an_index_can_be_moved(folder, tmp_path):
    assert open_source(shutil.copytree(folder, tmp_path / "copy")).count("dog") == 3


def test_threads_and_spawned_processes_share_an_index(folder):
    index, batch = open_source(folder), ["dog", '"hot dog"', "cat OR bird", "NOT dog"] * 200
    with ThreadPoolExecutor(8) as threads:
        assert all(
            found == [3, 1, 3, 2] * 200 for found in threads.map(index.count_many, [batch] * 64)
        )
    indexes = [index, Index.from_texts(TEXTS), index.with_unit("passage:1")]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes:
        assert list(processes.map(methodcaller("count", "dog"), indexes)) == [3, 3, 4]


def test_null_texts_in_a_batch_of_many_steps_move_no_other_text(tmp_path):
    texts = [None if n % 3 == 0 else f"w{n} and so on" for n in range(60)]
    with patch.object(shard_writer, "STEP_BYTES", 200):
        index = build_index(pa.table({"text": texts}), tmp_path / "index", jobs=1)
    assert [index.document(n).text for n in range(index.documents)] == [t for t in texts if t]
    assert index.count_many(f'"w{n} and so on"' for n in range(60)) == [0, 1, 1] * 20


def test_the_bytes_that_lie_under_a_null_are_not_read(tmp_path):
    _, *buffers = pa.array(["one", "two", "three"], pa.large_string()).buffers()
    holed = pa.Array.from_buffers(pa.large_string(), 3, [pa.py_buffer(b"\5"), *buffers])
    index = build_index(pa.table({"text": holed}), tmp_path / "texts")
    assert [index.document(n).text for n in range(index.documents)] == ["one", "three"]
    index = build_index(
        pa.table({"id": holed, "title": holed, "text": ["a"] * 3}), tmp_path / "ids"
    )
    assert (index.ids("a"), index.document(1).title) == (["one", "1", "three"], "")


def test_documents_with_urls_are_indexed_without_importing_pandas(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "dog", "url": "http://a.org/b"}', encoding="utf-8")
    code = (
        "import sys; from corpus_engine import build_index; "
        "print(build_index(*sys.argv[1:], jobs=1).fields, 'pandas' in sys.modules)"
    )
    command = [sys.executable, "-c", code, tmp_path / "a.jsonl", tmp_path / "index"]
    assert subprocess.check_output(command, cwd=ROOT, text=True).strip() == "['site'] False"
