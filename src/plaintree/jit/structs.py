"""Pass a NamedTuple between steps by reference, and let them call its methods.

Numba passes a tuple as its separate numbers, seven for each array in it. With the splitter's many
arrays, that would be a large part of the time to compile, and of the time to call a step.
"""

from typing import Any

import numba
from numba import extending
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate


class StructType(numba.types.Type):  # type: ignore[misc]
    """The Numba type of a pointer to a named tuple, which lasts as long as the kernel's call."""

    def __init__(self, value: tuple[Any, ...]) -> None:
        self.target = numba.types.NamedTuple(list(map(numba.typeof, value)), type(value))
        super().__init__(f"{type(value).__module__}.{self.target}")


@extending.register_model(StructType)
class _Pointer(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: StructType) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@extending.unbox(StructType)  # type: ignore[untyped-decorator]
def _from_python(kind: StructType, value: Any, context: Any) -> Any:
    native = context.unbox(kind.target, value)
    pointer = cgutils.alloca_once_value(context.builder, native.value)
    return extending.NativeValue(pointer, native.is_error, native.cleanup)


@extending.infer_getattr
class _FieldTypes(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:
        return dict(zip(kind.target.fields, kind.target, strict=True)).get(name)


@extending.lower_getattr_generic(StructType)  # type: ignore[untyped-decorator]
def _load_field(_: Any, builder: Any, kind: StructType, pointer: Any, name: str) -> Any:
    field = builder.load(cgutils.gep_inbounds(builder, pointer, 0, kind.target.fields.index(name)))
    # A tuple never changes. Saying so lets LLVM move the load out of loops that write to arrays.
    field.set_metadata("invariant.load", builder.module.add_metadata([]))
    return field
