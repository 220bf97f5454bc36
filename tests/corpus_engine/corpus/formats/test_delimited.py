import csv
import io
import re
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_engine import InputError
from corpus_engine.corpus.formats.delimited import is_soundly_quoted, last_row_start
from tests.corpus_engine.corpus.reading import read
from tests.locations import CASES

TEXTS = ["El tamaño del niño", "Die Größe, in Metern", "null"]
CLEAN = 'id,text\n1,El tamaño del niño\n2,"Die Größe, in Metern"\n3,null\n'
BARE = "id\ttext\n1\tEl tamaño del niño\n2\tDie Größe, in Metern\n3\tnull\n"
SAVED = {
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": BARE.encode("utf-16"),
    "semicolons": BARE.replace("\t", ";"),
    "sep line": "sep=;\n" + BARE.replace("\t", ";"),
    "title": "My notes,\n# saved today, at noon, by me\n\n" + CLEAN,
    "capitals": CLEAN.replace("id,text", "ID, Text "),
    "empty rows": CLEAN.replace("\n3", "\n\n  \n,\n3") + "\n\n",
    "bare separators": CLEAN + ",\n,\n",
    "joined files": CLEAN.replace("\n3", "\nid,text\n3"),
    "trailing separators": CLEAN.replace("null", "null,,"),
    "spaces after commas": CLEAN.replace(',"', ', "'),
    "no last newline": CLEAN.rstrip(),
    "one column": "text\n" + "\n".join(TEXTS),
}
cells = st.text('a ,\t"\né', max_size=6)


def as_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue().encode()


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(way, save):
    assert read(save("a.csv", SAVED[way])).texts == TEXTS


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path, rows, separator):
    numbered = [("id", "title", "text"), *((n, *row) for n, row in enumerate(rows))]
    (tmp_path / "a.csv").write_bytes(as_csv(numbered, delimiter=separator))
    found = read(tmp_path / "a.csv", input_format="csv").rows
    assert [(row["title"], row["text"]) for row in found] == rows


@given(st.lists(st.tuples(cells, cells), max_size=6), st.integers(0, 80))
def test_a_cut_falls_after_the_last_whole_row(rows, length):
    written = [as_csv([row]) for row in rows]
    ends = [end for end in accumulate(map(len, written), initial=0) if end <= length]
    assert last_row_start(",", b"".join(written)[:length]) == ends[-1]


@given(st.text('a,"\n', max_size=12))
def test_quoting_is_sound_when_the_strict_csv_module_takes_it(text):
    try:
        list(csv.reader(io.StringIO(text), strict=True))
    except csv.Error:
        assert not is_soundly_quoted(",", text.encode())
    else:
        assert is_soundly_quoted(",", text.encode())


@given(st.lists(st.text('a "', max_size=4).map(lambda text: text + "b"), min_size=1, max_size=6))
def test_quote_marks_never_join_the_rows_of_a_bare_tsv_file(tmp_path, texts):
    texts = [text[:-1] if text.count("a") else text for text in texts]
    content = "id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts))
    (tmp_path / "a.tsv").write_bytes(content.encode())
    found = read(tmp_path / "a.tsv").texts
    assert [text.replace('"', "") for text in found] == [text.replace('"', "") for text in texts]


def test_a_pair_of_stray_quote_marks_joins_rows_only_on_request(save):
    path = save("a.tsv", 'id\ttext\n1\t"Open\n2\tclose"\n')
    assert read(path).texts == ['"Open', 'close"']
    assert read(path, input_format="csv").texts == ["Open\n2\tclose"]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (b'2,"never closed', "a quote mark opens a cell and does not close it"),
        (b"2,one, two", "the row has 3 cells, not 2"),
        (b"2", "the row has 1 cell, not 2"),
        (b"2,\xff", "the text is not valid UTF-8"),
    ],
)
def test_a_broken_row_is_named_and_costs_no_other(row, reason, save):
    path = save("a.csv", 'id,text\n1,"é\ntwo"\n'.encode() + row + b'\n3,"three"\n')
    with pytest.raises(InputError, match=f"a.csv, line 4: {reason}"):
        read(path)
    assert read(path, skip_bad=True).texts == ["é\ntwo", "three"]


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16-le"])
def test_a_table_in_another_encoding_is_read_when_that_is_named(save, encoding):
    assert read(save("a.csv", CLEAN.encode(encoding)), encoding=encoding).texts == TEXTS


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ((CASES / "faults/headerless-corpus.tsv").read_text("utf-8"), "2"),
        ("The otter swims daily\tnews\nHerons wade in lakes\tblog\n", "1"),
        ("id,body,stars\n1,The otter swims daily,5\n2,Herons wade in lakes,4\n", "body"),
        ("author;review\nAnn;The otter swims daily\nBo;Herons wade in lakes\n", "review"),
    ],
)
def test_the_advice_on_a_missing_text_column_gives_the_documents(save, content, advice):
    path = save("a.tsv", content)
    with pytest.raises(InputError, match=r'no column "text".*It starts: \[') as refusal:
        read(path)
    assert re.search(r'`text_columns="?(\w+)', str(refusal.value))[1] == advice
    texts = read(path, text_columns=advice).texts
    assert texts == ["The otter swims daily", "Herons wade in lakes"]


def test_a_column_s_number_counts_every_row_but_a_header(save):
    path = save("a.tsv", "7\tfirst\n8\ttext\n9\tthird\n")
    assert read(path, text_columns="2").texts == ["first", "text", "third"]
    assert read(save("b.csv", CLEAN), text_columns="2").texts == TEXTS


def test_a_text_that_looks_like_a_comment_is_a_document(save):
    path = save("a.csv", "text,id\n# A heading,1\n\n,\n#metoo,2\n")
    assert [text for text in read(path).texts if text] == ["# A heading", "#metoo"]


def test_a_long_cell_needs_no_change_to_the_csv_module(save):
    limit, long = csv.field_size_limit(), "word, " * 50_000
    path = save("a.csv", f'id,text,note\n1,"{long}"\n2,short,\n')
    assert read(path).texts == [long, "short"]
    assert csv.field_size_limit() == limit


def test_a_column_chosen_by_number_leaves_the_others_their_names(save):
    path = save("a.csv", "id,year,body\nx7,1999,otters\n")
    [row] = read(path, text_columns=3, fields="year").rows
    assert (row["id"], row["field:year"], row["text"]) == ("x7", "1999", "otters")


def test_a_name_in_the_header_may_span_lines(save):
    path = save("a.csv", 'id,"year of\nbirth",text\n1,1999,otters\n2,2001,herons\n')
    assert read(path).texts == ["otters", "herons"]
