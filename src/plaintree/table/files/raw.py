"""A file's table before its columns have a meaning, and how messages point into it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from plaintree.errors import DataError
from plaintree.phrases import shown, some

POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


class Origin(NamedTuple):
    """Where a run of rows came from."""

    file: str
    numbers: pl.Series  # of each row, as an editor or a spreadsheet shows them
    unit: str = "line"


@dataclass(frozen=True)
class RawTable:
    """Named columns: text as it stands in the file, or typed where the format has types."""

    frame: pl.DataFrame
    origins: tuple[Origin, ...]
    format: str  # "comma-separated", "Parquet"
    notes: tuple[str, ...] = ()
    has_header: bool = True
    is_typed: bool = False  # the format tells numbers from text, so "12" is meant as text
    categorical: frozenset[str] = frozenset()  # columns that the file itself declares so
    separator: str = ","  # hints at the decimal mark; formats that have none write a point
    encoding: str = ""  # of text that is not UTF-8

    @property
    def file(self) -> str:
        return self.origins[0].file

    @property
    def unsplittable(self) -> list[str]:
        """The columns of lists or bytes."""
        types = self.frame.schema.items()
        return [name for name, dtype in types if dtype.is_nested() or dtype == pl.Binary]

    def place(self, row: int) -> str:
        """Where a row is: "line 12", with its file if there are several."""
        for origin in self.origins:
            if row < len(origin.numbers):
                break
            row -= len(origin.numbers)
        place = f"{origin.unit} {origin.numbers[row]}"
        return place if self.file == self.origins[-1].file else f"{place} of {origin.file}"

    def cite(self, text: pl.Series, chosen: pl.Series) -> str:
        """The first few chosen cells, each with its place."""
        rows = chosen.arg_true()
        return some((f"{shown(text[r])} in {self.place(r)}" for r in rows[:3]), len(rows))


def row_numbers(count: int, start: int = 0) -> pl.Series:
    """Counted from 1, for rows that follow `start` others."""
    return pl.int_range(start + 1, start + count + 1, eager=True)


def aligned(part: RawTable, first: RawTable) -> RawTable:
    """A later part of a table, with its columns in the order of the first."""
    if odd := sorted(set(part.frame.columns) ^ set(first.frame.columns)):
        raise DataError(
            f"{part.file} from {part.place(0)} on does not have the columns of {first.file}: only "
            f"one of them has {some(map(shown, odd))}. Give all rows the same columns."
        )
    return replace(part, frame=pl.DataFrame([part.frame[name] for name in first.frame.columns]))


def joined(parts: Sequence[RawTable]) -> RawTable:
    """Batches, of one file or several, as one table."""
    first = parts[0]
    frames = [aligned(part, first).frame for part in parts]
    try:
        frame = pl.concat(frames, how="vertical_relaxed", rechunk=False)
    except pl.exceptions.PolarsError as error:
        raise DataError(f"The files hold columns of different types: {reason(error)}.") from None
    return replace(
        first,
        frame=frame,
        encoding=max(part.encoding for part in parts),  # the first parts may be ASCII
        origins=tuple(origin for part in parts for origin in part.origins),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def reason(error: BaseException) -> str:
    """The gist of a library's error."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")[:120]
