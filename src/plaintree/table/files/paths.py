"""Expand a path or a glob pattern into local files."""

import glob
import os
import re
import shlex
from pathlib import Path
from statistics import mode
from typing import TypeAlias

from plaintree.errors import DataError
from plaintree.forks import refuse_if_forked
from plaintree.phrases import nearest

FilePath: TypeAlias = str | os.PathLike[str]

STANDARD_INPUT = "-"

# Names that start with a dot or an underscore are logs and temporary files. Hive and Trino write
# parts without an ending, under names that start with digits.
_PART = re.compile(r"(?!(.*/)?[._][^/=]*(/|$))(.*\.(parquet|parq|pq)|(.*/)?\d{6,}_\d[\w-]*)")


def files_of(path_or_pattern: FilePath) -> list[str]:
    """The file itself, a folder's Parquet files, or the files that a pattern matches, in order."""
    refuse_if_forked()
    given = os.fspath(path_or_pattern)
    path = os.path.expanduser(given)
    if os.path.isdir(path):
        return _parquet_parts(path)
    if given == STANDARD_INPUT or os.path.exists(path):
        return [path]
    if re.match(r"\w\w+://", given):
        raise DataError(f"{given} is an address, and only local files are read. Download it first.")
    if matches := sorted(filter(os.path.isfile, glob.glob(path, recursive=True))):
        return matches
    if any(mark in given for mark in "*?"):
        raise DataError(f"No file matches {given}.")
    beside = glob.glob(os.path.join(glob.escape(os.path.dirname(path)), "*"))
    names = {os.path.basename(other): other for other in beside}
    close = nearest(os.path.basename(path), names, likeness=0.8)
    advice = f" Did you mean {names[close]}?" if close else ""
    raise DataError(f"There is no file {given}.{advice}")


def _parquet_parts(folder: str) -> list[str]:
    if Path(folder, "_delta_log").exists():
        raise DataError(f"{folder} is a Delta table, with old versions of rows. Export it first.")
    found = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    if parts := [str(p) for p in found if _PART.fullmatch(p.relative_to(folder).as_posix())]:
        return parts
    ending = mode([path.suffix for path in found] or [".csv"])
    pattern = shlex.quote(os.path.join(glob.escape(folder), "**", f"*{ending}"))
    raise DataError(f"{folder} is a folder without Parquet files. Try the pattern {pattern}.")
