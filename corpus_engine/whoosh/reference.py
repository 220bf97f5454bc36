"""The reference engine: a plain Whoosh index, written and read by Whoosh alone."""

import pickle
import re
import struct
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import whoosh.index
from numpy.typing import NDArray
from whoosh.searching import Searcher

from corpus_engine.analysis import DEFAULT_RULE, TokenRule
from corpus_engine.errors import InputError, QueryError, SourceError
from corpus_engine.index.format import MOST_REASONS, fingerprint, read_sealed, write_sealed
from corpus_engine.paths import WHOOSH_MANIFEST, file_checksum, indexes_folder
from corpus_engine.protocols import Answers, Document, Progress, Source, Vocabulary, as_batch
from corpus_engine.query import FIELD, QueryLike, as_tree, parse
from corpus_engine.query.tree import And, Near, Node, Not, Or, Prefix, Visitor, Word
from corpus_engine.units import DOCUMENT, unit_name
from corpus_engine.whoosh.view import schema

if TYPE_CHECKING:
    from corpus_engine.corpus.parts import Corpus

_OWN_FILE = re.compile(r"whoosh\.json|_MAIN_\d+\.toc|MAIN_\w+\.seg|MAIN_WRITELOCK")
_DAMAGE = (whoosh.index.IndexError, pickle.PickleError, struct.error, zlib.error, EOFError)


class StockWhoosh(Source):
    """Counts documents slowly, with the same answers as our own index."""

    unit = DOCUMENT
    counts_unions = True

    def __init__(self, folder: Path) -> None:
        self.folder = self.location = folder
        self.name = f"whoosh:{folder}"
        try:
            self._manifest, intact = read_sealed(folder / WHOOSH_MANIFEST)
            sizes = {name: (folder / name).stat().st_size for name in self._manifest["sizes"]}
        except (OSError, KeyError) as error:
            raise SourceError(
                f"{folder} is not a complete Whoosh index of ours. "
                'Build one with `engine="whoosh"`.'
            ) from error
        # The first release wrote no checksums.
        checksums = self._manifest.get("checksums")
        if sizes != self._manifest["sizes"] or (
            checksums and not (intact and checksums == _checksums(folder, sizes))
        ):
            raise SourceError(f"{folder} is damaged. Build it again.")
        self.token_rule = TokenRule(**self._manifest.get("token_rule", {"version": 1}))
        self.language = self._manifest.get("language")
        self.tokens, self.has_text = self._manifest["tokens"], self._manifest["text"]

    @property
    def total(self) -> int:
        return self._manifest["documents"]

    def lookup(self, queries: Sequence[QueryLike]) -> Answers:
        with self._searcher() as searcher:
            matcher = _DocumentFinder(searcher)
            hits = [len(matcher.visit(as_tree(query, self.token_rule))) for query in queries]
        return Answers(np.array(hits, dtype=np.float64), {})

    def matches(self, query: QueryLike) -> NDArray[np.int64]:
        """Return the numbers of the matching documents, ascending."""
        with self._searcher() as searcher:
            found = _DocumentFinder(searcher).visit(as_tree(query, self.token_rule))
        return np.array(sorted(found), dtype=np.int64)

    def document(self, number: int) -> Document:
        """Return a document by its place in the corpus, from 0."""
        if not 0 <= number < self.total:
            raise InputError(f"{self.name} has documents 0 to {self.total - 1}, not {number}")
        with self._searcher() as searcher:
            stored = searcher.stored_fields(number)
        return Document(stored["id"], stored["title"], stored["url"], stored.get("text"))

    def word_counts(self, words: Iterable[str]) -> Vocabulary:
        """Return the occurrences and documents of tokens, taken as they are spelled."""
        batch = as_batch(words)
        with self._searcher() as searcher:
            counts = [
                (searcher.frequency(FIELD, w), searcher.doc_frequency(FIELD, w)) for w in batch
            ]
        return Vocabulary(batch, *np.array(counts, np.int64).reshape(-1, 2).T)

    def vocabulary(self, prefix: str = "") -> Vocabulary:
        """Return the words that start with `prefix`, in code-point order."""
        with self._searcher() as searcher:
            words = list(searcher.reader().expand_prefix(FIELD, self.token_rule.fold(prefix)))
        return self.word_counts(word.decode() for word in words)

    def documents_holding(self, units: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the documents that hold some units, which here are the units themselves."""
        return units

    def with_unit(self, unit: str) -> "StockWhoosh":
        if unit_name(unit) != DOCUMENT:
            raise SourceError(
                f"{self.name} counts documents only, not {unit_name(unit)}. "
                'To count passages, build the index without `engine="whoosh"`.'
            )
        return self

    def describe(self) -> dict[str, Any]:
        facts = {
            key: value for key, value in self._manifest.items() if key not in ("sizes", "checksums")
        }
        size = sum(self._manifest["sizes"].values())
        return facts | {"token_rule": self.token_rule.description, "bytes": size}

    def as_whoosh(self) -> whoosh.index.Index:
        """Open the folder as a read-only Whoosh index."""
        return whoosh.index.open_dir(str(self.folder), readonly=True)

    @contextmanager
    def _searcher(self) -> Iterator[Searcher]:
        """Open a Whoosh searcher, and report a damaged index as a `SourceError`."""
        try:
            with self.as_whoosh().searcher() as searcher:
                yield searcher
        except _DAMAGE as error:
            raise SourceError(f"{self.folder} is damaged ({error}). Build it again.") from error


def open_named(name: str, unit: str | None = None) -> StockWhoosh:
    """Open the index in the folder `name`, or else the named index of that name."""
    folder, named = Path(name).expanduser(), indexes_folder() / name
    by_name = not (folder / WHOOSH_MANIFEST).exists() and named.is_dir()
    return StockWhoosh(named if by_name else folder).with_unit(unit or DOCUMENT)


class _DocumentFinder(Visitor[set[int]]):
    """Finds the documents that match a query.

    Whoosh matches the words, phrases and NEARs. Its And and Or fail on a NEAR, and overflow the
    stack on a long query, so their operands are joined as sets.
    """

    def __init__(self, searcher: Searcher) -> None:
        self.searcher = searcher

    def refuse(self, operator: str) -> NoReturn:
        raise QueryError(
            f"a stock Whoosh index cannot count {operator} exactly. "
            'Build the index without `engine="whoosh"`.'
        )

    def word(self, node: Node) -> set[int]:
        """Return the documents that Whoosh's own matcher finds for a word, a phrase or a NEAR."""
        return set(self.searcher.docs_for_query(parse(node)))

    phrase = word

    def prefix(self, node: Prefix) -> set[int]:
        words = self.searcher.reader().expand_prefix(FIELD, node.text)
        return set().union(*(self.word(Word(word.decode())) for word in words))

    def near(self, node: Near) -> set[int]:
        if not (isinstance(node.left, Word) and isinstance(node.right, Word)):
            self.refuse("NEAR or ONEAR between anything but two words")
        return self.word(node)

    def all_of(self, node: And) -> set[int]:
        return set.intersection(*map(self.visit, node.operands))

    def any_of(self, node: Or) -> set[int]:
        return set().union(*map(self.visit, node.operands))

    def negation(self, node: Not) -> set[int]:
        return set(self.searcher.reader().all_doc_ids()) - self.visit(node.operand)


def _checksums(folder: Path, names: Iterable[str]) -> list[str]:
    """Return the SHA-256 of each named file in a folder."""
    return [file_checksum(folder / name) for name in names]


def build(
    corpus: "Corpus",
    folder: Path,
    *,
    text: bool = True,
    force: bool = False,
    progress: Progress | None = None,
    rule: TokenRule = DEFAULT_RULE,
    language: str | None = None,
) -> StockWhoosh:
    """Index `corpus` beside `folder`, and move it there once it is whole."""
    folder = Path(folder).resolve()
    _check_vacant(folder, force)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", f"{folder.name}.", folder.parent) as scratch:
        built = Path(scratch, "new")
        built.mkdir()
        manifest = _write_index(corpus, built, rule, text, progress or (lambda done, total: None))
        manifest["sizes"] = {
            path.name: size for path in built.iterdir() if (size := path.stat().st_size)
        }
        manifest |= {"language": language, "checksums": _checksums(built, manifest["sizes"])}
        write_sealed(built / WHOOSH_MANIFEST, manifest)
        _check_vacant(folder, force)
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        built.rename(folder)
    return StockWhoosh(folder)


def _check_vacant(folder: Path, force: bool) -> None:
    """Raise unless the folder is absent or empty, or is a Whoosh index and `force` is set."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / WHOOSH_MANIFEST).is_file() or not all(
        _OWN_FILE.fullmatch(path.name) for path in folder.iterdir()
    ):
        raise InputError(
            f"{folder} holds something other than a Whoosh index, and is never overwritten. "
            "Choose another name."
        )
    if not force:
        raise InputError(f"{folder} is already an index. To replace it, add `force=True`.")


def _write_index(
    corpus: "Corpus", folder: Path, rule: TokenRule, text: bool, progress: Progress
) -> dict[str, Any]:
    """Index a corpus into an empty folder, and return the facts for its manifest."""
    from corpus_engine.corpus.parts import Skipped
    from corpus_engine.index.tokenizer import Tokenizer

    documents = length = empty = done = 0
    reasons, digests = [], []
    with whoosh.index.create_in(str(folder), schema(rule, text)).writer(limitmb=256) as writer:
        for part in corpus.parts:
            for batch in part.read():
                if isinstance(batch, Skipped):
                    reasons.append(batch.reason)
                    continue
                tokenizer, texts = Tokenizer(rule), batch.column("text").fill_null("")
                lengths = np.diff(tokenizer.add(texts))
                rows = batch.filter(lengths > 0).to_pylist()
                for number, row in enumerate(rows, documents):
                    writer.add_document(
                        id=str(number) if row["id"] is None else row["id"],
                        title=row["title"] or "",
                        url=row["url"] or "",
                        text=row["text"],
                    )
                digests.append(tokenizer.digests())
                documents, length = documents + len(rows), length + tokenizer.tokens
                empty += len(batch) - len(rows)
            done += part.size
            progress(done, corpus.size)
        if not documents:
            raise InputError("the corpus has no document with a letter or a digit to index")
    return {
        "engine": "whoosh",
        "fingerprint": fingerprint(rule, digests),
        "documents": documents,
        "tokens": length,
        "text": text,
        "empty": empty,
        "skipped": len(reasons),
        "reasons": reasons[:MOST_REASONS],
        "inputs": corpus.inputs,
        "unread": corpus.unread,
        "analyzer": rule.version,
        "token_rule": rule._asdict(),
    }
