"""An estimator in a model file: its class, parameters and fitted attributes around its `Model`."""

import os
from typing import Any

import plaintree
from plaintree.errors import PlaintreeError
from plaintree.estimators.parameters import check_parameters
from plaintree.export.model_file.document import reading_document, write_document
from plaintree.export.model_file.models import model_fields, read_model
from plaintree.export.model_file.records import check, field
from plaintree.export.model_file.values import Unsaved, read_value, value_record

_CLASSES = (
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "DecisionTreeClassifierCV",
    "DecisionTreeRegressorCV",
    "RandomForestClassifier",
    "RandomForestRegressor",
)

# Those that the estimator holds itself. All others are read off its model.
_ATTRIBUTES = ("oob_score_", "oob_decision_function_", "oob_prediction_", "oob_importances_")

# Parameters that may be code, which a file only describes. Fitting alone needs them.
_MAY_BE_CODE = ("random_state", "oob_score", "cv", "scoring")


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    model, held = estimator._model, vars(estimator)
    own_class = next(
        base
        for base in type(estimator).__mro__
        if base.__name__ in _CLASSES and base is getattr(plaintree, base.__name__)
    )
    parameters = [name for name in own_class._get_param_names() if name in held]
    try:
        _check_parameters(estimator)
        record = {
            "class": own_class.__name__,
            "parameters": {name: value_record(held[name]) for name in parameters},
            "attributes": {name: value_record(held[name]) for name in _ATTRIBUTES if name in held},
        }
        fields = {"estimator": record} | model_fields(model)
    except ValueError as error:
        raise PlaintreeError(f"Cannot save this model: {str(error).rstrip('.')}.") from None
    write_document(path, fields)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote, in this release or any earlier one.

    The file is data alone: loading runs none of it as code, and checks all of it.

    Parameters
    ----------
    path : str or path
        A JSON model file, plain or in gzip.

    Returns
    -------
    estimator
        Fitted, of the class and with the parameters of the one that was saved.

    Raises
    ------
    ModelFileError
        If the file cannot be read, or is not a whole and valid model.
    """
    with reading_document(path) as document:
        model, record = read_model(document), field(document, "estimator", dict)
        name = field(record, "class", str)
        check(name in _CLASSES, "its class of estimator is unknown")
        suits = ("Classifier" in name, "Forest" in name) == (model.is_classifier, model.is_forest)
        check(suits, f"its model is not that of a {name}")
        own_class = getattr(plaintree, name)
        parameters = _values(record, "parameters", own_class._get_param_names())
        estimator = own_class._from_model(model, parameters)
        _check_parameters(estimator)
        vars(estimator).update(_values(record, "attributes", _ATTRIBUTES))
    return estimator


def _values(record: dict[str, Any], name: str, known: Any) -> dict[str, Any]:
    values = field(record, name, dict, {})
    return {key: read_value(value) for key, value in values.items() if key in known}


def _check_parameters(estimator: Any) -> None:
    held = vars(estimator)
    rules = {
        name: takes
        for name, takes in estimator._rules.items()
        if name not in _MAY_BE_CODE or not isinstance(held.get(name), Unsaved)
    }
    check_parameters(estimator, rules)
