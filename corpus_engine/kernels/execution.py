"""Runs a whole plan over shards in one call, to count its queries or to list their matches.

Each kernel leaves its output as the last thing in the arena, and returns the number of items.
"""

from typing import NamedTuple

from corpus_engine.kernels import lists, phrase_counts
from corpus_engine.kernels.checksums import prefetch_checked, prefetch_rest
from corpus_engine.kernels.dictionary import Dictionary
from corpus_engine.kernels.intrinsics import (
    AHEAD,
    I32,
    I64,
    address_of,
    as_ints,
    as_rows,
    as_words,
    give_up,
    prefetch,
)
from corpus_engine.kernels.lists import Scratch, Window, anywhere
from corpus_engine.kernels.phrases import CACHED_WORDS, CachedWord, LeafMatcher, Slots, check_stop
from corpus_engine.kernels.postings import DENSE, Shard
from corpus_engine.kernels.programs import AND, ANY, OR, PREFIX, SEQUENCE, WORD, Program, link
from corpus_engine.kernels.runtime import kernel
from corpus_engine.kernels.sets import PACKED_POSITIONS, ShardSets, Units, list_set, sparsity_for
from corpus_engine.kernels.token_stream import TokenStream

TOO_SLOW, NEEDS_STREAMS = 4, 5
"""Reasons to give up: the work exceeds the request's patience, or the request lacks streams."""
_RARE = 40_000
"""No shard is likely to store the bigrams of a word that occurs once in this many tokens."""
_MANY_NODES = 40
"""A smaller program would spend more on clearing its cache of words than the cache saves."""
_PREFETCHED_STEPS = _PREFETCHED_WORDS = 4
"""How far ahead a step's words are prefetched, and how many. A rare word costs most to fetch."""
_UNITS_SIZE, _CACHED_WORD_SIZE = len(Units._fields), len(CachedWord._fields)

# Rough costs in nanoseconds.
_VISIT_COST = 60
_SEEK_COST = 20
_READ_COST = 2


class Target(NamedTuple):
    """An index or a slice of one, cut into one kind of unit."""

    dictionary: Dictionary
    shards: list[Shard]
    shard_count: int
    tokens: int
    has_slice: int


class Request(NamedTuple):
    """One thread's share of the work on a plan: every `stride`th shard from `first_shard`."""

    work: list[Scratch]
    target: list[Target]
    plan: I64
    first_shard: int
    stride: int
    patience: int
    """The most nanoseconds that the work may be expected to take."""
    pass_cost: int
    """The nanoseconds of one pass over the tokens."""
    stop: I64
    """Another thread sets this to 1 to end the work early."""
    streams: list[TokenStream]
    """At address 0 if they would have to be made first."""


class Execution(NamedTuple):
    """A program, what has to be worked out of it, and the state of that work."""

    target: Target
    program: Program
    work: Scratch
    stop: I64
    slots: Slots
    uses: I64
    """How many steps use each node's set. A set that none uses is counted and dropped."""
    wanted: I64
    """Whether each node's size has to be counted."""
    schedule: I64
    """The nodes to evaluate in each shard, in order, and then -1."""
    offsets: I64
    """Each scheduled word's record in the current shard, or -1."""
    sets: list[Units]
    sizes: I64
    """Each wanted node's size, summed over the shards so far."""

    def matcher_for(self, shard: Shard) -> LeafMatcher:
        """Return what finds the matches of the program's leaves in a shard."""
        return LeafMatcher(self.sets_in(shard), self.slots, self.program, self.stop)

    def sets_in(self, shard: Shard) -> ShardSets:
        """Return the nodes' sets, for the shard that is being evaluated."""
        return ShardSets(shard, self.work, self.sets, self.uses)

    def count_uses(self) -> None:
        """Add the uses that the wanted and the used ANDs and ORs make of their operands."""
        graph = self.program.graph
        for node in range(self.program.nodes - 1, graph.words - 1, -1):
            if (self.wanted[node] or self.uses[node]) and graph.operations[node] >= AND:
                for at in range(graph.operand_count(node)):
                    self.uses[graph.operand(node, at)] += 1

    def make_schedule(self) -> int:
        """List the nodes that are wanted or used, and return the nanoseconds they may take."""
        count = cost = 0
        for node in range(self.program.nodes):
            if self.wanted[node] or self.uses[node]:
                self.schedule[count], count = node, count + 1
                cost += self.cost_of(node)
        for at in range(count, count + _PREFETCHED_STEPS + 1):
            self.schedule[at] = -1
        return cost

    def schedule_answers(self) -> int:
        """Schedule each query's set to be kept, and return the nanoseconds that may take."""
        for query in range(self.program.queries):
            self.uses[self.program.answers[query] >> 1] += 1
        self.count_uses()
        return self.make_schedule()

    def cost_of(self, node: int) -> int:
        """Estimate the nanoseconds that a node takes in all shards."""
        target, program, graph = self.target, self.program, self.program.graph
        operation, weight, shard = graph.operations[node], program.weights[node], target.shards[0]
        visits, units = _VISIT_COST * target.shard_count, shard.units * target.shard_count
        if operation == WORD and shard.passage:
            return visits + 2 * _READ_COST * weight
        if operation == WORD:
            # A frequent word's documents are stored as a bitmap, and need no decoding.
            documents = program.entries[node].documents
            return visits + documents * (DENSE * documents < units)
        if operation >= AND:
            return (visits + units // 256) * graph.operand_count(node)
        if operation == PREFIX:
            words = program.first_cursors[node + 1] - program.first_cursors[node]
            return visits * words + _READ_COST * weight
        cost = 2 * visits + _READ_COST * weight
        for at in range(graph.operand_count(node)):
            operand = graph.operand(node, at)
            if graph.operations[operand] != ANY:
                cost += visits + min(_SEEK_COST * weight, _READ_COST * program.weights[operand])
                # The words of a prefix or an OR, and the parts of a NEAR, are all read.
                cost += (operand >= graph.words) * (visits + program.weights[operand])
        if self.may_be_stored(node) and not target.has_slice:
            # The commoner its words, the surer a bigram is to be stored.
            cost = min(cost, 4 * visits + target.tokens // 4000)
        return cost

    def is_only_counted_phrase(self, node: int) -> bool:
        """Return whether a node is a plain phrase whose size is wanted, and whose set is not."""
        return (
            self.wanted[node] and not self.uses[node] and self.program.graph.is_plain_phrase(node)
        )

    def may_be_stored(self, node: int) -> bool:
        """Return whether a node is a bigram whose count is enough, and that shards may store."""
        shard, is_pair = self.target.shards[0], self.program.graph.operand_count(node) == 2
        if not (is_pair and address_of(shard.bigrams) and shard.passage <= 1):
            return False
        is_frequent = self.program.weights[node] * _RARE > self.target.tokens
        return is_frequent and self.is_only_counted_phrase(node)

    def choose_phrases_for_a_pass(self, pass_cost: int, out: I64) -> int:
        """List the phrases to count in one pass over the tokens, and return how many there are.

        They are then no longer wanted. There are none if reading their postings is quicker.
        """
        graph, count, edges, cost = self.program.graph, 0, 0, 0
        for node in range(graph.words, self.program.nodes):
            length = graph.operand_count(node)
            has_room = phrase_counts.fits_trie(length, graph.words + edges)
            if has_room and self.is_only_counted_phrase(node):
                out[count] = node
                count, edges, cost = count + 1, edges + length - 1, cost + self.cost_of(node)
        if cost <= pass_cost:
            return 0
        for i in range(count):
            self.wanted[out[i]] = 0
        return count

    def evaluate(self, shard: Shard) -> None:
        """Work out the set of every scheduled node in one shard, and add up the wanted sizes."""
        sets, offsets, words = self.sets_in(shard), self.offsets, 0
        lists.clear(as_words(self.slots.cache), _CACHED_WORD_SIZE * self.slots.cache_size)
        while 0 <= self.schedule[words] < self.program.graph.words:
            offsets[words] = self.program.cursors.locate(self.schedule[words], shard.number)
            words += 1
        for at in range(min(AHEAD, words)):
            shard.prefetch_record(offsets[at])
        at = 0
        while self.schedule[at] >= 0:
            check_stop(self.stop)
            node, units = self.schedule[at], list_set(self.work.result, 0)
            is_kept = self.uses[node] > 0
            if at < words:
                shard.prefetch_record(offsets[min(at + AHEAD, words - 1)])
                if offsets[at] >= 0:
                    units = sets.word_set(shard.read_record(offsets[at]))
                # A word's set can stay on disk, unless counting it means decoding it anyway.
                is_kept &= self.wanted[node] != 0 and units.form == PACKED_POSITIONS
            else:
                self.prefetch_records(shard, self.schedule[at + _PREFETCHED_STEPS])
                self.prefetch_positions(shard, self.schedule[at + _PREFETCHED_STEPS // 2])
                units = self.step_set(shard, node)
            if is_kept:
                units = sets.copy_to_arena(units, sparsity_for(self.uses[node]))
            self.sets[node] = units
            if self.wanted[node]:
                self.sizes[node] += sets.in_slice(units).size
            at += 1

    def step_set(self, shard: Shard, node: int) -> Units:
        """Return a step's set, which may lie in the scratch. A stored bigram has only its size."""
        graph, cursors, work = self.program.graph, self.program.cursors, self.work
        operation, operands = graph.operations[node], graph.operands[graph.firsts[node] :]
        if operation == AND:
            return self.sets_in(shard).intersection(operands, graph.operand_count(node))
        if operation == OR:
            return self.sets_in(shard).union(operands, graph.operand_count(node))
        if operation == PREFIX:
            return self.prefix_set(shard, node)
        count = phrase_counts.NOT_STORED
        if self.may_be_stored(node):
            first = cursors.locate(operands[0] >> 1, shard.number)
            second = cursors.locate(operands[1] >> 1, shard.number)
            count = phrase_counts.stored_count(shard, first, second)
        if count == phrase_counts.NOT_STORED:
            count = self.matcher_for(shard).match_leaf(node, anywhere(work))
            count = shard.to_units(work.result, count)
        return list_set(work.result, count)

    def prefix_set(self, shard: Shard, node: int) -> Units:
        """Return the union of the sets of a prefix's words."""
        sets, work, offsets = self.sets_in(shard), self.work, self.slots.offsets
        present, gathered = self.matcher_for(shard).locate_words(node, offsets), 0
        if not present:
            return list_set(work.result, 0)
        for i in range(min(AHEAD, present)):
            shard.prefetch_record(offsets[i])
        lists.clear(work.bits, shard.bitmap_words())
        for i in range(present):
            shard.prefetch_record(offsets[min(i + AHEAD, present - 1)])
            record = shard.read_record(offsets[i])
            if record.documents:
                sets.add_to_bitmap(sets.word_set(record), work.bits)
            else:
                packed = shard.checked_list(record.positions, record.occurrences, shard.tokens)
                gathered += packed.unpack(work.second[gathered:])
        # The rare words' units are found all together, so that their cache misses overlap.
        lists.set_bits(work.second, shard.to_units(work.second, gathered), work.bits)
        return sets.bitmap_set(work.bits)

    def prefetch_records(self, shard: Shard, node: int) -> None:
        """Start to fetch the records of the first words of a sequence or a NEAR, if it is one."""
        graph = self.program.graph
        if node >= 0 and SEQUENCE <= graph.operations[node] < AND:
            for at in range(min(graph.operand_count(node), _PREFETCHED_WORDS)):
                word = graph.operand(node, at)
                if word < graph.words:
                    shard.prefetch_record(self.program.cursors.locate(word, shard.number))

    def prefetch_positions(self, shard: Shard, node: int) -> None:
        """Start to fetch the positions of the first words of a sequence, if it is one."""
        graph = self.program.graph
        if node < 0 or graph.operations[node] != SEQUENCE or self.may_be_stored(node):
            return
        for at in range(min(graph.operand_count(node), _PREFETCHED_WORDS)):
            word = graph.operand(node, at)
            offset = self.program.cursors.locate(word, shard.number) if word < graph.words else -1
            if offset >= 0:
                occurrences, positions, _, _ = shard.read_record(offset)
                prefetch_checked(shard.file, positions)
                # A rare word's position takes two or three bytes.
                prefetch_rest(shard.file, positions, 2 * occurrences)
                for line in range(64, min(3 * occurrences + 64, 1024), 64):
                    prefetch(positions[line:])


def start(request: Request, caches_words: int) -> Execution:
    """Link a request's plan in an empty arena, with nothing yet wanted or scheduled."""
    target, work = request.target[0], request.work[0]
    work.used[0] = 0
    program = link(
        request.plan, target.dictionary, target.tokens, work, request.first_shard, request.stride
    )
    nodes, width = program.nodes, program.widest
    cached = CACHED_WORDS if caches_words and nodes > _MANY_NODES else 0
    cache = as_rows(work.reserve_numbers(_CACHED_WORD_SIZE * cached), CachedWord)
    room = work.reserve_numbers(3 * width)
    slots = Slots(room, room[width:], room[2 * width :], cache, cached)
    uses, wanted = work.reserve_zeros(nodes), work.reserve_zeros(nodes)
    schedule = work.reserve_numbers(nodes + _PREFETCHED_STEPS + 1)
    offsets, sizes = work.reserve_numbers(program.graph.words), work.reserve_zeros(nodes)
    sets = as_rows(work.reserve_numbers(_UNITS_SIZE * nodes), Units)
    return Execution(
        target, program, work, request.stop, slots, uses, wanted, schedule, offsets, sets, sizes
    )


@kernel
def count_units(requests: list[Request]) -> int:
    """Count each query in the request's shards. The output is 64-bit counts."""
    request, run = requests[0], start(requests[0], 1)
    target, program, work, passage = run.target, run.program, run.work, run.target.shards[0].passage
    for query in range(program.queries):
        node = program.answers[query] >> 1
        if node >= program.graph.words or passage > 1 or target.has_slice:
            run.wanted[node] = program.weights[node] > 0
        elif request.first_shard == 0:
            # The dictionary knows a word's documents and occurrences in all shards.
            run.sizes[node] = program.weights[node] if passage else program.entries[node].documents
    run.count_uses()
    phrases = work.reserve_numbers(program.nodes)
    passed = run.choose_phrases_for_a_pass(request.pass_cost, phrases)
    if passed and not address_of(request.streams):
        give_up(NEEDS_STREAMS)
    if run.make_schedule() + (request.pass_cost if passed else 0) > request.patience:
        give_up(TOO_SLOW)

    base, total = work.used[0], 0
    for number in range(request.first_shard, target.shard_count, request.stride):
        total += target.shards[number].kept_units
        if target.shards[number].kept_units:
            run.evaluate(target.shards[number])
        work.used[0] = base
    if passed:
        count_in_a_pass(request, run, phrases, passed)
    counts = work.reserve_numbers(program.queries)
    for query in range(program.queries):
        size = run.sizes[program.answers[query] >> 1]
        counts[query] = total - size if program.answers[query] & 1 else size
    return program.queries


def count_in_a_pass(request: Request, run: Execution, phrases: I64, count: int) -> None:
    """Set the sizes of some phrases, by one pass over the tokens of the request's shards."""
    target, program, before = run.target, run.program, 0
    trie = phrase_counts.build_trie(program, phrases, count, target.dictionary.words, run.work)
    for number in range(request.first_shard, target.shard_count, request.stride):
        shard = target.shards[number]
        trie.tally_shard(shard, request.streams[number], before, run.work, run.stop)
        before += shard.units
    for i in range(count):
        run.sizes[phrases[i]] = trie.tallies[2 * program.graph.arguments[phrases[i]]]


@kernel
def list_units(requests: list[Request]) -> int:
    """List the units that match one query. The output is their 64-bit numbers in the index."""
    run = start(requests[0], 1)
    if run.schedule_answers() > requests[0].patience:
        give_up(TOO_SLOW)
    work, answer, found, first = run.work, run.program.answers[0], 0, 0
    for number in range(run.target.shard_count):
        shard, end = run.target.shards[number], work.used[0]
        if shard.kept_units:
            run.evaluate(shard)
            sets = run.sets_in(shard)
            members, size = sets.as_list(sets.in_slice(run.sets[answer >> 1]), work.first)
            # The output grows over this shard's sets, so its members move out of the way.
            lists.copy_list(members, size, work.second)
            work.used[0], count = end, shard.kept_units - size if answer & 1 else size
            out, found = work.reserve_numbers(count), found + count
            if answer & 1:
                list_others(shard, work.second, size, first, out)
            else:
                for i in range(size):
                    out[i] = first + work.second[i]
        first += shard.units
    return found


def list_others(shard: Shard, members: I32, size: int, first: int, out: I64) -> None:
    """List the slice's units that are not members, numbered from `first`."""
    found = i = 0
    for unit in range(shard.units):
        if i < size and members[i] == unit:
            i += 1
        elif not shard.is_sliced() or lists.bit_at(shard.unit_mask, unit):
            out[found] = first + unit
            found += 1


@kernel
def list_spans(requests: list[Request], ranges: I64, count: int) -> int:
    """List the matches of queries that are leaves, in ranges of whole documents.

    A range is a shard and two positions, and the shards ascend. The output is four 32-bit numbers
    for each match: its range, its query, its start and its end.
    """
    run, found = start(requests[0], 0), 0
    work, low = run.work, as_ints(run.work.reserve_numbers(1))
    for row in range(count):
        shard, low[0] = run.target.shards[ranges[3 * row]], ranges[3 * row + 1]
        matcher, length = run.matcher_for(shard), ranges[3 * row + 2] - low[0]
        window = anywhere(work) if length == shard.tokens else Window(low, 1, 0, length - 1)
        for query in range(run.program.queries if shard.kept_units else 0):
            node = run.program.answers[query] >> 1
            size = shard.keep_positions(work.result, matcher.match_leaf(node, window))
            ends, out = matcher.find_ends(node, size), as_ints(work.reserve(16 * size))
            for i in range(size):
                out[4 * i], out[4 * i + 1] = row, query
                out[4 * i + 2], out[4 * i + 3] = work.result[i], ends[i]
            found += size
    return found
