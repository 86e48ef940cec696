"""What every single tree has, however its size was chosen."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

from plaintree.arrays import Array
from plaintree.engine.predictor import predictor_of
from plaintree.estimators.base import Destination, Estimator
from plaintree.estimators.public_tree import PublicTree, path_matrix, public_tree
from plaintree.inspect.case import Case
from plaintree.learn.labelled import read_labelled, with_all_columns
from plaintree.table.sources import is_dask
from plaintree.views.display import Code

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from plaintree.views.explain import Explanation, WhatIf
    from plaintree.views.text import Rules
    from plaintree.views.work.sheet import Work


class SingleTree(Estimator):
    """An estimator whose model is one tree, which can be read, drawn and explained in full."""

    @property
    def tree_(self) -> PublicTree:
        """The tree as arrays, under scikit-learn's names. Nodes are numbered in preorder."""
        return public_tree(self._model)

    def get_depth(self) -> int:
        """The largest number of splits between the root and a leaf.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> model.get_depth()
        2
        """
        return self._model.tree.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> model.get_n_leaves()
        3
        """
        return self._model.tree.n_leaves

    def apply(self, X: Any, check_input: bool = True) -> Array:
        """Find the leaf that each row reaches.

        Parameters
        ----------
        X : path, data frame, array, or a single row as a dict
        check_input : bool
            Ignored: input is always checked.

        Returns
        -------
        ndarray of shape (rows,)
            Node numbers, as in `tree_` and `to_text()`.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> row = {"Owns Phone": "Yes", "Downloaded TikTok": "No", "Age": 30}
        >>> model.apply(row).tolist()
        [1]
        """
        if is_dask(X):
            return self._by_partition("apply", X)
        return predictor_of(self._model).apply(self._table(X), self.n_jobs)[:, 0]

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """Find the nodes that each row passes through.

        Parameters
        ----------
        X : path, data frame, array, or a single row as a dict
        check_input : bool
            Ignored: input is always checked.

        Returns
        -------
        sparse matrix of shape (rows, nodes)
            1 where the row passes through the node.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> row = {"Owns Phone": "Yes", "Downloaded TikTok": "No", "Age": 30}
        >>> model.decision_path(row).toarray().tolist()
        [[1, 1, 0, 0, 0]]
        """
        return path_matrix(predictor_of(self._model), self.apply(X))

    def to_text(
        self,
        *,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        max_levels: int | None = 8,
        intervals: bool = False,
    ) -> str:
        """Write the tree as an outline, with each node's rows and its rate or value.

        Parameters
        ----------
        max_depth : int, optional
            Collapse the branches below this depth.
        max_leaves : int, optional
            Show the most important splits, up to this many leaves, and collapse the rest.
        max_levels : int or None
            List at most this many levels of a category, and count the others.
        intervals : bool
            Add each node's 95% interval, and the predicted probability if shrinkage changed it.

        Returns
        -------
        str
            The numbers in brackets are nodes, as `show_work` takes them and `apply` gives them.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> "Age <= " in model.to_text(max_depth=1)
        True
        """
        from plaintree.views.text import to_text

        limits = {"max_depth": max_depth, "max_leaves": max_leaves}
        return to_text(self._model, max_levels, intervals, **limits)

    def show_work(
        self,
        data: Any,
        y: Any = None,
        sample_weight: Any = None,
        node: int = 0,
        *,
        column: str | int | None = None,
    ) -> "Work":
        """Show every candidate split of a node, the arithmetic of the best one, and why it won.

        Parameters
        ----------
        data : path, data frame or array
            The training rows, which a model does not keep. Without `y`, it holds the target.
        y : array-like or str, optional
        sample_weight : array-like, optional
            As given to `fit`. The model's `class_weight` is applied too.
        node : int
            A number in brackets in `to_text()`; 0 is the root.
        column : str or int, optional
            Show all of this column's candidates. A large table otherwise shows each column's best.

        Returns
        -------
        Work
            Print it, or call its `to_frame()`.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> work = model.show_work("examples/emoji.csv", node=0)
        >>> candidates = work.to_frame()
        """
        from plaintree.views.work.sheet import Work

        model, data = with_all_columns(self._model, data, y)
        rows = read_labelled(model, data, y, sample_weight, self.n_jobs, skip_missing=True)
        return Work(model, rows.class_weighted(model), node, column, self.n_jobs)

    def rules(self, *, exact: bool = False, intervals: bool = False) -> "Rules":
        """List one rule for each leaf, sorted by prediction. Every row meets exactly one.

        Parameters
        ----------
        exact : bool
            Print every condition in full: where missing values and new categories go, and all of
            a threshold's digits (`Age <= 42.5`, though every training age was whole).
        intervals : bool
            Add each leaf's 95% interval.

        Returns
        -------
        Rules
            Print it, loop over it, or call its `to_frame()`.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> sorted(rule.rows for rule in model.rules())
        [1, 3, 5]
        """
        from plaintree.views.text import Rules

        return Rules(self._model, exact=exact, intervals=intervals)

    def explain(self, row: Any) -> "Explanation":
        """Explain one row's prediction: its path in sentences, and the training rows of its leaf.

        Parameters
        ----------
        row : dict, list, pandas Series, or a table of one row

        Returns
        -------
        Explanation
            Print it, or read its `prediction`, `leaf` and `steps`.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> row = {"Owns Phone": "Yes", "Downloaded TikTok": "No", "Age": 30}
        >>> model.explain(row).prediction
        'Yes'
        """
        from plaintree.views.explain import Explanation

        return Explanation(self._model, Case.of(self._model, row))

    def what_if(
        self, row: Any, to: Any = None, fixed: Iterable[str | int] | None = None
    ) -> "WhatIf":
        """Find the smallest change to a row that changes its prediction (a counterfactual).

        Changing a number costs the distance moved, as a share of its training range. Changing a
        level or filling in a missing value costs 1. The sum of the costs is minimised. A value is
        made missing only if no other change works.

        Parameters
        ----------
        row : dict, list, pandas Series, or a table of one row
        to : optional
            The class wanted; for a numeric target, a number to reach or pass, or a range
            `(low, high)` in which None is an open end. With several targets, a dict of these by
            name. By default, any other prediction.
        fixed : list of str or int, optional
            Columns that must not change, by name or position.

        Returns
        -------
        WhatIf
            Print it, or read its `changes`, `row` and `prediction`. It is false if no change works.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> row = {"Owns Phone": "Yes", "Downloaded TikTok": "No", "Age": 30}
        >>> list(model.what_if(row, to="No").changes)
        ['Age']
        """
        from plaintree.views.explain import WhatIf

        model, row = with_all_columns(self._model, row)
        return WhatIf(model, Case.of(model, row), to, () if fixed is None else fixed)

    def plot(
        self,
        path: Destination = None,
        *,
        row: Any = None,
        max_leaves: int | None = 12,
        max_depth: int | None = None,
        intervals: bool = False,
        impurity: bool = False,
        node_ids: bool = False,
        title: str | None = None,
        output: str | int = 0,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Draw the tree.

        Parameters
        ----------
        path : str or path, optional
            A file to write, ending in .svg, .png or .pdf.
        row : dict, list, pandas Series, or a table of one row, optional
            Highlight this row's path, which is never collapsed, and show its values.
        max_leaves : int or None
            A larger tree is shown by its best subtree of this many leaves, as `prune` gives it.
            None shows all leaves, up to 1,000.
        max_depth : int, optional
            Collapse the branches below this depth.
        intervals : bool
            Show each leaf's 95% interval, and its probability where that is smoothed.
        impurity : bool
            Show each node's impurity.
        node_ids : bool
            Show each node's number, as `show_work` takes it.
        title : str, optional
            Replaces the default title, which names the target.
        output : str or int
            Which of several targets to show, by name or position.
        ax : matplotlib Axes, optional
            Draw on these axes, scaled to fit, instead of a new figure.

        Returns
        -------
        matplotlib Figure

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> figure = model.plot("tree.svg")
        """
        from plaintree.views.picture.diagram import PlotOptions
        from plaintree.views.picture.tree import plot_tree

        options = PlotOptions(max_leaves, max_depth, impurity, node_ids, title, output, intervals)
        return plot_tree(self._model, options, path, row, ax)

    def to_dot(self) -> str:
        """Export the tree in Graphviz's DOT language.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> model.to_dot().splitlines()[0]
        'digraph tree {'
        """
        from plaintree.export.dot import to_dot

        return Code(to_dot(self._model))

    def prune(self, leaves: int) -> Self:
        """Return a copy that is pruned to fewer leaves, without refitting.

        Parameters
        ----------
        leaves : int
            The number of leaves to keep. A tree that has no more than this keeps its size.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> model.prune(leaves=2).get_n_leaves(), model.get_n_leaves()
        (2, 3)
        """
        from plaintree.learn.sizing import cut_back

        return self._with_model(cut_back(self._model, leaves))

    def split(
        self,
        data: Any,
        node: int,
        column: str | int,
        at: Any = None,
        levels: Iterable[Any] | None = None,
        *,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Return a copy in which a split of your choice replaces everything below a node.

        The new leaves are `node + 1` and `node + 2`. The expected score is withdrawn.

        Parameters
        ----------
        data : path, data frame or array
            The training rows, which a model does not keep. Without `y`, it holds the target.
        node : int
            A number in brackets in `to_text()`; 0 is the root.
        column : str or int
            By name, or by position from 0. Without `at` or `levels`, its best split is taken.
        at : number, date, duration or ordered level, optional
            Values up to and including this go left.
        levels : list, optional
            The levels of a category that go left. None among them stands for missing values.
        y, sample_weight : optional
            As given to `fit`. The model's `class_weight` is applied too.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> edited = model.split("examples/emoji.csv", node=0, column="Age", at=30)
        >>> edited.tree_.threshold[0].item(), edited.get_n_leaves()
        (30.0, 2)
        """
        from plaintree.learn.steering import TrainingRows, split

        rows = TrainingRows.read(self._model, data, y, sample_weight, self.n_jobs)
        return self._with_model(split(self._model, rows, node, column, at, levels))

    def collapse(self, node: int) -> Self:
        """Return a copy in which a node is a leaf. The expected score is withdrawn.

        Parameters
        ----------
        node : int
            A number in brackets in `to_text()`; 0 is the root.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> model.collapse(node=2).get_n_leaves()
        2
        """
        from plaintree.learn.steering import collapse

        return self._with_model(collapse(self._model, node))

    def regrow(self, data: Any, node: int, *, y: Any = None, sample_weight: Any = None) -> Self:
        """Return a copy in which everything below a node is grown again from the node's rows.

        A self-sizing tree sizes the new subtree by cross-validation. Limits on depth and leaves
        apply to the whole tree. The expected score is withdrawn.

        Parameters
        ----------
        data, node, y, sample_weight
            As in `split`.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> model.collapse(node=2).regrow("examples/emoji.csv", node=2).get_n_leaves()
        3
        """
        from plaintree.learn.steering import TrainingRows, regrow

        rows = TrainingRows.read(self._model, data, y, sample_weight, self.n_jobs)
        return self._with_model(regrow(self._model, rows, node))
