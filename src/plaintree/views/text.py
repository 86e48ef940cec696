"""The tree as an outline, in the user's own words and units."""

import heapq
from collections.abc import Iterator, Sequence

import numpy as np

from plaintree.arrays import Array
from plaintree.errors import PlaintreeError
from plaintree.model.conditions import Condition, Interval
from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.views import wording
from plaintree.views.answers import Answers, answers_of
from plaintree.views.display import Text
from plaintree.views.numerals import counted


def to_text(
    model: Model,
    *,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    max_levels: int | None = 8,
    notes: bool = True,
) -> Text:
    """A line for each node. What lies past `max_depth` or `max_leaves` is folded and counted."""
    limits = (
        ("max_depth", max_depth, 0),
        ("max_leaves", max_leaves, 1),
        ("max_levels", max_levels, 1),
    )
    for name, limit, least in limits:
        if limit is not None and not (isinstance(limit, int | np.integer) and limit >= least):
            raise PlaintreeError(
                f"`{name}` takes None or a whole number from {least}, not {limit!r}."
            )
    tree, outputs = model.tree, answers_of(model)
    opened = top_splits(tree, max_depth, max_leaves)
    names = wording.listed([output.name for output in outputs], "and")
    lines = [f"[0] {names}{_outcome(tree, outputs, 0, opened[0])}"]
    shortened = False
    for node, stem, branch in _branches(tree, opened):
        column = model.schema.columns[branch.column]
        shortened |= wording.is_shortened(column, branch, max_levels)
        condition = wording.condition(column, branch, max_levels=max_levels)
        lines.append(f"{stem}[{node}] {condition}{_outcome(tree, outputs, node, opened[node])}")
    if notes:
        lines += ["", *outputs[0].notes()]
        if shortened:
            lines.append("Long lists of levels are shortened. The rules name every level.")
    return Text("\n".join(lines))


def top_splits(tree: Tree, max_depth: int | None = None, max_leaves: int | None = None) -> Array:
    """The mask of splits to show: those with most impurity removed at or below them go first."""
    allowed = ~tree.is_leaf if max_depth is None else ~tree.is_leaf & (tree.depths < max_depth)
    if max_leaves is None or allowed.sum() < max_leaves:
        return np.asarray(allowed)
    costs = tree.impurity * tree.weighted_n_node_samples
    removed = costs - tree.sum_over_leaves(costs[tree.is_leaf, None])[:, 0]
    opened = np.zeros_like(allowed)
    waiting = [(0.0, 0)]
    for _ in range(max_leaves - 1):
        _, node = heapq.heappop(waiting)
        opened[node] = True
        for child in node + 1, int(tree.children_right[node]):
            if allowed[child]:
                heapq.heappush(waiting, (-removed[child], child))
    return np.asarray(opened)


def _branches(tree: Tree, opened: Array) -> Iterator[tuple[int, str, Condition]]:
    """Each shown node below the root, the lines that lead to it, and its condition."""
    shown = np.flatnonzero(opened[tree.parents] | (tree.depths == 0)).tolist()
    top = tree if len(shown) == tree.node_count else tree.collapse(~opened)
    stems = [""]
    for place, branch, above in top.walk():
        if branch is None:
            continue
        is_left, depth = top.parents[place] == place - 1, top.depths[place]
        stems[depth:] = [stems[depth - 1] + ("│  " if is_left else "   ")]
        stem = stems[depth - 1] + ("├─ " if is_left else "└─ ")
        # Levels and missing values that a split above sent elsewhere are not listed again.
        merged = above[branch.column]
        if isinstance(branch, Interval):
            merged = branch._replace(missing=merged.missing)
        yield shown[place], stem, merged


def _outcome(tree: Tree, outputs: Sequence[Answers], node: int, is_open: bool) -> str:
    if is_open and node:
        return f"  ({counted(tree.n_node_samples[node], 'row')})"
    if tree.is_leaf[node]:
        answers = (f"{output.prediction(node)}  ({output.evidence(node)})" for output in outputs)
        return f" → {'; '.join(answers)}"
    mixes = (
        output.prediction(node) + " overall" if output.classes is None else output.mix(node)
        for output in outputs
    )
    facts = f"({counted(tree.n_node_samples[node], 'row')}: {'; '.join(mixes)})"
    leaves = (tree.subtree_sizes[node] + 1) // 2
    return f"  {facts}" if is_open else f" … {leaves:,} leaves folded  {facts}"
