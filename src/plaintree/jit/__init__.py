"""How kernels are compiled and cached: the only package that configures Numba.

Kernels never allocate. They fill the caller's arrays, which lets them run without reference
counting and keeps Ctrl-C clean.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import overload_method, register_jitable

from plaintree import progress
from plaintree.jit.caching import KernelCache
from plaintree.jit.linking import StepCompiler

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_STEP_OPTIONS = {**_OPTIONS, "pipeline_class": StepCompiler}

# An unsigned index spares Numba its test for negative ones. Sums of two are unsigned too.
unsigned = cast(Callable[[Any], int], numba.uint64)
signed = cast(Callable[[Any], int], numba.int64)


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        progress.report(progress.COMPILING)

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder to write to: compile in every process
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Let kernels call a function. From Python it stays an ordinary function."""
    return cast(Function, register_jitable(**_STEP_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A step that is small or hot enough to be copied into each caller."""
    return cast(Function, register_jitable(forceinline=True, **_STEP_OPTIONS)(function))


def with_methods(named_tuple: Class) -> Class:
    """Let kernels call the methods that a NamedTuple adds, and their overrides, at no cost."""
    for name, member in vars(named_tuple).items():
        is_new = not hasattr(named_tuple.__base__, name)
        if is_new and inspect.isfunction(member) and not name.startswith("_"):
            _register_method(named_tuple, name)
    return named_tuple


def _register_method(owner: type, name: str) -> None:
    def choose(self: Any, *arguments: Any) -> Any:
        kind = self.instance_class
        return getattr(kind, name) if issubclass(kind, owner) else None

    cast(Any, choose).__signature__ = inspect.signature(getattr(owner, name))
    options = {"forceinline": True, **_STEP_OPTIONS}
    overload_method(numba.types.BaseNamedTuple, name, jit_options=options, strict=False)(choose)
