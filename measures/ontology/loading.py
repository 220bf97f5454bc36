"""Opens an ontology by its name, parsing a file only the first time that its content is seen."""

import gc
import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import xxhash

from corpus_engine.array_files import Damaged
from corpus_engine.decoding import encoding_name
from corpus_engine.errors import InputError
from corpus_engine.outputs import note_input
from corpus_engine.paths import PathLike, cache_folder, file_checksum, save_to_cache
from corpus_engine.version import __version__
from measures.ontology.concepts import Entry, ParsedOntology, ReadOptions, label_key
from measures.ontology.model import Ontology, builtin_wordnet
from measures.ontology.packed import PackedOntology
from measures.ontology.store import pack, pack_wording

OntologyLike = Ontology | PathLike | None
MAX_BYTES = 4_000_000_000
_READING_VERSION = 7
"""Goes up whenever a reader would read the same file differently."""


def load_ontology(
    name: OntologyLike = "wordnet",
    language: str = "en",
    *,
    encoding: str | None = None,
    columns: Sequence[str | int] | None = None,
) -> Ontology:
    """Open `wordnet` (also for None), `nltk:NAME` or a file. An Ontology is returned as it is.

    `language` is a tag such as `de` or `pt-BR`, and picks the labels of a file that has several.
    `encoding` is for formats that do not declare their own, and `columns` for a table.
    """
    if isinstance(name, Ontology):
        return name
    if name is None or (isinstance(name, str) and name.lower() == "wordnet"):
        return builtin_wordnet()
    tag = language.strip().lower().replace("_", "-")
    if not re.fullmatch(r"[a-z]{2,3}(?:-[a-z0-9]{1,8}){0,4}", tag):
        raise InputError(f'"{language}" is not a language tag. Use one such as en, de or pt-BR.')
    if isinstance(name, str) and name.startswith("nltk:"):
        corpus, _, own_tag = name.removeprefix("nltk:").partition(":")
        return Ontology(_load_nltk_wordnet(corpus, own_tag or tag), name)
    path = Path(name).expanduser()
    options = ReadOptions(tag, encoding and encoding_name(encoding), columns)
    return Ontology(_load_file(path, options), path.name)


def _load_nltk_wordnet(name: str, language: str) -> PackedOntology:
    """Return one of the wordnets in NLTK's data folders, from the cache if it is there."""
    from measures.ontology import wordnet
    from measures.ontology.formats.lmf import read_omw_lines

    files = wordnet.installed_files(name, language)
    checksum = wordnet.checksum(hashlib.sha256(content).hexdigest() for content in files.values())

    def parse() -> PackedOntology:
        if "lexnames" in files:
            return wordnet.pack_wordnet(wordnet.read_entries(files), files, checksum)
        lines = b"\n".join(files.values()).decode("utf-8-sig").split("\n")
        return _pack_parsed(read_omw_lines(f"nltk:{name}", lines, language), checksum, language)

    return _load_or_parse(checksum, parse)


def _load_file(path: Path, options: ReadOptions) -> PackedOntology:
    """Return the ontology in a file, from the cache if it has been read with these options."""

    def parse() -> PackedOntology:
        from measures.ontology.formats import read_ontology

        return _pack_parsed(read_ontology(path, options), file_checksum(path), options.language)

    if not path.is_file():
        raise InputError(f"{path} is not a file. An ontology is wordnet, nltk:NAME or a file.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_BYTES:,} bytes. Use a part of it.")
    note_input(path)
    # SHA-256 alone would be most of the time that a large cached file takes to open.
    with path.open("rb") as file:
        content = hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
    return _load_or_parse(f"{content}-{xxhash.xxh3_64_hexdigest(ascii(options).encode())}", parse)


def _pack_parsed(parsed: ParsedOntology, checksum: str, language: str) -> PackedOntology:
    """Pack what a reader gave. A wordnet that borrows WordNet's hierarchy stores only its words."""
    facts = {"checksum": checksum, "language": parsed.language or language}
    about = {**facts, "prefixes": parsed.prefixes, "notes": parsed.notes, "bases": parsed.bases}
    if parsed.borrows is None:
        return pack(parsed.entries, **about)
    if isinstance(parsed.borrows, ParsedOntology):
        lender = _pack_parsed(parsed.borrows, checksum, language)
        wording = pack_wording(_align_entries(parsed, Ontology(lender, "another lexicon")))
        return PackedOntology(lender.facts | about, lender.arrays | wording)
    wording = pack_wording(_align_entries(parsed, builtin_wordnet()))
    return PackedOntology({**about, "borrows": True}, wording)


def _align_entries(parsed: ParsedOntology, lender: Ontology) -> list[Entry]:
    """Return for each concept of `lender` the entry that gives it words, or else an empty one.

    An entry is matched by its number in the Interlingual Index, or else by its offset.
    """
    aligned = [Entry("", (), pos=lender.pos(concept)) for concept in range(len(lender))]
    by_offset = {
        (entry.pos, offset): [concept]
        for concept, (entry, offset) in enumerate(
            zip(aligned, lender.offsets.tolist(), strict=True)
        )
        if offset and entry.pos
    }
    uses, unmatched = lender.frequencies(), 0
    for entry in parsed.entries:
        by_ili = [concept for ili in entry.aliases for concept in lender.identify(ili)]
        if found := by_ili if entry.aliases else by_offset.get((entry.pos, entry.offset)):
            aligned[found[0]] = _merge_words(aligned[found[0]], entry, int(uses[found[0]]))
        else:
            unmatched += 1
    if unmatched > len(parsed.entries) / 2:
        raise InputError(
            f"the wordnet has no hierarchy of its own, and {unmatched:,} of its "
            f"{len(parsed.entries):,} synsets match none of {lender.name}'s by their ili or by "
            "an offset of WordNet 3.0."
        )
    if unmatched:
        parsed.notes.append(f"synsets left out, having no match in {lender.name}: {unmatched:,}")
    return aligned


def _merge_words(known: Entry, new: Entry, uses: int) -> Entry:
    """Return the `new` entry of a synset with the words that are `known` already before its own."""
    # Where a file has no order of senses, that of their `uses` in English is better than none.
    senses = new.senses or [(-uses, "", 0)] * len(new.labels)
    words: dict[str, tuple[str, tuple[int, str, int]]] = {}
    for label, sense in zip([*known.labels, *new.labels], [*known.senses, *senses], strict=True):
        words.setdefault(label_key(label), (label, sense))
    labels = [label for label, _ in words.values()]
    return new._replace(labels=labels, senses=[sense for _, sense in words.values()], pos=known.pos)


def _load_or_parse(key: str, parse: Callable[[], PackedOntology]) -> PackedOntology:
    """Return the cached ontology if it is there and undamaged, or else parse and cache it."""
    path = cache_folder() / "ontologies" / f"{key}-{__version__}-{_READING_VERSION}.arrays"
    with suppress(OSError, Damaged):
        return PackedOntology.read(path)
    with _gc_paused():
        packed = parse()
    save_to_cache(path, packed.write)
    return packed


@contextmanager
def _gc_paused() -> Iterator[None]:
    """Pause the garbage collector, which doubles the time of a parse that makes no garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
