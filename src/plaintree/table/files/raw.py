"""A file's cells before type inference, with each row's line for errors."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple, TypeAlias
from urllib.parse import unquote

import polars as pl

from plaintree.errors import DataError
from plaintree.phrases import counted, hint, loosely, shown, some

POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_NULL = "__HIVE_DEFAULT_PARTITION__"  # the value in a partition folder of missing keys


class Origin(NamedTuple):
    """The file and line numbers of consecutive rows."""

    file: str
    numbers: pl.Series  # one for each row, as an editor or a spreadsheet shows them
    unit: str = "line"

    @staticmethod
    def of_rows(file: str, count: int, start: int = 0) -> "Origin":
        """For `count` rows that follow the first `start`."""
        return Origin(file, pl.int_range(start + 1, start + count + 1, eager=True), "row")

    def place(self, row: int) -> str:
        return f"{self.unit} {self.numbers[row]}"


class CellGrid(NamedTuple):
    """The rows of a text file or a sheet, padded with nulls, before the table in them is found."""

    frame: pl.DataFrame
    sizes: pl.Series  # how many cells each row had
    origin: Origin
    is_last: bool = True  # no more rows follow in the file

    def row(self, index: int) -> list[str]:
        """The cells of one row, trimmed."""
        return [(cell or "").strip() for cell in self.frame.row(index)[: self.sizes[index]]]

    def wrong_length(self, row: int, width: int) -> DataError:
        size = self.sizes[row]
        if size > width:
            remedy = "Put quotes around a cell that holds the separator, or remove the extra one."
        elif self.is_last and row == self.frame.height - 1:
            remedy = "The file may be cut short: complete the line or remove it."
        else:
            remedy = "Add the separator that is missing, or remove the line."
        if row < 10:
            remedy += " If the table starts lower down, at line N, add --header-row N."
        found = f"{self.origin.place(row)} has {counted(size, 'cell')}"
        return DataError(f"{self.origin.file}: {found} where the table has {width}. {remedy}")


class RawTable(NamedTuple):
    """Named columns: the file's own text, or typed values if the format has types."""

    frame: pl.DataFrame
    origins: tuple[Origin, ...]
    format: str  # "comma-separated", "Parquet"
    notes: tuple[str, ...] = ()
    has_header: bool | None = None  # None where the format declares the names
    is_typed: bool = False  # the format tells numbers from text, so "12" is meant as text
    from_folders: tuple[str, ...] = ()  # columns whose text comes from partition folders
    separator: str = ","  # a hint for the decimal mark; "," for formats that always use a point
    encoding: str = ""  # empty for UTF-8

    @property
    def file(self) -> str:
        return self.origins[0].file

    @property
    def unsplittable(self) -> list[str]:
        """The columns of lists or bytes."""
        types = self.frame.schema.items()
        return [name for name, dtype in types if dtype.is_nested() or dtype == pl.Binary]

    def place(self, row: int) -> str:
        """A row's location, such as "line 12", with the file name if there are several files."""
        for origin in self.origins:
            if row < len(origin.numbers):
                break
            row -= len(origin.numbers)
        return origin.place(row) + f" of {origin.file}" * (self.file != self.origins[-1].file)

    def cite(self, text: pl.Series, chosen: pl.Series) -> str:
        """Quote the first few cells where `chosen` is true, each with its location."""
        rows = chosen.arg_true()
        return some((f"{shown(text[r])} in {self.place(r)}" for r in rows[:3]), len(rows))


Batches: TypeAlias = Iterator[RawTable]


def aligned(part: RawTable, first: RawTable) -> RawTable:
    """Put the columns of `part` in the order of `first`. Both must have the same columns."""
    if odd := sorted(set(part.frame.columns) ^ set(first.frame.columns)):
        raise DataError(
            f"{part.file} from {part.place(0)} on does not have the columns of {first.file}: only "
            f"one of them has {some(map(shown, odd))}. Give all rows the same columns."
        )
    return part._replace(frame=pl.DataFrame([part.frame[name] for name in first.frame.columns]))


def with_partition_columns(table: RawTable, path: str) -> RawTable:
    """Add a column for each `key=value` folder directly above the file, unless it has that one."""
    folders = Path(path).absolute().parts[-2::-1] if Path(path).is_file() else ()
    pairs = [name.split("=", 1) for name in takewhile(lambda name: "=" in name[1:], folders)]
    found = {unquote(key): None if text == _NULL else unquote(text) for key, text in pairs[::-1]}
    keys = tuple(key for key in found if key not in table.frame)
    columns = (pl.lit(found[key], pl.String).alias(key) for key in keys)
    return table._replace(frame=table.frame.with_columns(columns), from_folders=keys)


def joined(parts: Sequence[RawTable]) -> RawTable:
    """Concatenate batches from one or several files."""
    first = parts[0]
    frames = [aligned(part, first).frame for part in parts]
    try:
        frame = pl.concat(frames, how="vertical_relaxed", rechunk=False)
    except pl.exceptions.PolarsError as error:
        raise DataError(f"The files hold columns of different types: {reason(error)}.") from None
    encoding = max(part.encoding for part in parts)  # the first parts may be ASCII
    origins = tuple(origin for part in parts for origin in part.origins)
    notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
    return first._replace(frame=frame, encoding=encoding, origins=origins, notes=notes)


def reason(error: BaseException) -> str:
    """The first line of a library's error message, shortened."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")[:120]


def positional(index: int) -> str:
    """The name given to an unnamed column."""
    return f"column_{index + 1}"


def position(name: str) -> int | None:
    """The index that a name from `positional` stands for."""
    return int(match[1]) - 1 if (match := re.fullmatch(r"column_([0-9]+)", name)) else None


def match_names(wanted: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """Map each wanted name to an exact match, or else to its only loose match (see `loosely`)."""
    wanted, present = list(wanted), set(names)
    found = {name: name for name in wanted if name in present}
    if len(found) < len(wanted):
        spellings = defaultdict(list)
        for name in present - found.keys():
            spellings[loosely(name)].append(name)
        for name in wanted:
            if name not in found and len(spellings[loosely(name)]) == 1:
                found[name] = spellings[loosely(name)].pop()
    return found


def find_column(wanted: str | int, table: RawTable) -> str:
    """The column of this name, or else at this position, counted from 1 or back from -1."""
    names = table.frame.columns
    if isinstance(wanted, str) and (found := match_names([wanted], names)):
        return found[wanted]
    if re.fullmatch(r"-?[0-9]{1,9}", str(wanted)) and 0 < abs(number := int(wanted)) <= len(names):
        return names[number - 1 if number > 0 else number]
    raise no_such_column([str(wanted)], table, names)


def no_such_column(absent: Sequence[str], table: RawTable, spare: Sequence[str]) -> DataError:
    """The error for absent columns. It suggests the closest of the `spare` names."""
    advice = hint(absent[0], table.frame.columns, spare)
    if table.has_header is False:
        advice = f"It seems to have no header, so its columns are 1 to {table.frame.width}."
    if table.has_header is not None and not advice.startswith("Did you mean"):
        advice += " If the names are in line N, add --header-row N."
    if table.encoding and not "".join(table.frame.columns).isascii():
        advice += f" It was read as {table.encoding}; if letters look wrong, set --encoding."
    noun = "column" if len(absent) == 1 else "columns"
    return DataError(f"{table.file} has no {noun} {some(map(shown, absent))}. {advice}")
