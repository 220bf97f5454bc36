"""The options that every call which scores accepts as keywords."""

import logging
import math
import operator
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from corpus_engine import InputError
from corpus_engine.paths import file_checksum
from corpus_engine.protocols import Source
from measures.ontology import Ontology, OntologyLike, load_ontology
from measures.ontology.concepts import is_english, split_tag

FORMS = ("exact", "inflected", "stemmed")
SYNONYMS = ("best", "union")
IC_KINDS = ("cumulative", "intrinsic")
NO_ONTOLOGY = "none"

_CHECKS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "forms": (lambda forms: forms in FORMS, " or ".join(FORMS)),
    "synonyms": (lambda synonyms: synonyms in SYNONYMS, " or ".join(SYNONYMS)),
    "smoothing": (lambda most: 0 <= most <= 1, "a number from 0 to 1"),
    "ic": (
        lambda ic: ic in IC_KINDS or Path(ic).expanduser().is_file(),
        f"{', '.join(IC_KINDS)} or the path of an ic-*.dat file",
    ),
    "weights": (
        lambda both: len(both) == 2 and min(both) >= 0 and math.isclose(sum(both), 1, abs_tol=1e-6),
        "two numbers from 0 to 1 that add up to 1",
    ),
    "max_labels": (lambda most: operator.index(most) >= 1, "1 or more"),
    "max_context": (lambda most: operator.index(most) >= 0, "0 or more"),
}
"""By setting, the test of a value, and what to use if it fails."""


@dataclass(frozen=True)
class Settings:
    """How terms are looked up and counted. A value that is out of range is refused."""

    ontology: OntologyLike = "wordnet"
    """What `load_ontology` takes, or `none`."""
    right: OntologyLike = None
    """The ontology of each pair's second term, if it differs. `none` makes those plain words."""
    language: str = "en"
    """Of the terms, the labels and the stemmer. `for_source` takes the source's by default."""
    forms: str = "exact"
    synonyms: str = "best"
    """Whether a subsumer counts as its best label or as the union of them all."""
    smoothing: float = 0.0
    """The most that a joint count of 0 is raised to."""
    ic: str | os.PathLike[str] = "cumulative"
    """For `resnik`, `lin` and `jcn`: cumulative, intrinsic, or an `ic-*.dat` file."""
    weights: Sequence[float] = (0.5, 0.5)
    """For `rel`: of the terms' own labels, and of their contexts."""
    max_labels: int = 4
    max_context: int = 3
    ontology_columns: Sequence[str | int] | None = None
    """The child and the parent, for an ontology that is a table of an unknown layout."""
    encoding: str | None = None
    """Of an ontology whose format declares none."""

    @classmethod
    def for_source(cls, source: Source, **options: Any) -> "Settings":
        """Return the settings, in the source's language unless `options` name one."""
        options["language"] = options.get("language") or source.language or "en"
        return cls(**options)

    def __post_init__(self) -> None:
        if self.ic == "hits":
            raise InputError(
                'Leave out `ic="hits"`, and name the measures resnik-ir, lin-ir or jcn-ir, '
                "which take information content from plain hits."
            )
        if self.ontology_columns and self.is_on_wordnet:
            raise InputError(
                "`columns` picks the columns of a file, a data frame or an ontology's table, and "
                "there is none here. Leave it out, or give the terms as one of those."
            )
        for name, (is_valid, remedy) in _CHECKS.items():
            value = getattr(self, name)
            with suppress(TypeError):  # Such as text in place of a number.
                if is_valid(value):
                    continue
            raise InputError(f"`{name}` cannot be {value}. Use {remedy}.")

    @cached_property
    def ontologies(self) -> tuple[Ontology | None, Ontology | None]:
        """Those of a pair's first and second term, loaded on first use.

        English WordNet is None for another language, or German `Kind` would be read as `kind`.
        """
        left = self._load(self.ontology)
        return left, self._load(self.right) if self.has_two_ontologies else left

    @property
    def hierarchy(self) -> Ontology:
        """The one ontology of a measure that needs a taxonomy, once it has met no obstacle."""
        ontology = self.ontologies[0]
        assert ontology is not None
        return ontology

    @property
    def has_two_ontologies(self) -> bool:
        """Whether a pair's second term is looked up elsewhere than its first."""
        return self.right not in (None, "wordnet" if self.ontology is None else self.ontology)

    @property
    def is_on_wordnet(self) -> bool:
        """Whether the user left the ontology as it is by default."""
        return self.ontology in (None, "wordnet") and self.right is None

    @property
    def has_own_ontology(self) -> bool:
        """Whether the user named an ontology, as opposed to the default or `none`."""
        return not self.is_on_wordnet and self.ontology != NO_ONTOLOGY

    def counted_as(self, text: str, side: int = 0) -> str:
        """Return the words to count for a term: without its tag, or an identifier's label."""
        if (ontology := self.ontologies[side]) is not None:
            return ontology.counted_as(text)
        # WordNet knows that vitamin_A has no tag.
        return load_ontology().counted_as(text) if split_tag(text)[1] else text

    def why_unknown(self, text: str, side: int = 0) -> str:
        """Return the note for an empty term or an unknown identifier, and "" for any other."""
        if self.counted_as(text, side):
            return ""
        if not text.strip():
            return f'"{text}" has no letter or digit to count'
        ontology = self.ontologies[side]
        return (load_ontology() if ontology is None else ontology).why_unknown(text, hint=False)

    @cached_property
    def lack_of_taxonomy(self) -> str:
        """Why the terms share no taxonomy, worded to follow a measure's name, or "" if they do."""
        if self.ontology == NO_ONTOLOGY:
            return "needs a taxonomy. Name an `ontology`, or another measure."
        if self.has_two_ontologies:
            return "needs both terms in one taxonomy. Leave out `right`, or use rel."
        if (ontology := self.ontologies[0]) is None:
            language = "not English" if self.language == "und" else self.language
            return (
                f"needs a taxonomy in the corpus's language ({language}), and WordNet is English. "
                'Name an `ontology`, or give `language="en"` if the terms are English.'
            )
        try:
            ontology.require_hierarchy("")
        except InputError as error:
            return str(error).strip()
        return ""

    def options(self) -> dict[str, Any]:
        """Return the keywords that make these settings."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def provenance(self) -> dict[str, Any]:
        """Return the settings as plain values, with the checksums of what they name."""
        settings = {name: _json_value(value) for name, value in self.options().items()}
        facts: dict[str, Any] = {"settings": settings}
        for prefix, ontology in zip(("", "right_"), self.ontologies, strict=True):
            if ontology is not None and not (prefix and self.right is None):
                facts |= {prefix + key: value for key, value in ontology.provenance().items()}
        if self.ic not in IC_KINDS:
            facts["ic_checksum"] = file_checksum(self.ic)
        return facts

    def _load(self, name: OntologyLike) -> Ontology | None:
        """Return an ontology, or None for `none` and for an English wordnet in another language."""
        if name == NO_ONTOLOGY:
            return None
        language = "en" if self.language == "und" else self.language
        try:
            ontology = load_ontology(
                name, language, encoding=self.encoding, columns=self.ontology_columns
            )
        except InputError as error:  # Here `columns` are those of the file of terms.
            error.args = (str(error).replace("`columns", "`ontology_columns"),)
            raise
        if ontology.is_wordnet and is_english(ontology.language) and not is_english(self.language):
            return None
        if ontology is not name:
            log_loading_notes(ontology)
        return ontology


def log_loading_notes(ontology: Ontology) -> None:
    """Tell the user what loading an ontology found, such as an import that was not followed."""
    for note in ontology.notes:
        logging.getLogger("hitcount").info("%s: %s", ontology.name, note)


def _json_value(value: Any) -> Any:
    """Return a setting as JSON can hold it: an ontology as its name, and a path as a string."""
    if isinstance(value, Ontology):
        return value.name
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value
