"""Everything that fitting learned. Views and exports take this, and never an estimator."""

from dataclasses import dataclass

from plaintree.errors import PlaintreeError
from plaintree.model.findings import Findings
from plaintree.model.forest import Forest
from plaintree.model.tree import Tree
from plaintree.table.schema import Schema


@dataclass(frozen=True, eq=False)
class Model:
    """A single tree is a forest of one, with `is_forest` false."""

    schema: Schema
    forest: Forest
    criterion: str
    is_forest: bool = False
    findings: Findings = Findings()  # noqa: RUF009

    @property
    def is_classifier(self) -> bool:
        return self.schema.outputs[0].classes is not None

    @property
    def tree(self) -> Tree:
        if self.is_forest:
            raise PlaintreeError(
                "This needs a single tree, and the model is a forest. Call it on one of the "
                "forest's `estimators_`, or see the whole with `summary()` or `shap_values()`."
            )
        return self.forest.trees[0]
