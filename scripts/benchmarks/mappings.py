"""Benchmarks `hitcount validate` on the OAEI conference and anatomy alignments.

Each true class mapping gets a seeded wrong one, with the same subject and an object that shares a
word with it where there is such a class. Whatever is calibrated is calibrated on the other pairs
of ontologies. Needs scikit-learn.

    python -m scripts.benchmarks.mappings -s both --unit passage
    python -m scripts.benchmarks.mappings -s both --speed
"""

import argparse
import random
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from corpus_engine import Source, open_source, tokens
from measures import Ontology, Table, load_ontology, validate
from measures.tasks.mapping_evidence import WEIGHTS, Examiner, confidence
from measures.tasks.mappings import MappedTerm, read_mappings
from measures.tasks.validation import (
    THRESHOLDS,
    best_threshold,
    have_equal_labels,
    quality,
    relatedness,
)
from scripts.benchmarks.timing import DATA, HITCOUNT, duration, print_table, run_command, timed

TRUE, WRONG, UNMATCHED = "true", "wrong", "unmatched"
UNRIVALLED = 0.15


class Case(NamedTuple):
    pair: str
    kind: str
    evidence: list[float]
    rel: float
    equal: bool


def alignments(folder: Path) -> Iterator[tuple[str, Path, Path, Path]]:
    conference, anatomy = folder / "conference", folder / "anatomy"
    for file in sorted(conference.glob("alignments/*.rdf")):
        left, right = file.stem.split("-")
        yield file.stem, conference / f"{left}.owl", conference / f"{right}.owl", file
    yield "anatomy", anatomy / "mouse.owl", anatomy / "human.owl", anatomy / "reference.rdf"


def draw(left: Ontology, right: Ontology, file: Path, seed: int) -> list[tuple[int, int, str]]:
    """The true mappings, a wrong one for each, and as many from classes with no counterpart."""
    subjects, objects = ({o.id(c): c for c in o.concepts("class").tolist()} for o in (left, right))
    named = [(m.subject, m.object) for m in read_mappings(file).mappings]
    true = {(subjects[a], objects[b]) for a, b in named if a in subjects and b in objects}
    having = defaultdict(set)
    for concept in objects.values():
        for word in tokens(right.labels(concept)[0]):
            having[word].add(concept)
    chance = random.Random(f"{file.name} {seed}")

    def wrong(a: int) -> int:
        sharing = set().union(*(having[word] for word in tokens(left.labels(a)[0])))
        others = [b for b in sorted(sharing) if (a, b) not in true]
        return chance.choice(others or [b for b in objects.values() if (a, b) not in true])

    alone = sorted(set(subjects.values()) - {a for a, _ in true})
    return [
        *((a, b, TRUE) for a, b in sorted(true)),
        *((a, wrong(a), WRONG) for a, _ in sorted(true)),
        *((a, wrong(a), UNMATCHED) for a in chance.choices(alone, k=len(true))),
    ]


def examine(folder: Path, source: Source, seeds: int) -> Iterator[Case]:
    def mapped_term(ontology: Ontology, concept: int) -> MappedTerm:
        return MappedTerm(ontology, "", (concept,), ontology.labels(concept)[0])

    for name, left_file, right_file, file in alignments(folder):
        left, right = load_ontology(left_file), load_ontology(right_file)
        drawn = [each for seed in range(seeds) for each in draw(left, right, file, seed)]
        couples = [(mapped_term(left, a), mapped_term(right, b)) for a, b, _ in drawn]
        found = Examiner(left, right).evidence(couples).tolist(), relatedness(couples, source)
        for (*_, kind), couple, evidence, (rel, _) in zip(drawn, couples, *found, strict=True):
            yield Case(name, kind, evidence, rel, have_equal_labels(*couple))


class Trial:
    def __init__(self, cases: list[Case]) -> None:
        self.pairs, self.kinds, self.evidence, self.rel, self.equal = (
            np.array(column) for column in zip(*cases, strict=True)
        )
        self.truth, self.is_anatomy = self.kinds == TRUE, self.pairs == "anatomy"
        # Each domain counts the same, and so do the true mappings and all the wrong ones.
        scale = np.where(self.is_anatomy, (~self.is_anatomy).sum() / self.is_anatomy.sum(), 1)
        self.weights = scale * np.where(self.truth, 1, 0.5)

    def fit(self, chosen: Any, evidence: Any) -> LogisticRegression:
        """Each wrong mapping is also shown without its rivals, which a small ontology may lack."""
        rows, truth, weights = evidence[chosen], self.truth[chosen], self.weights[chosen]
        unrivalled = rows[~truth]
        unrivalled[:, [[*WEIGHTS].index(name) for name in ("outdone", "taken")]] = 0
        return LogisticRegression(max_iter=1000).fit(
            np.r_[rows, unrivalled],
            np.r_[truth, truth[~truth]],
            np.r_[weights * np.where(truth, 1, 1 - UNRIVALLED), weights[~truth] * UNRIVALLED],
        )

    def held_out_confidence(self, evidence: Any) -> Any:
        values = np.empty(len(self.truth))
        for pair in set(self.pairs):
            held = self.pairs == pair
            values[held] = self.fit(~held, evidence).predict_proba(evidence[held])[:, 1]
        return values

    def held_out_thresholds(self) -> Any:
        usable = (self.kinds != UNMATCHED) & ~self.is_anatomy
        others = {pair: usable & (self.pairs != pair) for pair in set(self.pairs)}
        best = {
            pair: best_threshold(self.rel[rest], self.truth[rest]) for pair, rest in others.items()
        }
        return np.array([best[pair] for pair in self.pairs])

    def rows(self) -> Iterator[dict[str, Any]]:
        shipped = confidence(self.evidence)
        with_rel = np.c_[self.evidence, np.nan_to_num(self.rel)]
        half = THRESHOLDS["evidence"]
        rules = {
            "equal labels": (self.equal.astype(float), 1),
            "rel at 0.19": (self.rel, THRESHOLDS["paper"]),
            "rel, calibrated": (self.rel, self.held_out_thresholds()),
            "evidence, calibrated": (self.held_out_confidence(self.evidence), half),
            "the same with rel added": (self.held_out_confidence(with_rel), half),
            "evidence, as shipped": (shipped, half),
        }
        for domain, inside in (("conference", ~self.is_anatomy), ("anatomy", self.is_anatomy)):
            main, other = (inside & (self.kinds != kind) for kind in (UNMATCHED, WRONG))
            for rule, (values, threshold) in rules.items():
                accepted = values >= threshold
                row = quality(values[main], accepted[main], self.truth[main])
                unmatched = float((accepted == self.truth)[other].mean())
                yield {"domain": domain, "rule": rule, **row, "unmatched": unmatched}


def speed(folder: Path, source: str, beside: str | None) -> Iterator[tuple[str, str]]:
    """Time the true mappings and seeded random ones, through the command and the call."""
    files = folder / "mouse.owl", folder / "human.owl"
    left, right = ([*map(o.id, o.concepts("class").tolist())] for o in map(load_ontology, files))
    pairs = [mapping[:2] for mapping in read_mappings(folder / "reference.rdf").mappings]
    chance = random.Random(0)
    pairs += [(chance.choice(left), chance.choice(right)) for _ in range(20_000 - len(pairs))]
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "mappings.tsv")
        file.write_text("".join(f"{a}\t{b}\n" for a, b in [("subject", "object"), *pairs]), "utf-8")
        words = ["validate", file, "--left", files[0], "--right", files[1], "-s", source]
        for command in filter(None, (HITCOUNT, beside)):
            seconds = run_command([command, *words, "--format", "tsv"], runs=3).seconds
            yield f"`{Path(command).name} validate`", duration(seconds)
        yield "`validate()`", duration(timed(lambda: validate(file, *files, source), runs=3)[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path, nargs="?", default=DATA / "ontologies")
    parser.add_argument("-s", "--source")
    parser.add_argument("--unit")
    parser.add_argument("--seeds", type=int, default=5, help="draws of the wrong mappings")
    parser.add_argument("--fit", action="store_true", help="also print the weights to ship")
    parser.add_argument("--speed", action="store_true", help="time 20,000 mappings instead")
    parser.add_argument(
        "--beside", metavar="COMMAND", help="with --speed, another hitcount to time"
    )
    args = parser.parse_args()
    if args.speed:
        rows = speed(args.folder / "anatomy", args.source or "builtin", args.beside)
        print_table("validate, 20,000 mappings of mouse to human anatomy", rows, ("Way", "Time"))
        return
    trial = Trial(list(examine(args.folder, open_source(args.source, args.unit), args.seeds)))
    print(Table(trial.rows()))
    if args.fit:
        model = trial.fit(slice(None), trial.evidence)
        print(f"WEIGHTS = {dict(zip(WEIGHTS, model.coef_[0].round(2).tolist(), strict=True))}")
        print(f"BIAS = {model.intercept_[0]:.2f}")


if __name__ == "__main__":
    main()
