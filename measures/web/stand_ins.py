"""Stand-ins for Google's Custom Search JSON API and version 7 of Bing's Web Search API."""

import re
import time
from html import escape
from typing import Any, TypeVar
from urllib.parse import urlencode

from fastapi import APIRouter, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, ValidationError

from corpus_engine import InputError
from corpus_engine.outputs import redacted
from corpus_engine.query import spell
from corpus_engine.query.tree import And, Node, Not, Or
from corpus_engine.search import Hit, Results, search
from corpus_engine.search.snippets import marked
from measures.web import dialects
from measures.web.pages import is_web_address
from measures.web.schemas import QueryText
from measures.web.served import NoSuchDocuments, Served

GOOGLE_PREFIX = "/customsearch/"
BING_PREFIXES = ("/v7.0/", "/bing/v7.0/")
router = APIRouter(tags=["stand-ins"])

_GOOGLE_DEEPEST = 100
_BING_PAGE = 50
# Ignoring one of these would give a count that answers another question.
_FILTERS = re.compile(
    "cr|daterestrict|filetype|freshness|(high|low)range|img(colortype|dominantcolor|size|type)"
    "|linksite|relatedsite|rights|searchtype|sort|tb[ms]|as(q|epq|oq|eq|lq|rq|qdr|nlo|nhi|occt)"
    "|as(filetype|rights|sitesearch)"
)
_NOTHING = Results("", 0, 0, [], None, {})


class GoogleParameters(BaseModel):
    """The parameters of Google's that are read, under Google's own names."""

    q: QueryText = ""
    cx: str = ""
    num: int = Field(10, ge=1, le=10)
    start: int = Field(1, ge=0)
    hq: QueryText = ""
    exactTerms: QueryText = ""
    excludeTerms: QueryText = ""
    orTerms: QueryText = ""
    siteSearch: QueryText = ""
    siteSearchFilter: str = Field("i", pattern="^(?i:i|e)$")
    lr: QueryText = ""


class BingParameters(BaseModel):
    """The parameters of Bing's that are read, under Bing's own names."""

    q: QueryText
    count: int = Field(10, ge=0)
    offset: int = Field(0, ge=0)
    responseFilter: str = ""
    textDecorations: bool = False
    textFormat: str = Field("Raw", pattern="^(?i:raw|html)$")


Parameters = TypeVar("Parameters", bound=BaseModel)
_NAMES = {
    name.lower(): name for name in GoogleParameters.model_fields | BingParameters.model_fields
}


def _for_openapi(model: type[BaseModel]) -> dict[str, Any]:
    """Return the OpenAPI description of the parameters that `_read_parameters` reads."""
    fields = model.model_json_schema()["properties"].items()
    listed = [
        {"name": name, "in": "query", "required": "default" not in schema, "schema": schema}
        for name, schema in fields
    ]
    return {"parameters": listed}


@router.get(
    f"{GOOGLE_PREFIX}v1",
    summary="Google Custom Search",
    openapi_extra=_for_openapi(GoogleParameters),
)
@router.get(f"{GOOGLE_PREFIX}v1/siterestrict", include_in_schema=False)
def google_search(request: Request) -> JSONResponse:
    """Answer as Google does, with any key. `searchInformation.totalResults` is the exact count."""
    began, served = time.perf_counter(), request.app.state.served
    asked = _read_parameters(GoogleParameters, request)
    start = max(asked.start, 1)
    if start - 1 + asked.num > _GOOGLE_DEEPEST:
        raise InputError(f"only the first {_GOOGLE_DEEPEST} results are given. Lower start or num.")
    results = _search_or_count(served, _google_query(asked, served), asked.num, start - 1)
    starts = _google_page_starts(start, asked.num, results.documents)
    page = {
        "title": f"Google Custom Search - {asked.q}",
        "totalResults": str(results.hits),
        "searchTerms": asked.q,
        "count": asked.num,
        "inputEncoding": "utf8",
        "outputEncoding": "utf8",
        "safe": "off",
        "cx": asked.cx,
    }
    seconds, base = time.perf_counter() - began, str(request.base_url)
    template = "v1?q={searchTerms}&num={count?}&start={startIndex?}&cx={cx?}&alt=json"
    reply: dict[str, Any] = {
        "kind": "customsearch#search",
        "url": {"type": "application/json", "template": f"{base}customsearch/{template}"},
        "queries": {name: [page | {"startIndex": first}] for name, first in starts.items()},
        "context": {"title": redacted(served.source.name)},
        "searchInformation": {
            "searchTime": round(seconds, 6),
            "formattedSearchTime": f"{seconds:.2f}",
            "totalResults": str(results.hits),
            "formattedTotalResults": f"{results.hits:,}",
        },
    }
    if better := results.suggestion:
        reply["spelling"] = {"correctedQuery": better, "htmlCorrectedQuery": escape(better)}
    if results.rows:
        reply["items"] = [_google_item(hit, base) for hit in results.rows]
    return JSONResponse(reply)


@router.get(
    f"{BING_PREFIXES[0]}search",
    summary="Bing Web Search",
    openapi_extra=_for_openapi(BingParameters),
)
@router.get(f"{BING_PREFIXES[1]}search", include_in_schema=False)
def bing_search(request: Request) -> JSONResponse:
    """Answer as Bing does, with any key. `webPages.totalEstimatedMatches` is the exact count."""
    served, asked = request.app.state.served, _read_parameters(BingParameters, request)
    query = dialects.BING.read(asked.q, served.source.token_rule)
    wanted = query if _wants_web_pages(asked.responseFilter) else None
    results = _search_or_count(served, wanted, min(asked.count, _BING_PAGE), asked.offset)
    reply: dict[str, Any] = {
        "_type": "SearchResponse",
        "queryContext": {"originalQuery": asked.q},
        "rankingResponse": {},
    }
    if results.hits:
        base = str(request.base_url)
        pages = [
            {"id": f"{base}api/v7/#WebPages.{at}", **_bing_page(hit, asked, base)}
            for at, hit in enumerate(results.rows)
        ]
        reply["webPages"] = {
            "webSearchUrl": f"{base}?{urlencode({'q': results.query})}",
            "totalEstimatedMatches": results.hits,
            "value": pages,
        }
        order = [
            {"answerType": "WebPages", "resultIndex": at, "value": {"id": page["id"]}}
            for at, page in enumerate(pages)
        ]
        reply["rankingResponse"] = {"mainline": {"items": order}}
    if better := results.suggestion:
        reply["spellSuggestions"] = {"value": [{"text": better, "displayText": better}]}
    return JSONResponse(reply)


def google_error(status: int, message: str) -> dict[str, Any]:
    """Return the body of an error in Google's format."""
    names = {404: ("notFound", "NOT_FOUND"), 503: ("backendError", "UNAVAILABLE")}
    reason, name = names.get(status, ("badRequest", "INVALID_ARGUMENT"))
    detail = {"message": message, "domain": "global", "reason": reason}
    return {"error": {"code": status, "message": message, "errors": [detail], "status": name}}


def bing_error(status: int, message: str, parameter: str) -> dict[str, Any]:
    """Return the body of an error in Bing's format, naming the `parameter` at fault if any."""
    detail = {"code": "InvalidRequest", "subCode": "ParameterInvalidValue", "message": message}
    if status >= 500:
        detail |= {"code": "ServerError", "subCode": "ResourceError"}
    elif parameter:
        detail["parameter"] = parameter
        if message.startswith(f"{parameter} is missing"):
            detail["subCode"] = "ParameterMissing"
    return {"_type": "ErrorResponse", "errors": [detail]}


def _read_parameters(model: type[Parameters], request: Request) -> Parameters:
    """Read a request's parameters, in any case and with or without underscores."""
    given: dict[str, str] = {}
    for name, value in request.query_params.multi_items():
        key = name.lower().replace("_", "")
        # Google's clients send `searchTypeUndefined` and the like for no value.
        if not value or value == f"{name}Undefined":
            continue
        if _FILTERS.fullmatch(key):
            raise InputError(
                f"{name} is not supported, as only text and sites are indexed. Remove it."
            )
        if key in ("safe", "safesearch") and value.lower() != "off":
            request.app.state.served.warn_once("safe search removes nothing from this corpus.")
        if key in _NAMES and given.setdefault(_NAMES[key], value) != value:
            raise InputError(f"{name} has more than one value. Give one.")
    try:
        return model.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        fault["loc"] = ("query", *fault["loc"])
        raise RequestValidationError([fault]) from None


def _search_or_count(served: Served, query: Node | None, limit: int, offset: int) -> Results:
    """Return a page of results, or just the count if none is wanted or the source has none."""
    if query is None:
        return _NOTHING
    text, sites = dialects.split_sites(query)
    try:
        source = served.source_for(None, sites)
    except NoSuchDocuments:
        return _NOTHING
    if not (limit and served.is_searchable):
        return _NOTHING._replace(query=spell(text, source.token_rule), hits=source.count(text))
    results = search(source, text, limit, offset)
    served.renumber(results.rows, source)
    # A client that took up the suggestion would lose its sites.
    return results._replace(suggestion=None) if sites else results


def _google_query(asked: GoogleParameters, served: Served) -> Node | None:
    """Return the AND of what Google's parameters ask for, or None if they have no word."""
    if not any((asked.q, asked.hq, asked.exactTerms, asked.orTerms, asked.siteSearch)):
        raise InputError("q is missing. Give the query.")
    rule, language = served.source.token_rule, served.source.language or "en"
    if asked.lr and f"lang_{language}" not in asked.lr.lower().split("|"):
        raise InputError(
            f"lr={asked.lr} is not supported, as the corpus's language is {language}. Remove it."
        )
    options = re.findall(r'(?:"[^"]*"|\S)+', asked.orTerms)
    excluded = dialects.read_phrase(asked.excludeTerms, rule)
    parts = [
        dialects.GOOGLE.read(asked.q, rule),
        dialects.GOOGLE.read(asked.hq, rule),
        dialects.read_phrase(asked.exactTerms, rule),
        dialects.join_present(Or, (dialects.GOOGLE.read(option, rule) for option in options)),
        excluded and Not(excluded),
    ]
    if asked.siteSearch:
        site = dialects.read_site(asked.siteSearch)
        parts.append(Not(site) if asked.siteSearchFilter.lower() == "e" else site)
    return dialects.join_present(And, parts)


def _google_page_starts(start: int, size: int, documents: int) -> dict[str, int]:
    """Return the first rank of this page, and of the previous and the next if they exist."""
    starts = {"request": start}
    if start > 1:
        starts["previousPage"] = max(1, start - size)
    if start + size <= documents and start - 1 + 2 * size <= _GOOGLE_DEEPEST:
        starts["nextPage"] = start + size
    return starts


def _google_item(hit: Hit, base: str) -> dict[str, str]:
    """Return a hit as one of Google's `items`. `base` is this server's URL."""
    title, link = hit["title"].strip() or hit["id"], _link(hit, base)
    return {
        "kind": "customsearch#result",
        "title": title,
        "htmlTitle": escape(title),
        "link": link,
        "displayLink": link.split("/")[2],
        "snippet": hit["snippet"],
        "htmlSnippet": marked(hit["snippet"], hit["highlights"], "<b>", "</b>", escape),
        "formattedUrl": link,
        "htmlFormattedUrl": escape(link),
    }


def _wants_web_pages(response_filter: str) -> bool:
    """Return whether Bing's `responseFilter` names web pages, or only excludes other kinds."""
    kinds = response_filter.lower().replace(",", " ").split()
    return "webpages" in kinds or all(kind[0] == "-" and kind != "-webpages" for kind in kinds)


def _bing_page(hit: Hit, asked: BingParameters, base: str) -> dict[str, Any]:
    """Return a hit as one of Bing's `webPages`. `base` is this server's URL."""
    is_html, link = asked.textFormat.lower() == "html", _link(hit, base)
    quote = escape if is_html else str
    before, after = ("<b>", "</b>") if is_html else ("\ue000", "\ue001")
    highlights = hit["highlights"] if asked.textDecorations else []
    return {
        "name": quote(hit["title"].strip() or hit["id"]),
        "url": link,
        "displayUrl": quote(link),
        "cachedPageUrl": f"{base}documents/{hit['number']}",
        "snippet": marked(hit["snippet"], highlights, before, after, quote),
        "isFamilyFriendly": True,
        "isNavigational": False,
    }


def _link(hit: Hit, base: str) -> str:
    """Return a hit's own web address, or that of its page here if it has none."""
    return hit["url"] if is_web_address(hit["url"]) else f"{base}documents/{hit['number']}"
