"""Asks a service for one number: at its rate, with retries, and with its keys kept out of sight."""

import json
import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx

from corpus_engine.errors import SourceError
from corpus_engine.sources.live.definition import HttpRequest, Service, map_texts
from corpus_engine.version import __version__

MAX_WAIT = 900
MAX_REPLY_BYTES = 20_000_000


class CountReply(NamedTuple):
    hits: int
    approximate: bool


class _Failure(Exception):
    """A request gave no count. `said` is the service's message; a `transient` one is retried."""

    def __init__(self, reason: str, said: str = "", *, transient: bool = False) -> None:
        self.reason, self.said, self.transient = reason, said, transient


class ServiceClient:
    """The HTTP side of a service. `ask` works only within `connected`."""

    def __init__(self, service: Service) -> None:
        self._service, self._settings = service, service.settings
        self._next_turn = 0.0

    def ask(self, request: HttpRequest, query: str, count_path: str) -> CountReply:
        """Send a request until it is answered, and return the number at `count_path`."""
        for attempt in range(self._settings.retries + 1):
            self._wait_for_turn()
            try:
                return self._count_in_reply(*self._send(request, query), count_path)
            except _Failure as error:
                failure = error
            if not failure.transient:
                break
            self._delay_next_request(min(self._settings.backoff * 2 ** min(attempt, 20), 60))
        said = " ".join(self.without_secrets(failure.said).split())[:200]
        raise SourceError(
            f"{self._service.name} gave no count for {query[:100] or 'the total'}: "
            f"{failure.reason}{f' ({said})' if said else ''}. "
            "The answers so far are saved; run again to resume."
        )

    def without_secrets(self, text: str) -> str:
        """Return text with each secret key replaced by the name of its environment variable."""
        for name, key in sorted(self._service.secrets.items(), key=lambda item: -len(item[1])):
            text = re.sub("".join(map(_any_spelling, key)), f"${name}", text)
        return text

    @cached_property
    def _ssl_context(self) -> Any:
        return httpx.create_ssl_context()

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Hold one connection for a batch. httpx must not log URLs, which may hold a key."""

        def is_harmless(record: logging.LogRecord) -> bool:
            return not self._service.secrets

        logger = logging.getLogger("httpx")
        logger.addFilter(is_harmless)
        try:
            with httpx.Client(
                headers={"User-Agent": f"hitcount/{__version__}", "Accept": "application/json"},
                timeout=self._settings.timeout,
                verify=self._ssl_context,
            ) as self._http:
                yield
        finally:
            logger.removeFilter(is_harmless)

    def _delay_next_request(self, seconds: float) -> None:
        """Hold the next request back until at least `seconds` from now."""
        self._next_turn = max(self._next_turn, time.monotonic() + seconds)

    def _wait_for_turn(self) -> None:
        """Sleep until the rate limit allows a request, or raise if the wait is too long."""
        wait = self._next_turn - time.monotonic()
        if wait > MAX_WAIT:
            raise SourceError(
                f"{self._service.name} asks for a pause of {wait:,.0f} seconds. "
                "The answers so far are saved; run again after it to resume."
            )
        time.sleep(max(wait, 0))
        self._delay_next_request(60 / self._settings.requests_per_minute)

    def _send(self, request: HttpRequest, query: str) -> tuple[int, bytes]:
        """Make one request for a query, and return the reply's HTTP status and body."""
        params, body = map_texts(
            [request.params, request.body], lambda text: text.replace("{query}", query)
        )
        try:
            url = httpx.URL((request.url or "").replace("{query}", quote(query, safe="")))
            with self._http.stream(
                "GET" if body is None else "POST",
                url.copy_merge_params(params),
                json=body,
                headers={k.encode(): str(v).encode() for k, v in (request.headers or {}).items()},
            ) as response:
                self._delay_next_request(_retry_delay(response.headers.get("Retry-After", "")))
                content = bytearray()
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > MAX_REPLY_BYTES:
                        raise _Failure(f"the reply is past {MAX_REPLY_BYTES:,} bytes")
                return response.status_code, bytes(content)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, TypeError):
            raise _Failure("request.url, or a header or value, is not valid") from None
        except httpx.HTTPError as error:
            raise _Failure(type(error).__name__, str(error), transient=True) from None

    def _count_in_reply(self, status: int, body: bytes, count_path: str) -> CountReply:
        """Return the count in a JSON reply, or raise `_Failure` if it has an error or no count."""
        rules = self._settings.reply
        busy = status in (408, 429) or status >= 500
        try:
            reply = json.loads(body)
        except (ValueError, RecursionError):
            raise _Failure(f"HTTP {status}, and the reply is not JSON", transient=busy) from None
        errors = [found for path in rules.errors if (found := _value_at(reply, path))]
        if errors or status != 200:
            said = json.dumps(errors[0] if errors else reply)
            busy = busy or any(sign.lower() in said.lower() for sign in rules.retry_on)
            raise _Failure(f"an error with HTTP {status}", said, transient=busy)
        count = str(_value_at(reply, count_path))
        if not re.fullmatch(r"[0-9]{1,15}(\.0)?", count):
            raise _Failure(f"the reply has no count at {count_path}")
        signs = (rules.approximate_if or {}).items()
        approximate = rules.approximate or any(
            _value_at(reply, path) == sign for path, sign in signs
        )
        return CountReply(int(float(count)), approximate)


def _any_spelling(char: str) -> str:
    """Return a regex for a character as a service may echo it from a URL or header, in JSON."""
    raw = char.encode(errors="replace")
    plain = (char, raw.decode("latin-1"), char.replace(" ", "+"), char.replace("+", " "))
    forms = {*plain, *(json.dumps(form)[1:-1] for form in plain), f"%{raw.hex('%')}"}
    return f"(?i:{'|'.join(map(re.escape, sorted(forms, key=len, reverse=True)))})"


def _value_at(value: Any, path: str) -> Any:
    """Return what a reply holds at a path such as `hits.total`, or None."""
    for step in path.split("."):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def _retry_delay(retry_after: str) -> float:
    """Return the seconds to wait, from a `Retry-After` header that has seconds or a date."""
    with suppress(ValueError):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0
