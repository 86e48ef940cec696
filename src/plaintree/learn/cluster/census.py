"""Read each partition on its own, and merge what they hold into one account of the table."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.ranking import contiguous
from plaintree.errors import DataError, PlaintreeError
from plaintree.learn.cluster.partitions import Misaligned, check_aligned
from plaintree.table.cells import Cells
from plaintree.table.encoding import encode, keep_rows
from plaintree.table.levels import LevelFinder, sort_levels
from plaintree.table.schema import DISTINCT_CAP, MICROSECONDS_PER_DAY, Column, Kind, Output
from plaintree.table.sources import Source
from plaintree.table.table import Table
from plaintree.table.targets import encode_targets, encode_weights, separate

MOST_LEVELS = 2**20  # of a column, and of the target; every worker and the driver hold them
SAMPLED_ROWS = 2048

_TIMES = Kind.DATE, Kind.DATETIME


class Block(NamedTuple):
    """Some rows, as the kernels read them."""

    cells: Array  # (columns, rows)
    targets: Array  # class indices or numbers
    weights: Floats | None

    def take(self, rows: Array) -> "Block":
        weights = None if self.weights is None else self.weights.take(rows)
        return Block(self.cells.take(rows, axis=1), self.targets.take(rows), weights)

    def weights_at(self, rows: Array) -> Floats:
        return np.ones(len(rows)) if self.weights is None else self.weights.take(rows)


class Census(NamedTuple):
    """What only the whole table can tell. Rows of zero weight count for the classes alone."""

    columns: tuple[Column, ...]
    named: bool
    witnesses: list[Floats]  # by ordered column: a few values with the facts of all its values
    sample: Array  # (columns, rows), in random order
    output: Output
    class_rows: Array  # as for one class, in regression
    class_weights: Array
    extremes: Floats  # the lowest and highest target, and the lightest and heaviest weight


class Piece(NamedTuple):
    """A partition, its levels and classes numbered as if there were no other."""

    block: Block
    census: Census


class Reading(NamedTuple):
    """The estimator's parameters that bear on reading."""

    classify: bool
    categorical_features: Any
    class_weight: Any
    opener: Callable[[Any], Source | None] | None = None  # of parts that are no tables yet


def read_piece(X: Any, y: Any, weights: Any, *, reading: Reading, index: int) -> Piece | None:
    """None if the partition is empty."""
    check_aligned(X, y, weights)
    X = reading.opener(X) if reading.opener else X
    if X is None or not (X.n_rows if isinstance(X, Source) else len(X)):
        return None
    with naming_partition(index):
        source, labels = separate(X, y)
        if len(labels.parts) > 1:
            raise PlaintreeError("Several outputs are not supported on a cluster. Fit one a time.")
        table = encode(source, reading.categorical_features, n_jobs=1)
        (output,), targets = encode_targets(labels, reading.classify)
        targets, weights = targets[:, 0], read_weights(weights, table.n_rows)
        given, present = table, _present(output, targets, weights, reading.class_weight)
        if not present.all():
            kept = np.flatnonzero(present)
            table, targets = keep_rows(table, kept), targets[kept]
            weights = None if weights is None else weights[kept]
        block = Block(contiguous(table.column_block(0, len(table.columns))), targets, weights)
        census = _count(block, table.columns, source.names is not None, output, index)
        if any(np.isinf(values).any() for values in census.witnesses):
            given.check_finite()
        _refuse_rounding(given, census.witnesses)
    return Piece(block, census)


@contextmanager
def naming_partition(index: int) -> Iterator[None]:
    """Row numbers in a message count from the start of their partition, so say which that is."""
    try:
        yield
    except DataError as error:
        if isinstance(error, Misaligned) or "(counting from 0)" not in str(error):
            raise
        where = f"of partition {index} (both counting from 0)"
        raise DataError(str(error).replace("(counting from 0)", where, 1)) from None


def read_weights(weights: Any, n_rows: int) -> Floats | None:
    """As `encode_weights`, except that one partition's may all be zero."""
    given = np.asarray(weights)
    if given.ndim == 1 and given.dtype.kind in "biuf" and not given.any():
        return np.zeros(n_rows)
    return encode_weights(weights, n_rows)


def _present(output: Output, targets: Array, weights: Floats | None, class_weight: Any) -> Array:
    present = np.ones(len(targets), np.bool_) if weights is None else weights > 0
    given = class_weight[0] if isinstance(class_weight, list) and class_weight else class_weight
    if isinstance(given, Mapping) and output.classes is not None:
        finder = LevelFinder(output.classes.tolist(), output.spelling)
        for label in (label for label, weight in given.items() if weight == 0):
            present &= targets != finder.find(label)
    return present


def _count(
    block: Block, columns: tuple[Column, ...], named: bool, output: Output, seed: int
) -> Census:
    cells, targets, weights = block
    n_classes = 1 if output.classes is None else len(output.classes)
    labels = np.zeros(len(targets), np.intp) if output.classes is None else targets
    class_rows = np.bincount(labels, minlength=n_classes)
    class_weights = class_rows * 1.0 if weights is None else np.bincount(labels, weights, n_classes)
    sample, extremes = cells, np.full(4, np.nan)
    if len(targets):
        sample = cells[:, np.random.default_rng(seed).integers(len(targets), size=SAMPLED_ROWS)]
        amounts = np.ones(1) if weights is None else weights
        extremes = np.array([targets.min(), targets.max(), amounts.min(), amounts.max()])
    witnesses = list(map(_witnesses, cells, columns))
    return Census(columns, named, witnesses, sample, output, class_rows, class_weights, extremes)


def _witnesses(values: Array, column: Column) -> Floats:
    """Values with the same extremes, gaps and fractions, and as many distinct ones as count."""
    if not len(values):
        return np.empty(0)
    found = [np.fmin.reduce(values), np.fmax.reduce(values), values.max()]  # the last may be NaN
    if not column.is_categorical:
        distinct = np.unique(values[: 8 * DISTINCT_CAP])
        distinct = distinct if len(distinct) > DISTINCT_CAP else np.unique(values)
        found += [*distinct[:DISTINCT_CAP].tolist(), values[(np.floor(values) < values).argmax()]]
    if column.kind in _TIMES:
        found.append(values[(values % MICROSECONDS_PER_DAY > 0).argmax()])
    return np.unique(np.array(found, np.float64))


def _refuse_rounding(table: Table, witnesses: Sequence[Floats]) -> None:
    """A partition cannot tell whether rounding merges one of its values with another's."""
    for index, (column, values) in enumerate(zip(table.columns, witnesses, strict=True)):
        if column.kind is Kind.NUMBER and (np.abs(values) >= 2**53).any():
            given = table.cells[index] if isinstance(table.cells, list) else table.cells[:, index]
            if (
                given.dtype.kind in "iu"
                and (given.astype(float).astype(given.dtype) != given).any()
            ):
                raise DataError(
                    f"Column {column.name!r} holds whole numbers too large for a 64-bit float, "
                    "which are not supported on a cluster. Subtract an offset, or leave it out."
                )


def census_of(piece: Piece | None) -> Census | None:
    return piece and piece.census


def merge_censuses(*given: Census | None) -> Census | None:
    parts = [part for part in given if part is not None]
    if not parts:
        return None
    first = parts[0]
    for part in parts:
        if [each.name for each in part.columns] != [each.name for each in first.columns]:
            raise DataError("The partitions of X differ in their columns. Give all the same ones.")
    columns, witnesses = [], []
    for index in range(len(first.columns)):
        values = [part.witnesses[index] for part in parts]
        columns.append(_merge_columns([part.columns[index] for part in parts], values))
        witnesses.append(_witnesses(np.concatenate(values), columns[-1]))
    output, labels = _merge_outputs([part.output for part in parts])
    class_rows = np.bincount(labels, np.concatenate([part.class_rows for part in parts]))
    class_weights = np.bincount(labels, np.concatenate([part.class_weights for part in parts]))
    # Each part's share of the sample is its share of the rows.
    lengths = [
        int(np.ceil(SAMPLED_ROWS * p.class_rows.sum() / (class_rows.sum() or 1))) for p in parts
    ]
    sample = np.hstack([p.sample[:, :length] for p, length in zip(parts, lengths, strict=True)])
    sample = np.random.default_rng(0).permutation(sample, axis=1)
    each = np.array([part.extremes for part in parts])
    extremes: Floats = np.fmin.reduce(each)
    extremes[1::2] = np.fmax.reduce(each)[1::2]
    class_rows = class_rows.astype(np.int64)
    return Census(
        tuple(columns), first.named, witnesses, sample, output, class_rows, class_weights, extremes
    )


def _merge_columns(parts: list[Column], witnesses: list[Floats]) -> Column:
    # Where every cell is missing, a partition's type says nothing.
    telling = [p for p, values in zip(parts, witnesses, strict=True) if not np.isnan(values).all()]
    column, kinds = (telling or parts)[0], {part.kind for part in telling}
    if len(kinds) > 1:
        if kinds == {Kind.NUMBER, Kind.FLOAT32}:
            return column._replace(kind=Kind.NUMBER)
        if kinds != {Kind.CATEGORY, Kind.BOOLEAN}:
            raise DataError(
                f"Column {column.name!r} is of another type in some partitions than in others "
                f"({' and '.join(sorted(kinds))}). Give it one type, with `astype`."
            )
    if Kind.CATEGORY not in kinds:
        return column
    found = list({level: None for part in telling for level in part.levels})
    _check_levels(len(found), f"Column {column.name!r}")
    _, levels = sort_levels(Cells(np.arange(len(found)), Kind.CATEGORY, found))
    return column._replace(kind=Kind.CATEGORY, levels=levels)


def _merge_outputs(parts: list[Output]) -> tuple[Output, Array]:
    """The output, and the index there of each part's every class."""
    if parts[0].classes is None:
        return parts[0], np.zeros(len(parts), np.intp)
    classes: list[Any] = [part.classes for part in parts]
    alike = len({each.dtype.kind in "OSTU" for each in classes}) == 1
    labels = np.concatenate(classes, dtype=None if alike else object)
    source = separate(np.empty((len(labels), 1)), labels)[1]._replace(names=[parts[0].name])
    (output,), codes = encode_targets(source, classify=True)
    _check_levels(int(codes.max()) + 1, f"The target {output.name!r}")
    return parts[0]._replace(classes=output.classes), codes[:, 0]


def _check_levels(count: int, subject: str) -> None:
    if count > MOST_LEVELS:
        raise DataError(
            f"{subject} has more than {MOST_LEVELS:,} levels, which is not supported on a "
            "cluster. Leave it out, or group its levels."
        )
