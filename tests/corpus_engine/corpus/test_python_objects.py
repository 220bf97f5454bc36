"""Documents from Python and from the real `datasets` library."""

from types import MappingProxyType

import pandas as pd
import pyarrow as pa
import pytest

from corpus_engine import InputError
from corpus_engine.corpus import read_documents
from scripts.benchmarks.formats import parquet
from tests.corpus_engine.corpus.reading import read

RECORDS = [{"id": 1, "text": "one"}, {"id": 2, "text": "two"}]


@pytest.fixture
def datasets():
    import datasets  # It reads its settings from the environment as it is imported.

    return datasets


@pytest.mark.parametrize(
    "make",
    [list, iter, pd.DataFrame, pa.Table.from_pylist, pa.RecordBatch.from_pylist],
    ids=lambda make: make.__qualname__,
)
def test_records_come_in_any_container(make):
    for corpus in (make(RECORDS), read_documents(make(RECORDS))):
        assert [(row["id"], row["text"]) for row in read(corpus).rows] == [
            ("1", "one"),
            ("2", "two"),
        ]


@pytest.mark.parametrize("make", [list, iter, pd.Series, pa.array])
def test_strings_are_texts_for_read_documents(make):
    assert read(read_documents(make(["one", "two"]))).texts == ["one", "two"]


def test_a_generator_is_read_only_as_far_as_the_limit():
    endless = iter(lambda: "one more", None)
    assert read(read_documents(endless, limit=2)).texts == ["one more"] * 2


def test_a_missing_value_is_not_the_word_nan():
    frame = pd.DataFrame({"text": ["one", float("nan"), 1984]})
    assert read(frame).texts == ["one", "", "1984"]
    assert read(frame.to_dict("records")).texts == ["one", "", "1984"]


def test_what_is_not_documents_is_refused():
    with pytest.raises(InputError, match="not a collection of documents"):
        read_documents("one text")
    with pytest.raises(InputError, match="item 1 of the list: a document must be text"):
        read(read_documents(["one", 2]))
    with pytest.raises(InputError, match='no column "titel"'):
        read(RECORDS, text_columns=["titel", "text"])


def test_a_dataset_is_read_in_its_own_order(datasets):
    backwards = datasets.Dataset.from_list(RECORDS).select([1, 0])
    assert read(backwards).texts == read(backwards.to_iterable_dataset()).texts == ["two", "one"]


def test_a_saved_data_set_is_read_without_its_caches(datasets, tmp_path):
    splits = {"train": RECORDS, "test": [{"id": 3, "text": "three"}]}
    saved = datasets.DatasetDict({k: datasets.Dataset.from_list(v) for k, v in splits.items()})
    saved.save_to_disk(tmp_path)
    datasets.load_from_disk(tmp_path).map(lambda row: {"text": "cached"})
    assert read(tmp_path).texts == ["one", "two", "three"]
    assert read(tmp_path, split="test").texts == ["three"]
    with pytest.raises(InputError, match=r'no split "dev" \(it has: train, test\)'):
        read(tmp_path, split="dev")


def test_hf_streams_a_configuration_and_a_split(save, tmp_path):
    card = "- config_name: {0}\n  data_files:\n  - split: test\n    path: {0}.parquet\n"
    save("README.md", f"---\nconfigs:\n{card.format('en')}{card.format('de')}---\n")
    parquet(RECORDS, tmp_path / "en.parquet")
    parquet([{"text": "eins"}], tmp_path / "de.parquet")
    found = read(f"hf:{tmp_path}", config="de")
    assert found.texts == ["eins"]
    assert (found.inputs[0]["config"], found.inputs[0]["split"]) == ("de", "test")
    with pytest.raises(InputError, match='no split "train"'):
        read(f"hf:{tmp_path}", config="de", split="train")
    with pytest.raises(InputError, match="`config`"):
        read(f"hf:{tmp_path}")


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([["an", "otter"], ["a\ndipper"]], ["an\notter", "a\ndipper"]),
        (["cut \ud83d", 7, float("nan"), pd.NA], ["cut ?", "7", "", ""]),
    ],
)
def test_a_frames_cells_are_read_as_a_records_are(values, texts):
    assert read(pd.DataFrame({"text": pd.Series(values, dtype=object)})).texts == texts
    assert read([{"text": value} for value in values]).texts == texts


def test_a_label_that_a_join_has_doubled_is_left_out():
    [row] = read(pd.DataFrame([["one", 1, 2]], columns=["text", "id", "id"])).rows
    assert (row["id"], row["text"]) == (None, "one")


def test_a_data_sets_transform_is_applied(datasets):
    plain = datasets.Dataset.from_dict({"body": ["one"]})
    assert read(plain.with_transform(lambda rows: {"text": rows["body"]})).texts == ["one"]


def test_a_limit_also_cuts_a_corpus_that_has_been_read():
    notes = [{"text": text, "year": 1999} for text in ("otter", "dipper", "heron")]
    rows = read(read_documents(notes, fields="year"), limit=2).rows
    assert [(row["text"], row["field:year"]) for row in rows] == [
        ("otter", "1999"),
        ("dipper", "1999"),
    ]
    with pytest.raises(InputError, match="has been read already"):
        read(read_documents(notes), fields="year")


def test_any_mapping_is_a_record():
    assert read([MappingProxyType({"text": "otter"})] * 2).texts == ["otter", "otter"]
