"""Where terms occur, and the counts of the words around them: contexts and collocates."""

from collections.abc import Collection, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from corpus_engine.index import counting, scratch
from corpus_engine.index.executors import cores, on_threads, round_robin
from corpus_engine.index.open_index import OpenIndex
from corpus_engine.index.term_dictionary import FREQUENT
from corpus_engine.kernels import context_windows as kernels
from corpus_engine.kernels.intrinsics import I64
from corpus_engine.kernels.phrases import Slots
from corpus_engine.kernels.runtime import NULL, RowTable
from corpus_engine.protocols import Contexts
from corpus_engine.query import Term, term_tree, tree

_TERMS_AT_ONCE = 128
_TERMS_A_THREAD = 8


def list_occurrences(index: OpenIndex, word: str, places: bool) -> kernels.Listing:
    """List the stored documents that hold a token, and if asked each place where it stands."""
    (entry,) = entries = index.dictionary.find([word])
    documents, ends = np.empty((2, entry["documents"]), np.int64)
    within = np.empty(entry["occurrences"] if places else 0, np.int64)
    listing = kernels.Listing(documents, ends, within, places)
    shards, cursors = index.layout(0).shards, index.dictionary.cursors(entries["addresses"])
    with scratch.borrow(index.most_tokens) as work:
        size = kernels.list_occurrences(shards, len(shards), cursors, work.first, listing)
    within = within[: ends[size - 1] if size else 0]
    return kernels.Listing(documents[:size], ends[:size], within, places)


def count_collocates(index: OpenIndex, term: tree.Node, window: int) -> tuple[int, I64]:
    """Return a term's matches, and how often each word of the dictionary stands around them."""
    matches, tallies = 0, np.zeros(index.dictionary.words, np.int64)
    for number, starts, ends in counting.find_matches(index, term):
        shard, stream = index.layout(0).shards[number], index.streams[number]
        matches += kernels.tally_collocates(
            shard, stream, starts, ends, len(starts), window, tallies
        )
    return matches, tallies


def count_contexts(index: OpenIndex, terms: Sequence[Term], window: int, sample: int) -> Contexts:
    """Count the frequent words around at most `sample` evenly spaced occurrences of each term."""
    forms = [dict.fromkeys(tree.alternatives(term_tree(term, index.rule))) for term in terms]
    # Form by form, because the dictionary knows a word's count and not that of an OR.
    hits = iter(counting.count_queries(index, 1, list(chain(*forms)), None).tolist())
    totals = [sum(islice(hits, len(each))) for each in forms]
    shards, tables = index.layout(0).shards, index.derived(_column_tables)
    threads = min(cores(), 1 + len(terms) // _TERMS_A_THREAD)
    step = max(min(-(-len(terms) // threads), _TERMS_AT_ONCE), 1)
    groups = [slice(first, first + step) for first in range(0, len(terms), step)]
    counts, columns = ([np.empty(0, np.int32)] * (len(groups) + 1) for _ in range(2))
    sizes, sampled = np.zeros((2, len(terms)), np.int64)
    stop = np.zeros(1, np.int64)

    def tally_groups(numbers: range) -> None:
        """Count the contexts of some groups of terms, into the arrays above."""
        zeros, pending = np.zeros(FREQUENT + 1, np.int32), np.empty(kernels.PENDING, np.uint16)
        tallies = kernels.ContextTallies(zeros, len(zeros), pending, window)
        room = np.empty((2, step * FREQUENT), np.int32)
        with scratch.borrow(index.most_tokens) as work:
            for at in numbers:
                group = groups[at]
                wanted = _term_forms(index, forms[group], totals[group], sample)
                out = kernels.ContextRows(room[0], room[1], sizes[group], sampled[group])
                end = kernels.tally_contexts(
                    shards, tables, len(shards), wanted, work, tallies, stop, out
                )
                counts[at], columns[at] = room[:, :end].copy()

    on_threads(tally_groups, round_robin(len(groups), threads), stop if threads > 1 else None)
    starts = np.append(0, np.cumsum(sizes))
    return Contexts(np.concatenate(counts), np.concatenate(columns), starts, sampled)


def _term_forms(
    index: OpenIndex, forms: Sequence[Collection[tree.Node]], totals: list[int], sample: int
) -> kernels.TermForms:
    """Return terms as the kernel reads them, each with the stride that gives its sample."""
    forms = [each if total else () for each, total in zip(forms, totals, strict=True)]
    words = [[word.text for word in tree.tokens_of(form)] for each in forms for form in each]
    entries = index.dictionary.find([word for form in words for word in form])
    longest = max(map(len, words), default=0)
    offsets, waiting = np.empty((2, longest), np.int64)
    return kernels.TermForms(
        index.dictionary.cursors(entries["addresses"]),
        Slots(offsets, np.arange(longest + 1), waiting, NULL, 0),
        np.cumsum([0, *map(len, forms)]),
        np.cumsum([0, *map(len, words)]),
        np.array([-(-total // sample) for total in totals], np.int64),
        len(forms),
    )


def _column_tables(index: OpenIndex) -> Any:
    """Return a `RowTable` of `ColumnTable`: each shard's tokens as places among frequent words."""
    if index.ranks and not index.is_sliced:
        stored = (file.array("ranks", np.uint16) for file in index.ranks)
        return RowTable.of([kernels.ColumnTable(ranks, NULL) for ranks in stored])
    of_word, of_id = np.zeros((2, index.dictionary.words), np.uint16)
    of_word[index.frequent["number"]] = np.arange(1, len(index.frequent) + 1)
    tables = []
    for stream in index.streams:
        size = kernels.find_columns(stream, of_word, of_id)
        tables.append(kernels.ColumnTable(of_id[:size].copy(), stream))
    return RowTable.of(tables)
