import math
from math import nan

import numpy as np
import pytest
from scipy import stats

from corpus_engine import Index, InputError, MissingCount
from measures import evaluate
from measures.results import Table
from tests.locations import CASES, DATA

# With "hub", word i has a Jaccard index of i / 12. "w0" never meets it.
WORDS = [f"w{number}" for number in range(12)]
SOURCE = Index.from_texts([" ".join(["hub", *WORDS[at + 1 :]]) for at in range(12)] + ["w0"])
RATED = [("hub", word, float(number)) for number, word in enumerate(WORDS)]


def test_every_pair_is_kept_and_the_answered_ones_are_a_second_figure():
    (row,) = evaluate([*RATED, ("hub", "unseen", 20)], "jaccard", SOURCE)
    assert (row["pairs"], row["finite"]) == (13, 11)
    assert row["pearson"] == pytest.approx(
        stats.pearsonr([1, *range(1, 12), 1], [*range(12), 20])[0]
    )
    assert row["pearson_finite"] == pytest.approx(1)
    assert row["pearson_low"] < row["pearson"] < row["pearson_high"]


def test_intervals_depend_on_the_seed_alone():
    first, again, other = (evaluate(RATED, "nwd", SOURCE, seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first[0]["pearson_low"] != other[0]["pearson_low"]
    assert evaluate(RATED, "dice,nwd", SOURCE, seed=1)[1]["pearson_low"] == first[0]["pearson_low"]


def test_only_a_real_difference_is_marked():
    found = evaluate(RATED, "jaccard,scp,overlap", SOURCE)
    assert found.column("spearman_beats") == ["overlap", "overlap", ""]
    p = {(r["better"], r["worse"]): r["p"] for r in found.differences if r["method"] == "spearman"}
    assert p["jaccard", "scp"] == 1
    assert found.summary()[0]["spearman"].endswith("] c")


def test_the_worst_miss_comes_first():
    (miss,) = evaluate([*RATED[:-1], ("hub", "w11", -1)], "jaccard", SOURCE).misses(1)
    assert (miss["b"], miss["rating_rank"], miss["value_rank"]) == ("w11", 12, 1)


def test_a_measure_with_no_answer_has_no_correlation():
    (row,) = evaluate("mc28", "pmi", SOURCE)
    assert row["finite"] == 0
    assert math.isnan(row["pearson"])
    assert math.isnan(row["spearman_low"])


@pytest.mark.parametrize(
    ("benchmark", "message"),
    [
        ("mc29", "neither a file nor a benchmark"),
        (RATED[:2], "at least 3"),
        ([(a, b, 1) for a, b, _ in RATED], "nothing can correlate"),
        ([*RATED, ("a", "b", nan)], "pair 13"),
    ],
)
def test_a_benchmark_that_cannot_be_used_is_refused(benchmark, message):
    with pytest.raises(InputError, match=message):
        evaluate(benchmark, "pmi", SOURCE)


def test_exports_keep_text_as_text():
    table = Table([{"term": "[a|b_c](d) & 5%", "n": 1}])
    assert table.to_markdown().splitlines()[2] == r"| [a\|b\_c]\(d) \& 5% | 1 |"
    assert table.to_latex().splitlines()[4] == r"{}[a$|$b\_c](d) \& 5\% & 1 \\"


@pytest.mark.filterwarnings("error")
def test_a_plot_has_room_to_name_misses_with_long_terms(tmp_path):
    terms = [letter * 25 for letter in "abcd"]
    index = Index.from_texts([" ".join(terms[:size]) for size in range(1, 5)] + ["other"])
    rated = [(terms[0], term, rating) for rating, term in enumerate(terms[1:])]
    evaluate(rated, "jaccard", index).plot(tmp_path / "misses.svg")
    drawn = (tmp_path / "misses.svg").read_text(encoding="utf-8")
    assert all(f"{a}–{b}" in drawn for a, b, _ in rated)


def test_a_joint_count_of_zero_is_no_evidence_whatever_the_formula_gives():
    table = evaluate(RATED, "npmi,nwd,dice", SOURCE)
    assert table.column("finite") == table.column("informed") == [11, 11, 11]
    assert evaluate(RATED, "npmi", SOURCE, smoothing=1)[0]["finite"] == 12


@pytest.mark.parametrize("measure", ["npmi", "lin-ir", "jcn-cic", "rel"])
def test_a_missing_count_is_an_error(measure):
    rated = [("cat", "dog", 3), ("dog", "food", 1), ("terrier", "cat", 2)]
    with pytest.raises(MissingCount, match="no count for"):
        evaluate(rated, measure, CASES / "bing-2009-counts.tsv")


def test_what_comes_from_wordnet_is_not_credited_to_the_corpus():
    lorem = Index.from_texts(["lorem ipsum dolor sit amet"], language="en")
    for row in evaluate("mc28", "similarity,wup", lorem):
        assert (row["finite"], row["informed"]) == (28, 0)
        assert row["pearson_ontology"] == pytest.approx(row["pearson"], abs=0.01)
        assert "the ontology's alone" in row["note"]


def test_a_figure_from_builtin_says_what_it_is_worth(hitcount):
    assert "no fair test" in hitcount("evaluate", "mc28", "-m", "npmi").out
    assert "no fair test" in evaluate("mc28", "npmi")[0]["note"]


def test_growth_is_the_evaluation_of_each_seeded_sample(tmp_path):
    chance = np.random.default_rng(0).random((600, 12)) < np.linspace(0.05, 0.6, 12)
    index = Index.from_texts(
        [" ".join(["hub", f"d{at}", *np.array(WORDS)[row]]) for at, row in enumerate(chance)]
    )
    found = evaluate(RATED, "jaccard", index, growth=True, seed=3)
    assert found.table.column("sample")[-3:] == [0.1, 0.3, 1]
    for row in found.table:
        sample = index.sliced(f"sample={row['sample']},seed=3")
        (expected,) = evaluate(RATED, "jaccard", sample, seed=3)
        assert (row["total"], row["finite"]) == (sample.total, expected["finite"])
        assert row["spearman"] == pytest.approx(expected["spearman"], nan_ok=True)
    assert found.table[-1]["spearman"] > 0.9
    found.plot(tmp_path / "growth.svg")
    assert "documents in the sample" in (tmp_path / "growth.svg").read_text(encoding="utf-8")


@pytest.mark.realdata
def test_npmi_and_nwd_have_evidence_on_the_same_pairs_of_men(both_corpora):
    table = evaluate(DATA / "pairs" / "men-dev.tsv", "npmi,nwd", both_corpora)
    assert table.column("finite") == [1917, 1917]
    assert [round(r, 3) for r in table.column("pearson_finite")] == [0.661, 0.611]
    assert table.column("pearson_beats") == ["nwd", ""]


def test_two_pairs_with_evidence_give_no_correlation_of_their_own():
    (row,) = evaluate([*RATED[:3], ("hub", "unseen", 20)], "jaccard", SOURCE)
    assert row["finite"] == 2
    assert np.isnan([row["pearson_finite"], row["spearman_finite"]]).all()
