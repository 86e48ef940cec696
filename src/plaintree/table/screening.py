"""Prepare the table that `plaintree.fit` is given.

Opening finds its target and types its columns. Screening chooses the task, and sets aside unusable
rows and columns.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.errors import DataError, ParameterError
from plaintree.phrases import counted, some
from plaintree.table.cells import Cells
from plaintree.table.copies import find_originals
from plaintree.table.levels import used_levels
from plaintree.table.schema import Column, Kind, Target
from plaintree.table.sources import Source, from_reading, is_path, open_source
from plaintree.table.table import Table

_FILES_ONLY = {"sheet", "encoding", "separator", "header", "header_row"}
_MAX_NUMBERED_LABELS = 10

FEWEST_ROWS = 30  # with fewer, every column looks like an id and validation is unreliable

_MAX_INTEGER_CLASSES = 10
_ID_SHARE = 0.9  # distinct values per row, from which a column may be an id
_MAX_COPIES = 20  # an id is still recognized if each row is duplicated this often
_AN_ID = "an id, with a different value in nearly every row"
_NAMED = 8
_THING = "row|record|serial|customer|client|user|member|patient|passenger|employee|order|account"
_ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid|guid|pk|identifier)( \d+| no| nr| num| number)?|id .*"
    r"|(.* )?(key|no|nr)|#|index|idx|row|rownames|serial|unnamed 0( \d+)?|level 0|"
    rf"|(.* )?({_THING}|case|invoice|ticket|transaction|sample) ?(id|no|num|number|code|index)"
)


def open_training_table(data: Any, sample: Any, task: str | None, **options: Any) -> Source:
    """The columns that are not ignored, with their types.

    On a cluster, `sample` stands in for the data. `options` are those of `read_file`.
    """
    if isinstance(data, Source) and data.target and not options["ignore"]:  # from `hold_out`
        return data
    if not is_path(data):
        if odd := _FILES_ONLY.intersection(options):
            raise ParameterError(f"{min(odd)} is for reading a file, and this is a frame.")
        target, ignore = options.pop("target"), options.pop("ignore")
        source = _open_frame(data if sample is None else sample, target, ignore)
        return _with_types(source, task, **options)
    from plaintree.table.files import read_file

    return from_reading(read_file(data, **options) if sample is None else sample, data)


def _open_frame(frame: Any, target: Any, ignore: list[str]) -> Source:
    if not isinstance(target, str | Integral):
        raise ParameterError(f"target takes a column's name, not a {type(target).__name__}.")
    name = str(target)
    source = open_source(frame, name)
    if not (names := source.names):
        raise DataError(
            "plaintree.fit needs columns with names. For arrays, use DecisionTreeClassifierCV or "
            "DecisionTreeRegressorCV."
        )
    if name not in names and not isinstance(target, str) and 0 < abs(int(target)) <= len(names):
        name = names[int(target) - (int(target) > 0)]
    if source.find(name) in set(map(source.find, ignore)):
        raise ParameterError(f"{name!r} is the target, and cannot be ignored.")
    return without(source, ignore)._replace(target=name, notes=())


def _with_types(source: Source, task: str | None, categorical: list[str], **options: Any) -> Source:
    """Give a frame's text columns the types that they would have in a file."""
    source.check_names()
    columns = dict(zip(source.names or (), source.map(lambda _, cells: cells, None), strict=True))
    for name in categorical:
        source.find(name)
        columns[name] = columns[name]._replace(ordered=False)
    # Typed columns need no parsing, unless the user names values that are missing in them.
    kinds = (Kind.CATEGORY, Kind.NUMBER, Kind.FLOAT32) if "missing" in options else ()
    if chosen := {name: x for name, x in columns.items() if x.is_text or x.kind in kinds}:
        from plaintree.table.text import infer_text

        target = str(source.target)
        kept = {*categorical, target} if _holds_labels(columns[target], task) else {*categorical}
        as_text = [name for name, x in chosen.items() if x.declared or (x.is_text and name in kept)]
        parsed, spellings, notes = infer_text(chosen, categorical=as_text, **options)
        columns, source = columns | parsed, source._replace(spellings=spellings, notes=notes)
    return source.with_cells(list(columns.values()), np.ones(source.n_rows, bool))


def _holds_labels(target: Cells, task: str | None) -> bool:
    """Whether a text target keeps its type. Otherwise it may be amounts, such as "$12.50"."""
    if task:
        return task == "classification"
    texts = [level for level in target.levels if level is not None]
    are_codes = all(isinstance(text, str) and text.isdigit() for text in texts)
    return are_codes or len(texts) <= _MAX_NUMBERED_LABELS


class Screened(NamedTuple):
    columns: Source
    target: Source
    classify: bool
    notes: list[str]
    everything: Source  # all columns but the target, with those that were set aside
    weights: Floats | None = None
    weights_column: str | None = None
    rate: Target | None = None  # with an exposure or an event, which `target` then includes

    def at_most(self, n_rows: int) -> "Screened":
        """A seeded random sample of about `n_rows` rows."""
        if (total := self.target.n_rows) <= n_rows:
            return self
        return self.take(np.random.default_rng(0).random(total) < n_rows / total)

    def take(self, mask: Array) -> "Screened":
        columns, target = (each.with_cells(each.parts, mask) for each in self[:2])
        weights = None if self.weights is None else self.weights[mask]
        return self._replace(columns=columns, target=target, everything=columns, weights=weights)

    def without(self, names: Sequence[str]) -> "Screened":
        return self._replace(columns=without(self.columns, names))


def screen(source: Source, task: str | None, keep: list[str], unread: Sequence[str]) -> Screened:
    """Drop rows without a target and empty, constant and id columns. No name in `keep` is an id.

    The model does not get the `unread` columns, which only say how to validate it.
    """
    names, notes = source.names or [], []
    target = source.find(str(source.target))
    answered, name = with_known_target(source, target, n_jobs=None), names[target]
    if not answered.n_rows:
        raise DataError(f"There are no rows with a value of {name!r} in {source.origin}.")
    if unanswered := source.n_rows - answered.n_rows:
        notes.append(f"Set aside {counted(unanswered, 'row')} without {name}.")
    everything = without(answered, [name])
    columns, reasons = _drop_useless(without(everything, unread), answered.parts[target], keep)
    notes += reasons
    if not columns.parts:
        raise DataError(" ".join([f"No column is left to predict {name!r} from.", *notes]))
    classify, why = _pick_task(name, answered.parts[target], task)
    return Screened(columns, answered.pick([target]), classify, [*notes, why], everything)


def without(source: Source, names: Sequence[str]) -> Source:
    return source.pick([at for at, name in enumerate(source.names or ()) if name not in names])


def with_known_target(source: Source, target: int, n_jobs: int | None = 1) -> Source:
    """Convert every column, and drop the rows whose target is missing or is blank text."""
    columns = source.map(lambda _, cells: cells, n_jobs)
    return source.with_cells(columns, columns[target].answered())


def _drop_useless(columns: Source, target: Cells, keep: Sequence[str]) -> tuple[Source, list[str]]:
    """Drop the empty, constant and id columns. Also returns notes that name them."""
    names, n_rows = columns.names or [], columns.n_rows
    # pandas and R save row numbers as a first column, which is the only unnamed one.
    unnamed = [name for name in names if re.fullmatch(r"column_\d+", name)]
    index_name = names[0] if len(names) > 1 and unnamed == [names[0]] else None

    @cache
    def count_originals() -> int:
        table = Table(tuple(map(Column, names)), [each.values for each in columns.parts], n_rows)
        originals = find_originals(table, target.values)
        return n_rows if originals is None else len(np.unique(originals))

    def is_id(name: str, cells: Cells) -> bool:
        is_named_so = is_named_as_id(name) or name == index_name
        could_be = cells.kind is Kind.CATEGORY or (is_named_so and cells.are_whole())
        if not could_be or n_rows < FEWEST_ROWS or name in keep:
            return False
        # Compared with all rows, since missingness may be informative.
        count = _count_distinct(cells)
        might_be_copied = count >= max(FEWEST_ROWS, n_rows / _MAX_COPIES)
        return count >= _ID_SHARE * (count_originals() if might_be_copied else n_rows)

    aside, kept = defaultdict(list), []
    for index, (name, cells) in enumerate(zip(names, columns.parts, strict=True)):
        if reason := _why_constant(cells) or (_AN_ID if is_id(name, cells) else ""):
            aside[reason].append(name or '""')
        else:
            kept.append(index)
    notes = [f"Set aside {some(those, most=_NAMED)}: {why}." for why, those in aside.items()]
    return columns.pick(kept), notes


def _pick_task(name: str, cells: Cells, task: str | None) -> tuple[bool, str]:
    if task:
        return task == "classification", f"Task: {task}, as asked."
    n_rows, count = len(cells.values), _count_distinct(cells)
    if cells.kind in (Kind.CATEGORY, Kind.BOOLEAN):
        if n_rows >= FEWEST_ROWS and count > n_rows / 2:
            raise DataError(
                f"The target {name!r} is text with {count:,} different values in {n_rows:,} rows, "
                "too many to be classes. Choose another column, or give task='classification' "
                "(--task) to go ahead."
            )
        return True, f"Task: classification, since {name} has {counted(count, 'class', 'classes')}."
    if cells.are_whole() and count <= max(2, min(_MAX_INTEGER_CLASSES, n_rows / 2)):
        remedy = " If they are amounts, give task='regression' (--task)." * (count > 2)
        values = counted(count, "whole number")
        return True, f"Task: classification, since {name} holds only {values}.{remedy}"
    return False, f"Task: regression, since {name} holds {counted(count, 'different number')}."


def _why_constant(cells: Cells) -> str:
    """Returns "empty" or "constant" for a column that does not vary, and "" otherwise."""
    if not (known := cells.present()).any():
        return "empty"
    varies = cells.kind is not Kind.CATEGORY and (cells.values != cells.values[0]).any()
    return "constant" if known.all() and not varies and _count_distinct(cells) == 1 else ""


def is_named_as_id(name: str) -> bool:
    words = re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return bool(_ID_NAME.fullmatch(" ".join(words).lower()))


def _count_distinct(cells: Cells) -> int:
    if cells.kind is Kind.CATEGORY:
        return len({cells.levels[index] for index in used_levels(cells)} - {None})
    return len(np.unique(cells.values[cells.present()] if cells.exact is None else cells.exact))
