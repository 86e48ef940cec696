"""Why a row gets its answer: its path through a tree, or its SHAP values in a forest."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from plaintree.engine.predictor import predictor_of
from plaintree.inspect.case import Case, path_to
from plaintree.inspect.folding import larger_branches
from plaintree.inspect.precision import is_of_type
from plaintree.inspect.shap import expected_value, shap_values
from plaintree.model.conditions import Condition, Interval
from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.phrases import counted
from plaintree.table.table import Table
from plaintree.views import wording
from plaintree.views.display import Grid, Printable, wrapped
from plaintree.views.nodes import FEW_ROWS, node_texts, prediction_at, prediction_in_words
from plaintree.views.numerals import rounded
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
        self._model, self._outputs = model, node_texts(model)
        self.leaf = case.leaf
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


def _step(tree: Tree, case: Case, branch: Condition, node: int, is_larger: bool) -> Step:
    index, rows = branch.column, int(tree.n_node_samples[node])
    column, cell = case.columns[index], case.cells[index]
    fact = f"{visible(column.name)} is {cell_of(case, index)}"
    exact = not is_of_type(column, cell)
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
        names = [
            f"{visible(self._case.columns[index].name)} is {cell_of(self._case, index)}"
            for index in self._order[:_COLUMNS_LISTED]
        ]
        effects = list(self.contributions.values())
        if rest := effects[len(names) :]:
            effects[len(names) :] = [sum(rest)]
            names.append(counted(len(rest), "other column"))
        moves = ["+-"[effect < 0] + in_words(abs(effect)) for effect in effects]
        rows = [("the average row", in_words(self.average)), *zip(names, moves, strict=True)]
        yield Grid(["", subject], [*rows, ("this row", in_words(self.value))], "<>")
        if interval := interval_sentence(self._model, self.value):
            yield interval
