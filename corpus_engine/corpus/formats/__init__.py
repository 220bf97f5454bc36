"""The file formats, and how a file's name and first bytes say which one it is in."""

import re
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import NamedTuple

from corpus_engine import decoding
from corpus_engine.corpus.parts import NotACorpus, Options, Part
from corpus_engine.corpus.streams import Stream


class CorpusFormat(NamedTuple):
    """A file format's reader, and the signs that a file is in it."""

    reader: str
    """`module:function`, imported on first use. It checks the columns before it yields a part."""
    suffixes: tuple[str, ...] = ()
    signature: bytes | None = None
    """How the content starts. It counts for more than the suffix."""


_BINARY_FORMATS = ("parquet", "arrow")
_MARKUP_SUFFIXES = (".xml", ".html", ".htm")
_XML_PROLOGUE = rb"\s*(?:<[?!][^>]*>\s*)*"
FORMATS = {
    "parquet": CorpusFormat("columnar:read_parquet", (".parquet", ".pq"), rb"PAR1[\x00-\x1f]"),
    "arrow": CorpusFormat(
        "columnar:read_arrow", (".arrow", ".feather"), rb"ARROW1\x00|\xff{4}(?s:...)\x00"
    ),
    "mediawiki": CorpusFormat("xml_dumps:read_mediawiki", (), _XML_PROLOGUE + rb"<mediawiki[\s>]"),
    "pubmed": CorpusFormat("xml_dumps:read_pubmed", (), _XML_PROLOGUE + rb"<PubmedArticleSet[\s>]"),
    "wet": CorpusFormat("text:read_wet", (".wet",), rb"WARC/\d\.\d+\r?\n"),
    "wikiextractor": CorpusFormat("text:read_wikiextractor", (), rb'\s*<doc id="'),
    "wikiextractor-json": CorpusFormat(
        "text:read_wikiextractor_json", (), rb'\s*\{"id": ?"\d+", ?"revid": ?"\d*", ?"url":'
    ),
    "conllu": CorpusFormat(
        "text:read_conllu",
        (".conllu",),
        rb"\s*(?:#[^\n]*\n)*+1(?:-\d+)?(?:\t[^\t\n]+){5}\t(?:\d+|_)(?:\t[^\t\n]+){3}\n",
    ),
    "jsonl": CorpusFormat("json_records:read_json_lines", (".jsonl", ".ndjson", ".jsonlines")),
    "json": CorpusFormat("json_records:read_json", (".json",)),
    "csv": CorpusFormat("delimited:read_csv", (".csv",)),
    "tsv": CorpusFormat("delimited:read_csv", (".tsv", ".tab")),
    "text": CorpusFormat("text:read_text", (".txt", ".text", ".md", ".rst")),
    "lines": CorpusFormat("text:read_lines"),
}
_BY_SUFFIX = {suffix: name for name, about in FORMATS.items() for suffix in about.suffixes}
_SIGNATURES = {name: about.signature for name, about in FORMATS.items() if about.signature}
_SUFFIX = re.compile(r"\.[a-z][a-z0-9]{0,8}$")
_JSON_LINES = rb'\s*\{[^\n]*\}[ \t\r]*\n\s*\{|\s*\{"[^"\n]*": ?[^\n]{9999}'
_JSON = rb'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*"(?:[^"\\\n]|\\.)*+"\s*(?:,\s*"|\]\s*$)'
_TEXT_HEADER = (
    rb'(?i:(?:"?[\w. ]{0,40}+"?[,;\t])+"?text"?[,;\t\r\n]|"?text"?[,;\t]"?\w{1,40}"?[,;\t\r\n])'
)
_PDF_OR_RTF = rb"%PDF-|\{\\rtf"
_LFS_POINTER = rb"version https://git-lfs\."
# How a file starts if it is not plain text, whatever its name.
UNLIKE_PROSE = b"|".join(
    [*_SIGNATURES.values(), _JSON_LINES, _JSON, _TEXT_HEADER, _PDF_OR_RTF, _LFS_POINTER]
)


def suffix(name: str) -> str:
    """Return a name's suffix, apart from one for compression. It may be empty."""
    match = _SUFFIX.search(decoding.without_compression_suffix(name[-16:].lower()))
    return match[0] if match else ""


def format_by_name(name: str) -> str | None:
    """Return the format that a file name's suffix stands for, or None."""
    return _BY_SUFFIX.get(name[name.rfind(".") :]) or _BY_SUFFIX.get(suffix(name))


def read_stream(stream: Stream, options: Options, kind: str | None = None) -> Iterator[Part]:
    """Return a stream's parts, from the reader of the format `kind` or of the one that it is in."""
    reader = FORMATS[kind or recognise(stream, options)].reader
    return resolve_name(f"{__name__}.{reader}")(stream, options)


def recognise(stream: Stream, options: Options) -> str:
    """Return the name of a stream's format. Raises `NotACorpus` if it is in none."""
    named = format_by_name(stream.file.name)
    if not stream.head and named not in _BINARY_FORMATS:
        return "text"  # It is empty, or damaged from the start, which any reader can say.
    found = options.input_format or _format_by_content(stream, named, options)
    return "lines" if found == "text" and options.lines else found


def _format_by_content(stream: Stream, named: str | None, options: Options) -> str:
    """Return the format that a file's first bytes show. `named` is that of its suffix."""
    head, name = stream.head, stream.file.name
    if signed := next((kind for kind, start in _SIGNATURES.items() if re.match(start, head)), None):
        return signed
    if re.match(_LFS_POINTER, head):
        raise NotACorpus(f"{name} only points to its content. Fetch that with git lfs pull.")
    if named not in _BINARY_FORMATS:
        _refuse_non_text(head, name, named)
    if named not in (None, "text", "json", "jsonl"):
        return named
    # JSON and JSON Lines are often saved under each other's suffix, or as text.
    if named != "text" or (not options.lines and names_text_columns(head, options)):
        if re.match(_JSON_LINES, head):
            return "jsonl"
        if named == "jsonl":
            return "json" if re.match(rb'\s*(?:\[\s*[{"]|\{\s*\n)', head) else named
        if named == "json" or re.match(_JSON, head):
            return "json"
    if not options.lines and (re.match(_TEXT_HEADER, head) or _has_header(head, options)):
        return "tsv" if b"\t" in head.partition(b"\n")[0] else "csv"
    if named is None and suffix(name) and not options.lines:
        raise NotACorpus(
            f'{name} has no known format. If it is plain text, give `input_format="text"`, '
            "or `lines=True` for a document on each line."
        )
    return "text"


def names_text_columns(head: bytes, options: Options) -> bool:
    """Return whether the start of a JSON file has the names of all the text columns in it."""
    text = head.decode("utf-8", "replace").lower()
    return all(f'"{name.strip().lower()}"' in text for name in options.text_columns or ("text",))


def _has_header(head: bytes, options: Options) -> bool:
    """Return whether the first line names a text column, or the user gave one by its number."""
    cells = {cell.strip(b'"\r ') for cell in re.split(rb"[,;\t]", head.partition(b"\n")[0].lower())}
    return any(name.lower().encode() in cells or name.isdecimal() for name in options.text_columns)


def _refuse_non_text(head: bytes, name: str, named: str | None) -> None:
    """Raise `NotACorpus` for an archive, a binary file, or markup that has no reader."""
    if head.startswith(b"PK\x03\x04") or head[257:263] in (b"ustar\0", b"ustar "):
        raise NotACorpus(
            f"{name} is a zip or tar archive, or an Office file. "
            "Unpack it and give the folder, or save it as CSV or text."
        )
    if len(re.findall(rb"[\0-\x08]", head[:1024])) > 3 or re.match(_PDF_OR_RTF, head):
        raise NotACorpus(
            f"{name} is not text, nor in a corpus format. Save it as UTF-8 text. "
            'If it is UTF-16 with no byte-order mark, give `encoding="utf-16-le"`.'
        )
    if named is None and (
        suffix(name) in _MARKUP_SUFFIXES or re.match(rb"(?i)\s*<(\?xml|!doctype)", head)
    ):
        raise NotACorpus(
            f"{name} is HTML or XML, and not from MediaWiki or PubMed. "
            'To count its tags as words, give `input_format="text"`.'
        )
