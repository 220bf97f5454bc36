"""`index` and `info`."""

import json
import shlex

import pytest

SPEECHES = """\
year,party,body
1900,Republican,War and New_York
1945,Democratic,war ends
1990,Republican,peace
"""


@pytest.fixture(autouse=True)
def _speeches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HITCOUNT_INDEXES", str(tmp_path / "indexes"))
    (tmp_path / "speeches.csv").write_text(SPEECHES.replace("body", "text"), encoding="utf-8")


def hits(run):
    return [int(row["hits"]) for row in run.rows]


@pytest.mark.parametrize(
    ("options", "expected"),
    [([], [2, 2, 1]), (["--keep-case"], [1, 1, 1]), (["--pretokenized"], [2, 2, 0])],
)
def test_queries_are_read_by_the_index_s_rule(hitcount, options, expected):
    hitcount("index", "speeches.csv", *options)
    run = hitcount("count", "war", "War", "York", "-s", "speeches", "--format", "tsv")
    assert hits(run) == expected


def test_fields_give_slices_and_trends(hitcount):
    hitcount("index", "speeches.csv", "--field", "year", "--field", "party")
    assert hits(hitcount("count", "war", "-s", "speeches[year=1901..]", "--format", "tsv")) == [1]
    trend = hitcount("count", "war", "-s", "speeches", "--by", "year", "--format", "tsv")
    assert hits(trend) == [1, 1, 0]
    (facts,) = hitcount("info", "speeches[party=republican]", "--format", "tsv").rows
    assert (facts["documents"], facts["tokens"], facts["words"]) == ("2", "5", "5")


def test_the_build_command_names_no_folder_and_rebuilds_the_same_index(hitcount, tmp_path):
    (tmp_path / "my talks.csv").write_text(SPEECHES, encoding="utf-8")
    options = "--text-column body --field year --limit 2 --keep-case --language de --format tsv"
    first = hitcount("index", tmp_path / "my talks.csv", *options.split())
    assert tmp_path.name not in json.dumps(first.rows)
    _, *command = shlex.split(first.rows[0]["build_command"])
    again = hitcount(*command, "--force", "--format", "tsv")
    assert again.rows == first.rows
    assert again.rows[0]["language"] == "de"


def test_an_index_is_named_after_its_input_and_says_what_it_skipped(named, hitcount):
    assert "empty documents skipped, having no letter or digit: 1" in named.err
    listed = hitcount("info", "--format", "tsv").rows
    assert [(row["name"], row["documents"]) for row in listed] == [
        ("builtin", "117659"),
        ("documents", "12"),
    ]


def test_verify_fails_on_a_changed_byte(named, hitcount, tmp_path):
    assert hitcount("info", "documents", "--verify").status == 0
    with next(tmp_path.glob("indexes/documents/*.shard")).open("r+b") as file:
        file.write(b"\xff")
    for run in (hitcount("info", "-s", "documents", "--verify"), hitcount("info", "--verify")):
        assert run.status == 1
        assert "does not match its checksum" in run.err


def test_info_does_not_pass_over_a_second_source(named, hitcount):
    run = hitcount("info", "documents", "-s", "builtin")
    assert (run.status, run.out) == (2, "")
    assert "documents or builtin" in run.err
