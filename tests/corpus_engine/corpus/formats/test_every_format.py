import io
import os
import sys

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from corpus_engine import Index, InputError, build_index, read_corpus
from corpus_engine.corpus import parts
from scripts.benchmarks.formats import COMPRESSIONS, PLAIN
from tests.corpus_engine.corpus.reading import numbered, read
from tests.locations import DATA

DOCUMENTS = numbered(3000)
WORDS = [document["text"].split() for document in DOCUMENTS]
FILES = [name for name in PLAIN if name not in ("saved-dataset", "text-files")]
UNPACKED = [name for name in FILES if not name.endswith(tuple(COMPRESSIONS))]


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    for name, write in PLAIN.items():
        write(DOCUMENTS, folder / name)
    return folder


def words(path, **options):
    return [text.split() for text in read(path, lines="lines" in path.name, **options).texts]


@pytest.mark.parametrize("name", PLAIN)
def test_the_same_documents_give_the_same_fingerprint(name, corpora, tmp_path):
    expected = Index.from_texts([document["text"] for document in DOCUMENTS]).fingerprint
    index = build_index(corpora / name, tmp_path / "index", jobs=1, lines="lines" in name)
    assert index.fingerprint == expected


@pytest.mark.parametrize("name", PLAIN)
def test_no_document_is_lost_or_cut_between_parts(name, corpora, small_parts):
    found = read(corpora / name, lines="lines" in name)
    assert [text.split() for text in found.texts] == WORDS
    assert found.parts > 1 or name in ("corpus.parquet", "corpus.jsonl.bz2", "corpus.jsonl.xz")


@pytest.mark.parametrize("ending", COMPRESSIONS)
@pytest.mark.parametrize("name", UNPACKED)
def test_every_format_may_be_compressed_in_several_streams(
    name, ending, corpora, save, small_parts
):
    data, pack = (corpora / name).read_bytes(), COMPRESSIONS[ending]
    path = save(f"{name}.{ending}", pack(data[:1001]) + pack(data[1001:]))
    assert words(path) == WORDS


@pytest.mark.parametrize("name", FILES)
def test_standard_input_is_known_by_its_content(name, corpora, monkeypatch):
    pipe = io.BytesIO((corpora / name).read_bytes())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(pipe, encoding="ascii"))
    assert [text.split() for text in read("-", lines="lines" in name).texts] == WORDS


@pytest.mark.parametrize("name", [name for name in FILES if name != "lines.txt"])
def test_a_cut_off_file_stops_the_build_or_is_counted(name, corpora, save):
    data = (corpora / name).read_bytes()
    middle = data.find(b"word word", len(data) * 3 // 4) if name in UNPACKED[1:] else len(data) - 30
    path = save(name, data[:middle])
    with pytest.raises(InputError, match=rf"{name}(, line \d+)?: .*skip_bad"):
        read(path)
    found = read(path, skip_bad=True)
    assert len(found.skipped) == 1
    assert [text.split() for text in found.texts] == WORDS[: len(found.rows)]
    assert len(found.rows) > 2000 or name not in UNPACKED[1:]


@pytest.mark.parametrize("ending", COMPRESSIONS)
def test_a_damaged_second_stream_is_not_taken_for_the_end(ending, save):
    stream = COMPRESSIONS[ending](b'{"text": "one"}\n')
    with pytest.raises(InputError, match="cut off or damaged"):
        read(save(f"a.jsonl.{ending}", stream + b"?" + stream[1:]))


@pytest.mark.parametrize("name", ["a.xml.bz2", "a.csv.bz2"])
def test_an_archive_that_is_cut_off_at_its_start_says_so(name, save):
    with pytest.raises(InputError, match="cut off"):
        read(save(name, COMPRESSIONS["bz2"](b"text\nwords\n")[:20]).parent)


@pytest.mark.parametrize("name", [n for n in PLAIN if n not in ("lines.txt", "text-files")])
def test_a_mistyped_column_is_refused_with_the_real_ones(name, corpora):
    with pytest.raises(InputError, match=r'no column "body" \(it has: .*text'):
        read(corpora / name, text_columns=["text", "body"])


@pytest.mark.parametrize("name", [n for n in UNPACKED if n.split(".")[-1] not in "txt wet xml"])
def test_columns_are_joined_in_the_order_given(name, corpora):
    row = read(corpora / name, text_columns=["Title", "text"]).rows[7]
    assert (row["id"], row["title"]) == ("7", "Title 7")
    assert row["text"] == "Title 7\n\n" + DOCUMENTS[7]["text"]


@pytest.mark.parametrize("name", ["corpus.json", "corpus.jsonl", "corpus.csv", "corpus.tsv"])
def test_sound_files_never_take_the_slow_path(name, corpora, monkeypatch, small_parts):
    monkeypatch.delattr("corpus_engine.corpus.formats.json_records.document_of_record")
    monkeypatch.delattr("corpus_engine.corpus.formats.delimited.document_of_record")
    monkeypatch.setattr("corpus_engine.corpus.formats.json_records.LEAST_BYTES_FOR_ARROW", 0)
    assert words(corpora / name) == WORDS


@pytest.mark.parametrize("rows_in_a_group", [100, 3000])
def test_parquet_is_shared_out_whatever_its_row_groups(rows_in_a_group, tmp_path, monkeypatch):
    monkeypatch.setattr("corpus_engine.corpus.parts.PART_BYTES", 20_000)
    table = pa.Table.from_pylist(DOCUMENTS)
    table = table.set_column(2, "text", table["text"].dictionary_encode())
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=rows_in_a_group)
    found = read(tmp_path / "a.parquet")
    assert [text.split() for text in found.texts] == WORDS
    assert found.parts > 10


def test_a_feather_file_is_read_and_a_row_of_bad_bytes_is_named(tmp_path):
    pyarrow.feather.write_feather(pa.table({"text": [b"one", b"\xff", b"three"]}), tmp_path / "a")
    found = read(tmp_path / "a", skip_bad=True)
    assert found.texts == ["one", "three"]
    assert found.skipped == [f"{tmp_path / 'a'}, row 2: the text is not valid UTF-8"]


def test_worker_processes_read_several_formats_in_one_build(corpora, tmp_path, monkeypatch):
    monkeypatch.setattr("corpus_engine.index.build.LEAST_TASK_BYTES", 1)
    names = [name for name in PLAIN if name != "lines.txt"]
    index = build_index([corpora / name for name in names], tmp_path / "index", jobs=2)
    texts = [document["text"] for document in DOCUMENTS] * len(names)
    assert index.fingerprint == Index.from_texts(texts).fingerprint


def test_the_limit_runs_across_inputs(corpora):
    found = read([corpora / "corpus.csv", corpora / "corpus.jsonl"], limit=3002)
    assert [row["id"] for row in found.rows[-3:]] == ["2999", "0", "1"]
    assert [(about["format"], about["limit"]) for about in found.inputs] == [
        ("csv", 3002),
        ("jsonl", 3002),
    ]


@pytest.mark.parametrize("name", FILES)
def test_a_document_over_the_limit_is_refused(name, tmp_path, monkeypatch, small_parts):
    PLAIN[name]([*DOCUMENTS[:2], {"id": "2", "title": "", "text": "a " * 400_000}], tmp_path / name)
    monkeypatch.setattr(parts, "MAX_DOCUMENT_BYTES", 300_000)
    with pytest.raises(InputError, match="over the limit of 300,000 bytes"):
        words(tmp_path / name)


@pytest.mark.parametrize("name", ["corpus.parquet", "corpus.jsonl", "corpus.jsonl.gz"])
def test_a_parts_key_follows_its_content_and_options(name, tmp_path):
    def keys(**options):
        return [part.key for part in read_corpus(tmp_path / name, **options).parts]

    PLAIN[name](DOCUMENTS[:2], tmp_path / name)
    before = keys()
    assert before == keys() != keys(text_columns="title")
    PLAIN[name](DOCUMENTS[2:4], tmp_path / name)
    os.utime(tmp_path / name, (1, 1))
    assert keys() != before


def test_the_manifest_counts_what_was_skipped(save, tmp_path, hitcount):
    path = save("a.jsonl", '{"body": "one"}\n{"body": \n{"body": "two"}\n{"body": "three"}\n')
    command = ["index", path, "--name", tmp_path / "index", "--text-column", "body"]
    stopped = hitcount(*command)
    assert (stopped.status, stopped.err.count("\n")) == (2, 1)
    assert "a.jsonl, line 2: not valid JSON" in stopped.err
    assert hitcount(*command, "--skip-bad", "--limit", 2).status == 0
    [about] = hitcount("info", "-s", tmp_path / "index", "--format", "tsv").rows
    assert (about["documents"], about["skipped"]) == ("2", "1")


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("name", "kind", "start"),
    [
        ("commoncrawl-whirlwind.warc.wet.gz", "wet", "Escopete - Biquipedia"),
        ("enwiki-pages-articles-shortened.xml.bz2", "mediawiki", "Anarchism is a political"),
        ("enwiki-table-markup.xml.bz2", "mediawiki", "The constructive vote of no confidence"),
        ("pubmed-current-sample.xml.gz", "pubmed", "Back Pain: Differential Diagnosis"),
        ("wikiextractor-v3-doc.enwiki.txt", "wikiextractor", "Jarred Shaw (born"),
        ("wikiextractor-v3-json.simplewiki.jsonl", "wikiextractor-json", "April is the fourth"),
    ],
)
def test_real_samples_are_read_as_their_tools_wrote_them(name, kind, start):
    found = read(DATA / "formats" / name)
    assert found.inputs[0]["format"] == kind
    assert next(filter(None, found.texts)).startswith(start)
    assert not any("&amp;" in text or "</doc>" in text for text in found.texts)


@pytest.mark.parametrize("pack", [bytes, COMPRESSIONS["gz"]])
def test_a_cut_off_arrow_file_is_named_with_its_row(pack, save, tmp_path):
    table = pa.Table.from_pylist(DOCUMENTS)
    pyarrow.feather.write_feather(table, tmp_path / "a", "uncompressed", chunksize=2000)
    data = (tmp_path / "a").read_bytes()
    with pytest.raises(InputError, match=r"b\.arrow, row 2001: the file is cut off"):
        read(save("b.arrow", pack(data[:-9000])))
