"""Run kernels as plain Python under `NUMBA_DISABLE_JIT=1`, so that a debugger can step into them.

Kernels rely on Numba's semantics, which differ from NumPy's: small integers are widened to 64 bits,
unsigned arithmetic and stores wrap around, and a record's fields are attributes. A kernel's
arguments are therefore wrapped in types that behave the same way. It is slow: use small tables.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np


class _UInt64(int):
    """Arithmetic on two of these wraps modulo 2**64. With a signed operand the result is signed."""

    def __invert__(self) -> int:
        return _UInt64(2**64 - 1 - self)


def _wrapping(name: str) -> Callable[[int, Any], Any]:
    def operate(left: int, right: Any) -> Any:
        result = getattr(int, name)(left, right)
        is_unsigned = isinstance(right, _UInt64) or ("shift" in name and isinstance(right, int))
        return _UInt64(result % 2**64) if is_unsigned else result

    return operate


for _name in "add", "sub", "mul", "and", "or", "xor", "lshift", "rshift":
    setattr(_UInt64, f"__{_name}__", _wrapping(f"__{_name}__"))


def wrap(dtype: np.dtype[Any], value: Any) -> int:
    """Convert to an integer type by dropping the high bits. NaN and infinity become 0."""
    size, whole = 256**dtype.itemsize, int(value) if abs(value) < np.inf else 0
    return _UInt64(whole % size) if dtype.kind == "u" else (whole + size // 2) % size - size // 2


class _KernelArray(np.ndarray[Any, Any]):
    flat: Any = property(np.ndarray.ravel)

    def __getitem__(self, index: Any) -> Any:
        return _adapt(super().__getitem__(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, wrap(self.dtype, value) if self.dtype.kind in "iu" else value)


class _KernelRecord:
    def __init__(self, record: np.void) -> None:
        vars(self)["_record"] = np.asarray(record).view(_KernelArray)  # shares its memory

    def __getattr__(self, field: str) -> Any:
        return self._record[field][()]

    __getitem__ = __getattr__

    def __setattr__(self, field: str, value: Any) -> None:
        self._record[field][()] = value


def _adapt(value: Any) -> Any:
    """A value as a compiled kernel sees it."""
    if isinstance(value, np.ndarray):
        return value.view(_KernelArray)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_adapt, value))
    if isinstance(value, np.void):
        return _KernelRecord(value)
    if isinstance(value, np.integer):
        return wrap(value.dtype, value)
    if isinstance(value, float | np.floating):
        return np.float64(value)  # which can be divided by zero
    return bool(value) if isinstance(value, np.bool_) else value


def interpreted(kernel: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(kernel)
    def run(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return kernel(*map(_adapt, arguments))

    return run
