"""A comparison's tables for people: as text, in a notebook, or as one page with the plots."""

import json
import math
from base64 import b64encode
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from corpus_engine.outputs import SIGNATURE
from measures.batch import Measure
from measures.evaluation.comparison.counts import kind_of
from measures.evaluation.comparison.plots import Panel
from measures.evaluation.correlation import METHODS
from measures.figures import label
from measures.results import Row, Table, readable, strict_json


class Section(NamedTuple):
    """How one table of a comparison is shown."""

    title: str
    guide: str = ""
    """How to read it."""
    caption: str = "{source} and {other}"
    """Of each run of rows about two sources: a format of their cells and their `kind` of term."""
    hidden: Collection[str] = ()
    """The columns that are only in the caption, or in the TSV."""


_NO_EVIDENCE = (
    "A pair that never meets on one side has no evidence there, and ranks below all others. "
    "The correlation with evidence leaves such pairs out."
)
SECTIONS = {
    "counts": Section(
        "How the counts agree",
        "Spearman's ρ compares the order of the counts, zeros included: 1 is the same order, and 0 "
        "none. Pearson's r is taken on log(1 + count). The scale, the dashed line, is the second "
        "side's usual count for each one of the first's. Counts of 0 cannot be drawn.",
        hidden={"counts_of"},
    ),
    "bands": Section(
        "Agreement and coverage by frequency",
        "Counts within one band are alike, so they correlate less than those of a whole list.",
        "{kind} by their frequency in {source}, and seen in {other}",
        {"words", "per_million_below"},
    ),
    "growth": Section(
        "How large a corpus is needed",
        "Each sample is a seeded share of the documents, and lies within the larger ones.",
        "{kind} in samples of {other}, against {source}",
        {"words"},
    ),
    "missed": Section(
        "What is missed",
        "The commonest terms on one side that the other never has.",
        "{kind} in {source} and never in {other}",
        {"words"},
    ),
    "keyness": Section(
        "What is typical of each side",
        "Log-likelihood, G², weighs the evidence that two frequencies differ. The log ratio is the "
        "size of the difference: each step of 1 doubles it. Both are positive for the first side.",
        "{kind} typical of {typical_of}",
        {"words", "typical_of", "source_hits", "other_hits"},
    ),
    "outliers": Section("Terms out of scale", "The terms that lie furthest from the dashed line."),
    "association": Section(
        "How association scores agree for adjacent words",
        f"Each bigram is scored as a pair, with its own count as the joint count. {_NO_EVIDENCE}",
        hidden={"pearson"},
    ),
    "scores": Section(
        "How the scores agree",
        f"A point is a pair. {_NO_EVIDENCE} They are drawn as rings, at the worst other score.",
    ),
    "differences": Section(
        "Pairs that differ most", "Rank 1 is the closest pair.", "By {measure}", {"measure", "b"}
    ),
    "ratings": Section(
        "Agreement with human ratings",
        "Correlations with their 95% intervals. Distances are negated, so higher is better.",
        hidden={f"{method}_{end}" for method in METHODS for end in ("low", "high")},
    ),
    "coverage": Section(
        "Coverage", "A term is seen if it has a hit. No count means no answer, not 0."
    ),
    "missing": Section(
        "What has no answer", "These are left out on every side, and never read as 0."
    ),
    "audit": Section(
        "Audit of each source's logic",
        "Terms together can have no more hits than any part of them, and order and repetition "
        "must not matter. Where equivalent queries disagree, the measures take the smallest count.",
    ),
    "faults": Section(
        "Faults",
        "Each count that fails the audit, and the count that contradicts it.",
        hidden={"query", "against"},
    ),
}
_METHOD = Section("What was compared")

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_HEADINGS = {
    "words": "of",
    "queries": "number",
    "spearman": "Spearman",
    "pearson": "Pearson",
    "log_pearson": "Pearson on logs",
    "finite": "with evidence",
    "spearman_finite": "Spearman with evidence",
    "share_seen": "seen",
    "per_million_from": "per million",
    "log_likelihood": "G²",
    "total": "size",
    "typed": "query",
    "against_typed": "against",
    "a": "pair",
}
_DIGITS = {"log_likelihood": 1, "log_ratio": 2, "source_rank": 1, "other_rank": 1}
"""Other fractions have three."""
# What people read first stands first, so that it is on a phone's screen.
_FIRST_COLUMNS = (
    *("source", "measure", "words", "per_million_from", "sample", "total", "term", "a"),
    *("spearman", "spearman_finite", "pearson", "log_pearson", "source_rank", "other_rank"),
    *("typed", "line", "hits", "against_typed", "against_hits"),
)


def as_text(findings: Sequence[str], tables: Mapping[str, list[Row]]) -> str:
    """Return the findings, and each section's rows, for a terminal."""
    parts = ["".join(f"{readable(sentence)}\n" for sentence in findings)]
    for name, rows in tables.items():
        captioned = _captioned_tables(SECTIONS[name], rows)
        texts = (f"{caption}\n{_text_table(cells)}".lstrip("\n") for caption, cells in captioned)
        parts.append(f"{SECTIONS[name].title}\n" + "\n".join(texts))
    return "\n".join(parts)


def as_notebook_html(findings: Sequence[str], tables: Mapping[str, list[Row]]) -> str:
    """Return the findings, and each section's rows, as HTML with no style and no plots."""
    parts = [_html_list(findings)]
    for name, rows in tables.items():
        parts.append(f"<h4>{SECTIONS[name].title}</h4>{_html_tables(SECTIONS[name], rows)}")
    return "".join(parts)


def as_page(
    names: Sequence[str],
    findings: Sequence[str],
    sections: Mapping[str, str],
    notes: Sequence[str],
    provenance: dict[str, Any],
) -> str:
    """Return a page about the named sources that loads nothing, around each `html_section`."""
    title = _html(f"{names[0]} against {' and '.join(names[1:])}")
    style = (Path(__file__).parent / "report.css").read_text(encoding="utf-8")
    identities = [
        {
            "source": name,
            "unit": facts.get("unit", "published scores"),
            "total": facts.get("total"),
            "fingerprint": str(facts.get("fingerprint") or facts.get("checksum") or "")[:12],
        }
        for name, facts in zip(names, provenance["sources"], strict=True)
    ]
    details = json.dumps(strict_json(provenance), indent=1, ensure_ascii=False)
    return f"""<!doctype html>
<!-- {SIGNATURE} -->
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{title}</title><style>{style}</style></head>
<body><main><header><h1>{title}</h1>{_html_list(findings)}</header>
<nav>{"".join(f'<a href="#{name}">{name.title()}</a>' for name in [*sections, "method"])}</nav>
{"".join(sections.values())}
<section id="method"><h2>{_METHOD.title}</h2>
{_html_tables(_METHOD, identities)}{_html_list(notes)}
<h3>Provenance</h3><pre>{escape(details)}</pre></section>
</main></body></html>
"""


def html_section(
    name: str, rows: list[Row], panels: list[Panel], whole: Table | None, measures: list[Measure]
) -> str:
    """Return one `<section>` of the page: its guide, plots and rows, and the `whole` as TSV."""
    section = SECTIONS[name]
    figures = "".join(
        f'<figure role="img" aria-label="{_html(panel.title)}">{panel.svg()}</figure>'
        for panel in panels
    )
    meanings = "".join(
        f"<dt>{_html(measure.name)}</dt><dd>{_html(measure.title)}. {_html(measure.meaning)} "
        f"It runs from {_html(measure.range)}, and {measure.direction}."
        f"{' Here it uses no ontology.' if measure.needs_text else ''}</dd>"
        for measure in measures
        if name in ("scores", "association") and measure.title
    )
    if whole is None:
        rest = f"For the whole table, run again with <code>--section {name} --format tsv</code>."
    else:
        content = b64encode(whole.to_tsv().encode()).decode()
        address = f"data:text/tab-separated-values;base64,{content}"
        rest = f'<a href="{address}" download="{name}.tsv">The whole table as TSV</a>'
    title, guide = _html(section.title), _html(section.guide)
    return f"""<section id="{name}"><h2>{title}</h2><p>{guide}</p>
<div class="panels">{figures}</div>
{_html_tables(section, rows)}<dl>{meanings}</dl><p class="whole">{rest}</p></section>
"""


def has_rho(row: Row) -> bool:
    """Return False for a row whose Spearman correlation is `nan`, and True for any other."""
    return not math.isnan(row.get("spearman", 0))


def percent(share: float, digits: int = 0) -> str:
    """Return a share in percent, which is 100% only if nothing is lacking."""
    return f"{min(share, 1 - 0.01 / 10**digits) if share < 1 - 1e-12 else 1:.{digits}%}"


def band_text(row: Row) -> str:
    """Return the frequencies per million of a row of the section `bands`, as in "1 to 10"."""
    return " to ".join(_three_figures(row[f"per_million_{end}"]) for end in ("from", "below"))


def _captioned_tables(section: Section, rows: list[Row]) -> Iterator[tuple[str, list[Row]]]:
    """Yield a section's rows as tables of formatted cells, each with its caption."""

    def caption_and_source(row: Row) -> tuple[str, str]:
        if "other" not in row:
            return "", ""
        kind = kind_of(row.get("words")).capitalize()
        return section.caption.format(kind=kind, **row), row["source"]

    for (caption, _), group in groupby(rows, caption_and_source):
        own = list(group)
        headings = {column: _heading(column, own[0]) for column in _shown_columns(section, own)}
        yield caption, [{h: _cell(column, row) for column, h in headings.items()} for row in own]


def _shown_columns(section: Section, rows: list[Row]) -> list[str]:
    """Return in order the columns that have a value, and that the caption does not give."""
    shown = {column for row in rows for column in row if row[column] is not None}
    shown |= {"words"} & rows[0].keys()  # None stands for pairs there.
    if "other" in shown:
        shown -= {"source", "other"}
    shown.difference_update(section.hidden)
    return [column for column in (*_FIRST_COLUMNS, *rows[0]) if column in shown]


class _NumberCell(str):
    """A cell that is set flush right."""


def _heading(column: str, row: Row) -> str:
    """Return a column's heading for people, such as "hits in web1t" for `source_hits`."""
    whose, _, what = column.partition("_")
    if what and whose in ("source", "other"):
        short = {each: label(row[each], 20) for each in ("source", "other")}
        names = row if short["source"] == short["other"] else short
        return f"{what.replace('_', ' ')} in {names[whose]}"
    return _HEADINGS.get(column, column.replace("_", " "))


def _cell(column: str, row: Row) -> str:
    """Return one of a row's values as text for people."""
    value = row[column]
    if column == "words":
        return kind_of(value)
    if column == "a":
        return f"{value} – {row['b']}"
    if isinstance(value, str):
        return value
    if value is None or math.isnan(value):
        return _NumberCell("–")
    return _NumberCell(_number_text(column, row).replace("-", "−").replace("inf", "∞"))


def _number_text(column: str, row: Row) -> str:
    """Return a number in the one format that its kind has."""
    value = row[column]
    if column == "per_million_from":
        return band_text(row)
    if not math.isnan(row.get(f"{column}_low", math.nan)):
        return f"{value:.3f} ({row[f'{column}_low']:z.2f} to {row[f'{column}_high']:z.2f})"
    if column == "share_seen":
        return percent(value, 1)
    if column == "sample":
        return f"{100 * value:g}%"
    if column.endswith(("per_million", "times_expected")):
        return "<0.01" if 0 < value < 0.005 else f"{value:,.2f}"
    if column == "scale":
        return _three_figures(value)
    return f"{value:,.{_DIGITS.get(column, 0 if isinstance(value, int) else 3)}f}"


def _three_figures(value: float) -> str:
    """Return a number to three figures, or as a whole number, and never with an exponent."""
    if value >= 100:
        return f"{value:,.0f}"
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def _text_table(rows: list[Row]) -> str:
    """Return formatted cells as a table for a terminal, with numbers flush right."""
    columns = []
    for name in rows[0]:
        cells = [name, *(row[name] for row in rows)]
        width = max(map(len, cells)) if isinstance(rows[0][name], _NumberCell) else 0
        columns.append([cell.rjust(width) for cell in cells])
    headings, *lines = zip(*columns, strict=True)
    return Table(dict(zip(headings, line, strict=True)) for line in lines).to_text()


def _html_tables(section: Section, rows: list[Row]) -> str:
    """Return a section's rows as captioned HTML tables."""
    tables = []
    for caption, cells in _captioned_tables(section, rows):
        heading = f"<h3>{_html(caption)}</h3>" if caption else ""
        tables.append(f'<div>{heading}<div class="rows">{_html_table(cells)}</div></div>')
    return f'<div class="tables">{"".join(tables)}</div>'


def _html_table(rows: list[Row]) -> str:
    """Return formatted cells as an HTML table, with numbers flush right."""
    marks = [' class="number"' if isinstance(c, _NumberCell) else "" for c in rows[0].values()]

    def line(tag: str, texts: Iterable[str]) -> str:
        cells = (f"<{tag}{m}>{_html(text)}</{tag}>" for m, text in zip(marks, texts, strict=True))
        return f"<tr>{''.join(cells)}</tr>\n"

    body = "".join(line("td", row.values()) for row in rows)
    return f"<table><thead>{line('th', rows[0])}</thead><tbody>{body}</tbody></table>"


def _html_list(sentences: Iterable[str]) -> str:
    """Return sentences as the items of a `<ul>`."""
    return f"<ul>{''.join(f'<li>{_html(sentence)}</li>' for sentence in sentences)}</ul>"


def _html(text: str) -> str:
    """Return text on one line, escaped for HTML."""
    return escape(readable(text))
