import gzip
import hashlib
import io
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_engine import InputError
from corpus_engine.tabular import Pasted, input_facts, read_list, read_pairs, read_sheet
from corpus_engine.tabular.cells import InputText
from tests.locations import CASES


def column(*cells):
    rows = "".join(f"{cell}\tx\n" for cell in cells)
    return read_sheet(Pasted(f"n\tname\n{rows}", "f"), columns=["n"])


@given(st.integers(0, 2**53), st.sampled_from(["", ",", ".", " ", "\xa0", "\u202f", "'", "_"]))
def test_a_count_with_any_thousands_separator(count, mark):
    assert column(f"{count:,}".replace(",", mark)).counts(0) == [count]


def test_counts_as_spreadsheets_show_them():
    written = column("12.0", "2,04E+08", "1E+12", "1,234.00", "1.234,00", "１２", '"7"', "", "n/a")
    assert written.counts(0) == [12, 204_000_000, 10**12, 1234, 1234, 12, 7, None, None]


@pytest.mark.parametrize(
    "cell", ["1.5", "-3", "inf", "1e999", "12,34", "#REF!", "about 5", "1,2,3"]
)
def test_what_is_no_count_is_named_with_its_line(cell):
    with pytest.raises(InputError, match="f, line 3: "):
        column("1", cell).counts(0)


def test_numbers_keep_gaps_and_infinities():
    *values, gap = column("3,125", "−0,5", "-inf", "4", "NA").numbers(0)
    assert values == [3.125, -0.5, -math.inf, 4]
    assert math.isnan(gap)


def test_columns_by_name_with_comments_and_line_numbers(tmp_path):
    file = tmp_path / "map.tsv"
    file.write_text('#key: "v\nSubject ID\tobject_id\tnote\n\nx:1\ty:2\n', encoding="utf-8")
    sheet = read_sheet(file, ["subject_id", "object_id"])
    assert (sheet.row(0), [*sheet.lines], sheet.comments) == (["x:1", "y:2", ""], [4], ['#key: "v'])
    assert (sheet.require("subject", "subject_id"), sheet.find("predicate_id")) == (0, None)


def test_standard_input_has_rows_and_a_checksum(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"dog\ncat\n"), "utf-8"))
    items = read_list("-")
    assert items == ["dog", "cat"]
    assert items.origin.checksum == hashlib.sha256(b"dog\ncat\n").hexdigest()


def test_a_missing_or_oversized_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*absent"):
        read_sheet(tmp_path / "absent")
    (tmp_path / "big").write_bytes(b"four")
    with pytest.raises(InputError, match="past the limit of 3 bytes"):
        InputText(tmp_path / "big", limit=3)


@given(st.text("ab1.,;:\t\n \"#'0", max_size=40), st.booleans())
def test_any_text_gives_a_rectangle_or_a_message(tmp_path_factory, text, whole_lines):
    file = tmp_path_factory.getbasetemp() / "any.txt"
    file.write_text(text, encoding="utf-8")
    try:
        sheet = read_sheet(file, "ab", whole_lines=whole_lines)
    except InputError as error:
        assert "any.txt" in str(error)
    else:
        assert {*map(len, sheet.columns)} == {len(sheet)} != {0}


def test_other_bytes_are_an_error_whose_advice_works(saved):
    file = saved("dog\tcat\n" * 200_000 + "niño\tboy\n", encoding="cp1252")
    with pytest.raises(InputError, match=r'line 200001: .*`encoding="windows-1252"`'):
        read_pairs(file)
    assert read_pairs(file, encoding="windows-1252")[-1] == ("niño", "boy")
    with pytest.raises(InputError, match="line 1: the text is not valid UTF-8"):
        read_list(CASES / "faults/windows-1251.txt")
    assert read_list(CASES / "faults/windows-1251.txt", encoding="windows-1251")[0] == "собака"


def test_the_user_and_the_provenance_are_told_how_a_file_was_read(saved, caplog):
    caplog.set_level("INFO", "hitcount")
    file = saved("Pilot study\n\nid,word2,word1\n1,cat,dog\n# later\n2,moon,sun\n")
    how = (
        'pairs: 2 rows from column "word1", column "word2"; below a header; '
        'passed over 2: line 1 "Pilot study", 5 "# later"'
    )
    assert input_facts(read_pairs(file).origin)["read"] == {str(file): how}
    assert caplog.messages == [f"read {file} as {how}"]


def test_a_first_row_that_may_be_a_header_is_shown_as_the_first_pair(saved):
    pairs = read_pairs(saved("drug,disease\naspirin,headache\n"))
    assert "no header, so the first is [drug | disease]" in pairs.origin.summary


def test_a_hidden_worksheet_is_not_read():
    pairs = read_pairs(CASES / "faults/hidden-sheet.xlsx")
    assert pairs == [("dog", "cat")]
    assert 'the worksheet "pairs"' in pairs.origin.summary


def test_a_quoted_cell_may_span_lines_anywhere_in_a_large_compressed_file(tmp_path):
    rows = "".join(f'{n},"one\ntwo, {"x" * 200}"\n' for n in range(15_000))
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(f"id,note\n{rows}".encode(), 1))
    sheet = read_sheet(tmp_path / "a.csv.gz")
    assert sheet.counts(0) == [*range(15_000)]
    assert sheet.lines[-1] == 30_000


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("#Word Types: 2\n#Word Tokens: 90\n1\t60\tthe\t\n2\t30\tof\t\n", ["1", "60", "the"]),
        ('"corpus","x"\n"subcorpus","-"\nItem,Frequency\nthe,60\nof,30\n', ["the", "60"]),
        ("     60 of the\n     30 dog\n      2 cat\n", ["60", "of the"]),
        ('"\t60\n#\t30\nword\t9\nx"\t2\n', ['"', "60"]),
    ],
)
def test_what_corpus_tools_export(text, first):
    assert read_sheet(Pasted(text), ["item", "word", "frequency"]).row(0) == first


@pytest.mark.parametrize(
    "rows",
    [
        "the\t1,234\ndog\t56\nTotal\t1,290\n",
        "the\t1,234\ndog\t567\nTotal\t1,801\n",
        "the\t1.234\ndog\t56\ncat\t\nTotal\t1.290\n",
        "dog\t2\n" * 400_000 + "Total\t800000\n",
    ],
    ids=["commas", "commas in doubt", "points and a gap", "several blocks"],
)
def test_a_row_of_totals_is_no_data_however_the_counts_are_written(saved, rows):
    sheet = read_sheet(saved(f"word\tcount\n{rows}"), ["word", "count"])
    assert sheet.texts(0) == [row.split("\t")[0] for row in rows.splitlines()[:-1]]
    assert "Total" in sheet.origin("counts", []).summary


def test_a_last_row_that_is_no_sum_stays_whatever_its_column_holds():
    sheet = read_sheet(Pasted("add\tplus\nhalf\tpart\n" * 2 + "total\t3\n"))
    assert sheet.texts(0) == ["add", "half", "add", "half", "total"]


@pytest.mark.parametrize("end", ["", "\n# the end\n"])
def test_a_ruled_row_is_no_data_whatever_the_other_rows_are(end):
    assert read_pairs(Pasted(f"dog\tcat\n--\t--\nsun\tmoon\n{end}")) == [
        ("dog", "cat"),
        ("sun", "moon"),
    ]
