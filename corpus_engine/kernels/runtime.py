"""Calls kernels as machine code, without importing Numba.

Importing Numba and loading its cache would cost several times more than all the rest of a one-shot
count. So child processes compile every kernel, once, into object files that llvmlite links.
"""

import ctypes
import logging
import os
import sys
import threading
from array import array
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, get_args, get_origin

import llvmlite
import llvmlite.binding as llvm
import numpy as np
from xxhash import xxh3_128_hexdigest

from corpus_engine.array_files import ArrayFile, Damaged
from corpus_engine.errors import HitcountError, SourceError
from corpus_engine.paths import cache_folder, filling_cache, replacing

P = ParamSpec("P")

NULL: Any = 0
"""Stands for an array that a kernel will not read. Its address is 0."""
FAILED = 1
"""The status of a kernel that called `intrinsics.fail`."""

# Numba's calling convention: status(result, exception, arguments).
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
_LINKING = threading.Lock()
_word_at = ctypes.c_int64.from_address
_DATA_POINTER = object.__basicsize__
"""Where an ndarray keeps its address. Reading it there is ten times faster than `.ctypes.data`."""


class GaveUp(Exception):
    """A kernel called `intrinsics.give_up`."""

    @property
    def reason(self) -> int:
        """The number that the kernel gave, such as `lists.ARENA_FULL`."""
        return self.args[0]


def kernel(function: Callable[P, int]) -> Callable[P, int]:
    """Make a function callable from Python. Its annotations are its machine-level signature."""

    @wraps(function)
    def call(*args: P.args, **_: P.kwargs) -> int:
        entry, kinds = _entry_point(function)
        frame = _frame(args, kinds)
        address = frame.buffer_info()[0]
        if status := entry(address, address + 8, address + 16):
            raise _failure(status, frame)
        return frame[0]

    return call


def bind(function: Callable[P, int], *args: P.args, **_: P.kwargs) -> Callable[[], int]:
    """Fix a kernel's arguments, so that calling it many times, on one thread, costs little."""
    entry, kinds = _entry_point(function.__wrapped__)  # type: ignore[attr-defined]
    frame = _frame(args, kinds)
    result, exception, arguments = (ctypes.c_void_p(frame.buffer_info()[0] + n) for n in (0, 8, 16))

    def call(_alive: Any = args) -> int:
        if status := entry(result, exception, arguments):
            raise _failure(status, frame)
        return frame[0]

    return call


class RowTable(np.ndarray[Any, Any]):
    """NamedTuples as rows of 64-bit words, which a kernel reads as a `list` of them.

    A kernel also takes a single row in place of a NamedTuple.
    """

    rows: Sequence[Any]
    """The NamedTuples themselves, which keep alive the arrays that the rows point to."""
    address: Any

    @classmethod
    def of(cls, rows: Sequence[Any]) -> Any:
        """Return the table of some NamedTuples of one class."""
        words = [_frame(row, _kind(row.__class__))[2:] for row in rows]
        table = np.array(words, np.int64).view(cls)
        table.rows, table.address = rows, table.ctypes.data
        return table


def _frame(values: Sequence[Any], kinds: tuple[Any, ...]) -> "array[int]":
    """Return the block that a kernel takes: room for a result and a message, then the values."""
    frame = array("q", (0, 0))
    _append(frame.append, values, kinds)
    return frame


def _append(append: Callable[[int], None], values: Sequence[Any], kinds: tuple[Any, ...]) -> None:
    """Append each value as 64-bit words, after checking that an array has the expected type."""
    for value, kind in zip(values, kinds, strict=True):
        if type(kind) is tuple:
            _append(append, value, kind)
        elif isinstance(value, np.ndarray):
            dtype = np.dtype(np.int64) if value.dtype.names else value.dtype
            if kind is None or dtype != kind or not value.flags.c_contiguous:
                wanted = "an integer" if kind is None else f"a contiguous array of {kind}"
                raise TypeError(f"a kernel needs {wanted}, not this {value.dtype} array")
            append(_word_at(id(value) + _DATA_POINTER).value)
        else:
            append(value)  # An integer may stand for an array's address.


@cache
def _kind(hint: Any) -> Any:
    """Return None for an integer, an array's dtype, or the kinds of a NamedTuple's fields."""
    if hint is int:
        return None
    if get_origin(hint) is list:
        return np.dtype(np.int64)
    if hasattr(hint, "_fields"):
        return tuple(map(_kind, hint.__annotations__.values()))
    return element_type(hint)


def element_type(hint: Any) -> np.dtype[Any]:
    """Return the dtype of an annotation such as `NDArray[np.int32]`."""
    scalar = get_args(hint)[-1]
    return np.dtype((get_args(scalar) or [scalar])[0])


def _failure(status: int, frame: "array[int]") -> Exception:
    """Return the exception for a kernel that did not run to its end."""
    return Damaged(ctypes.string_at(frame[1]).decode()) if status == FAILED else GaveUp(status)


@cache
def _entry_point(function: Callable[..., int]) -> tuple[Any, tuple[Any, ...]]:
    """Return a kernel's machine code, and the kinds of its arguments."""
    hints = [hint for name, hint in function.__annotations__.items() if name != "return"]
    with _LINKING:
        address = engine().get_function_address(f"hitcount_{function.__name__}")
    return _SIGNATURE(address), tuple(map(_kind, hints))


def this_machine() -> Any:
    """Return LLVM's description of this processor."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(
        cpu=llvm.get_host_cpu_name(),
        features=llvm.get_host_cpu_features().flatten(),
        opt=3,
        reloc="static" if target.name.startswith("x86") else "default",
        codemodel="jitdefault",
        jit=True,
    )


@cache
def engine() -> Any:
    """Return the linked kernels, compiled first if this machine has not done so yet."""
    linker = llvm.create_mcjit_compiler(llvm.parse_assembly(""), this_machine())
    for code in object_code(Path(__file__).parent / "__pycache__"):
        linker.add_object_file(llvm.ObjectFileRef.from_data(code))
    linker.finalize_object()
    return linker


def object_code(installed: Path) -> list[bytes]:
    """Return the compiled kernels, from the folder `installed` or the user's cache.

    If neither has a whole copy, they are compiled into the first that can be written to.
    """
    host = (llvmlite.__version__, llvm.get_process_triple(), llvm.get_host_cpu_features().flatten())
    sources = (source.read_bytes() for source in sorted(Path(__file__).parent.glob("*.py")))
    name = f"kernels-{xxh3_128_hexdigest(repr(host).encode() + b''.join(sources))}.o"
    if code := _read_object_code(installed / name) or _read_object_code(cache_folder() / name):
        return code
    with suppress(OSError, SourceError):
        return _compile_into(installed / name)
    return _compile_into(cache_folder() / name)


def _read_object_code(path: Path) -> list[bytes]:
    """Return the object code in a file, or an empty list if the file is missing or damaged."""
    try:
        file = ArrayFile.open(path)
        return [file.array(name).tobytes() for name in file.names]
    except (OSError, Damaged):
        return []


def _compile_into(path: Path) -> list[bytes]:
    """Compile the kernels into a file in a child process, unless another process just has."""
    import subprocess

    with filling_cache(path.with_name("kernels.lock")):
        if code := _read_object_code(path):
            return code
        with replacing(path) as scratch:
            scratch.touch()
            # At this level Python shows it unasked, though nothing is wrong.
            notice = "compiling the kernels for this machine (once)"
            logging.getLogger("hitcount").warning(notice, extra={"prefix": ""})
            # Numba only translates. Optimising all kernels together is several times faster.
            settings = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
            settings |= {"NUMBA_OPT": "0", "PYTHONPATH": os.pathsep.join(sys.path)}
            command = [sys.executable, "-P", "-m", f"{__package__}.compile", str(scratch)]
            child = subprocess.run(command, env=settings, capture_output=True, check=False)
            if child.returncode:
                reason = child.stderr.decode(errors="replace").strip()[-2000:]
                raise HitcountError(f"Numba could not compile the kernels: {reason}")
            return _read_object_code(scratch)
