"""What kernels need that Numba lacks, each written in LLVM IR and again for the interpreter."""

import ctypes
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite.ir import FunctionType
from numba.core.cgutils import create_struct_proxy  # as in Numba's guide to extensions
from numba.extending import intrinsic

from plaintree.arrays import Array


def _compiled_array_at(_: Any, address: Any, length: Any, like: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = create_struct_proxy(like)(context, builder, arguments[2])
        array.data = builder.inttoptr(arguments[0], array.data.type)
        array.shape = builder.insert_value(array.shape, arguments[1], 0)
        array.meminfo = array.meminfo.type(None)  # it has no owner whose references to count
        return array._getvalue()

    return like(address, length, like), build


def _array_at(address: int, length: int, like: Array) -> Array:
    memory = (ctypes.c_char * (length * like[:1].nbytes)).from_address(address)
    return np.ndarray((length, *like.shape[1:]), like.dtype, memoryview(memory)).view(type(like))


def _compiled_opaque(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = arguments[0].type  # the assembly is empty, and its output is its input's register
        return builder.asm(FunctionType(kind, [kind]), "", "=r,0", arguments, side_effect=False)

    return numba.int64(numba.int64), build


# `array_at(address, length, like)` is the array whose `ctypes.data` is `address`, with `length`
# rows and otherwise laid out `like` another. It lets a kernel reach any number of arrays without
# counting references. It is only for indexing, and Python must keep it alive.
array_at: Callable[[int, int, Array], Array]
array_at = _array_at if numba.config.DISABLE_JIT else intrinsic(_compiled_array_at)

# `opaque(integer)` is that integer, but the optimiser cannot tell where it came from. Applied to a
# comparison, it keeps arithmetic on the result from being compiled to an unpredictable branch.
opaque: Callable[[int], int]
opaque = int if numba.config.DISABLE_JIT else intrinsic(_compiled_opaque)
