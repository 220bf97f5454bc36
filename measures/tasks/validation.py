"""Judges mappings between two ontologies, and with a reference, how good that judgement is."""

import math
import os
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import chain, compress, product
from numbers import Real
from typing import NamedTuple

import numpy as np

from corpus_engine.analysis import tokens
from corpus_engine.errors import InputError
from corpus_engine.outputs import check_output, writing
from corpus_engine.paths import PathLike
from corpus_engine.protocols import Progress, Source
from corpus_engine.sources import SourceLike, as_source
from corpus_engine.tabular import Columns, input_facts
from measures.arrays import Floats, GroupBy, Lists, Mask, distinct_pairs, factorize
from measures.experiments import experiment, note_rows
from measures.ontology import Ontology, OntologyLike, load_ontology
from measures.results import Row, Table
from measures.scoring import Run
from measures.settings import NO_ONTOLOGY, log_loading_notes
from measures.tasks.mapping_evidence import Examiner, confidence
from measures.tasks.mappings import (
    BROAD,
    EXACT,
    NARROW,
    MappedPair,
    MappedTerm,
    Mapping,
    MappingSet,
    MappingsLike,
    read_mappings,
    resolve_terms,
    to_sssom,
    words_of,
)

THRESHOLDS = {"evidence": 0.5, "paper": 0.19}
"""By method, the least value of a valid mapping."""
COLUMNS = ("subject", "object", "value", "valid", "subject_label", "object_label", "rel", "note")
SSSOM_SUFFIXES = (".tsv", ".txt", ".sssom")
_PAIRS_AT_ONCE = 20_000
_FOLDS = 5
_NO_COUNT = "the source failed to give a count"


class Judgement(NamedTuple):
    """The confidence in a mapping, the `rel` of its terms, and a note."""

    value: float = math.nan
    rel: float = math.nan
    note: str = ""


class Validation(Table):
    """A row for each mapping."""

    quality: Table | None = None
    """With a reference: accuracy, precision, recall and AUC, at each threshold of interest."""
    is_summary = False

    @property
    def table(self) -> Table:
        """The rows that the command prints: with `summary`, those of `quality`."""
        return self.quality if self.is_summary and self.quality else self


@experiment
def validate(
    mappings: MappingsLike,
    left: OntologyLike,
    right: OntologyLike,
    source: SourceLike = None,
    *,
    method: str = "evidence",
    threshold: float | None = None,
    reference: MappingsLike | None = None,
    summary: bool = False,
    sssom: PathLike | None = None,
    force: bool = False,
    unit: str | None = None,
    language: str = "en",
    columns: Columns = None,
    encoding: str | None = None,
    progress: Progress | None = None,
) -> Validation:
    """Return a row for each mapping, in input order. One that cannot be judged has `valid` None.

    `mappings` and `reference` are files, or pairs of a term in `left` and a term in `right`.
    `reference` lists the true mappings, and `summary` makes the report on them the `.table`.
    `sssom` is a file to write the judged mappings to.
    """
    if method not in THRESHOLDS:
        raise InputError(f'"{method}" is not a method. Use {" or ".join(THRESHOLDS)}.')
    threshold = THRESHOLDS[method] if threshold is None else threshold
    if not isinstance(threshold, Real) or not 0 <= threshold <= 1:
        raise InputError(f"`threshold` cannot be {threshold}. Use a number from 0 to 1.")
    if summary and reference is None:
        raise InputError("`summary` needs the true mappings. Name them with `reference`.")
    source = as_source(source, unit)
    ontologies = _load_both(left, right, language, encoding)
    named = (mappings, reference, left, right, source.location)
    inputs = [each for each in named if isinstance(each, str | os.PathLike)]
    if sssom is not None:
        check_output(sssom, force=force, inputs=inputs, suffixes=SSSOM_SUFFIXES)
    given = read_mappings(mappings, columns, encoding)
    true = None if reference is None else read_mappings(reference, None, encoding)
    read = {name: each for name, each in (("mappings", given), ("reference", true)) if each}
    for name, each in read.items():
        note_rows(name, each.plain())
    mapped = resolve_terms(given, *ontologies)
    judgements = _judge(given.mappings, mapped, ontologies, source, method, progress)
    rows = [
        _mapping_row(*pair, each, threshold) for pair, each in zip(mapped, judgements, strict=True)
    ]
    facts = source.provenance() | input_facts(*filter(None, (e.origin for e in read.values())))
    facts["settings"] = {"method": method, "threshold": threshold, "language": language}
    facts["left"], facts["right"] = (ontology.provenance() for ontology in ontologies)
    table = Validation(rows, COLUMNS, facts)
    if true is not None:
        truth = _in_reference(given, mapped, true, resolve_terms(true, *ontologies))
        for row, is_true in zip(table, truth.tolist(), strict=True):
            row["reference"] = is_true
        table.columns.insert(table.columns.index("valid") + 1, "reference")
        values = np.array(table.column("value"), float)
        table.quality = Table(_quality_rows(values, threshold, mapped, truth), provenance=facts)
        table.provenance["quality"], table.is_summary = list(table.quality), summary
    if sssom is not None:
        with writing(sssom, force=force, inputs=inputs) as scratch:
            scratch.write_bytes(to_sssom(given, mapped, table).encode(errors="replace"))
    return table


def _load_both(
    left: OntologyLike, right: OntologyLike, language: str, encoding: str | None
) -> tuple[Ontology, Ontology]:
    """Load both sides, once if they are the same, and tell the user what loading found."""
    loaded = {name: load_ontology(name, language, encoding=encoding) for name in (left, right)}
    for name, ontology in loaded.items():
        if ontology is not name:
            log_loading_notes(ontology)
    return loaded[left], loaded[right]


def _judge(
    mappings: list[Mapping],
    mapped: list[MappedPair],
    ontologies: tuple[Ontology, Ontology],
    source: Source,
    method: str,
    progress: Progress | None,
) -> list[Judgement]:
    """Return each mapping's judgement: that of its best reading, if it has several."""
    examiner = Examiner(*ontologies) if method == "evidence" else None
    senses, generalisations = cache(MappedTerm.senses), cache(MappedTerm.generalisations)
    judgements = [_without_evidence(mapping, bool(examiner)) for mapping in mappings]
    owners: list[int] = []
    term_pairs: list[MappedPair] = []
    for at, (mapping, (subject, object)) in enumerate(zip(mappings, mapped, strict=True)):
        if not judgements[at].note:
            # A term is narrower than whatever a generalisation of it equals.
            relation = mapping.relation if examiner else None
            subjects = (generalisations if relation == BROAD else senses)(subject)
            objects = (generalisations if relation == NARROW else senses)(object)
            is_turned = subject.ontology is not ontologies[0]
            term_pairs += product(objects, subjects) if is_turned else product(subjects, objects)
            owners += [at] * (len(term_pairs) - len(owners))
        if len(term_pairs) >= _PAIRS_AT_ONCE or (term_pairs and at + 1 == len(mappings)):
            for owner, found in _best_readings(owners, term_pairs, source, examiner):
                judgements[owner] = found
            owners, term_pairs = [], []
            if progress:
                progress(at + 1, len(mappings))
    return judgements


def _without_evidence(mapping: Mapping, needs_relation: bool) -> Judgement:
    """Return the judgement, with a note, of a mapping that evidence cannot settle; or a blank."""
    if mapping.is_trivial:
        return Judgement(1.0, note=f"everything is under {mapping.object}")
    if mapping.negated or (mapping.relation is None and needs_relation):
        claim = f"not {mapping.predicate}" if mapping.negated else mapping.predicate
        note = f'"{claim}" is neither an equivalence nor a subsumption, so it is not judged'
        return Judgement(note=note)
    return Judgement()


def _best_readings(
    owners: list[int], term_pairs: list[MappedPair], source: Source, examiner: Examiner | None
) -> Iterator[tuple[int, Judgement]]:
    """Yield each mapping's number with the judgement of its best pair, by evidence or by `rel`.

    `owners` has the mapping of each pair, in rising order.
    """

    def best_rows(values: Floats) -> list[int]:
        """Return for each mapping its first pair with the highest value. `nan` comes last."""
        return np.lexsort((-values, np.array(owners)))[np.diff(owners, prepend=-1) != 0].tolist()

    if examiner is None:
        related = relatedness(term_pairs, source)
        # A reading with no count might have been the best, so it leaves no answer.
        for at in best_rows(np.array([math.inf if n == _NO_COUNT else r for r, n in related])):
            yield owners[at], Judgement(related[at][0], *related[at])
        return
    is_property = cache(lambda term: term.is_property)
    kinds = np.array([*map(is_property, chain.from_iterable(term_pairs))], float)
    is_mixed = kinds[::2] + kinds[1::2] == 1
    values = np.where(is_mixed, 0, confidence(examiner.evidence(term_pairs)))
    best = best_rows(values)  # `rel` has no part in the value, so only these need it.
    for at, (rel, note) in zip(
        best, relatedness([term_pairs[at] for at in best], source), strict=True
    ):
        remark = f"{note} for rel" if note == _NO_COUNT else ""
        remark = "only one of the two is a property" if is_mixed[at] else remark
        yield owners[at], Judgement(float(values[at]), rel, remark)


def _mapping_row(
    subject: MappedTerm, object: MappedTerm, judgement: Judgement, threshold: float
) -> Row:
    """Return the row of one judged mapping."""
    value, rel, note = judgement
    notes = [
        term.note or f"{term.given} has no word"
        for term in (subject, object)
        if term.note or not words_of(term.label)
    ]
    return {
        "subject": subject.given,
        "object": object.given,
        "value": value,
        "valid": None if math.isnan(value) else value >= threshold,
        "subject_label": subject.label,
        "object_label": object.label,
        "rel": rel,
        "note": "; ".join([*notes, note] if note else notes),
    }


def relatedness(term_pairs: Sequence[MappedPair], source: Source) -> list[tuple[float, str]]:
    """Return each pair's `rel` with a note. Words stand in for labels that the corpus lacks."""
    name = cache(lambda term: term.ontology.id(term.concepts[0]) if term.concepts else term.label)
    # The ontologies are loaded, and in any language but English the settings would drop WordNet.
    options = {
        "ontology": term_pairs[0][0].ontology,
        "right": term_pairs[0][1].ontology,
        "language": "en",
    }
    pairs = [(name(left), name(right)) for left, right in term_pairs]
    values, missing = _scores(Run("rel", source, None, options), pairs)
    unseen = np.isnan(values) & ~missing
    values[unseen], missing[unseen] = _rel_of_words(
        [*compress(term_pairs, unseen.tolist())], source
    )
    notes = np.full(len(term_pairs), "", object)
    notes[unseen] = "the source lacks a label, so its words were counted"
    notes[np.isnan(values)] = "the source has no counts for the labels or their words"
    values[missing], notes[missing] = math.nan, _NO_COUNT
    return [*zip(values.tolist(), notes.tolist(), strict=True)]


def _scores(run: Run, pairs: list[tuple[str, str]]) -> tuple[Floats, Mask]:
    """Return the score of each pair, and whether the source failed to give one of its counts."""
    scored = [(scorer.values, scorer.missing) for _, (scorer,) in run.batches(pairs)]
    values, missing = zip((np.empty(0), np.empty(0, bool)), *scored, strict=True)
    return np.concatenate(values), np.concatenate(missing)


def _rel_of_words(term_pairs: list[MappedPair], source: Source) -> tuple[Floats, Mask]:
    """Return a stand-in for each pair's `rel`, and whether the source failed to give a count.

    It is the mean, over the words of both labels, of the best `relweb` with a word of the other.
    """
    labels = [
        words_of(term.label, source.token_rule) for term_pair in term_pairs for term in term_pair
    ]
    words, numbers = factorize(chain.from_iterable(labels))
    places = Lists(np.cumsum([0, *map(len, labels)]), np.arange(len(numbers)))
    lefts = np.arange(0, len(labels), 2)
    owners, a, b = places.cross(lefts, lefts + 1)
    first, second, pair_of = distinct_pairs(numbers[a], numbers[b])
    relweb, missing, differ = np.ones(len(first)), np.zeros(len(first), bool), first != second
    texts = np.array(words, object)
    asked = [*zip(texts[first[differ]], texts[second[differ]], strict=True)]
    run = Run("relweb", source, None, {"ontology": NO_ONTOLOGY})
    relweb[differ], missing[differ] = _scores(run, asked)
    best = GroupBy(np.append(a, b), len(numbers)).best(np.tile(relweb[pair_of], 2))
    known = ~np.isnan(best)
    means = GroupBy(places.owners[known] // 2, len(term_pairs)).mean(best[known])
    return means, GroupBy(owners, len(term_pairs)).any(missing[pair_of])


def _in_reference(
    given: MappingSet, mapped: list[MappedPair], true: MappingSet, true_mapped: list[MappedPair]
) -> Mask:
    """Return which mappings the reference has, however it spells and orders their terms."""
    known = {
        claim
        for mapping, pair in zip(true.mappings, true_mapped, strict=True)
        for claim in _claims(true, mapping, pair)
    }
    listed = zip(given.mappings, mapped, strict=True)
    return np.array([not known.isdisjoint(_claims(given, *each)) for each in listed], bool)


def _claims(names: MappingSet, mapping: Mapping, mapped: MappedPair) -> Iterator[Hashable]:
    """Yield what a mapping may claim, in a form that is the same for every spelling."""

    def meanings(term: MappedTerm) -> list[Hashable]:
        """Return a term's concepts, or its name in full if the ontology lacks it."""
        return [(term.ontology.checksum, c) for c in term.concepts] or [names.expand(term.given)]

    subjects, objects = map(meanings, mapped)
    for subject, object in () if mapping.negated else product(subjects, objects):
        if mapping.relation == EXACT:
            yield frozenset((subject, object))
        elif mapping.relation:
            yield (subject, object) if mapping.relation == BROAD else (object, subject)
        else:
            yield subject, mapping.predicate, object


def _quality_rows(
    values: Floats, threshold: float, mapped: list[MappedPair], truth: Mask
) -> list[Row]:
    """Return a row each for the threshold in use, the calibrated one and the plain baseline."""
    equal = np.array([have_equal_labels(*pair) for pair in mapped], bool)
    rules = {"in use": (threshold, values, values >= threshold)}
    best = best_threshold(values, truth)
    if min(truth.sum(), (~truth).sum()) >= 2 and not math.isnan(best):
        rules["calibrated"] = best, values, _cross_validate(values, truth)
    rules["equal labels"] = math.nan, equal.astype(float), equal
    return [
        {"rule": rule, "threshold": cut, **quality(scores, accepted, truth)}
        for rule, (cut, scores, accepted) in rules.items()
    ]


def have_equal_labels(a: MappedTerm, b: MappedTerm) -> bool:
    """Return whether the preferred labels have the same tokens."""
    return bool(tokens(a.label)) and tokens(a.label) == tokens(b.label)


def quality(values: Floats, accepted: Mask, truth: Mask) -> Row:
    """Return accuracy, precision, recall and AUC. A mapping with no score is ranked last."""
    hits = int((accepted & truth).sum())
    return {
        "mappings": len(truth),
        "true": int(truth.sum()),
        "accuracy": _ratio((accepted == truth).sum(), len(truth)),
        "precision": _ratio(hits, accepted.sum()),
        "recall": _ratio(hits, truth.sum()),
        "auc": auc(values, truth),
    }


def auc(values: Floats, truth: Mask) -> float:
    """Return the chance that a true mapping scores above a wrong one. A tie counts half."""
    values = np.where(np.isnan(values), -np.inf, values)
    true, wrong = values[truth], np.sort(values[~truth])
    below = np.searchsorted(wrong, true, "left") + np.searchsorted(wrong, true, "right")
    return _ratio(below.sum() / 2, len(true) * len(wrong))


def best_threshold(values: Floats, truth: Mask) -> float:
    """Return the most accurate threshold, or `nan` unless true and wrong mappings have scores."""
    scored = ~np.isnan(values)
    levels, level = np.unique(values[scored], return_inverse=True)
    if truth[scored].all() or not truth[scored].any():
        return math.nan
    gains = np.bincount(level, np.where(truth[scored], -1, 1))
    cuts = [levels[0], *(levels[:-1] + levels[1:]) / 2, np.nextafter(levels[-1], np.inf)]
    return float(cuts[np.argmax(np.cumsum([0, *gains]))])


def _cross_validate(values: Floats, truth: Mask) -> Mask:
    """Return each mapping's verdict at the threshold that is best for the other folds."""
    folds = np.empty(len(values), int)
    shuffled = np.random.default_rng(0).permutation(len(values))
    folds[shuffled[np.argsort(truth[shuffled], kind="stable")]] = np.arange(len(values)) % _FOLDS
    thresholds = [best_threshold(values[folds != k], truth[folds != k]) for k in range(_FOLDS)]
    return values >= np.array(thresholds)[folds]


def _ratio(part: float, whole: float) -> float:
    """Return `part / whole`, or `nan` if the whole is 0."""
    return float(part / whole) if whole else math.nan
