"""Token rules: how text, queries and terms are cut into tokens. Each index has its own rule."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from corpus_engine.errors import InputError

if TYPE_CHECKING:
    import regex
    from whoosh.analysis import Token

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
"""The scripts that are written without spaces."""

_LETTER = rf"[\p{{L}}--{UNSPACED}]"
_START = rf"[[\p{{L}}\p{{N}}]--{UNSPACED}]"
_PART = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]"
_SUFFIX = r"(?:(?<=\p{L})(?:\+\+|#)(?![\p{L}\p{N}]))?"
_CHARACTER = rf"{UNSPACED}\p{{M}}*"
_TOKEN = {
    1: rf"{_PART}+{_SUFFIX}|{_CHARACTER}",
    2: rf"{_LETTER}(?:\+\+|#)(?!\p{{L}})|{_START}{_PART}*{_SUFFIX}|{_CHARACTER}",
}
_BETWEEN_SPACES = r"[^\s\x00-\x1f]+"
_DOTTED_I = re.compile("i\u0307+")
_ASCII_WORD = re.compile("[A-Za-z0-9]+")
_SPACE_FOR_SEPARATOR = "".join(each if each.isalnum() else " " for each in map(chr, range(128)))

_IGNORED = r"[\xad\p{Variation_Selector}\p{Me}\u0640\u064b-\u0652\u0670[\p{Mn}&&[\u0591-\u05c7]]]"
_IGNORED_OR_WIDE = rf"({_IGNORED})|[\uff00-\uffef]"
# A character and all that folding may merge into it or drop after it: marks, soft hyphens, tatweel,
# Hangul vowels and finals, and the half-width voicing marks and Hangul vowels.
_CLUSTER = r"(?s).[\p{M}\xad\u0640\u1160-\u11ff\uff9e\uff9f\uffc2-\uffdc]*"
_MANY_MARKS = 64


class TokenRule(NamedTuple):
    """How a source cuts text into tokens. Queries and terms are read by their source's rule."""

    version: int = 2
    keep_case: bool = False
    pretokenized: bool = False
    """Cut at white space alone, for text that is already segmented or lemmatised."""

    @property
    def description(self) -> str:
        """The rule in words, such as "rule 2, case kept"."""
        options = {"case kept": self.keep_case, "pretokenized": self.pretokenized}
        return ", ".join([f"rule {self.version}", *(name for name, on in options.items() if on)])

    @property
    def expression(self) -> str:
        """The regular expression, for `pattern`, that matches one token of folded text."""
        return _BETWEEN_SPACES if self.pretokenized else _TOKEN[self.version]

    def fold(self, text: str) -> str:
        """Return the text as tokens spell it: case folded, in NFC, with nothing ignorable."""
        if text.isascii():
            return text if self.keep_case else text.lower()
        if self.version == 1:
            return _nfc(text.replace("\xad", "").casefold())
        text = pattern(_IGNORED_OR_WIDE).sub(_usual_width, text)
        return _nfc(_DOTTED_I.sub("i", text if self.keep_case else text.casefold()))

    def tokens(self, text: str) -> list[str]:
        """Return the tokens of `text`, in order."""
        text = self.fold(text)
        if text.isalnum() and text.isascii():
            return [text]
        if self._is_plain_ascii(text):
            return text.translate(_SPACE_FOR_SEPARATOR).split()  # Quicker than `_ASCII_WORD`.
        return pattern(self.expression).findall(text)

    def spans(self, text: str) -> list[tuple[str, int, int]]:
        """Return each token with its start and end in the original `text`."""
        folded = self.fold(text)
        if len(folded) == len(text) and folded in (text, text.lower()):
            return [(m[0], m.start(), m.end()) for m in self._matcher(folded).finditer(folded)]
        return list(self._spans_word_by_word(text))

    def _spans_word_by_word(self, text: str) -> Iterator[tuple[str, int, int]]:
        """Yield the `spans` of a text in which folding adds, drops or merges characters."""
        for run in re.finditer(r"[^\x00-\x20]+", text):
            word, start = run[0], run.start()
            folded = self.fold(word)
            matches = self._matcher(folded).finditer(folded)
            if word.isascii():
                yield from ((m[0], start + m.start(), start + m.end()) for m in matches)
                continue
            clusters = pattern(_CLUSTER).findall(word)
            before = list(accumulate(map(len, clusters), initial=start))
            after = list(accumulate((len(self.fold(each)) for each in clusters), initial=0))
            for match in matches:
                first = bisect_right(after, match.start(), hi=len(clusters)) - 1
                last = bisect_left(after, match.end(), hi=len(clusters))
                yield match[0], before[first], before[last]

    def _matcher(self, folded: str) -> Any:
        """Return the quickest compiled pattern that finds the tokens of this folded text."""
        return _ASCII_WORD if self._is_plain_ascii(folded) else pattern(self.expression)

    def _is_plain_ascii(self, folded: str) -> bool:
        """Return whether the tokens of a text are simply its runs of ASCII letters and digits."""
        return folded.isascii() and not (self.pretokenized or "+" in folded or "#" in folded)


DEFAULT_RULE = TokenRule()
RULE_1 = TokenRule(version=1)
VERSIONS = tuple(_TOKEN)


def rule_for_options(rule: TokenRule | int, keep_case: bool, pretokenized: bool) -> TokenRule:
    """Return the rule that a build's options ask for, given a rule or its version."""
    rule = rule if isinstance(rule, TokenRule) else TokenRule(rule)
    rule = TokenRule(rule.version, rule.keep_case or keep_case, rule.pretokenized or pretokenized)
    if rule.version not in VERSIONS:
        raise InputError(f"there is no token rule {rule.version!r}. Use 2, or 1 for old results.")
    if rule.version == 1 and rule != RULE_1:
        raise InputError("`keep_case` and `pretokenized` need token rule 2. Rule 1 has no options.")
    return rule


def tokens(text: str) -> list[str]:
    """Return the tokens of `text` under the default rule. A source has its own `token_rule`."""
    return DEFAULT_RULE.tokens(text)


@cache
def pattern(source: str) -> "regex.Pattern[str]":
    """Return a compiled expression that may use Unicode properties and set operations."""
    import regex  # It is slow to import, and most queries are plain ASCII.

    return regex.compile(source, regex.VERSION1)


def _usual_width(match: "regex.Match[str]") -> str:
    """Drop an ignorable character, or give a full- or half-width one its usual form."""
    return "" if match[1] else unicodedata.normalize("NFKC", match[0])


def _nfc(text: str) -> str:
    """Return the text in NFC. Python orders marks in quadratic time, so we sort long runs."""
    if len(text) > 16 * _MANY_MARKS and not unicodedata.is_normalized("NFD", text):
        text = pattern(rf"\p{{M}}{{{_MANY_MARKS},}}").sub(_sorted_marks, text)
    return unicodedata.normalize("NFC", text)


def _sorted_marks(match: "regex.Match[str]") -> str:
    """Return a run of combining marks, decomposed and in Unicode's canonical order."""
    marks = "".join(unicodedata.normalize("NFD", mark) for mark in match[0])
    runs = groupby(marks, lambda mark: unicodedata.combining(mark) > 0)
    return "".join(mark for _, run in runs for mark in sorted(run, key=unicodedata.combining))


class Analyzer:
    """A token rule for Whoosh: no stop list, no minimum length, no stemming.

    It has no base class, because importing Whoosh would add a fifth to a one-shot count.
    """

    rule = RULE_1
    """Whoosh pickles its analyzer, and a pickle that names no rule was made under rule 1."""

    def __init__(self, rule: TokenRule = DEFAULT_RULE) -> None:
        self.rule = rule

    def has_morph(self) -> bool:
        """Tell Whoosh that no token is stemmed."""
        return False

    def __call__(
        self,
        value: str,
        positions: bool = False,
        chars: bool = False,
        start_pos: int = 0,
        start_char: int = 0,
        **options: Any,
    ) -> Iterator["Token"]:
        """Yield each token of a text, in the one `Token` object that Whoosh expects."""
        from whoosh.analysis import Token

        token, rule = Token(positions, chars, **options), self.rule
        spans = rule.spans(value) if chars else ((word, 0, 0) for word in rule.tokens(value))
        for position, (word, start, end) in enumerate(spans, start_pos):
            token.text, token.pos, token.boost, token.stopped = word, position, 1.0, False
            token.startchar, token.endchar = start_char + start, start_char + end
            yield token
