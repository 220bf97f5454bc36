"""The one spelling of a query, and the key that equivalent queries share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from corpus_engine.analysis import DEFAULT_RULE, TokenRule
from corpus_engine.errors import QueryError
from corpus_engine.query.inputs import QueryLike, all_texts, as_tree
from corpus_engine.query.parser import TOKEN_JOINER, escape_token, parse_text
from corpus_engine.query.tree import (
    And,
    Boolean,
    Near,
    Node,
    Not,
    Or,
    Pattern,
    Phrase,
    Prefix,
    Rewriter,
    Slot,
    Visitor,
    Word,
    from_slots,
    join,
)

MANY_QUERIES = 5000
"""Fewer queries are spelled sooner one by one than the kernels can be loaded."""


def spell(query: QueryLike, rule: TokenRule = DEFAULT_RULE) -> str:
    """Return the query folded, with AND and NOT written out and a phrase joined by underscores.

    A spelling parses back to the same query, and has no quote mark for a spreadsheet to strip.
    """
    return as_tree(query, rule).accept(_Speller(rule))


def spell_many(
    queries: Sequence[QueryLike], rule: TokenRule = DEFAULT_RULE, *, first: int = 1
) -> list[str]:
    """Return each query's spelling. An error among several gives its number, from `first`."""
    spellings = np.empty(len(queries), object)
    alone: Iterable[int] = range(len(queries))
    if len(queries) >= MANY_QUERIES and (texts := all_texts(queries)):
        spellings[:] = texts
        alone = _spell_by_templates(texts, rule, spellings)
    try:
        for at in alone:
            spellings[at] = spell(queries[at], rule)
    except QueryError as error:
        place = f"query {first + at:,}: " if len(queries) > 1 or first > 1 else ""
        raise QueryError(f"{place}{error}") from None
    return spellings.tolist()


def equivalence_key(query: QueryLike, rule: TokenRule = DEFAULT_RULE) -> str:
    """Return a spelling that ignores the order, repetition and grouping of operands."""
    speller = _Speller(rule)
    return as_tree(query, rule).accept(_Normaliser(speller)).accept(speller)


def _spell_by_templates(texts: Sequence[str], rule: TokenRule, spellings: Any) -> list[int]:
    """Respell in `spellings` the texts that fit a template, and return the places of the others."""
    from corpus_engine.query.templates import BLANK, split

    batch = split(texts, rule, parse_text)
    forms = [(template, spell(template.tree, rule)) for template in batch.templates]
    # Texts that are already written as they are spelled need no work.
    if forms := [(each, form) for each, form in forms if form != each.text or not batch.is_folded]:
        words = np.array(batch.words.decode().split("\n"), object)
        for template, form in forms:
            starts = batch.first_words[template.rows]
            columns = [words[starts + at] for at in range(len(template.blanks))]
            spellings[template.rows] = list(map(BLANK.sub(r"{\1}", form).format, *columns))
    return batch.alone.tolist()


class _Speller(Visitor[str]):
    """Writes a tree in its one spelling."""

    def __init__(self, rule: TokenRule) -> None:
        self.rule = rule
        self.joiner = TOKEN_JOINER if rule.pretokenized else "_"
        self.escapes = rule.pretokenized or rule.keep_case

    def word(self, node: Word) -> str:
        return escape_token(node.text, self.rule) if self.escapes else node.text

    def prefix(self, node: Prefix) -> str:
        return f"{escape_token(node.text, self.rule) if self.rule.pretokenized else node.text}*"

    def phrase(self, node: Phrase) -> str:
        if self.rule.pretokenized:
            return self.joiner.join([escape_token(word, self.rule) for word in node.words])
        return self.joiner.join(node.words)

    def pattern(self, node: Pattern) -> str:
        return "[*]" if node.slots == ((),) else self.joiner.join(map(self.slot, node.slots))

    def slot(self, slot: Slot) -> str:
        """Spell one token of a pattern, as `*`, `astro*` or `[cat|dog]`."""
        choices = "|".join(map(self.visit, slot)) or "*"
        return f"[{choices}]" if len(slot) > 1 else choices

    def near(self, node: Near) -> str:
        operator = "ONEAR" if node.ordered else "NEAR"
        return f"{self.operand(node.left)} {operator}/{node.distance} {self.operand(node.right)}"

    def all_of(self, node: And) -> str:
        return " AND ".join([self.operand(each, And) for each in node.operands])

    def any_of(self, node: Or) -> str:
        return " OR ".join([self.operand(each, Or) for each in node.operands])

    def negation(self, node: Not) -> str:
        return f"NOT {self.operand(node.operand)}"

    def operand(self, node: Node, within: type[Node] = Node) -> str:
        """Spell a node, in brackets if it is a `Boolean` within another kind of operator."""
        text = node.accept(self)
        return f"({text})" if isinstance(node, Boolean) and type(node) is not within else text


class _Normaliser(Rewriter):
    """Sorts operands by their spelling, and drops repeated ones and a double NOT."""

    def __init__(self, speller: _Speller) -> None:
        self.key = speller.visit

    def phrase(self, node: Phrase) -> Node:
        """Return the phrase unchanged, as its order matters."""
        return node

    def pattern(self, node: Pattern) -> Node:
        """Return the pattern with each slot's alternatives sorted and distinct."""
        return from_slots([tuple(sorted(set(slot), key=self.key)) for slot in node.slots])

    def near(self, node: Near) -> Node:
        """Return the NEAR with its sides sorted, unless it is ordered."""
        sides = [self.visit(node.left), self.visit(node.right)]
        left, right = sides if node.ordered else sorted(sides, key=self.key)
        return Near(left, right, node.distance, node.ordered)

    def all_of(self, node: Boolean) -> Node:
        """Return an AND or an OR flattened, with its operands sorted and distinct."""
        kind, distinct = type(node), dict[str, Node]()
        for part in map(self.visit, node.operands):
            for operand in part.operands if isinstance(part, kind) else [part]:
                distinct[self.key(operand)] = operand
        return join(kind, [distinct[key] for key in sorted(distinct)])

    any_of = all_of

    def negation(self, node: Not) -> Node:
        """Return the NOT, or what it negates twice."""
        inner = self.visit(node.operand)
        return inner.operand if isinstance(inner, Not) else Not(inner)
