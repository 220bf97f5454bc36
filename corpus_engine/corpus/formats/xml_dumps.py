"""MediaWiki's and PubMed's XML dumps, which are each one long list of records."""

import html
import re
import tempfile
from array import array
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from lxml import etree

from corpus_engine.corpus.columns import BETWEEN_COLUMNS, with_columns
from corpus_engine.corpus.formats.wikitext import WikiLanguage, visible_text, wiki_language
from corpus_engine.corpus.parts import Broken, Found, Options, Part, RawDocument
from corpus_engine.corpus.streams import (
    EXPANSION,
    HEAD_BYTES,
    Boundary,
    Chunk,
    InputFile,
    Parser,
    Stream,
    chunked,
    is_utf8,
    open_stream,
    range_parts,
)
from corpus_engine.decoding import BLOCK_BYTES, DamagedStream, decompress


def _record_elements(chunk: Chunk, root: str, *tags: str) -> Iterator[Any]:
    """Each record's element, or `Broken`. No DTD is read, so no entity can be defined."""
    data, names = chunk.data, "|".join(tags).encode()
    marks = re.compile(rb"<(/?)(?:%b)(?:\s[^<>]*)?>" % names)
    parser = etree.XMLParser(huge_tree=True, collect_ids=False, remove_comments=True)
    closings = [f"</{tag}>".encode() for tag in tags]
    end = max((data.rfind(mark) + len(mark) for mark in closings if mark in data), default=0)
    first = marks.search(data)
    start = first.start() if first else 0
    try:
        whole = etree.fromstring(b"<all>%b</all>" % data[start:end], parser)
    except etree.XMLSyntaxError:
        yield from _one_by_one(chunk, marks.finditer(data, 0, end), parser)
    else:
        yield from whole.iter(*tags)
    if unended := marks.search(data, end):
        yield chunk.broken(unended.start(), "the record has no end, so the file is cut off")
    elif chunk.last and f"</{root}>".encode() not in data[end:]:
        yield chunk.broken(len(data), f"there is no </{root}>, so the file is cut off")


def _one_by_one(chunk: Chunk, marks: Iterator[re.Match[bytes]], parser: Any) -> Iterator[Any]:
    """Parse the records between start and end tags singly, so that a broken one costs no other."""
    start = None
    for mark in marks:
        if not mark[1]:
            if start is not None:
                yield chunk.broken(start, "the record has no end")
            start = mark.start()
        elif start is None:
            yield chunk.broken(mark.start(), "the record that ends here has no start")
        else:
            yield _parse_record(chunk, start, mark.end(), parser)
            start = None


def _parse_record(chunk: Chunk, start: int, end: int, parser: Any) -> Any | Broken:
    """The XML element between two offsets of a chunk, or `Broken` if it is not valid."""
    try:
        return etree.fromstring(chunk.data[start:end], parser)
    except etree.XMLSyntaxError as error:
        if not is_utf8(chunk.data[start:end]):
            return chunk.undecodable(start)
        reason = re.sub(r"(?s)\s*(?:, | )line \d+.*", "", error.msg)
        return chunk.broken(start, f"the record is not valid XML ({reason})")


_NEXT_STREAM = Boundary(b"", b"BZh91AY&SY")


class _WikiSite(NamedTuple):
    """What a dump's header says about its wiki."""

    address: str | None
    markup: WikiLanguage
    other_prefixes: tuple[str, ...]
    """Old dumps tell a page's namespace only by its title."""


def read_mediawiki(stream: Stream, options: Options) -> Iterator[Part]:
    """Read the articles: the pages in the main namespace that are not redirects."""
    pages = partial(_parse_pages, _read_site_info(stream.head))
    parse = with_columns(pages, ("date", "year"), stream.file.name, options)
    if not _is_multistream(stream):
        return chunked(stream, options, parse, Boundary(b"</page>"))
    packed = range_parts(stream.file, options, partial(_parse_streams, parse), _NEXT_STREAM, 0)
    return (part._replace(size=part.size * EXPANSION) for part in packed)


def language_of_dump(head: bytes) -> str | None:
    """The language that a MediaWiki dump declares, or else that its address shows."""
    about = head.partition(b"</siteinfo>")[0]
    found = re.search(rb'<mediawiki[^<>]* xml:lang="([\w-]+)"', about) or re.search(
        rb"<base>https?://([a-z]{2,3}(?:-[a-z]+)*)(?<!www)\.wik[a-z]+\.org/", about
    )
    return found[1].decode().lower() if found else None


def _read_site_info(head: bytes) -> _WikiSite:
    about = head.partition(b"</siteinfo>")[0].decode("utf-8", "replace")
    listed = re.findall(r'<namespace key="(-?\d+)"[^<>]*>([^<]+)</', about)
    names = {key: html.unescape(name) for key, name in listed}
    base = re.search(r"<base>(https?://[^/<]+)/wiki/", about)
    # Markup goes by the wiki's address: no.wikipedia.org declares its language as `nb`.
    wiki = re.search(r"<base>https?://(?!www)([a-z-]+)\.wik[a-z]+\.org/", about)
    code = wiki[1] if wiki else (language_of_dump(head) or "").partition("-")[0]
    return _WikiSite(
        base and f"{base[1]}/wiki?curid=",
        wiki_language(code, names.get("6", "File"), names.get("14", "Category")),
        tuple(f"{name}:" for name in names.values()),
    )


def _parse_pages(site: _WikiSite, chunk: Chunk) -> Iterator[Found]:
    """Yield a document for each article in a chunk of a MediaWiki dump."""
    for page in _record_elements(chunk, "mediawiki", "page"):
        if isinstance(page, Broken):
            yield page
        elif (source := _article_wikitext(page, site)) is not None:
            number, title = page.findtext("id"), page.findtext("title", "")
            url = (site.address + number).encode() if site.address and number else None
            text = visible_text(source, site.markup)
            edited = page.findtext("revision[last()]/timestamp", "").encode()
            id_ = number.encode() if number else None
            yield RawDocument(text.encode(), id_, title.encode(), url, (edited[:10], edited[:4]))


def _article_wikitext(page: Any, site: _WikiSite) -> str | None:
    """The wikitext of the page's last revision, or None if the page is not an article."""
    is_other = page.findtext("title", "").startswith(site.other_prefixes)
    namespace = page.findtext("ns", "other" if is_other else "0")
    if namespace != "0" or page.find("redirect") is not None:
        return None
    source = page.findtext("revision[last()]/text", "")
    is_wikitext = page.findtext("revision[last()]/model", "wikitext") == "wikitext"
    return source if is_wikitext and not re.match(r"(?i)\s*#redirect\W*\[\[", source) else None


def _is_multistream(stream: Stream) -> bool:
    """Whether the site's header, and then whole pages, lie in bzip2 streams of their own.

    Decompression is as slow as parsing, so the workers share it where they can.
    """
    if stream.compression != "bz2" or stream.file.size is None:
        return False
    with stream.file.checked_path().open("rb") as handle:
        streams = handle.read(16 * HEAD_BYTES).split(_NEXT_STREAM.opening)[1:-1]
    try:
        header, pages = (_decompressed_stream(data) for data in streams[:2])
    except (DamagedStream, ValueError):
        return False
    return header.rstrip().endswith(b"</siteinfo>") and pages.rstrip().endswith(b"</page>")


def _decompressed_stream(after_mark: bytes) -> bytes:
    """Decompress one bzip2 stream, given the bytes after its signature."""
    return b"".join(decompress(iter([_NEXT_STREAM.opening + after_mark]), "bz2"))


class _StreamChunk(Chunk):
    """The content of one bzip2 stream, whose lines are numbered from the stream's start."""

    def where(self, offset: int) -> str:
        line = self.data.count(b"\n", 0, offset) + 1
        return f"{self.file.name}, line {line} of the stream at byte {self.start:,}"


def _parse_streams(parse: Parser, chunk: Chunk) -> Iterator[Found]:
    """Decompress and parse each bzip2 stream in a range of a multistream dump."""
    mark = _NEXT_STREAM.opening
    for offset, packed in list(chunk.pieces(mark))[1:]:
        start = chunk.start + offset - len(mark)
        last = chunk.last and offset + len(packed) == len(chunk.data)
        try:
            data = _decompressed_stream(packed)
        except DamagedStream as error:
            yield Broken(f"{chunk.file.name}, byte {start:,}", str(error))
        else:
            yield from parse(_StreamChunk(chunk.file, chunk.options, data, 1, start, last))


_PUBMED_URL = b"https://pubmed.ncbi.nlm.nih.gov/%b/"
_PUBMED_TAGS = ("PMID", "ArticleTitle", "BookTitle", "Abstract")
_PUBMED_COLUMNS = ("abstract", "year", "journal", "language")
_CITATION_OR_DELETION = re.compile(
    rb"<(?:Pubmed(?:Book)?Article[\s>](?s:.{0,1000}?)(<PMID[^<]*<)"
    rb"|Delete(?:Citation|Document)>(?:[^<]++|</?PMID)*+(?:<|\Z))"
)
_PMID = re.compile(rb"""<PMID(?:\s+Version=["'](\d{1,3})["'])?[^<>]*>\s*(\d{1,15})\s*<""")
_VERSIONS = 1000
_CITATION_END = re.compile(rb"</Pubmed(?:Book)?Article>")
_RELEASE_FILE = re.compile(r"(?:.*/)?((?:pubmed|medline)\d+n\d+)\..*")
_DELETED = -1


def read_pubmed(stream: Stream, options: Options) -> Iterator[Part]:
    """Read the citations that are not superseded. A citation's text is its title and abstract."""
    parse = with_columns(_parse_citations, _PUBMED_COLUMNS, stream.file.name, options)
    if stream.file.size is None:
        return _read_piped_pubmed(stream, options, parse)
    return chunked(stream, options, parse, Boundary(b"</PubmedArticle>"))


def _read_piped_pubmed(stream: Stream, options: Options, parse: Parser) -> Iterator[Part]:
    """Copy a pipe to a file, since finding the last versions takes a pass of its own."""
    with tempfile.TemporaryFile() as copy:
        damage = None
        try:
            copy.writelines(stream.blocks)
        except DamagedStream as error:
            damage = error

        def blocks() -> Iterator[bytes]:
            copy.seek(0)
            yield from iter(partial(copy.read, BLOCK_BYTES), b"")
            if damage:
                raise damage

        [superseded] = _superseded([_scan_versions(blocks())])
        again = stream._replace(file=stream.file._replace(superseded=superseded), blocks=blocks())
        yield from chunked(again, options, parse, Boundary(b"</PubmedArticle>"))


def with_updates_applied(
    files: Sequence[InputFile], options: Options
) -> dict[InputFile, InputFile]:
    """Map each PubMed file to a copy that marks the citations which are later revised or deleted.

    Later means later among `files`, unless they all have the numbered names of a release.
    """
    files = list(dict.fromkeys(files))
    if all(_RELEASE_FILE.fullmatch(file.id) for file in files):
        files.sort(key=lambda file: _RELEASE_FILE.sub(r"\1", file.id))
    with ThreadPoolExecutor(4) as threads:  # Decompression runs without Python's lock.
        scans = threads.map(lambda file: _scan_versions(open_stream(file, options).blocks), files)
        marks = _superseded(list(scans))
    return {file: file._replace(superseded=mark) for file, mark in zip(files, marks, strict=True)}


class _Versions(NamedTuple):
    """Each citation and deletion in a file, in order."""

    keys: "array[int]"
    """A PMID times `_VERSIONS`, plus the number of its version."""
    offsets: "array[int]"
    """Where each citation starts, and `_DELETED` for a deletion."""


def _scan_versions(blocks: Iterable[bytes]) -> _Versions:
    """Find a file's citations and deletions by pattern, which is much quicker than parsing it."""
    found, data, start = _Versions(array("q"), array("q")), b"", 0

    def scan(end: int) -> None:
        for match in _CITATION_OR_DELETION.finditer(data, 0, end):
            for version, pmid in _PMID.findall(match[1] or match[0]):
                found.keys.append(int(pmid) * _VERSIONS + int(version or 1))
                found.offsets.append(start + match.start() if match[1] else _DELETED)

    with suppress(DamagedStream):  # The second pass reports it.
        for block in blocks:
            data += block
            if (end := data.rfind(b"</PubmedArticle>", -len(block))) > 0:
                scan(end)
                data, start = data[end:], start + end
    scan(len(data))
    return found


def _superseded(files: list[_Versions]) -> list[bytes]:
    """For each file, the offsets of the citations to leave out, as `InputFile.superseded`.

    An update replaces or deletes one version of a PMID. Of those that remain, the highest counts.
    """
    keys = np.concatenate([np.frombuffer(file.keys, np.int64) for file in files])
    offsets = np.concatenate([np.frombuffer(file.offsets, np.int64) for file in files])
    kept = np.argsort(keys, kind="stable")
    kept = kept[np.diff(keys[kept], append=-1) != 0]
    kept = kept[offsets[kept] != _DELETED]
    kept = kept[np.diff(keys[kept] // _VERSIONS, append=-1) != 0]
    is_old = offsets != _DELETED
    is_old[kept] = False
    bounds = pairwise(np.cumsum([0, *(len(file.keys) for file in files)]))
    return [offsets[start:end][is_old[start:end]].tobytes() for start, end in bounds]


def _without_superseded(chunk: Chunk) -> Chunk:
    """The chunk with only the line breaks left of each superseded citation."""
    offsets = np.frombuffer(chunk.file.superseded, np.int64) - chunk.start
    kept: list[bytes] = []
    at = 0
    for start in offsets[(offsets >= 0) & (offsets < len(chunk.data))].tolist():
        if start >= at and (end := _CITATION_END.search(chunk.data, start)):
            kept += chunk.data[at:start], b"\n" * chunk.data.count(b"\n", start, end.end())
            at = end.end()
    return replace(chunk, data=b"".join([*kept, chunk.data[at:]])) if at else chunk


def _parse_citations(chunk: Chunk) -> Iterator[Found]:
    """Yield a document for each PubMed citation in a chunk that is not superseded."""
    chunk, text_only = _without_superseded(chunk), chunk.options.text_only
    for record in _record_elements(chunk, "PubmedArticleSet", "PubmedArticle", "PubmedBookArticle"):
        if isinstance(record, Broken):
            yield record
            continue
        number, title, abstract = None, b"", b""
        # A chapter's title follows its book's, and other citations' numbers follow its own.
        for element in record.iter(_PUBMED_TAGS):
            if element.tag == "PMID":
                number = number or _text(element)
            elif element.tag == "Abstract":
                abstract = b"\n".join(map(_text, element.iterchildren("AbstractText")))
            else:
                title = _text(element)
        text = title + BETWEEN_COLUMNS.encode() + abstract
        fields = () if text_only else (abstract, *_publication(record))
        yield RawDocument(text, number, title, number and _PUBMED_URL % number, fields)


def _publication(record: Any) -> tuple[bytes, bytes, bytes]:
    """A citation's year, journal and first language."""
    date = record.findtext(".//PubDate/Year") or record.findtext(".//PubDate/MedlineDate", "")
    year = re.search(r"\d{4}", date)
    journal, language = record.findtext(".//Journal/Title", ""), record.findtext(".//Language", "")
    return year[0].encode() if year else b"", journal.encode(), language.encode()


def _text(element: Any) -> bytes:
    """All the text in an element and its children, in UTF-8."""
    if len(element):
        return etree.tostring(element, method="text", encoding="utf-8", with_tail=False)
    return (element.text or "").encode()
