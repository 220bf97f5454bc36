import contextlib
import hashlib
import json
import math
import pickle
import random

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import measures
from corpus_engine import HitcountError, Index, InputError, MissingCount, SourceError, open_source
from corpus_engine.protocols import TextSource
from corpus_engine.sources import record_format
from corpus_engine.sources.record import recording
from tests.locations import CASES, ROOT
from tests.scan import Scan

TEXTS = ["hot dog null 007", "dogs dog cat true", "cat C# café nan 7", "1e5 may1 dog"]
QUERIES = ["null", "nan", "007", "7", "true", "1e5", "may1", "c#", "café", '"hot dog" -cat', "do*"]
HITS = [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3]


@pytest.fixture
def record(tmp_path):
    with recording(Index.from_texts(TEXTS), tmp_path / "run.tsv") as source:
        assert not isinstance(source, TextSource)
        source.count_many(QUERIES)
        source.stemmed_forms(["dogs", "dog", "null"], "en")
        source.with_unit("passage:2").cooccurrence(["dog", "cat", frozenset({"hot", "dogs"})])
        source.with_unit("passage:3")
    return tmp_path / "run.tsv"


def untouched(path):
    return path


def by_pandas(path):
    pd.read_csv(path, sep="\t").to_csv(path, sep="\t")
    return path


def sorted_as_european_csv(path):
    frame = pd.read_csv(path, sep="\t").sort_values("hits", ascending=False)
    frame.to_csv(path.with_suffix(".csv"), sep=";", index=False, encoding="cp1252")
    return path.with_suffix(".csv")


def as_workbook(path):
    book = openpyxl.Workbook()
    for line in path.read_text(encoding="utf-8").splitlines():
        cells = line.split("\t")
        book.active.append([int(c) if c.isdecimal() else c == "true" or c for c in cells])
    book.save(path.with_suffix(".xlsx"))
    return path.with_suffix(".xlsx")


@pytest.mark.parametrize("saved", [untouched, by_pandas, sorted_as_european_csv, as_workbook])
def test_a_record_replays_counts_totals_and_forms(record, saved):
    replay = open_source(
        saved(record), encoding="windows-1252" if "csv" in saved.__name__ else None
    )
    replay.verify()
    assert (replay.unit, replay.total, replay.count_many(QUERIES)) == ("document", 4, HITS)
    assert replay.stemmed_forms(["dog", "null"], "en") == [{"dog", "dogs"}, {"null"}]
    passages = replay.with_unit("passage:2")
    assert passages.total == 9
    assert passages.cooccurrence([frozenset({"dogs", "hot"}), "dog"]).tolist() == [[2, 2], [2, 3]]
    assert replay.with_unit("passage:3").total == 7
    fingerprint = Index.from_texts(TEXTS).describe()["fingerprint"]
    assert replay.provenance()["fingerprint"] == fingerprint


terms = st.lists(st.sampled_from(["dog", "Dog", "hot dog", "007", frozenset({"cat", "dogs"})]))


@given(st.lists(st.tuples(terms, terms), max_size=3))
def test_overlapping_matrices_are_recorded_once_and_replay(tmp_path_factory, matrices):
    file = tmp_path_factory.getbasetemp() / "matrices.tsv"
    with recording(Index.from_texts(TEXTS), file) as source:
        source.count("dog 007")
        for sides in matrices:
            source.cooccurrence(*sides)
    queries = [line.split("\t")[0] for line in file.read_text(encoding="utf-8").splitlines()]
    assert len(set(queries) - {""}) == len(list(filter(None, queries)))
    replay, scan = open_source(file), Scan(TEXTS)
    for sides in matrices:
        assert replay.cooccurrence(*sides).tolist() == scan.cooccurrence(*sides).tolist()


def changed_count(frame):
    frame.loc[frame["query"] == "mammal", "hits"] += 1
    return frame


EDITS = [
    changed_count,
    lambda frame: changed_count(frame).sort_values("hits"),
    lambda frame: frame[:-1],
    lambda frame: pd.concat([frame, frame[-1:]]),
    lambda frame: frame.replace("mammal", "mammoth"),
]


@pytest.fixture(params=[1, 2], ids=["format 1", "format 2"])
def either_format(request, tmp_path):
    """A record with the count of `mammal`, and its fingerprint."""
    frozen, file = ROOT / "tests" / "frozen", tmp_path / "either.tsv"
    index = open_source(frozen / "index-1", "passage:4")
    if request.param == 1:
        file.write_bytes((frozen / "record-1.tsv").read_bytes())
    else:
        with recording(index, file) as source:
            source.count_many(["mammal", "dog", "otter", "dog cat", "true"])
    return file, index.fingerprint


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_record_is_refused(either_format, edit, hitcount):
    file, fingerprint = either_format
    edit(pd.read_csv(file, sep="\t")).to_csv(file, sep="\t", index=False)
    for name in (file, f"{file}@{fingerprint}"):
        with pytest.raises(SourceError, match="does not match its checksum"):
            open_source(name)
    assert hitcount("info", "-s", file, "--verify").status == 1


@pytest.mark.parametrize("column", ["hits", "query"])
def test_a_sorted_record_passes_its_pin_and_is_verified(either_format, column, hitcount):
    file, fingerprint = either_format
    frame = pd.read_csv(file, sep="\t").sort_values(column, ascending=False)
    frame.to_csv(file, sep="\t", index=False)
    assert open_source(f"{file}@{fingerprint}").count("mammal") == 49
    assert hitcount("info", "-s", file, "--verify").status == 0


def test_without_its_provenance_an_edited_record_is_a_plain_table(either_format):
    file, _ = either_format
    frame = changed_count(pd.read_csv(file, sep="\t")).drop(columns="provenance")
    frame.to_csv(file, sep="\t", index=False)
    assert open_source(file).count("mammal") == 50


def test_no_flipped_bit_in_a_record_gives_a_wrong_count(record):
    content, chance = record.read_bytes(), random.Random(0)
    for _ in range(400):
        damaged = bytearray(content)
        damaged[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
        record.write_bytes(damaged)
        with contextlib.suppress(HitcountError):
            replay = open_source(record)
            assert (replay.total, replay.count_many(QUERIES)) == (4, HITS)


@pytest.mark.parametrize(
    "options", [{"keep_case": True}, {"pretokenized": True}, {"token_rule": 1}]
)
def test_a_record_reads_queries_by_its_source_s_rule(tmp_path, options):
    index = Index.from_texts(["new_york Bill NA", "new york bill True", "İzmir 1/2 =a"], **options)
    terms = [(t,) for t in ("new_york", "new york", "Bill", "bill", "NA", "True", "izmir", "1/2")]
    with recording(index, tmp_path / "run.tsv") as source:
        source.count_many([*terms, ("=a", "1/2")])
    replay = open_source(by_pandas(tmp_path / "run.tsv"))
    assert replay.count_many([*terms, ("1/2", "=a")]) == [*index.count_many(terms), 1]


def test_a_record_of_a_record_replays(record, hitcount):
    again = record.with_name("again.tsv")
    assert hitcount("count", "do*", "-s", record, "--record", again).status == 0
    assert open_source(f"{again}@{open_source(record).describe()['fingerprint']}").count("do*") == 3


def test_a_record_too_large_to_replay_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(record_format, "MAX_BYTES", 2000)
    index, words = Index.from_texts(TEXTS), [f"w{n}" for n in range(100)]
    with recording(index, tmp_path / "a.tsv") as source, pytest.raises(InputError, match="2,000"):
        source.cooccurrence(words)
    with pytest.raises(InputError, match="2,000"), recording(index, tmp_path / "b.tsv") as source:
        source.count_many(words)
    assert [file.name for file in tmp_path.iterdir()] == ["a.tsv"]


def test_what_was_not_recorded_is_not_made_up(record):
    replay = open_source(record)
    assert math.isnan(replay.lookup(["cat"]).hits[0])
    with pytest.raises(MissingCount, match="no count for cat AND nan"):
        replay.cooccurrence(["nan"], ["nan", "cat"])
    with pytest.raises(MissingCount, match="no stemmed forms of es:dog"):
        replay.stemmed_forms(["dog"], "es")


def test_a_union_of_labels_is_recorded_by_its_name(tmp_path):
    labels = frozenset({"hot dog", "c#", *(f"{n}{'x' * 200}" for n in range(5100))})
    with recording(Index.from_texts(TEXTS), tmp_path / "run.tsv") as source:
        source.count_named({"under GO:1 in 12ab": lambda _: labels})
    assert (tmp_path / "run.tsv").stat().st_size < 5000
    replay = open_source(tmp_path / "run.tsv")
    assert replay.count_named({"under GO:1 in 12ab": None}).hits.tolist() == [2]


def test_notes_and_gaps_replay_word_for_word(tmp_path):
    google = open_source(CASES / "google-2009-inconsistent-counts.tsv")
    with recording(google, tmp_path / "run.tsv") as source:
        first = source.lookup(["dog cat", "zebra"])
    again = open_source(tmp_path / "run.tsv").lookup(["dog cat", "zebra"])
    assert again.notes == first.notes
    assert set(again.notes) == {0, 1}
    assert again.hits[0] == 26_100_000
    assert math.isnan(again.hits[1])


def test_a_run_with_no_count_still_keeps_its_unit_and_provenance(tmp_path):
    (tmp_path / "pairs").write_bytes(b"a\tb\n")
    index, inputs = Index.from_texts(TEXTS, unit="passage:2"), [tmp_path / "pairs"]
    with recording(index, tmp_path / "run.tsv", settings={"seed": 1}, inputs=inputs):
        pass
    replay = open_source(tmp_path / "run.tsv")
    recorded = replay.provenance()["recorded"]
    assert (replay.unit, replay.total, recorded["settings"]) == ("passage:2", 9, {"seed": 1})
    assert [*recorded["inputs"].values()] == [hashlib.sha256(b"a\tb\n").hexdigest()]


ASKED = [("bank", 5), ("bank AND money AND river", 1), ("money", 4), ("river", 3)]
CELLS = [("bank AND money", 2), ("bank AND river", 3), ("(dog OR dogs) AND river", 1)]


def format_1(path, rows, command, change=list):
    """Write a record as version 0.1 did, and then change its list of lines."""
    first, *rest = (f"{query}\t{hits}\t9\tdocument\t\t\t\n" for query, hits in rows)
    facts = {"hitcount_record": 1, "unit": "document", "totals": {"document": 9}}
    facts["settings"] = {"command": f"hitcount {command}"} if command else {}
    facts["rows_checksum"] = hashlib.sha256("".join(rest).encode()).hexdigest()
    lines = change([f"{first[:-1]}{json.dumps(facts)}\n", *rest])
    header = "query\thits\ttotal\tunit\tnote\tforms\tprovenance\n"
    path.write_text(header + "".join(lines), encoding="utf-8")
    return path


@pytest.mark.parametrize("order", [list, sorted, reversed])
@pytest.mark.parametrize(
    ("command", "rows"), [("matrix", sorted(ASKED + CELLS)), ("disambiguate", ASKED + CELLS)]
)
def test_format_1_is_checked_in_any_order(tmp_path, command, rows, order):
    open_source(format_1(tmp_path / "old.tsv", rows, command, order)).verify()
    with pytest.raises(SourceError, match="does not match its checksum"):
        open_source(format_1(tmp_path / "old.tsv", rows, command, lambda lines: order(lines[:-1])))


def test_a_program_s_format_1_record_is_refused_only_if_its_order_is_known(tmp_path, caplog):
    rows = [*sorted([*ASKED, ("money AND river", 0)]), *CELLS]

    def resorted(lines):
        return [lines[0], *sorted(lines[1:], key=lambda line: line[::-1])]

    assert open_source(format_1(tmp_path / "old.tsv", rows, "", resorted)).count("river") == 3
    assert "cannot be checked" in caplog.text
    with pytest.raises(SourceError, match="does not match its checksum"):
        open_source(format_1(tmp_path / "old.tsv", rows, "", lambda lines: lines[:-1]))


def test_format_1_replays_with_the_inflected_forms_of_its_time():
    """Version 0.1 made this record and these scores, and inflected three of the words otherwise."""
    record = ROOT / "tests" / "frozen" / "record-1-inflected.tsv"
    pairs = [("letters", "data"), ("letter", "links"), ("dog", "letters")]
    rows = measures.score_pairs(pairs, "jaccard", record, forms="inflected")
    assert [row["value"] for row in rows] == pytest.approx([1 / 4, 2 / 4, 1 / 3])


def test_a_record_keeps_its_inflected_forms_when_the_rules_change(tmp_path):
    with recording(Index.from_texts(TEXTS), tmp_path / "run.tsv") as source:
        measures.score_pairs([("dog", "cat")], "jaccard", source, forms="inflected")
    replayed = open_source(tmp_path / "run.tsv")
    forms = replayed.inflected_forms(["cat", "yak"], lambda text, _: frozenset({text, "other"}))
    assert ["other" in each for each in forms] == [False, True]
    assert {"cat", "cats"} <= forms[0]
    assert measures.rerun(tmp_path / "run.tsv")[0]["value"] == 1 / 4


def test_format_1_stays_readable(tmp_path):
    (tmp_path / "old.tsv").write_text(
        "query\thits\ttotal\tunit\tnote\tforms\tprovenance\n"
        'dog OR dogs\t3\t9\tpassage:2\tapproximate\ten:dog\t{"hitcount_record": 1, '
        '"fingerprint": "ab12", "unit": "passage:2", "totals": {"document": 4, "passage:2": 9}}\n',
        encoding="utf-8",
    )
    replay = open_source(f"{tmp_path / 'old.tsv'}@ab")
    (forms,) = replay.stemmed_forms(["dog"], "en")
    hits, notes = replay.lookup([(forms,)])
    assert (hits.tolist(), notes, replay.with_unit("document").total) == (
        [3],
        {0: "approximate"},
        4,
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"hitcount_record": 2', '"hitcount_record": 3', "record format 3.*Upgrade"),
        ('"totals"', "", "line 2: the provenance is damaged"),
        ("\t4\tdocument", "\t5\tdocument", "its total was changed"),
    ],
)
def test_a_newer_or_damaged_record_is_refused(record, old, new, message):
    record.write_text(record.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(HitcountError, match=message):
        open_source(record)


def test_a_count_that_lost_its_last_digits_is_not_replayed(tmp_path):
    file = tmp_path / "run.tsv"
    with recording(Index.from_texts(["dog"] * 12), file) as source:
        source.count_many(["cat", "dog"])
    file.write_bytes(file.read_bytes().rpartition(b"2\t12\t")[0])
    with pytest.raises(InputError, match="line 3: the record is cut off"):
        open_source(file)


def test_a_record_is_not_given_a_name_that_would_not_replay(record):
    toml = record.with_name("other.toml")
    with pytest.raises(InputError, match=r"Name it .*other\.tsv"), recording(record, toml):
        pass


def test_a_failed_run_leaves_the_earlier_record_alone(record):
    before = record.read_bytes()
    with pytest.raises(HitcountError), recording(Index.from_texts(TEXTS), record) as source:
        source.count("dog OR")
    assert record.read_bytes() == before
    assert list(record.parent.iterdir()) == [record]


def test_a_record_never_replaces_an_input_or_a_folder(record):
    with pytest.raises(InputError, match="overwrite an input"), recording(record, record):
        pass
    for place in (record.parent, record.parent / "absent" / "run.tsv"):
        with pytest.raises(InputError, match="cannot write"), recording(record, place):
            pass


def test_a_record_tells_nothing_of_the_user_s_other_files_and_folders(hitcount, tmp_path):
    home = tmp_path / "private"
    for name in ("notes/a.txt", "notes/salary.pdf", "pairs.tsv"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("dog\tcat\n", encoding="utf-8")
    hitcount("index", home / "notes", "--name", home / "index")
    asked = ["score", "--pairs", home / "pairs.tsv", "-m", "dice", "-s", home / "index"]
    assert hitcount(*asked, "--record", home / "counts.tsv").status == 0
    record = (home / "counts.tsv").read_text(encoding="utf-8")
    assert [word for word in ("pairs.tsv", "private", "salary") if word in record] == ["pairs.tsv"]


@pytest.mark.parametrize("keeps_provenance", [True, False])
def test_a_concept_s_count_is_never_read_as_a_query(hitcount, tmp_path, keeps_provenance):
    file = tmp_path / "run.tsv"
    assert hitcount("score", "dog", "cat", "-m", "lin,npmi", "--record", file).status == 0
    assert "under:" in file.read_text(encoding="utf-8")
    if not keeps_provenance:
        pd.read_csv(file, sep="\t").drop(columns="provenance").to_csv(file, sep="\t", index=False)
    table = open_source(file)
    assert sorted(table.wordings()) == ["cat", "cat AND dog", "dog"]
    assert sorted(table.entries()) == ["cat", "dog"]
    assert hitcount("compare", "-s", file, "-s", "builtin").status == 0


def test_a_replay_can_be_sent_to_another_process(tmp_path):
    with recording(Index.from_texts(["a dog", "dogs", "a cat"]), tmp_path / "run.tsv") as source:
        source.count("a")
        source.stemmed_forms(["dog"], "en")
    sent = pickle.loads(pickle.dumps(open_source(tmp_path / "run.tsv")))
    assert (sent.count("a"), sent.stemmed_forms(["dog"], "en")) == (2, [{"dog", "dogs"}])


def test_verifying_a_record_reads_its_run(tmp_path):
    with recording(Index.from_texts(TEXTS), tmp_path / "run.tsv"):
        pass
    facts = open_source(tmp_path / "run.tsv").facts
    with (tmp_path / "run.tsv").open("wb") as out:
        record_format.write_record(out, [], facts, record_format.RecordedRun(calls=5))
    with pytest.raises(SourceError, match="does not describe a run"):
        open_source(tmp_path / "run.tsv").verify()
