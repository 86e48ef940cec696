"""What both random forests do: draw, grow, score out of bag, and lend out their trees."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from plaintree import progress
from plaintree.arrays import Array, Floats
from plaintree.errors import ParameterError, PlaintreeError, warn
from plaintree.estimators.base_classes import Estimator
from plaintree.estimators.decision_tree import GrownTree, SingleTree, paths_to, pruned
from plaintree.estimators.parameters import draw_seeds, is_whole
from plaintree.estimators.tree_list import TreeList
from plaintree.model.findings import Findings
from plaintree.model.forest import Forest
from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.table.schema import merge_schemas
from plaintree.table.sources import is_dask
from plaintree.threads import run_all

if TYPE_CHECKING:
    from plaintree.learn.forest import Bagging
    from plaintree.learn.training import Training

OUT_OF_BAG = "oob_score_", "oob_decision_function_", "oob_prediction_", "oob_importances_"
_FEWEST_DRAWS = 10

_lent: WeakKeyDictionary[Model, list[Any]] = WeakKeyDictionary()


class Draws(NamedTuple):
    """Enough to draw each tree's rows again."""

    bagging: "Bagging"
    seeds: Array
    n_rows: int
    kept: Array | None  # as in `Training`

    def are_made_by(self, bagging: "Bagging", training: "Training") -> bool:
        """Whether the seeds would draw the same rows again in this fit."""
        return (
            (self.n_rows, self.bagging.n_draws) == (training.n_rows, bagging.n_draws)
            and np.array_equal(self.bagging.running_odds, bagging.running_odds)
            and np.array_equal(np.asarray(self.kept), np.asarray(training.kept))
        )


class RandomForest(Estimator):
    """Trees grown on random draws of the rows and columns, which answer by their mean."""

    _tree_class: ClassVar[type[GrownTree]]
    _is_forest = True

    n_estimators: int
    bootstrap: bool
    max_samples: float | None
    oob_score: Any
    oob_importance: bool
    warm_start: bool
    random_state: Any
    ccp_alpha: float
    verbose: int
    _draws: Draws

    @property
    def estimator_(self) -> GrownTree:
        """An unfitted tree with the forest's parameters."""
        return self._tree_class(**self._tree_parameters)

    @property
    def estimators_(self) -> list[Any]:
        """The trees, each a fitted estimator. Edit or assign the list to change the forest."""
        model = self._model
        if model not in _lent:
            parameters = self._tree_parameters
            alone = (Model(model.schema, Forest([t]), model.criterion) for t in model.forest.trees)
            _lent[model] = [self._tree_class._from_model(each, parameters) for each in alone]
        return TreeList(self, _lent[model])

    @estimators_.setter
    def estimators_(self, estimators: Sequence[GrownTree]) -> None:
        model = self._model
        if not len(estimators):
            raise PlaintreeError("A forest needs at least one tree.")
        if not all(isinstance(each, SingleTree) for each in estimators):
            raise PlaintreeError("A forest's estimators_ must all be fitted plaintree trees.")
        schema = model.schema
        for other in {id(each._model.schema): each._model.schema for each in estimators}.values():
            schema = merge_schemas(schema, other)
        forest = Forest([each.tree_ for each in estimators])
        self._forget("_draws", *OUT_OF_BAG)
        self.model_ = Model(schema, forest, model.criterion, is_forest=True)
        _lent[self.model_] = list(estimators)

    @property
    def estimators_samples_(self) -> list[Array]:
        """The indices of the rows that each tree drew, in rising order, with repeats."""
        from plaintree.learn.forest import draw

        _ = self._model
        if not hasattr(self, "_draws"):
            raise AttributeError("estimators_samples_: a loaded or edited forest has no draws")
        bagging, seeds, n_rows, kept = self._draws
        rows = np.arange(n_rows) if kept is None else kept
        if bagging.n_draws is None:
            return [rows.copy() for _ in seeds]
        return [np.repeat(rows, draw(bagging, n_rows, seed)) for seed in seeds]

    def __len__(self) -> int:
        return len(self._model.forest.trees)

    def __bool__(self) -> bool:
        return True  # or `if estimator` would ask an unfitted forest its length

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def apply(self, X: Any) -> Array:
        """The node number of the leaf that each row reaches in each tree, as (rows, trees)."""
        if is_dask(X):
            return self._by_partition("apply", X)
        return self._model.forest.apply(self._table(X), self.n_jobs)

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """The trees' sparse matrices of rows by nodes, side by side, and where each starts."""
        from scipy.sparse import hstack

        trees = self._model.forest.trees
        paths = map(paths_to, self.apply(X).T, map(replace, trees))
        return hstack(list(paths), "csr"), np.cumsum([0, *(tree.node_count for tree in trees)])

    @property
    def _tree_parameters(self) -> dict[str, Any]:
        shared = set(self._tree_class._get_param_names()) - {"class_weight"}
        return {name: value for name, value in vars(self).items() if name in shared}

    @property
    def _balances_draws(self) -> bool:
        choice = getattr(self, "class_weight", None)
        return isinstance(choice, str) and choice == "balanced_subsample"

    @property
    def _fixed_class_weight(self) -> Any:
        if self._balances_draws:
            return None if self.bootstrap else "balanced"
        return super()._fixed_class_weight

    def _forget(self, *names: str) -> None:
        for name in names:
            self.__dict__.pop(name, None)

    def _learn(self, training: "Training") -> Model:
        bagging, schema = self._bagging(training.n_rows, training.weights), training.schema
        seeds = draw_seeds(self.random_state, self.n_estimators)
        trees: Sequence[Tree] = ()
        drawn_here = True
        if self.warm_start and hasattr(self, "model_"):
            trees, schema = self.model_.forest.trees, merge_schemas(self.model_.schema, schema)
            self._check_growth(len(trees))
            if drawn_here := hasattr(self, "_draws") and self._draws.are_made_by(bagging, training):
                seeds[: len(trees)] = self._draws.seeds
            elif self.oob_score or self.oob_importance:
                raise PlaintreeError(
                    "With warm_start, out-of-bag figures need the rows that the earlier trees drew "
                    "from. Keep the same rows, weights, bootstrap and max_samples, or turn "
                    "oob_score and oob_importance off."
                )
        trees = [*trees, *self._grow(training, bagging, seeds[len(trees) :])]
        forest = Forest(trees, training.threads)
        figures, findings = self._judge(forest, training, bagging, seeds)
        self._forget("_draws", *OUT_OF_BAG)
        self.__dict__.update(figures)
        if drawn_here:
            self._draws = Draws(bagging, seeds, training.n_rows, training.kept)
        return Model(schema, forest, self._criterion, True, findings)

    def _check_growth(self, n_trees: int) -> None:
        if self.n_estimators < n_trees:
            raise ParameterError(
                f"With warm_start, n_estimators={self.n_estimators} must be at least the "
                f"{n_trees} trees that the forest has."
            )
        if self.n_estimators == n_trees:
            warn("Warm-start fitting without increasing n_estimators does not fit new trees.")

    def _bagging(self, n_rows: int, weights: Floats | None) -> "Bagging":
        from plaintree.learn.forest import Bagging

        amount = self.max_samples
        if not self.bootstrap:
            for name in "max_samples", "oob_score", "oob_importance":
                if getattr(self, name):
                    raise ParameterError(f"{name} is only available if bootstrap=True.")
            return Bagging(None, weights, False)
        if amount is None or is_whole(amount):
            n_draws = int(amount or n_rows)
        else:
            total = n_rows if weights is None else weights.sum()
            n_draws = max(1, int(min(amount * total, 2**62)))
            if n_draws < _FEWEST_DRAWS:
                warn(
                    f"max_samples={amount} of a total weight of {total:g} draws only {n_draws} "
                    "rows for each tree. Give it as a whole number of rows."
                )
        if n_draws >= 2**31:
            raise ParameterError(
                f"max_samples={amount} asks for {n_draws:,} draws a tree, and the limit is "
                f"{2**31 - 1:,}. A fraction counts the total weight: give a whole number of rows."
            )
        return Bagging(n_draws, weights, self._balances_draws)

    def _grow(self, training: "Training", bagging: "Bagging", seeds: Array) -> list[Tree]:
        from plaintree.learn.forest import grow_forest

        if not len(seeds):
            return []
        limits = training.limits._replace(random_ties=True, discount_levels=True)
        with printing_progress(self.verbose):
            trees = grow_forest(training.problem, limits, bagging, seeds, training.threads)
        if not self.ccp_alpha:
            return trees
        return run_all(lambda tree: pruned(tree, self.ccp_alpha), trees, training.threads)

    def _judge(
        self, forest: Forest, training: "Training", bagging: "Bagging", seeds: Array
    ) -> tuple[dict[str, Any], Findings]:
        """The out-of-bag attributes that the parameters ask for, and the findings."""
        figures: dict[str, Any] = {}
        if not (self.oob_score or self.oob_importance):
            return figures, Findings()
        from plaintree.learn.out_of_bag import OutOfBag
        from plaintree.learn.scores import score_answers
        from plaintree.model.forest import likeliest

        targets, counts = training.problem.targets, training.schema.class_counts
        judge = OutOfBag(
            forest.trees, seeds, bagging, training.problem.ranked.table, training.threads
        )
        if self.oob_importance:
            figures["oob_importances_"] = judge.importances(targets)
        if not self.oob_score:
            return figures, Findings()
        answers = judge.answers()
        judged = ~np.isnan(answers[:, 0])
        if never := len(judged) - judged.sum():
            warn(
                f"{never:,} of {len(answers):,} rows were drawn by every tree, and are left out of "
                "the out-of-bag score. Grow more trees."
            )
        score = score_answers(answers[judged], targets[judged], counts, "out of bag")
        figures["oob_score_"] = np.nan if score is None else score.value
        if callable(self.oob_score) and judged.any():
            guesses = likeliest(answers, counts) if counts else answers
            truth = targets.astype(guesses.dtype)
            outputs = 0 if targets.shape[1] == 1 else slice(None)
            figures["oob_score_"] = self.oob_score(truth[judged, outputs], guesses[judged, outputs])
        name = "oob_decision_function_" if counts else "oob_prediction_"
        figures[name] = _laid_out(answers, training)
        return figures, Findings(score=score)


def _laid_out(answers: Floats, training: "Training") -> Floats:
    """In scikit-learn's shape, with a row for every row given."""
    counts = training.schema.class_counts
    if training.kept is not None:
        answers, of_kept = np.full((training.n_given, answers.shape[1]), np.nan), answers
        answers[training.kept] = of_kept
    if len(counts) < 2:
        return answers if counts or answers.shape[1] > 1 else answers[:, 0]
    by_output = np.zeros((len(answers), len(counts), max(counts)))
    by_output[:, np.arange(max(counts)) < np.array(counts)[:, None]] = answers
    return by_output.transpose(0, 2, 1)


def printing_progress(verbose: int) -> Any:
    def show(stage: str, share_done: float | None) -> None:
        print(stage if share_done is None else f"{stage}: {share_done:.0%}", file=sys.stderr)

    return progress.listening(show) if verbose else nullcontext()
