"""Files and folders as corpora: which files are read, in what order, and in which parts."""

import json
import marshal
import os
import re
import sys
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from corpus_engine.corpus import formats, parts
from corpus_engine.corpus.formats.columnar import parquet_size
from corpus_engine.corpus.parts import (
    Broken,
    Corpus,
    NotACorpus,
    Options,
    ParsedItem,
    Part,
    RawDocument,
)
from corpus_engine.corpus.streams import (
    EXPANSION,
    HEAD_BYTES,
    InputFile,
    Stream,
    is_utf8,
    open_stream,
)
from corpus_engine.decoding import COMPRESSION_SIGNATURES
from corpus_engine.errors import InputError
from corpus_engine.paths import is_index

_SPLITS = "dataset_dict.json"
_ABOUT_THE_DATA = re.compile(
    r"(?i)(readme|licen[sc]e|copying|citation)(\.\w+)?|(.*/)?dataset_infos?\.json"
)
_NOT_JUST_TEXT = re.compile(
    b"|".join([*COMPRESSION_SIGNATURES.values(), rb"[\xef\xfe\xff]|\s*<[?!]", formats.UNLIKE_PROSE])
)
"""How a file starts if it is compressed, has a byte-order mark or is in another format."""
_FILE_COST = 512
"""Opening a file is about as much work as indexing this many bytes."""
_PLAIN = ("text", "lines")
_READ_BYTES = os.O_RDONLY
if sys.platform == "win32":
    _READ_BYTES |= os.O_BINARY


class _KnownFile(NamedTuple):
    """A file whose format has been recognised."""

    file: InputFile
    kind: str
    size: int
    """About how many bytes of text it holds."""
    language: str | None = None


class FileReader:
    """Reads all the files and folders of one corpus, so that PubMed's updates apply across them."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._pubmed_files: list[InputFile] = []

    def expect_several(self) -> None:
        """Allow a file to lack a field, as another may have it."""
        self._options = self._options._replace(is_sole_input=False)

    def read_file(self, file: InputFile) -> Corpus:
        """Return the corpus in one file or pipe."""
        options = self._options
        stream = open_stream(file, options)
        kind = formats.recognise(stream, options)
        # What was taken for text for want of a suffix may be a table whose column was mistyped.
        is_guess = kind in _PLAIN and stream.head and not formats.format_by_name(file.name)
        if is_guess and options.text_columns:
            raise NotACorpus(
                f'{file.name} reads as plain text, with no column "{options.text_columns[0]}". '
                "Check `text_columns`, or name the table's format with `input_format`."
            )
        file_parts = formats.read_stream(stream, options, kind)
        known = _describe_file(stream, kind, options)
        about: dict[str, Any] = {"name": file.name, "format": kind}
        if stream.compression:
            about["compression"] = stream.compression
        if file.size is None:
            return Corpus(file_parts, None, [about], [], language=known.language)
        about |= {"bytes": file.size, "modified": _iso_date(file.modified)}
        if kind == "pubmed" or not options.is_sole_input:
            # The file is opened again when its turn comes, as there may be thousands of inputs.
            file_parts = self._lazy_parts([known])
        return Corpus(file_parts, known.size, [about], [], language=known.language)

    def read_folder(self, folder: Path) -> Corpus:
        """Return the corpus in a folder and its subfolders."""
        self.expect_several()
        files, unread = _files_to_read(folder, self._options)
        about = {
            "name": os.fspath(folder),
            "format": ", ".join(sorted({known.kind for known in files})),
            "files": len(files),
            "bytes": sum(known.file.size or 0 for known in files),
            "modified": _iso_date(max((known.file.modified for known in files), default=0)),
        }
        if self._options.split and (folder / _SPLITS).exists():
            about["split"] = self._options.split
        language = common_language(known.language for known in files)
        language = language or _language_by_name(folder.resolve().name)
        size = sum(known.size for known in files)
        return Corpus(self._lazy_parts(files), size, [about], unread, language=language)

    def _lazy_parts(self, files: list[_KnownFile]) -> Iterator[Part]:
        """Return the files' parts, which are cut only once all the inputs are known."""
        self._pubmed_files += [known.file for known in files if known.kind == "pubmed"]
        updated = (
            known._replace(file=self._updated[known.file]) if known.kind == "pubmed" else known
            for known in files
        )
        return _parts_by_size(updated, self._options)

    @cached_property
    def _updated(self) -> dict[InputFile, InputFile]:
        """Each PubMed file, mapped to a copy that marks its superseded citations."""
        from corpus_engine.corpus.formats.xml_dumps import with_updates_applied

        return with_updates_applied(self._pubmed_files, self._options)


def common_language(languages: Iterable[str | None]) -> str | None:
    """Return the language of a corpus whose inputs have these, or None unless they all agree."""
    distinct = set(languages)
    return distinct.pop() if len(distinct) == 1 else None


def _language_by_name(name: str) -> str | None:
    """Return the language of a corpus that is named like Wikimedia's dumps, such as `dewiki`."""
    # Burmese is left out, as `mywiki` is what anyone might call their own.
    found = re.match(r"(?!my)([a-z]{2}|simple)wiki(?![a-z])", name)
    return found[1].replace("simple", "en") if found else None


def _iso_date(nanoseconds: int) -> str:
    """Return a file's time of modification in ISO 8601, to the second and in UTC."""
    return datetime.fromtimestamp(max(nanoseconds, 0) // 10**9, UTC).isoformat()


def _describe_file(stream: Stream, kind: str, options: Options) -> _KnownFile:
    """Estimate how much text a file holds, and find the language that it declares."""
    file = stream.file
    if kind == "parquet" and stream.is_plain:
        size = parquet_size(file, options)
    else:
        size = (file.size or 0) * (EXPANSION if stream.compression else 1) + _FILE_COST
    # PubMed translates the titles and abstracts of articles in other languages.
    language = "en" if kind == "pubmed" else _language_by_name(file.id)
    if kind == "mediawiki":
        from corpus_engine.corpus.formats.xml_dumps import language_of_dump

        language = language_of_dump(stream.head) or language
    return _KnownFile(file, kind, size, language)


def _files_to_read(folder: Path, options: Options) -> tuple[list[_KnownFile], list[str]]:
    """Return the files to read in a folder, and the reason for leaving out each of the others."""
    unread: list[str] = []
    files, refusals = [], []
    for file in _walk(folder, "", options, unread, set()):
        try:
            files.append(_recognise_in_folder(file, options))
        except NotACorpus as refusal:
            refusals.append(str(refusal))
    if refusals and all(map(_describes_the_data, files)):
        raise NotACorpus(f"there are no documents in {folder}: {refusals[0]}")
    # Among plain texts, a README is one more of them.
    if not all(known.kind in _PLAIN for known in files):
        notes = filter(_describes_the_data, files)
        unread += [f"{known.file.name} describes the data." for known in notes]
        files = [known for known in files if not _describes_the_data(known)]
    return files, unread + refusals


def _describes_the_data(known: _KnownFile) -> bool:
    """Return whether a file is a README, a licence or the like."""
    return bool(_ABOUT_THE_DATA.fullmatch(known.file.id))


def _walk(
    folder: Path, id_start: str, options: Options, unread: list[str], seen: set[str]
) -> Iterator[InputFile]:
    """Yield the files under a folder in order of name, and add those passed over to `unread`.

    Each file's id begins with `id_start`. `seen` holds the real paths of the folders so far.
    """
    if (real := os.path.realpath(folder)) in seen:
        unread.append(f"{folder} is a link to a folder that has been read.")
        return
    seen.add(real)
    with os.scandir(real) as listing:
        entries = {entry.name: entry for entry in listing}
    label_start = f"{folder}{os.sep}"
    for name in _listed_by_datasets(folder, set(entries), options) or sorted(entries):
        entry, label = entries.get(name), label_start + name
        if entry is None:
            raise InputError(f"{label} is missing. Save or copy the data set again.")
        if name.startswith(".") or name == "__MACOSX":
            unread.append(f"{label} is hidden.")
        elif entry.is_file():
            status = entry.stat()
            yield InputFile(label, id_start + name, entry.path, status.st_size, status.st_mtime_ns)
        elif not entry.is_dir():
            unread.append(f"{label} is a broken link, a pipe or a device.")
        elif is_index(folder / name):
            unread.append(f"{label} is an index.")
        else:
            yield from _walk(folder / name, f"{id_start}{name}/", options, unread, seen)


def _listed_by_datasets(folder: Path, names: set[str], options: Options) -> list[str]:
    """Return the data files or splits of a folder that `datasets` saved, or else none."""
    try:
        if _SPLITS in names:
            splits = json.loads((folder / _SPLITS).read_bytes())["splits"]
        elif {"state.json", "dataset_info.json"} <= names:
            state = json.loads((folder / "state.json").read_bytes())
            return [file["filename"] for file in state["_data_files"]]
        else:
            return []
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{folder} is a damaged data set ({error}). Save it again.") from error
    if options.split and options.split not in splits:
        raise InputError(f'{folder} has no split "{options.split}" (it has: {", ".join(splits)}).')
    return [options.split] if options.split else splits


def _recognise_in_folder(file: InputFile, options: Options) -> _KnownFile:
    """Find the format of a file that the user did not name. Raise `NotACorpus` if it has none."""
    size, named = file.size or 0, options.input_format or formats.format_by_name(file.id)
    # There may be millions of small texts, so no stream is opened for them.
    may_be_text = not (named or formats.suffix(file.id) or options.text_columns)
    if size < HEAD_BYTES and (named == "text" or (may_be_text and _plain_text(file.path, size))):
        return _KnownFile(file, "lines" if options.lines else "text", size + _FILE_COST)
    stream = open_stream(file, options)
    kind = formats.recognise(stream, options)
    if kind in _PLAIN and stream.head and formats.suffix(file.id) and not named:
        raise NotACorpus(
            f'{file.name} has no known format. To read it as text, give `input_format="text"`.'
        )
    formats.read_stream(stream, options, kind)  # It checks the columns.
    return _describe_file(stream, kind, options)


def _plain_text(path: Any, size: int) -> bytes | None:
    """Return a small file's bytes if they are simply UTF-8 text, and otherwise None."""
    # `open` would cost as much again as the reading.
    handle = os.open(path, _READ_BYTES)
    try:
        data = os.read(handle, size + 1)
    finally:
        os.close(handle)
    is_text = len(data) == size and not (_NOT_JUST_TEXT.match(data) or 0 in data)
    return data if is_text and is_utf8(data) else None


def _parts_by_size(files: Iterable[_KnownFile], options: Options) -> Iterator[Part]:
    """Yield the parts of the files. Small files share one, and a large file is cut into several."""
    group: list[_KnownFile] = []
    total = 0
    for known in files:
        is_large = known.size > parts.PART_BYTES or known.kind == "mediawiki"
        if group and (is_large or total + known.size > parts.PART_BYTES):
            yield _shared_part(group, total, options)
            group, total = [], 0
        if is_large:
            yield from formats.read_stream(open_stream(known.file, options), options, known.kind)
        else:
            group.append(known)
            total += known.size
    if group:
        yield _shared_part(group, total, options)


def _shared_part(files: list[_KnownFile], size: int, options: Options) -> Part:
    """Return the one part that reads several small files."""
    # As one string of bytes, they are many times quicker to hash and to send to a worker.
    # Version 2 of `marshal` is the last whose output depends on the values alone.
    listing = marshal.dumps([(known.kind, *known.file) for known in files], 2)
    find = partial(_read_small_files, listing, options)
    return parts.make_part(find, size, xxhash.xxh3_128_hexdigest(listing), options)


def _read_small_files(listing: bytes, options: Options) -> Iterator[ParsedItem]:
    """Yield the documents of several small files that share one part."""
    is_usual = options.encoding in (None, "utf-8") and options.text_only
    for kind, name, id_, path, size, modified, superseded in marshal.loads(listing):
        if is_usual and kind == "text" and size < HEAD_BYTES and (text := _plain_text(path, size)):
            yield RawDocument(text, id_.encode("utf-8", "replace"))
            continue
        stream = open_stream(InputFile(name, id_, path, size, modified, superseded), options)
        try:
            # A small file may have been taken for plain text by its name alone.
            file_parts = formats.read_stream(stream, options, None if kind in _PLAIN else kind)
        except NotACorpus as refusal:
            yield Broken(name, str(refusal).removeprefix(name).strip(" ."))
        else:
            for part in file_parts:
                yield from part.read()
