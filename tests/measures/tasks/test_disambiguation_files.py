import pytest

from corpus_engine import InputError
from measures import disambiguate_file
from measures.tasks.disambiguation import evidence
from tests.locations import DATA

XML = """<?xml version="1.0" encoding="UTF-8" ?>
<corpus lang="en">
<text id="d0"><sentence id="d0.s0">
<wf lemma="river" pos="NOUN">river</wf>
<instance id="a" lemma="bank" pos="NOUN">banks</instance>
<instance id="b" lemma="erode" pos="VERB">erode</instance>
</sentence></text>
<text id="d1"><sentence id="d1.s0">
<instance id="c" lemma="bank" pos="NOUN">bank</instance>
<wf lemma="deposit" pos="NOUN">deposits</wf>
<wf lemma="money" pos="NOUN">money</wf>
<instance id="d" lemma="xyzzy" pos="NOUN">xyzzy</instance>
</sentence></text>
</corpus>
"""
GOLD = """a bank%1:17:01::
b erode%2:30:00:: erode%2:30:01::
c bank%1:14:00::
d xyzzy%1:10:00::
"""


@pytest.fixture
def files(tmp_path):
    def write(xml=XML, gold=GOLD):
        (tmp_path / "set.xml").write_text(xml, encoding="utf-8")
        (tmp_path / "gold.txt").write_text(gold, encoding="utf-8")
        return tmp_path / "set.xml", tmp_path / "gold.txt"

    return write


def test_each_instance_gets_a_key_in_order(hitcount, files):
    run = hitcount("disambiguate", "--file", files()[0], "--format", "tsv")
    keys = {row["id"]: row["sense_key"] for row in run.rows}
    assert list(keys) == ["a", "b", "c", "d"]
    assert (keys["a"], keys["c"], keys["d"]) == ("bank%1:17:01::", "bank%1:14:00::", "")
    assert "xyzzy is not in wordnet" in run.rows[3]["note"]
    assert "passage:50" in run.err


@pytest.mark.parametrize(
    "gold", [GOLD, GOLD.replace(" ", "\t"), GOLD.replace(" ", ","), "id key\n\n" + GOLD]
)
def test_gold_scores_each_part_of_speech_beside_the_baselines(files, gold):
    xml, keys = files(gold=gold)
    # Bank has ten noun senses, and erode two. The unknown word counts against everyone.
    assert [list(row.values()) for row in disambiguate_file(xml, gold=keys).quality] == [
        ["noun", 3, pytest.approx(2 / 3), pytest.approx(1 / 3), pytest.approx(0.2 / 3)],
        ["verb", 1, 1, 1, 1],
        ["all", 4, 0.75, 0.5, pytest.approx(0.3)],
    ]


def test_the_report_goes_to_stderr_unless_it_is_asked_for(hitcount, files):
    xml, gold = files()
    command = ("disambiguate", "--file", xml, "--gold", gold, "--format", "tsv")
    run = hitcount(*command)
    assert [row["correct"] for row in run.rows] == ["true", "true", "true", "false"]
    assert "first_sense" in run.err
    assert hitcount(*command, "--summary").rows[-1]["accuracy"] == "0.75"


@pytest.mark.parametrize("method", ["evidence", "paper"])
def test_the_command_replays_its_record(hitcount, files, tmp_path, method):
    command = ("disambiguate", "--file", files()[0], "--method", method, "--format", "tsv")
    live = hitcount(*command, "--record", tmp_path / "counts.tsv")
    assert len(live.rows) == 4
    assert hitcount(*command).out == live.out
    assert hitcount(*command, "-s", tmp_path / "counts.tsv").out == live.out


def test_a_record_is_rerun_without_its_files(hitcount, files, tmp_path):
    (xml, gold), record = files(), tmp_path / "counts.tsv"
    options = ("--summary", "--record", record, "--format", "tsv")
    live = hitcount("disambiguate", "--file", xml, "--gold", gold, *options)
    xml.unlink()
    gold.unlink()
    again = hitcount("rerun", record, "--format", "tsv")
    assert (again.status, again.out) == (0, live.out)


def test_tagged_words_and_keys_may_be_given_as_values():
    words = [("river", "river", "NOUN", None), ("banks", "bank", "NOUN", "a")]
    (row,) = disambiguate_file([[words]], gold={"a": ["bank%1:17:01::"]})
    assert (row["sense"], row["correct"]) == ("bank.n.01", True)
    with pytest.raises(InputError, match="text, lemma, tag and id"):
        disambiguate_file([[["banks"]]])


def test_a_record_too_large_to_read_back_is_refused(hitcount, files, tmp_path, monkeypatch):
    monkeypatch.setattr(evidence, "MAX_COUNTS", 100)
    run = hitcount("disambiguate", "--file", files()[0], "--record", tmp_path / "counts.tsv")
    assert (run.status, "over 100 counts" in run.err) == (2, True)
    assert not list(tmp_path.glob("counts*"))


def test_a_source_with_no_passages_is_counted_in_documents(hitcount, tmp_path):
    command = ("disambiguate", "bank", "--context", "river", "--format", "tsv")
    live = hitcount(*command, "--unit", "document", "--record", tmp_path / "counts.tsv")
    replayed = hitcount(*command, "-s", tmp_path / "counts.tsv")
    assert (replayed.status, replayed.out) == (0, live.out)
    assert "(document," in replayed.err


def test_a_long_text_is_read_in_sections(files, monkeypatch):
    whole = disambiguate_file(files()[0])
    monkeypatch.setattr(evidence, "SECTION", 4)
    assert disambiguate_file(files()[0]).column("sense") == whole.column("sense")
    monkeypatch.setattr(evidence, "SECTION", 1)
    cut = disambiguate_file(files()[0])
    assert (cut.column("id"), cut[2]["sense"]) == (whole.column("id"), "bank.n.01")


@pytest.mark.parametrize(
    ("xml", "gold", "message"),
    [
        (XML[:200], GOLD, "cannot be parsed"),
        ("", GOLD, "cannot be parsed"),
        ("<corpus/>", GOLD, "has no instances"),
        (XML.replace('id="c"', 'id="a"'), GOLD, "two instances with the id a"),
        (XML.replace('id="c"', ""), GOLD, "line 9: the instance has no id"),
        (XML, GOLD + "e\n", "line 5: e has no sense key"),
        (XML, "a art%1:09:00::\nb refer%2:32:01::\n", "is not the gold of this file"),
        (XML, "z bank%1:17:01::\n", "is not the gold of this file"),
    ],
)
def test_a_bad_file_names_its_fault(files, xml, gold, message):
    xml, gold = files(xml, gold)
    with pytest.raises(InputError, match=message):
        disambiguate_file(xml, gold=gold)


@pytest.mark.parametrize(
    "arguments", ["", "bank --file set.xml", "bank --gold gold.txt", "--file set.xml --summary"]
)
def test_options_that_do_not_go_together_are_refused(hitcount, arguments):
    run = hitcount("disambiguate", *arguments.split())
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)


@pytest.mark.realdata
def test_the_default_beats_the_first_sense_on_the_all_words_sets(both_corpora):
    rows = []
    for name in ("senseval2", "semeval2007"):
        xml, gold = (DATA / "senses" / f"{name}.{end}" for end in ("data.xml", "gold.key.txt"))
        rows += disambiguate_file(xml, both_corpora, gold=gold).quality
    assert all(row["accuracy"] >= row["first_sense"] for row in rows)

    def on_nouns(column):
        return sum(row[column] * row["instances"] for row in rows if row["pos"] == "noun") / 1225

    assert on_nouns("first_sense") == pytest.approx(0.712, abs=0.0005)
    assert on_nouns("accuracy") >= 0.77


def test_a_gold_key_may_be_one_string():
    texts = [[[("river", "river", "NOUN", None), ("banks", "bank", "NOUN", "a")]]]
    assert disambiguate_file(texts, gold={"a": "bank%1:17:01::"}).column("correct") == [True]
