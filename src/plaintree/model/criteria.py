"""The registry of split criteria. `engine/criteria` has the kernels for each `name`."""

from collections.abc import Sequence
from typing import NamedTuple


class CriterionSpec(NamedTuple):
    """What the rest of the library needs to know about a criterion."""

    name: str
    task: str
    # The impurity's name, the gain's name, and a formula: the term for a class whose share is {p},
    # or the sum over rows whose weights are {w}.
    words: tuple[str, str, str]
    centre: str = "mean"  # what a regression leaf predicts
    degree: int = 0  # doubling the targets multiplies the impurity by 2 to this power
    on_cluster: bool = True
    needs_counts: bool = False  # targets must not be negative, and no leaf may predict 0
    scoring: str | None = None  # the scorer that sizes a tree, if the default loss does not suit


_ENTROPY = "entropy", "information gain (entropy decrease)", "{p} log₂{p}"
_SPECS = (
    CriterionSpec(
        "gini", "classification", ("Gini impurity", "information gain (Gini decrease)", "{p}²")
    ),
    CriterionSpec("entropy", "classification", _ENTROPY),
    CriterionSpec("log_loss", "classification", _ENTROPY),
    CriterionSpec(
        "squared_error",
        "regression",
        ("variance", "gain (variance decrease)", "Σ {w}(y − {mean})²"),
        degree=2,
    ),
    CriterionSpec(
        "absolute_error",
        "regression",
        ("mean absolute error", "gain (absolute error decrease)", "Σ {w}|y − median|"),
        centre="median",
        degree=1,
        on_cluster=False,
        scoring="neg_mean_absolute_error",
    ),
    CriterionSpec(
        "poisson",
        "regression",
        ("half Poisson deviance", "gain (deviance decrease)", "Σ {w}y ln(y / {mean})"),
        degree=1,
        on_cluster=False,
        needs_counts=True,
    ),
)
CRITERIA = {spec.name: spec for spec in _SPECS}
CRITERIA["friedman_mse"] = CRITERIA["squared_error"]  # it chooses the same splits


def criteria_for(task: str) -> Sequence[str]:
    """The names that a task accepts, with its default first."""
    return [name for name, spec in CRITERIA.items() if spec.task == task]
