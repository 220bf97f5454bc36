"""Both papers' experiments on any source, beside the figures that they published."""

import logging
import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from io import BytesIO
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from corpus_engine import InputError, SourceError
from corpus_engine.protocols import Progress, Source
from corpus_engine.sources import SourceLike, as_source
from measures.arrays import oriented
from measures.evaluation.benchmarks import builtin_caveat, load_benchmark
from measures.evaluation.correlation import floored, pearson, spearman
from measures.experiments import experiment
from measures.ontology import Sense
from measures.ontology.formats.opening import xml_batches
from measures.ontology.wordnet import nltk_corpus
from measures.results import Row, Table
from measures.scorers.cooccurrence import is_frequency_list
from measures.scoring import Run
from measures.settings import Settings
from measures.tasks.disambiguation.documents import Knowledge, Words, tagged_word
from measures.tasks.disambiguation.ranking import (
    Mark,
    mark_answer,
    mean_mark,
    open_knowledge,
    rank_senses,
    right_senses,
)

# Sánchez, Batet, Valls and Gibert, on Bing in 2009.
_MC28 = {
    "resnik-ir": 0.403,
    "lin-ir": 0.357,
    "jcn-ir": 0.364,
    "lin-cic": 0.665,
    "jcn-cic": 0.678,
    "pmi": 0.376,
    "log-scp": 0.486,
    "pmi-cic": 0.455,
    "scp-cic": 0.739,
}
# Gracia and Mena, on Exalead, the best of their seven engines.
_GM30 = {"relweb": 0.78}
# Their table 3: Yahoo!, and ten sentences a noun.
_SEMCOR = {
    "glass": Mark(0.30, 0.30, 0.14),
    "earth": Mark(0.60, 0.60, 0.14),
    "plant": Mark(0.80, 0.40, 0.25),
}
_SEMCOR_MEAN = Mark(0.57, 0.43, 0.18)
_MENTION = re.compile(f"lemma=.(?:{'|'.join(_SEMCOR)})".encode())
_UNITS_AND_FORMS = (("document", "exact"), ("passage", "exact"), ("passage", "inflected"))

_AnswerKey: TypeAlias = dict[str | None, list[Sense]]
"""The right senses of each target, by its id."""


class _Figure(NamedTuple):
    """One of a paper's figures beside ours."""

    benchmark: str
    statistic: str
    measure: str
    paper: float
    value: float
    pairs: int
    """How many items were scored."""
    finite: int
    """How many of them got a finite score."""
    missing: int = 0
    """How many of them need a count that the source lacks. With any, there is no `value`."""


_COLUMNS = (*_Figure._fields[:3], "unit", "forms", *_Figure._fields[3:])


class Reproduction(Table):
    """A row for each published figure and way of counting. As text, it is laid out as a paper's."""

    def to_text(self) -> str:
        tables: dict[str, dict[str, Row]] = {}
        for row in self:
            title = f"{row['benchmark']}, {row['statistic']} (finite of {row['pairs']:,})"
            lines = tables.setdefault(title, {})
            way = row["unit"] + ("" if row["forms"] == "exact" else f", {row['forms']}")
            ours = "lacks counts" if row["missing"] else f"{row['value']:.3f} ({row['finite']:,})"
            for name, cell in (("paper", f"{row['paper']:.3f}"), (way, ours)):
                lines.setdefault(name, {title: name})[row["measure"]] = cell
        return "\n".join(Table(lines.values()).to_text() for lines in tables.values())


@experiment
def reproduce(
    source: SourceLike = None,
    *,
    unit: str | None = None,
    semcor: bool = False,
    progress: Progress | None = None,
) -> Reproduction:
    """Return the papers' figures and ours: in documents, in passages, and with inflections.

    With `unit`, that unit alone. A unit that the source cannot count is left out, and
    `provenance["skipped"]` says why. `semcor` adds the disambiguation experiment.
    """
    opened, log = as_source(source, unit), logging.getLogger("hitcount")
    if is_frequency_list(opened):
        raise InputError(
            f"the papers count terms together, which {opened.name} cannot. Use an index."
        )
    ways = [(opened.unit, "exact"), (opened.unit, "inflected")] if unit else _UNITS_AND_FORMS
    sources, skipped = {}, {}
    for name, forms in ways:
        try:
            sources[name, forms] = opened.with_unit(name)
        except SourceError as error:
            skipped[name] = str(error)
    sources = sources or {(opened.unit, forms): opened for forms in ("exact", "inflected")}
    experiments: list[Callable[[Source, str], Iterator[_Figure]]] = [
        partial(_word_pair_figures, "mc28", "pearson", _MC28),
        partial(_word_pair_figures, "gm30", "spearman", _GM30),
    ]
    if semcor:
        experiments.append(_semcor_figures)
    runs = list(product(experiments, sources.items()))
    rows = []
    for done, (run, ((_, forms), counted)) in enumerate(runs, 1):
        for figure in run(counted, forms):
            cells = figure._asdict() | {"unit": counted.unit, "forms": forms}
            rows.append({name: cells[name] for name in _COLUMNS})
        if progress:
            progress(done, len(runs))
    provenance = opened.provenance() | Settings().provenance()
    provenance |= {
        "totals": {each.unit: each.total for each in sources.values()},
        "skipped": skipped,
    }
    for name, reason in skipped.items():
        log.info("no %s rows: %s", name, reason)
    if caveat := builtin_caveat(provenance):
        provenance["note"] = caveat
        log.warning(caveat)
    return Reproduction(rows, _COLUMNS, provenance)


def _word_pair_figures(
    name: str, statistic: str, published: Mapping[str, float], source: Source, forms: str
) -> Iterator[_Figure]:
    """Yield our correlation on a benchmark for each measure that a paper published."""
    benchmark = load_benchmark(name)
    correlate = {"pearson": pearson, "spearman": spearman}[statistic]
    run = Run(list(published), source, None, {"forms": forms, "language": "en"})
    for scores in run.scores(benchmark.pairs):
        measure, finite, missing = scores.measure, np.isfinite(scores.values), scores.missing.sum()
        # As in the papers, a formula's finite value stands even where a joint count is 0.
        kept = floored(oriented(scores.values, distance=measure.distance, no_evidence=~finite))
        value = math.nan if missing else correlate(kept, benchmark.ratings)
        counts = len(finite), int(finite.sum()), int(missing)
        yield _Figure(name, statistic, measure.name, published[measure.name], value, *counts)


def _semcor_figures(source: Source, forms: str) -> Iterator[_Figure]:
    """Yield our disambiguation accuracies on all that SemCor has of each noun, and their mean."""
    knowledge = open_knowledge("paper", source, None, {"forms": forms, "language": "en"})
    key: _AnswerKey = {}
    sentences = [_read_sentence(each, knowledge, key) for each in _semcor_sentences()]
    marks: dict[str, list[Mark]] = {noun: [] for noun in _SEMCOR}
    finite = dict.fromkeys(_SEMCOR, 0)
    for target, ((sense, verdict), *_) in rank_senses(sentences, knowledge, "paper"):
        marks[target.lemma].append(mark_answer(target, sense, key[target.id]))
        finite[target.lemma] += math.isfinite(verdict.score)
    means = {noun: mean_mark(own) for noun, own in marks.items() if own}
    for noun, mean in means.items():
        yield from _accuracy_figures(noun, _SEMCOR[noun], mean, len(marks[noun]), finite[noun])
    if len(means) == len(_SEMCOR):
        mean = mean_mark(means.values())
        yield from _accuracy_figures("mean", _SEMCOR_MEAN, mean, len(key), sum(finite.values()))


def _accuracy_figures(
    name: str, published: Mark, ours: Mark, instances: int, finite: int
) -> Iterator[_Figure]:
    """Yield the accuracy of `rel`, which scored `finite` instances, and of the two baselines."""
    answered = {"rel": finite, "first sense": instances, "chance": instances}
    for (method, count), paper, value in zip(answered.items(), published, ours, strict=True):
        yield _Figure(f"semcor-{name}", "accuracy", method, paper, value, instances, count)


def _read_sentence(element: Any, knowledge: Knowledge, key: _AnswerKey) -> Words:
    """Return a sentence whose targets are the three nouns, and add their senses to the key."""
    words = []
    for each in element.iter("wf", "punc"):
        text = (each.text or "").replace("_", " ")
        # The lemma of a name is its class, such as `person`.
        lemma = text if each.get("pn") else each.get("lemma", text)
        id = str(len(key)) if lemma in _SEMCOR else None
        word = tagged_word((text, lemma, each.get("pos"), id), 0, knowledge)
        tags = [f"{lemma}%{sense}" for sense in each.get("lexsn", "").split(";")]
        if id and word.pos == "n" and (senses := right_senses(word, tags, knowledge.ontology)):
            key[id] = senses
        words.append(word if id in key else word._replace(id=None, senses=()))
    return words


def _semcor_sentences() -> Iterator[Any]:
    """Yield the XML of each sentence with one of the nouns. NLTK's reader needs its WordNet too."""
    with nltk_corpus("semcor") as folder:
        if folder is None:
            raise InputError("NLTK has no SemCor installed. Try python -m nltk.downloader semcor.")
        parts = (part / "tagfiles" for part in folder.iterdir() if part.name.startswith("brown"))
        for file in sorted((file for part in parts for file in part.iterdir()), key=str):
            content = file.read_bytes()
            try:
                roots = list(xml_batches(BytesIO(content))) if _MENTION.search(content) else []
            except SyntaxError as error:
                message = f"{file} cannot be parsed: {error}. Install SemCor again."
                raise InputError(message) from None
            for sentence in (each for root in roots for each in root.iter("s")):
                if any(word.get("lemma") in _SEMCOR for word in sentence.iter("wf")):
                    yield sentence
