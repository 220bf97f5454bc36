"""The entry points: `read_corpus` for inputs by name, and `read_documents` for Python objects."""

import glob
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from corpus_engine.corpus.files import FileReader, common_language
from corpus_engine.corpus.formats import FORMATS
from corpus_engine.corpus.hub import is_named, read_named
from corpus_engine.corpus.parts import SCHEMA, Corpus, Options, ParsedItem, Part, in_memory_parts
from corpus_engine.corpus.python_objects import is_table, read_objects
from corpus_engine.corpus.streams import STANDARD_INPUT, InputFile
from corpus_engine.decoding import encoding_name
from corpus_engine.errors import InputError, check_integer
from corpus_engine.outputs import note_input

_SAMPLE_ITEMS = 100
_PATH_LIKE = re.compile(r"[/\\]|\.[A-Za-z]\w{0,7}$")


def read_corpus(
    inputs: Any,
    *,
    text_columns: str | Sequence[str] | None = None,
    fields: str | Sequence[str] | None = None,
    input_format: str | None = None,
    encoding: str | None = None,
    lines: bool = False,
    limit: int | None = None,
    skip_bad: bool = False,
    config: str | None = None,
    split: str | None = None,
    revision: str | None = None,
    paths_only: bool = False,
) -> Corpus:
    """Return one input or several, in the order given, as a corpus that is read on demand.

    A string is a file, a folder, a corpus's name or "-". Tables and iterables of dicts are
    documents, and so are several strings that are plainly not paths, unless `paths_only`.
    `fields` names the columns to keep beside the text.
    """
    if input_format is not None and input_format not in FORMATS:
        raise InputError(f'"{input_format}" is not a format. Use one of: {", ".join(FORMATS)}.')
    items = _separate_inputs(inputs, paths_only)
    options = Options(
        text_columns=_column_names(text_columns),
        input_format=input_format,
        encoding=encoding and encoding_name(encoding),
        lines=lines,
        skip_bad=skip_bad,
        config=config,
        split=split,
        revision=revision,
        fields=_field_names(fields),
        limit=limit,
        is_sole_input=len(items) == 1,
    )
    if isinstance(inputs, Corpus):
        return _with_limit(inputs, options)
    files = FileReader(options)
    corpora = [each for item in items for each in _read_input(item, files, options)]
    corpus = _join_corpora(corpora, options)
    for option in ("config", "split", "revision"):
        if getattr(options, option) and not any(option in about for about in corpus.inputs):
            raise InputError(f"`{option}` is for a data set that has one, such as hf:NAME.")
    return corpus


def read_documents(
    documents: Any,
    *,
    text_columns: str | Sequence[str] | None = None,
    fields: str | Sequence[str] | None = None,
    limit: int | None = None,
    skip_bad: bool = False,
) -> Corpus:
    """Return the corpus in an iterable of strings or dicts, or in a table.

    A table is a `datasets.Dataset`, or one of pandas or Arrow. A string is always a text.
    """
    columns, kept = _column_names(text_columns), _field_names(fields)
    options = Options(columns, fields=kept, limit=limit, skip_bad=skip_bad, is_sole_input=True)
    if isinstance(documents, Corpus):
        return _with_limit(documents, options)
    return _join_corpora([read_objects(documents, options)], options)


def _with_limit(corpus: Corpus, options: Options) -> Corpus:
    """Return a corpus that has been read, cut at any limit. Its columns cannot be chosen again."""
    if options.text_columns or options.fields not in ((), corpus.fields):
        raise InputError(
            "the corpus has been read already. Give `text_columns` and `fields` to the call that "
            "read it."
        )
    if options.limit is None:
        return corpus
    return _join_corpora([corpus], Options(fields=corpus.fields, limit=options.limit))


def _column_names(columns: str | Sequence[str] | None) -> tuple[str, ...]:
    """Return one column's name or number, or several, as a tuple of strings."""
    return (str(columns),) if isinstance(columns, str | int) else tuple(map(str, columns or ()))


def _field_names(fields: str | Sequence[str] | None) -> tuple[str, ...]:
    """Return the names of the fields in order, each once whatever its case."""
    names: dict[str, str] = {}
    for name in map(str.strip, _column_names(fields)):
        names.setdefault(name.casefold(), name)
    return tuple(names.values())


def _separate_inputs(inputs: Any, paths_only: bool) -> list[Any]:
    """Return the inputs one by one. An iterable of documents is a single input."""
    if _is_one_input(inputs) or not isinstance(inputs, Iterable):
        return [inputs]
    rest = iter(inputs)
    if not (head := list(islice(rest, _SAMPLE_ITEMS))):
        return []
    are_inputs = _is_one_input(head[0]) and not isinstance(head[0], Mapping)
    if not are_inputs or (not paths_only and _are_texts(head)):
        # An iterator has lost its head. Messages name its type, so it is no `chain`.
        return [inputs if rest is not inputs else (record for record in chain(head, rest))]
    return sorted(inputs, key=str) if isinstance(inputs, set | frozenset) else [*head, *rest]


def _is_one_input(value: Any) -> bool:
    """Return whether a value is a name, a path, a corpus or a table."""
    return isinstance(value, str | os.PathLike | Corpus) or is_table(value)


def _are_texts(items: list[Any]) -> bool:
    """Return whether strings are plainly documents, and none of them a mistyped path."""
    strings = [item for item in items if isinstance(item, str)]
    return (
        len(strings) > 1
        and any(" " in text and not _PATH_LIKE.search(text) for text in strings)
        and not any(os.path.exists(text) for text in strings)  # noqa: PTH110
    )


def _read_input(item: Any, files: FileReader, options: Options) -> list[Corpus]:
    """Return the corpus that an input stands for, or one for each match if it is a pattern."""
    if isinstance(item, Corpus):
        if item.fields != options.fields:
            raise InputError("corpora with different fields cannot be joined. Check `fields`.")
        return [item]
    if not isinstance(item, str | os.PathLike):
        return [read_objects(item, options)]
    if item == "-" and sys.stdin is None:
        raise InputError("standard input is closed. Pipe the corpus in, or name its file.")
    note_input(item)
    if item == "-":
        return [files.read_file(STANDARD_INPUT)]
    name = os.path.expanduser(item)  # noqa: PTH111
    # Unlike Path's, these say no to a name that no file could have.
    if os.path.isdir(name):  # noqa: PTH112
        return [files.read_folder(Path(name))]
    if os.path.exists(name):  # noqa: PTH110
        return [files.read_file(InputFile.at(Path(name)))]
    if isinstance(item, str) and is_named(item):
        return [read_named(item, options)]
    # The shells of Windows leave patterns to the program.
    if matches := sorted(glob.glob(name)):  # noqa: PTH207
        files.expect_several()
        return [corpus for match in matches for corpus in _read_input(Path(match), files, options)]
    raise InputError(
        f'there is no file, folder or named corpus "{name[:200]}". Check the path, or use '
        "simplewiki, enwiki, wikipedia:LANG or hf:NAME. In Python, texts go through read_documents."
    )


def _join_corpora(corpora: list[Corpus], options: Options) -> Corpus:
    """Return the corpora as one, cut at the limit, with the options noted for the manifest."""
    limit, sizes = options.limit, [corpus.size for corpus in corpora]
    size = None if None in sizes or limit else sum(filter(None, sizes))
    parts: Iterable[Part] = chain.from_iterable(corpus.parts for corpus in corpora)
    if limit is not None:
        check_integer("limit", limit, 1, remedy="Give 1 or more, or no document is left.")
        parts = in_memory_parts(_first_documents(parts, limit), options)
    if options.fields:
        parts = _check_fields(parts, options.fields)
    given = {"text_columns": [*options.text_columns], "encoding": options.encoding, "limit": limit}
    settings = {name: value for name, value in given.items() if value}
    inputs = [about | settings for corpus in corpora for about in corpus.inputs]
    unread = [note for corpus in corpora for note in corpus.unread]
    language = common_language(corpus.language for corpus in corpora)
    return Corpus(parts, size, inputs, unread, options.fields, language)


def _check_fields(parts: Iterable[Part], fields: tuple[str, ...]) -> Iterator[Part]:
    """Yield the parts, and raise at the end if some field had no value in any document."""
    unseen = dict(enumerate(fields, len(SCHEMA)))
    for part in parts:
        for batch in part.read() if unseen else ():
            if isinstance(batch, pa.RecordBatch):
                unseen = {
                    at: name for at, name in unseen.items() if batch[at].null_count == len(batch)
                }
            if not unseen:
                break
        yield part
    for name in unseen.values():
        raise InputError(f'no document has a value for the field "{name}". Check `fields`.')


def _first_documents(parts: Iterable[Part], limit: int) -> Iterator[ParsedItem]:
    """Read the parts, and yield their batches until `limit` documents have been given."""
    for part in parts:
        for found in part.read():
            if isinstance(found, pa.RecordBatch):
                found = found[:limit]
                limit -= len(found)
            yield found
            if not limit:
                return
