"""Find a column that names repeated entities, such as patients, shops or storms.

An entity has several rows, in which other columns stay constant. So has a postcode or a product,
which is a predictor that new rows will repeat. It therefore takes two signs to make an entity.
"""

import math
import re
from collections.abc import Sequence
from functools import partial
from zlib import crc32

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.table.cells import Cells
from plaintree.table.schema import Kind
from plaintree.table.screening import Screened, is_named_as_id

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
