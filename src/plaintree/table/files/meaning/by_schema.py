"""Parse a table's columns by a fitted model's schema."""

import re
from datetime import date

import polars as pl

from plaintree.errors import DataError
from plaintree.phrases import shown
from plaintree.table.cells import from_array
from plaintree.table.files import raw
from plaintree.table.files.meaning import dates, numerals, parsing
from plaintree.table.files.meaning.parsing import Parsed, RawColumn, remedy, resolve
from plaintree.table.files.meaning.text import match_levels
from plaintree.table.files.options import Options
from plaintree.table.files.raw import RawTable
from plaintree.table.schema import DATE_KINDS, MICROSECONDS_PER_DAY, Column, Kind, Schema, Target


class SchemaReader:
    """Parses batches by a schema. All batches of a file must use the same conventions."""

    def __init__(self, schema: Schema, options: Options) -> None:
        self._schema, self._options = schema, options
        self._conventions: dict[tuple[str, str], str] = {}  # by file and column

    def __call__(self, table: RawTable) -> pl.DataFrame:
        """Type and rename the model's columns, and leave the others unchanged."""
        table = _named_by_position(table, self._schema)
        known = self._find_inputs(table)
        candidates = {name: self._read(table, name, column) for name, column in known.items()}
        for name, column in self._find_targets(table, known).items():
            try:
                candidates[name], known[name] = self._read(table, name, column), column
            except DataError:  # the target is not needed for prediction, so it may be invalid
                if self._options.target is not None:
                    raise
        parses = resolve(candidates, known, table, self._options)
        for name, parsed in parses.items():
            if parsed.convention:
                self._conventions[table.file, name] = parsed.convention
        typed = {known[name].name: parsed.values for name, parsed in parses.items()}
        columns = {known[c.name].name if c.name in known else c.name: c for c in table.frame}
        return pl.DataFrame(columns | typed)

    def _read(self, table: RawTable, name: str, known: Column) -> list[Parsed]:
        missing = *self._options.missing, *known.spelling.missing
        column = RawColumn.of(table, name, missing, self._options.last_year or _last_year(known))
        parses = _as_known(column, known)
        _check_scale(column, parses[0].values, known)
        before = self._conventions.get((table.file, name))
        if same := [each for each in parses if not before or each.convention in ("", before)]:
            return same
        raise DataError(
            f"{table.file}: column {shown(name)} cannot be read from {table.place(0)} on as it was "
            f"above. Add {remedy(parses[0])} if that holds for all its rows, or correct the file."
        )

    def _find_inputs(self, table: RawTable) -> dict[str, Column]:
        columns = {column.name: column for column in self._schema.columns if not column.unused}
        found = raw.match_names(columns, present := table.frame.columns)
        if absent := [name for name in columns if name not in found]:
            raise raw.no_such_column(absent, table, sorted(set(present) - set(found.values())))
        return {found[name]: column for name, column in columns.items()}

    def _find_targets(self, table: RawTable, inputs: dict[str, Column]) -> dict[str, Column]:
        outputs = self._schema.outputs
        spare = [name for name in table.frame.columns if name not in inputs]
        found = raw.match_names([output.name for output in outputs], spare)
        if (target := self._options.target) is not None and target not in found:
            name = raw.find_column(target, table)
            return {} if name in inputs else {name: _as_column(outputs[0])._replace(name=name)}
        return {found[out.name]: _as_column(out) for out in outputs if out.name in found}


def _as_known(column: RawColumn, known: Column) -> list[Parsed]:
    wants_text = known.kind is Kind.CATEGORY and all(isinstance(x, str) for x in known.levels)
    if wants_text or column.cells.dtype in (pl.Categorical, pl.Enum, pl.Null):
        column = column.as_text()
    if not column.is_text:
        return [column.as_typed()]
    match known.kind:
        case Kind.CATEGORY:
            return [Parsed(match_levels(column.cells, known, column.missing))]
        case Kind.BOOLEAN:
            attempt = parsing.try_booleans(column)
        case Kind.DURATION:
            attempt = parsing.try_times(column)
        case Kind.DATE | Kind.DATETIME:
            attempt = parsing.try_dates(column, is_expected=True)
        case _ if plain := parsing.plain_numbers(column):
            return [plain]
        case _:
            attempt = parsing.try_numbers(column, known.spelling.form)
    if attempt.is_invalid.any():
        raise attempt.invalid_error("needs")
    return attempt.in_unit(_expected_unit(attempt.commonest_unit, known))


def _last_year(known: Column) -> int:
    """The end of the hundred years for two-digit years, chosen to include the training dates."""
    ahead = 0 if dates.BIRTH.search(known.name) else dates.NEAR_FUTURE
    if known.kind not in DATE_KINDS or not known.low <= known.high:
        return date.today().year + ahead
    first, last = (1970 + end / MICROSECONDS_PER_DAY / 365.25 for end in (known.low, known.high))
    return int(max(last + 0.01, min(first + 97, max(date.today().year, last) + ahead)))


def _expected_unit(found: str, known: Column) -> str:
    """The unit of the training file. If that had none, `found` where it cannot change the scale."""
    if unit := numerals.unit_of(known.spelling.form):
        return unit
    if found == "%":
        return found if known.high > 10 else ""  # smaller numbers may have been shares of 1
    is_in_name = found.lower() in re.split(r"[\s_()\[\]]", known.name.lower())
    return found if is_in_name or numerals.is_currency(found) else ""


def _check_scale(column: RawColumn, values: pl.Series, known: Column) -> None:
    """Refuse values that differ from training in having a time zone or a percent sign."""
    if known.kind in DATE_KINDS and values.dtype in (pl.Date, pl.Datetime):
        # JSON often writes a plain date as midnight in UTC.
        are_days = known.kind is Kind.DATE and (values.dt.truncate("1d") == values).all()
        is_zoned = bool(getattr(values.dtype, "time_zone", None))
        if is_zoned != known.zoned and values.count() and not are_days:
            complaint = f"had {'a' if known.zoned else 'no'} time zone in training, but has"
            remedy = "Add the zone, such as +01:00." if known.zoned else "Write it in local time."
            raise column.error(complaint, values.is_not_null(), remedy)
    elif numerals.unit_of(known.spelling.form) == "%" and values.dtype.is_numeric():
        # A spreadsheet may save 60% as 0.6, and 120% as 1.2.
        may_be_shares = 0 < parsing.max_abs(values) <= max(1, known.high / 50)
        if may_be_shares and not column.cells.cast(pl.String).str.contains("%").any():
            raise column.error("is in %, but has", values != 0, "Write the sign: 60% for 0.6.")


def _as_column(output: Target) -> Column:
    if output.classes is None:
        return Column(output.name, spelling=output.spelling)
    levels, kind = tuple(output.classes.tolist()), from_array(output.classes).kind
    return Column(output.name, kind, levels, spelling=output.spelling)


def _named_by_position(table: RawTable, schema: Schema) -> RawTable:
    """Name the columns for a model that was fitted on an array, or on a file with no header."""
    inputs = [column.name for column in schema.columns]
    outputs = [output.name for output in schema.outputs]
    width = table.frame.width
    places = [raw.position(name) for name in inputs]
    if not schema.named and not set(inputs) <= set(table.frame.columns):
        if width not in (len(inputs), len(inputs) + len(outputs)):
            raise DataError(f"{table.file} has {width} columns, but {len(inputs)} go by position.")
        renamed = [*inputs, *outputs]
    elif table.has_header is False and None not in places and width <= max(p or 0 for p in places):
        # The target's column is left out, so those after it have moved up.
        renamed = [name for name in map(raw.positional, range(width + 1)) if name not in outputs]
    else:
        return table
    frame = table.frame.rename(dict(zip(table.frame.columns, renamed, strict=False)))
    return table._replace(frame=frame)
