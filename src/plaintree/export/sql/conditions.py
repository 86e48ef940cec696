"""A branch's condition as a test in SQL. NULL fails any test that does not name it."""

import math
from collections.abc import Sequence

from plaintree.export.inputs import Vocabulary, exceeds_float64, missing_markers
from plaintree.export.sql.dialect import Dialect
from plaintree.model.conditions import Condition, Interval, LevelSet
from plaintree.model.model import Model
from plaintree.phrases import distinct_names
from plaintree.table.schema import TIME_KINDS, Column, Kind


class Conditions:
    """Tests of the columns of a table `t`.

    `source` is the FROM that they need. Its WHERE drops no row, but stops the query at a cell that
    they would misread.
    """

    def __init__(self, model: Model, table: str | Sequence[str], sql: Dialect) -> None:
        self._columns, self._sql = model.used_columns, sql
        self._is_loose = model.schema.inferred
        self._table = table.split(".") if isinstance(table, str) else list(table)
        self._vocabularies: dict[int, Vocabulary] = {}
        self._checks: list[str] = []
        names = [column.name for column in model.schema.columns if not column.unused]
        join, self._found = sql.find_columns(names)
        self._cells = {index: self._cleaned(index, each) for index, each in self._columns.items()}

        table = f"{'.'.join(map(sql.identifier, self._table))} AS t{join}"
        where = "\nWHERE " + "\n  AND ".join(self._checks) if self._checks else ""
        self.source, self.every_column = f"FROM {table}{where}", "t.*"
        if sql.cleaning and self._cells:
            aliases = [sql.alias(column.name) for column in self._columns.values()]
            fields = ""
            for index, name in zip(self._cells, distinct_names(aliases, (), sql.fold), strict=True):
                name = sql.identifier(name)
                fields += "\n    " + sql.field.format(name=name, value=self._cells[index]) + ","
                self._cells[index] = f"_clean.{name}"
            self.source = sql.cleaning.format(table=table, fields=fields[:-1], where=where)
            self.every_column = sql.every_column

    def cell(self, name: str) -> str:
        """The table's column of this name, as it is stored."""
        return self._found.get(name) or f"t.{self._sql.identifier(name)}"

    def test(self, branch: Condition) -> str:
        cell = self._cells[branch.column]
        admits = self._levels(branch) if isinstance(branch, LevelSet) else self._cut(branch)
        if isinstance(admits, str):
            return f"{cell} {admits}" + f" OR {cell} IS NULL" * branch.missing
        if admits == branch.missing:
            return f"1 = {int(admits)}"
        return f"{cell} IS {'NOT ' * admits}NULL"

    def _cleaned(self, index: int, column: Column) -> str:
        """The cell as it is compared, which is NULL if it is missing."""
        sql, cell = self._sql, self.cell(column.name)
        words, numbers = missing_markers(column)
        if column.is_categorical:
            as_text = column.kind is Kind.BOOLEAN and not sql.has_booleans
            vocabulary = self._vocabularies[index] = Vocabulary(column, as_text=as_text)
            if vocabulary.is_text:
                return self._as_text(cell, vocabulary)
            if column.kind is Kind.BOOLEAN or exceeds_float64(column):
                return cell
            words, numbers = [], []
        if wrong := sql.misreads(cell, column, sql.present(cell, words), self._table):
            message = sql.text(f"Column {column.name} must hold: {sql.form_of(column)}.")
            self._checks.append(sql.check.format(wrong=wrong, message=message, cell=cell))
        value = (sql.as_time if column.kind in TIME_KINDS else sql.as_number)(cell, column, words)
        for number in numbers:
            value = f"NULLIF({value}, {sql.double(number)})"
        return value

    def _as_text(self, cell: str, vocabulary: Vocabulary) -> str:
        """A model from `plaintree.fit` ignores padding and case, as it does in `predict`."""
        vocabulary.add_spellings(self._is_loose)
        text = self._sql.as_text(cell)
        text = self._sql.bits.format(text) if "1" in vocabulary.codes else text
        if self._is_loose:
            text = self._sql.folded.format(text) if vocabulary.fold() else f"TRIM({text})"
        return self._sql.exact.format(text)

    def _cut(self, branch: Interval) -> str | bool:
        """The comparison that a value must pass, or the answer if it is the same for all."""
        column, is_low = self._columns[branch.column], branch.low == -math.inf
        if (cut := branch.high if is_low else branch.low) == math.inf:
            return is_low
        is_time = column.kind in TIME_KINDS
        limit = self._sql.time(column, _last_microsecond(cut)) if is_time else self._sql.double(cut)
        return f"{'<=' if is_low else '>'} {limit}"

    def _levels(self, branch: LevelSet) -> str | bool:
        """As `_cut`, for a category."""
        values = list(map(self._sql.level, self._vocabularies[branch.column].listed(branch)))
        if len(values) == 1:
            return f"{'<>' if branch.negated else '='} {values[0]}"
        return f"{'NOT ' * branch.negated}IN ({', '.join(values)})" if values else branch.negated


def _last_microsecond(threshold: float) -> int:
    """The last microsecond up to the threshold. Past the year 2255, several share a float."""
    last = math.floor(threshold) + int(math.ulp(threshold)) // 2
    return last - (float(last) > threshold)
