"""What one column of text could mean: by its own evidence, or as a model expects it."""

import math
import re
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from plaintree.errors import DataError
from plaintree.phrases import shown
from plaintree.table.files import dates, numerals
from plaintree.table.files.cells import Cells
from plaintree.table.files.gaps import GAPS_AMONG_VALUES
from plaintree.table.files.levels import match_levels, parse_booleans, read_levels, tidied
from plaintree.table.files.options import DECIMAL_MARKS, Options, option
from plaintree.table.schema import Column, Kind
from plaintree.table.spelling import Spelling, numbers_among

NEARLY_ALL = 0.8
PROBE_SIZE = 300

_BIRTH = re.compile(r"(?i)birth|geburt|naissance|nacimiento|(^|[\W_])(dob|born)($|[\W_])")
_PADDED_COUNT = re.compile(r"(?i)(^|[\W_])(day|month|year|week|hour|minute|second)s?($|[\W_])")


class Meaning(NamedTuple):
    """One way to read a column. A column with several is ambiguous."""

    values: pl.Series
    spelling: Spelling = Spelling()
    habit: str = ""  # the decimal mark or the order of dates that this reading rests on
    remark: str = ""


class ColumnReader:
    """Reads one column of `cells`, which error messages cite."""

    def __init__(self, cells: Cells, name: str, options: Options, known: Column | None = None):
        self.cells, self.name, self.known = cells, name, known
        self.raw = cells.frame[name].alias("")  # polars would take * or ^a$ for a pattern
        self.missing = (*options.missing, *(known.spelling.missing if known else ()))

    def guess(self, is_categorical: bool) -> list[Meaning]:
        """What a column that no model knows could be."""
        if self.raw.dtype != pl.String and not is_categorical:
            return [self._already_typed()]
        self.raw = _as_text(self.raw)
        if is_categorical:
            return [self._levels(allow_booleans=False)]
        if plain := self.plainly():
            return [plain]
        distinct = self.raw.drop_nulls().unique(maintain_order=True)
        if not distinct.str.contains(r"\d").any():
            return [self._levels()]
        probe = self._without_gaps(distinct.gather_every(len(distinct) // PROBE_SIZE + 1))[0]
        probe = probe.drop_nulls()
        for looks_like, read in (
            (dates.looks_dated, self._dates),
            (dates.looks_timed, self._times),
            (numerals.looks_numeric, self._numbers),
        ):
            if len(probe) and looks_like(probe).sum() >= len(probe) / 2:
                with suppress(_NotOfThatKind):
                    return read()
        return [self._levels(why=_why_not_numbers(probe))]

    def plainly(self) -> Meaning | None:
        """The fast way, for text that is numbers or dates as a program writes them."""
        if self.raw.dtype != pl.String:
            return None
        if plain := self._plain_numbers():
            return None if self._is_code(plain[0].values, self.raw) else plain[0]
        moments = None if self.missing else dates.parse_iso(self.raw)
        return None if moments is None else Meaning(moments)

    def as_known(self) -> list[Meaning]:
        """The column as the model's kind of value, however this file spells it."""
        known = self.known
        assert known
        if self.raw.dtype in (pl.Categorical, pl.Enum, pl.Null):
            self.raw = self.raw.cast(pl.String)
        if self.raw.dtype != pl.String:
            if known.kind is not Kind.CATEGORY or not all(isinstance(x, str) for x in known.levels):
                return [self._already_typed()]
            self.raw = _as_text(self.raw)
        if known.kind is Kind.CATEGORY:
            return [Meaning(match_levels(self.raw, known.levels, known.spelling, self.missing))]
        if known.kind is Kind.BOOLEAN:
            text, gaps = self._without_gaps(self.raw)
            return self._best(text, [Meaning(parse_booleans(text), gaps)], "true or false")
        if known.kind is Kind.DURATION:
            return self._times()
        if known.kind in (Kind.DATE, Kind.DATETIME):
            return self._dates()
        return self._plain_numbers() or self._numbers()

    def _already_typed(self) -> Meaning:
        values = self.raw
        if values.dtype.is_decimal():
            values = values.cast(pl.Float64)
        elif values.dtype == pl.Time:
            values = values.cast(pl.Duration("us"))
        elif values.dtype in (pl.Categorical, pl.Enum) and self.missing:
            values = values.cast(pl.String).replace(dict.fromkeys(self.missing))
        return Meaning(self._finished(values) if values.dtype.is_numeric() else values)

    def _levels(self, allow_booleans: bool = True, why: str = "") -> Meaning:
        values, spelling = read_levels(self.raw, self.missing, allow_booleans)
        if self.raw.has_nulls():  # other programs load an empty cell as "", which exports must know
            spelling = spelling._replace(missing=tuple(sorted({"", *spelling.missing})))
        remark = f"Read {shown(self.name)} as categories: {why}." if why else ""
        if values.dtype == pl.String and "NA" in values:
            remark = f"Kept 'NA' as a code in {shown(self.name)}; --missing NA makes it missing."
        return Meaning(values, spelling, remark=remark)

    def _without_gaps(self, raw: pl.Series) -> tuple[pl.Series, Spelling]:
        """Tidied text, null where it stands for a missing number or date."""
        text = tidied(raw)
        is_gap = text.str.to_lowercase().is_in(list(GAPS_AMONG_VALUES)) | text.is_in(self.missing)
        is_gap = is_gap.fill_null(False)
        return text.set(is_gap, None), Spelling(missing=tuple(sorted(raw.filter(is_gap).unique())))

    def _plain_numbers(self) -> list[Meaning]:
        """Empty unless every number is as a program writes it, and can mean only one thing."""
        raw, gaps = self.raw, Spelling()
        start = [cell for cell in raw.head(20) if cell]
        if start and not any(re.fullmatch(r"[-+\d.eE]+|NA", cell) for cell in start):
            return []
        has_point = any("." in cell for cell in start)
        values = raw.cast(pl.Float64 if has_point else pl.Int64, strict=False)
        if not has_point and values.null_count() > raw.null_count():
            floats = raw.cast(pl.Float64, strict=False).fill_nan(None)
            values = floats if floats.null_count() < values.null_count() else values
        if values.dtype.is_float() and math.isnan(values.sum()):
            values = values.fill_nan(None)
        if values.null_count() > raw.null_count():
            others, gaps = self._without_gaps(raw.filter(values.is_null()).unique())
            if others.count() or (not values.count() and not self.known):
                return []
        if values.dtype.is_integer():
            return [Meaning(self._finished(values), gaps)]
        undecided = (cell for cell in start if cell not in gaps.missing)
        if all(re.match(numerals.EITHER_WAY, cell) for cell in undecided):
            written = raw.filter(values.is_not_null())
            if written.str.contains(numerals.EITHER_WAY).all():
                return []
        return [Meaning(self._finished(values), gaps, ".")]

    def _is_code(self, numbers: pl.Series, text: pl.Series) -> bool:
        """Whether digits only name things: they have leading zeros, or are too many to count."""
        if not numbers.count():
            return True
        if numbers.dtype.is_float():
            largest = max(numbers.max(), -numbers.min())  # type: ignore[operator, type-var]
            return bool(largest >= 2**63 and not text.str.contains("[.eE]").any())  # type: ignore[operator]
        if self.cells.is_typed and not text.str.contains("[0-9][^0-9]|[^-0-9][0-9]").any():
            return True
        return not _PADDED_COUNT.search(self.name) and text.str.contains(r"^0[0-9]+$").any()

    def _numbers(self) -> list[Meaning]:
        text, gaps = self._without_gaps(self.raw)
        marks = DECIMAL_MARKS if text.str.contains("[.,]").any() else DECIMAL_MARKS[:1]
        known = self.known
        is_short = bool(known.spelling.form) if known else numerals.is_abbreviated(text)
        text = numerals.unabbreviated(text) if is_short else text
        word = numerals.unit_of(known.spelling.form) if known else ""
        word = word or numerals.shared_word(text.drop_nulls().head(10 * PROBE_SIZE).unique())
        parsed = {mark: numerals.parse_numbers(text, mark, word) for mark in marks}
        best = max(parsed.values(), key=lambda numbers: numbers.values.count())
        if not self.known and self._is_code(best.values, text):
            raise _NotOfThatKind
        meanings = [
            Meaning(
                numbers.values,
                gaps._replace(form=numbers.form or "1.2K" * is_short),
                mark * (len(marks) > 1),
            )
            for mark, numbers in parsed.items()
        ]
        meanings = self._best(text, meanings, "a number")
        if best.units is not None:
            self._check_units(text, best.units, best.values, word)
        return [meaning._replace(values=self._finished(meaning.values)) for meaning in meanings]

    def _check_units(self, text: pl.Series, units: pl.Series, values: pl.Series, word: str) -> None:
        known = self.known
        usual = str(units.drop_nulls().mode().min())
        usual = usual if known else word or usual
        if known and (learnt := numerals.unit_of(known.spelling.form)):
            usual = learnt if not usual.endswith(learnt) and not learnt.endswith(usual) else usual
        elif known and usual == "%" and -1 <= known.low <= known.high <= 1:
            usual = "shares of 1"
        is_share = units.is_null() & values.abs().is_between(0, 1, "none") & (usual == "%")
        if (is_other := ((units != usual) | is_share).fill_null(False)).any():
            raise DataError(
                f"{self.cells.file}: column {shown(self.name)} is in {usual}, but has "
                f"{self.cells.cite(text, is_other)}. Convert it to one unit"
                + ("." if known else f", or read it as categories with {self._categorical}.")
            )

    def _dates(self) -> list[Meaning]:
        text, gaps = self._without_gaps(self.raw)
        if self.known:
            text = text.str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
        if (moments := dates.parse_iso(text)) is not None:
            return [Meaning(moments, gaps)]
        is_past = bool(_BIRTH.search(self.known.name if self.known else self.name))
        form = "" if text.str.contains(r"^\d{4}-\d\d-\d\d").all() else dates.SPELLED_OUT
        meanings = [
            Meaning(values, gaps._replace(form=dates.FORMS.get(order, form)), order)
            for order, values in dates.parse_dates(text, is_past).items()
        ]
        is_time = not self.known and text.str.contains(r"^\d\d\.\d\d\.\d\d$").all()
        if is_time and all(meaning.values.count() < text.count() for meaning in meanings):
            raise _NotOfThatKind
        return self._best(text, meanings, "a date")

    def _times(self) -> list[Meaning]:
        text, gaps = self._without_gaps(self.raw)
        meaning = Meaning(dates.parse_times(text), gaps._replace(form="%H:%M:%S"))
        return self._best(text, [meaning], "a time")

    def _best(self, text: pl.Series, meanings: list[Meaning], kind: str) -> list[Meaning]:
        """The different readings that fit every cell. If none does, name the cells at fault."""
        best = max(meanings, key=lambda meaning: meaning.values.count())
        if best.values.count() == text.count():
            fitting = [meaning for meaning in meanings if meaning.values.count() == text.count()]
            if len(fitting) > 1 and all(other.values.equals(best.values) for other in fitting):
                return [best._replace(habit="", spelling=best.spelling._replace(form=""))]
            return fitting
        is_stray = text.is_not_null() & best.values.is_null()
        strays = text.filter(is_stray)
        if not self.known:
            good, bad = best.values.drop_nulls().n_unique(), strays.n_unique()
            share = max(best.values.count() / text.count(), good / (good + bad))
            is_inconsistent = all(
                any(other.values[row] is not None for other in meanings)
                for row in is_stray.arg_true().head(PROBE_SIZE)
            )
            is_lone = len(strays) == 1 < good
            if not (is_inconsistent or is_lone or (good >= bad and share >= NEARLY_ALL)):
                raise _NotOfThatKind
        expected = "the model needs" if self.known else "nearly every cell is"
        raise DataError(
            f"{self.cells.file}: in column {shown(self.name)} {expected} {kind}, but it has "
            f"{self.cells.cite(text, is_stray)}. Correct the file, or read such cells as missing "
            f"with {option('missing', strays[0][:50])}"
            + ("." if self.known else f", or the column as categories with {self._categorical}.")
        )

    def _finished(self, numbers: pl.Series) -> pl.Series:
        """Numbers without those that the user calls missing, and never infinite."""
        if codes := numbers_among(self.missing):
            numbers = numbers.set(numbers.cast(pl.Float64).is_in(codes).fill_null(False), None)
        if numbers.dtype.is_float() and math.inf in (numbers.max(), -(numbers.min() or 0)):  # type: ignore[operator]
            is_infinite = numbers.is_infinite().fill_null(False)
            raise DataError(
                f"{self.cells.file}: column {shown(self.name)} is infinite: it has "
                f"{self.cells.cite(self.raw, is_infinite)}. Put a number there, or read such cells "
                f"as missing with {option('missing', str(numbers.filter(is_infinite)[0]))}."
            )
        return numbers

    @property
    def _categorical(self) -> str:
        return option("categorical", self.name)


class _NotOfThatKind(Exception):
    """Too few of a column's cells are numbers, or dates, for it to be a column of them."""


def _as_text(values: pl.Series) -> pl.Series:
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String)


def _why_not_numbers(distinct: pl.Series) -> str:
    """What to tell of a column of categories that its user may take for one of numbers."""
    is_plain = distinct.cast(pl.Float64, strict=False).is_not_null()
    if is_plain.all():
        return ""
    if is_plain.sum() >= len(distinct) / 2:
        return "it mixes numbers and words"
    is_marked = distinct.str.contains(r"^\W{0,2}\d[\d.,]*\D{0,6}$")
    if is_marked.sum() > max(10, NEARLY_ALL * len(distinct)):
        example = distinct.filter(is_marked & ~is_plain).first()
        return f"cells such as {shown(example)} are not plain numbers"
    return ""
