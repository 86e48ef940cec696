"""Limits in the growing kernel's terms."""

from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array
from plaintree.engine.criteria import DEGREES
from plaintree.engine.problem import Limits, Problem


class Rules(NamedTuple):
    max_depth: int
    min_rows_to_split: int
    min_rows: int
    min_weight_share: float
    min_gain_share: float
    columns_to_try: int
    shuffle: bool
    discount_levels: bool
    trends: Array  # by column; empty without monotonic constraints


def rules_of(problem: Problem, limits: Limits) -> Rules:
    n_columns = len(problem.ranked.columns)
    columns_to_try = min(limits.max_features or n_columns, n_columns)
    min_gain = float(limits.min_impurity_decrease)
    for _ in range(DEGREES.get(problem.criterion, 0)):
        min_gain /= problem.target_scale
    constrained = limits.monotonic is not None and np.any(limits.monotonic)
    depths = limits.max_depth, limits.max_leaf_nodes and limits.max_leaf_nodes - 1, 2**31
    return Rules(
        max_depth=int(min(depth for depth in depths if depth is not None)),
        min_rows_to_split=int(max(limits.min_samples_split, 2 * limits.min_samples_leaf)),
        min_rows=int(limits.min_samples_leaf),
        min_weight_share=float(limits.min_weight_fraction_leaf),
        min_gain_share=min_gain,
        columns_to_try=int(columns_to_try),
        shuffle=bool(limits.random_ties or limits.random_cuts or columns_to_try < n_columns),
        discount_levels=bool(limits.discount_levels),
        trends=np.array(limits.monotonic if constrained else [], np.int64),
    )
