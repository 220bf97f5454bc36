"""MeSH descriptor XML, as the US National Library of Medicine publishes it."""

from pathlib import Path
from typing import Any

from measures.ontology.concepts import Entry, ParsedOntology, ReadOptions, ordered_labels
from measures.ontology.formats.opening import open_for_parsing, xml_batches

_PREFIXES = {"mesh": "http://id.nlm.nih.gov/mesh/"}


def read_mesh(path: Path, options: ReadOptions) -> ParsedOntology:
    """Read the descriptors, each below the nearest one above each of its tree numbers."""
    with open_for_parsing(path) as file:
        records = (
            record
            for batch in xml_batches(file)
            for record in batch.iterfind("DescriptorRecord[DescriptorUI]")
        )
        found = {
            entry.id: (entry, tree_numbers)
            for entry, tree_numbers in map(_parse_descriptor, records)
        }
    ids = {number: id for id, (_, numbers) in found.items() for number in numbers}
    entries = [
        entry._replace(parents=[nearest_above(number, ids) for number in numbers])
        for entry, numbers in found.values()
    ]
    return ParsedOntology(entries, _PREFIXES, [])


def _parse_descriptor(record: Any) -> tuple[Entry, list[str]]:
    """Return a descriptor with no parents yet, and its tree numbers."""

    def texts(path: str) -> list[str]:
        """Return the text of each element at a path within the record."""
        return [element.text.strip() for element in record.iterfind(path) if element.text]

    id, tree_numbers = record.findtext("DescriptorUI").strip(), texts("TreeNumberList/TreeNumber")
    terms = texts("DescriptorName/String") + texts("ConceptList/Concept/TermList/Term/String")
    # The terms of a concept that is not the preferred one are narrower, broader or related.
    loose = texts("ConceptList/Concept[@PreferredConceptYN='N']/TermList/Term/String")
    known = {term.casefold(): term for term in terms}
    natural = {term: _natural_order(term, known) for term in terms}
    preferred, *others = [label for term, label in natural.items() if term not in loose] or [""]
    # In capitals, `Ontology.identify` finds them in any case.
    other_spellings = [
        term.upper() for term, label in natural.items() if term != label or term in loose
    ]
    related = texts("SeeRelatedList/SeeRelatedDescriptor/DescriptorReferredTo/DescriptorUI")
    notes = texts("ConceptList/Concept[@PreferredConceptYN='Y']/ScopeNote")
    return Entry(
        id,
        ordered_labels(preferred, others),
        definition=" ".join(notes),
        links=[("related", other) for other in related],
        aliases=[_PREFIXES["mesh"] + id, f"MESH:{id}", *tree_numbers, *other_spellings],
        related_labels=ordered_labels("", map(natural.__getitem__, loose)),
    ), tree_numbers


def _natural_order(term: str, known: dict[str, str]) -> str:
    """Return a term such as `Arthritis, Rheumatoid` in natural word order, if MeSH has it so."""
    if ", " not in term:
        return term
    parts = term.casefold().split(", ")
    orders = (parts[::-1], parts[1:] + parts[:1], parts[-1:] + parts[:-1], parts)
    return next(filter(None, (known.get(" ".join(order)) for order in orders)), term)


def nearest_above(tree_number: str, names: dict[str, str]) -> str:
    """Return the name of the nearest tree number above one, or "". An extract may lack some."""
    while tree_number := tree_number.rpartition(".")[0]:
        if tree_number in names:
            return names[tree_number]
    return ""
