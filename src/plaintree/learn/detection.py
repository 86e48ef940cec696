"""Find the columns that say when each row arose, and which entity it belongs to.

An entity, such as a patient or a shop, has several rows, in which other columns stay constant. So
has a postcode or a product, which is a predictor that new rows will repeat. It therefore takes two
signs to make an entity.
"""

import math
import re
from collections.abc import Mapping, Sequence
from functools import partial
from zlib import crc32

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.errors import DataError
from plaintree.learn.validation import Holdout
from plaintree.model.scores import LATER_ROWS
from plaintree.table.cells import Cells
from plaintree.table.schema import DATE_KINDS, MICROSECONDS_PER_DAY, Kind
from plaintree.table.screening import FEWEST_ROWS, Screened, is_named_as_id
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

_FEWEST_PEOPLE = 8
_FEWEST_ENTITIES, _MANY_ENTITIES, _FEW_ROWS = 15, 50, 50
_LARGEST_ENTITY = 0.15  # of the rows
_FEWEST_PAIRS, _PAIRS_COMPARED = 15, 500
_LEAST_REPEATED = 0.25  # of the rows, which repeat an earlier row's entity
_COLUMNS_SEARCHED = 64  # of a wide table, besides those named as ids
_CONSTANT = 0.15  # a column's change within entities, relative to that between them
_ALIKE = 0.75  # the same ratio for the target, if an entity's rows have like outcomes
_ERRATIC = 0.4  # its change between neighbouring entities, relative to that between random rows
_PREDICTOR = re.compile(r"zip|post|plz|produ|sku|item|arti[ck]|categ|type|model|brand|manuf", re.I)
_PERSON = re.compile(r"subject|patient|participant|person|respondent", re.I)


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


def find_entity(table: Screened, exempt: Sequence[str]) -> str | None:
    """The column with the most signs of an entity, if any has two. `exempt` ones are predictors."""
    named = enumerate(table.columns.by_name().items())
    columns = dict(each for at, each in named if at < _COLUMNS_SEARCHED or is_named_as_id(each[0]))
    parts = [*columns.values(), *table.target.parts]
    n_rows, random = table.target.n_rows, np.random.default_rng(0)
    size = max(5000, 30 * math.isqrt(n_rows))  # enough to hold hundreds of pairs of one entity
    rows = np.sort(random.choice(n_rows, size, replace=False)) if n_rows > size else slice(None)
    sample = np.array([_as_floats(cells, rows) for cells in parts])
    is_text = np.array([cells.kind is Kind.CATEGORY for cells in parts])
    count_constant, most, found = partial(_count_constant, sample, is_text, n_rows), 1, None
    for index, name in enumerate(columns):
        cells = columns[name]._replace(values=sample[index])
        is_code = is_text[index] or cells.are_whole()
        has_few = is_text[index] and len(cells.levels) < _FEWEST_PEOPLE
        if not is_code or has_few or name in exempt or _PREDICTOR.search(name):
            continue
        is_person = bool(_PERSON.fullmatch(name))
        n_constant = count_constant(index, _FEWEST_PEOPLE if is_person else _FEWEST_ENTITIES)
        signs = min(n_constant, 2) + (is_person or 2 * is_named_as_id(name))
        if n_constant >= 0 and (signs or is_text[index]):  # or it may be an amount, sorted
            signs = _count_signs(_as_floats(columns[name]), signs)
            most, found = (signs, name) if signs > most else (most, found)
    return found


def entity_codes(cells: Cells) -> Array:
    """Each row's entity, numbered from 0. A row that names none is an entity of its own."""
    return np.unique(_as_floats(cells), return_inverse=True, equal_nan=False)[1]


def entity_keys(cells: Cells) -> Floats:
    """A number for each row's entity that does not depend on the other rows. NaN for none."""
    if cells.kind is not Kind.CATEGORY:
        return _as_floats(cells)
    hashes = (np.nan if level is None else crc32(str(level).encode()) for level in cells.levels)
    return np.array([*hashes, np.nan])[cells.values]


def _as_floats(cells: Cells, rows: Array | slice = slice(None)) -> Floats:
    some = cells._replace(values=cells.values[rows])
    return np.where(some.present(), some.values.astype(np.float64), np.nan)


def _count_constant(sample: Floats, is_text: Array, n_rows: int, index: int, fewest: int) -> int:
    """How many other columns are constant within this one's values; -1 if these cannot be entities.

    A column counts only if it jumps from one value to the next. An age band is constant within
    each age too, but it is also the same for most neighbouring ages. Failing any, the target (the
    last column) counts if it is alike within each of many values, with few rows each.
    """
    order = np.argsort(sample[index])[: np.count_nonzero(~np.isnan(sample[index]))]
    is_same = np.diff(sample[index, order]) == 0
    within, between = np.flatnonzero(is_same), np.flatnonzero(~is_same)
    if len(between) + 1 < fewest or len(within) < _FEWEST_PAIRS:
        return -1
    if np.diff(between, prepend=-1, append=len(order) - 1).max() > _LARGEST_ENTITY * len(order):
        return -1

    def change(steps: Array, others: Array) -> Floats:
        steps = steps[:: -(-len(steps) // _PAIRS_COMPARED)]
        with np.errstate(over="ignore", invalid="ignore"):
            sizes = np.abs(sample[:, order[steps]] - sample[:, others[steps]])
            sizes[is_text] = np.sign(sizes[is_text])
            return np.asarray(np.nansum(sizes, 1) / np.maximum((sizes == sizes).sum(1), 1))

    inside, across = change(within, order[1:]), change(between, order[1:])
    by_chance = change(between, np.random.default_rng(0).permutation(order))
    is_erratic = across > _ERRATIC * by_chance
    is_constant = (inside < _CONSTANT * across) & is_erratic
    are_many = len(between) >= max(_MANY_ENTITIES, n_rows / _FEW_ROWS)
    is_alike = are_many and is_erratic[-1] and inside[-1] < _ALIKE * across[-1]
    return int(np.delete(is_constant, [index, -1]).sum() or is_alike)


def _count_signs(values: Floats, signs: int) -> int:
    """Add the signs that the column itself shows, and take off those of a predictor."""
    values = values[~np.isnan(values)]
    distinct, sizes = np.unique(values, return_counts=True)
    if len(sizes) > (1 - _LEAST_REPEATED) * len(values):
        return 0
    lie_together = np.count_nonzero(np.diff(values)) < 1.1 * len(sizes)
    are_equal = np.mean(sizes == np.median(sizes)) >= 0.8
    has_favourites = sizes.std() > 1.2 * sizes.mean()  # as best-selling products are
    is_amount = not (lie_together or rises_evenly(distinct))
    return signs + int(lie_together) + int(are_equal) - int(has_favourites or is_amount)


def rises_evenly(values: Floats) -> bool:
    """Whether sorted numbers look like serial numbers. Amounts thin out towards their ends."""
    is_straight = abs(np.corrcoef(values, np.arange(len(values)))[0, 1]) > 0.99 - 0.5 / len(values)
    return bool(is_straight or np.median(np.abs(np.diff(values))) == 1)
