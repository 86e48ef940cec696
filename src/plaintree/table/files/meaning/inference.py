"""Infer each column's type from the file alone."""

import re
from collections.abc import Callable

import polars as pl

from plaintree.phrases import shown
from plaintree.table.files.meaning import dates, numerals, parsing
from plaintree.table.files.meaning.parsing import Attempt, Parsed, Parses, RawColumn, max_abs
from plaintree.table.files.meaning.text import NUMBER, read_levels
from plaintree.table.files.options import Options, option
from plaintree.table.files.raw import RawTable, find_column
from plaintree.threads import run_all, thread_count

NEARLY_ALL = 0.8
SAMPLE_SIZE = 30

_ROWS_WORTH_THREADS = 50_000
_AMOUNT = re.compile(r"\W{0,2}\d[\d.,]*[^\dA-Z]{0,6}")  # such as $9/hr, but not an id such as 12AB
_PADDED_COUNT = re.compile(r"(?i)(^|[\W_])(day|month|year|week|hour|minute|second)s?($|[\W_])")


def infer_columns(table: RawTable, options: Options, plain: Parses) -> Parses:
    """Type every column that is not ignored. Those in `plain` are already typed."""
    left_out = {*table.unsplittable, *(find_column(name, table) for name in options.ignore)}
    categorical = {find_column(name, table) for name in options.categorical}
    names = [name for name in table.frame.columns if name not in left_out]

    def infer(name: str) -> list[Parsed]:
        if name in plain:
            return [plain[name]]
        column = RawColumn.of(table, name, options.missing, options.last_year or 0)
        if name in categorical:
            column = column.as_text()
            return [_as_levels(column, column.cells.unique())]
        return _infer_text(column) if column.is_text else [column.as_typed()]

    threads = thread_count(None) if table.frame.height >= _ROWS_WORTH_THREADS else 1
    candidates = dict(zip(names, run_all(infer, names, threads), strict=True))
    return parsing.resolve(candidates, {}, table, options)


def infer_plain(column: RawColumn) -> Parsed | None:
    """Fast path for plain numbers and ISO dates; None for any other column."""
    if not column.is_text:
        return None
    if numbers := parsing.plain_numbers(column):
        return None if _is_code(column, column.cells, numbers.values) else numbers
    may_be_iso = all(text[4:5] == "-" for text in column.first_values(column.cells, 1))
    datetimes = dates.parse_iso(column.cells) if may_be_iso and not column.missing else None
    return None if datetimes is None else Parsed(datetimes)


def _infer_text(column: RawColumn) -> list[Parsed]:
    if plain := infer_plain(column):
        return [plain]
    distinct = column.cells.unique(maintain_order=True)
    step = len(distinct) // SAMPLE_SIZE + 1
    sample = column.first_values(distinct[::step] if step > 1 else distinct, SAMPLE_SIZE)

    def are_common(test: Callable[[str], object]) -> bool:
        return len([*filter(test, sample)]) > len(sample) / 3

    # The sample only saves time: a column that passes a test is then parsed in full.
    is_dated = are_common(dates.LOOKS_DATED.match) and not are_common(dates.is_season)
    is_numeric = are_common(numerals.LOOKS_NUMERIC.match) or bool(numerals.shared_word(sample))
    is_numeric = is_numeric and not all(map(numerals.IP_ADDRESS.fullmatch, sample))
    return (
        (is_dated and _as_dates(column))
        or (are_common(dates.LOOKS_TIMED.match) and _valid_parses(parsing.try_times(column)))
        or (is_numeric and _as_numbers(column))
        or [_as_levels(column, distinct, sample)]
    )


def _as_dates(column: RawColumn) -> list[Parsed]:
    attempt = parsing.try_dates(column)
    may_be_times = attempt.text.str.contains(r"^\d\d\.\d\d\.\d\d$").all()
    return attempt.valid_parses() if may_be_times else _valid_parses(attempt)


def _as_numbers(column: RawColumn) -> list[Parsed]:
    attempt = parsing.try_numbers(column)
    if _is_code(column, attempt.text, attempt.best.values) or not _valid_parses(attempt):
        return []
    return attempt.in_unit(attempt.word or attempt.commonest_unit, _categorical_remedy(column))


def _categorical_remedy(column: RawColumn) -> str:
    return f", or add {option('categorical', column.name)} to read the column as categories"


def _valid_parses(attempt: Attempt) -> list[Parsed]:
    """Empty if many cells are invalid. Raises if only a few are, since those are likely typos."""
    values, is_invalid = attempt.best.values, attempt.is_invalid
    if not is_invalid.any():
        return attempt.valid_parses()
    invalid = attempt.text.filter(is_invalid)
    good, bad = values.drop_nulls().n_unique(), invalid.n_unique()
    share = max(values.count() / attempt.text.count(), good / (good + bad))
    rows = is_invalid.arg_true().head(SAMPLE_SIZE)
    mixes_conventions = all(any(p.values[row] is not None for p in attempt.parses) for row in rows)
    is_lone = len(invalid) == 1 and good > 1
    if mixes_conventions or is_lone or (good >= bad and share >= NEARLY_ALL):
        raise attempt.invalid_error("nearly always holds", _categorical_remedy(attempt.column))
    return []


def _is_code(column: RawColumn, text: pl.Series, numbers: pl.Series) -> bool:
    """Whether the digits are identifiers: they have leading zeros or overflow 64 bits."""
    if not numbers.count():
        return True
    if numbers.dtype.is_float():
        return max_abs(numbers) >= 2**63 and not text.str.contains("[.eE]").any()
    is_declared_text = column.table.is_typed and column.name not in column.table.from_folders
    if is_declared_text and not text.str.contains("[0-9][^0-9]|[^-0-9][0-9]").any():
        return True
    return not _PADDED_COUNT.search(column.name) and text.str.contains(r"^0[0-9]+$").any()


def _as_levels(column: RawColumn, distinct: pl.Series, sample: list[str] | None = None) -> Parsed:
    """Read as categories or booleans. Without a `sample`, the column was declared categorical."""
    values, spelling = read_levels(column.cells, distinct, column.missing, sample is not None)
    remark, words = "", [text for text in sample or [] if not NUMBER.fullmatch(text)]
    if 0 < len(words) <= len(sample or []) / 2 or len([*filter(_AMOUNT.fullmatch, words)]) > 10:
        remark = f"Read {shown(column.name)} as categories: not all its cells are plain numbers."
    elif values.dtype == pl.String and (values == "NA").any():
        remark = f"Kept 'NA' as a code in {shown(column.name)}; --missing NA makes it missing."
    if column.cells.has_nulls():  # exports need this, as other programs load an empty cell as ""
        spelling = spelling.with_missing("")
    return Parsed(values, spelling, remark=remark)
