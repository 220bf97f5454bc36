"""Opens an ontology's file as bytes, text or XML, and says in one line why it cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from corpus_engine.decoding import (
    DamagedStream,
    as_file,
    decode_file,
    open_decompressed,
    read_blocks,
)
from corpus_engine.errors import InputError

_HEAD_BYTES = 1 << 16
XML_BLOCK_BYTES = 1 << 20
"""About how much XML is held as a tree at a time."""
# The file's own entities are expanded, within libxml2's limit on their growth. Nothing is fetched.
_OFFLINE = {
    "resolve_entities": "internal",
    "no_network": True,
    "load_dtd": False,
    "huge_tree": True,
}


@contextmanager
def open_for_parsing(path: Path) -> Iterator[BinaryIO]:
    """Open a file, compressed or not. A syntax error or damage in the block is an `InputError`."""
    try:
        with open_decompressed(path) as file:
            yield file
    except (SyntaxError, DamagedStream) as error:
        reason = error.msg if isinstance(error, SyntaxError) else error
        raise InputError(f"{path} cannot be parsed: {reason}") from None


@contextmanager
def open_as_utf8(path: Path, encoding: str | None) -> Iterator[BinaryIO]:
    """Open a file as `open_for_parsing` does, with its text recoded as UTF-8."""
    with open_for_parsing(path) as file:
        texts = decode_file(read_blocks(file), str(path), encoding)
        yield as_file(text.encode() for text in texts)


def read_head(path: Path) -> bytes:
    """Return the ASCII near the start of a file, to tell its format by."""
    with open_for_parsing(path) as file:
        return file.read(_HEAD_BYTES).translate(None, bytes([0, *range(128, 256)]))


def xml_batches(file: BinaryIO) -> Iterator[Any]:
    """Yield copies of the root element that share out its children, so it is never held whole."""
    root = None
    for root in _parse_root_by_blocks(file):
        if len(root) > 1:
            batch = deepcopy(root)
            del batch[-1], root[:-1]  # The parser is still inside the last child.
            yield batch
    yield root


def xml_elements(file: BinaryIO, tags: tuple[str, ...]) -> Iterator[Any]:
    """Yield each element with one of these tags when it is complete, and then discard it."""
    from lxml import etree

    for _, element in etree.iterparse(file, tag=tags, remove_comments=True, **_OFFLINE):
        yield element
        element.getparent().remove(element)


def _parse_root_by_blocks(file: BinaryIO) -> Iterator[Any]:
    """Yield the root element after each block that has been parsed into it."""
    from lxml import etree

    blocks, start = read_blocks(file, XML_BLOCK_BYTES), []
    # An event for every element would be slow, so the root's tag is found first.
    probe, tag = etree.XMLPullParser(["start"], **_OFFLINE), None
    while tag is None and (block := next(blocks, None)):
        start.append(block)
        probe.feed(block)
        tag = next((element.tag for _, element in probe.read_events()), None)
    parser = etree.XMLPullParser(["start"], tag=tag, remove_comments=True, **_OFFLINE)
    root = None
    for block in chain(start, blocks):
        parser.feed(block)
        if root is None:
            root = next((element for _, element in parser.read_events()), None)
        else:
            yield root
    yield parser.close()
