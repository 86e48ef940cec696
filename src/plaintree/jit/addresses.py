"""Let a kernel reach any number of arrays, which Numba cannot pass without counting references."""

from collections.abc import Callable
from typing import Any, cast

from numba.extending import intrinsic

from plaintree.arrays import Array


def _array_at(_: Any, address: Any, length: Any, like: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(like)(context, builder, arguments[2])
        array.data = builder.inttoptr(arguments[0], array.data.type)
        array.shape = builder.insert_value(array.shape, arguments[1], 0)
        return array._getvalue()

    return like(address, length, like), build


# The array whose `ctypes.data` is `address`, laid out `like` another. It is only for indexing, and
# Python must keep it alive.
array_at = cast(Callable[[int, int, Array], Array], intrinsic(_array_at))
