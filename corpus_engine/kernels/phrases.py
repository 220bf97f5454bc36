"""Finds phrases, patterns and NEARs in a shard. A match is the position of its first token."""

from typing import NamedTuple

from corpus_engine.kernels import lists
from corpus_engine.kernels.elias_fano import CHUNK
from corpus_engine.kernels.interning import scramble
from corpus_engine.kernels.intrinsics import I32, I64, give_up
from corpus_engine.kernels.lists import ANYWHERE, SEEK_COST, Scratch, Window, anywhere, skip_to
from corpus_engine.kernels.postings import Shard
from corpus_engine.kernels.programs import ANY, NEAR, OR, SEQUENCE, Program
from corpus_engine.kernels.sets import ShardSets

STOPPED = 3
"""The reason with which a kernel gives up once another thread has set its stop flag."""
CACHED_WORDS = 1 << 10
_REACH = 8
"""The next slot is chosen among this many on either side, which keeps a long phrase linear."""
_LONG_PHRASE = 64
_MANY_WORDS = 16
_WILDCARD_WEIGHT = 1 << 60
_NO_END = (1 << 31) - 1


class CachedWord(NamedTuple):
    """A frequent word that a batch keeps searching, and that may get a bitmap of its positions."""

    offset: int
    """That of its record."""
    spent: int
    """The cost so far of searching its packed list."""
    bitmap: int
    """The bitmap's offset in the arena, or 0 while it has none."""


class Slots(NamedTuple):
    """The words that may stand at each place of a pattern, in one shard."""

    offsets: I64
    """The words' records, slot after slot."""
    bounds: I64
    """Where each slot's words start, and then where the last one's end. A wildcard has none."""
    waiting: I64
    """Room for a number for each slot."""
    cache: list[CachedWord]
    cache_size: int
    """`CACHED_WORDS`, or 0 for no cache."""


class SlotMatcher(NamedTuple):
    """Matches the pattern that is in `slots`."""

    shard: Shard
    slots: Slots
    work: Scratch

    def word_within(self, offset: int, window: Window, out: I32) -> int:
        """List a word's positions in a window, and return how many there are.

        In a batch, a word gets a bitmap of its positions once searching it has cost as much.
        """
        shard, cache, work = self.shard, self.slots.cache, self.work
        packed = shard.word_positions(offset)
        is_narrow = window.size != ANYWHERE and window.last - window.first < CHUNK
        if (
            is_narrow
            and self.slots.cache_size
            and packed.size > max(window.size, shard.tokens >> 12)
        ):
            at, words = scramble(offset) & CACHED_WORDS - 1, (shard.tokens >> 6) + 2
            held, spent, bitmap = cache[at]
            if not bitmap:
                spent = spent if held == offset else 0
                spent += min(packed.size, SEEK_COST * window.size) - window.size
                has_room = 2 * (work.used[0] + 8 * words) < work.capacity
                if spent > 2 * (words + packed.size) and has_room:
                    lists.set_bits(out, packed.unpack(out), work.reserve_zeros(words))
                    bitmap = work.used[0] - 8 * words
                held, cache[at] = offset, CachedWord(offset, spent, bitmap)
            if bitmap and held == offset:
                return window.filter_bitmap(work.arena[bitmap:], shard.tokens, out)
        return window.filter_packed(packed, work.marks, out)

    def slot_within(self, slot: int, window: Window, out: I32) -> int:
        """List the positions of any of a slot's words in a window, and return how many."""
        (offsets, bounds, _, _, _), work, tokens = self.slots, self.work, self.shard.tokens
        first, end = bounds[slot], bounds[slot + 1]
        # Many words are set against many anchors all together, and not one word at a time.
        is_deferred = end - first > _MANY_WORDS and window.size > tokens >> 11
        searched = anywhere(work) if is_deferred else window
        count = self.word_within(offsets[first], searched, out)
        merged, words, is_bitmap = 0, tokens + 63 >> 6, False
        for word in range(first + 1, end):
            found = self.word_within(offsets[word], searched, work.third)
            # Lists are merged until that has cost as much as a bitmap would.
            if merged > words and not is_bitmap:
                lists.clear(work.bits, words)
                lists.set_bits(out, count, work.bits)
                is_bitmap = True
            if is_bitmap:
                lists.set_bits(work.third, found, work.bits)
            elif found:
                count = work.merge_into(out, count, work.third, found)
                merged += count
        if is_bitmap:
            count = lists.list_bits(work.bits, words, out)
        return window.filter_list(out, count) if is_deferred else count

    def match_slots(self, length: int, window: Window, out: I32) -> int:
        """List the pattern's matches that start in a window, and return how many there are.

        It starts from the rarest slot, and lets the next rarest thin those positions, and so on.
        """
        shard, slots, work = self
        if length > shard.tokens:
            return 0
        for slot in range(length):
            occurrences = 0
            for word in range(slots.bounds[slot], slots.bounds[slot + 1]):
                occurrences += shard.read_record(slots.offsets[word]).occurrences
            slots.waiting[slot] = occurrences or _WILDCARD_WEIGHT
        anchors, count, first, last = window
        into, spare = work.first if length > 1 else out, work.second
        previous, has_searched = 0, False
        for step in range(length):
            slot = take_rarest(slots.waiting, step, length)
            if slots.bounds[slot + 1] == slots.bounds[slot]:
                continue
            if has_searched and length > _LONG_PHRASE and count * (length - step) > shard.tokens:
                anchors, previous = work.first, 0
                count = window.filter_list(anchors, self.scan_for_phrase(length))
                break
            around = Window(anchors, count, first + slot - previous, last + slot - previous)
            count = self.slot_within(slot, around, into)
            if not count or length == 1:
                return count
            anchors, into, spare = into, spare, into
            previous, first, last, has_searched = slot, 0, 0, True
        if not has_searched:
            anchors, count = into, window.list_below(shard.tokens, into)
        found = 0
        for i in range(count):
            out[found] = start = anchors[i] - previous
            found += start >= 0 and start + length <= shard.document_bounds(start)[1]
        return found

    def scan_for_phrase(self, length: int) -> int:
        """Put a plain phrase's starts in `work.first`, and return how many there are.

        This is Knuth–Morris–Pratt, which a phrase that repeats itself cannot slow.
        """
        shard, slots, work = self
        words, fallbacks, text = slots.offsets, slots.waiting, work.third
        for position in range(shard.tokens):
            text[position] = -1
        for slot in range(length):
            packed = shard.word_positions(words[slot])
            if text[packed.nth(0)] < 0:
                for i in range(packed.unpack(work.first)):
                    text[work.first[i]] = words[slot]
        fallbacks[0] = matched = found = 0
        for slot in range(1, length):
            fallbacks[slot] = matched = extend_match(words, fallbacks, matched, words[slot])
        matched = 0
        for position in range(shard.tokens):
            matched = extend_match(words, fallbacks, matched, text[position])
            if matched == length:
                work.first[found] = position + 1 - length
                found, matched = found + 1, fallbacks[length - 1]
        return found


def take_rarest(waiting: I64, step: int, length: int) -> int:
    """Return the slot to search at a step, given the slots' weights, and set its weight to 0."""
    slot = step - _REACH
    if slot < 0 or not waiting[slot]:
        slot = -1
        for i in range(max(0, step - _REACH), min(length, step + _REACH)):
            if waiting[i] and (slot < 0 or waiting[i] < waiting[slot]):
                slot = i
    waiting[slot] = 0
    return slot


def extend_match(words: I64, fallbacks: I64, matched: int, word: int) -> int:
    """Return how many of a phrase's words are matched after one more word of the text."""
    while matched and words[matched] != word:
        matched = fallbacks[matched - 1]
    return matched + (words[matched] == word)


def check_stop(stop: I64) -> None:
    """Give up if another thread has set the flag."""
    if stop[0]:
        give_up(STOPPED)


class LeafMatcher(NamedTuple):
    """Matches a program's leaves in one shard: its words, prefixes, sequences and NEARs."""

    sets: ShardSets
    slots: Slots
    program: Program
    stop: I64

    def match_leaf(self, node: int, window: Window) -> int:
        """Put a leaf's matches that start in a window in `work.result`, and return how many."""
        if self.program.graph.is_near(node):
            return self.match_near(node, window)
        return self.match_pattern(node, window, self.sets.work.result)

    def locate_words(self, node: int, out: I64) -> int:
        """List the records that the shard has of a word or a prefix, and return how many."""
        program, found = self.program, 0
        for cursor in range(program.first_cursors[node], program.first_cursors[node + 1]):
            out[found] = offset = program.cursors.locate(cursor, self.sets.shard.number)
            found += offset >= 0
        return found

    def match_pattern(self, node: int, window: Window, out: I32) -> int:
        """List the matches of a word, a prefix or a sequence that start in a window."""
        graph, slots = self.program.graph, self.slots
        length = graph.part_count(node, SEQUENCE)
        slots.bounds[0] = found = 0
        for at in range(length):
            slot = graph.part(node, SEQUENCE, at)
            if graph.operations[slot] != ANY:
                for choice in range(graph.part_count(slot, OR)):
                    found += self.locate_words(graph.part(slot, OR, choice), slots.offsets[found:])
                if found == slots.bounds[at]:
                    return 0
            slots.bounds[at + 1] = found
        if not window.size:
            return 0
        return SlotMatcher(self.sets.shard, slots, self.sets.work).match_slots(length, window, out)

    def match_near(self, node: int, window: Window) -> int:
        """Put a NEAR's matches in `work.result`, and return how many. The window cuts no document.

        Each side is an OR of patterns. The rarer side is found first, and the other only near it.
        """
        graph, work = self.program.graph, self.sets.work
        rarer, other = graph.operand(node, 0), graph.operand(node, 1)
        distance = graph.arguments[node]
        if max(rarer, other) < graph.words and self.never_meet(rarer, other):
            return 0
        rarer_leads, other_leads = True, graph.operations[node] == NEAR
        if self.program.weights[rarer] > self.program.weights[other]:
            rarer, other, rarer_leads, other_leads = other, rarer, other_leads, rarer_leads
        anchors = partners = found = longest = 0
        # The anchors are the rarer side's starts.
        for at in range(graph.part_count(rarer, OR)):
            part = graph.part(rarer, OR, at)
            count = self.match_pattern(part, window, work.result)
            anchors = work.merge_into(work.anchors, anchors, work.result, count)
            longest = max(longest, graph.part_count(part, SEQUENCE))
            check_stop(self.stop)
        # The partners are the other side's starts near them. Those that an anchor follows match.
        for at in range(graph.part_count(other, OR)):
            part = graph.part(other, OR, at)
            first = 1 - distance - graph.part_count(part, SEQUENCE) if other_leads else 1
            last = longest + distance - 1 if rarer_leads else -1
            count = self.match_pattern(part, Window(work.anchors, anchors, first, last), work.first)
            if other_leads:
                gap = self.gap_after(part, work.first, count, distance)
                found = self.add_followed(gap, work.anchors, anchors, found)
            partners = work.merge_into(work.partners, partners, work.first, count)
            check_stop(self.stop)
        # So do the anchors that a partner follows. That depends on the length of their pattern.
        for at in range(graph.part_count(rarer, OR) if rarer_leads and partners else 0):
            part, starts, count = graph.part(rarer, OR, at), work.anchors, anchors
            if part != rarer:
                close = Window(work.partners, partners, 1 - distance - longest, -1)
                starts, count = work.first, self.match_pattern(part, close, work.first)
            gap = self.gap_after(part, starts, count, distance)
            found = self.add_followed(gap, work.partners, partners, found)
        return found

    def never_meet(self, a: int, b: int) -> bool:
        """Return True if two rare words share no document, which is quick to learn."""
        sets, cursors = self.sets, self.program.cursors
        shard, work = sets.shard, sets.work
        first, second = cursors.locate(a, shard.number), cursors.locate(b, shard.number)
        if first < 0 or second < 0:
            return True
        one, other = shard.read_record(first), shard.read_record(second)
        if shard.passage or not 0 < one.documents * other.documents < shard.documents:
            return False
        units = sets.decode(sets.word_set(one), work.first)
        others = sets.decode(sets.word_set(other), work.second)
        return sets.narrow(units, others, 0, work.third).size == 0

    def gap_after(self, node: int, starts: I32, count: int, distance: int) -> Window:
        """Return where a partner may start after the matches of a pattern."""
        length = self.program.graph.part_count(node, SEQUENCE)
        return Window(starts, count, length, length + distance - 1)

    def add_followed(self, gap: Window, later: I32, count: int, found: int) -> int:
        """Add to `work.result` each anchor whose gap holds a later position of its document.

        The result had `found` positions, and this returns how many it has now.
        """
        shard, work = self.sets.shard, self.sets.work
        added = i = j = 0
        while i < gap.size and count:
            start = gap.anchors[i]
            j = skip_to(later, count, j, start + gap.first)
            if later[j] - start > gap.last:
                i = max(i + 1, skip_to(gap.anchors, gap.size, i, later[j] - gap.last))
            elif later[j] - start < gap.first:
                break
            else:
                work.second[added] = start
                added, i = added + (later[j] < shard.document_bounds(start)[1]), i + 1
        return work.merge_into(work.result, found, work.second, added)

    def find_ends(self, node: int, count: int) -> I32:
        """Return the position after a leaf's shortest match at each start in `work.result`."""
        graph, work, ends = self.program.graph, self.sets.work, self.sets.work.anchors
        length, is_near = graph.part_count(node, SEQUENCE), graph.is_near(node)
        for i in range(count):
            ends[i] = _NO_END if is_near else work.result[i] + length
        for side in range(2 if graph.operations[node] == NEAR else int(is_near)):
            earlier, later = graph.operand(node, side), graph.operand(node, 1 - side)
            for a in range(graph.part_count(earlier, OR)):
                part = graph.part(earlier, OR, a)
                size = self.match_pattern(part, Window(work.result, count, 0, 0), work.partners)
                gap = self.gap_after(part, work.partners, size, graph.arguments[node])
                for b in range(graph.part_count(later, OR)):
                    self.shorten_ends(gap, graph.part(later, OR, b), ends)
        return ends

    def shorten_ends(self, gap: Window, node: int, ends: I32) -> None:
        """Let each anchor's match end with a pattern's first match in its gap, if that is sooner.

        A partner in a later document cannot be the soonest, as each anchor has one in its own.
        """
        work, length = self.sets.work, self.program.graph.part_count(node, SEQUENCE)
        partners = self.match_pattern(node, gap, work.first)
        at = j = 0
        for i in range(gap.size if partners else 0):
            start = gap.anchors[i]
            while work.result[at] < start:
                at += 1
            j = skip_to(work.first, partners, j, start + gap.first)
            if gap.first <= work.first[j] - start <= gap.last:
                ends[at] = min(ends[at], work.first[j] + length)
