"""The ways to estimate information content: cumulative, from plain hits, intrinsic, from a file."""

import logging
import os
import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache, partial
from itertools import starmap
from pathlib import Path

import numpy as np

from corpus_engine import InputError
from corpus_engine.index.executors import check_cancelled
from corpus_engine.outputs import note_input
from corpus_engine.protocols import Source, TextSource
from corpus_engine.query import Term, spell
from corpus_engine.units import DOCUMENT
from measures import formulas
from measures.arrays import Floats, GroupBy, Ints, Mask, distinct
from measures.batch import Batch, Notes, notes_on
from measures.explanations import Step, count_step, ic_step, symbol
from measures.ontology import Ontology
from measures.ontology.concepts import PARTS_OF_SPEECH
from measures.queries import EVERYTHING, folded, forms_of
from measures.scorers.cooccurrence import explain_count
from measures.scorers.subsumers import Subsumption
from measures.settings import Settings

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
    def concept_hits(self) -> Floats:
        """The count of each concept. One that the batch does not need has the total."""

    @cached_property
    def sense_hits(self) -> Floats:
        """The count of each sense of the batch's terms."""
        return self.concept_hits[self.subsumption.senses.items]

    @cached_property
    def concept_ic(self) -> Floats:
        """The information content of each concept as a subsumer."""
        return formulas.ic(self.concept_hits, self.batch.source.total)

    @cached_property
    def sense_ic(self) -> Floats:
        """The information content of each sense of the batch's terms."""
        return self.concept_ic[self.subsumption.senses.items]

    @cached_property
    def has_gaps(self) -> bool:
        """Whether the source failed to give any count that the estimate needs."""
        with np.errstate(all="ignore"):
            return bool(np.isnan(self.concept_ic).any() or np.isnan(self.sense_ic).any())

    @property
    def are_seen(self) -> Mask:
        """By pair, false if the estimate counts the terms themselves and lacks hits of one."""
        return np.ones(len(self.batch), dtype=bool)

    @property
    def are_unseen(self) -> Mask:
        """By pair, true if the estimate counts the terms themselves and one has no hit."""
        return ~self.are_seen

    def notes(self) -> Notes:
        """Yield by pair which counts are 0, missing or in doubt."""
        yield from ()

    def explain_counts(self, row: int, ic: Mapping[str, float]) -> Iterator[Step]:
        """Yield the subsumer in a row of `Subsumption.common`, and the counts behind its `ic`."""
        return self.subsumption.explain_row(row)

    def explain_ic(self, ic: Mapping[str, float]) -> Iterator[Step]:
        """Yield where each parameter of the formula, such as `ic_a`, has its value from."""
        yield Step("total", "N", self.batch.source.total)
        yield from starmap(ic_step, ic.items())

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
        self._terms = self.subsumption.term_counts
        labels, self._names = self.subsumption.subsumer_labels()
        self._labels = batch.counts.ask(labels.items)
        self._by_subsumer = GroupBy(labels.owners, len(labels.sizes))

    @cached_property
    def concept_hits(self) -> Floats:
        """For each subsumer the count of its rarest label that has hits, or 0 if none has."""
        rarest = np.nan_to_num(self._by_subsumer.best(self._label_hits, lowest=True))
        rarest[self._by_subsumer.any(np.isnan(self.batch.counts.hits(self._labels)))] = np.nan
        return self._by_concept(self.subsumption.subsumers, rarest)

    @cached_property
    def sense_hits(self) -> Floats:
        """For each sense, the count of its term."""
        return self._terms.hits[self.subsumption.senses.owners]

    @cached_property
    def sense_ic(self) -> Floats:
        """For each sense, the information content of its term."""
        return formulas.ic(self.sense_hits, self.batch.source.total)

    @property
    def are_seen(self) -> Mask:
        """By pair, whether both terms have hits."""
        return self._terms.are_seen

    @property
    def are_unseen(self) -> Mask:
        """By pair, whether either term is known to have no hit."""
        return self._terms.are_unseen

    def notes(self) -> Notes:
        """Yield by pair which term has no hit, and what the source said of any count."""
        yield from self._terms.notes()
        common, remarks = self.subsumption.common, self.batch.counts.remarks(self._labels)
        concepts = self.subsumption.subsumers[self._by_subsumer.groups]
        yield from notes_on(common.subsumer, ((concepts[at], r) for at, r in remarks), common.pair)

    def explain_counts(self, row: int, ic: Mapping[str, float]) -> Iterator[Step]:
        """Yield a row's subsumer, and the counts of the two terms and of its rarest label."""
        common = self.subsumption.common
        place = int(np.searchsorted(self.subsumption.subsumers, common.subsumer[row]))
        rarest = self._by_subsumer.best_row(self._label_hits, place, lowest=True)
        yield from self.subsumption.explain_row(row, "" if rarest is None else self._names[rarest])
        yield from self._terms.explain(common.pair[row])
        if rarest is not None and self._labels[rarest] != EVERYTHING:
            yield explain_count(self.batch.counts, "l", self._labels[rarest])

    @cached_property
    def _label_hits(self) -> Floats:
        """The count of each label, with `nan` for 0, so that an unseen one is never the rarest."""
        hits = self.batch.counts.hits(self._labels)
        return np.where(hits > 0, hits, np.nan)


class CumulativeIC(ICEstimate):
    """Resnik's estimate: the units that hold a label of the concept or of any concept under it."""

    when_unusable = "the corpus has no label at or under the concepts in the formula"

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self._counts = batch.carried(ConceptCounts)

    @cached_property
    def concept_hits(self) -> Floats:
        """The counts of the senses and subsumers of the pairs that can be scored."""
        found = self.subsumption
        terms = distinct(np.stack([found.left, found.right])[:, found.are_placed].ravel())
        concepts = distinct(np.concatenate([found.senses.members(terms)[1], found.subsumers]))
        concepts = concepts[concepts != found.root]
        return self._by_concept(concepts, self._counts.hits(concepts.tolist()))

    def notes(self) -> Notes:
        """Yield by pair what the source said of its concepts' counts."""
        for concepts in self._concepts.values():
            yield from notes_on(concepts, self._counts.notes.items(), self.subsumption.common.pair)

    def explain_counts(self, row: int, ic: Mapping[str, float]) -> Iterator[Step]:
        """Yield a row's subsumer, and the count of each concept in the formula."""
        yield from self.subsumption.explain_row(row)
        for letter, concepts in self._concepts.items():
            concept = int(concepts[row])
            if f"ic_{letter}" in ic and concept != self.subsumption.root:
                counted = f"any label at or under {self.subsumption.ontology.id(concept)}"
                hits = float(self.concept_hits[concept])
                yield count_step(letter, counted, hits, self._counts.query_text(concept))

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

    def __init__(self, source: Source, settings: Settings) -> None:
        ontology = settings.hierarchy
        self._source, self._ontology, self._settings = source, ontology, settings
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
            self._ask(new)
        return np.array([self._hits[concept] for concept in concepts], dtype=float)

    def query_text(self, concept: int) -> str:
        """Return the query for a concept, or "" if it is too long to show."""
        # A record has the concept's count, but not the stems of its labels.
        lacks_stems = self._settings.forms == "stemmed" and not isinstance(self._source, TextSource)
        if self._sizes[concept] >= _MOST_SHOWN or lacks_stems:
            return ""
        texts = self._label_forms(self._ontology.taxonomy.descendants(concept), self._source)
        return spell((frozenset(texts),), self._source.token_rule) if texts else ""

    def _ask(self, concepts: list[int]) -> None:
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
        texts = self._label_forms([each for each in below if each not in known], source)
        texts.update(*(known[each] for each in below if each in known))
        # `dog` finds all that `dog collar` does, and in a whole document so does `collar`.
        # An older record lists the whole OR, so nothing is left out for a table.
        phrases = [text for text in texts if " " in text] if source.holds_all else []
        covering = None if source.unit == DOCUMENT else 1
        texts -= {text for text in phrases if not texts.isdisjoint(text.split(" ")[:covering])}
        known[concept] = frozenset(texts)
        return known[concept]

    def _label_forms(self, concepts: list[int], source: Source) -> set[str]:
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
    def concept_hits(self) -> Floats:
        """All `nan`, as nothing is counted."""
        return np.full(self.subsumption.root + 1, np.nan)

    @cached_property
    def concept_ic(self) -> Floats:
        """The information content of each concept, from the number of concepts under it."""
        return np.append(intrinsic_ic(self.subsumption.ontology), 0.0)

    def explain_ic(self, ic: Mapping[str, float]) -> Iterator[Step]:
        """Yield each parameter's value, with the name of the estimate or its file."""
        for name, value in ic.items():
            yield Step("ic", f"{symbol(name)}, {Path(self.batch.settings.ic).name}", value)


class FileIC(IntrinsicIC):
    """An `ic-*.dat` file of WordNet::Similarity, such as NLTK ships in `wordnet_ic`."""

    when_unusable = "the information-content file counts none of the concepts in the formula"

    @cached_property
    def concept_ic(self) -> Floats:
        """The information content of each concept, from the file's counts."""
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
