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
from collections import Counter
from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba import extending, types
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.typed_passes import NopythonRewrites
from numba.core.typing.context import BaseContext
from numba.extending import lower_builtin, overload_method, register_jitable, type_callable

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
_INT, _WORD = ir.IntType(32), ir.IntType(64)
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
    _define_arrays()
    _define_intrinsics()
    _shorten_translation()
    libraries, functions = _only_translate(), _register_functions()
    names = {
        _translate(f.__wrapped__): f.__name__
        for f in functions
        if "__wrapped__" in vars(f) and (f.__module__.split(".")[-1] in _COUNTING) == counting
    }
    module, *others = (llvm.parse_bitcode(each._final_module.as_bitcode()) for each in libraries)
    for other in others:
        module.link_in(other)
    for symbol, name in names.items():
        module.get_function(symbol).name = f"hitcount_{name}"
    return _machine_code(module, [f.__name__ for f in functions if "is_cold" in vars(f)])


def _register_functions() -> list[Any]:
    """Let compiled code call the modules' functions and methods, and return all of them."""
    functions, methods, fields = list[Any](), list[Any](), set[str]()
    for found in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if found.name not in _PLUMBING:
            module = import_module(f"{__package__}.{found.name}")
            own = [each for each in vars(module).values() if inspect.getmodule(each) is module]
            functions += filter(inspect.isfunction, own)
            for kind in filter(inspect.isclass, own):
                fields.update(vars(kind)["_fields"])
                members = inspect.getmembers(kind, inspect.isfunction)
                methods += [method for name, method in members if not name.startswith("_")]
    # Numba finds a NamedTuple's method by its name alone, whatever the class.
    names = Counter([*fields, *(method.__name__ for method in methods)])
    if clashes := [name for name, count in names.items() if count > 1]:
        raise RuntimeError(f"another method or field of the kernels is also called {clashes[0]}")
    for function in functions:
        register_jitable(**_OPTIONS)(function)
    for method in methods:
        register = overload_method(
            types.BaseNamedTuple, method.__name__, jit_options=_OPTIONS, strict=False
        )
        register(wraps(method)(lambda *_, method=method: method))
    return functions + methods


def _machine_code(module: Any, cold_names: list[str]) -> bytes:
    """Optimise an LLVM module as a whole, and return it as an object file for this processor."""
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and not symbol.name.startswith("hitcount_"):
            symbol.linkage = "internal"
    for symbol in module.functions:
        # A mangled name holds the function's name between its length and a B.
        if any(f"{len(name)}{name}B" in symbol.name for name in cold_names):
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
        """Keep a function's LLVM code, in place of making machine code of it."""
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
        """Return a call's signature, from the cache if its arguments are plain types."""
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


class _Pointer(types.Type):
    """Numba's type for a kernel's array, or for its `list` of NamedTuples."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"pointer({dtype})")


def _type(hint: Any) -> Any:
    """Return Numba's type for `int`, an array, a NamedTuple of those, or a `list` of them."""
    if hint is int:
        return types.int64
    if get_origin(hint) is list:
        return _Pointer(_type(get_args(hint)[0]))
    if hasattr(hint, "_fields"):
        return types.BaseTuple.from_types(list(map(_type, get_type_hints(hint).values())), hint)
    return _Pointer(numba.from_dtype(element_type(hint)))


def _define_arrays() -> None:
    """Tell Numba the LLVM code of `array[at]`, `array[start:]` and `array[at] = value`."""

    def item_type(data: Any, at: Any) -> Any:
        """Return the type of `data[at]`. An integer of any width is read as 64 bits."""
        if not isinstance(data, _Pointer):
            return None
        if isinstance(at, types.SliceType):
            return data
        return types.int64 if isinstance(data.dtype, types.Integer) else data.dtype

    def stored_type(data: Any, at: Any, value: Any) -> Any:
        """Return the type of `data[at] = value`, or None if `data` is not our pointer."""
        return types.none if isinstance(data, _Pointer) else None

    extending.register_model(_Pointer)(extending.models.PointerModel)
    type_callable(operator.getitem)(lambda _: item_type)
    type_callable(operator.setitem)(lambda _: stored_type)

    @lower_builtin(operator.getitem, _Pointer, types.Integer)
    def read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        item = builder.load(builder.gep(values[0], [values[1]]))
        return context.cast(builder, item, signature.args[0].dtype, signature.return_type)

    @lower_builtin(operator.getitem, _Pointer, types.SliceType)
    def tail(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = context.make_helper(builder, signature.args[1], values[1]).start
        return builder.gep(values[0], [start])

    @lower_builtin(operator.setitem, _Pointer, types.Integer, types.Any)
    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        item = context.cast(builder, values[2], signature.args[2], signature.args[0].dtype)
        builder.store(item, builder.gep(values[0], [values[1]]))


def _define_intrinsic(function: Any, result: Any, emit: Callable[..., Any] | None = None) -> None:
    """Tell Numba a function's result type and LLVM code. Without code, it only casts a pointer.

    With no `result`, that is a `list` of the NamedTuple that is the last argument.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if emit:
            return emit(builder, *values)
        return builder.bitcast(values[0], context.get_value_type(signature.return_type))

    @wraps(function)
    def typer(*arguments: Any) -> Any:
        return result or _Pointer(_type(arguments[-1].instance_class))

    type_callable(function)(lambda _: typer)
    lower_builtin(function, types.VarArg(types.Any))(lower)


def _define_intrinsics() -> None:
    """Tell Numba the LLVM code of each function in `intrinsics`."""

    def word_at(builder: Any, data: Any, at: Any) -> Any:
        """Return a pointer to the eight bytes at an offset."""
        return builder.bitcast(builder.gep(data, [at]), _WORD.as_pointer())

    def store(builder: Any, data: Any, at: Any, value: Any) -> None:
        builder.store(value, word_at(builder, data, at), align=1)

    def prefetch(builder: Any, data: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [data.type, *[_INT] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [data.type], kind)
        builder.call(function, [data, *map(_INT, _READ_DATA_AND_KEEP)])

    def give_up(builder: Any, status: Any) -> None:
        # Each of Numba's functions returns a status, and passes a bad one up to its caller.
        builder.ret(builder.trunc(status, _INT))
        builder.position_at_end(builder.append_basic_block("unreachable"))

    def fail(builder: Any, message: Any) -> None:
        # A function's second argument is the place for an exception.
        builder.store(message, builder.bitcast(builder.function.args[1], message.type.as_pointer()))
        give_up(builder, _WORD(FAILED))

    def bit_length(builder: Any, word: Any) -> Any:
        return builder.sub(_WORD(64), builder.ctlz(word, _DEFINED_AT_ZERO))

    define, number = _define_intrinsic, types.int64
    define(intrinsics.load, number, lambda b, data, at: b.load(word_at(b, data, at), align=1))
    define(intrinsics.store, types.none, store)
    define(intrinsics.prefetch, types.none, prefetch)
    define(intrinsics.give_up, types.none, give_up)
    define(intrinsics.fail, types.none, fail)
    define(intrinsics.address_of, number, lambda b, data: b.ptrtoint(data, _WORD))
    define(intrinsics.as_bytes, _type(intrinsics.U8))
    define(intrinsics.as_ints, _type(intrinsics.I32))
    define(intrinsics.as_words, _type(intrinsics.I64))
    define(intrinsics.as_rows, None)
    define(intrinsics.popcount, number, lambda b, word: b.ctpop(word))
    define(intrinsics.bit_length, number, bit_length)
    define(intrinsics.lowest_bit, number, lambda b, word: b.cttz(word, _DEFINED_AT_ZERO))
    define(intrinsics.shift_right, number, lambda b, word, places: b.lshr(word, places))


if __name__ == "__main__":
    gc.disable()  # Numba makes millions of objects, few of which are garbage.
    if sys.argv[2:] == [_OTHERS]:
        code = compile_kernels(counting=False)
        with Path(sys.argv[1]).open("r+b") as file:  # A caller that gave up has removed it.
            file.write(code)
    else:
        compile_all(Path(sys.argv[1]))
    os._exit(0)  # Freeing those objects one by one would only add to the wait.
