"""Choose between the readings of a column such as 1,234 or 01/02/2024, or say why none can."""

from collections.abc import Collection, Iterable

from plaintree.errors import DataError
from plaintree.phrases import shown
from plaintree.table.files.meaning import dates, numerals
from plaintree.table.files.meaning.column import Meaning, RawColumn
from plaintree.table.files.options import DECIMAL_MARKS, Options, option
from plaintree.table.files.raw import RawTable
from plaintree.table.schema import Column, Kind


def settle(
    candidates: dict[str, list[Meaning]],
    known: dict[str, Column],
    table: RawTable,
    options: Options,
) -> dict[str, Meaning]:
    """One meaning for each column. `known` has those that a model has seen before."""
    clear = {name: meanings[0] for name, meanings in candidates.items() if len(meanings) == 1}

    def choose(name: str) -> Meaning:
        meanings = candidates[name]
        for witness in _witnesses(meanings, clear, known.get(name), table, options):
            chosen = [meaning for meaning in meanings if meaning.habit in witness]
            if len(chosen) == 1:
                return chosen[0]
            if chosen and name not in known:  # the file is of two minds
                break
        raise _ambiguity(RawColumn.of(table, name, ()), meanings)

    return {name: clear.get(name) or choose(name) for name in candidates}


def _witnesses(
    meanings: list[Meaning],
    clear: dict[str, Meaning],
    known: Column | None,
    table: RawTable,
    options: Options,
) -> Iterable[Collection[str | None]]:
    """The habits that each source of evidence speaks for, the most trusted first."""
    is_number = meanings[0].habit in DECIMAL_MARKS
    is_plain = is_number and not meanings[0].spelling.form  # as 1.234 is, and 1,234 is not
    point_if_commas = {"."} if table.separator == "," else set()
    of_other_columns = {meaning.habit for meaning in clear.values()}
    if "," in of_other_columns and is_plain and not known:
        of_other_columns |= point_if_commas
    yield options.decimal, options.dates
    yield of_other_columns
    yield _model_habits(known, is_plain)
    yield [] if is_number else _agreeing_with_months(meanings, clear)
    yield {"."} if is_plain and table.separator != ";" else point_if_commas


def _model_habits(known: Column | None, is_plain: bool) -> list[str]:
    """How the file that the model learnt from wrote this column."""
    if not known:
        return []
    if form := known.spelling.form:
        return [numerals.decimal_of(form), *(o for o, f in dates.FORMS.items() if f == form)]
    is_whole = known.kind is Kind.INTEGER
    return ["."] if is_plain != is_whole else []


def _agreeing_with_months(meanings: list[Meaning], clear: dict[str, Meaning]) -> list[str]:
    """The orders under which the dates have the months that another column spells out."""
    months = [
        other.values
        for name, other in clear.items()
        if "month" in name.lower() and other.values.dtype.is_numeric() and other.values.count()
    ]
    return [
        meaning.habit
        for meaning in meanings
        if any((meaning.values.dt.month() == month).all() for month in months)
    ]


def _ambiguity(column: RawColumn, meanings: list[Meaning]) -> DataError:
    first = meanings[0]
    second = next(other for other in meanings if not other.values.equals(first.values))
    row = (first.values != second.values).arg_true()[0]
    setting, question = "dates", "which is the day and which the month"
    if first.habit in DECIMAL_MARKS:
        setting, question = "decimal", "its decimal mark"
    return column.error(
        f"is ambiguous, as nothing tells {question}. {shown(column.cells[row])} in "
        f"{column.table.place(row)} is {first.values[row]} with {option(setting, first.habit)} "
        f"and {second.values[row]} with {option(setting, second.habit)}."
    )
