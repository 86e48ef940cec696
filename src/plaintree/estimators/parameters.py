"""The parameters that several estimators share, and the `__init__` that stores them."""

from collections import ChainMap
from dataclasses import field, make_dataclass
from inspect import get_annotations
from typing import Any, dataclass_transform

from sklearn.base import BaseEstimator, MultiOutputMixin

from plaintree.model.model import Model
from plaintree.model.parameters import Parameters


@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(field,))
class HasParameters(MultiOutputMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass declares parameters as a dataclass does, and inherits those of its bases.

    Only the `__init__` is a dataclass's. Dask would copy and hash a real dataclass by its fields,
    which leave out the fitted model.
    """

    model_: Model  # declared here, where type checkers do not take it for a parameter

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("plaintree."):  # a user's subclass keeps the usual rules
            types = ChainMap(*map(get_annotations, cls.__mro__))
            names = [name for name in Parameters._fields if name in types]
            fields = [(name, types[name], getattr(cls, name)) for name in names]
            cls.__init__ = make_dataclass(cls.__name__, fields, kw_only=True).__init__  # type: ignore[method-assign, misc]


class CartParameters(HasParameters):
    """Those of trees that grow until a limit stops them, alone or in a forest."""

    min_samples_split: float = 2
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
