"""Named corpora: Wikipedia, and any other data set on the Hugging Face hub."""

import io
import logging
import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from corpus_engine.corpus.files import FileReader
from corpus_engine.corpus.formats import format_by_name, read_stream
from corpus_engine.corpus.formats.columnar import parquet_documents
from corpus_engine.corpus.parts import Corpus, Options, ParsedItem, Part, in_memory_parts
from corpus_engine.corpus.python_objects import documents_in
from corpus_engine.corpus.streams import InputFile, open_stream
from corpus_engine.errors import HitcountError, InputError, SourceError

WIKIPEDIA = "wikimedia/wikipedia"
WIKIPEDIA_DATE = "20231101"
WIKIPEDIA_REVISION = "b04c8d1ceb2f5cd4588862100d08de323dccfbaa"
NAMED = {"simplewiki": "wikipedia:simple", "enwiki": "wikipedia:en"}
TIMEOUT_SECONDS = 30
"""How long to wait for the hub to say what a name stands for."""
_WAITS = (1, 2, 4, 8, 16)
"""The seconds before each new try, when the hub is busy or slow."""
_LONGEST_WAIT_SECONDS = 300
_REQUEST_BYTES = 1 << 20
_FILE_FORMATS = {"parquet": None, "arrow": None, "json": None, "csv": None, "text": "lines"}
"""The loaders of `datasets` whose files our own readers take, and any format that they imply."""
_PLAIN_SETTINGS = {"name", "version", "data_dir", "data_files", "description", "features", "sep"}
_T = TypeVar("_T")


def is_named(name: str) -> bool:
    """Return whether a name is one that `read_named` takes, such as `simplewiki` or `hf:NAME`."""
    return name in NAMED or name.startswith(("wikipedia:", "hf:"))


def read_named(name: str, options: Options) -> Corpus:
    """Return the corpus called `simplewiki`, `enwiki`, `wikipedia:LANG` or `hf:NAME`."""
    dataset, config, revision = _locate(name, options)

    from datasets import load_dataset_builder

    builder = _ask_hub(name, partial(load_dataset_builder, dataset, config, revision=revision))
    splits = {str(split): files for split, files in builder.config.data_files.items()}
    split = options.split or (next(iter(splits)) if len(splits) == 1 else "train")
    if split not in splits:
        raise InputError(
            f'{name} has no split "{split}" (it has: {", ".join(splits)}). Choose one with `split`.'
        )
    if _has_plain_files(builder, splits[split]):
        reading = options._replace(input_format=options.input_format or _FILE_FORMATS[builder.name])
        parts = _parts_of_files(name, splits[split], reading)
    else:
        rows = _ask_hub(name, partial(builder.as_streaming_dataset, split))
        parts = in_memory_parts(_explain_failure(name, documents_in(rows, options, name)), options)
    config = builder.config.name
    about = {"name": name, "format": "datasets", "dataset": dataset, "config": config}
    about |= {"split": split, "revision": revision}
    declared = (builder.info.splits or {}).get(split)
    size = declared.num_bytes if declared else None
    language = config.partition(".")[2].replace("simple", "en") if dataset == WIKIPEDIA else None
    return Corpus(parts, size or None, [about], [], language=language)


def _locate(name: str, options: Options) -> tuple[str, str | None, str | None]:
    """Return the data set that a name stands for, its configuration and its commit."""
    scheme, _, dataset = NAMED.get(name, name).partition(":")
    config, revision = options.config, options.revision
    if not re.fullmatch(r"[a-z][a-z-]+" if scheme == "wikipedia" else r".+", dataset):
        raise InputError(f'"{name}" names no corpus. Write it like wikipedia:de or hf:OWNER/NAME.')
    if scheme == "wikipedia":
        config, revision = config or f"{WIKIPEDIA_DATE}.{dataset}", revision or WIKIPEDIA_REVISION
        dataset = WIKIPEDIA
    is_local = scheme == "hf" and Path(dataset).is_dir()
    is_pinned = "/" in dataset and re.fullmatch(r"[0-9a-f]{40}", revision or "")
    if not (is_local or is_pinned):
        from huggingface_hub import HfApi

        # A short name redirects to the full one.
        ask = partial(HfApi().dataset_info, dataset, revision=revision, timeout=TIMEOUT_SECONDS)
        info = _ask_hub(name, ask)
        dataset, revision = info.id, info.sha
    return dataset, config, revision


def _has_plain_files(builder: Any, files: list[str]) -> bool:
    """Return whether a data set is files in our formats, with no settings for reading them."""
    settings, defaults = vars(builder.config), vars(type(builder.config)())
    return (
        builder.name in _FILE_FORMATS
        and all(format_by_name(file) and "::" not in file for file in files)
        and all(
            value == defaults.get(key)
            for key, value in settings.items()
            if key not in _PLAIN_SETTINGS
        )
    )


def _parts_of_files(name: str, files: list[str], options: Options) -> Iterator[Part]:
    """Yield the parts of each file, downloading it when its turn comes unless it is cached."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    for address in files:
        path: Any = address
        inner = Path(address).name
        if remote := re.fullmatch(r"hf://datasets/([^@]+)@([^/]+)/(.+)", address):
            repository, commit, inner = remote.groups()
            # With a limit, the start of a file may be enough.
            get = try_to_load_from_cache if options.limit else hf_hub_download
            fetch = partial(get, repository, inner, repo_type="dataset", revision=commit)
            path = _ask_hub(name, fetch)
        if isinstance(path, str):
            file = InputFile.at(Path(path))._replace(name=f"{name}/{inner}", id=inner)
            yield from FileReader(options).read_file(file).parts
        else:
            file = InputFile(f"{name}/{inner}", inner, None, None, 0)
            handle = _HubFile(name, address)
            if inner.endswith(".parquet"):
                yield from in_memory_parts(parquet_documents(handle, file, options), options)
            else:
                buffered = io.BufferedReader(handle, _REQUEST_BYTES)
                yield from read_stream(open_stream(file, options, buffered), options)
        options = options._replace(is_sole_input=False)  # Only the first must have every field.


class _HubFile(io.RawIOBase):
    """A file on the hub, of which only the ranges that are read are fetched, with retries."""

    def __init__(self, name: str, address: str) -> None:
        from huggingface_hub import HfFileSystem

        self._name = name
        self._file = _ask_hub(name, partial(HfFileSystem().open, address, cache_type="none"))

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._file.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        """Fetch the next bytes into `buffer`, and return how many."""
        return int(_ask_hub(self._name, partial(self._file.readinto, buffer)))


def _ask_hub(name: str, request: Callable[[], _T]) -> _T:
    """Return what `request` gives, trying again while the hub is busy or slow."""
    waits = iter(_WAITS)
    while True:
        try:
            return request()
        # `datasets` and the hub's client have no common class for their errors.
        except Exception as error:
            causes = _error_chain(error)
            pause = _retry_after(causes)
            if pause is None or (wait := next(waits, None)) is None:
                raise _hub_error(name, causes) from error
            wait = min(max(pause, wait), _LONGEST_WAIT_SECONDS)
            logging.getLogger("hitcount").info("the hub is busy. Trying again in %d s.", wait)
            time.sleep(wait)


def _error_chain(error: BaseException | None) -> list[BaseException]:
    """Return an error and those that led to it, even any that `from None` hides."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def _retry_after(causes: list[BaseException]) -> int | None:
    """Return the seconds that a busy hub asks us to wait, or None if a retry would not help."""
    for error in causes:
        # Which HTTP library raised it depends on the version of the hub's client.
        response = getattr(error, "response", None)
        if response is not None and response.status_code in (408, 429, 500, 502, 503, 504):
            pause = response.headers.get("Retry-After", "")
            return int(pause) if pause.isdecimal() else 0
        if re.search(r"ReadTimeout|ReadError|ProtocolError", type(error).__name__):
            return 0
    return None


def _hub_error(name: str, causes: list[BaseException]) -> HitcountError:
    """Return the error for a failed request: a wrong name, or a hub that cannot be reached."""
    kinds, reason = " ".join(type(error).__name__ for error in causes), _one_line(causes[0])
    if "RevisionNotFound" in kinds:
        return InputError(f"{name} has no such revision. Check `revision`.")
    if re.search("RepositoryNotFound|HFValidation", kinds):
        return InputError(
            f"{name} is neither a folder nor a data set that the Hugging Face hub shows. "
            "Check the name, or set HF_TOKEN if it is private."
        )
    if re.search("Connect|Offline|Proxy|LocalEntry", kinds) or _retry_after(causes) is not None:
        return SourceError(
            f"{name} is downloaded from the Hugging Face hub, which cannot be reached "
            f"({_one_line(causes[-1])}). "
            "Run the command again to go on from here, or download the files elsewhere and give "
            "their folder."
        )
    return InputError(
        f"{name} cannot be loaded: {reason}. Check its name, `config` and `revision`."
    )


def _explain_failure(name: str, found: Iterator[ParsedItem]) -> Iterator[ParsedItem]:
    """Yield a streamed data set's documents, with a clear error if the download fails."""
    try:
        yield from found
    except (HitcountError, MemoryError):
        raise
    except Exception as error:
        raise SourceError(
            f"{name} could not be read to its end: {_one_line(error)}. Run the command again."
        ) from error


def _one_line(error: BaseException) -> str:
    """Return an error's message on one short line, or its type if it has no message."""
    return " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
