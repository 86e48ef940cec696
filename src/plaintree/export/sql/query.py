"""The SELECT: a CASE for each tree and result, within the engines' limits on nesting and length."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import Any

import numpy as np

from plaintree.arrays import Array
from plaintree.errors import PlaintreeError
from plaintree.export import inputs
from plaintree.export.branches import Branches
from plaintree.export.inputs import Vocabulary
from plaintree.export.outputs import bound_names, result_names, targets_of
from plaintree.export.sql.dialect import Dialect
from plaintree.export.sql.dialects import dialect_named
from plaintree.inspect.intervals import error_bands
from plaintree.model.conditions import Condition, Interval, LevelSet
from plaintree.model.intervals import ErrorBands
from plaintree.model.model import Model
from plaintree.model.output import Output
from plaintree.phrases import distinct_names
from plaintree.table.schema import TIME_KINDS, Column, Kind, Level

_MANY_ARMS, MOST_ARMS = 20_000, 500_000
_MOST_ARGUMENTS = 100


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
        words, numbers = inputs.missing_markers(column)
        if column.is_categorical:
            as_text = column.kind is Kind.BOOLEAN and not sql.has_booleans
            vocabulary = self._vocabularies[index] = Vocabulary(column, as_text=as_text)
            if vocabulary.is_text:
                return self._as_text(cell, vocabulary)
            if column.kind is Kind.BOOLEAN or inputs.exceeds_float64(column):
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


def to_sql(
    model: Model,
    dialect: str = "duckdb",
    table: str | Sequence[str] = "data",
    keep: Sequence[str] | None = None,
    probabilities: bool = True,
    leaf: bool = False,
    coverage: float | None = None,
) -> str:
    """The query: its results, the table's columns or those to `keep`, and any interval."""
    sql, targets, columns = dialect_named(dialect), targets_of(model), model.used_columns
    votes = model.task.has_classes and model.is_ensemble  # the class comes from the probabilities
    results = result_names(targets, probabilities or votes)
    ends = [] if coverage is None else bound_names(targets)
    scores = [f"score_{label}" for label in targets[0].labels if model.is_sum]
    groups = results[: len(targets)], results[len(targets) :], ["leaf"] * leaf, ends, scores
    names = _result_names(list(chain(*groups)), sql)
    quoted = map(sql.identifier, names)
    predictions, shares, leaves, ends, scores = ([*islice(quoted, len(each))] for each in groups)
    _check_distinct_names(model.schema.columns, columns, sql)
    conditions = Conditions(model, table, sql)
    carried, notes = _carried(model, names, keep, conditions, sql)
    cases, source, output = Cases(model, conditions, sql), conditions.source, model.output

    if leaf:
        numbers = cases.of_tree(np.flatnonzero(model.tree.is_leaf), sql.literal)
        carried = [*_named([numbers], leaves), *carried]
    values = list(map(cases.combined, range(len(shares if model.task.has_classes else targets))))
    if scores:
        source, carried = _around(_select(_named(values, scores) + carried, source)), ["scored.*"]
    values = _unlinked(scores or values, output)
    if model.task.has_classes:
        carried = _named(values, shares) + carried
    if votes:
        source, carried = _around(_select(carried, source)), ["scored.*"]
        values = [_decided_label(shares[each.part], each.labels, output, sql) for each in targets]
    elif model.task.has_classes:
        values = [cases.label(index, each.labels) for index, each in enumerate(targets)]
    query = _select(_named(values, predictions) + carried, source)
    if coverage is not None:
        pairs = zip(error_bands(model), predictions, strict=True)
        bounds = [end for bands, name in pairs for end in _bounds(bands, name, coverage, sql)]
        query = _select(["scored.*", *_named(bounds, ends)], _around(query))
    if len(query) > sql.most_characters:
        raise _too_large(sql, f"{sql.most_characters:,} characters")
    if cases.n_arms > _MANY_ARMS:
        notes.append(f"The query has {cases.n_arms:,} branches. {sql.if_large}")
    lines = [*inputs.header(model, columns.values(), sql.form_of), *notes]
    return "".join(f"-- {line}\n" for line in lines) + query + "\n"


class Cases:
    """The trees as CASE expressions. `n_arms` counts the branches written so far."""

    def __init__(self, model: Model, conditions: Conditions, sql: Dialect) -> None:
        self.sql, self.output = sql, model.output
        self._double = cache(sql.double)
        self.n_arms = 0
        self._trees = [
            (Branches(tree, conditions.test), tree.node_values[tree.is_leaf])
            for tree in inputs.scratch_trees(model)
        ]

    def label(self, index: int, labels: list[Level]) -> str:
        """A single tree's predicted class."""
        classes = self.output.decide(self._trees[0][1])[:, index]
        return self.of_tree(classes, list(map(self.sql.literal, labels)).__getitem__)

    def of_tree(self, values: Array, spell: Callable[[Any], str]) -> str:
        """A single tree's CASE, with one of these values for each leaf."""
        return self._case(self._trees[0][0], values, spell)

    def combined(self, part: int) -> str:
        """Summed in the same order as in `predict`, so that both round alike."""
        terms = [self._case(tree, values[:, part], self._double) for tree, values in self._trees]
        terms += map(self._double, self.output.base[part : part + 1])
        if len(terms) == 1:
            return terms[0]
        sums = ["(" + "\n  + ".join(group) + ")" for group in _groups(terms, self.sql.longest_sum)]
        total = f"({' + '.join(sums)})" if sums[1:] else sums[0]
        divisor = self.output.divisor(len(terms))
        return f"{total} / {divisor}" if divisor > 1 else total

    def _case(self, branches: Branches, values: Array, spell: Callable[[Any], str]) -> str:
        listed, deepest = values.tolist(), self.sql.deepest_case
        lines = ["CASE"]
        guards: list[str] = []  # past the deepest CASE, each arm repeats its `guards`
        for nesting, test, leaf in branches.arms(values):
            self.n_arms += test is not None
            indent = "  " * (nesting - len(guards) + 2)
            if leaf is None:
                if nesting + 1 < deepest:
                    lines.append(f"{indent}WHEN {test} THEN CASE")
                else:
                    guards.append(f"({test})")
            elif test or guards:
                tests = " AND ".join([*guards, f"({test})"] if test else guards) if guards else test
                lines.append(f"{indent}WHEN {tests} THEN {spell(listed[leaf])}")
                if not test:
                    guards.pop()
            elif len(lines) == 1:
                return spell(listed[leaf])
            else:
                lines.append(f"{indent}ELSE {spell(listed[leaf])}\n{indent[2:]}END")
        if self.n_arms > MOST_ARMS:
            raise _too_large(self.sql, f"{MOST_ARMS:,} branches")
        return "\n".join(lines)


def _too_large(sql: Dialect, limit: str) -> PlaintreeError:
    return PlaintreeError(
        f"This model is too large for {sql.name}: its query would have over {limit}. Fit fewer or "
        "smaller trees, pass probabilities=False for a single tree, or use `to_onnx`."
    )


def _unlinked(scores: list[str], output: Output) -> list[str]:
    """`inverse_link`, from an expression for each score."""
    if output.link == "logit":
        return [f"1 / (1 + EXP(-{score}))" for score in scores]
    if output.link == "identity":
        return scores
    odds = [f"EXP({score})" for score in scores]
    return odds if output.link == "log" else [f"{each} / ({' + '.join(odds)})" for each in odds]


def _bounds(bands: ErrorBands, prediction: str, coverage: float, sql: Dialect) -> Iterator[str]:
    """`ErrorBands.bounds`, from the prediction in the column of this name."""
    unit = f"ABS({prediction}) * " if bands.is_relative else ""
    for offsets in bands.offsets(coverage).T.tolist():
        tests = [f"{prediction} <= {sql.double(cut)}" for cut in bands.cuts]
        bound = f"{prediction} + {unit}" + _choice("CASE", tests, list(map(sql.double, offsets)))
        yield bound if bands.floor < 0 else f"{sql.greatest}({bound}, {sql.double(bands.floor)})"


def _choice(start: str, tests: list[str], results: list[str]) -> str:
    """A CASE with an arm for each result but the last, which is its ELSE."""
    *firsts, last = results
    arms = [f"\n    WHEN {test} THEN {result}" for test, result in zip(tests, firsts, strict=False)]
    return f"{start}{''.join(arms)}\n    ELSE {last}\n  END" if arms else last


def _named(values: list[str], names: list[str]) -> list[str]:
    return [f"{value} AS {name}" for value, name in zip(values, names, strict=True)]


def _select(results: list[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(results) + f"\n{source}"


def _around(query: str) -> str:
    return f"FROM (\n{query}\n) AS scored"


def _result_names(names: list[str], sql: Dialect) -> list[str]:
    if len(names) > sql.most_columns:
        raise PlaintreeError(
            f"The query would have {len(names):,} columns, and {sql.name} takes "
            f"{sql.most_columns:,}. For a single tree pass probabilities=False; or use `to_onnx`."
        )
    return distinct_names(list(map(sql.alias, names)), fold=sql.fold)


def _check_distinct_names(columns: Sequence[Column], used: dict[int, Column], sql: Dialect) -> None:
    first_named: dict[str, int] = {}
    for index, column in enumerate(columns):
        first = first_named.setdefault(sql.fold(column.name), index)
        if first != index and (first in used or index in used):
            raise PlaintreeError(
                f"{sql.name} cannot tell the columns {columns[first].name!r} and {column.name!r} "
                "apart. Rename one or leave it out, and fit again."
            )


def _carried(
    model: Model, results: list[str], keep: Sequence[str] | None, table: Conditions, sql: Dialect
) -> tuple[list[str], list[str]]:
    """The table's columns that the query passes through, and a note if that is not all of them."""
    notes = []
    if keep is None:
        keep = [column.name for column in model.schema.columns]
        known = keep + [output.name for output in model.schema.outputs]
        if set(map(sql.fold, known)).isdisjoint(map(sql.fold, results)):
            return [table.every_column], []
        notes = ["The table has a column of a result's name, so only the model's are handed on."]
    keep = [keep] if isinstance(keep, str) else list(keep)
    carried = []
    for name, alias in zip(keep, distinct_names(keep, results, sql.fold), strict=True):
        carried.append(table.cell(name) + (f" AS {sql.identifier(alias)}" if alias != name else ""))
    return carried, notes


def _decided_label(names: list[str], classes: list[Level], output: Output, sql: Dialect) -> str:
    """`Output.decide`, from the probabilities in the columns of these names."""
    literals = list(map(sql.literal, classes))
    if output.cutoff is not None and (positive := output.positive) is not None:
        test = f"{names[positive]} >= {sql.double(output.cutoff)}"
        return f"CASE WHEN {test} THEN {literals[positive]} ELSE {literals[1 - positive]} END"
    if output.costs:
        by_true_class = zip(names, output.costs, strict=True)
        terms = ([f"{name} * {sql.double(cost)}" for cost in row] for name, row in by_true_class)
        names = [f"-({' + '.join(column)})" for column in zip(*terms, strict=True)]
    return _choice(f"CASE {_greatest(names, sql)}", names, literals)


def _greatest(values: list[str], sql: Dialect) -> str:
    """In nested calls, if there are more values than a function takes."""
    if len(values) > _MOST_ARGUMENTS:
        return _greatest([_greatest(group, sql) for group in _groups(values, _MOST_ARGUMENTS)], sql)
    return f"{sql.greatest}({', '.join(values)})" if values[1:] else values[0]


def _groups(items: list[str], size: int) -> list[list[str]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
