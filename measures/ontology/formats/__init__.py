"""One reader a format. A new one is a function from a path and `ReadOptions`, and a row here."""

import re
from pathlib import Path
from pkgutil import resolve_name

from corpus_engine.errors import InputError
from measures.ontology.concepts import ParsedOntology, ReadOptions
from measures.ontology.formats.opening import read_head

# The first reader whose pattern is found near the start of a file reads it. The rest are tables.
FORMATS = {
    "mesh:read_mesh": rb"(?s)\A\s*(?=<).*?<DescriptorRecordSet[\s>]",
    "lmf:read_lmf": rb"(?s)\A\s*(?=<).*?<LexicalResource[\s>]",
    "lmf:read_omw_table": rb"(?m)\A(?:#.*\n|\s)*+\d{8}-[nvars]\t(?:[\w*-]+:)?(?:lemma|def|exe)\b",
    "rdf:read_rdf_xml": rb"\A\s*<(?:[?!]|[\w.:-]+\s)",
    "obo:read_obo": rb"(?m)^(?:format-version:|\[(?:Term|Typedef)\]\s*$)",
    "rdf:read_turtle": rb"(?mi)^[ \t]*(?:@?(?:prefix\s+\S*:|base)\s*<"
    rb"|(?:<\S*>|_:\S+)\s+(?:<\S*>|a)[ \t]+\S)",
}
_ONTOLOGY_SUFFIXES = {".owl", ".rdf", ".rdfs", ".xml", ".ttl", ".nt", ".obo", ".ofn", ".omn"}
_ONTOLOGY_SUFFIXES |= {".owx", ".json", ".jsonld"}


def read_ontology(path: Path, options: ReadOptions) -> ParsedOntology:
    """Parse a file with the reader that its content calls for."""
    start = read_head(path)
    reader = next((name for name, sign in FORMATS.items() if re.search(sign, start)), None)
    if not reader and _ONTOLOGY_SUFFIXES.intersection(map(str.lower, path.suffixes[-2:])):
        raise InputError(
            f"{path} is not RDF/XML, Turtle, N-Triples, OBO, MeSH XML or WN-LMF. "
            "Save it as one of them."
        )
    parsed = resolve_name(f"{__name__}.{reader or 'table:read_table'}")(path, options)
    if not parsed.entries:
        imports = "".join(f"; {note}" for note in parsed.notes)
        raise InputError(f"{path} has no named class, property or concept{imports}.")
    return parsed
