"""Whether new rows have drifted from the training rows, in sentences."""

from collections.abc import Iterator
from typing import Any

from plaintree.errors import DataError
from plaintree.inspect.drift import PSI_LIMIT, DriftTest, odd_values, score_change, spread
from plaintree.learn.labelled import read_answered, read_features
from plaintree.model.model import Model
from plaintree.phrases import counted
from plaintree.table.sources import open_source
from plaintree.views.display import Printable
from plaintree.views.numerals import fine_percent, percent
from plaintree.views.wording import cell, condition, visible


class Drift(Printable):
    """The result of `check`. Print it.

    Attributes
    ----------
    ok : bool
        Whether no drift was found. It is also the result's truth value.
    columns : list of str
        The columns that drifted.
    psi : float or None
        The population stability index over the leaves. A weighted forest has none.
    """

    def __init__(self, model: Model, data: Any, y: Any = None) -> None:
        source = open_source(data, schema=model.schema)
        if not (table := read_features(model, source)).n_rows:
            raise DataError("There are no rows to check.")
        found = [*odd_values(model, table), *spread(model, table)]
        target, names = model.schema.outputs[0], source.names or ()
        needed = filter(None, [target, target.exposure, target.event])
        if y is not None or all(each.name in names for each in needed):
            rows = read_answered(model, source, y)
            found += score_change(model, rows.table, rows.targets)
        self._model, self._n_rows = model, table.n_rows
        self._problems: dict[int | str, DriftTest] = {}  # the first for each column
        for each in filter(lambda each: each.is_drift, found):
            self._problems.setdefault(each.kind if each.column is None else each.column, each)
        self._others, self.ok = [each for each in found if not each.is_drift], not self._problems
        indices = [key for key in self._problems if isinstance(key, int)]
        self.columns = [model.schema.columns[index].name for index in indices]
        self.psi = next((each.now for each in found if each.kind == "leaves"), None)

    def __bool__(self) -> bool:
        return self.ok

    def blocks(self) -> Iterator[str]:
        verdict = f"{'No drift' if self.ok else 'Drift'} found in {counted(self._n_rows, 'row')}."
        yield "\n- ".join([verdict, *map(self._sentence, self._problems.values())])
        if others := list(map(self._sentence, self._others)):
            yield "\n- ".join(["Not counted as drift:", *others])

    def _sentence(self, found: DriftTest) -> str:
        kind, _, now, before, index, branch = found
        if kind == "leaves":
            scale = f"stability index; under {PSI_LIMIT} is small"
            return f"The rows' spread over the leaves has changed by {now:.2f} ({scale})."
        if index is None:
            figure = fine_percent if kind == "accuracy" else "{:z.3f}".format
            return f"The {kind} is {figure(now)}, against the {figure(before)} expected."
        column = self._model.schema.columns[index]
        start = f"{visible(column.name)}: {percent(now)} of the rows"
        if branch is not None:
            text = condition(column, branch, max_levels=3)
            return f'{start} at one split have "{text}", against {percent(before)} in training.'
        if kind == "range":
            ends = f"{cell(column, column.low)} to {cell(column, column.high)}"
            return f"{start} are outside the training range, {ends}."
        if kind == "unseen":
            return f"{start} have a category that training never saw."
        return f"{start} have no value, and every training row had one."
