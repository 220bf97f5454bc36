"""PubMed, WET, wikiextractor and CoNLL-U: what is particular to each."""

import codecs
import gzip
import io
import random
import re

import pytest

from corpus_engine import InputError
from tests.corpus_engine.corpus.reading import read

PUBMED = """<?xml version="1.0"?>
<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD" "https://example.org/pubmed.dtd">
<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID Version="1">1</PMID><Article>
<Journal><Title>Journal</Title></Journal><ArticleTitle>CO<sub>2</sub> &amp; us</ArticleTitle>
<Abstract><AbstractText Label="AIM">First</AbstractText><AbstractText>second</AbstractText>
<CopyrightInformation>Copyright</CopyrightInformation></Abstract></Article>
<OtherAbstract><AbstractText>Primero</AbstractText></OtherAbstract>
<CommentsCorrections><PMID>9</PMID></CommentsCorrections></MedlineCitation></PubmedArticle>
<PubmedBookArticle><BookDocument><PMID>2</PMID><Book><BookTitle>Book</BookTitle></Book>
<ArticleTitle>Chapter</ArticleTitle></BookDocument></PubmedBookArticle>
<DeleteCitation><PMID>3</PMID></DeleteCitation></PubmedArticleSet>"""


def warc(kind, text, length=None):
    length = len(text.encode()) if length is None else length
    return f"WARC/1.0\r\nContent-Length: {length}\r\nWARC-Type: {kind}\r\n\r\n{text}\r\n\r\n"


def test_a_citation_is_its_title_and_abstract(save):
    path = save("pubmed.xml", PUBMED)
    assert [(row["id"], row["title"], row["text"]) for row in read(path).rows] == [
        ("1", "CO2 & us", "CO2 & us\n\nFirst\nsecond"),
        ("2", "Chapter", "Chapter\n\n"),
    ]
    assert read(path, text_columns="abstract").texts == ["First\nsecond", ""]


def test_only_a_wet_files_pages_are_documents_even_one_about_warc(save):
    page = "A record:\r\n\r\n" + warc("conversion", "inner")
    path = save("a.wet", warc("warcinfo", "software: x") + warc("conversion", page))
    assert read(path).texts == [page]


@pytest.mark.parametrize("length", [2, 30, 10**6])
def test_a_wet_record_of_the_wrong_length_costs_no_other(length, save):
    path = save("a.wet", warc("conversion", "broken", length) + warc("conversion", "sound"))
    with pytest.raises(InputError, match=r"a\.wet, line 1: "):
        read(path)
    assert read(path, skip_bad=True).texts == ["sound"]


def test_a_crawls_raw_pages_are_refused(save):
    with pytest.raises(InputError, match="Give the crawl's WET file"):
        read(save("a.warc", warc("response", "<html>")))


def test_a_doc_blocks_title_is_not_part_of_its_text(save):
    blocks = (
        '<doc id="1" url="u" title="A "B" &amp; C">\nA "B" & C\n\nR&amp;D\n\n</doc>\n'
        '<doc id="2" url="u" title="Redirect">\nRedirect\n\n\n</doc>\n'
        '<doc id="3" url="u" title="Dog">\nDog days\n</doc>\n'
    )
    found = read(save("AA/wiki_00", blocks).parent.parent)
    assert found.texts == ["R&D", "", "Dog days"]
    assert found.rows[0]["title"] == 'A "B" & C'


def test_a_doc_block_with_no_end_costs_no_other(save):
    block = '<doc id="1" url="u" title="T">\nT\n\n{}\n'
    path = save("wiki_00", block.format("broken") + block.format("sound") + "</doc>\n")
    with pytest.raises(InputError, match="wiki_00, line 1: "):
        read(path)
    assert read(path, skip_bad=True).texts == ["sound"]


def test_wikiextractors_json_is_unescaped_once(save):
    line = '{"id": "1", "revid": "2", "url": "u", "title": "T", "text": "&quot;a&quot; &amp;lt;"}'
    assert read(save("wiki_00", line)).texts == ['"a" &lt;']


def release(*records):
    """A PubMed file of (PMID, title) citations, in which a bare number is a deletion."""
    citation = (
        '<PubmedArticle>\n<MedlineCitation><PMID Version="1">{}</PMID><ArticleTitle>{}'
        "</ArticleTitle><PubDate><MedlineDate>1998 Dec-1999 Jan</MedlineDate></PubDate>"
        "<CommentsCorrections><PMID>1</PMID></CommentsCorrections></MedlineCitation></PubmedArticle>"
    )
    deletion = '<DeleteCitation>\n<PMID Version="1">{}</PMID>\n</DeleteCitation>'
    body = [deletion.format(r) if isinstance(r, int) else citation.format(*r) for r in records]
    return f"<PubmedArticleSet>{''.join(body)}</PubmedArticleSet>".encode()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: codecs.BOM_UTF8 + data])
def test_pubmed_gives_the_last_version_of_each_citation_less_the_deleted(
    pack, save, tmp_path, small_parts, monkeypatch
):
    chance, last, files = random.Random(7), {}, []
    for number in range(3):
        pmids = chance.choices(range(1, 2500), k=1500)
        records = [
            n if chance.random() < 0.2 else (n, f"v{number}.{i}") for i, n in enumerate(pmids)
        ]
        for pmid, record in zip(pmids, records, strict=True):
            last.pop(pmid, None)
            if record != pmid:
                last[pmid] = record[1]
        files.append(release(*records))
    paths = [save(f"pubmed25n000{n}.xml", pack(data)) for n, data in enumerate(files)]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"".join(files)), "utf-8"))
    for inputs in (tmp_path, paths, paths[::-1], "-"):
        assert sorted((int(row["id"]), row["title"]) for row in read(inputs).rows) == sorted(
            last.items()
        )


def test_a_citation_has_its_year(save):
    assert read(save("a.xml", release((1, "a"))), fields="year").rows[0]["field:year"] == "1998"


LEFT_IN = (
    "One&lt;br&gt;two H&lt;sub&gt;2&lt;/sub&gt;O&lt;ref name=a&gt;cite&lt;/ref&gt; x &lt;y z&gt;"
)


@pytest.mark.parametrize("copies", [1, 500])
@pytest.mark.parametrize(
    "page",
    [
        f'<doc id="1" url="u" title="T">\nT\n\n{LEFT_IN}\n</doc>\n',
        f'{{"id": "1", "revid": "2", "url": "u", "title": "T", "text": "{LEFT_IN}"}}\n',
    ],
)
def test_tags_that_wikiextractor_left_are_not_text(page, copies, save):
    texts = read(save("wiki_00", page * copies)).texts
    assert [text.split() for text in texts] == [["One", "two", "H2O", "x", "<y", "z>"]] * copies


def conllu(*words):
    return (
        "".join("\t".join([*w.split()[:3], *"______", w.split()[3]]) + "\n" for w in words) + "\n"
    )


FIRST = "# text = Dogs bark.\n" + conllu("1 Dogs dog _", "2 bark bark SpaceAfter=No", "3 . . _")
SECOND = conllu("1-2 du _ _", "1 de de _", "2 le le _", "2.1 x x _", "3 pain pain SpaceAfter=No")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_conllu_gives_its_text_and_not_its_annotation(newline, save):
    sentences = save("a.conllu", (FIRST + SECOND).replace("\n", newline))
    assert read(sentences).texts == ["Dogs bark.", "du pain"]
    assert read(sentences, text_columns="lemma").texts == ["dog bark .", "de le pain"]
    marked = f"# newdoc id = a\n# meta::genre = news\n{FIRST}{SECOND}# newdoc\n{FIRST}"
    rows = read(save("treebank.txt", marked.replace("\n", newline)), fields="genre").rows
    assert [(row["id"], row["text"], row["field:genre"]) for row in rows] == [
        ("a", "Dogs bark.\ndu pain", "news"),
        (None, "Dogs bark.", None),
    ]


def test_an_unknown_suffix_is_refused_and_the_advice_works(save):
    path = save("a.vrt", "Dogs\tNNS\n")
    with pytest.raises(InputError, match=r'no known format.*input_format="text"'):
        read(path)
    assert read(path, input_format="text").texts == ["Dogs\tNNS\n"]


@pytest.mark.parametrize(
    ("update", "titles"),
    [([(1, "first, revised")], ["second"]), ([1], ["second"]), ([2], ["first"]), ([1, 2], [])],
)
def test_an_update_touches_one_version_and_the_highest_counts(update, titles, save, tmp_path):
    def as_versions(*records):
        return re.sub(rb'Version="1">(\d)<', rb'Version="\1">7<', release(*records))

    save("pubmed25n0001.xml", as_versions((2, "second"), (1, "first")))
    save("pubmed25n0002.xml", as_versions(*update))
    assert [row["title"] for row in read(tmp_path).rows] == titles


def test_conllu_comments_may_stand_alone_or_be_spelled_with_an_underscore(save):
    assert read(save("a.conllu", f"# A licence\n\n{FIRST}")).texts == ["Dogs bark."]
    rows = read(save("b.conllu", f"# newdoc_id = a\n\n{FIRST}# newdoc_id = b\n{SECOND}")).rows
    assert [(row["id"], row["text"]) for row in rows] == [("a", "Dogs bark."), ("b", "du pain")]
