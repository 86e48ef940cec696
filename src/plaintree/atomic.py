"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` if the block finishes."""
    final = Path(path).expanduser()
    if final.exists() and not final.is_file():  # a pipe or device must not be replaced
        yield final
        return
    final = final.resolve()
    draft = final.with_name(f".{secrets.token_hex(6)}{final.suffix}")
    try:
        draft.touch()
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        if final.exists():
            shutil.copymode(final, draft)
        yield draft
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)
