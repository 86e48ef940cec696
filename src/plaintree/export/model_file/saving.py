"""Save and load a model: strict JSON, perhaps in gzip, that names its format and version."""

import gzip
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any, NoReturn

from plaintree import __version__
from plaintree.atomic import replacing
from plaintree.errors import ModelFileError, PlaintreeError, check
from plaintree.export.model_file.fields import model_fields, read_model
from plaintree.export.model_file.values import Verbatim
from plaintree.model.model import Model

FORMAT = "plaintree model"
VERSION = 2  # the latest. A model is saved in the lowest version that holds it

_GZIP_MARK = b"\x1f\x8b"
_NOT_A_MODEL = "it is not a plaintree model file. `model.save` and `plaintree fit -o` write those"
_TOO_LONG = "it unzips to over 50 times its size. If you trust it, unzip it"
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)
_CHUNK = 2**20


def save(path: str | os.PathLike[str], model: Model, attributes: Mapping[str, Any]) -> None:
    """`attributes` are the estimator's. Those that are parameters are saved."""
    content = dumps(model, attributes)
    with replacing(path) as draft:
        draft.write_bytes(_compressed(content) if Path(path).suffix.lower() == ".gz" else content)


def dumps(model: Model, attributes: Mapping[str, Any]) -> bytes:
    is_plain = model.output.is_argmax and not (model.is_sum or model.task.is_rate)
    # Release 0.1.0 would read 45:30 as hours and minutes.
    is_plain &= all(each.spelling.form != "%M:%S" for each in model.used_columns.values())
    version = 1 if is_plain else 2
    header = {"format": FORMAT, "version": version, "written_by": f"plaintree {__version__}"}
    try:
        document = header | model_fields(model, attributes)
    except ValueError as error:
        raise PlaintreeError(f"Cannot save this model: {str(error).rstrip('.')}.") from None
    return "".join([*_laid_out(document, "\n"), "\n"]).encode(errors="backslashreplace")


def load(path: str | os.PathLike[str]) -> tuple[Model, dict[str, Any]]:
    """The model, and its estimator's parameters, which `set_params` may have changed."""
    try:
        return read_model(_parsed(_content(Path(path).expanduser())))
    except json.JSONDecodeError as error:
        problem = f"its JSON is damaged or cut short at line {error.lineno}"
    except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeDecodeError):
        problem = "it is damaged or cut short"
    except OSError as error:
        problem = (error.strerror or "it cannot be read").lower()
    except RecursionError:
        problem = "its JSON is nested too deeply"
    except (ValueError, OverflowError) as error:
        problem = str(error)
    raise ModelFileError(f"Cannot load {os.fspath(path)}: {problem.rstrip('.')}.")


def loads(content: bytes) -> Model:
    return read_model(_parsed(content))[0]


def _laid_out(value: Any, newline: str) -> Iterator[str]:
    """JSON with a line for each field and each record of a list, so that people can read it."""
    inner = newline + "  "
    if isinstance(value, Verbatim):
        yield from ('"', value, '"')
    elif isinstance(value, dict) and value:
        for index, (name, item) in enumerate(value.items()):
            yield f"{',' if index else '{'}{inner}{_ENCODER.encode(name)}: "
            yield from _laid_out(item, inner)
        yield newline + "}"
    elif isinstance(value, list) and value and isinstance(value[0], dict | list):
        for index, item in enumerate(value):
            yield ("," if index else "[") + inner
            yield from _laid_out(item, inner) if type(item) is list else [_ENCODER.encode(item)]
        yield newline + "]"
    else:
        yield _ENCODER.encode(value)


def _longest_content(compressed_size: int) -> int:
    """A small file must not be able to fill the memory."""
    return 2**22 + 50 * compressed_size


def _compressed(content: bytes) -> bytes:
    compressed = gzip.compress(content, compresslevel=1, mtime=0)
    if len(content) <= _longest_content(len(compressed)):
        return compressed
    at_most_eightfold = zlib.compressobj(wbits=31, strategy=zlib.Z_HUFFMAN_ONLY)
    return at_most_eightfold.compress(content) + at_most_eightfold.flush()


def _content(path: Path) -> bytes | bytearray:
    with path.open("rb") as file:
        if not (start := file.read(_CHUNK)).startswith(_GZIP_MARK):
            return _if_json(start) + file.read()
        compressed = start + file.read()
    with gzip.open(BytesIO(compressed)) as unzipped:
        content = bytearray(_if_json(unzipped.read(_CHUNK)))
        while chunk := unzipped.read(_CHUNK):
            content += chunk
            check(len(content) <= _longest_content(len(compressed)), _TOO_LONG)
    return content


def _if_json(start: bytes) -> bytes:
    """Avoid reading the whole of a large table that was given in place of the model."""
    check(start, "it is empty")
    check(start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"), _NOT_A_MODEL)
    return start


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"it holds {name}, which strict JSON does not allow")


def _parsed(content: bytes | bytearray) -> Any:
    document = json.loads(content.decode("utf-8-sig"), parse_constant=_refuse_constant)
    version = document.get("version")
    check(document.get("format") == FORMAT and type(version) is int and version > 0, _NOT_A_MODEL)
    if version > VERSION:
        raise ValueError(
            f"it is in version {version} of the format, and plaintree {__version__} reads up to "
            f"version {VERSION}. Upgrade plaintree"
        )
    return document
