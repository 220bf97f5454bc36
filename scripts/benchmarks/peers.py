"""tantivy-py and tokengrams as the benchmark's peers. As a command, it builds a tantivy index.

example:
  python scripts/benchmarks/peers.py FOLDER FILE.parquet --jobs 2 --stored
"""

import argparse
import os
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import tantivy
from tantivy import Occur, Query

FIELD = "text"
NEAR = 5
Spec = tuple[str, tuple[str, ...]]
"""A kind of query and its terms. A term is tokens joined by spaces."""


def texts_of(files: Sequence[Path]) -> Iterator[str]:
    """Yield the texts of some Parquet files."""
    import pyarrow.parquet as pq

    for file in files:
        for batch in pq.ParquetFile(file).iter_batches(2000, columns=[FIELD]):
            yield from batch.column(0).to_pylist()


def build_tantivy(
    folder: Path, texts: Iterable[str], jobs: int, stored: bool, tokenizer: str = "default"
) -> None:
    """Index texts with positions in a new folder, storing them too if asked."""
    schema = tantivy.SchemaBuilder()
    schema.add_text_field(FIELD, stored=stored, tokenizer_name=tokenizer)
    folder.mkdir(parents=True)
    writer = tantivy.Index(schema.build(), str(folder)).writer(500_000_000 * jobs, jobs)
    for text in texts:
        writer.add_document(tantivy.Document(text=text))
    writer.commit()
    writer.wait_merging_threads()


def build_on_our_tokens(folder: Path, files: Sequence[Path], jobs: int) -> None:
    """Build both peers' indexes from hitcount's tokens, so that their answers must equal ours.

    Call it in a process of its own.
    """
    from tokengrams import MemmapIndex

    from corpus_engine import tokens

    numbers, stream = defaultdict[str, int](count(1).__next__), array("I")

    def tokenized() -> Iterator[str]:
        for words in map(tokens, texts_of(files)):
            stream.extend(map(numbers.__getitem__, words))
            stream.append(0)  # No phrase crosses the end of a document.
            yield " ".join(words)

    build_tantivy(folder / "tantivy", tokenized(), jobs, False, "whitespace")
    (folder / "tokens").write_bytes(stream)
    (folder / "words").write_text("\n".join(numbers), encoding="utf-8")
    os.dup2(2, 1)  # tokengrams prints its progress, which must stay out of the table.
    MemmapIndex.build(str(folder / "tokens"), str(folder / "suffixes"), vocab=len(numbers) + 2)


class Tokengrams:
    """Counts occurrences in a suffix array."""

    def __init__(self, folder: Path) -> None:
        from tokengrams import MemmapIndex

        words = (folder / "words").read_text(encoding="utf-8").split("\n")
        self.numbers, self.unknown = dict(zip(words, count(1))), len(words) + 1
        files = str(folder / "tokens"), str(folder / "suffixes")
        self.index = MemmapIndex(*files, vocab=len(words) + 2)

    def count_many(self, phrases: Sequence[str]) -> list[int]:
        number, unknown, count_one = self.numbers.get, self.unknown, self.index.count
        return [count_one([number(word, unknown) for word in text.split()]) for text in phrases]


class Tantivy:
    """Counts by the fastest calls that we found."""

    def __init__(self, folder: Path) -> None:
        self.index = tantivy.Index.open(str(folder))
        self.schema, self.searcher = self.index.schema, self.index.searcher()
        self.term: Callable[[str], Any] = cache(self._term)

    def count_many(self, specs: Sequence[Spec], threads: int) -> list[int]:
        if threads == 1:
            return list(map(self.count, specs))
        counts = [0] * len(specs)
        with ThreadPoolExecutor(threads) as pool:
            shares = [specs[first::threads] for first in range(threads)]
            for first, found in enumerate(pool.map(self.count_many, shares, [1] * threads)):
                counts[first::threads] = found
        return counts

    def count(self, spec: Spec) -> int:
        kind, terms = spec
        if kind in ("word", "AND") and len(terms) == 1 and " " not in terms[0]:
            return self.searcher.doc_freq(FIELD, terms[0])
        return self._count(self._query(kind, terms))

    def count_text(self, text: str) -> int:
        return self._count(self.index.parse_query(text, [FIELD]))

    def _count(self, query: Any) -> int:
        # It cannot count without ranking one hit, but with a constant score it does least for that.
        return self.searcher.search(Query.const_score_query(query, 1.0), 1, count=True).count

    def _term(self, term: str) -> Any:
        if " " in term:
            return Query.phrase_query(self.schema, FIELD, term.split())
        return Query.term_query(self.schema, FIELD, term, "basic")

    def _query(self, kind: str, terms: tuple[str, ...]) -> Any:
        if kind == "prefix":
            return Query.regex_query(self.schema, FIELD, f"{terms[0]}.*")
        if kind == "phrase" and any("|" in term for term in terms):
            return Query.regex_phrase_query(self.schema, FIELD, list(terms))
        if kind == "phrase":
            return Query.phrase_query(self.schema, FIELD, list(terms))
        if kind == "NEAR":
            return Query.phrase_query(self.schema, FIELD, [(0, term) for term in terms], NEAR)
        first, rest = {"OR": (Occur.Should,) * 2, "NOT": (Occur.Must, Occur.MustNot)}.get(
            kind, (Occur.Must,) * 2
        )
        clauses = [(rest if at else first, self.term(term)) for at, term in enumerate(terms)]
        return Query.boolean_query(clauses)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--stored", action="store_true", help="keep the text")
    args = parser.parse_args()
    build_tantivy(args.folder, texts_of(args.files), args.jobs, args.stored)
