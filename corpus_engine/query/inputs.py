"""What a caller may give as a query: text, literal terms, a tree, or Whoosh's query objects."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

from corpus_engine.analysis import DEFAULT_RULE, TokenRule
from corpus_engine.errors import QueryError
from corpus_engine.query.parser import (
    MAX_DEPTH,
    MAX_DISTANCE,
    MAX_SLOTS,
    parse_literal,
    parse_text,
)
from corpus_engine.query.tree import (
    And,
    Near,
    Node,
    Not,
    Or,
    Pattern,
    Phrase,
    Prefix,
    Slot,
    Visitor,
    Word,
    from_slots,
    is_near_operand,
    join,
    split_alternatives,
)

FIELD = "text"
"""The name of the one field, in Whoosh's queries."""

Term: TypeAlias = str | frozenset[str]
"""Literal text, or a set of texts of which any one will do, such as a word's forms."""


class WhooshQuery(Protocol):
    """Any of Whoosh's queries. Whoosh is slow to import, so that waits until one is needed."""

    def matcher(self, searcher: Any, context: Any = None) -> Any: ...


QueryLike: TypeAlias = str | tuple[Term, ...] | Node | WhooshQuery
"""Text in the query language, a tuple of terms that all occur, a tree, or a Whoosh query."""


def as_tree(query: QueryLike, rule: TokenRule = DEFAULT_RULE) -> Node:
    """Return any kind of query as a tree of the rule's tokens."""
    if isinstance(query, str):
        return parse_text(query, rule)
    if isinstance(query, Node):
        return query
    if isinstance(query, tuple) and query:
        return join(And, [term_tree(term, rule) for term in query])
    return _from_whoosh(query, rule, 0)


def term_tree(term: Term, rule: TokenRule = DEFAULT_RULE) -> Node:
    """Return a term as a tree. It is never syntax: `rock AND roll` is a three-word phrase."""
    if isinstance(term, str):
        return parse_literal(term, rule)
    if not isinstance(term, frozenset) or not term or not all(isinstance(t, str) for t in term):
        raise QueryError(f"a term is a string or a frozenset of strings, not {term!r}")
    return join(Or, [parse_literal(text, rule) for text in sorted(term)])


def parse(text: QueryLike, rule: TokenRule = DEFAULT_RULE) -> Any:
    """Return a query as a Whoosh query, or raise a `QueryError` that points at the fault."""
    return _ToWhoosh().visit(as_tree(text, rule))


def all_texts(items: Sequence[Any]) -> Sequence[str]:
    """Return the items if all are strings, and otherwise none."""
    return items if set(map(type, items)) == {str} else []


class _ToWhoosh(Visitor[Any]):
    """Converts a tree to Whoosh's query objects."""

    def __init__(self) -> None:
        from whoosh import query

        self.whoosh = query

    def word(self, node: Word) -> Any:
        return self.whoosh.Term(FIELD, node.text)

    def prefix(self, node: Prefix) -> Any:
        return self.whoosh.Prefix(FIELD, node.text)

    def phrase(self, node: Phrase) -> Any:
        return self.whoosh.Phrase(FIELD, list(node.words))

    def pattern(self, node: Pattern) -> Any:
        return self.whoosh.Sequence(
            [
                self.visit(from_slots([slot])) if slot else self.whoosh.Wildcard(FIELD, "*")
                for slot in node.slots
            ]
        )

    def near(self, node: Near) -> Any:
        sides = [self.visit(node.left), self.visit(node.right)]
        return self.whoosh.SpanNear2(sides, slop=node.distance, ordered=node.ordered)

    def all_of(self, node: And) -> Any:
        return self.whoosh.And(list(map(self.visit, node.operands)))

    def any_of(self, node: Or) -> Any:
        return self.whoosh.Or(list(map(self.visit, node.operands)))

    def negation(self, node: Not) -> Any:
        return self.whoosh.Not(self.visit(node.operand))


def _from_whoosh(query: Any, rule: TokenRule, depth: int) -> Node:
    """Convert a Whoosh query, and refuse one that the query language could not have given."""
    from whoosh import query as whoosh

    if not isinstance(query, whoosh.Query):
        raise QueryError(f"a query is a string or a tuple of one or more terms, not {query!r}")
    if depth > MAX_DEPTH:
        raise QueryError(f"the query's nesting is past the limit of {MAX_DEPTH} levels")

    def convert(part: Any) -> Node:
        return _from_whoosh(part, rule, depth + 1)

    def token(word: object) -> str:
        """Return a word of a Whoosh query, or refuse one that is not a token as it stands."""
        if not isinstance(word, str) or rule.tokens(word) != [word]:
            raise QueryError(f"{word!r} is not a token. Pass text through token_rule.tokens.")
        return word

    def slot(part: Any) -> Slot:
        """Convert one part of a `Sequence`, which must match a single token."""
        if part == whoosh.Wildcard(FIELD, "*"):
            return ()
        tokens, others = split_alternatives(convert(part))
        if others:
            raise _uncountable(query)
        return tokens

    kind = type(query)
    if kind in (whoosh.Term, whoosh.Prefix) and query.fieldname == FIELD:
        return (Word if kind is whoosh.Term else Prefix)(token(query.text))
    if kind is whoosh.Phrase and query.fieldname == FIELD and query.words and query.slop == 1:
        return from_slots([(Word(token(word)),) for word in query.words])
    if (
        kind is whoosh.Sequence
        and query.slop == 1
        and query.ordered
        and 0 < len(query) <= MAX_SLOTS
    ):
        return from_slots(list(map(slot, query.subqueries)))
    if kind is whoosh.SpanNear2 and query.mindist == 1 and 0 < query.slop <= MAX_DISTANCE:
        sides = list(map(convert, query.qs))
        if len(sides) == 2 and all(map(is_near_operand, sides)):
            return Near(sides[0], sides[1], query.slop, bool(query.ordered))
    if kind is whoosh.Not:
        return Not(convert(query.query))
    if (kind is whoosh.And or (kind is whoosh.Or and query.minmatch <= 1)) and query.subqueries:
        return join(And if kind is whoosh.And else Or, list(map(convert, query.subqueries)))
    raise _uncountable(query)


def _uncountable(query: object) -> QueryError:
    """Return the error for a Whoosh query that has no equal in the query language."""
    return QueryError(
        f"cannot count {query!r}. Use Term, Prefix, an exact Phrase or Sequence, And, Or, Not, "
        f'or a SpanNear2 of two parts, on the field "{FIELD}".'
    )
