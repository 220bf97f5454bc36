import zipfile

import nltk
import numpy as np
import pytest

from corpus_engine import Index, InputError
from measures import reproduce
from measures.arrays import oriented
from measures.evaluation.benchmarks import load_benchmark
from measures.evaluation.correlation import correlations
from tests.locations import CASES, case_rows

FILE = "semcor/brown1/tagfiles/br-a01.xml"
TEXTS = [
    *["plant flora organism leaf"] * 3,
    *["glass drinking glass container sip"] * 3,
    *["earth ground material dig"] * 3,
    *["works factory solid world"] * 3,
    *["filler"] * 50,
]


def sentence(context, lemma, senses, tag="NN"):
    return (
        f'<s snum="1"><wf cmd="ignore" pos="DT">The</wf><wf cmd="done" pos="NN">{context}</wf>'
        f'<wf cmd="done" pos="{tag}" lemma="{lemma}" wnsn="1" lexsn="{senses}">{lemma}</wf>'
        "<punc>.</punc></s>"
    )


SENTENCES = [
    sentence("leaf", "plant", "1:03:00::"),
    sentence("leaf", "plant", "1:06:01::"),
    sentence("leaf", "plant", "2:35:00::", tag="VB"),
    sentence("leaf", "plant", "1:99:00::"),
    sentence("sip", "glass", "1:06:00::;1:23:00::"),
    sentence("xyzzy", "earth", "1:17:00::"),
]
CORPUS = f'<contextfile><context><p pnum="1">{"".join(SENTENCES)}</p></context></contextfile>'


@pytest.fixture
def corpora(tmp_path, monkeypatch):
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    (tmp_path / "corpora").mkdir()
    return tmp_path / "corpora"


def install(corpora, content, zipped):
    if zipped:
        with zipfile.ZipFile(corpora / "semcor.zip", "w") as archive:
            archive.writestr(FILE, content)
    else:
        (corpora / FILE).parent.mkdir(parents=True)
        (corpora / FILE).write_text(content, encoding="utf-8")


def semcor_rows():
    table = reproduce(Index.from_texts(TEXTS), unit="document", semcor=True)
    rows = (row for row in table if row["forms"] == "exact" and "semcor" in row["benchmark"])
    names = ("paper", "value", "pairs", "finite")
    return {(row["benchmark"], row["measure"]): [row[name] for name in names] for row in rows}


@pytest.mark.parametrize("zipped", [False, True])
def test_reproduce_scores_the_three_nouns_beside_the_papers_table(corpora, zipped):
    install(corpora, CORPUS, zipped)
    rows = semcor_rows()
    # The verb, and the sense that WordNet 3.0 lacks, are left out.
    assert rows["semcor-plant", "rel"] == [0.8, 0.5, 2, 2]
    assert rows["semcor-plant", "chance"] == [0.25, 0.25, 2, 2]
    assert rows["semcor-glass", "rel"] == [0.3, 1, 1, 1]
    assert rows["semcor-glass", "first sense"] == [0.3, 0, 1, 1]
    assert rows["semcor-glass", "chance"] == [0.14, pytest.approx(2 / 7), 1, 1]
    assert rows["semcor-earth", "rel"] == [0.6, 1, 1, 0]
    assert rows["semcor-mean", "rel"] == [0.57, pytest.approx(2.5 / 3), 4, 3]


def test_without_semcor_the_error_says_how_to_get_it(corpora):
    with pytest.raises(InputError, match=r"nltk\.downloader semcor"):
        semcor_rows()


def test_a_damaged_semcor_is_named(corpora):
    install(corpora, CORPUS[:-20], zipped=False)
    with pytest.raises(InputError, match=r"br-a01\.xml cannot be parsed"):
        semcor_rows()


@pytest.mark.parametrize(("measure", "r"), [("lin-ir", 0.271), ("jcn-cic", 0.651), ("pmi", 0.453)])
def test_the_first_papers_legible_scores_correlate_as_published(measure, r):
    benchmark = load_benchmark("mc28")
    ratings = dict(zip(map(frozenset, benchmark.pairs), benchmark.ratings, strict=True))
    rows = [row for row in case_rows("bing-2009-scores.tsv") if row["measure"] == measure]
    scores = oriented(np.array([float(row["value"]) for row in rows]), distance="jcn" in measure)
    rated = np.array([ratings[frozenset((row["a"], row["b"]))] for row in rows])
    assert round(correlations(scores, rated)[0], 3) == r


def test_reproduce_leaves_out_a_unit_that_the_source_cannot_count():
    table = reproduce(CASES / "bing-2009-counts.tsv")
    assert set(table.column("unit")) == {"document"}
    assert "passage" in table.provenance["skipped"]


@pytest.mark.realdata
def test_reproduce_gives_the_brute_force_row(simplewiki):
    rows = [row for row in reproduce(simplewiki) if row["benchmark"] == "mc28"]
    by_document = [row for row in rows if row["unit"] == "document"]
    local = [0.497, 0.246, 0.366, 0.559, 0.790, 0.770, 0.721, 0.674, 0.652]
    paper = [0.403, 0.357, 0.364, 0.665, 0.678, 0.376, 0.486, 0.455, 0.739]
    assert [round(row["value"], 3) for row in by_document] == local
    assert [row["paper"] for row in by_document] == paper
    assert [row["finite"] for row in by_document[-2:]] == [15, 15]
    assert [round(r["value"], 2) for r in rows if r["measure"] == "scp-cic"] == [0.65, 0.79, 0.84]


def test_reproduce_gives_no_figure_for_missing_counts(hitcount):
    run = hitcount("reproduce", "-s", CASES / "bing-2009-counts.tsv", "--format", "tsv")
    assert run.status == 1
    assert {row["value"] for row in run.rows} == {"nan"}
