"""What the editor shows of one node: each column's best split and chart, and its own split."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from plaintree.arrays import Floats
from plaintree.inspect.effects import profile
from plaintree.learn.steering import TrainingRows, best_splits
from plaintree.model.conditions import Interval, Split
from plaintree.model.criteria import CRITERIA
from plaintree.model.model import Model
from plaintree.phrases import counted
from plaintree.table.schema import Column, Kind
from plaintree.views import wording
from plaintree.views.nodes import node_texts
from plaintree.views.numerals import in_decimals, rounded, threshold

_CHARTS, _BARS, _STOPS = 30, 12, 100


def node_panel(model: Model, rows: TrainingRows, node: int) -> dict[str, Any]:
    tree, text, (table, targets, _) = model.tree, node_texts(model)[0], rows.labelled
    tree.check_node(node)
    sample, read = rows.at(tree, rows.leaves(model), node), table.column_reader()
    outcomes, subject = targets[sample.rows, 0], f"mean {text.name}"
    if model.task.has_classes:
        outcomes = outcomes == text.rated[node]
        subject = f"share of {text.class_nouns[text.rated[node]]}"

    def bars(index: int, most: int | None) -> list[dict[str, Any]]:
        column, found = _column(rows, index), []
        cells = read(index)[sample.rows]
        for low, high, count, mean in profile(cells, outcomes, sample.weights, column, most):
            name = " to ".join(dict.fromkeys(wording.cell(column, end) for end in (low, high)))
            words = f"{name}: {text.figure(mean)} in {counted(count, 'row')}"
            found.append({"cell": None if math.isnan(low) else low, "mean": mean, "words": words})
        return found

    def described(split: Split, gain: float) -> dict[str, Any]:
        column = _column(rows, split.column)
        sides = (side._replace(missing=side.missing and column.has_missing) for side in split)
        words = min((wording.brief(column, side, True, 4) for side in sides), key=len)
        if isinstance(split.left, Interval) and split.left.high < math.inf:
            near = float(rounded(split.left.high, 7).replace(",", ""))  # a midpoint can be long
            left = split.left._replace(high=near) if column.kind is Kind.NUMBER else split.left
            words = wording.brief(column, left, True)
        gain_words = in_decimals(gain, tree.impurity[node])
        return {"column": split.column, "words": words, "gain": gain, "gainWords": gain_words}

    best = [described(split, gain) for gain, split in best_splits(model, rows, node)]
    for each in best[:_CHARTS]:
        each["bars"] = bars(each["column"], _BARS)
    name, gain_name, _ = CRITERIA[model.criterion].words
    impurity = in_decimals(tree.impurity[node], tree.impurity[node])
    figures = f"{counted(text.rows[node], 'row')}, {text.observed(node)}, {name} {impurity}."
    panel = {"figures": figures, "subject": subject, "gainName": gain_name, "best": best}
    if tree.is_leaf[node]:
        return panel
    split, nodes = tree.split(node), [node, node + 1, tree.children_right[node]]
    costs = tree.impurity[nodes] * tree.weighted_n_node_samples[nodes]
    own = described(split, max(costs @ [1, -1, -1], 0) / tree.weighted_n_node_samples[node])
    if (column := _column(rows, split.column)).is_nominal:
        own["levels"] = bars(split.column, None)
        for level in own["levels"]:
            level["left"] = split.left.admits(math.nan if level["cell"] is None else level["cell"])
    else:
        own |= _slider(column, split, read(split.column)[sample.rows])
    return panel | {"own": own}


def _column(rows: TrainingRows, index: int) -> Column:
    """With its levels and its range, which a saved model lacks for an unused column."""
    levels = rows.labelled.table.columns[index].levels
    return rows.problem.ranked.columns[index]._replace(levels=levels)


def _slider(column: Column, split: Split, cells: Floats) -> dict[str, Any]:
    """Some thresholds that leave rows on both sides, and which is nearest to the split's."""
    values = np.unique(cells[~np.isnan(cells)])[:-1].astype(float)
    stops = values[:: len(values) // _STOPS + 1]
    position = max(int(split.goes_left(stops).sum()) - 1, 0)
    texts = [_typed(column, stop) for stop in stops.tolist()]
    at = "".join(texts[position : position + 1])
    if isinstance(split.left, Interval) and split.left.high < math.inf and not column.ordered:
        at = _typed(column, split.left.high)
    return {"stops": texts, "position": position, "at": at}


def _typed(column: Column, cut: float) -> str:
    """A threshold as text that `choice` reads back."""
    if column.ordered:
        return str(column.levels[int(cut)])
    if column.kind is Kind.DURATION:
        minutes, microseconds = divmod(abs(math.floor(cut)), 60_000_000)
        seconds = f"{microseconds / 1e6:09.6f}".rstrip("0").removesuffix(".")
        return f"{'-' * (cut < 0)}{minutes // 60}:{minutes % 60:02}:{seconds}"
    return threshold(column, cut).replace(",", "")


def choice(
    rows: TrainingRows, column: int, at: str | None = None, levels: Any = None
) -> dict[str, Any]:
    """The arguments of `split`, from the page's index of a column, text and codes of levels."""
    found = _column(rows, column)
    if levels is not None:
        named = [None if code is None else found.levels[int(code)] for code in levels]
        return {"column": found.name, "levels": named}
    if at is not None and found.kind in (Kind.NUMBER, Kind.INTEGER, Kind.FLOAT32):
        with suppress(ValueError):
            if math.isfinite(number := float(at)):
                return {"column": found.name, "at": int(number) if number.is_integer() else number}
    return {"column": found.name} | ({} if at is None else {"at": at})
