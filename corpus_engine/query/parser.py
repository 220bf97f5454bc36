"""A strict parser of the query language. Whoosh's own guesses at whatever is malformed."""

import re
from itertools import islice

from corpus_engine.analysis import TokenRule
from corpus_engine.errors import QueryError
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
    Word,
    from_slots,
    is_near_operand,
    operands_of,
)

MAX_LENGTH = 1_000_000
MAX_DEPTH = 100
MAX_SLOTS = 64
"""The most tokens in a pattern. A plain phrase has no such limit."""
MAX_DISTANCE = 999_999_999
TOKEN_JOINER = "␣"
"""Joins a phrase's words in a spelling where `_` may be part of a token."""

# A quote ends at the next mark of its own family, so that one family can stand inside another.
_QUOTE_FAMILIES = ('"“”„‟″〝〞', "«»", "‹›", "「」", "『』", "《》")
_QUOTES = "".join(_QUOTE_FAMILIES)
_CLOSERS = {mark: family for family in _QUOTE_FAMILIES for mark in family}
_SINGLE_QUOTES = "'‘’‚‛`´"
_DASHES = "-‐‑‒–—―−﹣－"
_FULL_WIDTH = str.maketrans("（）＊｜＂", '()*|"')
_LEXEME = re.compile(
    rf"""[a-z0-9]++(?![^ )]) | [()]                  # the commonest, tried first for speed
       | {"|".join(f"[{marks}][^{marks}]*[{marks}]?" for marks in _QUOTE_FAMILIES)}
       | [{_DASHES}]+\s?                             # a minus negates only what it touches
       | (?i:around\([0-9]+\))
       | (?: (?i:o?near|around) | \#\w+ | (?!(?:AND|OR|NOT)\()[A-Z][-A-Z]+ )\(   # a function
       | [^\s(){_QUOTES}]+ (?:(?<=[:=])[({_QUOTES}])?  # a word, or a field and what it opens""",
    re.VERBOSE,
)
_NEAR = re.compile(r"(?i)(o?)near/(.*)|around\((.*)\)")
_DISTANCE = re.compile("[1-9][0-9]{0,8}")
_END = ""
_NO_OPERAND = frozenset((_END, ")", "AND", "OR"))
_NEAR_OPERANDS = "NEAR joins two words, prefixes, phrases, or bracketed ORs of those"

# Other engines' syntax. Read as words, it would give a count that answers another question.
_FOREIGN = [
    (
        rf"^[^\W\d]\w*:.|[:=][({_QUOTES}]|^[A-Z]{{2}}=.",
        "there are no fields; put text with a colon in quotes",
    ),
    (r"\($", "there are no functions; for distance, write a NEAR/5 b"),
    (r"~", "there are no fuzzy counts; for distance, write a NEAR/5 b"),
    (
        r"^(?:(?i:w|n|pre|adj|next|within|around|before|after)|[A-Z]{3,})?/(?:[0-9]+|[spSP])$"
        r"|^<[0-9]+>$|^O?NEAR$|^(?i:o?near)/",
        "for distance, write a NEAR/5 b, or a ONEAR/5 b to keep the order",
    ),
    (r"\|", 'write OR, or put alternatives in a phrase, as in "hot|cold dog"'),
    (r"&&", "write AND"),
    (r"^[!¬]\w", "write NOT"),
    (r"\^", "a count has no boosts"),
    (r"[\[\]{}]|[0-9]\.\.[$]?[0-9]", "there are no ranges; group with round brackets"),
    (r"^\*+$", 'a * for any word works only in a phrase, as in "such as *"'),
    (r"\*.|\?\w|[^\W\d][$%]$", "the only wildcard in a word is a * at its end"),
    (r"^(?:ANDNOT|ANDMAYBE)$", "the operators are AND, OR, NOT, NEAR and ONEAR"),
]
_ANY_FOREIGN = "|".join(f"(?:{syntax})" for syntax, _ in _FOREIGN)
# These are ordinary words too, so they are refused only where an operator could stand.
_FOREIGN_OPERATOR = re.compile(
    "XOR|NOR|BUT|NEXT|SAME|WITHIN|AROUND|UND|ODER|NICHT|ADJ[0-9]*|O?NEAR[0-9]+"
)

# In a pretokenized query, a backslash makes the next character literal. While the query is parsed,
# the pair is two surrogates, which no syntax matches.
_SYNTAX = f"\\()[]*|{TOKEN_JOINER}{_QUOTES}"
_ESCAPED = "\ud800"
_HIDDEN = {mark: chr(0xD801 + at) for at, mark in enumerate(_SYNTAX)}
_RESTORED = {ord(hidden): mark for mark, hidden in _HIDDEN.items()} | {ord(_ESCAPED): ""}
_WITH_BACKSLASHES = {ord(mark): f"\\{mark}" for mark in _SYNTAX}
_SPELLED_SLOT = re.compile(r"[^|\[\]]+|\[[^\[\]]*[|*][^\[\]]*\]")


def parse_text(text: str, rule: TokenRule) -> Node:
    """Read the query language, or raise a `QueryError` that points at the fault."""
    if len(text) > MAX_LENGTH:
        raise QueryError(
            f"a query of {len(text):,} characters is past the limit of {MAX_LENGTH:,}. Split it."
        )
    parser = _Parser(text, rule)
    node = parser.read_query(0)
    if parser.lexemes[parser.at] != _END:
        raise parser.fault("this bracket was never opened")
    if len(parser.lexemes) > MAX_DEPTH:
        _check_depth(node)
    return node


def parse_literal(text: str, rule: TokenRule) -> Node:
    """Read text that has no syntax as a word or a phrase."""
    if words := rule.tokens(text):
        return _words_node(words, text)
    raise QueryError(f'the term "{text}" has no letter or digit to count')


def is_plain_word(text: str) -> bool:
    """Return whether text is one token as it stands under every rule, and no syntax."""
    return text.isalnum() and text.isascii() and (text.islower() or text.isdigit())


def is_operator(word: str) -> bool:
    """Return whether a word of letters and digits is ever read, or refused, as an operator."""
    return word.isupper() and bool(
        word in ("AND", "OR", "NOT")
        or _FOREIGN_OPERATOR.fullmatch(word)
        or re.search(_ANY_FOREIGN, word)
    )


def escape_token(token: str, rule: TokenRule) -> str:
    """Return a token as query text, with a backslash wherever it would be read as syntax."""
    if token.isalnum() or not rule.pretokenized:
        return f"\\{token}" if is_operator(token) else token
    text = token.translate(_WITH_BACKSLASHES)
    risky = (
        text[0] in _DASHES + _SINGLE_QUOTES or re.search(_ANY_FOREIGN, token) or _NEAR.match(token)
    )
    return f"\\{text}" if risky and text[0] != "\\" else text


def _words_node(words: list[str], typed: str) -> Node:
    """Return tokens as a word or a phrase that remembers how it was typed."""
    return Word(words[0], typed) if len(words) == 1 else Phrase(tuple(words), typed)


def _check_depth(node: Node) -> None:
    """Refuse deep nesting. One bracket can hold three levels of operators, and walks recurse."""
    level = [node]
    for _ in range(MAX_DEPTH + 1):
        if not (level := [operand for each in level for operand in operands_of(each)]):
            return
    raise QueryError(f"the query's nesting is past the limit of {MAX_DEPTH} levels of operators")


class _Parser:
    """Recursive descent, loosest first: the space, OR, AND, NOT, NEAR."""

    __slots__ = ("at", "lexemes", "rule", "scanned", "text")

    def __init__(self, text: str, rule: TokenRule) -> None:
        self.text, self.rule, self.at = text, rule, 0
        if not text.isascii():
            text = text.translate(_FULL_WIDTH)
        if rule.pretokenized:
            text = re.sub(r"\\(\S)", lambda pair: _ESCAPED + _HIDDEN.get(pair[1], pair[1]), text)
        self.scanned = text
        """The text that was cut into lexemes. Its offsets are those of `text`."""
        self.lexemes: list[str] = [*_LEXEME.findall(text), _END]

    def read_query(self, depth: int) -> Node:
        """Read up to a closing bracket or the end.

        The three infix levels share one loop, as a call for each would double the cost.
        """
        spaced: list[Node] = []
        either: list[Node] = []
        both: list[Node] = []
        while True:
            node = self.read_operand(depth)
            lexeme = self.lexemes[self.at]
            if lexeme == "AND":
                both.append(node)
                self.at += 1
                continue
            if both:
                node, both = And((*both, node)), []
            if lexeme == "OR":
                either.append(node)
                self.at += 1
                continue
            if either:
                node, either = Or((*either, node)), []
            if lexeme in (_END, ")"):
                return And((*spaced, node)) if spaced else node
            spaced.append(node)

    def read_operand(self, depth: int, may_be_near: bool = True) -> Node:
        """Read a word, a phrase, a bracket or a negation, and the NEAR that follows it, if any."""
        lexeme = self.lexemes[self.at]
        node: Node
        if depth > MAX_DEPTH:
            raise self.fault(f"nesting is past the limit of {MAX_DEPTH} levels")
        if is_plain_word(lexeme):
            node = Word(lexeme)
        elif lexeme in _NO_OPERAND:
            raise self.fault("a word, a phrase or a bracket is missing")
        elif lexeme == "NOT" or lexeme[0] in _DASHES:
            if lexeme != "NOT" and len(lexeme) > 1:
                raise self.fault("write one minus, and let it touch the word that it excludes")
            self.at += 1
            return Not(self.read_operand(depth + 1))
        elif lexeme == "(":
            opened = self.at
            self.at += 1
            node = self.read_query(depth + 1)
            if self.lexemes[self.at] != ")":
                self.at = opened
                raise self.fault("this bracket is never closed")
        else:
            node = self.read_quoted(lexeme) if lexeme[0] in _QUOTES else self.read_unquoted(lexeme)
        self.at += 1
        following = self.lexemes[self.at]
        # Looking for a mark first spares most queries the regular expression.
        if ("/" in following or "(" in following) and (operator := _NEAR.fullmatch(following)):
            if not may_be_near:
                raise self.fault(f"{_NEAR_OPERANDS}. Write (a NEAR/5 b) AND (b NEAR/5 c)")
            return self.read_near(node, operator, depth)
        return node

    def read_near(self, left: Node, operator: re.Match[str], depth: int) -> Node:
        """Read the NEAR or ONEAR that follows `left`, and its right side."""
        distance, operator_at = operator[2] or operator[3] or "", self.at
        if not _DISTANCE.fullmatch(distance):
            raise self.fault("NEAR needs a distance of 1 or more, as in NEAR/5")
        self.at += 1
        right = self.read_operand(depth, may_be_near=False)
        if not (is_near_operand(left) and is_near_operand(right)):
            self.at = operator_at
            raise self.fault(_NEAR_OPERANDS)
        return Near(left, right, int(distance), bool(operator[1]))

    def read_quoted(self, lexeme: str) -> Node:
        """Read a lexeme that starts with a quote, as a word, a phrase or a pattern."""
        if len(lexeme) == 1 or lexeme[-1] not in _CLOSERS[lexeme[0]]:
            raise self.fault("this quote is never closed")
        text = lexeme[1:-1]
        if "*" in text or "|" in text:
            return self.read_pattern(text.split())
        return self.read_literal(text)

    def read_unquoted(self, lexeme: str) -> Node:
        """Read what has no quotes: a word, a prefix, or the spelling of a phrase or a pattern."""
        if lexeme.isalnum() and not lexeme.isupper():
            return self.read_literal(lexeme)
        parts = lexeme.split(TOKEN_JOINER if self.rule.pretokenized else "_")
        if len(parts) > 1 or lexeme == "[*]":
            is_pattern = self.rule.pretokenized or "*" in lexeme or "[" in lexeme
            if is_pattern and all(map(_SPELLED_SLOT.fullmatch, parts)):
                if not self.rule.pretokenized:
                    self.refuse_foreign(re.sub(r"[*|\[\]]", "", lexeme))
                return self.read_pattern([part.strip("[]") for part in parts])
        if _ESCAPED not in lexeme:
            self.refuse_foreign(lexeme)
        if lexeme[-1] != "*":
            return self.read_literal(lexeme)
        *before, prefix = self.read_alternative(lexeme)
        if before:
            raise self.fault("a * must directly follow the start of a single word")
        return prefix

    def read_literal(self, text: str) -> Node:
        """Read text that has no syntax as a word or a phrase."""
        if self.rule.pretokenized:
            text = text.translate(_RESTORED)
        if words := self.rule.tokens(text):
            return _words_node(words, text)
        raise self.fault("there is no letter or digit to count")

    def read_pattern(self, parts: list[str]) -> Node:
        """Read the parts of a phrase that may have wildcards, prefixes and alternatives."""
        slots: list[Slot] = []
        for part in parts:
            if "|" in part:
                choices = list(map(self.read_alternative, part.split("|")))
                if any(len(choice) != 1 for choice in choices):
                    raise self.fault(
                        'each side of a | must be one word, with no space, as in "hot|cold dog". '
                        "For longer alternatives, join phrases with OR"
                    )
                slots.append(tuple(choice[0] for choice in choices))
            elif part.count("*") == 1 and not self.tokens(part.replace("*", " ")):
                slots.append(())
            else:
                slots += [(token,) for token in self.read_alternative(part)]
        if not slots:
            raise self.fault("there is no letter or digit to count")
        node = from_slots(slots)
        if type(node) is Pattern and len(slots) > MAX_SLOTS:
            raise self.fault(f"a pattern of {len(slots):,} words is past the limit of {MAX_SLOTS}")
        return node

    def read_alternative(self, text: str) -> list[Word | Prefix]:
        """Return the tokens of text that has no space. A `*` makes the last one a prefix."""
        start, star, rest = text.partition("*")
        words = self.tokens(start)
        if not star:
            return list(map(Word, words))
        if "*" in rest or self.tokens(rest):
            raise self.fault("a * stands alone for any word, or ends the start of a word")
        if not words or self.tokens(start + "a") == [*words, "a"]:
            raise self.fault("a * must directly follow the start of a single word")
        return [*map(Word, words[:-1]), Prefix(words[-1])]

    def tokens(self, text: str) -> list[str]:
        """Return the tokens of a part of the query, with any escaped characters put back."""
        return self.rule.tokens(text.translate(_RESTORED) if self.rule.pretokenized else text)

    def refuse_foreign(self, lexeme: str) -> None:
        """Raise an error if a lexeme is another engine's syntax."""
        if re.search(_ANY_FOREIGN, lexeme):
            raise self.fault(next(advice for form, advice in _FOREIGN if re.search(form, lexeme)))
        if _FOREIGN_OPERATOR.fullmatch(lexeme) and self.is_between_operands():
            raise self.fault(
                "the operators are AND, OR, NOT, NEAR/n and ONEAR/n. "
                f"To count the word {lexeme}, put it in quotes"
            )
        if (
            lexeme.startswith(tuple(_SINGLE_QUOTES))
            and not _closes_single_quote(lexeme[1:])
            # Few lexemes are looked at, so that a long query of such words stays linear.
            and any(map(_closes_single_quote, self.lexemes[self.at + 1 : self.at + MAX_SLOTS]))
        ):
            raise self.fault('a phrase takes double quotes, as in "hot dog"')

    def is_between_operands(self) -> bool:
        """Return whether the current lexeme stands where an infix operator could."""
        before = self.lexemes[self.at - 1]  # For the first lexeme, that is the end.
        return (
            before not in (_END, "(", "AND", "OR", "NOT")
            and self.lexemes[self.at + 1] not in _NO_OPERAND
        )

    def fault(self, reason: str) -> QueryError:
        """Return an error that points at the current lexeme."""
        lexeme = next(islice(_LEXEME.finditer(self.scanned), self.at, None), None)
        at = lexeme.start() if lexeme else len(self.text)
        excerpt = f"{self.text[max(0, at - 40) : at]}▸{self.text[at : at + 40]}"
        return QueryError(
            f"bad query at character {at + 1} ({' '.join(excerpt.split())}): {reason}"
        )


def _closes_single_quote(lexeme: str) -> bool:
    """Return whether a lexeme ends in a single quote, but for any punctuation."""
    return lexeme.rstrip(".,;:!?").endswith(tuple(_SINGLE_QUOTES))
