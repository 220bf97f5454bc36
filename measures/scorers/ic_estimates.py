"""The ways to estimate information content: cumulative, from plain hits, intrinsic, from a file."""

import logging
import os
import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np

from corpus_engine import InputError
from corpus_engine.index.executors import check_cancelled
from corpus_engine.outputs import note_input
from corpus_engine.protocols import Source, TextSource
from corpus_engine.query import Term, spell
from corpus_engine.units import DOCUMENT
from measures import formulas
from measures.arrays import Floats, Ints, Mask, best_of, distinct, winner
from measures.batch import Batch, Notes, Step, notes_on
from measures.counts import EVERYTHING, folded, forms_of
from measures.explanations import symbol
from measures.ontology import Ontology
from measures.ontology.concepts import PARTS_OF_SPEECH
from measures.scorers.counts import count_step, ic_step
from measures.scorers.subsumers import Subsumption

_MOST_SHOWN = 100
"""The descendants from which a concept's query is too long to show."""
_SLOW_FROM = 20_000
"""The number of concepts whose forms take long enough to tell the user."""
_IC_LINE = re.compile(r"(\d{1,9})([nv])\s+(\d+\.?\d*(?:e[-+]?\d+)?)(\s+root)?", re.IGNORECASE)


class ICEstimate(ABC):
    """Information content in a batch: inf for a count of 0, and `nan` for a missing one.

    Arrays by concept end with the unnamed root. Those by sense follow `Subsumption.senses.items`.
    """

    when_unusable: str
    """The note for a pair whose every concept has a count of 0."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self.subsumption = batch, batch.shared(Subsumption)

    @cached_property
    @abstractmethod
    def subsumer_hits(self) -> Floats:
        """By concept. One that the batch does not need has the total."""

    @cached_property
    def sense_hits(self) -> Floats:
        return self.subsumer_hits[self.subsumption.senses.items]

    @cached_property
    def of_subsumers(self) -> Floats:
        return formulas.ic(self.subsumer_hits, self.batch.source.total)

    @cached_property
    def of_senses(self) -> Floats:
        return self.of_subsumers[self.subsumption.senses.items]

    @cached_property
    def has_gaps(self) -> bool:
        with np.errstate(all="ignore"):
            return bool(np.isnan(self.of_subsumers).any() or np.isnan(self.of_senses).any())

    @property
    def are_seen(self) -> Mask:
        """By pair, false if the estimate counts the terms themselves and lacks hits of one."""
        return np.ones(len(self.batch), dtype=bool)

    @property
    def are_unseen(self) -> Mask:
        return ~self.are_seen

    def label(self, row: int) -> str:
        """Return the label that was counted for a row of the common subsumers, if just one was."""
        return ""

    def notes(self) -> Notes:
        yield from ()

    def explain_counts(self, row: int, numbers: Mapping[str, float]) -> Iterator[Step]:
        yield from ()

    def explain_ic(self, numbers: Mapping[str, float]) -> Iterator[Step]:
        yield Step("total", "N", self.batch.source.total)
        for name, value in numbers.items():
            yield ic_step(name, value)

    def _by_concept(self, concepts: Ints, hits: Floats) -> Floats:
        """Return hits for every concept, with the total for those that are not given."""
        table = np.full(self.subsumption.root + 1, float(self.batch.source.total))
        table[concepts] = hits
        return table


class HitIC(ICEstimate):
    """A term's own count, and for a subsumer that of its rarest label."""

    when_unusable = "the corpus has no label of any common subsumer"

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self._own, subsumers = self.subsumption.term_counts, self.subsumption.subsumers
        labels, self._names = self.subsumption.subsumer_terms()
        self._owners, self._terms = labels.members(np.arange(len(subsumers)))
        self._concepts = subsumers[self._owners]
        batch.counts.ask(self._terms)

    @cached_property
    def subsumer_hits(self) -> Floats:
        subsumers = self.subsumption.subsumers
        rarest = best_of(self._label_hits, self._owners, len(subsumers), lowest=True)
        rarest[np.isnan(rarest)] = 0
        rarest[self._owners[np.isnan(self.batch.counts.hits(self._terms))]] = np.nan
        return self._by_concept(subsumers, rarest)

    @cached_property
    def sense_hits(self) -> Floats:
        return np.repeat(self._own.hits, np.diff(self.subsumption.senses.bounds))

    @cached_property
    def of_senses(self) -> Floats:
        return formulas.ic(self.sense_hits, self.batch.source.total)

    @property
    def are_seen(self) -> Mask:
        return self._own.are_seen

    @property
    def are_unseen(self) -> Mask:
        return self._own.are_unseen

    def label(self, row: int) -> str:
        at = self._rarest(row)
        return "" if at is None else self._names[at]

    def notes(self) -> Notes:
        yield from self._own.notes()
        common, remarks = self.subsumption.common, self.batch.counts.remarks(self._terms)
        by_concept = ((self._concepts[at], remark) for at, remark in remarks)
        yield from notes_on(common.subsumer, by_concept, common.pair)

    def explain_counts(self, row: int, numbers: Mapping[str, float]) -> Iterator[Step]:
        yield from self._own.explain(self.subsumption.common.pair[row])
        if (at := self._rarest(row)) is not None and self._terms[at] != EVERYTHING:
            yield count_step(self.batch.counts, "l", int(self._terms[at]))

    @cached_property
    def _label_hits(self) -> Floats:
        hits = self.batch.counts.hits(self._terms)
        return np.where(hits > 0, hits, np.nan)

    def _rarest(self, row: int) -> int | None:
        """Return the place in `_terms` of the rarest label of a row's subsumer."""
        subsumer = self.subsumption.common.subsumer[row]
        return winner(self._label_hits, self._concepts, subsumer, lowest=True)


class CumulativeIC(ICEstimate):
    """Resnik's estimate: the units that hold a label of the concept or of any concept under it."""

    when_unusable = "the corpus has no label at or under the concepts in the formula"

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        if ConceptCounts not in batch.handed_on:
            batch.handed_on[ConceptCounts] = ConceptCounts(batch, self.subsumption.ontology)
        self._counts: ConceptCounts = batch.handed_on[ConceptCounts]

    @cached_property
    def subsumer_hits(self) -> Floats:
        found = self.subsumption
        terms = distinct(np.stack([found.left, found.right])[:, found.are_placed].ravel())
        concepts = distinct(np.concatenate([found.senses.members(terms)[1], found.subsumers]))
        concepts = concepts[concepts != found.root]
        return self._by_concept(concepts, self._counts.hits(concepts.tolist()))

    def notes(self) -> Notes:
        for concepts in self._concepts.values():
            yield from notes_on(concepts, self._counts.notes.items(), self.subsumption.common.pair)

    def explain_counts(self, row: int, numbers: Mapping[str, float]) -> Iterator[Step]:
        for letter, concepts in self._concepts.items():
            concept = int(concepts[row])
            if f"ic_{letter}" in numbers and concept != self.subsumption.root:
                hits, name = self.subsumer_hits[concept], self.subsumption.ontology.id(concept)
                text = f"{symbol(f'h_{letter}')}: any label at or under {name}"
                value = float(hits) if np.isnan(hits) else int(hits)
                yield Step("count", text, value, self._counts.spelled(concept))

    @cached_property
    def _concepts(self) -> dict[str, Ints]:
        """By letter of the formula, its concept in each row of the common subsumers."""
        common, senses = self.subsumption.common, self.subsumption.senses.items
        return {"a": senses[common.a], "b": senses[common.b], "l": common.subsumer}


class ConceptCounts:
    """The hits of the OR of all labels at or under a concept, each counted once in a run.

    Near WordNet's root such an OR has 100,000 labels. So it is asked for by a name, under which a
    record holds its count and an index caches it.
    """

    def __init__(self, batch: Batch, ontology: Ontology) -> None:
        self._source, self._ontology, self._settings = batch.source, ontology, batch.settings
        self._sizes = ontology.taxonomy.descendant_counts
        # One file, and so one checksum, gives another hierarchy if other columns are read.
        shape = zlib.crc32(self._sizes.astype("<i4").tobytes())
        forms = self._settings.forms
        if forms == "stemmed":
            forms += f"-{self._settings.language}"
        self._prefix = f"under:{ontology.checksum[:12]}-{shape:08x}:{ontology.language}:{forms}"
        self._hits: dict[int, float] = {}
        self.notes: dict[int, str] = {}
        """By concept, why its count is missing or in doubt."""

    def hits(self, concepts: list[int]) -> Floats:
        """Return the count of each concept, asking the source for those that are new."""
        if new := [concept for concept in concepts if concept not in self._hits]:
            self._count(new)
        return np.array([self._hits[concept] for concept in concepts], dtype=float)

    def spelled(self, concept: int) -> str:
        """Return the query for a concept, or "" if it is too long to show."""
        # A record has the concept's count, but not the stems of its labels.
        lacks_stems = self._settings.forms == "stemmed" and not isinstance(self._source, TextSource)
        if self._sizes[concept] >= _MOST_SHOWN or lacks_stems:
            return ""
        texts = self._texts(self._ontology.taxonomy.descendants(concept), self._source)
        return spell((frozenset(texts),), self._source.token_rule) if texts else ""

    def _count(self, concepts: list[int]) -> None:
        """Ask for the smaller concepts first, so that the larger ones reuse their unions."""
        # A query cannot be empty, and a concept with no label at or under it has no hit.
        self._hits |= dict.fromkeys(concepts, 0.0)
        asked = sorted(filter(self._has_label, concepts), key=self._sizes.item)
        unions: dict[int, frozenset[str]] = {}
        terms = {
            f"{self._prefix}:{self._ontology.id(c)}": partial(self._union, c, unions) for c in asked
        }
        hits, notes = self._source.count_named(terms)
        self._hits.update(zip(asked, hits.tolist(), strict=True))
        self.notes |= {asked[at]: note for at, note in notes.items()}

    def _has_label(self, concept: int) -> bool:
        """Return whether there is anything to count at or under a concept."""
        below = self._ontology.taxonomy.descendants
        return bool(self._labels([concept]) or self._labels(below(concept)))

    def _union(self, concept: int, known: dict[int, frozenset[str]], source: Source) -> Term:
        """Return the texts to count for a concept, reusing and adding to those in `known`."""
        check_cancelled()
        children, below, seen = self._ontology.taxonomy.children, [concept], {concept}
        for each in below:
            if each not in known:
                new = [child for child in children(each) if child not in seen]
                seen.update(new)
                below += new
        texts = self._texts([each for each in below if each not in known], source)
        texts.update(*(known[each] for each in below if each in known))
        # `dog` finds all that `dog collar` does, and in a whole document so does `collar`.
        # An older record lists the whole OR, so nothing is left out for a table.
        phrases = [text for text in texts if " " in text] if source.holds_all else []
        covering = None if source.unit == DOCUMENT else 1
        texts -= {text for text in phrases if not texts.isdisjoint(text.split(" ")[:covering])}
        known[concept] = frozenset(texts)
        return known[concept]

    def _texts(self, concepts: list[int], source: Source) -> set[str]:
        """Return the labels of some concepts, with their forms."""
        labels = self._labels(concepts)
        find_forms = forms_of(self._settings.forms, source, self._settings.language)
        if find_forms and len(concepts) >= _SLOW_FROM:
            logging.getLogger("hitcount").info(
                f"finding the forms of {len(labels):,} labels; an index's count of them is kept"
            )
        return labels.union(*find_forms(sorted(labels))) if find_forms else labels

    def _labels(self, concepts: list[int]) -> set[str]:
        """Return the labels of some concepts, as the source would count them."""
        rule, labels = self._source.token_rule, self._ontology.labels
        return {folded(label, rule) for concept in concepts for label in labels(concept)} - {""}


class IntrinsicIC(ICEstimate):
    """An estimate from the taxonomy's shape, which needs no corpus."""

    when_unusable = "the concepts in the formula have no information content"

    @cached_property
    def subsumer_hits(self) -> Floats:
        return np.full(self.subsumption.root + 1, np.nan)

    @cached_property
    def of_subsumers(self) -> Floats:
        return np.append(intrinsic_ic(self.subsumption.ontology), 0.0)

    def explain_ic(self, numbers: Mapping[str, float]) -> Iterator[Step]:
        for name, value in numbers.items():
            yield Step("ic", f"{symbol(name)}, {Path(self.batch.settings.ic).name}", value)


class FileIC(IntrinsicIC):
    """An `ic-*.dat` file of WordNet::Similarity, such as NLTK ships in `wordnet_ic`."""

    when_unusable = "the information-content file counts none of the concepts in the formula"

    @cached_property
    def of_subsumers(self) -> Floats:
        name, ontology = os.fspath(self.batch.settings.ic), self.subsumption.ontology
        if not ontology.is_wordnet:
            raise InputError(
                f"{name} counts WordNet's synsets, not the concepts of {ontology.name}. "
                'Try `ic="cumulative"` or `ic="intrinsic"`.'
            )
        note_input(name)
        return np.append(_file_ic(name, Path(name).expanduser().read_bytes(), ontology), 0.0)


@lru_cache(maxsize=4)
def intrinsic_ic(ontology: Ontology) -> Floats:
    """Return Seco, Veale and Hayes's IC by concept: 1 for a leaf, 0 above all of its kind."""
    sizes = np.full(len(ontology), len(ontology))
    for pos in PARTS_OF_SPEECH if ontology.is_wordnet else ():
        concepts = ontology.concepts(pos=pos)
        sizes[concepts] = len(concepts)
    return 1 - np.log(ontology.taxonomy.descendant_counts + 1.0) / np.log(np.maximum(sizes, 2))


@lru_cache(maxsize=1)
def _file_ic(name: str, content: bytes, ontology: Ontology) -> Floats:
    """Return a file's IC by concept, in bits: inf for a concept that it does not count."""
    counts, totals = _parse_ic_file(name, content)
    ic = np.full(len(ontology), np.inf)
    for pos, by_offset in counts.items():
        concepts = ontology.concepts(pos=pos)
        offsets = ontology.offsets[concepts].tolist()
        if strangers := by_offset.keys() - offsets:
            raise InputError(
                f"{name} is for another version of WordNet: {ontology.name} has no synset "
                f"{min(strangers)}{pos}."
            )
        if totals[pos]:
            hits = np.array([by_offset.get(offset, 0.0) for offset in offsets])
            ic[concepts] = formulas.ic(hits, totals[pos])
    return ic


def _parse_ic_file(
    name: str, content: bytes
) -> tuple[dict[str, dict[int, float]], dict[str, float]]:
    """Return by part of speech the count of each offset, and the total of the roots."""
    counts: dict[str, dict[int, float]] = {"n": {}, "v": {}}
    totals = dict.fromkeys(counts, 0.0)
    for number, line in enumerate(content.decode("utf-8-sig", "replace").splitlines(), 1):
        if match := _IC_LINE.fullmatch(line.strip()):
            pos = match[2].lower()
            counts[pos][int(match[1])] = float(match[3])
            totals[pos] += float(match[3]) if match[4] else 0
        elif line.strip() and not line.startswith("wnver"):
            raise InputError(
                f"{name}, line {number}: expected a synset and a count, as in 1930n 85."
            )
    if not any(totals.values()):
        raise InputError(f"{name} has no line marked ROOT, so it is not a whole ic-*.dat file.")
    return counts, totals
