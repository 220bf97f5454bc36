import logging
import math
import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from scipy.stats import chi2_contingency, pearsonr, spearmanr

from corpus_engine import Index, InputError, build_index, open_source
from measures import compare
from tests.locations import ROOT


def corpus(seed, documents):
    chance = random.Random(seed)
    words = [f"w{number}" for number in range(150)]
    weights = [chance.uniform(0.3, 3) / rank**1.3 for rank in range(1, 151)]
    return [" ".join(chance.choices(words, weights, k=12)) for _ in range(documents)]


def ngram_counts(texts):
    """Plain counts of words and bigrams, by their length."""
    rows = [text.split() for text in texts]
    bigrams = (" ".join(pair) for row in rows for pair in pairwise(row))
    return {1: Counter(word for row in rows for word in row), 2: Counter(bigrams)}


WEB_TEXTS, TEXTS = corpus(1, 2000), corpus(2, 200)
WEB, LOCAL = ngram_counts(WEB_TEXTS), ngram_counts(TEXTS)
WEB_TOTAL, TOTAL = 24_000, 2_400
LISTED = {n: {text: hits for text, hits in WEB[n].items() if hits > 2} for n in WEB}


@pytest.fixture(scope="module")
def index():
    return Index.from_texts(TEXTS)


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "web.tsv"
    rows = (f"{text}\t{hits}\t{WEB_TOTAL}\n" for n in LISTED for text, hits in LISTED[n].items())
    path.write_text("ngram\tfrequency\ttotal\n" + "".join(rows), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def found(web, index):
    return compare([web, index])


@pytest.mark.parametrize("words", [1, 2])
def test_each_length_agrees_as_scipy_says_with_zeros_included(found, row, words):
    x, y = list(LISTED[words].values()), [LOCAL[words][text] for text in LISTED[words]]
    counts = row(found, "counts", words=words)
    assert 0 in y
    assert (counts["queries"], counts["spearman"]) == pytest.approx((len(x), spearmanr(x, y)[0]))
    assert counts["log_pearson"] == pytest.approx(pearsonr(np.log1p(x), np.log1p(y))[0])
    seen = row(found, "coverage", words=words, source=counts["other"])
    assert seen["share_seen"] == pytest.approx(np.count_nonzero(y) / len(y))


def test_bands_follow_the_lists_frequency_in_either_order(found, web, index, row):
    texts = [text for text, hits in LISTED[2].items() if 1e3 <= hits * 1e6 / WEB_TOTAL < 1e4]
    x, y = [LISTED[2][text] for text in texts], [LOCAL[2][text] for text in texts]
    band = row(found, "bands", words=2, per_million_from=1000)
    assert (band["queries"], band["spearman"]) == pytest.approx((len(x), spearmanr(x, y)[0]))
    assert compare([index, web]).sections["bands"] == found.sections["bands"]


def test_what_the_corpus_misses_comes_commonest_first(found):
    missed = [each for each in found.section("missed") if each["words"] == 2]
    unseen = {text: hits for text, hits in LISTED[2].items() if text not in LOCAL[2]}
    assert {each["term"]: each["source_hits"] for each in missed} == unseen
    assert [each["source_hits"] for each in missed] == sorted(unseen.values(), reverse=True)


def test_keyness_is_scipys_for_every_word(found):
    rows = [each for each in found.section("keyness") if each["words"] == 1]
    assert {each["term"] for each in rows} == set(LISTED[1])
    for each in rows:
        x, y = WEB[1][each["term"]], LOCAL[1][each["term"]]
        table = [[x, WEB_TOTAL - x], [y, TOTAL - y]]
        g2 = chi2_contingency(table, correction=False, lambda_="log-likelihood")[0]
        assert each["log_likelihood"] == pytest.approx(math.copysign(g2, x - 10 * y), abs=1e-8)
        assert each["log_ratio"] == pytest.approx(math.log2(x / 10 / (y or 0.5)))
        assert each["other_per_million"] == pytest.approx(y / TOTAL * 1e6)


def test_keyness_equals_a_published_example(saved):
    """Stefanowitsch, Corpus Linguistics (2020), "Keywords in a report on fish populations"."""
    published = [
        ("neosho", 277, 0, 2143.86),
        ("species", 194, 25, 1346.35),
        ("station", 177, 119, 975.30),
        ("river", 165, 104, 921.71),
        ("fish", 121, 121, 605.36),
    ]
    report = saved("r.tsv", "word|freq|total", *(f"{w}|{n}|24802" for w, n, _, _ in published))
    lob = saved("lob.tsv", "word|freq|total", *(f"{w}|{n}|1157496" for w, _, n, _ in published))
    keyness = compare([report, lob]).sections["keyness"]
    assert [(each["term"], round(each["log_likelihood"], 2)) for each in keyness] == [
        (word, g2) for word, _, _, g2 in published
    ]


def test_adjacent_words_are_scored_from_the_phrases_count(found, row):
    def pmi(counts, total, text):
        a, b = text.split()
        both = counts[2][text]
        return math.log2(both * total / (counts[1][a] * counts[1][b])) if both else -math.inf

    texts = [text for text in LISTED[2] if set(text.split()) <= LISTED[1].keys()]
    x, y = ([pmi(*side, text) for text in texts] for side in ((WEB, WEB_TOTAL), (LOCAL, TOTAL)))
    scores = row(found, "association", measure="pmi")
    assert (scores["pairs"], scores["finite"]) == (len(texts), np.isfinite(y).sum())
    assert scores["spearman"] == pytest.approx(spearmanr(x, y)[0], abs=1e-4)


def test_bigrams_whose_words_a_list_lacks_are_said_to_be_left_out(saved, index):
    listed = saved("l.tsv", "w0|9", "w1|7", "w0 w1|3", "w1 w0|2", "w0 w2|1")
    assert "association scores leave out 1 of the 3 bigrams" in compare([listed, index]).notes[-1]


def test_growth_equals_the_comparison_of_each_sample(web, index, row):
    growth = compare([web, index], seed=3)
    for share in (0.1, 0.3, 1):
        sample = index.sliced(f"sample={share},seed=3")
        y = sample.with_unit("passage:1").count_many([(text,) for text in LISTED[2]])
        point = row(growth, "growth", words=2, sample=share)
        assert point["total"] == sample.with_unit("passage:1").total
        assert point["spearman"] == pytest.approx(spearmanr(list(LISTED[2].values()), y)[0])
        assert point["share_seen"] == pytest.approx(np.count_nonzero(y) / len(y))
    assert compare([web, index], growth=False).sections["growth"] == []


@pytest.mark.parametrize("form", ["corpora", "slices"])
def test_corpora_and_slices_are_compared_on_their_own_vocabularies(index, row, tmp_path, form):
    others = WEB_TEXTS[:100]
    sides = [index, Index.from_texts(others)]
    if form == "slices":
        lines = [f"{text},old\n" for text in TEXTS] + [f"{text},new\n" for text in others]
        (tmp_path / "all.csv").write_text("text,age\n" + "".join(lines), encoding="utf-8")
        build_index(tmp_path / "all.csv", tmp_path / "all", fields=["age"], jobs=1)
        sides = [f"{tmp_path / 'all'}[age={age}]" for age in ("old", "new")]
    found = compare(sides)
    for words, there in ngram_counts(others).items():
        x, y = zip(*((LOCAL[words][t], there[t]) for t in LOCAL[words] | there), strict=True)
        counts = row(found, "counts", words=words)
        assert (counts["queries"], counts["spearman"]) == pytest.approx(
            (len(x), spearmanr(x, y)[0])
        )


def test_an_index_in_format_1_is_compared_without_growth(saved, caplog):
    old = open_source(ROOT / "tests" / "frozen" / "index-1")
    words = old.frequent_words()
    listed = saved("l.tsv", *map("{}|{}".format, words.words[:9], 2 * words.occurrences))
    with caplog.at_level(logging.INFO, "hitcount"):
        found = compare([listed, old])
    assert found.sections["counts"].column("scale") == [0.5]
    assert (found.sections["growth"], "format 1" in caplog.text) == ([], True)


def test_terms_keep_their_spelling_and_one_that_a_list_lacks_is_named(web, index, saved, row):
    terms = saved("terms.txt", "W0", "w1", "w0", "w2", "w0-w1", "zebra")
    found = compare([web, index], terms=terms)
    assert found.sections["counts"].column("queries") == [3, 1]
    assert row(found, "keyness", term="w0-w1")["other_hits"] == LOCAL[2]["w0 w1"]
    assert row(found, "keyness", term="W0")["source_hits"] == WEB[1]["w0"]
    assert found.sections["missing"].column("query") == ["zebra"]


def test_pairs_against_a_list_are_adjacent_words(web, index, row):
    found = compare([web, index], [("w0", "w1"), ("w1", "w0"), ("w2", "w0")], "dice")
    assert row(found, "association", measure="dice")["pairs"] == 3


def test_a_list_follows_the_token_rule_of_the_index(saved, row):
    index = Index.from_texts(["Paris paris Paris", "rome"], keep_case=True)
    found = compare([saved("cased.tsv", "Paris|50", "paris|5", "rome|9"), index])
    assert [row(found, "keyness", term="Paris")[f"{s}_hits"] for s in ("source", "other")] == [
        50,
        2,
    ]
    with pytest.raises(InputError, match="all in lower case"):
        compare([saved("lower.tsv", "paris|55", "rome|9"), index])
    with pytest.raises(InputError, match="cut text differently"):
        compare([Index.from_texts(["Paris"]), index])


def test_chinese_is_shown_without_spaces(saved):
    found = compare([saved("l.tsv", "東京|5", "京都|3"), Index.from_texts(["東京"])])
    assert set(found.section("keyness").column("term")) == {"東京", "京都"}


def test_what_cannot_be_compared_on_frequencies_is_named(web, index, saved):
    documents = saved("hits.tsv", "query|hits|total", "w0|5|9", "w1|4|9", "w2|3|9")
    for sources, options, message in [
        ([web, documents], {}, "counts passage:1 and .* counts document"),
        ([web, saved("other.tsv", "zebra|3", "yak|2")], {}, "no word or phrase in common"),
        ([web, index], {"measures": "lin"}, "lin cannot score adjacent words"),
        ([web, index], {"smoothing": 1}, "`smoothing` applies to scores"),
        ([web, index], {"terms": ["w0"], "pairs": "mc28"}, "takes no pairs"),
        ([web, index], {"terms": ["!"]}, "no terms"),
        ([web, index], {"section": "key"}, 'no section "key"'),
    ]:
        with pytest.raises(InputError, match=message):
            compare(sources, **options)


@pytest.mark.realdata
def test_web1t_against_the_two_english_corpora(both_corpora, row):
    found = compare([open_source("web1t"), both_corpora], growth=False)
    figures = [
        (each["queries"], round(each["spearman"], 2)) for each in found.sections["counts"][:2]
    ]
    assert figures == [(333_213, 0.60), (249_797, 0.48)]
    assert [round(share, 2) for share in found.sections["coverage"].column("share_seen")[2:]] == [
        0.60,
        0.92,
    ]


def test_terms_may_be_a_data_frames_column_and_must_be_text():
    index = Index.from_texts(["dog cat", "dog car"])
    column = pytest.importorskip("pandas").DataFrame({"word": ["dog", "cat", "car"]})
    assert compare([index, index], terms=column).section("counts").column("queries") == [3]
    with pytest.raises(InputError, match="a term is a string, not 3"):
        compare([index, index], terms=["dog", 3])


def test_columns_pick_the_terms_or_pairs_of_a_data_frame():
    index = Index.from_texts(["dog cat", "dog car", "bus"])
    cells = {"kind": ["x", "y", "z"], "a": ["dog", "cat", "car"], "b": ["cat", "bus", "dog"]}
    frame = pytest.importorskip("pandas").DataFrame(cells)
    of_terms = compare([index, index], terms=frame, columns=["a"])
    assert set(of_terms.section("keyness").column("term")) == {"dog", "cat", "car"}
    of_pairs = compare([index, index], frame, "dice", columns=["a", "b"])
    listed = {(each["a"], each["b"]) for each in of_pairs.section("differences")}
    assert listed == {("dog", "cat"), ("cat", "bus"), ("car", "dog")}


def test_one_source_and_a_negative_limit_are_refused(found, index):
    with pytest.raises(InputError, match="two sources or more"):
        compare(index)
    with pytest.raises(InputError, match="`limit` cannot be -1"):
        found.section("keyness", -1)
