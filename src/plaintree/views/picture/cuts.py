"""The chart of one column's candidate splits at a node."""

import math

import numpy as np
from matplotlib.axes import Axes

from plaintree.errors import PlaintreeError
from plaintree.inspect.candidates import NodeRows
from plaintree.views.picture import palette
from plaintree.views.picture.charts import BLUE, GOLD, bars, chart, column_axis, mark
from plaintree.views.picture.typography import NBSP
from plaintree.views.wording import visible
from plaintree.views.work.arithmetic import Arithmetic

_MOST_POINTS = 4000
_MOST_GROUPINGS = 10
_CURVES = {  # by whether missing values go left
    None: ("each threshold", BLUE, "-"),
    False: ("missing values on the high side", BLUE, "-"),
    True: ("missing values on the low side", palette.CLASSES[2], "--"),
}


def cuts_chart(rows: NodeRows, index: int | None, ax: Axes | None) -> Axes:
    """Chart the column at `index`, or else the column that the node splits on."""
    model, node = rows.model, rows.node
    if index is None:
        if rows.split is None:
            raise PlaintreeError(f"Node {node} is a leaf. Name a `column` in `show_work` to plot.")
        index = rows.split.column
    column, sums = model.schema.columns[index], Arithmetic(rows)
    found, name = rows.candidates(index, with_totals=False), visible(column.name)
    if not len(found):
        raise PlaintreeError(
            f"The rows of node {node} do not differ in {name}. Plot another column."
        )
    impurities, measure = found.sides.weighted, f"weighted {sums.impurity_name}"
    best = int(impurities.argmin()) if found.chosen is None else found.chosen
    verdict = "lowest" if found.chosen is None else "chosen"
    title = f"Splitting node {node} on {name}: lower is better"
    if column.is_categorical:
        lowest = np.argsort(impurities, kind="stable")[:_MOST_GROUPINGS].tolist()
        shown = list(dict.fromkeys([*lowest, best]))
        labelled = []
        for each in shown:
            grouping = sums.side(found.cut(each), 0).removeprefix(f"{name} is ")
            caption = sums.decimal(impurities[each]) + f", {verdict}" * (each == best)
            labelled.append((grouping, impurities[each], caption))
        labelled.append(("no split", rows.impurity, sums.decimal(rows.impurity)))
        return bars(ax, title, measure, labelled, shown.index(best))

    with chart(ax, title, f"threshold on {name}" + f"{NBSP}(UTC)" * column.zoned, measure) as ax:
        ax.axhline(rows.impurity, color=palette.MUTED, lw=1, ls=":", label="no split")
        step = len(found) // _MOST_POINTS | 1  # odd, since the routes of missing values alternate
        sample = {*range(0, len(found), step), best, len(found) - 1}
        spelled = [(found.cut(each), impurities[each]) for each in sample]
        for side, (label, colour, dashes) in _CURVES.items():
            points = [(cut.threshold, at) for cut, at in spelled if cut.missing_left is side]
            if points := sorted(point for point in points if point[0] < math.inf):
                cuts, values = zip(*points, strict=True)
                dashes += "o" * (len(points) < 60)
                ax.plot(
                    column_axis(ax, column, cuts), values, dashes, color=colour, ms=4, label=label
                )
        cut = found.cut(best)
        label = f"{verdict}: {sums.side(cut, 0)}, at {sums.decimal(impurities[best])}"
        if cut.threshold < math.inf:
            mark(ax, column_axis(ax, column, cut.threshold), impurities[best], label)
        else:
            ax.axhline(impurities[best], color=GOLD, lw=2, label=label)
    return ax
