"""How kernels are compiled and cached: the only module that configures Numba.

Kernels never allocate. They fill the caller's arrays, which lets them run without reference
counting and keeps Ctrl-C clean.
"""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import overload_method, register_jitable

from plaintree import progress

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# An unsigned index spares Numba its test for negative ones. Sums of two are unsigned too.
unsigned = cast(Callable[[Any], int], numba.uint64)
signed = cast(Callable[[Any], int], numba.int64)


@cache
def _kernel_sources(folder: str) -> bytes:
    """A digest of the kernels and steps that a kernel in this folder might call."""
    package = Path(__file__).parent
    folders = (package / name for name in {"model", "engine", folder})
    paths = [*package.glob("*.py"), *(path for each in folders for path in each.rglob("*.py"))]
    sources = (path.read_bytes() for path in sorted(paths))
    kernels = (text for text in sources if b"plaintree.jit" in text)
    return hashlib.sha256(b"".join(kernels)).digest()


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        progress.report(progress.COMPILING)

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's disk cache, made stale by an edit to any step and harmless when damaged."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _kernel_sources(function.__module__.split(".")[1])
        # Two processes that number their data files at once would mix up signatures.
        self._cache_file._data_name = lambda _: self._data_name

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first imports all that compiling takes, SciPy included.
        with suppress(Exception):
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        key = repr(self._index_key(signature, compiled.codegen)).encode()
        self._data_name = f"{self._impl.filename_base}.{hashlib.sha256(key).hexdigest()[:16]}.nbc"
        with suppress(Exception):
            try:
                self._cache_file._load_index()
            except Exception:
                self.flush()
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder to write to: compile in every process
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Let kernels call a function. From Python it stays an ordinary function."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A step that is small or hot enough to be copied into each caller."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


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
    options = {"forceinline": True, **_OPTIONS}
    overload_method(numba.types.BaseNamedTuple, name, jit_options=options, strict=False)(choose)
