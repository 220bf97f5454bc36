"""Wordnets in Princeton's format, read by NLTK, and NLTK's data. The build hook uses this too."""

import hashlib
import re
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from corpus_engine.errors import InputError
from measures.ontology.concepts import Entry, label_key
from measures.ontology.formats.lmf import short_language_code
from measures.ontology.packed import PackedOntology
from measures.ontology.store import pack

_SUFFIXES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
FILES = (
    "lexnames",
    "cntlist.rev",
    *(name.format(s) for s in _SUFFIXES.values() for name in ("data.{}", "index.{}", "{}.exc")),
)
# A link's type, and the NLTK method that gives it. Links between words are lifted to their synsets.
_DOMAIN_LINKS = {
    "topic domain": "topic_domains",
    "region domain": "region_domains",
    "usage domain": "usage_domains",
    "in topic domain": "in_topic_domains",
    "in region domain": "in_region_domains",
    "in usage domain": "in_usage_domains",
    "also see": "also_sees",
    "verb group": "verb_groups",
}
_SYNSET_LINKS = _DOMAIN_LINKS | {
    "part meronym": "part_meronyms",
    "member meronym": "member_meronyms",
    "substance meronym": "substance_meronyms",
    "part holonym": "part_holonyms",
    "member holonym": "member_holonyms",
    "substance holonym": "substance_holonyms",
    "similar to": "similar_tos",
    "attribute": "attributes",
    "entailment": "entailments",
    "cause": "causes",
}
_LEMMA_LINKS = _DOMAIN_LINKS | {
    "antonym": "antonyms",
    "derivation": "derivationally_related_forms",
    "pertainym": "pertainyms",
}


@contextmanager
def nltk_corpus(name: str) -> Iterator[Path | zipfile.Path | None]:
    """Yield the folder of a corpus in NLTK's data, zipped or not, or None if it is absent."""
    import nltk

    for folder in (Path(each) / "corpora" for each in nltk.data.path):
        if (folder / name).is_dir():
            yield folder / name
            return
        if zipfile.is_zipfile(folder / f"{name}.zip"):
            with zipfile.ZipFile(folder / f"{name}.zip") as archive:
                yield zipfile.Path(archive, f"{name}/")
            return
    yield None


def installed_files(name: str, language: str) -> dict[str, bytes]:
    """Return the files of one of NLTK's wordnets, or a multilingual one's for `language`."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f'"{name}" is not the name of an NLTK corpus. Try nltk:wordnet31.')
    with nltk_corpus(name) as folder:
        if folder is None:
            raise InputError(f"NLTK has no {name} installed. Try python -m nltk.downloader {name}.")
        tables: dict[str, list[Any]] = {}
        inner = (file for each in folder.iterdir() if each.is_dir() for file in each.iterdir())
        for file in sorted(inner, key=str):
            if table := re.fullmatch(r"wn-[a-z]+-([a-z]{3})\.tab", file.name):
                tables.setdefault(short_language_code(table[1]), []).append(file)
        if not tables:
            return _princeton_files(folder, name)
        if chosen := tables.get(short_language_code(language.partition("-")[0])):
            return {str(file): file.read_bytes().replace(b"\r", b"") for file in chosen}
    codes = sorted(tables, key=lambda code: (len(code), code))[:60]
    raise InputError(
        f'NLTK\'s {name} has no language "{language}". Name one, as in nltk:{name}:{codes[0]} '
        f"(it has: {', '.join(codes)})."
    )


def _princeton_files(folder: Path | zipfile.Path, name: str) -> dict[str, bytes]:
    """Return a wordnet's files by name. Those of exceptions and counts may be absent."""
    files = dict.fromkeys(FILES, b"")
    for file in FILES:
        if (folder / file).is_file():
            files[file] = (folder / file).read_bytes().replace(b"\r", b"")
        elif not file.endswith((".exc", ".rev")):
            raise InputError(f"NLTK's {name} is not a wordnet: it has no file {file}.")
    return files


def checksum(digests: Iterable[str]) -> str:
    """Return the checksum of a whole wordnet, from those of its files."""
    return hashlib.sha256("".join(sorted(digests)).encode()).hexdigest()


@contextmanager
def nltk_reader(files: Mapping[str, bytes]) -> Iterator[Any]:
    """Yield NLTK's reader over a private copy of a wordnet's files.

    It refuses files that are hard-linked or that the group can write.
    """
    import nltk
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    with ExitStack() as stack:

        class Reader(WordNetCorpusReader):
            """NLTK's reader, kept from other wordnets and from leaving files open."""

            def map_wn(self, version: str = "wordnet") -> None:
                """Do nothing, where NLTK would look for an installed WordNet 3.0."""

            def open(self, file: str) -> Any:
                """Open a file, and have it closed with the reader."""
                # NLTK leaves its files open, and Windows cannot delete an open file.
                return stack.enter_context(super().open(file))

        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        for name, content in files.items():
            (folder / name).touch(mode=0o600)
            (folder / name).write_bytes(content)
        nltk.data.path.append(str(folder))
        stack.callback(nltk.data.path.remove, str(folder))
        with warnings.catch_warnings(action="ignore"):
            reader = Reader(str(folder), None)
        yield reader


def read_entries(files: Mapping[str, bytes]) -> list[Entry]:
    """Return the synsets in WordNet's order: by part of speech, and then by offset."""
    # The counts file marks some adjectives' positions, as in `(a)`, and sense keys do not.
    counts = {
        re.sub(r"\(\w+\)", "", key): int(n) for key, *_, n in _split_lines(files["cntlist.rev"])
    }
    entries = []
    with nltk_reader(files) as reader:
        for pos, suffix in _SUFFIXES.items():
            lines = {
                int(row[:8]): row
                for row in files[f"data.{suffix}"].splitlines()
                if row[:8].isdigit()
            }
            for synset in reader.all_synsets(pos):
                line = lines[synset.offset()]
                entries.append(_entry_of_synset(synset, pos, line, reader.synsets, counts))
    return entries


def pack_wordnet(entries: list[Entry], files: Mapping[str, bytes], checksum: str) -> PackedOntology:
    """Pack a wordnet's entries, with the irregular forms from its exception files."""
    bases = {
        f"{pos} {label_key(form)}": [*map(label_key, words)]
        for pos, suffix in _SUFFIXES.items()
        for form, *words in _split_lines(files[f"{suffix}.exc"])
    }
    return pack(entries, checksum=checksum, language="en", bases=bases)


def _split_lines(content: bytes) -> Iterator[list[str]]:
    """Return the words of each line that is not empty."""
    return filter(None, map(str.split, content.decode().splitlines()))


def _entry_of_synset(
    synset: Any, pos: str, line: bytes, synsets: Callable[..., list[Any]], counts: dict[str, int]
) -> Entry:
    """Return the entry for one of NLTK's synsets. `line` is its line in the data file."""

    def in_order(targets: list[Any]) -> list[str]:
        """Return the targets' names in the order of the synset's line, which NLTK loses."""
        if len(targets) > 1:
            targets.sort(key=lambda target: (line.find(b"%08d" % target.offset()), target.name()))
        return [target.name() for target in targets]

    lemmas, classes = synset.lemmas(), synset.instance_hypernyms()
    links = [
        (kind, target)
        for kind, method in _SYNSET_LINKS.items()
        for target in in_order(getattr(synset, method)())
    ]
    links += [
        (kind, target.synset().name())
        for lemma in lemmas
        for kind, method in _LEMMA_LINKS.items()
        for target in getattr(lemma, method)()
    ]
    return Entry(
        id=synset.name(),
        labels=[lemma.name().replace("_", " ") for lemma in lemmas],
        parents=in_order(synset.hypernyms() + classes),
        kind="instance" if classes else "class",
        definition=synset.definition(),
        examples=synset.examples(),
        links=links,
        pos=pos,
        category=synset.lexname(),
        offset=synset.offset(),
        senses=[
            (synsets(lemma.name(), pos).index(synset), lemma.key(), counts.get(lemma.key(), 0))
            for lemma in lemmas
        ],
    )
