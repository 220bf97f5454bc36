"""The nodes of a query, and the one walk over them.

To add an operator, give it a node here, and a method on `Visitor` and on `Rewriter`. Until a
visitor overrides that method, it refuses the operator. One like AND is a `Boolean`. One like NEAR,
which reads positions, is a leaf, and `tokens_of` must learn its words.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NoReturn, TypeVar

from corpus_engine.errors import QueryError

Result = TypeVar("Result")


class Node:
    """A query or a part of one. Nodes are never changed, so they can be compared and hashed."""

    __slots__ = ()

    def accept(self, visitor: "Visitor[Result]") -> Result:
        """Call the visitor's method for this kind of node."""
        raise NotImplementedError


# The nodes are not frozen, because making a frozen one takes four times as long.
@dataclass(slots=True, unsafe_hash=True)
class Word(Node):
    """One token."""

    text: str
    typed: str = field(default="", compare=False)
    """The text as the user wrote it, if that is known and differs."""

    def accept(self, visitor: "Visitor[Result]") -> Result:
        return visitor.word(self)


@dataclass(slots=True, unsafe_hash=True)
class Prefix(Node):
    """Any token that starts with `text`."""

    text: str

    def accept(self, visitor: "Visitor[Result]") -> Result:
        return visitor.prefix(self)


@dataclass(slots=True, unsafe_hash=True)
class Phrase(Node):
    """Two or more tokens in a row."""

    words: tuple[str, ...]
    typed: str = field(default="", compare=False)
    """The text as the user wrote it, if that is known."""

    def accept(self, visitor: "Visitor[Result]") -> Result:
        return visitor.phrase(self)


Slot = tuple[Word | Prefix, ...]
"""The alternatives for one token of a pattern. An empty slot matches any token."""


@dataclass(slots=True, unsafe_hash=True)
class Pattern(Node):
    """A phrase with a wildcard, a prefix or alternatives in it."""

    slots: tuple[Slot, ...]

    def accept(self, visitor: "Visitor[Result]") -> Result:
        return visitor.pattern(self)


@dataclass(slots=True, unsafe_hash=True)
class Near(Node):
    """Two matches, of which the later starts 1 to `distance` positions after the earlier ends.

    Each side is a word, a prefix, a phrase, a pattern, or an OR of those.
    """

    left: Node
    right: Node
    distance: int
    ordered: bool = False
    """Whether `left` must come first, as in ONEAR."""

    def accept(self, visitor: "Visitor[Result]") -> Result:
        return visitor.near(self)


@dataclass(slots=True, unsafe_hash=True)
class Boolean(Node):
    """An infix operator whose match depends only on which of its operands match a unit."""

    operands: tuple[Node, ...]


class And(Boolean):
    """Matches a unit that every operand matches."""

    __slots__ = ()

    def accept(self, visitor: "Visitor[Result]") -> Result:
        return visitor.all_of(self)


class Or(Boolean):
    """Matches a unit that any operand matches."""

    __slots__ = ()

    def accept(self, visitor: "Visitor[Result]") -> Result:
        return visitor.any_of(self)


@dataclass(slots=True, unsafe_hash=True)
class Not(Node):
    """Matches a unit that its operand does not match."""

    operand: Node

    def accept(self, visitor: "Visitor[Result]") -> Result:
        return visitor.negation(self)


class Visitor(Generic[Result]):
    """A walk over a query. Override the method of each kind of node that you can handle."""

    def visit(self, node: Node) -> Result:
        """Call the method for this kind of node, and return its result."""
        return node.accept(self)

    def refuse(self, operator: str) -> NoReturn:
        """Raise the error for an operator that this visitor lacks."""
        raise QueryError(f"it has no {operator}")

    def word(self, node: Word) -> Result:
        self.refuse("words")

    def prefix(self, node: Prefix) -> Result:
        self.refuse("prefix*")

    def phrase(self, node: Phrase) -> Result:
        self.refuse("phrases")

    def pattern(self, node: Pattern) -> Result:
        self.refuse("wildcards or alternatives in a phrase")

    def near(self, node: Near) -> Result:
        self.refuse("ONEAR" if node.ordered else "NEAR")

    def all_of(self, node: And) -> Result:
        self.refuse("AND")

    def any_of(self, node: Or) -> Result:
        self.refuse("OR")

    def negation(self, node: Not) -> Result:
        self.refuse("NOT")


class Rewriter(Visitor[Node]):
    """A walk that copies a query. Override the methods of the nodes that should change."""

    def word(self, node: Word) -> Node:
        return node

    def prefix(self, node: Prefix) -> Node:
        return node

    def phrase(self, node: Phrase) -> Node:
        return self._rewrite_slots(node)

    def pattern(self, node: Pattern) -> Node:
        return self._rewrite_slots(node)

    def near(self, node: Near) -> Node:
        return Near(self.visit(node.left), self.visit(node.right), node.distance, node.ordered)

    def all_of(self, node: And) -> Node:
        return And(tuple(map(self.visit, node.operands)))

    def any_of(self, node: Or) -> Node:
        return Or(tuple(map(self.visit, node.operands)))

    def negation(self, node: Not) -> Node:
        return Not(self.visit(node.operand))

    def _rewrite_slots(self, node: Phrase | Pattern) -> Node:
        """Return a phrase or a pattern with each of its words and prefixes rewritten."""
        slots = [
            tuple(new for old in slot for new in slots_of(self.visit(old))[0])
            for slot in slots_of(node)
        ]
        return from_slots(slots)


def slots_of(node: Node) -> tuple[Slot, ...]:
    """Return a word, a prefix, a phrase or a pattern as one slot for each token."""
    if isinstance(node, Word | Prefix):
        return ((node,),)
    if isinstance(node, Phrase):
        return tuple([(Word(word),) for word in node.words])
    if isinstance(node, Pattern):
        return node.slots
    raise QueryError("expected a word, a prefix, a phrase or a pattern, with no operator")


def from_slots(slots: Sequence[Slot]) -> Node:
    """Return the simplest node that matches these slots in a row."""
    if len(slots) == 1 and slots[0]:
        return slots[0][0] if len(slots[0]) == 1 else Or(slots[0])
    if all(len(slot) == 1 and type(slot[0]) is Word for slot in slots):
        return Phrase(tuple(slot[0].text for slot in slots))
    return Pattern(tuple(slots))


def join(kind: type[Boolean], operands: Sequence[Node]) -> Node:
    """Return the AND or the OR of some nodes, or the node itself if there is only one."""
    return operands[0] if len(operands) == 1 else kind(tuple(operands))


def alternatives(node: Node) -> list[Node]:
    """Return the operands of an OR and of the ORs within it, or else the node itself."""
    if type(node) is not Or:
        return [node]
    return [each for operand in node.operands for each in alternatives(operand)]


def split_alternatives(node: Node) -> tuple[Slot, list[Node]]:
    """Return a node's alternatives that match one token, as a slot, and then the others."""
    choices = alternatives(node)
    slot = tuple(each for each in choices if isinstance(each, Word | Prefix))
    return slot, [each for each in choices if not isinstance(each, Word | Prefix)]


def is_near_operand(node: Node) -> bool:
    """Return whether a node may stand on one side of a NEAR."""
    if type(node) is Or:
        return all(map(is_near_operand, node.operands))
    return isinstance(node, (Word, Prefix, Phrase, Pattern))


def operands_of(node: Node) -> tuple[Node, ...]:
    """Return the operands of a `Boolean` or a NOT. Any other node is a leaf, and has none."""
    if isinstance(node, Boolean):
        return node.operands
    return (node.operand,) if isinstance(node, Not) else ()


def leaves(node: Node, positive: bool = True) -> Iterator[Node]:
    """Yield the leaves that a query asks to be present, or those that it asks to be absent."""
    if operands := operands_of(node):
        for operand in operands:
            yield from leaves(operand, positive != isinstance(node, Not))
    elif positive:
        yield node


def all_leaves(node: Node) -> list[Node]:
    """Return the leaves that a query asks to be present, and then those to be absent."""
    return [*leaves(node), *leaves(node, positive=False)]


def tokens_of(leaf: Node) -> list[Word | Prefix]:
    """Return every word and prefix in a leaf, in order."""
    parts = [*leaves(leaf.left), *leaves(leaf.right)] if isinstance(leaf, Near) else [leaf]
    return [token for part in parts for slot in slots_of(part) for token in slot]


def replace_words(node: Node, replacements: Mapping[str, str]) -> Node:
    """Return a query with some of its words replaced, in phrases and patterns too."""

    class Replacer(Rewriter):
        def word(self, node: Word) -> Node:
            return Word(replacements.get(node.text, node.text))

    return Replacer().visit(node)
