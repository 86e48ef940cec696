"""The worksheet of one node."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from plaintree.arrays import Array
from plaintree.engine.predictor import predictor_of
from plaintree.inspect.candidates import MOST_LEVELS_LISTED_IN_FULL, Candidate, NodeRows
from plaintree.inspect.folding import merged_path
from plaintree.learn.labelled import Labelled
from plaintree.learn.parameters import grown_with
from plaintree.model.model import Model
from plaintree.phrases import counted, some
from plaintree.table.schema import column_indices
from plaintree.threads import thread_count
from plaintree.views import wording
from plaintree.views.display import Grid, Printable
from plaintree.views.work.arithmetic import Arithmetic, Verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_LISTED = 50  # past this many candidates, only each column's best is printed


class Work(Printable):
    """Every candidate split of a node, with its arithmetic. Print it, or call `to_frame()`.

    Attributes
    ----------
    node, rows, impurity
        The node, how many of the given rows reach it, and their impurity.
    column : str or None
        The column whose candidates are all shown, if one was asked for.
    """

    def __init__(
        self, model: Model, data: Labelled, node: int, column: str | int | None, n_jobs: int | None
    ) -> None:
        tree, columns, grown = model.tree, model.schema.columns, grown_with(model)
        table, targets, weights = data
        tree.check_node(node)
        self._model, self.node = model, int(node)
        self._asked = None if column is None else column_indices(columns, [column])[0]
        self._listed = range(len(columns)) if self._asked is None else [self._asked]
        self.column = None if self._asked is None else columns[self._asked].name
        weights = np.ones(table.n_rows) if weights is None else weights
        leaves = predictor_of(model).apply(table, n_jobs)[:, 0]
        reach = data.through(tree, leaves, node).rows
        least = grown.min_weight_fraction_leaf * weights.sum() / weights[reach].sum()
        parameters = grown._replace(min_weight_fraction_leaf=least)
        reached = Labelled(table, targets, weights).take(reach)
        rows = self._rows = NodeRows(model, reached, self.node, parameters, thread_count(n_jobs))
        self.rows, self.impurity = len(reach), rows.impurity
        self._sums = Arithmetic(rows)
        self._mismatch = self._compare_with_training(leaves[reach])
        self._verdict = Verdict(self._sums, not self._mismatch)
        self._written: list[str | Grid] = []

    def to_frame(self) -> pl.DataFrame:
        """A polars frame of all candidates, or all of `column` if one was asked for.

        Each has its `column`, `split` (the left side in words), `threshold` and `missing_left`;
        for `left_` and `right_`, the `rows`, `weight`, `impurity`, and the `counts` of each class
        or the `mean`; and its `weighted_impurity`, `gain`, and whether it was `allowed` and
        `chosen`.
        """
        return pl.concat(map(self._frame_of, self._listed))

    def plot(
        self, path: str | os.PathLike[str] | None = None, *, ax: "Axes | None" = None
    ) -> "Figure":
        """Chart the weighted impurity at each threshold of `column`, or of the node's own column.

        A category has its best groupings as bars. `path` and `ax` are as in the model's `plot`.
        """
        from plaintree.views.picture.charts import cuts

        return cuts(self._sums, self._asked, path, ax)

    def _frame_of(self, column: int) -> pl.DataFrame:
        found = self._rows.candidates(column, with_totals=True)
        cuts, sides = list(map(found.cut, range(len(found)))), found.sides
        name = self._model.schema.columns[column].name
        frame: dict[str, Any] = {
            "column": pl.Series([name] * len(cuts), dtype=pl.String),
            "split": pl.Series([self._sums.side(cut, 0, 50) for cut in cuts], dtype=pl.String),
            "threshold": pl.Series(np.array([cut.threshold for cut in cuts]), nan_to_null=True),
            "missing_left": pl.Series([cut.missing_left for cut in cuts], dtype=pl.Boolean),
        }
        for side, name in enumerate(["left", "right"]):
            rows, weights, impurities, totals = (array[:, side] for array in sides)
            frame |= {f"{name}_rows": rows, f"{name}_weight": weights}
            frame[f"{name}_impurity"] = impurities
            if self._model.task.has_classes:
                frame[f"{name}_counts"] = np.ascontiguousarray(totals)
            else:
                means = totals / np.where(rows, weights, np.nan)[:, None]
                frame[f"{name}_mean"] = means if means.shape[1] > 1 else means[:, 0]
        frame["weighted_impurity"], frame["gain"] = sides.weighted, self._rows.gains(sides)
        frame["allowed"] = self._rows.allows(sides)
        frame["chosen"] = np.arange(len(cuts)) == (-1 if found.chosen is None else found.chosen)
        return pl.DataFrame(frame)

    def blocks(self) -> Iterator[str | Grid]:
        self._written = self._written or list(self._write())
        return iter(self._written)

    def _write(self) -> Iterator[str | Grid]:
        rows, sums, split = self._rows, self._sums, self._rows.split
        yield "\n".join(self._heading())
        own = None if split is None else rows.best(split.column)
        shortlists = rows.for_each_column(lambda column: rows.shortlist(column, own))
        counts, by_column, ties = zip(*shortlists, strict=True)
        leaders = sorted((each for best in by_column for each in best), key=lambda each: -each.gain)
        chosen = next((each for each in leaders if each.chosen), None)
        yield from self._listing(counts, leaders, chosen)
        asked = [each for each in leaders if each.cut.column == self._asked]
        if asked and not any(each.chosen for each in asked):
            title = f"The best split on {wording.visible(self.column)}:"
            yield "\n".join([title, *sums.in_full(asked[0])])
        if chosen is None:
            best = next((each for each in leaders if each.allowed), None)
            lines = [f"Node {self.node} is a leaf: {self._verdict.on_leaf(best, leaders)}."]
            if best is not None and best.gain and not (asked and best is asked[0]):
                lines += ["Its best split would be:", *sums.in_full(best)]
            yield "\n".join(lines)
            return
        yield "\n".join(["The model's split:", *sums.in_full(chosen)])
        yield "\n".join(self._verdict.on_split(chosen, leaders, sum(ties)))

    def _heading(self) -> Iterator[str]:
        rows, sums, columns = self._rows, self._sums, self._model.schema.columns
        path = merged_path(self._model.tree, self.node)
        where = (wording.brief(columns[i], path[i][0], not rows.has_missing(i), 4) for i in path)
        yield f"Node {self.node} ({'; '.join(where) or 'the root'})"
        yield f"  {sums.make_up(self.rows, rows.weight, rows.totals)}"
        yield f"  {sums.impurity(rows.impurity, rows.weight, rows.totals)}"
        if self._mismatch:
            yield self._mismatch

    def _listing(
        self, counts: tuple[int, ...], leaders: list[Candidate], chosen: Candidate | None
    ) -> Iterator[str | Grid]:
        rows, sums, columns, total = self._rows, self._sums, self._model.schema.columns, sum(counts)
        if self._asked is None and total > _MOST_LISTED:
            shown = leaders
            title = f"Each column's best of {total:,} candidates. Name a column to see all its own."
        else:
            found = [rows.candidates(column, with_totals=True) for column in self._listed]
            shown = [rows.candidate(each, index) for each in found for index in range(len(each))]
            scope = "" if self.column is None else f" on {wording.visible(self.column)}"
            title = f"{counted(len(shown), 'candidate')}{scope}."
        notes = []
        if shown:
            yield (
                f"{title}\nEach has a line for either side, with that side's {sums.impurity_name}."
                f"\nThe {sums.gain_name} is the node's impurity minus the sides' weighted mean."
            )
            yield sums.grid(shown, [self._remark(each, chosen) for each in shown])
        if flat := [wording.visible(columns[i].name) for i in self._listed if not counts[i]]:
            notes.append(f"These rows do not differ in {some(flat, most=5)}.")
        levels = (rows.count_levels(i) for i in self._listed if columns[i].is_nominal)
        if shown is not leaders and max(levels, default=0) > MOST_LEVELS_LISTED_IN_FULL:
            notes.append(
                f"Past {MOST_LEVELS_LISTED_IN_FULL} levels, the groupings listed are the cuts in "
                "the levels' order of outcome, and the best that the search finds."
            )
        if notes:
            yield "\n".join(notes)

    def _remark(self, candidate: Candidate, chosen: Candidate | None) -> str:
        if candidate.chosen:
            return "← chosen"
        if not candidate.allowed:
            return "not allowed"
        return "tie" if chosen is not None and self._verdict.ties(candidate, chosen) else ""

    def _compare_with_training(self, leaves: Array) -> str:
        """A warning if these cannot be the rows and weights that the node was grown on."""
        tree, rows, node = self._model.tree, self._rows, self.node
        below = np.flatnonzero(tree.is_leaf[node : node + tree.subtree_sizes[node]]) + node
        if (np.bincount(leaves, None, tree.node_count)[below] != tree.n_node_samples[below]).any():
            return (
                f"These are not the training rows, {tree.n_node_samples[node]:,} of which reached "
                "this node (a forest's tree trains on a sample). The sums below are for the rows "
                "given."
            )
        weights = np.bincount(leaves, rows.weights, tree.node_count)[below]
        trained = tree.weighted_n_node_samples
        if not np.allclose(weights / rows.weight, trained[below] / trained[node], 1e-6, 0):
            return (
                "The model was fitted with other weights than these. Pass the same sample_weight."
            )
        if not np.isclose(rows.impurity, tree.impurity[node], 1e-6, 0):
            return (
                "These rows' targets or weights differ from those of training, where the impurity "
                f"was {self._sums.decimal(tree.impurity[node])}."
            )
        return ""
