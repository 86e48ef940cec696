"""How each library fits one tree or a forest on two threads. None means that it cannot."""

import os

os.environ.setdefault("SKLEARNEX_VERBOSE", "ERROR")

import biosphere
import lightgbm
import numpy as np
import sklearn.ensemble
import sklearn.tree
import sklearnex.ensemble
import xgboost
import ydf

import plaintree

THREADS = 2
ydf.verbose(0)


def _estimator(library, family, case, **parameters):
    return getattr(library, family + ("Classifier" if case.n_classes else "Regressor"))(
        **parameters
    )


def _fitting(library, family, case, **parameters):
    return lambda: _estimator(library, family, case, **parameters).fit(case.X, case.y)


def _ydf(learner, case, depth, **parameters):
    columns = {f"x{index}": column for index, column in enumerate(np.asfortranarray(case.X).T)}
    task = ydf.Task.CLASSIFICATION if case.n_classes else ydf.Task.REGRESSION
    parameters |= {"min_examples": 1, "max_depth": depth + 1 if depth else -1}
    return lambda: learner(label="y", task=task, num_threads=THREADS, **parameters).train(
        columns | {"y": case.y}
    )


def _biosphere(case, depth):
    """It only regresses, which for two classes is Gini, and needs float64."""
    X, y = case.X.astype(float), case.y.astype(float)
    return lambda: biosphere.DecisionTree(max_depth=depth).fit(X, y)


def tree_fitters(case, depth):
    """Boosters take one round; they fit a tree for each of many classes, and are slow in full."""
    one_tree = {"n_estimators": 1, "max_depth": depth, "n_jobs": THREADS}
    boosts = depth and case.n_classes <= 2
    return {
        "plaintree": _fitting(plaintree, "DecisionTree", case, max_depth=depth, n_jobs=THREADS),
        "scikit-learn": _fitting(sklearn.tree, "DecisionTree", case, max_depth=depth),
        "YDF": _ydf(ydf.CartLearner, case, depth, validation_ratio=0.0),
        "biosphere": _biosphere(case, depth) if case.n_classes <= 2 else None,
        "oneDAL": _fitting(
            sklearnex.ensemble, "RandomForest", case, bootstrap=False, max_features=None, **one_tree
        ),
        "LightGBM": _fitting(
            lightgbm, "LGBM", case, num_leaves=2**depth, min_child_samples=1, verbose=-1, **one_tree
        )
        if boosts
        else None,
        "XGBoost": _fitting(xgboost, "XGB", case, **one_tree) if boosts else None,
    }


def forest_fitters(case, n_trees):
    """Each split tries the square root of the columns, or a third of them in regression."""
    n_columns = case.X.shape[1]
    tried = max(1, int(n_columns**0.5) if case.n_classes else n_columns // 3)
    settings = {
        "n_estimators": n_trees,
        "max_features": tried,
        "n_jobs": THREADS,
        "random_state": 0,
    }
    return {
        "plaintree": _fitting(plaintree, "RandomForest", case, **settings),
        "scikit-learn": _fitting(sklearn.ensemble, "RandomForest", case, **settings),
        "YDF": _ydf(
            ydf.RandomForestLearner,
            case,
            None,
            num_trees=n_trees,
            num_candidate_attributes=tried,
            compute_oob_performances=False,
        ),
        "oneDAL": _fitting(sklearnex.ensemble, "RandomForest", case, **settings),
    }
