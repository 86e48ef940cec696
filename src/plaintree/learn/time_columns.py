"""Find the columns that say when each row arose, and turn them into one number for each row."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from plaintree.arrays import Floats
from plaintree.errors import DataError
from plaintree.learn.validation import Holdout
from plaintree.model.scores import LATER_ROWS
from plaintree.table.cells import Cells
from plaintree.table.schema import DATE_KINDS, MICROSECONDS_PER_DAY, Kind
from plaintree.table.screening import FEWEST_ROWS
from plaintree.table.sources import Source

_ROWS_TO_JUDGE = 2**16
_FEWEST_TIMES, _FEWEST_PERIODS = 3, 8
_SECONDS_PER_YEAR = 365.25 * 86_400
_LEAST_PRESENT = 0.8  # of the rows
_LONGEST_RECORD = 30  # years; dates of birth and of building spread wider
_IN_ORDER = 0.9  # of the steps from row to row
_REGULAR = 0.7  # of the times, which have the usual number of rows and the usual gap
_EVEN = 0.35  # the interquartile range over the range: 0.5 if uniform, 0.29 if normal
_PART = 1000  # each part of a time is below this, so parts can be joined as digits are
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

# Names only break ties that the values leave. These dates describe a thing, and not its row.
_ATTRIBUTE = re.compile(
    r"birth|born|dob\b|geburt|geboorte|naissance|nacimiento|nasci|出生|生年|рожд"
    r"|buil[dt]|blt|constru|bau_?jahr|bouwjaar|remod|renov|founded|vintage|manufact|model.?[yj]",
    re.IGNORECASE,
)
_DEADLINE = re.compile(r"expir|until|\bdue|_due|matur|deadline|renew", re.IGNORECASE)
_STAMP = re.compile(r"time|date|stamp|epoch|created|(\b|_)(ts|at)(\b|_)", re.IGNORECASE)
_PLAIN = re.compile(r"(date|timestamp|period|month|week|day)([ _]?(no|num|number))?", re.IGNORECASE)
# The parts that may follow a year: their names, and the range of their largest value.
_PARTS = (
    (re.compile(r"month|monat|mois|\bmes\b|week|quarter|qtr|月", re.IGNORECASE), 12, 12),
    (re.compile(r"^(day|tag|jour|d[ií]a|日)$", re.IGNORECASE), 28, 31),
)


def time_holdout(source: Source, named: Sequence[str] | None) -> Holdout | None:
    """Later rows by the columns named or, for None, by any that are found."""
    detects = named is None and source.n_rows >= FEWEST_ROWS
    if not (names := _find_time(source.by_name()) if detects else named):
        return None
    parts = {name: source.cells(name) for name in names}
    if named:
        _check_time(parts)
    return Holdout(LATER_ROWS, tuple(names), row_times(parts), bool(named))


def _find_time(columns: Mapping[str, Cells]) -> tuple[str, ...]:
    """A date, or a year with its month and day. Empty if no column looks like the rows' own time.

    Of several, the one that the rows follow is taken, or else the latest that is no deadline.
    Failing any, a count of days, weeks or months will do if the rows follow it.
    """
    best, found = (False, False, -np.inf), tuple[str, ...]()
    for name, cells in columns.items():
        years, is_plain = _as_years(name, cells), bool(_PLAIN.fullmatch(name))
        if years is None and is_plain and not found and _counts_periods(cells):
            found = (name,)
        if years is None or _ATTRIBUTE.search(name):
            continue
        is_date, known = cells.kind in DATE_KINDS, years[~np.isnan(years)]
        names = (name,) if is_date or (known % 1).any() else _with_parts(name, columns)
        times = row_times({each: _thinned(columns[each]) for each in names})
        if len(np.unique(times[~np.isnan(times)])) < _FEWEST_TIMES:
            continue
        rank = _is_in_order(known), not _DEADLINE.search(name), float(np.median(known))
        is_record = rank[0] or is_plain or _is_regular(known) or _is_short_record(known, is_date)
        if rank > best and is_record:
            best, found = rank, names
    return found


def row_times(parts: Mapping[str, Cells]) -> Floats:
    """A number that rises with time, from its parts, largest first. NaN where the first is missing.

    It depends on the row alone, so the parts of a table on a cluster agree on it.
    """
    first, *others = map(_as_numbers, parts.values())
    return sum((np.nan_to_num(part) / _PART**at for at, part in enumerate(others, 1)), first)


def _check_time(parts: Mapping[str, Cells]) -> None:
    """Raise unless the columns that the user named can put the rows in order."""
    for name, cells in parts.items():
        if np.isnan(_as_numbers(cells)).mean() > 1 - _LEAST_PRESENT:
            raise DataError(
                f"time names {name!r}, but over a fifth of its rows hold no date, number, month or "
                "period such as 2024-Q1. Convert it, or name another column."
            )
    if len(np.unique((times := row_times(parts))[~np.isnan(times)])) < 2:
        raise DataError(f"time names {next(iter(parts))!r}, which is the same in every row.")


def _thinned(cells: Cells) -> Cells:
    """Evenly spaced rows of a long column."""
    return cells._replace(values=cells.values[:: -(-len(cells.values) // _ROWS_TO_JUDGE)])


def _as_numbers(cells: Cells) -> Floats:
    if cells.kind is Kind.CATEGORY:
        return np.array([*map(_text_as_number, cells.levels), np.nan])[cells.values]
    unit = MICROSECONDS_PER_DAY if cells.kind in DATE_KINDS else 1
    return np.asarray(cells.values / unit, float)


def _text_as_number(level: object) -> float:
    """A month's number, or a year and fraction for a period such as 2024-03, 2024Q1 or FY2024."""
    text = str(level).strip().lower()
    if text[:3] in _MONTHS and text.isalpha():
        return _MONTHS.index(text[:3]) + 1
    if not (match := re.fullmatch(r"(?:fy ?)?(\d{4})((?:[-/. ]?[qwmh]?\d\d?\b){0,2})", text)):
        return float(text) if text.isdecimal() else np.nan
    parts = [match[1], *re.findall(r"\d+", match[2])]
    return float(sum(int(part) / 100**at for at, part in enumerate(parts)))


def _as_years(name: str, cells: Cells) -> Floats | None:
    """Some rows in years, if they hold dates, years, Unix times or numbers such as 20240131."""
    if cells.kind is Kind.CATEGORY:  # a quick look, since there may be millions of levels
        if not any(_text_as_number(level) >= 1800 for level in cells.levels[:8]):
            return None
    elif cells.kind not in DATE_KINDS and cells.values[:64].max() < 1800:
        return None
    values = _as_numbers(_thinned(cells))
    if len(known := values[~np.isnan(values)]) < _LEAST_PRESENT * len(values):
        return None
    if cells.kind in DATE_KINDS:
        return 1970 + values / 365.25
    for scale in 1, 100, 10_000:
        if known.min() / scale >= 1800 and known.max() / scale < 2101:
            months = known // (scale / 100) % 100
            return values / scale if scale == 1 or ((months >= 1) & (months <= 12)).all() else None
    for scale in (1, 10**3, 10**6, 10**9) if _STAMP.search(name) else ():
        if known.min() / scale >= 6e8 and known.max() / scale < 3e9:  # from 1989 to 2065
            return 1970 + values / scale / _SECONDS_PER_YEAR
    return None


def _with_parts(year: str, columns: Mapping[str, Cells]) -> tuple[str, ...]:
    """The year, then its month and day: known by name, or by their range beside it."""
    names, found = list(columns), [year]
    nearest = sorted(names, key=lambda name: abs(names.index(name) - names.index(year)))
    for pattern, least, most in _PARTS:
        for name in (name for at, name in enumerate(nearest) if at < 5 or pattern.search(name)):
            values = _as_numbers(_thinned(columns[name]))
            top = np.fmax.reduce(values)
            fits = top <= 53 if pattern.search(name) else least <= top <= most
            is_part = fits and np.fmin.reduce(values) >= 1 and not (values % 1 > 0).any()
            if is_part and name not in found and not _ATTRIBUTE.search(name):
                found.append(name)
                break
        else:
            break
    return tuple(found)


def _counts_periods(cells: Cells) -> bool:
    """Whether the numbers never fall from row to row, as a day of the month would."""
    steps = np.diff(_as_numbers(_thinned(cells)))
    return bool((steps >= 0).all() and np.count_nonzero(steps) >= _FEWEST_PERIODS)


def _is_in_order(times: Floats) -> bool:
    steps = np.diff(times)
    return bool(max((steps > 0).sum(), (steps < 0).sum()) >= _IN_ORDER * np.count_nonzero(steps))


def _is_regular(times: Floats) -> bool:
    """Whether the times are evenly spaced and equally filled, as in a series or a panel."""
    distinct, counts = np.unique(times, return_counts=True)
    pairs = (np.diff(distinct), 0.15), (counts, 0.02)
    return all(np.isclose(each, np.median(each), rtol).mean() >= _REGULAR for each, rtol in pairs)


def _is_short_record(years: Floats, is_date: bool) -> bool:
    """Years must also be evenly filled: those of used cars, say, peak and tail off."""
    first, lower, upper, last = np.quantile(years, [0.01, 0.25, 0.75, 0.99])
    is_even = is_date or last - first < 5 or upper - lower >= _EVEN * (last - first)
    return bool(last - first <= _LONGEST_RECORD and is_even)
