"""Queries as programs wrote them for Google and Bing, which forgave what our own parser refuses.

Stray punctuation is dropped, as those services dropped it. An operator that would have narrowed
their count is applied or refused, and is never read as a word.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from corpus_engine import QueryError
from corpus_engine.analysis import TokenRule
from corpus_engine.query import as_tree, term_tree
from corpus_engine.query.tree import (
    And,
    Near,
    Node,
    Not,
    Or,
    Pattern,
    Word,
    all_leaves,
    is_near_operand,
    join,
    leaves,
)

_QUOTES = '"“”„«»'
_LEXEME = re.compile(
    rf"""(?P<near>AROUND\(|(?i:near:|o?near/))(?P<distance>[0-9]{{1,8}})\)?
      | (?P<symbol>[()]|\|\|?|(?<!\S)&&?(?!\S)|(?:AND|OR|NOT)(?![^\s()|{_QUOTES}]))
      | (?P<minus>[-–−](?=['‘+~#@$€£.]?[\w({_QUOTES}]))
      | \+?(?i:site|domain):[{_QUOTES}]?(?P<site>[^\s()|{_QUOTES}]*)(?:[{_QUOTES}](?!\w))?
      | \+?(?i:(?:all)?intext|inbody|noalter|norelax):   # These ask for what is done anyway.
      | [{_QUOTES}](?P<phrase>[^{_QUOTES}]*)[{_QUOTES}]?
      | (?P<word>[^\s()|{_QUOTES}]+)""",
    re.VERBOSE,
)
_SYMBOLS = {"|": "OR", "||": "OR", "&": "AND", "&&": "AND"}
# Before a space, a colon is only punctuation, unless it follows a well-known operator.
_FILTER = re.compile(
    r"""(?i)[+~]?( [a-z]{2,}(?=:(?!//).)
      | (?:(?:all)?in(?:title|url|anchor)|filetype|ext|url|link|related|cache|ip|language|loc
        |location|contains|feed|hasfeed|prefer|before|after|daterange|instreamset|meta)(?=:) )""",
    re.VERBOSE,
)
_RANGE = re.compile(r"[0-9]\.{2,3}[$€£]?[0-9]|[0-9]\.\.$|^\.\.[$€£]?[0-9]")
_HOST = re.compile(r"(?i)(?:https?://)?(?:\*?\.)?([\w-]+(?:\.[\w-]+)*)\.?/?")
_MOST_BRACKETS = 30
_ANY_TOKEN = Pattern(((),))


class SiteFilter(Word):
    """`site:` and a host. To a visitor it is a word, until `split_sites` takes it out."""


class Dialect(NamedTuple):
    """One service's reading of a query."""

    or_binds_tighter: bool
    """Whether `a b OR c` is `a AND (b OR c)`, and not `(a AND b) OR c`."""

    def read(self, text: str, rule: TokenRule) -> Node | None:
        """Return a query's tree, or None if it has no word."""
        return self._read_group(_lexemes(text, rule), 0)

    def _read_group(self, lexemes: Iterator[Node | str | None], depth: int) -> Node | None:
        """Read up to a closing bracket. An operator with no operand is dropped."""
        if depth > _MOST_BRACKETS:
            raise QueryError(f"brackets are nested past the limit of {_MOST_BRACKETS} levels")
        clauses: list[list[list[Node]]] = []  # An AND of ORs of ANDs.
        operator, is_negated = "", False
        for lexeme in lexemes:
            if lexeme == ")" and depth:
                break
            node = self._read_group(lexemes, depth + 1) if lexeme == "(" else lexeme
            if isinstance(node, str):
                is_negated ^= node == "NOT"
                operator = operator if node in ("NOT", ")") else node
                continue
            if node is not None:
                self._attach(clauses, operator, Not(node) if is_negated else node)
            operator, is_negated = "", False
        ors = [join(Or, [join(And, both) for both in either]) for either in clauses]
        return join_present(And, ors)

    def _attach(self, clauses: list[list[list[Node]]], operator: str, node: Node) -> None:
        """Add an operand to an AND of ORs of ANDs, where the operator before it puts it."""
        if clauses and operator == "OR":
            clauses[-1].append([node])
        elif clauses and "NEAR" in operator:
            clauses[-1][-1][-1] = _near(clauses[-1][-1][-1], operator, node)
        # Both services took a bare NOT to apply to all that came before it.
        elif not clauses or self.or_binds_tighter or (isinstance(node, Not) and not operator):
            clauses.append([[node]])
        else:
            clauses[-1][-1].append(node)


GOOGLE, BING = Dialect(or_binds_tighter=True), Dialect(or_binds_tighter=False)


def join_present(kind: type[And | Or], nodes: Iterable[Node | None]) -> Node | None:
    """Return the AND or the OR of those nodes that are not None."""
    operands = list(filter(None, nodes))
    return join(kind, operands) if operands else None


def read_phrase(text: str, rule: TokenRule) -> Node | None:
    """Return what stood in quotes as a phrase or a pattern, or None if it has no word."""
    if not rule.tokens(text) and text.strip() != "*":
        return None
    if "*" in text or re.search(r"\S\|\S", text):
        text = re.sub(f"[{_QUOTES}]", " ", text)  # A parameter may bring quotes of its own.
        return as_tree(f'"{text}"', rule)
    return term_tree(text, rule)


def read_site(address: str) -> SiteFilter:
    """Return the filter for a host, or refuse an address that has a path or a port."""
    if not (host := _HOST.fullmatch(address)):
        raise QueryError(f"site:{address} is not supported. Give a host alone: site:example.org.")
    return SiteFilter(host[1].lower())


def split_sites(query: Node) -> tuple[Node, Node | None]:
    """Return what a query asks of a document's text, and what it asks of its site."""
    text: list[Node] = []
    sites: list[Node] = []
    for part in _conjuncts(query):
        are_sites = {isinstance(leaf, SiteFilter) for leaf in all_leaves(part)}
        if len(are_sites) > 1:
            raise QueryError(
                "site: must hold for the whole query. Write (a OR b) (site:x.org OR site:y.org)."
            )
        (sites if True in are_sites else text).append(part)
    return join_present(And, text) or _ANY_TOKEN, join_present(And, sites)


def _conjuncts(node: Node) -> list[Node]:
    """Return the operands of an AND and of the ANDs within it, or else the node itself."""
    if isinstance(node, And):
        return [each for operand in node.operands for each in _conjuncts(operand)]
    return [node]


def _near(left: Node, operator: str, right: Node) -> Near:
    """Return the node for an operator such as `NEAR/3`, or refuse operands that it cannot take."""
    for side in (left, right):
        if not is_near_operand(side) or any(isinstance(leaf, SiteFilter) for leaf in leaves(side)):
            raise QueryError("a distance joins two words, phrases, or bracketed ORs of those")
    name, _, distance = operator.partition("/")
    return Near(left, right, max(1, int(distance)), ordered=name == "ONEAR")


def _lexemes(text: str, rule: TokenRule) -> Iterator[Node | str | None]:
    """Yield operators and brackets as text, and operands as nodes, or None if they have no word."""
    for found in _LEXEME.finditer(text):
        if found["near"]:
            yield f"{'ONEAR' if found['near'][0] in 'oO' else 'NEAR'}/{found['distance']}"
        elif symbol := found["symbol"]:
            yield _SYMBOLS.get(symbol, symbol)
        elif found["minus"]:
            yield "NOT"
        elif found["site"] is not None:
            yield read_site(found["site"])
        elif found["phrase"] is not None:
            yield read_phrase(found["phrase"], rule)
        elif found["word"] and (node := _read_word(found["word"], rule)):
            yield node


def _read_word(text: str, rule: TokenRule) -> Node | None:
    """Return an unquoted word as a node, or None for punctuation. Refuse a filter or a range."""
    if operator := _FILTER.match(text):
        raise QueryError(
            f"{operator[1]}: is not supported, as only text and sites are indexed. "
            "Remove it, or put it in quotes if it is text."
        )
    if _RANGE.search(text):
        raise QueryError(f"the range {text} is not supported. Join the numbers with OR.")
    text = text.lstrip("+~")
    if "*" in text:
        return as_tree(text, rule)
    return term_tree(text, rule) if rule.tokens(text) else None
