"""Writes a batch of queries as a plan: one array, which `kernels.programs` describes and links."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, compress, count, repeat
from typing import Any, TypeAlias

import numpy as np

from corpus_engine.analysis import TokenRule
from corpus_engine.errors import QueryError
from corpus_engine.kernels import programs
from corpus_engine.kernels.intrinsics import I64
from corpus_engine.kernels.programs import OPERATION_BITS
from corpus_engine.query import QueryLike, as_tree, term_tree
from corpus_engine.query.inputs import all_texts
from corpus_engine.query.parser import MAX_SLOTS, is_plain_word, parse_literal, parse_text
from corpus_engine.query.templates import split
from corpus_engine.query.tree import (
    And,
    Near,
    Node,
    Not,
    Or,
    Pattern,
    Phrase,
    Prefix,
    Visitor,
    Word,
    alternatives,
)

Plan: TypeAlias = "array[int]"

FEW = 24
"""Fewer queries, or texts in a set, are planned sooner one by one than with NumPy."""
_PADDING = b"\n" + bytes(15)


def plan_for(queries: Sequence[QueryLike], rule: TokenRule) -> Plan:
    """Return the plan of a batch, whose text and terms are read by a token rule."""
    if len(queries) == 1 and type(queries[0]) is str:
        return plan_of(parse_text(queries[0], rule))
    planner = _Planner(rule)
    if len(queries) < FEW and not any(map(_has_large_set, queries)):
        planner.add_trees([as_tree(query, rule) for query in queries])
    elif texts := all_texts(queries):
        planner.add_texts(texts, parse_text)
    else:
        planner.add_mixed(queries)
    return planner.finish(len(queries))


def plan_of(tree: Node) -> Plan:
    """Return the plan of one query, without the cost of setting up for a batch."""
    coder = _Coder()
    tree.accept(coder)
    text = "\n".join(coder.words).encode(errors="surrogatepass")
    code, size = coder.code, len(text) + 1
    plan = array("q", [1, 1, len(code) + 1, len(coder.words), size, 0, 0, *code, programs.END])
    plan.frombytes(text + _PADDING[: 16 - len(text) % 8])
    return plan


def _has_large_set(query: QueryLike) -> bool:
    return type(query) is tuple and any(type(t) is frozenset and len(t) > FEW for t in query)


class _Coder(Visitor[None]):
    """Writes trees as postfix code, and lists the words that the code takes."""

    def __init__(self) -> None:
        self.code: list[int] = []
        self.words: list[str] = []

    def word(self, node: Word) -> None:
        self.words.append(node.text)
        self.code.append(programs.WORD)

    def prefix(self, node: Prefix) -> None:
        self.words.append(node.text)
        self.code.append(programs.PREFIX)

    def phrase(self, node: Phrase) -> None:
        self.words += node.words
        self.code += [programs.WORD] * len(node.words)
        self.code.append(programs.SEQUENCE | len(node.words) << OPERATION_BITS)

    def pattern(self, node: Pattern) -> None:
        if len(node.slots) > MAX_SLOTS:
            raise QueryError(f"a pattern is past the limit of {MAX_SLOTS} words")
        for slot in node.slots:
            if slot:
                self.group(programs.OR, slot)
            else:
                self.code.append(programs.ANY)
        self.code.append(programs.SEQUENCE | len(node.slots) << OPERATION_BITS)

    def near(self, node: Near) -> None:
        for side in map(alternatives, (node.left, node.right)):
            # A side's single words are matched together, as one slot.
            tokens = tuple(each for each in side if isinstance(each, Word | Prefix))
            if len(tokens) > 1:
                others = [each for each in side if not isinstance(each, Word | Prefix)]
                side = [Pattern((tokens,)), *others]
            self.group(programs.OR, side)
        operation = programs.ONEAR if node.ordered else programs.NEAR
        self.code.append(operation | node.distance << OPERATION_BITS)

    def all_of(self, node: And) -> None:
        self.group(programs.AND, node.operands)

    def any_of(self, node: Or) -> None:
        self.group(programs.OR, node.operands)

    def negation(self, node: Not) -> None:
        node.operand.accept(self)
        self.code.append(programs.NOT)

    def group(self, operation: int, operands: Sequence[Node]) -> None:
        for operand in operands:
            operand.accept(self)
        if len(operands) > 1:
            self.code.append(operation | len(operands) << OPERATION_BITS)


class _Planner:
    """Gathers parts, which are numbered in the order in which they are added."""

    def __init__(self, rule: TokenRule) -> None:
        self.rule = rule
        self.parts: list[Any] = []
        self.code: list[Any] = []
        self.words: list[bytes] = []
        self.part_count = self.code_size = self.word_count = 0

    def write(self, trees: Iterable[Node]) -> list[int]:
        """Write trees, and return where each one's code and words start, side by side."""
        coder, starts = _Coder(), list[int]()
        for tree in trees:
            starts += self.code_size + len(coder.code), self.word_count + len(coder.words)
            tree.accept(coder)
            coder.code.append(programs.END)
        self.add_code(array("q", coder.code))
        self.add_words(
            "\n".join([*coder.words, ""]).encode(errors="surrogatepass"), len(coder.words)
        )
        return starts

    def add_code(self, code: Any) -> None:
        self.code.append(code)
        self.code_size += len(code)

    def add_words(self, text: bytes, words: int) -> None:
        self.words.append(text)
        self.word_count += words

    def add_parts(self, starts: Any) -> None:
        self.parts.append(starts)
        self.part_count += len(starts) // 2

    def add_trees(self, trees: Iterable[Node]) -> None:
        self.add_parts(array("q", self.write(trees)))

    def add_texts(self, texts: Sequence[str], read: Callable[[str, TokenRule], Node]) -> None:
        """Add a part for each text. Texts of one shape share their code."""
        if len(texts) < FEW:
            self.add_trees([read(text, self.rule) for text in texts])
            return
        starts = np.empty((len(texts), 2), np.int64)
        if is_plain_word(texts[0]) and is_plain_word("".join(texts)) and all(texts):
            starts[:, 0], starts[:, 1] = self.code_size, np.arange(len(texts)) + self.word_count
            self.add_code(array("q", [programs.WORD, programs.END]))
            self.add_words("\n".join([*texts, ""]).encode(), len(texts))
            self.add_parts(starts.ravel())
            return
        batch = split(texts, self.rule, read)
        starts[:, 1] = batch.first_words[:-1] + self.word_count
        self.add_words(batch.words, int(batch.first_words[-1]))
        alone = batch.alone.tolist()
        for template in batch.templates:
            coder = _Coder()
            template.tree.accept(coder)
            if coder.words == template.blanks:
                starts[template.rows, 0] = self.code_size
                self.add_code(array("q", [*coder.code, programs.END]))
            else:
                alone += template.rows.tolist()
        if alone:
            others = [texts[at] for at in alone]
            numbers = dict(zip(dict.fromkeys(others), count()))
            written = np.reshape(self.write(read(text, self.rule) for text in numbers), (-1, 2))
            starts[alone] = written[_numbered(others, numbers)]
        self.add_parts(starts.ravel())

    def add_groups(self, operation: int, lengths: I64, members: I64) -> None:
        """Add parts that are each the AND or the OR of so many earlier ones."""
        ends = np.cumsum(lengths + 2)
        code, is_member = np.empty(ends[-1], np.int64), np.ones(ends[-1], bool)
        is_member[ends - 1] = is_member[ends - 2] = False
        code[is_member] = programs.PART | members << OPERATION_BITS
        code[ends - 2], code[ends - 1] = operation | lengths << OPERATION_BITS, programs.END
        starts = np.zeros(2 * len(lengths), np.int64)
        starts[::2] = self.code_size + ends - lengths - 2
        self.add_code(code)
        self.add_parts(starts)

    def add_terms(self, terms: Sequence[Any]) -> I64:
        """Add each term and each text of a set once, and return each term's part."""
        places: dict[Any, int] = defaultdict(count().__next__)
        try:
            found = _numbered(terms, places)
        except TypeError:
            self.refuse(terms)
            raise
        sets = [term for term in places if not isinstance(term, str)]
        if not all(isinstance(term, frozenset) and term for term in sets):
            self.refuse(sets)
        members = _numbered(list(chain.from_iterable(sets)), places)
        is_text = np.fromiter(map(isinstance, places, repeat(str)), bool, len(places))
        if len(places) - is_text.sum() > len(sets):
            self.refuse(sets)
        parts = self.part_count + np.where(is_text, 0, len(places) - len(sets))
        parts += np.where(is_text, is_text.cumsum(), (~is_text).cumsum()) - 1
        self.add_texts(list(compress(places, is_text.tolist())), parse_literal)
        if sets:
            self.add_groups(programs.OR, _lengths(sets), parts[members])
        return parts[found]

    def refuse(self, terms: Iterable[Any]) -> None:
        """Raise the error of the first term that is not one."""
        for term in terms:
            term_tree(term, self.rule)

    def add_mixed(self, queries: Sequence[Any]) -> None:
        """Add queries of any kind, as the ANDs of earlier parts."""
        if set(map(type, queries)) == {tuple} and all(queries):
            terms = list(chain.from_iterable(queries))
            if len(terms) == len(queries) and all_texts(terms):
                self.add_texts(terms, parse_literal)
            else:
                self.add_groups(programs.AND, _lengths(queries), self.add_terms(terms))
            return
        is_tuple = np.array([isinstance(query, tuple) and query != () for query in queries])
        is_text = np.array([isinstance(query, str) for query in queries])
        is_other, lengths = ~(is_tuple | is_text), np.ones(len(queries), np.int64)
        tuples = list(compress(queries, is_tuple.tolist()))
        lengths[is_tuple] = _lengths(tuples)
        members = np.empty(lengths.sum(), np.int64)
        self.add_texts(list(compress(queries, is_text.tolist())), parse_text)
        members[is_text.repeat(lengths)] = np.arange(self.part_count)
        self.add_trees(as_tree(query, self.rule) for query in compress(queries, is_other.tolist()))
        members[is_other.repeat(lengths)] = np.arange(is_text.sum(), self.part_count)
        members[is_tuple.repeat(lengths)] = self.add_terms(list(chain.from_iterable(tuples)))
        self.add_groups(programs.AND, lengths, members)

    def finish(self, queries: int) -> Plan:
        """Return the plan, in which so many of the last parts are the queries."""
        size = sum(map(len, self.words))
        plan = array("q", [self.part_count, queries, self.code_size, self.word_count, size])
        padding = bytes(16 - size % 8)
        plan.frombytes(b"".join([*self.parts, *self.code, *self.words, padding]))
        return plan


def _lengths(groups: Sequence[Collection[Any]]) -> I64:
    return np.fromiter(map(len, groups), np.int64, len(groups))


def _numbered(items: Sequence[Any], numbers: dict[Any, int]) -> I64:
    return np.fromiter(map(numbers.__getitem__, items), np.int64, len(items))
