"""OWL, RDFS and SKOS, in RDF/XML, Turtle or N-Triples."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from lxml import etree
from pyoxigraph import BlankNode, Literal, NamedNode, QuadParser, RdfFormat, parse

from corpus_engine.errors import InputError
from measures.ontology.concepts import (
    Entry,
    ParsedOntology,
    ReadOptions,
    aliases_of_iri,
    import_notes,
    is_english,
    label_from_name,
    local_name,
    ordered_labels,
)
from measures.ontology.formats.opening import open_as_utf8, open_for_parsing, xml_batches
from measures.ontology.taxonomy import breadth_first

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
# Not the file's own address: equal files must give equal ontologies, wherever they lie.
_BASE = "file:///ontology"
EXACT, DIALECT, UNTAGGED = range(3)
"""How well a text's language fits the wanted one, from best to worst."""


def _parse_triples(content: Any, format: RdfFormat) -> QuadParser:
    """Parse triples leniently, because published ontologies have IRIs that are not valid."""
    return parse(content, format, base_iri=_BASE, lenient=True)


def _is_blank(node: str) -> bool:
    """Return whether a node is anonymous."""
    return node.startswith("_:")


class _Graph:
    """RDF triples, by predicate and subject, with the text of one language."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.nodes: dict[str, dict[str, list[str]]] = defaultdict(dict)
        """The objects that are no literals."""
        self.texts: dict[str, dict[str, list[tuple[int, str]]]] = defaultdict(dict)
        """Each text with how well its language fits: EXACT, DIALECT or UNTAGGED."""
        self.fits: dict[str | None, int | None] = {None: UNTAGGED}
        """Every language tag in the file, with its fit if it has one."""

    def add(self, quads: Iterable[Any]) -> None:
        """Add Oxigraph's triples, less any text in another language."""
        for quad in quads:
            subject, value = quad.subject, quad.object
            name = subject.value if type(subject) is NamedNode else str(subject)
            if type(value) is Literal:
                if (fit := self._fit(value.language)) is not None:
                    self.texts[quad.predicate.value].setdefault(name, []).append((fit, value.value))
            elif type(value) in (NamedNode, BlankNode):
                target = value.value if type(value) is NamedNode else str(value)
                self.nodes[quad.predicate.value].setdefault(name, []).append(target)

    def objects(self, subject: str, predicate: str) -> Sequence[str]:
        """Return the nodes that `predicate` leads to from `subject`."""
        return self.nodes[predicate].get(subject, ())

    def members(self, node: str, operator: str) -> list[str]:
        """Return the items of the RDF list that `operator` leads to. A list that loops ends."""
        if not (heads := self.objects(node, operator)):
            return []
        cells = breadth_first(lambda cell: self.objects(cell, f"{RDF}rest"), *heads)
        return [item for cell in cells for item in self.objects(cell, f"{RDF}first")]

    def _fit(self, tag: str | None) -> int | None:
        """Return how well a language tag fits the wanted language, or None if it does not."""
        if tag is not None and tag not in self.fits:
            is_dialect = tag.lower().partition("-")[0] == self.language.partition("-")[0]
            self.fits[tag] = (
                EXACT if tag.lower() == self.language else DIALECT if is_dialect else None
            )
        return self.fits[tag]


# Properties go by their local names, as each community has its own namespace for the same few.
# A better one comes first. IAO's and NCIt's numbered properties are among them.
_NAMES = ("preflabel", "label", "iao_0000111", "p108", "preferred_name")
_DEFINITIONS = ("definition", "iao_0000115", "hasdefinition", "p97", "scopenote", "comment")
_SYNONYM = re.compile(
    r".*synonyms?|altlabel|alternatename|alternative_?(?:term|label)|iao_0000118|p90|full_syn"
)
_LOOSE_SYNONYM = re.compile(r".*(?:broad|narrow|related)(?:er)?_?synonyms?")
_EXACT_SYNONYM, _OTHER_SYNONYM = len(_NAMES), len(_NAMES) + 1
_TEXT_OF_A_NODE = ("literalform", "label", "value")

_Ranked = dict[str, list[tuple[int, int, str]]]
"""By node: the rank of a property, the fit of the language, and the text."""


class _Wording:
    """The labels and definitions of a graph's nodes."""

    def __init__(self, graph: _Graph) -> None:
        self._graph = graph
        # SKOS-XL and old OBO files put a node between a concept and its text.
        self._of_nodes: _Ranked = {}
        self._of_nodes = self._ranked_texts(_rank_among(_TEXT_OF_A_NODE))
        self._names = self._ranked_texts(_rank_among(_NAMES))
        self._synonyms = self._ranked_texts(_rank_of_synonym)
        self._definitions = self._ranked_texts(_rank_among(_DEFINITIONS))

    def labels(self, node: str) -> list[str]:
        """Return a node's labels and exact synonyms, preferred first, or else its local name."""
        names = self._names.get(node, [])
        synonyms = self._synonyms.get(node, [])
        # Beside a label in another language, text with no tag is nearly always English.
        if not is_english(self._graph.language) and (tagged := _only_tagged(names)):
            names, synonyms = tagged, _only_tagged(synonyms)
        local = local_name(node)
        # Editors fill in the local name where the author gave no label.
        texts = [(text == local and label_from_name(text)) or text for *_, text in sorted(names)]
        preferred, *others = texts or [label_from_name(local)]
        exact = [text for rank, _, text in synonyms if rank == _EXACT_SYNONYM]
        return ordered_labels(preferred, others + exact)

    def related_labels(self, node: str) -> list[str]:
        """Return a node's broad, narrow and related synonyms."""
        texts = [text for rank, _, text in self._synonyms.get(node, ()) if rank == _OTHER_SYNONYM]
        return ordered_labels("", texts) if texts else texts

    def definition(self, node: str) -> str:
        """Return a node's definition by the best property that it has, or else nothing."""
        found = self._definitions.get(node)
        return " ".join(min(found)[-1].split()) if found else ""

    def _ranked_texts(self, rank_of: Callable[[str], int | None]) -> _Ranked:
        """Return the texts of the properties that have a rank, even if a node holds them."""
        graph = self._graph
        found: _Ranked = defaultdict(list)
        for predicate in [*{*graph.texts, *graph.nodes}]:
            names = (predicate, *graph.objects(predicate, _SUBPROPERTY))
            ranks = (rank_of(local_name(name).lower()) for name in names)
            if (rank := next((each for each in ranks if each is not None), None)) is None:
                continue
            for node, texts in graph.texts[predicate].items():
                found[node] += [(rank, fit, text) for fit, text in texts if text.strip()]
            for node, holders in graph.nodes[predicate].items():
                held = (each for holder in holders for each in self._of_nodes.get(holder, ()))
                found[node] += [(rank, fit, text) for _, fit, text in held]
        return found


def _only_tagged(texts: list[tuple[int, int, str]]) -> list[tuple[int, int, str]]:
    """Return those of a node's ranked texts that have a language tag."""
    return [(rank, fit, text) for rank, fit, text in texts if fit != UNTAGGED]


def _rank_of_synonym(name: str) -> int | None:
    """Return whether a property gives exact or loose synonyms, as a rank, or None if neither."""
    if _LOOSE_SYNONYM.fullmatch(name):
        return _OTHER_SYNONYM
    return _EXACT_SYNONYM if _SYNONYM.fullmatch(name) else None


def _rank_among(names: tuple[str, ...]) -> Callable[[str], int | None]:
    """Return a function that gives a name's place in `names`, or None if it is not there."""
    return {name: rank for rank, name in enumerate(names)}.get


RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
OBO_IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
_VOCABULARIES = (RDF, RDFS, OWL, SKOS, OBO_IN_OWL, "http://www.w3.org/2001/XMLSchema#")
_SKOS_EXTENSIONS = ("http://www.w3.org/2008/05/skos-xl#", "http://purl.org/iso25964/skos-thes#")
_NOT_CONCEPTS = ("_:", *_VOCABULARIES, *_SKOS_EXTENSIONS)

_TYPE, _DOMAIN = f"{RDF}type", f"{RDFS}domain"
_SUBCLASS, _SUBPROPERTY = f"{RDFS}subClassOf", f"{RDFS}subPropertyOf"
# The hierarchy properties of SKOS, and those of ISO 25964, the Getty vocabularies and MADS.
_HIERARCHY = re.compile(
    r"(?:has)?(?i:(broad)|narrow)"
    r"(?:er(?:Generic|Instantial|Partitive|Preferred|Authority|(Transitive))?|(Match))"
)
_CLASSES = (f"{OWL}Class", f"{RDFS}Class", f"{SKOS}Concept")
_PROPERTY_KINDS = "Object Datatype Functional InverseFunctional Transitive Symmetric"
_PROPERTIES = (f"{RDF}Property", *(f"{OWL}{kind}Property" for kind in _PROPERTY_KINDS.split()))
_SAME = (f"{OWL}equivalentClass", f"{OWL}equivalentProperty", f"{OWL}sameAs", f"{SKOS}exactMatch")
_FILLERS = [OWL + name for name in ("someValuesFrom", "allValuesFrom", "hasValue", "onClass")]


def _ontology_of_graph(graph: _Graph, prefixes: dict[str, str]) -> ParsedOntology:
    """Return a graph's entries in order of IRI, so that the order of its triples is no matter."""
    axioms = _Axioms(graph)
    entries = [axioms.entry(node) for node in sorted(axioms.kinds)]
    imports = chain.from_iterable(graph.nodes[f"{OWL}imports"].values())
    return ParsedOntology(entries, prefixes, [*import_notes(imports), *_language_notes(graph)])


def _language_notes(graph: _Graph) -> Iterator[str]:
    """Yield a note if the file tags its text, but none with the wanted language."""
    tags = sorted(filter(None, graph.fits))
    if tags and set(graph.fits.values()) <= {None, UNTAGGED}:
        yield (
            f"no text is tagged {graph.language}, so labels with no tag and local names were used. "
            f"`language` can be: {', '.join(tags[:20])}"
        )


class _Axioms:
    """What a graph says in OWL, RDFS or SKOS: its classes, properties and instances."""

    def __init__(self, graph: _Graph) -> None:
        self._graph, self._wording = graph, _Wording(graph)
        self._link_type = cache(self._name_links)
        self._typed: dict[str, list[str]] = defaultdict(list)
        for node, types in graph.nodes[_TYPE].items():
            for each in types:
                self._typed[each].append(node)
        self._broader = self._find_broader()
        self._equivalents: dict[str, list[str]] = defaultdict(list)
        for node, others in chain.from_iterable(graph.nodes[same].items() for same in _SAME):
            for other in others:
                self._equivalents[node].append(other)
                self._equivalents[other].append(node)
        self.kinds = self._find_kinds()
        self._assertions = self._find_assertions()

    def entry(self, node: str) -> Entry:
        """Return the entry for a class, property or instance."""
        graph, kind = self._graph, self.kinds[node]
        links = self._assertions.get(node, [])
        equivalents = self._equivalents.get(node, [])
        if kind == "class":
            stated = chain(
                graph.objects(node, _SUBCLASS),
                graph.members(node, f"{OWL}intersectionOf"),
                filter(_is_blank, equivalents),
            )
            above = self._with_operands(stated, "intersectionOf")
            parents = context = [*above, *self._broader.get(node, ())]
            links = links + self._restriction_links(above)
        elif kind == "property":
            parents = [*graph.objects(node, _SUBPROPERTY)]
            context = self._with_operands(graph.objects(node, _DOMAIN), "unionOf")
            ranges = self._with_operands(graph.objects(node, f"{RDFS}range"), "unionOf")
            links = links + [("range", target) for target in ranges]
        else:
            parents = context = self._with_operands(graph.objects(node, _TYPE), "intersectionOf")
        return Entry(
            node,
            self._wording.labels(node),
            # Equivalents subsume each other, which makes them one concept.
            sorted(parents + [each for each in equivalents if self.kinds.get(each) == kind]),
            kind,
            context,
            self._wording.definition(node),
            links=sorted(links),
            aliases=aliases_of_iri(node),
            related_labels=self._wording.related_labels(node),
        )

    def _find_broader(self) -> dict[str, list[str]]:
        """Return for each concept of a thesaurus those that are directly above it."""
        graph, own = self._graph, set(self._typed.get(f"{SKOS}Concept", ()))
        direct: dict[str, list[str]] = defaultdict(list)
        transitive: dict[str, list[str]] = defaultdict(list)
        for predicate, stated in [*graph.nodes.items()]:
            names = map(local_name, (predicate, *graph.objects(predicate, _SUBPROPERTY)))
            if not (sign := next(filter(None, map(_HIERARCHY.fullmatch, names)), None)):
                continue
            is_upward, is_transitive, is_mapping = sign.groups()
            for node, targets in stated.items():
                # A mapping mostly leads into another thesaurus, of which this file has nothing.
                for target in (t for t in targets if not is_mapping or {node, t} <= own):
                    lower, upper = (node, target) if is_upward else (target, node)
                    (transitive if is_transitive else direct)[lower].append(upper)

        @cache
        def above(node: str) -> set[str]:
            """Return what the file puts above a node, whether directly or as transitive."""
            return {*direct.get(node, ()), *transitive.get(node, ())} - {node}

        # A file may list every ancestor as transitive. Those that another leads to are no parents.
        for node, candidates in transitive.items():
            further = breadth_first(above, *chain.from_iterable(map(above, above(node))))
            nearest = [each for each in candidates if each not in further]
            # On a cycle each leads to the others.
            direct[node] += nearest if nearest or direct[node] else candidates
        return direct

    def _find_kinds(self) -> dict[str, str]:
        """Return whether each named, current node is a class, a property or an instance."""
        nodes = self._graph.nodes

        def typed(types: Iterable[str]) -> Iterator[str]:
            """Return the nodes that have any of these types."""
            return chain.from_iterable(self._typed.get(each, ()) for each in types)

        def at_either_end(*predicates: str) -> Iterator[str]:
            """Yield the subjects and objects of these predicates."""
            for predicate in predicates:
                yield from chain(nodes[predicate], *nodes[predicate].values())

        classes = {*typed(_CLASSES), *at_either_end(_SUBCLASS, f"{OWL}equivalentClass")}
        classes.update(self._broader, *self._broader.values(), *nodes[_DOMAIN].values())
        properties = {*typed(_PROPERTIES), *at_either_end(_SUBPROPERTY), *nodes[_DOMAIN]}
        properties.difference_update(typed([f"{OWL}AnnotationProperty"]))
        own = [each for each in classes if not each.startswith(_NOT_CONCEPTS)]
        kinds = dict.fromkeys(typed([*own, f"{OWL}NamedIndividual", f"{OWL}Thing"]), "instance")
        kinds |= dict.fromkeys(properties, "property") | dict.fromkeys(classes, "class")
        gone = {
            *self._obsolete_nodes(),
            *typed([f"{OWL}DeprecatedClass", f"{OWL}DeprecatedProperty"]),
        }
        return {
            node: kind
            for node, kind in kinds.items()
            if node not in gone and not node.startswith(_NOT_CONCEPTS)
        }

    def _obsolete_nodes(self) -> Iterator[str]:
        """Yield the nodes that are marked deprecated, or filed under OBO's obsolete classes."""
        for node, flags in self._graph.texts[f"{OWL}deprecated"].items():
            if any(flag.strip().lower() in ("true", "1") for _, flag in flags):
                yield node
        for predicate, name in ((_SUBCLASS, "ObsoleteClass"), (_SUBPROPERTY, "ObsoleteProperty")):
            stated = self._graph.nodes[predicate].items()
            yield from (node for node, parents in stated if OBO_IN_OWL + name in parents)

    def _find_assertions(self) -> dict[str, list[tuple[str, str]]]:
        """Return for each node the type and target of each link that the graph states outright."""
        found: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for predicate, stated in [*self._graph.nodes.items()]:
            if predicate == f"{SKOS}related" or self.kinds.get(predicate) == "property":
                name = self._link_type(predicate)
                for node, targets in stated.items():
                    found[node] += [(name, target) for target in targets]
        return found

    def _restriction_links(self, above: list[str]) -> list[tuple[str, str]]:
        """Return the links that restrictions imply, such as `part of` some heart."""
        objects = self._graph.objects
        return [
            (self._link_type(predicate), target)
            for node in filter(_is_blank, above)
            for predicate in objects(node, f"{OWL}onProperty")
            if not _is_blank(predicate)
            for filler in _FILLERS
            for target in objects(node, filler)
        ]

    def _name_links(self, predicate: str) -> str:
        """Return the name for a property's links: its preferred label, or else its local name."""
        local = local_name(predicate)
        return next(iter(self._wording.labels(predicate)), label_from_name(local) or local)

    def _with_operands(self, nodes: Iterable[str], operator: str) -> list[str]:
        """Return `nodes`, and the operands of each anonymous one, however deeply nested."""

        def operands(node: str) -> list[str]:
            """Return the operands of a node if it is anonymous."""
            return self._graph.members(node, OWL + operator) if _is_blank(node) else []

        return [*breadth_first(operands, *nodes)]


def read_rdf_xml(path: Path, options: ReadOptions) -> ParsedOntology:
    """Read RDF/XML through lxml, as Oxigraph takes only UTF-8 and the simplest entities."""
    graph = _Graph(options.language)
    with open_for_parsing(path) as file:
        for batch in xml_batches(file):
            if (root := etree.QName(batch).localname) != "RDF":
                found = "OWL/XML" if root == "Ontology" else f"XML that starts with <{root}>"
                raise InputError(f"{path} is {found}, not RDF/XML. Save it as RDF/XML or Turtle.")
            graph.add(_parse_triples(etree.tostring(batch, encoding="utf-8"), RdfFormat.RDF_XML))
            prefixes = {prefix or "": iri for prefix, iri in batch.nsmap.items()}
    return _ontology_of_graph(graph, prefixes)


def read_turtle(path: Path, options: ReadOptions) -> ParsedOntology:
    """Read Turtle or N-Triples."""
    graph = _Graph(options.language)
    with open_as_utf8(path, options.encoding) as text:
        graph.add(parser := _parse_triples(text, RdfFormat.TURTLE))
    return _ontology_of_graph(graph, parser.prefixes)
