"""A rule for each leaf: the conditions on its path, merged by column."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from plaintree.inspect.folding import larger_branches
from plaintree.model.conditions import Condition
from plaintree.model.model import Model
from plaintree.model.scores import wilson
from plaintree.phrases import counted
from plaintree.views import wording
from plaintree.views.display import Printable, as_html, wrapped
from plaintree.views.nodes import node_texts, prediction_at
from plaintree.views.text import CHOSEN_LEGEND, chosen_mark, default_route, table_of

_RULES_IN_A_NOTEBOOK = 200


class Rule(NamedTuple):
    """A row gets this rule's `prediction` if it meets all of its `conditions`."""

    node: int
    conditions: tuple[str, ...]
    prediction: Any
    rows: int
    brief: tuple[str, ...]  # the conditions as printed, without the default route of missing values

    @property
    def text(self) -> str:
        """The conditions on one line."""
        if len(self.conditions) < 2:
            return "".join(self.conditions) or "always"
        return " and ".join(
            f"({text})" if "or " in text or ", " in text or " and " in text else text
            for text in self.conditions
        )


class Rules(Printable, list[Rule]):
    """The rules of a tree, sorted by outcome and then by rows. Every row meets exactly one.

    Print it, index it, loop over it, or call `to_frame()`.
    """

    def __init__(self, model: Model, *, exact: bool = False, intervals: bool = False) -> None:
        tree, columns = model.tree, model.schema.columns
        self._outputs, self._intervals = node_texts(model), intervals
        self._notes = [CHOSEN_LEGEND] * bool(model.chosen_splits)
        self._notes += [] if exact else default_route(model)
        self._notes += self._outputs[0].notes() * intervals

        @cache
        def in_words(branch: Condition, is_larger: bool) -> tuple[str, str]:
            column = columns[branch.column]
            whole = wording.condition(column, branch, exact=exact)
            return whole, whole if exact else wording.brief(column, branch, is_larger)

        rules, is_larger = [], larger_branches(tree)
        smaller = {0: frozenset[int]()}  # the columns on which a node's path took a smaller branch
        for node, branch, path in tree.walk():
            if branch is not None:
                above = smaller[tree.parents[node]]
                smaller[node] = above if is_larger[node] else above | {branch.column}
            if tree.is_leaf[node]:
                words = {i: in_words(each, i not in smaller[node]) for i, each in path.items()}
                chosen = (n for n in model.chosen_splits if n < node < n + tree.subtree_sizes[n])
                marks = {tree.feature[split]: chosen_mark(model, split) for split in chosen}
                whole = tuple(text for text, _ in words.values())
                brief = tuple(text + marks.get(i, "") for i, (_, text) in words.items())
                answer = prediction_at(self._outputs, node)
                rules.append(Rule(node, whole, answer, int(tree.n_node_samples[node]), brief))
        outcomes = [output.predicted[tree.is_leaf] for output in reversed(self._outputs)]
        order = np.lexsort([-tree.n_node_samples[tree.is_leaf], *outcomes])
        super().__init__(rules[index] for index in order.tolist())

    def to_frame(self) -> pl.DataFrame:
        """A polars frame with a row for each rule.

        Its columns are `node`, `rule`, `conditions`, `rows`, `prediction`, for classes
        `probability` and the training rows' `share`, and the 95% interval's `low` and `high`.
        With several targets, those from `prediction` on end in each target's name.
        """
        nodes = np.array([rule.node for rule in self])
        frame: dict[str, Any] = {
            "node": nodes,
            "rule": [rule.text for rule in self],
            "conditions": pl.Series([rule.conditions for rule in self], dtype=pl.List(pl.String)),
            "rows": [rule.rows for rule in self],
        }
        for output in self._outputs:
            facts: dict[str, Any] = {"prediction": [output.answer(rule.node) for rule in self]}
            low, high = output.low[nodes], output.high[nodes]
            if output.classes is not None:
                facts["probability"] = output.value[nodes]
                facts["share"] = output.shares[nodes, output.predicted[nodes]]
                low, high = wilson(facts["share"], output.rows[nodes])
            facts["low"] = pl.Series(low, nan_to_null=True)
            facts["high"] = pl.Series(high, nan_to_null=True)
            suffix = f" {output.name}" * (len(self._outputs) > 1)
            frame |= {name + suffix: values for name, values in facts.items()}
        return pl.DataFrame(frame)

    def blocks(self) -> Iterator[str]:
        for rule in self:
            lines = ["If   " + "\nand  ".join(rule.brief or ["always"])]
            for output in self._outputs:
                facts = f"node {rule.node}: {output.evidence(rule.node, self._intervals)}"
                lines.append(f"then {output.name} is {output.prediction(rule.node)}  ({facts})")
            yield "\n".join(lines)
        if self._notes:
            yield wrapped(self._notes)

    def _repr_html_(self) -> str:
        shown = self[:_RULES_IN_A_NOTEBOOK]
        labels = [f"[{rule.node}] " + "\nand ".join(rule.brief or ["always"]) for rule in shown]
        nodes = np.array([rule.node for rule in shown])
        rest = len(self) - len(shown)
        more = [f"{counted(rest, 'more rule')}: print them, or call to_frame()."] * bool(rest)
        grid = table_of(self._outputs, nodes, labels, intervals=self._intervals)
        return as_html(grid, "\n".join(more + self._notes))
