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
from corpus_engine.tabular.sheet import SAMPLE_ROWS, are_row_numbers, name_key

_WORDS = ("words", "topwords", "terms", "topterms", "keywords", "representation", "word", "term")
_LABELS = ("topicid", "id", "label", "topic", "topics", "name")
_WEIGHTS = ("weight", "beta", "probability", "prob", "score", "count", "freq", "frequency")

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
_TOPIC_NUMBER = re.compile(r"(?i)(?:topic[ _#]*|t|#)?-?\d{1,3}:?")
_WEIGHT_AFTER_WORD = re.compile(
    r"""\(-?[\d.e-]+\)  # dog (0.2)
    | (?<=[^\W\d]):[ ]?\d+(?![\d.])  # dog:45
    | (?<=\S)[:*=,]?\s*-?(?<![\w.])\d*\.\d+(?:e-?\d+)?  # dog 0.2""",
    re.VERBOSE,
)
_NO_WORD = re.compile(r"[{}[\]]|:(?:$|[ /])")

Lines = dict[int, str]
"""By number, the lines of a file that are neither empty nor comments."""


class Topic(NamedTuple):
    """A topic's label, and its words with the most probable first."""

    label: str
    words: list[str]


def read_topics(
    file: File, columns: Columns = None, *, encoding: str | None = None
) -> tuple[list[Topic], Origin]:
    """The topics in a file, and how it was read. `columns` are the words and perhaps the label."""
    if not isinstance(file, Pasted) and (name := os.fspath(file)).lower().endswith(".npz"):
        return as_topics(_read_octis(name)), Origin(
            name, file_checksum(name), "OCTIS's output"
        ).logged()
    text = InputText(file, encoding)
    # The whole text becomes the first block, without the `np.float32(...)` that NumPy prints.
    text.head = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", "".join(text))
    numbered = enumerate(text.head.split("\n"), 1)
    lines = {n: line.strip() for n, line in numbered if line.strip() and not COMMENT.match(line)}
    if not lines:
        raise InputError(f"{text.name} has no topics. Give one a line, as words with spaces.")
    for layout, read in () if columns else _TEXT_LAYOUTS.items():
        if values := read(text, lines):
            topics = _with_words(as_topics(values, text.name), text.name)
            summary = f"{layout}: {len(topics):,} topic{'s' if topics[1:] else ''}"
            return topics, Origin(text.name, text.checksum, summary + text.skipped_summary).logged()
    sheet = read_sheet(text, [*_WORDS, *_LABELS, *_WEIGHTS], columns, min_names=0.75, ragged=True)
    layout, used, values = _read_table(sheet, columns)
    return _with_words(as_topics(values, text.name), text.name), sheet.report(layout, used)


def _with_words(topics: list[Topic], name: str) -> list[Topic]:
    """The topics of a file, unless all that it holds is their numbers and the name of those."""
    words = (word for topic in topics for word in topic.words)
    if all(_TOPIC_NUMBER.fullmatch(word) or name_key(word) in _LABELS for word in words):
        raise InputError(f"{name} lists topics, but not their words. Add each topic's words.")
    return topics


def as_topics(values: Any, where: str = "the list of topics") -> list[Topic]:
    """The topics in what a model returns: lists or dicts of words, with or without weights."""
    if hasattr(values, "to_csv") and values.ndim == 2:
        return read_topics(Pasted(values.to_csv(), "the data frame"))[0]
    if isinstance(values, Mapping):
        values = values.get("topic_representations", values.get("topics", values))
    items = [*values.items()] if hasattr(values, "items") else _as_list(values, where)
    if items and all(map(_is_word, items)):
        labelled = [(None, values if isinstance(values, Mapping) else items)]
    else:
        labelled = items if hasattr(values, "items") else [*map(_label_and_words, items)]
    return [
        Topic(str(number if label is None else label), _checked_words(words, where))
        for number, (label, words) in enumerate(labelled)
    ]


def _as_list(values: Any, where: str) -> list[Any]:
    """The items of a sequence. Anything else is an error."""
    if isinstance(values, Mapping | set | str) or not isinstance(values, Iterable):
        raise InputError(f"{where}: {shortened(repr(values))} is not a list of words or topics.")
    return values.tolist() if isinstance(values, np.ndarray) else [*values]


def _weighted_word(item: Any) -> str | None:
    """The word, if the item is a word with its weight."""
    match item:
        case (str(word), Real()) | (float() | np.floating(), str(word)) | {"word": str(word)}:
            return word
    return None


def _is_word(item: Any) -> bool:
    """Whether an item is one word, with or without a weight, and so not a whole topic."""
    return (
        len(split_words(item)) == 1 if isinstance(item, str) else _weighted_word(item) is not None
    )


def _label_and_words(topic: Any) -> tuple[Any, Any]:
    """A topic's label, or None if it carries none, and its words."""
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
    """One topic's words without their weights. Anything that is left and no word is an error."""
    if isinstance(topic, Mapping) and all(map(_is_word, topic.items())):
        topic = sorted(topic, key=lambda word: -topic[word])
    items = split_words(topic) if isinstance(topic, str) else _as_list(topic, where)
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
    """The words of `a b c`, `a, b c`, `['a', 'b']`, `a (0.2) b (0.1)` or `0.2*"a" + 0.1*"b"`."""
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
    counts = [int(word) for word in words[1::2] if word.isdecimal() and len(word) < 10]
    are_counted = len(words) == 2 * len(counts) > 2 and counts == sorted(counts, reverse=True)
    return words[::2] if are_counted and not "".join(words[::2]).isdecimal() else words


def _read_octis(name: str) -> Any:
    """The topics in the .npz file that OCTIS saves."""
    note_input(name)
    try:
        with np.load(os.path.expanduser(name)) as saved:  # noqa: PTH111
            return saved["topics"]
    except Exception as error:  # NumPy, zipfile and zlib each have their own.
        raise InputError(f"cannot read OCTIS's topics from {name}: {error}") from None


def _read_printed_values(text: InputText, lines: Lines) -> Any:
    """JSON, or what `print` and `pprint` show, for all the topics or for one on each line."""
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
    """The `<word>` elements of each `<topic>`."""
    topics = re.findall(r"""(?s)<topic id=["'](\d+)(.*?)</topic>""", text.head)
    words = re.compile(r"<word [^>]*>([^<]*)</word>")
    return {label: [*map(html.unescape, words.findall(body))] for label, body in topics}


def _read_mallet_counts(text: InputText, lines: Lines) -> Any:
    """Lines such as `7 violin 0:91 3:2`, which give a word's count in each topic."""
    topics: dict[int, dict[str, int]] = {}
    if all(re.fullmatch(r"\d+ \S+(?: \d+:\d+)*", line) for line in lines.values()):
        for _, word, *counts in map(str.split, lines.values()):
            for topic, count in (each.split(":") for each in counts):
                topics.setdefault(int(topic), {})[word] = int(count)
    return dict(sorted(topics.items()))


def _read_r_matrix(text: InputText, lines: Lines) -> Any:
    """What R prints: `Topic 1 Topic 2`, above rows such as `[1,] "dog" "sun"`."""
    topics: dict[str, list[str]] = {}
    labels: list[str] = []
    for line in lines.values() if "[1,]" in text.head else ():
        if not re.match(r"\[\d+,\]", line):
            labels = re.findall(r"Topic \d+|\[,\d+\]", line)
        for label, word in zip(labels, re.findall('"([^"]*)"', line), strict=False):
            topics.setdefault(label, []).append(word)
    return topics


def _read_under_headings(text: InputText, lines: Lines) -> Any:
    """After each heading, the topic's words: all on one line, or one on each."""
    pattern = _HEADING if any(map(_HEADING.match, [*lines.values()][:30])) else _NAME_AS_HEADING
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
            raise _stray_line(text, number, "this is in no topic")
        topics[-1][1].extend(words)
    return topics


def _read_lines(text: InputText, lines: Lines) -> Any:
    """A topic on each line, or a word on each line and an empty line after each topic."""
    is_table = text.suffix in (".csv", ".xlsx") or re.match(r"\s*Topic +Count ", text.head)
    if is_table or find_separator([*lines.values()][:SAMPLE_ROWS]) in "\t,;|":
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
            raise _stray_line(text, number, "this may be a title, a note or a topic")
    if all(len(words) == 1 for words in topics.values()):
        blocks = groupby(enumerate(topics), key=lambda placed: placed[1] - placed[0])
        return [[topics[number][0] for _, number in block] for _, block in blocks]
    if all(words and _TOPIC_NUMBER.fullmatch(words[0]) for words in topics.values()):
        return [(words[0], words[1:]) for words in topics.values()]
    return [*topics.values()]


def _stray_line(text: InputText, number: int, doubt: str) -> InputError:
    """The error for a line that may hold no words of a topic."""
    return InputError(
        f"{text.name}, line {number}: {doubt}. Start a title or a note with # and a space, and "
        "write each topic's words on one line, in lower case."
    )


_TEXT_LAYOUTS = {
    "printed values": _read_printed_values,
    "MALLET's XML report": _read_mallet_xml,
    "MALLET's word counts": _read_mallet_counts,
    "a matrix that R printed": _read_r_matrix,
    "words under headings": _read_under_headings,
    "lines of words": _read_lines,
}


def _read_table(sheet: Sheet, columns: Columns) -> tuple[str, list[int], Any]:
    """The layout of a table of topics, the columns that are used, and the topics as values."""
    if not columns and (found := _read_topic_columns(sheet)):
        return found
    words = sheet.pick(columns, "the words")[0] if columns else _word_column(sheet)
    label = (
        sheet.pick(columns, "", "")[1] if columns and columns[1:] else _label_column(sheet, words)
    )
    used = [at for at in (label, words) if at is not None]
    labels = [*map(str, range(len(sheet)))] if label is None else sheet.texts(label)
    if words is None:
        return "a cell a word", used, [*zip(labels, _words_in_cells(sheet, label), strict=True)]
    after = sheet.shape.find("n", words + 1)
    weight = sheet.find(*_WEIGHTS, "rank") if sheet.header else after if after > 0 else None
    are_distinct = len(set(labels)) == len(labels)
    is_by_topic = are_distinct and label is not None and sheet.keys[label] in ("topic", "topicid")
    if (
        is_by_topic
        and not columns
        and sheet.find(*_WORDS) is None
        and _typical_words(sheet, words) < 2
    ):
        raise sheet.unclear("where the words are", "Add a column named words beside each topic.")
    # Two or three words in a cell are a phrase where each row has a weight, or a topic has several.
    if _typical_words(sheet, words) >= (2 if are_distinct and after < 0 else 4):
        listed = [*zip(labels, map(split_words, sheet.filled(words)), strict=True)]
        if not sheet.header and listed[1:] and len(listed[0][1]) < 3 < len(listed[1][1]):
            sheet.drop_row(0)  # It has a name where the other rows have lists.
        return "a row a topic", used, listed[-len(sheet) :]
    values = [0.0] * len(sheet) if weight is None else sheet.numbers(weight)
    sign = -1 if weight is not None and sheet.keys[weight] == "rank" else 1
    topics: dict[str, dict[str, float]] = {}
    for row, (word, value) in enumerate(zip(sheet.terms(words), values, strict=True)):
        if math.isnan(value):
            raise sheet.fault(row, f"{word} has no weight. Fill or delete the row.")
        topics.setdefault("0" if are_distinct else labels[row], {}).setdefault(word, sign * value)
    return "a row a word", [*used, *filter(None, [weight])], topics


def _read_topic_columns(sheet: Sheet) -> tuple[str, list[int], Any] | None:
    """A table with a column for each topic, or a matrix of weights either way round."""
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
        return "a matrix of weights", [], dict(zip(labels, ranked.tolist(), strict=True))
    if headed:
        return "a column a topic", headed, {names[at]: sheet.texts(at) for at in headed}
    return None


def _words_in_cells(sheet: Sheet, label: int | None) -> list[list[str]]:
    """Each row's words, where a cell holds one such as `dog`, `('dog', 0.1)` or `['dog'`."""
    if not set("tpc") & set(sheet.shape):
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
    """The one column that holds the words, or None if each word of a topic has its own."""
    if (named := sheet.find(*_WORDS)) is not None:
        return named
    texts = [at for at, letter in enumerate(sheet.shape) if letter in "tpc"]
    texts = [at for at in texts if not _TOPIC_NUMBER.fullmatch(sheet.columns[at][0])]
    lists = [at for at in texts if _typical_words(sheet, at) >= (4 if sheet.width > 2 else 2)]
    if len(lists) > 1:
        advice = f"Choose by name or number, as in `columns=[{lists[0] + 1}]`."
        raise sheet.unclear("which column holds the words", advice)
    return next(iter(lists or (texts if len(texts) == 1 else ())), None)


def _typical_words(sheet: Sheet, at: int) -> float:
    """How many words a column's cells usually hold."""
    cells = sheet.columns[at][:SAMPLE_ROWS]
    return median(len(split_words(cell)) for cell in cells[len(cells) // 2 :])


def _label_column(sheet: Sheet, words: int | None) -> int | None:
    """The column that a header calls the label, or a first one of numbers or `Topic 1`."""
    named = [at for at in map(sheet.find, _LABELS) if at not in (None, words)]
    is_numbered = sheet.shape[0] == "i" or all(map(_TOPIC_NUMBER.fullmatch, sheet.columns[0]))
    return named[0] if named else 0 if words != 0 and (is_numbered or words is not None) else None
