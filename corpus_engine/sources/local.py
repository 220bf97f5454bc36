"""Indexes on this machine: building one, opening one by name or folder, and `builtin`."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from corpus_engine.analysis import DEFAULT_RULE, TokenRule, rule_for_options
from corpus_engine.errors import InputError, SourceError, check_integer
from corpus_engine.index.format import FORMAT_VERSION, claim_folder
from corpus_engine.index.languages import language_code
from corpus_engine.index.open_index import OpenIndex
from corpus_engine.index.reader import Index
from corpus_engine.paths import (
    MANIFEST,
    WHOOSH_MANIFEST,
    PathLike,
    cache_folder,
    filling_cache,
    indexes_folder,
)
from corpus_engine.protocols import Progress
from corpus_engine.units import DOCUMENT

if TYPE_CHECKING:
    from corpus_engine.whoosh.reference import StockWhoosh

BUILTIN = "builtin"
ENGINES = ("hitcount", "whoosh")

_BUILTIN_CORPUS = Path(__file__).parent.parent / "data" / "builtin.parquet"


def build_index(
    inputs: Any,
    name: PathLike,
    *,
    jobs: int | None = None,
    text: bool = True,
    force: bool = False,
    token_rule: TokenRule | int = DEFAULT_RULE,
    keep_case: bool = False,
    pretokenized: bool = False,
    language: str | None = None,
    engine: str = ENGINES[0],
    scheduler: str | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> "Index | StockWhoosh":
    """Index what `read_corpus(inputs, **reading)` gives, under a name or in a folder, and open it.

    `jobs` is the number of processes, by default one a core; `scheduler` is a Dask scheduler's
    address. `progress(done, total)` is told the bytes of text, with None for an unknown total.
    """
    from corpus_engine.corpus import read_corpus
    from corpus_engine.index.build import ShardOptions, build_in_folder

    if engine not in ENGINES:
        raise InputError(f'"{engine}" is not an engine. Use one of: {", ".join(ENGINES)}.')
    if jobs is not None:
        check_integer("jobs", jobs, 1)
    rule, folder = rule_for_options(token_rule, keep_case, pretokenized), _destination(name)
    language = None if language is None else language_code(language)
    if engine == "whoosh":
        from corpus_engine.whoosh import reference

        if scheduler or reading.get("fields"):
            raise InputError('`engine="whoosh"` takes no `scheduler` and no `fields`.')
        corpus = read_corpus(inputs, **reading)
        language = language or corpus.language
        return reference.build(
            corpus, folder, text=text, force=force, progress=progress, rule=rule, language=language
        )
    with claim_folder(folder, force):
        corpus = read_corpus(inputs, **reading)
        corpus = corpus._replace(language=language or corpus.language)
        pinned = {about["revision"] for about in corpus.inputs if about.get("revision")}
        settings = reading | ({"revision": pinned.pop()} if len(pinned) == 1 else {})
        command = _build_command(
            inputs, folder.resolve().name, rule, settings | {"language": language}
        )
        options = ShardOptions(rule, text)
        built = build_in_folder(corpus, folder, options, jobs, scheduler, progress, command)
        return Index(built, os.fspath(name))


def open_named(name: str, unit: str | None = None) -> Index:
    """Open `builtin`, or the index of that name or in that folder."""
    contents = _open_builtin() if name == BUILTIN else OpenIndex.at(_find_folder(name).resolve())
    return Index(contents, name, unit or DOCUMENT)


def _is_name(text: str) -> bool:
    """Return whether a text is an index's name. Anything else is a folder's path."""
    return Path(text).name == text and text not in ("", "..", "~")


def index_names() -> list[str]:
    """Return the names of the indexes in the indexes folder."""
    return sorted(path.parent.name for path in indexes_folder().glob(f"*/{MANIFEST}"))


def _destination(name: PathLike) -> Path:
    """Return the folder in which to build an index of this name or path."""
    if not isinstance(name, str) or (name and not _is_name(name)):
        return Path(name).expanduser()
    if name == BUILTIN or not re.fullmatch(r"\w[\w .+-]*", name):
        raise InputError(
            f'"{name}" cannot name an index. Use letters, digits, - and _, and not "{BUILTIN}".'
        )
    return indexes_folder() / name


def _build_command(
    inputs: Any, name: str, rule: TokenRule, settings: Mapping[str, Any]
) -> str | None:
    """Return the command that builds the same index, or None if the texts came from Python."""
    items = inputs if isinstance(inputs, list | tuple) else [inputs]
    words = ["hitcount", "index"]
    for item in items:
        if not isinstance(item, str | os.PathLike):
            return None
        path = os.path.expanduser(item)  # noqa: PTH111
        if os.path.exists(path) or os.path.isabs(path):  # noqa: PTH110, PTH117
            words.append(Path(os.path.abspath(path)).name)  # noqa: PTH100
        elif any(map(str.isspace, path)):
            return None
        else:
            words.append(path)
    options = {"name": name, "token_rule": rule.version, **rule._asdict(), **settings}
    for option, value in options.items():
        flag = "--" + {"text_columns": "text-column", "fields": "field"}.get(option, option)
        if value and option not in ("version", "paths_only"):
            for each in value if isinstance(value, list | tuple) else [value]:
                words += [flag.replace("_", "-")] + ([] if each is True else [str(each)])
    return shlex.join(words)


def _find_folder(name: str) -> Path:
    """Return the folder that a name or a path stands for. A named index comes first."""
    folder, named = Path(name).expanduser(), indexes_folder() / name
    folder = named if _is_name(name) and named.is_dir() else folder
    if (folder / WHOOSH_MANIFEST).exists():
        raise SourceError(
            f"{name} is a plain Whoosh index, which runs code when it is opened. "
            f"If you trust it, name the source whoosh:{name}."
        )
    if name and folder.is_dir():
        return folder
    if not _is_name(name):
        raise SourceError(f'there is no index or table of counts at "{name}"')
    known = ", ".join([BUILTIN, *index_names()])
    raise SourceError(
        f'there is no index "{name}" in {indexes_folder()} (there is: {known}). '
        f"Build it with hitcount index INPUT --name {name}."
    )


def _open_builtin() -> OpenIndex:
    """Return the `builtin` index from the cache, building it first if it is missing or damaged."""
    folder = cache_folder().resolve() / f"{BUILTIN}-{FORMAT_VERSION}"
    if index := _open_if_intact(folder):
        return index
    with filling_cache(folder.with_suffix(".lock")):
        if index := _open_if_intact(folder):
            return index
        build_index(_BUILTIN_CORPUS, folder, jobs=1, force=True, language="en")
    return OpenIndex.at(folder)


def _open_if_intact(folder: Path) -> OpenIndex | None:
    """Return the index in a folder, or None if it is missing or fails its checksums."""
    try:
        index = OpenIndex.at(folder)
        for file in (index.dictionary.file, *index.shards):
            file.verify()
    except SourceError:
        return None
    return index
