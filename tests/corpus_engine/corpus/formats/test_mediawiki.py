import bz2
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_engine import InputError, build_index, tokens
from corpus_engine.corpus import parts
from corpus_engine.corpus.formats.wikitext import visible_text, wiki_language
from tests.corpus_engine.corpus.reading import read
from tests.locations import CASES, case_rows

DUMP = (CASES / "wiki-dump.xml").read_bytes()
STREAMS = [bz2.compress(piece) for piece in re.split(rb"(?=  <page>|</mediawiki>)", DUMP)]
FORMS = {
    "dump.xml": DUMP,
    "schema-0.10.xml": DUMP.replace(b"0.11", b"0.10"),
    "no-ns-element.xml": re.sub(rb"<ns>\d</ns>|<redirect [^>]*>", b"", DUMP),
    "multistream.xml.bz2": b"".join(STREAMS),
    "split-anywhere.xml.bz2": bz2.compress(DUMP[:700]) + bz2.compress(DUMP[700:]),
    "dump.xml-p1p41242.bz2": bz2.compress(DUMP),
}


@pytest.mark.parametrize("name", FORMS)
def test_the_sample_dump_gives_its_counts(name, save, tmp_path):
    index = build_index(save(name, FORMS[name]), tmp_path / "index")
    for row in case_rows("wiki-dump-counts.tsv"):
        assert (index.count(row["query"]), index.total) == (int(row["hits"]), int(row["total"]))


def test_workers_unpack_a_multistream_dump_and_a_bad_stream_costs_no_other(save, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 100)
    damaged = STREAMS[1][:50] + b"???" + STREAMS[1][53:]
    path = save("a.xml.bz2", b"".join([*STREAMS[:2], damaged, *STREAMS[2:]]))
    with pytest.raises(InputError, match=r"a\.xml\.bz2, byte \d+: the archive is cut off or dam"):
        read(path)
    found = read(path, skip_bad=True)
    assert [row["title"] for row in found.rows] == ["Ridge trail", "Otter"]
    assert found.parts > 2


@pytest.mark.parametrize("content", [b"".join(STREAMS[:-1]), DUMP.removesuffix(b"</mediawiki>\n")])
def test_a_dump_that_stops_between_pages_is_cut_off(content, save):
    with pytest.raises(InputError, match="there is no </mediawiki>"):
        read(save("dump", content))


@pytest.mark.parametrize(
    ("sound", "damaged"),
    [(b"Ridge trail<", b"Ridge & trail<"), (b"<page>", b"<pag"), (b"</page>", b"")],
)
def test_a_broken_page_is_named_and_costs_no_other(sound, damaged, save):
    path = save("a.xml", DUMP.replace(sound, damaged, 1))
    with pytest.raises(InputError, match=r"a\.xml, line [69]: the record"):
        read(path)
    assert [row["title"] for row in read(path, skip_bad=True).rows] == ["Otter"]


def test_the_last_revision_is_read_with_the_wikis_own_namespaces(save):
    dump = """<mediawiki><siteinfo><base>https://de.wikipedia.org/wiki/Start</base>
    <namespace key="6">Datei</namespace><namespace key="14">Kategorie</namespace></siteinfo>
    <page><title>Hund</title><ns>0</ns><id>5</id><revision><text>alt</text></revision>
    <revision><text>[[Datei:H.jpg|mini|Ein Hund]] bellt [[Kategorie:Tier]]</text></revision>
    </page></mediawiki>"""
    [row] = read(save("a.xml", dump)).rows
    assert row["text"].split() == ["Ein", "Hund", "bellt"]
    assert row["url"] == "https://de.wikipedia.org/wiki?curid=5"


def test_an_entity_cannot_bring_in_another_file(save):
    secret = save("secret", "hidden words")
    doctype = f'<!DOCTYPE mediawiki [<!ENTITY e SYSTEM "{secret.as_uri()}">]>'.encode()
    path = save("a.xml", doctype + DUMP.replace(b"An otter", b"&e;"))
    found = read(path, input_format="mediawiki", skip_bad=True)
    assert [row["title"] for row in found.rows] == ["Ridge trail"]


@pytest.mark.parametrize(
    ("source", "seen"),
    [
        ("'''Bold''' and ''[[a|b]]''s, ''Time'''s", "bold and bs time s"),
        ("a<ref name=x/> b<ref name='y'>{{cite|z}}</ref> c<REF>d</REF >", "a b c"),
        ("un<!-- x -->seen <!-- never closed", "unseen"),
        ("a <ref>never closed", "a never closed"),
        ("[[File:x.jpg|thumb|left|upright=1.2|A [[big]] dog|alt=Fur|20px]]", "a big dog"),
        ("<gallery mode=packed>\nFile:x.jpg|A cat\ny.jpg\n</gallery>", "a cat"),
        ("[[:Category:Dogs]] [[Category:Cats|x]] [[fr:Chien]]", "category dogs"),
        ("[[Star Wars: Episode I]] [[wikt:dog|a dog]]", "star wars episode i a dog"),
        ("[https://example.org/a?b=c the site] [http://example.org/x]", "the site"),
        ("== Early life ==\n* one\n# two\n__NOTOC__", "early life one two"),
        (
            '{| class="x"\n|+ Cap\n|- align=left\n! scope=col | A !! B\n|b||id=c|d\n|}',
            "cap a b b d",
        ),
        ("{|\n| align=center {{n/a}}\n| [[a|b]] || {{nowrap|c}}\n|}", "b c"),
        ('H<sub>2</sub>O<br/>x <span style="color:red">y</span>', "h2o x y"),
        ("<math>\\frac{{a}}{b}</math> so 1 < 2 > 0", "so 1 2 0"),
        ("<nowiki>{{a}} [[b|c]]</nowiki> <pre><ref>d</pre>", "a b c ref d"),
        ("caf&eacute; &#65;&amp;B &copy", "café a b copy"),
        ("{{Infobox|a={{nowrap|b}}|c=[[d|e]]}}{{DEFAULTSORT:f}}{{#if:g|h}} i", "i"),
        ("{{convert|5|to|7|km|mi|0|abbr=on}}, {{cvt|6|ft|2|in|m}}", "5 to 7 km 6 ft 2 in"),
        ("{{Lang-de|Hund}} {{transl|ar|DIN|kalb}} {{ill|Foo|de|Bar}}", "hund kalb foo"),
        ("{{quote|text=To be, or {{em|not}}|author=Hamlet}}", "to be or not hamlet"),
        ("{{nowrap|1=a = b}} {{formatnum:300}} {{chem|H|2|O}}", "a b 300 h2o"),
        ("{{as of|2010|05}}, {{birth date|1809|2|12}}", "as of may 2010 12 february 1809"),
        ("{{RailGauge|1435 mm}} {{bibleref|Mark|3|9}}", "1435 mm mark 3"),
        ("{{unclosed|a [[b|c]] and ]] {{cite|[[d}} e", "unclosed a c and e"),
    ],
)
def test_wikitext_becomes_the_words_a_reader_sees(source, seen):
    assert tokens(visible_text(source, wiki_language())) == seen.split()


MARKUP = ["{{", "}}", "[[", "]]", "|", "=", "\n", "{|", "''", "<ref>", "<gallery>", "</gallery>"]


@given(st.lists(st.sampled_from([*MARKUP, "convert", "lang", "File:", "as of", "1", ":"])))
def test_no_markup_however_broken_takes_the_text_before_it(pieces):
    assert visible_text("Kept. " + "".join(pieces), wiki_language()).startswith("Kept.")


def test_a_wikis_aliases_and_picture_options_are_not_text():
    [text] = read(CASES / "faults" / "wiki-aliases.xml").texts
    assert text.split() == ["подпись", "dog", "dɒɡ", "USS", "Enterprise"]


@pytest.mark.parametrize(
    ("code", "source", "seen"),
    [
        ("pl", "[[Grafika:a.png|mały|lewo|200px|Pies]] [[Kategoria:Psy]] __BEZSPISU__", "Pies"),
        ("ja", "[[画像:a.jpg|サムネイル|右|250ピクセル]]犬[[カテゴリ:犬]]", "犬"),
        ("fr", "[[Fichier:a.jpg|vignette|redresse=1.2|Un chien|alt=photo]]", "Un chien"),
        ("de", "[[Bild:a.jpg|rahmenlos|verweis=Hund]] {{enS|dog}} __init__", "dog __init__"),
        ("zh", "-{zh-hans:计算机;zh-hant:電腦}-是-{于}- -{H|zh-cn:甲;zh-tw:乙}-", "计算机是于"),
        ("en", "2-{amino}-ethanol <translate>is</translate> <languages/>", "2-{amino}-ethanol is"),
        ("ar", "كلب [[\u200fتصنيف:كلاب]]", "كلب"),
        ("tr", "Köpek [[KATEGORİ:Köpekler]]", "Köpek"),
        ("fr", "{{date|14|juillet|1789}} {{citation|non}}", "14 juillet 1789 non"),
        ("ru", "соба{{ударение}}ка {{нп5|Пёс|пса|en|Dog}}", "собака пса"),
        (None, "[[Own alias:a.jpg|thumb|A dog]] [[Star Trek: Voyager|left]]", "A dog left"),
    ],
)
def test_markup_is_known_in_any_language(code, source, seen):
    assert visible_text(source, wiki_language(code)).split() == seen.split()


def test_a_wiki_whose_address_and_language_differ_has_its_own_markup(save):
    dump = """<mediawiki xml:lang="nb"><siteinfo><base>https://no.wikipedia.org/wiki/A</base>
    </siteinfo><page><title>Hund</title><ns>0</ns><revision>
    <text>En hund [[Bilde:a.jpg|miniatyr|høyre]]</text></revision></page></mediawiki>"""
    assert read(save("a.xml", dump)).texts == ["En hund"]
