"""How kernels are compiled and cached: the only package that configures Numba.

A *kernel* is a compiled function that Python calls, and a *step* is one that kernels call. Neither
allocates. They fill the caller's arrays, so they run without reference counting and Ctrl-C is safe.

`caching` and `linking` extend private parts of Numba to shorten start-up and compilation. Where a
release lacks those parts, its public interface is used instead, and the results are the same.

To debug, set `NUMBA_BOUNDSCHECK=1` to check every index, or `NUMBA_DISABLE_JIT=1` to run kernels
as plain Python (see `interpreter`).
"""

import gc
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload_method, register_jitable, typeof_impl

from plaintree import progress
from plaintree.jit import interpreter
from plaintree.jit.caching import compile_cached
from plaintree.jit.structs import StructType

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_OPTIONS: dict[str, Any] = {"error_model": "numpy"}
with suppress(ImportError):  # no reference counting and no C wrapper, if Numba has these options
    from numba.core.cpu import CPUTargetOptions

    _PRIVATE = {"_nrt": False, "no_cfunc_wrapper": True}
    _OPTIONS |= {name: value for name, value in _PRIVATE.items() if hasattr(CPUTargetOptions, name)}

_STEP_OPTIONS = dict(_OPTIONS)
with suppress(ImportError):
    from plaintree.jit.linking import kernel_compiler, step_compiler

    _OPTIONS["pipeline_class"] = kernel_compiler
    _STEP_OPTIONS["pipeline_class"] = step_compiler

with suppress(ImportError, AttributeError, TypeError):  # no result depends on it
    from numba.core import event

    class _CompileListener(event.Listener):  # type: ignore[misc]
        """Report compiling, and pause the garbage collector, which would take a tenth of it."""

        def __init__(self) -> None:
            self._was_collecting: list[bool] = []  # compiling a kernel compiles its steps

        def on_start(self, _: Any) -> None:
            progress.report(progress.COMPILING)
            self._was_collecting.append(gc.isenabled())
            gc.disable()

        def on_end(self, _: Any) -> None:
            if self._was_collecting and self._was_collecting.pop():
                gc.enable()

    event.register("numba:compile", _CompileListener())


def _integer_cast(name: str) -> Callable[[Any], int]:
    """A conversion to an integer type that wraps around on overflow, as in C."""
    interpreted = partial(interpreter.wrap, np.dtype(name))
    return interpreted if numba.config.DISABLE_JIT else getattr(numba, name)


# An unsigned index spares Numba its test for negative ones. The sum of two is unsigned too.
unsigned, signed, uint32, int32 = map(_integer_cast, ["uint64", "int64", "uint32", "int32"])


def record_dtype(**fields: Any) -> np.dtype[np.void]:
    """An aligned structured dtype. Kernels read and write a record's fields as attributes."""
    return np.dtype(list(fields.items()), align=True)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    if numba.config.DISABLE_JIT:
        return cast(Function, interpreter.interpreted(function))
    return cast(Function, compile_cached(function, nogil=True, **_OPTIONS))


def step(function: Function) -> Function:
    """Let kernels call a function. From Python it stays an ordinary function."""
    return cast(Function, register_jitable(forceinline=False, **_STEP_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A step that is small or hot enough to be inlined into each caller."""
    return cast(Function, register_jitable(forceinline=True, **_STEP_OPTIONS)(function))


def struct(named_tuple: Class) -> Class:
    """Pass a NamedTuple by reference, and let kernels call its methods.

    Overrides are resolved at compile time. Only Python can create a struct.
    """
    typeof_impl.register(named_tuple)(lambda value, _: StructType(value))
    for name, member in vars(named_tuple).items():
        is_new = not hasattr(named_tuple.__base__, name)
        if is_new and inspect.isfunction(member) and not name.startswith("_"):
            _register_method(named_tuple, name)
    return named_tuple


def _register_method(owner: type, name: str) -> None:
    def choose(self: Any, *arguments: Any) -> Any:
        kind = self.target.instance_class
        return getattr(kind, name) if issubclass(kind, owner) else None

    cast(Any, choose).__signature__ = inspect.signature(getattr(owner, name))
    options = {"forceinline": True, **_STEP_OPTIONS}
    overload_method(StructType, name, jit_options=options, strict=False)(choose)
