"""Writes one shard: its postings, its frequent bigrams, its token stream and its stored fields."""

import numpy as np
import pyarrow as pa

from corpus_engine.analysis import TokenRule
from corpus_engine.array_files import Sections
from corpus_engine.index.documents import StoredFieldsWriter
from corpus_engine.index.format import ShardFiles, Store
from corpus_engine.index.slices import FieldWriter
from corpus_engine.index.tokenizer import Tokenizer
from corpus_engine.kernels import phrase_counts, postings
from corpus_engine.kernels.intrinsics import I32, I64, SLACK
from corpus_engine.kernels.phrase_counts import ID_BITS, TABLE_HEADER
from corpus_engine.kernels.token_stream import stream_sections

# A shard closes at the first of these, which bounds a worker's memory. With the largest document
# on top, a position still fits in 31 bits.
MOST_TOKENS = 28_000_000
MOST_SPELLINGS = 3_000_000
MOST_BYTES = 80_000_000
STEP_BYTES = 1 << 22
"""The documents that are added between two looks at those limits."""

MOST_BIGRAM_WORDS = 2047
FEWEST_OCCURRENCES = 100
"""A word that is rarer than this in a shard is quick to seek, and has no stored bigrams."""
TOKENS_A_BIGRAM = 72
"""A shard stores at most one bigram for this many tokens."""


class ShardWriter:
    """Collects documents until it is full, and then writes them as a shard."""

    def __init__(self, rule: TokenRule, has_text: bool) -> None:
        self._has_text, self._tokenizer = has_text, Tokenizer(rule, MOST_TOKENS + STEP_BYTES)
        self._documents, self._fields = StoredFieldsWriter(has_text), FieldWriter()

    def add(self, batch: pa.RecordBatch) -> int:
        """Add documents, and return how many of them have a token, and so were kept."""
        texts = batch.column("text")
        texts = texts.fill_null("") if texts.null_count else texts
        cuts = self._documents.cuts(texts)
        kept = self._documents.add(batch, texts, cuts, self._tokenizer.add(texts, cuts))
        self._fields.add(batch, kept)
        return int(kept.sum())

    def is_full(self) -> bool:
        """Return whether the shard has reached any of its limits, and should be closed."""
        sizes = self._tokenizer.spelling_bytes, self._documents.size, self._fields.size
        return (
            self._tokenizer.tokens >= MOST_TOKENS
            or self._tokenizer.spellings >= MOST_SPELLINGS
            or max(sizes) >= MOST_BYTES
        )

    def close(self, store: Store) -> list[ShardFiles]:
        """Write the shard, and its word list for the dictionary, unless it has no token."""
        tokenizer = self._tokenizer
        if not tokenizer.tokens:
            return []
        stream, starts, digests = tokenizer.stream, tokenizer.starts(), tokenizer.digests()
        words, ids, occurrences = _renumber_by_frequency(tokenizer)
        documents, offsets = np.empty(len(ids), np.int32), np.empty(len(ids) + 1, np.int64)

        def sections() -> Sections:
            """Make each section only when the last is written, so that they share the memory."""
            yield from self._documents.sections()
            yield from self._fields.sections()
            yield "digests", digests
            yield from _inverted_index(stream, starts, occurrences, documents, offsets)
            yield "bigrams", _bigram_table(stream, starts, occurrences, offsets)
            yield from stream_sections(stream) if self._has_text else ()

        files = {"shard": store.write("shard", sections())}
        text, text_starts = tokenizer.spell(words)
        wordlist = {
            "text": text,
            "starts": text_starts,
            "documents": documents[ids],
            "occurrences": occurrences[ids],
            "offsets": offsets[ids],
            "ids": ids,
        }
        files["words"] = store.write("words", wordlist.items())
        return [ShardFiles(documents=len(digests), tokens=tokenizer.tokens, files=files)]


def _renumber_by_frequency(tokenizer: Tokenizer) -> tuple[I32, I32, I32]:
    """Rewrite the tokenizer's stream as ids, of which 0 is the most frequent word's.

    Return the words' spellings in code-point order, their ids, and each id's occurrences.
    """
    counts = np.zeros(tokenizer.spellings, np.int32)
    postings.tally(tokenizer.stream, tokenizer.tokens, counts)
    words = tokenizer.sort(np.flatnonzero(counts).astype(np.int32))
    by_frequency = words[np.argsort(-counts[words], kind="stable")]
    id_of = np.empty_like(counts)
    id_of[by_frequency] = np.arange(len(words))
    postings.renumber(tokenizer.stream, tokenizer.tokens, id_of)
    return words, id_of[words], counts[by_frequency]


def _inverted_index(
    stream: I32, starts: I32, occurrences: I32, documents: I32, offsets: I64
) -> Sections:
    """Return the sections of the postings, and fill in each id's documents and record's offset."""
    tokens, words = len(stream), len(occurrences)
    positions = np.empty(tokens, np.int32)
    postings.invert(stream, tokens, np.cumsum(occurrences, dtype=np.int32) - occurrences, positions)
    # Far more than is needed, but zeroed memory costs nothing until it is written.
    records, packed = (np.zeros(5 * tokens + 48 * words + SLACK, np.uint8) for _ in range(2))
    finder = postings.DocumentFinder(starts, len(starts) - 1, np.zeros((tokens >> 5) + 1, np.int64))
    out = postings.InvertedIndex(records, packed, documents, offsets)
    length = postings.write_records(positions, occurrences, words, finder, out)
    marks = np.arange(0, tokens, 1 << postings.LANDMARK_BITS, dtype=np.int32)
    return [
        ("starts", starts),
        ("landmarks", (starts.searchsorted(marks, "right") - 1).astype(np.int32)),
        ("records", records[: offsets[words]]),
        ("positions", packed[:length]),
    ]


def _bigram_table(stream: I32, starts: I32, occurrences: I32, offsets: I64) -> I64:
    """Return the counts of the bigrams that are both likely to be asked for and slow to count.

    `kernels.phrase_counts` describes the layout.
    """
    words = int(np.count_nonzero(occurrences[:MOST_BIGRAM_WORDS] >= FEWEST_OCCURRENCES))
    documents, most = len(starts) - 1, len(stream) // TOKENS_A_BIGRAM
    if documents >= 1 << phrase_counts.FIELD_BITS:
        words = 0
    table = np.zeros(TABLE_HEADER + 2 * words + 1 + most, np.int64)
    table[:TABLE_HEADER] = words, occurrences[words] if words < len(occurrences) else 0
    table[TABLE_HEADER:][:words] = np.sort(offsets[:words] << ID_BITS | np.arange(words))
    tallies = np.zeros((words + 1) ** 2, np.int64)
    phrase_counts.tally_bigrams(stream, starts, documents, words, tallies)
    counts, grades = occurrences[:words].astype(np.int64), np.zeros(phrase_counts.GRADES, np.int64)
    return table[: phrase_counts.choose_bigrams(tallies, counts, words, most, grades, table)]
