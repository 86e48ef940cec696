"""The tree as an outline: a line for each node, with its rows and one rate or value in columns."""

from collections.abc import Iterator

import numpy as np
from rich.cells import cell_len

from plaintree.arrays import Array
from plaintree.inspect.folding import check_limit, fold, in_context, larger_branches, top_splits
from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.views import wording
from plaintree.views.display import WIDTH, Grid, Text, wrapped
from plaintree.views.nodes import NodeText, node_texts, target_names

CHOSEN_LEGEND = "* A person chose this split."


def to_text(
    model: Model,
    *,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    max_levels: int | None = 8,
    intervals: bool = False,
) -> Text:
    """The whole outline, with names in full. Branches past `max_depth` or `max_leaves` fold."""
    check_limit("max_levels", max_levels, 1)
    tree, outputs = model.tree, node_texts(model)
    top, nodes = fold(tree, top_splits(tree, max_depth, max_leaves))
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
