"""The JSON API. Each route makes one library call, and gives its rows as JSON or as a file."""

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
_HIT_COLUMNS = ("rank", "id", "title", "score", "url", "snippet")


@router.get("/info", response_model=schemas.InfoReply)
def info(served: Serving) -> Any:
    """What is being served, and the measures that it can score."""
    source = served.source
    # No measure of joint counts works on an index's single tokens, but a request can widen them.
    scored = source.with_unit(DOCUMENT) if isinstance(source, Index) else source
    usable, defaults = (choose(wanted, scored, served.settings) for wanted in ("all", None))
    return {
        "provenance": Table(provenance=source.provenance()).provenance,
        "searchable": served.is_searchable,
        "positions": isinstance(source, Index),
        "text": isinstance(source, Index) and source.has_text,
        "units": served.units(),
        "fields": source.fields,
        "measures": [
            each.describe() | {"worst": strict_json(each.worst), "default": each in defaults}
            for each in usable
        ],
    }


@router.get("/fields", response_model=RowsReply[schemas.FieldRow])
def fields(served: Serving) -> Any:
    """The fields by which the source can be sliced."""
    rows = [_field(served.source, name) for name in served.source.fields]
    return {"provenance": Table(provenance=served.source.provenance()).provenance, "rows": rows}


@router.get("/count", response_model=RowsReply[schemas.HitCountRow])
def count(asked: Annotated[schemas.CountParameters, Query()], served: Serving) -> Response:
    """Exact hit counts, one row for each `q`."""
    return _counts(asked.q, asked, served)


@router.post("/count", response_model=RowsReply[schemas.HitCountRow])
def count_batch(asked: schemas.CountBatch, served: Serving) -> Response:
    """Exact hit counts, in order. A count that the source lacks is null, with a note."""
    return _counts(asked.queries, asked, served)


@router.get("/trend", response_model=RowsReply[schemas.TrendRow])
def trend(asked: Annotated[schemas.TrendParameters, Query()], served: Serving) -> Response:
    """Each query's hits for each value of a field."""
    source = _source(asked, served)
    values = source.count_by(asked.by, []).values
    size = len(asked.q) * len(values)
    if size > schemas.MOST_TREND_ROWS:
        raise InputError(
            f"{size:,} rows are past the limit of {schemas.MOST_TREND_ROWS:,}. "
            "Use a slice, or a field with fewer values."
        )
    table = measures.count(asked.q, source, by=asked.by)
    # A slice by a site takes in its subdomains, which have rows of their own here.
    hosts = [str(value).split(".") for value in values] if asked.by.casefold() == SITE else []
    domains = {".".join(host[at:]) for host in hosts for at in range(1, len(host))}
    for row in table if asked.format == "json" else ():
        row["value"] = value = row.pop(table.columns[1])
        conditions = filter(None, [asked.slice, _condition(asked.by, value)])
        row["slice"] = None if value is None or value in domains else ",".join(conditions)
    return _reply("trend", table, asked, served)


@router.get("/search", response_model=schemas.SearchReply)
def ranked_search(asked: Annotated[schemas.SearchParameters, Query()], served: Serving) -> Response:
    """The best documents by BM25F, with highlights and the exact count."""
    source = _source(asked, served)
    found = search(source, asked.q, asked.limit, asked.offset)._asdict()
    table = Table(found.pop("rows"), _HIT_COLUMNS, found.pop("provenance"))
    served.renumber(table, source)
    return _reply("search", table, asked, served, **found)


@router.get("/ngrams", response_model=RowsReply[schemas.NgramRow])
def ngrams(asked: Annotated[schemas.PatternParameters, Query()], served: Serving) -> Response:
    """The texts that a pattern matches, commonest first."""
    source = _source(asked, served)
    table = measures.ngrams(asked.q, source, limit=asked.limit).table
    for row in table:
        row["query"] = spell((row["ngram"],), source.token_rule)
    return _reply("ngrams", table, asked, served)


@router.get("/concordance", response_model=RowsReply[schemas.ConcordanceRow])
def concordance(
    asked: Annotated[schemas.ConcordanceParameters, Query()], served: Serving
) -> Response:
    """A query's matches in their original text. `provenance.matches` counts them all."""
    source = _source(asked, served)
    chosen = asked.model_dump(include={"limit", "sort", "sample", "seed", "window"})
    table = measures.concordance(asked.q, source, **chosen)
    served.renumber(table, source)
    return _reply("concordance", table, asked, served)


@router.get("/collocates", response_model=RowsReply[schemas.CollocateRow])
def collocates(asked: Annotated[schemas.CollocateParameters, Query()], served: Serving) -> Response:
    """The words that stand within `window` tokens of a term, strongest first."""
    source = _source(asked, served)
    chosen = asked.model_dump(include={"window", "limit", "min_joint"})
    table = measures.collocates(asked.term, asked.measure, source, **chosen)
    for row in table:
        row["query"] = spell((row["word"],), source.token_rule)
        row["joint_query"] = f"{table.provenance['term']} NEAR/{asked.window} {row['query']}"
    return _reply("collocates", table, asked, served)


@router.get("/neighbours", response_model=RowsReply[schemas.NeighbourRow])
def neighbours(asked: Annotated[schemas.NeighbourParameters, Query()], served: Serving) -> Response:
    """The terms of the corpus that score closest to a term."""
    options = _options(asked, served)
    table = measures.neighbours(asked.term, asked.measure, limit=asked.limit, **options)
    for row in table:
        row["query"] = spell((row["term"],), served.source.token_rule)
    return _reply("neighbours", table, asked, served)


@router.get("/score", response_model=RowsReply[schemas.ScoreRow])
def score(asked: Annotated[schemas.ScoreParameters, Query()], served: Serving) -> Response:
    """One pair, under each `measure` or under the main ones."""
    table = measures.score(asked.a, asked.b, asked.measure, **_options(asked, served))
    return _reply("scores", table, asked, served)


@router.post("/score", response_model=RowsReply[schemas.ScoreRow])
def score_batch(asked: schemas.ScoreBatch, served: Serving) -> Response:
    """A row for each pair and measure, in order. An unknown term does not end the batch."""
    table = measures.score_pairs(asked.pairs, asked.measures, **_options(asked, served))
    return _reply("scores", table, asked, served)


@router.get("/explain", response_model=RowsReply[schemas.ExplanationRow])
def explain(asked: Annotated[schemas.ScoreParameters, Query()], served: Serving) -> Response:
    """Scores with their working: the subsumer that won, each count, and the formula."""
    table = measures.explain(asked.a, asked.b, asked.measure, **_options(asked, served))
    if asked.format == "tsv":
        steps = ({"measure": row["measure"]} | step for row in table for step in row["steps"])
        return _reply("steps", Table(steps, ["measure", "kind", "text", "value"]), asked, served)
    for row in table:
        del row["explanation"]
        paths = (step["text"].split(" → ") for step in row["steps"] if step["kind"] == "path")
        row["paths"] = [[_concept(name, served.ontology) for name in path] for path in paths]
    return _reply("steps", table, asked, served)


@router.get("/matrix", response_model=schemas.MatrixReply)
def pasted_matrix(asked: Annotated[schemas.MatrixParameters, Query()], served: Serving) -> Response:
    """One measure on all pairs of the terms in pasted text, which is read as a file would be."""
    terms = list(dict.fromkeys(pasted_terms(asked.text)))
    if not 0 < len(terms) <= schemas.MOST_MATRIX_TERMS:
        raise InputError(f"give 1 to {schemas.MOST_MATRIX_TERMS} terms, not {len(terms):,}.")
    return _matrix(terms, asked, served)


@router.post("/matrix", response_model=schemas.MatrixReply)
def matrix(asked: schemas.MatrixBatch, served: Serving) -> Response:
    """One measure on all pairs of a list of terms. A repeated term is kept once."""
    return _matrix(asked.terms, asked, served)


def _source(asked: schemas.CommonParameters, served: Served) -> Source:
    return served.counting(asked.unit, asked.slice)


def _options(asked: schemas.ScoringParameters, served: Served) -> dict[str, Any]:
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
    headers = {"content-disposition": f'attachment; filename="{name}.tsv"'}
    # Without a byte-order mark, Excel would not read the file as UTF-8.
    content = table.to_tsv().encode("utf-8-sig")
    return Response(content, headers=headers, media_type="text/tab-separated-values")


def _counts(queries: list[Any], asked: schemas.CommonParameters, served: Served) -> Response:
    source = _source(asked, served)
    table = measures.count(queries, source) if queries else Table(provenance=source.provenance())
    for row in table:
        row.setdefault("note", "")
    return _reply("counts", table, asked, served)


def _matrix(
    terms: list[str], asked: schemas.MatrixParameters | schemas.MatrixBatch, served: Served
) -> Response:
    options = _options(asked, served)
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


def _field(source: Source, name: str) -> dict[str, Any]:
    values, _, totals = source.count_by(name, [])
    if values and not isinstance(values[0], str):
        examples = [f"{name}={values[0]}..{values[-1]}"]
    else:
        commonest = (-totals).argsort(kind="stable")[:_FIELD_EXAMPLES]
        examples = [_condition(name, values[at]) for at in commonest]
    return {"name": name, "distinct": len(values), "examples": examples}


def _condition(field: str, value: Any) -> str:
    """Return the slice of the documents that have one value of a field."""
    text = str(value).replace('"', '""')
    return f'{field}="{text}"' if set(text) & set(',|"') else f"{field}={text}"


def _concept(name: str, ontology: Ontology | None) -> dict[str, str]:
    if ontology is None or not (found := ontology.identify(name)):
        return {"id": name, "label": name, "definition": ""}
    concept = ontology.concept(found[0])
    return {"id": name, "label": (*concept.labels, name)[0], "definition": concept.definition}
