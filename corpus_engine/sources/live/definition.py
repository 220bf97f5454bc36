"""A search service as data: its TOML file, and a query written in the syntax that it gives."""

import os
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    ValidationError,
    model_validator,
)

from corpus_engine.errors import InputError, QueryError
from corpus_engine.query.tree import And, Near, Node, Not, Or, Phrase, Prefix, Visitor, Word
from corpus_engine.units import DOCUMENT, unit_name
from corpus_engine.version import __version__

_BUNDLED = Path(__file__).parent / "services"
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_SYNTAX_IN_QUOTES = '"\\*?'
_SYNTAX = _SYNTAX_IN_QUOTES + ":()[]{}^~!/&|<>="
"""The marks that search engines commonly read as syntax."""


def _require_braces(template: str) -> str:
    """Return a template, or raise if it has no `{}` for the words."""
    if "{}" not in template:
        raise ValueError("needs {} where the words go")
    return template


_Template = Annotated[str, AfterValidator(_require_braces)]
_Positive = Annotated[float, Field(gt=0, lt=1e9)]


class _TomlTable(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_settings(cls, given: Any) -> Any:
        """Raise for a key that is not a setting, and suggest the nearest one."""
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                close = get_close_matches(key, known, 1) or known
                raise ValueError(f"has no setting {key}. Use {', '.join(close)}")
        return given


class HttpRequest(_TomlTable):
    """`{query}` stands for the query. With `json` it is a POST."""

    url: str | None = None
    params: dict[str, Any] | None = None
    body: dict[str, Any] | None = Field(default=None, alias="json")
    headers: dict[str, Any] | None = None


class ReplyRules(_TomlTable):
    """Where a reply holds its count, and what marks it as an error or an estimate."""

    count: str
    errors: list[str] = ["error"]
    retry_on: list[str] = []
    approximate: bool = False
    approximate_if: dict[str, Any] | None = None


class TotalRequest(HttpRequest):
    """N as a number, as the count of a query, or from a request of its own."""

    number: NonNegativeInt | None = None
    query: str | None = None
    count: str | None = None


class QuerySyntax(_TomlTable):
    """How the service writes each operator. It lacks those that are None."""

    term: _Template = '"{}"'
    reserved: str | None = None
    and_: str | None = Field(default=None, alias="and")
    or_: str | None = Field(default=None, alias="or")
    and_not: str | None = None
    or_inside_and: _Template | None = None
    and_inside_or: _Template | None = None
    prefix: _Template | None = None
    near: str | None = None
    onear: str | None = None
    max_length: NonNegativeInt | None = None
    max_clauses: NonNegativeInt | None = None


class ServiceSettings(_TomlTable):
    """All of a service's file."""

    unit: Annotated[str, AfterValidator(unit_name)] = DOCUMENT
    requests_per_minute: _Positive = 60
    retries: NonNegativeInt = 4
    backoff: _Positive = 0.5
    timeout: _Positive = 30
    request: HttpRequest
    reply: ReplyRules
    total: TotalRequest = TotalRequest()
    spelling: QuerySyntax = QuerySyntax()

    @model_validator(mode="after")
    def _check_requests(self) -> Self:
        """Refuse settings that lack a URL, a place for the query, or a way to get the total."""
        request, total = self.request, self.total
        if request.url is None:
            raise ValueError("request.url is missing")
        if "{query}" not in str([request.url, request.params, request.body]):
            raise ValueError("the request has no {query}. Put it in the url, params or json")
        if not total.number and total.model_fields_set.isdisjoint(
            {"query", "url", "params", "body"}
        ):
            raise ValueError("[total] needs a number above 0, a query, or a request of its own")
        return self


@dataclass
class Service:
    """A service's settings, filled in from the environment."""

    name: str
    path: Path
    settings: ServiceSettings
    secrets: dict[str, str]
    """What was read from the environment and has no default in the file, by variable."""

    def translate(self, query: Node, shown: str) -> str:
        """Write a query in the service's syntax, or raise if that cannot express it exactly."""
        syntax = self.settings.spelling
        try:
            text = _QueryWriter(syntax).visit(query)
            if syntax.max_length is not None and len(text) > syntax.max_length:
                raise QueryError(f"it takes {syntax.max_length} characters at most")
        except QueryError as error:
            raise QueryError(
                f"{self.name} cannot count {shown[:100]}: {error}. Simplify it, or use an index."
            ) from None
        return text


def load_service(name: str) -> Service:
    """Read a bundled service or a TOML file, and fill it in from the environment."""
    bundled = {path.stem: path for path in sorted(_BUNDLED.glob("*.toml"))}
    path = bundled.get(name) or Path(name).expanduser()
    if not path.is_file():
        raise InputError(
            f'there is no live service "{name}". Use {", ".join(f"live:{n}" for n in bundled)}, '
            "or the path of a TOML file."
        )
    secrets: dict[str, str] = {}
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        # The file is checked before it is filled in, so that no message can quote a key.
        ServiceSettings.model_validate(given)
        settings = ServiceSettings.model_validate(
            map_texts(given, lambda t: _fill_variables(t, secrets))
        )
    except UnicodeDecodeError:
        raise InputError(f"{path} is not in UTF-8, as TOML must be. Save it so.") from None
    except ValidationError as error:
        raise InputError(f"live:{name}: {_first_fault(error)}.") from None
    except ValueError as error:
        raise InputError(f"live:{name}: {error}") from None
    return Service(f"live:{path.stem}", path, settings, secrets)


def _first_fault(error: ValidationError) -> str:
    """Return pydantic's first complaint, as the setting's name and what is wrong with it."""
    fault = error.errors()[0]
    reason = re.sub(r"^(?:Value error,|Input) ", "", fault["msg"]).rstrip(".")
    reason = "is missing" if fault["type"] == "missing" else reason
    return f"{'.'.join(map(str, fault['loc']))} {reason}".strip()


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Return a copy of nested dicts and lists with `change` applied to each string value."""
    if isinstance(value, dict):
        return {key: map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _fill_variables(text: str, secrets: dict[str, str]) -> str:
    """Return text with environment variables filled in. Add those with no default to `secrets`."""

    def value(match: re.Match[str]) -> str:
        variable, default = match.groups()
        found = os.environ.get(variable, "").strip()
        if default is not None:
            return found or default
        if not found:
            raise InputError(f"it needs the environment variable {variable}. Set it and retry.")
        secrets[variable] = found
        return found

    return _VARIABLE.sub(value, text.replace("{version}", __version__))


class _QueryWriter(Visitor[str]):
    """Writes a query in a service's syntax, and refuses an operator that the service lacks."""

    def __init__(self, syntax: QuerySyntax) -> None:
        self._syntax = syntax

    def word(self, node: Word) -> str:
        return self._fill(self._syntax.term, node.text)

    def phrase(self, node: Phrase) -> str:
        return self._fill(self._syntax.term, " ".join(node.words))

    def prefix(self, node: Prefix) -> str:
        return self._fill(self._syntax.prefix or self.refuse("prefix*"), node.text)

    def near(self, node: Near) -> str:
        template = self._syntax.onear if node.ordered else self._syntax.near
        if template is None:
            return super().near(node)
        parts = {"n": str(node.distance)}
        for name, side in (("a", node.left), ("b", node.right)):
            if not isinstance(side, Word) or " " in (word := self._literal(side.text, _SYNTAX)):
                self.refuse("NEAR between anything but single words")
            parts[name] = word
        return re.sub(r"\{([abn])\}", lambda match: parts[match[1]], template)

    def all_of(self, node: And) -> str:
        self._check_clauses(node)
        # With nothing wanted, visiting a NOT refuses it.
        wanted = [each for each in node.operands if not isinstance(each, Not)] or node.operands
        text, *others = map(self._operand, wanted)
        if others:
            text = (self._syntax.and_ or self.refuse("AND")).join([text, *others])
        for excluded in (each.operand for each in node.operands if isinstance(each, Not)):
            if isinstance(excluded, And | Or) and self._syntax.or_inside_and == "{}":
                self.refuse("brackets")
            text += (self._syntax.and_not or self.refuse("NOT")) + self._operand(excluded)
        return text

    def any_of(self, node: Or) -> str:
        self._check_clauses(node)
        return (self._syntax.or_ or self.refuse("OR")).join(map(self._operand, node.operands))

    def negation(self, node: Not) -> str:
        # Search engines read a NOT anywhere else as a filter on its neighbours, or as nothing.
        raise QueryError("NOT works only as in a AND NOT b")

    def _check_clauses(self, node: And | Or) -> None:
        """Refuse an AND or OR with more operands than the service takes."""
        most = self._syntax.max_clauses
        if most is not None and len(node.operands) > most:
            raise QueryError(f"it takes {most} clauses at most")

    def _operand(self, node: Node) -> str:
        """Write an operand, in the service's brackets if it is itself an AND or an OR."""
        brackets = "{}"
        if isinstance(node, Or):
            brackets = self._syntax.or_inside_and or self.refuse("OR inside AND")
        elif isinstance(node, And):
            brackets = self._syntax.and_inside_or or self.refuse("AND inside OR")
        return brackets.replace("{}", self.visit(node))

    def _fill(self, template: str, text: str) -> str:
        """Put a word or phrase into a template such as `{}*`, so that it stays text."""
        if '"{}"' in template:
            return template.replace("{}", self._literal(text, _SYNTAX_IN_QUOTES))
        # Outside quotes, the AND of `rock AND roll` would be an operator.
        plain = re.sub(r"(?<!\S)(?:AND|OR|NOT)(?!\S)", lambda word: word[0].lower(), text)
        return template.replace("{}", self._literal(plain, _SYNTAX))

    def _literal(self, text: str, marks: str) -> str:
        """Return text as it was typed, with a space for each mark that would be read as syntax."""
        reserved = marks if self._syntax.reserved is None else self._syntax.reserved
        words = text.translate(dict.fromkeys(map(ord, f"_{reserved}"), " ")).split()
        if reserved == _SYNTAX:
            words = [word.lstrip("+-") for word in words]
        if not any(map(str.isalnum, text)):
            raise QueryError(f'"{text}" has no letter or digit')
        return " ".join(filter(None, words))
