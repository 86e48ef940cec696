"""What differs between SQL engines. `Dialect` is the common form, which each engine overrides."""

import datetime as dt
import math
import re
from decimal import Decimal

from plaintree.errors import PlaintreeError
from plaintree.export.inputs import ASCII_LOWER, type_in_words
from plaintree.table.schema import DATE_KINDS, Column, Kind, Level

_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


class Dialect:
    """In the templates, `{}` stands for a cell. `markers` are texts for a missing value."""

    name: str
    drivers: tuple[str, ...] = ()  # the packages of its DB-API connections
    if_large = "It may be slow to prepare."  # of a query with tens of thousands of branches

    most_columns = 10_000
    most_characters = math.inf
    longest_name = 255
    deepest_case = 99
    longest_sum = 100  # engines parse a sum recursively

    quotes = '""'
    backslashed = ""  # the quotes that a backslash escapes; the others are doubled
    greatest = "GREATEST"
    text_type, double_type = "TEXT", "DOUBLE"
    timestamp_types = "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"
    time_forms: tuple[str, ...] = ()  # how a table holds times without and with a zone, if unusual
    has_booleans = True
    has_intervals = False  # otherwise a duration is a number of seconds
    reads_blank_as_zero = False

    # The FROM that cleans each cell once, as `_clean`. Without one, every test cleans its cell.
    cleaning = ""
    field = "{value} AS {name}"
    every_column = "t.*"

    exact = "{}"  # text that compares exactly, whatever the column's collation
    folded = "LOWER(TRIM(TRAILING '.' FROM TRIM({})))"
    bits = "{}"  # the text, with a bit as 0 or 1
    is_nan = ""
    is_real = ""  # whether the column has single precision
    # True, or an error that shows the message. Most engines have no function for that.
    check = "CAST(CASE WHEN {wrong}\n    THEN {message} ELSE '1' END AS INTEGER) = 1"

    def fold(self, name: str) -> str:
        """Names that fold alike are one column to the engine."""
        return name.translate(ASCII_LOWER)[: self.longest_name]

    def alias(self, name: str) -> str:
        """The nearest name that the engine allows a result to have."""
        return name[: self.longest_name]

    def identifier(self, name: str) -> str:
        if not name:
            raise PlaintreeError("SQL cannot name a column or table ''. Give it a name.")
        return self.quoted(name, *self.quotes)

    def find_columns(self, names: list[str]) -> tuple[str, dict[str, str]]:
        """A join for columns that the table may hold under another name, and their cells."""
        return "", {}

    def text(self, value: str) -> str:
        return self.quoted(value, "'", "'")

    def quoted(self, text: str, opening: str, closing: str) -> str:
        if found := _UNWRITABLE.search(text):
            raise PlaintreeError(
                f"SQL cannot hold the character {found[0]!r} in {text!r}. Remove it and fit again."
            )
        if closing not in self.backslashed:
            return opening + text.replace(closing, 2 * closing) + closing
        escapes = {"\\": "\\\\", closing: f"\\{closing}", "\n": "\\n", "\r": "\\r"}
        return opening + text.translate(str.maketrans(escapes)) + closing

    def double(self, value: float) -> str:
        return repr(value) if "e" in repr(value) else f"{value!r}e0"

    def literal(self, value: Level) -> str:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, int):
            return str(value).upper() if self.has_booleans else str(int(value))
        if math.isinf(value):
            raise PlaintreeError(f"SQL cannot hold the level {value}. Replace it and fit again.")
        return self.double(value)

    def level(self, value: Level) -> str:
        """A level, for comparison with a cell that is `exact` if it is text."""
        return self.literal(value)

    def time(self, column: Column, microseconds: int) -> str:
        if column.kind is Kind.DURATION:
            seconds = Decimal(microseconds).scaleb(-6)
            return f"INTERVAL '{seconds}' SECOND" if self.has_intervals else str(microseconds)
        try:
            moment = dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=microseconds)
        except OverflowError:
            raise PlaintreeError(
                f"Column {column.name!r} is split at a date outside the years 1 to 9999, which "
                "this export cannot write. `to_onnx` can."
            ) from None
        return self.timestamp(moment, column.zoned)

    def timestamp(self, moment: dt.datetime, zoned: bool) -> str:
        return f"CAST('{moment}{'+00:00' * zoned}' AS {self.timestamp_types[zoned]})"

    def as_text(self, cell: str) -> str:
        return f"CAST({cell} AS {self.text_type})"

    def as_number(self, cell: str, column: Column, markers: list[str]) -> str:
        """The cell as a double, or NULL if it is NaN or a marker."""
        words = markers or [""] * self.reads_blank_as_zero
        value = f"CAST({cell} AS {self.double_type})"
        arms = [f"WHEN {self.is_among(cell, words)} THEN NULL"] if words else []
        if self.is_nan:
            arms.append(f"WHEN {self.is_nan.format(value)} THEN NULL")
        if self.is_real and column.kind is Kind.NUMBER:
            # A REAL holds 0.1 as 0.100000001, which is past a threshold of 0.1. It prints as 0.1.
            printed = f"CAST({self.as_text(cell)} AS {self.double_type})"
            arms.append(f"WHEN {self.is_real.format(cell)} THEN {printed}")
        space = "\n      " if self.cleaning else " "
        return space.join(["CASE", *arms, f"ELSE {value} END"]) if arms else value

    def as_time(self, cell: str, column: Column, markers: list[str]) -> str:
        """The cell in a form that compares with `time`."""
        if column.kind is Kind.DURATION and not self.has_intervals:
            return f"ROUND({self.as_number(cell, column, markers)} * 1e6, 0)"
        return self.present(cell, markers)

    def present(self, cell: str, markers: list[str]) -> str:
        if not markers:
            return cell
        return f"CASE WHEN {self.is_among(cell, markers)} THEN NULL ELSE {cell} END"

    def is_among(self, cell: str, words: list[str]) -> str:
        return f"TRIM({self.as_text(cell)}) IN ({', '.join(map(self.text, words))})"

    def misreads(self, cell: str, column: Column, present: str, table: list[str]) -> str:
        """A test for a cell that the engine would misread without an error, if there can be one.

        `present` is the cell, or NULL in place of a marker.
        """
        return ""

    def form_of(self, column: Column) -> str:
        """How the table must hold the column."""
        if column.kind is Kind.DURATION and not self.has_intervals:
            return "number of seconds"
        if column.kind is Kind.BOOLEAN and not self.has_booleans:
            return "0 or 1, or true or false"
        if column.kind in DATE_KINDS:
            naive, zoned = self.timestamp_types
            return (self.time_forms or (f"DATE or {naive}", zoned))[column.zoned]
        return type_in_words(column)
