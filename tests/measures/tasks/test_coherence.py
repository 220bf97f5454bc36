import json
import math
from itertools import combinations
from statistics import fmean

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr

import corpus_engine
from corpus_engine import Index, InputError
from measures import coherence
from tests.locations import DATA
from tests.scan import Scan

TEXTS = ["dog cat pet", "dog cat", "dog bone", "sun moon", "hot dog bun", "moon"]


def plain(texts, words, measure):
    """The definitions in plain Python, over sets of words."""
    split = [text.split() for text in texts]
    tens = [each[at : at + 10] for each in split for at in range(0, len(each), 10)]
    units = split if measure == "umass" else tens

    def p(*wanted):
        return sum(set(wanted) <= set(unit) for unit in units) / len(units)

    values = []
    for a, b in combinations(filter(p, words), 2):
        joint = p(a, b) + 1e-12
        pmi = math.log2(joint / (p(a) * p(b)))
        named = {"uci": pmi, "npmi": pmi / -math.log2(joint), "umass": math.log(joint / p(a))}
        values.append(named[measure])
    return fmean(values) if values else math.nan


letters = st.sampled_from("abcdefgh")


@settings(max_examples=40)
@given(
    st.lists(st.lists(letters, min_size=1, max_size=35).map(" ".join), max_size=8),
    st.lists(st.lists(letters, unique=True), max_size=4),
)
def test_values_equal_a_plain_computation(texts, topics):
    texts, measures = [*texts, "z"], ["npmi", "uci", "umass"]
    table = coherence(topics, measures, corpus_engine.Index.from_texts(texts), top=5)
    expected = [plain(texts, words[:5], measure) for words in topics for measure in measures]
    assert table.column("value") == pytest.approx(expected, nan_ok=True, abs=1e-9)


def test_umass_conditions_on_the_more_probable_word():
    table = coherence(["dog cat", "cat dog"], "u_mass", Scan(TEXTS))
    assert table.column("value") == pytest.approx([math.log(2 / 4), 0], abs=1e-9)


def test_unseen_and_repeated_words_are_left_out_and_reported():
    clean, messy, empty = coherence(
        ["dog cat", "dog zzz ?? cat Dog", "zzz dog"], source=Scan(TEXTS)
    )
    assert messy["value"] == clean["value"] == pytest.approx(math.log(1.5) / math.log(3))
    assert (messy["pairs"], messy["note"]) == (1, "unseen: zzz, ??; a repeated word counts once")
    assert math.isnan(empty["value"]) and "no pair" in empty["note"]


def test_words_that_are_everywhere_are_not_called_opposites():
    (row,) = coherence(["a b"], source=Scan(["a b", "b a"]))
    assert math.isnan(row["value"]) and "every unit" in row["note"]


def test_a_models_labelled_and_weighted_words_are_taken_as_they_are():
    (row,) = coherence({7: [("hot dog", 0.6), ("bun", 0.4)]}, source=Scan(TEXTS))
    assert (row["label"], row["topic"], row["value"]) == ("7", "hot_dog bun", pytest.approx(1))


def test_a_count_that_a_table_lacks_is_never_zero(tmp_path):
    table = tmp_path / "counts.tsv"
    table.write_text("query\thits\ttotal\ndog\t5\t100\ncat\t4\t100\n", encoding="utf-8")
    (row,) = coherence(["dog cat"], "umass", table)
    assert math.isnan(row["value"]) and "cat AND dog" in row["note"]


@pytest.mark.parametrize(
    ("topics", "options", "cause"),
    [
        (["a b"], {"measures": "c_v"}, "npmi, uci, umass"),
        (["a b"], {"top": 1}, "at least two"),
        ([[3, 4]], {}, "3 is not a word"),
        ([["a"] * 7000], {"top": 7000}, "past the limit"),
    ],
)
def test_bad_requests_name_the_cause(topics, options, cause):
    with pytest.raises(InputError, match=cause):
        coherence(topics, source=Scan(TEXTS), **options)


def test_the_command_scores_a_file_and_replays_its_record(hitcount, tmp_path):
    topics, record = tmp_path / "topics.txt", tmp_path / "record.tsv"
    topics.write_text("animal dog cat\nanimal tax violin\n", encoding="utf-8")
    asked = ("coherence", topics, "-m", "npmi", "-m", "umass")
    run = hitcount(*asked, "--format", "tsv", "--record", record)
    assert [row["topic"] for row in run.rows[::2]] == ["animal dog cat", "animal tax violin"]
    assert float(run.rows[0]["value"]) > float(run.rows[2]["value"])
    assert "mean npmi" in run.err and "passage:10" in run.err
    assert hitcount(*asked, "--format", "tsv", "-s", record).out == run.out
    provenance = json.loads(hitcount(*asked, "--format", "json").out)["provenance"]
    assert provenance["settings"]["units"] == {"npmi": "passage:10", "umass": "document"}


@pytest.mark.realdata
def test_npmi_agrees_with_peoples_ratings(simplewiki):
    file = DATA / "topics" / "lau-baldwin-2016.tsv"
    rows = [line.split("\t") for line in file.read_text(encoding="utf-8").splitlines()[1:]]
    values = coherence(file, source=simplewiki).column("value")
    assert spearmanr(values, [float(row[3]) for row in rows]).statistic > 0.4


def test_measures_may_be_joined_by_commas_as_in_score():
    index = Index.from_texts(["a dog and a cat", "a dog", "a horse"])
    table = coherence([["dog", "cat"]], "c_npmi, umass,npmi", index)
    assert table.column("measure") == ["npmi", "umass"]


def test_no_measure_is_an_error():
    with pytest.raises(InputError, match="name a coherence measure"):
        coherence([["cat", "dog"]], [])


def test_columns_are_picked_from_a_data_frame():
    frame = pd.DataFrame({"one": ["cat dog pet"], "other": ["car bus road"]})
    assert coherence(frame, columns=["other"]).column("topic") == ["car bus road"]
