"""Reads a topic model's words, as MALLET, gensim, scikit-learn, BERTopic and OCTIS give them.

A file holds printed Python or JSON values, lines of words, or a table. Each is first turned into
plain values, which `as_topics` then checks.
"""

import ast
import html
import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import groupby
from numbers import Real
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from corpus_engine.errors import InputError
from corpus_engine.outputs import note_input
from corpus_engine.paths import file_checksum
from corpus_engine.tabular import Columns, File, Origin, Pasted, Sheet, read_sheet
from corpus_engine.tabular.cells import COMMENT, InputText, find_separator, shortened
from corpus_engine.tabular.sheet import SAMPLE_ROWS, are_row_numbers, is_position, name_key

_WORDS = ("words", "topwords", "terms", "topterms", "keywords", "representation", "word", "term")
_LABELS = ("topicid", "id", "label", "topic", "topics", "name")
_COUNTS = ("count", "freq", "frequency")
_WEIGHTS = ("weight", "beta", "probability", "prob", "score", *_COUNTS)

_FRACTION = r"-?\d*+[.,]\d+(?:[eE]-?\d+)?"
_HEADING = re.compile(
    rf"""(?: .*[ ]:[ ]INFO[ ]:[ ] | .*words[ ](?:for|in|of)[ ] | [ #*=-]* )  # a log's prefix
    (?! (?-i:(?:topic|cluster)[ ]\d+[ ][a-z]) )  # but not the first words of a topic
    ( (?:topic|cluster) (?: [ _:#]*-?\d++ | [ ](?-i:[A-Z])\b ) ) (?![.,]\d) (?:th\b)?  # Topic 3
    (?: [ ]?\([^()]*\) )? [ :.*=>|-]*+  # its weight or name in brackets, and punctuation
    (?! [\t,;] | topic.?\d )  # but not a row of a table
    | (\d{{1,3}}) (?: [:.)]\s+ | :$ | \t{_FRACTION}$ )  # 3., or MALLET's number and alpha""",
    re.IGNORECASE | re.VERBOSE,
)
_NAME_AS_HEADING = re.compile(r"([^:,;\t]{1,60}):(?:$|\s+(?![-\d.]+\b))()")
_CAPTION = re.compile(r"(?i)^(?:.*(?:words|terms)|highest prob) *[:=]|^[-*] ")
_GROUPED_COUNT = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+|\d+")
_TOPIC_NUMBER = re.compile(r"(?i)(?:topic[ _#]*|t|#)?-?\d{1,3}:?")
_WEIGHT_AFTER_WORD = re.compile(
    r"""\(-?[\d.e-]+\)  # dog (0.2)
    | (?<=[^\W\d]):[ ]?\d+(?![\d.])  # dog:45
    | (?<=\S)[:*=,]?\s*-?(?<![\w.])\d*\.\d+(?:e-?\d+)?  # dog 0.2""",
    re.VERBOSE,
)
_NO_WORD = re.compile(r"[{}[\]]|:(?:$|[ /])")
_ODD_MARK = re.compile(r"[{}[\]:.,]")
"""Words with none of these need no closer look, which would take longer than scoring them."""
_FEWEST_IN_A_LIST = 4
"""A cell with fewer words may be one phrase."""
_LINES_TO_FIRST_HEADING = 30

Lines = dict[int, str]
"""By number, the lines of a file that are neither empty nor comments."""


class Topic(NamedTuple):
    """A topic's label, and its words with the most probable first."""

    label: str
    words: list[str]


def read_topics(
    file: File, columns: Columns = None, *, encoding: str | None = None
) -> tuple[list[Topic], Origin]:
    """Return the topics in a file, and how it was read.

    In a table, `columns` are those of the words and perhaps of the label.
    """
    if not isinstance(file, Pasted) and (name := os.fspath(file)).lower().endswith(".npz"):
        topics = as_topics(_read_octis(name))
        return topics, Origin(name, file_checksum(name), "OCTIS's output").logged()
    text = InputText(file, encoding)
    # The whole text becomes the first block, without the `np.float32(...)` that NumPy prints.
    text.head = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", "".join(text))
    numbered = enumerate(text.head.split("\n"), 1)
    lines = {n: line.strip() for n, line in numbered if line.strip() and not COMMENT.match(line)}
    if not lines:
        raise InputError(f"{text.name} has no topics. Give one a line, as words with spaces.")
    for layout, read in () if columns else _TEXT_LAYOUTS.items():
        if values := read(text, lines):
            topics = _topics_of_file(values, text.name)
            summary = f"{layout}: {len(topics):,} topic{'s' if topics[1:] else ''}"
            return topics, Origin(text.name, text.checksum, summary + text.skipped_summary).logged()
    sheet = read_sheet(text, [*_WORDS, *_LABELS, *_WEIGHTS], columns, min_names=0.75, ragged=True)
    layout, used, values = _read_table(sheet, columns)
    return _topics_of_file(values, text.name), sheet.report(layout, used)


def _topics_of_file(values: Any, name: str) -> list[Topic]:
    """Return the topics in a file's values, or raise an error if those only name the topics."""
    topics = as_topics(values, name)
    words = (word for topic in topics for word in topic.words)
    if all(_TOPIC_NUMBER.fullmatch(word) or name_key(word) in _LABELS for word in words):
        raise InputError(f"{name} lists topics, but not their words. Add each topic's words.")
    return topics


def as_topics(
    values: Any, where: str = "the list of topics", columns: Columns = None
) -> list[Topic]:
    """Return the topics in what a model gives: lists or dicts of words, with or without weights.

    `where` is what a message calls the values, and `columns` chooses those of a data frame.
    """
    if hasattr(values, "to_csv") and values.ndim == 2:
        # The frame's index is written too, as it may hold the labels.
        shifted = [int(c) + values.index.nlevels if is_position(c) else c for c in columns or ()]
        return read_topics(Pasted(values.to_csv(), "the data frame"), shifted)[0]
    if isinstance(values, Mapping):
        values = values.get("topic_representations", values.get("topics", values))
    is_labelled = hasattr(values, "items")  # A mapping, or a pandas Series.
    items = [*values.items()] if is_labelled else _as_list(values, where)
    if items and all(map(_is_word, items)):
        labelled = [(None, dict(items) if is_labelled else items)]
    else:
        labelled = items if is_labelled else [*map(_label_and_words, items)]
    return [
        Topic(str(number if label is None else label), _checked_words(words, where))
        for number, (label, words) in enumerate(labelled)
    ]


def _as_list(values: Any, where: str) -> list[Any]:
    """Return the items of a sequence, or raise an error for anything else."""
    if isinstance(values, Mapping | set | str) or not isinstance(values, Iterable):
        raise InputError(f"{where}: {shortened(repr(values))} is not a list of words or topics.")
    return values.tolist() if isinstance(values, np.ndarray) else [*values]


def _weighted_word(item: Any) -> str | None:
    """Return the word if the item is a word with its weight, and otherwise None."""
    match item:
        case (str(word), Real()) | (float() | np.floating(), str(word)) | {"word": str(word)}:
            return word
    return None


def _is_word(item: Any) -> bool:
    """Return whether an item is one word, with or without a weight, and so not a whole topic."""
    if isinstance(item, str):
        return len(split_words(item)) == 1
    return _weighted_word(item) is not None


def _label_and_words(topic: Any) -> tuple[Any, Any]:
    """Return a topic's label, or None if it carries none, and its words."""
    match topic:
        case (int() | np.integer() as label, str() as words):
            return label, words
        case (int() | np.integer() | str() as label, [*_] | {} as words):
            return label, words
        case ([*_] as words, Real()):  # gensim's `top_topics` adds each one's coherence.
            return None, words
        case str() if heading := _HEADING.match(topic):
            return heading[1] or heading[2], topic[heading.end() :]
        case Mapping() if not all(map(_is_word, topic.items())):
            named = {name_key(str(key)): value for key, value in topic.items()}
            own = next((named[key] for key in _LABELS if key in named), None)
            return own, next((named[key] for key in _WORDS if key in named), topic)
    return None, topic


def _checked_words(topic: Any, where: str) -> list[str]:
    """Return one topic's words without their weights, or raise an error at what is no word."""
    if isinstance(topic, Mapping) and all(map(_is_word, topic.items())):
        topic = sorted(topic, key=lambda word: -topic[word])
    items = split_words(topic) if isinstance(topic, str) else _as_list(topic, where)
    if {*map(type, items)} == {str} and not _ODD_MARK.search("".join(items)):
        return [*filter(None, items)]
    words = [item if (word := _weighted_word(item)) is None else word for item in items]
    others = [word for word in words if not isinstance(word, str) or _NO_WORD.search(word)]
    weights = [word for word in words if re.search(_FRACTION, str(word))]
    if others or 3 * len(weights) > len(words):  # One word of ten may well be `3.1`.
        raise InputError(
            f"{where}: {shortened(repr((others or weights)[0]))} is not a word, in the topic "
            f"{shortened(str(topic))}. Give the words alone, or in a table their `columns`."
        )
    return [str(word) for word in words if word]  # BERTopic pads a short topic with empty words.


def split_words(text: str) -> list[str]:
    """Split a topic that is written as text into its words, without any weights.

    It may read `a b c`, `a, b c`, `['a', 'b']`, `a (0.2) b (0.1)` or `0.2*"a" + 0.1*"b"`.
    """
    if weighted := re.findall(r'\d\*(?:"+([^"]+)"|([^\s"\']+))', text):
        return [quoted or bare for quoted, bare in weighted]
    if re.fullmatch(r"-?\d{1,3}(?:_[^_]+){4}", text):  # BERTopic's name for a topic.
        return text.split("_")[1:]
    *weighted, rest = _WEIGHT_AFTER_WORD.split(text)
    if weighted and not re.search(r"\w", rest):
        # Each weight ends a word or a phrase, unless it is the whole topic's.
        text = "\t".join(weighted) + ("\t" if len(weighted[0].split()) < 3 else "")
    # One mark among many spaces is part of a word, as in `at&amp;t`.
    has_marks = re.search(r"[,;|]\s", text) or 2 * len(re.findall("[,;|]", text)) > text.count(" ")
    parts = re.split(r"[,;|\t]" if has_marks or "\t" in text else r"\s", text)
    words = [word for part in parts if (word := part.strip(" \t[]()'\""))]
    # In `dog 45 cat 30`, every other word is a count.
    counts = [int(word) for word in words[1::2] if word.isdecimal() and len(word) < 10]
    are_counted = len(words) == 2 * len(counts) > 2 and counts == sorted(counts, reverse=True)
    return words[::2] if are_counted and not "".join(words[::2]).isdecimal() else words


def _read_octis(name: str) -> Any:
    """Return the topics in the .npz file that OCTIS saves."""
    note_input(name)
    try:
        with np.load(os.path.expanduser(name)) as saved:  # noqa: PTH111
            return saved["topics"]
    except Exception as error:  # NumPy, zipfile and zlib each have their own.
        raise InputError(f"cannot read OCTIS's topics from {name}: {error}") from None


def _read_printed_values(text: InputText, lines: Lines) -> Any:
    """Read JSON, or what `print` and `pprint` show, for all topics or for one on each line."""
    source = "\n".join(lines.values())
    if source[0] not in "[({":
        return None
    # Commas go between the lines, and between NumPy's `['a' 'b']`, which Python would join.
    listed = re.sub(r"""(?<=[)\]}])\n(?=[(\[{])|(?<=[^\s(\[]['"])\s+(?=['"]\w)""", ",", source)
    for parse, attempt in ((json.loads, source), (ast.literal_eval, listed)):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            values = parse(attempt)
            return [values] if isinstance(values, tuple) and values[:1] == (0,) else values
    return None


def _read_mallet_xml(text: InputText, lines: Lines) -> Any:
    """Read the `<word>` elements of each `<topic>` in MALLET's report."""
    topics = re.findall(r"""(?s)<topic id=["'](\d+)(.*?)</topic>""", text.head)
    words = re.compile(r"<word [^>]*>([^<]*)</word>")
    return {label: [*map(html.unescape, words.findall(body))] for label, body in topics}


def _read_mallet_counts(text: InputText, lines: Lines) -> Any:
    """Read lines such as `7 violin 0:91 3:2`, which give a word's count in each topic."""
    topics: dict[int, dict[str, int]] = {}
    if all(re.fullmatch(r"\d+ \S+(?: \d+:\d+)*", line) for line in lines.values()):
        for _, word, *counts in map(str.split, lines.values()):
            for topic, count in (each.split(":") for each in counts):
                topics.setdefault(int(topic), {})[word] = int(count)
    return dict(sorted(topics.items()))


def _read_r_matrix(text: InputText, lines: Lines) -> Any:
    """Read what R prints: `Topic 1 Topic 2`, above rows such as `[1,] "dog" "sun"`."""
    topics: dict[str, list[str]] = {}
    labels: list[str] = []
    for line in lines.values() if "[1,]" in text.head else ():
        if not re.match(r"\[\d+,\]", line):
            labels = re.findall(r"Topic \d+|\[,\d+\]", line)
        for label, word in zip(labels, re.findall('"([^"]*)"', line), strict=False):
            topics.setdefault(label, []).append(word)
    return topics


def _read_under_headings(text: InputText, lines: Lines) -> Any:
    """Read the words that follow each topic's heading: all on one line, or one on each."""
    pattern = (
        _HEADING
        if any(map(_HEADING.match, [*lines.values()][:_LINES_TO_FIRST_HEADING]))
        else _NAME_AS_HEADING
    )
    first = next(iter(lines.values()))
    are_named = first.endswith(":") or all(map(_NAME_AS_HEADING.match, lines.values()))
    if pattern is _NAME_AS_HEADING and not are_named:
        return None
    topics: list[tuple[str, list[str]]] = []
    is_one_a_line = True
    for number, line in lines.items():
        if heading := pattern.match(line):
            topics.append((heading[1] or heading[2], []))
            line, is_one_a_line = line[heading.end() :], True
        elif not topics:
            text.note_skipped(number, line)
            continue
        words = split_words(re.sub(r"^(\S+)\s+\d+$", r"\1", _CAPTION.sub("", line)))
        is_one_a_line &= len(words) < 2
        above = lines.get(number - 1, "")
        if topics[-1][1] and not (above and (is_one_a_line or above.endswith((",", "+")))):
            raise _stray_line_error(text, number, "this is in no topic")
        topics[-1][1].extend(words)
    return topics


def _read_lines(text: InputText, lines: Lines) -> Any:
    """Read a topic on each line, or a word on each line with an empty line between topics."""
    is_table = text.suffix in (".csv", ".xlsx") or re.match(r"\s*Topic +Count ", text.head)
    if is_table or find_separator([*lines.values()][:SAMPLE_ROWS]) in ("\t", ",", ";", "|"):
        return None
    topics = {number: split_words(re.sub(r"^[-*] ", "", line)) for number, line in lines.items()}
    first = min(lines)
    if name_key(lines[first]) in _WORDS + _LABELS and len(topics[max(lines)]) > 2:
        text.note_skipped(first, " ".join(topics.pop(first)))
    # Among lines of as many lower-case words, one with capitals and another length stands out.
    sizes = {len(words) for number, words in topics.items() if lines[number].islower()}
    for number, words in [*topics.items()] if len(sizes) == 1 else ():
        stands_out = len(words) not in sizes and lines[number][0].isupper()
        if stands_out and number == next(iter(topics)) and number + 1 not in lines:
            text.note_skipped(number, " ".join(topics.pop(number)))
        elif stands_out:
            raise _stray_line_error(text, number, "this may be a title, a note or a topic")
    if all(len(words) == 1 for words in topics.values()):
        # Lines that follow one another lie equally far from their places in the list.
        blocks = groupby(enumerate(topics), key=lambda placed: placed[1] - placed[0])
        return [[topics[number][0] for _, number in block] for _, block in blocks]
    if all(words and _TOPIC_NUMBER.fullmatch(words[0]) for words in topics.values()):
        return [(words[0], words[1:]) for words in topics.values()]
    return [*topics.values()]


def _stray_line_error(text: InputText, number: int, doubt: str) -> InputError:
    """Return the error for a line that may hold no words of a topic."""
    return InputError(
        f"{text.name}, line {number}: {doubt}. Start a title or a note with # and a space, and "
        "write each topic's words on one line, in lower case."
    )


# Each returns values for `as_topics`, or nothing if the file is in another layout.
_TEXT_LAYOUTS = {
    "printed values": _read_printed_values,
    "MALLET's XML report": _read_mallet_xml,
    "MALLET's word counts": _read_mallet_counts,
    "a matrix that R printed": _read_r_matrix,
    "words under headings": _read_under_headings,
    "lines of words": _read_lines,
}


class _TableTopics(NamedTuple):
    """The topics in a table, and how they were found."""

    layout: str
    used: list[int]
    """The columns that they were read from."""
    values: Any
    """What `as_topics` takes."""


def _read_table(sheet: Sheet, columns: Columns) -> _TableTopics:
    """Return the topics in a table of any layout."""
    if not columns and (found := _read_topic_columns(sheet)):
        return found
    chosen = sheet.pick(columns, *["the words", "the label"][: len(columns)]) if columns else []
    words = chosen[0] if chosen else _word_column(sheet)
    label = chosen[1] if chosen[1:] else _label_column(sheet, words)
    used = [at for at in (label, words) if at is not None]
    labels = [*map(str, range(len(sheet)))] if label is None else sheet.texts(label)
    if words is None:
        listed = zip(labels, _words_in_cells(sheet, label), strict=True)
        return _TableTopics("a cell a word", used, [*listed])

    are_distinct, cell_size = len(set(labels)) == len(labels), _words_per_cell(sheet, words)
    is_by_topic = are_distinct and label is not None and sheet.keys[label] in ("topic", "topicid")
    if is_by_topic and cell_size < 2 and not columns and sheet.find(*_WORDS) is None:
        raise sheet.unclear("where the words are", "Add a column named words beside each topic.")
    next_numbers = next((at for at in sheet.of_kind("n") if at > words), None)
    # Two or three words in a cell are a phrase where each row has a weight, or a topic has several.
    if cell_size >= (2 if are_distinct and next_numbers is None else _FEWEST_IN_A_LIST):
        return _TableTopics("a row a topic", used, _read_topic_rows(sheet, labels, words))
    weight = sheet.find(*_WEIGHTS, "rank") if sheet.header else next_numbers
    topics = _read_word_rows(sheet, ["0"] * len(sheet) if are_distinct else labels, words, weight)
    if weight is not None and weight not in used:
        used.append(weight)
    return _TableTopics("a row a word", used, topics)


def _read_topic_rows(sheet: Sheet, labels: list[str], words: int) -> list[tuple[str, list[str]]]:
    """Return each row's label and words, in a table with all of a topic's words in one cell."""
    lists = [*map(split_words, sheet.filled(words))]
    topics = [*zip(labels, lists, strict=True)]
    if not sheet.header and lists[1:] and len(lists[0]) < 3 < len(lists[1]):
        sheet.drop_row(0)  # It has a name where the other rows have lists.
        del topics[0]
    return topics


def _read_word_rows(
    sheet: Sheet, labels: list[str], words: int, weight: int | None
) -> dict[str, dict[str, float]]:
    """Return each topic's words with their weights, in a table with a row for each word."""
    values = [0.0] * len(sheet) if weight is None else _read_weights(sheet, weight)
    topics: dict[str, dict[str, float]] = {}
    for row, (word, value) in enumerate(zip(sheet.terms(words), values, strict=True)):
        if math.isnan(value):
            raise sheet.fault(row, f"{word} has no weight. Fill or delete the row.")
        topics.setdefault(labels[row], {}).setdefault(word, value)
    return topics


def _read_weights(sheet: Sheet, at: int) -> list[float]:
    """Return a column of weights, counts or ranks as numbers that are highest for the top word."""
    cells = sheet.texts(at)
    if sheet.keys[at] in _COUNTS and all(map(_GROUPED_COUNT.fullmatch, cells)):
        return [float(cell.replace(",", "")) for cell in cells]
    sign = -1 if sheet.keys[at] == "rank" else 1
    return [sign * value for value in sheet.numbers(at)]


def _read_topic_columns(sheet: Sheet) -> _TableTopics | None:
    """Read a table with a column for each topic, or a matrix of weights either way round."""
    names = sheet.header or []
    headed = [at for at, key in enumerate(sheet.keys) if re.fullmatch(r"topic\d+(words?)?", key)]
    is_matrix = names and set(sheet.shape[1:]) == {"n"} and (headed or sheet.width > 2)
    topics_are_columns = headed or are_row_numbers(names[1:])
    if is_matrix and (topics_are_columns or sheet.shape[0] == "i"):
        weights = np.array([*map(sheet.numbers, range(1, sheet.width))])
        labels, words = names[1:], sheet.terms(0)
        if not topics_are_columns:
            labels, words, weights = words, labels, weights.T
        ranked = np.array(words, object)[np.argsort(-weights, axis=1, kind="stable")]
        topics = dict(zip(labels, ranked.tolist(), strict=True))
        return _TableTopics("a matrix of weights", [], topics)
    if headed:
        return _TableTopics("a column a topic", headed, {names[c]: sheet.texts(c) for c in headed})
    return None


def _words_in_cells(sheet: Sheet, label: int | None) -> list[list[str]]:
    """Return each row's words, where a cell holds one, as `dog`, `('dog', 0.1)` or `['dog'`."""
    if not sheet.of_kind("tpc"):
        raise sheet.unclear("where the words are", "Choose their column, as in `columns=[2]`.")
    columns = []
    for at, letter in enumerate(sheet.shape):
        # A year among the words is a word.
        has_weights = letter == "n" and not all(map(str.isdecimal, sheet.columns[at]))
        if not (at == label or letter in "ie" or has_weights or sheet.keys[at] in _WEIGHTS):
            columns.append(sheet.texts(at))
    below = "".join(cell for column in columns for cell in column[1:])
    if not sheet.header and below.islower() and all(each[0][:1].isupper() for each in columns):
        advice = "Head a column of words Topic 1, Topic 2, or write a row of words in lower case."
        raise sheet.unclear("whether the topics are the rows or the columns", advice)
    return [
        [" ".join(split_words(cell)) if cell[:1] == "(" else cell.strip("[]'\" ") for cell in row]
        for row in zip(*columns, strict=True)
    ]


def _word_column(sheet: Sheet) -> int | None:
    """Return the one column that holds the words, or None if each word of a topic has its own."""
    if (named := sheet.find(*_WORDS)) is not None:
        return named
    texts = [at for at in sheet.of_kind("tpc") if not _TOPIC_NUMBER.fullmatch(sheet.columns[at][0])]
    fewest = _FEWEST_IN_A_LIST if sheet.width > 2 else 2
    lists = [at for at in texts if _words_per_cell(sheet, at) >= fewest]
    if len(lists) > 1:
        advice = f"Choose by name or number, as in `columns=[{lists[0] + 1}]`."
        raise sheet.unclear("which column holds the words", advice)
    found = lists or texts
    return found[0] if len(found) == 1 else None


def _words_per_cell(sheet: Sheet, at: int) -> float:
    """Return how many words a column's cells usually hold."""
    cells = sheet.columns[at][:SAMPLE_ROWS]
    return median(len(split_words(cell)) for cell in cells[len(cells) // 2 :])


def _label_column(sheet: Sheet, words: int | None) -> int | None:
    """Return the column that a header calls the label, or else the first if it can be that."""
    named = [at for at in map(sheet.find, _LABELS) if at not in (None, words)]
    if named or words == 0:
        return named[0] if named else None
    is_numbered = sheet.shape[0] == "i" or all(map(_TOPIC_NUMBER.fullmatch, sheet.columns[0]))
    return 0 if is_numbered or words is not None else None
