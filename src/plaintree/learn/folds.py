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


def deal_folds(problem: Problem, n_folds: int, seed: int, groups: Array | None) -> list[Fold]:
    """Shuffled folds, each with its share of every class or of every tenth of the numbers.

    A group is dealt whole, as its first row would be.
    """
    targets, group_of_row = problem.targets[:, 0], None
    if groups is not None:
        _, firsts, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
        targets = targets[firsts]
    count = len(targets)
    if count < 2:
        return []
    shuffled = np.random.default_rng(seed).permutation(count)
    strata = targets[shuffled]
    if not problem.class_counts:
        strata = np.searchsorted(np.sort(strata)[np.arange(1, _STRATA) * count // _STRATA], strata)
    narrow = strata.astype(np.min_scalar_type(strata.max()))  # sorts in linear time
    dealt, n_folds = shuffled[np.argsort(narrow, kind="stable")], min(n_folds, count)
    hands = np.empty(count, np.min_scalar_type(n_folds))
    hands[dealt] = np.arange(count) % n_folds
    hands = hands if group_of_row is None else hands[group_of_row]
    return [Fold(hands != hand, np.flatnonzero(hands == hand)) for hand in range(n_folds)]
