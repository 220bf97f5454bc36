"""Compiles every kernel with Numba into two object files, each made by a process of its own.

They are stored together in the empty file named on the command line.
"""

import gc
import inspect
import operator
import os
import pkgutil
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba import types
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.typed_passes import NopythonRewrites
from numba.core.typing.context import BaseContext
from numba.extending import intrinsic, lower_builtin, overload, register_jitable, type_callable

from corpus_engine.array_files import write_arrays
from corpus_engine.kernels import intrinsics
from corpus_engine.kernels.runtime import FAILED, element_type, this_machine

_OPTIONS: Any = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
_COUNTING = {"execution", "pairs"}
"""These modules' kernels share most of their code, and take about as long as all the others."""
_OTHERS = "--others"
_PLUMBING = {"compile", "intrinsics", "runtime"}
_WORD = ir.IntType(64)
_DEFINED_AT_ZERO = ir.IntType(1)(0)
_READ_DATA_AND_KEEP = (0, 3, 1)


def compile_all(path: Path) -> None:
    """Compile the counting kernels while a child process compiles the others, and store both."""
    command = [sys.executable, "-P", "-m", f"{__package__}.compile", str(path), _OTHERS]
    with subprocess.Popen(command) as child:
        counting = compile_kernels(counting=True)
    if child.returncode:
        raise SystemExit(f"the compiler's second process ended with status {child.returncode}")
    others = path.read_bytes()
    with path.open("wb") as file:
        write_arrays(file, {"counting": counting, "others": others})


def compile_kernels(*, counting: bool) -> bytes:
    """Return an object file with a symbol `hitcount_NAME` for each counting or other kernel."""
    _define_instructions()
    _shorten_translation()
    libraries = _only_translate()
    functions = [
        function
        for found in pkgutil.iter_modules([str(Path(__file__).parent)])
        if found.name not in _PLUMBING
        for function in vars(import_module(f"{__package__}.{found.name}")).values()
        if inspect.isfunction(function) and function.__module__.endswith(f".{found.name}")
    ]
    for function in functions:
        if not hasattr(function, "__wrapped__"):
            register_jitable(**_OPTIONS)(function)
    kernels = {
        _translate(f.__wrapped__): f.__name__
        for f in functions
        if hasattr(f, "__wrapped__") and (f.__module__.split(".")[-1] in _COUNTING) == counting
    }
    module, *others = (llvm.parse_bitcode(each._final_module.as_bitcode()) for each in libraries)
    for other in others:
        module.link_in(other)
    for symbol, name in kernels.items():
        module.get_function(symbol).name = f"hitcount_{name}"
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and not symbol.name.startswith("hitcount_"):
            symbol.linkage = "internal"
    # A mangled name holds the function's name between its length and a B.
    cold = [f"{len(f.__name__)}{f.__name__}B" for f in functions if "is_cold" in vars(f)]
    for symbol in module.functions:
        if any(name in symbol.name for name in cold):
            symbol.add_function_attribute("noinline")
    target = this_machine()
    if target.triple.startswith("x86"):
        # LLVM would turn conditional moves back into branches, which text makes unpredictable.
        llvm.set_option("", "-x86-cmov-converter=false")
    passes = llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    for symbol in module.functions:
        if symbol.is_declaration and not symbol.name.startswith("llvm."):
            raise RuntimeError(f"a kernel needs {symbol.name}, which only Numba's runtime has")
    return target.emit_object(module)


def _only_translate() -> list[Any]:
    """Make Numba stop at each function's LLVM code, and return the list in which that gathers.

    It would link every function with all that it calls and make machine code of them, which
    takes as long as the translation and is never run.
    """
    libraries: list[Any] = []

    def finalize(library: Any) -> None:
        library._finalized = True
        libraries.append(library)

    JITCodeLibrary.finalize = finalize
    JITCPUCodegen.set_env = lambda *_: None
    return libraries


def _shorten_translation() -> None:
    """Make Numba find each call's signature once, and not look for array expressions to fuse."""
    resolve = BaseContext.resolve_function_type
    remembered = cache(lambda context, *call: resolve(context, *call, {}))

    def resolve_once(context: Any, function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or not all(isinstance(each, types.Type) for each in arguments):
            return resolve(context, function, arguments, keywords)
        return remembered(context, function, tuple(arguments))

    BaseContext.resolve_function_type = resolve_once
    NopythonRewrites.run_pass = lambda *_: False


def _translate(function: Callable[..., int]) -> str:
    """Translate a kernel so that it takes its arguments from one block, and return its symbol."""
    hints = get_type_hints(function)
    frame = types.Tuple([_type(hints[name]) for name in inspect.signature(function).parameters])
    body = numba.njit(**_OPTIONS)(function)
    signature = types.int64(types.CPointer(frame))
    entry = numba.njit(signature, **_OPTIONS)(lambda arguments: body(*arguments[0]))
    return entry.overloads[signature.args].fndesc.llvm_func_name


def _type(hint: Any) -> Any:
    """`int`, an array, a NamedTuple of those, or a `list` of NamedTuples laid end to end."""
    if hint is int:
        return types.int64
    if get_origin(hint) is list:
        return types.CPointer(_type(get_args(hint)[0]))
    if hasattr(hint, "_fields"):
        return types.BaseTuple.from_types(list(map(_type, get_type_hints(hint).values())), hint)
    return types.CPointer(numba.from_dtype(element_type(hint)))


def _define_instructions() -> None:
    """Tell Numba the LLVM code of each function in `intrinsics`, and of `array[start:]`."""

    def define(function: Any, result: Any, emit: Callable[..., Any]) -> None:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            widened = [
                context.cast(builder, value, kind, types.int64)
                if isinstance(kind, types.Integer)
                else value
                for value, kind in zip(values, signature.args, strict=True)
            ]
            return emit(builder, *widened)

        def typer(*_: Any) -> Any:
            return result

        typer.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
        type_callable(function)(lambda context: typer)
        lower_builtin(function, types.VarArg(types.Any))(lower)

    def word_at(builder: Any, data: Any, at: Any) -> Any:
        return builder.bitcast(builder.gep(data, [at]), _WORD.as_pointer())

    def store(builder: Any, data: Any, at: Any, value: Any) -> None:
        builder.store(value, word_at(builder, data, at), align=1)

    def prefetch(builder: Any, data: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [data.type, *[ir.IntType(32)] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [data.type], kind)
        builder.call(function, [data, *map(ir.IntType(32), _READ_DATA_AND_KEEP)])

    def fail(builder: Any, message: Any) -> None:
        # Numba's functions take a place for an exception second, and pass a bad status upwards.
        place = builder.bitcast(builder.function.args[1], message.type.as_pointer())
        builder.store(message, place)
        builder.ret(ir.IntType(32)(FAILED))
        builder.position_at_end(builder.append_basic_block("after_failure"))

    def view(bits: int) -> Callable[..., Any]:
        return lambda builder, data: builder.bitcast(data, ir.IntType(bits).as_pointer())

    define(intrinsics.load, types.int64, lambda b, data, at: b.load(word_at(b, data, at), align=1))
    define(intrinsics.fail, types.none, fail)
    define(intrinsics.address_of, types.int64, lambda b, data: b.ptrtoint(data, _WORD))
    define(intrinsics.store, types.none, store)
    define(intrinsics.prefetch, types.none, prefetch)
    define(intrinsics.as_bytes, _type(intrinsics.U8), view(8))
    define(intrinsics.as_ints, _type(intrinsics.I32), view(32))
    define(intrinsics.as_words, _type(intrinsics.I64), view(64))
    define(intrinsics.popcount, types.int64, lambda b, word: b.ctpop(word))
    define(intrinsics.lowest_bit, types.int64, lambda b, word: b.cttz(word, _DEFINED_AT_ZERO))
    define(intrinsics.shift_right, types.int64, lambda b, word, places: b.lshr(word, places))
    define(
        intrinsics.bit_length,
        types.int64,
        lambda b, word: b.sub(_WORD(64), b.ctlz(word, _DEFINED_AT_ZERO)),
    )

    @intrinsic
    def advance(_: Any, data: Any, by: Any) -> Any:
        return data(data, types.int64), lambda c, builder, s, args: builder.gep(args[0], [args[1]])

    @overload(operator.getitem, jit_options=_OPTIONS, inline="never", strict=False)
    def tail(data: Any, part: Any) -> Any:
        if isinstance(data, types.CPointer) and isinstance(part, types.SliceType):
            return lambda data, part: advance(data, part.start)
        return None


if __name__ == "__main__":
    gc.disable()  # Numba makes millions of objects, few of which are garbage.
    if sys.argv[2:] == [_OTHERS]:
        code = compile_kernels(counting=False)
        with Path(sys.argv[1]).open("r+b") as file:  # A caller that gave up has removed it.
            file.write(code)
    else:
        compile_all(Path(sys.argv[1]))
    os._exit(0)  # Freeing those objects one by one would only add to the wait.
