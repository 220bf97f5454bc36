from measures import Ontology
from measures.ontology.concepts import Entry
from measures.ontology.store import pack


def ontology_of(concepts):
    """From {identifier: (labels, parents)}, so that concepts can share a label or have several."""
    entries = [Entry(name, labels, parents) for name, (labels, parents) in concepts.items()]
    return Ontology(pack(entries, checksum="0", language="en"), "toy")
