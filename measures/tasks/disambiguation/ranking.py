"""Ranks the senses of a word, picks one for each instance of a file, and marks the picks."""

import math
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

from corpus_engine import InputError, SourceError
from corpus_engine.paths import PathLike, file_checksum
from corpus_engine.protocols import Progress, Source
from corpus_engine.sources import SourceLike, as_source
from corpus_engine.units import DOCUMENT
from measures.experiments import experiment
from measures.ontology import Ontology, Sense, UnknownTerm
from measures.ontology.concepts import POS_NAMES, is_english
from measures.results import Row, Table
from measures.scorers.cooccurrence import require_joint_counts
from measures.settings import Settings
from measures.tasks.disambiguation import evidence, paper
from measures.tasks.disambiguation.documents import (
    Gold,
    Knowledge,
    TaggedTexts,
    TextWord,
    Verdict,
    Words,
    read_documents,
    read_gold,
    read_text,
)

METHODS = {"evidence": evidence.judge, "paper": paper.judge}
MAX_KEYWORDS = 200
MAX_CONTEXT = 1_000_000
"""In characters."""

_RANK_COLUMNS = ("word", "rank", "sense", "sense_key", "score", "favoured_by", "definition", "note")
_PICK_COLUMNS = (
    "id",
    "sense_key",
    "lemma",
    "pos",
    "sense",
    "score",
    "favoured_by",
    "correct",
    "note",
)

Ranking = list[tuple[Sense, Verdict]]


class Choices(Table):
    """A row for each instance. With gold keys, `quality` has the accuracy by part of speech."""

    quality: Table | None = None


@experiment
def disambiguate(
    words: str | Iterable[str],
    context: str | Iterable[str] = "",
    source: SourceLike = None,
    *,
    pos: str | None = None,
    method: str = "evidence",
    unit: str | None = None,
    **options: Any,
) -> Table:
    """Return a row for each sense of a word, best first. Several words are each other's context.

    `context` is a text or its tokens. `pos` is noun, verb, adjective or adverb. `options` are the
    fields of `Settings`.
    """
    keywords = list(dict.fromkeys(_as_texts(words, "words")))
    text = " ".join(_as_texts(context, "context"))
    _check_limits(keywords, text)
    knowledge, part = open_knowledge(method, source, unit, options), _pos_letter(pos)
    ontology = knowledge.ontology
    document = read_text(text, keywords, knowledge, part)
    if not any(word.senses for word in document):
        ontology.resolve(keywords[0], part)
    ranked = {target.id: ranking for target, ranking in rank_senses([document], knowledge, method)}
    rows: list[Row] = []
    for word in keywords:
        for number, (sense, verdict) in enumerate(ranked[word], 1):
            cells = {"word": word, "rank": number, "definition": _definition(sense, ontology)}
            rows.append(cells | _sense_cells(sense, verdict, ontology))
        if not ranked[word]:
            rows.append({"word": word} | _no_answer(word, part, ontology))
    rows = [{name: row.get(name) for name in _RANK_COLUMNS} for row in rows]
    return Table(rows, _RANK_COLUMNS, _provenance(knowledge, method))


@experiment
def disambiguate_file(
    file: PathLike | TaggedTexts,
    source: SourceLike = None,
    *,
    gold: PathLike | Gold | None = None,
    summary: bool = False,
    method: str = "evidence",
    unit: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Choices:
    """Return the best sense of each instance of an all-words XML file, in the file's order.

    `file` may also be texts of sentences of (text, lemma, tag, id), and `gold` a dict of each id's
    keys. With `summary`, the rows are those of `quality`.
    """
    if summary and gold is None:
        raise InputError("`summary` needs the right keys. Name them with `gold`.")
    knowledge = open_knowledge(method, source, unit, options)
    ontology, provenance = knowledge.ontology, _provenance(knowledge, method)
    documents, right = read_documents(file, knowledge), {}
    if isinstance(gold, str | os.PathLike):
        keys, facts = read_gold(gold, knowledge.settings.encoding)
        right = _right_answers(keys, os.fspath(gold), documents, ontology)
        provenance |= facts
    elif gold is not None:
        right = _right_answers(gold, "the dict", documents, ontology)
    if isinstance(file, str | os.PathLike):
        provenance["inputs"] = {os.fspath(file): file_checksum(file), **provenance["inputs"]}
    columns = [name for name in _PICK_COLUMNS if right or name != "correct"]
    rows, marked = [], []
    for target, ranking in rank_senses(documents, knowledge, method, progress):
        row: Row = {"id": target.id, "lemma": target.lemma, "pos": POS_NAMES.get(target.pos or "")}
        if ranking:
            row |= _sense_cells(*ranking[0], ontology)
        else:
            row |= _no_answer(target.lemma, None, ontology)
        if target.id in right:
            credit = mark_answer(target, ranking[0][0] if ranking else None, right[target.id])
            marked.append((target, credit))
            row["correct"] = bool(credit.accuracy)
        rows.append({name: row.get(name) for name in columns})
    quality = accuracy_rows(marked)
    choices = Choices(quality, None, provenance) if summary else Choices(rows, columns, provenance)
    choices.quality = Table(quality, provenance=provenance) if marked else None
    return choices


def open_knowledge(
    method: str, source: SourceLike, unit: str | None, options: dict[str, Any]
) -> Knowledge:
    """Open the source and the ontology. By default `evidence` counts English inflections."""
    if method not in METHODS:
        raise InputError(f'"{method}" is not a method. Use {" or ".join(METHODS)}.')
    opened = as_source(source, unit)
    if unit is None:
        opened = in_default_unit(opened, method)
    require_joint_counts(opened, "disambiguation")
    settings = Settings.for_source(opened, **options)
    ontology = settings.ontologies[0]
    languages = [settings.language, *([] if ontology is None else [ontology.language])]
    if method == "evidence" and "forms" not in options and all(map(is_english, languages)):
        settings = replace(settings, forms="inflected")
    return Knowledge(opened, settings)


def in_default_unit(source: Source, method: str) -> Source:
    """Return the source in passages if it counts documents, can do both, and the method gains."""
    if method == "evidence" and source.unit == DOCUMENT:
        with suppress(SourceError):
            return source.with_unit("passage")
    return source


def rank_senses(
    documents: Sequence[Words],
    knowledge: Knowledge,
    method: str,
    progress: Progress | None = None,
) -> list[tuple[TextWord, Ranking]]:
    """Return each target with its senses, best first. The earlier wins a tie; `nan` is last."""
    targets = [word for document in documents for word in document if word.id is not None]
    ranked = []
    for target, verdicts in zip(targets, METHODS[method](documents, knowledge), strict=True):
        ranking = list(zip(target.senses, verdicts, strict=True))
        ranking.sort(key=lambda each: math.inf if math.isnan(each[1].score) else -each[1].score)
        ranked.append((target, ranking))
        if progress:
            progress(len(ranked), len(targets))
    return ranked


class Mark(NamedTuple):
    """One instance's credit, from 0 to 1, for our answer and for each baseline."""

    accuracy: float
    first_sense: float
    chance: float


def right_senses(target: TextWord, keys: Iterable[str], ontology: Ontology) -> list[Sense]:
    """Return the candidates that the keys name. A key may be any identifier of the concept."""
    concepts = {concept for key in keys for concept in ontology.identify(key)}
    return [sense for sense in target.senses if sense.concept in concepts]


def mark_answer(target: TextWord, chosen: Sense | None, right: list[Sense]) -> Mark:
    """Return an answer's credit. No answer is a wrong one, so accuracy equals F1."""
    if not right:
        return Mark(0.0, 0.0, 0.0)
    chance = len(right) / len(target.senses)
    return Mark(float(chosen in right), float(target.senses[0] in right), chance)


def mean_mark(marks: Iterable[Mark]) -> Mark:
    """Return the mean credit for our answers and for each baseline."""
    return Mark(*map(fmean, zip(*marks, strict=True)))


def accuracy_rows(marked: list[tuple[TextWord, Mark]]) -> list[Row]:
    """Return the mean marks for each part of speech, and for all."""
    groups = {name: [m for w, m in marked if w.pos == pos] for pos, name in POS_NAMES.items()}
    groups["all"] = [each for _, each in marked]
    return [
        {"pos": name, "instances": len(marks), **mean_mark(marks)._asdict()}
        for name, marks in groups.items()
        if marks
    ]


def _as_texts(value: Any, name: str) -> list[str]:
    """Return one string or several as a list, or refuse anything else by the argument's name."""
    texts = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    for text in texts:
        if not isinstance(text, str):
            raise InputError(f"the {name} must be a string or strings, and {text!r} is not one.")
    return texts


def _check_limits(keywords: list[str], context: str) -> None:
    """Refuse no keywords, an empty one, too many, or too long a context."""
    if not keywords or not all(word.strip() for word in keywords):
        raise InputError("give a word to disambiguate, or several keywords, none of them empty.")
    if len(keywords) > MAX_KEYWORDS:
        raise InputError(f"{len(keywords):,} keywords are past the limit of {MAX_KEYWORDS}.")
    if len(context) > MAX_CONTEXT:
        raise InputError(f"the context is past the limit of {MAX_CONTEXT:,} characters. Cut it.")


def _pos_letter(pos: str | None) -> str | None:
    """Return WordNet's letter for a part of speech such as `noun` or `adj`, or refuse it."""
    for letter, name in POS_NAMES.items():
        if str(pos).lower() in (letter, name, name[:3]):
            return letter
    if pos:
        raise InputError(f'"{pos}" is not a part of speech. Use {", ".join(POS_NAMES.values())}.')
    return None


def _right_answers(
    keys: Gold, name: str, documents: list[Words], ontology: Ontology
) -> dict[str | None, list[Sense]]:
    """Return by instance its right senses, or raise an error if the keys are another file's."""
    listed = [word for document in documents for word in document if word.id in keys]
    right = {
        word.id: right_senses(word, _as_texts(keys[word.id or ""], "keys"), ontology)
        for word in listed
    }
    # The test sets all number their instances alike, so the wrong file would share many ids.
    fitting = sum(map(bool, right.values()))
    if 2 * fitting <= len(right):
        raise InputError(
            f"{name} is not the gold of this file in {ontology.name}: it has {len(right):,} of its "
            f"ids, and a sense of the word for {fitting:,} of those. Check both paths."
        )
    return right


def _sense_cells(sense: Sense, verdict: Verdict, ontology: Ontology) -> Row:
    """Return the part of a row that names a sense and gives its score."""
    return {
        "sense": ontology.id(sense.concept),
        "sense_key": sense.key,
        "score": verdict.score,
        "favoured_by": ", ".join(verdict.favoured_by),
        "note": verdict.note,
    }


def _no_answer(word: str, pos: str | None, ontology: Ontology) -> Row:
    """Return the part of a row that says why a word has no senses."""
    note = f"{word} is not in {ontology.name}"
    try:
        ontology.resolve(word, pos)
    except UnknownTerm as error:
        note = str(error)
    return {"score": math.nan, "note": note}


def _definition(sense: Sense, ontology: Ontology) -> str:
    """Return the definition, or the English one of a borrowed concept, or else the parents."""
    concept = sense.concept
    above = [label for each in ontology.context(concept) for label in ontology.labels(each)[:1]]
    english = "" if ontology.pivot is None else ontology.pivot.definition(concept)
    return ontology.definition(concept) or english or (f"under {', '.join(above)}" if above else "")


def _provenance(knowledge: Knowledge, method: str) -> dict[str, Any]:
    """Return what the answers came from: the source, the settings and the method."""
    facts = knowledge.source.provenance() | knowledge.settings.provenance()
    facts["settings"]["method"] = method
    return facts | {"inputs": {}}
