"""The columns that `fields` keeps, and the language that a corpus declares."""

import datetime as dt
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpus_engine import InputError, read_corpus
from tests.corpus_engine.corpus.reading import read
from tests.locations import CASES

COPIES = 300
FRAME = pd.DataFrame(
    {
        "text": ["one", "two", "three"] * COPIES,
        "Year": [1945, None, -44] * COPIES,
        "share": [0.5, 2.25, None] * COPIES,
        "day": pd.to_datetime(["1945-01-06 00:00", None, "2001-09-20 21:05"] * COPIES),
        "party": pd.Categorical(["Whig", "Démocrate", None] * COPIES),
        "won": [True, False, True] * COPIES,
    }
)
FIELDS = ["year", "share", "day", "party", "won"]
VALUES = [
    ["1945", "0.5", "1945-01-06", "Whig", "true"],
    [None, "2.25", None, "Démocrate", "false"],
    ["-44", None, "2001-09-20T21:05:00", None, "true"],
]
WRITERS = {
    "a.csv": lambda path: FRAME.to_csv(path, index=False),
    "a.tsv.gz": lambda path: FRAME.to_csv(path, sep="\t", index=False),
    "a.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True, date_format="iso"),
    "a.json": lambda path: FRAME.to_json(path, orient="records", date_format="iso"),
    "a.parquet": FRAME.to_parquet,
    "a.feather": FRAME.to_feather,
}


def values(inputs, fields, **options):
    rows = read(inputs, fields=fields, **options).rows
    return [[row[f"field:{name}"] for name in fields] for row in rows]


@pytest.mark.parametrize("name", WRITERS)
def test_values_are_the_same_from_every_format(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert values(tmp_path / name, FIELDS) == VALUES * COPIES
    assert values(tmp_path / name, FIELDS, limit=2) == VALUES[:2]


def test_values_are_the_same_from_python():
    assert values(FRAME, FIELDS) == values(FRAME.to_dict("records"), FIELDS) == VALUES * COPIES
    assert values([{"text": "a", "on": dt.date(1789, 4, 30)}], ["on"]) == [["1789-04-30"]]


def test_a_mistyped_field_is_an_error(save, tmp_path):
    pq.write_table(pa.table({"text": ["a"], "year": [1]}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match=r'no column "yaer" \(it has: text, year\)'):
        read_corpus(tmp_path / "a.parquet", fields="yaer")
    with pytest.raises(InputError, match='no document has a value for the field "yaer"'):
        read(save("a.jsonl", '{"text": "a", "year": 1}\n'), fields="yaer")


def test_some_documents_may_lack_a_field(save, tmp_path):
    save("a.csv", "text\none\n")
    save("b.jsonl", '{"text": "two"}\n' * 2000 + '{"text": "three", "year": 3}\n')
    save("c.txt", "four")
    assert values(tmp_path, ["year"]) == [[None]] * 2001 + [["3"], [None]]


def test_a_field_with_several_values_is_refused(save):
    with pytest.raises(InputError, match="line 1: a field must hold one value"):
        read(save("a.jsonl", json.dumps({"text": "a", "tags": ["x", "y"]}) + "\n{}"), fields="tags")


def test_a_text_file_has_its_name_and_its_folders(save, tmp_path):
    save("Austen/emma.txt", "one\ntwo")
    save("Eliot/1871.txt", "three")
    assert values(tmp_path, ["folder", "file"]) == [["Austen", "emma"], ["Eliot", "1871"]]
    assert values(tmp_path, ["folder"], lines=True) == [["Austen"], ["Austen"], ["Eliot"]]


@pytest.mark.parametrize(
    ("name", "language"),
    [("dewiki-sample.txt", "de"), ("simplewiki.txt", "en"), ("mywiki.txt", None), ("a.txt", None)],
)
def test_a_corpus_named_like_a_dump_has_its_language(name, language, save):
    assert read_corpus(save(name, "text")).language == language


def test_a_dump_declares_its_language_and_inputs_must_agree(save):
    dump = CASES / "faults" / "wiki-aliases.xml"
    assert read_corpus(dump).language == "ru"
    assert read_corpus([dump, save("dewiki.txt", "Text")]).language is None


@pytest.mark.parametrize("name", ["Emma.txt", "Emma.TXT", "Emma.Txt.GZ", "Emma.gz", "Emma"])
def test_the_field_file_is_the_name_without_its_suffixes(name, save):
    assert read(save(name, "handsome, clever"), fields="file").rows[0]["field:file"] == "Emma"
