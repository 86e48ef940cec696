"""Parse a text column as numbers, dates, times or booleans under each convention, and pick one.

A convention is a decimal mark, an order of day, month and year, or the units of a time like 45:30.
A column such as 1,234 or 01/02/2024 is resolved by the rest of the file, or refused.
"""

import math
import re
from collections.abc import Collection, Iterable, Iterator
from datetime import date, timedelta
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from plaintree.errors import DataError
from plaintree.phrases import shown
from plaintree.table.files.meaning import dates, numerals
from plaintree.table.files.meaning import text as texts
from plaintree.table.files.options import CHOICES, Options, option
from plaintree.table.files.raw import RawTable
from plaintree.table.schema import Column, Kind, Spelling, numbers_among

_CELLS_TO_SEARCH = 300
_MOST_MARKERS = 5  # that an error suggests

_CONVENTIONS = {form: convention for convention, form in (dates.FORMS | numerals.FORMS).items()}
_CONVENTIONS["%H:%M:%S"] = "hm"  # the form of all times in model files of 0.1.0


class Parsed(NamedTuple):
    """A column's typed values under one convention. An ambiguous column has several."""

    values: pl.Series
    spelling: Spelling = Spelling()
    convention: str = ""  # the one assumed, if it matters
    is_default: bool = False  # take this parse if the rest of the file gives no evidence
    remark: str = ""  # a note for the user
    error: DataError | None = None  # to raise if this parse is taken
    units: pl.Series | None = None  # each number's currency or unit, if any has one


Parses: TypeAlias = dict[str, Parsed]  # by column


class RawColumn(NamedTuple):
    """A column's cells as the file holds them, with its table so that errors can cite lines."""

    table: RawTable
    name: str
    cells: pl.Series
    missing: tuple[str, ...]  # missing-value markers besides the usual ones
    last_year: int  # of the hundred that two-digit years are in; 0 to infer it

    @staticmethod
    def of(table: RawTable, name: str, missing: Iterable[str], year: int = 0) -> "RawColumn":
        cells = table.frame[name].alias("")  # polars would take * or ^a$ for a pattern
        return RawColumn(table, name, cells, (*missing, *map(texts.normalize, missing)), year)

    @property
    def is_text(self) -> bool:
        return self.cells.dtype == pl.String

    def first_values(self, cells: pl.Series, count: int) -> list[str]:
        """The first few of these cells that are not missing, normalised. For quick tests."""
        start = map(texts.normalize, filter(None, cells.head(_CELLS_TO_SEARCH).to_list()))
        filled = (text for text in start if text.lower() not in texts.MISSING_AMONG_VALUES)
        return list(islice((text for text in filled if text not in self.missing), count))

    def as_text(self) -> "RawColumn":
        if not self.cells.dtype.is_float():
            return self._replace(cells=self.cells.cast(pl.String))
        return self._replace(cells=self.cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0"))

    def as_typed(self) -> Parsed:
        """The values of a column whose type the file declares."""
        values = self.cells
        if values.dtype.is_decimal():
            values = values.cast(pl.Float64)
        elif values.dtype == pl.Time:
            values = values.cast(pl.Duration("us"))
        elif values.dtype in (pl.Categorical, pl.Enum) and self.missing:
            values = values.cast(pl.String).replace(dict.fromkeys(self.missing))
        return Parsed(self.checked(values))

    def without_missing(self, cells: pl.Series) -> tuple[pl.Series, Spelling]:
        """Normalise these cells and null the missing-value markers, which are also returned."""
        text = texts.normalized(cells)
        is_usual = text.str.to_lowercase().is_in(list(texts.MISSING_AMONG_VALUES))
        is_missing = (is_usual | text.is_in(self.missing)).fill_null(False)
        marks = tuple(sorted(cells.filter(is_missing).unique()))
        return text.set(is_missing, None), Spelling(missing=marks)

    def checked(self, numbers: pl.Series) -> pl.Series:
        """Null the numbers that the user declared missing, and refuse infinities."""
        if numbers.dtype.is_numeric() and (codes := numbers_among(self.missing)):
            numbers = numbers.set(numbers.cast(pl.Float64).is_in(codes).fill_null(False), None)
        if numbers.dtype.is_float() and max_abs(numbers) == math.inf:
            remedy = _missing_remedy(numbers.filter(numbers.is_infinite()).cast(pl.String))
            raise self.error("is infinite: it has", numbers.is_infinite(), f"Correct it{remedy}.")
        return numbers

    def error(self, complaint: str, is_at_fault: pl.Series, remedy: str) -> DataError:
        """An error that quotes the first cells at fault, with their lines."""
        cited = self.table.cite(self.cells, is_at_fault.fill_null(False))
        column = f"{self.table.file}: column {shown(self.name)}"
        return DataError(f"{column} {complaint} {cited}. {remedy}")


def _missing_remedy(invalid: pl.Series) -> str:
    """The options that read all these cells as missing, if few enough to type.

    Here and in other messages, a word follows the option, so that no punctuation is copied with it.
    """
    markers = invalid.unique(maintain_order=True).head(_MOST_MARKERS + 1)
    options = " ".join(option("missing", marker) for marker in markers)
    return "" if len(markers) > _MOST_MARKERS else f", or add {options} to read that as missing"


def max_abs(numbers: pl.Series) -> float:
    ends: Any = numbers.min() or 0, numbers.max() or 0
    return float(max(map(abs, ends)))


class Attempt(NamedTuple):
    """The result of parsing a column as one type. Missing and invalid cells parse to null."""

    column: RawColumn
    kind: str  # "a number"
    text: pl.Series  # normalised, and null where missing
    parses: list[Parsed]  # one for each convention
    word: str = ""  # a unit that most of the numbers are followed by

    @property
    def best(self) -> Parsed:
        return max(self.parses, key=lambda parsed: parsed.values.count())

    @property
    def is_invalid(self) -> pl.Series:
        return self.text.is_not_null() & self.best.values.is_null()

    def valid_parses(self) -> list[Parsed]:
        """The parses under which every cell is valid; just one if they all agree."""
        valid = [each for each in self.parses if each.values.count() == self.text.count()]
        if valid[1:] and all(other.values.equals(valid[0].values) for other in valid):
            return [Parsed(valid[0].values, valid[0].spelling._replace(form=""))]
        return valid

    def invalid_error(self, expected: str, other_remedy: str = "") -> DataError:
        missing = _missing_remedy(self.text.filter(self.is_invalid))
        # A frame to score, which has no separator, takes no options.
        remedy = f"Correct it{missing if self.column.table.separator else ''}{other_remedy}."
        if self.column.table.has_header and self.is_invalid.arg_true()[-1] < 2:
            remedy += " If the header ends in line N, add --header-row N."
        return self.column.error(f"{expected} {self.kind}, but it has", self.is_invalid, remedy)

    @property
    def commonest_unit(self) -> str:
        return "" if (units := self.best.units) is None else str(units.drop_nulls().mode().min())

    def in_unit(self, unit: str, other_remedy: str = "") -> list[Parsed]:
        """The valid parses. Raises if any cell has a unit other than `unit`."""
        column, units = self.column, self.best.units
        if units is not None:
            is_share = units.is_null() & self.best.values.abs().is_between(0, 1, "none")
            is_other = (units != numerals.SYNONYMS.get(unit, unit)) | (is_share & (unit == "%"))
            if is_other.any():
                complaint = f"is in {unit}, but has" if unit else "had no unit in training, but has"
                remedy = f"Convert it to {unit or 'the plain numbers that the model knows'}"
                raise column.error(complaint, is_other, f"{remedy}{other_remedy}.")
        return [each._replace(values=column.checked(each.values)) for each in self.valid_parses()]


def plain_numbers(column: RawColumn) -> Parsed | None:
    """Fast path for unambiguous numbers without separators or units; None for other columns."""
    cells, markers = column.cells, Spelling()
    for count in 1, 20:  # the first cell is enough to rule out most text
        start = column.first_values(cells, count)
        if not all(texts.NUMBER.fullmatch(cell) or "inf" in cell.lower() for cell in start):
            return None
    values = numerals.to_numbers(cells, has_point=any("." in cell for cell in start))
    if values.null_count() > cells.null_count():
        others, markers = column.without_missing(cells.filter(values.is_null()).unique())
        if others.count():
            return None
    if values.dtype.is_integer():
        return Parsed(column.checked(values), markers)
    may_be_either = all(re.match(numerals.AMBIGUOUS, c) for c in start)
    if may_be_either and cells.filter(values.is_not_null()).str.contains(numerals.AMBIGUOUS).all():
        return None
    return Parsed(column.checked(values), markers, convention=".")


def try_numbers(column: RawColumn, training_form: str | None = None) -> Attempt:
    """Parse with each decimal mark. `training_form` is the format in the training file."""
    text, markers = column.without_missing(column.cells)
    if training_form is None:
        word = numerals.shared_word(column.first_values(text.unique(maintain_order=True), 300))
        is_short = numerals.is_abbreviated(text)
    else:
        word = numerals.unit_of(training_form)
        is_short = bool(training_form) and (not word or numerals.is_currency(word))
    full = numerals.unabbreviated(text) if is_short else text
    marks = CHOICES["decimal"] if text.str.contains("[.,]").any() else [""]
    parses = []
    for mark in marks:
        values, form, units = numerals.parse(full, mark, word)
        spelling = markers._replace(form=form or ("1.2K" if is_short else ""))
        parses.append(Parsed(values, spelling, mark, units=units))
    parses[0] = parses[0]._replace(is_default=_point_is_usual(text, parses[0], column.table))
    return Attempt(column, "a number", text, parses, word)


def _point_is_usual(text: pl.Series, with_point: Parsed, table: RawTable) -> bool:
    """Whether to assume a decimal point in cells such as 1.234 or 1,234 without other evidence."""
    has_small_integers = text.str.contains(r"^[^\d.,]*[1-9]\d{0,2}[^\d.,]*$").any()
    if table.separator == ",":
        # A program that writes 1.200 as a fraction would also write 900.000.
        return not (has_small_integers and text.str.contains(r"\.\d\d0").any())
    return table.separator != ";" and not with_point.spelling.form and not has_small_integers


def try_dates(column: RawColumn, is_expected: bool = False) -> Attempt:
    """Parse in each date order. 20240131 counts as a date only if a model expects dates."""
    text, markers = column.without_missing(column.cells)
    usual = text.str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3") if is_expected else text
    if (datetimes := dates.parse_iso(usual)) is not None:
        return Attempt(column, "a date", text, [Parsed(datetimes, markers)])
    form = "" if usual.str.contains(r"^\d{4}-\d\d-\d\d").all() else dates.SPELLED_OUT
    # Countries that write dates with dots put the day first, and rarely separate cells by commas.
    is_dotted = column.table.separator != "," and text.str.contains(r"^\d+\. ?\d+\. ?\d{4}").all()
    by_order = dates.parse_dates(usual, column.last_year, column.name)
    parses = []
    for order, (values, is_sure) in by_order.items():
        spelling = markers._replace(form=dates.FORMS[order] if order else form)
        error = None if is_sure else _century_error(column, values.dt.year())
        parses.append(Parsed(values, spelling, order, is_dotted and order == "dmy", error=error))
    return Attempt(column, "a date", text, parses)


def _century_error(column: RawColumn, years: pl.Series) -> DataError:
    last, now = int(max_abs(years)), date.today().year
    remedy = f"Add --last-year {now} if it is {last - 100}, or --last-year {last} if it is {last}."
    return column.error("is ambiguous: it has", years == last, remedy)


def try_times(column: RawColumn) -> Attempt:
    text, markers = column.without_missing(column.cells)
    by_unit, likely = dates.parse_times(text)
    forms = {unit: markers._replace(form=dates.FORMS[unit]) for unit in by_unit}
    parses = [Parsed(by_unit[unit], forms[unit], unit, unit == likely) for unit in by_unit]
    return Attempt(column, "a time", text, parses)


def try_booleans(column: RawColumn) -> Attempt:
    text, markers = column.without_missing(column.cells)
    values = text.str.to_lowercase().replace_strict(texts.BOOLEANS, default=None)
    return Attempt(column, "true or false", text, [Parsed(values, markers)])


def resolve(
    candidates: dict[str, list[Parsed]], known: dict[str, Column], table: RawTable, options: Options
) -> Parses:
    """Pick one parse for each column. `known` holds the model's columns when scoring."""
    clear = {name: parses[0] for name, parses in candidates.items() if len(parses) == 1}
    in_file = {parsed.convention for parsed in clear.values()}
    # Only a column that is now written otherwise than in training is evidence against the model.
    before = {name: _training_convention(known[name], candidates[name][0]) for name in known}
    changed = {p.convention for name, p in clear.items() if p.convention != before.get(name)}

    def evidence(name: str, parses: list[Parsed]) -> Iterator[Collection[str | None]]:
        """The conventions that each source supports, most trusted source first."""
        default = [parsed.convention for parsed in parses if parsed.is_default]
        if _setting(parses[0]) == "times":  # one file often has both clock times and durations
            yield from ([before[name]] if known else default, [options.times])
            return
        yield options.decimal, options.dates
        yield from (changed, [before[name]]) if known else ()
        # Some columns with decimal commas say little about 1.234 in a comma-separated file.
        is_doubtful = "," in in_file and table.separator == "," and not parses[0].spelling.form
        yield in_file | {"."} if is_doubtful else in_file
        yield _agreeing_with_months(parses, clear) if _setting(parses[0]) == "dates" else []
        yield default

    def choose(name: str, parses: list[Parsed]) -> Parsed:
        for conventions in evidence(name, parses) if parses[1:] else [[parses[0].convention]]:
            match [parsed for parsed in parses if parsed.convention in conventions]:
                case [Parsed(error=DataError() as error)]:
                    raise error
                case [parsed]:
                    return parsed
                case [_, _, *_] if name not in known:  # the file uses both conventions
                    break
        raise _ambiguity(RawColumn.of(table, name, ()), parses)

    return {name: choose(name, parses) for name, parses in candidates.items()}


def remedy(parsed: Parsed) -> str:
    """The option that selects this parse."""
    return option(_setting(parsed), parsed.convention)


def _setting(parsed: Parsed) -> str:
    """The option that sets this parse's convention."""
    return next((name for name, allowed in CHOICES.items() if parsed.convention in allowed), "")


def _training_convention(known: Column, parsed: Parsed) -> str:
    """The convention that a column had in the training file; "" if that did not show one."""
    form = known.spelling.form
    if found := _CONVENTIONS.get(form.partition(" ")[0]):
        return found
    if known.kind is Kind.DURATION:
        return "hm" if known.high >= dates.LONG_TIME / timedelta(microseconds=1) else ""
    # After plain numbers, 1.234 is a fraction if some were, and 1,234 is whole if all were.
    is_like_training = bool(parsed.spelling.form) == (known.kind is Kind.INTEGER)
    return "." if not form and _setting(parsed) == "decimal" and is_like_training else ""


def _agreeing_with_months(parses: list[Parsed], clear: Parses) -> list[str]:
    """The date orders that agree with a separate column of month numbers."""
    months = [each.values for name, each in clear.items() if "month" in name.lower()]
    months = [month for month in months if month.dtype.is_numeric() and month.count()]
    return [p.convention for p in parses if any((p.values.dt.month() == m).all() for m in months)]


def _ambiguity(column: RawColumn, parses: list[Parsed]) -> DataError:
    first = parses[0].values
    differs = next(each.values != first for each in parses if not each.values.equals(first))
    row = differs.arg_true()[0]
    choices = [f"{remedy(each)} if it is {each.values[row]}" for each in parses]
    is_cited = pl.int_range(len(first), eager=True) == row
    return column.error("is ambiguous: it has", is_cited, f"Add {', or '.join(choices)}.")
