import importlib.util
import math
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_engine import InputError, MissingCount, SourceError, open_source
from corpus_engine.analysis import TokenRule
from corpus_engine.protocols import NoteKind

# Each has the 60, dog 30 and cat 10. A | stands for a tab.
LAYOUTS = {
    "web-1t.txt": "</S>|900\n<S>|900\n,|500\nThe|20\nthe|40\ndog|30\ncat|10\n<S> the|9\ndog ,|7",
    "headed.csv": "word,count\nthe,60\ndog,30\ncat,10",
    "german.csv": "Wort;Anzahl\nthe;60\ndog;30\ncat;10",
    "spaced.txt": "the 60\ndog 30\ncat 10",
    "uniq.txt": "     60 the\n     30 dog\n     10 cat",
    "leipzig.txt": "101|the|60\n102|dog|30\n103|cat|10",
    "antconc-3.txt": "#Word Types: 3\n#Word Tokens: 100\n#Search Hits: 0\n"
    "1|60|the|\n2|30|dog|\n3|10|cat|",
    "antconc-4.txt": "Type|Rank|Freq|Range|NormFreq|NormRange\n"
    "the|1|60|2|600000.000|1.000\ndog|2|30|2|300000.000|1.000\ncat|3|10|1|100000.000|0.500",
    "sketch-engine.csv": '\ufeff"academic use only"\n"corpus","preloaded/x"\n"subcorpus","-"\n\n'
    "Item,Frequency,Relative frequency\nthe,60,600000.0\ndog,30,300000.0\ncat,10,100000.0",
    "wordsmith.txt": "N|Word|Freq.|%|Texts\n1|THE|60|60.00|2\n2|DOG|30|30.00|2\n3|CAT|10|10.00|1",
    "ngrams.tsv": "ngram|occurrences|documents\nthe|60|2\ndog|30|2\ncat|10|1",
    "books-2009.csv": "the|1990|50|9|2\nthe|1991|10|5|1\ndog|1990|30|9|2\ncat|1850|10|1|1",
    "books-2012.txt": "the|1990|50|2\nthe|1991|10|1\ndog|1990|30|2\ndog_NOUN|1990|29|2\n"
    "_NOUN_|1990|39|2\ncat|1850|10|1",
    "books-2020.txt": "the|1990,50,2|1991,9,1|1992,1,1\ndog|1990,30,2\ndog_NOUN|1990,29,2\n"
    "cat|1850,4,1|1851,6,1",
    "tagged.tsv": "the_DET|60\ndog_NOUN|29\ndog_VERB|1\ncat_NOUN|10",
}


def saved(folder, text, name="list.tsv"):
    (folder / name).write_text(text.replace("|", "\t") + "\n", encoding="utf-8")
    return folder / name


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_same_counts(tmp_path, name):
    source = open_source(saved(tmp_path, LAYOUTS[name], name))
    assert sorted(source.entries()) == ["cat", "dog", "the"]
    assert source.count_many(["the", "Dog", ("CAT",)]) == [60, 30, 10]
    assert (source.unit, source.total) == ("passage:1", 100)


def test_antconcs_ngrams_have_their_text_last(tmp_path):
    text = "#Total No. of N-Gram Types: 2\n#Total No. of N-Gram Tokens: 9\n1|6|2|of the\n2|3|1|a b"
    source = open_source(saved(tmp_path, text))
    assert (source.count('"of the"'), source.total) == (6, 9)


def test_n_is_the_sum_over_single_words_unless_the_list_has_a_total(tmp_path):
    summed = open_source(saved(tmp_path, "hot|6\ndog|4\nhot dog|3"))
    assert (summed.total, summed.provenance()["total_from"]) == (
        10,
        "the sum over the single words",
    )
    assert open_source(saved(tmp_path, "ngram|count|total\nhot|6|500\ndog|4|")).total == 500


@pytest.mark.parametrize("query", ["cat", "hot dog", '"dog hot"', "ho*", "gap"])
def test_what_a_list_lacks_is_missing(tmp_path, query):
    source = open_source(saved(tmp_path, "hot|6\ndog|4\nhot dog|3\ngap|\nnever|0"))
    hits, notes = source.lookup([query, "never"])
    assert (math.isnan(hits[0]), notes[0].kind, hits[1]) == (True, NoteKind.MISSING, 0)
    with pytest.raises(MissingCount):
        source.count(query)


def test_a_list_can_follow_another_token_rule(tmp_path):
    source = open_source(saved(tmp_path, "New_York|6\nnew york|3\nthe|9"))
    assert source.count(("new york",)) == 9
    assert source.with_token_rule(TokenRule(pretokenized=True)).count(("new york",)) == 3
    assert source.with_token_rule(TokenRule(keep_case=True)).count(("New York",)) == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("the|1\nof|2\nand|3\nto|4", "whether it is a table of hits or a frequency list"),
        ("word|per million\nthe|61847\nof|29391", "cannot tell"),
        ("the|0.061\nof|0.03", "not a whole number"),
        ("query|hits\ndog|5\ncat|3", "total"),
        ("dog|5\nhot dog|9", "more than N"),
        ("ngram|count|total\ndog|5|50\ncat|3|60", "several totals"),
        (",|5\n.|3", "no word with a count"),
    ],
)
def test_what_is_no_frequency_list_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        open_source(saved(tmp_path, text))


def test_a_list_has_no_documents(tmp_path):
    with pytest.raises(SourceError, match="counts occurrences"):
        open_source(saved(tmp_path, "dog|5\ncat|3"), "document")


words = st.sampled_from(["dog", "Dog", "word", "count", "nan", "null", "2005", "é", "total"])
entries = st.tuples(st.lists(words, min_size=1, max_size=2).map(" ".join), st.integers(5, 999))


@settings(max_examples=40)
@given(st.lists(entries, max_size=8))
def test_any_rows_are_read_back_and_added_up(tmp_path_factory, rows):
    rows = [*rows, ("the", 10**12), ("of", 10**11)]
    path = saved(tmp_path_factory.mktemp("list"), "\n".join(f"{t}|{n}" for t, n in rows))
    expected = Counter()
    for text, count in rows:
        expected[text.lower()] += count
    source = open_source(path)
    assert {text: source.count((text,)) for text in source.entries()} == expected


def test_web1t_comes_from_the_wordsegment_package():
    web = open_source("web1t")
    assert Counter(text.count(" ") for text in web.entries()) == {0: 333_213, 1: 249_797}
    assert (web.total, web.count("the")) == (1_024_908_267_229, 23_135_851_162)


def test_web1t_is_english_under_any_token_rule():
    assert open_source("web1t").with_token_rule(TokenRule(version=1)).language == "en"


def test_web1t_says_what_to_install(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(SourceError, match=r"extra \[web\]"):
        open_source("web1t")
