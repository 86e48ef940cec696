"""The state of growing some trees, and calls of the kernel that can be stopped between."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array
from plaintree.engine.criteria import DEGREES
from plaintree.engine.criteria.contract import Criterion
from plaintree.engine.grower import DEPTH_FIRST, GROWN, WAITING, Output, Rules, grow_nodes
from plaintree.engine.problem import Limits, Problem, Sample, safe_scale
from plaintree.engine.workspace import Workspace
from plaintree.threads import stop_if_abandoned

CELLS_PER_CALL = 2**25  # about a tenth of a second
_NODES_PER_CALL = 2**17
_STACK_ROOM = 256
LIGHTEST_SHARE = 1e-70  # of the heaviest weight; products of three must not vanish


class _Bench(NamedTuple):
    """One thread's tools."""

    criterion: Criterion
    work: Workspace
    out: Output


class Job:
    """The samples' rows lie end to end, and each node owns a run of them."""

    def __init__(self, problem: Problem, samples: Sequence[Sample], limits: Limits) -> None:
        self.problem, self.limits = problem, limits
        self.rows = np.concatenate([sample.rows for sample in samples], dtype=np.uint32)
        self.weights = np.concatenate([sample.weights for sample in samples], dtype=np.float64)
        lightest, heaviest = self.weights.min(), self.weights.max()
        self.weight_scale = heaviest if lightest == heaviest else safe_scale(heaviest)
        if self.weight_scale != 1 or lightest < heaviest * LIGHTEST_SHARE:
            self.weights /= self.weight_scale
            self.weights.clip(min=heaviest / self.weight_scale * LIGHTEST_SHARE, out=self.weights)
        sizes = np.array([len(sample.rows) for sample in samples])
        self.roots = np.zeros(len(samples), WAITING)
        self.roots["stop"] = stops = sizes.cumsum()
        self.roots["start"] = starts = stops - sizes
        self.roots["seed"] = [sample.seed for sample in samples]
        self.roots["tree_weight"] = np.add.reduceat(self.weights, starts)
        self.roots["lowest"], self.roots["highest"] = -np.inf, np.inf
        self.rules = rules_of(problem, limits)
        self.grown: list[Output] = []
        self.rows_settled = 0
        self._largest = int(sizes.max())
        self._idle_benches = [self._new_bench()]
        by_row = 128 if problem.criterion == "absolute_error" else 32
        self.effort = 1 if self._idle_benches[0].criterion.adds_buckets() else by_row  # a cell

    def run(self, waiting: Array, mode: int, columns: Array | None = None) -> tuple[Output, Array]:
        """Call the kernel once. What it grew, and what still waits, the next node last."""
        stop_if_abandoned()
        try:
            bench = self._idle_benches.pop()
        except IndexError:
            bench = self._new_bench()
        problem, (criterion, work, out) = self.problem, bench
        columns = problem.tie_order if columns is None else columns
        room = _STACK_ROOM if mode == DEPTH_FIRST else 2 * len(waiting)
        queue = np.empty(len(waiting) + room, WAITING)
        queue[: len(waiting)] = waiting
        n_grown, n_listed, n_waiting = grow_nodes(
            criterion,
            problem.ranked.ranks,
            problem.values_by_column if self.limits.random_cuts else None,
            self.rows,
            self.weights,
            self.rules,
            np.array([columns, columns, columns]),
            work,
            queue,
            len(waiting),
            mode,
            CELLS_PER_CALL // self.effort,
            out,
        )
        grown = Output(out.nodes[:n_grown], out.answers[:n_grown], out.levels[:n_listed].copy())
        if 4 * n_grown > len(out.nodes):  # too much to be worth copying
            bench = bench._replace(
                out=Output(np.empty_like(out.nodes), np.empty_like(out.answers), out.levels)
            )
        else:
            nodes = grown.nodes.view(np.uint8).copy().view(GROWN)
            grown = grown._replace(nodes=nodes, answers=grown.answers.copy())
        self._idle_benches.append(bench)
        return grown, queue[0 if mode == DEPTH_FIRST else n_grown : n_waiting]

    def finish(self) -> list[Output]:
        """Hand over what was grown, and free the memory that growing needed."""
        grown, self.grown, self._idle_benches = self.grown, [], []
        return grown

    def _new_bench(self) -> _Bench:
        problem, monotonic = self.problem, len(self.rules.trends) > 0
        criterion, vector, width = problem.equip(self._largest)
        work = Workspace.of(self._largest, problem.most_levels, vector, width, monotonic)
        full_trees = len(self.roots) * 2 ** min(self.rules.max_depth + 1, 32)
        n_nodes = min(_NODES_PER_CALL, 2 * len(self.rows), full_trees)
        n_answers = int(monotonic) if problem.class_counts else problem.targets.shape[1]
        levels = np.empty(
            4 * (n_nodes * (problem.most_levels > 0) + problem.most_levels + 1), np.uint32
        )
        out = Output(np.empty(n_nodes, GROWN), np.empty((n_nodes, n_answers)), levels)
        return _Bench(criterion, work, out)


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
