import gzip
import json
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import measures
from corpus_engine import HitcountError, Index, SourceError, build_index, open_source
from corpus_engine.query import as_tree, parse
from corpus_engine.sources.record import recording
from corpus_engine.sources.record_format import RecordedRun, write_record
from measures.catalogue import COUNTS, Measure
from measures.cli import COMMANDS
from measures.tasks.rerun import CALLS

TEXTS = [
    "the dog and the cat are pets and each is an animal",
    "a dog is a carnivore and a mammal like the cat",
    "the horse is an animal and a mammal on the farm",
    "a car or an automobile is a vehicle on the coast road",
    "the river bank by the shore and the coast",
    "money in the bank for a car or a horse",
] * 3
FILES = {
    "pairs.csv": 'word1;word2\ndog;cat\nhorse;dog\ncar;"it\'s ""odd"""\n',
    "rated.tsv": "a\tb\trating\ndog\tcat\t3\ncar\tautomobile\t4\ndog\tcar\t1\nhorse\tcat\t2\n",
    "terms.txt": "dog\ncat\nhorse\ncar\n",
    "queries.txt": 'dog -horse\n"the * and"\ncat ONEAR/3 pets\n',
    "topics.txt": "dog cat horse mammal\ncar vehicle coast road\n",
    "tree.csv": "child,parent\ndog,mammal\ncat,mammal\nhorse,mammal\nmammal,animal\n",
    "odd.csv": "n,up,down\n1,mammal,dog\n2,mammal,cat\n3,animal,mammal\n",
    "set.xml": '<corpus><text><sentence><wf lemma="river" pos="NOUN">River</wf>'
    '<instance id="t0" lemma="bank" pos="NOUN">banks</instance></sentence></text></corpus>',
    "gold.txt": "t0 bank%1:17:01::\n",
    "found.tsv": "dog\tdog\ncat\thorse\n",
    "list.tsv": "the\t900\ndog\t50\ncat\t40\nhorse\t7\nzebra\t3\n"
    "the dog\t20\nthe cat\t9\na dog\t4\n",
}
RUNS = [
    "count dog 'dog cat' --file queries.txt --unit passage:5",
    "count dog car --by year",
    "count dog -s 'pets[year=2001..]'",
    "score dog cat",
    "score --pairs pairs.csv -m npmi,lin,lin-cic --forms stemmed",
    "score dog cat -m jcn-cic --explain",
    "score dog cat -m lin,rel,wup --ontology tree.csv",
    "score dog cat -m lin,wup --ontology odd.csv --ontology-columns down,up",
    "matrix --file terms.txt -m nwd --clusters 2",
    "matrix dog cat horse -m rel --distance",
    "matrix dog cat --against terms.txt -m npmi",
    "evaluate rated.tsv mc28 -m npmi,jcn-cic --unit passage:4",
    "evaluate rated.tsv -m npmi --misses 2",
    "evaluate rated.tsv -m npmi --growth",
    "reproduce",
    "disambiguate bank --context 'money in the bank for a car'",
    "disambiguate --file set.xml --gold gold.txt",
    "validate found.tsv --left tree.csv --right wordnet --method paper",
    "validate found.tsv --left tree.csv --right tree.csv --reference found.tsv --summary",
    "coherence topics.txt",
    "compare rated.tsv -s 'pets[year=2000]' -m npmi",
    "compare -s bing-2009 -m pmi",
    "compare -s list.tsv",
]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("author")
    documents = [{"text": text, "year": 2000 + at % 4} for at, text in enumerate(TEXTS)]
    build_index(documents, folder / "indexes" / "pets", fields=["year"], jobs=1)
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture
def send(made, tmp_path, monkeypatch):
    """Start in the author's folder. Calling this moves the records, alone, to a reviewer's."""
    shutil.copytree(made, tmp_path / "author")
    monkeypatch.chdir(tmp_path / "author")
    monkeypatch.setenv("HITCOUNT_INDEXES", "indexes")

    def move():
        (tmp_path / "reviewer").mkdir()
        for record in (tmp_path / "author").glob("run*.tsv"):
            record.rename(tmp_path / "reviewer" / record.name)
        monkeypatch.chdir(tmp_path / "reviewer")
        return tmp_path / "reviewer"

    return move


@pytest.mark.parametrize("command", RUNS)
def test_a_command_reruns_in_an_empty_folder(hitcount, send, command):
    first = hitcount(*shlex.split(command), "-s", "pets", "--record", "run.tsv", "--format", "tsv")
    assert first.status == 0, first.err
    folder = send()
    before = sorted(folder.iterdir())
    again = hitcount("rerun", before[0].name, "--format", "tsv")
    assert (again.status, again.out) == (0, first.out), again.err
    assert "matches the record" in again.err
    assert sorted(folder.iterdir()) == before


def test_every_command_that_records_is_tried(hitcount, capsys):
    recorded = set()
    for command in COMMANDS:
        with pytest.raises(SystemExit):
            hitcount(command, "--help")
        if "--record-inputs" in capsys.readouterr().out:
            recorded.add(command)
    assert recorded - {"neighbours"} == {run.split()[0] for run in RUNS}
    assert all(getattr(measures, name).__wrapped__ for name in CALLS)


def test_a_record_reruns_after_a_spreadsheet_has_sorted_it(hitcount, send):
    asked = "score --pairs pairs.csv -m npmi -s pets --format tsv --record run.tsv"
    first = hitcount(*asked.split())
    assert "holds the rows read from pairs.csv" in first.err
    send()
    pd.read_csv("run.tsv", sep="\t").sort_values("hits").to_excel("run.xlsx", index=False)
    assert hitcount("rerun", "run.xlsx", "--format", "tsv").out == first.out


def test_recording_says_which_measures_it_leaves_out(hitcount, send):
    asked = ["score", "dog", "cat", "-s", "pets", "--record", "run.tsv"]
    assert "leaves out similarity" in hitcount(*asked).err
    assert "leaves out" not in hitcount(*asked, "-m", "npmi").err


def test_calls_in_python_rerun(send):
    with recording("pets", "run.tsv") as source:
        scores = measures.score_pairs(iter([("dog", "cat")]), ["npmi"], source, unit="passage:3")
        counts = measures.count([("dog", frozenset({"cat", "car"}))], source.sliced("year=2000"))
        rated = measures.evaluate("rated.tsv", "nwd", source)
    send()
    again = measures.rerun("run.tsv")
    assert again.matches
    assert [t.to_tsv() for t in again.tables] == [t.table.to_tsv() for t in (scores, counts, rated)]


def test_a_program_that_only_counted_reruns_as_its_counts(send):
    with recording("pets", "run.tsv") as source:
        source.count_many(["dog", "horse car"])
        source.sliced("year=2000").with_unit("passage:1").count("dog")
    send()
    rows = measures.rerun("run.tsv")
    counts = [(row["query"], row["hits"]) for row in rows]
    assert counts == [("car AND horse", 3), ("dog", 6), ("dog", 2)]
    assert "no call whose result could be checked" in rows.summary


def test_sets_parsed_queries_and_named_sources_rerun(send):
    with recording("pets", "run.tsv") as source:
        measures.count(set(" ".join(TEXTS).split()), source)
        measures.count([parse("dog OR cat"), as_tree("dog -cat")], source)
        measures.count(["dog"], [source, "builtin"])
    send()
    assert measures.rerun("run.tsv").matches


def test_the_text_behind_counts_reruns_on_its_index(send, caplog):
    with caplog.at_level("INFO", "hitcount"), recording("pets", "run.tsv") as source:
        measures.ngrams('"the *"', source)
        measures.concordance("dog", source)
        measures.collocates("dog", source=source)
    assert caplog.text.count("a rerun also needs pets") == 1
    assert measures.rerun("run.tsv").matches


def test_an_ontology_is_recorded_in_the_language_of_the_source(hitcount, send):
    concepts = [("a", "animal", "Tier", ""), ("d", "dog", "Hund", "a"), ("c", "cat", "Katze", "a")]
    turtle = "@prefix : <http://example.org/> . @prefix s: <http://www.w3.org/2004/02/skos/core#> ."
    for name, english, german, parent in concepts:
        turtle += f'\n:{name} a s:Concept ; s:prefLabel "{english}"@en, "{german}"@de .'
        turtle += parent and f"\n:{name} s:broader :{parent} ."
    Path("animals.ttl").write_text(turtle, encoding="utf-8")
    build_index([{"text": "Hund Katze Tier"}], "tiere", language="de", jobs=1)
    asked = "score Hund Katze -m path --ontology animals.ttl -s tiere --record run.tsv"
    first = hitcount(*asked.split())
    assert "0.3333" in first.out
    send()
    assert hitcount("rerun", "run.tsv").out == first.out


def test_a_record_left_from_another_run_is_not_taken_for_the_second(hitcount, send):
    asked = ["count", "dog", "-s", "pets", "--record", "run.tsv", "-s"]
    hitcount(*asked, "pets[year=2000]")
    stale = Path("run-2.tsv").read_bytes()
    hitcount(*asked, "pets[year=2001]")
    Path("run-2.tsv").write_bytes(stale)
    run = hitcount("rerun", "run-1.tsv")
    assert (run.status, run.out, "from the same run" in run.err) == (1, "", True)


def test_what_is_no_record_or_no_file_is_named(hitcount, send):
    assert "rated.tsv is not a record" in hitcount("rerun", "rated.tsv").err
    assert "Name it run.tsv" in hitcount("count", "dog", "-s", "pets", "--record", "run.xlsx").err
    hitcount("count", "dog", "-s", "pets", "--record", "run.tsv")
    assert "cannot read absent.tsv" in hitcount("rerun", "run.tsv", "--input", "absent.tsv").err


@pytest.mark.parametrize(
    ("facts", "run"), [({"token_rule": {"x": 1}}, {}), ({}, {"slices": 3}), ({}, {"calls": 5})]
)
def test_a_malformed_record_gets_a_message(send, facts, run):
    with recording("pets", "run.tsv"):
        pass
    facts = open_source("run.tsv").facts | facts
    with Path("run.tsv").open("wb") as out:
        write_record(out, [], facts, RecordedRun(**{"calls": []} | run))
    with pytest.raises(SourceError, match="does not describe a run"):
        measures.rerun("run.tsv")


def test_another_source_shows_what_changed(hitcount, send):
    hitcount("count", "dog", "zebra", "-s", "pets", "--record", "run.tsv")
    send()
    build_index([{"text": "dog"}] * 18, "dogs", jobs=1)
    run = hitcount("rerun", "run.tsv", "-s", "dogs", "--format", "tsv")
    assert (run.status, "1 of 2 rows differ" in run.err) == (0, True)
    assert [(row["hits"], row["recorded_hits"]) for row in run.rows] == [("18", "6"), ("0", "0")]


def test_a_result_that_differs_fails(hitcount, send, monkeypatch):
    hitcount("score", "dog", "cat", "-m", "dice", "-s", "pets", "--record", "run.tsv")
    changed = measures.catalogue.MEASURES["dice"]._replace(formula=lambda h_ab: h_ab)
    monkeypatch.setitem(measures.catalogue.MEASURES, "dice", changed)
    run = hitcount("rerun", "run.tsv")
    assert (run.status, "does not match" in run.err, "dog" in run.out) == (1, True, True)
    with pytest.raises(SourceError, match="does not match"):
        measures.rerun("run.tsv")


@pytest.mark.parametrize("command", ["score dog cat -m similarity,npmi", "neighbours dog"])
def test_a_run_that_needs_the_text_names_its_index(hitcount, send, made, command):
    first = hitcount(*command.split(), "-s", "pets", "--record", "run.tsv", "--format", "tsv")
    fingerprint = open_source("pets").fingerprint
    folder = send()
    run = hitcount("rerun", "run.tsv")
    assert (run.status, run.out) == (1, "")
    assert fingerprint in run.err
    shutil.copytree(made / "indexes" / "pets", folder / "indexes" / "renamed")
    assert hitcount("rerun", "run.tsv", "--format", "tsv").out == first.out


def test_the_command_in_the_error_builds_the_index_that_is_needed(hitcount, send):
    with open("corpus.jsonl", "w", encoding="utf-8") as file:  # noqa: PTH123
        file.writelines(json.dumps({"body": text}) + "\n" for text in TEXTS)
    hitcount("index", "corpus.jsonl", "--text-column", "body", "--keep-case", "--jobs", "1")
    hitcount("score", "dog", "cat", "-m", "relatedness", "-s", "corpus", "--record", "run.tsv")
    shutil.copy(send().parent / "author" / "corpus.jsonl", ".")
    advice = hitcount("rerun", "run.tsv").err.partition("Build it with: hitcount ")[2]
    assert hitcount(*shlex.split(advice)).status == 0
    assert hitcount("rerun", "run.tsv").status == 0


def test_without_its_inputs_a_record_asks_for_the_same_files(hitcount, send):
    asked = "score --pairs rated.tsv -m wup,npmi --ontology tree.csv -s pets --record run.tsv"
    first = hitcount(*asked.split(), "--record-inputs", "no")
    folder = send()
    assert "'dog'" not in (folder / "run.tsv").read_text(encoding="utf-8")
    (folder / "rated.tsv").write_text("dog\tcat\n", encoding="utf-8")
    run = hitcount("rerun", "run.tsv", "--input", "../author/tree.csv")
    assert (run.status, "rated.tsv, with the SHA-256" in run.err) == (1, True)
    shutil.copy("../author/rated.tsv", ".")
    assert hitcount("rerun", "run.tsv", "--input", "../author/tree.csv").out == first.out


def test_without_its_inputs_a_record_finds_a_compressed_file(hitcount, send):
    Path("pairs.tsv.gz").write_bytes(gzip.compress(b"dog\tcat\n"))
    asked = "score --pairs pairs.tsv.gz -m npmi -s pets --record run.tsv --record-inputs no"
    first = hitcount(*asked.split())
    assert "a rerun also needs pairs.tsv.gz" in first.err
    assert hitcount("rerun", "run.tsv").out == first.out


def test_a_measure_of_one_s_own_is_recorded_but_not_rerun(tmp_path):
    own = Measure("joint", COUNTS, lambda h_ab: h_ab)
    with recording(Index.from_texts(TEXTS), tmp_path / "run.tsv") as source:
        measures.score("dog", "cat", own, source)
    assert measures.score("dog", "cat", own, tmp_path / "run.tsv")[0]["value"] == 6
    with pytest.raises(HitcountError, match="a measure of your own, joint"):
        measures.rerun(tmp_path / "run.tsv")


OWN = {"record": {"name": "run.tsv", "unit": "document", "slices": []}}
MAPPINGS = {"mappings": [["dog", "cat"]], "left": "wordnet", "right": "wordnet", "source": OWN}


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        ("load_ontology", {"source": OWN}, "may not ask for load_ontology"),
        ("count", {"queries": ["dog"]}, "may not ask for a default source"),
        ("count", {"queries": ["dog"], "source": "whoosh:indexes/pets"}, "may not name"),
        ("count", {"queries": ["dog"], "source": [OWN, "service.toml"]}, "may not name"),
        ("count", {"queries": ["dog"], "source": "indexes/pets"}, "without its fingerprint"),
        ("count", {"queries": ["dog"], "source": [OWN, None]}, "without its fingerprint"),
        ("count", {"queries": ["dog"], "source": OWN}, "does not match"),
        ("count", {"file": "terms.txt", "source": OWN}, "without giving its checksum"),
        ("validate", MAPPINGS | {"sssom": "out.tsv"}, "may not ask for sssom"),
        ("validate", MAPPINGS | {"left": "tree.csv"}, "without its checksum"),
        ("score_pairs", {"pairs": 7, "source": OWN}, "valid run|pair"),
        ("score_pairs", {"pairs": [], "source": OWN, "shell": "ls"}, "shell"),
    ],
)
def test_a_stranger_s_record_can_only_compute(send, tmp_path, call, arguments, message):
    with recording("pets", "run.tsv"):
        pass
    facts = open_source("run.tsv").facts
    with open("run.tsv", "wb") as out:  # noqa: PTH123
        write_record(out, [], facts, RecordedRun([{"call": call, "arguments": arguments}]))
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(HitcountError, match=message):
        measures.rerun("run.tsv")
    assert sorted(tmp_path.rglob("*")) == before


def test_a_record_may_name_every_experiment_and_no_other_call():
    public = {name: getattr(measures, name) for name in measures.__all__}
    assert {name for name, value in public.items() if hasattr(value, "__wrapped__")} == set(CALLS)
