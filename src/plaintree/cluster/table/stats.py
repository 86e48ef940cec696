"""Summarize each partition, and merge the summaries into one of the whole table."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.cluster.table.blocks import Block
from plaintree.errors import DataError
from plaintree.table.cells import Cells
from plaintree.table.levels import sort_levels
from plaintree.table.schema import DISTINCT_CAP, MICROSECONDS_PER_DAY, Column, Kind, Schema, Target
from plaintree.table.table import Table
from plaintree.table.targets import encode_targets, separate

_MOST_LEVELS = 2**20  # of a column, and of the target; every worker and the driver hold them
_SAMPLED_ROWS = 2048


class TableStats(NamedTuple):
    """Mergeable statistics of some rows. Rows of zero weight only add classes to `schema`."""

    schema: Schema
    representatives: list[Floats]  # by column; see `_representatives`
    sample: Array  # (columns, rows), in random order
    class_rows: Array  # regression counts as one class
    class_weights: Array
    target_range: Floats
    weight_range: Floats

    @staticmethod
    def of(block: Block, schema: Schema, seed: int) -> "TableStats":
        (cells, targets, weights), n_classes = block, sum(schema.class_counts) or 1
        labels = targets if schema.class_counts else np.zeros(block.n_rows, np.intp)
        drawn = np.random.default_rng(seed).integers(max(block.n_rows, 1), size=_SAMPLED_ROWS)
        return TableStats(
            schema,
            representatives=list(map(_representatives, cells, schema.columns)),
            sample=cells[:, drawn] if block.n_rows else cells,
            class_rows=np.bincount(labels, minlength=n_classes),
            class_weights=np.bincount(labels, weights, n_classes).astype(np.float64),
            target_range=_range(targets),
            weight_range=_range(np.ones(min(block.n_rows, 1)) if weights is None else weights),
        )

    def proxy_table(self) -> Table:
        """A short table with the whole one's types, missing values and distinct counts."""
        cells: list[Array] = []
        for column, values in zip(self.schema.columns, self.representatives, strict=True):
            if column.levels and column.kind is Kind.CATEGORY and not column.ordered:
                values = np.append(values[np.isnan(values)], np.arange(len(column.levels)))
                values = np.append(values[: DISTINCT_CAP + 1], values[-1])
            cells.append(values)
        length = max(map(len, cells))
        return Table(self.schema.columns, [np.resize(values, length) for values in cells], length)


def _range(values: Array) -> Floats:
    return np.array([values.min(), values.max()] if len(values) else [], np.float64)


def _representatives(values: Array, column: Column) -> Floats:
    """A few values with the same range, missing values, fractions and capped distinct count."""
    if not len(values):
        return np.empty(0)
    found = [np.fmin.reduce(values), np.fmax.reduce(values), values.max()]  # the last may be NaN
    if not column.is_nominal:
        distinct = np.unique(values[: 8 * DISTINCT_CAP])
        distinct = distinct if len(distinct) > DISTINCT_CAP else np.unique(values)
        found += [*distinct[:DISTINCT_CAP].tolist(), values[(np.floor(values) < values).argmax()]]
    if column.kind in (Kind.DATE, Kind.DATETIME):
        found.append(values[(values % MICROSECONDS_PER_DAY > 0).argmax()])
    return np.unique(np.array(found, np.float64))


def merge_stats(*given: TableStats | None) -> TableStats | None:
    """None stands for no rows."""
    if not (parts := list(filter(None, given))):
        return None
    schemas, found, samples, rows, weights, *ranges = zip(*parts, strict=True)
    if len({tuple(column.name for column in schema.columns) for schema in schemas}) > 1:
        raise DataError("The partitions of X differ in their columns. Give all the same ones.")
    by_column = list(zip(*found, strict=True))
    columns = tuple(map(_merge_columns, zip(*(s.columns for s in schemas), strict=True), by_column))
    output, labels = _merge_outputs([schema.outputs[0] for schema in schemas])
    return TableStats(
        Schema(columns, (output,), schemas[0].named),
        list(map(_representatives, map(np.concatenate, by_column), columns)),
        _merge_samples(samples, np.array([each.sum() for each in rows])),
        np.bincount(labels, np.concatenate(rows)).astype(np.int64),
        np.bincount(labels, np.concatenate(weights)),
        *(_range(np.concatenate(each)) for each in ranges),
    )


def _merge_samples(samples: Sequence[Array], sizes: Array) -> Array:
    """Each part's share of the sample is its share of the rows."""
    lengths = np.ceil(_SAMPLED_ROWS * sizes / (sizes.sum() or 1)).astype(int)
    shares = [sample[:, :length] for sample, length in zip(samples, lengths, strict=True)]
    return np.random.default_rng(0).permutation(np.hstack(shares), axis=1)


def _merge_columns(parts: Sequence[Column], representatives: Sequence[Floats]) -> Column:
    # Where every cell is missing, a partition's type says nothing.
    informative = list(compress(parts, (not np.isnan(each).all() for each in representatives)))
    column, kinds = (informative or parts)[0], {part.kind for part in informative}
    if kinds == {Kind.NUMBER, Kind.FLOAT32}:
        return column._replace(kind=Kind.NUMBER)
    if len(kinds) > 1 and kinds != {Kind.CATEGORY, Kind.BOOLEAN}:
        raise DataError(
            f"Column {column.name!r} is of another type in some partitions than in others "
            f"({' and '.join(sorted(kinds))}). Give it one type, with `astype`."
        )
    if Kind.CATEGORY not in kinds:
        return column
    if any(part.ordered for part in informative):
        if len({(part.ordered, part.levels) for part in informative}) > 1:
            raise DataError(
                f"Column {column.name!r} has other ordered categories in some partitions than in "
                "others. Give it one `CategoricalDtype`, with `astype`."
            )
        return column
    found = list({level: None for part in informative for level in part.levels})
    _check_levels(len(found), f"Column {column.name!r}")
    _, levels = sort_levels(Cells(np.arange(len(found)), Kind.CATEGORY, found))
    return column._replace(kind=Kind.CATEGORY, levels=levels)


def _merge_outputs(parts: list[Target]) -> tuple[Target, Array]:
    """The merged target, and the index in it of each class of each part."""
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
    if count > _MOST_LEVELS:
        raise DataError(
            f"{subject} has more than {_MOST_LEVELS:,} levels, which is not supported on a "
            "cluster. Leave it out, or group its levels."
        )
