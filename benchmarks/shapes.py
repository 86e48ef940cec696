"""Awkward shapes that nothing was tuned to, beside scikit-learn. `everything.py` runs this."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sklearn.ensemble
import sklearn.tree
from scipy import sparse
from timing import best_seconds, print_header, print_row

import plaintree

seconds = partial(best_seconds, runs=3, budget=0.2)

MODELS = {
    "tree": (sklearn.tree, "DecisionTreeClassifier", {}),
    "regression tree": (sklearn.tree, "DecisionTreeRegressor", {}),
    "forest": (sklearn.ensemble, "RandomForestClassifier", {"n_estimators": 10, "n_jobs": 2}),
}


class Shape(NamedTuple):
    """`signal` is the regression's target. The classes are its quantiles at `cuts`."""

    name: str
    X: Any
    signal: np.ndarray
    cuts: Any = (0.5,)
    weights: Any = None
    ours: dict = {}  # noqa: RUF012 - parameters for plaintree alone
    both: dict = {}  # noqa: RUF012

    def target(self, estimator_name):
        if "Regressor" in estimator_name:
            return self.signal
        return np.searchsorted(np.quantile(self.signal, self.cuts), self.signal)


def word_counts(rng, n_texts, n_words, length):
    """Texts whose words follow Zipf's law."""
    words = (n_words ** rng.random(n_texts * length)).astype(np.int32)
    texts = np.repeat(np.arange(n_texts, dtype=np.int32), length)
    return sparse.csr_array((np.ones(len(words), np.float32), (texts, words)), (n_texts, n_words))


def shapes():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50_000, 10)).astype(np.float32)
    noise = rng.normal(size=len(X))
    signal = X[:, 0] * X[:, 1] + X[:, 2] + noise
    wide = rng.normal(size=(1000, 5000)).astype(np.float32)
    levels = np.column_stack([rng.permutation(len(X)), X[:, :9]]).astype(np.float32)
    yield Shape("5,000 columns, 1,000 rows", wide, wide[:, 0] + wide[:, 1] * wide[:, 2])
    yield Shape("100 classes", X, signal, np.arange(1, 100) / 100)
    yield Shape("50,000 levels", levels, signal, ours={"categorical_features": [0]})
    yield Shape("90% gaps", np.where(rng.random(X.shape) < 0.9, np.nan, X), signal)
    yield Shape("heavy ties (90% zeros)", np.where(rng.random(X.shape) < 0.9, 0, X), signal)
    yield Shape("sorted rows", np.sort(X, axis=0), np.sort(X[:, 0]) + X[:, 1])
    yield Shape("pure noise", X, noise)
    yield Shape("a rare class", X, signal, (0.998,))
    yield Shape("float weights", X, signal, weights=rng.lognormal(size=len(X)))
    yield Shape("five outputs", X, X[:, :5] + noise[:, None])
    yield Shape("leaves of 20 rows", X, signal, both={"min_samples_leaf": 20})
    yield Shape("a monotonic column", X, signal, both={"monotonic_cst": np.eye(10, dtype=int)[2]})
    yield Shape("a chain 1,499 deep", np.arange(1500.0)[:, None], np.arange(1500) % 2 * 1.0)
    thin = sparse.random_array((5000, 5000), density=0.002, rng=0, format="csr", dtype=np.float32)
    yield Shape("sparse, 5,000 x 5,000 at 0.2%", thin, thin @ rng.normal(size=5000))
    words = word_counts(rng, 3000, 30_000, 60)
    topics = words @ rng.normal(size=(30_000, 3))
    yield Shape("3,000 texts of 30,000 words", words, topics[:, 0], np.arange(1, 10) / 10)
    yield Shape("the same, with three outputs", words, topics)


def speedups(shape, module, name, parameters):
    """How many times as fast as scikit-learn fitting is, and predicting."""
    y, parameters = shape.target(name), parameters | shape.both
    ours = getattr(plaintree, name)(**parameters, **shape.ours)
    ours.fit(shape.X[:300], y[:300]).predict(shape.X[:300])  # so that compiling is not timed
    models = ours, getattr(module, name)(**parameters)
    fits = [seconds(partial(model.fit, shape.X, y, shape.weights)) for model in models]
    predictions = [seconds(partial(model.predict, shape.X)) for model in models]
    return f"{fits[1] / fits[0]:.1f} / {predictions[1] / predictions[0]:.1f}"


def time_shapes(only=""):
    print_header("times as fast, to fit / to predict", *MODELS)
    for shape in shapes():
        if only in shape.name:
            print_row(shape.name, *(speedups(shape, *model) for model in MODELS.values()))
