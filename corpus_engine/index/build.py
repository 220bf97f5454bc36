"""Building an index: a map from parts to shards, a merge of their words, and then the manifest."""

import hashlib
import math
import unicodedata
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from corpus_engine.analysis import DEFAULT_RULE, TokenRule
from corpus_engine.corpus.parts import Corpus, Part, Skipped
from corpus_engine.errors import InputError, SourceError
from corpus_engine.index import executors, shard_writer
from corpus_engine.index.documents import split_batch
from corpus_engine.index.executors import Workers
from corpus_engine.index.format import (
    FORMAT_VERSION,
    MOST_REASONS,
    Folder,
    InMemory,
    Manifest,
    Receipt,
    Store,
    fingerprint,
    read_sealed,
    remove_unused_files,
    write_sealed,
)
from corpus_engine.index.open_index import OpenIndex
from corpus_engine.index.shard_writer import ShardWriter
from corpus_engine.index.slices import SAMPLE, SEED, field_names
from corpus_engine.index.term_dictionary import TermDictionary, merge_wordlists
from corpus_engine.paths import MANIFEST
from corpus_engine.protocols import Progress
from corpus_engine.version import __version__

# The text that a worker takes at a time. Fewer shards count faster, and more share out better.
LEAST_TASK_BYTES = 8_000_000
MOST_TASK_BYTES = 128_000_000
_FEWEST_TASKS = 4
# Arrow reads these formats without the GIL. So a few threads do as well as processes, which take a
# third of a second to start.
_READ_BY_ARROW = {"parquet", "arrow", "jsonl"}
_MOST_THREADS = 4


class ShardOptions(NamedTuple):
    """What a build writes into each shard."""

    rule: TokenRule = DEFAULT_RULE
    text: bool = True
    """Whether to store the text and the token stream."""


class _TaskResult(NamedTuple):
    """What a worker sends back for one task."""

    receipt: Receipt
    size: int
    """The bytes of text in the task's parts."""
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
    """Index a corpus into a folder held by `claim_folder`. `command` is noted in the manifest."""
    store, jobs = Folder(folder.resolve()), jobs or executors.cores()
    tasks = _split_into_tasks(corpus, jobs)
    first = list(islice(tasks, 2))
    is_arrow = all(about.get("format") in _READ_BY_ARROW for about in corpus.inputs or [{}])
    local = executors.threads if is_arrow and 1 < jobs <= _MOST_THREADS else executors.processes
    with executors.cluster(scheduler) if scheduler else local(jobs if first[1:] else 1) as workers:
        manifest = _write_index(corpus, chain(first, tasks), store, options, workers, progress)
    manifest["build_command"] = command
    write_sealed(store.path / MANIFEST, manifest)
    remove_unused_files(store.path, manifest)
    return OpenIndex.of(store, manifest)


def build_in_memory(corpus: Corpus, options: ShardOptions) -> OpenIndex:
    """Index a corpus in this process, with no files."""
    store = InMemory()
    tasks = _split_into_tasks(corpus, 1)
    manifest = _write_index(corpus, tasks, store, options, Workers(None, 1), None)
    return OpenIndex.of(store, manifest)


def _split_into_tasks(corpus: Corpus, jobs: int) -> Iterator[list[Part]]:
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


def _write_index(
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
        "dictionary", merge_wordlists(wordlists, store.scratch if options.text else None)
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


def _do_task(store: Store, options: ShardOptions, parts: list[Part]) -> _TaskResult:
    """Write a task's shards, and a receipt for them so that an interrupted build can go on."""
    size = sum(part.size for part in parts)
    if not isinstance(store, Folder):
        return _TaskResult(write_shards(parts, store, options), size, False)
    versions = __version__, FORMAT_VERSION, unicodedata.unidata_version
    key = repr((versions, options, [part.key for part in parts]))
    path = store.path / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.receipt"
    if receipt := _valid_receipt(store, path):
        return _TaskResult(receipt, size, True)
    receipt = write_shards(parts, store, options)
    if receipt["shards"]:
        write_sealed(path, receipt)
    return _TaskResult(receipt, size, False)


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
    writer = ShardWriter(options.rule, options.text)
    for found in (found for part in parts for found in part.read()):
        if isinstance(found, Skipped):
            receipt["skipped"] += 1
            receipt["reasons"] = [*receipt["reasons"], found.reason][:MOST_REASONS]
            continue
        for batch in split_batch(found, shard_writer.STEP_BYTES):
            executors.check_cancelled()
            receipt["empty"] += len(batch) - writer.add(batch)
            if writer.is_full():
                receipt["shards"] += writer.close(store)
                writer = ShardWriter(options.rule, options.text)
    receipt["shards"] += writer.close(store)
    return receipt
