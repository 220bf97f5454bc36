import math

import pandas as pd
import pytest
from scipy.stats import pearsonr, spearmanr

from corpus_engine import Index, InputError
from measures import compare, evaluate, score_pairs
from tests.locations import CASES, case_rows
from tests.scan import Scan

PAIRS = [("a", "b"), ("a", "c"), ("b", "d"), ("c", "d"), ("d", "e")]
TEXTS = ["a b", "a b c", "a b d", "a c", "a", "c d", "b", "e", "f"]


def test_a_corpus_three_times_over_has_the_scale_three_and_the_same_scores(row):
    found = compare([Index.from_texts(TEXTS), Scan(TEXTS * 3)], PAIRS, "npmi")
    for kind in ("terms", "pairs"):
        counts = row(found, "counts", counts_of=kind)
        assert (counts["spearman"], counts["scale"]) == pytest.approx((1, 3))
    assert row(found, "scores")["pearson"] == pytest.approx(1)
    assert found.outliers() == found.differences() == found.faults() == []
    assert found.sections["ratings"] == []
    coverage = row(found, "coverage", source="scan")
    assert [coverage[key] for key in ("terms_seen", "pairs", "pairs_seen")] == [5, 5, 4]
    assert set(pd.DataFrame(found)["section"]) == {"counts", "scores", "coverage", "audit"}


def test_tables_of_single_words_show_the_terms_out_of_scale(row, saved):
    def table(name, counts):
        rows = (f"{term}|{hits}|9000" for term, hits in zip("abcde", counts, strict=True))
        return saved(name, "query|hits|total", *rows)

    x, y = [10, 20, 30, 40, 50], [100, 200, 3000, 400, 0]
    found = compare([table("x.tsv", x), table("y.tsv", y)])
    counts = row(found, "counts", counts_of="terms")
    assert (counts["scale"], counts["spearman"]) == pytest.approx((10, spearmanr(x, y)[0]))
    outliers = [(r["represented"], r["term"], r["times_expected"]) for r in found.outliers()]
    assert outliers == [("over", "c", 10), ("under", "e", 0)]


def test_bing_against_people_gives_the_known_figures(row):
    found = compare(["bing-2009", Scan(TEXTS)], measures="lin-ir,jcn-cic,pmi,scp-cic")
    for measure, pearson in [("lin-ir", 0.271), ("jcn-cic", 0.651), ("pmi", 0.453)]:
        rated = row(found, "ratings", source="bing-2009", measure=measure)
        assert (rated["pairs"], round(rated["pearson"], 3)) == (27, pearson)
        assert rated["pearson_low"] < pearson < rated["pearson_high"]
    assert row(found, "ratings", source="scan", measure="scp-cic")["pairs"] == 26


def test_bing_against_the_brute_force_scores(row, saved):
    rows = [each for each in case_rows("simplewiki-scores.tsv") if each["unit"] == "document"]
    lines = (f"{r['b']}|{r['a'].upper()}|{r['measure']}|{r['value']}" for r in rows)
    found = compare(["bing-2009", saved("wiki.tsv", "a|b|measure|value", *lines)])
    scores = row(found, "scores", measure="jcn-cic")
    assert (scores["pairs"], scores["finite"], round(scores["spearman"], 2)) == (27, 20, 0.76)


@pytest.mark.realdata
def test_bing_against_simple_wikipedia(row, simplewiki):
    scores = row(compare(["bing-2009", simplewiki]), "scores", measure="jcn-cic")
    assert round(scores["spearman"], 2) == 0.76


def test_agreement_with_people_is_that_of_evaluate(row):
    rated = [(a, b, rating) for (a, b), rating in zip(PAIRS, [4, 3, 1, 2, 0], strict=True)]
    found = row(compare([Scan(TEXTS), Index.from_texts(["a"])], rated, "nwd"), "ratings", finite=4)
    (alone,) = evaluate(rated, "nwd", Scan(TEXTS))
    for key in ("pearson", "pearson_low", "spearman", "spearman_high"):
        assert found[key] == pytest.approx(alone[key])


def test_between_sources_a_score_that_is_not_finite_ranks_below_the_worst(row, saved):
    def side(name, *values):
        lines = (f"{a}|{b}|{value}" for (a, b), value in zip(PAIRS, values, strict=True))
        return saved(name, "a|b|nwd", *lines)

    found = compare([side("x.tsv", 1, 2, 3, 4, "inf"), side("y.tsv", 1, 2, 3, 5, 4)])
    assert row(found, "scores")["spearman"] == pytest.approx(0.9)
    assert row(found, "scores")["pearson"] == pytest.approx(
        pearsonr([1, 2, 3, 4, 4], [1, 2, 3, 5, 4])[0]
    )
    assert found.differences().column("source_rank") == [4, 5]


def test_a_column_for_each_measure_with_gaps_left_out(row, saved):
    one = saved("one.csv", "w1;w2;NGD;pmi", "p;q;0,1;5", "p;r;0,2;", "q;r;0,4;2", "r;s;0,9;1")
    two = saved("two.csv", "w1,w2,nwd,pmi", "q,p,0.8,7", "r,p,0.2,1", "r,q,0.3,3", "r,s,inf,nan")
    found = compare([one, two])
    nwd = row(found, "scores", measure="nwd")
    assert nwd["spearman"] == pytest.approx(spearmanr([1, 2, 4, 9], [8, 2, 3, math.inf])[0])
    assert nwd["pearson"] == pytest.approx(pearsonr([1, 2, 4, 9], [8, 2, 3, 8])[0])
    assert [row(found, "scores", measure="pmi")[key] for key in ("pairs", "finite")] == [3, 2]
    (most,) = found.differences(1)
    assert [most[key] for key in ("a", "b", "source_rank", "other_rank")] == ["p", "q", 1, 3]


def test_a_pair_whose_count_is_missing_is_not_ranked_last(row):
    pairs = [("cat", "dog"), ("dog", "food"), ("dog", "terrier"), ("cat", "food")]
    found = compare([CASES / "bing-2009-counts.tsv", Scan(["cat dog food"])], pairs, "dice")
    assert row(found, "scores")["pairs"] == 3
    assert found.notes[-1].endswith("has no answer: cat AND food")
    assert found.sections["coverage"].column("no_count") == [1, 0]


def test_what_cannot_be_compared_is_named(saved):
    scan = Scan(TEXTS)
    twice = saved("twice.tsv", "a|b|measure|value", "x|y|pmi|1", "y|x|pmi|2")
    for arguments, message in [
        ([["bing-2009"]], "two sources or more"),
        ([["bing-2009", scan], PAIRS], "no pair of pairs has a score in bing-2009"),
        ([["bing-2009", scan], None, "nwd"], "bing-2009 has no nwd"),
        ([[scan, scan], []], "no pairs"),
        ([[twice, scan]], "line 3: this pair already has the pmi 1.0"),
        ([[saved("r.tsv", "w1|w2|rating", "x|y|1"), scan]], "cannot tell"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(*arguments)


GAPS = ["cat AND sheep", "cow AND horse", "cow AND sheep", "dog AND sheep"]
FARM = ["dog cat"] * 2 + ["dog horse"] * 3 + ["horse sheep"] * 4 + ["cat horse", "cow sheep", "cat"]
MET = [("dog", "cat"), ("dog", "horse"), ("cat", "horse"), ("horse", "sheep")]
EIGHT = MET + [tuple(query.split(" AND ")) for query in GAPS]


@pytest.mark.parametrize("form", ["own pairs", "given pairs", "scores"])
def test_a_gap_with_a_note_is_named_and_never_ranked(row, tmp_path, form):
    web, farm = CASES / "faults" / "noted-gaps.csv", Scan(FARM)
    values = [score_pairs(MET, "npmi", source).column("value") for source in (web, farm)]
    if form == "scores":
        web, text = tmp_path / "web.tsv", score_pairs(EIGHT, "npmi", web).to_tsv()
        web.write_text(text, encoding="utf-8")
    found = compare([web, farm], EIGHT if form == "given pairs" else None, "npmi")
    scores = row(found, "scores")
    assert (scores["pairs"], scores["spearman"]) == pytest.approx((4, spearmanr(*values)[0]))
    named = (sorted(query.split(" AND ")) for query in found.sections["missing"].column("query"))
    assert sorted(map(" AND ".join, named)) == GAPS


@pytest.mark.realdata
def test_noted_gaps_against_simple_wikipedia(row, simplewiki):
    found = compare([CASES / "faults" / "noted-gaps.csv", simplewiki], measures="npmi")
    assert row(found, "scores")["spearman"] == pytest.approx(0.4)
    assert found.sections["coverage"].column("no_count") == [4, 0]


def test_a_repeated_or_reversed_pair_counts_once(row):
    sources = [Scan(TEXTS), Scan(TEXTS[1:])]
    once = compare(sources, PAIRS, "dice")
    assert compare(sources, [*PAIRS, ("B", "a"), PAIRS[1]], "dice") == once
    assert row(once, "scores")["pairs"] == 5


def test_every_measure_has_the_same_pairs_with_no_evidence(row):
    found = compare([Scan(TEXTS), Scan(TEXTS * 2)], PAIRS, "npmi,nwd,dice")
    assert found.sections["scores"].column("finite") == [4, 4, 4]


def test_a_tagged_term_or_a_sense_is_counted_as_its_word(row):
    texts = ["dog cat", "dog", "cat horse", "dog horse"]
    pairs = [("dog.n.01", "cat_N"), ("dog", "horse"), ("dog_N", "cat")]
    coverage = row(
        compare([Scan(texts), Index.from_texts(texts)], pairs), "coverage", source="scan"
    )
    assert [coverage[key] for key in ("terms", "terms_seen", "pairs_seen")] == [3, 3, 2]


def test_words_and_phrases_are_not_pooled(row):
    texts = ["a b c d"] * 3 + ["a b", "a b c", "a", "b c"]
    found = compare([Scan(texts), Scan(texts[2:])], [("a b", "c"), ("b c", "a"), ("c d", "d")])
    counts = [(each["words"], each["queries"]) for each in found.sections["counts"]]
    assert counts == [(1, 3), (2, 3), (None, 3)]


def test_unlike_corpora_do_not_agree_through_the_ontology():
    lorem, greek = Index.from_texts(["lorem ipsum dolor"]), Index.from_texts(["alpha beta gamma"])
    for measures in (None, "similarity,relatedness"):
        scores = compare([lorem, greek], "mc28", measures).sections["scores"]
        assert scores
        assert all(math.isnan(each["spearman"]) for each in scores)


def test_an_index_counts_the_unit_of_a_table(saved):
    counts = {"a": 9, "b": 8, "a b": 2}
    lines = (f"{query}|{hits}|99|passage:2" for query, hits in counts.items())
    found = compare([saved("t.tsv", "query|hits|total|unit", *lines), Index.from_texts(TEXTS)])
    assert [each["unit"] for each in found.provenance["sources"]] == ["passage:2"] * 2
