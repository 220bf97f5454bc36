"""`compare`, and the `Comparison` that it returns."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from corpus_engine.analysis import TokenRule
from corpus_engine.errors import InputError, check_integer
from corpus_engine.outputs import writing
from corpus_engine.paths import PathLike
from corpus_engine.protocols import Progress, Source
from corpus_engine.tabular import Columns
from corpus_engine.units import OCCURRENCES
from measures.batch import Measure
from measures.catalogue import Measures
from measures.evaluation.benchmarks import BenchmarkLike
from measures.evaluation.comparison import report
from measures.evaluation.comparison.audit import count_faults, find_faults
from measures.evaluation.comparison.counts import CountComparison
from measures.evaluation.comparison.findings import findings
from measures.evaluation.comparison.plots import Panel, save_panels, section_panels
from measures.evaluation.comparison.report import SECTIONS
from measures.evaluation.comparison.scores import (
    ScoreComparison,
    compare_adjacent_words,
    scores_of_pairs,
    shared_measures,
)
from measures.evaluation.comparison.selection import Selection, Selector, first_spellings
from measures.evaluation.comparison.sources import (
    Comparable,
    ComparableLike,
    Pair,
    ScoreTable,
    distinct_names,
    in_one_unit,
    open_comparable,
    pair_key,
    score_tables,
    shared_rule,
    with_counts,
)
from measures.evaluation.correlation import RESAMPLES
from measures.experiments import experiment, note_rows
from measures.results import Row, Table
from measures.settings import Settings

REPORT_SUFFIXES = (".html", ".htm")
_DETAILS = ("outliers", "differences")
"""The summary leaves these out, and so does a report on frequencies."""
_ROWS_IN_SUMMARY = 10
_FAULTS_IN_REPORT = 200
_MOST_ROWS_ATTACHED = 20_000
_GAPS_NAMED = 10


class _Analysis(NamedTuple):
    """What comparing pairs or frequencies found."""

    counts: CountComparison
    scores: ScoreComparison
    tables: dict[str, list[Row]]
    """The sections that are made at once. One that does not apply is absent."""
    listings: Mapping[str, Callable[[int | None], Iterable[Row]]]
    """The sections that may list every term or pair, which are made on demand, up to a limit."""
    notes: list[str]

    def rows(self, section: str, limit: int | None) -> list[Row]:
        """Return a section's rows. `limit` shortens each group of those that list terms."""
        if section in self.listings:
            return list(self.listings[section](limit))
        rows = self.tables.get(section, [])
        return rows[:limit] if section in ("missing", "faults") else rows

    def panels(self, section: str) -> list[Panel]:
        """Return the plots of a section, if it has any."""
        return section_panels(section, self.tables.get(section, []), self.counts, self.scores)


class Comparison(Table):
    """A summary whose rows each name their `section`, or one section whole."""

    def __init__(
        self,
        analysis: _Analysis,
        selection: Selection,
        provenance: dict[str, Any],
        inputs: Sequence[PathLike],
        section: str | None,
    ) -> None:
        self._analysis, self._selection = analysis, selection
        self._inputs, self._section = inputs, section
        self.notes = [selection.description, *analysis.counts.notes(), *analysis.notes]
        self.notes += _gap_notes(analysis.tables["missing"])
        self.sections = {
            name: Table(analysis.rows(name, _ROWS_IN_SUMMARY), None, provenance)
            for name in SECTIONS
            if name not in (*_DETAILS, "faults")
        }
        """The summary's sections, each with only its own columns."""
        summary = ({"section": n} | row for n, rows in self.sections.items() for row in rows)
        super().__init__(analysis.rows(section, None) if section else summary, None, provenance)

    def section(self, name: str, limit: int | None = None) -> Table:
        """Return one table whole. `limit` shortens each group of a table that lists terms."""
        _check_section(name)
        if limit is not None:
            check_integer("limit", limit)
        return Table(self._analysis.rows(name, limit), None, self.provenance)

    def outliers(self, limit: int | None = 5) -> Table:
        """Return the terms that `other` over- and under-represents most, against `source`."""
        return self.section("outliers", limit)

    def differences(self, limit: int | None = 5) -> Table:
        """Return, for each measure, the pairs that two sources rank furthest apart."""
        return self.section("differences", limit)

    def faults(self) -> Table:
        """Return each count that fails the audit, with the count that contradicts it."""
        return self.section("faults")

    @property
    def findings(self) -> list[str]:
        """What the tables show, in a few plain sentences."""
        sentences, caveat = findings(self.sections, self._analysis.counts), self._selection.caveat
        return [*sentences, caveat] if caveat else list(sentences)

    def plot(self, path: PathLike, *, force: bool = False) -> None:
        """Save the main plot: growth with the corpus's size, or else the scores or the counts."""
        panels_of = self._analysis.panels
        if not (panels := panels_of("growth") or panels_of("scores") or panels_of("counts")):
            raise InputError("there is nothing to plot: the sides have no correlation.")
        save_panels(panels, path, force, self._inputs)

    def write_report(self, path: PathLike, *, force: bool = False) -> None:
        """Write one HTML page with the findings, plots and tables, which loads nothing else."""
        analysis, scores = self._analysis, self._analysis.scores
        left_out = () if self._selection.pairs else _DETAILS
        with writing(path, force=force, inputs=self._inputs, suffixes=REPORT_SUFFIXES) as scratch:
            sections = {
                name: report.html_section(
                    name, rows, analysis.panels(name), self._attachment(name), scores.measures
                )
                for name, rows in self._excerpts(_ROWS_IN_SUMMARY, _FAULTS_IN_REPORT, left_out)
            }
            names = list(scores.scores)
            page = report.as_page(names, self.findings, sections, self.notes, self.provenance)
            scratch.write_text(page, encoding="utf-8", newline="\n")

    def to_text(self) -> str:
        return super().to_text() if self._section else report.as_text(self.findings, self._brief())

    def _repr_html_(self) -> str:
        if self._section:
            return super()._repr_html_()
        return report.as_notebook_html(self.findings, self._brief())

    def _brief(self) -> dict[str, list[Row]]:
        """Return the few rows of each table that a terminal or a notebook shows."""
        return dict(self._excerpts(_ROWS_IN_SUMMARY // 2, _ROWS_IN_SUMMARY, _DETAILS))

    def _excerpts(
        self, limit: int, most_faults: int, left_out: Sequence[str]
    ) -> Iterator[tuple[str, list[Row]]]:
        """Yield the name and the first rows of each section that has something to say."""
        if not self._analysis.tables["faults"]:
            left_out = [*left_out, "audit"]  # One of the findings says that all is well.
        for name in (name for name in SECTIONS if name not in left_out):
            rows = self._analysis.rows(name, most_faults if name == "faults" else limit)
            if rows := [row for row in rows if "share_seen" in row or report.has_rho(row)]:
                yield name, rows

    def _attachment(self, name: str) -> Table | None:
        """Return a whole table for the report to offer as TSV, unless it is too long."""
        analysis = self._analysis
        if name in analysis.listings and len(analysis.counts.queries) > _MOST_ROWS_ATTACHED:
            return None
        whole = self.section(name)
        return whole if len(whole) <= _MOST_ROWS_ATTACHED else None


@experiment
def compare(
    sources: Iterable[ComparableLike],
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
    given = [sources] if isinstance(sources, str | os.PathLike | Source) else list(sources)
    if len(given) < 2:
        raise InputError("a comparison needs two sources or more, such as web1t and an index.")
    if section is not None:
        _check_section(section)
    check_integer("seed", seed)
    if not isinstance(measures, str | Measure | None):
        measures = list(measures)
    compared = _open_all(given, unit, encoding)
    if counting := with_counts(compared):
        settings = Settings.for_source(counting[0], **options, encoding=encoding)
    else:
        settings = Settings(**options, encoding=encoding)

    if terms is not None:
        if pairs is not None or score_tables(compared):
            raise InputError("`terms` compares frequencies, so it takes no pairs and no scores.")
        selection = Selector(compared).given_terms(terms, columns, encoding)
    elif pairs is not None:
        selection = Selector(compared).given_pairs(pairs, columns, encoding)
    else:
        selection = Selector(compared).default(wants_scores=bool(measures or options))
    if options and not selection.pairs:
        raise InputError(f"`{next(iter(options))}` applies to scores of pairs, not to frequencies.")
    if unit is None:
        compared = in_one_unit(compared, for_pairs=bool(selection.pairs))

    named = dict(zip(distinct_names(compared), compared, strict=True))
    if selection.pairs:
        analysis = _compare_pairs(named, selection, measures, settings, options, seed, progress)
    else:
        analysis = _compare_frequencies(named, selection.terms, measures, growth, seed, progress)
    provenance = {"sources": [s.provenance() for s in compared], "inputs": {}, **selection.facts}
    provenance |= settings.provenance() if selection.pairs else {"settings": {}}
    provenance["settings"] |= {"seed": seed, "resamples": RESAMPLES, "growth": growth}
    provenance["settings"]["measures"] = [measure.name for measure in analysis.scores.measures]
    files = [*(each.location for each in compared), pairs, terms]
    inputs = [file for file in files if isinstance(file, str | os.PathLike)]
    found = Comparison(analysis, selection, provenance, inputs, section)
    for note in found.notes:
        logging.getLogger("hitcount").info("%s", note)
    return found


def _open_all(
    given: Sequence[ComparableLike], unit: str | None, encoding: str | None
) -> list[Comparable]:
    """Open the sources, with each list folded by the token rule that they share."""
    opened = [open_comparable(each, unit, encoding) for each in given]
    if score_tables(opened):
        note_rows("sources", [s.as_plain() if isinstance(s, ScoreTable) else s for s in opened])
    rule = shared_rule(with_counts(opened))
    return [each.with_token_rule(rule) if isinstance(each, Source) else each for each in opened]


def _compare_pairs(
    compared: Mapping[str, Comparable],
    selection: Selection,
    wanted: Measures,
    settings: Settings,
    options: dict[str, Any],
    seed: int,
    progress: Progress | None,
) -> _Analysis:
    """Compare the sources' scores of pairs, with the counts behind them."""
    measures, notes = shared_measures(wanted, list(compared.values()), options)
    sources = {name: each for name, each in compared.items() if isinstance(each, Source)}
    rule = shared_rule(sources.values())
    terms, joints = _counted_terms(selection, settings, rule) if sources else ([], [])
    # The audit comes first, so that the counts and scores meet any conflict that it finds.
    faults = [row for name in sources for row in find_faults(name, sources[name], terms, joints)]
    counts = CountComparison(sources, terms, joints, progress)
    pairs, options = selection.pairs, options | {"encoding": settings.encoding}
    by_source = {n: scores_of_pairs(each, pairs, measures, options) for n, each in compared.items()}
    scores = ScoreComparison(measures, pairs, by_source)
    missing = list(counts.missing())
    tables = {
        "counts": list(counts.agreement()),
        "scores": list(scores.agreement()),
        "ratings": list(scores.against_people(np.array(selection.ratings), seed)),
        "coverage": list(counts.coverage()),
        "missing": [*missing, *scores.missing(missing)],
        "audit": list(count_faults(sources, faults)),
        "faults": faults,
    }
    listings = {"outliers": counts.outliers, "differences": scores.differences}
    return _Analysis(counts, scores, tables, listings, notes)


def _counted_terms(
    selection: Selection, settings: Settings, rule: TokenRule
) -> tuple[list[str], list[Pair]]:
    """Return the distinct words and phrases that the terms stand for, and the pairs of those.

    A term with itself has no joint count of its own.
    """
    pairs = [(settings.counted_as(a), settings.counted_as(b, 1)) for a, b in selection.pairs]
    joints = {pair_key(pair, rule): pair for pair in pairs if len(first_spellings(pair, rule)) == 2}
    return first_spellings([*chain(*pairs), *selection.terms], rule), list(joints.values())


def _compare_frequencies(
    compared: Mapping[str, Comparable],
    terms: Sequence[str],
    wanted: Measures,
    growth: bool,
    seed: int,
    progress: Progress | None,
) -> _Analysis:
    """Compare the sources' counts of terms, and their scores of adjacent words."""
    sources = {name: each for name, each in compared.items() if isinstance(each, Source)}
    counts = CountComparison(sources, terms, [], progress)
    scores = compare_adjacent_words(counts, wanted)
    # Only a table of hits can contradict itself here, as nothing is asked twice.
    audited = [n for n, s in sources.items() if not s.holds_all and s.unit != OCCURRENCES]
    faults = [row for name in audited for row in find_faults(name, sources[name])]
    tables = {
        "counts": list(counts.agreement()),
        "bands": list(counts.bands()),
        "growth": list(counts.growth(seed)) if growth else [],
        "association": list(scores.agreement()),
        "coverage": list(counts.coverage()),
        "missing": list(counts.missing()),
        "audit": list(count_faults(audited, faults)) if faults else [],
        "faults": faults,
    }
    listings = {
        "missed": counts.missed,
        "keyness": counts.keyness,
        "outliers": counts.outliers,
        "differences": scores.differences,
    }
    notes = []
    if left_out := scores.count_left_out():
        notes.append(
            f"association scores leave out {left_out:,} of the {len(scores.pairs):,} bigrams, "
            "as a side has no count for the bigram or for one of its words"
        )
    return _Analysis(counts, scores, tables, listings, notes)


def _check_section(name: str) -> None:
    """Raise `InputError` unless a section has this name."""
    if name not in SECTIONS:
        raise InputError(f'there is no section "{name}". Choose from: {", ".join(SECTIONS)}.')


def _gap_notes(missing: list[Row]) -> list[str]:
    """Return a sentence for each source that lacks counts or scores, naming the first few."""
    notes = []
    for name, rows in groupby(sorted(missing, key=itemgetter("source")), itemgetter("source")):
        queries = [row["query"] for row in rows]
        listed = ", ".join(queries[:_GAPS_NAMED])
        if len(queries) > _GAPS_NAMED:
            listed += f" and {len(queries) - _GAPS_NAMED:,} more"
        notes.append(f"left out on every side, as {name} has no answer: {listed}")
    return notes
