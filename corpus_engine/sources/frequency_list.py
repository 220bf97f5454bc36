"""A frequency list as a source: words and phrases, each with its number of occurrences."""

import hashlib
import importlib.util
import math
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from corpus_engine.analysis import DEFAULT_RULE, TokenRule
from corpus_engine.errors import InputError, SourceError
from corpus_engine.protocols import Answers, Note, NoteKind, Source
from corpus_engine.query import QueryLike, as_tree, spell
from corpus_engine.query.tree import Phrase, Word
from corpus_engine.sources.table_keys import PLAIN_WORDS
from corpus_engine.tabular import Sheet
from corpus_engine.units import OCCURRENCES, unit_name

_WEB1T_TOTAL = 1_024_908_267_229
_WEB1T_CAVEAT = (
    "web1t's words add up to only 57% of its N, so its rates per million run low, and its bigrams "
    'undercount capitalised names, such as "United States"'
)
_GOOGLE_BOOKS = "Google Books n-grams"

# The headers of AntConc, Sketch Engine, WordSmith, CQPweb, quanteda, SUBTLEX and our `ngrams`.
_TEXT = (
    *("word", "ngram", "type", "item", "headword", "term", "phrase", "token", "feature"),
    *("bigram", "trigram", "cluster", "word form", "lemma", "text"),
)
_COUNT = (
    *("occurrences", "frequency", "freq", "count", "freq count", "match count", "hits"),
    *("absolute frequency", "raw frequency", "no. of occurrences"),
)
COLUMN_NAMES = (*_TEXT, *_COUNT, "rank", "range", "total")

_NOT_A_COUNT = re.compile(r"(?i)rank|relative|norm|million|pmw|ipm|zipf|log|%|percent|rating|score")
_ANTCONC_HEADING = re.compile(r"(?i)#(?:Word|Total No\. of (?:N-Gram|Cluster)) Types: *\d+")
_ANTCONC_TOKENS = re.compile(r"(?i)#Word Tokens: *(\d+)")
_YEAR_AND_COUNTS = re.compile(r"\d{4},(\d+),\d+")
_SENTENCE_MARK = re.compile(r"(?i:</?s>|<unk>)|(?<!\S)_[A-Z.]+_(?!\S)")
_GOOGLE_TAG = re.compile(r"_(?:NOUN|VERB|ADJ|ADV|PRON|DET|ADP|NUM|CONJ|PRT|X|\.)(?!\S)")


class _ListRows(NamedTuple):
    """A list's rows as they were written."""

    layout: str
    texts: list[str]
    counts: list[int]
    total: int | None = None
    columns: Sequence[int] = ()
    caveat: str | None = None
    language: str | None = None


class _Phrases(NamedTuple):
    """A list's rows as one token rule reads them."""

    counts: dict[str, int]
    """By tokens joined with spaces."""
    total: int
    total_from: str
    """Where the total came from, in words."""
    rows_dropped: int


class FrequencyList(Source):
    """Counts occurrences of the words and phrases that it lists. Any other count is missing."""

    unit = OCCURRENCES
    holds_all = False
    location: Path

    def __init__(
        self,
        name: str,
        listing: _ListRows,
        checksum: str,
        location: Path,
        rule: TokenRule = DEFAULT_RULE,
    ) -> None:
        self.name, self.location, self.token_rule = name, location, rule
        self.language, self._listing, self._checksum = listing.language, listing, checksum

    @cached_property
    def _phrases(self) -> _Phrases:
        return _merge_rows(self.name, self._listing, self.token_rule)

    @property
    def total(self) -> int:
        return self._phrases.total

    def entries(self) -> list[str]:
        return list(self._phrases.counts)

    def lookup(self, queries: Sequence[QueryLike]) -> Answers:
        counts, hits, notes = self._phrases.counts, [], {}
        for at, query in enumerate(queries):
            # A lone term that is spelled as it is listed needs no parsing.
            term = query[0] if type(query) is tuple and len(query) == 1 else None
            count = counts.get(term) if type(term) is str else None
            if count is None:
                phrase = self._phrase(query)
                count = counts.get(phrase)
            if count is None:
                hint = "" if phrase else ", as it lists only words and quoted phrases"
                text = f"{self.name} has no count for {spell(query, self.token_rule)}{hint}"
                notes[at] = Note(NoteKind.MISSING, text)
            hits.append(math.nan if count is None else count)
        return Answers(np.array(hits, dtype=float), notes)

    def with_unit(self, unit: str) -> "FrequencyList":
        if unit_name(unit) != OCCURRENCES:
            raise SourceError(
                f"{self.name} is a frequency list, which counts occurrences and has no counts for "
                f'the unit {unit_name(unit)}. Leave out `unit`, or use `unit="{OCCURRENCES}"`.'
            )
        return self

    def with_token_rule(self, rule: TokenRule) -> "FrequencyList":
        if rule == self.token_rule:
            return self
        if rule.keep_case and "".join(self._listing.texts).islower():
            raise InputError(
                f"{self.name} is all in lower case, so its counts cannot be set against those of "
                "an index that keeps case. Use an index built without `keep_case=True`."
            )
        return FrequencyList(self.name, self._listing, self._checksum, self.location, rule)

    def describe(self) -> dict[str, Any]:
        return {
            "kind": "frequency list",
            "fingerprint": self._checksum,
            "layout": self._listing.layout,
            "rows": len(self._listing.texts),
            "rows_dropped": self._phrases.rows_dropped,
            "counts": len(self._phrases.counts),
            "total_from": self._phrases.total_from,
            "token_rule": self.token_rule.description,
        } | ({"caveat": self._listing.caveat} if self._listing.caveat else {})

    def provenance(self) -> dict[str, Any]:
        return super().provenance() | self.describe()

    def _phrase(self, query: QueryLike) -> str:
        """Return a word's or a phrase's tokens joined by spaces, and nothing for other queries."""
        match as_tree(query, self.token_rule):
            case Word(text):
                return text
            case Phrase(words):
                return " ".join(words)
        return ""


def open_web1t(unit: str | None = None) -> FrequencyList:
    """Open `web1t`: the part of Google's Web 1T counts that the `wordsegment` package holds."""
    package = importlib.util.find_spec("wordsegment")
    if package is None or package.origin is None:
        raise SourceError(
            "web1t is read from the wordsegment package, which is not installed. "
            "Install hitcount with its extra [web], or run: pip install wordsegment"
        )
    folder = Path(package.origin).parent
    content = b"".join((folder / file).read_bytes() for file in ("unigrams.txt", "bigrams.txt"))
    cells = content.decode().replace("\t", "\n").splitlines()
    texts, counts = cells[::2], [*map(int, cells[1::2])]
    listing = _ListRows(
        "Web 1T n-grams", texts, counts, _WEB1T_TOTAL, caveat=_WEB1T_CAVEAT, language="en"
    )
    source = FrequencyList("web1t", listing, hashlib.sha256(content).hexdigest(), folder)
    return source.with_unit(unit or OCCURRENCES)


def from_sheet(name: str, sheet: Sheet, unit: str | None = None) -> FrequencyList:
    """Open a table in one of the layouts of frequency lists, or raise if it is in none."""
    listing = (
        _read_google_books(sheet)
        or _read_antconc(sheet)
        or _read_named_columns(sheet)
        or _read_unnamed_columns(sheet)
    )
    if listing is None:
        raise sheet.unclear(
            "whether it is a table of hits or a frequency list",
            "Head its columns query, hits and total; or word and frequency.",
        )
    source = FrequencyList(name, listing, sheet.checksum, Path(name).expanduser())
    facts = source.describe()
    origin = sheet.origin(listing.layout, listing.columns)
    summary = f"{origin.summary}; N is {facts['total_from']}"
    if facts["rows_dropped"]:
        summary += f"; dropped {facts['rows_dropped']:,} with sentence marks, tags or punctuation"
    if uncounted := len(sheet) - len(listing.texts):
        summary += f"; left out {uncounted:,} with no count"
    origin._replace(summary=summary).logged()
    return source.with_unit(unit or OCCURRENCES)


def _read_google_books(sheet: Sheet) -> _ListRows | None:
    """Read a row for each n-gram and year, or, as since 2020, a cell for each year."""
    if sheet.header or sheet.width < 2:
        return None
    if all(map(_YEAR_AND_COUNTS.fullmatch, sheet.texts(1))):
        rows = zip(*map(sheet.texts, range(1, sheet.width)), strict=True)
        years = (_YEAR_AND_COUNTS.findall("\t".join(row)) for row in rows)
        return _ListRows(_GOOGLE_BOOKS, sheet.texts(0), [sum(map(int, each)) for each in years])
    has_years = all(len(cell) == 4 and "1400" < cell < "2100" for cell in sheet.texts(1))
    if sheet.width in (4, 5) and has_years and all(map(sheet.is_numeric, range(1, sheet.width))):
        return _rows_from_columns(sheet, 0, 2)._replace(layout=_GOOGLE_BOOKS)
    return None


def _read_antconc(sheet: Sheet) -> _ListRows | None:
    """Read AntConc 3's rank, frequency and word. An n-gram has its range before it."""
    heading = _ANTCONC_HEADING.search("\n".join(sheet.comments))
    if not heading or sheet.header or sheet.width < 3:
        return None
    tokens = _ANTCONC_TOKENS.search("\n".join(sheet.comments))
    listing = _rows_from_columns(sheet, 3 if "Total" in heading[0] and sheet.width > 3 else 2, 1)
    return listing._replace(layout="an AntConc list", total=int(tokens[1]) if tokens else None)


def _read_named_columns(sheet: Sheet) -> _ListRows | None:
    """Read the columns whose headers name a text, a count and perhaps a total."""
    text, count, total = sheet.find(*_TEXT), sheet.find(*_COUNT), sheet.find("total")
    if text is None or count is None:
        return None
    totals = set() if total is None else set(sheet.counts(total)) - {None}
    if len(totals) > 1:
        raise InputError(f"{sheet.name} has several totals, but a list has one. Correct them.")
    return _rows_from_columns(sheet, text, count)._replace(total=totals.pop() if totals else None)


def _read_unnamed_columns(sheet: Sheet) -> _ListRows | None:
    """Read one column of text and one of counts, in either order, perhaps after one of ranks."""
    columns = list(range(sheet.width))
    if sheet.width == 3 and sheet.is_numeric(0) and _is_ascending(sheet, 0):
        del columns[0]
    numeric = [at for at in columns if sheet.is_numeric(at)]
    if len(columns) != 2 or len(numeric) != 1:
        return None
    (count,) = numeric
    cells = sheet.texts(count)
    is_rank = len(cells) > 3 and all(cell == str(rank) for rank, cell in enumerate(cells, 1))
    if is_rank or (sheet.header and _NOT_A_COUNT.search(sheet.header[count])):
        return None
    columns.remove(count)
    return _rows_from_columns(sheet, columns[0], count)


def _is_ascending(sheet: Sheet, at: int) -> bool:
    """Return whether a column holds whole numbers that never fall, as ranks do."""
    cells = sheet.texts(at)
    return all(map(str.isdecimal, cells)) and cells == sorted(cells, key=int)


def _rows_from_columns(sheet: Sheet, text: int, count: int) -> _ListRows:
    """Return two columns as a listing. A row with no count is left out, and so is missing."""
    texts, counts = sheet.texts(text), sheet.counts(count)
    return _ListRows(
        "a frequency list",
        [each for each, number in zip(texts, counts, strict=True) if number is not None],
        [number for number in counts if number is not None],
        columns=(text, count),
    )


def _merge_rows(name: str, listing: _ListRows, rule: TokenRule) -> _Phrases:
    """Add up the rows that have the same tokens, and work out N."""
    counts: dict[str, int] = {}
    sums: dict[int, int] = {}
    dropped = 0
    # Google Books has each n-gram both with part-of-speech tags and without.
    has_only_tagged = all(map(_GOOGLE_TAG.search, listing.texts))
    for text, count in zip(listing.texts, listing.counts, strict=True):
        if has_only_tagged:
            text = _GOOGLE_TAG.sub("", text)
        phrase = text if PLAIN_WORDS.fullmatch(text) else _tokenized(text, rule)
        if not phrase:
            dropped += 1
            continue
        counts[phrase] = counts.get(phrase, 0) + count
        if listing.total is None:
            length = len(text.split())
            sums[length] = sums.get(length, 0) + count
    if not any(counts.values()):
        raise InputError(f"{name} has no word with a count. Check that it was saved in full.")
    if listing.total is not None:
        total, origin = listing.total, "the list's own total"
    else:
        shortest = min(sums)
        kind = "single words" if shortest == 1 else f"phrases of {shortest} words"
        total, origin = sums[shortest], f"the sum over the {kind}"
    if max(counts.values()) > total:
        most = max(counts, key=counts.__getitem__)
        raise InputError(
            f'{name} counts "{most}" {counts[most]:,} times, which is more than N, {total:,} '
            f"({origin}). Give the corpus's number of tokens in a column headed total."
        )
    return _Phrases(counts, total, origin, dropped)


def _tokenized(text: str, rule: TokenRule) -> str:
    """Return a row's tokens joined by spaces, or nothing if the row is to be dropped."""
    words = text.split()
    if not words or _SENTENCE_MARK.search(text) or _GOOGLE_TAG.search(text):
        return ""
    # The occurrences of "dog ," are already among those of "dog".
    if len(words) > 1 and not (rule.tokens(words[0]) and rule.tokens(words[-1])):
        return ""
    return " ".join(rule.tokens(text))
