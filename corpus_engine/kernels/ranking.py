"""Whoosh's BM25F scores, from term frequencies that are counted in the positions."""

from typing import NamedTuple

from corpus_engine.kernels.dictionary import UNSTARTED, Cursors
from corpus_engine.kernels.elias_fano import Packed
from corpus_engine.kernels.intrinsics import F64, I32, I64
from corpus_engine.kernels.postings import Shard
from corpus_engine.kernels.runtime import kernel

# Whoosh's defaults.
K1 = 1.2
B = 0.75
_DECODING_RATIO = 8
"""A word's positions are all decoded if there are fewer than this many for each candidate."""
LEADERS = 2
"""So many times the wanted documents are scored early, to learn the score to beat."""
_BLOCK = 32
_MOST_LOOKAHEAD = 8
_ROUNDING = 1e-9


class Collection(NamedTuple):
    """What BM25 needs to know about all the documents."""

    shards: list[Shard]
    shard_count: int
    tokens: int
    documents: int
    rounded_lengths: I32
    """Each length as Whoosh stores it. The last one stands for all that are longer."""
    longest: int

    def saturation(self, frequency: int, length: int) -> float:
        """Return the factor of BM25 that depends on the document. It is below K1 + 1."""
        relative = self.rounded_lengths[min(length, self.longest)] * (self.documents / self.tokens)
        return frequency * (K1 + 1) / (frequency + K1 * (1 - B + B * relative))


class ScoredWords(NamedTuple):
    """A query's words, rarest first."""

    cursors: Cursors
    addresses: I64
    """Where each word's cursor starts."""
    weights: F64
    """Each word's IDF, times the number of times that the query has it."""
    occurrences: I64
    size: int


class Candidates(NamedTuple):
    """Documents that may be among the best, with their scores so far."""

    documents: I64
    """Ascending."""
    scores: F64

    def keep_at_least(self, least: float, count: int) -> int:
        """Keep those of `count` candidates that have at least a score, and return their number."""
        if least <= 0:
            return count
        kept = 0
        for block in range(0, count, _BLOCK):
            for i in range(block, block_end(self.scores, block, count, least)):
                document, score = self.documents[i], self.scores[i]
                self.documents[kept], self.scores[kept] = document, score
                kept += score >= least
        return kept


class Contest(NamedTuple):
    """The number of documents that are wanted, and working memory."""

    wanted: int
    leaders: Candidates
    heap: F64
    """This and `leaders` have room for `LEADERS` times as many as are wanted."""
    first: I32
    second: I32


class MaxScore(NamedTuple):
    """Scores the rare words first, so that the common ones need be read in only a few documents."""

    collection: Collection
    words: ScoredWords
    contest: Contest

    def add_word(self, word: int, found: Candidates, count: int) -> None:
        """Add one word's score to each of `count` candidates."""
        collection, words, contest = self
        words.cursors.places[word], words.cursors.shards[word] = words.addresses[word], UNSTARTED
        places, frequencies, high = contest.first, contest.second, 0
        for number in range(collection.shard_count):
            shard, low = collection.shards[number], high
            high = gallop(found.documents, low, count, shard.first_document + shard.documents)
            offset = words.cursors.locate(word, number) if high > low else -1
            if offset < 0:
                continue
            shard.check_starts()
            packed, documents, size = (
                shard.word_positions(offset),
                found.documents[low:],
                high - low,
            )
            if packed.size < _DECODING_RATIO * size:
                size = frequencies_by_decoding(shard, packed, documents, size, places, frequencies)
            else:
                size = frequencies_by_seeking(shard, packed, documents, size, places, frequencies)
            for i in range(size):
                starts = shard.starts[documents[places[i]] - shard.first_document :]
                factor = collection.saturation(frequencies[i], starts[1] - starts[0])
                found.scores[low + places[i]] += words.weights[word] * factor

    def score_to_beat(self, done: int, found: Candidates, count: int) -> float:
        """Return a score that enough documents reach, by finishing those that lead so far."""
        (wanted, leaders, heap, _, _), size, ties = self.contest, 0, 0
        least = nth_best(found.scores, count, LEADERS * wanted, heap)
        for i in range(LEADERS * wanted):
            ties += heap[i] == least
        for block in range(0, count, _BLOCK):
            for i in range(block, block_end(found.scores, block, count, least)):
                score = found.scores[i]
                if score >= least and (ties or score > least):
                    leaders.documents[size], leaders.scores[size] = found.documents[i], score
                    size, ties = size + 1, ties - (score == least)
        for word in range(done, min(done + _MOST_LOOKAHEAD, self.words.size)):
            self.add_word(word, leaders, size)
        return nth_best(leaders.scores, size, wanted, heap)


@kernel
def add_bm25(
    collection: Collection, words: ScoredWords, found: Candidates, count: int, contest: Contest
) -> int:
    """Add each word's score to the candidates, drop those that cannot win, and count the rest."""
    scorer = MaxScore(collection, words, contest)
    for word in range(words.size):
        if word and words.occurrences[word] >= count > 2 * LEADERS * contest.wanted:
            least = scorer.score_to_beat(word, found, count) - _ROUNDING
            for later in range(word, words.size):
                least -= words.weights[later] * (K1 + 1)
            count = found.keep_at_least(least, count)
        scorer.add_word(word, found, count)
    return found.keep_at_least(nth_best(found.scores, count, contest.wanted, contest.heap), count)


def frequencies_by_decoding(
    shard: Shard, packed: Packed, documents: I64, count: int, places: I32, out: I32
) -> int:
    """Write a word's frequency in some documents, by decoding all its positions in their shard.

    Write the place among `documents` of each one that has the word, and return their number.
    """
    runs, previous = 0, -1
    for at in range(packed.unpack(places)):
        document = shard.document_at(places[at])
        runs += document != previous
        places[runs - 1], out[runs - 1], previous = document, at + 1, document
    found = place = before = 0
    for run in range(runs):
        document, after = shard.first_document + places[run], out[run]
        place = gallop(documents, place, count, document)
        if place == count:
            break
        is_candidate = documents[place] == document
        places[found], out[found], before = place, after - before, after
        found, place = found + is_candidate, place + is_candidate
    return found


def frequencies_by_seeking(
    shard: Shard, packed: Packed, documents: I64, count: int, places: I32, out: I32
) -> int:
    """Write a word's frequency in each of some documents, by seeking their starts and ends.

    Write the place among `documents` of each one, and return their number.
    """
    size, previous = 0, -1
    for at in range(count):
        document = documents[at] - shard.first_document
        size -= document == previous  # Neighbours share a boundary.
        out[size], out[size + 1] = shard.starts[document], shard.starts[document + 1]
        places[at], size, previous = size, size + 2, document + 1
    for at in range(size):
        out[at] = packed.count_below(out[at])
    for at in range(count):
        out[at], places[at] = out[places[at] + 1] - out[places[at]], at
    return count


def gallop(values: I64, low: int, high: int, value: int) -> int:
    """Return the first place from `low` that holds at least `value`, or else `high`."""
    step = 1
    while low + step <= high and values[low + step - 1] < value:
        low += step
        step *= 2
    while step > 1:
        step >>= 1
        if low + step <= high and values[low + step - 1] < value:
            low += step
    return low


def block_end(scores: F64, start: int, count: int, least: float) -> int:
    """Return where a block of scores ends, or its start if none is as high as `least`.

    The test compiles to a few vector instructions, and most blocks of a large OR fail it.
    """
    if start + _BLOCK > count:
        return count
    reaching = 0
    for i in range(_BLOCK):
        reaching += scores[start + i] >= least
    return start + _BLOCK if reaching else start


def nth_best(scores: F64, count: int, wanted: int, heap: F64) -> float:
    """Put the `wanted` best scores in a heap, and return the least, or -1 if there are too few."""
    for i in range(wanted):
        heap[i] = -1.0
    for block in range(0, count, _BLOCK):
        for i in range(block, block_end(scores, block, count, heap[0])):
            if scores[i] > heap[0]:
                replace_least(heap, wanted, scores[i])
    return heap[0]


def replace_least(heap: F64, size: int, score: float) -> None:
    """Put a score in a min-heap in place of its smallest."""
    at, child = 0, 1
    while child < size:
        child += child + 1 < size and heap[child + 1] < heap[child]
        if heap[child] >= score:
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = score
