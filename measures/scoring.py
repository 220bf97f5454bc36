"""`score` and `explain` for pairs and sets of terms, and the `Run` behind each call that scores."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from corpus_engine import InputError
from corpus_engine.protocols import Progress, Source
from corpus_engine.sources import SourceLike, as_source
from measures import formulas
from measures.arrays import Floats, Ints, Mask, factorize, oriented, where_true
from measures.batch import Batch, Measure, Scorer
from measures.catalogue import Measures, choose
from measures.experiments import experiment, note_rows
from measures.explanations import Explanations
from measures.results import Row, Table
from measures.scorers.cooccurrence import require_joint_counts
from measures.settings import Settings

if TYPE_CHECKING:
    from corpus_engine.tabular import Columns

Pairs: TypeAlias = Iterable[Sequence[str]] | str | os.PathLike[str]

COLUMNS = ("a", "b", "measure", "value", "note", "support")
PAIRS_AT_ONCE = 20_000
"""The size of a batch, which bounds the memory of a run."""
_LARGEST_MULTIPLE = 5
"""A batch of few terms may have this many times as many pairs."""
_EXPLAINED_AT_ONCE = 100
"""Explaining a pair searches its batch, so those batches are small."""
_MOST_REMARKS = 6


def score(
    a: str, b: str, measures: Measures = None, source: SourceLike = None, **options: Any
) -> Table:
    """Return a row for each measure on one pair. The keywords are those of `score_pairs`."""
    return score_pairs([(a, b)], measures, source, **options)


@experiment
def score_pairs(
    pairs: Pairs,
    measures: Measures = None,
    source: SourceLike = None,
    *,
    unit: str | None = None,
    columns: "Columns" = None,
    encoding: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Table:
    """Return a row for each pair and measure, in input order.

    `pairs` is pairs of terms, or a file or a data frame of them, in which `columns` picks the two.
    `options` are the fields of `Settings`.
    A pair with no answer gets `nan` and a note. `support` is the smallest count behind a score.
    """
    run = Run(measures, source, unit, file_options(pairs, columns, encoding) | options)
    listed, inputs = _read_pairs(pairs, columns, encoding)
    rows = [row for batch in run.batches(listed, progress=progress) for row in _score_rows(*batch)]
    return Table(rows, COLUMNS, run.provenance(inputs))


def explain(
    a: str, b: str, measures: Measures = None, source: SourceLike = None, **options: Any
) -> Explanations:
    """Return `score`'s rows with the subsumer that won, each count, and the formula worked out."""
    return explain_pairs([(a, b)], measures, source, **options)


@experiment
def explain_pairs(
    pairs: Pairs,
    measures: Measures = None,
    source: SourceLike = None,
    *,
    unit: str | None = None,
    columns: "Columns" = None,
    encoding: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Explanations:
    """Return the rows of `score_pairs`, each with its working."""
    run = Run(measures, source, unit, file_options(pairs, columns, encoding) | options)
    listed, inputs = _read_pairs(pairs, columns, encoding)
    rows = []
    for some, scorers in run.batches(listed, _EXPLAINED_AT_ONCE, progress):
        for at, row in enumerate(_score_rows(some, scorers)):
            pair, which = divmod(at, len(scorers))
            with np.errstate(all="ignore"):
                steps = list(dict.fromkeys(scorers[which].explain(pair)))
            row["explanation"] = "; ".join(f"{step.kind}: {step.line()}" for step in steps)
            rows.append(row | {"steps": [step._asdict() for step in steps]})
    return Explanations(rows, [*COLUMNS[:-1], "explanation", "support"], run.provenance(inputs))


@experiment
def score_sets(
    sets: Iterable[Sequence[str]],
    source: SourceLike = None,
    *,
    unit: str | None = None,
    **options: Any,
) -> Table:
    """Return a row with Cohen and Vitányi's NWD for each set of two or more terms.

    `support` is the number of units that hold the whole set. A repeated term counts once.
    """
    opened = as_source(source, unit)
    require_joint_counts(opened, "the nwd of a set")
    run = Run("nwd", opened, None, options)
    counts = run.batch_of([]).counts
    listed = [_as_set(terms, at) for at, terms in enumerate(as_rows(sets), 1)]
    members = [{counts.term(run.settings.counted_as(t)): t for t in terms} for terms in listed]
    singles = [counts.ask(np.array([*each])) for each in members]
    literals = [tuple(map(counts.literal, sorted(each, key=counts.query_text))) for each in members]
    askable = [at for at, terms in enumerate(literals) if all(terms)]
    answers = opened.lookup([literals[at] for at in askable])
    joints = dict(zip(askable, answers.hits.tolist(), strict=True))
    joint_notes = {askable[at]: note for at, note in answers.notes.items()}
    rows = []
    for at, (terms, keys) in enumerate(zip(listed, singles, strict=True)):
        hits, joint = counts.hits(keys), joints.get(at, 0.0)
        unseen = {key: members[at][key] for key in keys[hits == 0].tolist()}
        notes = [
            run.settings.why_unknown(text) or counts.why_unseen(key, text)
            for key, text in unseen.items()
        ]
        notes += [note for _, note in counts.remarks(keys)]
        notes += [joint_notes[at]] if at in joint_notes else []
        if joint > hits.min():
            notes.append("impossible counts: the set has more hits than one of its terms")
        value = _nwd_of_set(hits, joint, run)
        note = "; ".join(notes) or ("the formula is 0/0" if math.isnan(value) else "")
        row = {"terms": ", ".join(terms), "measure": "nwd", "value": value, "note": note}
        rows.append(row | {"support": _count_cell(float(np.min([joint, *hits])))})
    return Table(rows, ("terms", *COLUMNS[2:]), run.provenance())


class Scores(NamedTuple):
    """One measure on many pairs. The arrays are those of `Scorer`."""

    measure: Measure
    values: Floats
    no_evidence: Mask
    missing: Mask
    informed: Mask
    ontology_alone: Floats | None = None

    @property
    def oriented(self) -> Floats:
        """The values as they are correlated: higher for closer, and -inf for no evidence."""
        return oriented(self.values, distance=self.measure.distance, no_evidence=self.no_evidence)


class Run:
    """The source, settings and measures of one call, checked and opened. It makes the batches."""

    def __init__(
        self, measures: Measures, source: SourceLike, unit: str | None, options: dict[str, Any]
    ) -> None:
        self.source: Source = as_source(source, unit)
        self.settings = Settings.for_source(self.source, **options)
        self.measures: list[Measure] = choose(measures, self.source, self.settings)
        self._carried: dict[Any, Any] = {}

    def on(self, source: Source) -> "Run":
        """Return the same measures and settings on another source, such as a sample of this one."""
        other = copy(self)
        other.source, other._carried = source, {}
        return other

    def batch(self, texts: Sequence[str], left: Ints, right: Ints) -> Batch:
        """Return the batch in which pair `i` is `texts[left[i]]` with `texts[right[i]]`."""
        return Batch(texts, left, right, self.source, self.settings, self._carried)

    def batch_of(self, pairs: Iterable[tuple[str, str]]) -> Batch:
        """Return the batch of some pairs of texts."""
        texts, numbers = factorize(chain.from_iterable(pairs))
        return self.batch(texts, numbers[::2], numbers[1::2])

    def scorers(self, pairs: Iterable[tuple[str, str]]) -> list[Scorer]:
        """Return a scorer for each measure on one batch of pairs, with its queries queued."""
        batch = self.batch_of(pairs)
        return [measure.scorer(measure, batch) for measure in self.measures]

    def batches(
        self,
        pairs: Sequence[tuple[str, str]],
        size: int | None = None,
        progress: Progress | None = None,
    ) -> Iterator[tuple[Sequence[tuple[str, str]], list[Scorer]]]:
        """Yield some pairs at a time, which bounds the memory, with a scorer for each measure."""
        step, done = self.fitting(size or PAIRS_AT_ONCE), 0
        while done < len(pairs):
            some = pairs[done : done + step]
            # Most of the work is for each term, so pairs that share their terms stay together.
            more = some if size else pairs[done : done + _LARGEST_MULTIPLE * step]
            if len(set(chain.from_iterable(more))) <= step:
                some = more
            done += len(some)
            yield some, self.scorers(some)
            if progress:
                progress(done, len(pairs))

    def scores(
        self,
        pairs: Sequence[tuple[str, str]],
        progress: Progress | None = None,
        *,
        ontology_alone: bool = False,
    ) -> list[Scores]:
        """Return each measure's scores of one pair or more, and if asked those with no corpus."""
        parts: list[list[list[Any]]] = [[] for _ in self.measures]
        for _, scorers in self.batches(pairs, progress=progress):
            for own, scorer in zip(parts, scorers, strict=True):
                arrays = [scorer.values, scorer.no_evidence, scorer.missing, scorer.informed]
                alone = scorer.ontology_alone() if ontology_alone else None
                own.append(arrays if alone is None else [*arrays, alone])
        return [
            Scores(measure, *map(np.concatenate, zip(*own, strict=True)))
            for measure, own in zip(self.measures, parts, strict=True)
        ]

    def fitting(self, size: int) -> int:
        """Return `size`, or fewer terms if their ancestors in a deep taxonomy would fill memory."""
        if any(measure.needs_taxonomy for measure in self.measures):
            return min(size, self.settings.hierarchy.taxonomy.cache_capacity)
        return size

    def provenance(self, inputs: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Return what the scores came from. `inputs` are the `input_facts` of the files read."""
        facts = self.source.provenance() | self.settings.provenance()
        facts["settings"]["measures"] = [measure.name for measure in self.measures]
        return {**facts, "inputs": {}, **(inputs or {})}


def _read_pairs(
    pairs: Pairs, columns: "Columns", encoding: str | None
) -> tuple[list[tuple[str, str]], Mapping[str, Any]]:
    """Return the pairs as a list, and the `input_facts` of their file if they came from one."""
    if isinstance(pairs, str | os.PathLike):
        from corpus_engine.tabular import input_facts, read_pairs

        items = read_pairs(pairs, columns, encoding=encoding)
        listed, inputs = list(items), input_facts(items.origin)
    else:
        listed = [as_pair(pair, at) for at, pair in enumerate(as_rows(pairs, columns), 1)]
        inputs = {}
    note_rows("pairs", listed)
    return listed, inputs


def file_options(terms: Any, columns: "Columns", encoding: str | None) -> dict[str, Any]:
    """Return the settings that read an ontology, which gets `columns` if `terms` has none."""
    has_columns = isinstance(terms, str | os.PathLike) or hasattr(terms, "columns")
    return {"encoding": encoding, "ontology_columns": None if has_columns else columns}


def as_rows(rows: Any, columns: "Columns" = None) -> Iterable[Any]:
    """Return the rows of a list or a data frame, which would itself give its columns' names.

    `columns` picks a data frame's columns, by name or by number from 1.
    """
    if not hasattr(rows, "to_numpy"):
        return rows
    if not columns or not hasattr(rows, "columns"):
        return rows.to_numpy()
    names = [*map(str, rows.columns)]
    places: dict[str | int, int] = {at + 1: at for at in range(len(names))}
    places |= {name: names.index(name) for name in names}
    if unknown := [column for column in columns if column not in places]:
        raise InputError(
            f"the data frame has no column {unknown[0]!r} (it has: {', '.join(names)}). "
            "Give `columns` as names, or as numbers from 1."
        )
    return rows.to_numpy()[:, [places[column] for column in columns]]


def as_terms(terms: Any, columns: "Columns" = None) -> list[str]:
    """Return a list or a column of terms as a list, or refuse one that is not text."""
    rows = as_rows(terms, columns)
    if isinstance(rows, np.ndarray) and rows.shape[1:] == (1,):
        rows = rows[:, 0]
    listed = list(rows)
    for term in listed:
        if not isinstance(term, str):
            raise InputError(f"a term is a string, not {term!r}.")
    return [*map(str, listed)]


def as_pair(row: Any, position: int) -> tuple[str, str]:
    """Return a row's first two cells, or refuse it if they are not text."""
    match row.tolist() if isinstance(row, np.ndarray) else row:
        case (str(a), str(b), *_):
            return a, b
    raise InputError(f"pair {position} is {row!r}. Give two terms, as in ('car', 'automobile').")


def remarks_of(scorer: Scorer) -> dict[int, list[str]]:
    """Return by pair its distinct remarks. No `nan` goes without a cause."""
    remarks = {pair: ["the formula is 0/0"] for pair in where_true(np.isnan(scorer.values))}
    given: dict[int, dict[str, None]] = {}
    for pair, remark in scorer.notes():
        given.setdefault(pair, {})[remark] = None
    return remarks | {pair: list(found) for pair, found in given.items()}


def notes_of(scorer: Scorer) -> dict[int, str]:
    """Return by pair its first few remarks as one line."""
    notes = {}
    for pair, remarks in remarks_of(scorer).items():
        notes[pair] = "; ".join(remarks[:_MOST_REMARKS])
        if len(remarks) > _MOST_REMARKS:
            notes[pair] += f"; and {len(remarks) - _MOST_REMARKS:,} more"
    return notes


def _score_rows(pairs: Sequence[tuple[str, str]], scorers: list[Scorer]) -> list[Row]:
    """Return a row for each pair and measure of one batch."""
    results = [
        (s.measure.name, s.values.tolist(), notes_of(s), [*map(_count_cell, s.support.tolist())])
        for s in scorers
    ]
    return [
        {
            "a": a,
            "b": b,
            "measure": name,
            "value": values[at],
            "note": notes.get(at, ""),
            "support": support[at],
        }
        for at, (a, b) in enumerate(pairs)
        for name, values, notes, support in results
    ]


def _count_cell(count: float) -> int | None:
    """Return a count as a cell of a table, which is empty if the count is unknown."""
    return None if math.isnan(count) else int(count)


def _as_set(terms: Any, position: int) -> list[str]:
    """Return the terms of one set as a list, or refuse anything but two or more texts."""
    listed = list(terms) if isinstance(terms, Iterable) and not isinstance(terms, str) else []
    if len(listed) < 2 or not all(isinstance(term, str) for term in listed):
        raise InputError(f"set {position} is {terms!r}. Give a list of two or more terms.")
    return listed


def _nwd_of_set(hits: Floats, joint: float, run: Run) -> float:
    """Return one set's NWD from its terms' counts and their joint count."""
    total = run.source.total
    if not (hits > 0).all():
        return math.nan
    if joint == 0 and run.settings.smoothing:
        joint = float(formulas.smoothed_zero(total * np.prod(hits / total), run.settings.smoothing))
    hits = hits if len(hits) > 1 else np.repeat(hits, 2)  # All the terms are spellings of one.
    with np.errstate(all="ignore"):
        return float(formulas.nwd_of_set(hits, np.array(joint), total))
