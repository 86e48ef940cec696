"""Python values as JSON, and back.

Named tuples become objects, and are checked against their annotations when they are read. Arrays,
and other values that JSON lacks, become objects that name their type.
"""

import base64
import math
import re
import reprlib
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from plaintree.arrays import Array
from plaintree.errors import check
from plaintree.table.schema import Level

_NOT_FINITE = ("nan", "inf", "-inf")
_NAMES = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}
_annotations = cache(get_type_hints)

_NUMERIC = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)")
_LONGEST_LISTED = 256
_MOST_PADDING = 2**24  # letters, as NumPy pads all texts to the longest

# scikit-learn's splitters that a file can hold, and their parameters.
_K_FOLDS = "KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold"
_SHUFFLES = "ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit"
_SPLITTERS = {
    **dict.fromkeys(_K_FOLDS, ("n_splits", "shuffle", "random_state")),
    **dict.fromkeys(_SHUFFLES, ("n_splits", "test_size", "train_size", "random_state")),
    **dict.fromkeys(["LeaveOneOut", "LeaveOneGroupOut"], ()),
    "TimeSeriesSplit": ("n_splits", "max_train_size", "test_size", "gap"),
}


class Verbatim(str):
    """Text that needs no escapes in JSON, and is too long to scan for them."""


def plain(value: Any) -> Any:
    """As JSON has it. A record leaves out the fields that are at their defaults."""
    if isinstance(value, np.ndarray):
        return array_record(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if hasattr(value, "_fields"):
        defaults = {name: plain(default) for name, default in value._field_defaults.items()}
        fields = {name: plain(item) for name, item in value._asdict().items()}
        return {name: item for name, item in fields.items() if item != defaults.get(name, ...)}
    return [plain(item) for item in value] if isinstance(value, tuple | list) else value


def field(record: Any, name: str, hint: Any, default: Any = ...) -> Any:
    """A field of a JSON object, as the type `hint`."""
    check(type(record) is dict, f"an object with the field {name!r} is expected")
    if name in record:
        return typed(record[name], hint, name)
    check(default is not ..., f"the field {name!r} is absent")
    return default


def typed(value: Any, hint: Any, name: str) -> Any:
    """The reverse of `plain`, for the value of the field `name`."""
    if hint is int and type(value) is int:
        check(abs(value) < 2**63, f"the field {name!r} is too large")
    if type(value) is hint or hint is Any:
        return value
    if hint is float and (type(value) is int or value in _NOT_FINITE):
        return float(value)
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Literal and value in parts:
        return value
    if origin in (Union, UnionType):
        return value if type(value) in parts else typed(value, parts[0], name)
    if origin is tuple and type(value) is list:
        if parts[0] == Level and all(map(is_level, levels := read_value(value))):
            return tuple(levels)
        hints = parts[:1] * len(value) if parts[-1] is ... else parts
        if len(hints) == len(value):
            return tuple(typed(item, part, name) for item, part in zip(value, hints, strict=True))
    if hasattr(hint, "_fields") and type(value) is dict:
        defaults, fields = hint._field_defaults, _annotations(hint).items()
        return hint(*(field(value, key, part, defaults.get(key, ...)) for key, part in fields))
    if hint == Array and type(value) is dict:
        return read_array(value)
    if isinstance(hint, type) and issubclass(hint, Enum) and value in list(hint):
        return hint(value)
    expected = f", where {_NAMES[hint]} is expected" if hint in _NAMES else ""
    raise ValueError(f"the field {name!r} cannot hold {reprlib.repr(value)}{expected}")


@dataclass(frozen=True, repr=False)
class Unsaved:
    """Stands for a parameter that only code could restore. Fitting again refuses it by name."""

    description: str

    def __repr__(self) -> str:
        return f"<{self.description}, which a model file cannot hold>"


def is_level(value: Any) -> bool:
    return isinstance(value, Level) and value == value


def array_record(array: Array, *, packed: bool = False) -> dict[str, Any]:
    """Numbers as little-endian bytes if they are many, and all else as a list."""
    numeric = _NUMERIC.fullmatch(array.dtype.name)
    element = array.dtype.name if numeric else "text" if array.dtype.kind in "UT" else "object"
    record = {"type": "array", "of": element, "shape": list(array.shape)}
    if numeric and (packed or array.size > _LONGEST_LISTED):
        data = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
        text = Verbatim(base64.b64encode(data).decode())
        return record | {"crc32": zlib.crc32(data), "base64": text}
    return record | {"values": value_record(array.ravel().tolist())}


def read_array(record: Any) -> Array:
    element, shape = field(record, "of", str), field(record, "shape", tuple[int, ...])
    check(_NUMERIC.fullmatch(element) or element in ("text", "object"), "an array has no such type")
    if "base64" in record:
        check(_NUMERIC.fullmatch(element), "only numbers can be packed")
        data = base64.b64decode(field(record, "base64", str), validate=True)
        check(zlib.crc32(data) == field(record, "crc32", int), "a packed array is damaged")
        stored = np.dtype("uint8" if element == "bool" else element).newbyteorder("<")
        array = np.frombuffer(data, stored).astype(element)
    else:
        array = _listed(read_value(field(record, "values", list)), element)
    fits = 0 < len(shape) <= 3 and all(0 <= length <= max(1, array.size) for length in shape)
    check(fits and math.prod(shape) == array.size, "an array's shape does not fit its values")
    return array.reshape(shape)


@np.errstate(over="ignore")
def _listed(values: list[Any], element: str) -> Array:
    if element != "object":
        kind = str if element == "text" else type(np.zeros((), element).item())
        check(set(map(type, values)) <= {kind}, f"an array of {element} holds another type")
        if kind is not str or len(values) * max(map(len, values), default=0) <= _MOST_PADDING:
            return np.array(values, str if kind is str else element)
    return np.fromiter(values, object, len(values))


def value_record(value: Any) -> Any:
    """Any value as JSON. What cannot be restored without running code is only described."""
    if isinstance(value, np.generic):
        value = float(value) if isinstance(value, np.floating) else value.item()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"type": "float", "value": plain(value)}
    if isinstance(value, bytes):
        return {"type": "bytes", "value": value.decode("latin-1")}
    if isinstance(value, Unsaved):
        return {"type": "unsaved", "value": value.description}
    if isinstance(value, list | range | set | frozenset):
        return [value_record(item) for item in value]
    if isinstance(value, tuple):
        return {"type": "tuple", "value": value_record(list(value))}
    if isinstance(value, Mapping):
        return {"type": "dict", "value": [value_record(list(pair)) for pair in value.items()]}
    if hasattr(value, "__array__"):
        return array_record(np.asarray(value))
    if (name := type(value).__name__) in _SPLITTERS and type(value) is _splitter(name):
        settings = {key: value_record(getattr(value, key)) for key in _SPLITTERS[name]}
        return {"type": "splitter", "name": name, "value": settings}
    return {"type": "unsaved", "value": getattr(value, "__name__", name)}


def read_value(record: Any) -> Any:
    if type(record) is list:
        return [read_value(item) for item in record]
    if type(record) is not dict:
        return record
    match field(record, "type", str):
        case "array":
            return read_array(record)
        case "float":
            return field(record, "value", float)
        case "bytes":
            return str(field(record, "value", str)).encode("latin-1")
        case "tuple":
            return tuple(read_value(field(record, "value", list)))
        case "dict":
            pairs = field(record, "value", tuple[tuple[Any, Any], ...])
            try:
                return {read_value(key): read_value(item) for key, item in pairs}
            except TypeError:
                raise ValueError("a dict has a list for a key") from None
        case "splitter" if (name := field(record, "name", str)) in _SPLITTERS:
            settings = field(record, "value", dict)
            given = {key: read_value(field(settings, key, Any)) for key in _SPLITTERS[name]}
            try:
                return _splitter(name)(**given)
            except TypeError as error:
                raise ValueError(error) from None
        case "unsaved":
            return Unsaved(field(record, "value", str))
    raise ValueError("a value's type is unknown")


def _splitter(name: str) -> Any:
    from sklearn import model_selection

    return getattr(model_selection, name)
