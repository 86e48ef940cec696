"""The results of every export: a prediction for each output, and a probability for each class."""

from collections.abc import Callable
from typing import Any, NamedTuple

from plaintree.arrays import Floats
from plaintree.model.model import Model
from plaintree.table.cells import as_level
from plaintree.table.schema import Level


class ExportedTarget(NamedTuple):
    """One output, and its place in a row of `Tree.node_values`."""

    name: str
    suffix: str  # added to the names of its results; empty if it is the only output
    labels: list[Level]  # empty in regression
    part: slice

    @property
    def prediction_name(self) -> str:
        return f"prediction{self.suffix}"


def targets_of(model: Model) -> list[ExportedTarget]:
    targets, start = [], 0
    for output in model.schema.outputs:
        classes = [] if output.classes is None else output.classes.tolist()
        labels: list[Any] = [c if isinstance(c, Level) else as_level(c) for c in classes]
        if any(isinstance(each, int) and not -(2**63) <= each < 2**63 for each in labels):
            labels = list(map(str, labels))  # other programs would round them
        suffix = f"_{output.name}" if len(model.schema.outputs) > 1 else ""
        stop = start + (len(labels) or 1)
        targets.append(ExportedTarget(output.quantity, suffix, labels, slice(start, stop)))
        start = stop
    return targets


def result_names(targets: list[ExportedTarget], probabilities: bool = True) -> list[str]:
    """The predictions' names, then the probabilities'."""
    shares = [f"probability{each.suffix}_{label}" for each in targets for label in each.labels]
    return [target.prediction_name for target in targets] + (shares if probabilities else [])


def result_columns(model: Model, values: Floats, as_column: Callable[[Any], Any]) -> list[Any]:
    """The columns that `result_names` names, from the model's combined values.

    `as_column` turns a list of labels into something that an array can index.
    """
    if not model.task.has_classes:
        return list(values.T)
    decided = zip(targets_of(model), model.output.decide(values).T, strict=True)
    return [*(as_column(target.labels)[classes] for target, classes in decided), *values.T]


def bound_names(targets: list[ExportedTarget]) -> list[str]:
    """The names of each target's prediction interval."""
    return [f"{target.prediction_name}_{end}" for target in targets for end in ("low", "high")]
