"""How each kind of model is fitted. A recipe is the same for data in memory and on a cluster."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from plaintree import progress
from plaintree.arrays import Array
from plaintree.engine.problem import GrowerParameters
from plaintree.engine.pruning import prune
from plaintree.errors import DataError, ParameterError, PlaintreeError, warn
from plaintree.learn.backend import Backend, Plan
from plaintree.learn.decision import with_decision
from plaintree.learn.forced_splits import with_forced_marked
from plaintree.learn.held_out import HeldOut, with_held_out
from plaintree.learn.labelled import Labelled
from plaintree.learn.local import LocalBackend
from plaintree.learn.parameters import draw_seeds, read_directions
from plaintree.learn.pruning_sequence import PruningSequence
from plaintree.learn.refitting import for_reading, with_class_rows, with_events
from plaintree.learn.sizing import Scorer, Sized, SizingGoal, choose_size
from plaintree.learn.validation import Validation
from plaintree.model.criteria import CRITERIA
from plaintree.model.edits import list_ordered_levels, make_monotonic
from plaintree.model.model import Draws, Model, Provenance, Recipe
from plaintree.model.output import Output
from plaintree.model.tree import Tree
from plaintree.table.schema import Schema, merge_schemas
from plaintree.table.table import Table
from plaintree.threads import run_all, thread_count

Fitted = tuple[Model, HeldOut | None]


def fit_model(backend: Backend) -> Model:
    """Run the recipe that the backend's plan names."""
    recipe, decision = _RECIPES[backend.plan.recipe], backend.plan.decision
    decision.output(backend.schema, Output(), default_positive=0)  # refuse bad settings at once
    model, held_out = recipe(backend)
    if backend.plan.validate or backend.plan.parameters.oob_score:  # copies can inflate that score
        held_out = backend.score_held_out(lambda fold: recipe(fold)[0]) or held_out
    if backend.plan.first:
        model = with_forced_marked(model, backend.plan.first)
    if backend.plan.short_thresholds:
        model = for_reading(model, backend.reduce_rows)
    if backend.plan.rate:
        assert isinstance(backend, LocalBackend)  # `fit` refuses the other
        rows = Labelled(backend.problem.ranked.table, backend.problem.outcomes, backend.weights)
        model = with_events(model, rows, held_out)
    model = model.with_provenance(weighted=backend.is_weighted)
    model = with_class_rows(model, backend.reduce_rows)
    return with_held_out(with_decision(model, decision), held_out)


def _model(plan: Plan, schema: Schema, *trees: Tree) -> Model:
    if any(column.ordered for column in schema.columns):
        trees = tuple(list_ordered_levels(tree, schema.columns) for tree in trees)
    output = Output(schema.class_counts)
    return Model(schema, trees, output, plan.parameters, Provenance(plan.recipe))


def _fit_tree(backend: Backend) -> Fitted:
    """CART, with cost-complexity pruning if `ccp_alpha` asks for it."""
    tree = prune(backend.grow_tree(), backend.plan.parameters.ccp_alpha)
    return _model(backend.plan, backend.schema, tree), None


def _fit_sized_tree(backend: Backend) -> Fitted:
    """A tree whose size and shrinkage are chosen on held-out rows."""
    plan, schema, seed = backend.plan, backend.schema, backend.seed
    parameters, as_model = plan.parameters, partial(_model, plan, schema)

    def choose(  # it may run on a worker, so it must not refer to `backend`
        validation: Validation, sequences: Sequence[PruningSequence], params: GrowerParameters
    ) -> Sized:
        scorer = _make_scorer(plan, schema, validation, as_model)
        goal = SizingGoal(parameters.rule, scorer, parameters.objective == "probabilities")
        greedy = choose_size(validation, sequences, params.max_leaf_nodes, goal)
        if parameters.search == "greedy":
            return greedy
        from plaintree.learn.thorough import ThoroughSearch

        search = ThoroughSearch(validation, params, seed, goal)
        sized = search.improve_on(greedy)
        if parameters.cv is None and scorer is None:  # the default five folds leave out many rows
            return search.correct_for_held_out_rows(sized, greedy)
        return sized

    tree, findings, held_out, lookahead = backend.cross_validate(choose)
    tree = make_monotonic(tree, read_directions(parameters.monotonic_cst, schema.columns))
    model = replace(as_model(tree), findings=findings).with_provenance(lookahead=lookahead)
    return model, held_out and held_out._replace(score=findings.score)


def _make_scorer(
    plan: Plan, schema: Schema, validation: Validation, as_model: Callable[[Tree], Model]
) -> Scorer | None:
    """The plan's scorer, which sees each tree as a fitted estimator; None for the built-in loss."""
    scoring, as_estimator = plan.parameters.scoring, plan.as_estimator
    if scoring is None:  # with several targets a row is right only if all are: no sum can tell
        several = len(schema.class_counts) > 1
        scoring = accuracy if several else CRITERIA[plan.parameters.criterion].scoring
    if scoring is None or as_estimator is None:
        return None
    from sklearn.metrics import get_scorer

    measure, weights, problem = get_scorer(scoring), validation.sample_weights, validation.problem
    if not {"sample_weight", "kwargs"} & signature(measure).parameters.keys():
        weights = None
    truth = problem.task.decode(problem.targets, schema.outputs)

    def score(tree: Tree, table: Table, rows: Array) -> float:
        weighted = {} if weights is None else {"sample_weight": weights[rows]}
        try:
            return float(measure(as_estimator(as_model(tree)), table, truth[rows], **weighted))
        except ValueError as error:
            if len(np.unique(problem.targets[rows, 0])) >= tree.n_classes[0]:
                raise
            raise DataError(
                "This scoring needs every class in every fold, and a fold lacks one. Merge or drop "
                "the rarest classes, use fewer folds, or choose another scoring."
            ) from error

    name = getattr(getattr(scoring, "_score_func", scoring), "__name__", "score")
    return Scorer(scoring if isinstance(scoring, str) else name, score)


def accuracy(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """The share of rows whose every output is right."""
    return float(np.average((estimator.predict(X) == y).all(axis=1), weights=sample_weight))


def _fit_sum(backend: Backend) -> Fitted:
    """A sum of small trees, whose size and penalty are chosen on held-out rows."""
    from plaintree.learn.sums.sizing import size_sum

    assert isinstance(backend, LocalBackend)  # the other refuses sums
    if backend.schema.outputs[1:]:
        raise DataError("A sum of trees predicts one target. Fit one for each, or fit a forest.")
    plan, n_folds = backend.plan, 3 if len(backend.problem.targets) >= 2000 else 5
    validation, max_splits = backend.validation(n_folds), int(plan.parameters.max_splits)
    trees, output, findings, held_out = size_sum(validation, backend.grower_params, max_splits)
    return replace(_model(plan, backend.schema, *trees), output=output, findings=findings), held_out


def _fit_forest(backend: Backend) -> Fitted:
    """A random forest, or more trees for the one of a warm start."""
    plan, schema, parameters = backend.plan, backend.schema, backend.plan.parameters
    draws = backend.draws(draw_seeds(parameters.random_state, parameters.n_estimators))
    earlier: Sequence[Tree] = ()
    can_redraw = True
    if previous := plan.previous:
        earlier, schema = previous.trees, merge_schemas(previous.schema, schema)
        can_redraw = _continue_draws(plan, previous, draws)
    with progress.printing(parameters.verbose):
        grown = backend.grow_forest(draws._replace(seeds=draws.seeds[len(earlier) :]))
    threads = thread_count(parameters.n_jobs) if parameters.ccp_alpha else 1
    trees = [*earlier, *run_all(partial(prune, alpha=parameters.ccp_alpha), grown.trees, threads)]
    results, held_out = backend.out_of_bag(trees, draws)
    model = _model(plan, schema, *trees).with_findings(notes=grown.notes)
    kept_draws = draws if can_redraw and grown.can_redraw else None
    return replace(model, out_of_bag=results, draws=kept_draws), held_out


def _continue_draws(plan: Plan, previous: Model, draws: Draws) -> bool:
    """Check a warm start. If the earlier trees drew from the same rows, reuse their seeds."""
    parameters, n_trees = plan.parameters, len(previous.trees)
    if parameters.n_estimators < n_trees:
        raise ParameterError(
            f"With warm_start, n_estimators={parameters.n_estimators} must be at least the "
            f"{n_trees} trees that the forest has."
        )
    if parameters.n_estimators == n_trees:
        warn("Warm-start fitting without increasing n_estimators does not fit new trees.")
    if previous.draws and previous.draws.has_same_rows(draws):
        draws.seeds[:n_trees] = previous.draws.seeds
        return True
    if parameters.oob_score or parameters.oob_importance:
        raise PlaintreeError(
            "With warm_start, out-of-bag figures need the rows that the earlier trees drew "
            "from. Keep the same rows, weights, bootstrap and max_samples, or turn "
            "oob_score and oob_importance off."
        )
    return False


_RECIPES: dict[Recipe, Callable[[Backend], Fitted]] = {
    Recipe.TREE: _fit_tree,
    Recipe.SIZED_TREE: _fit_sized_tree,
    Recipe.FOREST: _fit_forest,
    Recipe.SUM: _fit_sum,
}
