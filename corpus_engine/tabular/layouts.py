"""Pairs, ratings and lists: the layouts that each of them comes in."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, zip_longest
from typing import TypeVar

from corpus_engine.errors import InputError
from corpus_engine.tabular.cells import File, InputText, Pasted, row_texts, split_rows, unquoted
from corpus_engine.tabular.header import NUMBERED_TERM
from corpus_engine.tabular.reading import read_sheet, stream_sheet
from corpus_engine.tabular.sheet import (
    PART_OF_SPEECH,
    SAMPLE_ROWS,
    Columns,
    Origin,
    Sheet,
    is_position,
    name_key,
)

_T = TypeVar("_T")

# Pairs are known by their header's names, or else by the shape of their columns.
_NAMED_PAIRS = [
    ("a", "b"),
    ("x", "y"),
    ("source", "target"),
    ("cue", "target"),
    ("prime", "target"),
    ("firstword", "secondword"),
    ("firstterm", "secondterm"),
]
PAIR_NAMES = tuple(name for pair in _NAMED_PAIRS for name in pair)
_PAIR_SHAPES = (
    "n*([tpc])([tpc])n*",  # the only two columns that are not numbers
    "[cpn]*(t)[cpn]*(t)[cpn]*",  # the only two of text, among codes, tags and numbers
    "c*(t)(t)[pn].*",  # SimVerb: two terms, a tag or a rating, and anything else
    "n?(t)p(t)p.*",  # SCWS: each term with its tag, and then their contexts
)
# Two of these make a likely header, and an equally likely first pair.
_NAME_OR_TERM = re.compile(
    "left|right|first|second|child|parent|subject|object|head|tail|from|to|word|term|concept"
    "|synonym|related|other|context|target|cue|response|hyponym|hypernym"
)

# The first pattern that names any column of numbers must name just one.
_RATING_NAMES = (
    "^(simlex999|avgscore)$",
    "(score|rating|judge?ment)(?!s)|human|gold|mean|average|avg|similarity|relatedness"
    "|^(m|sim|rel|value)$",
)
_NOT_RATINGS = (
    "^sd|sd$|std|dev|variance|error",  # the spread of the ratings
    "count|freq|raters|judges|votes|participants|subjects|respondents|annotators|responses",
    "^(n|num|no|number)(of)?(rat|judg|scor|resp|annot|subj|part)",  # more counts of raters
    r"(pair|item|row)(id|no)|^(n|id|no|rank|year|pos|type|rater|subject|participant)\d?$",
    r"^(group|set|fold|split|block|batch|list|trial|condition)\d?$",  # the study's design
    "^(mean|avg)?(rt|age|length)$",
)

_LIST_NAMES = ("query", "queries", "term", "terms", "word", "words", "keyword", "keywords")
_LIST_SHAPES = ("n*([tpc])n*", "[cpn]*(t)[cpn]*", "(t)n.*")


class Items(list[_T]):
    """What a file holds, as a list that also says how the file was read."""

    def __init__(self, items: Iterable[_T], origin: Origin) -> None:
        super().__init__(items)
        self.origin = origin


def read_pairs(
    file: File, columns: Columns = None, *, encoding: str | None = None
) -> Items[tuple[str, str]]:
    """Return the pairs of terms in a table. A column of parts of speech tags them: `walk_V`."""
    sheet = read_sheet(file, PAIR_NAMES, columns, encoding=encoding)
    terms = sheet.pick(columns, "a term", "the other term") if columns else term_columns(sheet)
    tags = [] if columns else _tag_columns(sheet, terms)
    pairs = [*zip(*_tagged_terms(sheet, terms, tags), strict=True)]
    return Items(pairs, sheet.report("tagged pairs" if tags else "pairs", terms + tags))


def read_ratings(
    file: File, columns: Columns = None, *, encoding: str | None = None, optional: bool = False
) -> Items[tuple[str, str, float]]:
    """Return the pairs of terms in a table, each with its rating.

    If they are `optional`, the ratings are `nan` unless a column plainly holds them.
    """
    sheet = read_sheet(file, PAIR_NAMES, columns, encoding=encoding)
    if columns:
        roles = ["a term", "the other term", "their rating"]
        used, tags = sheet.pick(columns, *roles[: 2 if optional and len(columns) < 3 else 3]), []
    else:
        terms = term_columns(sheet)
        used, tags = terms + _rating_column(sheet, terms, optional), _tag_columns(sheet, terms)
    ratings = [math.nan] * len(sheet)
    for at in used[2:]:
        ratings = sheet.numbers(at)
        for row, rating in enumerate(ratings):
            if not math.isfinite(rating):
                raise sheet.fault(row, f"{sheet.label(at)} has no rating. Fill or delete the row.")
    rated = [*zip(*_tagged_terms(sheet, used[:2], tags), ratings, strict=True)]
    layout = ("tagged pairs" if tags else "pairs") + (" with ratings" if used[2:] else "")
    return Items(rated, sheet.report(layout, used + tags))


def term_columns(sheet: Sheet) -> list[int]:
    """Return the two columns that hold the terms."""
    keys = sheet.keys
    numbered = sorted(filter(NUMBERED_TERM.fullmatch, keys))
    for names in (numbered, *_NAMED_PAIRS):
        if len(set(names)) == 2 == len(names) and set(names) <= set(keys):
            return [*map(keys.index, names)]
    if sheet.header is None and sheet.width == 2:
        _check_first_pair(sheet)
        return [0, 1]
    if found := sheet.match(*_PAIR_SHAPES):
        return found
    texts = sheet.of_kind("tpc")
    if len(texts) >= 2:
        raise sheet.unclear("which two columns hold the terms", _columns_advice(sheet, texts[:2]))
    remedy = "Separate them with tabs, or choose them with `columns`."
    if sheet.header and sheet.width == 2:
        remedy = "If the first row is a pair, put the header word1, word2 above it."
    raise InputError(f"{sheet.name} needs two columns of terms. {remedy} {sheet.preview()}")


def _check_first_pair(sheet: Sheet) -> None:
    """Raise an error if the first row is as likely a header as a pair."""
    a, b = keys = [*map(name_key, sheet.row(0))]
    is_numbered = len(a) > 1 and a[:-1] == b[:-1] and a[-1] + b[-1:] == "12"
    if is_numbered or (a != b and all(map(_NAME_OR_TERM.fullmatch, keys))):
        raise sheet.unclear(
            "whether the first row is a header",
            f'Try `columns=["{a}", "{b}"]` for a header, or `columns=[1, 2]` for a pair.',
        )


def _columns_advice(sheet: Sheet, terms: list[int]) -> str:
    """Return advice with an example of `columns` that serves pairs and ratings alike."""
    fractions_first = sorted(sheet.of_kind("n"), key=partial(_holds_integers, sheet))
    example = [at + 1 for at in terms + fractions_first[:1]]
    return f"Choose by name or number, as in `columns={example}`."


def _holds_integers(sheet: Sheet, at: int) -> bool:
    """Return whether a column holds only whole numbers."""
    return all(map(str.isdecimal, filter(None, sheet.columns[at][:SAMPLE_ROWS])))


def _is_mean(sheet: Sheet, at: int, *scores: int) -> bool:
    """Return whether a column has fractions, and the raters' `scores` have next to none."""
    cells = [cell for score in scores for cell in sheet.columns[score][:SAMPLE_ROWS] if cell]
    whole = sum(cell.removesuffix(".0").isdecimal() for cell in cells)
    return whole >= 0.9 * len(cells) and not _holds_integers(sheet, at)


def _rating_column(sheet: Sheet, terms: list[int], optional: bool) -> list[int]:
    """Return a list of the one column of ratings, or of none if `optional` ones are absent."""
    numeric = [at for at in sheet.of_kind("n") if at not in terms]
    found = [at for at in numeric if not re.search("|".join(_NOT_RATINGS), sheet.keys[at])]
    named = ([at for at in found if re.search(names, sheet.keys[at])] for names in _RATING_NAMES)
    found = next(filter(None, named), [] if optional and sheet.header else found)
    if not sheet.header:
        # Whole numbers before the terms may be ids. After a mean, they are each rater's score.
        found = [at for at in found if at > terms[0] or not _holds_integers(sheet, at)]
        found = found[:1] if found[3:] and _is_mean(sheet, *found) else found
    if len(found) == 1 or (optional and not found):
        return found
    if numeric:
        raise sheet.unclear("which column holds the rating", _columns_advice(sheet, terms))
    raise InputError(
        f"{sheet.name} has no column of ratings. Each row needs two terms and a number. "
        f"{sheet.preview()}"
    )


def _tag_columns(sheet: Sheet, terms: list[int]) -> list[int]:
    """Return the column with both terms' part of speech, or one for each term, or none."""
    tags = [at for at in sheet.of_kind("p") if at not in terms]
    tags = [at for at in tags if re.search("^$|pos|partofspeech|tag|class", sheet.keys[at])]
    return sorted(tags, key=sheet.keys.__getitem__) if len(tags) <= 2 else []


def _tagged_terms(sheet: Sheet, terms: list[int], tags: list[int]) -> Iterator[list[str]]:
    """Yield each column of terms, with a tag on each term whose row has one that we know."""
    for side, at in enumerate(terms):
        cells = sheet.columns[tags[side % len(tags)]] if tags else ()
        known = [PART_OF_SPEECH.fullmatch(unquoted(cell)) for cell in cells]
        yield [
            f"{term}_{tag.lastgroup}" if tag and not re.search(r"(?i)[-_][nvajr]$", term) else term
            for term, tag in zip_longest(sheet.terms(at), known)
        ]


def read_list(file: File, columns: Columns = None, *, encoding: str | None = None) -> Items[str]:
    """Return the queries in a file, one a row, with their quote marks."""
    sheet = read_sheet(file, _LIST_NAMES, columns, encoding=encoding, whole_lines=True, min_names=1)
    (items,) = _list_parts(iter([sheet]), columns)
    return items


def read_terms(file: File, columns: Columns = None, *, encoding: str | None = None) -> Items[str]:
    """Return the terms in a file, one a row, without any quote marks around them."""
    items = read_list(file, columns, encoding=encoding)
    return Items(map(unquoted, items), items.origin)


def stream_list(
    file: File, columns: Columns = None, *, encoding: str | None = None
) -> Iterator[Items[str]]:
    """Yield what `read_list` returns in parts. The last part's origin is the whole file's."""
    cut = stream_sheet(file, _LIST_NAMES, columns, encoding=encoding, whole_lines=True, min_names=1)
    return _list_parts(cut, columns)


def _list_parts(sheets: Iterator[Sheet], columns: Columns) -> Iterator[Items[str]]:
    """Yield the items in each part of a table, and at the end say how it was read."""
    first, rows = next(sheets), 0
    used = _list_columns(first, columns)
    if first.header and first.width == 1 and columns and is_position(columns[0]):
        # In a file of one column, to choose it by number says that every row is an item.
        first.columns[0][:0], first.header = first.header, None
        first.lines.insert(0, first.lines[0] - 1)
    for sheet in chain([first], sheets):
        rows += len(sheet)
        origin = first.origin("a list", used, rows)
        yield Items(sheet.row(0) if used[1:] else sheet.filled(used[0]), origin)
    origin.logged()


def _list_columns(sheet: Sheet, columns: Columns) -> list[int]:
    """Return the column that holds the list, or all of them if it is a spreadsheet's row."""
    if columns:
        return sheet.pick(columns, "the terms or queries")
    if (named := sheet.find(*_LIST_NAMES)) is not None:
        return [named]
    if sheet.width == 1:
        return [0]
    if found := sheet.match(*_LIST_SHAPES):
        return found
    if len(sheet) == 1 and not sheet.header and "e" not in sheet.shape:
        return [*range(sheet.width)]
    example = max(sheet.shape.find("t"), 0) + 1
    advice = f"Choose by name or number, as in `columns=[{example}]`."
    raise sheet.unclear("which column holds the list", advice)


def pasted_terms(text: str) -> list[str]:
    """Return the cells of a pasted row, column or block. One line with no tab is cut at commas."""
    whole = "".join(InputText(Pasted(text)))
    separator = "\t" if "\t" in whole or "\n" in whole.strip() else ","
    rows = [row_texts(row.cells) for row in split_rows(whole, separator) if not row.is_comment]
    return [" ".join(cell.split()) for cell in chain(*rows) if cell]
