import zipfile

import nltk
import pytest

from corpus_engine import Index, InputError
from measures import reproduce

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
