"""The speed benchmark's queries, drawn from an index with a seed."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from corpus_engine import Index
from corpus_engine.protocols import Answers, Source
from corpus_engine.query import QueryLike
from corpus_engine.tabular import read_pairs
from measures import load_ontology, score_pairs
from scripts.benchmarks.peers import NEAR, Spec

SIZE = 1000
BANDS = {"frequent": (0, 2000), "rare": (5000, 60_000)}
"""Ranks by frequency."""
SPELLINGS = {
    "word": "{}",
    "AND": "{} AND {}",
    "OR": "{} OR {}",
    "NOT": "{} AND NOT {}",
    "phrase": '"{} {}"',
    "NEAR": f"{{}} NEAR/{NEAR} {{}}",
    "prefix": "{}*",
}
HEARST = ("{} such as *", "* and|or other {}", "such {} as *", "{} including|especially *")


def batch_of(index: Index, kind: str, band: str, seed: int) -> list[Spec]:
    """Return distinct queries of one kind. A phrase is two words that stand together."""
    chance = random.Random(f"{seed} {kind} {band}")
    words = [w for w in index.frequent_words().words[slice(*BANDS[band])] if w.isascii()]
    words = [word for word in words if word.isalpha()]
    found: dict[tuple[str, ...], None] = {}
    neighbours = _neighbours(index, set(words), chance)
    while len(found) < SIZE:
        terms = next(neighbours) if kind == "phrase" else tuple(chance.sample(words, 2))
        if kind in ("word", "prefix"):
            terms = (terms[0][:4] if kind == "prefix" else terms[0],)
        if kind != "prefix" or len(terms[0]) > 2:
            found[terms] = None
    return [(kind, terms) for terms in found]


def _neighbours(index: Index, words: set[str], chance: random.Random) -> Iterator[tuple[str, ...]]:
    """Yield, without end, pairs of the words that stand together in random documents."""
    while True:
        document = index.document(chance.randrange(index.documents))
        text = index.token_rule.tokens((document.text or "")[:2000])
        pairs = [pair for pair in pairwise(text) if words.issuperset(pair)]
        yield from chance.sample(pairs, min(2, len(pairs)))


def common_nouns(index: Index, size: int = SIZE) -> list[str]:
    """Return the commonest words that are WordNet nouns, after the first hundred words."""
    wordnet = load_ontology()
    words = (word for word in index.frequent_words().words[100:] if word.isalpha())
    nouns = (word for word in words if len(word) > 2 and wordnet.senses(word, "n"))
    return list(islice(nouns, size))


def contextualised_counts(index: Index, rated: Sequence[Path]) -> list[Spec]:
    """Return every count that the `-cic` measures ask for on these pairs."""
    asked: dict[QueryLike, None] = {}

    class Listener(Source):
        name, unit, total = index.name, index.unit, index.total
        with_unit, describe = index.with_unit, index.describe

        def lookup(self, queries: Sequence[QueryLike]) -> Answers:
            asked.update(dict.fromkeys(queries))
            return index.lookup(queries)

    pairs = [pair for file in rated for pair in read_pairs(file)]
    score_pairs(pairs, ["lin-cic", "jcn-cic", "pmi-cic", "scp-cic"], Listener())
    return [("AND", terms) for terms in asked]


def hearst_patterns(nouns: Sequence[str]) -> list[str]:
    """Return one of Hearst's patterns for each noun."""
    return [HEARST[at % len(HEARST)].format(noun) for at, noun in enumerate(nouns)]


def web_bigrams() -> list[str]:
    """Return Web 1T's bigrams of plain words, folded, the commonest first."""
    counts = Counter[str]()
    for line in (files("wordsegment") / "bigrams.txt").read_text(encoding="utf-8").splitlines():
        text, count = line.lower().split("\t")
        if re.fullmatch("[a-z0-9]+ [a-z0-9]+", text):
            counts[text] += int(count)
    return [text for text, _ in counts.most_common()]


def random_pairs(words: Sequence[str], count: int, seed: int) -> list[tuple[str, str]]:
    """Return distinct unordered pairs of the words."""
    chance, pairs = random.Random(seed), dict[tuple[str, str], None]()
    while len(pairs) < count:
        pairs[min(pair := chance.sample(words, 2)), max(pair)] = None
    return list(pairs)


def random_mappings(left: Path, right: Path, count: int, seed: int) -> list[str]:
    """Return lines of two classes' ids, one from each ontology."""
    chance, sides = random.Random(seed), []
    for ontology in map(load_ontology, (left, right)):
        sides.append(map(ontology.id, chance.choices(ontology.concepts("class").tolist(), k=count)))
    return list(map("\t".join, zip(*sides, strict=True)))


def as_text(specs: Sequence[Spec]) -> list[str]:
    """Return queries in our own syntax."""
    return [SPELLINGS[kind].format(*terms) for kind, terms in specs]


def all_pairs(words: Sequence[str]) -> list[Spec]:
    """Return an AND for each cell of a matrix's lower triangle, row by row."""
    return [
        ("AND", (words[i], words[j])) for i, j in zip(*np.tril_indices(len(words)), strict=True)
    ]
