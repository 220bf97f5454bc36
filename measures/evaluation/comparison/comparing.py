"""Sources side by side: their frequencies or scores, their agreement with people, their logic."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from corpus_engine import InputError
from corpus_engine.outputs import writing
from corpus_engine.paths import PathLike
from corpus_engine.protocols import Progress, Source
from corpus_engine.tabular import Columns
from corpus_engine.units import OCCURRENCES
from measures.batch import Measure
from measures.catalogue import Measures
from measures.evaluation.benchmarks import BenchmarkLike
from measures.evaluation.comparison import plots
from measures.evaluation.comparison.counts import CountComparison, audit, faults
from measures.evaluation.comparison.report import (
    SECTIONS,
    Section,
    as_notebook_html,
    as_page,
    as_text,
    findings_of,
    has_rho,
)
from measures.evaluation.comparison.scores import (
    ScoreComparison,
    adjacent_scores,
    pair_scores,
    shared_measures,
)
from measures.evaluation.comparison.selection import (
    Published,
    Sample,
    Side,
    SideLike,
    choose_sample,
    counted_terms,
    in_like_units,
    open_side,
    shared_rule,
    side_names,
    sources_among,
)
from measures.evaluation.correlation import RESAMPLES, check_seed
from measures.experiments import experiment, note_rows
from measures.results import Row, Table
from measures.settings import Settings

REPORT_SUFFIXES = (".html", ".htm")
_ROWS_IN_SUMMARY = 10
_FAULTS_IN_REPORT = 200
_MOST_ROWS_ATTACHED = 20_000


class _Outcome(NamedTuple):
    """What comparing pairs or frequencies found. `tables` are those that are not made on demand."""

    counts: CountComparison
    scores: ScoreComparison
    tables: dict[str, list[Row]]
    notes: list[str]
    caveat: str = ""


class Comparison(Table):
    """A summary whose rows each name their `section`, or one section whole."""

    def __init__(
        self,
        outcome: _Outcome,
        provenance: dict[str, Any],
        inputs: Sequence[PathLike],
        section: str | None = None,
    ) -> None:
        super().__init__((), None, provenance)
        counts, scores, tables, self.notes, self._caveat = outcome
        self._counts, self._scores, self._inputs, self._section = counts, scores, inputs, section
        self._on_pairs = "scores" in tables
        self._tables = tables | {"counts": [*counts.agreement()], "coverage": [*counts.coverage()]}
        self._long_tables: dict[str, Callable[[int | None], Iterable[Row]]] = {
            "outliers": counts.outliers,
            "differences": scores.differences,
        }
        if not self._on_pairs:
            self._long_tables |= {"keyness": counts.keyness, "missed": counts.missed}
        details = ("outliers", "differences", "faults")
        self.sections = {n: self.section(n, _ROWS_IN_SUMMARY) for n in SECTIONS if n not in details}
        """The summary's sections, each with only its own columns."""
        summary = ({"section": n} | row for n, rows in self.sections.items() for row in rows)
        super().__init__(self.section(section) if section else summary, None, provenance)

    def section(self, name: str, limit: int | None = None) -> Table:
        """Return one table whole. `limit` shortens each group of a table that lists terms."""
        _check_section(name)
        if name in self._long_tables:
            return Table(self._long_tables[name](limit), None, self.provenance)
        rows = self._tables.get(name, [])
        return Table(rows[:limit] if name in ("missing", "faults") else rows, None, self.provenance)

    def outliers(self, limit: int | None = 5) -> Table:
        """Return the terms that `other` over- and under-represents most, against `source`."""
        return self.section("outliers", limit)

    def differences(self, limit: int | None = 5) -> Table:
        """Return, for each measure, the pairs that two sides rank furthest apart."""
        return self.section("differences", limit)

    def faults(self) -> Table:
        """Return each count that fails the audit, with the count that contradicts it."""
        return self.section("faults")

    @property
    def findings(self) -> list[str]:
        """What the tables show, in a few plain sentences."""
        sentences = list(findings_of(self.sections, self._counts))
        return [*sentences, self._caveat] if self._caveat else sentences

    def plot(self, path: PathLike, *, force: bool = False) -> None:
        """Save the main plot: growth with the corpus's size, or else the scores or the counts."""
        panels = self._panels("growth") or self._panels("scores") or self._panels("counts")
        if not panels:
            raise InputError("there is nothing to plot: the sides have no correlation.")
        plots.save(panels, path, force, self._inputs)

    def write_report(self, path: PathLike, *, force: bool = False) -> None:
        """Write one HTML page with the findings, plots and tables, which loads nothing else."""
        with writing(path, force=force, inputs=self._inputs, suffixes=REPORT_SUFFIXES) as scratch:
            sections = [
                Section(name, rows, self._panels(name), self._attachment(name))
                for name, rows in self._shown(_ROWS_IN_SUMMARY, _FAULTS_IN_REPORT).items()
            ]
            page = as_page(self.findings, sections, self._scores, self.notes, self.provenance)
            scratch.write_text(page, encoding="utf-8", newline="\n")

    def to_text(self) -> str:
        return super().to_text() if self._section else as_text(self.findings, self._brief())

    def _repr_html_(self) -> str:
        if self._section:
            return super()._repr_html_()
        return as_notebook_html(self.findings, self._brief())

    def _brief(self) -> dict[str, list[Row]]:
        """Return the few rows of each table that a terminal or a notebook shows."""
        shown = self._shown(_ROWS_IN_SUMMARY // 2, _ROWS_IN_SUMMARY)
        return {n: rows for n, rows in shown.items() if n not in ("outliers", "differences")}

    def _shown(self, limit: int, most_faults: int) -> dict[str, list[Row]]:
        """Return the first rows of each table that has something to say."""
        shown = {}
        for name in SECTIONS:
            if self._on_pairs or name not in ("outliers", "differences"):
                rows = self.section(name, most_faults if name == "faults" else limit)
                shown[name] = [row for row in rows if "share_seen" in row or has_rho(row)]
        if not shown["faults"]:
            del shown["audit"]  # One of the findings says that all is well.
        return {name: rows for name, rows in shown.items() if rows}

    def _attachment(self, name: str) -> Table | None:
        """Return a whole table for the report to offer as TSV, unless it is too long."""
        if name in self._long_tables and len(self._counts.queries) > _MOST_ROWS_ATTACHED:
            return None
        whole = self.section(name)
        return whole if len(whole) <= _MOST_ROWS_ATTACHED else None

    def _panels(self, name: str) -> list[plots.Panel]:
        """Return the plots of one table, if it has any."""
        rows = self._tables.get(name, [])
        if name in ("scores", "association"):
            return list(plots.score_panels(self._scores, rows))
        if name == "ratings":
            return list(plots.rating_panels(self._scores.names, rows))
        makers = {
            "counts": plots.count_panels,
            "bands": plots.band_panels,
            "growth": plots.growth_panels,
        }
        return list(makers[name](self._counts, rows)) if name in makers else []


@experiment
def compare(
    sources: Iterable[SideLike],
    pairs: BenchmarkLike | None = None,
    measures: Measures = None,
    *,
    terms: Iterable[str] | PathLike | None = None,
    unit: str | None = None,
    growth: bool = True,
    section: str | None = None,
    seed: int = 0,
    columns: Columns = None,
    encoding: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Compare two or more sources, of which any may be `bing-2009` or another table of scores.

    Frequencies are compared on `terms`, or on the sources' own entries. Scores are compared on
    `pairs`, a benchmark, file or rows, rated or not. The rows are a summary of every section, or
    the whole of the `section` that is named. `options` are the fields of `Settings`.
    """
    given = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    if len(given) < 2:
        raise InputError("a comparison needs two sources or more, such as web1t and an index.")
    if section is not None:
        _check_section(section)
    check_seed(seed)
    if not isinstance(measures, str | Measure | None):
        measures = list(measures)
    sides = [open_side(each, unit, encoding) for each in given]
    if any(isinstance(side, Published) for side in sides):
        note_rows("sources", [s.as_plain() if isinstance(s, Published) else s for s in sides])
    rule = shared_rule(sources_among(sides))
    sides = [side.with_token_rule(rule) if isinstance(side, Source) else side for side in sides]
    if counting := sources_among(sides):
        settings = Settings.for_source(counting[0], **options, encoding=encoding)
    else:
        settings = Settings(**options, encoding=encoding)
    sample = choose_sample(sides, pairs, terms, bool(measures or options), columns, encoding)
    if options and not sample.pairs:
        raise InputError(f"`{next(iter(options))}` applies to scores of pairs, not to frequencies.")
    if unit is None:
        sides = in_like_units(sides, for_pairs=bool(sample.pairs))
    named = dict(zip(side_names(sides), sides, strict=True))
    if sample.pairs:
        outcome = _compare_pairs(named, sample, measures, settings, options, seed, progress)
    else:
        outcome = _compare_frequencies(named, sample, measures, seed if growth else None, progress)
    notes = [sample.description, *outcome.counts.notes(), *outcome.notes]
    for note in notes:
        logging.getLogger("hitcount").info("%s", note)
    provenance = {"sources": [side.provenance() for side in sides], "inputs": {}, **sample.facts}
    provenance |= settings.provenance() if sample.pairs else {"settings": {}}
    provenance["settings"] |= {"seed": seed, "resamples": RESAMPLES, "growth": growth}
    provenance["settings"]["measures"] = [measure.name for measure in outcome.scores.measures]
    files = [*(side.location for side in sides), pairs, terms]
    inputs = [file for file in files if isinstance(file, str | os.PathLike)]
    return Comparison(outcome._replace(notes=notes), provenance, inputs, section)


def _compare_pairs(
    sides: dict[str, Side],
    sample: Sample,
    wanted: Measures,
    settings: Settings,
    options: dict[str, Any],
    seed: int,
    progress: Progress | None,
) -> _Outcome:
    """Compare the sides' scores of pairs, with the counts behind them."""
    measures, notes = shared_measures(wanted, list(sides.values()), options)
    sources = {name: side for name, side in sides.items() if isinstance(side, Source)}
    rule = shared_rule(list(sources.values()))
    terms, joints = counted_terms(sample, settings, rule) if sources else ([], [])
    # The audit comes first, so that the counts and scores meet any conflict that it finds.
    found = [row for name in sources for row in faults(name, sources[name], terms, joints)]
    counts = CountComparison(sources, terms, joints, rule, progress)
    options = options | {"encoding": settings.encoding}
    each_side = [pair_scores(side, sample.pairs, measures, options) for side in sides.values()]
    scores = ScoreComparison(list(sides), measures, sample.pairs, each_side)
    missing = list(counts.missing())
    tables = {
        "scores": list(scores.agreement()),
        "ratings": list(scores.against_people(sample.ratings, seed)),
        "missing": [*missing, *scores.missing({(r["source"], r["query"]) for r in missing})],
        "audit": list(audit(counts.names, found)),
        "faults": found,
    }
    return _Outcome(counts, scores, tables, notes + _gap_notes(tables["missing"]))


def _compare_frequencies(
    sides: dict[str, Side],
    sample: Sample,
    wanted: Measures,
    growth_seed: int | None,
    progress: Progress | None,
) -> _Outcome:
    """Compare the sides' counts of terms, and their scores of adjacent words."""
    sources = {name: side for name, side in sides.items() if isinstance(side, Source)}
    counts = CountComparison(
        sources, sample.terms, [], shared_rule(list(sources.values())), progress
    )
    scores = adjacent_scores(counts, wanted)
    # Only a table of hits can contradict itself here, as nothing is asked twice.
    of_hits = [n for n, s in sources.items() if not s.holds_all and s.unit != OCCURRENCES]
    found = [row for name in of_hits for row in faults(name, sources[name], [], [])]
    tables = {
        "bands": list(counts.bands()),
        "growth": [] if growth_seed is None else list(counts.growth(growth_seed)),
        "association": list(scores.agreement()),
        "missing": list(counts.missing()),
        "audit": list(audit(of_hits, found)) if found else [],
        "faults": found,
    }
    return _Outcome(counts, scores, tables, _gap_notes(tables["missing"]), sample.caveat)


def _check_section(name: str) -> None:
    """Raise `InputError` unless a section has this name."""
    if name not in SECTIONS:
        raise InputError(f'there is no section "{name}". Choose from: {", ".join(SECTIONS)}.')


def _gap_notes(missing: list[Row]) -> list[str]:
    """Return a sentence for each side that lacks counts or scores, naming the first few."""
    notes = []
    for name, rows in groupby(sorted(missing, key=itemgetter("source")), itemgetter("source")):
        queries = [row["query"] for row in rows]
        listed = ", ".join(queries[:10])
        if len(queries) > 10:
            listed += f" and {len(queries) - 10:,} more"
        notes.append(f"left out on every side, as {name} has no answer: {listed}")
    return notes
