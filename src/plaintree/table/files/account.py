"""Tell in a few lines how a file was read."""

import os
import re
from collections import Counter, defaultdict

import polars as pl

from plaintree.phrases import counted, shown, some
from plaintree.table.files.cells import Cells
from plaintree.table.files.columns import Meaning
from plaintree.table.files.dates import SPELLED_OUT

_FORMS = {
    "%d/%m/%Y": "dates with the day first",
    "%m/%d/%Y": "dates with the month first",
    "%Y/%m/%d": "dates with the year first",
    "%H:%M:%S": "times",
    SPELLED_OUT: "dates",
}


def account(cells: Cells, meanings: dict[str, Meaning], n_rows: int | None) -> tuple[str, ...]:
    """The table's shape, then each decision that a reader might want to check."""
    kinds = Counter(_kind(meaning.values.dtype) for meaning in meanings.values())
    files = len({origin.file for origin in cells.origins})
    # Without its folder, as these lines are saved with the model and shown to others.
    source = os.path.basename(cells.file) if files == 1 else f"{files:,} files"
    shape = f"{counted(n_rows or cells.frame.height, 'row')} and {counted(len(meanings), 'column')}"
    mix = ", ".join(f"{count:,} of {kind}" for kind, count in kinds.most_common())
    lines = [f"Read {source} ({cells.form}): {shape}, {mix}.", *cells.notes]
    forms, gaps, merges = defaultdict(list), defaultdict(list), []
    for name, meaning in meanings.items():
        spelling = meaning.spelling
        if spelling.form:
            forms[_FORMS.get(spelling.form, f"numbers written like {spelling.form}")].append(name)
        for gap in {gap.strip() for gap in spelling.missing} - {""}:
            gaps[gap].append(name)
        merges += [
            f"{shown(text)} as {shown(level)} in {shown(name)}"
            for text, level in spelling.aliases
            if text.strip() != level
        ]
    lines += [f"Read {some(map(shown, names))} as {form}." for form, names in forms.items()]
    if gaps:
        where = dict.fromkeys(name for names in gaps.values() for name in names)
        lines.append(
            f"Took {some(map(shown, sorted(gaps)))} for missing in {some(map(shown, where))}."
        )
    if merges:
        lines.append(f"Merged spellings: {some(merges, most=3)}.")
    lines += [meaning.remark for meaning in meanings.values() if meaning.remark]
    if serials := [name for name, meaning in meanings.items() if _is_serial(name, meaning.values)]:
        lines.append(
            f"Read {some(map(shown, serials))} as numbers, which look like a spreadsheet's day "
            "counts. To see dates in the tree, format them as dates and save the file again."
        )
    if nested := [
        n for n, kind in cells.frame.schema.items() if kind.is_nested() or kind == pl.Binary
    ]:
        lines.append(f"Left out {some(map(shown, nested))}: a tree cannot split lists or bytes.")
    return tuple(lines)


def _is_serial(name: str, values: pl.Series) -> bool:
    if not values.dtype.is_numeric() or not re.search(r"(?i)date($|[\W_t])|_at$", name):
        return False
    return bool(values.count() and values.is_between(20_000, 60_000).all())


def _kind(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "numbers"
    if dtype.is_temporal():
        return "times" if dtype == pl.Duration else "dates"
    return "true or false" if dtype == pl.Boolean else "text"
