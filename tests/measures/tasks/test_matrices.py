import json
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import silhouette_score

from corpus_engine import Index, InputError
from measures import matrix, score_pairs
from measures.catalogue import MEASURES
from measures.tasks.matrices import MAX_TERMS
from tests.locations import CASES

CUMULATIVE = ("resnik", "lin", "jcn")
"""Slow with all of WordNet and no cache, so they are tested on small taxonomies."""
INDEX = Index.from_texts(
    ["dog cat", "dog cat horse", "horse dog", "car bus", "bus", "term car", "entity, object, whole"]
)
OF_COUNTS = [
    name for name, measure in MEASURES.items() if not measure.needs_text and name not in CUMULATIVE
]
TERMS = ["dog", "car", "cat", "zzyzx", "bus", "horse"]


def test_a_matrix_is_labelled_for_pandas_and_plain_for_numpy():
    found = matrix(["dog", "cat", "dog"], "jaccard", INDEX)
    assert pd.DataFrame(found).set_index("term").loc["cat", "dog"] == 2 / 3
    assert np.asarray(found).tolist() == [[1, 2 / 3], [2 / 3, 1]]
    assert json.loads(found.to_json())["rows"][1] == {"term": "cat", "dog": 2 / 3, "cat": 1}


def test_a_term_may_be_called_term_or_look_like_a_formula():
    found = matrix(["term", "=car"], "overlap", INDEX)
    assert found.to_tsv() == "_term\tterm\t'=car\nterm\t1.0\t1.0\n'=car\t1.0\t1.0\n"


@pytest.mark.parametrize("measure", OF_COUNTS)
def test_scikit_learn_accepts_the_distances_of_every_measure(measure):
    found = matrix(TERMS, measure, INDEX, distance=True)
    assert found.terms == ["dog", "car", "cat", "bus", "horse"]
    assert "zzyzx" in found.unanswered["zzyzx"]
    assert np.isfinite(found.values).all()
    assert (found.values == found.values.T).all()
    assert -1 <= silhouette_score(found, [0, 1, 0, 1, 0], metric="precomputed") <= 1


@pytest.mark.parametrize("measure", ["nwd", "pmi"])
def test_distances_keep_the_order_of_the_scores(measure):
    dog = matrix(TERMS, measure, INDEX, distance=True)[2]
    assert dog["cat"] == 0 <= dog["dog"] < dog["horse"] < dog["car"] == dog["bus"]


def test_a_missing_count_drops_a_term_and_is_not_taken_for_far():
    source = CASES / "bing-2009-counts.tsv"
    found = matrix(["terrier", "dog", "cat", "mammal"], "nwd", source, distance=True)
    assert found.terms == ["dog", "cat", "mammal"]
    assert "no count" in found.unanswered["terrier"]


def test_an_unknown_term_stays_in_a_matrix_of_scores():
    assert math.isnan(matrix(TERMS, "npmi", INDEX)[0]["zzyzx"])


def test_clusters_are_scikit_learns():
    found = matrix(TERMS, "npmi", INDEX).clusters(2).column("cluster")
    model = AgglomerativeClustering(2, metric="precomputed", linkage="average")
    theirs = model.fit_predict(matrix(TERMS, "npmi", INDEX, distance=True))
    assert found == [1, 2, 1, 2, 1] == [1 + (each != theirs[0]) for each in theirs]


def test_tied_distances_still_give_as_many_clusters_as_asked():
    found = matrix(list("abcd"), "dice", Index.from_texts(list("abcd"))).clusters(3)
    assert set(found.column("cluster")) == {1, 2, 3}


@pytest.mark.parametrize("measure", ["lin", "jcn-cic", "path", "wup", "rel", "pmi"])
def test_many_terms_that_are_all_unknown(measure):
    assert np.isnan(matrix([f"zz{at}" for at in range(40)], measure, INDEX).values).all()


def test_a_long_list_of_repeated_pairs_scores_as_each_does_alone():
    pairs = [(a, b) for a in TERMS for b in TERMS]
    once = score_pairs(pairs, OF_COUNTS, INDEX).to_tsv().splitlines()[1:]
    assert score_pairs(pairs * 20, OF_COUNTS, INDEX).to_tsv().splitlines()[1:] == once * 20


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: matrix(map(str, range(MAX_TERMS + 1)), "pmi", INDEX), "10,000 terms"),
        (lambda: matrix(TERMS, "pmi,nwd", INDEX), "one measure"),
        (lambda: matrix(["dog", "zzyzx"], "pmi", INDEX, distance=True), "never has zzyzx"),
        (lambda: matrix(TERMS, "pmi", INDEX).clusters(6), "Use 1 to 5"),
    ],
)
def test_what_cannot_be_done_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("measure", ["nwd", "wup", "jcn-cic", "rel"])
def test_terms_against_anchors_are_the_scores_of_those_pairs(measure):
    anchors = ["horse", "bus", "qqq"]
    found = matrix(TERMS, measure, INDEX, against=anchors)
    expected = score_pairs([(a, b) for a in TERMS for b in anchors], measure, INDEX)
    assert found.columns == ["term", *anchors]
    np.testing.assert_allclose(found.values.ravel(), expected.column("value"))
    assert list(found.unanswered) == ["zzyzx", "qqq"]


def test_pairs_that_never_meet_are_told_from_those_with_no_answer(tmp_path):
    found = matrix(["dog", "cat", "bus", "zzyzx"], "npmi", INDEX)
    assert found.never_meet[0].tolist() == [False, False, True, False]
    assert found.no_evidence[0].tolist() == [False, False, True, True]
    found.plot(tmp_path / "map.svg")
    drawn = (tmp_path / "map.svg").read_text(encoding="utf-8")
    assert all(text in drawn for text in ("never meet", "no answer", "never has zzyzx"))


@pytest.mark.parametrize("format", ["tsv", "json"])
def test_a_matrix_that_is_printed_in_parts_is_the_same(hitcount, monkeypatch, format):
    whole = hitcount("matrix", *TERMS, "--format", format).out
    monkeypatch.setattr("measures.tasks.matrices.CELLS_AT_ONCE", 12)
    assert hitcount("matrix", *TERMS, "--format", format).out == whole


def test_a_plot_never_replaces_the_list_of_terms(tmp_path):
    (listed := tmp_path / "terms.svg").write_text("dog\ncat\n", encoding="utf-8")
    with pytest.raises(InputError, match="overwrite an input"):
        matrix(listed, "npmi", INDEX, distance=True).plot(listed, force=True)


def test_a_list_against_itself_is_clustered_as_the_square_matrix_is(tmp_path):
    terms = ["terrier", "dog", "cat", "mammal"]  # The table lacks some of the first's pairs.
    found = matrix(terms, "nwd", CASES / "bing-2009-counts.tsv", against=terms)
    found.plot(tmp_path / "map.svg")
    assert found.clusters(2).column("term") == ["dog", "cat", "mammal"]


def test_a_dropped_term_that_looks_like_a_path_takes_no_other_with_it():
    found = matrix(["dog", "cat", "bus", "/zzyzx/bus"], "npmi", INDEX, distance=True, clusters=2)
    assert found.table.column("cluster") == [1, 1, 2]


@pytest.mark.parametrize("measure", ["npmi", "jcn-cic"])
def test_the_notes_are_those_of_the_pairs(measure):
    lines = score_pairs([(a, b) for a in TERMS for b in TERMS], measure, INDEX).column("note")
    expected = {note for line in lines if line for note in line.split("; ")}
    assert set(matrix(TERMS, measure, INDEX, notes=True).notes) == expected != set()


def test_the_notes_are_whole_however_many_one_pair_has():
    notes = matrix(["car", "dog"], "rel", INDEX, notes=True).notes
    assert "the corpus never has railcar, so it is left out" in notes
    assert not [note for note in notes if note.startswith("and ")]
