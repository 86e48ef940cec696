"""Refuse a table that is too large to fit in memory, judging by file sizes before reading."""

import os
import sys
from contextlib import suppress
from mmap import PAGESIZE
from pathlib import Path

import polars as pl

from plaintree.errors import DataError
from plaintree.table.files.formats.decoding import TextBlocks
from plaintree.table.files.formats.parquet import parquet_shape
from plaintree.table.files.paths import FilePath, files_of

_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
_BYTES_PER_ROW = 48  # its target, its weight, and its entries in the grower's index arrays
_BYTES_PER_TEXT_BYTE = 2
_BYTES_PER_CELL = 16
# For one value and its rank.
_BYTES_BY_TYPE = {pl.Float64: 12, pl.Int64: 12, pl.Datetime: 12, pl.String: 12, pl.Float32: 8}


def refuse_too_large(path: FilePath) -> None:
    """The estimate errs on the low side, so that no table that would fit is refused."""
    _check(sum(map(_least_memory, files_of(path))), os.fspath(path))


def within_memory(blocks: TextBlocks, file: str) -> TextBlocks:
    """The same check while reading, for a compressed file or a pipe, whose size is not known."""
    needed = 0
    for text, is_last in blocks:
        # Short cells take more memory than their text, so count those of a sample.
        sample = text[: 1 << 16] or " "
        separators = sum(map(sample.count, ",;\t"))
        cells = _BYTES_PER_ROW * sample.count("\n") + _BYTES_PER_CELL * separators
        needed += int(len(text) * max(_BYTES_PER_TEXT_BYTE, cells / len(sample)))
        _check(needed, file)
        yield text, is_last


def _check(needed: int, file: str) -> None:
    if needed > (memory := memory_size()):
        raise DataError(
            f"Reading {file} takes at least {needed / 1e9:,.1f} GB of memory, and there are "
            f"{memory / 1e9:,.1f} GB. Fit with --cluster local (in Python, cluster='local'), or "
            "score with `plaintree predict`; both work through it a part at a time."
        )


def memory_size() -> float:
    """The machine's memory in bytes, or the container's limit, or what `ulimit -v` still allows."""
    limits = [float("inf")]
    if sys.platform != "win32":
        import resource

        limits.append(PAGESIZE * os.sysconf("SC_PHYS_PAGES"))
        if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) > 0:
            with suppress(OSError):  # libraries and threads take gigabytes of it
                address_space -= int(Path("/proc/self/statm").read_text().split()[0]) * PAGESIZE
            limits.append(max(1, address_space))
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limits)


def _least_memory(file: str) -> int:
    if shape := parquet_shape(file):
        cells = sum(_BYTES_BY_TYPE.get(dtype.base_type(), 2) for dtype in shape[1].dtypes())
        return shape[0] * (_BYTES_PER_ROW + cells)
    return os.path.getsize(file) * _BYTES_PER_TEXT_BYTE if os.path.isfile(file) else 0
