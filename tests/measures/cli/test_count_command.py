"""`count`, and choosing its source."""

import json

from tests.locations import CASES


def test_a_source_can_be_pinned_to_its_fingerprint(named, hitcount):
    fingerprint = named.rows[0]["fingerprint"]
    assert hitcount("count", "c", "-s", f"documents@{fingerprint[:8]}").status == 0
    wrong = hitcount("count", "c", "-s", "documents@00000000")
    assert (wrong.status, wrong.out) == (1, "")
    assert fingerprint in wrong.err


def test_the_default_source_can_be_set(named, hitcount, monkeypatch):
    monkeypatch.setenv("HITCOUNT_SOURCE", "documents")
    run = hitcount("count", '"Vitamin C"', "--format", "tsv")
    assert run.out == "query\thits\ttotal\nvitamin_c\t1\t12\n"


def test_counts_of_a_file_can_be_read_back_as_a_source(named, hitcount, tmp_path):
    (tmp_path / "q.txt").write_text('"vitamin c"\n\nnull\nvitamin\n', encoding="utf-8")
    count = ["count", "--file", tmp_path / "q.txt", "--format", "tsv", "-s"]
    first = hitcount(*count, "documents", "--unit", "passage:3")
    assert [row["query"] for row in first.rows] == ["vitamin_c", "null", "vitamin"]
    (tmp_path / "counts.tsv").write_text(first.out, encoding="utf-8")
    assert hitcount(*count, tmp_path / "counts.tsv").out == first.out


def test_a_count_that_a_table_lacks_is_never_zero(hitcount):
    run = hitcount("count", "dog", "yak", "-s", CASES / "bing-2009-counts.tsv", "--format", "tsv")
    assert (run.status, run.rows[1]["hits"]) == (1, "nan")


def test_json_carries_provenance(named, hitcount):
    provenance = json.loads(hitcount("count", "c", "-s", "documents", "--format", "json").out)
    expected = {"source": "documents", "fingerprint": named.rows[0]["fingerprint"], "total": 12}
    assert expected.items() <= provenance["provenance"].items()
