"""Links a plan into a program, in which each word and each shared part of a query appears once.

A plan is one array: a header, its parts, their code and their words. Code is postfix, and takes its
words from the list in order, so queries that differ only in their words can share their code. A
part is where some code starts, and the first word that it takes. The last parts are the queries,
and any earlier ones are there for the instruction PART to name.
"""

from typing import NamedTuple

from corpus_engine.kernels.dictionary import UNSTARTED, Cursors, Dictionary, TermEntry
from corpus_engine.kernels.interning import NEWLINE, Spellings, scramble
from corpus_engine.kernels.intrinsics import I64, SLACK, U8, as_bytes, as_rows, bit_length
from corpus_engine.kernels.lists import Scratch

# An instruction is an operation, plus an argument shifted left: a NEAR's distance, a PART's
# number, or how many operands a SEQUENCE, AND or OR has.
WORD, PREFIX, ANY, SEQUENCE, NEAR, ONEAR, AND, OR, NOT, PART, END = range(11)
OPERATION_BITS = 4
_OPERATION = (1 << OPERATION_BITS) - 1
_PAST_ANY_TEXT = 0xFF


class PlanHeader(NamedTuple):
    """The numbers with which a plan starts."""

    parts: int
    queries: int
    instructions: int
    words: int
    word_bytes: int


_HEADER_SIZE, _ENTRY_SIZE = len(PlanHeader._fields), len(TermEntry._fields)


class Graph(NamedTuple):
    """A program's nodes: its words, and then its steps, each of which uses only earlier nodes."""

    words: int
    operations: I64
    arguments: I64
    """A NEAR's distance; or a phrase's state, once it is in a trie."""
    firsts: I64
    """Where each node's operands start, and then where the last one's end."""
    operands: I64
    """Twice a node's number, plus 1 if negated."""

    def operand_count(self, node: int) -> int:
        """Return the number of a node's operands, which is 0 for a word."""
        return self.firsts[node + 1] - self.firsts[node]

    def operand(self, node: int, at: int) -> int:
        """Return the node that is one of a node's operands, whether or not it is negated."""
        return self.operands[self.firsts[node] + at] >> 1

    def part_count(self, node: int, operation: int) -> int:
        """Return the number of a node's operands if it is this operation, and otherwise 1."""
        return self.operand_count(node) if self.operations[node] == operation else 1

    def part(self, node: int, operation: int, at: int) -> int:
        """Return one of a node's operands if it is this operation, or else the node itself."""
        return self.operand(node, at) if self.operations[node] == operation else node

    def is_near(self, node: int) -> bool:
        """Return whether a node is a NEAR or an ONEAR."""
        return NEAR <= self.operations[node] <= ONEAR

    def is_plain_phrase(self, node: int) -> bool:
        """Return whether a node is a sequence of two or more words, and of nothing else."""
        is_plain = self.operations[node] == SEQUENCE and self.operand_count(node) > 1
        for at in range(self.operand_count(node) if is_plain else 0):
            is_plain &= self.operand(node, at) < self.words
        return is_plain


class Program(NamedTuple):
    """A linked plan: its graph, with all that the dictionary says about the words."""

    graph: Graph
    nodes: int
    queries: int
    answers: I64
    """Each query's operand."""
    entries: list[TermEntry]
    cursors: Cursors
    first_cursors: I64
    """Where each node's cursors start. A word has one, and a prefix one for each of its words."""
    weights: I64
    """At most how often each node occurs in the index."""
    widest: int
    """More than the words, and than the slots, of any pattern."""


class Linker(NamedTuple):
    """Adds steps to a graph, and finds those that it has already in a hash table."""

    graph: Graph
    nodes: I64
    """Holds the number of nodes so far."""
    table: I64
    mask: int
    stack: I64

    def add_step(self, operation: int, argument: int, given: I64, count: int) -> int:
        """Return the operand that stands for a step on `count` given operands."""
        graph, node, negated = self.graph, self.nodes[0], 0
        if operation >= AND:
            if count == 1:
                return given[0]
            # De Morgan's laws leave an OR with no operand negated, or an AND with not all.
            for i in range(count):
                negated += given[i] & 1
            negated = int(negated == count if operation == AND else negated > 0)
            operation = AND + OR - operation if negated else operation
        operands, key = graph.operands[graph.firsts[node] :], operation | argument << OPERATION_BITS
        for i in range(count):
            operands[i] = given[i] ^ negated
            key = scramble(key) + operands[i]
        slot = scramble(key) & self.mask
        while self.table[slot]:
            other = self.table[slot] - 1
            is_same = graph.operations[other] == operation and graph.arguments[other] == argument
            is_same &= graph.operand_count(other) == count
            for i in range(count if is_same else 0):
                is_same &= graph.operands[graph.firsts[other] + i] == operands[i]
            if is_same:
                return 2 * other + negated
            slot = slot + 1 & self.mask
        self.table[slot] = self.nodes[0] = node + 1
        graph.operations[node], graph.arguments[node] = operation, argument
        graph.firsts[node + 1] = graph.firsts[node] + count
        return 2 * node + negated

    def add_part(self, code: I64, words: I64, parts: I64) -> int:
        """Add the steps of some code, given its words' nodes, and return its answer's operand."""
        stack, depth = self.stack, 0
        while code[0] != END:
            operation, count, code = code[0] & _OPERATION, code[0] >> OPERATION_BITS, code[1:]
            if operation == NOT:
                stack[depth - 1] ^= 1
                continue
            if operation == PART:
                stack[depth], depth = parts[count], depth + 1
                continue
            if operation <= PREFIX:  # A prefix is a step whose one operand is a word.
                stack[depth], depth, words, count = 2 * words[0], depth + 1, words[1:], 1
            if operation != WORD:
                argument = 0
                if NEAR <= operation <= ONEAR:
                    argument, count = count, 2
                depth -= count
                stack[depth] = self.add_step(operation, argument, stack[depth:], count)
                depth += 1
        return stack[0]


def link(
    plan: I64, dictionary: Dictionary, tokens: int, work: Scratch, thread: int, threads: int
) -> Program:
    """Build a plan's program in the arena, for an index of so many tokens.

    Each of the threads that link one plan starts its look-ups at another word, so that a page of
    the dictionary is first read by just one of them.
    """
    header, starts = as_rows(plan, PlanHeader)[0], plan[_HEADER_SIZE:]
    code = starts[2 * header.parts :]
    known, words, numbers = number_words(header, as_bytes(code[header.instructions :]), work)
    entries = as_rows(work.reserve_numbers(_ENTRY_SIZE * words), TermEntry)
    dictionary.find_lines(known.text, words, entries, words * thread // threads)

    linker = new_linker(header, starts, code, words, work)
    results = work.reserve_numbers(header.parts)
    for part in range(header.parts):
        first_instruction, first_word = starts[2 * part], starts[2 * part + 1]
        results[part] = linker.add_part(code[first_instruction:], numbers[first_word:], results)
    graph, nodes = linker.graph, linker.nodes[0]
    answers = results[header.parts - header.queries :]

    firsts = count_cursors(graph, nodes, known, entries, dictionary, work)
    places, shards = work.reserve_numbers(firsts[nodes]), work.reserve_numbers(firsts[nodes])
    for at in range(firsts[nodes]):
        shards[at] = UNSTARTED
    weights = work.reserve_numbers(nodes)
    for node in range(nodes):
        if node < words:
            places[node], weights[node] = entries[node].addresses, entries[node].occurrences
        elif graph.operations[node] == PREFIX:
            number, count = entries[graph.operand(node, 0)].number, firsts[node + 1] - firsts[node]
            weights[node] = list_addresses(dictionary, number, count, places[firsts[node] :])
        else:
            weights[node] = step_weight(graph, node, weights, tokens)
    cursors = Cursors(dictionary.entries, places, shards)
    widest = widest_pattern(graph, nodes, firsts, work)
    return Program(graph, nodes, header.queries, answers, entries, cursors, firsts, weights, widest)


def number_words(header: PlanHeader, text: U8, work: Scratch) -> tuple[Spellings, int, I64]:
    """Return a plan's distinct words, how many they are, and each listed word's number."""
    bits, numbers = bit_length(header.words) + 1, work.reserve_numbers(header.words)
    room = work.reserve(header.word_bytes + 2 * SLACK)
    starts = work.reserve_numbers(header.words + 1)
    known = Spellings(room, starts, work.reserve_zeros(1 << bits), bits)
    starts[0] = count = 0
    for i in range(header.words):
        length = 0
        while text[length] != NEWLINE:
            length += 1
        numbers[i] = known.number_of(count, text, length)
        count, text = count + (numbers[i] == count), text[length + 1 :]
    return known, count, numbers


def new_linker(header: PlanHeader, starts: I64, code: I64, words: int, work: Scratch) -> Linker:
    """Return a linker whose graph has the words, and room for all of a plan's steps."""
    steps = operands = 0  # At most so many, before equal ones are merged.
    for part in range(header.parts):
        at = starts[2 * part]
        while code[at] != END:
            steps += code[at] != WORD and code[at] & _OPERATION != PART
            operands += 1 + (code[at] == PREFIX)
            at += 1
    most, slots = words + steps + 1, 2 << bit_length(steps)
    operations, arguments = work.reserve_numbers(most), work.reserve_numbers(most)
    graph = Graph(
        words, operations, arguments, work.reserve_numbers(most), work.reserve_numbers(operands)
    )
    nodes = work.reserve_numbers(1)
    nodes[0], graph.firsts[0] = words, 0
    for word in range(words):
        operations[word], graph.firsts[word + 1] = WORD, 0
    table = work.reserve_zeros(slots)
    return Linker(graph, nodes, table, slots - 1, work.reserve_numbers(header.instructions))


def count_cursors(
    graph: Graph,
    nodes: int,
    known: Spellings,
    entries: list[TermEntry],
    dictionary: Dictionary,
    work: Scratch,
) -> I64:
    """Return `Program.first_cursors`, by looking up where each prefix's words end."""
    firsts = work.reserve_numbers(nodes + 1)
    firsts[0] = 0
    for node in range(nodes):
        count = int(node < graph.words)
        if graph.operations[node] == PREFIX:
            word = graph.operand(node, 0)
            text, length = known.spelling(word)
            text[length] = _PAST_ANY_TEXT
            after = dictionary.find_from(dictionary.block_start(text, length + 1), text, length + 1)
            count = after.number - entries[word].number
        firsts[node + 1] = firsts[node] + count
    return firsts


def list_addresses(dictionary: Dictionary, number: int, count: int, out: I64) -> int:
    """Note the addresses of consecutive words of the dictionary, and return their occurrences."""
    at, occurrences = dictionary.entry_offset(number) if count else 0, 0
    for i in range(count):
        entry = dictionary.read_entry(at, 0)
        out[i], at = entry.addresses, entry.end
        occurrences += entry.occurrences
    return occurrences


def step_weight(graph: Graph, node: int, weights: I64, tokens: int) -> int:
    """Return at most how often a step occurs: the sum of an OR's operands, or else the least."""
    is_or = graph.operations[node] == OR
    weight = 0 if is_or else tokens
    for at in range(graph.firsts[node], graph.firsts[node + 1]):
        if is_or:
            weight += weights[graph.operands[at] >> 1]
        elif not graph.operands[at] & 1:
            weight = min(weight, weights[graph.operands[at] >> 1])
    return weight


def widest_pattern(graph: Graph, nodes: int, first_cursors: I64, work: Scratch) -> int:
    """Return more than the words, and than the slots, of any word, prefix or sequence."""
    widths, widest = work.reserve_numbers(nodes), 1
    for node in range(nodes):
        widths[node] = max(first_cursors[node + 1] - first_cursors[node], 1)
        for at in range(graph.operand_count(node) if graph.operations[node] != AND else 0):
            widths[node] += widths[graph.operand(node, at)]
        if graph.operations[node] <= SEQUENCE:
            widest = max(widest, widths[node])
    return widest + 1
