"""What a careful analyst checks before fitting: the task, and rows and columns to set aside."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array
from plaintree.errors import DataError
from plaintree.phrases import counted, some
from plaintree.table.cells import Cells
from plaintree.table.encoding import for_each_column
from plaintree.table.levels import used_levels
from plaintree.table.schema import Kind
from plaintree.table.sources import Source

FEWEST_ROWS = 30  # with fewer, every column looks like an id, and no score means much

_MOST_NUMBERED_CLASSES = 10
_ID_SHARE = 0.9  # of its cells differ
_NAMED = 8
_THING = "row|record|serial|customer|client|user|member|patient|passenger|employee|order|account"
_ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid|guid|pk|identifier)( \d+| no| nr| num| number)?|id .*"
    r"|(.* )?(key|no|nr)|#|index|idx|row|rownames|serial|unnamed 0|"
    rf"|(.* )?({_THING}|case|invoice|ticket|transaction|sample) ?(id|no|num|number|code|index)"
)


class Screened(NamedTuple):
    columns: Source
    target: Source
    classify: bool
    notes: list[str]


def screen(source: Source, target: int, task: str | None, keep: Sequence[str]) -> Screened:
    """The source without what cannot help. The columns in `keep` are never taken for ids."""
    names, notes = source.names or [], []
    cells = for_each_column(lambda i: source.read(source.parts[i]), names, source.n_rows, None)
    n_rows, name = int((known := _is_answered(cells[target])).sum()), names[target]
    if not n_rows:
        raise DataError(f"There are no rows with a value of {name!r} in {source.origin}.")
    if n_rows < source.n_rows:
        notes.append(f"Set aside {counted(source.n_rows - n_rows, 'row')} without {name}.")
        cells = [_take(column, known) for column in cells]
    aside, kept = defaultdict(list), []
    for index, column in enumerate(cells):
        if index != target:
            may_be_id = n_rows >= FEWEST_ROWS and names[index] not in keep
            if reason := _reason_to_set_aside(names[index], column, may_be_id):
                aside[reason].append(names[index])
            else:
                kept.append(index)
    notes += [f"Set aside {_some(those)}: {reason}." for reason, those in aside.items()]
    if not kept:
        raise DataError(" ".join([f"No column is left to predict {name!r} from.", *notes]))
    classify, why = _pick_task(name, cells[target], task)
    ready = source._replace(n_rows=n_rows, parts=cells, read=lambda column: column)
    return Screened(ready.pick(kept), ready.pick([target]), classify, [*notes, why])


def with_known_target(source: Source, target: int) -> Source:
    """Only the rows that have a value in this column."""
    parts = list(map(source.read, source.parts))
    if not (known := _is_answered(parts[target])).all():
        parts = [_take(part, known) for part in parts]
    return source._replace(n_rows=int(known.sum()), parts=parts, read=lambda column: column)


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
    if _is_whole(cells) and count <= max(2, min(_MOST_NUMBERED_CLASSES, n_rows / 2)):
        remedy = " If they are amounts, give task='regression' (--task)." * (count > 2)
        values = counted(count, "whole number")
        return True, f"Task: classification, since {name} holds only {values}.{remedy}"
    return False, f"Task: regression, since {name} holds {counted(count, 'different number')}."


def _reason_to_set_aside(name: str, cells: Cells, may_be_id: bool) -> str:
    if not (known := _is_known(cells)).any():
        return "empty"
    is_text = cells.kind is Kind.CATEGORY
    varies = _count_distinct(cells) > 1 if is_text else (cells.values != cells.values[0]).any()
    if known.all() and not varies and (cells.exact is None or len(np.unique(cells.exact)) == 1):
        return "constant"
    could_be = is_text or (_is_named_as_id(name) and _is_whole(cells))
    # In a column with many gaps, having a value at all may matter.
    if may_be_id and could_be and _count_distinct(cells) >= _ID_SHARE * len(known):
        return "an id, with a different value in nearly every row"
    return ""


def _is_named_as_id(name: str) -> bool:
    words = re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return bool(_ID_NAME.fullmatch(" ".join(words).lower()))


def _is_known(cells: Cells) -> Array:
    if cells.kind is not Kind.CATEGORY:
        return np.asarray(cells.values == cells.values)
    return np.array([*(level is not None for level in cells.levels), False])[cells.values]


def _is_answered(target: Cells) -> Array:
    """Blank text is no answer, as in a file."""
    levels = [level if str(level).strip() else None for level in target.levels]
    return _is_known(target._replace(levels=levels))


def _is_whole(cells: Cells) -> bool:
    if cells.kind not in (Kind.NUMBER, Kind.FLOAT32, Kind.INTEGER):
        return False
    return not (np.abs(cells.values - np.floor(cells.values)) > 0).any()


def _count_distinct(cells: Cells) -> int:
    if cells.kind is Kind.CATEGORY:
        return len({cells.levels[index] for index in used_levels(cells)} - {None})
    return len(np.unique(cells.values[_is_known(cells)] if cells.exact is None else cells.exact))


def _take(cells: Cells, rows: Array) -> Cells:
    exact = None if cells.exact is None else cells.exact[rows[cells.values == cells.values]]
    return cells._replace(values=cells.values[rows], exact=exact, all_used=False)


def _some(names: list[str]) -> str:
    return some((name or '""' for name in names), most=_NAMED)
