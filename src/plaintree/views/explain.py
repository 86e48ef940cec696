"""One row: why it gets its answer, and the smallest change that would give it another.

The reasons are its path through a tree, or its SHAP values in a forest. `scorecard` has a sum's.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from plaintree.arrays import Array
from plaintree.engine.predictor import predictor_of
from plaintree.errors import PlaintreeError
from plaintree.inspect.case import Case, as_python
from plaintree.inspect.effects import with_range
from plaintree.inspect.folding import larger_branches, path_to
from plaintree.inspect.precision import first_above, is_of_type
from plaintree.inspect.shap import expected_value, shap_values
from plaintree.inspect.what_if import Move, Nodes, Wish, nearest_leaves, sum_test, tree_test
from plaintree.model.conditions import Condition, Interval
from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.phrases import counted, listed
from plaintree.table.schema import Kind, Target, column_indices
from plaintree.table.table import Table
from plaintree.views import wording
from plaintree.views.display import Grid, Printable, wrapped
from plaintree.views.nodes import FEW_ROWS, node_texts, prediction_at, prediction_in_words
from plaintree.views.numerals import rounded, threshold
from plaintree.views.scorecard import Scorecard
from plaintree.views.text import CHOSEN_LEGEND, chosen_mark, table_of
from plaintree.views.wording import cell_of, interval_sentence, label, outcome_words, visible

_MAX_LEVELS = 5
_COLUMNS_LISTED = 6


class Step(NamedTuple):
    """One branch: the row's `value` in `column` meets `condition`, which leads to `node`."""

    node: int
    column: str
    value: Any
    condition: str
    rows: int  # of training, that came this far
    sentence: str


class Explanation(Printable):
    """The `steps` from the root to a row's `leaf`, and the `prediction` there. Print it."""

    def __init__(self, model: Model, case: Case) -> None:
        tree = model.tree
        self._model, self._outputs, self.leaf = model, node_texts(model), case.leaf
        self.prediction = prediction_at(self._outputs, case.leaf)
        is_larger, path = larger_branches(tree), path_to(tree, case.leaf)
        self.steps = [_step(tree, case, branch, node, is_larger[node]) for node, branch in path]

    def blocks(self) -> Iterator[str | Grid]:
        reason = ", because:" if self.steps else ", as for every row: the tree has no split."
        yield f"Predicted {prediction_in_words(self._outputs, self.leaf)}{reason}"
        nodes = np.array([0, *(step.node for step in self.steps)])
        marks = [chosen_mark(self._model, node) for node in nodes]
        labels = [f"{at + 1}. {step.sentence}{marks[at]}" for at, step in enumerate(self.steps)]
        yield table_of(self._outputs, nodes, ["All training rows", *labels])
        notes = [f"The answer comes from leaf {self.leaf}.", self._outputs[0].legend]
        if (rows := self._outputs[0].rows[self.leaf]) < FEW_ROWS:
            notes[0] += f" With only {counted(rows, 'training row')}, it is uncertain."
        for index, output in enumerate(self._outputs):
            notes.insert(index, interval_sentence(self._model, output.value[self.leaf], index))
        if (cutoff := self._model.output.cutoff) is not None:
            estimate, _, in_words = outcome_words(self._model)
            chance = in_words(self._outputs[0].probabilities[self.leaf, self._outputs[0].rated[0]])
            notes.insert(0, f"The {estimate} is {chance}, against a cutoff of {in_words(cutoff)}.")
        yield wrapped(filter(None, [*notes, CHOSEN_LEGEND * any(marks)]))


def _fact(case: Case, index: int) -> str:
    return f"{visible(case.columns[index].name)} is {cell_of(case, index)}"


def _step(tree: Tree, case: Case, branch: Condition, node: int, is_larger: bool) -> Step:
    index, rows = branch.column, int(tree.n_node_samples[node])
    column, cell = case.columns[index], case.cells[index]
    fact, exact = _fact(case, index), not is_of_type(column, cell)
    condition = wording.condition(column, branch, max_levels=_MAX_LEVELS, exact=exact)
    brief = wording.brief(column, branch, True, _MAX_LEVELS)
    if isinstance(branch, Interval) and (exact or cell < column.low or cell > column.high):
        brief = wording.condition(column, branch._replace(missing=False), exact=exact)
    if case.is_unseen(index) or (math.isnan(cell) and not column.has_missing):
        size = "larger" if 2 * rows >= tree.n_node_samples[tree.parents[node]] else "heavier"
        route = f"the {size if is_larger else 'default'} branch"
        sentence = f"{fact} (never seen in training), so it takes {route}: {brief}."
    elif brief == fact:
        sentence = f"{fact}."
    elif math.isnan(cell):
        sentence = f'{fact}, so it takes the branch "{brief}".'
    elif isinstance(branch, Interval):
        sentence = f"{fact}, so {brief}."
    else:
        others = counted(wording.count_levels(column, branch) - 1, "other")
        sentence = f"{fact} (grouped with {others})."
    return Step(node, column.name, case.value(index), condition, rows, sentence)


class Reasons(Printable):
    """A row's `prediction`, and each column's part in it. Print it.

    `contributions` maps column names to their SHAP values, largest first. They lead from `average`
    to `value`, which is the first target's predicted number, or the probability of the class of
    interest or else of the predicted class.
    """

    def __init__(self, model: Model, case: Case) -> None:
        table, target = Table(case.columns, np.array([case.cells]), 1), model.schema.outputs[0]
        values = predictor_of(model).predict(table)
        decided = model.output.decide(values)
        self.prediction: Any = model.task.decode(decided, model.schema.outputs).item(0)
        part = 0 if target.classes is None else decided[0, 0]
        self._part = part if model.positive is None else model.positive
        self._model, self._case, self.value = model, case, float(values[0, self._part])
        self.average = float(np.atleast_1d(expected_value(model))[self._part])
        effects = shap_values(model, table).reshape(len(case.columns), -1)[:, self._part]
        self._order = np.argsort(-np.abs(effects), kind="stable")[: np.count_nonzero(effects)]
        self.contributions = {case.columns[i].name: float(effects[i]) for i in self._order}

    def blocks(self) -> Iterator[str | Grid]:
        target = self._model.schema.outputs[0]
        (subject, _, in_words), answer = outcome_words(self._model), rounded(self.value)
        if target.classes is not None:
            subject = f"chance of {wording.class_noun(label(target.classes[self._part]))}"
            answer = f"{label(self.prediction)}. The {subject} is {in_words(self.value)}"
            if (cutoff := self._model.output.cutoff) is not None:
                answer += f", against a cutoff of {in_words(cutoff)}"
        yield f"Predicted {visible(target.quantity)} is {answer}.\nThese columns moved it most:"
        names = [_fact(self._case, index) for index in self._order[:_COLUMNS_LISTED]]
        effects = list(self.contributions.values())
        if rest := effects[len(names) :]:
            effects[len(names) :] = [sum(rest)]
            names.append(counted(len(rest), "other column"))
        moves = ["+-"[effect < 0] + in_words(abs(effect)) for effect in effects]
        rows = [("the average row", in_words(self.average)), *zip(names, moves, strict=True)]
        yield Grid(["", subject], [*rows, ("this row", in_words(self.value))], "<>")
        if interval := interval_sentence(self._model, self.value):
            yield interval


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
        self._wish = "another answer" if to is None else f"the answer {visible(to)}"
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
            names = [visible(self._case.columns[index].name) for index in self._fixed]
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
        text = f"{visible(column.name)}: from {cell_of(self._case, index)} to {new}"
        if has_choice:
            text += f"\n    (it is enough that {wording.brief(column, branch, True, 5)})"
        return text


def _wanted(model: Model, leaf: int, to: Any) -> Array:
    """The mask of a single tree's nodes whose answer is the one asked for."""
    predicted, targets = model.output.decide(model.tree.node_values), model.schema.outputs
    if to is None:
        return np.asarray((predicted != predicted[leaf]).any(axis=1))
    names = [visible(target.quantity) for target in targets]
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
        name, choices = visible(target.name), listed(labels)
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
