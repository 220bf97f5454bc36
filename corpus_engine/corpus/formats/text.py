"""Formats that are text with little or no markup: plain files, WET, wikiextractor and CoNLL-U."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpus_engine.corpus import parts
from corpus_engine.corpus.columns import with_chosen_columns
from corpus_engine.corpus.formats import suffix
from corpus_engine.corpus.formats.json_records import check_json_columns, parse_json_lines
from corpus_engine.corpus.formats.wikitext import without_tags
from corpus_engine.corpus.parts import NotACorpus, Options, ParsedItem, Part, RawDocument
from corpus_engine.corpus.streams import (
    Boundary,
    Chunk,
    InputFile,
    Parser,
    Stream,
    chunk_parts,
    is_utf8,
    range_part,
)
from corpus_engine.decoding import without_compression_suffix


def read_text(stream: Stream, options: Options) -> Iterator[Part]:
    """Read a file as one document. Its fields are `file` and `folder`."""
    file, size = stream.file, stream.file.size or 0
    parse = _with_file_columns(_parse_whole_file, file, options)
    if not stream.is_plain:
        return chunk_parts(stream, options, parse, partial(_never_cut, file))
    _check_file_size(file, size)
    return iter([range_part(file, options, parse, 0, size)])


def _never_cut(file: InputFile, data: bytes) -> int:
    """Return 0, as the `Cutter` of a file that is one document, but enforce the limit on size."""
    _check_file_size(file, len(data))
    return 0


def _check_file_size(file: InputFile, size: int) -> None:
    """Raise an error if a file is too large to be one document."""
    if size > parts.MAX_DOCUMENT_BYTES:
        raise parts.too_large_error(file.name, "If each line is a document, give `lines=True`")


def _with_file_columns(parse: Parser, file: InputFile, options: Options) -> Parser:
    """Wrap a parser of plain text so that `file` and `folder` can be chosen as fields."""
    # In a folder that mixes formats, the text columns are meant for its tables.
    return with_chosen_columns(
        parse, ("file", "folder"), file.name, options._replace(text_columns=())
    )


def _file_and_folder(file: InputFile) -> tuple[bytes, bytes]:
    """Return a file's name without its suffixes, and the name of the folder that it lies in."""
    name = without_compression_suffix(file.id.rpartition("/")[2])
    stem = name[: len(name) - len(suffix(name))]
    folder = Path(file.name).absolute().parent.name if file.path else ""
    return stem.encode("utf-8", "replace"), folder.encode("utf-8", "replace")


def _parse_whole_file(chunk: Chunk) -> Iterator[ParsedItem]:
    """Yield the chunk as one document, whose id is the file's."""
    try:
        if not is_utf8(chunk.data):
            chunk.data.decode("utf-8")
    except UnicodeDecodeError as error:
        yield chunk.undecodable(error.start)
    else:
        fields = _file_and_folder(chunk.file) if chunk.options.fields else ()
        yield RawDocument(chunk.data, chunk.file.id.encode("utf-8", "replace"), fields=fields)


def read_lines(stream: Stream, options: Options) -> Iterator[Part]:
    """Read each line as a document, with the fields of its file."""
    parse = _with_file_columns(_parse_lines, stream.file, options)
    return chunk_parts(stream, options, parse, Boundary(b"\n"))


def _parse_lines(chunk: Chunk) -> Iterator[ParsedItem]:
    """Yield a document for each line of a chunk."""
    fields = _file_and_folder(chunk.file) if chunk.options.fields else ()
    if fields or not is_utf8(chunk.data):
        for offset, line in chunk.pieces(b"\n"):
            if not is_utf8(line):
                yield chunk.undecodable(offset)
            elif offset < len(chunk.data):
                yield RawDocument(line.removesuffix(b"\r"), fields=fields)
    elif chunk.data:
        data = chunk.data.replace(b"\r\n", b"\n") if b"\r" in chunk.data else chunk.data
        ends = np.flatnonzero(np.frombuffer(data.removesuffix(b"\n"), np.uint8) == ord("\n"))
        text = data.replace(b"\n", b"")
        texts = parts.string_array(text, np.r_[0, ends - np.arange(len(ends)), len(text)])
        yield parts.make_batch([None, None, None, texts])


_WARC_FIELDS = (
    rb"(?i:WARC-(?:Type: *+(\w++)|Record-ID: *+<?+([^>\r]*+)|Target-URI: *+<?+([^>\r]*+))"
    rb"|Content-Length: *+(\d{1,18}+)|[^\r])"
)
_WARC_HEADER = re.compile(rb"WARC/\d\.\d+\r\n(?:%b[^\r]*+\r\n)*\r\n" % _WARC_FIELDS)
_WARC_COLUMNS = {
    "date": re.compile(rb"(?i)\nWARC-Date: *([^\r]*)"),
    "language": re.compile(rb"(?i)\nWARC-Identified-Content-Language: *([^,\r]*)"),
}
_AFTER_TEXT = re.compile(rb"\s*(?=WARC/|\Z)")
_NEXT_WARC = re.compile(rb"WARC/\d\.\d+\r\n|\Z")


def read_wet(stream: Stream, options: Options) -> Iterator[Part]:
    """Read Common Crawl's WARC records that hold the text of web pages."""
    if re.search(rb"(?i)\nWARC-Type: *(request|response)\r", stream.head[:4096]):
        raise NotACorpus(f"{stream.file.name} holds raw web pages. Give the crawl's WET file.")
    boundary = Boundary(b"\r\n\r\n", stream.head[: len(b"WARC/1.0\r\n")])
    parse = with_chosen_columns(_parse_wet, [*_WARC_COLUMNS], stream.file.name, options)
    return chunk_parts(stream, options, parse, boundary)


def _parse_wet(chunk: Chunk) -> Iterator[ParsedItem]:
    """Yield a document for each `conversion` record in a chunk of a WET file."""
    data, at, is_valid = chunk.data, 0, is_utf8(chunk.data)
    has_fields = not chunk.options.text_only
    while at < len(data):
        if header := _WARC_HEADER.match(data, at):
            kind, name, url, length = header.groups()
            start = header.end()
            end = start + int(length or len(data))
            if kind and end <= len(data) and (gap := _AFTER_TEXT.match(data, end)):
                if not (is_valid or is_utf8(data[at:end])):
                    yield chunk.undecodable(at)
                elif kind == b"conversion":
                    fields = _warc_fields(header[0]) if has_fields else ()
                    yield RawDocument(data[start:end], name, None, url, fields)
                at = gap.end()
                continue
        yield chunk.broken(at, "the record is cut off, or its header or length is wrong")
        at = next(_NEXT_WARC.finditer(data, at + 1)).start()


def _warc_fields(header: bytes) -> list[bytes | None]:
    """Return the values of `_WARC_COLUMNS` in a record's header."""
    found = (column.search(header) for column in _WARC_COLUMNS.values())
    return [match[1] if match else None for match in found]


_DOC_END = b"\n</doc>"
# The title comes again as the first line, which is not part of the text.
_DOC_START = re.compile(
    rb'\s*<doc id="(?P<id>[^"\n]*)"(?: revid="\d*")?(?: url="([^"\n]*)")?'
    rb' title="(.*)">\r?(?:\n|\Z)'
    rb"(?P<first_line>.*)"
)
_ESCAPED = {b"&lt;": b"<", b"&gt;": b">", b"&amp;": b"&", b"&quot;": b'"'}
_ENTITY = re.compile(b"|".join(_ESCAPED))
_ANOTHER_DOC = b'\n<doc id="'


def read_wikiextractor(stream: Stream, options: Options) -> Iterator[Part]:
    """Read wikiextractor's `<doc>` blocks."""
    parse = with_chosen_columns(_parse_doc_blocks, (), stream.file.name, options)
    return chunk_parts(stream, options, parse, Boundary(_DOC_END))


def read_wikiextractor_json(stream: Stream, options: Options) -> Iterator[Part]:
    """Read wikiextractor's JSON Lines."""
    check_json_columns(stream, options)
    return chunk_parts(stream, options, _parse_json_docs, Boundary(b"\n"))


def _unescape_entities(text: bytes, marks: dict[bytes, bytes] = _ESCAPED) -> bytes:
    """Return the text with the XML entities in `marks` replaced by their characters."""
    return _ENTITY.sub(lambda found: marks[found[0]], text) if ord("&") in text else text


def _strip_tags(text: bytes) -> bytes:
    """Return a text without the tags, such as `<br>`, that wikiextractor leaves in."""
    return without_tags(text.decode()).encode() if ord("<") in text else text


def _parse_doc_blocks(chunk: Chunk) -> Iterator[ParsedItem]:
    """Yield a document for each of wikiextractor's `<doc>` blocks in a chunk."""
    is_valid = is_utf8(chunk.data)
    *blocks, (last, rest) = chunk.pieces(_DOC_END)
    for offset, block in blocks:
        opening = _DOC_START.match(block)
        start = block.rfind(_ANOTHER_DOC, opening.start("id") if opening else 0)
        if start >= 0:
            yield _unended_doc(chunk, offset, block)
            opening = _DOC_START.match(block, start)
        if opening is None:
            yield _unended_doc(chunk, offset, block)
        elif not (is_valid or is_utf8(block)):
            yield chunk.undecodable(offset + opening.start("id"))
        else:
            number, url, title, first = opening.groups()
            is_same, title = first == title, _unescape_entities(title)
            is_title = is_same or _unescape_entities(first).strip() == title.strip()
            text = block[opening.end() if is_title else opening.start("first_line") :]
            yield RawDocument(_strip_tags(_unescape_entities(text)).strip(), number, title, url)
    if rest.strip():
        yield _unended_doc(chunk, last, rest)


def _unended_doc(chunk: Chunk, offset: int, block: bytes) -> ParsedItem:
    """Return a `Broken` record for a block that lacks its `<doc>` or its `</doc>`."""
    start = offset + len(block) - len(block.lstrip())
    return chunk.broken(start, "the record does not start with <doc> or does not end with </doc>")


def _parse_json_docs(chunk: Chunk) -> Iterator[ParsedItem]:
    """Yield the documents in wikiextractor's JSON Lines, without entities and tags."""
    data = _unescape_entities(chunk.data, _ESCAPED | {b"&quot;": rb"\""})
    for found in parse_json_lines(replace(chunk, data=data)):
        if isinstance(found, RawDocument):
            yield found._replace(text=_strip_tags(found.text))
        elif isinstance(found, pa.RecordBatch):
            yield _strip_tags_in_batch(found)
        else:
            yield found


def _strip_tags_in_batch(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Return a batch with the leftover HTML tags taken out of each text."""
    offsets = parts.offsets_of(batch["text"])
    data = batch["text"].buffers()[-1] or b""
    brackets = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("<"))
    # Few texts have a tag, so those between them are copied in one piece.
    pieces: list[bytes] = []
    lengths, at = np.diff(offsets), offsets[0]
    for row in np.flatnonzero(np.diff(np.searchsorted(brackets, offsets))).tolist():
        clean = _strip_tags(bytes(data[offsets[row] : offsets[row + 1]]))
        pieces += data[at : offsets[row]], clean
        lengths[row], at = len(clean), offsets[row + 1]
    if not pieces:
        return batch
    texts = parts.string_array(b"".join([*pieces, data[at:]]), np.r_[0, lengths.cumsum()])
    return batch.set_column(parts.SCHEMA.names.index("text"), "text", texts)


_CONLLU_CELLS = 10


def read_conllu(stream: Stream, options: Options) -> Iterator[Part]:
    """Read a treebank. A document runs from one `# newdoc` to the next, or else is a sentence.

    Its columns are `text`, `lemma`, and each `# name = value` of its first sentence.
    """
    has_documents = b"# newdoc" in stream.head
    comments = re.findall(r"(?m)^#.*", stream.head.decode("utf-8", "replace"))
    names = [name for name in dict(map(_parse_comment, comments)) if name not in parts.SCHEMA.names]
    parse = partial(_parse_conllu, has_documents, names)
    blank_line = b"\n\r\n" if b"\r\n" in stream.head else b"\n\n"
    boundary = Boundary(blank_line, b"# newdoc" if has_documents else b"")
    chosen = with_chosen_columns(parse, ["lemma", *names], stream.file.name, options)
    return chunk_parts(stream, options, chosen, boundary)


class _Sentence(NamedTuple):
    """One sentence of a treebank, with its `# name = value` comments."""

    comments: dict[str, str]
    text: str
    lemmas: str


def _parse_comment(line: str) -> tuple[str, str]:
    """Return the name and value in a line such as `# sent_id = 7`."""
    name, _, value = line.lstrip("# ").partition("=")
    # Some treebanks write `newdoc_id`.
    return name.strip().removeprefix("meta::").replace("newdoc_", "newdoc "), value.strip()


def _parse_conllu(has_documents: bool, names: list[str], chunk: Chunk) -> Iterator[ParsedItem]:
    """Yield the documents in a chunk of a treebank, with the comments in `names` as fields.

    Unless the file `has_documents`, each sentence is one.
    """
    document: list[_Sentence] = []
    for block in re.finditer(rb"(?:[ \t\r]*+[^\n]+\n?)+", chunk.data):
        try:
            sentence = _parse_sentence(block[0].decode())
        except UnicodeDecodeError as error:
            yield chunk.undecodable(block.start() + error.start)
        except ValueError as error:
            yield chunk.broken(block.start(), str(error))
        else:
            is_first = "newdoc" in sentence.comments or "newdoc id" in sentence.comments
            if not sentence.text and not is_first:
                continue  # Comments that stand alone, such as a licence, are no sentence.
            if document and (is_first or not has_documents):
                yield _conllu_document(document, names)
                document = []
            document.append(sentence)
    if document:
        yield _conllu_document(document, names)


def _parse_sentence(block: str) -> _Sentence:
    """Parse one sentence's lines, or raise `ValueError` at one that is not CoNLL-U."""
    lines = [line for line in re.split(r"\r?\n", block) if line.strip()]
    comments = dict(_parse_comment(line) for line in lines if line.startswith("#"))
    forms, lemmas, covered = [], [], 0
    for line in (line for line in lines if not line.startswith("#")):
        cells = line.split("\t")
        number = re.fullmatch(r"(\d+)(?:([-.])(\d+))?", cells[0])
        if len(cells) != _CONLLU_CELLS or not number:
            raise ValueError(f'"{line[:40]}" is not a number and nine more cells between tabs')
        _, form, lemma, *_, misc = cells
        first, mark, last = number.groups()
        # The range 1-2 is one written word, such as `du`, and its parts follow. 1.1 is unwritten.
        if mark != "." and int(first) > covered:
            forms.append(form if "SpaceAfter=No" in misc.split("|") else f"{form} ")
            covered = int(last or first)
        if not mark:
            lemmas.append(form if lemma == "_" else lemma)
    return _Sentence(comments, comments.get("text") or "".join(forms).strip(), " ".join(lemmas))


def _conllu_document(sentences: list[_Sentence], names: list[str]) -> RawDocument:
    """Join sentences into a document. Its fields are the lemmas and the comments in `names`."""
    about = {name: value.encode() for name, value in sentences[0].comments.items()}
    lemmas = "\n".join(sentence.lemmas for sentence in sentences).encode()
    return RawDocument(
        "\n".join(sentence.text for sentence in sentences).lstrip().encode(),
        about.get("newdoc id") or about.get("sent_id"),
        about.get("title"),
        about.get("url"),
        [lemmas, *map(about.get, names)],
    )
