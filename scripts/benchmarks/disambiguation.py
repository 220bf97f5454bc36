"""Print disambiguation's accuracy with the shipped weights, and with those fitted on other texts.

The folder holds NAME.data.xml and NAME.gold.key.txt for each test set. All the sets are pooled.

examples:
  python -m scripts.benchmarks.disambiguation -s both
  python -m scripts.benchmarks.disambiguation -s both --folder my/sets --sentences
"""

import argparse
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from measures.arrays import Floats
from measures.ontology import Sense
from measures.tasks.disambiguation import evidence
from measures.tasks.disambiguation.documents import (
    Knowledge,
    TextWord,
    Words,
    read_documents,
    read_gold,
)
from measures.tasks.disambiguation.ranking import (
    Mark,
    accuracy_rows,
    mark_answer,
    open_knowledge,
    rank_senses,
    right_senses,
)
from scripts.benchmarks.timing import DATA, duration, print_table, timed


class Text(NamedTuple):
    documents: list[Words]
    right: dict[str | None, list[Sense]]


class Case(NamedTuple):
    text: int
    target: TextWord
    right: list[Sense]
    features: Floats

    def marked(self, weights: Floats) -> tuple[TextWord, Mark]:
        senses = self.target.senses
        chosen = senses[np.argmax(self.features @ weights)] if senses else None
        return self.target, mark_answer(self.target, chosen, self.right)


def fitted(cases: list[Case]) -> Floats:
    """Return the weights by conditional logistic regression, with a ridge penalty."""
    cases = [case for case in cases if case.right and case.target.senses[1:]]
    features = np.vstack([case.features for case in cases])
    scales = features.std(axis=0) + 1e-9
    features /= scales
    right = np.array([sense in case.right for case in cases for sense in case.target.senses])
    owner = np.repeat(np.arange(len(cases)), [len(case.target.senses) for case in cases])

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = np.exp(features @ weights)
        every, good = np.bincount(owner, odds), np.bincount(owner, odds * right)
        slope = features.T @ (odds / every[owner] - odds * right / good[owner])
        return np.log(every / good).sum() + weights @ weights, slope + 2 * weights

    return minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x / scales


def read_texts(folder: Path, knowledge: Knowledge, by_sentence: bool) -> Iterator[Text]:
    for path in sorted(folder.glob("*.data.xml")):
        gold, _ = read_gold(path.with_name(path.name.replace(".data.xml", ".gold.key.txt")))
        for text in read_documents(path, knowledge):
            sentences = [list(words) for _, words in groupby(text, lambda word: word.sentence)]
            right = {
                word.id: right_senses(word, gold[word.id], knowledge.ontology)
                for word in text
                if word.id in gold
            }
            yield Text(sentences if by_sentence else [text], right)


def cases_of(texts: list[Text], knowledge: Knowledge) -> Iterator[Case]:
    for number, (documents, right) in enumerate(texts):
        targets = [word for document in documents for word in document if word.id]
        for target, found in zip(
            targets, evidence.gather_evidence(documents, knowledge), strict=True
        ):
            if target.id in right:
                yield Case(number, target, right[target.id], found.features)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("-s", "--source", required=True)
    parser.add_argument("--folder", type=Path, default=DATA / "senses")
    parser.add_argument("--ontology", default="wordnet")
    parser.add_argument("--sentences", action="store_true", help="read each sentence alone")
    args = parser.parse_args()

    options = {"ontology": args.ontology}
    knowledge, by_paper = (
        open_knowledge(each, args.source, None, options) for each in ("evidence", "paper")
    )
    texts = list(read_texts(args.folder, knowledge, args.sentences))
    cases, seconds = timed(lambda: list(cases_of(texts, knowledge)))
    print(f"{len(cases):,} instances: {duration(seconds)}")

    shipped = np.array(list(evidence.WEIGHTS.values()))
    fits = [fitted([case for case in cases if case.text != text]) for text in range(len(texts))]
    runs = [
        [case.marked(shipped) for case in cases],
        [case.marked(fits[case.text]) for case in cases],
        [
            (target, mark_answer(target, ranking[0][0] if ranking else None, right[target.id]))
            for documents, right in texts
            for target, ranking in rank_senses(documents, by_paper, "paper")
            if target.id in right
        ],
    ]
    rows = []
    for first, *others in zip(*map(accuracy_rows, runs), strict=True):
        shares = [row["accuracy"] for row in (first, *others)]
        shares += [first["first_sense"], first["chance"]]
        rows.append([first["pos"], f"{first['instances']:,}", *(f"{100 * x:.1f}" for x in shares)])
    header = ["", "Instances", "Tuned", "Held out", "`paper`", "First sense", "Chance"]
    print_table("Percent correct", rows, header)
    weights = zip(evidence.WEIGHTS, fitted(cases).round(2).tolist(), strict=True)
    print("\nFitted on all texts:", dict(weights))


if __name__ == "__main__":
    main()
