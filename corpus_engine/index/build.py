"""Building an index: a map from parts to shards, a merge of their words, and then the manifest."""

import hashlib
import math
import unicodedata
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpus_engine.analysis import DEFAULT_RULE, TokenRule
from corpus_engine.array_files import Sections
from corpus_engine.corpus.parts import Corpus, Part, Skipped
from corpus_engine.errors import InputError, SourceError
from corpus_engine.index.documents import StoredFieldsWriter, slices
from corpus_engine.index.executors import (
    Workers,
    check_cancelled,
    cluster,
    cores,
    processes,
    threads,
)
from corpus_engine.index.format import (
    FORMAT_VERSION,
    MOST_REASONS,
    Folder,
    InMemory,
    Manifest,
    Receipt,
    ShardFiles,
    Store,
    fingerprint,
    read_sealed,
    tidy,
    write_sealed,
)
from corpus_engine.index.open_index import OpenIndex, stream_sections
from corpus_engine.index.phrase_counts import bigram_table
from corpus_engine.index.slices import SAMPLE, SEED, FieldWriter, field_names
from corpus_engine.index.term_dictionary import TermDictionary, merged
from corpus_engine.index.tokenizer import Tokenizer
from corpus_engine.kernels import postings
from corpus_engine.kernels.intrinsics import I32, I64, SLACK
from corpus_engine.paths import MANIFEST
from corpus_engine.protocols import Progress
from corpus_engine.version import __version__

# The text that a worker takes at a time. Fewer shards count faster, and more share out better.
LEAST_TASK_BYTES = 8_000_000
MOST_TASK_BYTES = 128_000_000
_FEWEST_TASKS = 4
# Arrow reads these formats without the GIL. So a few threads do as well as processes, which take a
# third of a second to start.
_READ_BY_ARROW = {"parquet", "arrow"}
_MOST_THREADS = 4
# A shard closes at the first of these, which bounds a worker's memory. With the largest document
# on top, a position still fits in 31 bits.
MOST_TOKENS = 28_000_000
MOST_SPELLINGS = 3_000_000
MOST_BYTES = 80_000_000
STEP_BYTES = 1 << 22


class ShardOptions(NamedTuple):
    rule: TokenRule = DEFAULT_RULE
    text: bool = True
    """Whether to store the text and the token stream."""


class _Finished(NamedTuple):
    receipt: Receipt
    size: int
    is_reused: bool
    """Whether an interrupted build had done the work."""


def build_in_folder(
    corpus: Corpus,
    folder: Path,
    options: ShardOptions,
    jobs: int | None,
    scheduler: str | None,
    progress: Progress | None,
    command: str | None,
) -> OpenIndex:
    """Index a corpus into a folder that has been `claimed`. `command` is noted in the manifest."""
    store, jobs = Folder(folder.resolve()), jobs or cores()
    tasks = _tasks(corpus, jobs)
    first = list(islice(tasks, 2))
    is_arrow = all(about.get("format") in _READ_BY_ARROW for about in corpus.inputs or [{}])
    local = threads if is_arrow and 1 < jobs <= _MOST_THREADS else processes
    with cluster(scheduler) if scheduler else local(jobs if first[1:] else 1) as workers:
        manifest = _index(corpus, chain(first, tasks), store, options, workers, progress)
    manifest["build_command"] = command
    write_sealed(store.path / MANIFEST, manifest)
    tidy(store.path, manifest)
    return OpenIndex.of(store, manifest)


def build_in_memory(corpus: Corpus, options: ShardOptions) -> OpenIndex:
    """Index a corpus in this process, with no files."""
    store = InMemory()
    manifest = _index(corpus, _tasks(corpus, 1), store, options, Workers(None, 1), None)
    return OpenIndex.of(store, manifest)


def _tasks(corpus: Corpus, jobs: int) -> Iterator[list[Part]]:
    """Yield runs of parts. If the corpus's size is unknown, they grow with what has been seen."""
    if taken := [name for name in corpus.fields if name.casefold() in (SAMPLE, SEED)]:
        raise InputError(
            f'a field cannot be called "{taken[0]}", which slices use for random samples. '
            "Rename the column."
        )
    # The same number of tasks for each worker, so that all of them finish together.
    total = corpus.size or 0
    shares = jobs * math.ceil(max(_FEWEST_TASKS, total / MOST_TASK_BYTES) / jobs)
    task: list[Part] = []
    seen, end = 0, max(total / shares, LEAST_TASK_BYTES)
    for part in corpus.parts:
        if task and seen + part.size / 2 > end:
            yield task
            wanted = total / shares if seen < total else min(seen / 2, MOST_TASK_BYTES)
            task, end = [], max(end, seen - part.size) + max(wanted, LEAST_TASK_BYTES)
        task.append(part)
        seen += part.size
    if task:
        yield task


def _index(
    corpus: Corpus,
    tasks: Iterator[list[Part]],
    store: Store,
    options: ShardOptions,
    workers: Workers,
    progress: Progress | None,
) -> Manifest:
    """Write the shards and the dictionary, and return the manifest that names them."""
    receipts, done, reused = [], 0, 0
    for receipt, size, is_reused in workers.map(partial(_do_task, store, options), tasks):
        receipts.append(receipt)
        for shard in receipt["shards"]:
            store.sync(shard["files"]["shard"])
        done += size
        reused += len(receipt["shards"]) if is_reused else 0
        if progress:
            progress(done, corpus.size and max(corpus.size, done))
    reasons = [reason for receipt in receipts for reason in receipt["reasons"]]
    if not (shards := [shard for receipt in receipts for shard in receipt["shards"]]):
        cause = "".join(f" ({why})" for why in (reasons + corpus.unread)[:1])
        raise InputError(f"the corpus has no document with a letter or a digit to index{cause}")
    wordlists = [store.open(shard["files"].pop("words")) for shard in shards]
    dictionary = store.write(
        "dictionary", merged(wordlists, store.scratch if options.text else None)
    )
    store.sync(dictionary)
    files = [store.open(shard["files"]["shard"]) for shard in shards]
    return Manifest(
        format_version=FORMAT_VERSION,
        built_by=f"hitcount {__version__}",
        fingerprint=fingerprint(options.rule, (file.array("digests") for file in files)),
        documents=sum(shard["documents"] for shard in shards),
        tokens=sum(shard["tokens"] for shard in shards),
        words=TermDictionary(store.open(dictionary)).words,
        text=options.text,
        empty=sum(receipt["empty"] for receipt in receipts),
        skipped=sum(receipt["skipped"] for receipt in receipts),
        reasons=reasons[:MOST_REASONS],
        inputs=corpus.inputs,
        unread=corpus.unread,
        analyzer=options.rule.version,
        keep_case=options.rule.keep_case,
        pretokenized=options.rule.pretokenized,
        language=corpus.language,
        fields=field_names(files),
        unicode=unicodedata.unidata_version,
        reused_shards=reused,
        dictionary=dictionary,
        shards=shards,
    )


def _do_task(store: Store, options: ShardOptions, parts: list[Part]) -> _Finished:
    """Write a task's shards, and a receipt for them so that an interrupted build can go on."""
    size = sum(part.size for part in parts)
    if not isinstance(store, Folder):
        return _Finished(write_shards(parts, store, options), size, False)
    versions = __version__, FORMAT_VERSION, unicodedata.unidata_version
    key = repr((versions, options, [part.key for part in parts]))
    path = store.path / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.receipt"
    if receipt := _valid_receipt(store, path):
        return _Finished(receipt, size, True)
    receipt = write_shards(parts, store, options)
    if receipt["shards"]:
        write_sealed(path, receipt)
    return _Finished(receipt, size, False)


def _valid_receipt(store: Folder, path: Path) -> Receipt | None:
    """Return an earlier build's receipt, if it and all of its files are whole."""
    try:
        receipt, intact = read_sealed(path)
        if intact:
            store.verify(file for shard in receipt["shards"] for file in shard["files"].values())
    except (FileNotFoundError, SourceError):
        return None
    return receipt if intact else None


def write_shards(parts: Sequence[Part], store: Store, options: ShardOptions) -> Receipt:
    """Index the parts' documents, in as few shards as will hold them."""
    receipt = Receipt(shards=[], empty=0, skipped=0, reasons=[])
    writer = _ShardWriter(options)
    for found in (found for part in parts for found in part.read()):
        if isinstance(found, Skipped):
            receipt["skipped"] += 1
            receipt["reasons"] = [*receipt["reasons"], found.reason][:MOST_REASONS]
            continue
        for batch in slices(found, STEP_BYTES):
            check_cancelled()
            receipt["empty"] += len(batch) - writer.add(batch)
            if writer.is_full():
                receipt["shards"] += writer.close(store)
                writer = _ShardWriter(options)
    receipt["shards"] += writer.close(store)
    return receipt


class _ShardWriter:
    def __init__(self, options: ShardOptions) -> None:
        self.has_stream, self.tokenizer = (
            options.text,
            Tokenizer(options.rule, MOST_TOKENS + STEP_BYTES),
        )
        self.documents, self.fields = StoredFieldsWriter(options.text), FieldWriter()

    def add(self, batch: pa.RecordBatch) -> int:
        """Add documents, and return how many of them have a token, and so were kept."""
        cuts = self.documents.cuts(batch)
        kept = self.documents.add(batch, cuts, self.tokenizer.add(batch.column("text"), cuts))
        self.fields.add(batch, kept)
        return int(kept.sum())

    def is_full(self) -> bool:
        sizes = self.tokenizer.spelling_bytes, self.documents.size, self.fields.size
        return (
            self.tokenizer.tokens >= MOST_TOKENS
            or self.tokenizer.spellings >= MOST_SPELLINGS
            or max(sizes) >= MOST_BYTES
        )

    def close(self, store: Store) -> list[ShardFiles]:
        """Write the shard, and its word list for the dictionary, unless it has no token."""
        tokenizer = self.tokenizer
        if not tokenizer.tokens:
            return []
        starts, digests = tokenizer.starts(), tokenizer.digests()
        words, ids, occurrences = _renumber_by_frequency(tokenizer)
        stream = tokenizer.stream
        inverted, documents, offsets = _postings(stream, occurrences, starts)
        sections = [
            *inverted,
            ("bigrams", bigram_table(stream, starts, occurrences, offsets)),
            ("digests", digests),
            *self.fields.sections(),
            *self.documents.sections(),
            *(stream_sections(stream) if self.has_stream else []),
        ]
        text, text_starts = tokenizer.spelled(words)
        wordlist = {
            "text": text,
            "starts": text_starts,
            "documents": documents[ids],
            "occurrences": occurrences[ids],
            "offsets": offsets[ids],
            "ids": ids,
        }
        files = {
            "shard": store.write("shard", sections),
            "words": store.write("words", wordlist.items()),
        }
        return [ShardFiles(documents=len(digests), tokens=tokenizer.tokens, files=files)]


def _renumber_by_frequency(tokenizer: Tokenizer) -> tuple[I32, I32, I32]:
    """Rewrite the tokenizer's stream as ids, of which 0 is the most frequent word's.

    Returns the words' spellings in code-point order, their ids, and each id's occurrences.
    """
    counts = np.zeros(tokenizer.spellings, np.int32)
    postings.tally(tokenizer.stream, tokenizer.tokens, counts)
    words = tokenizer.in_order(np.flatnonzero(counts).astype(np.int32))
    by_frequency = words[np.argsort(-counts[words], kind="stable")]
    id_of = np.empty_like(counts)
    id_of[by_frequency] = np.arange(len(words))
    postings.renumber(tokenizer.stream, tokenizer.tokens, id_of)
    return words, id_of[words], counts[by_frequency]


def _postings(stream: I32, occurrences: I32, starts: I32) -> tuple[Sections, I32, I64]:
    """Return the inverted index, and each id's number of documents and its record's offset."""
    tokens, words, count = len(stream), len(occurrences), len(starts) - 1
    positions = np.empty(tokens, np.int32)
    postings.invert(stream, tokens, np.cumsum(occurrences, dtype=np.int32) - occurrences, positions)
    marks = np.arange(0, tokens, 1 << postings.STRIDE, dtype=np.int32)
    landmarks = (starts.searchsorted(marks, "right") - 1).astype(np.int32)
    # Far more than is needed, but zeroed memory costs nothing until it is written.
    records, packed = (np.zeros(5 * tokens + 48 * words + SLACK, np.uint8) for _ in range(2))
    shard = postings.Shard(*[0] * len(postings.Shard._fields))._replace(  # type: ignore[arg-type]
        records=records, positions=packed, starts=starts, tokens=tokens, documents=count
    )
    documents, offsets = np.empty(words, np.int32), np.empty(words + 1, np.int64)
    firsts = np.zeros((tokens >> 5) + 1, np.int64)
    length = postings.write_records(
        shard, positions, occurrences, words, firsts, documents, offsets
    )
    sections = {
        "starts": starts,
        "landmarks": landmarks,
        "records": records[: offsets[words]],
        "positions": packed[:length],
    }
    return sections.items(), documents, offsets[:words]
