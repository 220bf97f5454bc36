"""Runs a whole plan over shards in one call, to count its queries or to list their matches."""

from typing import NamedTuple

from corpus_engine.kernels.checksums import prefetch_checked, prefetch_rest
from corpus_engine.kernels.dictionary import Dictionary, TermEntry, locate, prefetch_addresses
from corpus_engine.kernels.elias_fano import unpack
from corpus_engine.kernels.interning import AHEAD
from corpus_engine.kernels.intrinsics import I32, I64, address_of, as_bytes, as_ints, prefetch
from corpus_engine.kernels.phrase_counts import (
    NOT_STORED,
    build_trie,
    fits_trie,
    pass_over,
    stored_count,
)
from corpus_engine.kernels.phrases import (
    BITMAP_TABLE,
    PatternMatcher,
    Slots,
    anywhere,
    find_ends,
    is_near,
    match_leaf,
)
from corpus_engine.kernels.postings import (
    DENSE,
    Shard,
    keep_positions,
    positions_of,
    prefetch_listing,
    read_header,
    read_record,
    set_bits,
    to_units,
)
from corpus_engine.kernels.programs import (
    AND,
    ANY,
    OR,
    PREFIX,
    SEQUENCE,
    WORD,
    Program,
    cursors_of,
    link,
    open_cursors,
    operand_count,
    operand_of,
    reserve_numbers,
)
from corpus_engine.kernels.runtime import kernel
from corpus_engine.kernels.sets import (
    BITMAP,
    LIST,
    PACKED_POSITIONS,
    Scratch,
    Units,
    Window,
    add_to,
    as_list,
    bitmap_words,
    clear,
    copy_list,
    count_bits,
    in_slice,
    intersection,
    is_full,
    keep,
    reserve,
    union,
    word_units,
)
from corpus_engine.kernels.token_stream import TokenStream

FULL, TOO_SLOW, NEEDS_STREAMS = -1, -2, -3
"""Why a kernel gave up: the arena's size, the request's patience, or its lack of streams."""
_RARE = 40_000
"""No shard is likely to store the bigrams of a word that occurs once in this many tokens."""
_MANY_NODES = 40
"""A smaller program would spend more on the table of its words' bitmaps than it saves."""
_UNITS_BYTES = 8 * len(Units._fields)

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
    is_sliced: int
    pass_cost: int
    """The nanoseconds of one pass over the tokens."""


class Request(NamedTuple):
    target: list[Target]
    plan: I64
    first_shard: int
    stride: int
    """The work is on every so many shards."""
    patience: int
    """The most nanoseconds that the work may be expected to take."""
    stop: I64
    has_streams: int
    streams: list[TokenStream]


class Memory(NamedTuple):
    """One thread's scratch, its arena viewed as two other types, and where a result is left."""

    work: Scratch
    entries: list[TermEntry]
    sets: list[Units]
    result: I64
    """The offset in the arena of a kernel's output. The kernel returns its length."""


class Execution(NamedTuple):
    matcher: PatternMatcher
    uses: I64
    """How many steps use each node's set. A set that none uses is counted and dropped."""
    wanted: I64
    """Whether each node's size has to be counted."""
    schedule: I64
    """The number of nodes to evaluate in each shard, and then those nodes."""
    offsets: I64
    """Each word's record in the current shard, or -1."""
    sets: list[Units]
    sizes: I64
    """Each wanted node's size, summed over the shards so far."""


def start(request: Request, memory: Memory, keeps_sets: int) -> Execution:
    """Link a request's plan, with nothing yet scheduled. The run is void if the arena is full."""
    target, work = request.target[0], memory.work
    work.used[0] = nodes = width = 0
    share = request.first_shard, request.stride
    program = link(request.plan, target.dictionary, memory.entries, work, share)
    cursors = open_cursors(program, target.dictionary, target.tokens, work)
    if not is_full(work):
        nodes, width = program.sizes[0], program.sizes[1] + 1
    has_bitmaps = keeps_sets * (nodes > _MANY_NODES)
    lists, bitmaps = (
        reserve_numbers(work, 3 * width),
        reserve_numbers(work, BITMAP_TABLE * has_bitmaps),
    )
    slots = Slots(lists, lists[width:], lists[2 * width :], bitmaps, has_bitmaps)
    sets = memory.sets[work.used[0] // _UNITS_BYTES + 1 :]
    reserve(work, _UNITS_BYTES * (nodes + 1))
    zeros = reserve_numbers(work, 3 * nodes)
    run = Execution(
        PatternMatcher(program, cursors, slots, work, request.stop),
        zeros,
        zeros[nodes:],
        reserve_numbers(work, nodes + 1),
        reserve_numbers(work, program.words),
        sets,
        zeros[2 * nodes :],
    )
    clear(zeros, 0 if is_full(work) else 3 * nodes)
    return run


def count_uses(run: Execution) -> None:
    """Add the uses that the wanted and the used steps make of their operands."""
    program = run.matcher.program
    for node in range(program.sizes[0] - 1, program.words - 1, -1):
        operation = program.operations[node]
        if (run.wanted[node] or run.uses[node]) and operation >= AND:
            for at in range(operand_count(program, node)):
                run.uses[operand_of(program, node, at)] += 1


def schedule(run: Execution) -> None:
    """List the nodes that are wanted or used, in order."""
    count = 0
    for node in range(run.matcher.program.sizes[0]):
        run.schedule[count + 1] = node
        count += run.wanted[node] or run.uses[node] > 0
    run.schedule[0] = count


def start_listing(request: Request, memory: Memory) -> Execution:
    """Start a run that keeps each query's set."""
    run = start(request, memory, 1)
    if not is_full(memory.work):
        for query in range(run.matcher.program.queries):
            run.uses[run.matcher.program.answers[query] >> 1] += 1
        count_uses(run)
        schedule(run)
    return run


def cost_of(target: Target, run: Execution, node: int) -> int:
    """Estimate the nanoseconds that a node takes in all shards."""
    program, shard = run.matcher.program, target.shards[0]
    operation, weight = program.operations[node], program.weights[node]
    visits, units = _VISIT_COST * target.shard_count, shard.units * target.shard_count
    if operation == WORD:
        # A frequent word's documents are stored as a bitmap.
        documents = program.entries[node].documents
        return visits + (4 * weight if shard.passage else documents * (DENSE * documents < units))
    if operation >= AND:
        return (visits + units // 256) * operand_count(program, node)
    if operation == PREFIX:
        return visits * (program.arguments[node] >> 32) + _READ_COST * weight
    cost = 2 * visits + _READ_COST * weight
    for at in range(operand_count(program, node)):
        operand = operand_of(program, node, at)
        if program.operations[operand] != ANY:
            cost += visits + min(_SEEK_COST * weight, _READ_COST * program.weights[operand])
            # The words of a prefix or an OR, and the parts of a NEAR, are all read.
            cost += (operand >= program.words) * (visits + program.weights[operand])
    if is_stored(program, node) and not target.is_sliced:
        # The commoner its words, the surer a bigram is to be stored.
        cost = min(cost, 4 * visits + target.tokens // 4000)
    return cost


def scheduled_cost(target: Target, run: Execution) -> int:
    """Estimate the nanoseconds that all scheduled nodes take."""
    cost = 0
    for at in range(run.schedule[0]):
        cost += cost_of(target, run, run.schedule[at + 1])
    return cost


def mark_stored(target: Target, run: Execution) -> None:
    """Mark the bigrams whose size alone is needed, and is likely to be stored in the shards."""
    program, shard = run.matcher.program, target.shards[0]
    if shard.bigrams_size and shard.passage <= 1:
        for node in range(program.words, program.sizes[0]):
            is_pair = program.operations[node] == SEQUENCE and operand_count(program, node) == 2
            if is_pair and not run.uses[node] and program.weights[node] * _RARE > target.tokens:
                last = max(operand_of(program, node, 0), operand_of(program, node, 1))
                program.arguments[node] = last < program.words


def is_stored(program: Program, node: int) -> bool:
    return program.operations[node] == SEQUENCE and program.arguments[node] != 0


def prefix_units(shard: Shard, number: int, matcher: PatternMatcher, node: int) -> Units:
    """Return the union of the sets of a prefix's words."""
    work, offsets, present, gathered = matcher.work, matcher.slots.offsets, 0, 0
    first, end = cursors_of(matcher.program, node)
    prefetch_addresses(matcher.cursors, first, end, number)
    for cursor in range(first, end):
        offsets[present] = offset = locate(matcher.cursors, cursor, number)
        present += offset >= 0
    if not present:
        return Units(LIST, 0, work.arena)
    for i in range(min(AHEAD, present)):
        prefetch_checked(shard.file, shard.records[offsets[i] :])
    clear(work.bits, bitmap_words(shard))
    for i in range(present):
        prefetch_checked(shard.file, shard.records[offsets[min(i + AHEAD, present - 1)] :])
        record = read_record(shard, offsets[i])
        if record.documents:
            add_to(shard, word_units(shard, record), work.bits, work.first)
        else:
            gathered += unpack(positions_of(shard, record), work.second[gathered:])
    # The rare words' units are found all together, so that their cache misses overlap.
    set_bits(work.second, to_units(shard, work.second, gathered, work.second), work.bits)
    return Units(BITMAP, count_bits(work.bits, bitmap_words(shard)), as_bytes(work.bits))


def step_units(shard: Shard, number: int, run: Execution, node: int) -> Units:
    """Return a step's set, which may lie in the scratch."""
    program, work = run.matcher.program, run.matcher.work
    operation, operands = program.operations[node], program.operands[program.firsts[node] :]
    if operation == AND:
        return intersection(shard, run.sets, run.uses, operands, operand_count(program, node), work)
    if operation == OR:
        return union(shard, run.sets, run.uses, operands, operand_count(program, node), work)
    if operation == PREFIX:
        return prefix_units(shard, number, run.matcher, node)
    count = NOT_STORED
    if is_stored(program, node):
        first = locate(run.matcher.cursors, operands[0] >> 1, number)
        count = stored_count(shard, first, locate(run.matcher.cursors, operands[1] >> 1, number))
    if count == NOT_STORED:
        count = match_leaf(shard, number, run.matcher, node, anywhere(work))
        count = to_units(shard, work.result, count, work.result)
    return Units(LIST, count, as_bytes(work.result))


def prefetch_operands(shard: Shard, number: int, run: Execution, node: int, stage: int) -> None:
    """Ask for a step's records, or at stage 1 their lists. A rare word costs most to fetch."""
    program = run.matcher.program
    is_boolean = program.operations[node] >= AND
    for at in range(min(operand_count(program, node), 4)):
        word = operand_of(program, node, at)
        if word >= program.words or program.operations[node] == PREFIX:
            continue
        if is_boolean:
            prefetch(run.sets[word].data[64 * stage :])
            continue
        offset = locate(run.matcher.cursors, word, number)
        if offset >= 0 and not stage:
            prefetch_checked(shard.file, shard.records[offset:])
        elif offset >= 0 and not is_stored(program, node) and not is_near(program, node):
            record = read_header(shard, offset)
            prefetch_checked(shard.file, record.positions)
            prefetch_rest(shard.file, record.positions, 2 * record.occurrences)
            for line in range(64, min(3 * record.occurrences + 64, 1024), 64):
                prefetch(record.positions[line:])


def evaluate(shard: Shard, number: int, run: Execution) -> None:
    """Work out every scheduled node in one shard, unless it is stopped or the arena fills."""
    program, work, stop = run.matcher.program, run.matcher.work, run.matcher.stop
    count, nodes, words = run.schedule[0], run.schedule[1:], 0
    clear(run.matcher.slots.bitmaps, BITMAP_TABLE * run.matcher.slots.has_bitmaps)
    while words < count and nodes[words] < program.words:
        run.offsets[words] = locate(run.matcher.cursors, nodes[words], number)
        words += 1
    for at in range(min(AHEAD, words)):
        prefetch_checked(shard.file, shard.records[max(run.offsets[at], 0) :])
    for at in range(count):
        node = nodes[at]
        if at < words:
            ahead = max(run.offsets[min(at + AHEAD, words - 1)], 0)
            prefetch_checked(shard.file, shard.records[ahead:])
            if at + AHEAD // 2 < words and run.offsets[at + AHEAD // 2] >= 0:
                prefetch_listing(shard, run.offsets[at + AHEAD // 2])
            units = Units(LIST, 0, work.arena)
            if run.offsets[at] >= 0:
                units = word_units(shard, read_record(shard, run.offsets[at]))
            is_kept = run.wanted[node] and run.uses[node] and units.form == PACKED_POSITIONS
        else:
            for stage in range(2):
                if at + 4 - 2 * stage < count:
                    prefetch_operands(shard, number, run, nodes[at + 4 - 2 * stage], stage)
            units, is_kept = step_units(shard, number, run, node), run.uses[node] > 0
        run.sets[node] = units = keep(shard, units, work, 0, run.uses[node]) if is_kept else units
        if run.wanted[node]:
            run.sizes[node] += in_slice(shard, units, work).size
        if stop[0]:
            return


def phrases_for_a_pass(target: Target, run: Execution, out: I64) -> int:
    """List the phrases to count in one pass over the tokens, or none if postings are quicker."""
    program, count, edges, cost = run.matcher.program, 0, 0, 0
    for node in range(program.words, program.sizes[0]):
        is_counted = (
            program.operations[node] == SEQUENCE and run.wanted[node] and not run.uses[node]
        )
        if is_counted and fits_trie(program, node, edges):
            out[count] = node
            count, edges = count + 1, edges + operand_count(program, node) - 1
            cost += cost_of(target, run, node)
    return count if cost > target.pass_cost else 0


@kernel
def count_units(requests: list[Request], memories: list[Memory]) -> int:
    """Count each query in the request's shards. The output is 64-bit counts."""
    request, memory = requests[0], memories[0]
    target, work, run = request.target[0], memory.work, start(request, memory, 1)
    program, passage = run.matcher.program, target.shards[0].passage
    passed = reserve_numbers(work, 0 if is_full(work) else program.sizes[0])
    if is_full(work):
        return FULL
    for query in range(program.queries):
        node = program.answers[query] >> 1
        if node >= program.words or passage > 1 or target.is_sliced:
            run.wanted[node] = program.weights[node] > 0
        elif request.first_shard == 0:
            # The dictionary knows a word's documents and occurrences in all shards.
            run.sizes[node] = program.weights[node] if passage else program.entries[node].documents
    count_uses(run)
    mark_stored(target, run)
    phrases = phrases_for_a_pass(target, run, passed)
    for i in range(phrases):
        run.wanted[passed[i]] = 0
    schedule(run)
    if phrases and not request.has_streams:
        return NEEDS_STREAMS
    if scheduled_cost(target, run) + (target.pass_cost if phrases else 0) > request.patience:
        return TOO_SLOW

    base, total = work.used[0], 0
    for number in range(request.first_shard, target.shard_count, request.stride):
        shard, work.used[0] = target.shards[number], base
        total += shard.kept_units
        if shard.kept_units:
            evaluate(shard, number, run)
        if is_full(work):
            return FULL
    if phrases:
        work.used[0], before = base, 0
        trie = build_trie(program, passed, phrases, target.dictionary.words, work)
        if is_full(work):
            return FULL
        for number in range(request.first_shard, target.shard_count, request.stride):
            shard = target.shards[number]
            pass_over(shard, request.streams[number], trie, before, work, request.stop)
            before += shard.units
        for i in range(phrases):
            run.sizes[passed[i]] = trie.tallies[2 * program.arguments[passed[i]]]
    for query in range(program.queries):
        size = run.sizes[program.answers[query] >> 1]
        program.answers[query] = total - size if program.answers[query] & 1 else size
    memory.result[0] = address_of(program.answers) - address_of(work.arena)
    return program.queries


@kernel
def list_units(requests: list[Request], memories: list[Memory]) -> int:
    """List the units that match one query. The output is their 64-bit numbers in the index."""
    target, memory = requests[0].target[0], memories[0]
    work, run = memory.work, start_listing(requests[0], memory)
    out = reserve_numbers(work, 0)
    if is_full(work):
        return FULL
    if scheduled_cost(target, run) > requests[0].patience:
        return TOO_SLOW
    answer, found, first = run.matcher.program.answers[0], 0, 0
    memory.result[0] = work.used[0]
    for number in range(target.shard_count):
        shard = target.shards[number]
        if shard.kept_units:
            evaluate(shard, number, run)
            if run.matcher.stop[0]:
                return 0
            units = in_slice(shard, run.sets[answer >> 1], work)
            members, size = as_list(shard, units, work.first)
            # The output grows over this shard's sets, so its members move out of the way.
            copy_list(members, size, work.second)
            count = shard.kept_units - size if answer & 1 else size
            work.used[0] = memory.result[0] + 8 * (found + count)
            if is_full(work):
                return FULL
            if answer & 1:
                list_others(shard, work.second, size, first, out[found:])
            for i in range(0 if answer & 1 else size):
                out[found + i] = first + work.second[i]
            found += count
        first += shard.units
    return found


def list_others(shard: Shard, members: I32, size: int, first: int, out: I64) -> None:
    """List the slice's units that are not members, numbered from `first`."""
    found = i = 0
    for unit in range(shard.units):
        if i < size and members[i] == unit:
            i += 1
        elif shard.kept_units == shard.units or shard.unit_mask[unit >> 6] >> (unit & 63) & 1:
            out[found] = first + unit
            found += 1


@kernel
def list_spans(requests: list[Request], memories: list[Memory], ranges: I64, count: int) -> int:
    """List the matches of queries that are leaves, in ranges of whole documents.

    A range is a shard and two positions, and the shards ascend. The output is four 32-bit numbers
    for each match: its range, its query, its start and its end.
    """
    target, memory = requests[0].target[0], memories[0]
    work, matcher = memory.work, start(requests[0], memory, 0).matcher
    low = as_ints(reserve(work, 8))
    memory.result[0], found = work.used[0], 0
    for row in range(count):
        number, end = ranges[3 * row], ranges[3 * row + 2]
        shard = target.shards[number]
        for query in range(matcher.program.queries if shard.kept_units else 0):
            if is_full(work):
                return FULL
            node, low[0] = matcher.program.answers[query] >> 1, ranges[3 * row + 1]
            is_whole = end - low[0] == shard.tokens
            window = anywhere(work) if is_whole else Window(low, 1, 0, end - low[0] - 1)
            size = match_leaf(shard, number, matcher, node, window)
            size = keep_positions(shard, work.result, size)
            ends, out = (
                find_ends(shard, number, matcher, node, size),
                as_ints(reserve(work, 16 * size)),
            )
            for i in range(0 if is_full(work) else size):
                out[4 * i], out[4 * i + 1] = row, query
                out[4 * i + 2], out[4 * i + 3] = work.result[i], ends[i]
            found += size
    return FULL if is_full(work) else found
