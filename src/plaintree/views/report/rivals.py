"""The questions that a split could have asked, and how often resampled rows would ask them."""

from typing import Any, NamedTuple

import numpy as np

from plaintree import progress
from plaintree.arrays import Floats
from plaintree.engine.problem import Limits
from plaintree.learn.resampling import FEWEST_ROWS, Labelled, steadiness
from plaintree.model.model import Model
from plaintree.table.schema import Column
from plaintree.views import wording
from plaintree.views.numerals import percent, threshold
from plaintree.views.picture.branches import fork
from plaintree.views.report.explorer import is_identifying
from plaintree.views.work.arithmetic import Arithmetic
from plaintree.views.work.candidates import NodeRows

_RUNNERS_UP = 4
# Effort is counted in cells, so that the same rows always give the same page.
_CELLS_TO_SEARCH = 2 * 10**7
_OVERHEAD_IN_ROWS = 4000
_STEADIED_DEPTHS = 3


class Standing(NamedTuple):
    """A row of the table of how firm the top splits are."""

    node: int
    depth: int
    question: str
    share: float
    chosen: str
    cuts: str
    agreement: str
    rival: str


class Rivals:
    """Of a tree's splits, judged on the given rows."""

    def __init__(self, model: Model, rows: Labelled, limits: Limits, threads: int) -> None:
        self._model, self._rows, self._threads = model, rows, threads
        self._limits = limits._replace(min_weight_fraction_leaf=0)
        leaves = model.forest.apply(rows.table, threads)[:, 0]
        self._order = np.argsort(leaves, kind="stable")
        nodes = np.arange(model.tree.node_count)
        self._starts, self._stops = np.searchsorted(
            leaves[self._order], [nodes, nodes + model.tree.subtree_sizes]
        )
        self.draws = 0

    def runners_up(self) -> dict[int, list[dict[str, Any]]]:
        """For as many of the largest nodes as time allows: its split, and other columns' best."""
        tree, counts = self._model.tree, self._stops - self._starts
        splits = np.flatnonzero(~tree.is_leaf & (counts > 1))
        splits = splits[np.argsort(-counts[splits], kind="stable")]
        effort = np.cumsum(counts[splits] + _OVERHEAD_IN_ROWS) * len(self._model.schema.columns)
        nodes = splits[: max(1, int(np.searchsorted(effort, _CELLS_TO_SEARCH)))].tolist()
        contests = {}
        for done, node in enumerate(nodes):
            progress.report("Finding runner-up splits", done / len(nodes))
            with progress.listening(None):
                contests[node] = self._contest(node)
        return contests

    def standings(self) -> list[Standing]:
        """Of the top splits, in the order of the tree's outline."""
        model, tree, standings = self._model, self._model.tree, []
        cells = self._rows.table.n_rows * len(model.schema.columns)
        names = [wording.visible(column.name) for column in model.schema.columns]
        is_top = ~tree.is_leaf & (tree.depths < _STEADIED_DEPTHS)
        for node in np.flatnonzero(is_top & (self._stops - self._starts >= FEWEST_ROWS)).tolist():
            progress.report("Resampling the top splits")
            with progress.listening(None):
                found = steadiness(model, node, self._at(node), self._limits, self._threads, cells)
            split, self.draws = tree.split(node), found.draws
            share = found.columns.pop(split.column, 0) / found.draws
            rivals = [
                f"{names[index]} ({percent(count / found.draws)})"
                for index, count in found.columns.most_common(2)
            ]
            standings.append(
                Standing(
                    node,
                    int(tree.depths[node]),
                    fork(model, split).question,
                    share,
                    percent(share),
                    _middle_of(model.schema.columns[split.column], found.cuts),
                    percent(found.agreement),
                    ", ".join(rivals),
                )
            )
        return standings

    def _at(self, node: int) -> Labelled:
        return self._rows.take(np.sort(self._order[self._starts[node] : self._stops[node]]))

    def _contest(self, node: int) -> list[dict[str, Any]]:
        model, (table, targets, weights) = self._model, self._at(node)
        weights = np.ones(table.n_rows) if weights is None else weights
        rows = NodeRows(model, table, targets, weights, model.tree.split(node), self._limits)
        entries = []
        for index in range(len(model.schema.columns)):
            found = rows.candidates(index, with_totals=False)
            gains = rows.gains(found.sides)
            allowed = gains * rows.allows(found.sides)
            if found.chosen is not None or allowed.any():
                best = int(allowed.argmax()) if found.chosen is None else found.chosen
                entries.append((found.chosen is not None, float(gains[best]), found.cut(best)))
        entries.sort(key=lambda entry: entry[:2], reverse=True)
        sums, listed = Arithmetic(model, rows), []
        for is_chosen, gain, cut in entries[: _RUNNERS_UP + 1]:
            column = model.schema.columns[cut.column]
            if is_identifying(model, column):
                words = f"{wording.visible(column.name)}: a grouping of its many levels"
            else:
                words = sums.side(
                    cut, int(cut.levels is not None and len(cut.levels[0]) > len(cut.levels[1]) > 0)
                )
            share = gain / (rows.impurity or 1)
            figure = f"{gain:,.0f}" if rows.impurity >= 1e6 else sums.decimal(gain)
            listed.append({"split": words, "gain": figure, "share": share, "chosen": is_chosen})
        return listed


def _middle_of(column: Column, cuts: Floats) -> str:
    """Where nine in ten of the thresholds lie."""
    if not len(cuts):
        return ""
    low, high = np.quantile(cuts, [0.05, 0.95], method="nearest")
    return " to ".join(dict.fromkeys(threshold(column, float(cut)) for cut in (low, high)))
