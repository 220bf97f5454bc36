"""The JSON API. Each route makes one library call, and gives its rows as JSON or as a file."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse

import measures
from corpus_engine import Index, InputError
from corpus_engine.index.slices import SITE
from corpus_engine.protocols import Source
from corpus_engine.query import spell
from corpus_engine.search import search
from corpus_engine.tabular import pasted_terms
from corpus_engine.units import DOCUMENT
from measures.catalogue import choose
from measures.ontology import Ontology
from measures.results import Table, strict_json
from measures.web import schemas
from measures.web.schemas import RowsReply
from measures.web.served import Served, Serving

router = APIRouter(prefix="/api", tags=["API"])

_FIELD_EXAMPLES = 50
_DATE = re.compile(r"\d{4}-\d\d")
_DATE_PART_ENDS = (4, 7, 10, 13, 16, 19)
"""Where the year, month, day, hour, minute and second end in an ISO date."""
_HIT_COLUMNS = ("rank", "id", "title", "score", "url", "snippet")


@router.get("/info", response_model=schemas.InfoReply)
def info(served: Serving) -> Any:
    """Describe what is being served, and the measures that it can score."""
    source = served.source
    # No measure of joint counts works on an index's single tokens, but a request can widen them.
    scored = source.with_unit(DOCUMENT) if isinstance(source, Index) else source
    usable, defaults = (choose(wanted, scored, served.settings) for wanted in ("all", None))
    rows = (
        each.describe() | {"worst": strict_json(each.worst), "default": each in defaults}
        for each in usable
    )
    table = Table(rows, None, source.provenance())
    return {
        "provenance": table.provenance,
        "searchable": served.is_searchable,
        "positions": isinstance(source, Index),
        "text": isinstance(source, Index) and source.has_text,
        "units": served.offered_units(),
        "fields": source.fields,
        "measures": table,
    }


@router.get("/fields", response_model=RowsReply[schemas.FieldRow])
def fields(served: Serving) -> Any:
    """List the fields by which the source can be sliced."""
    source = served.source
    table = Table((_field_row(source, name) for name in source.fields), None, source.provenance())
    return {"provenance": table.provenance, "rows": table}


@router.get("/count", response_model=RowsReply[schemas.HitCountRow])
def count(asked: Annotated[schemas.CountParameters, Query()], served: Serving) -> Response:
    """Count the hits of each `q` exactly."""
    return _count_reply(asked.q, asked, served)


@router.post("/count", response_model=RowsReply[schemas.HitCountRow])
def count_batch(asked: schemas.CountBatch, served: Serving) -> Response:
    """Count each query's hits, in order. A count that the source lacks is null, with a note."""
    return _count_reply(asked.queries, asked, served)


@router.get("/trend", response_model=RowsReply[schemas.TrendRow])
def trend(asked: Annotated[schemas.TrendParameters, Query()], served: Serving) -> Response:
    """Count each query's hits for each value of a field."""
    source = _source(asked, served)
    values = source.count_by(asked.by, []).values
    size = len(asked.q) * len(values)
    if size > schemas.MOST_TREND_ROWS:
        raise InputError(
            f"{size:,} rows are past the limit of {schemas.MOST_TREND_ROWS:,}. "
            "Use a slice, or a field with fewer values."
        )
    table = measures.count(asked.q, source, by=asked.by)
    inexact = _inexact_values(asked.by, values)
    for row in table if asked.format == "json" else ():
        row["value"] = value = row.pop(table.columns[1])
        conditions = filter(None, [asked.slice, _condition(asked.by, value)])
        row["slice"] = None if value is None or value in inexact else ",".join(conditions)
    return _reply("trend", table, asked, served)


@router.get("/search", response_model=schemas.SearchReply)
def ranked_search(asked: Annotated[schemas.SearchParameters, Query()], served: Serving) -> Response:
    """Find the best documents by BM25F, with highlights and the exact count."""
    source = _source(asked, served)
    found = search(source, asked.q, asked.limit, asked.offset)._asdict()
    table = Table(found.pop("rows"), _HIT_COLUMNS, found.pop("provenance"))
    served.renumber(table, source)
    return _reply("search", table, asked, served, **found)


@router.get("/ngrams", response_model=RowsReply[schemas.NgramRow])
def ngrams(asked: Annotated[schemas.PatternParameters, Query()], served: Serving) -> Response:
    """List the texts that a pattern matches, commonest first."""
    source = _source(asked, served)
    table = measures.ngrams(asked.q, source, limit=asked.limit).table
    for row in table:
        row["query"] = spell((row["ngram"],), source.token_rule)
    return _reply("ngrams", table, asked, served)


@router.get("/concordance", response_model=RowsReply[schemas.ConcordanceRow])
def concordance(
    asked: Annotated[schemas.ConcordanceParameters, Query()], served: Serving
) -> Response:
    """List a query's matches in their original text. `provenance.matches` counts them all."""
    source = _source(asked, served)
    chosen = asked.model_dump(include={"limit", "sort", "sample", "seed", "window"})
    table = measures.concordance(asked.q, source, **chosen)
    served.renumber(table, source)
    return _reply("concordance", table, asked, served)


@router.get("/collocates", response_model=RowsReply[schemas.CollocateRow])
def collocates(asked: Annotated[schemas.CollocateParameters, Query()], served: Serving) -> Response:
    """List the words that stand within `window` tokens of a term, strongest first."""
    source = _source(asked, served)
    chosen = asked.model_dump(include={"window", "limit", "min_joint"})
    table = measures.collocates(asked.term, asked.measure, source, **chosen)
    for row in table:
        row["query"] = spell((row["word"],), source.token_rule)
        row["joint_query"] = f"{table.provenance['term']} NEAR/{asked.window} {row['query']}"
    return _reply("collocates", table, asked, served)


@router.get("/neighbours", response_model=RowsReply[schemas.NeighbourRow])
def neighbours(asked: Annotated[schemas.NeighbourParameters, Query()], served: Serving) -> Response:
    """List the terms of the corpus that score closest to a term."""
    options = _scoring_options(asked, served)
    table = measures.neighbours(asked.term, asked.measure, limit=asked.limit, **options)
    for row in table:
        row["query"] = spell((row["term"],), served.source.token_rule)
    return _reply("neighbours", table, asked, served)


@router.get("/score", response_model=RowsReply[schemas.ScoreRow])
def score(asked: Annotated[schemas.ScoreParameters, Query()], served: Serving) -> Response:
    """Score one pair by each `measure`, or by the main ones."""
    table = measures.score(asked.a, asked.b, asked.measure, **_scoring_options(asked, served))
    return _reply("scores", table, asked, served)


@router.post("/score", response_model=RowsReply[schemas.ScoreRow])
def score_batch(asked: schemas.ScoreBatch, served: Serving) -> Response:
    """Score each pair by each measure, in order. An unknown term does not end the batch."""
    table = measures.score_pairs(asked.pairs, asked.measures, **_scoring_options(asked, served))
    return _reply("scores", table, asked, served)


@router.get("/explain", response_model=RowsReply[schemas.ExplanationRow])
def explain(asked: Annotated[schemas.ScoreParameters, Query()], served: Serving) -> Response:
    """Score one pair and show the working: the subsumer that won, each count, and the formula."""
    table = measures.explain(asked.a, asked.b, asked.measure, **_scoring_options(asked, served))
    if asked.format == "tsv":
        steps = ({"measure": row["measure"]} | step for row in table for step in row["steps"])
        return _reply("steps", Table(steps, ["measure", "kind", "text", "value"]), asked, served)
    for row in table:
        del row["explanation"]
        paths = (step["text"].split(" → ") for step in row["steps"] if step["kind"] == "path")
        row["paths"] = [[_concept_row(name, served.ontology) for name in path] for path in paths]
    return _reply("steps", table, asked, served)


@router.get("/matrix", response_model=schemas.MatrixReply)
def pasted_matrix(asked: Annotated[schemas.MatrixParameters, Query()], served: Serving) -> Response:
    """Score all pairs of the terms in pasted text, which is read as a file would be."""
    terms = list(dict.fromkeys(pasted_terms(asked.text)))
    if not 0 < len(terms) <= schemas.MOST_MATRIX_TERMS:
        raise InputError(f"give 1 to {schemas.MOST_MATRIX_TERMS} terms, not {len(terms):,}.")
    return _matrix_reply(terms, asked, served)


@router.post("/matrix", response_model=schemas.MatrixReply)
def matrix(asked: schemas.MatrixBatch, served: Serving) -> Response:
    """Score all pairs of a list of terms by one measure. A repeated term is kept once."""
    return _matrix_reply(asked.terms, asked, served)


def _source(asked: schemas.CommonParameters, served: Served) -> Source:
    """Return the served source in the unit and the slice that a request asks for."""
    return served.source_for(asked.unit, asked.slice)


def _scoring_options(asked: schemas.ScoringParameters, served: Served) -> dict[str, Any]:
    """Return the keywords of a call that scores: the server's, overridden by a request's."""
    chosen = asked.model_dump(include={"forms", "synonyms", "smoothing"}, exclude_none=True)
    return {**served.options, **chosen, "source": _source(asked, served)}


def _reply(
    name: str, table: Table, asked: schemas.CommonParameters, served: Served, **facts: Any
) -> Response:
    """Return a table as JSON beside any other facts, or as a file of that name."""
    for row in table:
        if row.get("note"):
            row["note"] = served.without_paths(row["note"])
    if asked.format == "tsv":
        return _download(name, table)
    return JSONResponse(strict_json({"provenance": table.provenance, **facts, "rows": table}))


def _download(name: str, table: Table) -> Response:
    """Return a table as a TSV file for the browser to save."""
    headers = {"content-disposition": f'attachment; filename="{name}.tsv"'}
    # Without a byte-order mark, Excel would not read the file as UTF-8.
    content = table.to_tsv().encode("utf-8-sig")
    return Response(content, headers=headers, media_type="text/tab-separated-values")


def _count_reply(queries: list[Any], asked: schemas.CommonParameters, served: Served) -> Response:
    """Return each query's count, in rows that all have a `note`."""
    source = _source(asked, served)
    table = measures.count(queries, source) if queries else Table(provenance=source.provenance())
    for row in table:
        row.setdefault("note", "")
    return _reply("counts", table, asked, served)


def _matrix_reply(
    terms: list[str], asked: schemas.MatrixParameters | schemas.MatrixBatch, served: Served
) -> Response:
    """Return the scores of all pairs of some terms, with the notes on them."""
    options = _scoring_options(asked, served)
    found = measures.matrix(terms, asked.measure, notes=asked.format == "json", **options)
    if asked.format == "tsv":
        return _download("matrix", found)
    unanswered = {term: served.without_paths(why) for term, why in found.unanswered.items()}
    reply = {
        "provenance": found.provenance | {"unanswered": unanswered},
        "terms": found.terms,
        "values": found.values.tolist(),
        "never_meet": found.never_meet.tolist(),
        "notes": list(map(served.without_paths, found.notes)),
    }
    return JSONResponse(strict_json(reply))


def _field_row(source: Source, name: str) -> dict[str, Any]:
    """Return a field's number of values, with slices of its range or of its commonest values."""
    values, _, totals = source.count_by(name, [])
    if values and not isinstance(values[0], str):
        examples = [f"{name}={values[0]}..{values[-1]}"]
    else:
        commonest = (-totals).argsort(kind="stable")[:_FIELD_EXAMPLES]
        examples = [_condition(name, values[at]) for at in commonest]
    return {"name": name, "distinct": len(values), "examples": examples}


def _inexact_values(field: str, values: list[Any]) -> set[str]:
    """Return the values whose slice takes in others: a site's subdomains, or a month's days."""
    if field.casefold() == SITE:
        hosts = [str(value).split(".") for value in values]
        return {".".join(host[at:]) for host in hosts for at in range(1, len(host))}
    dates = [value for value in values if isinstance(value, str) and _DATE.match(value)]
    return {date[:end] for date in dates for end in _DATE_PART_ENDS if end < len(date)}


def _condition(field: str, value: Any) -> str:
    """Return the slice of the documents that have one value of a field."""
    text = str(value).replace('"', '""')
    return f'{field}="{text}"' if set(text) & set(',|"') else f"{field}={text}"


def _concept_row(name: str, ontology: Ontology | None) -> dict[str, str]:
    """Return the label and the definition of a concept that an explanation's path names."""
    if ontology is None or not (found := ontology.identify(name)):
        return {"id": name, "label": name, "definition": ""}
    concept = ontology.concept(found[0])
    return {"id": name, "label": (*concept.labels, name)[0], "definition": concept.definition}
