"""`plaintree.from_sklearn`: a fitted scikit-learn tree or forest as one of our models."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.tree import BaseDecisionTree
from sklearn.utils.validation import check_is_fitted

from plaintree.arrays import Array, Floats
from plaintree.engine.ranking import rank
from plaintree.errors import ParameterError
from plaintree.estimators.saved import AnyEstimator, restore
from plaintree.model.edits import NodeArrays, from_arrays
from plaintree.model.model import Model, Provenance, Recipe
from plaintree.model.nodes import MISSING_LEFT
from plaintree.model.output import Output
from plaintree.model.parameters import Parameters
from plaintree.model.tree import Tree, narrowed
from plaintree.table.conforming import conform
from plaintree.table.encoding import positional_names
from plaintree.table.schema import Column, Kind, Schema, Target
from plaintree.table.sources import open_source

_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)


def from_sklearn(estimator: Any, data: Any = None) -> AnyEstimator:
    """Convert a fitted scikit-learn tree or forest, keeping its predictions.

    scikit-learn rounds its input to float32. Each threshold is moved, by less than one step of a
    float32, to where every value goes the same way unrounded. Missing values keep their routes.

    Parameters
    ----------
    estimator : a decision tree, extra tree, random forest or extra-trees ensemble
    data : path, data frame or array, optional
        The training rows, which give the views each column's range, and say which hold whole
        numbers or have missing values. If it has one more column, that names the target.

    Returns
    -------
    estimator
        A fitted `DecisionTreeClassifier`, `RandomForestClassifier` or one of their regressors.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> theirs = DecisionTreeClassifier().fit([[1], [2], [3]], ["no", "no", "yes"])
    >>> plaintree.from_sklearn(theirs).predict([[2.4], [2.6]]).tolist()
    ['no', 'yes']
    """
    if not isinstance(estimator, (BaseDecisionTree, *_FORESTS)):
        raise ParameterError(
            "from_sklearn takes a scikit-learn tree, random forest or extra-trees ensemble, not a "
            f"{type(estimator).__name__}. Of a pipeline or a search, pass the model inside."
        )
    check_is_fitted(estimator)
    if np.any(getattr(estimator, "is_categorical_", None)):
        raise ParameterError("from_sklearn cannot convert splits on categorical_features.")
    schema, is_forest = _schema(estimator), isinstance(estimator, _FORESTS)
    if data is not None:
        schema = _described(schema, data)
    members = estimator.estimators_ if is_forest else [estimator]
    trees = tuple(_tree(member, schema) for member in members)
    recipe = Recipe.FOREST if is_forest else Recipe.TREE
    given = members[0].get_params() | estimator.get_params(deep=False)
    parameters = Parameters(**{name: given[name] for name in given if name in Parameters._fields})
    model = Model(schema, trees, Output(schema.class_counts), parameters, Provenance(recipe))
    note = f"Converted from scikit-learn's {type(estimator).__name__}."
    return restore(model.with_note(note), given)


def _schema(estimator: Any) -> Schema:
    named, count = hasattr(estimator, "feature_names_in_"), estimator.n_outputs_
    names = estimator.feature_names_in_ if named else positional_names(estimator.n_features_in_)
    classes = getattr(estimator, "classes_", None)
    by_output = [classes] * count if count == 1 or classes is None else classes
    outputs = (Target(f"y{at}" if count > 1 else "y", each) for at, each in enumerate(by_output))
    return Schema(_columns(names), tuple(outputs), named)


def _columns(names: Iterable[str]) -> tuple[Column, ...]:
    return tuple(Column(str(name), Kind.FLOAT32) for name in names)


def _described(schema: Schema, data: Any) -> Schema:
    """The schema with what the training rows say about its columns, and their names."""
    source = open_source(data)
    names = list(source.names or ())
    if not schema.named and len(names) == len(schema.columns):
        schema = schema._replace(columns=_columns(names), named=True)
    others = set(names) - {column.name for column in schema.columns}
    if len(others) == len(schema.outputs) == 1:
        schema = schema._replace(outputs=(schema.outputs[0]._replace(name=others.pop()),))
    return schema._replace(columns=rank(conform(source, schema), threads=1).columns)


def _tree(member: Any, schema: Schema) -> Tree:
    theirs, counts = member.tree_, schema.class_counts
    order = _preorder(theirs.children_left.tolist(), theirs.children_right.tolist())
    is_split, by_output = theirs.children_left[order] >= 0, theirs.value[order]
    values = np.hstack(
        [by_output[:, at, :n] for at, n in enumerate(counts or [1] * theirs.n_outputs)]
    )
    leaves = order[~is_split]
    weights = theirs.weighted_n_node_samples[leaves, None] * (values[~is_split] if counts else 1)
    is_counted = np.allclose(weights, weights.round(), rtol=1e-12, atol=0)
    arrays = NodeArrays(
        is_split=is_split,
        columns=theirs.feature[order].clip(min=0),
        flags=MISSING_LEFT * theirs.missing_go_to_left[order].astype(bool).astype(np.uint8),
        thresholds=_unrounded(theirs.threshold[order]),
        levels=np.empty(0, np.uint32),
        impurity=theirs.impurity[order].clip(min=0),
        leaf_rows=narrowed(theirs.n_node_samples[leaves]),
        leaf_weights=narrowed(weights.round() if is_counted else weights),
        fitted=None if counts and is_counted and member.monotonic_cst is None else values,
    )
    return from_arrays(arrays, counts, len(schema.columns))[0]


def _preorder(lefts: list[int], rights: list[int]) -> Array:
    """A tree that was grown best first has its nodes in another order."""
    order, stack = [], [0]
    while stack:
        order.append(node := stack.pop())
        if lefts[node] >= 0:
            stack += rights[node], lefts[node]
    return np.array(order)


def _unrounded(thresholds: Floats) -> Floats:
    """The largest numbers that, rounded to float32, are at most these thresholds."""
    below, down = thresholds.astype(np.float32), np.float32(-np.inf)
    below = np.where(below > thresholds, np.nextafter(below, down), below)
    halfway = (below.astype(np.float64) + np.nextafter(below, -down)) / 2
    return np.where(halfway.astype(np.float32) > below, np.nextafter(halfway, -np.inf), halfway)
