"""The one writer of users' files, and what is left out of files that are made to be passed on.

An output never replaces an input of its run. It replaces another file only if hitcount wrote that
file or `force` is given, and only once it is complete.
"""

import logging
import os
import re
import stat
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from corpus_engine.errors import InputError
from corpus_engine.paths import PathLike, replacing

SIGNATURE = "Written by hitcount"
"""Stands in the first 2,000 bytes of an output, or in the metadata of a PDF."""

_SIGNED = re.compile(
    rb"""(?s:.{0,2000}?)%b
       | query\thits\t.*\n.*\{"hitcount_record"     # a record
       | (?:\#.*\n)*\#mapping_tool:\ "hitcount"     # SSSOM"""
    % re.escape(SIGNATURE.encode()),
    re.VERBOSE,
)
# A paper's PDF holds the metadata of its figures too, but does not start as Matplotlib's do.
_MATPLOTLIB_PDF = b"%PDF-1.4\n%\xac\xdc \xab\xba"
_BYTES_SEARCHED = 1 << 20
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_FORMULA_START = re.compile(r"""\s*[-=+@"]""")
_FOLDERS = re.compile(r"^(whoosh:|hf:|)(?:[A-Za-z]:)?(?=[/\\])[^\[]*[/\\](?=.)")


@dataclass
class _RunFiles:
    """The files that one command or call has read, and those that it is writing."""

    inputs: list[os.stat_result] = field(default_factory=list)
    outputs: list[Path] = field(default_factory=list)
    pending: ExitStack | None = None
    """Puts the finished outputs in place when it closes, in a run that holds them back."""
    readable: list[Path] | None = None
    """In a sealed run, which writes nothing, the only files and folders that it may read."""


_RUN: ContextVar[_RunFiles | None] = ContextVar("run", default=None)


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """Hold back every output of the block, and put them in place only if it succeeds."""
    pending = ExitStack()
    with _in_run(_RunFiles(pending=pending)), pending:
        yield


@contextmanager
def sealed(readable: Iterable[Path]) -> Iterator[None]:
    """Refuse every output in the block, and every input file but these and those below them."""
    with _in_run(_RunFiles(readable=[path.resolve() for path in readable])):
        yield


def is_sealed() -> bool:
    """Return whether this is within `sealed`, as the calls of a rerun are."""
    return (run := _RUN.get()) is not None and run.readable is not None


def was_read(name: PathLike) -> bool:
    """Return whether a file is an input of this run."""
    run, found = _RUN.get(), _stat(name)
    return bool(run and found and any(os.path.samestat(found, read) for read in run.inputs))


def note_input(name: PathLike) -> None:
    """Protect a file, a folder's files, or standard input (`-`) from the outputs of this run."""
    run, found = _RUN.get(), _stat(name)
    if run is None or found is None:  # Opening an input that is absent gives its own error.
        return
    if run.readable is not None and not stat.S_ISDIR(found.st_mode):
        path = Path(name).expanduser().resolve()
        if not any(path.is_relative_to(allowed) for allowed in run.readable):
            raise InputError(f"a record may not ask for {name} without giving its checksum.")
    run.inputs.append(found)


def _stat(name: PathLike) -> os.stat_result | None:
    """Return the status of a file or of standard input (`-`), or None if it has none."""
    try:
        if os.fspath(name) == "-":
            return os.fstat(sys.stdin.fileno())
        return Path(name).expanduser().stat()
    except (OSError, ValueError, RuntimeError):
        return None


def check_output(
    name: PathLike,
    *,
    force: bool = False,
    inputs: Iterable[PathLike] = (),
    suffixes: Collection[str] = (),
) -> Path:
    """Return the path of an output, or raise if it may not be written. Ask before long work."""
    if is_sealed():
        raise InputError(f"a record may not ask for {name} to be written.")
    path = Path(name).expanduser()
    with _in_run(_RUN.get() or _RunFiles()):
        for each in inputs:
            note_input(each)
        if str(path) == "-" or (path.exists() and not path.is_file()) or not path.parent.is_dir():
            raise InputError(f"cannot write {name}. Name a file in a folder that exists.")
        if path.exists() and any(map(was_read, [path, *path.resolve().parents])):
            raise InputError(f"writing {name} would overwrite an input. Choose another name.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"cannot write {name}. End the name in {' or '.join(suffixes)}.")
    if path.exists() and not force and not _is_replaceable(path):
        raise InputError(
            f"{name} exists, and hitcount did not write it. "
            "Choose another name, or replace it with `force=True`."
        )
    return path


@contextmanager
def writing(
    name: PathLike,
    *,
    force: bool = False,
    inputs: Iterable[PathLike] = (),
    suffixes: Collection[str] = (),
) -> Iterator[Path]:
    """Yield a scratch path that replaces the output if the block succeeds, keeping its mode."""
    with _in_run(_RUN.get() or _RunFiles()) as run, ExitStack() as stack:
        path = check_output(name, force=force, inputs=inputs, suffixes=suffixes).resolve()
        if path in run.outputs:
            raise InputError(f"two outputs are both named {name}. Give each its own file.")
        run.outputs.append(path)
        stack.callback(run.outputs.remove, path)
        scratch = stack.enter_context(_scratch_file(name, path, force))
        yield scratch
        if run.pending is not None:
            check_output(name, force=force)
            run.pending.push(stack.pop_all())


@contextmanager
def _scratch_file(name: PathLike, path: Path, force: bool) -> Iterator[Path]:
    """Yield an empty file that replaces `path` at the end, and takes over its permissions."""
    with replacing(path) as scratch:
        mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
        try:
            # A private file's successor is private from its first byte.
            scratch.touch(0o666 if mode is None else 0o600)
        except OSError as error:
            raise InputError(f"cannot write {name}: {error.strerror}.") from None
        yield scratch
        check_output(name, force=force)  # The run may have read the file since it began.
        if mode is not None:
            scratch.chmod(mode)
    logging.getLogger("hitcount").info("wrote %s", name)


@contextmanager
def _in_run(run: _RunFiles) -> Iterator[_RunFiles]:
    """Make `run` the current run during the block."""
    token = _RUN.set(run)
    try:
        yield run
    finally:
        _RUN.reset(token)


def _is_replaceable(path: Path) -> bool:
    """Return whether hitcount wrote a file, or it is empty and so has nothing to lose."""
    with path.open("rb") as file:
        head = file.read(_BYTES_SEARCHED)
        if not head.startswith(_MATPLOTLIB_PDF):
            return not head or _SIGNED.match(head) is not None
        file.seek(max(0, path.stat().st_size - _BYTES_SEARCHED))
        return SIGNATURE.encode() in file.read()


def without_controls(text: str) -> str:
    """Return text with a space for each control character and line break."""
    return text if text.isprintable() else _CONTROL.sub(" ", text)


def spreadsheet_text(text: str) -> str:
    """Return text as one tab-separated cell, with a leading `'` if a spreadsheet would run it.

    A leading quote mark is guarded too, as it would swallow the rows that follow.
    """
    text = without_controls(text)
    return f"'{text}" if _FORMULA_START.match(text) else text


def redacted(facts: Any) -> Any:
    """Return plain values without the folders of absolute paths, or the names of stray files."""
    if isinstance(facts, Mapping):
        kept: dict[str, Any] = {}
        for key, value in facts.items():
            name = redacted(key)
            name = f"{name} ({len(kept) + 1})" if name in kept else name
            is_listing = key in ("unread", "reasons") and isinstance(value, list)
            kept[name] = len(value) if is_listing else redacted(value)
        return kept
    if isinstance(facts, list | tuple):
        return [*map(redacted, facts)]
    if isinstance(facts, str | Path):
        return _FOLDERS.sub(r"\1", str(facts))
    return facts
