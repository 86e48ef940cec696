"""A tree as text: an outline with a line for each node, or a rule for each leaf."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from rich.cells import cell_len

from plaintree.arrays import Array
from plaintree.inspect.folding import check_limit, fold, in_context, larger_branches, top_splits
from plaintree.model.conditions import Condition
from plaintree.model.model import Model
from plaintree.model.scores import wilson
from plaintree.model.tree import Tree
from plaintree.phrases import counted
from plaintree.views import wording
from plaintree.views.display import WIDTH, Grid, Printable, Text, as_html, wrapped
from plaintree.views.nodes import NodeText, node_texts, prediction_at, target_names

if TYPE_CHECKING:
    import polars as pl

CHOSEN_LEGEND = "* A person chose this split."
_RULES_IN_A_NOTEBOOK = 200


def to_text(
    model: Model, max_levels: int | None = 8, intervals: bool = False, **limits: int | None
) -> Text:
    """The whole outline, with names in full. Branches past the `limits` of `top_splits` fold."""
    check_limit("max_levels", max_levels, 1)
    tree, outputs = model.tree, node_texts(model)
    top, nodes = fold(tree, top_splits(tree, **limits))
    labels = [f"[0] {target_names(model)}"]
    for index, stem, words in branches(model, top, max_levels):
        mark = chosen_mark(model, nodes[top.parents[index]])
        labels.append(f"{stem}[{nodes[index]}] {words}{mark}")
    for index in np.flatnonzero(top.is_leaf & ~tree.is_leaf[nodes]).tolist():
        labels[index] += f" … {wording.leaves_under(tree, nodes[index])} folded"
    notes = [*footer(model), *(outputs[0].notes() if intervals else ())]
    grid = table_of(outputs, nodes, labels, intervals=intervals)
    return Text(f"{grid}\n\n{wrapped(notes)}".rstrip())


def compact_outline(model: Model, outputs: list[NodeText], numbered: bool) -> str:
    """The outline without its root, shortened to fit a screen. Only leaves can be `numbered`."""
    tree, labels = model.tree, []
    nodes = np.arange(1, tree.node_count)
    most = 30 // len(outputs)
    figures = str(table_of(outputs, nodes, [""] * len(nodes), most=most))
    room = WIDTH - max(map(cell_len, figures.splitlines()))
    marks = len(f"[{nodes[-1]}] ") * numbered + 2 * bool(model.chosen_splits)
    for node, stem, words in branches(model, tree, room=room - marks):
        number = f"[{node}] " * bool(numbered and tree.is_leaf[node])
        labels.append(stem[3:] + number + words + chosen_mark(model, tree.parents[node]))
    return str(table_of(outputs, nodes, labels, most=most))


def table_of(
    outputs: list[NodeText],
    nodes: Array,
    labels: list[str],
    intervals: bool = False,
    most: int | None = None,
) -> Grid:
    """A line for each node. Names of classes and targets are cut to `most` characters."""
    parts = [("", "<", labels), ("rows", ">", [f"{rows:,}" for rows in outputs[0].rows[nodes]])]
    parts += [part for each in outputs for part in each.columns(nodes.tolist(), intervals, most)]
    headers, aligns, cells = zip(*parts, strict=True)
    return Grid(headers, list(zip(*cells, strict=True)), "".join(aligns))


def footer(model: Model) -> Iterator[str]:
    """What a reader must know that the lines leave out."""
    outputs = node_texts(model)
    alike = outputs[0].one_answer(np.flatnonzero(model.tree.is_leaf)) * (len(outputs) == 1)
    yield from dict.fromkeys(filter(None, [alike, *(output.legend for output in outputs)]))
    yield from [CHOSEN_LEGEND] * bool(model.chosen_splits)
    yield from default_route(model)


def chosen_mark(model: Model, node: int) -> str:
    """What follows the words of a node's split, if a person chose it."""
    return " *" * (node in model.chosen_splits)


def default_route(model: Model) -> Iterator[str]:
    """Where the values go that `wording.brief` leaves unsaid."""
    if model.n_splits:
        heavier = f"branch with more {model.task.weight_name}"
        larger = heavier if model.is_weighted else "larger branch"
        pairs = ((tree.weighted_n_node_samples, tree.parents) for tree in model.trees)
        is_even = any((2 * weights[1:] == weights[parents[1:]]).any() for weights, parents in pairs)
        tie = " (the second, in a tie)" * bool(is_even)
        yield f"Unless named, missing values and new categories follow the {larger}{tie}."


def branches(
    model: Model, tree: Tree, max_levels: int | None = None, room: int | None = None
) -> Iterator[tuple[int, str, str]]:
    """Each node below the root, with its tree lines and its condition.

    With `room`, the condition is shortened so that both fit it, leaving out the lines of the root.
    """
    stems, is_larger = [""], larger_branches(tree)
    for node, branch in in_context(tree):
        is_left, depth = tree.parents[node] == node - 1, tree.depths[node]
        stems[depth:] = [stems[depth - 1] + ("│  " if is_left else "   ")]
        stem = stems[depth - 1] + ("├─ " if is_left else "└─ ")
        condition = model.schema.columns[branch.column], branch, is_larger[node]
        if room is not None:
            yield node, stem, wording.fitted(*condition, room - len(stem[3:]))
        else:
            yield node, stem, wording.brief(*condition, max_levels)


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
        is_compound = re.compile("or |, | and ").search
        return " and ".join(f"({text})" if is_compound(text) else text for text in self.conditions)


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

    def to_frame(self) -> "pl.DataFrame":
        """A polars frame with a row for each rule.

        Its columns are `node`, `rule`, `conditions`, `rows`, `prediction`, for classes
        `probability` and the training rows' `share`, and the 95% interval's `low` and `high`.
        With several targets, those from `prediction` on end in each target's name.
        """
        import polars as pl  # here, so that printing a tree does not wait for it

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
