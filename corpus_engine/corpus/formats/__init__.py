"""The file formats, and how a file's name and first bytes say which one it is in."""

import re
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import NamedTuple

from corpus_engine import decoding
from corpus_engine.corpus.parts import NotACorpus, Options, Part
from corpus_engine.corpus.streams import Stream


class CorpusFormat(NamedTuple):
    """A file format's reader, and the signs that a file is in it."""

    reader: str
    """`module.function`, imported on first use. It checks the columns before it yields a part."""
    suffixes: tuple[str, ...] = ()
    signature: bytes | None = None
    """How the content starts. It counts for more than the suffix."""


_BINARY = ("parquet", "arrow")
_MARKUP = (".xml", ".html", ".htm")
_XML = rb"\s*(?:<[?!][^>]*>\s*)*"
FORMATS = {
    "parquet": CorpusFormat("columnar.read_parquet", (".parquet", ".pq"), rb"PAR1[\x00-\x1f]"),
    "arrow": CorpusFormat(
        "columnar.read_arrow", (".arrow", ".feather"), rb"ARROW1\x00|\xff{4}(?s:...)\x00"
    ),
    "mediawiki": CorpusFormat("xml_dumps.read_mediawiki", (), _XML + rb"<mediawiki[\s>]"),
    "pubmed": CorpusFormat("xml_dumps.read_pubmed", (), _XML + rb"<PubmedArticleSet[\s>]"),
    "wet": CorpusFormat("text.read_wet", (".wet",), rb"WARC/\d\.\d+\r?\n"),
    "wikiextractor": CorpusFormat("text.read_wikiextractor", (), rb'\s*<doc id="'),
    "wikiextractor-json": CorpusFormat(
        "text.read_wikiextractor_json", (), rb'\s*\{"id": ?"\d+", ?"revid": ?"\d*", ?"url":'
    ),
    "conllu": CorpusFormat(
        "text.read_conllu",
        (".conllu",),
        rb"\s*(?:#[^\n]*\n)*+1(?:-\d+)?(?:\t[^\t\n]+){5}\t(?:\d+|_)(?:\t[^\t\n]+){3}\n",
    ),
    "jsonl": CorpusFormat("json_records.read_json_lines", (".jsonl", ".ndjson", ".jsonlines")),
    "json": CorpusFormat("json_records.read_json", (".json",)),
    "csv": CorpusFormat("delimited.read_csv", (".csv",)),
    "tsv": CorpusFormat("delimited.read_csv", (".tsv", ".tab")),
    "text": CorpusFormat("text.read_text", (".txt", ".text", ".md", ".rst")),
    "lines": CorpusFormat("text.read_lines"),
}
_BY_SUFFIX = {suffix: name for name, about in FORMATS.items() for suffix in about.suffixes}
_SIGNED = {name: about.signature for name, about in FORMATS.items() if about.signature}
_SUFFIX = re.compile(r"\.[a-z][a-z0-9]{0,8}$")
_JSON_LINES = rb'\s*\{[^\n]*\}[ \t\r]*\n\s*\{|\s*\{"[^"\n]*": ?[^\n]{9999}'
_JSON = rb'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*"(?:[^"\\\n]|\\.)*+"\s*(?:,\s*"|\]\s*$)'
_HEADER = (
    rb'(?i:(?:"?[\w. ]{0,40}+"?[,;\t])+"?text"?[,;\t\r\n]|"?text"?[,;\t]"?\w{1,40}"?[,;\t\r\n])'
)
_TYPESET = rb"%PDF-|\{\\rtf"
_LFS_POINTER = rb"version https://git-lfs\."
# How a file starts if it is not plain text, whatever its name.
UNLIKE_PROSE = b"|".join([*_SIGNED.values(), _JSON_LINES, _JSON, _HEADER, _TYPESET, _LFS_POINTER])


def suffix(name: str) -> str:
    """A name's suffix, apart from one for compression. It may be empty."""
    match = _SUFFIX.search(decoding.without_compression_suffix(name[-16:].lower()))
    return match[0] if match else ""


def format_by_name(name: str) -> str | None:
    """The format that a file name's suffix stands for, or None."""
    return _BY_SUFFIX.get(name[name.rfind(".") :]) or _BY_SUFFIX.get(suffix(name))


def reader(name: str) -> Callable[[Stream, Options], Iterator[Part]]:
    """Import and return the function that reads a format."""
    module, _, function = FORMATS[name].reader.rpartition(".")
    return getattr(import_module(f".{module}", __package__), function)


def recognise(stream: Stream, options: Options) -> str:
    """The name of a stream's format. Raises `NotACorpus` if it is in none."""
    named = format_by_name(stream.file.name)
    if not stream.head and named not in _BINARY:
        return "text"  # It is empty, or damaged from the start, which any reader can say.
    found = options.input_format or _by_content(stream.head, stream.file.name, named, options)
    return "lines" if found == "text" and options.lines else found


def _by_content(head: bytes, name: str, named: str | None, options: Options) -> str:
    """The format that a file's first bytes show. `named` is the one that its suffix claims."""
    if signed := next((kind for kind, start in _SIGNED.items() if re.match(start, head)), None):
        return signed
    if re.match(_LFS_POINTER, head):
        raise NotACorpus(f"{name} only points to its content. Fetch that with git lfs pull.")
    if named not in _BINARY:
        _refuse_other_files(head, name, named)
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
    if not options.lines and (re.match(_HEADER, head) or _has_header(head, options)):
        return "tsv" if b"\t" in head.partition(b"\n")[0] else "csv"
    if named is None and suffix(name) and not options.lines:
        raise NotACorpus(
            f'{name} has no known format. If it is plain text, give `input_format="text"`, '
            "or `lines=True` for a document on each line."
        )
    return "text"


def names_text_columns(head: bytes, options: Options) -> bool:
    """Whether the start of a JSON file has the names of all the text columns in it."""
    text = head.decode("utf-8", "replace").lower()
    return all(f'"{name.strip().lower()}"' in text for name in options.text_columns or ("text",))


def _has_header(head: bytes, options: Options) -> bool:
    """Whether the first line names a text column, or the user gave one by its number."""
    cells = {cell.strip(b'"\r ') for cell in re.split(rb"[,;\t]", head.partition(b"\n")[0].lower())}
    return any(name.lower().encode() in cells or name.isdecimal() for name in options.text_columns)


def _refuse_other_files(head: bytes, name: str, named: str | None) -> None:
    """Raise `NotACorpus` for an archive, a binary file, or markup that has no reader."""
    if head.startswith(b"PK\x03\x04") or head[257:263] in (b"ustar\0", b"ustar "):
        raise NotACorpus(
            f"{name} is a zip or tar archive, or an Office file. "
            "Unpack it and give the folder, or save it as CSV or text."
        )
    if len(re.findall(rb"[\0-\x08]", head[:1024])) > 3 or re.match(_TYPESET, head):
        raise NotACorpus(
            f"{name} is not text, nor in a corpus format. Save it as UTF-8 text. "
            'If it is UTF-16 with no byte-order mark, give `encoding="utf-16-le"`.'
        )
    if named is None and (suffix(name) in _MARKUP or re.match(rb"(?i)\s*<(\?xml|!doctype)", head)):
        raise NotACorpus(
            f"{name} is HTML or XML, and not from MediaWiki or PubMed. "
            'To count its tags as words, give `input_format="text"`.'
        )
