"""Which rows each tree of a cross-validation is grown on, and which it is tried on."""

from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array
from plaintree.engine.problem import Problem

_STRATA = 10  # of a numeric target


class Fold(NamedTuple):
    uses: Array  # how often each row is trained on
    held_out: Array  # indices of rows


def count_folds(n_rows: int) -> int:
    """Small tables miss the held-out rows most, and are the quickest to grow more trees on."""
    return 10 if n_rows < 5000 else 5


def deal_folds(problem: Problem, n_folds: int, seed: int) -> list[Fold]:
    """Shuffled folds, each with its share of every class or of every tenth of the numbers."""
    n_rows = len(problem.targets)
    if n_rows < 2:
        return []
    shuffled = np.random.default_rng(seed).permutation(n_rows)
    strata = problem.targets[shuffled, 0]
    if not problem.class_counts:
        edges = np.sort(strata)[np.arange(1, _STRATA) * n_rows // _STRATA]
        strata = np.searchsorted(edges, strata)
    narrow = strata.astype(np.min_scalar_type(strata.max()))  # sorts in linear time
    dealt, n_folds = shuffled[np.argsort(narrow, kind="stable")], min(n_folds, n_rows)
    folds = []
    for first in range(n_folds):
        uses = np.ones(n_rows, np.bool_)
        uses[dealt[first::n_folds]] = False
        folds.append(Fold(uses, np.flatnonzero(~uses)))
    return folds
