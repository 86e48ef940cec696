"""Edit a fitted tree: `split`, `collapse` and `regrow` each return a new model.

`TrainingRows` reads and ranks a table once, for any number of edits of a model and its successors.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from plaintree.arrays import Array
from plaintree.engine.growing import grow
from plaintree.engine.growing.partition import is_heavier
from plaintree.engine.predictor import predictor_of
from plaintree.engine.problem import Problem, Sample
from plaintree.engine.pruning import node_costs, prune
from plaintree.errors import DataError, ParameterError
from plaintree.learn.detection import entity_codes, row_times
from plaintree.learn.forced_splits import as_leaves, best_on_column, for_subtree, partition
from plaintree.learn.labelled import Labelled, problem_of, read_labelled, with_all_columns
from plaintree.learn.parameters import draw_seed, grown_with
from plaintree.learn.pruning_sequence import PruningSequence
from plaintree.learn.refitting import recount, shorten_thresholds, summarised_again
from plaintree.learn.sizing import SizingGoal, choose_size
from plaintree.learn.validation import Holdout, Validation
from plaintree.model import edits
from plaintree.model.conditions import Split
from plaintree.model.model import Findings, Model, Recipe
from plaintree.model.scores import LATER_ROWS
from plaintree.model.tree import Tree
from plaintree.phrases import some, suggestion
from plaintree.table.cells import as_level
from plaintree.table.conforming import conform
from plaintree.table.levels import LevelFinder
from plaintree.table.schema import Column, Kind, Schema, column_indices
from plaintree.table.targets import drop_unanswered, separate
from plaintree.threads import run_all, thread_count

_RECOUNTED = "The tree was edited on other rows than it was fitted to, and now describes those."


class TrainingRows(NamedTuple):
    """Rows with the weights that fitting saw, and their ranks."""

    labelled: Labelled
    problem: Problem
    threads: int
    holdout: Holdout  # each row's time or group, if the model was validated by those

    @staticmethod
    def read(
        model: Model, data: Any, y: Any = None, sample_weight: Any = None, n_jobs: int | None = None
    ) -> "TrainingRows":
        """Every column of the model that `data` holds is read, used or not."""
        model, data = with_all_columns(model, data, y)
        rows = read_labelled(model, data, y, sample_weight, n_jobs, skip_missing=True)
        rows, (holds_for, name), holdout = rows.class_weighted(model), _holdout(model), Holdout()
        if name and name in (data.names or ()):
            cells = data.cells(name)
            keys = row_times({name: cells}) if holds_for == LATER_ROWS else entity_codes(cells)
            _, answered = drop_unanswered(separate(data, y, model.schema)[1], model.schema.outputs)
            kept = answered if rows.weights is None else answered[rows.weights > 0]
            holdout = Holdout(holds_for, (name,), keys[kept])
        rows = rows.learnable(model.schema.class_counts)
        if model.provenance.weighted and rows.weights is None:
            raise DataError("The model was fitted with weights. Pass the same sample_weight.")
        if not rows.table.n_rows:
            raise DataError("There are no rows with a target to edit the tree by.")
        threads = thread_count(n_jobs)
        problem = problem_of(model, rows, model.criterion, threads)
        return TrainingRows(rows, problem, threads, holdout)

    def leaves(self, model: Model) -> Array:
        return predictor_of(model).apply(self.labelled.table, self.threads)[:, 0]


def split(
    model: Model,
    rows: TrainingRows,
    node: int,
    column: str | int,
    at: Any = None,
    levels: Iterable[Any] | None = None,
) -> Model:
    """The model with this split, and two leaves, in place of the node's subtree."""
    model, sample = _recounted(model, rows, node)
    chosen = _requested_split(model, rows, sample, column, at, levels)
    name, stump = model.schema.columns[chosen.column].name, _stump(rows, sample, chosen)
    if stump is None:
        raise DataError(
            f"That split of {name!r} leaves one side empty: all {len(sample.rows):,} rows of node "
            f"{node} go the same way."
        )
    directions, values = grown_with(model).monotonic_cst, stump.node_values.copy()
    if directions is not None and directions[chosen.column] * (values[2] - values[1])[-1] < 0:
        raise ParameterError(f"That split goes against the monotonic constraint on {name!r}.")
    if at is None:
        stump = _with_short_thresholds(model, stump, rows.labelled.take(sample.rows))
    values[0], weights = model.tree.node_values[node], model.tree.weighted_n_node_samples
    shrinkage = model.findings.shrinkage / rows.labelled.table.n_rows * weights[0] / weights[node]
    stump = PruningSequence.of(stump.with_values(values)).shrunk(shrinkage).tree
    return _edited(_grafted(model, rows, node, stump), node, is_chosen=True)


def collapse(model: Model, node: int) -> Model:
    """The model in which the node is a leaf."""
    tree = model.tree
    tree.check_node(node)
    if tree.is_leaf[node]:
        return model
    nodes = np.arange(tree.node_count)
    kept = (nodes <= node) | (nodes >= node + tree.subtree_sizes[node])
    return _edited(model.with_pruned(edits.collapse(tree, nodes == node), kept), node)


def regrow(model: Model, rows: TrainingRows, node: int) -> Model:
    """The model with the node's subtree grown again, under the model's own parameters."""
    model, sample = _recounted(model, rows, node)
    tree, params, parameters = model.tree, grown_with(model), model.parameters
    share = tree.weighted_n_node_samples[node] / tree.weighted_n_node_samples[0]
    leaves_elsewhere = tree.n_leaves - (tree.subtree_sizes[node] + 1) // 2
    most_leaves = params.max_leaf_nodes and max(params.max_leaf_nodes - leaves_elsewhere, 1)
    params = for_subtree(params, tree.depths[node], share)._replace(max_leaf_nodes=most_leaves)
    own, seed = rows.labelled.take(sample.rows), draw_seed(parameters.random_state or 0)
    if params.max_depth == 0 or most_leaves == 1:
        (subtree,) = as_leaves(rows.problem, [sample])
    elif model.provenance.recipe is Recipe.SIZED_TREE:
        validation = _validation(model, rows, sample, seed)
        goal = SizingGoal(parameters.rule, None, parameters.objective == "probabilities")
        subtree = choose_size(validation, validation.grow_sequences(params), most_leaves, goal).tree
    else:
        subtree = grow(rows.problem, [sample._replace(seed=seed)], params, rows.threads)[0]
        subtree = prune(subtree, parameters.ccp_alpha / share)
    return _edited(_grafted(model, rows, node, _with_short_thresholds(model, subtree, own)), node)


def best_splits(model: Model, rows: TrainingRows, node: int) -> list[tuple[float, Split]]:
    """Each column's best split of the node with its gain, the highest first.

    It is the split that `split` makes of that column, if given no threshold or levels.
    """
    sample, params = rows.labelled.through(model.tree, rows.leaves(model), node), grown_with(model)

    def best(column: int) -> tuple[float, Split] | None:
        found = best_on_column(rows.problem, sample, params, column)
        stump = found and _stump(rows, sample, found)
        return (_gain(stump), found) if found and stump else None

    each = run_all(best, range(len(model.schema.columns)), rows.threads)
    return sorted(filter(None, each), key=lambda pair: -pair[0])


def _holdout(model: Model) -> tuple[str, str]:
    """Which rows the model was validated on, and the column that told them apart."""
    score = model.findings.score
    return (score.holds_for, score.column) if score else model.provenance.holdout


def _validation(model: Model, rows: TrainingRows, sample: Sample, seed: int) -> Validation:
    """Folds of a node's rows, by time or group if the model's were and these rows differ so."""
    own, holdout = rows.labelled.take(sample.rows), rows.holdout.take(sample.rows)
    problem, weights = problem_of(model, own, model.criterion, rows.threads), own.weights
    own_weights = weights / own.targets[:, 1] if model.task.is_rate else weights
    if holdout.keys is None or not np.fmin.reduce(holdout.keys) < np.fmax.reduce(holdout.keys):
        holdout = Holdout()
    n_folds = 3 if len(sample.rows) >= 20_000 else None  # a person is waiting
    return Validation.of(problem, rows.threads, n_folds, holdout, seed, (weights, own_weights))


def _gain(stump: Tree) -> float:
    return max(float(node_costs(stump) @ [1, -1, -1]), 0.0)


def _stump(rows: TrainingRows, sample: Sample, split: Split) -> Tree | None:
    """The tree of this one split; None if a side is empty."""
    sides = partition(rows.problem, sample, split)
    if not all(len(side.rows) for side in sides):
        return None
    return edits.join(split, *as_leaves(rows.problem, [sample, *sides]))


def _requested_split(
    model: Model, rows: TrainingRows, sample: Sample, name: str | int, at: Any, levels: Any
) -> Split:
    """As in a grown split, whatever the node's rows lack goes to the heavier side."""
    table = rows.labelled.table
    (index,) = column_indices(table.columns, [name])
    column, cells = table.columns[index], table.column_block(index, index + 1)[0][sample.rows]
    if column.unused:
        raise DataError(f"The table has no column {column.name!r} to split on.")
    if at is None and levels is None:
        if best := best_on_column(rows.problem, sample, grown_with(model), index):
            return best
        raise DataError(
            f"No split of {column.name!r} is possible at this node: its rows are alike in that "
            "column or the target, or every cut breaks min_leaf or a monotonic constraint."
        )
    if (at if column.is_nominal else levels) is not None:
        wanted, given = ("levels", "at") if column.is_nominal else ("at", "levels")
        order = "no order" if column.is_nominal else "an order"
        raise ParameterError(f"{column.name!r} has {order}. Split it with {wanted}=, not {given}=.")
    has_missing = bool(np.isnan(cells).any())

    def is_left_heavier(left: Array) -> bool:
        return bool(is_heavier(sample.weights[left].sum(), sample.weights[~left].sum()))

    if column.is_nominal:
        given_levels = levels if np.iterable(levels) and not isinstance(levels, str) else [levels]
        codes = [_code(column, level) for level in given_levels]
        left = {int(code) for code in codes if not math.isnan(code)}
        missing_left = any(map(math.isnan, codes))
        heavier = is_left_heavier(np.isin(cells, codes) | np.isnan(cells) & missing_left)
        listed = frozenset(set(range(len(column.levels))) - left if heavier else left)
        missing_left = missing_left or (heavier and not has_missing)
        return Split.by_levels(index, listed, not heavier, missing_left)
    threshold = _threshold(column, at, model.schema)
    if not has_missing:
        return Split.at_threshold(index, threshold, is_left_heavier(cells <= np.float64(threshold)))
    options = [Split.at_threshold(index, threshold, side) for side in (False, True)]
    stumps = [_stump(rows, sample, option) for option in options]
    if threshold == math.inf or not (stumps[0] and stumps[1]):
        return options[threshold < math.inf and stumps[0] is not None]
    return options[_gain(stumps[1]) > _gain(stumps[0])]


def _code(column: Column, level: Any) -> float:
    """NaN for a missing value."""
    if (code := LevelFinder(column.levels, column.spelling).find(as_level(level))) is None:
        known = f"Its levels are {some(map(repr, column.levels), most=12)}."
        advice = suggestion(str(level), map(str, column.levels)) or known
        raise DataError(f"{column.name!r} has no level {level!r}. {advice}")
    return code


def _threshold(column: Column, at: Any, schema: Schema) -> float:
    """A number, date, duration or ordered level, as the column's cells hold it."""
    if isinstance(at, Real) and float(at) == math.inf:
        return math.inf
    if column.ordered:
        threshold = _code(column, at) + 0.5
    elif isinstance(at, Real) and column.kind in (Kind.NUMBER, Kind.INTEGER, Kind.FLOAT32):
        threshold = float(np.float32(float(at)) if column.kind is Kind.FLOAT32 else at)
    else:
        alone = schema._replace(columns=(column,), named=True)
        threshold = float(conform({column.name: [at]}, alone).row_block(0, 1)[0, 0])
    if not math.isfinite(threshold):
        raise ParameterError(f"at takes a value of {column.name!r}, not {at!r}.")
    return threshold


def _with_short_thresholds(model: Model, tree: Tree, rows: Labelled) -> Tree:
    if not model.schema.inferred:  # only `plaintree.fit` rounds them
        return tree
    return shorten_thresholds(tree, model.schema, rows.reduce_rows)


def _recounted(model: Model, rows: TrainingRows, node: int) -> tuple[Model, Sample]:
    """The model, with its nodes counted again unless these are its rows, and the node's rows."""
    model.tree.check_node(node)
    tree, leaves = model.tree, rows.leaves(model)
    sample = rows.labelled.through(tree, leaves, node)
    counts = np.bincount(leaves, minlength=tree.node_count)
    (own,) = as_leaves(rows.problem, [sample])
    found = [own.impurity[0], own.weighted_n_node_samples[0]]
    stored = [tree.impurity[node], tree.weighted_n_node_samples[node]]
    if (counts[tree.is_leaf] == tree.leaf_rows).all() and np.allclose(found, stored):
        return model, sample
    tree = edits.collapse(tree, np.arange(tree.node_count) == node)
    tree = recount(tree, rows.problem, rows.labelled.weights)
    tree = PruningSequence.of(tree).shrunk(model.findings.shrinkage / len(leaves)).tree
    output = model.output._replace(positive=model.positive)  # the rarer class may be another now
    return replace(model, trees=(tree,), output=output).with_note(_RECOUNTED), sample


def _grafted(model: Model, rows: TrainingRows, node: int, subtree: Tree) -> Model:
    """The model with this subtree, and the description of each column that it newly reads."""
    table, values = rows.labelled.table, subtree.node_values.copy()
    values[0] = model.tree.node_values[node]
    subtree = edits.list_ordered_levels(subtree, table.columns)
    if model.tree.fitted is not None or subtree.fitted is not None:
        subtree = subtree.with_values(values)
    tree = edits.graft(model.tree, {node: subtree})
    tree = edits.make_monotonic(tree, grown_with(model).monotonic_cst)
    columns = list(model.schema.columns)
    for index in set(subtree.feature[~subtree.is_leaf].tolist()):
        column, levels = rows.problem.ranked.columns[index], table.columns[index].levels
        if levels and (table.column_block(index, index + 1) == len(levels)).any():
            raise DataError(
                f"{column.name!r} has levels that the model never saw, so it cannot be split. "
                "Pass the training rows, or fit a model to these."
            )
        if columns[index].unused:
            columns[index] = column._replace(levels=levels)
    model = replace(model, schema=model.schema._replace(columns=tuple(columns)), trees=(tree,))
    return summarised_again(model, rows.labelled)


def _edited(model: Model, node: int, is_chosen: bool = False) -> Model:
    """Record an edit at this node, and withdraw all that was measured on held-out rows.

    Cross-validation cannot repeat a choice that a person made while looking at all the rows.
    """
    path, before = model.tree.path(node), model.findings
    chosen = [each for each in model.provenance.chosen if not each.startswith(path)]
    model = model.with_provenance(edited=True, chosen=(*chosen, *[path] * is_chosen))
    model = model.with_provenance(holdout=_holdout(model)).with_unused_marked()
    order = PruningSequence.of(model.tree, model.chosen_splits).order.tolist()
    has_trend = any(column.name == before.trend_column for column in model.used_columns.values())
    findings = Findings(
        notes=before.notes,
        shrinkage=before.shrinkage,
        split_order=tuple(order),
        trend_column=before.trend_column * has_trend,
        node_summaries=before.node_summaries,
        baseline=before.baseline,
    )
    return replace(model, findings=findings)
