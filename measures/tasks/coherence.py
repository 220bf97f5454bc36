"""Topic coherence: how strongly the top words of each topic go together in a corpus."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from corpus_engine.errors import InputError, check_integer
from corpus_engine.sources import SourceLike, as_source
from corpus_engine.tabular import Columns, File, Pasted, input_facts
from corpus_engine.units import DOCUMENT, OCCURRENCES
from measures import formulas
from measures.arrays import Floats, GroupBy, Ints, Lists, distinct, ranges
from measures.experiments import experiment, note_rows
from measures.queries import Counts
from measures.results import Row, Table
from measures.scorers.cooccurrence import ONE_TOKEN
from measures.tasks.topics import Topic, as_topics, read_topics

EPSILON = 1e-12
"""Added to each joint probability, as the literature does."""
MAX_PAIRS = 20_000_000


def umass(ic_a: Floats, ic_b: Floats, ic_ab: Floats) -> Floats:
    """Return ln p(b | a), where `a` is the likelier word. In nats, as other tools report it."""
    return (ic_a - ic_ab) * np.log(2)


class Coherence(NamedTuple):
    """A measure of one pair of words, and the unit that it counts in by default."""

    formula: Callable[[Floats, Floats, Floats], Floats]
    unit: str
    if_everywhere: str = ""
    """The note for two words that are in every unit, if the formula is then 0/0."""


COHERENCES = {
    "npmi": Coherence(formulas.npmi, "passage:10", "words that are in every unit have no npmi"),
    "uci": Coherence(formulas.pmi, "passage:10"),
    "umass": Coherence(umass, DOCUMENT),
}
_OTHER_NAMES = {"c_npmi": "npmi", "c_uci": "uci", "pmi": "uci", "u_mass": "umass"}


@experiment
def coherence(
    topics: File | Iterable[Any] | Mapping[Any, Any],
    measures: str | Iterable[str] = "npmi",
    source: SourceLike = None,
    *,
    top: int = 10,
    unit: str | None = None,
    columns: Columns = None,
    encoding: str | None = None,
) -> Table:
    """Return a row for each topic and measure: the mean over the pairs of its `top` words.

    `topics` is a file, or what a topic model returns. Each measure counts in its own unit, unless
    `unit` is given. Pairs with a word that the source never saw are left out and noted.
    """
    names = measure_names(measures)
    if not names:
        raise InputError(f"name a coherence measure. Use {', '.join(COHERENCES)}.")
    check_integer("top", top, 2, remedy="A topic needs at least two words.")
    if isinstance(topics, str | os.PathLike | Pasted):
        given, *origins = read_topics(topics, columns, encoding=encoding)
    else:
        given, origins = as_topics(topics, columns=columns), []
    listed = [Topic(label, words[:top]) for label, words in given]
    if sum(len(words) * (len(words) - 1) // 2 for _, words in listed) > MAX_PAIRS:
        raise InputError(f"the topics are past the limit of {MAX_PAIRS:,} pairs. Lower `top`.")
    note_rows("topics", listed)
    source = as_source(source)
    sources = {name: source.with_unit(unit or COHERENCES[name].unit) for name in names}
    by_unit = {each.unit: each for each in sources.values()}
    if OCCURRENCES in by_unit:
        raise InputError(f"coherence {ONE_TOKEN}")
    counted = {name: _WordPairs(listed, Counts(each)) for name, each in by_unit.items()}
    scored = {name: [*counted[each.unit].means(COHERENCES[name])] for name, each in sources.items()}
    rows = [
        {"label": label, "topic": _topic_text(words), "measure": name, **means[at]}
        for at, (label, words) in enumerate(listed)
        for name, means in scored.items()
    ]
    provenance = sources[names[0]].provenance() | input_facts(*origins)
    provenance["settings"] = {"top": top, "units": {n: each.unit for n, each in sources.items()}}
    return Table(
        rows, ["label", "topic", "measure", "value", "pairs", "note", "support"], provenance
    )


def measure_names(measures: str | Iterable[str]) -> list[str]:
    """Return our name for each measure, once. They may be joined by commas, or be gensim's."""
    given = [measures] if isinstance(measures, str) else measures
    return [*dict.fromkeys(_our_name(name.strip()) for each in given for name in each.split(","))]


def _our_name(name: str) -> str:
    """Return our name for a coherence measure that may be given by gensim's, or refuse it."""
    known = _OTHER_NAMES.get(name.lower(), name.lower())
    if known not in COHERENCES:
        raise InputError(f'"{name}" is not a coherence measure. Use {", ".join(COHERENCES)}.')
    return known


class _WordPairs:
    """Every pair of words of every topic, with its counts in one unit."""

    def __init__(self, topics: list[Topic], counts: Counts) -> None:
        self._notes: list[list[str]] = [[] for _ in topics]
        self._total = counts.source.total
        owners, a, b = _combinations(self._seen_terms(topics, counts))
        self._by_topic = GroupBy(owners, len(topics))
        joint = counts.ask(a, b)
        by_term = counts.hits(np.arange(max(a.max(initial=0), b.max(initial=0)) + 1))
        self._h_a, self._h_b, self._h_ab = by_term[a], by_term[b], counts.hits(joint)
        for at, note in counts.remarks(np.concatenate([a, b, joint])):
            self._notes[owners[at % len(owners)]].append(note)
        for at in distinct(owners[self._h_ab > np.minimum(self._h_a, self._h_b)]):
            self._notes[at].append("impossible counts: a pair has more hits than one of its words")

    def _seen_terms(self, topics: list[Topic], counts: Counts) -> Lists:
        """Return each topic's distinct terms that the source has, and note those left out."""
        every = dict.fromkeys(chain.from_iterable(topic.words for topic in topics))
        terms = np.fromiter(map(counts.term, every), np.int64)
        is_seen = counts.hits(counts.ask(terms)) != 0
        seen = dict(compress(zip(every, terms.tolist(), strict=True), is_seen.tolist()))
        kept = []
        for notes, (_, words) in zip(self._notes, topics, strict=True):
            own = [seen[word] for word in words if word in seen]
            if len(own) < len(words):
                notes.append(f"unseen: {', '.join(word for word in words if word not in seen)}")
            kept.append(dict.fromkeys(own))
            if len(kept[-1]) < len(own):
                notes.append("a repeated word counts once")
        return Lists.of(kept)

    def means(self, measure: Coherence) -> Iterator[Row]:
        """Yield for each topic its value, its number of pairs, a note, and its smallest count."""
        by_topic, total = self._by_topic, self._total
        counts = self._h_a, self._h_b, self._h_ab + EPSILON * total
        values = measure.formula(*(formulas.ic(hits, total) for hits in counts))
        # The epsilon would turn a 0/0 into a number.
        is_undefined = (self._h_ab == total) & bool(measure.if_everywhere)
        sizes = by_topic.sum(~is_undefined).astype(int)
        with np.errstate(invalid="ignore"):
            means = by_topic.sum(np.where(is_undefined, 0, values)) / sizes
        columns = means, sizes, by_topic.any(is_undefined), by_topic.best(self._h_ab, lowest=True)
        for notes, value, pairs, has_undefined, fewest in zip(
            self._notes, *(column.tolist() for column in columns), strict=True
        ):
            remarks = [*notes, measure.if_everywhere] if has_undefined else notes
            note = "; ".join(dict.fromkeys(remarks if pairs else [*remarks, "no pair to score"]))
            support = None if math.isnan(value) else int(fewest)
            yield {"value": value, "pairs": pairs, "note": note, "support": support}


def _combinations(lists: Lists) -> tuple[Ints, Ints, Ints]:
    """Return each item with each later one of its list, as the list's number and the two items."""
    owners = lists.owners
    firsts, seconds = ranges(np.arange(len(owners)) + 1, lists.bounds[owners + 1])
    return owners[firsts], lists.items[firsts], lists.items[seconds]


def _topic_text(words: list[str]) -> str:
    """Return a topic's words joined by spaces, with underscores inside each phrase."""
    return " ".join(map("_".join, map(str.split, words)))
