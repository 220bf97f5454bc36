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
from corpus_engine.kernels.programs import OPERATION_BITS, PlanHeader
from corpus_engine.query import QueryLike, as_tree, term_tree, tree
from corpus_engine.query.inputs import all_texts
from corpus_engine.query.parser import MAX_SLOTS, is_plain_word, parse_literal, parse_text
from corpus_engine.query.templates import split
from corpus_engine.query.tree import Node

Plan: TypeAlias = "array[int]"

FEW = 24
"""Fewer queries, or texts in a set, are planned sooner one by one than with NumPy."""
_PADDING = b"\n" + bytes(15)


def plan_for(queries: Sequence[QueryLike], rule: TokenRule) -> Plan:
    """Return the plan of a batch, whose text and terms are read by a token rule."""
    if len(queries) == 1 and type(queries[0]) is str:
        return _plan_of_one(parse_text(queries[0], rule))
    planner = _Planner(rule)
    if len(queries) < FEW and not any(map(_has_large_set, queries)):
        planner.add_parts(planner.encode(as_tree(query, rule) for query in queries))
    elif texts := all_texts(queries):
        planner.add_texts(texts, parse_text)
    elif set(map(type, queries)) == {tuple} and all(queries):
        planner.add_tuples(queries)
    else:
        planner.add_mixed(queries)
    return planner.finish(len(queries))


def _plan_of_one(query: Node) -> Plan:
    """Return the plan of one query, without the cost of setting up for a batch."""
    coder = _Coder()
    query.accept(coder)
    text = "\n".join(coder.words).encode(errors="surrogatepass")
    # The header, the one part, and its code.
    code, size = coder.code, len(text) + 1
    plan = array("q", [1, 1, len(code) + 1, len(coder.words), size, 0, 0, *code, programs.END])
    plan.frombytes(text + _PADDING[: 16 - len(text) % 8])
    return plan


def header_of(plan: Plan) -> PlanHeader:
    """Return the numbers with which a plan starts."""
    return PlanHeader._make(plan[: len(PlanHeader._fields)])


def _has_large_set(query: QueryLike) -> bool:
    """Return whether a query is a tuple that holds a set of many texts."""
    return type(query) is tuple and any(type(t) is frozenset and len(t) > FEW for t in query)


class _Coder(tree.Visitor[None]):
    """Writes trees as postfix code, and lists the words that the code takes."""

    def __init__(self) -> None:
        self.code: list[int] = []
        self.words: list[str] = []

    def word(self, node: tree.Word) -> None:
        self.words.append(node.text)
        self.code.append(programs.WORD)

    def prefix(self, node: tree.Prefix) -> None:
        self.words.append(node.text)
        self.code.append(programs.PREFIX)

    def phrase(self, node: tree.Phrase) -> None:
        self.words += node.words
        self.code += [programs.WORD] * len(node.words)
        self.code.append(programs.SEQUENCE | len(node.words) << OPERATION_BITS)

    def pattern(self, node: tree.Pattern) -> None:
        if len(node.slots) > MAX_SLOTS:
            raise QueryError(f"a pattern is past the limit of {MAX_SLOTS} words")
        for slot in node.slots:
            if slot:
                self.group(programs.OR, slot)
            else:
                self.code.append(programs.ANY)
        self.code.append(programs.SEQUENCE | len(node.slots) << OPERATION_BITS)

    def near(self, node: tree.Near) -> None:
        for side in (node.left, node.right):
            # A side's single words are matched together, as one slot.
            slot, others = tree.split_alternatives(side)
            tokens: Sequence[Node] = [tree.Pattern((slot,))] if len(slot) > 1 else slot
            self.group(programs.OR, [*tokens, *others])
        operation = programs.ONEAR if node.ordered else programs.NEAR
        self.code.append(operation | node.distance << OPERATION_BITS)

    def all_of(self, node: tree.And) -> None:
        self.group(programs.AND, node.operands)

    def any_of(self, node: tree.Or) -> None:
        self.group(programs.OR, node.operands)

    def negation(self, node: tree.Not) -> None:
        node.operand.accept(self)
        self.code.append(programs.NOT)

    def group(self, operation: int, operands: Sequence[Node]) -> None:
        """Write the AND or the OR of some operands, or a lone operand by itself."""
        for operand in operands:
            operand.accept(self)
        if len(operands) > 1:
            self.code.append(operation | len(operands) << OPERATION_BITS)


class _Planner:
    """Gathers a plan's parts, which are numbered in the order in which they are added."""

    def __init__(self, rule: TokenRule) -> None:
        self.rule = rule
        self.parts: list[Any] = []
        self.code: list[Any] = []
        self.words: list[bytes] = []
        self.part_count = self.code_size = self.word_count = 0

    def add_code(self, code: Any) -> int:
        """Append an array of instructions, and return where it starts."""
        self.code.append(code)
        self.code_size += len(code)
        return self.code_size - len(code)

    def add_words(self, text: bytes, words: int) -> int:
        """Append words that are each followed by a newline, and return the first one's number."""
        self.words.append(text)
        self.word_count += words
        return self.word_count - words

    def add_parts(self, starts: Any) -> None:
        """Append parts, given in one flat array where each one's code and words start."""
        self.parts.append(starts)
        self.part_count += len(starts) // 2

    def encode(self, queries: Iterable[Node]) -> "array[int]":
        """Append the code and words of some trees, and return what `add_parts` takes for them."""
        coder, starts = _Coder(), list[int]()
        for query in queries:
            starts += self.code_size + len(coder.code), self.word_count + len(coder.words)
            query.accept(coder)
            coder.code.append(programs.END)
        self.add_code(array("q", coder.code))
        self.add_words(_as_lines(coder.words), len(coder.words))
        return array("q", starts)

    def add_texts(self, texts: Sequence[str], parse: Callable[[str, TokenRule], Node]) -> None:
        """Add a part for each text. Texts of one shape share their code."""
        if len(texts) < FEW:
            self.add_parts(self.encode(parse(text, self.rule) for text in texts))
            return
        starts = np.empty((len(texts), 2), np.int64)
        if is_plain_word(texts[0]) and is_plain_word("".join(texts)) and all(texts):
            starts[:, 0] = self.add_code(array("q", [programs.WORD, programs.END]))
            starts[:, 1] = self.add_words(_as_lines(texts), len(texts)) + np.arange(len(texts))
            self.add_parts(starts.ravel())
            return
        batch = split(texts, self.rule, parse)
        first_word = self.add_words(batch.words, int(batch.first_words[-1]))
        starts[:, 1], alone = first_word + batch.first_words[:-1], batch.alone.tolist()
        for template in batch.templates:
            coder = _Coder()
            template.tree.accept(coder)
            if coder.words == template.blanks:
                starts[template.rows, 0] = self.add_code(array("q", [*coder.code, programs.END]))
            else:
                alone += template.rows.tolist()
        if alone:
            distinct = _numbering()
            places = _numbers_of([texts[at] for at in alone], distinct)
            encoded = self.encode(parse(text, self.rule) for text in distinct)
            starts[alone] = np.reshape(encoded, (-1, 2))[places]
        self.add_parts(starts.ravel())

    def add_groups(self, operation: int, lengths: I64, members: I64) -> None:
        """Add parts that are each the AND or the OR of so many earlier ones, the `members`."""
        ends = np.cumsum(lengths + 2)
        code, is_member = np.empty(ends[-1], np.int64), np.ones(ends[-1], bool)
        is_member[ends - 1] = is_member[ends - 2] = False
        code[is_member] = programs.PART | members << OPERATION_BITS
        code[ends - 2], code[ends - 1] = operation | lengths << OPERATION_BITS, programs.END
        starts = np.zeros(2 * len(lengths), np.int64)
        starts[::2] = self.add_code(code) + ends - lengths - 2
        self.add_parts(starts)

    def add_terms(self, terms: Sequence[Any]) -> I64:
        """Add a part for each distinct text and then for each set, and return each term's part."""
        distinct = _numbering()
        try:
            places = _numbers_of(terms, distinct)
        except TypeError:  # A term is a list, say, which has no hash.
            self.check_terms(terms)
            raise
        sets = [term for term in distinct if not isinstance(term, str)]
        if not all(isinstance(term, frozenset) and term for term in sets):
            self.check_terms(sets)
        members = _numbers_of(list(chain.from_iterable(sets)), distinct)
        is_text = np.fromiter(map(isinstance, distinct, repeat(str)), bool, len(distinct))
        if not is_text[members].all():
            self.check_terms(sets)
        parts = np.empty(len(distinct), np.int64)
        parts[np.argsort(~is_text, kind="stable")] = self.part_count + np.arange(len(distinct))
        self.add_texts(list(compress(distinct, is_text.tolist())), parse_literal)
        if sets:
            self.add_groups(programs.OR, _lengths(sets), parts[members])
        return parts[places]

    def check_terms(self, terms: Iterable[Any]) -> None:
        """Raise the error of the first term that is neither a text nor a set of texts."""
        for term in terms:
            term_tree(term, self.rule)

    def add_tuples(self, queries: Sequence[Any]) -> None:
        """Add queries that are all tuples of one or more terms."""
        terms = list(chain.from_iterable(queries))
        if len(terms) == len(queries) and all_texts(terms):
            self.add_texts(terms, parse_literal)
        else:
            self.add_groups(programs.AND, _lengths(queries), self.add_terms(terms))

    def add_mixed(self, queries: Sequence[Any]) -> None:
        """Add queries of any kind, each as the AND of one or more earlier parts."""
        is_tuple = np.array([isinstance(query, tuple) and query != () for query in queries])
        is_text = np.array([isinstance(query, str) for query in queries])
        is_other, lengths = ~(is_tuple | is_text), np.ones(len(queries), np.int64)
        tuples = list(compress(queries, is_tuple.tolist()))
        lengths[is_tuple] = _lengths(tuples)
        members = np.empty(lengths.sum(), np.int64)
        self.add_texts(list(compress(queries, is_text.tolist())), parse_text)
        members[is_text.repeat(lengths)] = np.arange(self.part_count)
        others = compress(queries, is_other.tolist())
        self.add_parts(self.encode(as_tree(query, self.rule) for query in others))
        members[is_other.repeat(lengths)] = np.arange(is_text.sum(), self.part_count)
        members[is_tuple.repeat(lengths)] = self.add_terms(list(chain.from_iterable(tuples)))
        self.add_groups(programs.AND, lengths, members)

    def finish(self, queries: int) -> Plan:
        """Return the plan, in which so many of the last parts are the queries."""
        size = sum(map(len, self.words))
        header = PlanHeader(self.part_count, queries, self.code_size, self.word_count, size)
        plan = array("q", header)
        plan.frombytes(b"".join([*self.parts, *self.code, *self.words, bytes(16 - size % 8)]))
        return plan


def _as_lines(words: Sequence[str]) -> bytes:
    """Return words in UTF-8, each followed by a newline."""
    return "\n".join([*words, ""]).encode(errors="surrogatepass")


def _lengths(groups: Sequence[Collection[Any]]) -> I64:
    """Return the size of each group."""
    return np.fromiter(map(len, groups), np.int64, len(groups))


def _numbering() -> dict[Any, int]:
    """Return a dict that gives the next number, from 0, to each new key that is looked up."""
    return defaultdict(count().__next__)


def _numbers_of(items: Sequence[Any], numbering: dict[Any, int]) -> I64:
    """Return each item's number."""
    return np.fromiter(map(numbering.__getitem__, items), np.int64, len(items))
