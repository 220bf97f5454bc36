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

from corpus_engine.corpus import streams
from corpus_engine.corpus.columns import BETWEEN_COLUMNS, with_chosen_columns
from corpus_engine.corpus.formats.wikitext import WikiLanguage, visible_text, wiki_language
from corpus_engine.corpus.parts import Broken, Options, ParsedItem, Part, RawDocument
from corpus_engine.corpus.streams import Boundary, Chunk, InputFile, Parser, Stream
from corpus_engine.decoding import DamagedStream, decompress, read_blocks


def _record_elements(chunk: Chunk, root: str, *tags: str) -> Iterator[Any]:
    """Yield the element of each record in a chunk, or `Broken` for one that is not valid.

    `root` is the tag that encloses the whole file. No DTD is read, so no entity can be defined.
    """
    data, names = chunk.data, "|".join(tags).encode()
    marks = re.compile(rb"<(/?)(?:%b)(?:\s[^<>]*)?>" % names)
    parser = etree.XMLParser(huge_tree=True, collect_ids=False, remove_comments=True)
    end = 0
    for closing in (f"</{tag}>".encode() for tag in tags):
        if (found := data.rfind(closing, end)) >= 0:
            end = found + len(closing)
    first = marks.search(data)
    start = first.start() if first else 0
    try:
        whole = etree.fromstring(b"<all>%b</all>" % data[start:end], parser)
    except etree.XMLSyntaxError:
        yield from _parse_one_by_one(chunk, marks.finditer(data, 0, end), parser)
    else:
        yield from whole.iter(*tags)
    if unended := marks.search(data, end):
        yield chunk.broken(unended.start(), "the record has no end, so the file is cut off")
    elif chunk.is_last and f"</{root}>".encode() not in data[end:]:
        yield chunk.broken(len(data), f"there is no </{root}>, so the file is cut off")


def _parse_one_by_one(chunk: Chunk, marks: Iterator[re.Match[bytes]], parser: Any) -> Iterator[Any]:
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
    """Return the XML element between two offsets of a chunk, or `Broken` if it is not valid."""
    try:
        return etree.fromstring(chunk.data[start:end], parser)
    except etree.XMLSyntaxError as error:
        if not streams.is_utf8(chunk.data[start:end]):
            return chunk.undecodable(start)
        reason = re.sub(r"(?s)\s*(?:, | )line \d+.*", "", error.msg)
        return chunk.broken(start, f"the record is not valid XML ({reason})")


_NEXT_STREAM = Boundary(b"", b"BZh91AY&SY")
_REDIRECT = re.compile(r"(?i)\s*#redirect\W*\[\[")


class _WikiSite(NamedTuple):
    """What a dump's header says about its wiki."""

    address: str | None
    markup: WikiLanguage
    other_prefixes: tuple[str, ...]
    """Old dumps tell a page's namespace only by its title."""


def read_mediawiki(stream: Stream, options: Options) -> Iterator[Part]:
    """Read the articles: the pages in the main namespace that are not redirects."""
    pages = partial(_parse_pages, _read_site_info(stream.head))
    parse = with_chosen_columns(pages, ("date", "year"), stream.file.name, options)
    if not _is_multistream(stream):
        return streams.chunk_parts(stream, options, parse, Boundary(b"</page>"))
    packed = streams.range_parts(
        stream.file, options, partial(_parse_streams, parse), _NEXT_STREAM, 0
    )
    return (part._replace(size=part.size * streams.EXPANSION) for part in packed)


def language_of_dump(head: bytes) -> str | None:
    """Return the language that a MediaWiki dump declares, or else that its address shows."""
    about = head.partition(b"</siteinfo>")[0]
    found = re.search(rb'<mediawiki[^<>]* xml:lang="([\w-]+)"', about) or re.search(
        rb"<base>https?://([a-z]{2,3}(?:-[a-z]+)*)(?<!www)\.wik[a-z]+\.org/", about
    )
    return found[1].decode().lower() if found else None


def _read_site_info(head: bytes) -> _WikiSite:
    """Return what the start of a dump says about its wiki's address, markup and namespaces."""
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


def _parse_pages(site: _WikiSite, chunk: Chunk) -> Iterator[ParsedItem]:
    """Yield a document for each article in a chunk of a MediaWiki dump."""
    for element in _record_elements(chunk, "mediawiki", "page"):
        if isinstance(element, Broken):
            yield element
            continue
        page, revision = _child_texts(element), _child_texts(_last_revision(element))
        if _is_article(page, revision, site):
            number, title = page.get("id", "").encode() or None, page.get("title", "").encode()
            url = site.address.encode() + number if site.address and number else None
            text = visible_text(revision.get("text", ""), site.markup).encode()
            edited = revision.get("timestamp", "").encode()
            yield RawDocument(text, number, title, url, (edited[:10], edited[:4]))


def _last_revision(page: Any) -> Iterable[Any]:
    """Return the element of a page's last revision, or an empty tuple if it has none."""
    return next(page.iterchildren("revision", reversed=True), ())


def _child_texts(element: Iterable[Any]) -> dict[str, str]:
    """Return the text of each child by its tag. One pass is quicker than a few `findtext`."""
    return {child.tag: child.text or "" for child in element}


def _is_article(page: dict[str, str], revision: dict[str, str], site: _WikiSite) -> bool:
    """Return whether a page is wikitext in the main namespace, and no redirect."""
    has_prefix = "ns" not in page and page.get("title", "").startswith(site.other_prefixes)
    is_main = page.get("ns", "0") == "0" and not has_prefix
    is_redirect = "redirect" in page or _REDIRECT.match(revision.get("text", ""))
    return is_main and not is_redirect and revision.get("model", "wikitext") == "wikitext"


def _is_multistream(stream: Stream) -> bool:
    """Return whether the site's header, and then whole pages, lie in bzip2 streams of their own.

    Decompression is as slow as parsing, so the workers share it where they can.
    """
    if stream.compression != "bz2" or stream.file.size is None:
        return False
    with stream.file.checked_path().open("rb") as handle:
        packed = handle.read(16 * streams.HEAD_BYTES).split(_NEXT_STREAM.opening)[1:-1]
    try:
        header, pages = (_decompress_stream(data) for data in packed[:2])
    except (DamagedStream, ValueError):
        return False
    return header.rstrip().endswith(b"</siteinfo>") and pages.rstrip().endswith(b"</page>")


def _decompress_stream(after_mark: bytes) -> bytes:
    """Decompress one bzip2 stream, given the bytes after its signature."""
    return b"".join(decompress(iter([_NEXT_STREAM.opening + after_mark]), "bz2"))


class _StreamChunk(Chunk):
    """The content of one bzip2 stream, whose lines are numbered from the stream's start."""

    def where(self, offset: int) -> str:
        """Return the file, the stream and the line of a byte of this chunk, for a message."""
        line = self.data.count(b"\n", 0, offset) + 1
        return f"{self.file.name}, line {line} of the stream at byte {self.start:,}"


def _parse_streams(parse: Parser, chunk: Chunk) -> Iterator[ParsedItem]:
    """Decompress and parse each bzip2 stream in a range of a multistream dump."""
    mark = _NEXT_STREAM.opening
    for offset, packed in list(chunk.pieces(mark))[1:]:
        start = chunk.start + offset - len(mark)
        is_last = chunk.is_last and offset + len(packed) == len(chunk.data)
        try:
            data = _decompress_stream(packed)
        except DamagedStream as error:
            yield Broken(f"{chunk.file.name}, byte {start:,}", str(error))
        else:
            yield from parse(_StreamChunk(chunk.file, chunk.options, data, 1, start, is_last))


_AFTER_CITATION = Boundary(b"</PubmedArticle>")
_PUBMED_URL = b"https://pubmed.ncbi.nlm.nih.gov/%b/"
_PUBMED_TAGS = ("PMID", "ArticleTitle", "BookTitle", "Abstract")
_PUBMED_COLUMNS = ("abstract", "year", "journal", "language")
_PMID = re.compile(rb"""<PMID(?:\s+Version=["'](\d{1,3})["'])?[^<>]*>\s*(\d{1,15})\s*<""")
_CITATION_OR_DELETION = re.compile(
    rb"<(?:Pubmed(?:Book)?Article[\s>](?>(?s:.{0,1000}?)(?=<PMID))%b" % _PMID.pattern
    + rb"|Delete(?:Citation|Document)>(?:[^<]++|</?PMID)*+(?:<|\Z))"
)
"""A citation's start, up to its own version and PMID, or else a whole list of deletions."""
_VERSIONS = 1000
"""More than any PMID has."""
_CITATION_END = re.compile(rb"</Pubmed(?:Book)?Article>")
_RELEASE_FILE = re.compile(r"(?:.*/)?((?:pubmed|medline)\d+n\d+)\..*")
_DELETED = -1


def read_pubmed(stream: Stream, options: Options) -> Iterator[Part]:
    """Read the citations that are not superseded. A citation's text is its title and abstract."""
    parse = with_chosen_columns(_parse_citations, _PUBMED_COLUMNS, stream.file.name, options)
    if stream.file.size is None:
        return _read_piped_pubmed(stream, options, parse)
    return streams.chunk_parts(stream, options, parse, _AFTER_CITATION)


def _read_piped_pubmed(stream: Stream, options: Options, parse: Parser) -> Iterator[Part]:
    """Copy a pipe to a file, since finding the last versions takes a pass of its own."""
    with tempfile.TemporaryFile() as copy:
        damage = None
        try:
            copy.writelines(stream.blocks)
        except DamagedStream as error:
            damage = error

        def blocks() -> Iterator[bytes]:
            """Yield the copy's content from its start, and then raise what damage the pipe had."""
            copy.seek(0)
            yield from read_blocks(copy)
            if damage:
                raise damage

        [superseded] = _find_superseded([_scan_versions(blocks())])
        again = stream._replace(file=stream.file._replace(superseded=superseded), blocks=blocks())
        yield from streams.chunk_parts(again, options, parse, _AFTER_CITATION)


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
        scans = threads.map(
            lambda file: _scan_versions(streams.open_stream(file, options).blocks), files
        )
        marks = _find_superseded(list(scans))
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
        """Record the citations and deletions in the first `end` bytes of `data`."""
        for match in _CITATION_OR_DELETION.finditer(data, 0, end):
            version, pmid = match.groups()
            if pmid:
                found.keys.append(int(pmid) * _VERSIONS + int(version or 1))
                found.offsets.append(start + match.start())
                continue
            for version, pmid in _PMID.findall(match[0]):
                found.keys.append(int(pmid) * _VERSIONS + int(version or 1))
                found.offsets.append(_DELETED)

    with suppress(DamagedStream):  # The second pass reports it.
        for block in blocks:
            data += block
            if (end := data.rfind(_AFTER_CITATION.ending, -len(block))) > 0:
                scan(end)
                data, start = data[end:], start + end
    scan(len(data))
    return found


def _find_superseded(files: list[_Versions]) -> list[bytes]:
    """Return for each file the offsets of the citations to leave out, as in `InputFile`.

    An update replaces or deletes one version of a PMID. Of those that remain, the highest counts.
    """
    keys = np.concatenate([np.frombuffer(file.keys, np.int64) for file in files])
    offsets = np.concatenate([np.frombuffer(file.offsets, np.int64) for file in files])
    by_key = np.argsort(keys, kind="stable")
    latest = by_key[np.diff(keys[by_key], append=-1) != 0]
    undeleted = latest[offsets[latest] != _DELETED]
    highest = undeleted[np.diff(keys[undeleted] // _VERSIONS, append=-1) != 0]
    is_old = offsets != _DELETED
    is_old[highest] = False
    bounds = pairwise(np.cumsum([0, *(len(file.keys) for file in files)]))
    return [offsets[start:end][is_old[start:end]].tobytes() for start, end in bounds]


def _without_superseded(chunk: Chunk) -> Chunk:
    """Return the chunk with only the line breaks left of each superseded citation."""
    offsets = np.frombuffer(chunk.file.superseded, np.int64) - chunk.start
    kept: list[bytes] = []
    at = 0
    for start in offsets[(offsets >= 0) & (offsets < len(chunk.data))].tolist():
        if start >= at and (end := _CITATION_END.search(chunk.data, start)):
            kept += chunk.data[at:start], b"\n" * chunk.data.count(b"\n", start, end.end())
            at = end.end()
    return replace(chunk, data=b"".join([*kept, chunk.data[at:]])) if at else chunk


def _parse_citations(chunk: Chunk) -> Iterator[ParsedItem]:
    """Yield a document for each PubMed citation in a chunk that is not superseded."""
    chunk, text_only = _without_superseded(chunk), chunk.options.text_only
    between = BETWEEN_COLUMNS.encode()
    for record in _record_elements(chunk, "PubmedArticleSet", "PubmedArticle", "PubmedBookArticle"):
        if isinstance(record, Broken):
            yield record
            continue
        number, title, abstract = None, b"", b""
        # A chapter's title follows its book's, and other citations' numbers follow its own.
        for element in record.iter(_PUBMED_TAGS):
            if (tag := element.tag) == "PMID":
                number = number or _all_text(element)
            elif tag == "Abstract":
                abstract = b"\n".join([_all_text(e) for e in element if e.tag == "AbstractText"])
            else:
                title = _all_text(element)
        text = between.join((title, abstract))
        fields = () if text_only else (abstract, *_publication_facts(record))
        yield RawDocument(text, number, title, number and _PUBMED_URL % number, fields)


def _publication_facts(record: Any) -> tuple[bytes, bytes, bytes]:
    """Return a citation's year, journal and first language."""
    date = record.findtext(".//PubDate/Year") or record.findtext(".//PubDate/MedlineDate", "")
    year = re.search(r"\d{4}", date)
    journal, language = record.findtext(".//Journal/Title", ""), record.findtext(".//Language", "")
    return year[0].encode() if year else b"", journal.encode(), language.encode()


def _all_text(element: Any) -> bytes:
    """Return all the text in an element and its children, in UTF-8."""
    if len(element):
        return etree.tostring(element, method="text", encoding="utf-8", with_tail=False)
    return (element.text or "").encode()
