import json
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from corpus_engine import Index, InputError
from measures import Ontology, validate
from measures.tasks.validation import auc, best_threshold
from tests.locations import CASES, DATA, ROOT

LEFT = [
    ("car", "vehicle"),
    ("red wine", "drink"),
    ("program committee member", "person"),
    ("dog", "mammal"),
    ("e-mail", "message"),
    ("paper", "document"),
    ("paper author", "person"),
]
RIGHT = [
    ("automobile", "vehicles"),
    ("white wine", "drink"),
    ("PC member", "person"),
    ("cat", "mammal"),
    ("email", "message"),
    ("papers", "document"),
    ("author", "person"),
]


@pytest.fixture(scope="module")
def source():
    return Index.from_texts(["dog cat", "dog", "cat", "cat wine", "red white", "x", "y", "z"])


@pytest.fixture(scope="module")
def judge(source):
    left, right = Ontology.from_pairs(LEFT, "left"), Ontology.from_pairs(RIGHT, "right")
    return lambda mappings, **options: validate(mappings, left, right, source, **options)


@pytest.mark.parametrize(
    ("mapping", "valid"),
    [
        (("car", "automobile"), True),
        (("program committee member", "PC member"), True),
        (("e-mail", "email"), True),
        (("paper", "papers"), True),
        (("paper author", "author"), True),
        (("automobile", "car"), True),
        (("paper author", "papers"), False),
        (("red wine", "white wine"), False),
        (("dog", "cat"), False),
        (("car", "cat"), False),
        (("dog", "mammal"), False),
        (("dog", "mammal", "skos:broadMatch"), True),
        (("dog", "mammal", ">"), False),
        (("mammal", "cat", ">"), True),
        (("dog", "drink", "<"), False),
        (("dog", "owl:Thing", "rdfs:subClassOf"), True),
        (("dog", "cat", "owl:disjointWith"), None),
    ],
)
def test_verdicts(judge, mapping, valid):
    assert judge([mapping])[0]["valid"] is valid


def test_a_mapping_is_judged_apart_from_the_others(judge):
    mappings = [(a, b) for a, _ in LEFT for b, _ in RIGHT[:3]]
    alone = [judge([mapping])[0]["value"] for mapping in mappings]
    assert judge(pd.DataFrame(mappings)).column("value") == pytest.approx(alone)


def test_words_with_several_senses_get_their_best_couple_of_senses(source):
    words = [("dog", "cat"), ("car", "automobile"), ("wine", "dog")]
    senses = {"dog": 7, "cat": 8, "car": 5, "automobile": 1, "wine": 2}
    named = {word: [f"{word}.n.{n + 1}" for n in range(size)] for word, size in senses.items()}
    couples = [(x, y) for a, b in words for x in named[a] for y in named[b]]
    nouns = [(f"{a}_n", f"{b}_n") for a, b in words]
    rows = validate(nouns + couples, "wordnet", "wordnet", source)
    for (a, b), row in zip(words, rows, strict=False):
        own = [r["value"] for r in rows if r["subject"] in named[a] and r["object"] in named[b]]
        assert row["value"] == pytest.approx(max(own))


def test_an_unknown_term_has_no_verdict_and_ends_nothing(judge):
    unknown, known = judge([("papre", "papers"), ("paper", "papers")])
    assert math.isnan(unknown["value"]) and unknown["valid"] is None
    assert unknown["note"].startswith("papre is not in left (close: paper")
    assert known["valid"]


def test_of_two_homonyms_the_one_whose_context_fits_is_valid(source, tmp_path):
    (tmp_path / "o.obo").write_text(
        "".join(
            f"[Term]\nid: T:{n}\nname: {above}\n[Term]\nid: M:{n}\nname: mouse\nis_a: T:{n}\n"
            for n, above in enumerate(["rodent", "input device"])
        ),
        encoding="utf-8",
    )
    animals = Ontology.from_pairs([("mouse", "rodent")])
    table = validate([("mouse", "M:0"), ("mouse", "M:1")], animals, tmp_path / "o.obo", source)
    assert table.column("valid") == [True, False]


def test_a_class_does_not_equal_a_property(source):
    awkward = CASES / "awkward-ontology.ttl"
    owners = Ontology.from_pairs([("has owner", None)])
    assert validate([("hasOwner", "has owner")], awkward, owners, source)[0]["value"] == 0


def test_the_papers_method_is_rel_and_falls_back_on_words(judge):
    animals, wines = judge([("dog", "cat"), ("red wine", "white wine")], method="paper")
    # N = 8, dog 2, cat 3, both 1, and the corpus has no `mammal` for a context.
    assert animals["value"] == pytest.approx(math.exp(-2 * math.log(3) / math.log(8 / 2)))
    # `wine` is in both labels, and `red` and `white` always meet.
    assert wines["value"] == pytest.approx(1)
    assert "its words were counted" in wines["note"]


def test_a_reference_gives_the_usual_figures(judge):
    mappings = [("car", "automobile"), ("paper", "papers"), ("dog", "cat"), ("car", "cat")]
    mappings.append(("e-mail", "email"))
    table = judge(mappings, reference=[("Automobile", "CAR"), *mappings[1:3]])
    assert table.column("reference") == [True, True, True, False, False]
    assert table.quality.column("rule") == ["in use", "calibrated", "equal labels"]
    figures = [table.quality[0][name] for name in ("accuracy", "precision", "recall")]
    assert figures == pytest.approx([3 / 5, 2 / 3, 2 / 3])


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=20))
def test_auc_is_scikit_learns_and_no_threshold_beats_the_best(rows):
    rows = [*rows, (2, True), (3, False)]
    values, truth = np.array([v / 5 for v, _ in rows]), np.array([t for _, t in rows])
    assert auc(values, truth) == pytest.approx(roc_auc_score(truth, values))
    right = ((values >= best_threshold(values, truth)) == truth).sum()
    assert right == max(((values >= cut) == truth).sum() for cut in [*values, 2])


def test_sssom_output_declares_its_prefixes_and_reads_back(source, tmp_path):
    awkward, output = CASES / "awkward-ontology.ttl", tmp_path / "out.sssom.tsv"
    cells = Ontology.from_pairs([("red blood cell", "cell"), ("=dog", "animal")], "my cells")
    mappings = [("RedBloodCell", "red blood cell"), (":Kayak", "cell"), ("dog", "=dog")]
    first = validate(mappings, awkward, cells, source, sssom=output)
    written = pd.read_csv(output, sep="\t", comment="#")
    assert written["confidence"].tolist() == pytest.approx(first.column("value"))
    assert written["object_label"][2] == "'=dog"
    for curie in (*written["subject_id"], *written["predicate_id"], *written["object_id"]):
        assert " " not in curie
        assert f'#  "{curie.partition(":")[0]}": ' in output.read_text(encoding="utf-8")
    assert validate(output, awkward, cells, source).column("value") == first.column("value")


@pytest.mark.parametrize("options", [{"threshold": 19}, {"threshold": math.nan}, {"method": "x"}])
def test_a_bad_option_is_refused(judge, options):
    with pytest.raises(InputError):
        judge([("dog", "cat")], **options)


@pytest.fixture
def command(hitcount, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = [("car", "automobile"), ("car", "cat")]
    for name, rows in {"l": LEFT, "r": RIGHT, "found": found, "true": found[:1]}.items():
        (tmp_path / f"{name}.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in rows), "utf-8")
    return lambda *args: hitcount("validate", "found.tsv", "--left=l.tsv", "--right=r.tsv", *args)


def test_the_command_prints_verdicts_and_reports_on_a_reference(command):
    run = command("--format=tsv", "--reference=true.tsv")
    assert [row["valid"] for row in run.rows] == ["true", "false"]
    assert "1 valid, 1 invalid" in run.err and "accuracy" in run.err
    summary = json.loads(command("--format=json", "--reference=true.tsv", "--summary").out)
    assert summary["rows"][0]["auc"] == 1
    assert set(summary["provenance"]["inputs"]) == {"found.tsv", "true.tsv"}


@pytest.mark.parametrize("name", ["found.tsv", "r.tsv"])
def test_the_command_never_overwrites_an_input(command, tmp_path, name):
    before = (tmp_path / name).read_bytes()
    assert "overwrite an input" in command("--sssom", name).err
    assert (tmp_path / name).read_bytes() == before


def test_two_outputs_cannot_share_a_file(command):
    assert "its own file" in command("--sssom", "out.tsv", "--record", "out.tsv").err


@pytest.mark.realdata
def test_the_default_is_right_on_83_percent_of_the_benchmark():
    script = [sys.executable, "-m", "scripts.benchmarks.mappings", DATA / "ontologies"]
    output = subprocess.check_output([*script, "--seeds=1"], cwd=ROOT, encoding="utf-8")
    rows = [line.split() for line in output.splitlines() if "evidence," in line]
    accuracies = [float(row[-5]) for row in rows]
    assert len(accuracies) == 4 and min(accuracies) >= 0.83


def test_sssom_replaces_only_our_own_files(judge, tmp_path):
    output = tmp_path / "notes.tsv"
    output.write_text("mine", "utf-8")
    with pytest.raises(InputError, match="did not write it"):
        judge([("car", "automobile")], sssom=output)
    judge([("car", "automobile")], sssom=output, force=True)
    judge([("dog", "cat")], sssom=output)
    assert "left:dog" in output.read_text("utf-8")


def test_a_missing_count_leaves_the_paper_s_method_with_no_verdict(tmp_path):
    counts = tmp_path / "counts.tsv"
    counts.write_text("query\thits\ttotal\ndog\t2\t9\ncat\t3\t9\nmammal\t0\t9\n", "utf-8")
    left, right = Ontology.from_pairs(LEFT), Ontology.from_pairs(RIGHT)
    (row,) = validate([("dog", "cat")], left, right, counts, method="paper")
    assert (row["valid"], row["note"]) == (None, "the source failed to give a count")


def test_a_broad_synonym_is_no_equal_label(source):
    animals = Ontology.from_pairs([("carnivore", "animal"), ("zz hound", "animal")])
    mappings = [("dog", "carnivore"), ("dog", "zz hound")]
    table = validate(mappings, CASES / "faults/synonym-scopes.obo", animals, source)
    assert table.column("valid") == [False, True]


def test_wordnet_keeps_its_labels_on_a_corpus_in_another_language():
    texts, pairs = (
        ["dog cat", "dog", "cat feline", "canine feline", "x"],
        [("dog.n.01", "cat.n.01")],
    )
    english, german = (
        validate(
            pairs, "wordnet", "wordnet", Index.from_texts(texts, language=code), method="paper"
        )
        for code in ("en", "de")
    )
    assert german == english
