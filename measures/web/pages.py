"""The explorer page with its files, a page for each document, and one for errors."""

from bisect import bisect_right
from html import escape
from itertools import islice
from pathlib import Path
from string import Template
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import FileResponse, HTMLResponse

from corpus_engine.search import Searchable, highlight
from corpus_engine.search.snippets import marked
from corpus_engine.units import DOCUMENT
from measures.web.served import Serving

router = APIRouter(include_in_schema=False)

_STATIC = Path(__file__).with_name("static")
# Named here, because Windows may be set to call a script plain text, which no browser will run.
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_ASSETS = {path.name: path for path in _STATIC.iterdir() if path.suffix in _TYPES}
_PAGE = Template((_STATIC / "document.html").read_text(encoding="utf-8"))
# A browser would otherwise keep an earlier version's scripts.
_FRESH = {"cache-control": "no-cache"}


@router.get("/")
async def explorer() -> FileResponse:
    """Send the explorer's page."""
    return FileResponse(_STATIC / "explorer.html", media_type="text/html", headers=_FRESH)


@router.get("/static/{name}")
async def asset(name: str) -> FileResponse:
    """Send one of the explorer's scripts, style sheets or images."""
    if name not in _ASSETS:
        raise HTTPException(404)
    return FileResponse(_ASSETS[name], media_type=_TYPES[_ASSETS[name].suffix], headers=_FRESH)


@router.get("/documents/{number}")
def document(
    number: int, served: Serving, q: str = "", at: Annotated[int, Query(ge=0, lt=2**31)] = 0
) -> HTMLResponse:
    """Show a document with the matches of `q` marked. `#match` is the first from token `at` on."""
    source = served.source
    if not isinstance(source, Searchable) or not 0 <= number < source.with_unit(DOCUMENT).total:
        raise HTTPException(404, f"there is no document number {number}.")
    found, spans = highlight(source, number, q) if q else (source.document(number), [])
    text = "This index was built without its text." if found.text is None else found.text
    html = marked(text, spans, "<mark>", "</mark>", escape)
    if spans:
        _, start, _ = next(islice(source.token_rule.spans(text), at, None), ("", 0, 0))
        before = min(bisect_right([end for _, end in spans], start), len(spans) - 1)
        *earlier, later = html.split("<mark>", before + 1)
        html = f'{"<mark>".join(earlier)}<mark id="match">{later}'
    url = escape(found.url)
    facts = [f"id <bdi>{escape(found.id)}</bdi>"]
    if url:
        facts.append(f'<a href="{url}">{url}</a>' if is_web_address(url) else url)
    if q:
        facts.append(f"{len(spans):,} marked for <code>{escape(q)}</code>")
    title = escape(found.title.strip() or f"Document {found.id}")
    return HTMLResponse(_PAGE.substitute(title=title, facts=" · ".join(facts), text=html))


def error_page(status: int, message: str) -> HTMLResponse:
    """Return a page that shows an error, and links to the explorer."""
    back = '<a href="/">Go to the explorer</a>'
    text = escape(message[:1].upper() + message[1:])
    return HTMLResponse(_PAGE.substitute(title="Nothing to show", facts=back, text=text), status)


def is_web_address(url: str) -> bool:
    """Return whether a document's URL is safe to link to, as `javascript:` is not."""
    return url.lower().startswith(("http://", "https://"))
