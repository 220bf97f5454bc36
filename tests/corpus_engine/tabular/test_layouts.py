import ast
import csv
import io
import math
import random
import re

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_engine import InputError
from corpus_engine.tabular import read_list, read_pairs, read_ratings
from measures.results import Table
from tests.locations import CASES, DATA, case_rows

RATED = [("tamaño", "Größe", 3.5), ("null", "NA", 0.25), ("true", "car", 1.0)]
PAIRS = [row[:2] for row in RATED]
LINES = "tamaño|Größe|3.5\nnull|NA|0.25\ntrue|car|1\n"
TOPS = [
    "",
    "word1|word2|score\n",
    "eins|zwei|Urteil\n",
    "#Word1|Word2|Gold\n",
    "Ratings\n",
    "Our own ratings of pairs\n\n",
    "# by us, in 2020: all\n\nword1|word2|score\n",
    "Report||\n||\nword1|word2|score\n",
    "Exported|2020\nRows|3\n\nword1|word2|score\n",
    "Details||Values\nword1|word2|score\n",
    "0|1|2\n",
    "sep=|\n",
]


@pytest.mark.parametrize("separator", ["\t", ",", ";", ":", " ", "   ", ", ", "|"])
def test_any_separator_below_any_title_or_header(saved, separator):
    for top in TOPS:
        if "||" in top and separator == " ":
            continue
        file = saved((top + LINES).replace("|", separator))
        assert read_ratings(file) == RATED, top
        assert read_pairs(file) == PAIRS, top


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(saved, encoding, line_end):
    text = LINES.replace("|", "\t").replace("\n", line_end)
    assert read_ratings(saved(text, encoding=encoding)) == RATED


@pytest.mark.parametrize("separator", ["\t", ";", ":", " "])
def test_decimal_commas(saved, separator):
    assert read_ratings(saved(LINES.replace("|", separator).replace(".", ","))) == RATED


def test_a_workbook_keeps_words_that_excel_turned_into_values(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["A cover note"])
    sheet = book.create_sheet()
    for row in [
        ["My ratings"],
        [],
        ["Word 1", "Word 2", "Mean"],
        [True, 1984, 2.5],
        ["ñ", "NA", 3],
    ]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    assert read_ratings(tmp_path / "book.xlsx") == [("true", "1984", 2.5), ("ñ", "NA", 3.0)]


@pytest.mark.parametrize("names", [None, ["u", "v", "rating"]])
@pytest.mark.parametrize("index", [True, False])
def test_what_pandas_saves(saved, names, index):
    assert read_ratings(saved(pd.DataFrame(RATED, columns=names).to_csv(index=index))) == RATED


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ('"w1" "w2" "sim"\n"1" "hot dog" "b" 2\n"2" "c" "d" 3\n', ("hot dog", "b", 2)),
        ('"u"\t"v"\t"r"\n"x"\t"car"\t"auto"\t2\n"y"\t"c"\t"d"\t3\n', ("car", "auto", 2)),
        ("w1\tw2\tr\n4\tcar\tauto\t2\n7\tc\td\t3\n", ("car", "auto", 2)),
        (",u,v,r\n7,car,auto,2\n2,c,d,3\n", ("car", "auto", 2)),
        ("# score\tword2\tword1\tsd\n2\tauto\tcar\t0.5\n", ("car", "auto", 2)),
        (
            "  word1 word2  score\n0   car  auto    3.5\n1    up  down    1.0\n",
            ("car", "auto", 3.5),
        ),
        ("w1,w2,mean_age,participants,M\ncar,auto,21.5,12,3\n", ("car", "auto", 3)),
        ("car\tauto\t1.5\t0.0\t1.0\t3.0\t2.0\n", ("car", "auto", 1.5)),
        ('car\tn\tbus\tn\t" a car\ta bus "\t1.5\t0\t1\t3\t2\n', ("car_N", "bus_N", 1.5)),
        ("score\tword2\tword1\n2\tb\ta\n", ("a", "b", 2)),
        (
            "word1\tword2\tPOS\tSimLex999\tconc(w1)\tSD(SimLex)\nx\ty\tA\t2\t5\t1\n",
            ("x_A", "y_A", 2),
        ),
        ("old\tnew\tA\t2\ncar\tauto\tN\t3\n", ("old_A", "new_A", 2)),
        ("left\tright\t2\nup\tdown\t3\n", ("left", "right", 2)),
        ("a\tb\t2\nup\tdown\t3\n", ("a", "b", 2)),
        ("wn:a wn:b 2\nhttp://x/c http://x/d 3\n", ("wn:a", "wn:b", 2)),
        ('"Arthritis, Rheumatoid",joint,"2,5"\n', ("Arthritis, Rheumatoid", "joint", 2.5)),
        ("hot dog    big cat   2\ncar        auto      3\n", ("hot dog", "big cat", 2)),
        ("a1\tb\t1,234.5\nc\td\t2,000\n", ("a1", "b", 1234.5)),
        ("car\tauto\t2\n\nup\tdown\t3\nin\tout\t4\n", ("car", "auto", 2)),
    ],
)
def test_the_right_columns(saved, text, first):
    assert read_ratings(saved(text))[0] == first


@pytest.mark.parametrize(
    "header", ["word1,word2", "Term A,Term B", "a,b", "Wort 1,Wort 2", "V1,V2"]
)
def test_a_header_over_no_numbers_is_not_a_pair(saved, header):
    assert read_pairs(saved(f"{header}\ncar,auto\n")) == [("car", "auto")]


@pytest.mark.parametrize(
    "pair", ["word,language", "vitamin a,vitamin b", "1984,2001", "car,auto,n/a", "car,auto"]
)
def test_a_first_pair_is_not_a_header(saved, pair):
    rest = "up,down,1\nin,out,2\n" if "car" in pair else "up,down\nin,out\n"
    assert read_pairs(saved(f"{pair}\n{rest}"))[0] == tuple(pair.split(",")[:2])


@pytest.mark.parametrize(
    "text",
    [
        "w1|w2|score\n||-\n" + LINES,
        "w1|w2|score\n" + LINES + "Total||4.75\n",
        "w1|w2|score\n" + LINES.replace("null", "w1|w2|score\nnull"),
        "w1|w2|score\n" + LINES + "\nNote: from 0 to 4|2020\n",
        LINES.replace("|NA", "|\xa0NA"),
    ],
)
def test_rules_sums_and_repeated_headers_are_not_data(saved, text):
    assert read_ratings(saved(text.replace("|", "\t"))) == RATED


def test_the_header_over_an_index_is_not_a_pair(saved):
    assert read_pairs(saved(pd.DataFrame(PAIRS, columns=["u", "v"]).to_csv())) == PAIRS


def test_a_title_and_a_note_with_commas_are_no_pairs(saved):
    text = "Table 1: Pairs, by hand\nword1,word2\ncar,auto\nup,down\n\nSource: Smith, 2020\n"
    assert read_pairs(saved(text)) == [("car", "auto"), ("up", "down")]


def test_numbers_may_be_terms(saved):
    assert read_pairs(saved("1,2\n3,4\n")) == [("1", "2"), ("3", "4")]
    file = saved("car,auto,3\n1984,novel,3\n2001,film,4\n")
    assert read_ratings(file, [1, 2, 3])[:2] == [("car", "auto", 3), ("1984", "novel", 3)]


def test_a_declared_separator_wins(saved):
    assert read_pairs(saved("sep=,\nx;y,z\n")) == [("x;y", "z")]


def test_data_above_an_empty_row_is_not_taken_for_a_title(saved):
    assert read_list(saved("dog\ncat\n\nword\nhorse\n")) == ["dog", "cat", "word", "horse"]
    assert len(read_pairs(saved("car,auto\nup,down\n\nsource,target\nin,out\n"))) == 4


def test_a_word_total_with_a_count_of_its_own_stays(saved):
    assert read_list(saved("dog\t5\ncat\t7\ntotal\t9\n")) == ["dog", "cat", "total"]


def test_columns_settle_a_row_that_may_be_either(saved):
    file = saved("left\tright\nup\tdown\n")
    with pytest.raises(InputError, match=r'"left", "right"\]` for a header, or `columns=\[1, 2'):
        read_pairs(file)
    assert read_pairs(file, ["right", "LEFT"]) == [("down", "up")]
    assert read_pairs(file, ["1", 2]) == [("left", "right"), ("up", "down")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("car\tauto\t1\t5\nup\tdown\t3\t4\n", "holds the rating"),
        ("w1,w2,similarity,relatedness\ncar,auto,1,5\n", "holds the rating"),
        ("red\tcar\tauto\t1\nbig\tup\tdown\t3\n", "hold the terms"),
        ("w1,w2,score\ncar,auto,3,5\n", "line 2: .* 4 cells, not 3"),
        ("hot dog mustard 3\ncar auto 2\nup down 1\n", "line 1: .* 4 cells, not 3"),
        ("car\tauto\t1\nup\tdown\t\nin\tout\t2\n", "line 2: column 3 has no rating"),
        ("car\tauto\tabout 3.5\nup\tdown\t1\nin\tout\t2\n", 'line 1: "about 3.5"'),
        ("car\tauto\tthree\nup\tdown\t1\nin\tout\t2\n", 'line 1: "three"'),
        ("car,auto\n1984,novel\n2001,film\n", r"no column of ratings.*\[car \| auto\]"),
        ("car\tauto\t1\nup\tdown\t2\nin\t\t3\n", "line 3: column 2 is empty"),
        ("car\tauto\t279\nup\tdown\t1,234\n", "line 2: .* decimals or thousands"),
        ("car\tauto\nup\tdown\n", "no column of ratings"),
        ("car,\nup,down,1\nin,out,2\n", "line 1: column 3 has no rating"),
        ("word1,word2,group\ncar,auto,1\nup,down,2\n", "holds the rating"),
        ("word1,word2,participants\ncar,auto,12\nup,down,14\n", "holds the rating"),
        ("car\nauto\n", "needs two columns"),
        ("word1\tword2\tscore\n", "no rows of data"),
        ("", "no rows of data"),
        ('{"a": "car", "b": "auto"}\n', "not rows of text"),
        ("PK\x03\x04 cut off", "not a readable workbook"),
    ],
)
def test_what_is_unclear_or_broken_is_named(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_ratings(saved(text))


@pytest.mark.parametrize(
    ("columns", "message"),
    [(["w1", "x"], 'no column "x" .it has: w1, w2'), ([1, 3], "from 1 to 2"), ([1], "needs 2")],
)
def test_bad_columns_are_named(saved, columns, message):
    with pytest.raises(InputError, match=message):
        read_pairs(saved("w1,w2\ncar,auto\n"), columns)


@pytest.mark.parametrize(
    "lines",
    [
        ["hot dog", "big cat", "red fox"],
        ["Arthritis, Rheumatoid", "Paris, France"],
        ['"hot dog"', '"big cat"'],
        ['"hot dog" AND "big cat"', '"blood cell', "dog", 'a"'],
        ["1984", "null", "NA", "true", "word"],
        ["dog", "1984", "2001", "2010"],
        ["wn:dog", "wn:cat"],
    ],
)
def test_a_list_is_whole_lines(saved, lines):
    assert read_list(saved("\n".join(lines))) == lines
    assert read_list(saved("\n".join(["query", "# a remark", "", *lines]))) == lines


def test_a_list_in_a_table(saved):
    assert read_list(CASES / "queries.tsv") == [row["query"] for row in case_rows("queries.tsv")]
    assert read_list(saved("id,term\n1,hot dog\n")) == ["hot dog"]
    assert read_list(saved("dog,5\ncat,7\n", "list.csv")) == ["dog", "cat"]
    assert read_list(saved("en;de\ndog;Hund\n"), ["de"]) == ["Hund"]
    assert read_list(saved("word\nsentence\n"), ["1"]) == ["word", "sentence"]


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("extra", [[], ["5"]])
def test_a_query_keeps_its_own_quotes_and_loses_those_of_csv(saved, separator, quoting, extra):
    for queries in (["dog AND cat", '"hot dog"', 'a AND "b c"'], ["dog AND cat", "red fox"]):
        out = io.StringIO()
        rows = [["query", *["hits" for _ in extra]], *([query, *extra] for query in queries)]
        csv.writer(out, delimiter=separator, quoting=quoting).writerows(rows)
        assert read_list(saved(out.getvalue())) == queries


@given(
    st.lists(
        st.tuples(*[st.from_regex(r"""[-=+@"]?[xyñ][xy ,;:'"]*y""", fullmatch=True)] * 2),
        min_size=1,
    )
)
def test_our_own_tsv_reads_back(tmp_path_factory, pairs):
    pairs = [pair for pair in pairs if all(term.count('"') < 2 for term in pair)] or [("x", "y")]
    rows = [{"a": a, "b": b, "measure": "nwd", "value": 0.5, "note": ""} for a, b in pairs]
    file = tmp_path_factory.getbasetemp() / "own.tsv"
    file.write_text(Table(rows).to_tsv(), encoding="utf-8")
    assert read_pairs(file) == pairs


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("EN-RG-65.txt", 65, ("gem", "jewel", 3.94)),
        ("MayoSRS.txt", 101, ("difficulty walking", "antalgic gait", 6.69)),
        ("Miller_Charles_28_canonic_dataset.csv", 28, ("automobile", "car", 3.92)),
        ("UMNSRS_similarity.csv", 566, ("Glaucoma", "Fibrillation", 279)),
        ("combined.csv", 353, ("love", "sex", 6.77)),
        ("rg65_spanish.txt", 65, ("cordel", "sonrisa", 0)),
        ("set2.tab", 200, ("energy", "secretary", 1.81)),
        ("wortpaare65.gold.pos.txt", 65, ("Auto_N", "Fahrt_N", 2.75)),
    ],
)
def test_ratings_as_published(name, count, first):
    rows = read_ratings(DATA / "pairs-as-published" / name)
    assert (len(rows), rows[0]) == (count, first)


@pytest.mark.realdata
def test_the_clean_benchmarks_equal_a_plain_split():
    files = sorted((DATA / "pairs").glob("*.tsv"))
    assert files
    for file in files:
        rows = [line.split("\t") for line in file.read_text(encoding="utf-8").splitlines()[1:]]
        assert read_ratings(file) == [(a.strip(), b.strip(), float(r)) for a, b, r in rows]


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("rater-counts.csv", 4, ("car", "automobile", 3.9)),
        ("ragged-ratings.txt", 4, ("mug_N", "cup_N", 5.0)),
        ("pos-column.tsv", 4, ("mend_V", "repair_V", 9.1)),
        ("pos-suffix.txt", 10, ("mug-n", "cup-n", 46)),
    ],
)
def test_the_layouts_of_published_sets(name, count, first):
    rows = read_ratings(CASES / "faults" / name)
    assert (len(rows), rows[0]) == (count, first)


def test_no_row_that_could_be_a_pair_vanishes(saved):
    assert len(read_pairs(saved("dog,cat\n\nx,y\nsun,moon\n"))) == 3
    assert read_pairs(saved("#metoo,protest\nsun,moon\n"))[0] == ("#metoo", "protest")
    for first in ("car,", "Car,", "car"):
        with pytest.raises(InputError, match="line 1: column 2 is empty"):
            read_pairs(saved(f"{first}\ndog,cat\nsun,moon\n"))


@pytest.mark.parametrize("name", ["group", "cond", "n_raters"])
def test_an_optional_rating_needs_a_rating_s_name(saved, name):
    assert math.isnan(read_ratings(saved(f"w1,w2,{name}\ncar,auto,7\n"), optional=True)[0][2])
    file = saved(f"w1,w2,{name},rating\ncar,auto,7,2\n")
    assert read_ratings(file, optional=True) == [("car", "auto", 2)]


@pytest.mark.parametrize(
    "text",
    [
        "car\tauto\t2\t5\nup\tdown\t3\t4\n",
        "w1,w2,physicians,coders\ncar,auto,2,5\nup,down,3,4\n",
        "w1,w2,group\ncar,auto,2\nup,down,3\n",
        "car\tauto\tsame thing\t2\nup\tdown\topposites\t3\n",
    ],
)
def test_following_the_advice_reads_the_file(saved, text):
    with pytest.raises(InputError, match=r"cannot tell .* It starts: .*car \| auto") as refusal:
        read_ratings(saved(text))
    columns = ast.literal_eval(re.search(r"`columns=(.*?)`", str(refusal.value))[1])
    assert read_ratings(saved(text), columns) == [("car", "auto", 2), ("up", "down", 3)]
    assert read_pairs(saved(text), columns) == [("car", "auto"), ("up", "down")]


# Each is a header, a row and the tag that it gives. S is a rater's score, and R some more of them.
RATING_LAYOUTS = {
    "plain": ("", "{a}|{b}|{r}", ""),
    "named": ("score|word2|word1", "{r}|{b}|{a}", ""),
    "unknown names": ("eins|zwei|Urteil", "{a}|{b}|{r}", ""),
    "pandas": ("|cue|target|n_ratings|M|SD", "{n}|{a}|{b}|{s}|{r}|0.5", ""),
    "WordSim-353": ("Word 1|Word 2|Human (mean)|1|2", "{a}|{b}|{r}|{s}|{s}", ""),
    "its split": ("", "S|{a}|{b}|{r}", ""),
    "UMNSRS": ("Mean|Stdev|Term1|Term2|CUI1|CUI2", "{r}|0.5|{a}|{b}|C001|C002", ""),
    "Rare Words": ("", "{a}|{b}|{r}|{s}|{s}|{s}|{s}", ""),
    "SimVerb": ("", "{a}|{b}|V|{r}|SYNONYMS", "_V"),
    "SimLex": ("word1|word2|POS|SimLex999|SimAssoc333|SD(SimLex)", "{a}|{b}|A|{r}|1|0.5", "_A"),
    "HyperLex": ("WORD1|WORD2|POS|AVG_SCORE|AVG_SCORE_0_10", "{a}|{b}|N|{r}|7.5", "_N"),
    "Gurevych": ("#Word1|Word2|Goldstandard|Pos1|Pos2", "{a}|{b}|{r}|n|n", "_N"),
    "SCWS": ("", "{n}|{a}|n|{b}|n|one text|another|{r}|{s}|{s}|{s}", "_N"),
}
TERMS = ["car", "hot dog", "Größe", "null", "NA", "word", "term", "c++", "собака", "o'clock", "#up"]


@pytest.mark.parametrize("layout", RATING_LAYOUTS)
def test_random_ratings_read_back_from_every_layout(saved, layout):
    chance, (header, row, tag) = random.Random(layout), RATING_LAYOUTS[layout]
    for _ in range(15):
        separator, out = chance.choice("\t,;"), io.StringIO()
        terms = TERMS + ["Paris, France"] * (separator != ";")
        rated = [
            (*chance.sample(terms, 2), chance.randrange(10) + chance.choice([0.25, 0.5]))
            for _ in range(chance.randrange(4, 12))
        ]
        rows = [header.split("|")] if header else []
        for n, (a, b, rating) in enumerate(rated):
            r = str(rating).replace(".", "," if separator == ";" else ".")
            rows.append(row.format(a=a, b=b, r=r, n=n, s=chance.randrange(9)).split("|"))
        quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(out, delimiter=separator, quoting=quoting).writerows(rows)
        text = chance.choice(["", "Our ratings\r\n\r\n", "# by us\n"]) + out.getvalue()
        file = saved(text, encoding=chance.choice(["utf-8", "utf-8-sig", "utf-16"]))
        assert read_ratings(file) == [(a + tag, b + tag, r) for a, b, r in rated], text
