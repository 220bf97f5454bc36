"""The application: running it, what is checked before a route, and how refusals are worded."""

import asyncio
import ipaddress
import json
import re
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from threading import Thread
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from corpus_engine import HitcountError, InputError, MissingCount, __version__
from corpus_engine.index.executors import cancel_when
from corpus_engine.sources import SourceLike, as_source
from measures.web import api, pages, stand_ins
from measures.web.schemas import BODY_BYTES, URL_BYTES
from measures.web.served import Served

LOOPBACK = "127.0.0.1"

_HOST = re.compile(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+))(?::[0-9]{1,5})?")
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
]
# By pydantic's type of error, what follows the name of the value.
_FAULTS = {
    "missing": "is missing",
    "extra_forbidden": "is not a parameter of this route",
    "string_too_long": "is too long: it may have at most {max_length:,} characters",
    "too_long": "is too long: it may have at most {max_length:,} items",
    "too_short": "needs at least {min_length} item",
    "less_than_equal": "must be at most {le:,}",
    "greater_than_equal": "must be at least {ge}",
    "literal_error": "must be {expected}",
    "string_type": "must be text",
    "int_parsing": "must be a whole number",
    "float_parsing": "must be a number",
    "bool_parsing": "must be true or false",
    "list_type": "must be a list",
    "tuple_type": "must be a list",
    "model_attributes_type": "must be a JSON object",
}


def create_app(
    source: SourceLike = None, *, unit: str | None = None, local: bool = True, **options: Any
) -> FastAPI:
    """Return the ASGI application. If `local`, it answers only requests addressed to loopback.

    `options` are the fields of `Settings`, such as `ontology`, and hold for every request.
    """
    app = FastAPI(
        title="hitcount",
        summary="Exact hit counts, ranked search and semantic measures from one corpus.",
        version=__version__,
        # Both pages would load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
    )
    app.state.served = Served(as_source(source, unit), options)
    app.state.is_stopping = lambda: False
    refused = {"description": "The request is refused, with the reason."}
    for module in (stand_ins, api, pages):
        app.include_router(module.router, responses={"4XX": refused})
    for error in (HitcountError, HTTPException, RequestValidationError):
        app.add_exception_handler(error, _handle_error)
    app.add_middleware(_Guard, local=local)
    return app


def serve(
    source: SourceLike = None,
    *,
    host: str = LOOPBACK,
    port: int = 8000,
    ready: Callable[[str], None] = print,
    **options: Any,
) -> None:
    """Serve until interrupted. `ready` is given the base URL once requests can be sent."""
    with _listen(host, port) as listener:
        server = _make_server(source, options, listener)
        ready(_base_url(listener))
        server.run([listener])


@contextmanager
def serving(source: SourceLike = None, *, port: int = 0, **options: Any) -> Iterator[str]:
    """Serve from a thread of this process, on a free loopback port, and yield the base URL."""
    with _listen(LOOPBACK, port) as listener:
        server = _make_server(source, options, listener)
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        url = _base_url(listener)
        thread.start()
        while thread.is_alive() and not server.started:
            thread.join(0.005)
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _listen(host: str, port: int) -> socket.socket:
    """Return a listening socket, or raise an `InputError` that says why there is none."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        raise InputError(
            f"cannot listen on {host}, port {port}: {error}. Try `port=0` for any free port."
        ) from error
    # Without this, each reply on a kept-alive connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _make_server(
    source: SourceLike, options: dict[str, Any], listener: socket.socket
) -> uvicorn.Server:
    """Return a server that is ready to run on a socket."""
    app = create_app(source, local=_is_loopback(listener.getsockname()[0]), **options)
    # No access log: old programs put their real API keys in the URL.
    config = uvicorn.Config(
        app, access_log=False, log_config=None, lifespan="off", ws="none", proxy_headers=False
    )
    server = uvicorn.Server(config)
    app.state.is_stopping = lambda: server.should_exit
    return server


def _base_url(listener: socket.socket) -> str:
    """Return the URL at which a socket listens."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _is_loopback(host: str) -> bool:
    """Return whether a host is `localhost` or a loopback address."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class _Guard:
    """Refuses oversized requests, and stops the work for a client that has left.

    If `local`, it also refuses requests that are meant for another host: a web page can point a
    name of its own at 127.0.0.1, and then read what is served there.
    """

    def __init__(self, app: ASGIApp, local: bool) -> None:
        self.app, self.local = app, local

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_policy(message: Message) -> None:
            """Send a part of the response, adding the security headers to its start."""
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        try:
            self._check_head(scope)
            unread = [await _whole_request(receive)]
        except HTTPException as refused:
            response = _error_response(scope["path"], refused.status_code, refused.detail)
            return await response(scope, receive, send_with_policy)
        # Once the body has been read, the only message left is that the client has gone.
        departure, state = asyncio.ensure_future(receive()), scope["app"].state

        async def receive_again() -> Message:
            """Give the application the request that was read here, and then the departure."""
            return unread.pop() if unread else await asyncio.shield(departure)

        try:
            with cancel_when(lambda: departure.done() or state.is_stopping()):
                await self.app(scope, receive_again, send_with_policy)
        finally:
            departure.cancel()

    def _check_head(self, scope: Scope) -> None:
        """Refuse a request that is for another host, or whose URL or declared body is too long."""
        headers = Headers(scope=scope)
        host = _HOST.fullmatch(headers.get("host", ""))
        if not host or (self.local and not _is_loopback(host[1] or host[2])):
            raise HTTPException(400, "the Host header is not this server's. Use 127.0.0.1.")
        if len(scope["path"]) + len(scope["query_string"]) > URL_BYTES:
            raise HTTPException(414, f"the URL is past the limit of {URL_BYTES:,} bytes")
        _check_body(int(headers.get("content-length", 0)))


async def _whole_request(receive: Receive) -> Message:
    """Return the request's last message, with all of the body in it."""
    body = bytearray()
    while True:
        message = await receive()
        body += message.get("body", b"")
        _check_body(len(body))
        if not message.get("more_body"):
            return {**message, "body": bytes(body)}


def _check_body(size: int) -> None:
    """Refuse a body of more than `BODY_BYTES`."""
    if size > BODY_BYTES:
        raise HTTPException(
            413, f"the body is past the limit of {BODY_BYTES:,} bytes. Split the batch."
        )


async def _handle_error(request: Request, error: Exception) -> Response:
    """Answer an exception with a 4xx if the client is at fault, or a 503 if the source is."""
    path = request.scope["path"]
    if isinstance(error, HTTPException):
        return _error_response(path, error.status_code, error.detail, headers=error.headers)
    if isinstance(error, RequestValidationError):
        return _error_response(path, *_describe_invalid(error.errors()[0]))
    status = 400 if isinstance(error, InputError | MissingCount) else 503
    return _error_response(path, status, request.app.state.served.without_paths(str(error)))


def _describe_invalid(fault: Mapping[str, Any]) -> tuple[int, str, str]:
    """Return the status, a plain message and the parameter's name for one of pydantic's errors."""
    name, *steps = fault["loc"][1:] or ["the body"]
    if isinstance(fault["input"], bytes):
        return 415, "send the body with Content-Type: application/json", ""
    if fault["type"] == "json_invalid":
        return 400, f"the body is not JSON, from character {name}", ""
    items = "".join(f"item {step + 1} of " for step in reversed(steps) if type(step) is int)
    reason = _FAULTS.get(fault["type"], "is not valid").format_map(fault.get("ctx", {}))
    return 400, f"{items}{name[:80]} {reason}", name[:80]


def _error_response(
    path: str,
    status: int,
    message: str,
    parameter: str = "",
    headers: Mapping[str, str] | None = None,
) -> Response:
    """Return an error as Google's, Bing's or our API words it, by the path, or else as a page."""
    if path.startswith(stand_ins.GOOGLE_PREFIX):
        body = stand_ins.google_error(status, message)
    elif path.startswith(stand_ins.BING_PREFIXES):
        body = stand_ins.bing_error(status, message, parameter)
    elif path.startswith("/api/"):
        body = {"error": message}
    else:
        return pages.error_page(status, message)
    return Response(json.dumps(body), status, headers, "application/json")
