"""The backend that runs `learn`'s recipes on a table that is spread over Dask workers."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property, reduce
from typing import Any

import numpy as np

from plaintree import progress
from plaintree.arrays import Array
from plaintree.cluster.bagging import Sampling
from plaintree.cluster.holding_out import FEWEST_ROWS, Pick
from plaintree.cluster.table.blocks import Block, TableInfo
from plaintree.cluster.table.spreading import Opener, SampledTable, spread_table
from plaintree.cluster.tree.growing import TASKS_PER_THREAD, ClusterGrower, grow_groups
from plaintree.cluster.workers import Lazy, Workers, constant, merged
from plaintree.engine.predictor import predictor_of
from plaintree.engine.problem import GrowerParameters
from plaintree.errors import ParameterError
from plaintree.learn.backend import Backend, GrownForest, Plan, SizeChooser
from plaintree.learn.forest import forest_parameters, make_bagging
from plaintree.learn.held_out import HeldOut
from plaintree.learn.labelled import Measure
from plaintree.learn.out_of_bag import OutOfBag
from plaintree.learn.parameters import draw_seed, grower_parameters
from plaintree.learn.pruning_sequence import PruningSequence
from plaintree.learn.recipes import fit_model
from plaintree.learn.sizing import Sized
from plaintree.learn.validation import Holdout, Validation, overgrown
from plaintree.model.criteria import CRITERIA
from plaintree.model.model import Draws, Findings, Model, OutOfBagResults, Recipe
from plaintree.model.parameters import Parameters, is_whole
from plaintree.model.tree import Tree
from plaintree.phrases import counted
from plaintree.table.screening import Screened

_NEGLIGIBLE_SHARE = 0.05  # of the rows; if no more were held out, the tree is not grown again
_ROWS_WORTH_A_TASK = 2**17

# Any value of these is supported. A parameter that is not listed must keep its default.
_SUPPORTED = {
    *("max_depth", "min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf"),
    *("max_leaf_nodes", "min_impurity_decrease", "ccp_alpha", "class_weight"),
    *("categorical_features", "scoring", "rule", "n_estimators", "bootstrap", "max_samples"),
    *("objective", "random_state", "n_jobs", "verbose", "oob_importance"),
}


def refuse_unsupported(plan: Plan, groups: Any = None) -> None:
    parameters = plan.parameters
    if plan.recipe is Recipe.SUM:
        raise ParameterError(
            "A sum of trees is not supported on a cluster. Fit it on a sample that fits in memory."
        )
    allowed = dict.fromkeys(_SUPPORTED, True) | {
        "criterion": CRITERIA[parameters.criterion].on_cluster,
        "max_features": plan.recipe is Recipe.FOREST,
        "cv": is_whole(parameters.cv),
        "oob_score": not callable(parameters.oob_score),
    }
    settings = parameters._asdict() | {"groups": groups, "first": plan.first or None}
    for name, value in settings.items():
        default = Parameters._field_defaults.get(name)
        if not (allowed.get(name) or value is default or (np.isscalar(value) and value == default)):
            given = f"{name}={value!r}" if isinstance(value, str | int | float) else name
            raise ParameterError(
                f"{given} is not supported on a cluster. Leave it out, or fit on a sample that "
                "fits in memory."
            )


class DaskBackend:
    """`Backend` documents the methods. One held-out share of the rows stands in for folds."""

    def __init__(
        self, plan: Plan, workers: Workers, *data: Any, opener: Opener | None = None
    ) -> None:
        """`data` is X, y and sample_weight."""
        refuse_unsupported(plan)
        self.table = spread_table(workers, plan, opener, *data)
        self.plan, self.workers, self.schema = plan, workers, self.table.info.schema
        self.is_weighted = self.table.info.units.lightest is not None
        self._rows: list[Lazy] | None = None  # of each block, if some are held out

    @cached_property
    def seed(self) -> int:
        return draw_seed(self.plan.parameters.random_state)

    def _grower_params(self, n_rows: int) -> GrowerParameters:
        return grower_parameters(self.plan.parameters, n_rows, self.schema.columns)

    def grow_tree(self) -> Tree:
        return ClusterGrower(self.table, self._grower_params(self.table.n_rows), self._rows).grow()

    def cross_validate(self, choose: SizeChooser) -> Sized:
        table, grower_params = self.table, self._grower_params(self.table.n_rows)
        if table.n_rows < FEWEST_ROWS:
            return Sized(self.grow_tree(), Findings())
        generous, pick = overgrown(grower_params, table.n_rows), Pick.to_validate(table, self.seed)
        tested = ClusterGrower(table, generous, pick.rows(picked=False)).grow()
        is_enough = pick.share <= _NEGLIGIBLE_SHARE and pick.start is None
        final = tested if is_enough else ClusterGrower(table, generous).grow()

        def choose_size(rows: Validation) -> Sized:
            sequences = [PruningSequence.of(tested)] * len(rows.folds)
            return choose(rows, [*sequences, PruningSequence.of(final)], grower_params)

        return self.workers.run(choose_size, pick.held_out())

    def score_held_out(self, fit: Callable[[Backend], Model]) -> HeldOut | None:
        pick, rest = Pick.to_validate(self.table, self.seed), copy(self)
        if self.plan.recipe is not Recipe.FOREST:
            rest._rows = pick.rows(picked=False)
        elif self.plan.parameters.oob_score and not pick.keys:
            return None
        else:
            parameters = self.plan.parameters._replace(oob_score=False, oob_importance=False)
            rest.table, rest.plan = pick.rest(), self.plan._replace(parameters=parameters)
        return self.workers.run(_score, pick.held_out(), model=fit(rest))

    def reduce_rows(self, measure: Measure, combine: np.ufunc) -> Array:
        results = self.table.each(_measure_block, self.table.blocks, measure=measure)
        return self.workers.run(np.asarray, merged(lambda *parts: reduce(combine, parts), results))

    def draws(self, seeds: Array) -> Draws:
        """Its weights are those of whole blocks. `Sampling` picks the rows within each."""
        weights = np.array(self.workers.fetch(self.table.each(_total_weight, self.table.blocks)))
        n_rows = min(self.table.n_rows, 2**31 - 1)
        return Draws(make_bagging(self.plan.parameters, n_rows, weights), seeds, n_rows, None)

    def grow_forest(self, draws: Draws) -> GrownForest:
        """One pass samples for several tasks, whose rows then wait on disk."""
        table, threads, sampling = self.table, self.workers.threads, Sampling.of(self.table, draws)
        n_trees, size = len(draws.seeds), int(sampling.counts[0].sum())
        is_capped = (draws.bagging.n_draws or table.n_rows) > table.capacity
        params = forest_parameters(self._grower_params(size if is_capped else table.n_rows))
        per_task = min(max(1, _ROWS_WORTH_A_TASK // size), -(-n_trees // threads))
        groups = [range(n_trees)[start : start + per_task] for start in range(0, n_trees, per_task)]
        per_pass = max(TASKS_PER_THREAD * threads, table.n_rows // (size * per_task))
        inputs, trees = (constant(sampling), table.blocks, range(len(table.blocks))), []
        for start in range(0, len(groups), per_pass):
            progress.report("Growing trees", start / len(groups))
            some = groups[start : start + per_pass]
            sampled = self.workers.beside(Sampling.sample, *inputs, groups=some)
            jobs = [[(params, seed) for seed in draws.seeds[group]] for group in some]
            trees += grow_groups(table, sampled, jobs, draws.bagging.balance_classes)
        units = table.info.units._replace(weight=1.0) if sampling.bootstrap else table.info.units
        note = (
            f"Each tree was grown on a sample of {table.capacity:,} of the {table.n_rows:,} rows, "
            "as many as one worker holds."
        )
        trees = [units.restore(tree, table.problem) for tree in trees]
        return GrownForest(trees, can_redraw=False, notes=(note,) * is_capped)

    def out_of_bag(
        self, trees: Sequence[Tree], draws: Draws
    ) -> tuple[OutOfBagResults, HeldOut | None]:
        """Measured on all rows or a share of them, which are brought to one worker."""
        asked, table = self.plan.parameters, self.table

        def measure(held: Validation, *drawn: Array) -> tuple[OutOfBagResults, HeldOut | None]:
            rows = OutOfBag(trees, draws, held.problem, threads=1, drawn=np.hstack(drawn))
            results, held_out = rows.results(asked, held.n_rows)
            return results._replace(predictions=None), held_out

        if not (asked.oob_score or asked.oob_importance):
            return OutOfBagResults(), None
        progress.report("Scoring")
        pick, sampling = Pick.of(table, seed=0, share=1), constant(Sampling.of(table, draws))
        by_block = table.blocks, range(len(table.blocks)), pick.rows(picked=True)
        drawn = self.workers.beside(Sampling.is_drawn, sampling, *by_block)
        return self.workers.run(measure, pick.held_out(), *drawn)


def fit_sampled(plan: Plan, whole: SampledTable, sample: Screened, holdout: Holdout) -> Model:
    """Fit on the whole table, with the columns that screening kept of its sample."""
    opener = Opener.of(sample, whole.options, holdout)
    target = opener.schema.columns[-1].name
    backend = DaskBackend(plan, whole.workers, whole.parts, target, opener=opener)
    model, table = fit_model(backend), backend.table
    notes = [f"Set aside {counted(n, 'row')} {why}." for why, n in table.set_aside.items()]
    if sample.columns.n_rows < table.n_rows:
        size = counted(sample.columns.n_rows, "row")
        notes.append(f"The columns and the task were judged by a sample of {size}.")
    # The count of rows without a target is the whole table's, in place of the sample's.
    notes += [note for note in sample.notes if not note.endswith(f" without {target}.")]
    return model.with_findings(notes=(*notes, *model.findings.notes))


def _measure_block(info: TableInfo, block: Block, *, measure: Measure) -> Array:
    return measure(info.table(block), info.targets(block), 1)


def _total_weight(info: TableInfo, block: Block) -> float:
    return float(block.n_rows if block.weights is None else block.weights.sum()) * info.units.weight


def _score(rows: Validation, model: Model) -> HeldOut:
    predictor = predictor_of(model)
    return rows.collect([predictor.predict(rows.held_out(fold), n_jobs=1) for fold in rows.folds])
