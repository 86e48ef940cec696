"""scikit-learn's `export_text` and `plot_tree`, which refuse other classes, over our own views."""

from dataclasses import replace
from typing import Any

import numpy as np

from plaintree.errors import PlaintreeError
from plaintree.estimators.base import Fitted
from plaintree.model.model import Model


def export_text(
    decision_tree: Fitted,
    *,
    feature_names: Any = None,
    class_names: Any = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int = 2,
    show_weights: bool = False,
) -> str:
    """The tree as text: `to_text`, under scikit-learn's name and arguments.

    Parameters
    ----------
    decision_tree : fitted tree
    feature_names, class_names : sequence of str, optional
        Names to print in place of the model's own, in the same order.
    max_depth : int or None, default=10
        Deeper branches are folded. As in scikit-learn, 0 still shows the root's question.
    spacing, decimals, show_weights
        Ignored: a threshold gets the digits that it needs, and a leaf always shows its rows.
    """
    from plaintree.views.text import to_text

    model = _renamed(decision_tree, feature_names, class_names)
    return to_text(model, max_depth=None if max_depth is None else max_depth + 1)


def _renamed(estimator: Any, feature_names: Any, class_names: Any) -> Model:
    if not isinstance(estimator, Fitted):
        kind = type(estimator)
        raise PlaintreeError(f"Expected a plaintree tree, not {kind.__module__}.{kind.__name__}.")
    model = estimator._model
    columns, outputs, _ = model.schema
    if feature_names is not None:
        names = _as_names("feature_names", feature_names, len(columns))
        columns = tuple(c._replace(name=name) for c, name in zip(columns, names, strict=True))
    if model.is_classifier and not (class_names is None or isinstance(class_names, bool)):
        names = _as_names("class_names", class_names, model.schema.class_counts[0])
        outputs = (outputs[0]._replace(classes=np.array(names)), *outputs[1:])
    return replace(model, schema=model.schema._replace(columns=columns, outputs=outputs))


def _as_names(parameter: str, given: Any, count: int) -> list[str]:
    if len(names := list(map(str, given))) != count:
        raise PlaintreeError(f"{parameter} must hold {count} names, not {len(names)}.")
    return names
