"""The smallest change to a row that gives it another prediction, in words."""

import math
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np

from plaintree.arrays import Array
from plaintree.errors import PlaintreeError
from plaintree.inspect.case import Case, as_python
from plaintree.inspect.effects import with_range
from plaintree.inspect.precision import first_above
from plaintree.inspect.what_if import Move, Nodes, Wish, nearest_leaves, sum_test, tree_test
from plaintree.model.conditions import Interval
from plaintree.model.model import Model
from plaintree.phrases import listed
from plaintree.table.schema import Kind, Target, column_indices
from plaintree.views import wording
from plaintree.views.display import Printable
from plaintree.views.nodes import node_texts, prediction_at, prediction_in_words
from plaintree.views.numerals import threshold
from plaintree.views.scorecard import Scorecard


class WhatIf(Printable):
    """The smallest change that gives the wanted answer. Print it. It is false if there is none.

    Attributes
    ----------
    changes : dict
        The new value of each column that changes.
    row : dict, or a list of one row for a model fitted on an array
        The whole changed row, ready for `predict`.
    prediction
        What `predict` gives for `row`, at the node `leaf`, or at a sum's `leaves`.
    distance : float
        The size of the change. A number counts as the share of its column's training range that it
        moves, and a new level or a filled-in missing value as 1.
    """

    def __init__(
        self, model: Model, case: Case, to: Any = None, fixed: Iterable[str | int] | str = ()
    ) -> None:
        columns = tuple(with_range(model, index) for index in range(len(case.columns)))
        case = case._replace(columns=columns)
        self._model, self._case = model, case
        self._fixed = column_indices(columns, [fixed] if isinstance(fixed, str | int) else fixed)
        self._wish = "another answer" if to is None else f"the answer {wording.visible(to)}"
        if model.is_sum:
            now = self._outcome(case.leaves)[0]
            wish = None if to is None else _wish(model.schema.outputs[0], now, to)
            test = sum_test(model, case, wish, self._fixed)
        else:
            test = tree_test(model.tree, _wanted(model, case.leaf, to))
        self.leaves, self._moves = nearest_leaves(model.trees, case, test, self._fixed)
        self.leaf = self.leaves[0] if self.leaves and not model.is_sum else None
        moved = ((columns[index], move.cell) for index, move in self._moves.items())
        self.changes = {column.name: as_python(column, cell) for column, cell in moved}
        self.prediction = self.row = None
        self.distance = math.inf
        if self:
            self.prediction = self._outcome(self.leaves)[0]
            self.distance = math.fsum(move.distance for move in self._moves.values())
            row = {column.name: case.value(index) for index, column in enumerate(case.columns)}
            row |= self.changes
            self.row = row if model.schema.named else [list(row.values())]

    def __bool__(self) -> bool:
        return bool(self.leaves)

    def _outcome(self, leaves: Nodes) -> tuple[Any, str]:
        """The prediction at these leaves, and the same in words."""
        if self._model.is_sum:
            return Scorecard(self._model).outcome(leaves)[1:]
        outputs = node_texts(self._model)
        return prediction_at(outputs, leaves[0]), prediction_in_words(outputs, leaves[0])

    def blocks(self) -> Iterator[str]:
        now = f"Predicted {self._outcome(self._case.leaves)[1]}."
        if not self:
            names = [wording.visible(self._case.columns[index].name) for index in self._fixed]
            limit = f" that leaves {listed(names, 'and')} alone" if names else ""
            yield f"{now} No change{limit} gives {self._wish}."
        elif not self._moves:
            yield f"{now} That is the wanted answer already, with no change."
        else:
            changes = "".join(f"\n  {self._change(*move)}" for move in self._moves.items())
            yield f"{now} With this change, {self._outcome(self.leaves)[1]}:{changes}"
            caution = "This changes the model's answer. It may not change the real outcome."
            if self.leaf is not None:
                evidence = "; ".join(each.evidence(self.leaf) for each in node_texts(self._model))
                caution = f"The new answer comes from leaf {self.leaf}: {evidence}.\n{caution}"
            yield caution

    def _change(self, index: int, move: Move) -> str:
        column, branch = self._case.columns[index], move.branch
        new = wording.cell(column, move.cell)
        if isinstance(branch, Interval):
            has_choice = math.isnan(self._case.cells[index])
            is_stepless = column.kind not in (Kind.INTEGER, Kind.DATE) and math.isfinite(branch.low)
            if is_stepless and move.cell == first_above(column, branch.low):
                new = f"just above {threshold(column, branch.low)}"
        else:
            has_choice = wording.count_levels(column, branch) > 1
        text = f"{wording.visible(column.name)}: from {wording.cell_of(self._case, index)} to {new}"
        if has_choice:
            text += f"\n    (it is enough that {wording.brief(column, branch, True, 5)})"
        return text


def _wanted(model: Model, leaf: int, to: Any) -> Array:
    """The mask of a single tree's nodes whose answer is the one asked for."""
    predicted, targets = model.output.decide(model.tree.node_values), model.schema.outputs
    if to is None:
        return np.asarray((predicted != predicted[leaf]).any(axis=1))
    names = [wording.visible(target.quantity) for target in targets]
    wishes = to if targets[1:] else {names[0]: to}
    if not (isinstance(wishes, Mapping) and wishes and set(wishes) <= set(names)):
        raise PlaintreeError(f"With several targets, `to` is a dict with keys among {names}.")
    wanted = np.ones(len(predicted), bool)
    for name, target, answers in zip(names, targets, predicted.T, strict=True):
        if name in wishes:
            low, high = _wish(target, answers[leaf], wishes[name])
            wanted &= (low <= answers) & (answers <= high)
    return wanted


def _wish(target: Target, now: Any, to: Any) -> Wish:
    """What `to` asks of one target, whose prediction is `now`."""
    if target.classes is not None:
        labels = wording.class_labels(target)
        for names in target.classes.tolist(), labels:
            if to in names:
                return names.index(to), names.index(to)
        name, choices = wording.visible(target.name), listed(labels)
        raise PlaintreeError(f"`to` is {to!r}, which is no class of {name}. Choose {choices}.")
    if isinstance(to, Real):
        to = (to, None) if float(to) >= now else (None, to)
    match to:
        case (Real() | None as low, Real() | None as high):
            lowest = -math.inf if low is None else float(low)
            return lowest, math.inf if high is None else float(high)
    raise PlaintreeError(
        f"`to` is {to!r}. For a numeric target it is a number to reach, or a range (low, high)."
    )
